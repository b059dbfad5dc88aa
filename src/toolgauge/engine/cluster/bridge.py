"""The child process that is Ray's client.

Ray takes over signals and streams, blocks on a head that is gone, and in the end exits the process. Here that
harms no run, and however this process ends, Ray removes its actors.
"""

import asyncio
import faulthandler
import os
import sys
import threading
from collections.abc import Callable, Coroutine, Mapping
from typing import IO, TYPE_CHECKING, Any

from toolgauge.core.errors import InputError
from toolgauge.engine.cluster import wire
from toolgauge.engine.cluster.shape import Resources, Shape
from toolgauge.models.base import ServiceError

if TYPE_CHECKING:
    from toolgauge.engine.cluster.pool import Pool

SECONDS_OF_SILENCE = 45
"""After so long without a word from the head, this process ends, whatever it is stuck in."""

# Ray's own settings: left alone, it tries a wrong address for many minutes.
_QUICK_REFUSAL = {
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
    "RAY_gcs_server_request_timeout_seconds": "15",
}


class Bridge:
    """Its public methods are the orders that it takes."""

    def __init__(self, answers: IO[bytes]) -> None:
        self._answers = answers
        self._pool: Pool | None = None
        self._warned: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    async def connect(self, address: str) -> list[Resources]:
        import ray

        self._expect_a_word()
        try:
            ray.init(address, log_to_driver=False, logging_level="ERROR")
        except Exception as error:  # Ray has many, and most say little.
            raise InputError(_refusal(error)) from None
        self._expect_a_word()
        self._spawn(self._watch())
        return _nodes()

    async def start(self, shape: Shape, environment: Mapping[str, str], patience: float) -> None:
        from toolgauge.engine.cluster.pool import Pool

        self._pool = Pool(shape, environment, patience, self._warn)

    async def admit(self, key: int, packed: bytes, width: int) -> None:
        from toolgauge.engine.cluster.pool import Guest

        assert self._pool
        self._pool.guests[key] = Guest(packed, width)

    async def call(self, key: int, call: bytes) -> bytes:
        assert self._pool
        return await self._pool.call(key, call)

    async def dismiss(self, key: int) -> None:
        assert self._pool
        await self._pool.dismiss(key)

    async def stop(self) -> list[int]:
        """Ends the workers, and tells how many calls each node answered."""
        pool, self._pool = self._pool, None
        if pool is None:
            return []
        await pool.stop()
        return list(pool.calls_by_node.values())

    def take(self, order: wire.Order) -> None:
        self._spawn(self._perform(order))

    async def _perform(self, order: wire.Order) -> None:
        try:
            value = await getattr(self, order.method)(*order.arguments)
        except (InputError, ServiceError) as error:
            value = error
        except Exception as error:  # Whatever it is, the driver must not wait for ever.
            value = ServiceError(f"Ray failed: {error!r}", fatal=True, resumable=True)
        wire.send(self._answers, wire.Answer(order.number, value))

    async def _watch(self) -> None:
        from ray.exceptions import RayError

        while True:
            await asyncio.sleep(1)
            try:
                nodes = await asyncio.to_thread(_nodes)
            except RayError:
                continue
            self._expect_a_word()
            if self._pool:
                self._pool.review(nodes)

    def _expect_a_word(self) -> None:
        faulthandler.dump_traceback_later(SECONDS_OF_SILENCE, exit=True)

    def _warn(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            wire.send(self._answers, warning)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


def _nodes() -> list[Resources]:
    import ray

    offers = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Resources(offer.get("CPU", 0), offer.get("GPU", 0)) for offer in offers]


def _refusal(error: Exception) -> str:
    from ray.exceptions import AuthenticationError

    if isinstance(error, AuthenticationError):
        return "its token is missing or wrong. Copy the head's ~/.ray/auth_token, or set RAY_AUTH_TOKEN"
    if "No node info found" in str(error.__cause__):
        return (
            "this machine is not one of its nodes. Join it with `ray start --address HOST:PORT --num-cpus 0`"
        )
    if isinstance(error, ConnectionError):
        return wire.NO_ANSWER
    return " ".join(str(error).split())[:500].rstrip(".")


def _read(orders: IO[bytes], take: Callable[[wire.Order], object]) -> None:
    try:
        for order in wire.messages(orders):
            take(order)
    finally:
        os._exit(0)


async def _serve() -> None:
    # From here on, what Ray prints cannot be taken for an answer.
    bridge = Bridge(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    for name, value in _QUICK_REFUSAL.items():
        os.environ.setdefault(name, value)
    loop = asyncio.get_running_loop()
    arguments = sys.stdin.buffer, lambda order: loop.call_soon_threadsafe(bridge.take, order)
    threading.Thread(target=_read, args=arguments, daemon=True).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve())
