"""What the library needs of a database. `sqlite.py` and `postgres.py` know the dialects; other SQL is standard."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, ClassVar

from engine.errors import InputError
from engine.schema.location import Location
from engine.schema.queries import Rights

BUSY_SECONDS = 20
"""How long a writer waits for its turn."""


class LibraryError(InputError):
    """The library could not be read or written. Whatever was being saved is not saved in part."""


class LibraryAway(LibraryError):
    """The database server cannot be reached just now. The next use tries again."""


class NotAllowed(LibraryError):
    """The database does not let this user do that."""


class Database(ABC):
    """A connection to a library. Any thread may use it, one at a time, and other processes may have theirs."""

    dialect: ClassVar[dict[str, str]]
    """Column types and expressions, by the names that stand for them in braces."""

    def __init__(self, location: Location, newest_version: int) -> None:
        self.location, self._newest_version = location, newest_version
        self.upsets = 0
        """Rises with each rollback and each new connection: what was read before may no longer be so."""
        self._lock, self._in_transaction = threading.RLock(), False

    @abstractmethod
    def _execute(self, statement: str, values: Sequence[Any] = ()) -> Any:
        """Returns a cursor. Values go where the statement has question marks."""

    @abstractmethod
    def _explained(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into `LibraryError`s."""

    @abstractmethod
    def _new_transaction(self, writes: bool) -> AbstractContextManager[Any]: ...

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[None]:
        with self._lock, self._explained():
            if self._in_transaction:
                yield
                return
            try:
                with self._new_transaction(writes):
                    self._in_transaction = True
                    yield
            except BaseException:
                self.upsets += writes
                raise
            finally:
                self._in_transaction = False

    def reading(self) -> AbstractContextManager[None]:
        """One consistent view."""
        return self._transaction(writes=False)

    def writing(self) -> AbstractContextManager[None]:
        """One writer at a time. All or nothing, and on the disk when the outermost one ends."""
        return self._transaction(writes=True)

    def rows(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, self._explained():
            return list(self._execute(statement, values).fetchall())

    def column(self, statement: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(statement, *values)]

    def value(self, statement: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self.column(statement, *values)), None)

    def change(self, statement: str, *values: Any) -> int:
        """Returns the number of rows changed."""
        with self.writing():
            return int(self._execute(statement, values).rowcount)

    def insert(self, table: str, **columns: Any) -> None:
        self.change(insertion(table, [*columns]), *columns.values())

    @abstractmethod
    def insert_numbered(self, table: str, **columns: Any) -> int:
        """Returns the new row's id."""

    def put(self, table: str, **columns: Any) -> None:
        """Updates the row that has the same first column, or inserts one. Only then does it need the right to."""
        (key, *others), (identity, *values) = columns, columns.values()
        with self.writing():
            if not self.change(f"UPDATE {table} SET {' = ?, '.join(others)} = ? WHERE {key} = ?", *values, identity):
                self.insert(table, **columns)

    def schema_version(self) -> int:
        """0 for an empty database."""
        with self.reading():
            if (version := self._stored_version()) > self._newest_version:
                raise LibraryError(f"{self.location} was written by a newer Callerscope: upgrade to use it")
        return version

    @abstractmethod
    def _stored_version(self) -> int: ...

    @abstractmethod
    def migrating(self) -> AbstractContextManager[int]:
        """A transaction for a migration's steps, which gives the version to start from."""

    @abstractmethod
    def now(self) -> float:
        """Unix time, by the one clock that all its users share."""

    @abstractmethod
    def rights(self) -> Rights: ...

    @abstractmethod
    def claim(self) -> str:
        """This connection's name as a writer of live calls. It is alive until it closes, or its process ends."""

    @abstractmethod
    def is_alive(self, writer: str) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    # Only a file needs these. A server looks after its own.

    def forget_dead_writers(self) -> None:  # noqa: B027
        pass

    def scrub(self) -> None:  # noqa: B027
        """Clears away the traces of what has been deleted."""

    def make_shrinkable(self) -> None:  # noqa: B027
        pass

    def owns(self, path: Path) -> bool:
        """Whether that is the library's file, or one of its side files."""
        return False


def insertion(table: str, columns: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
