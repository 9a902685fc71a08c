"""Imports that have been asked for and have not finished. They wait in the library, so that they can be resumed."""

import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.library.library import Library
from engine.schema import codec
from engine.sources.files.options import FileOptions


@dataclass(frozen=True)
class ImportOptions:
    """How to read recordings, and what to do with those that the library has met before."""

    files: FileOptions = FileOptions()  # noqa: RUF009
    again: bool = False
    """Analyse known recordings again."""
    restore_deleted: bool = False


@dataclass(frozen=True)
class PendingImport:
    """Files, folders and bundles to import. A file's name leaves it when its call is deleted."""

    id: int
    paths: tuple[Path, ...]
    options: ImportOptions


def _machine(library: Library) -> str:
    """In a shared library, paths mean something only on the machine that named them."""
    return "" if isinstance(library.location, Path) else socket.gethostname()


def request_import(library: Library, paths: Sequence[Path], options: ImportOptions) -> PendingImport:
    library.check_may_manage("import")
    database, whole = library.database, tuple(Path(os.path.realpath(path)) for path in paths)
    with database.writing():
        for earlier in pending_imports(library):
            if (earlier.paths, earlier.options) == (whole, options):
                return earlier
        pending = database.insert_numbered(
            "pending_imports",
            requested_at=database.now(),
            machine=_machine(library),
            options=codec.to_json(options).decode(),
        )
        for path in whole:
            database.insert("pending_paths", pending=pending, path=os.fsencode(path))
    return PendingImport(pending, whole, options)


def pending_imports(library: Library) -> list[PendingImport]:
    if not library.rights.manage:
        return []
    database, found = library.database, []
    statement = "SELECT id, options FROM pending_imports WHERE machine = ? ORDER BY id"
    with database.reading():
        for pending, options in database.rows(statement, _machine(library)):
            if names := database.column("SELECT path FROM pending_paths WHERE pending = ? ORDER BY id", pending):
                paths = tuple(Path(os.fsdecode(name)) for name in names)
                found.append(PendingImport(pending, paths, codec.from_json(options, ImportOptions)))
    return found


def forget_import(library: Library, pending: PendingImport) -> None:
    library.database.change("DELETE FROM pending_imports WHERE id = ?", pending.id)
    library.database.scrub()
