"""`toolgauge table`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from toolgauge.cli.output import print_json, print_table, say
from toolgauge.cli.task_flags import BertScore, Json, Protocol


def command(
    entries: Annotated[
        list[str],
        Argument(
            metavar="SUITE=PREDICTIONS...", help="A suite, and a run folder or predictions file for it."
        ),
    ],
    metric: Annotated[
        list[str] | None, Option(metavar="NAME", help="A metric to show. Repeatable. Default: the main one.")
    ] = None,
    protocol: Protocol = "strict",
    bertscore: BertScore = False,
    export: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Also write a .tex, .md or .csv file. Repeatable.")
    ] = None,
    json: Json = False,
) -> None:
    """Make one table of models across several suites, with a paragraph on the method."""
    import msgspec

    from toolgauge.api.table import table
    from toolgauge.reporting.exports.grids import table_grid

    found = table(*entries, metrics=metric or (), protocol=protocol, bertscore=bertscore, export=export or ())
    if json:
        print_json(msgspec.to_builtins(found))
    else:
        print_table(*table_grid(found))
        say(found.method)
