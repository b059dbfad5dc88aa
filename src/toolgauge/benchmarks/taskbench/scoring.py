"""TaskEval: a tally for each attempt at a plan, under either protocol."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from msgspec.structs import replace

from toolgauge.benchmarks.taskbench.paper import PaperJudge, steps_text
from toolgauge.benchmarks.taskbench.rouge import rouge
from toolgauge.benchmarks.taskbench.strict import StrictJudge, is_on_own_tools
from toolgauge.core.errors import MissingExtra, log
from toolgauge.core.metrics import Metric, declare, declare_errors
from toolgauge.core.plan import Plan
from toolgauge.core.scores import Attempt, ProtocolName, Tally
from toolgauge.core.suite import Suite, Task

VERSION = "taskeval-2"
ROUGE = declare(
    Metric("rouge1", "Words shared with the gold's steps"),
    Metric("rouge2", "Word pairs shared with them"),
    Metric("rougeL", "Longest shared word sequence"),
)
(BERTSCORE,) = declare(
    Metric("bertscore_f1", "Closeness in meaning to the gold's steps"),
)
CALL_METRICS = declare(
    Metric("call_f1", "Calls with the right tool and all its arguments right"),
    Metric("plan_acc", "Every gold call right, and no other that may write"),
)
PLAN_METRICS = declare(
    Metric("node_f1", "The right tools"),
    Metric("edge_f1", "The right dependencies"),
    Metric("param_name_f1", "The right parameters"),
    Metric("param_value_f1", "The right values in them"),
    Metric("ned", "Distance in order", lower_is_better=True),
    Metric("node_set_acc", "Exactly the gold's tools"),
    Metric("edge_set_acc", "Exactly the gold's dependencies"),
    Metric("graph_acc", "Exactly the gold's graph"),
)
declare_errors(
    missing_tool="A call of the gold is absent",
    extra_tool="A call that the gold does not make",
    invented_tool="A tool that is not in the catalogue",
    missing_edge="A dependency of the gold is absent",
    extra_edge="A dependency that the gold does not have",
    reversed_edge="A dependency the wrong way round",
    broken_reference="A reference to no other node",
    wrong_parameter_name="A parameter absent, added or misnamed",
    wrong_parameter_value="The right parameter with another value",
)


class PlanScorer:
    """`with_steps` is false where the model was not asked for steps in prose, and `is_run` for a file."""

    def __init__(self, suite: Suite, protocol: ProtocolName, with_steps: bool, is_run: bool) -> None:
        self._protocol, self._with_steps, self._is_run = protocol, with_steps, is_run
        self._strict, self._paper = StrictJudge(suite), PaperJudge(suite)
        self._seen: dict[Any, Any] = {}

    def tally(self, task: Task, attempt: Attempt, strict: Tally | None = None) -> Tally:
        """`paper` takes its errors from the attempt's `strict` tally, and its ROUGE too if the texts are the same."""
        tally = strict or self._strict.tally(task, attempt.plan)
        if self._protocol == "paper":
            parameters = self._strict.has_parameters(task)
            tally = _paper_tally(self._paper, task, attempt, parameters, tally.errors, self._is_run)
        if texts := self._texts(task, attempt, tally):
            if self._protocol == "paper":
                tally.counts.update(dict.fromkeys(ROUGE, (0.0, 1.0)))
            if strict and texts == (_steps(task.plan, "strict"), _steps(attempt.plan or Plan(), "strict")):
                tally.counts.update({name: strict.counts[name] for name in ROUGE if name in strict.counts})
            else:
                tally.counts.update(rouge(*texts))
        # Small counts recur in every task, and their copies would be most of a tally.
        for figures in (tally.counts, tally.tools):
            figures.update(
                zip(figures, map(self._seen.setdefault, figures.values(), figures.values()), strict=True)
            )
        return replace(tally, errors=self._seen.setdefault(tuple(tally.errors.items()), tally.errors))

    def add_bertscore(self, scored: Iterable[tuple[Task, Attempt, Tally]]) -> None:
        if texts := [(each[2], *pair) for each in scored if (pair := self._texts(*each))]:
            _add_bertscore(texts)

    def _texts(self, task: Task, attempt: Attempt, tally: Tally) -> tuple[str, str] | None:
        """The gold's steps and the model's, where they are to be compared."""
        if not self._with_steps or tally.dropped or not task.plan.steps:
            return None
        return _steps(task.plan, self._protocol), _steps(attempt.plan or Plan(), self._protocol)


def metrics_of(suite: Suite, protocol: ProtocolName, bertscore: bool) -> tuple[tuple[str, ...], str]:
    """The metrics in the order of a table, and the main one. The original scorer knows no whole calls."""
    taskeval = (*ROUGE, *([BERTSCORE] if bertscore else []), *PLAN_METRICS)
    if protocol == "paper":
        return taskeval, "node_f1"
    if is_on_own_tools(suite):
        return (*CALL_METRICS, *taskeval), "call_f1"
    return (*taskeval, *CALL_METRICS), "node_f1"


def groups_of(task: Task) -> tuple[str, ...]:
    return _groups(task.shape, len(task.plan.nodes))


@cache
def _groups(shape: str, size: int) -> tuple[str, ...]:
    return f"type={shape}", f"tools={size}"


def _paper_tally(
    judge: PaperJudge, task: Task, attempt: Attempt, parameters: bool, errors: dict[str, int], is_run: bool
) -> Tally:
    # An unfinished task says nothing about the model, but dropping it could turn 1 success in 10 into 100%.
    unfinished = attempt.outcome == "error" or (is_run and attempt.outcome == "missing")
    plan = Plan() if unfinished else attempt.plan
    tally = None if plan is None else judge.tally(task, plan, parameters)
    if tally is None:
        reason = "no_prediction" if attempt.outcome == "missing" else "unreadable_prediction"
        return Tally(left_out=(reason,), dropped=True)
    return replace(tally, errors=errors)


def _steps(plan: Plan, protocol: ProtocolName) -> str:
    return steps_text(plan) if protocol == "paper" else "\n".join(plan.steps)


def _add_bertscore(texts: list[tuple[Tally, str, str]]) -> None:
    from toolgauge.models.bertscore import bertscore_f1

    tallies, references, candidates = zip(*texts, strict=True)
    try:
        scores = bertscore_f1(candidates, references)
    except MissingExtra as error:
        log.warning(f"{BERTSCORE} is not measured. {error}")
        return
    for tally, score in zip(tallies, scores, strict=True):
        tally.counts[BERTSCORE] = (score, 1.0)
