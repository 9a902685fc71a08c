"""Importing, analysing again and exporting from the window: choosing, progress, cancelling and what came of it."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.background import LibraryThread, OnResult, ProcessJob, ignore
from app.dialogs.host import DialogHost
from app.dialogs.list_dialog import ListDialog
from app.review.tasks import analyse_again_task, export_task, import_task, transcribe_task, with_library
from engine.exports.files import stem_of
from engine.exports.formats import FORMATS, ExportOutcome
from engine.library import bundle
from engine.library.outcomes import ImportOutcome, ImportStatus, summary
from engine.library.pending import ImportOptions, PendingImport, forget_import, pending_imports, request_import
from engine.schema.codec import legible
from engine.schema.location import Location
from engine.schema.record import CallRecord
from engine.schema.voices import Sides
from engine.schema.wording import counted
from engine.schema.words import WordsOptions
from engine.sources.files.audio_file import MOST_CHANNELS
from engine.sources.files.formats import needs_rate
from engine.sources.files.options import FileOptions
from engine.sources.files.scan import out_path_of
from models.model import Model
from widgets.controls import NamedActions, pop_up
from widgets.forms import unlabelled_drop_down
from widgets.review.banner import Banner
from widgets.review.call_table import CallIds

_RATES = {rate_hz: f"{rate_hz} Hz" for rate_hz in (6000, 8000, 11025, 16000, 22050, 32000, 44100, 48000)}
_CHANNELS = {count: counted(count, "channel") for count in range(1, MOST_CHANNELS + 1)}


def _problem_words(outcome: ImportOutcome) -> str | None:
    """The engine's own words for these two name options of the command line."""
    if outcome.needs_rate or outcome.needs_channels:
        return f"it does not store its {'sample rate' if outcome.needs_rate else 'number of channels'}"
    return outcome.message


class LibraryJobs(QObject):
    """Runs one kind of long job on the library, one at a time, with a banner that says how it is going."""

    changed = Signal()

    def __init__(self, doing: str, dialogs: DialogHost, location: Location | None) -> None:
        super().__init__(dialogs.owner)
        self.banner = Banner(doing)
        self.job: ProcessJob | None = None
        self._doing, self._dialogs, self._location = doing, dialogs, location

    @property
    def busy(self) -> bool:
        return self.job is not None

    def _run(self, task: Callable[..., Any], succeeded: OnResult, stopped: Callable[[str], object]) -> None:
        def end(then: OnResult, result: object) -> None:
            self.job = None
            job.deleteLater()
            self.changed.emit()
            then(result)

        self.job = job = ProcessJob(self, partial(with_library, self._location, task))
        self.banner.say("", {"Cancel": self.cancel}, None)
        self.banner.show_progress(f"{self._doing}…", None)
        job.progressed.connect(self._show_progress)
        job.succeeded.connect(partial(end, succeeded))
        job.stopped.connect(partial(end, stopped))
        job.start()

    def _show_progress(self, done: float, total: int) -> None:
        place = f" {min(int(done + 1e-6) + 1, total):,} of {total:,}" if total > 1 else "…"
        self.banner.show_progress(self._doing + place, done / max(total, 1))

    def _details(self, outcomes: Sequence[ImportOutcome], say_again: Callable[[], object]) -> NamedActions:
        """A button that lists the problems, if there were any."""
        lines = [legible(f"{each.path}: {_problem_words(each)}") for each in outcomes if each.message]

        def show() -> None:
            say_again()
            self._dialogs.show(ListDialog(self._dialogs.owner, "What could not be read in full", lines))

        return {"Details": show} if lines else {}

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def shutdown(self) -> None:
        if self.job:
            self.job.shutdown()


class Imports(LibraryJobs):
    """Imports recordings and bundles, in the order asked, and asks for what a file does not say."""

    def __init__(self, dialogs: DialogHost, location: Location | None, model: Model) -> None:
        super().__init__("Importing", dialogs, location)
        self.options = FileOptions()
        self._model, self._thread = model, LibraryThread(self, location)
        self._waiting: deque[PendingImport] = deque()
        self._outcomes: list[ImportOutcome] = []
        self._sentences: list[str] = []
        self._last_options = ImportOptions()
        self._thread.ask(pending_imports, self._offer_to_resume, ignore)  # the list reports a bad library

    @property
    def busy(self) -> bool:
        return super().busy or self._thread.busy

    def _offer_to_resume(self, pending: list[PendingImport]) -> None:
        if pending:
            choices = {"Resume": partial(self._enqueue, pending), "Discard": partial(self._forget, pending)}
            self.banner.say(legible(f"The import of {pending[0].paths[0]} has not finished."), choices, "Later")

    def offer(self, below: QWidget) -> None:
        def files() -> None:
            self._dialogs.choose_recordings(
                "Import recordings or a bundle", self.add, bundle_extension=bundle.EXTENSION
            )

        folder = partial(self._dialogs.choose_folder, "Import a folder", self.add)
        pop_up(below, {"&Recordings or a bundle…": files, "A whole &folder…": folder})

    def add(self, paths: Sequence[Path], options: ImportOptions | None = None) -> None:
        options = options or ImportOptions(self.options)
        self._thread.ask(
            lambda library: [request_import(library, paths, options)],
            self._enqueue,
            lambda error: self.banner.say(f"Nothing was imported: {error}"),
        )

    def _enqueue(self, pending: Sequence[PendingImport]) -> None:
        self._waiting += pending
        if self.job is None:
            self._outcomes, self._sentences = [], []
            self._start_next()

    def _start_next(self) -> None:
        if self._waiting:
            self._run(partial(import_task, self._waiting[0], self._model), self._succeeded, self._ended)
        else:
            self._conclude()

    def _succeeded(self, outcomes: list[ImportOutcome]) -> None:
        self._outcomes += outcomes
        self._ended(f"Import finished: {summary(outcomes)}.")

    def _ended(self, sentence: str) -> None:
        self._last_options = self._waiting.popleft().options
        self._sentences.append(legible(sentence))
        self._start_next()

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self._forget([*self._waiting])
            self._waiting = deque([self._waiting[0]])

    def _forget(self, pending: Sequence[PendingImport]) -> None:
        for each in pending:
            self._thread.ask(partial(forget_import, pending=each), ignore, lambda e: self.banner.say(str(e)))

    def _conclude(self) -> None:
        said, choices = " ".join(self._sentences), dict(self._details(self._outcomes, self._conclude))
        if paths := [each.path for each in self._outcomes if each.needs_rate]:
            question = f"No sample rate is stored in {counted(len(paths), 'file')}, and a guess would shift the pitch."
            self._ask_for("rate_hz", {None: "Sample rate", **_RATES}, paths, f"{said} {question}", choices)
        elif paths := [each.path for each in self._outcomes if each.needs_channels]:
            question = f"The number of channels is not stored in {counted(len(paths), 'file')}."
            self._ask_for("channels", {None: "Channels", **_CHANNELS}, paths, f"{said} {question}", choices)
        else:
            if paths := [each.path for each in self._outcomes if each.status is ImportStatus.DELETED]:
                restoring = replace(self._last_options, restore_deleted=True)
                choices["Import deleted calls too"] = lambda: self.add(_with_partners(paths), restoring)
            self.banner.say(said, choices)

    def _ask_for(
        self, option: str, values: dict[Any, str], paths: list[Path], words: str, choices: NamedActions
    ) -> None:
        field, options = unlabelled_drop_down(values[None], values), self._last_options

        def import_again() -> None:
            self.add(_with_partners(paths), replace(options, files=replace(options.files, **{option: field.entered})))

        self.banner.say(words, {"Import": import_again, **choices}, fields=[field])
        confirm = self.banner.buttons["Import"]
        confirm.setEnabled(False)
        field.currentIndexChanged.connect(lambda: confirm.setEnabled(field.entered is not None))

    def shutdown(self) -> None:
        """An import that is cut short here is offered again at the next start."""
        super().shutdown()
        self._thread.shutdown()


def _with_partners(paths: Sequence[Path]) -> list[Path]:
    """An outcome names only the -in file of a pair."""
    partners = (partner for path in paths if (partner := out_path_of(path)) and partner.exists())
    return [*dict.fromkeys([*paths, *partners])]


class Reanalyses(LibraryJobs):
    """Analyses calls again with the window's model, and keeps what people said of them."""

    def __init__(self, dialogs: DialogHost, location: Location | None, model: Model) -> None:
        super().__init__("Analysing", dialogs, location)
        self.options = FileOptions()
        self._model = model

    def offer(self, call_ids: CallIds, only: CallRecord | None) -> None:
        """`only` is the call, if there is just one."""
        if self.job or not len(call_ids):
            return
        setup = only.analysis.setup if only else None
        channels = setup.channels if setup else 2
        places: dict[FileOptions | None, str] = {
            None: "Caller’s side as before",
            FileOptions(): "Caller’s side not known",
            **{FileOptions(caller_channel=n): f"Caller on channel {n + 1}" for n in range(channels) if channels > 1},
            FileOptions(sides=Sides.CALLER_ONLY): "Only the caller is heard",
            FileOptions(sides=Sides.BOTH): "Both sides are heard",
        }
        sides, rates = (
            unlabelled_drop_down("The caller’s side", places),
            unlabelled_drop_down("Sample rate", {None: "Rate as before", **_RATES}),
        )
        headerless = only is None or any(needs_rate(original.path) for original in only.originals)

        def start() -> None:
            options = replace(sides.entered or self.options, rate_hz=rates.entered, whisper=self.options.whisper)
            task = partial(analyse_again_task, call_ids.tolist(), options, sides.entered is None, self._model)
            self._run(task, self._conclude, self.banner.say)

        what = f"call {only.id}" if only else counted(len(call_ids))
        question = f"Analyse {what} again with model {self._model.version}? Answers and notes are kept."
        self.banner.say(question, {"Analyse": start}, "Cancel", [sides, rates] if headerless else [sides])
        self.banner.buttons["Analyse"].setFocus()

    def transcribe(self, call_id: int, options: WordsOptions) -> None:
        if self.job is None:
            self._run(partial(transcribe_task, call_id, options, self._model), self._conclude, self.banner.say)

    def _conclude(self, outcomes: list[ImportOutcome]) -> None:
        choices = self._details(outcomes, partial(self._conclude, outcomes))
        self.banner.say(f"Finished: {summary(outcomes)}.", choices)
        if not choices:
            self.banner.fade()


class Exports(LibraryJobs):
    """Writes calls to a file or a folder."""

    def __init__(self, dialogs: DialogHost, location: Location | None) -> None:
        super().__init__("Exporting", dialogs, location)

    def offer(
        self,
        below: QWidget,
        call_ids: CallIds,
        only: CallRecord | None,
        heading: str,
        about: str = "",
        span: tuple[float, float] | None = None,
    ) -> None:
        """`about` says how the calls were chosen, and `span` is the open call's selection."""
        if self.job:
            return
        unavailable = {"srt", "vtt"} if only and not only.has_words else set()
        unavailable |= {"audio"} if only and not only.has_audio else set()
        choices = {}
        if span and "audio" not in unavailable:
            choices["Audio of the selection…"] = partial(self.choose, "audio", call_ids, only, span=span)
        for name, form in FORMATS.items():
            if name == "audit" or (len(call_ids) and name not in unavailable):
                choices[f"{form.title}…"] = partial(self.choose, name, call_ids, only, about=about)
        pop_up(below, choices, heading)

    def choose(self, name: str, call_ids: CallIds, only: CallRecord | None, **details: Any) -> None:
        form = FORMATS[name]

        def start(paths: list[Path]) -> None:
            task = partial(export_task, name, [] if name == "audit" else call_ids.tolist(), paths[0], **details)
            self._run(task, self._conclude, lambda cause: self.banner.say(legible(cause)))

        if form.per_call and len(call_ids) > 1:
            self._dialogs.choose_folder("Choose a folder for the files, one for each call", start)
        else:
            stem = name if name in ("turns", "manifest", "audit", "report") else "calls"
            stem = stem_of(only) if only and name != "audit" else stem
            stem += "-selection" if details.get("span") else ""
            self._dialogs.choose_where_to_save(f"Export: {form.title}", start, stem + form.extension)

    def _conclude(self, outcome: ExportOutcome) -> None:
        self.banner.say(legible(f"{outcome}."))
        if not outcome.remarks:
            self.banner.fade()
