"""Tasks, and the suites that hold them."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from toolgauge.core.plan import Plan, Shape
from toolgauge.core.tool import Tool
from toolgauge.core.trajectory import AnswerKey, Turn

SuiteKind = Literal["resource", "temporal", "schema", "agent"]
"""resource: positional arguments and references. temporal: named arguments and declared links.
schema: named arguments, references and links together. agent: GTA's layout, with gold dialogs."""


class Task(Struct, frozen=True):
    """A request and its gold. `extra` holds the fields of its row that toolgauge only carries along."""

    id: str
    request: str
    plan: Plan = Plan()
    shape: Shape = "single"
    tools: tuple[Tool, ...] = ()
    files: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()
    answer: AnswerKey | None = None
    extra: dict[str, Any] = {}


class Rules(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a suite declares so that strict scoring is fair to a different but right plan."""

    context: dict[str, Any] = {}
    """Parameter values that are given once for the whole suite, and not scored when they are right."""
    free_text: dict[str, tuple[str, ...]] = {}
    """For each tool, the parameters whose wording is free."""
    unordered: dict[str, tuple[str, ...]] = {}
    """For each tool, the list parameters whose order means nothing."""
    equivalent: tuple[tuple[str, ...], ...] = ()
    """Groups of tools that may stand for each other."""
    harmless: tuple[str, ...] = ()
    """Tools whose extra calls cost nothing."""


class Suite(Struct, frozen=True):
    """`about` says where the tasks came from (method, models, seed), where that is known."""

    name: str
    kind: SuiteKind
    tools: tuple[Tool, ...]
    tasks: tuple[Task, ...]
    root: Path | None = None
    rules: Rules = Rules()
    about: dict[str, Any] = {}

    def tools_for(self, task: Task) -> tuple[Tool, ...]:
        return task.tools or self.tools
