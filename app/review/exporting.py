"""The export formats, as the window and the command line offer them. No Qt."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.errors import InputError
from engine.exports import annotations, tables
from engine.exports.files import make_folder, stem_of, whole_file, whole_text
from engine.library import Library, bundle
from engine.schema.records import Call
from widgets.review.page import call_page
from widgets.review.wording import counted


@dataclass(frozen=True)
class Format:
    title: str
    extension: str
    write_all: Callable[[Path, Library, Iterable[Call]], None] | None = None
    text_of: Callable[[Library, Call], str] | None = None
    """Instead, for a format that has a file for each call."""
    why_not: Callable[[Library, Call], str | None] = lambda *_: None


def _page(library: Library, call: Call) -> str:
    return call_page(call, library.timeline(call.id), library.audit(call.id))


def _bundle(path: Path, library: Library, calls: Iterable[Call]) -> None:
    with whole_file(path) as file:
        bundle.write_bundle(file, library, calls)


FORMATS = {
    "csv": Format("Spreadsheet of calls", ".csv", tables.write_calls),
    "turns": Format("Spreadsheet of turns", ".csv", tables.write_turns),
    "jsonl": Format("JSON Lines", ".jsonl", tables.write_lines),
    "page": Format("Printable page", ".html", text_of=_page),
    "textgrid": Format("Praat TextGrid", ".TextGrid", text_of=annotations.textgrid),
    "audacity": Format("Audacity labels", ".txt", text_of=annotations.audacity_labels),
    "rttm": Format("RTTM", ".rttm", annotations.write_rttm),
    "manifest": Format("Manifest of reviewed calls", ".csv", tables.write_manifest, why_not=tables.why_not_in_manifest),
    "bundle": Format("Bundle for another library", bundle.EXTENSION, _bundle),
    "audit": Format("Audit trail", ".csv", tables.write_audit),
}


def export(
    library: Library,
    name: str,
    call_ids: Sequence[int],
    target: Path,
    overwrite: bool,
    advance: Callable[[float], object] = lambda _: None,
) -> str:
    """Says what was written. A format with a file for each call takes `target` as a folder if there are several."""
    form, written = FORMATS[name], []
    left_out: Counter[str] = Counter()

    def calls() -> Iterator[Call]:
        for call in filter(None, map(library.call, call_ids)):
            if cause := form.why_not(library, call):
                left_out[cause] += 1
            else:
                yield call
                written.append(call.id)
            advance(1)
        if not written:
            raise InputError("no calls to export" + remarks())

    def remarks() -> str:
        return "".join(f"; {count:,} left out: {cause}" for cause, count in left_out.items())

    def free(path: Path) -> Path:
        if library.database.owns(path):
            raise InputError(f"{path} is the library itself")
        if library.call_from(path.absolute()) or library.call_from(path.resolve()):
            raise InputError(f"{path} is the recording of a call, and is never replaced")
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists: choose another name, or replace it with --force")
        return path

    if form.write_all:
        form.write_all(free(target), library, calls())
    elif form.text_of:
        in_folder = len(call_ids) > 1 or target.is_dir()
        for call in calls():
            if in_folder:
                make_folder(target)
            with whole_text(free(target / (stem_of(call) + form.extension) if in_folder else target)) as file:
                file.write(form.text_of(library, call))
    what = "the audit trail" if name == "audit" else counted(len(written))
    # The file's name is left out where it could outlive, in the trail, a deleted call that it names.
    library.record("exported", *((written[0], f"{name}: {target}") if len(written) == 1 else (None, f"{name}: {what}")))
    return f"Exported {what} to {target}{remarks()}"
