"""Calls a user's function away from the run's event loop, so that it can neither stall nor end the run."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

_THREAD_NAME = "toolgauge-user-code"
LEAST_PATIENCE = 10.0
"""A call that is out of time gets this many seconds to end, or its time-out once more if that is longer."""
_SECONDS_TO_CLEAN_UP = 2.0

_loops: dict[asyncio.AbstractEventLoop, "_SecondLoop"] = {}
_sent_to_threads: ContextVar[list[Future[Any]]] = ContextVar("sent_to_threads")


class Overran(Exception):
    """No result in time. Until `leftover` is done, the call may disturb later ones."""

    def __init__(self, leftover: Future[Any] | None) -> None:
        self.leftover = leftover


class StillRunning(Exception):
    """A call cannot begin, since one that overran has not ended."""


class Returned(NamedTuple):
    value: Any = None
    error: BaseException | None = None


async def call_apart(
    function: Callable[[Any], Any], argument: Any, timeout: float | None, alone: Callable[[], bool]
) -> Returned:
    """What the function returned or raised. If it is `alone`, no other call may begin until it has ended."""
    patience = max(timeout or 0, LEAST_PATIENCE)
    if inspect.iscoroutinefunction(function):
        return await _second_loop().call(lambda: function(argument), timeout, patience, alone)
    result: Future[Returned] = Future()

    def run() -> None:
        try:
            result.set_result(Returned(function(argument)))
        except BaseException as error:
            result.set_result(Returned(error=error))

    # Not a thread pool, which would keep Ctrl-C waiting for a call that hangs.
    threading.Thread(target=run, name=_THREAD_NAME, daemon=True).start()
    if not await _ends(timeout, result):
        raise Overran(result if alone() and not await _ends(patience, result) else None)
    if inspect.isawaitable(value := result.result().value):
        return await _second_loop().call(lambda: value, timeout, patience, alone)
    return result.result()


async def _ends(seconds: float | None, *futures: Future[Any]) -> bool:
    """Whether one of them ends in time. None is cancelled."""
    waiting = [asyncio.wrap_future(future) for future in futures]
    return bool((await asyncio.wait(waiting, timeout=seconds, return_when=asyncio.FIRST_COMPLETED))[0])


def is_shared_loop() -> bool:
    """Whether this is the event loop of the user's coroutines, which a blocking call would stall."""
    return any(second.loop is asyncio.get_running_loop() for second in list(_loops.values()))


def _second_loop() -> "_SecondLoop":
    own = asyncio.get_running_loop()
    if own not in _loops:
        _loops[own] = _SecondLoop()
    return _loops[own]


class _NotingPool(ThreadPoolExecutor):
    """Notes what each call sends to a thread, as with `asyncio.to_thread`, since cancelling does not stop that."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        work = super().submit(fn, *args, **kwargs)
        _sent_to_threads.get([]).append(work)
        return work


class _SecondLoop:
    """One event loop for all the user's coroutines of a run, so that they can share clients and locks."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(_NotingPool())
        self._over = False
        self._leftover: Future[Returned] | None = None
        self._thread = threading.Thread(target=self._serve, name=_THREAD_NAME, daemon=True)
        self._thread.start()
        self._keeper = asyncio.create_task(asyncio.Event().wait())  # It is cancelled as the run's loop ends.
        self._keeper.add_done_callback(self._close)

    async def call(
        self,
        begin: Callable[[], Awaitable[Any]],
        timeout: float | None,
        patience: float,
        alone: Callable[[], bool],
    ) -> Returned:
        started: Future[None] = Future()
        result: Future[Returned] = Future()
        threads: list[Future[Any]] = []

        async def run() -> None:
            _sent_to_threads.set(threads)
            started.set_result(None)
            try:
                result.set_result(Returned(await begin()))
            except BaseException as error:
                result.set_result(Returned(error=error))

        running = asyncio.run_coroutine_threadsafe(run(), self.loop)
        try:
            # Its time does not run while another call blocks the loop.
            while not await _ends(patience, started):
                if self._leftover and not self._leftover.done():
                    raise StillRunning
            if await _ends(timeout, result):
                return result.result()
        finally:
            running.cancel()
        if await _ends(patience, result):
            for work in threads:
                if alone() and not work.done() and not await _ends(patience, work):
                    raise Overran(work)
            raise Overran(None)
        self._leftover = result
        raise Overran(result)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop):
            asyncio.set_event_loop(self.loop)
            while not self._over:
                with suppress(SystemExit, KeyboardInterrupt):  # From a task that the user's code began.
                    self.loop.run_forever()

    def _close(self, _: object) -> None:
        del _loops[asyncio.get_running_loop()]
        self.loop.call_soon_threadsafe(self._stop)
        self._thread.join(_SECONDS_TO_CLEAN_UP)

    def _stop(self) -> None:
        self._over = True
        self.loop.stop()
