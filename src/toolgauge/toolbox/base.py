"""What a caller of the toolbox needs: its settings, a task's files, and how a call can end."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from toolgauge.core.errors import InputError, some, unknown_name
from toolgauge.core.trajectory import ToolResult
from toolgauge.formats.files import write_atomically
from toolgauge.models.base import ModelSettings

PLACEHOLDER = "image/dummy_generated_image.jpg"
"""What GTA's gold calls every image that a tool made."""
MADE_FOLDER = "generated"
FILE_TYPES = ("image", "audio", "video", "file")
"""The types of parameters whose value names one of the task's files."""

_MADE_FILE = re.compile(r"(\d+)\.png")

ErrorKind = Literal["unknown_tool", "bad_arguments", "tool_failure"]
Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]


class CallResult(ToolResult, frozen=True, omit_defaults=True):
    """A tool's result. `error` is set exactly when `failed` is."""

    error: ErrorKind | None = None


class ToolFailure(Exception):
    """A call that did not work. The model is told why, and goes on."""

    kind: ErrorKind = "tool_failure"


class BadArguments(ToolFailure):
    """A call whose arguments are missing, of the wrong type, or name a file that the task lacks."""

    kind = "bad_arguments"


class SandboxSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where a model's code runs, and within what limits."""

    engine: Literal["auto", "bubblewrap", "podman", "docker"] = "auto"
    image: str | None = None
    """A container image with Python, sympy and matplotlib."""
    seconds: Seconds = 30
    memory_mb: Annotated[int, Meta(ge=256, le=1 << 20)] = 1024


class ToolSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The `[tools]` table of the settings file. It names key variables, and never holds a key."""

    backend: Literal["auto", "recorded", "agentlego", "mcp"] = "auto"
    backends: dict[str, str] = {}
    """The back end of single tools, by the tool's name."""
    vision_model: str | None = None
    """A model spec such as `openai:ID`, or the hub id or folder of a local vision model."""
    vision_settings: ModelSettings = ModelSettings()
    detector_model: str = "google/owlvit-base-patch32"
    device: str = "auto"
    searxng_url: str | None = None
    serper_url: str = "https://google.serper.dev"
    serper_key_env: str = "SERPER_API_KEY"
    mathpix_url: str = "https://api.mathpix.com"
    mathpix_id_env: str = "MATHPIX_APP_ID"
    mathpix_key_env: str = "MATHPIX_APP_KEY"
    image_model: str | None = None
    """For TextToImage: a diffusers pipeline, or with `image_url` the service's model."""
    edit_model: str | None = None
    """The same for ImageStylization."""
    image_steps: Positive | None = None
    image_url: str | None = None
    image_key_env: str | None = None
    agentlego_url: str | None = None
    mcp: tuple[str, ...] = ()
    """MCP servers whose tools may be called."""
    python: tuple[str, ...] = ()
    """Python files or modules whose functions may be called."""
    timeout: Seconds = 120
    """For one call to a service, a server or a Python function."""
    sandbox: SandboxSettings = SandboxSettings()
    unsafe_no_sandbox: bool = False
    cache: bool = True


def tool_settings(table: Mapping[str, Any], source: object = "settings") -> ToolSettings:
    """The settings in a `[tools]` table. `source` names its file in errors."""
    for key in table:
        if key not in ToolSettings.__struct_fields__:
            raise InputError(f"{source}, [tools]: {unknown_name('key', key, ToolSettings.__struct_fields__)}")
    lists = {key: [table[key]] for key in ("mcp", "python") if isinstance(table.get(key), str)}
    try:
        settings = msgspec.convert({**table, **lists}, ToolSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}, [tools]: {str(error).replace('`$.', '`')}.") from None
    folder = Path(str(source)).parent
    return replace(settings, mcp=_beside(folder, settings.mcp), python=_beside(folder, settings.python))


def _beside(folder: Path, entries: tuple[str, ...]) -> tuple[str, ...]:
    """An entry that names a file beside the settings file means that file, wherever the command runs."""
    files = (re.sub(r"(?<=\.py):[\w.]+$", "", entry) for entry in entries)
    return tuple(
        str(folder / entry) if os.path.isfile(folder / file) else entry  # noqa: PTH113 (a command can be too long)
        for entry, file in zip(entries, files, strict=True)
    )


class Workspace:
    """The files of one trial of one task: the only ones that a path from a model can reach.

    `files` lie under `root` and are only read. Images that tools make are stored in `output` as `1.png`,
    `2.png`, …, and the model knows them as `generated/1.png`, …. Those that `output` already holds count
    as made. A caller that replays a journal passes `made`, the images of the results so far, so that an
    image left by a call that was never recorded is overwritten.
    """

    def __init__(
        self, root: Path | None, files: Iterable[str], output: Path, made: Iterable[str] | None = None
    ) -> None:
        self.root = (root or Path()).resolve()
        self.output = output.resolve()
        self.given = tuple(files)
        self.made = self._found() if made is None else list(made)

    @property
    def files(self) -> tuple[str, ...]:
        return (*self.given, *self.made)

    def name_of(self, written: str) -> str | None:
        """The task's file that a model means by `written`, if any."""
        name = normal_path(written)
        known = {normal_path(file): file for file in self.files}
        if name in known:
            return known[name]
        return self.made[-1] if self.made and name == PLACEHOLDER else None

    def path(self, written: str) -> Path:
        """Where one of the task's files lies. Raises BadArguments for any other name."""
        name = self.name_of(written)
        if name is None:
            files = f"Its files are: {some(self.files, 12)}." if self.files else "It has no files."
            raise BadArguments(f"The task has no file {written[:200]!r}. {files}")
        if name in self.made:
            return self.output / PurePosixPath(name).name
        try:
            path = (self.root / normal_path(name)).resolve()
        except (OSError, RuntimeError, ValueError):
            raise ToolFailure(f"{name} cannot be read.") from None
        if not path.is_relative_to(self.root):
            raise ToolFailure(f"{name} lies outside the suite's folder.")
        return path

    def add_image(self, png: bytes) -> str:
        """Store an image that a tool made, and return the name that it has from now on."""
        number = len(self.made) + 1
        while (name := f"{MADE_FOLDER}/{number}.png") in self.files:
            number += 1
        write_atomically(self.output / f"{number}.png", png)
        self.made.append(name)
        return name

    def _found(self) -> list[str]:
        matches = (_MADE_FILE.fullmatch(path.name) for path in self.output.glob("*.png"))
        return [f"{MADE_FOLDER}/{number}.png" for number in sorted(int(m[1]) for m in matches if m)]


def normal_path(written: str) -> str:
    """A path without the quotes, backslashes and `./` that models put in. `..` stays, and matches nothing."""
    return str(PurePosixPath(written.strip().strip("\"'`").replace("\\", "/")))
