"""Streams the records of a log, and finds the conversations and spans among them."""

import re
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import ijson
import msgspec

from toolgauge.catalogue.documents import read_document
from toolgauge.catalogue.keywords import as_dict
from toolgauge.core.errors import InputError, log
from toolgauge.core.json_text import MAX_DEPTH, loads
from toolgauge.formats.files import opened_text
from toolgauge.formats.records import read_json
from toolgauge.importing.logged import Logged, LoneMessage
from toolgauge.importing.messages import is_message, is_response, items_of, messages_in, parsed, read_exchange
from toolgauge.importing.spans import TraceSpan, read_span
from toolgauge.importing.streams import route_of_event, unstreamed

MAX_RECORD_CHARACTERS = 16 << 20
_MOST_WARNINGS = 10
_LEVELS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_DEEPEST = 2 * MAX_DEPTH
"""A record's own limit, with room for the lists around it."""
_MOST_DIGITS = sys.int_info.default_max_str_digits
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_LISTS = (
    "resourceSpans",
    "batches",
    "scopeSpans",
    "instrumentationLibrarySpans",
    "spans",
    "interactions",
    "data",
)
"""The keys under which a document keeps its records, or lists of them."""
_CONVERSATION_ID = re.compile(r"(?:conversation|session|thread|chat)_?id", re.IGNORECASE)
_BROKEN = Logged(problem="broken")
_PLAIN = msgspec.json.Encoder(decimal_format="number")


class LogFile:
    """Iterating gives conversations, and their parts. A record that cannot be read is a conversation with a `problem`.

    `up_to` gives the conversation that ended in the response of an id.
    """

    def __init__(self, path: Path, up_to: Callable[[str], Logged | None]) -> None:
        self._path, self._up_to = path, up_to
        self._broken = self._gaps = self._conversations = 0
        self._last_role: Any = None
        self._events: list[Any] = []
        self._request: dict[str, Any] | None = None

    def __iter__(self) -> Iterator[Logged | TraceSpan | LoneMessage]:
        for place, record in self._records():
            try:
                if isinstance(record, ValueError):
                    raise record
                yield from self._within(record, place)
            except (ValueError, TypeError, RecursionError) as error:
                self._gaps += 1
                yield self._skipped(place, getattr(error, "msg", error))
        yield from self._flush()
        if self._broken > _MOST_WARNINGS:
            log.warning(f"{self._path}: {self._broken - _MOST_WARNINGS:,} more records cannot be read.")

    def _within(self, record: Any, place: str) -> Iterator[Logged | TraceSpan | LoneMessage]:
        fields = as_dict(record)
        if self._request is not None and route_of_event(fields):
            self._events.append(fields)
            return
        if self._request is not None and is_response(fields) and not messages_in(fields | {"output": None}):
            yield from self._flush(fields)
            return
        yield from self._flush()
        if is_message(fields) or (is_message(fields.get("message")) and not messages_in(fields)):
            yield self._lone(fields)
            return
        self._conversations += 1
        if isinstance(record, list) and record and is_message(record[0]):
            yield read_exchange({"messages": record})
        elif span := read_span(fields):
            yield span
        elif isinstance(request := _body(fields.get("request")), dict) and messages_in(request):
            yield self._exchange(request, _body(fields.get("response")) or {"error": True})
        elif messages_in(fields) and "response" in fields:
            answer = unstreamed(_body(fields["response"]))
            yield self._exchange(
                fields, {"content": fields["response"]} if isinstance(answer, str) else answer
            )
        elif messages_in(fields):
            self._request = fields
        elif isinstance(record, list) or any(isinstance(fields.get(key), list) for key in _LISTS):
            for inner in items_of(record) or (each for key in _LISTS for each in items_of(fields.get(key))):
                yield from self._within(inner, place)
        else:
            yield self._skipped(place, "it holds neither messages nor spans")

    def _flush(self, response: Any = None) -> Iterator[Logged]:
        """A request is held back for a response in the next records."""
        if (request := self._request) is not None:
            response, self._request, self._events = response or self._events or None, None, []
            yield self._exchange(request, response)

    def _exchange(self, request: dict[str, Any], response: Any) -> Logged:
        previous = request.get("previous_response_id")
        return read_exchange(request, unstreamed(response), self._up_to(str(previous)) if previous else None)

    def _lone(self, record: dict[str, Any]) -> LoneMessage:
        """Its conversation is the one that it names. Else a new one begins at each system message."""
        message = record if is_message(record) else record["message"]
        if message.get("role") == "system" != self._last_role:
            self._conversations += 1
        self._last_role = message.get("role")
        named = [
            record[key] for key in sorted(filter(_CONVERSATION_ID.fullmatch, map(str, record))) if record[key]
        ]
        return LoneMessage(f"{self._path} {named or self._conversations}", self._gaps, message)

    def _skipped(self, place: str, cause: object) -> Logged:
        self._broken += 1
        if self._broken <= _MOST_WARNINGS:
            log.warning(f"{self._path}, {place}: skipped, as it cannot be read ({cause}).")
        return _BROKEN

    def _records(self) -> Iterator[tuple[str, Any]]:
        if self._path.name.lower().removesuffix(".gz").endswith((".yaml", ".yml")):
            yield "the document", read_document(self._path)
            return
        with opened_text(self._path) as stream:
            opening = list(islice(iter(lambda: stream.readline(MAX_RECORD_CHARACTERS), ""), 3))
            by_lines = any(line[0] in "{[" and _is_json(line) for line in opening)
            del opening
            stream.seek(0)
            yield from _lines(stream) if by_lines or ".jsonl" in self._path.suffixes else self._items(stream)

    def _items(self, stream: TextIO) -> Iterator[tuple[str, Any]]:
        number = 0
        try:
            prefix = _prefix_of_records(stream)
            stream.seek(0)
            for number, item in enumerate(ijson.items(_events(stream), prefix), 1):
                yield f"record {number}", loads(_PLAIN.encode(item).decode())
        except (ijson.JSONError, ValueError, RecursionError) as error:
            cause = str(error).partition("\n")[0]
            try:
                if self._path.stat().st_size <= MAX_RECORD_CHARACTERS:
                    read_json(self._path)
            except InputError as exact:
                cause = str(exact).removeprefix(f"{self._path}, ")
            yield f"from record {number + 1} on", ValueError(cause)


class _Utf8:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._seen = stream, b""

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size).encode()
        # ijson's C parser crashes the process on a number that Python refuses to read.
        self._seen = self._seen[-_MOST_DIGITS:] + data.translate(_DIGITS_TO_ZERO)
        if b"0" * (_MOST_DIGITS + 1) in self._seen:
            raise ValueError(f"it has more than {_MOST_DIGITS:,} digits in a row")
        return data


def _events(stream: TextIO) -> Iterator[tuple[str, str, Any]]:
    """ijson keeps the path to each open level, which for deep nesting takes gigabytes."""

    def shallow() -> Iterator[tuple[str, Any]]:
        depth = 0
        for event in ijson.basic_parse(_Utf8(stream), multiple_values=True):
            if (depth := depth + _LEVELS.get(event[0], 0)) > _DEEPEST:
                raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
            yield event

    events: Iterator[tuple[str, str, Any]] = ijson.parse(shallow())
    return events


def _prefix_of_records(stream: TextIO) -> str:
    """The deepest list of records at the document's start, so that no more than one is in memory."""
    found = ""
    for prefix, event, _ in islice(_events(stream), 5000):
        if found and not f"{prefix}.".startswith(found.removesuffix("item")):
            break
        inner = prefix.removeprefix(f"{found}.") if found else prefix
        if event == "start_array" and (inner in _LISTS or prefix == found == ""):
            found = f"{prefix}.item".lstrip(".")
    return found


def _is_json(line: str) -> bool:
    return isinstance(parsed(line.rstrip(", \n")), dict | list)


def _lines(stream: TextIO) -> Iterator[tuple[str, Any]]:
    """JSON Lines, or an array with a record on each line."""
    for number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD_CHARACTERS), ""), 1):
        if len(line) == MAX_RECORD_CHARACTERS:
            while line and not line.endswith("\n"):
                line = stream.readline(MAX_RECORD_CHARACTERS)
            yield f"line {number}", ValueError(f"it is over the limit of {MAX_RECORD_CHARACTERS >> 20} MiB")
        elif (text := line.strip(", \t\n\ufeff")) not in ("", "[", "]"):
            try:
                yield f"line {number}", loads(text)
            except ValueError as error:
                yield f"line {number}", error


def _body(message: Any) -> Any:
    """An HTTP message's body, as recorders keep it, or the body itself."""
    fields = as_dict(message := parsed(message))
    body = fields.get("parsed_body", fields.get("body", message))
    return parsed(as_dict(body).get("string", body))
