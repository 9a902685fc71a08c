"""The demo's own library."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QObject

from app.background import ProcessJob
from engine.sample_library import fill_sample_library
from models.model import Model


class SampleLibrary:
    """A library of demo calls, filled in the background, in a temporary folder until `close`."""

    def __init__(self, parent: QObject, model: Model) -> None:
        self._folder = TemporaryDirectory(prefix="callerscope-demo-", ignore_cleanup_errors=True)
        self.path = Path(self._folder.name) / "sample.sqlite"
        self.job = ProcessJob(parent, partial(fill_sample_library, self.path, model))
        self.job.start()

    def close(self) -> None:
        self.job.shutdown()
        self._folder.cleanup()
