"""The flags that name a study, for `review` and `ratings`."""

from pathlib import Path
from typing import Annotated

import typer

Suites = Annotated[list[str], typer.Argument(metavar="SUITE...", help="Suites' names or folders.")]
StudyFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The study's SQLite file. Default: in reviews/, named after the suites."
    ),
]
