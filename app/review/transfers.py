"""Imports and exports from the window: choosing files, progress, cancelling and what came of it."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from app.review.background import Job
from app.review.dialogs import Dialogs, pop_up
from app.review.exporting import FORMATS
from app.review.tasks import export_task, import_task
from engine.batch import FileOptions
from engine.errors import InputError
from engine.exports.files import stem_of
from engine.library import Library
from engine.library.importing import Request, forget_import, request_import, unfinished_imports
from engine.library.packing import legible
from engine.sources.files.formats import needs_rate
from models.model import Model
from widgets.review.banner import Banner
from widgets.review.call_table import Ids
from widgets.review.wording import counted

_RATES_HZ = (6000, 8000, 11025, 16000, 22050, 32000, 44100, 48000)


class Imports(QObject):
    """One at a time, in the order asked."""

    changed = Signal()

    def __init__(self, dialogs: Dialogs, library: Library, model: Model) -> None:
        super().__init__(dialogs.parent)
        self.banner = Banner("Import")
        self.options = FileOptions()
        self.job: Job | None = None
        self._dialogs, self._library, self._model = dialogs, library, model
        self._waiting: deque[Request] = deque()
        self._outcomes: list[str] = []
        self._problems: list[tuple[str, str, bool]] = []
        if unfinished := unfinished_imports(library):
            choices = {"Resume": partial(self._enqueue, unfinished), "Discard": partial(self._forget, unfinished)}
            self.banner.say(legible(f"The import of {unfinished[0].paths[0]} has not finished."), choices, "Later")

    def offer(self, below: QWidget) -> None:
        modes, choose = QFileDialog.FileMode, self._dialogs.choose
        choices: dict[str, Callable[[], object]] = {
            "&Recordings or a bundle…": partial(choose, "Import recordings or a bundle", modes.ExistingFiles, self.add),
            "A whole &folder…": partial(choose, "Import a folder", modes.Directory, self.add),
        }
        pop_up(below, choices)

    def add(self, paths: Sequence[Path], rate_hz: int | None = None) -> None:
        try:
            self._enqueue([request_import(self._library, paths, replace(self.options, rate_hz=rate_hz))])
        except InputError as error:
            self.banner.say(f"Nothing was imported: {error}")

    def _enqueue(self, requests: Sequence[Request]) -> None:
        self._waiting += requests
        if self.job is None:
            self._outcomes, self._problems = [], []
            self._start()

    def _start(self) -> None:
        self.job = job = Job(self, partial(import_task, self._library.path, self._waiting[0], self._model))
        self.banner.say("", {"Cancel": self.cancel}, None)
        self.banner.show_progress("Looking for recordings…", None)
        job.progressed.connect(self._show_progress)
        job.finished.connect(partial(self._finish, job))

    def _show_progress(self, done: float, total: int) -> None:
        self.banner.show_progress(f"Importing file {min(int(done + 1e-6) + 1, total):,} of {total:,}", done / total)

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self._forget([*self._waiting])
            self._waiting = deque([self._waiting[0]])

    def _forget(self, requests: Sequence[Request]) -> None:
        try:
            for request in requests:
                forget_import(self._library, request)
        except InputError as error:
            self.banner.say(str(error))

    def _finish(self, job: Job, outcome: str) -> None:
        self.job = None
        job.deleteLater()
        self._waiting.popleft()
        self._outcomes.append(outcome)
        self._problems += job.problems
        self.changed.emit()
        if self._waiting:
            self._start()
        else:
            self._conclude(" ".join(self._outcomes))

    def _conclude(self, outcome: str) -> None:
        rateless = [
            Path(path)
            for path, text, failed in self._problems
            if failed and needs_rate(Path(path)) and "--rate" in text
        ]
        lines = [
            legible(f"{path}: {text}").replace("give it with --rate", "choose it") for path, text, _ in self._problems
        ]

        def details() -> None:
            self._conclude(outcome)
            self._dialogs.list_lines("Files that could not be read in full", lines)

        choices: dict[str, Callable[[], object]] = {"Details": details} if lines else {}
        if not rateless:
            self.banner.say(outcome, choices)
            return
        rates = QComboBox(placeholderText="Sample rate")
        rates.setAccessibleName("Sample rate")
        rates.addItems([f"{rate} Hz" for rate in _RATES_HZ])
        choices = {"Import": lambda: self.add(rateless, _RATES_HZ[rates.currentIndex()]), **choices}
        question = f"No sample rate is stored in {counted(len(rateless), 'file')}, and a guess would shift the pitch."
        self.banner.say(f"{outcome} {question}", choices, field=rates)
        confirm = self.banner.buttons["Import"]
        confirm.setEnabled(False)
        rates.currentIndexChanged.connect(lambda: confirm.setEnabled(True))


class Exports(QObject):
    def __init__(self, dialogs: Dialogs, library: Library) -> None:
        super().__init__(dialogs.parent)
        self.banner = Banner("Export")
        self.job: Job | None = None
        self._dialogs, self._library = dialogs, library

    def offer(self, below: QWidget, call_ids: Ids, heading: str) -> None:
        if self.job is None:
            names = [name for name in FORMATS if len(call_ids) or name == "audit"]
            pop_up(below, {f"{FORMATS[name].title}…": partial(self._choose, name, call_ids) for name in names}, heading)

    def _choose(self, name: str, call_ids: Ids) -> None:
        form, modes = FORMATS[name], QFileDialog.FileMode
        only = self._library.call(call_ids[0]) if len(call_ids) == 1 and name != "audit" else None

        def start(paths: list[Path]) -> None:
            self.job = job = Job(self, partial(export_task, self._library.path, name, call_ids, paths[0]))
            self.banner.say("", {"Cancel": job.cancel}, None)
            self.banner.show_progress("Exporting…", None)
            job.progressed.connect(lambda done, total: self.banner.show_progress("Exporting…", done / max(total, 1)))
            job.finished.connect(partial(self._finish, job))

        if form.text_of and only is None:
            self._dialogs.choose("Choose a folder for the files, one for each call", modes.Directory, start)
        else:
            stem = stem_of(only) if only else name if name in ("turns", "manifest", "audit") else "calls"
            self._dialogs.choose(f"Export: {form.title}", modes.AnyFile, start, stem + form.extension)

    def _finish(self, job: Job, outcome: str) -> None:
        self.job = None
        job.deleteLater()
        self.banner.say(legible(outcome).replace(", or replace it with --force", ""))
        if outcome.startswith("Exported") and "left out" not in outcome:
            self.banner.fade()
