"""Puts a task to a model that plans: as one JSON reply, or as native calls."""

import json

from msgspec.structs import replace

from toolgauge.benchmarks.taskbench import native
from toolgauge.benchmarks.taskbench.catalogue_text import overflows
from toolgauge.benchmarks.taskbench.prompts import PlanPrompt, read_template
from toolgauge.core.chat import Reply, Request
from toolgauge.core.errors import InputError, log
from toolgauge.core.keys import key_of
from toolgauge.core.options import RunOptions
from toolgauge.core.plan import Plan
from toolgauge.core.signature import digest
from toolgauge.core.suite import Suite, Task
from toolgauge.core.tool import Parameter, Tool
from toolgauge.engine.harness import Harness
from toolgauge.engine.jobs import Conversation
from toolgauge.formats.plans import plan_json
from toolgauge.models.base import Model
from toolgauge.models.baseline import Baseline


class JsonHarness(Harness):
    def __init__(self, suite: Suite, options: RunOptions, model: Model) -> None:
        template = read_template(options.prompt, bool(options.demonstrations)) if options.prompt else None
        if brief := overflows(suite.tools, model.context_tokens()):
            log.warning(
                f"The catalogue is too long for {model.id}, so it is shown with shortened descriptions."
            )
        wording = (options.demonstrations, template, options.preset == "paper", model.any_schema, brief)
        self._prompt = PlanPrompt(suite, *wording)
        self.signature = {
            "prompt": digest(key_of(PlanPrompt(_stand_in(suite), *wording).request(_STAND_IN_TASK)))
        }
        if brief:
            self.signature["descriptions"] = "shortened"
        if isinstance(model, Baseline):
            plans = {task.id: task.plan if model.id == "gold" else Plan() for task in suite.tasks}
            model.answer = lambda request: _as_json(plans[_task_of(request)])

    def likely_exchanges(self, task: Task) -> list[tuple[Request, Reply]]:
        return [(self._prompt.request(task), _as_json(task.plan))]

    async def perform(self, task: Task, conversation: Conversation) -> None:
        await conversation.ask(self._prompt.request(task))


class NativeHarness(Harness):
    def __init__(self, suite: Suite, options: RunOptions, model: Model) -> None:
        if options.prompt or options.preset:
            raise InputError(f"--{'prompt' if options.prompt else 'preset'} is for --style json.")
        if model.reads_brief and not isinstance(model, Baseline):
            raise InputError("A python: planner returns its whole plan, so it runs in --style json.")
        self._suite, self._prompt = suite, native.NativePrompt(suite, options.demonstrations)
        stand_in = native.NativePrompt(_stand_in(suite), options.demonstrations)
        self.signature = {"prompt": digest(key_of(stand_in.request(_STAND_IN_TASK)))}
        if isinstance(model, Baseline):
            plans = {task.id: task.plan if model.id == "gold" else Plan() for task in suite.tasks}
            model.answer = lambda request: self._replies(plans[_task_of(request)])[
                sum(message.role == "assistant" for message in request.messages)
            ]

    def likely_exchanges(self, task: Task) -> list[tuple[Request, Reply]]:
        replies = self._replies(task.plan)
        return [(self._prompt.request(task, replies[:turn]), reply) for turn, reply in enumerate(replies)]

    async def perform(self, task: Task, conversation: Conversation) -> None:
        replies: list[Reply] = []
        while not replies or native.goes_on(replies):
            replies.append(await conversation.ask(self._prompt.request(task, replies)))

    def _replies(self, plan: Plan) -> list[Reply]:
        return [*(Reply(calls=turn) for turn in native.gold_turns(plan, self._suite)), Reply("Done.")]


_STAND_IN_TASK = Task.of("", "")


def _stand_in(suite: Suite) -> Suite:
    """The suite with a fixed catalogue, so that a prompt's hash changes with its wording alone."""
    tool = Tool("tool", "Does it.", (Parameter("name", description="What."),), ("text",), ("text",))
    return replace(
        suite, tools=(tool, replace(tool, input_types=(), output_types=())), tasks=(_STAND_IN_TASK,)
    )


def _task_of(request: Request) -> str:
    return request.brief.task if request.brief else ""


def _as_json(plan: Plan) -> Reply:
    return Reply(json.dumps(plan.written or plan_json(plan), ensure_ascii=False))
