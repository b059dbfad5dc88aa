"""The actor. It holds a run's models and tools, its guests, and each loads once at its first call."""

import asyncio
import logging
import os
import shutil
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import ray

from toolgauge.core.errors import InputError, log
from toolgauge.engine.cluster.wire import Outcome, pack, unpack
from toolgauge.models.base import ServiceError
from toolgauge.models.user_code import describe_exception


class Host:
    def __init__(self, environment: Mapping[str, str]) -> None:
        os.environ.update(environment)
        # Modules stay imported after their guest has gone, so their files must last as long as the actor.
        self._folder = tempfile.tempdir = tempfile.mkdtemp(prefix="toolgauge-")
        self._guests: dict[int, Any] = {}
        self._warnings = _Warnings()
        log.addHandler(self._warnings)
        node = ray.get_runtime_context().get_node_id()
        self._node = f"{ray.util.get_node_ip_address()} ({node[:6]})"

    async def greet(self) -> tuple[str, str]:
        """Its node's name, and its version of toolgauge."""
        return self._node, version("toolgauge")

    async def live(self) -> None:
        """Never returns, so its failure tells of this actor's end."""
        await asyncio.Event().wait()

    async def call(self, key: int, guest: bytes | None, call: bytes) -> Outcome:
        """`guest` comes along until this host is known to have it."""
        try:
            if guest and key not in self._guests:
                self._guests[key] = unpack(guest)
            method, arguments = unpack(call)
            result = await getattr(self._guests[key], method)(*arguments)
        except Exception as error:
            result = self._for_the_driver(error)
        return Outcome(pack(result), self._warnings.take())

    async def dismiss(self, key: int) -> None:
        if guest := self._guests.pop(key, None):
            await guest.close()

    async def leave(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _for_the_driver(self, error: Exception) -> Exception:
        """What would stop the run names the node, since the cause is often that node's set-up."""
        where = f"on the Ray node {self._node}"
        if isinstance(error, InputError):
            return ServiceError(f"{where}: {error}", fatal=True)
        if not isinstance(error, ServiceError):
            return ServiceError(f"{where}: {describe_exception(error)}", fatal=True)
        if error.fatal:
            error.args = (f"{where}: {error}",)
        return error


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._texts.append(record.getMessage())

    def take(self) -> tuple[str, ...]:
        texts, self._texts = self._texts, []
        return tuple(texts)
