"""The two output streams. Text from users and models is never read as markup or terminal codes."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

from rich.console import Console
from rich.table import Table

from toolgauge.core.errors import InputError
from toolgauge.engine.progress import plain, stderr

out = Console(markup=False, highlight=False, emoji=False)


@contextmanager
def stdout_reserved(for_good: bool) -> Iterator[None]:
    """Only results reach stdout; what a user's code prints goes to stderr.

    `for_good` also catches its child processes, and what it prints as Python exits.
    """
    results = sys.stdout
    if results is None:
        raise InputError("stdout is closed, so no result can be written.")
    if for_good:
        results = os.fdopen(os.dup(1), "w", encoding=results.encoding, errors=results.errors)
        os.dup2(2 if sys.stderr else os.open(os.devnull, os.O_WRONLY), 1)
    out.file = results
    # A stream of its own, since scripts often close, detach or wrap the one that they find.
    for_prints = (
        os.fdopen(1, "w", 1, results.encoding, "backslashreplace", closefd=False) if for_good else sys.stderr
    )
    try:
        with redirect_stdout(for_prints):
            yield
    finally:
        out.file = None  # type: ignore[assignment]
        if for_good:
            with suppress(OSError):  # Each write is flushed, so this has been raised before.
                results.close()


def say(text: object = "", style: str = "") -> None:
    """Print a line of results."""
    out.print(plain(text, style), soft_wrap=True)


def note(text: object, style: str = "") -> None:
    """Print progress or a warning."""
    with suppress(OSError):  # A full log is no reason to lose a run.
        stderr.print(plain(text, style), soft_wrap=True)


def print_json(value: Any) -> None:
    out.file.write(json.dumps(value, allow_nan=False) + "\n")
    out.file.flush()


def print_table(headers: list[str], rows: list[list[str]], title: str = "", text_columns: int = 1) -> None:
    """A table whose first `text_columns` are text and the rest figures. No figure is ever cut short."""
    table = Table(box=None, header_style="bold", pad_edge=False)
    for index, header in enumerate(headers):
        table.add_column(plain(header), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    if title:
        say(title, "bold")
    console = (
        out
        if out.is_terminal
        else Console(file=out.file, width=250, markup=False, highlight=False, emoji=False)
    )
    console.print(table)
    say()
