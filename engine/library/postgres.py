"""A library that a centre shares, and everything that is particular to PostgreSQL. Importing this loads psycopg."""

import secrets
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from typing import Any, ClassVar

from engine.library.database import BUSY_SECONDS, Database, LibraryAway, LibraryError, NotAllowed, insertion
from engine.schema.location import DatabaseUrl
from engine.schema.queries import Rights

try:
    import psycopg
    from psycopg import conninfo, errors, sql
except ImportError as error:
    raise LibraryError(
        "a shared library needs the `centre` extra: run `pip install '.[centre]'` in Callerscope's folder and "
        "environment, or start it with start.py"
    ) from error

Connection = psycopg.Connection[Any]

ROLES = ("operator", "supervisor", "server")
RETURN_SECONDS = 30
"""After the server has restarted, writers have this long to come back before their calls count as interrupted."""

_PATIENCE_SECONDS = 4.0
_WRITING_LOCK = int.from_bytes(b"CSCP")
# Each end notices within seconds that the other has gone. A URL may say otherwise.
_CONNECTION = {
    "connect_timeout": 3,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 5000,
    "fallback_application_name": "callerscope",
}
_SESSION = """
    SET search_path = callerscope; SET lock_timeout = '{}s'; SET jit = off;
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 5;
    SET tcp_user_timeout = 10000
"""
# A writer that hangs is thrown off before those who wait for it give up.
_BEGIN_WRITING = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '15s';
    SELECT pg_advisory_xact_lock({_WRITING_LOCK})
"""
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_STARTED = "CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000 AS BIGINT)"


class _WatchedConnection(Connection):
    """A server that has frozen still answers TCP, so a statement would wait for ever. Slow ones must not be cut short.

    So every few seconds of waiting it tries another connection, and gives up if that gets no answer either.
    """

    options: dict[str, Any]

    def wait(self, gen: Any, *arguments: Any, **keywords: Any) -> Any:
        return super().wait(self._watched(gen), *arguments, **keywords)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg sends it what the socket is ready for, or 0 after each tenth of a second in which nothing came."""
        ready, heard_at = None, time.monotonic()
        try:
            while True:
                ready = yield steps.send(ready)
                if not ready and time.monotonic() - heard_at < _PATIENCE_SECONDS:
                    continue
                if not ready and self._is_frozen():
                    self.pgconn.finish()
                    raise psycopg.OperationalError("it does not answer")
                heard_at = time.monotonic()
        except StopIteration as finished:
            return finished.value

    def _is_frozen(self) -> bool:
        try:
            psycopg.connect(**self.options).close()
        except psycopg.Error as error:  # a refusal is an answer
            return isinstance(error, errors.ConnectionTimeout)
        return False


def connect(url: DatabaseUrl) -> Connection:
    """A connection that commits each statement, and sees the library's tables by their plain names."""
    try:
        options: dict[str, Any] = _CONNECTION | conninfo.conninfo_to_dict(url.text) | {"client_encoding": "utf8"}
    except (psycopg.Error, UnicodeError):  # libpq's message would repeat the URL, with its password
        raise LibraryError(f"PostgreSQL does not understand the URL {url}: check its options and % signs") from None
    try:
        connection = _WatchedConnection.connect(autocommit=True, **options)
    except psycopg.Error as error:
        # A refusal comes with no error code, but a ping tells whether the server is taking connections.
        refused = error.pgconn and psycopg.pq.PGconn.ping(conninfo.make_conninfo(**options).encode()) == 0
        cause = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
        if refused or isinstance(error, psycopg.ProgrammingError):
            raise LibraryError(f"cannot use the library {url}: {cause}") from error
        raise LibraryAway(f"cannot reach the library {url}: {cause}") from error
    connection.options = options
    with explained(url):
        connection.execute(_SESSION.format(BUSY_SECONDS))
    return connection


@contextmanager
def explained(url: DatabaseUrl) -> Iterator[None]:
    """Turns psycopg's errors into the library's. Their details, which may quote a call, are left out."""
    try:
        yield
    except psycopg.Error as error:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        if isinstance(error, errors.InsufficientPrivilege):
            raise NotAllowed(f"your user may not do that in the library {url}: {cause}") from error
        lost = isinstance(error, psycopg.OperationalError) and error.sqlstate is None
        if lost or error.diag.severity_nonlocalized in ("FATAL", "PANIC"):
            raise LibraryAway(f"lost the connection to the library {url}: {cause}") from error
        if isinstance(error, errors.LockNotAvailable):
            cause = "it is locked by another user"
        raise LibraryError(f"cannot use the library {url}: {cause}") from error


class PostgresDatabase(Database):
    """The schema `callerscope` in a database. A lost connection is made again, though never within a transaction."""

    location: DatabaseUrl
    dialect: ClassVar = {
        "serial": "INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "long_serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "bytes": "BYTEA",
        "caseless": 'lower({}) COLLATE "C"',
        "contains": "strpos({}, ?) > 0",
        "listed": "string_agg(int4send({}), '')",
        "joined": "string_agg({}, '')",
    }

    def __init__(self, url: DatabaseUrl, newest_version: int) -> None:
        super().__init__(url, newest_version)
        self._connection, self._closed = connect(url), False
        self._claim: str | None = None

    def _run(self, statement: str, values: Sequence[Any] | None = None) -> Any:
        try:
            return self._connection.execute(statement, values, binary=values is not None)
        except psycopg.Error:
            if self._in_transaction or self._closed or not self._connection.closed:
                raise
        self._connection, self._claim = connect(self.location), None
        self.upsets += 1
        return self._connection.execute(statement, values, binary=values is not None)

    def _execute(self, statement: str, values: Sequence[Any] = ()) -> Any:
        values = [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]
        return self._run(statement.replace("%", "%%").replace("?", "%s"), values)

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self.location)

    @contextmanager
    def _new_transaction(self, writes: bool) -> Iterator[None]:
        try:
            self._run(_BEGIN_WRITING if writes else _BEGIN_READING)
            yield
        except BaseException:
            if not self._connection.closed:
                self._connection.rollback()
            raise
        if self._connection.execute("COMMIT").statusmessage != "COMMIT":  # an error inside it was passed over
            raise LibraryError(f"cannot use the library {self.location}: the change was rolled back")

    def insert_numbered(self, table: str, **columns: Any) -> int:
        with self.writing():
            return int(self.value(f"{insertion(table, [*columns])} RETURNING id", *columns.values()))

    # Setting up

    def _stored_version(self) -> int:
        schemas = self.column("SELECT DISTINCT schemaname FROM pg_tables WHERE schemaname !~ '^(pg_|information_)'")
        if not schemas:
            return 0
        if "callerscope" not in schemas:
            raise LibraryError(f"{self.location} is not a Callerscope library, and is not empty")
        if not self.value("SELECT has_schema_privilege('callerscope', 'USAGE')"):
            user = self.value("SELECT session_user")
            raise NotAllowed(f"{user} has no role in the library {self.location}: see `callerscope roles`")
        return int(self.value("SELECT version FROM schema_version"))

    @contextmanager
    def migrating(self) -> Iterator[int]:
        with self.writing():
            version = self.schema_version()
            if not version:
                if (encoding := self.value("SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
                    raise LibraryError(f"{self.location} has the encoding {encoding}: create it with UTF8")
                self._run("CREATE SCHEMA IF NOT EXISTS callerscope")
            yield version
            if not version:
                self._run(_script("tables.sql") + _script("live_tables.sql"))
            if version < self._newest_version:
                self.change("UPDATE schema_version SET version = ?", self._newest_version)
                if self.value("SELECT 1 FROM pg_policies WHERE schemaname = 'callerscope'"):
                    self.grant()  # for any new tables

    def role_name(self, role: str) -> str:
        """Roles belong to the whole server, so each library's are named after its database."""
        return f"{self._connection.info.dbname.encode()[:50].decode(errors='ignore')}_{role}"

    def grant(self) -> None:
        """Gives the roles exactly the rights that the scripts state."""
        roles = {role: sql.Identifier(self.role_name(role)) for role in ROLES}
        with self.writing():
            script = sql.SQL(_script("access.sql") + _script("live_access.sql")).format(**roles)
            self._run(script.as_string())

    def command(self, statement: str, *names: str) -> None:
        """For statements that take no values. The names are quoted, and go where it has braces."""
        with self.writing():
            self._run(sql.SQL(statement).format(*map(sql.Identifier, names)).as_string())

    # Users and writers

    def now(self) -> float:
        return float(self.value("SELECT extract(epoch FROM clock_timestamp())"))

    def rights(self) -> Rights:
        ((manage, supervise),) = self.rows(
            "SELECT has_table_privilege('calls', 'DELETE'), has_column_privilege('library', 'retention', 'UPDATE')"
        )
        return Rights(manage, supervise)

    def claim(self) -> str:
        """An advisory lock, which lasts as long as the connection."""
        if self._claim is None:
            key = secrets.randbits(62)
            self._claim = f"{key}@{self.value(f'SELECT {_STARTED}, pg_advisory_lock({key})')}"
        return self._claim

    def is_alive(self, writer: str) -> bool:
        key, _, started = writer.partition("@")
        held = """
            SELECT CAST(CAST(classid AS BIGINT) << 32 | CAST(objid AS BIGINT) AS TEXT) FROM pg_locks
            WHERE locktype = 'advisory'
        """
        expected_back = f"CAST({_STARTED} AS TEXT) <> ? AND now() < pg_postmaster_start_time() + ? * INTERVAL '1 s'"
        return bool(self.value(f"SELECT ? IN ({held}) OR {expected_back}", key, started, RETURN_SECONDS))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()


def _script(name: str) -> str:
    return (files("engine.library") / "sql" / name).read_text(encoding="utf-8")
