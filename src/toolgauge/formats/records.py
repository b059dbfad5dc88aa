"""Reads JSON documents, and rows from JSON Lines, a JSON array or Parquet."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from toolgauge.core.errors import InputError
from toolgauge.core.json_text import loads
from toolgauge.formats.files import MAX_FILE_BYTES, read_bytes, read_text, text_stream

T = TypeVar("T")

_OPENS_DOCUMENT = re.compile(r"\[\s*(?:$|[\[\]{])|\{$")
_ID_IN_BROKEN_LINE = re.compile(r'\s*\{\s*"id"\s*:\s*(?:"([^"]+)"|([^",}\s]+)\s*,)', re.IGNORECASE)


class Row(NamedTuple):
    """One record and its place, such as `line 12`. A broken one has no fields, but a `problem`."""

    place: str
    fields: dict[str, Any]
    problem: str | None = None
    text: str = ""

    @property
    def id(self) -> str | None:
        """A broken line has one too, if it starts with it."""
        found = _ID_IN_BROKEN_LINE.match(self.text)
        return found[1] or found[2] if found else row_id(self.fields)


def read_json(path: Path) -> Any:
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    try:
        return loads(text)
    except ValueError as error:
        line = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{path}{line}: {_describe(error)}.") from None


def refuse_newer(document: Any, newest: int, place: Path | str) -> None:
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > newest:
        raise InputError(
            f"{place} has format version {version}, and this release reads up to {newest}. Upgrade."
        )


def read_versioned(path: Path, kind: type[T], newest: int) -> T:
    """One of toolgauge's own JSON files, unless a later release wrote it."""
    document = read_json(path)
    refuse_newer(document, newest, path)
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {error}.") from None


def row_id(fields: Mapping[str, Any]) -> str | None:
    """A row's id as text, so that 7, 7.0 and "7" are one id."""
    value = fields.get("id")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() or None if isinstance(value, str | int | float) else None


def read_rows(path: Path) -> Iterator[Row]:
    """Every record of a file, with its keys folded. A broken line is one broken row."""
    data = read_bytes(path)
    if data.startswith(b"PAR1"):
        yield from _numbered(_parquet_records(data, path))
        return
    lines = text_stream(data, path)
    first_line = lines.read(100_000).lstrip().partition("\n")[0].strip()
    lines.seek(0)
    if _OPENS_DOCUMENT.match(first_line):
        yield from _numbered(_indented_records(lines.read(), path))
        return
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            line = line.removesuffix("\n")
            try:
                yield _row(f"line {number}", loads(line.lstrip("\ufeff")))
            except ValueError as error:
                yield Row(f"line {number}", {}, _describe(error), line)


def fold_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The same fields under lower-case keys, with `_` for `-` and spaces."""
    return dict(zip(_folded(*fields), fields.values(), strict=True))


@lru_cache(maxsize=128)
def _folded(*keys: str) -> list[str]:
    return [key.strip().lower().replace("-", "_").replace(" ", "_") for key in keys]


def _row(place: str, record: Any) -> Row:
    if isinstance(record, dict):
        return Row(place, fold_keys(record))
    return Row(place, {}, "not a JSON object")


def _numbered(records: list[Any]) -> Iterator[Row]:
    return (_row(f"record {number}", record) for number, record in enumerate(records, 1))


def _indented_records(text: str, path: Path) -> list[Any]:
    """The records of an array, or of indented objects one after another, as `jq .` writes them."""
    records: list[Any] = []
    decoder, position = json.JSONDecoder(strict=False), 0
    try:
        while (start := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            position = decoder.raw_decode(text, start)[1]
            value = loads(text[start:position])
            records.extend(value if isinstance(value, list) else [value])
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {_describe(error)}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: the JSON is nested too deeply, or holds an overlong number.") from None
    return records


def _parquet_records(data: bytes, path: Path) -> list[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        size = sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
        if size > MAX_FILE_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES >> 20:,} MiB.")
        return list(file.read().to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: the Parquet file is damaged ({error}).") from None


def _describe(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return f"not usable JSON ({error})"
