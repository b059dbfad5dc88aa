"""Agent mode in a world: calls run on a fresh copy, and the journal keeps the end state."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from toolgauge.agents import success
from toolgauge.agents.answers import is_right
from toolgauge.agents.loop import MAX_TURNS, Executor
from toolgauge.api.modes.agent import AgentBenchmark
from toolgauge.api.modes.agent_harness import AgentHarness
from toolgauge.api.modes.base import Asking, Harness, Scoring
from toolgauge.api.sessions import Session
from toolgauge.core.blocking import run_blocking
from toolgauge.core.chat import Transcript
from toolgauge.core.errors import InputError, log, some, unknown_name
from toolgauge.core.scores import Attempt, Protocol
from toolgauge.core.selection import size_of
from toolgauge.core.suite import Suite, Task
from toolgauge.core.tool import Tool
from toolgauge.core.trajectory import Call, Turn
from toolgauge.formats.changes import FIELD, Change, gold_change, is_grounded, read_change
from toolgauge.models.base import ServiceError
from toolgauge.toolbox.arguments import checked_arguments
from toolgauge.toolbox.base import BadArguments, CallResult, ToolFailure
from toolgauge.toolbox.world.copies import Copies, Copy
from toolgauge.toolbox.world.definition import World

if TYPE_CHECKING:
    from toolgauge.engine.caller import Caller
    from toolgauge.engine.jobs import Conversation


def live_tools(suite: Suite, path: Path | str) -> tuple[Tool, ...]:
    """The tools as the server describes them today, so that a run tests a changed description."""
    _require_grounded(suite)
    return run_blocking(Copies(World(path)).inspect())[0]


def _require_grounded(suite: Suite) -> None:
    if not is_grounded(suite):
        raise InputError(
            f"{suite.name} does not say what its tasks change, so it cannot run in a world. "
            "`toolgauge generate --world` writes a suite that can."
        )


class WorldBenchmark(AgentBenchmark):
    _world: "WorldTools | None" = None

    def harness(
        self, suite: Suite, asking: Asking, caller: "Caller", session: Session, folder: Path
    ) -> Harness:
        self._refuse(prompt=asking.prompt, preset=asking.preset, see_images=asking.see_images)
        self._refuse(recorded_tools=asking.recorded_tools, unsafe_no_sandbox=asking.unsafe_no_sandbox)
        if asking.world is None:
            raise InputError(
                f"In --mode agent, {suite.name} needs --world FILE, which starts its server. Without it, "
                "--mode plan and --mode step work, and start nothing."
            )
        self._world = self._world or WorldTools(suite, World(asking.world))
        return _WorldHarness(suite, asking, caller, session, self._world, folder)

    def read_attempt(
        self, suite: Suite, task: Task, trial: int, transcript: Transcript, style: str
    ) -> Attempt:
        attempt = super().read_attempt(suite, task, trial, transcript, style)
        made = read_change(transcript.notes.get(FIELD), f"The run's journal, task {task.id}")
        return success.with_change(attempt, gold_change(suite, task), made)

    def score(
        self,
        suite: Suite,
        attempts: Sequence[Attempt],
        protocol: Protocol,
        style: str | None,
        bertscore: bool,
    ) -> Scoring:
        self._refuse(bertscore=bertscore)
        if self._predictions:
            raise InputError(
                f"A predictions file holds no end state, by which {suite.name} is scored. Name the run's folder."
            )
        golds = {task.id: (task, gold_change(suite, task)) for task in suite.tasks}
        tallies = [success.judge_success(*golds[attempt.task], attempt, protocol) for attempt in attempts]
        groups = {name: success.groups_of(*gold) for name, gold in golds.items()}
        return Scoring(success.VERSION, success.METRICS, "success", tallies, groups)


class WorldTools:
    def __init__(self, suite: Suite, world: World) -> None:
        self._suite, self._copies = suite, Copies(world)
        self._golds = {task.id: gold_change(suite, task) for task in suite.tasks}
        self._tools = {tool.name: tool for tool in suite.tools if tool.name in world.file.tools}
        self._checked = False
        world.warn_if_unrestricted()
        self.signature = {"world": world.digest()}

    @asynccontextmanager
    async def executor(self, task: Task, trial: int, folder: Path) -> AsyncIterator[Executor]:
        async with self._copies.fresh() as copy:
            yield _WorldExecutor(copy, self._tools)

    async def start(self) -> None:
        if self._checked:
            return
        self._checked, path = True, self._copies.world.path
        _, start = await self._copies.inspect()
        moved = [task for task in self._suite.tasks if self._golds[task.id].start != start]
        if moved:
            log.warning(
                f"{path} does not start as it did when the tasks were made, so their gold is replayed."
            )
        if stale := [task.id for task in moved if not await self._still_holds(task)]:
            raise InputError(
                f"In {path} the gold of {len(stale):,} tasks no longer gives its change or its answer: "
                f"{some(stale, 20)}. Restore the world, generate the suite again, or choose other tasks with --ids."
            )

    async def close(self) -> None:
        """Each copy ends with its trial."""

    async def _still_holds(self, task: Task) -> bool:
        calls = [turn.call for turn in task.turns if turn.call]
        if any(call.name not in self._tools or isinstance(call.arguments, str) for call in calls):
            return False
        try:
            seen, change = await self._copies.replay(calls)
        except ServiceError as error:
            raise InputError(f"The gold of task {task.id} cannot be replayed: {error}") from None
        told = "\n".join(each.result.text for each in seen)
        answered = not task.answer or is_right(told, task.answer, "strict")
        return answered and change.entries() == self._golds[task.id].entries()


class _WorldExecutor:
    def __init__(self, copy: Copy, tools: dict[str, Tool]) -> None:
        self._copy, self._tools = copy, tools

    async def execute(self, call: Call, earlier: Sequence[Turn]) -> CallResult:
        if call.name not in self._tools:
            message = str(unknown_name("tool", call.name[:100], self._tools))
            return CallResult(message, failed=True, error="unknown_tool")
        try:
            checked_arguments(self._tools[call.name], call.arguments)
            if isinstance(call.arguments, str):
                raise BadArguments("The arguments must be one JSON object.")
        except BadArguments as refusal:
            return CallResult(str(refusal), failed=True, error=refusal.kind)
        await self._copy.catch_up(_sent(earlier))
        result = await self._copy.call(call)
        return CallResult(result.text, failed=result.failed, error="tool_failure" if result.failed else None)

    def locate(self, file: str, earlier: Sequence[Turn]) -> Path:
        raise ToolFailure("A world's files can be reached only through its tools.")

    async def end_state(self, turns: Sequence[Turn]) -> Change:
        if not (calls := _sent(turns)):
            return Change()
        await self._copy.catch_up(calls)
        return await self._copy.change()


class _WorldHarness(AgentHarness):
    def turn_limit(self, task: Task) -> int:
        """Room for a look before each of the gold's calls, since any route may succeed."""
        return max(MAX_TURNS, 2 * size_of(task) + 1)

    async def take_turns(self, task: Task, conversation: "Conversation", executor: Executor) -> list[Turn]:
        assert isinstance(executor, _WorldExecutor)
        turns = await super().take_turns(task, conversation, executor)
        await conversation.remember(FIELD, lambda: executor.end_state(turns))
        return turns


def _sent(turns: Sequence[Turn]) -> list[Call]:
    """The calls that reached the server. One that failed there may still have changed something."""
    return [turn.call for turn in turns if turn.call and turn.result and turn.error in (None, "tool_failure")]
