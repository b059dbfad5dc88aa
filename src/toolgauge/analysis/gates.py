"""Gates for CI. Each passes or fails with 95% confidence, or says that it cannot decide."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from toolgauge.analysis.changes import ToolChange, catalogue_changes
from toolgauge.analysis.pairing import Lineup, Mask, choose_metric, direction, is_run, line_up, same_system
from toolgauge.analysis.wording import caveats, count, points
from toolgauge.core.scores import Scorecard
from toolgauge.core.tool import ToolNames
from toolgauge.stats.bounds import Limits, one_sided_limits
from toolgauge.stats.paired import ALPHA
from toolgauge.stats.ratios import NOISE, Counts, counted, differing

Status = Literal["pass", "fail", "undecided"]
_VERBS: dict[Status, str] = {"pass": "passes", "fail": "fails", "undecided": "cannot decide"}


class GateResult(Struct, frozen=True):
    """`value` is a score, or its change from the baseline's, and `threshold` is what it is held to.

    `low` and `high` are one-sided 95% bounds. `smallest_drop` is the distance from `value` to the farther
    of them: a smaller true drop could have gone unseen. A result that is not `binding` leaves the exit
    status alone. `incomplete` counts the tasks whose scores are unknown: the bounds hold however those
    would have gone.
    """

    gate: Literal["fail_under", "no_worse_than", "changed_tool"]
    name: str
    model: str
    metric: str
    status: Status
    sentence: str
    threshold: float
    tasks: int = 0
    value: float | None = None
    low: float | None = None
    high: float | None = None
    smallest_drop: float | None = None
    incomplete: int = 0
    tool: str | None = None
    binding: bool = True
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.status if self.binding else f"{self.status} (not binding)"


def overall(results: Iterable[GateResult]) -> Status:
    statuses = {result.status for result in results if result.binding}
    return "fail" if "fail" in statuses else "undecided" if "undecided" in statuses else "pass"


def floor_gate(card: Scorecard, label: str, metric: str | None, threshold: float) -> GateResult:
    """Whether a score is at least `threshold`; at most, where lower is better."""
    lineup = line_up([card])._replace(labels=(label,))
    metric = choose_metric(metric, card.primary, lineup.metrics)
    name = f"{metric} at {'least' if direction(metric) > 0 else 'most'} {100 * threshold:g}"
    blank = GateResult("fail_under", name, label, metric, "undecided", "", threshold, notes=caveats(lineup))
    result = _judged(blank, lineup.column(metric), [_open_tasks(card, lineup)], ALPHA)
    return _worded(result, f"{metric} is {points(result.value)}")


def baseline_gates(
    card: Scorecard, label: str, baseline: Scorecard, metric: str | None, margin: float
) -> list[GateResult]:
    """Whether `card` is within `margin` of `baseline`: as a whole, then on each tool that has changed."""
    lineup = line_up([card, baseline])._replace(labels=(label, "the baseline"))
    metric = choose_metric(metric, card.primary, lineup.metrics)
    # A task that only one run dropped might have gone either way, like one that met an error.
    unanswered = np.array([_open_tasks(card, lineup), lineup.unanswered[1]])
    unknown = list(unanswered | (lineup.dropped & ~lineup.dropped.all(axis=0)))
    name = f"{metric} no more than {100 * margin:g} points worse than the baseline"
    threshold = -direction(metric) * margin + 0.0
    blank = GateResult(
        "no_worse_than", name, label, metric, "undecided", "", threshold, notes=caveats(lineup)
    )
    result = _judged(blank, lineup.column(metric), unknown, ALPHA)
    settled = not unknown[0].any() and np.array_equal(*lineup.unanswered)
    if result.value is not None and settled and same_system(card, baseline, lineup.counts):
        return [
            _worded(
                structs.replace(result, status="pass", incomplete=0),
                "the settings and every score are the baseline's",
            )
        ]
    changes = catalogue_changes(baseline.suite.tools, card.suite.tools)
    tools = [
        _tool_gate(change, (card, baseline), lineup, unknown, margin, len(changes)) for change in changes
    ]
    return [_worded(result, _movement(metric, result, lineup.column(metric))), *tools]


def _open_tasks(card: Scorecard, lineup: Lineup) -> Mask:
    """The tasks that could still go either way. Under `strict`, a row that a file lacks is wrong."""
    return np.asarray(lineup.dropped[0] | (lineup.unanswered[0] & is_run(card)))


def _tool_gate(
    change: ToolChange,
    cards: Sequence[Scorecard],
    lineup: Lineup,
    unknown: list[Mask],
    margin: float,
    tools: int,
) -> GateResult:
    """Judges a tool's own F1. Few tasks use any one tool, so doubt alone does not hold up a build."""
    name = f"{change.kind} tool {change.tool}"
    blank = GateResult(
        "changed_tool", name, lineup.labels[0], "tool_f1", "undecided", "", -margin, tool=change.tool
    )
    counts = [
        _tool_counts(card, other, lineup.tasks, change.tool)
        for card, other in zip(cards, reversed(cards), strict=True)
    ]
    used = counted(*counts)
    result = _judged(blank, counts, [mask & used for mask in unknown], ALPHA / tools)
    if result.value is None:
        finding = "no task needs it" + (
            f", and it is called in {count(int(used.sum()))}" if used.any() else ""
        )
        return structs.replace(blank, sentence=f"The gate cannot decide: {finding}.", binding=False)
    binding = result.status != "undecided" or result.value < -margin - NOISE
    return _worded(structs.replace(result, binding=binding), _movement("its F1", result, counts))


def _tool_counts(card: Scorecard, other: Scorecard, tasks: Sequence[str], tool: str) -> Counts:
    """A run does not tally a tool that its catalogue lacks, so the calls it missed are read from `other`."""
    names = ToolNames(card.suite.tools)
    replaceable = any(tool in group for group in card.suite.rules.equivalent)
    lacks = names.resolve(tool) not in names and not replaceable
    source, tool = (other, tool) if lacks else (card, names.resolve(tool))
    row_of = {task: row for row, task in enumerate(tasks)}
    table = np.zeros((2, len(tasks)))
    for attempt, tally in zip(source.attempts, source.tallies, strict=True):
        if calls := tally.tools.get(tool):
            table[:, row_of[attempt.task]] += (0, calls[2]) if lacks else (2 * calls[0], calls[1] + calls[2])
    return Counts(*table / source.trials)


def _judged(blank: GateResult, sides: Sequence[Counts], unknown: Sequence[Mask], alpha: float) -> GateResult:
    """Fills in the figures for one run's counts, or for a run's and its baseline's."""
    blank = structs.replace(blank, incomplete=int(np.any(unknown, axis=0).sum()))
    scores = [float(counts.score()) for counts in sides]
    if any(map(math.isnan, scores)):
        return blank
    value = scores[0] - sum(scores[1:])
    value = 0.0 if abs(value) < NOISE else value
    low, high = _limits(sides, unknown, alpha)
    low, high = min(low, value), max(high, value)
    sign = direction(blank.metric)
    worst, best = sorted((sign * low, sign * high))
    bar = sign * blank.threshold
    status: Status = "pass" if worst >= bar else "fail" if best < bar else "undecided"
    tasks = int(counted(sides[0], sides[-1]).sum())
    return structs.replace(
        blank,
        status=status,
        tasks=tasks,
        value=value,
        low=low,
        high=high,
        smallest_drop=max(value - low, high - value),
    )


def _limits(sides: Sequence[Counts], unknown: Sequence[Mask], alpha: float) -> Limits:
    """Limits that hold however the unknown tasks would have gone."""
    if not np.any(unknown):
        return one_sided_limits(*sides, alpha=alpha)
    lowest, highest = (
        [_assuming(counts, mask, score) for counts, mask, score in zip(sides, unknown, scores, strict=False)]
        for scores in ((0, 1), (1, 0))
    )
    return Limits(one_sided_limits(*lowest, alpha=alpha).low, one_sided_limits(*highest, alpha=alpha).high)


def _assuming(counts: Counts, tasks: Mask, score: int) -> Counts:
    """The counts if `tasks` were of at least average size, and all scored `score`."""
    known = counts.denominators[~tasks & (counts.denominators > 0)]
    average = known.mean() if known.size else counts.denominators.max()
    denominators = np.where(tasks, np.maximum(counts.denominators, average), counts.denominators)
    return Counts(np.where(tasks, score * denominators, counts.numerators), denominators)


def _movement(subject: str, result: GateResult, sides: Sequence[Counts]) -> str:
    now, before = (points(float(counts.score())) for counts in sides)
    if result.value is None or not differing(*sides).any():
        return f"{subject} is {now}, and no task scored differently"
    return f"{subject} went from {before} to {now}, a change of {points(result.value, signed=True)} points"


def _worded(result: GateResult, finding: str) -> GateResult:
    if result.value is None:
        return structs.replace(
            result, sentence=f"The gate cannot decide: {result.metric} has nothing to measure."
        )
    signed = result.gate != "fail_under"
    sentence = (
        f"The gate {_VERBS[result.status]}: {finding} ({count(result.tasks)}; "
        f"bounds {points(result.low, signed)} to {points(result.high, signed)}). "
    )
    if result.incomplete:
        sentence += f"The bounds allow for any result on {count(result.incomplete, 'incomplete task')}. "
    sentence += f"The smallest drop that it could have seen is {points(result.smallest_drop)} points."
    return structs.replace(result, sentence=sentence)
