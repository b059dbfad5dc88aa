"""One model's way through a suite's dialogs, in step mode or as an agent."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from toolgauge.agents import prompts
from toolgauge.agents.baselines import gold_reply, gold_route
from toolgauge.agents.loop import Executor, pictures_among, run_agent, turn_limit
from toolgauge.agents.own_agent import OwnAgent, own_request
from toolgauge.agents.steps import gold_exchanges
from toolgauge.agents.styles import dialect_of
from toolgauge.api.modes.agent_tools import RunTools
from toolgauge.api.modes.base import Asking, Harness
from toolgauge.core.chat import Brief, Reply, Request
from toolgauge.core.errors import InputError, log, some
from toolgauge.core.signature import digest
from toolgauge.core.suite import Suite, Task
from toolgauge.core.trajectory import Turn
from toolgauge.models.baseline import Baseline
from toolgauge.models.python import PythonModel
from toolgauge.toolbox.base import ToolFailure, Workspace

if TYPE_CHECKING:
    from toolgauge.api.sessions import Session
    from toolgauge.engine.caller import Caller
    from toolgauge.engine.jobs import Conversation


class _DialogHarness(Harness):
    def __init__(self, suite: Suite, asking: Asking, caller: "Caller", executed: bool) -> None:
        self._suite, self._see_images, model = suite, asking.see_images, caller.model
        if isinstance(model, PythonModel) and asking.style == "native":
            raise InputError(
                "A python: callable takes no tool definitions of a service. Leave out --style native."
            )
        examples = prompts.examples_text(asking.demonstrations, asking.style)
        self._dialect = dialect_of(asking.style, model.constrained, examples)
        self.signature = {"prompt": digest((prompts.WORDING, examples))}
        if asking.see_images:
            self.signature["images"] = "shown"
        if isinstance(model, Baseline):
            gold = partial(gold_reply, {task.id: task for task in suite.tasks}, self._dialect, executed)
            model.answer = gold if model.id == "gold" else lambda request: Reply()

    def _brief(self, task: Task) -> Brief:
        return Brief(
            task.id, task.request, self._suite.tools_for(task), task.files, self._suite.rules.context
        )

    def _pictures(self, task: Task) -> tuple[str, ...]:
        return tuple(str(self._path(task, file)) for file in pictures_among(task.files) if self._see_images)

    def _path(self, task: Task, file: str) -> Path:
        try:
            return Workspace(self._suite.root, task.files, Path(), made=()).path(file)
        except ToolFailure as failure:
            raise InputError(f"{self._suite.name}, task {task.id}: {failure}") from None

    def _absent_files(self) -> list[str]:
        files = ((task, file) for task in self._suite.tasks for file in task.files)
        return sorted({file for task, file in files if not self._path(task, file).is_file()})

    async def start(self) -> None:
        if self._see_images and (absent := pictures_among(self._absent_files())):
            raise InputError(f"--see-images cannot show what {self._suite.name} lacks: {some(absent)}.")


class StepHarness(_DialogHarness):
    def __init__(self, suite: Suite, asking: Asking, caller: "Caller") -> None:
        super().__init__(suite, asking, caller, executed=False)

    def likely_exchanges(self, task: Task) -> list[tuple[Request, Reply]]:
        return list(gold_exchanges(self._dialect, self._brief(task), task.turns, self._pictures(task)))

    async def perform(self, task: Task, conversation: "Conversation") -> None:
        for request, _ in self.likely_exchanges(task):
            await conversation.ask(request)


class AgentHarness(_DialogHarness):
    def __init__(
        self,
        suite: Suite,
        asking: Asking,
        caller: "Caller",
        session: "Session",
        tools: RunTools,
        folder: Path,
    ) -> None:
        super().__init__(suite, asking, caller, executed=True)
        self._tools, self._folder = tools, folder
        self._own: tuple[OwnAgent, Caller] | None = None
        if isinstance(caller.model, PythonModel):
            if asking.see_images or asking.demonstrations:
                raise InputError(
                    "A python: agent writes its own prompts, so --see-images and --shots have no use."
                )
            agent = OwnAgent(caller.model)
            self._own = agent, session.adopt(caller.name, agent, caller.label)
            self.signature = {"prompt": "own"}
        self.signature |= tools.signature

    def likely_exchanges(self, task: Task) -> list[tuple[Request, Reply]]:
        brief, route = self._brief(task), gold_route(task)
        if self._own:
            return [(own_request(brief), Reply(route[-1].answer or ""))]
        return list(gold_exchanges(self._dialect, brief, route, self._pictures(task)))

    async def perform(self, task: Task, conversation: "Conversation") -> None:
        async with self._tools.executor(task, conversation.key.trial, self._folder) as executor:
            await self.take_turns(task, conversation, executor)

    def turn_limit(self, task: Task) -> int:
        return turn_limit(task)

    async def take_turns(self, task: Task, conversation: "Conversation", executor: Executor) -> list[Turn]:
        brief, limit = self._brief(task), self.turn_limit(task)
        if self._own:
            agent, caller = self._own
            return await agent.run(conversation, caller, brief, executor, limit)
        return await run_agent(conversation, self._dialect, brief, executor, limit, self._see_images)

    async def start(self) -> None:
        await super().start()
        if absent := self._absent_files():
            log.warning(
                f"{self._suite.name} lacks files that its tasks name, so tools will fail on: {some(absent)}."
            )
        await self._tools.start()

    async def close(self) -> None:
        await self._tools.close()
