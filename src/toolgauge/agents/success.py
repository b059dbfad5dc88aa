"""Whether an agent solved a task in a world: by its end state and its answer, whatever the route."""

from typing import NamedTuple

from msgspec.structs import replace

from toolgauge.agents.scoring import judge_agent
from toolgauge.core.errors import some
from toolgauge.core.scores import Attempt, Protocol, Tally
from toolgauge.core.selection import size_of
from toolgauge.core.suite import Task
from toolgauge.formats.changes import Change, Entries, described

VERSION = "world-1"
METRICS = ("success", "goal_reached", "unwanted_changes", "tool_f1")


class WorldAttempt(Attempt, frozen=True):
    """A finished trial, with all that it changed."""

    change: Change = Change()


class Gap(NamedTuple):
    """How an end state differs from the gold's. `wrong` holds what the gold changes too, but differently."""

    missing: Entries
    wrong: Entries
    unwanted: Entries

    @classmethod
    def between(cls, gold: Change, made: Change) -> "Gap":
        wanted, found = gold.entries(), made.entries()
        return cls(
            missing={name: value for name, value in wanted.items() if name not in found},
            wrong={name: value for name, value in found.items() if wanted.get(name, value) != value},
            unwanted={name: value for name, value in found.items() if name not in wanted},
        )

    def text(self) -> str:
        labels = ("Wanted, and not so", "Changed, but not as wanted", "Unwanted")
        return " ".join(
            f"{label}: {some(described(entries), 10)}."
            for label, entries in zip(labels, self, strict=True)
            if entries
        )


def with_change(attempt: Attempt, gold: Change, made: Change) -> WorldAttempt:
    fields = {name: getattr(attempt, name) for name in attempt.__struct_fields__}
    fields["detail"] = ". ".join(filter(None, (attempt.detail.rstrip("."), Gap.between(gold, made).text())))
    return WorldAttempt(**fields, change=made)


def judge_success(task: Task, gold: Change, attempt: Attempt, protocol: Protocol) -> Tally:
    """`goal_reached` overlooks unwanted changes, and `success` does not."""
    route = judge_agent(task, attempt, protocol).tally
    errors, reached, damaged = dict(route.errors), False, False
    if isinstance(attempt, WorldAttempt):
        gap = Gap.between(gold, attempt.change)
        errors |= {f"{kind}_change": len(entries) for kind, entries in gap._asdict().items() if entries}
        reached, damaged = not (gap.missing or gap.wrong or route.passed is False), bool(gap.unwanted)
    success = reached and not damaged
    counts: dict[str, tuple[float, float]] = {
        "success": (success, 1),
        "goal_reached": (reached, 1),
        "unwanted_changes": (damaged, 1),
        "tool_f1": route.counts["tool_f1"],
    }
    return replace(route, counts=counts, errors=errors, left_out=(), passed=success)


def groups_of(task: Task, gold: Change) -> tuple[str, ...]:
    goal = "answer" if not gold.entries() else "both" if task.answer else "change"
    return f"goal={goal}", f"type={task.shape}", f"tools={size_of(task)}"
