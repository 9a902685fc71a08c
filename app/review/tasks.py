"""What a `ProcessJob` runs in its own process. No Qt."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from engine.exports.formats import ExportOutcome, export
from engine.library import Library
from engine.library.importing import Importer
from engine.library.outcomes import ImportOutcome
from engine.library.pending import PendingImport
from engine.progress import Progress
from engine.schema.location import Location
from engine.schema.words import WordsOptions
from engine.sources.files.options import FileOptions
from engine.workers import usable_cores
from models.model import Model


def with_library(location: Location | None, task: Callable[[Library, Progress], Any], progress: Progress) -> Any:
    with Library(location) as library:
        return task(library, progress)


def import_task(pending: PendingImport, model: Model, library: Library, progress: Progress) -> list[ImportOutcome]:
    importer = Importer(library, model, max(1, usable_cores() - 1), progress)
    importer.run(pending)
    return importer.outcomes


def analyse_again_task(
    call_ids: Sequence[int], options: FileOptions, keep_sides: bool, model: Model, library: Library, progress: Progress
) -> list[ImportOutcome]:
    importer = Importer(library, model, progress=progress)
    importer.analyse_again(call_ids, options, keep_sides)
    return importer.outcomes


def transcribe_task(
    call_id: int, options: WordsOptions, model: Model, library: Library, progress: Progress
) -> list[ImportOutcome]:
    importer = Importer(library, model, max(1, usable_cores() - 1), progress)
    importer.transcribe(call_id, options)
    return importer.outcomes


def export_task(
    name: str, call_ids: Sequence[int], target: Path, library: Library, progress: Progress, **details: Any
) -> ExportOutcome:
    # The file dialog has asked before replacing a file, but not about the files in a folder.
    return export(library, name, call_ids, target, not target.is_dir(), progress, **details)
