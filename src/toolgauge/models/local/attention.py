"""Attention for the new tokens of many requests, laid end to end, over a tree of segments.

Each request attends to its own segment. All that borrow a segment attend to it in one call, and the
parts are merged by their softmax denominators.
"""

from collections import defaultdict
from typing import Any

import torch

from toolgauge.models.local.memory import Segment

Tensor = torch.Tensor


def attend_anywhere(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    """The output, and the log of the softmax's denominator."""
    scores = (q @ k.transpose(2, 3)).float() * scale
    if mask is not None:
        scores += mask
    return scores.softmax(-1).to(v.dtype) @ v, scores.logsumexp(-1)


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float) -> tuple[Tensor, Tensor]:
    if not q.is_cpu:
        return attend_anywhere(q, k, v, mask, scale)
    output, weight = torch._scaled_dot_product_flash_attention_for_cpu(q, k, v, attn_mask=mask, scale=scale)
    return output, weight


class _View:
    """A segment as some queries see it: query `i` sees its first `visible[i]` tokens."""

    def __init__(self, segment: Segment, visible: list[int], group: int) -> None:
        store, most = segment.store, max(visible)
        self.keys = store[:, 0, ..., :most, :].unbind()
        self.values = store[:, 1, ..., :most, :].unbind()
        self.mask = None
        if min(visible) < most:
            limits = torch.tensor(visible, device=store.device).repeat_interleave(group)
            hidden = torch.arange(most, device=store.device) >= limits[:, None]
            self.mask = store.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)

    def attend(self, layer: int, queries: Tensor, scale: float) -> tuple[Tensor, Tensor]:
        return _attend(queries, self.keys[layer], self.values[layer], self.mask, scale)


class Step:
    """One pass through the network. Each segment ends with `count` tokens whose keys are yet to come."""

    def __init__(self, segments: list[Segment], counts: list[int], group: int) -> None:
        self._counts, self._group = counts, group
        self._own, self._slots = [], []
        borrowers: dict[Segment, list[tuple[int, int]]] = defaultdict(list)
        first = 0
        for segment, count in zip(segments, counts, strict=True):
            end = len(segment)
            self._own.append(_View(segment, list(range(end - count + 1, end + 1)), group))
            self._slots.append(segment.store[..., end - count : end, :].unbind())
            for ancestor, visible in segment.borrowed():
                borrowers[ancestor] += [(token, visible) for token in range(first, first + count)]
            first += count
        self._shared = [
            (
                _View(ancestor, [visible for _, visible in pairs], group),
                ancestor.store.new_tensor(
                    [token * group + head for token, _ in pairs for head in range(group)], dtype=torch.long
                ),
            )
            for ancestor, pairs in borrowers.items()
        ]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        _, heads, tokens, width = query.shape
        group = self._group
        # Stored before anything is read, so a request can borrow tokens from this very step.
        for slots, new in zip(self._slots, torch.stack([key, value]).split(self._counts, 3), strict=True):
            slots[layer].copy_(new)
        # The query heads that share a key head become further queries of one head.
        queries = query.unflatten(1, (-1, group)).transpose(2, 3).reshape(1, heads // group, -1, width)
        parts = queries.split([count * group for count in self._counts], 2)
        results = [view.attend(layer, part, scale) for view, part in zip(self._own, parts, strict=True)]
        output = torch.cat([result[0] for result in results], 2)
        weight = torch.cat([result[1] for result in results], 2)
        for view, index in self._shared:
            more, more_weight = view.attend(layer, queries.index_select(2, index), scale)
            so_far = weight.index_select(2, index)
            share = torch.sigmoid(more_weight - so_far)[..., None].to(output.dtype)
            output.index_copy_(2, index, output.index_select(2, index).lerp_(more, share))
            weight.index_copy_(2, index, torch.logaddexp(so_far, more_weight))
        return output.unflatten(2, (tokens, group)).transpose(1, 2).reshape(1, tokens, heads, width)


def shared_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, *, step: Step, **options: Any
) -> tuple[Tensor, None]:
    """In the form that transformers' AttentionInterface calls."""
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    return step.attend(module.layer_idx, query, key, value, scale), None
