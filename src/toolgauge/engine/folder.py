"""Guards a folder that jobs write to: one process at a time, and one set of settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from toolgauge.core.errors import InputError
from toolgauge.core.signature import Signature, differences


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process dies, so a killed run never blocks its own resume."""
    lock = FileLock(folder / ".lock", thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{folder} is in use: another process is running in it. Wait for it, or give another --out."
        ) from None
    except FileExistsError:
        raise InputError(f"{folder} is a file; --out needs a folder.") from None
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}).") from None
    try:
        yield
    finally:
        lock.release()


def refuse_changes(stored: Signature, wanted: Signature, folder: Path) -> None:
    if changed := differences(stored, wanted):
        lines = (
            f"  {key}: was {old or 'not set'}, now {new or 'not set'}" for key, (old, new) in changed.items()
        )
        raise InputError(
            f"{folder} holds a run with other settings:\n" + "\n".join(lines) + "\n"
            "Use the same settings to resume it, or another --out. Cached replies are not paid for again."
        )
