"""The `toolgauge` program: finds the commands, and turns errors into messages and exit statuses."""

import atexit
import gc
import importlib
import io
import logging
import pkgutil
import sys
from typing import Annotated

import typer

from toolgauge.cli import commands
from toolgauge.cli.output import note, say
from toolgauge.core.errors import RunStopped, ToolgaugeError, log

GATE_FAILED, BAD_INPUT, INCOMPLETE, GATE_UNDECIDED = 1, 2, 3, 4


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            note(f"warning: {record.getMessage()}", "yellow")
        else:
            note(record.getMessage())


def _show_version(wanted: bool) -> None:
    if wanted:
        from toolgauge import __version__

        say(f"toolgauge {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Which model can plan and act with these tools, how sure are we, and where does it fail?"""


def build_app(only: str | None = None) -> typer.Typer:
    """The program with all its commands, or with the one named, which starts faster."""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [only] if only in names else names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _collect_garbage_seldom(command: str | None) -> None:
    """A large suite is millions of objects without cycles. Searching them again and again took a third of the time."""
    gc.set_threshold(2_000_000, 100, 100)
    if command in ("score", "compare", "report"):
        gc.disable()  # These keep nearly all that they make until they end.
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        _collect_garbage_seldom(arguments[0] if arguments else None)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected stream may have an encoding that lacks a character of some name.
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = _ToStderr()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="toolgauge")
    except ToolgaugeError as error:
        stopped = isinstance(error, RunStopped)
        note(f"{'stopped' if stopped else 'error'}: {error}", "red")
        sys.exit(INCOMPLETE if stopped else BAD_INPUT)
    finally:
        log.removeHandler(handler)
