"""Work that must not hold up the window: short tasks on a thread, long ones in a process."""

import json
import logging
import pickle
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, QProcess, Qt, Signal

from engine.errors import InputError

_STOP_MILLISECONDS = 1500

_log = logging.getLogger(__name__)


class Helper(QObject):
    """One thread. Only the latest task matters: an earlier one is skipped, or its result dropped."""

    _done = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, "review")
        self._latest: Future[Any] | None = None
        self._done.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._latest is not None

    def run(
        self, task: Callable[[], Any], then: Callable[[Any], object], failed: Callable[[Exception], object]
    ) -> None:
        """`then` or `failed` is called on the window's thread."""
        self.drop()
        self._latest, self._then, self._failed = self._thread.submit(task), then, failed
        self._latest.add_done_callback(self._done.emit)

    def drop(self) -> None:
        latest, self._latest = self._latest, None
        if latest:
            latest.cancel()

    def _deliver(self, future: Future[Any]) -> None:
        if future is not self._latest:
            return
        self._latest = None
        try:
            result = future.result()
        except Exception as error:
            if not isinstance(error, InputError):
                _log.exception("A review task failed")
            self._failed(error)
        else:
            self._then(result)

    def shutdown(self) -> None:
        self.drop()
        self._thread.shutdown()


class Job(QObject):
    """A task from `app.review.tasks`, in a process of low priority."""

    progressed = Signal(float, int)
    finished = Signal(str)

    def __init__(self, parent: QObject, task: Callable[..., str]) -> None:
        super().__init__(parent)
        self.problems: list[tuple[str, str, bool]] = []
        """Path, message, and whether the file failed."""
        self.cancelled = False
        self._outcome = "Stopped unexpectedly. What was already saved is safe."
        self.process = QProcess(self)
        self.process.setProcessChannelMode(QProcess.ProcessChannelMode.ForwardedErrorChannel)
        self.process.readyReadStandardOutput.connect(self._read)
        self.process.finished.connect(lambda: self.finished.emit(self._outcome))
        self.process.errorOccurred.connect(self._check_started, Qt.ConnectionType.QueuedConnection)
        self.process.start(sys.executable, ["-P", "-m", "app.review.job_process"])
        packed = pickle.dumps(task)
        self.process.write(b"%d\n%b" % (len(packed), packed))

    def _check_started(self) -> None:
        if self.process.error() is QProcess.ProcessError.FailedToStart:
            self.finished.emit(f"Could not start: {self.process.errorString()}")

    def _read(self) -> None:
        while self.process.canReadLine():
            kind, *values = json.loads(bytes(self.process.readLine().data()))
            if kind == "problem":
                self.problems.append((values[0], values[1], values[2]))
            elif kind == "finished":
                self._outcome = values[0]
            elif not self.cancelled:
                self.process.write(b".")
                self.progressed.emit(*values)

    def cancel(self) -> None:
        self.cancelled, self._outcome = True, "Cancelled. What was already finished is kept."
        self.process.closeWriteChannel()

    def shutdown(self) -> None:
        self.blockSignals(True)
        self.cancel()
        if not self.process.waitForFinished(_STOP_MILLISECONDS):
            self.process.kill()
            self.process.waitForFinished()
