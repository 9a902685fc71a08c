"""Brings recordings and bundles into a library. Each call is saved as it is done, so an import can stop anywhere."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from engine.batch import Analysis, Failure, FileOptions, analyze_files
from engine.errors import InputError
from engine.library import bundle
from engine.library.dating import recording_time
from engine.library.library import Library, call_of
from engine.library.originals import identify, in_place, untouched
from engine.schema.records import Original
from engine.sources.files.formats import EXTENSIONS, find_recordings
from engine.sources.files.recording import RecordingError
from models.model import Model


class Status(StrEnum):
    ADDED = "added"
    KNOWN = "already there"
    MOVED = "found again"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    path: Path
    status: Status
    message: str | None = None


class Listener(Protocol):
    def begin(self, files: int) -> None: ...
    def advance(self, files: float) -> None: ...
    def report(self, outcome: Outcome) -> None: ...


@dataclass(frozen=True)
class Request:
    """Stays in the library until its import is finished or abandoned."""

    id: int
    paths: tuple[Path, ...]
    options: FileOptions


def request_import(library: Library, paths: Sequence[Path], options: FileOptions) -> Request:
    whole = tuple(path.resolve() for path in paths)
    text = json.dumps([list(map(str, whole)), astuple(options)])
    with library.database.writing() as sql:
        request_id = sql.execute("INSERT OR REPLACE INTO unfinished_imports (request) VALUES (?)", (text,)).lastrowid
    return Request(request_id or 0, whole, options)


def unfinished_imports(library: Library) -> list[Request]:
    with library.database.reading() as sql:
        rows = [(id_, *json.loads(text)) for id_, text in sql.execute("SELECT * FROM unfinished_imports ORDER BY id")]
    return [Request(id_, tuple(map(Path, paths)), FileOptions(*options)) for id_, paths, options in rows]


def forget_import(library: Library, request: Request) -> None:
    with library.database.writing() as sql:
        sql.execute("DELETE FROM unfinished_imports WHERE id = ?", (request.id,))


def summary(counts: dict[Status, int]) -> str:
    return ", ".join(f"{counts[status]:,} {status}" for status in Status if counts.get(status)) or "no calls"


def run_import(library: Library, request: Request, model: Model, jobs: int, listener: Listener) -> None:
    try:
        paths = list(dict.fromkeys(find_recordings(request.paths, (*EXTENSIONS, bundle.EXTENSION))))
        if not paths:
            raise InputError(f"no recordings in {', '.join(map(str, request.paths))}")
    except InputError:
        forget_import(library, request)
        raise
    listener.begin(len(paths))
    originals: deque[Original] = deque()

    def new_recordings() -> Iterator[Path]:
        for path in paths:
            try:
                if bundle.is_bundle(path):
                    for _, new in bundle.read_bundle(path, library):
                        listener.report(Outcome(path, Status.ADDED if new else Status.KNOWN))
                elif isinstance(found := _look_up(library, path, request.options.rate_hz), Original):
                    originals.append(found)
                    yield path
                    continue
                else:
                    listener.report(Outcome(path, found))
            except RecordingError as error:
                listener.report(Outcome(path, Status.FAILED, error.cause))
            listener.advance(1)

    for analysis in analyze_files(new_recordings(), model, request.options, jobs, listener.advance):
        listener.report(_store(library, analysis, originals.popleft(), model.version))
    forget_import(library, request)


def _look_up(library: Library, path: Path, rate_hz: int | None) -> Status | Original:
    """What became of a file that the library knows; otherwise its identity."""
    if library.database.owns(path):
        # Closing a second descriptor on it would drop SQLite's locks.
        raise RecordingError(path, "it is the library itself")
    call = library.call_from(path)
    if call and call.original and untouched(call.original):
        return Status.KNOWN
    original = identify(path, rate_hz)
    call = library.call_with_uid(original.sha256)
    if call is None or call.original is None:
        return original
    elsewhere = call.original.path != path
    if elsewhere and in_place(call.original):
        return Status.KNOWN
    library.relocate(call.id, replace(original, rate_hz=call.original.rate_hz))
    return Status.MOVED if elsewhere else Status.KNOWN


def _store(library: Library, analysis: Analysis | Failure, original: Original, model_version: str) -> Outcome:
    path = original.path
    if isinstance(analysis, Failure):
        return Outcome(path, Status.FAILED, analysis.cause)
    if not untouched(original):
        return Outcome(path, Status.FAILED, "it is still being written: import it when the recorder has finished")
    recorded_at, dated_by = recording_time(path.stem, analysis.tags, original.modified_ns)
    call = call_of(analysis.timeline, original.sha256, path.name, recorded_at, dated_by, model_version)
    with library.database.writing():
        if library.call_with_uid(call.uid):  # a copy earlier in the batch, or another import at the same time
            return Outcome(path, Status.KNOWN)
        library.add(replace(call, original=original, warning=analysis.warning), analysis.timeline)
    return Outcome(path, Status.ADDED, analysis.warning)
