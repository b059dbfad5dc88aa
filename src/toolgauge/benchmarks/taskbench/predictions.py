"""TaskBench's predictions files: read in every known layout, written in the original's."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from toolgauge.core.errors import InputError, log, some
from toolgauge.core.plan import Plan
from toolgauge.core.scores import Attempt
from toolgauge.core.suite import Suite
from toolgauge.formats.files import write_atomically
from toolgauge.formats.plans import PlanError, parse_plan, plan_json
from toolgauge.formats.records import Row, fold_keys, read_rows


def read_predictions(path: Path, suite: Suite) -> list[Attempt]:
    """An attempt for each of the suite's tasks that the file has. A broken row costs only its own task."""
    tasks = {task.id: task for task in suite.tasks}
    attempts: dict[str, Attempt] = {}
    problems, repeated, other_request, strangers = [], [], [], []
    for row in read_rows(path):
        task = row.id
        if task is not None and task not in tasks:
            strangers.append(task)
            continue
        attempt = _attempt(row, task and tasks[task].id)  # The suite's own string, so that this one is freed.
        if attempt.detail:
            problems.append(f"{path}, {row.place}: {attempt.detail}")
        if task is None or (row.problem and task in attempts):
            continue
        if task in attempts:
            repeated.append(task)
        request, wanted = row.fields.get("user_request") or row.fields.get("instruction"), tasks[task].request
        if isinstance(request, str) and request != wanted and request.split() != wanted.split():
            other_request.append(task)
        attempts[attempt.task] = attempt
    if not any(attempt.plan is not None for attempt in attempts.values()):
        raise _nothing_to_score(path, suite, problems, strangers)
    _report(path, problems, repeated, other_request, strangers)
    return list(attempts.values())


def write_predictions(path: Path, suite: Suite, attempts: Iterable[Attempt]) -> None:
    """Write the attempts that gave a plan, as TaskBench's own scripts read them."""
    requests = {task.id: task.request for task in suite.tasks}
    rows = (
        {"id": a.task, "user_request": requests[a.task], "result": a.plan.written or plan_json(a.plan)}
        for a in attempts
        if a.plan is not None
    )
    write_atomically(path, "".join(json.dumps(row) + "\n" for row in rows))


def _attempt(row: Row, task: str | None) -> Attempt:
    if row.problem or task is None:
        return Attempt(task or "", "malformed", detail=row.problem or 'the row has no "id"')
    try:
        return Attempt(task, "ok", plan=_plan(row.fields))
    except ValueError as error:
        return Attempt(task, "malformed", detail=str(error))


def _plan(fields: dict[str, Any]) -> Plan:
    result = fields.get("result", fields)
    if not isinstance(result, dict):
        raise PlanError('"result" is not a JSON object')
    return parse_plan(fields if result is fields else fold_keys(result))


def _nothing_to_score(path: Path, suite: Suite, problems: list[str], strangers: list[str]) -> InputError:
    if strangers and not problems:
        return InputError(
            f"{path} has no id in common with {suite.name}. Its ids start {some(strangers[:3])}; "
            f"the suite's start {some(task.id for task in suite.tasks[:3])}."
        )
    if problems:
        return InputError(f"{problems[0]}. The file holds no readable prediction for {suite.name}.")
    return InputError(f"{path} holds no predictions.")


def _report(
    path: Path, problems: list[str], repeated: list[str], other_request: list[str], strangers: list[str]
) -> None:
    for problem in problems[:10]:
        log.warning(f"{problem}; that row gives no plan.")
    if len(problems) > 10:
        log.warning(f"{path}: {len(problems) - 10:,} more rows give no plan.")
    if repeated:
        log.warning(f"{path} repeats these ids, and the last row of each is kept: {some(repeated)}.")
    if other_request:
        log.warning(
            f"{path}: the request differs from the suite's for {len(other_request):,} of the predictions "
            f"({some(other_request)}). They may have been made for another release."
        )
    if strangers:
        log.info(f"{path}: {len(strangers):,} rows are for ids that the suite lacks, and are not scored.")
