"""How many requests a service gets at once: fewer after a rate limit, slowly more after successes."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from toolgauge.engine.halt import Halt

_CUT = 0.7
_PATIENCE_WITH_FIRST = 1.0


class Limiter:
    """With `probe`, the first request has a head start, so a wrong key or parameter fails only once."""

    def __init__(self, ceiling: int, halt: Halt, probe: bool = False) -> None:
        self.ceiling = ceiling
        self.limit = float(ceiling)
        self._halt = halt
        self._slots = asyncio.Semaphore(ceiling)
        self._withheld = 0
        self._last_cut = self._paused_until = 0.0
        self._probe = probe
        self._first_ended: asyncio.Event | None = None

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[float]:
        """Waits for a turn, and yields the time at which it began."""
        if self._probe:
            await self._let_first_go_ahead()
        await self._slots.acquire()
        try:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await self._halt.sleep(pause)
            self._halt.check()
            yield time.monotonic()
        finally:
            if self._first_ended:
                self._probe = False
                self._first_ended.set()
            self._release()

    def succeeded(self) -> None:
        self.limit = min(self.limit + 1 / self.limit, self.ceiling)

    def was_refused(self, began: float, wait: float | None) -> None:
        now = time.monotonic()
        self._paused_until = max(self._paused_until, now + (wait or 0))
        # The requests of one burst fail together, and say one thing.
        if began >= self._last_cut:
            self.limit, self._last_cut = max(self.limit * _CUT, 1.0), now

    async def _let_first_go_ahead(self) -> None:
        if self._first_ended is None:
            self._first_ended = asyncio.Event()
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_WITH_FIRST):
                await self._first_ended.wait()

    def _release(self) -> None:
        self._withheld += 1
        while self.ceiling - self._withheld < int(self.limit):
            self._withheld -= 1
            self._slots.release()
