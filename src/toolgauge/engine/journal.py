"""The append-only record of a model's replies, from which any job resumes without paying twice."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from toolgauge.core.chat import Exchange, Message, Reply, Transcript
from toolgauge.core.errors import InputError, log, some
from toolgauge.core.signature import digest
from toolgauge.engine.append_file import AppendFile

_LONG_TEXT = 400
_SECONDS_BETWEEN_SYNCS = 1.0


class JobKey(NamedTuple):
    task: str
    trial: int = 0


class Note(NamedTuple):
    label: str
    value: Any


class Step(NamedTuple):
    """`question` identifies what was asked, so that an answer is never replayed for another question."""

    question: str
    answer: Exchange | Note


@dataclass
class JobLog:
    steps: list[Step] = field(default_factory=list)
    finished: bool = False
    error: str | None = None

    def transcript(self) -> Transcript:
        answers = [step.answer for step in self.steps]
        exchanges = tuple(answer for answer in answers if isinstance(answer, Exchange))
        notes = dict(answer for answer in answers if isinstance(answer, Note))
        return Transcript(exchanges, notes, self.finished, self.error)


class _Text(msgspec.Struct, tag="text"):
    """A long text that many prompts share, such as the catalogue, stored once."""

    id: str
    text: str


class _JobRecord(msgspec.Struct):
    task: str
    trial: int
    step: int


class _StoredMessage(msgspec.Struct, omit_defaults=True):
    message: Message
    starts_with: str = ""


class _Replied(_JobRecord, tag="reply"):
    question: str
    messages: list[_StoredMessage]
    reply: Reply
    cached: bool


class _Noted(_JobRecord, tag="note"):
    label: str
    value: Any


class _Ended(_JobRecord, tag="end"):
    error: str | None


_Record = _Text | _Replied | _Noted | _Ended
_decoder: msgspec.json.Decoder[_Record] = msgspec.json.Decoder(_Record)
_encoder = msgspec.json.Encoder()


class Journal:
    """Holds the file's jobs in memory. Only a journal that is entered with `with` can be written to."""

    def __init__(self, path: Path, load: bool = True) -> None:
        self.path = path
        self.jobs: dict[JobKey, JobLog] = {}
        self._texts: dict[str, str] = {}
        self._text_ids: dict[str, str] = {}
        self._whole_bytes = 0
        self._file: AppendFile | None = None
        self._synced = time.monotonic()
        if load:
            self.load()

    def __enter__(self) -> "Journal":
        self._file = AppendFile(self.path, keep_bytes=self._whole_bytes)
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    @property
    def failure(self) -> str | None:
        """Why the disk refused a write, if it did. No new request should be paid for after that."""
        return self._file.failure if self._file else None

    def job(self, key: JobKey) -> JobLog:
        return self.jobs.get(key) or JobLog()

    def has_progress(self) -> bool:
        return any(job.steps or job.finished for job in self.jobs.values())

    def exchanges(self) -> Iterator[Exchange]:
        steps = (step for job in self.jobs.values() for step in job.steps)
        return (step.answer for step in steps if isinstance(step.answer, Exchange))

    def add_reply(self, key: JobKey, step: int, question: str, exchange: Exchange) -> None:
        messages = list(map(self._stored, exchange.messages))
        self._write(_Replied(*key, step, question, messages, exchange.reply, exchange.cached))
        self._put(key, step, Step(question, exchange))

    def add_note(self, key: JobKey, step: int, label: str, value: Any) -> None:
        self._write(_Noted(*key, step, label, value))
        self._put(key, step, Step(label, Note(label, value)))

    def end(self, key: JobKey, steps: int, error: str | None = None) -> None:
        job = self.job(key)
        if error or not job.finished or len(job.steps) != steps:
            record = _Ended(*key, steps, error)
            self._write(record)
            self._apply(record)

    def _stored(self, message: Message) -> _StoredMessage:
        cut = message.shared or (len(message.content) if message.role != "user" else 0)
        if cut < _LONG_TEXT:
            return _StoredMessage(message)
        start = message.content[:cut]
        if start not in self._text_ids:
            record = _Text(digest(start, 20), start)
            self._write(record)
            self._apply(record)
        return _StoredMessage(replace(message, content=message.content[cut:]), self._text_ids[start])

    def _restored(self, stored: _StoredMessage) -> Message:
        if not stored.starts_with:
            return stored.message
        start = self._texts.get(stored.starts_with, "[lost from the journal]")
        return replace(stored.message, content=start + stored.message.content)

    def _write(self, record: _Record) -> None:
        assert self._file is not None, "the journal was opened for reading"
        self._file.append(_encoder.encode(record) + b"\n")
        # A killed process loses nothing that it wrote; syncing is for a machine that loses power.
        if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
            with suppress(OSError):
                os.fsync(self._file.descriptor)
            self._synced = time.monotonic()

    def load(self) -> None:
        """Read the file. A writer does so once, after it has locked the folder."""
        damaged = []
        try:
            with self.path.open("rb") as stream:
                for number, line in enumerate(stream, 1):
                    try:
                        self._apply(_decoder.decode(line))
                    except (msgspec.DecodeError, UnicodeError, RecursionError):
                        if not line.endswith(b"\n"):
                            break  # Torn by a crash in mid-write.
                        damaged += [number] if line.strip() else []
                    self._whole_bytes += len(line)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise InputError(f"{self.path} cannot be read ({error.strerror}).") from None
        if damaged:
            log.warning(
                f"{self.path}, line {some(damaged)}: damaged, so what it held counts as not yet done."
            )

    def _apply(self, record: _Record) -> None:
        if isinstance(record, _Text):
            self._texts[record.id], self._text_ids[record.text] = record.text, record.id
            return
        key = JobKey(record.task, record.trial)
        if isinstance(record, _Replied):
            exchange = Exchange(tuple(map(self._restored, record.messages)), record.reply, record.cached)
            self._put(key, record.step, Step(record.question, exchange))
        elif isinstance(record, _Noted):
            self._put(key, record.step, Step(record.label, Note(record.label, record.value)))
        else:
            job = self.jobs.setdefault(key, JobLog())
            job.finished, job.error = record.error is None and len(job.steps) >= record.step, record.error
            if job.finished:
                del job.steps[record.step :]

    def _put(self, key: JobKey, number: int, step: Step) -> None:
        """A step that is done again makes the later ones stale; one after a gap cannot be used."""
        job = self.jobs.setdefault(key, JobLog())
        if number <= len(job.steps):
            job.steps[number:] = [step]
            job.finished, job.error = False, None
