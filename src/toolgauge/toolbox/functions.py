"""The user's own Python functions as tools."""

import asyncio
import inspect
import json
import re
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from PIL import Image

from toolgauge.core.errors import InputError
from toolgauge.core.tool import Parameter, Tool
from toolgauge.models.base import ModelSettings, ServiceError
from toolgauge.models.python import PythonModel
from toolgauge.models.user_code import import_callable
from toolgauge.toolbox.backend import Backend, Job, Output
from toolgauge.toolbox.base import BadArguments, ToolFailure
from toolgauge.toolbox.pictures import as_png, png_bytes

_ONE_FUNCTION = re.compile(r".+:[A-Za-z_][\w.]*")


class Function(Backend):
    """It runs in this process with the user's rights; only its arguments come from the model."""

    def __init__(self, name: str, function: Callable[..., Any], label: str, timeout: float) -> None:
        self.label, self._name, self._function = label, name, function
        self._runner = PythonModel(name, ModelSettings(timeout=timeout), lambda given: function(**given))
        # A plain function need not be safe on threads.
        self._slots = asyncio.Semaphore(8 if inspect.iscoroutinefunction(function) else 1)
        try:
            self._types = typing.get_type_hints(function)
        except (NameError, TypeError):
            self._types = {}

    def definition(self, name: str) -> Tool:
        parameters = tuple(
            Parameter(p.name, "file" if self._takes_path(p.name) else "any", "", p.default is p.empty, schema)
            for p in inspect.signature(self._function).parameters.values()
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
            for schema in [self._schema(p.name)]
        )
        return Tool(name, inspect.getdoc(self._function) or "", parameters)

    async def run(self, job: Job) -> Output:
        arguments = {name: self._converted(name, value) for name, value in job.arguments.items()}
        try:
            async with self._slots:
                value = await self._runner.call(arguments)
        except ServiceError as error:
            raise ToolFailure(str(error)) from None
        return await asyncio.to_thread(_output, value, job.tool.output_types == ("image",))

    def _takes_path(self, name: str) -> bool:
        return self._types.get(name) in (Path, Path | None)

    def _schema(self, name: str) -> dict[str, Any]:
        try:
            schema = msgspec.json.schema(self._types.get(name, Any))
        except TypeError:
            return {"type": "string"} if self._takes_path(name) else {"title": name}
        # An empty schema would stand for a string, and `$defs` have no place within a parameter.
        return schema if schema and "$defs" not in schema else {"title": name}

    def _converted(self, name: str, value: Any) -> Any:
        if isinstance(value, Path):
            return value if self._takes_path(name) else str(value)
        try:
            return msgspec.convert(value, self._types.get(name, Any), strict=False)
        except msgspec.ValidationError as error:
            raise BadArguments(f"{name}: {error}.") from None
        except TypeError:
            return value


def functions_in(sources: tuple[str, ...], timeout: float) -> dict[str, Function]:
    """By name: the public functions that each file or module defines, or the one in `MODULE:NAME`."""
    found: dict[str, Function] = {}
    for source in sources:
        functions, code_hash = _import(source)
        if not functions:
            raise InputError(f"{source} defines no public function.")
        label = f"python:{Path(source).name}@{code_hash or 'unknown'}"
        for name, function in functions.items():
            if name in found:
                raise InputError(f"Both {found[name].label} and {label} define the tool {name}.")
            found[name] = Function(name, function, label, timeout)
    return found


def _import(source: str) -> tuple[dict[str, Callable[..., Any]], str | None]:
    if _ONE_FUNCTION.fullmatch(source) and not source.endswith(".py"):
        function, code_hash = import_callable(source)
        return {re.split(r"[:.]", source)[-1]: function}, code_hash
    # Any method of the module leads to the module itself.
    method, code_hash = import_callable(f"{source}:__repr__")
    module = typing.cast(Any, method).__self__
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    ]
    members = {name: getattr(module, name, None) for name in names}
    return {name: f for name, f in members.items() if callable(f) and not inspect.isclass(f)}, code_hash


def _output(value: Any, is_image: bool) -> Output:
    if isinstance(value, Image.Image):
        return Output(images=(png_bytes(value.convert("RGB")),))
    if is_image and isinstance(value, str | Path):
        return Output(images=(as_png(Path(value)),))
    if isinstance(value, str | Path):
        return Output(str(value))
    try:
        return Output(json.dumps(msgspec.to_builtins(value, enc_hook=str), ensure_ascii=False))
    except (TypeError, ValueError, RecursionError):
        return Output(str(value))
