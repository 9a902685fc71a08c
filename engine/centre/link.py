"""A connection to the shared library that is watched, and made again whenever it is lost."""

import hashlib
import logging
import socket
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from engine.errors import InputError
from engine.library import Library, LibraryAway
from engine.library.postgres import Connection, connect, explained
from engine.schema.location import DatabaseUrl

BEAT_SECONDS = 0.25
"""Servers and desks each use their connection at least this often."""
SILENT_SECONDS = 1.4
"""What has not been heard from for this long is not relied on."""
GONE_SECONDS = 15
"""A server that has been silent for this long is forgotten, with its calls."""
ABANDON_SECONDS = 5.0
_RETRY_SECONDS, _RETRY_REFUSED_SECONDS = 0.5, 5.0
_WATCH_SECONDS = 0.1

_log = logging.getLogger(__name__)


def desk_channel(desk: str) -> str:
    """Its notifications are empty, since any user may listen. A channel's name must be short and plain."""
    return f"callerscope_{hashlib.sha256(desk.encode()).hexdigest()[:16]}"


def woken(connection: Connection, seconds: float) -> bool:
    """Waits for a notification."""
    return bool(list(connection.notifies(timeout=seconds, stop_after=1)))


class LibraryLink(ABC):
    """Runs `_work` on a thread of its own. A second thread notices when it hangs, which raises no error."""

    def __init__(self, url: DatabaseUrl) -> None:
        self._url, self._no_answer = url, f"the library {url} does not answer"
        self._hung_up = False
        self._closed = threading.Event()
        self._lock = threading.RLock()
        """Held while the two threads report, so that they do it in order."""
        self._problem: str | None = None
        self._asked_at = self._connected_at = time.monotonic()
        self._socket: socket.socket | None = None
        self._threads = [threading.Thread(target=run, name="centre", daemon=True) for run in (self._run, self._watch)]

    def start(self) -> None:
        self._asked_at = time.monotonic()
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join(SILENT_SECONDS)
        self._hang_up()

    @abstractmethod
    def _work(self, connection: Connection) -> None:
        """Goes on until the link is closed, and calls `_answered` every `BEAT_SECONDS`."""

    @abstractmethod
    def _report(self, problem: str | None) -> None:
        """The link has been cut off, for this reason, or is no longer."""

    def _answered(self, asked_at: float) -> bool:
        """Whether the answer came soon enough to be relied on."""
        with self._lock:
            if prompt := time.monotonic() - asked_at < SILENT_SECONDS:
                self._asked_at = asked_at
                self._set_problem(None)
            return prompt

    def _set_problem(self, problem: str | None) -> None:
        with self._lock:
            if problem != self._problem and not self._closed.is_set():
                self._problem = problem
                self._report(problem)

    def _run(self) -> None:
        prepared = False
        while not self._closed.is_set():
            pause, self._hung_up = _RETRY_REFUSED_SECONDS, False
            try:
                if not prepared:
                    Library(self._url).close()  # it sets up an empty database, and refuses a newer one
                    prepared = True
                with explained(self._url), connect(self._url) as connection:
                    self._connected_at = time.monotonic()
                    with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as self._socket:
                        self._work(connection)
            except InputError as error:
                self._set_problem(self._no_answer if self._hung_up else str(error))
                pause = _RETRY_SECONDS if isinstance(error, LibraryAway) else pause
            except Exception:
                if not self._problem:
                    _log.exception("Live calls could not pass through the library")
                self._set_problem("something went wrong, and the log has the details")
            self._closed.wait(pause)

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            with self._lock:
                if not self._problem and time.monotonic() - self._asked_at > SILENT_SECONDS:
                    self._set_problem(self._no_answer)
            if time.monotonic() - max(self._asked_at, self._connected_at) > ABANDON_SECONDS:
                self._hang_up()

    def _hang_up(self) -> None:
        """It wakes the thread that is waiting for an answer, which closing the connection would not."""
        with suppress(OSError):
            if self._socket and self._socket.fileno() >= 0:
                self._hung_up = True
                self._socket.shutdown(socket.SHUT_RDWR)
