"""Reads text as people save it, and writes files so that a crash leaves no half of one."""

import codecs
import gzip
import io
import os
import re
import secrets
import zlib
from pathlib import Path

import platformdirs

from toolgauge.core.errors import InputError, log

MAX_FILE_BYTES = 1 << 30

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's content, unpacked if it is gzip."""
    try:
        too_large = path.stat().st_size > limit
        data = b"" if too_large else path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = _unpack(data, limit)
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


def _unpack(data: bytes, limit: int) -> bytes:
    unpacked = bytearray()
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        while len(unpacked) <= limit and (block := stream.read(1 << 22)):
            unpacked += block
    return bytes(unpacked)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    return decode_text(read_bytes(path, limit), path)


def decode_text(data: bytes, path: Path) -> str:
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError as error:
        if encoding or b"\0" in data:
            raise InputError(f"{path} is not a text file, or is damaged at byte {error.start}.") from None
        text = _decode_legacy(data, path, error.start)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decode_legacy(data: bytes, path: Path, position: int) -> str:
    line = data.count(b"\n", 0, position) + 1
    text = data.decode("utf-8-sig", errors="replace")
    # One cut-off character must not turn every other accent of a UTF-8 file into two.
    if re.search(r"[^\x00-\x7f\ufffd]", text):
        log.warning(f"{path}, line {line}: bytes that are not UTF-8 were replaced.")
        return text
    log.warning(f"{path}, line {line}: not UTF-8, so the file is read as Windows-1252.")
    return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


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


def data_folder() -> Path:
    """Where downloaded suites live."""
    return Path(os.environ.get("TOOLGAUGE_DATA_DIR") or platformdirs.user_data_dir("toolgauge"))


def cache_folder() -> Path:
    """Where replies and other results that can be made again live."""
    return Path(os.environ.get("TOOLGAUGE_CACHE_DIR") or platformdirs.user_cache_dir("toolgauge"))
