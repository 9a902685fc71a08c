"""A library in a file, and everything that is particular to SQLite."""

import glob
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import platformdirs

from engine.library.database import BUSY_SECONDS, Database, LibraryError, insertion
from engine.schema.queries import Rights

Connection = sqlite3.Connection

_APPLICATION_ID = int.from_bytes(b"CSCP")
_SCRUB_WAIT_SECONDS, _SCRUB_RETRY_SECONDS = 0.1, 0.5
_WRITER = "-writer-"
_PRAGMAS = (
    "synchronous = FULL",
    "secure_delete = ON",
    "foreign_keys = ON",
    "temp_store = MEMORY",
    f"journal_size_limit = {8 * 2**20}",
)

sqlite3.register_adapter(np.int64, int)  # lists of calls are arrays, and SQLite would take an element for a blob


def default_library_path() -> Path:
    return platformdirs.user_data_path("callerscope", appauthor=False) / "library.sqlite"


def _connect(path: Path, busy_seconds: float) -> Connection:
    with suppress(FileExistsError):  # SQLite gives its side files the same permissions
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    return sqlite3.connect(path, timeout=busy_seconds, isolation_level=None, check_same_thread=False)


class SqliteDatabase(Database):
    """A file, which other processes on this machine may have open too."""

    dialect: ClassVar = {
        "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "long_serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "bytes": "BLOB",
        "caseless": "{} COLLATE NOCASE",
        "contains": "instr({}, ?) > 0",
        "listed": "group_concat({})",
        "joined": "CAST(group_concat({}, '') AS BLOB)",
    }

    def __init__(self, path: Path, newest_version: int) -> None:
        super().__init__(path, newest_version)
        self._real_path, self._closing = os.path.realpath(path), threading.Event()
        self._scrubber: threading.Thread | None = None
        self._claim: tuple[str, Connection] | None = None
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = _connect(path, BUSY_SECONDS)
        try:
            self._configure()
        except BaseException:
            self._connection.close()
            raise

    def _configure(self) -> None:
        # One damaged character must spoil only its own call, not every query that meets it.
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        new = self.schema_version() == 0
        with self._explained():
            for pragma in _PRAGMAS:
                self._connection.execute(f"PRAGMA {pragma}")
            # Refused at once, with no wait, if another process is creating the same library. That one then sets them.
            with suppress(sqlite3.OperationalError):
                if new:
                    self._connection.execute("PRAGMA auto_vacuum = FULL")
                self._connection.execute("PRAGMA journal_mode = WAL")

    def _stored_version(self) -> int:
        if not self.value("SELECT 1 FROM sqlite_schema"):
            return 0
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise LibraryError(f"{self.location} is not a Callerscope library")
        return int(self.value("PRAGMA user_version"))

    @contextmanager
    def migrating(self) -> Iterator[int]:
        with self.writing():
            yield self.schema_version()
            self.change(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.change(f"PRAGMA user_version = {self._newest_version}")
        self.make_shrinkable()
        self.scrub()

    def _execute(self, statement: str, values: Sequence[Any] = ()) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise LibraryError(f"cannot use the library {self.location}: {cause}") from error

    def _new_transaction(self, writes: bool) -> Connection:
        self._connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        return self._connection

    def insert_numbered(self, table: str, **columns: Any) -> int:
        with self.writing():
            return self._execute(insertion(table, [*columns]), [*columns.values()]).lastrowid or 0

    def now(self) -> float:
        return time.time()

    def rights(self) -> Rights:
        return Rights()

    # Writers of calls in progress

    def claim(self) -> str:
        """A lock on an empty side file, which SQLite takes in the way that suits each system."""
        with self._explained():
            if self._claim is None:
                writer = uuid.uuid4().hex
                lock = _connect(self._claim_path(writer), BUSY_SECONDS)
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
                self._claim = writer, lock
            return self._claim[0]

    def _claim_path(self, writer: str) -> Path:
        return Path(f"{self._real_path}{_WRITER}{writer}")

    def is_alive(self, writer: str) -> bool:
        try:
            with closing(sqlite3.connect(f"{self._claim_path(writer).as_uri()}?mode=ro", 0, uri=True)) as probe:
                probe.execute("PRAGMA user_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False

    def forget_dead_writers(self) -> None:
        """Claims are made while writing, so none is half made here."""
        with self.writing():
            for path in self._claim_path("").parent.glob(f"{glob.escape(self._claim_path('').name)}*"):
                if not self.is_alive(path.name.rpartition(_WRITER)[2]):
                    path.unlink(missing_ok=True)

    # The file

    def owns(self, path: Path) -> bool:
        real = os.path.realpath(path)
        side_files = (f"{self._real_path}{ending}" for ending in ("", "-wal", "-shm"))
        return real in side_files or real.startswith(self._real_path + _WRITER)

    def scrub(self) -> None:
        """Deleted rows are zeroed in the file, but linger in the write-ahead log until it is emptied.

        That must wait for anyone who is reading, so it goes on in the background, without holding up writers.
        """
        with self._lock:
            if self._scrubber is None and not self._empty_the_log():
                self._scrubber = threading.Thread(target=self._keep_scrubbing, name="scrubber", daemon=True)
                self._scrubber.start()

    def _keep_scrubbing(self) -> None:
        while not self._closing.wait(_SCRUB_RETRY_SECONDS):
            with self._lock:
                if self._empty_the_log():
                    self._scrubber = None
                    return

    def _empty_the_log(self) -> bool:
        self._connection.execute(f"PRAGMA busy_timeout = {_SCRUB_WAIT_SECONDS * 1000:.0f}")
        try:
            busy = self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        except sqlite3.Error:  # a full disk, or a transaction of our own that is still open
            busy = True
        self._connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
        return not busy

    def make_shrinkable(self) -> None:
        """A file that 0.1.0 made never gives space back until it has been rebuilt once. That needs room for a copy."""
        with self._lock, suppress(sqlite3.Error):
            if not self._connection.execute("PRAGMA auto_vacuum").fetchone()[0]:
                self._connection.executescript(
                    "PRAGMA temp_store = FILE; PRAGMA auto_vacuum = FULL; VACUUM; PRAGMA temp_store = MEMORY"
                )

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        if scrubber := self._scrubber:
            scrubber.join()
        with self._lock:
            self._empty_the_log()  # whoever deleted something may have gone while this connection was reading
            self._connection.close()
            if self._claim:
                self._claim[1].close()
                with suppress(OSError):
                    self._claim_path(self._claim[0]).unlink()
