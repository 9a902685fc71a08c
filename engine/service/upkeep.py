"""Applies the library's retention limits for as long as a service runs."""

import logging
import threading
from typing import Any

from engine.errors import InputError
from engine.library import Library, LibraryAway, library_exists
from engine.schema.location import Location

_HOURLY_SECONDS, _RETRY_SECONDS = 3600.0, 60.0

_log = logging.getLogger(__name__)


class Upkeep:
    """Runs at once and then hourly. It can take long, so it has a thread of its own and does not delay saving."""

    def __init__(self, location: Location, inherited_retention: Any) -> None:
        self._location, self._inherited = location, inherited_retention
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="upkeep", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Work that is still going on is safe to abandon, and is taken up again at the next start."""
        self._closed.set()
        self._thread.join(1)

    def _run(self) -> None:
        while True:
            pause = _HOURLY_SECONDS
            try:
                if library_exists(self._location):
                    with Library(self._location) as library:
                        library.upkeep(self._inherited)
            except LibraryAway:  # which is reported by those that it holds up
                pause = _RETRY_SECONDS
            except (InputError, OSError):
                _log.exception("The retention limits could not be applied")
            if self._closed.wait(pause):
                return
