"""The `toolgauge` program's way in and out: every way of ending becomes a message and an exit status.

It imports the rest only once signals are seen to.
"""

import atexit
import errno
import gc
import os
import sys
import traceback
from contextlib import suppress

from toolgauge.cli.statuses import BAD_INPUT, INCOMPLETE, READER_GONE, UNEXPECTED
from toolgauge.core import signals

_TYPERS_INTERRUPT = 130


def main(arguments: list[str] | None = None) -> None:
    """With `arguments` it is a guest in another program's process, and leaves that as it was."""
    whole_process = arguments is None
    try:
        if arguments is None:
            signals.stop_on_signals()
            arguments = sys.argv[1:]
            _collect_garbage_seldom(arguments[0] if arguments else None)
        from toolgauge.cli.program import perform

        perform(arguments, whole_process)
    except BaseException as ending:
        if whole_process:
            signals.stop_quietly()
        status = _status_after(ending)
        if whole_process:
            _drop_unwritten()
        sys.exit(status)


def _status_after(ending: BaseException) -> int:
    if isinstance(ending, SystemExit):
        # typer and rich leave with 1 of their own accord, while they handle these.
        cause = ending.__context__
        if ending.code == 1 and isinstance(cause, BrokenPipeError):
            return READER_GONE
        if ending.code == 1 and isinstance(cause := cause and cause.__cause__, EOFError):
            return _status_after(cause)
        if isinstance(ending.code, int | None) and ending.code != _TYPERS_INTERRUPT:
            return ending.code or 0
    if (
        signals.received
        or isinstance(ending, KeyboardInterrupt)
        or getattr(ending, "code", 0) == _TYPERS_INTERRUPT
    ):
        _tell(
            "stopped: interrupted. What a run had finished is stored, and resumes with its folder as --out."
        )
        return INCOMPLETE
    if isinstance(ending, BrokenPipeError):
        return READER_GONE
    if isinstance(ending, OSError) and ending.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        _tell(f"error: the output cannot be written ({ending.strerror}).")
        return BAD_INPUT
    if isinstance(ending, OSError) and ending.errno == errno.ENAMETOOLONG:
        _tell(f"error: {str(ending.filename)[:80]!r}… is too long for a file's name.")
        return BAD_INPUT
    _tell(
        f"{''.join(traceback.format_exception(ending))}error: toolgauge did not expect this. Please report it."
    )
    return UNEXPECTED


def _tell(text: str) -> None:
    with suppress(OSError, ValueError):
        print(text, file=sys.stderr)


def _drop_unwritten() -> None:
    """Python would try once more as it exits, and change the status to 120."""
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        except ValueError:  # The user's code has closed it.
            pass


def _collect_garbage_seldom(command: str | None) -> None:
    """A large suite is millions of objects without cycles. Searching them again and again took a third of the time."""
    gc.set_threshold(2_000_000, 100, 100)
    if command in ("score", "compare", "report"):
        gc.disable()  # These keep nearly all that they make until they end.
    atexit.register(gc.freeze)
