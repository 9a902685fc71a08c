"""What the benchmarks of the operator's window share, and the script that makes its screenshots."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from app.main_window import MainWindow
from app.settings import Settings
from engine.model_file import open_model
from engine.signal.resampler import Resampler
from engine.sources.files.recording import Recording


def choose_platform():
    """A real display if there is one."""
    if not os.environ.get("DISPLAY") and sys.platform == "linux":
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@contextmanager
def open_window(**settings):
    """The real window at 1366×768, with a library and a place of its own."""
    choose_platform()
    application = QApplication.instance() or QApplication([])
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("app.window_geometry._store", lambda: QSettings(f"{folder}/places.ini", QSettings.Format.IniFormat)),
    ):
        window = MainWindow(open_model(), Settings(library_path=Path(folder) / "library.sqlite", **settings))
        window.resize(1366, 768)
        window.show()
        try:
            yield window
        finally:
            window.quit()
            window.session.close()
            application.processEvents()


def run_for(seconds):
    """In Qt's own loop, as the product runs."""
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def run_until(condition):
    while not condition():
        run_for(0.005)


def samples_of(path):
    with Recording(path) as recording:
        return Resampler(recording.rate_hz, 8000).process(
            np.concatenate(list(recording.blocks())).sum(axis=1), last=True
        )
