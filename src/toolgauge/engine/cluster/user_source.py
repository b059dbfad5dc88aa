"""A user's callable, packed with the source files that it needs, since workers cannot see the driver's."""

import contextlib
import dis
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from toolgauge.core.errors import InputError
from toolgauge.engine.cluster.wire import unpack
from toolgauge.models.user_code import describe_exception, import_callable, is_users_file, source_files


class UserSource(NamedTuple):
    """`target` is MODULE:NAME, or a pickled callable. `files` are by their path from an import root."""

    target: str | bytes
    files: dict[str, bytes]

    def load(self, folder: Path) -> tuple[Callable[..., Any], str | None]:
        """The callable and its code's hash, with the files written to `folder`."""
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        if isinstance(self.target, str):
            with contextlib.chdir(folder):
                return import_callable(self.target)
        sys.path.insert(0, str(folder))
        try:
            return unpack(self.target), None
        except Exception as error:
            raise InputError(f"the callable cannot be loaded: {describe_exception(error)}") from None


def of_target(target: str) -> UserSource:
    """For MODULE:NAME or FILE.py:NAME, once it has been imported here."""
    location, _, name = target.rpartition(":")
    is_file = location.endswith(".py")
    module = Path(location).stem if is_file else location
    return UserSource(f"{module}:{name}", _files([module], Path(location).parent if is_file else Path()))


def of_function(function: Callable[..., Any], name: str) -> UserSource:
    """For a callable from a script or a notebook, which no worker could import."""
    from ray.cloudpickle import CloudPickler

    modules: set[str] = set()

    class NotingModules(CloudPickler):  # type: ignore[misc,valid-type,unused-ignore]
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, ModuleType):
                modules.add(value.__name__)
            elif isinstance(value, FunctionType | type):
                modules.add(value.__module__ or "")
            if isinstance(value, FunctionType):
                modules.update(_imported_inside(value))
            return super().reducer_override(value)

    stream = io.BytesIO()
    try:
        NotingModules(stream).dump(function)
    except Exception as error:  # Each object may refuse in its own way.
        raise InputError(
            f"{name} cannot be sent to Ray's workers ({error}). Put it in a file, and name it as "
            "python:FILE.py:CALLABLE."
        ) from None
    return UserSource(stream.getvalue(), _files(modules - {"__main__"}, Path()))


def _imported_inside(function: FunctionType) -> Iterator[str]:
    module = ""
    for step in dis.get_instructions(function):
        if step.opname == "IMPORT_NAME":
            yield (module := step.argval)
        elif step.opname == "IMPORT_FROM":
            yield f"{module}.{step.argval}"


def _files(modules: Iterable[str], folder: Path) -> dict[str, bytes]:
    """Installed packages are left out: a part of one would hide the whole on the worker."""
    places = (place.resolve() for place in (folder, *map(Path, sys.path)))
    roots = list(filter(is_users_file, places))
    found = {name: file for module in modules for name, file in source_files(module, roots, roots).items()}
    return {
        name.replace(".", "/") + ("/__init__.py" if file.stem == "__init__" else ".py"): file.read_bytes()
        for name, file in found.items()
    }
