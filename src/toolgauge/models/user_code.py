"""Imports a user's callable, with a hash of the source files that it depends on."""

import ast
import hashlib
import importlib
import importlib.util
import os
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from toolgauge.core.errors import InputError, unknown_name

CODE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".ps1", ".rb", ".jar", ".dll")

_hash_at_import: dict[str, str] = {}


class _UsersFolder:
    """The working folder is the user's code's to change while any of it runs, and ours again after."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._ours: Path | None = None
        self._theirs: dict[Path | None, Path] = {}

    def __enter__(self) -> None:
        with self._lock, suppress(OSError):
            self._inside += 1
            if self._inside == 1:
                self._ours = Path.cwd()
                os.chdir(self._theirs.get(self._ours, self._ours))

    def __exit__(self, *_: object) -> None:
        with self._lock, suppress(OSError):
            self._inside -= 1
            if not self._inside and self._ours:
                with suppress(OSError):  # It may have been a temporary one.
                    self._theirs[self._ours] = Path.cwd()
                os.chdir(self._ours)


users_folder = _UsersFolder()


def import_module(location: str) -> tuple[Any, str | None]:
    """A module or `.py` file, and a hash of its code: None if the code in memory has no source."""
    is_file = location.endswith(".py")
    folder = Path(location).resolve().parent if is_file else Path.cwd()
    module_name = Path(location).stem if is_file else location
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        code_hash = _prepare_import(module_name, folder)
        with users_folder:
            return importlib.import_module(module_name), code_hash
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(f"The module {location!r} cannot be imported: {describe_exception(error)}") from None


def import_callable(target: str) -> tuple[Callable[..., Any], str | None]:
    """The callable `MODULE:NAME`, and the hash of its module."""
    location, _, name = target.rpartition(":")
    if not location or not name:
        raise InputError(f"python:{target} must have the form python:MODULE:CALLABLE.")
    found, code_hash = import_module(location)
    for part in name.split("."):
        if not hasattr(found, part):
            raise unknown_name(f"name in {location}", part, (n for n in dir(found) if not n.startswith("_")))
        found = getattr(found, part)
    if not callable(found):
        raise InputError(f"{target} is not callable.")
    return found, code_hash


def describe_exception(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<")]
    theirs = [frame for frame in frames if is_users_file(Path(frame.filename))]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    said = traceback.TracebackException(type(error), error, None)  # It survives a `__str__` that raises.
    return f"{type(error).__name__}: {said}{place}"


def is_users_file(file: Path) -> bool:
    installed = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))
    return not any(map(file.is_relative_to, (*installed, Path(__file__).parents[1])))


def _prepare_import(module_name: str, folder: Path) -> str | None:
    """Hash the module's sources, and make sure that the next import runs those very sources."""
    if module_name in sys.modules and module_name not in _hash_at_import:
        return None
    roots = [folder, *(Path(entry).resolve() for entry in sys.path)]
    sources = source_files(module_name, [root for root in dict.fromkeys(roots) if is_users_file(root)], roots)
    if not sources:
        return None
    content = hashlib.sha256()
    for name, file in sorted(sources.items()):
        content.update(name.encode() + b"\0" + file.read_bytes() + b"\0")
    code_hash = content.hexdigest()[:12]
    if _hash_at_import.get(module_name) != code_hash:
        for name, file in sources.items():
            sys.modules.pop(name, None)
            # Bytecode is checked by size and whole seconds, which misses a quick edit.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
    _hash_at_import[module_name] = code_hash
    return code_hash


def source_files(module_name: str, users_roots: list[Path], all_roots: list[Path]) -> dict[str, Path]:
    """The module and all that it imports from its own package or the user's folders, inside functions too."""
    package = module_name.partition(".")[0]
    sources: dict[str, Path] = {}
    waiting, seen = [module_name], set()
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if not name or name in seen or top == "toolgauge":
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        if file := _file_of(name, all_roots if top == package else users_roots):
            sources[name] = file
            waiting += _imports(file, name if file.stem == "__init__" else name.rpartition(".")[0])
    return sources if module_name in sources else {}


def _file_of(name: str, roots: list[Path]) -> Path | None:
    stems = (root.joinpath(*name.split(".")) for root in roots)
    files = (file for stem in stems for file in (stem / "__init__.py", stem.parent / f"{stem.name}.py"))
    return next((file for file in files if file.is_file()), None)


def _imports(file: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes(), str(file))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
