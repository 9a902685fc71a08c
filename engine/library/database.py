"""The library's file: its schema, its permissions and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import numpy as np
import platformdirs

from engine.errors import InputError

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"CSCP")
_BUSY_SECONDS = 20

# `calls` holds only what lists filter and sort by, so that a pass over 100,000 of them reads little.
_SCHEMA = f"""
CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT, recorded_at REAL NOT NULL, label TEXT NOT NULL, confidence REAL,
    state TEXT NOT NULL, needs_a_look INTEGER NOT NULL, people_label TEXT, seconds REAL NOT NULL, name TEXT NOT NULL,
    words TEXT NOT NULL
);
CREATE INDEX calls_by_time ON calls (recorded_at);
CREATE INDEX calls_by_name ON calls (name COLLATE NOCASE);
CREATE INDEX calls_waiting ON calls (needs_a_look) WHERE needs_a_look = 1;
CREATE TABLE details (
    call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, uid TEXT NOT NULL UNIQUE, path BLOB,
    facts TEXT NOT NULL
);
CREATE INDEX details_by_path ON details (path);
CREATE TABLE voices (
    call INTEGER REFERENCES calls ON DELETE CASCADE, number INTEGER, channel INTEGER NOT NULL, role TEXT NOT NULL,
    role_assumed INTEGER NOT NULL, reading TEXT NOT NULL, PRIMARY KEY (call, number)
);
CREATE TABLE timelines (call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, packed BLOB NOT NULL);
CREATE TABLE audio (call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, flac BLOB NOT NULL);
CREATE TABLE audit (at REAL NOT NULL, user TEXT NOT NULL, action TEXT NOT NULL, call INTEGER, detail TEXT NOT NULL);
CREATE INDEX audit_by_call ON audit (call);
CREATE TABLE unfinished_imports (id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL UNIQUE);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION}
"""


sqlite3.register_adapter(np.int64, int)  # lists of calls are arrays, and SQLite would take an element for a blob


class LibraryError(InputError):
    """The library could not be read or written. Whatever was being saved is not saved at all."""


def default_library_path() -> Path:
    return platformdirs.user_data_path("callerscope", appauthor=False) / "library.sqlite"


class Database:
    """Any thread may use it, one at a time. Other processes may have the same file open."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):  # SQLite gives its side files the same permissions
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with self.reading() as sql:
            new = self._is_new(sql)
        with self._explained():
            for pragma in ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON", "temp_store = MEMORY"):
                self._connection.execute(f"PRAGMA {pragma}")
            self._connection.execute("PRAGMA cache_size = -32000")
            # Refused at once, with no wait, if another process is creating the same library. That one then sets it.
            with suppress(sqlite3.OperationalError):
                self._connection.execute("PRAGMA journal_mode = WAL")
        if new:
            with self.writing() as sql:
                if self._is_new(sql):
                    for statement in _SCHEMA.split(";"):
                        sql.execute(statement)

    def _is_new(self, sql: sqlite3.Connection) -> bool:
        if not sql.execute("SELECT 1 FROM sqlite_schema").fetchone():
            return True
        if sql.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise LibraryError(f"{self.path} is not a Callerscope library")
        if sql.execute("PRAGMA user_version").fetchone()[0] > SCHEMA_VERSION:
            raise LibraryError(f"{self.path} was written by a newer Callerscope: upgrade to use it")
        return False

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise LibraryError(f"cannot use the library {self.path}: {cause}") from error

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute(f"BEGIN {kind}")
            with self._connection:
                yield self._connection

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """One consistent view."""
        return self._transaction("DEFERRED")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing, and on the disk when the outermost one ends."""
        return self._transaction("IMMEDIATE")

    def owns(self, path: Path) -> bool:
        """Whether that is the library's file, or one of its side files."""
        return os.path.realpath(path) in (os.path.realpath(self.path) + ending for ending in ("", "-wal", "-shm"))

    def scrub(self) -> None:
        """Deleted rows are zeroed in the file, but linger in the write-ahead log until it is emptied."""
        with self._lock, self._explained():
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def change_count(self) -> tuple[int, int]:
        """Differs after any connection has written."""
        with self.reading() as sql:
            return sql.execute("PRAGMA data_version").fetchone()[0], sql.total_changes

    def close(self) -> None:
        with self._lock:
            self._connection.close()
