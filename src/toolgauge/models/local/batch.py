"""Continuous batching: requests join and leave between steps."""

from collections import deque
from typing import Any

import torch

from toolgauge.models.base import ServiceError
from toolgauge.models.local.generation import Generation
from toolgauge.models.local.runners import Feed, Runner


class Batch:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._waiting: deque[Generation] = deque()
        self._running: dict[Generation, Any] = {}

    def add(self, generation: Generation) -> None:
        self._waiting.append(generation)

    def remove(self, generation: Generation) -> None:
        if generation in self._running:
            self._runner.close(self._running.pop(generation))
        elif generation in self._waiting:
            self._waiting.remove(generation)

    def clear(self) -> None:
        """A step that was broken off leaves keys half written, so nothing is kept."""
        self._waiting.clear()
        self._running.clear()
        self._runner.clear()

    def step(self) -> dict[Generation, ServiceError | None]:
        """Runs the network once. Returns the generations that ended, each with its failure if it had one."""
        with torch.inference_mode():
            feeds = self._schedule()
            logits = self._runner.forward(list(feeds.values())).float().cpu().numpy()
            ended: dict[Generation, ServiceError | None] = {}
            for generation, row in zip([g for g in feeds if feeds[g].wanted], logits, strict=True):
                try:
                    generation.advance(row)
                except ServiceError as error:
                    ended[generation] = error
                if generation.finish:
                    ended.setdefault(generation, None)
            for generation in ended:
                self.remove(generation)
        return ended

    def _schedule(self) -> dict[Generation, Feed]:
        runner = self._runner
        while not runner.make_room() and len(self._running) > 1:
            youngest = next(reversed(self._running))
            self.remove(youngest)
            self._waiting.appendleft(youngest)
        feeds, room = {}, runner.step_tokens
        turns = deque(self._running)
        # A newcomer joins only when all earlier prompts are placed, so it finds the prefix they share.
        while room > 0 and (generation := turns.popleft() if turns else self._admit()):
            state = self._running[generation]
            unread = generation.tokens[len(state.tokens) :]
            feeds[generation] = Feed(state, unread[:room], wanted=int(len(unread) <= room))
            runner.append(state, unread[:room])
            room -= len(unread)
        return feeds

    def _admit(self) -> Generation | None:
        if not self._waiting or len(self._running) >= self._runner.rows:
            return None
        state = self._runner.open(self._waiting[0].tokens, force=not self._running)
        if state is None:
            return None
        self._running[self._waiting[0]] = state
        return self._waiting.popleft()
