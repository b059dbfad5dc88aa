"""The user's TOML file of settings for models and tools."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec

from toolgauge.core.errors import InputError
from toolgauge.formats.files import read_text

SETTINGS_VERSION = 1


class SettingsFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each table stays plain data; the room that uses it checks it."""

    version: int = SETTINGS_VERSION
    models: dict[str, dict[str, Any]] = {}
    tools: dict[str, Any] = {}


def read_settings(path: Path | str | None) -> SettingsFile:
    if path is None:
        return SettingsFile()
    try:
        settings = msgspec.convert(tomllib.loads(read_text(Path(path), limit=1 << 20)), SettingsFile)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path}: {error}.") from None
    if settings.version > SETTINGS_VERSION:
        raise InputError(
            f"{path} has format version {settings.version}; this release reads {SETTINGS_VERSION}."
        )
    return settings
