"""The call library: every call's analysis and review, in one SQLite file."""

from engine.library.database import LibraryError, default_library_path
from engine.library.library import Library
from engine.library.store import DamagedCall

__all__ = ["DamagedCall", "Library", "LibraryError", "default_library_path"]
