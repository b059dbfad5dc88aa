"""The user's choice of tasks: filters, a split, and a sample of what is left."""

from collections.abc import Iterable, Sequence
from typing import TypedDict, get_args

from toolgauge.core.errors import InputError, refuse_unknown, some, unknown_name
from toolgauge.core.plan import Shape
from toolgauge.core.selection import dev_ids, size_of, stratified
from toolgauge.core.suite import Suite, Task
from toolgauge.formats.taskbench import CRITICS, passed_critic


class Selection(TypedDict, total=False):
    """Keyword arguments that choose tasks. None, or an empty list, chooses all."""

    limit: int | None
    seed: int
    shapes: Sequence[str] | None
    sizes: Sequence[int] | None
    ids: Sequence[str | int] | None
    critic: str | None
    split: str | None


def select(suite: Suite, selection: Selection, among: Iterable[Task] | None = None) -> tuple[Task, ...]:
    """The chosen tasks, in the suite's order. A split is always of the whole suite."""
    refuse_unknown("argument", selection, Selection.__optional_keys__)
    tasks = _filtered(suite, selection, list(suite.tasks if among is None else among))
    if not tasks:
        raise InputError(f"No task of {suite.name} is left after choosing {describe(selection)}.")
    if (limit := selection.get("limit")) is not None:
        if limit < 1:
            raise InputError("--limit must be at least 1.")
        sample = {task.id for task in stratified(tasks, selection.get("seed", 0))[:limit]}
        tasks = [task for task in tasks if task.id in sample]
    return tuple(tasks)


def describe(selection: Selection) -> str:
    """The selection as a part of the signature."""
    seeded = selection.get("limit") is not None or selection.get("split")
    parts = {
        "shapes": "+".join(sorted(_listed(selection.get("shapes")))),
        "sizes": "+".join(sorted(_listed(selection.get("sizes")))),
        "ids": len(_listed(selection.get("ids"))) or None,
        "critic": selection.get("critic"),
        "split": selection.get("split"),
        "limit": selection.get("limit"),
        "seed": selection.get("seed", 0) if seeded else None,
    }
    return ",".join(f"{key}={value}" for key, value in parts.items() if value not in (None, "")) or "all"


def _filtered(suite: Suite, selection: Selection, tasks: list[Task]) -> list[Task]:
    if shapes := {shape.lower() for shape in _listed(selection.get("shapes"))}:
        for shape in shapes.difference(get_args(Shape)):
            raise unknown_name("shape", shape, get_args(Shape))
        tasks = [task for task in tasks if task.shape in shapes]
    if sizes := _listed(selection.get("sizes")):
        tasks = [task for task in tasks if str(size_of(task)) in sizes]
    if ids := _listed(selection.get("ids")):
        if unknown := ids.difference(task.id for task in suite.tasks):
            raise InputError(f"{suite.name} has no task with the id {some(sorted(unknown))}.")
        tasks = [task for task in tasks if task.id in ids]
    if critic := selection.get("critic"):
        if critic not in CRITICS:
            raise unknown_name("critic", critic, CRITICS)
        passed = passed_critic(suite, critic)
        tasks = [task for task in tasks if task.id in passed]
    if split := selection.get("split"):
        if split not in ("dev", "test"):
            raise unknown_name("split", split, ("dev", "test"))
        dev = dev_ids(suite.tasks, selection.get("seed", 0))
        tasks = [task for task in tasks if (task.id in dev) == (split == "dev")]
    return tasks


def _listed(values: Iterable[object] | str | int | None) -> set[str]:
    return {str(value).strip() for value in ([values] if isinstance(values, str | int) else values or ())}
