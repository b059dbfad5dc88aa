"""Replies kept across runs. The cache only saves money, so its own faults never stop a run."""

import sqlite3
from pathlib import Path

import msgspec

from toolgauge.core.chat import Reply
from toolgauge.core.errors import log
from toolgauge.formats.files import cache_folder
from toolgauge.models.base import Price

CACHE_FILE = "replies-v1.sqlite"


class CachedReply(msgspec.Struct):
    """`price` is the one that the reply's cost was worked out with."""

    reply: Reply
    price: Price | None


class ReplyCache:
    def __init__(self, enabled: bool = True) -> None:
        self._path: Path | None = cache_folder() / CACHE_FILE if enabled else None
        self._database: sqlite3.Connection | None = None
        self.scope = ""
        """Replies of one scope are not seen from another."""

    def get(self, key: str) -> CachedReply | None:
        found = self._execute("SELECT reply FROM replies WHERE key = ?", self.scope + key)
        try:
            return msgspec.json.decode(found[0], type=CachedReply) if found else None
        except (msgspec.DecodeError, TypeError, UnicodeError):
            return None

    def put(self, key: str, entry: CachedReply) -> None:
        self._execute(
            "INSERT OR REPLACE INTO replies VALUES (?, ?)", self.scope + key, msgspec.json.encode(entry)
        )

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _execute(self, statement: str, *values: str | bytes) -> tuple[bytes] | None:
        if self._path is None:
            return None
        try:
            self._database = self._database or _connect(self._path)
            row: tuple[bytes] | None = self._database.execute(statement, values).fetchone()
        except (sqlite3.Error, OSError) as error:
            log.warning(f"The reply cache {self._path} cannot be used ({error}). Going on without it.")
            self._path = None
            return None
        return row


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=10, isolation_level=None)
    try:
        database.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # Another process is switching the new file to this mode; SQLite does not wait for that.
        if "locked" not in str(error):
            raise
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply BLOB NOT NULL)")
    return database
