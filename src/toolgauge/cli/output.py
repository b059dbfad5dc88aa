"""The two output streams. Text from users and models is never read as markup or terminal codes."""

import json
import sys
from typing import Any

from rich.console import Console
from rich.table import Table

from toolgauge.engine.progress import plain, stderr

out = Console(markup=False, highlight=False, emoji=False)


def say(text: object = "", style: str = "") -> None:
    """Print a line of results."""
    out.print(plain(text, style), soft_wrap=True)


def note(text: object, style: str = "") -> None:
    """Print progress or a warning."""
    stderr.print(plain(text, style), soft_wrap=True)


def print_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value, allow_nan=False) + "\n")
    sys.stdout.flush()


def print_table(headers: list[str], rows: list[list[str]], title: str = "", text_columns: int = 1) -> None:
    """A table whose first `text_columns` are text and the rest figures. No figure is ever cut short."""
    table = Table(box=None, header_style="bold", pad_edge=False)
    for index, header in enumerate(headers):
        table.add_column(plain(header), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    if title:
        say(title, "bold")
    console = out if out.is_terminal else Console(width=250, markup=False, highlight=False, emoji=False)
    console.print(table)
    say()
