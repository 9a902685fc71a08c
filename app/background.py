"""Work that must not hold up the window: short tasks on a thread, long ones in a process."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from engine.errors import InputError
from engine.library import Library
from engine.schema.location import DatabaseUrl, Location
from engine.workers import Child, Parent, WorkerLost

OnResult = Callable[[Any], object]
OnError = Callable[[Exception], object]

_STOP_SECONDS, _PAINT_SECONDS = 1.5, 0.08
_QUEUED = Qt.ConnectionType.QueuedConnection

_log = logging.getLogger(__name__)


def ignore(_: object) -> None:
    """For a result or an error that nobody needs."""


class TaskThread(QObject):
    """Does tasks in the order given. `then` or `failed` is called on the window's thread."""

    _done = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, "review")
        self._waiting: dict[Future[Any], tuple[OnResult, OnError]] = {}
        self._closed = False
        self._done.connect(self._deliver, _QUEUED)

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def run(self, task: Callable[[], Any], then: OnResult, failed: OnError) -> Future[Any] | None:
        if self._closed:
            return None
        future = self._thread.submit(task)
        self._waiting[future] = (then, failed)
        future.add_done_callback(self._announce)
        return future

    def _announce(self, future: Future[Any]) -> None:
        if not self._closed:  # or Qt may have deleted this object
            self._done.emit(future)

    def drop(self, *futures: Future[Any] | None) -> None:
        """Skips these tasks, or all of them. One that has begun is finished, but nobody hears of it."""
        for future in futures or list(self._waiting):
            if future and self._waiting.pop(future, None):
                future.cancel()

    def _deliver(self, future: Future[Any]) -> None:
        if future not in self._waiting:
            return
        then, failed = self._waiting.pop(future)
        try:
            result = future.result()
        except Exception as error:
            if not isinstance(error, InputError):
                _log.exception("A review task failed")
            failed(error)
        else:
            then(result)

    def detach(self) -> None:
        """Tasks that have not been dropped go on, since they may be saving something, but nobody hears of them."""
        self._closed = True
        self._waiting.clear()
        self._thread.shutdown(wait=False)

    def shutdown(self) -> None:
        self.detach()
        self._thread.shutdown()


class LibraryThread(TaskThread):
    """A task thread with a connection of its own to the library, which it opens for its first task.

    A server has few connections for all its desks, so one to a server is given up after each task unless it is `held`.
    """

    def __init__(self, parent: QObject, location: Location | None, held: bool = False) -> None:
        super().__init__(parent)
        self._location, self._held = location, held or not isinstance(location, DatabaseUrl)
        self._library: Library | None = None

    def ask(self, task: Callable[[Library], Any], then: OnResult, failed: OnError) -> Future[Any] | None:
        def with_library() -> Any:
            self._library = self._library or Library(self._location)
            try:
                return task(self._library)
            finally:
                if not self._held:
                    self._close()

        return self.run(with_library, then, failed)

    def detach(self) -> None:
        self.run(self._close, ignore, ignore)
        super().detach()

    def _close(self) -> None:
        if self._library:
            self._library.close()
            self._library = None


class ProcessJob(QObject):
    """Runs `task(progress)` in a process of low priority, so that a live call keeps the processor."""

    progressed = Signal(float, int)
    succeeded = Signal(object)
    """With what the task returned."""
    stopped = Signal(str)
    """Instead, with a sentence that says why."""
    _ended = Signal(object, str)

    def __init__(self, parent: QObject, task: Callable[..., Any]) -> None:
        super().__init__(parent)
        self.child: Child | None = None
        self._cancelled, self._started = False, threading.Event()
        self._ended.connect(self._end, _QUEUED)
        self._thread = threading.Thread(target=self._follow, args=(task,), name="job", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def _follow(self, task: Callable[..., Any]) -> None:
        result, cause = None, "Stopped unexpectedly. What was already saved is safe."
        # Starting a child keeps the interpreter busy. A window drawing its banner meanwhile would wait at every cell.
        time.sleep(_PAINT_SECONDS)
        try:
            try:
                self.child = Child(_run_task, task, low_priority=True)
            finally:
                self._started.set()
            if self._cancelled:
                self.child.ask_to_stop()
            for report in self.child.messages():
                self.progressed.emit(report.done, report.total)
            result = self.child.result()
        except InputError as error:
            cause = f"Stopped: {error}"
        except Exception:
            _log.exception("A job failed")
        self._ended.emit(None if isinstance(result, WorkerLost) else result, cause)

    def _end(self, result: object, cause: str) -> None:
        self._thread.join()
        if result is None:
            self.stopped.emit("Cancelled. What was already saved is kept." if self._cancelled else cause)
        else:
            self.succeeded.emit(result)

    def cancel(self) -> None:
        self._cancelled = True
        if self.child:
            self.child.ask_to_stop()

    def shutdown(self) -> None:
        self.blockSignals(True)
        self.cancel()
        self._started.wait()
        if self.child:
            self.child.stop(_STOP_SECONDS)
        self._thread.join()


def _run_task(parent: Parent, task: Callable[..., Any]) -> Any:
    try:
        return task(parent.progress)
    except InputError as error:
        raise InputError(str(error)) from None  # a subclass may not survive pickling
