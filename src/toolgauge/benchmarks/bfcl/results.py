"""A model's results: read from its replies or from BFCL's result files, and written to such files."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from toolgauge.benchmarks.bfcl.decoding import native_calls, prompted_calls, unfenced
from toolgauge.benchmarks.bfcl.layout import category_of
from toolgauge.core.chat import Reply
from toolgauge.core.errors import InputError, log, some
from toolgauge.core.plan import Node, Plan
from toolgauge.core.scores import Attempt
from toolgauge.core.suite import Suite, Task
from toolgauge.formats.files import write_atomically
from toolgauge.formats.records import Row, read_rows
from toolgauge.models.replies import answer_text, read_text

_SERVICE_ERROR = "Error during inference"


def attempt_of(task: Task, result: Any, native: bool, dots_replaced: bool = False) -> Attempt:
    """The plan holds the calls as `strict` reads them, and in `written` what the official checker needs."""
    written = {"result": result, "native": native, "dots_replaced": dots_replaced}
    text = unfenced(answer_text(Reply(result))) if isinstance(result, str) else ""
    calls = prompted_calls(text, as_python=True) if text and not native else native_calls(result)
    if calls is not None:
        names = {t.name.replace(".", "_"): t.name for t in task.tools} | {t.name: t.name for t in task.tools}
        nodes = tuple(
            Node(names.get(call.tool, call.tool) if native else call.tool, call.arguments) for call in calls
        )
        return Attempt(task.id, "ok", plan=Plan(nodes=nodes).read_from(written))
    attempt = Attempt(task.id, "ok", plan=Plan().read_from(written))
    if text.startswith(_SERVICE_ERROR):
        return replace(attempt, outcome="error", detail=text[:500])
    if not isinstance(result, str) or _tries_a_call(task, text):
        return replace(attempt, outcome="malformed", detail="the reply holds a call that cannot be read")
    return attempt if text else replace(attempt, outcome="empty", detail="the reply holds no answer")


def read_reply(task: Task, reply: Reply, native: bool) -> Attempt:
    calls = [
        {
            call.name.replace(".", "_"): call.arguments
            if isinstance(call.arguments, str)
            else json.dumps(call.arguments)
        }
        for call in reply.calls
    ]
    attempt, parsed = attempt_of(task, calls or answer_text(reply), native, native), read_text(reply)
    return (
        attempt if parsed.outcome == "ok" else replace(attempt, outcome=parsed.outcome, detail=parsed.detail)
    )


def read_results(path: Path, suite: Suite) -> list[Attempt]:
    """One model's file, or its folder of `BFCL_v4_CATEGORY_result.json` files."""
    files = sorted(path.rglob("*_result.json")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} is no run folder, and holds no BFCL_v4_CATEGORY_result.json.")
    tasks = {task.id: task for task in suite.tasks}
    results: dict[str, tuple[Path, dict[str, Any]]] = {}
    for file in files:
        for row in read_rows(file):
            if (id := _id_of(row, file)) not in tasks:
                continue
            if results.get(id, (file,))[0] != file:
                raise InputError(
                    f"Both {results[id][0]} and {file} have a result for {id}. Name one model's folder."
                )
            results[id] = file, row.fields
    rows = {id: fields for id, (_, fields) in results.items()}
    if all(row.get("result") is None for row in rows.values()):
        raise InputError(
            f'{path} has no row with a "result" and an id of {suite.name}, such as {some(tasks, 2)}.'
        )
    # A model that calls natively writes prose as text, which the official checker then does not search for calls.
    lists = [row["result"] for row in rows.values() if isinstance(row.get("result"), list)]
    dotted = any("." in name for each in lists for call in each if isinstance(call, dict) for name in call)
    return [_of_row(tasks[id], row, bool(lists), dotted) for id, row in rows.items()]


def _of_row(task: Task, row: dict[str, Any], any_list: bool, dotted: bool) -> Attempt:
    """A run's export adds the style and the outcome, which a result alone does not show."""
    native = any_list or row.get("style") == "native"
    attempt = attempt_of(task, row.get("result"), native, native and not dotted)
    unread = row.get("outcome") in ("truncated", "refused", "malformed") and attempt.outcome != row["outcome"]
    return replace(attempt, outcome=row["outcome"], detail="") if unread else attempt


def write_results(folder: Path, suite: Suite, attempts: Sequence[Attempt]) -> None:
    """As `bfcl evaluate` finds them in a model's folder."""
    categories, lines = {task.id: category_of(task) for task in suite.tasks}, defaultdict(list)
    for attempt in attempts:
        if attempt.plan and (written := attempt.plan.written):
            row = {
                "id": attempt.task,
                "result": written["result"],
                "input_token_count": attempt.usage.input_tokens or 0,
                "output_token_count": attempt.usage.output_tokens or 0,
                "latency": attempt.seconds,
                "style": "native" if written["native"] else "prompted",
                "outcome": attempt.outcome,
            }
            lines[categories[attempt.task]].append(json.dumps(row) + "\n")
    for category, rows in lines.items():
        group = "live" if category.startswith("live_") else "non_live"
        write_atomically(folder / group / f"BFCL_v4_{category}_result.json", "".join(rows))


def _id_of(row: Row, file: Path) -> str:
    if row.problem:
        log.warning(f"{file}, {row.place}: {row.problem}; that row gives no result.")
    return row.id or ""


def _tries_a_call(task: Task, text: str) -> bool:
    """Whether text starts as a call, or has one of the task's on a line of its own or after a lead-in.

    Prose may name a function.
    """
    if re.match(
        r'\[?\s*(?:[\w.]+\(\s*\w+\s*=|\{\s*"(?:name|function|tool\w*)"\s*:)|<tool_call>|<function', text
    ):
        return True
    names = "|".join(re.escape(tool.name) for tool in task.tools)
    return bool(
        names
        and "(" in text
        and re.search(
            rf"\A(?:{names})\(|(?:^|\A[^\n]{{0,60}}[:.!])[ \t`]*\[\s*(?:{names})\(", text, re.MULTILINE
        )
    )
