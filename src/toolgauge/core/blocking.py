"""Runs a coroutine from ordinary code, in a script or in a notebook."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`. On Ctrl-C it is cancelled, and has cleaned up before KeyboardInterrupt rises."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_on_own_thread(work)
    return asyncio.run(work)


def _run_on_own_thread(work: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[Any] | None] = Future()
    result: Future[T] = Future()

    async def announced() -> T:
        started.set_result(asyncio.current_task())
        return await work

    def run() -> None:
        try:
            result.set_result(asyncio.run(announced()))
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        return result.result()
    except KeyboardInterrupt:
        if task := started.result():
            with suppress(RuntimeError):
                task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
        raise
