"""`local:` and `python:` models on the workers: their stand-ins on the driver, and the guests they call."""

import math
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from toolgauge.core.chat import Reply, Request
from toolgauge.core.errors import InputError, RunStopped
from toolgauge.engine.cluster import user_source
from toolgauge.engine.cluster.cluster import Cluster
from toolgauge.models.base import Model, ModelSettings, ServiceError
from toolgauge.models.python import PythonModel
from toolgauge.models.registry import load_model


def load_on(cluster: Cluster | None, name: str, settings: ModelSettings, concurrency: int | None) -> Model:
    """Services and baselines compute nothing, so they stay on the driver, and their keys with them."""
    match name.partition(":"):
        case "local", _, model_id if cluster and model_id:
            return LocalOnWorkers(cluster, model_id, settings, concurrency)
        case "python", _, target if cluster and target:
            return PythonOnWorkers(cluster, target, settings, concurrency)
    return load_model(name, settings)


def default_concurrency(model: Model) -> int:
    return model.concurrency * (model.cluster.workers if isinstance(model, OnWorkers) else 1)


class OnWorkers(Model):
    """`concurrency` stays what one process takes, since a user's own agent runs with it on the driver."""

    cluster: Cluster
    _key: int

    async def complete(self, request: Request) -> Reply:
        reply: Reply = await self.cluster.call(self._key, "complete", request)
        return reply

    async def close(self) -> None:
        await self.cluster.dismiss(self._key)

    def _join(self, cluster: Cluster, guest: object, concurrency: int | None) -> None:
        width = math.ceil(concurrency / cluster.workers) if concurrency else self.concurrency
        self.cluster, self._key = cluster, cluster.add(guest, width)


class LocalOnWorkers(OnWorkers):
    """All that is known of it comes from a worker, so the driver needs no torch, weights or GPU."""

    free = True

    def __init__(self, cluster: Cluster, id: str, settings: ModelSettings, concurrency: int | None) -> None:
        super().__init__(id, settings)
        name = f"local:{Path(id).resolve() if Path(id).is_dir() else id}"
        try:
            self._facts: _Facts = cluster.ask_once(_LocalGuest(name, settings), "facts")
        except ServiceError as error:
            failure = RunStopped if error.resumable or error.retry else InputError
            raise failure(f"local:{id}: {str(error).rstrip('.')}.") from None
        self.concurrency = self._facts.concurrency
        self._join(cluster, _LocalGuest(name, settings, self._facts.identity), concurrency)

    @property
    def constrained(self) -> bool:
        return self._facts.constrained

    def identity(self) -> dict[str, str]:
        return self._facts.identity

    def context_tokens(self) -> int | None:
        return self._facts.context_tokens


class PythonOnWorkers(OnWorkers, PythonModel):
    """A user's own agent uses `call`, not `complete`, and so stays beside the trial that it acts on."""

    def __init__(
        self,
        cluster: Cluster,
        id: str,
        settings: ModelSettings,
        concurrency: int | None,
        function: Callable[..., Any] | None = None,
    ) -> None:
        PythonModel.__init__(self, id, settings, function)
        source = user_source.of_function(function, id) if function else user_source.of_target(id)
        self._join(cluster, _PythonGuest(id, settings, source, self._code_hash), concurrency)


class _Facts(NamedTuple):
    identity: dict[str, str]
    concurrency: int
    constrained: bool
    context_tokens: int | None


class _LocalGuest:
    def __init__(self, name: str, settings: ModelSettings, identity: dict[str, str] | None = None) -> None:
        self._name, self._settings, self._identity = name, settings, identity or {}

    @cached_property
    def _model(self) -> Model:
        model = load_model(self._name, self._settings)
        for part, signed in self._identity.items():
            if (found := model.identity()[part]) != signed:
                raise InputError(
                    f"its {part} is {found} here and {signed} on another node, so their replies would "
                    "differ. Give all nodes the same weights, and set the precision in --settings."
                )
        return model

    async def facts(self) -> _Facts:
        model = self._model
        return _Facts(model.identity(), model.concurrency, model.constrained, model.context_tokens())

    async def complete(self, request: Request) -> Reply:
        return await self._model.complete(request)

    async def close(self) -> None:
        await self._model.close()


class _PythonGuest:
    def __init__(
        self, id: str, settings: ModelSettings, source: user_source.UserSource, code_hash: str | None
    ) -> None:
        self._id, self._settings, self._source, self._code_hash = id, settings, source, code_hash

    @cached_property
    def _model(self) -> Model | InputError:
        """A failure is kept, or each waiting request would run the user's import again."""
        try:
            function, code_hash = self._source.load(Path(tempfile.mkdtemp()))
        except InputError as error:
            return InputError(f"{error}. Workers get your Python sources, but no data files or packages.")
        if self._code_hash and code_hash != self._code_hash:
            return InputError("its code differs from the driver's. Install the same version on every node.")
        return PythonModel(self._id, self._settings, function)

    async def complete(self, request: Request) -> Reply:
        if isinstance(self._model, InputError):
            raise self._model
        return await self._model.complete(request)

    async def close(self) -> None:
        """The user's module stays imported, as it does in one process."""
