"""The keys and values of tokens already read, stored once however many requests begin with them."""

from collections.abc import Iterator

import numpy as np
import torch

_GROWTH = 64
_WORTH_SHARING = 16
"""Fewer tokens than this are cheaper to compute again than to attend to apart."""


class Segment:
    """The keys and values of `tokens[start:]`. Those of the tokens before `start` are its parent's."""

    def __init__(self, parent: "Segment | None", tokens: list[int], empty: torch.Tensor) -> None:
        self.parent = parent
        self.tokens = tokens
        self.start = len(tokens)
        self.busy = True
        self.store = empty
        """Layer, key or value, 1, head, token, channel."""

    def __len__(self) -> int:
        return len(self.tokens) - self.start

    @property
    def capacity(self) -> int:
        return int(self.store.shape[4])

    def append(self, tokens: list[int]) -> None:
        needed = len(self) + len(tokens)
        if needed > self.capacity:
            self.resize(needed + max(_GROWTH, needed // 8))
        self.tokens += tokens

    def resize(self, capacity: int) -> None:
        old, shape = self.store, self.store.shape
        self.store = old.new_empty(*shape[:4], capacity, shape[5])
        self.store[..., : len(self), :] = old[..., : len(self), :]

    def borrowed(self) -> Iterator[tuple["Segment", int]]:
        """Each ancestor, and how many of its own tokens come before this segment."""
        child = self
        while child.parent is not None:
            yield child.parent, child.start - child.parent.start
            child = child.parent


class Memory:
    """A tree of segments. Finished ones are kept for later requests, within `limit` tokens in all."""

    def __init__(self, empty: torch.Tensor, limit: int, idle_limit: int = 64) -> None:
        self._empty = empty
        self._limit = limit
        self._idle_limit = idle_limit
        self._segments: list[Segment] = []  # The least recently used comes first.

    @property
    def size(self) -> int:
        return sum(segment.capacity for segment in self._segments)

    def open(self, prompt: list[int], force: bool) -> Segment | None:
        """A segment that already holds as much of the prompt as is known, or None if there is no room."""
        parent, known = self._longest_match(prompt[:-1])  # The last token is read again for its logits.
        if parent is not None and self._can_continue(parent, known):
            segment = parent
            segment.busy = True
            del segment.tokens[known:]
        else:
            segment = Segment(parent, prompt[:known], self._empty)
            self._segments.append(segment)
        wanted = len(prompt) - segment.start + _GROWTH
        # Asking for more than the prompt leaves the running replies room to grow.
        if not self.make_room(wanted - segment.capacity + self._limit // 8) and not force:
            self.close(segment)
            return None
        if wanted > segment.capacity:
            segment.resize(wanted)
        return segment

    def close(self, segment: Segment) -> None:
        segment.busy = False
        self._segments.remove(segment)
        if len(segment):
            self._segments.append(segment)
        idle = [other for other in self._segments if not other.busy]
        for other in idle[: -self._idle_limit]:
            self._trim(other)

    def make_room(self, tokens: int = 0) -> bool:
        """Forgets what no request is using, oldest first, until `tokens` more would fit."""
        while self.size + tokens > self._limit:
            if not any(self._trim(segment) for segment in self._segments if not segment.busy):
                return False
        return True

    def clear(self) -> None:
        self._segments.clear()

    def _trim(self, segment: Segment) -> bool:
        """Drops the part that no other segment builds on. Says whether that freed anything."""
        del segment.tokens[self._lent(segment) :]
        if not len(segment):
            self._segments.remove(segment)
        elif segment.capacity > len(segment) + 4 * _GROWTH:  # A copy is not worth less.
            segment.resize(len(segment))
        else:
            return False
        return True

    def _lent(self, segment: Segment) -> int:
        return max(
            (other.start for other in self._segments if other.parent is segment), default=segment.start
        )

    def _can_continue(self, segment: Segment, known: int) -> bool:
        """An agent's next turn goes on in its last turn's segment, which keeps the tree shallow."""
        return not segment.busy and self._lent(segment) <= known and len(segment.tokens) - known <= _GROWTH

    def _longest_match(self, prompt: list[int]) -> tuple[Segment | None, int]:
        best, longest = None, 0
        for segment in self._segments:
            if segment.tokens[: segment.start + _WORTH_SHARING] != prompt[: segment.start + _WORTH_SHARING]:
                continue
            common = segment.start + _common(segment.tokens[segment.start :], prompt[segment.start :])
            if common > longest and common >= segment.start + _WORTH_SHARING:
                best, longest = segment, common
        return best, longest


def _common(a: list[int], b: list[int]) -> int:
    length = min(len(a), len(b))
    differences = np.flatnonzero(np.array(a[:length]) != np.array(b[:length]))
    return int(differences[0]) if len(differences) else length
