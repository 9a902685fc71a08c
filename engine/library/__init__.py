"""The call library: every call's analysis and review, in one SQLite file or in a centre's PostgreSQL database."""

from engine.library.database import LibraryAway, LibraryError, NotAllowed
from engine.library.library import Library, library_exists
from engine.library.live_saving import move_calls
from engine.library.running import JournalLost
from engine.library.sqlite import default_library_path
from engine.library.store import DamagedCall

__all__ = [
    "DamagedCall",
    "JournalLost",
    "Library",
    "LibraryAway",
    "LibraryError",
    "NotAllowed",
    "default_library_path",
    "library_exists",
    "move_calls",
]
