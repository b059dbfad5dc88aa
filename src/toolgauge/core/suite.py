"""Tasks, and the suites that hold them."""

from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from toolgauge.core.changes import Change
from toolgauge.core.expectations import Asks, CallRules, Solution, SolutionCall, Statements, UserChecks
from toolgauge.core.plan import Plan, Shape
from toolgauge.core.tool import Tool, ToolNames
from toolgauge.core.trajectory import AnswerKey, Dialog, Turn

SuiteKind = Literal["resource", "temporal", "schema", "agent", "calls"]
"""resource: positional arguments and references. temporal: named arguments and declared links.
schema: named arguments, references and links together. agent: GTA's layout, with gold dialogs.
calls: each task has functions of its own, and a gold of independent calls."""


Expectation = Plan | Dialog | AnswerKey | Change | Solution | Asks | CallRules | UserChecks | Statements
"""What a user's turn is judged by."""

E = TypeVar("E", bound=Expectation)
_NO_PLAN = Plan()


class UserTurn(Struct, frozen=True, gc=False):
    """One message of the user, with at most one expectation of each type."""

    request: str
    expectations: tuple[Expectation, ...] = ()

    def expected(self, kind: type[E]) -> E | None:
        for expectation in self.expectations:
            if isinstance(expectation, kind):
                return expectation
        return None

    @property
    def solution(self) -> tuple[SolutionCall, ...]:
        solution = self.expected(Solution)
        return solution.calls if solution else ()


class Task(Struct, frozen=True, gc=False):
    """The properties are those of the first user turn, which is the only one in a public benchmark.

    `extra` holds the fields of its row that toolgauge only carries along.
    """

    id: str
    user_turns: tuple[UserTurn, ...]
    shape: Shape = "single"
    tools: tuple[Tool, ...] = ()
    files: tuple[str, ...] = ()
    extra: dict[str, Any] = {}
    system: str = ""
    """The system prompt that the user's agent ships with."""
    tags: tuple[str, ...] = ()

    @classmethod
    def of(cls, id: str, request: str, *expectations: Expectation | None, **fields: Any) -> "Task":
        """A task with one user turn."""
        return cls(id, (UserTurn(request, tuple(filter(None, expectations))),), **fields)

    @property
    def request(self) -> str:
        return self.user_turns[0].request

    @property
    def is_written(self) -> bool:
        """Whether it is from a task file, where every user turn has a solution, if only an empty one."""
        return self.user_turns[0].expected(Solution) is not None

    @property
    def plan(self) -> Plan:
        return self.user_turns[0].expected(Plan) or _NO_PLAN

    @property
    def turns(self) -> tuple[Turn, ...]:
        dialog = self.user_turns[0].expected(Dialog)
        return dialog.turns if dialog else ()

    @property
    def answer(self) -> AnswerKey | None:
        return self.user_turns[0].expected(AnswerKey)

    @property
    def change(self) -> Change | None:
        return self.user_turns[0].expected(Change)

    def revised(self, *expectations: Expectation | None, request: str | None = None, **fields: Any) -> "Task":
        """With these expectations in place of the first turn's of the same types."""
        first, *later = self.user_turns
        by_type = {type(each): each for each in (*first.expectations, *expectations) if each}
        first = UserTurn(first.request if request is None else request, tuple(by_type.values()))
        return replace(self, user_turns=(first, *later), **fields)

    def gold_tools(self) -> list[str]:
        """The tool of each call in the gold."""
        planned = [call.tool for turn in self.user_turns for call in turn.solution]
        planned = planned or [node.tool for node in self.plan.nodes]
        return planned or [turn.call.name for turn in self.turns if turn.call]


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

    def with_tools(self, tools: tuple[Tool, ...]) -> "Suite":
        """With another catalogue. A task that offers its own tools offers those of the same names."""
        names, by_name = ToolNames(tools), {tool.name: tool for tool in tools}

        def offering(task: Task) -> Task:
            own = (by_name.get(names.resolve(tool.name)) for tool in task.tools)
            return replace(task, tools=tuple(filter(None, own))) if task.tools else task

        return replace(self, tools=tools, tasks=tuple(map(offering, self.tasks)))
