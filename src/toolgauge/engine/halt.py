"""The one switch that ends a command's requests, so that those in flight can still be stored."""

import asyncio
from contextlib import suppress


class Halted(Exception):
    """Unwinds a job that may not send its next request. The job stays unfinished."""


class Halt:
    def __init__(self) -> None:
        self.reason: str | None = None
        self.resumable = True
        """False where the cause is in the user's input, such as a wrong key."""
        self._event = asyncio.Event()

    def set(self, reason: str, resumable: bool = True) -> None:
        if self.reason is None:
            self.reason, self.resumable = reason.rstrip("."), resumable
            self._event.set()

    def check(self) -> None:
        if self.reason is not None:
            raise Halted(self.reason)

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        self.check()
