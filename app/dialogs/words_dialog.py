"""Installs the speech model from the window."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QFileDialog, QProgressBar, QWidget

from app.background import ProcessJob
from engine.schema.wording import WORDS_OFFER
from engine.words.install import DEFAULT_SIZE, DOWNLOAD_MEGABYTES, install
from engine.words.installed import installed_model
from widgets.controls import button, plain_label
from widgets.forms import browse
from widgets.layouts import DIALOG_MARGINS, column, row

_ABOUT = (
    "It is OpenAI’s Whisper, and runs on this computer. Fetching it from Hugging Face "
    f"({DOWNLOAD_MEGABYTES[DEFAULT_SIZE]} MB) is the only time that Callerscope uses the internet. "
    "With no internet, choose a folder that holds a copy."
)


class WordsDialog(QDialog):
    """Downloads the speech model or takes it from a folder. Closing it cancels the work."""

    installed = Signal()

    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Language and words")
        self.setMinimumWidth(540)
        self.job: ProcessJob | None = None
        name = installed_model()
        self.status = plain_label(f"{name} is installed." if name else WORDS_OFFER, "heading", wrap=True)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedHeight(8)
        self.bar.hide()
        self.download = button("&Download and install", partial(self.start, DEFAULT_SIZE), "primary")
        self.browse, self.leave = button("From a &folder…", self._choose_folder), button("Close", self.reject)
        buttons = row(None, self.leave, self.browse, self.download)
        about = plain_label(_ABOUT, "muted", wrap=True)
        self.setLayout(column(self.status, about, self.bar, None, buttons, spacing=12, margins=DIALOG_MARGINS))

    def _choose_folder(self) -> None:
        browse(self, "The folder with the model", QFileDialog.FileMode.Directory, lambda name: self.start(Path(name)))

    def start(self, source: str | Path) -> None:
        self.job = job = ProcessJob(self, partial(install, source))
        job.progressed.connect(self._show_progress)
        job.succeeded.connect(self._succeeded)
        job.stopped.connect(self._end)
        self._show_progress(0, 0)
        self._show_state()
        job.start()

    def _show_progress(self, done: float, total: int) -> None:
        self.status.setText(f"Downloading: {done:,.0f} of {total:,} MB" if total else "Preparing…")
        self.bar.setRange(0, total)
        self.bar.setValue(round(done))

    def _show_state(self) -> None:
        self.bar.setVisible(bool(self.job))
        self.download.setEnabled(not self.job)
        self.browse.setEnabled(not self.job)
        self.leave.setText("Cancel" if self.job else "Close")

    def _succeeded(self, name: str) -> None:
        self._end(f"{name} is installed.")
        self.installed.emit()

    def _end(self, sentence: str) -> None:
        self.job = None
        self.status.setText(sentence)
        self._show_state()
        self.leave.setFocus()

    def done(self, result: int) -> None:
        if self.job:
            self.job.shutdown()
            self._end("Cancelled.")
        super().done(result)
