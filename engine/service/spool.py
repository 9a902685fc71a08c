"""Calls for a shared library are saved on this computer first, so that nothing depends on its being reachable."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack

from engine.errors import InputError
from engine.library import Library, default_library_path, move_calls
from engine.schema.events import CallSaved, Event
from engine.schema.location import DatabaseUrl
from engine.schema.queries import Query

RETRY_SECONDS = 2.0
_LAST_SECONDS = 5.0

_log = logging.getLogger(__name__)


class Spool:
    """A library of this user's own, at `path`, from which a thread moves each ended call to the shared one.

    It begins with the calls that an earlier run left, even one that was killed in the middle of them.
    """

    def __init__(self, url: DatabaseUrl, on_problem: Callable[[], None]) -> None:
        # Named after the database alone, so that held calls follow it to another host.
        database = str(url).partition("?")[0].partition("://")[2].partition("/")[2]
        name = hashlib.sha256(os.fsencode(database)).hexdigest()[:8]
        self.path = default_library_path().with_name(f"held-{name}.sqlite")
        self.problem: str | None = None
        self._url, self._on_problem = url, on_problem
        self._due, self._closed = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="spool", daemon=True)

    def start(self) -> None:
        self._due.set()
        self._thread.start()

    def follow(self, event: Event) -> None:
        if isinstance(event, CallSaved):
            self._due.set()

    def close(self) -> None:
        """Waits a little for one last try. What is left is moved after the next start."""
        self._closed = True
        self._due.set()
        self._thread.join(_LAST_SECONDS)
        if self._thread.is_alive() and not self.problem:
            self.problem = "Calls are held on this computer until the next start: the library is too slow."
            self._on_problem()

    def _run(self) -> None:
        held = shared = None
        with ExitStack() as opened:
            last = False
            while not last:
                self._due.wait(RETRY_SECONDS if self.problem else None)
                self._due.clear()
                last, problem = self._closed, None
                try:
                    held = held or (opened.enter_context(Library(self.path)) if self.path.exists() else None)
                    if held and held.count(Query()):
                        shared = shared or opened.enter_context(Library(self._url))
                        move_calls(held, shared)
                        held.database.change("DELETE FROM audit_trail")  # the shared library has its own
                except Exception as error:
                    if not (self.problem or isinstance(error, InputError)):
                        _log.exception("Held calls could not be moved to the library")
                    cause = error if isinstance(error, InputError) else "the log has the details"
                    problem = f"Calls are held on this computer until the library takes them: {cause}."
                if problem != self.problem:
                    self.problem = problem
                    self._on_problem()
