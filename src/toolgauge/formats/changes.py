"""What a task or an agent changed in a world, as suites and journals store it."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from toolgauge.core.errors import InputError
from toolgauge.core.suite import Suite, Task
from toolgauge.formats.records import refuse_newer

CHANGE_VERSION = 1
FIELD = "world_change"
"""The field of a task's row, and the note in a run's journal."""

Entries = dict[str, str | None]


class Change(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The files and probe lines that differ from the start, each with its new value, or None if it is gone.

    A folder's name ends in `/`. `start` is a hash of the state that the change was made to.
    """

    version: int = CHANGE_VERSION
    start: str = ""
    files: Entries = {}
    probe: Entries = {}

    def entries(self) -> Entries:
        return {f"file {name}": value for name, value in self.files.items()} | {
            f"probe {name}": value for name, value in self.probe.items()
        }


def differing(before: Mapping[str, str], after: Mapping[str, str]) -> Entries:
    return {
        name: after.get(name) for name in sorted({*before, *after}) if before.get(name) != after.get(name)
    }


def described(entries: Entries) -> Iterator[str]:
    for name, value in entries.items():
        shown = f": {value[:120]!r}{'…' * (len(value) > 120)}" if value else ""
        yield f"{name} is gone" if value is None else f"{name}{shown or ' is there'}"


def read_change(stored: Any, place: str) -> Change:
    refuse_newer(stored, CHANGE_VERSION, f"{place}: {FIELD}")
    try:
        return msgspec.convert(stored, Change)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {FIELD} cannot be read: {error}.") from None


def is_grounded(suite: Suite) -> bool:
    return any(FIELD in task.extra for task in suite.tasks)


def gold_change(suite: Suite, task: Task) -> Change:
    """Raises InputError for a task that an idle agent would solve."""
    place = f"{suite.name}, task {task.id}"
    if FIELD not in task.extra:
        raise InputError(f"{place} has no {FIELD}, so nothing says what its end state must be.")
    change = read_change(task.extra[FIELD], place)
    if not change.entries() and not (task.answer and task.answer.whitelist):
        raise InputError(
            f"{place} has neither a change nor an exact answer, so doing nothing would solve it."
        )
    return change
