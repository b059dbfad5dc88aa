"""`baseline:gold` and `baseline:nothing`: a suite's ceiling and floor."""

from collections.abc import Callable

from toolgauge.core.chat import Reply, Request
from toolgauge.core.errors import unknown_name
from toolgauge.models.base import Model, ModelSettings, ServiceError


class Baseline(Model):
    """Only the mode that is running knows what a right or an idle reply looks like, so it sets `answer`."""

    cacheable = False
    free = True
    reads_brief = True

    def __init__(self, id: str, settings: ModelSettings) -> None:
        if id not in ("gold", "nothing"):
            raise unknown_name("baseline", id, ("gold", "nothing"))
        super().__init__(id, settings)
        self.answer: Callable[[Request], Reply] | None = None

    async def complete(self, request: Request) -> Reply:
        if self.answer is None:
            raise ServiceError("a baseline only answers a suite's tasks; name a real model", fatal=True)
        return self.answer(request)
