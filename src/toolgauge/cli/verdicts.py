"""The flags that ask for a verdict, how verdicts are printed, and the exit status that they make."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolgauge.cli.output import note, say
from toolgauge.cli.statuses import GATE_FAILED, GATE_UNDECIDED

if TYPE_CHECKING:
    from toolgauge.analysis.gates import GateResult
    from toolgauge.analysis.sequential import Decision

MetricFlag = Annotated[
    str | None, typer.Option(metavar="NAME", help="The metric that decides. Default: the suite's main one.")
]
Margin = Annotated[
    float | None,
    typer.Option(
        metavar="FRACTION", help="The largest gap that does not matter. Default: 0.05, or 5 points."
    ),
]
FailUnder = Annotated[
    list[str] | None,
    typer.Option(metavar="METRIC=FRACTION", help="A gate: the score must be at least this. Repeatable."),
]
NoWorseThan = Annotated[
    Path | None,
    typer.Option(
        metavar="RUN", help="A gate: stay within the margin of this run folder or predictions file."
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option(
        metavar="METRIC=VALUE",
        help="A gate for few tasks: the score as it is must reach this, as in success=1. Repeatable.",
    ),
]
MaxFlips = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="With --no-worse-than, in place of its test: at most N tasks that the baseline solved may fail.",
    ),
]
Export = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Also write a .md, .csv, .xml (JUnit) or .tex file. Repeatable."),
]

_COLOURS = {"pass": "green", "fail": "red", "undecided": "yellow"}


def print_gates(gates: Sequence["GateResult"], json: bool = False, said: Sequence[str] = ()) -> None:
    """With `json`, stdout is taken, and the sentences go to stderr. Caveats in `said` are not repeated."""
    show = note if json else say
    for gate in gates:
        show(
            f"{gate.label.upper()}  {gate.model}: {gate.name}", _COLOURS[gate.status] if gate.binding else ""
        )
        show(f"  {gate.sentence}")
    for caveat in dict.fromkeys(caveat for gate in gates for caveat in gate.notes if caveat not in said):
        show(caveat, "yellow")


def print_decision(decision: "Decision", json: bool = False) -> None:
    show = note if json else say
    show(decision.sentence, "bold")
    for caveat in decision.notes:
        show(caveat, "yellow")


def exit_status(gates: Sequence["GateResult"]) -> int:
    """A failure outranks a doubt."""
    from toolgauge.analysis.gates import overall

    return {"pass": 0, "fail": GATE_FAILED, "undecided": GATE_UNDECIDED}[overall(gates)]
