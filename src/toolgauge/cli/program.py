"""Finds the commands, and performs one."""

import functools
import importlib
import io
import logging
import pkgutil
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from toolgauge.cli import commands
from toolgauge.cli.help import SectionedCommand, SectionedGroup
from toolgauge.cli.output import note, say, stdout_reserved
from toolgauge.cli.statuses import BAD_INPUT, GATE_FAILED, INCOMPLETE
from toolgauge.core.errors import RunStopped, ServerChanged, ToolgaugeError, log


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
    """Which model can plan and act with these tools, how sure are we, and where does it fail?

    Examples:
        toolgauge run starter -m baseline:gold
        toolgauge run --help
    """


def build_app(only: str | None = None, whole_process: bool = False) -> typer.Typer:
    """The program with all its commands, or with the one named, which starts faster."""
    app = typer.Typer(
        cls=SectionedGroup, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [only] if only in names else names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=SectionedCommand)(_with_stdout_reserved(command, whole_process))
    return app


def _with_stdout_reserved(command: Callable[..., None], for_good: bool) -> Callable[..., None]:
    @functools.wraps(command)
    def call(**given: Any) -> None:
        with stdout_reserved(for_good):
            command(**given)

    return call


def perform(arguments: list[str], whole_process: bool) -> None:
    """Always raises, and SystemExit if all went as foreseen."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected stream may have an encoding that lacks a character of some name.
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = _ToStderr()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        build_app(arguments[0] if arguments else None, whole_process)(arguments, prog_name="toolgauge")
    except ToolgaugeError as error:
        stopped = isinstance(error, RunStopped)
        note(f"{'stopped' if stopped else 'error'}: {error}", "red")
        sys.exit(INCOMPLETE if stopped else GATE_FAILED if isinstance(error, ServerChanged) else BAD_INPUT)
    finally:
        log.removeHandler(handler)
