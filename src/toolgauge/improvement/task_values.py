"""What is particular to one task: its calls, the values in them, and the wording around those values."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from toolgauge.core.plan import Argument, Node, Plan, Template
from toolgauge.core.suite import Task
from toolgauge.core.trajectory import AnswerKey, Turn

_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|'([^']+)'|“([^”]+)”|`([^`]+)`)(?!\w)""")
_WORD = re.compile(r"\w+")
_COURTESY = re.compile(
    r"(?<= )(?:please|pls|kindly|thanks|thank you|hi|hello|hey|(?:can|could|would|will) you|for me|bitte|danke"
    r"|por favor|gracias|s il (?:vous|te) plaît|merci) "
)
_CLAUSE_END = re.compile(r"[,.:;!?]\s+")


def calls_in(plan: Plan | None, turns: Iterable[Turn]) -> list[Node]:
    """A plan's calls, or else a dialog's, in one form."""
    if plan and plan.nodes:
        return list(plan.nodes)
    calls = (turn.call for turn in turns if turn.call)
    return [
        Node(call.name, (Argument(None, call.arguments),))
        if isinstance(call.arguments, str)
        else Node(call.name, tuple(Argument(*item) for item in call.arguments.items()))
        for call in calls
    ]


def gold_calls(task: Task) -> list[Node]:
    solution = [
        Node(call.tool, tuple(Argument(*item) for item in call.arguments.items()))
        for turn in task.user_turns
        for call in turn.solution
    ]
    # Where one turn has both, the plan is the solution with its references read.
    whole_plan = task.plan.nodes and len(task.user_turns) == 1
    return solution if solution and not whole_plan else calls_in(task.plan, task.turns)


def request_text(task: Task) -> str:
    return " … ".join(turn.request for turn in task.user_turns)


def plain_words(text: str) -> str:
    """Lower-case words with a space on each side, so that `in` finds only whole words."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def values_of(task: Task) -> list[str]:
    """The arguments and answers of the gold, and what the request quotes."""
    keys = filter(None, (turn.expected(AnswerKey) for turn in task.user_turns))
    found = [
        *_leaves([argument.value for call in gold_calls(task) for argument in call.arguments]),
        *_leaves([key.whitelist for key in keys]),
        *("".join(groups) for groups in _QUOTED.findall(request_text(task))),
    ]
    return [value for value in dict.fromkeys(found) if plain_words(value).strip()]


def tools_of(task: Task) -> tuple[str, ...]:
    return tuple(sorted({call.tool for call in gold_calls(task)}))


def template_by_id(tasks: Sequence[Task]) -> dict[str, str]:
    """Each request without its values, numbers and fillers. Tasks that were filled in from one form share it.

    A filler is a word of courtesy, or a clause that recurs in tasks which have no tool in common.
    """
    uses = defaultdict(set)
    for task in tasks:
        for clause in _clauses(task):
            uses[clause].add(frozenset(tools_of(task)))
    fillers = {clause for clause, sets in uses.items() if len(sets) > 1 and not frozenset.intersection(*sets)}
    return {task.id: _template(task, fillers) for task in tasks}


def _clauses(task: Task) -> list[str]:
    return [plain_words(clause).strip() for clause in _CLAUSE_END.split(request_text(task))]


def _template(task: Task, fillers: Collection[str]) -> str:
    telling = " ".join(clause for clause in _clauses(task) if clause not in fillers)
    text = plain_words(telling or request_text(task))
    for value in sorted(map(plain_words, values_of(task)), key=len, reverse=True):
        text = text.replace(value, " # ")
    text = re.sub(r"(?:(?:#|\b\w*\d\w*) )+", "# ", _COURTESY.sub("", text))
    # Nothing is left of a request that is passed on whole, or written without spaces.
    return text if _WORD.search(text) else request_text(task)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, Template):
        value = value.parts
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif isinstance(value, str | int | float | Decimal) and not isinstance(value, bool):
        yield str(value)
