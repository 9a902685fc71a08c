"""The export formats, as the window and the command line offer them."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine.errors import InputError
from engine.exports import annotations, audio, manifest, page, report, subtitles, tables
from engine.exports.files import ExportFiles, stem_of
from engine.library import DamagedCall, Library, bundle
from engine.progress import Progress, tracked, unreported
from engine.schema.record import CallRecord
from engine.schema.wording import counted, span_words


class AlreadyExists(InputError):
    """An export would replace a file, and was not told that it may."""


@dataclass(frozen=True)
class ExportFormat:
    """One kind of file that calls can be written to."""

    title: str
    extension: str
    write_all: Callable[[ExportFiles, Path, Library, Iterable[CallRecord]], None] | None = None
    text_of: Callable[[Library, CallRecord], str] | None = None
    """Instead, for a format that has a file for each call."""
    why_not: Callable[[Library, CallRecord], str | None] = lambda *_: None
    needs_timeline: bool = False

    @property
    def per_call(self) -> bool:
        return self.text_of is not None or self is FORMATS["audio"]


@dataclass(frozen=True)
class ExportOutcome:
    """What an export wrote, and what it left out."""

    what: str
    target: Path
    left_out: dict[str, int]
    """Counts, by cause."""
    damaged_ids: tuple[int, ...]

    @property
    def remarks(self) -> str:
        remarks = [f"; {count:,} left out: {cause}" for cause, count in self.left_out.items()]
        if self.damaged_ids:
            numbers = ", ".join(map(str, self.damaged_ids[:10])) + (", …" if len(self.damaged_ids) > 10 else "")
            remarks.append(f"; {len(self.damaged_ids):,} left out: damaged in the library (call {numbers})")
        return "".join(remarks)

    def __str__(self) -> str:
        return f"Exported {self.what} to {self.target}{self.remarks}"


def _write_bundle(files: ExportFiles, path: Path, library: Library, calls: Iterable[CallRecord]) -> None:
    with files.binary(path) as file:
        bundle.write_bundle(file, library, calls)


FORMATS = {
    "csv": ExportFormat("Spreadsheet of calls", ".csv", tables.write_calls),
    "turns": ExportFormat("Spreadsheet of turns", ".csv", tables.write_turns),
    "jsonl": ExportFormat("JSON Lines", ".jsonl", tables.write_lines),
    "page": ExportFormat("Printable page", ".html", text_of=page.call_page, needs_timeline=True),
    "report": ExportFormat("Report for a manager", ".pdf"),
    "audio": ExportFormat("Audio", ".wav", why_not=audio.why_not),
    "srt": ExportFormat("Words as SRT subtitles", ".srt", text_of=subtitles.srt, why_not=subtitles.why_not),
    "vtt": ExportFormat("Words as WebVTT subtitles", ".vtt", text_of=subtitles.webvtt, why_not=subtitles.why_not),
    "textgrid": ExportFormat("Praat TextGrid", ".TextGrid", text_of=annotations.textgrid, needs_timeline=True),
    "audacity": ExportFormat("Audacity labels", ".txt", text_of=annotations.audacity_labels),
    "rttm": ExportFormat("RTTM", ".rttm", annotations.write_rttm),
    "manifest": ExportFormat("Manifest of reviewed calls", ".csv", manifest.write_manifest, why_not=manifest.why_not),
    "bundle": ExportFormat(
        "Bundle for another library", bundle.EXTENSION, _write_bundle, None, bundle.why_not_in_bundle, True
    ),
    "audit": ExportFormat("Audit trail", ".csv", tables.write_audit),
}


def _check_free(library: Library, overwrite: bool, path: Path) -> None:
    if library.database.owns(path):
        raise InputError(f"{path} is the library itself")
    if library.id_from(path.absolute()) or library.id_from(Path(os.path.realpath(path))):
        raise InputError(f"{path} is the recording of a call, and is never replaced")
    if path.is_dir():
        raise InputError(f"{path} is a folder: name a file")
    if path.exists() and not overwrite:
        raise AlreadyExists(f"{path} already exists: choose another name")


def export(
    library: Library,
    name: str,
    call_ids: Sequence[int],
    target: Path,
    overwrite: bool,
    progress: Progress = unreported,
    *,
    about: str = "",
    span: tuple[float, float] | None = None,
) -> ExportOutcome:
    """Nothing appears until the export is in the audit trail.

    A format with a file for each call takes `target` as a folder if there are several. `about` tells a report's
    readers how the calls were chosen. `span` limits audio to a stretch, in seconds.
    """
    form, left_out = FORMATS[name], Counter[str]()
    written: list[int] = []
    damaged: list[int] = []

    def calls() -> Generator[CallRecord, None, None]:
        for call_id in tracked(call_ids, "exporting", progress):
            with library.database.reading():  # so that nobody deletes the call half way
                try:
                    if (call := library.call(call_id)) and form.needs_timeline:
                        library.timeline(call_id)
                    if call and call.has_words:
                        library.transcript(call)
                except DamagedCall:
                    damaged.append(call_id)
                    continue
                if call and (cause := form.why_not(library, call)):
                    left_out[cause] += 1
                elif call:
                    yield call
                    written.append(call_id)

    with ExportFiles(partial(_check_free, library, overwrite)) as files, closing(calls()) as readable:
        if name == "report":
            report.write_report(about, files, target, library, readable)
        elif form.write_all:
            form.write_all(files, target, library, readable)
        else:
            if in_folder := len(call_ids) > 1 or target.is_dir():
                files.make_folder(target)
            for call in readable:
                with files.binary(target / (stem_of(call) + form.extension) if in_folder else target) as file:
                    if form.text_of:
                        file.write(form.text_of(library, call).encode(errors="replace"))
                    else:
                        audio.write_audio(file, library, call, span)
        what = "the audit trail" if name == "audit" else counted(len(written))
        outcome = ExportOutcome(what, target, left_out, tuple(damaged))
        if not written and name != "audit":
            raise InputError(f"no calls to export{outcome.remarks}")
        # The file's name is left out where it could outlive, in the trail, a deleted call that it names.
        with library.database.writing():
            if name == "audio":
                for call_id in written:
                    detail = f"{span_words(span) if span else 'all of it'}: {target}" if library.call(call_id) else ""
                    library.add_to_audit("audio saved", call_id, detail)
            else:
                only = written[0] if len(written) == 1 and library.call(written[0]) else None
                library.add_to_audit("exported", only, f"{name}: {target if only else what}")
        files.publish()
    return outcome
