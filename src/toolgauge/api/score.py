"""`score`: scores what is already there, and asks no model."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from toolgauge.api.results import Incomplete, Results, Verdicts, unanswered
from toolgauge.api.scoring import ScoreOptions, load_answers
from toolgauge.api.selection import Selection
from toolgauge.api.suites import open_suite
from toolgauge.core.scores import Floors, Mode, Protocol


def score(
    suite: str | Path,
    predictions: str | Path,
    *,
    protocol: Protocol = "strict",
    mode: Mode | None = None,
    only_predicted: bool = False,
    bertscore: bool = False,
    fail_under: Floors = (),
    no_worse_than: str | Path | None = None,
    metric: str | None = None,
    margin: float | None = None,
    export: str | Path | Iterable[str | Path] = (),
    **selection: Unpack[Selection],
) -> Results:
    """Score a run folder, or a predictions file that another harness wrote.

    Raises InputError for bad input, and Incomplete for a run that has yet to be resumed.
    """
    options = ScoreOptions(protocol, mode, only_predicted, bertscore, selection)
    opened = open_suite(suite)
    verdicts = Verdicts(opened, options, fail_under, no_worse_than, metric, margin, export)
    answers = load_answers(opened, predictions, options)
    results = verdicts.results(answers)
    is_run = "style" in answers[0].settings
    if is_run and (problem := unanswered(results)):
        raise Incomplete(f"{problem}. The run's own command, with --out {predictions}, resumes it.", results)
    return results
