"""Runs tool calls: reads the arguments, finds the back end, and keeps results that can be used again."""

from collections.abc import Awaitable, Callable, Iterable

from toolgauge.core.chat import Reply, Request
from toolgauge.core.suite import Suite, Task
from toolgauge.core.trajectory import Call
from toolgauge.models.base import Model
from toolgauge.toolbox.base import CallResult, ToolSettings, Workspace

Ask = Callable[[Model, Request], Awaitable[Reply]]


class Toolbox:
    """`ask` sends a request to the user's vision model; the default retries a few times."""

    def __init__(self, settings: ToolSettings, suite: Suite | None = None, ask: Ask | None = None) -> None:
        self.settings, self.suite, self.ask = settings, suite, ask

    def backends(self, names: Iterable[str]) -> dict[str, str]:
        """Each tool's back end, by label. Loads nothing."""
        raise NotImplementedError

    async def check(self, names: Iterable[str]) -> None:
        """Raise InputError if one of these tools cannot work as set up."""
        raise NotImplementedError

    async def call(self, call: Call, task: Task | None, workspace: Workspace) -> CallResult:
        """Run one call. Raises only ServiceError, for a fault that is not the model's doing."""
        raise NotImplementedError

    async def close(self) -> None:
        """Release connections, processes and models."""
