"""Opens a library, and gathers what can be done with one."""

from engine.library import erasing, live_saving
from engine.library.database import Database
from engine.library.migrations import SCHEMA_VERSION, migrate
from engine.library.sqlite import SqliteDatabase, default_library_path
from engine.library.store import CallStore
from engine.schema.location import DatabaseUrl, Location


def library_exists(location: Location) -> bool:
    """Opening a file that is not there would make it. A database is never made."""
    return isinstance(location, DatabaseUrl) or location.exists()


def _open(location: Location) -> Database:
    if isinstance(location, DatabaseUrl):
        from engine.library.postgres import PostgresDatabase

        return PostgresDatabase(location, SCHEMA_VERSION)
    return SqliteDatabase(location.absolute(), SCHEMA_VERSION)


class Library(CallStore):
    """Any thread may call it. A method that writes returns when the change is on the disk, or raises `LibraryError`.

    Opening a library migrates it, and lists any calls that were left running by a program that has since gone.
    """

    save_live = live_saving.save_live
    recover = live_saving.recover
    delete = erasing.delete
    retention = erasing.retention
    set_retention = erasing.set_retention
    expiry = erasing.expiry
    upkeep = erasing.upkeep

    def __init__(self, location: Location | None = None) -> None:
        super().__init__(_open(location or default_library_path()))
        try:
            migrate(self.database)
        except BaseException:
            self.close()
            raise
        self.recover()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> "Library":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
