"""TaskEval: a tally for each attempt at a plan, under either protocol."""

from collections.abc import Sequence

from msgspec.structs import replace

from toolgauge.core.errors import MissingExtra, log
from toolgauge.core.plan import Plan
from toolgauge.core.scores import Attempt, Protocol, Tally
from toolgauge.core.suite import Suite, Task
from toolgauge.planning.paper import PaperJudge, steps_text
from toolgauge.planning.rouge import rouge
from toolgauge.planning.strict import StrictJudge

VERSION = "taskeval-1"
ROUGE = ("rouge1", "rouge2", "rougeL")
BERTSCORE = "bertscore_f1"
PLAN_METRICS = (
    "node_f1",
    "edge_f1",
    "param_name_f1",
    "param_value_f1",
    "ned",
    "node_set_acc",
    "edge_set_acc",
    "graph_acc",
)


def tally_plans(
    suite: Suite,
    attempts: Sequence[Attempt],
    protocol: Protocol,
    with_steps: bool = True,
    bertscore: bool = False,
    is_run: bool = False,
) -> list[Tally]:
    """`with_steps` is false where the model was not asked for steps in prose, and `is_run` for a file."""
    tasks = {task.id: task for task in suite.tasks}
    strict, paper = StrictJudge(suite), PaperJudge(suite)
    tallies, texts = [], []
    for attempt in attempts:
        task = tasks[attempt.task]
        tally = strict.tally(task, attempt.plan)
        if protocol == "paper":
            tally = _paper_tally(paper, task, attempt, strict.has_parameters(task), tally.errors, is_run)
        if with_steps and not tally.dropped and task.plan.steps:
            gold, predicted = (_steps(plan, protocol) for plan in (task.plan, attempt.plan or Plan()))
            if protocol == "paper":
                tally.counts.update(dict.fromkeys(ROUGE, (0.0, 1.0)))
            tally.counts.update(rouge(gold, predicted))
            if bertscore:
                texts.append((tally, gold, predicted))
        tallies.append(tally)
    if texts:
        _add_bertscore(texts)
    return tallies


def groups_of(task: Task) -> tuple[str, ...]:
    return f"type={task.shape}", f"tools={len(task.plan.nodes)}"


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


def _steps(plan: Plan, protocol: Protocol) -> str:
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
