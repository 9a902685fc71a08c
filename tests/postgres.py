"""A PostgreSQL server of the tests' own, in a temporary folder. Each test process starts one when it first needs it."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from engine.library import Library
from engine.schema.location import DatabaseUrl

OWNER = "owner"
"""It owns every database and may create roles, but is no superuser."""
WITH_PASSWORD = "guarded"
"""The one user name that must give a password."""

_SETTINGS = "fsync=off autovacuum=off shared_buffers=32MB wal_level=minimal max_wal_senders=0 unix_socket_directories="


def _programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return found[0] and Path(found[0]).resolve().parent


def is_installed():
    return bool(find_spec("psycopg") and _programs())


def _free_port():
    """Below those that the system hands out, so that nothing takes it while the server is stopped."""
    for port in itertools.count(20_000 + os.getpid() % 10_000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


class Server:
    """Listens on one loopback port for as long as it exists, across restarts."""

    def __init__(self, settings=_SETTINGS):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="callerscope-postgres-")), _free_port()
        self._settings, self._process, self._numbers, self._free = settings, None, itertools.count(1), []
        self._as_user = {"cwd": self.folder}
        if os.name == "posix" and os.getuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self._as_user["user"] = "nobody"
        options = ["-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync", "-A", "trust"]
        subprocess.run([_programs() / "initdb", *options], check=True, capture_output=True, **self._as_user)
        rules = f"host all {WITH_PASSWORD} 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (self.folder / "data" / "pg_hba.conf").write_text(rules)
        self.start()
        self.run(f"CREATE ROLE {OWNER} LOGIN CREATEROLE")

    def url(self, database="postgres", user="postgres"):
        return DatabaseUrl(f"postgresql://{user}@127.0.0.1:{self.port}/{database}")

    def run(self, *statements, url=None):
        """As the superuser, or as the URL says. Returns the last statement's rows."""
        import psycopg

        with psycopg.connect((url or self.url()).text, autocommit=True, options="-c search_path=callerscope") as sql:
            cursors = [sql.execute(statement) for statement in statements]
            return cursors[-1].fetchall() if cursors[-1].description else None

    def start(self):
        import psycopg

        if self._process:
            return
        settings = [f"--{each}" for each in (*self._settings.split(), "listen_addresses=127.0.0.1")]
        with (self.folder / "log").open("ab") as log:
            command = [_programs() / "postgres", "-D", "data", "-p", str(self.port), *settings]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        while psycopg.pq.PGconn.ping(self.url().text.encode()) != psycopg.pq.Ping.OK:
            assert self._process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.02)

    def stop(self, crash=False):
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait()
            self._process = None

    @contextmanager
    def stopped(self, crash=False):
        self.stop(crash)
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        processes = [main := psutil.Process(self._process.pid)]
        main.suspend()
        try:
            processes += main.children()
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in processes:
                process.resume()

    @contextmanager
    def database(self):
        """An empty one. Emptying one that has been used is much quicker than making another."""
        self.start()
        if not self._free:
            self._free.append(f"centre{next(self._numbers)}")
            self.run(f"CREATE DATABASE {self._free[0]} OWNER {OWNER}")
        name = self._free.pop()
        yield self.url(name, OWNER)
        self.start()
        others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        schemas = "DROP SCHEMA IF EXISTS callerscope, public CASCADE; CREATE SCHEMA public AUTHORIZATION owner"
        roles = f"SELECT rolname FROM pg_roles WHERE starts_with(rolname, '{name}_')"
        left = self.run(f"SELECT pg_terminate_backend(pid) {others}", schemas, roles, url=self.url(name))
        if left:
            self.run("DROP ROLE " + ", ".join('"{}"'.format(role.replace('"', '""')) for (role,) in left))
        self._free.append(name)

    def user(self, url, role, desks=(), sound_card=False, name=None):
        """Sets up the library at its owner's URL, and returns that of a new user with this role."""
        from engine.library.roles import Roles

        database = url.text.rpartition("/")[2]
        name = name or f"{database}_{role}{next(self._numbers)}"
        with Library(url) as library:
            roles = Roles(library)
            if not roles.members():
                roles.set_up()
            roles.assign(name, role, desks, sound_card)
        return self.url(database, name)

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self.folder, ignore_errors=True)


_running = []


@pytest.fixture
def postgres(request):
    """One server for the process, however many files import this fixture."""
    if not is_installed():
        pytest.skip("PostgreSQL or the centre extra is not installed")
    if not _running:
        _running.append(Server())
        request.config.add_cleanup(_running[0].close)
    return _running[0]


@pytest.fixture
def database_url(postgres):
    with postgres.database() as url:
        yield url
