"""Reads text as people save it, and writes files so that a crash leaves no half of one."""

import gzip
import io
import os
import secrets
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet
import platformdirs

from toolgauge.core.errors import InputError, log

MAX_FILE_BYTES = 1 << 30
_GZIP = b"\x1f\x8b"
_ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
    "cp1252",
)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's content, unpacked if it is gzip."""
    try:
        status = path.stat()
        if path.is_char_device() and not path.samefile(os.devnull) and path != Path("/dev/stdin"):
            raise InputError(f"{path} is a device; a file is needed here.")
        too_large = status.st_size > limit
        with path.open("rb") as stream:  # A pipe has no size, and may have no end.
            data = b"" if too_large else stream.read(-1 if status.st_size else limit + 1)
        if data.startswith(_GZIP):
            too_large = _unpacks_beyond(data, limit)
            data = b"" if too_large else gzip.GzipFile(fileobj=io.BytesIO(data)).read()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder; a file is needed here.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error}).") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    if too_large or len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 2**20:,.0f} MiB.")
    return data


def _unpacks_beyond(data: bytes, limit: int) -> bool:
    """Measured without keeping any of it, since a megabyte can unpack to a gigabyte."""
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        while stream.tell() <= limit and stream.read(1 << 18):
            pass
        return stream.tell() > limit


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    return text_stream(read_bytes(path, limit), path).read()


@contextmanager
def opened_text(path: Path) -> Iterator[TextIO]:
    """A file of any size as a stream of text, whose encoding is that of its start."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
            encoding = _encoding_of(stream.read(1 << 20), path)
            stream.seek(0)
            yield io.TextIOWrapper(stream, "utf-8" if encoding == "ascii" else encoding, errors="replace")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({getattr(error, 'strerror', None) or error}).") from None


def text_stream(data: bytes, path: Path) -> TextIO:
    return io.TextIOWrapper(io.BytesIO(data), _encoding_of(data, path), errors="replace")


def _encoding_of(data: bytes, path: Path) -> str:
    encoding = chardet.detect(data, max_bytes=MAX_FILE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            f"{path} is not a text file, or is damaged. Save the sheet as CSV, or the text as UTF-8."
        )
    if not encoding.lower().startswith(("utf", "ascii")):
        log.warning(
            f"{path} is not UTF-8, so it is read as {encoding}. If it is UTF-8 with one damaged line, mend that "
            "line first, or all its accents are misread and the scores are too low."
        )
    return encoding


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    data = content.encode("utf-8", errors="backslashreplace") if isinstance(content, str) else content
    draft = path.parent / f".{secrets.token_hex(6)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}).") from None


def require_writable(path: Path) -> None:
    """Refuse a file that `write_atomically` could not write, before any work is done for it."""
    try:
        path.exists()  # It raises for a name that is too long.
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}).") from None


def data_folder() -> Path:
    """Where downloaded suites live."""
    return Path(os.environ.get("TOOLGAUGE_DATA_DIR") or platformdirs.user_data_dir("toolgauge"))


def cache_folder() -> Path:
    """Where replies and other results that can be made again live."""
    return Path(os.environ.get("TOOLGAUGE_CACHE_DIR") or platformdirs.user_cache_dir("toolgauge"))


def require_empty(folder: Path) -> None:
    try:
        taken = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    except OSError as error:
        raise InputError(f"{folder} cannot be used ({error.strerror}).") from None
    if taken:
        raise InputError(
            f"{folder} exists and is not an empty folder. Name a new one, so that nothing is lost."
        )


def copy_files(names: Iterable[str], source: Path, folder: Path) -> None:
    for name in names:
        inside = all((root / name).resolve().is_relative_to(root.resolve()) for root in (source, folder))
        if inside and (source / name).is_file():
            write_atomically(folder / name, read_bytes(source / name))
        else:
            log.warning(f"{name} is not a file inside {source}, so it is not copied.")
