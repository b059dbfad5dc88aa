"""The `local:` back end's face to the engine."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from toolgauge.core.chat import Reply, Request
from toolgauge.core.errors import log
from toolgauge.models.base import Model, ModelSettings, ServiceError
from toolgauge.models.local import hub
from toolgauge.models.local.device import checked_precision, place
from toolgauge.models.local.worker import Worker

if TYPE_CHECKING:
    from toolgauge.models.local.engine import Engine


class LocalModel(Model):
    """A causal language model from the Hugging Face hub or a folder. Concurrent requests are batched."""

    concurrency = 48
    free = True

    def __init__(self, id: str, settings: ModelSettings) -> None:
        super().__init__(id, settings)
        hub.require_packages("A local model", "llguidance")
        self._asked_precision = checked_precision(settings.extra_body.get("precision", "auto"))
        self._adjusted: tuple[str, ...] = ()
        self._worker = Worker(self._load)

    @property
    def constrained(self) -> bool:
        return self.settings.constrained is not False

    def identity(self) -> dict[str, str]:
        return {"revision": self._revision, "precision": self._place[1]}

    async def complete(self, request: Request) -> Reply:
        if any(message.images for message in request.messages):
            raise ServiceError(
                "A local: model reads only text. To show pictures, serve a vision model and use openai:.",
                fatal=True,
            )
        reply = await asyncio.wrap_future(self._worker.submit(request))
        return replace(reply, adjusted=self._adjusted)

    async def close(self) -> None:
        worker, self._worker = self._worker, Worker(self._load)
        await asyncio.to_thread(worker.stop)

    @cached_property
    def _revision(self) -> str:
        return hub.revision(self.id)[:12]

    @cached_property
    def _place(self) -> tuple[str, str]:
        return place(self._asked_precision)

    def _load(self, check: Callable[[], None]) -> "Engine":
        hub.model_folder(self.id)  # A wrong name is reported before the slow imports.
        from toolgauge.models.local import engine, int8

        device, precision = self._place
        if precision == "int8" and not int8.works():
            log.warning("This CPU or this build of torch lacks int8 kernels, so the model runs in float32.")
            self._adjusted = ("float32 in place of int8",)
            precision = "float32"
        return engine.Engine(self.id, self.settings, device, precision, check)
