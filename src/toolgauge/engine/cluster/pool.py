"""Keeps a number of hosts alive on the cluster, and hands each call to the least busy one."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError

from toolgauge.engine.cluster.host import Host
from toolgauge.engine.cluster.shape import Resources, Shape
from toolgauge.engine.cluster.wire import Outcome
from toolgauge.models.base import ServiceError

SECONDS_TO_START = 60.0
"""What a worker may take to start, on top of the user's patience, where a node is large enough for it."""
SECONDS_FOR_LATECOMERS = 30.0
"""The first worker up must not be given all of a short run."""

_RemoteHost: Any = ray.remote(Host)


@dataclass
class Guest:
    """A model or a tool. One worker takes `width` of its calls at once."""

    packed: bytes
    width: int
    waiting: deque[asyncio.Future["_Worker"]] = field(default_factory=deque)


@dataclass(eq=False)
class _Worker:
    actor: Any
    node: str
    calls: Counter[int] = field(default_factory=Counter)
    knows: set[int] = field(default_factory=set)


class Pool:
    def __init__(
        self, shape: Shape, environment: Mapping[str, str], patience: float, warn: Callable[[str], None]
    ) -> None:
        self.guests: dict[int, Guest] = {}
        self.calls_by_node: Counter[str] = Counter()
        self._shape, self._patience, self._warn = shape, patience, warn
        # Not every version of Ray hides the GPUs from an actor that asked for none.
        self._environment = {**({} if shape.each.gpus else {"CUDA_VISIBLE_DEVICES": ""}), **environment}
        self._workers: list[_Worker] = []
        self._expected = shape.workers
        self._has_begun = False
        self._failure: ServiceError | None = None
        self._empty_since = time.monotonic()
        self._keepers = [asyncio.create_task(self._keep_one()) for _ in range(shape.workers)]

    async def call(self, key: int, call: bytes) -> bytes:
        guest = self.guests[key]
        guest.waiting.append(turn := asyncio.get_running_loop().create_future())
        self._hand_out()
        worker = await turn
        try:
            outcome: Outcome = await worker.actor.call.remote(
                key, None if key in worker.knows else guest.packed, call
            )
        except RayError as error:
            raise ServiceError(self._lose(worker, error), retry=True) from None
        finally:
            worker.calls[key] -= 1
            self._hand_out()
        worker.knows.add(key)
        self.calls_by_node[worker.node] += 1
        for warning in outcome.warnings:
            self._warn(warning)
        return outcome.packed

    async def dismiss(self, key: int) -> None:
        """Frees the guest's memory on every worker."""
        for worker in self._workers:
            worker.knows.discard(key)
        await _at_most(10, [worker.actor.dismiss.remote(key) for worker in self._workers])

    async def stop(self) -> None:
        await _at_most(5, [worker.actor.leave.remote() for worker in self._workers])
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.wait(self._keepers)

    def review(self, nodes: Sequence[Resources]) -> None:
        """Called every few seconds with the living nodes. Gives up if there has been no worker for too long."""
        each, waited = self._shape.each, time.monotonic() - self._empty_since
        room = each.room_in(nodes)
        self._expected = min(self._shape.workers, room)
        if self._workers:
            self._hand_out()
        elif not room and waited > self._patience:
            self._fail(
                f"for {waited:.0f} s the Ray cluster has had no node that can hold a worker with {each}. "
                "Add one, or go on without --ray"
            )
        elif waited > self._patience + SECONDS_TO_START:
            self._fail(
                f"for {waited:.0f} s the Ray cluster has started no worker with {each}; other jobs may hold "
                "its nodes. Ask for less with --ray-cpus or --ray-gpus, or raise --ray-wait"
            )

    async def _keep_one(self) -> None:
        each = self._shape.each
        options = _RemoteHost.options(
            num_cpus=each.cpus, num_gpus=each.gpus, scheduling_strategy="SPREAD", max_concurrency=100_000
        )
        while not self._failure:
            actor = options.remote(self._environment)
            try:
                if worker := await self._greet(actor):
                    await self._watch(worker)
            finally:
                ray.kill(actor)
            await asyncio.sleep(0.5)

    async def _greet(self, actor: Any) -> _Worker | None:
        ours = version("toolgauge")
        try:
            node, theirs = await actor.greet.remote()
        except RayError as error:
            if isinstance(error, RayTaskError) or getattr(error, "actor_init_failed", False):
                cause = str(error).strip().rpartition("\n")[2]
                self._fail(f"a Ray worker cannot start ({cause}). Install toolgauge on every node", False)
            return None
        if theirs != ours:
            self._fail(f"the Ray node {node} has toolgauge {theirs}. Install {ours} on every node", False)
            return None
        return _Worker(actor, node)

    async def _watch(self, worker: _Worker) -> None:
        self._workers.append(worker)
        asyncio.get_running_loop().call_later(SECONDS_FOR_LATECOMERS, self._begin)
        self._hand_out()
        try:
            await worker.actor.live.remote()
        except RayError as error:
            self._lose(worker, error)

    def _begin(self) -> None:
        self._has_begun = True
        self._hand_out()

    def _hand_out(self) -> None:
        self._has_begun |= len(self._workers) >= max(self._expected, 1)
        for key, guest in self.guests.items():
            while guest.waiting and self._failure:
                guest.waiting.popleft().set_exception(self._failure)
            while guest.waiting and self._has_begun:
                free = [worker for worker in self._workers if worker.calls[key] < guest.width]
                if not free:
                    break
                # Among equals, one that has loaded the guest already.
                worker = min(free, key=lambda worker: (worker.calls.total(), key not in worker.knows))
                worker.calls[key] += 1
                guest.waiting.popleft().set_result(worker)

    def _lose(self, worker: _Worker, error: RayError) -> str:
        out_of_memory = isinstance(error, OutOfMemoryError)
        loss = f"Ray worker on {worker.node} {'ran out of memory' if out_of_memory else 'was lost'}"
        if worker in self._workers:
            self._workers.remove(worker)
            self._empty_since = time.monotonic()
            ray.kill(worker.actor)
            self._warn(f"A {loss}. Its requests are sent again.")
        return f"the {loss}"

    def _fail(self, cause: str, resumable: bool = True) -> None:
        self._failure = self._failure or ServiceError(cause, fatal=True, resumable=resumable)
        self._hand_out()


async def _at_most(seconds: float, calls: list[Any]) -> None:
    """Waits for calls that a busy or dying worker may never answer."""
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*calls, return_exceptions=True), seconds)
