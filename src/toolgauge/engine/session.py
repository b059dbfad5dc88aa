"""What every command that asks models shares: their settings, the cache, the cost limit, and stopping."""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, Unpack

import msgspec

from toolgauge.core.blocking import run_blocking
from toolgauge.core.errors import InputError, RunStopped, ToolgaugeError, unknown_name
from toolgauge.core.signature import digest
from toolgauge.engine.budget import Budget
from toolgauge.engine.cache import ReplyCache
from toolgauge.engine.caller import Caller
from toolgauge.engine.cluster.cluster import RayOptions, open_cluster
from toolgauge.engine.cluster.models import PythonOnWorkers, default_concurrency, load_on
from toolgauge.engine.halt import Halt
from toolgauge.engine.journal import Journal
from toolgauge.formats.settings import read_settings
from toolgauge.models.base import Model, ModelSettings
from toolgauge.models.python import PythonModel
from toolgauge.models.service import reports_cost

T = TypeVar("T")

DEFAULT_RETRIES = 12
MAX_CONCURRENCY = 10_000


class ModelOptions(RayOptions, total=False):
    """Keyword arguments that say how models are called. From `base_url` on, they override the settings file.

    Attributes:
        settings: A TOML file of settings for each model, and for tools.
        concurrency: The most requests at once. By default 8 for a service.
        retries: How often one request is tried again. By default 12.
        cache: Whether to use and keep replies across runs, as is the default.
        max_cost: Stop, resumably, at this many US dollars. It needs prices in `settings`.
        base_url: The server's address.
        temperature: The sampling temperature.
        top_p: The share for nucleus sampling.
        max_tokens: The longest reply, with its reasoning. By default 25,000 for a service, else 2,000.
        constrained: Whether replies are held to their schema. By default only for `local:`.
        timeout: Seconds for one request. By default 600.
        effort: How hard a service's model reasons, such as `low` or `high`.
        route: OpenAI's route. By default `chat`, unless the service names the other.
        stream: Whether to stream replies. By default, where needed.
        max_tools: How many tools the service takes. By default 128 on the chat route.
    """

    settings: str | Path | None
    concurrency: int | None
    retries: int
    cache: bool
    max_cost: float | None
    base_url: str | None
    temperature: float | None
    top_p: float | None
    max_tokens: int | None
    constrained: bool | None
    timeout: float | None
    effort: str | None
    route: Literal["chat", "responses"] | None
    stream: bool | None
    max_tools: int | None


def open_session(options: Mapping[str, Any], preset: Mapping[str, Any] | None = None) -> "Session":
    """The session for the ModelOptions among `options`. They outrank a `preset`, and that the file."""
    known = _given({key: value for key, value in options.items() if key in ModelOptions.__optional_keys__})
    overrides = {key: known.pop(key) for key in ModelSettings.__struct_fields__ if key in known}
    return Session(overrides={**(preset or {}), **overrides}, **known)


class Session:
    """One command's models.

    A model's settings are, from weakest to strongest: `defaults`, its table in the `settings` file, and
    `overrides`, which are the command's flags. A None among them counts as not given.
    """

    def __init__(
        self,
        *,
        settings: Path | str | None = None,
        defaults: dict[str, Any] | None = None,
        overrides: dict[str, Any] | None = None,
        concurrency: int | None = None,
        retries: int = DEFAULT_RETRIES,
        cache: bool = True,
        max_cost: float | None = None,
        **ray: Unpack[RayOptions],
    ) -> None:
        if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
            raise InputError(f"--concurrency must be from 1 to {MAX_CONCURRENCY:,}.")
        if retries < 0:
            raise InputError("--retries cannot be negative.")
        if max_cost is not None and not 0 <= max_cost < math.inf:
            raise InputError("--max-cost must be an amount in US dollars, not below 0.")
        self.settings_path = Path(settings) if settings else None
        self.settings = read_settings(settings)
        self.halt = Halt()
        self._defaults, self._overrides = _given(defaults), _given(overrides)
        self._concurrency, self._retries = concurrency, retries
        self.caches, self._cache = cache, ReplyCache(cache)
        self._budget = None if max_cost is None else Budget(max_cost, self.halt)
        self._callers: dict[object, Caller] = {}
        self.cluster = open_cluster(ray)

    def caller(self, model: str | Callable[..., Any]) -> Caller:
        """The caller for BACKEND:ID, for a name in the settings file, or for a Python callable."""
        if model not in self._callers:
            self._callers[model] = self._named(model) if isinstance(model, str) else self._of_function(model)
        return self._callers[model]

    def adopt(self, name: str, model: Model, label: str | None = None) -> Caller:
        """A caller for a back end that was made elsewhere."""
        if self._budget and not (
            model.free or model.reads_brief or reports_cost(model) or model.settings.price
        ):
            raise InputError(
                f"--max-cost needs the price of {label or name}, which is unknown. Give it in a --settings "
                f'file: [models."{label or name}"] price = {{ input = 0.15, output = 0.60 }}, in dollars '
                "for a million tokens."
            )
        caller = Caller(
            name,
            label or name,
            model,
            concurrency=self._concurrency or default_concurrency(model),
            retries=self._retries,
            cache=self._cache,
            budget=self._budget,
            halt=self.halt,
        )
        self._callers[model] = caller
        return caller

    def use_own_replies(self, folder: Path) -> None:
        """Take nothing from the cache but what was asked for this folder."""
        self._cache.scope = digest(str(folder.resolve()))

    def resume(self, journal: Journal) -> None:
        """For a journal that all the session's models write to."""
        for caller in self._callers.values():
            caller.resume(journal.exchanges())

    def run(self, work: Callable[[], Awaitable[T]]) -> T | None:
        """The result of `work`, with every model closed after it. None after Ctrl-C, which sets `halt`."""

        async def closing() -> T:
            try:
                return await work()
            finally:
                if self.cluster:
                    await self.cluster.close()
                await asyncio.gather(*(caller.model.close() for caller in set(self._callers.values())))
                self._cache.close()

        try:
            return run_blocking(closing())
        except KeyboardInterrupt:
            self.halt.set("interrupted")
            return None

    def stop_error(self, folder: Path | None) -> ToolgaugeError | None:
        """The error to raise if the session halted. `folder` is where it has stored progress, if any."""
        if self.halt.reason is None:
            return None
        if folder is None:
            return (RunStopped if self.halt.resumable else InputError)(f"{self.halt.reason}.")
        return RunStopped(f"{self.halt.reason}. {resume_hint(folder)}")

    def _named(self, label: str) -> Caller:
        table = dict(self.settings.models.get(label, {}))
        if not table and ":" not in label and self.settings.models:
            raise unknown_name("model", label, self.settings.models)
        name = str(table.pop("model", label))
        model = load_on(self.cluster, name, self._model_settings(label, table), self._concurrency)
        return self.adopt(name, model, label)

    def _of_function(self, function: Callable[..., Any]) -> Caller:
        named = function if hasattr(function, "__qualname__") else type(function)
        name = f"{named.__module__}:{named.__qualname__}"
        settings = self._model_settings(name, {})
        model = (
            PythonOnWorkers(self.cluster, name, settings, self._concurrency, function)
            if self.cluster
            else PythonModel(name, settings, function)
        )
        return self.adopt(f"python:{name}", model)

    def _model_settings(self, label: str, table: dict[str, Any]) -> ModelSettings:
        for key in table:
            if key in ("api_key", "key"):
                raise InputError(
                    f"{self.settings_path}: keys stay out of files. Put the key of {label} in an environment "
                    "variable, and name that variable in api_key_env."
                )
            if key not in ModelSettings.__struct_fields__:
                known = ("model", *ModelSettings.__struct_fields__)
                raise unknown_name(f"setting of {label} in {self.settings_path}:", key, known)
        # --base-url is for the models that have no address of their own.
        overrides = {k: v for k, v in self._overrides.items() if k != "base_url" or k not in table}
        try:
            return msgspec.convert(self._defaults | table | overrides, ModelSettings)
        except msgspec.ValidationError as error:
            problem = re.sub(r" - at `\$\.(.*)`", r" for \1", str(error))
            raise InputError(f"The settings of {label} cannot be used: {problem}.") from None


def resume_hint(folder: Path) -> str:
    return f"What was finished is stored; the same command with --out {folder} resumes."


def _given(values: dict[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (values or {}).items() if value is not None}
