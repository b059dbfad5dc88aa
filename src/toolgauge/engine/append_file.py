"""A file of lines that only grows, and keeps what it is given when the disk fills up."""

import os
from contextlib import suppress
from pathlib import Path

from toolgauge.core.errors import InputError, log

_RESERVE_BYTES = 2 << 20


class AppendFile:
    """Holds some of the disk in reserve, and gives it up for the replies still in flight when a write fails."""

    def __init__(self, path: Path, keep_bytes: int) -> None:
        self.path = path
        self.failure: str | None = None
        self._reserve = path.with_name(".reserve")
        self._unwritten = bytearray()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
            self.descriptor = os.open(path, flags, 0o666)
            os.ftruncate(self.descriptor, keep_bytes)
            os.lseek(self.descriptor, max(keep_bytes - 1, 0), os.SEEK_SET)
            if os.read(self.descriptor, 1) not in (b"", b"\n"):
                self._unwritten += b"\n"
        except OSError as error:
            raise InputError(f"{path} cannot be written ({error.strerror}).") from None
        try:
            # Random, or a compressing file system would reserve nothing.
            self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))
        except OSError:
            self._release_reserve()

    def append(self, line: bytes) -> None:
        self._unwritten += line
        if not self._flush():
            self._release_reserve()
            self._flush()

    def close(self) -> None:
        self._release_reserve()
        if not self._flush():
            lost = self._unwritten.count(b"\n")
            log.warning(
                f"{lost:,} records did not fit in {self.path}. A resume takes them from the cache if it can."
            )
        with suppress(OSError):
            os.fsync(self.descriptor)
        os.close(self.descriptor)

    def _flush(self) -> bool:
        try:
            while self._unwritten:
                del self._unwritten[: os.write(self.descriptor, self._unwritten)]
        except OSError as error:
            self.failure = f"{self.path} cannot be written ({error.strerror})"
        return not self._unwritten

    def _release_reserve(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()
