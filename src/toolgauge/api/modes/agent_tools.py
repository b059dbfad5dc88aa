"""What executes an agent's calls during a run."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import replace

from toolgauge.agents.loop import Executor, images_made
from toolgauge.api.modes.base import Asking
from toolgauge.core.chat import Reply, Request
from toolgauge.core.errors import log, some
from toolgauge.core.signature import Signature
from toolgauge.core.suite import Suite, Task
from toolgauge.core.trajectory import Call, Turn
from toolgauge.formats.run_folder import made_folder
from toolgauge.models.base import Model
from toolgauge.toolbox.base import CallResult, Workspace, tool_settings

if TYPE_CHECKING:
    from toolgauge.api.sessions import Session
    from toolgauge.engine.caller import Caller
    from toolgauge.toolbox.toolbox import Toolbox


class RunTools(Protocol):
    """A run's tools. Each of its models calls `start` and `close`."""

    signature: Signature

    def executor(self, task: Task, trial: int, folder: Path) -> AbstractAsyncContextManager[Executor]:
        """The tools for one trial. `folder` is the model's part of the run folder."""

    async def start(self) -> None: ...

    async def close(self) -> None: ...


class SuiteTools:
    """The tools that a suite's tasks offer, on the back ends that the settings choose."""

    def __init__(self, suite: Suite, whole: Suite, asking: Asking, session: "Session") -> None:
        from toolgauge.engine.cluster.tools import move_to
        from toolgauge.toolbox.toolbox import Toolbox

        settings = tool_settings(session.settings.tools, session.settings_path or "settings")
        settings = replace(
            settings,
            cache=settings.cache and asking.cache,
            unsafe_no_sandbox=settings.unsafe_no_sandbox or asking.unsafe_no_sandbox,
        )
        if asking.recorded_tools:
            settings = replace(settings, backend="recorded", backends={})
        self._suite, self._session = suite, session
        # A replayed search draws on all the suite's results, whichever tasks are selected.
        self._toolbox = Toolbox(
            settings, replace(suite, tasks=whole.tasks), self._ask_vision, partial(move_to, session.cluster)
        )
        self._vision: dict[Model, Caller] = {}
        self._names = sorted({tool.name for task in suite.tasks for tool in suite.tools_for(task)})
        self._by_backend: dict[str, list[str]] = defaultdict(list)
        for name, label in self._toolbox.backends(self._names).items():
            self._by_backend[label].append(name)
        parts = (f"{'+'.join(names)}={label}" for label, names in self._by_backend.items())
        self.signature = {"backends": ",".join(parts if len(self._by_backend) > 1 else self._by_backend)}
        self._is_open = False

    def executor(self, task: Task, trial: int, folder: Path) -> AbstractAsyncContextManager[Executor]:
        return nullcontext(_TaskTools(self._toolbox, self._suite, task, made_folder(folder, task.id, trial)))

    async def start(self) -> None:
        if self._is_open:
            return
        self._is_open = True
        await self._toolbox.check(self._names)
        lines = (f"  {some(names, 14)}: {label}" for label, names in self._by_backend.items())
        log.info("\n".join(["The tools' back ends:", *lines]))

    async def close(self) -> None:
        if self._is_open:
            self._is_open = False
            await self._toolbox.close()

    async def _ask_vision(self, model: Model, request: Request) -> Reply:
        """The tools' vision model gets the run's retries, and counts against its cost limit."""
        if model not in self._vision:
            self._vision[model] = self._session.adopt(str(self._toolbox.settings.vision_model), model)
        return (await self._vision[model].ask(request)).reply


@dataclass(frozen=True)
class _TaskTools:
    toolbox: "Toolbox"
    suite: Suite
    task: Task
    output: Path

    async def execute(self, call: Call, earlier: Sequence[Turn]) -> CallResult:
        return await self.toolbox.call(call, self.task, self._workspace(earlier))

    def locate(self, file: str, earlier: Sequence[Turn]) -> Path:
        return self._workspace(earlier).path(file)

    def _workspace(self, earlier: Sequence[Turn]) -> Workspace:
        return Workspace(self.suite.root, self.task.files, self.output, images_made(earlier))
