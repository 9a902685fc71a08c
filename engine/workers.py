"""Child processes: a pool that does one job for many items, and single children that exchange messages.

Every child leaves Ctrl+C and a closed terminal to its parent, and ends when its parent does, however that dies.
pebble is imported late, because it loads asyncio and a command with one file to read starts no child.
"""

import atexit
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import count, cycle, islice
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from engine.progress import ProgressReport

Item = TypeVar("Item")
Value = TypeVar("Value")

QUEUED_PER_WORKER = 32
_REPORT_SECONDS = 0.1
_LAG_SECONDS = 1.0  # for pebble to say why a worker has gone
_MOST_TRIES = 10
_ORPHAN_SECONDS = 2.0  # for a child to tidy up after its parent has died
_WINDOWS_IDLE_PRIORITY = 0x40
_CAN_FORK = sys.platform == "linux"
_CHILD_PREFIX = "child-"
_child_numbers = count()


class WorkerLost(StrEnum):
    """Stands in for a result when the process that was working on it had to be given up."""

    CRASHED = "crashed"
    TIMED_OUT = "timed out"


class Stopped(BaseException):
    """Raised in a child whose parent has asked it to stop, or has gone. Left uncaught, it ends the child quietly."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_in_workers(
    job: Callable[[Item], Value],
    items: Iterable[Item],
    workers: int,
    *,
    timeout_seconds: float | None = None,
    fork: bool = False,
    while_waiting: Callable[[], object] = lambda: None,
) -> Generator[Value | WorkerLost, None, None]:
    """`job(item)` for each item, in order. A crash or a time-out costs only its own item; an exception is raised here.

    `job` goes to each worker once, so it can carry a model. No more than `QUEUED_PER_WORKER` items for each worker
    are taken ahead. With `fork`, workers on Linux are ready at once, where fresh ones spend half a second on imports;
    it is unsafe in a process that runs Qt or PyTorch. `while_waiting` is called about ten times a second.
    """
    items, pool = iter(items), _Pool(job, workers, timeout_seconds, fork)
    try:
        while True:
            for item in islice(items, workers * QUEUED_PER_WORKER - len(pool.queued)):
                pool.add(item)
            if not pool.queued:
                return
            yield pool.next_result(while_waiting)
    finally:
        pool.stop()


@dataclass
class _Task:
    item: Any
    slot: int
    future: futures.Future[Any]


class _Pool:
    """pebble's pool, and a watch for what it misses: a worker that dies before pebble has noted which item it took.

    pebble then waits for that item for ever, blames the one before, or gives up on all of them.
    """

    def __init__(self, job: Callable[[Any], Any], workers: int, timeout_seconds: float | None, fork: bool) -> None:
        from pebble import ProcessPool

        self.queued: deque[_Task] = deque()
        self._busy_pids = multiprocessing.RawArray("q", workers * QUEUED_PER_WORKER)  # by slot; 0 when nobody is on it
        self._slots, self._timeout_seconds = cycle(range(len(self._busy_pids))), timeout_seconds
        self._new_pool = partial(ProcessPool, workers, 0, _start_worker, (job, self._busy_pids), _context(fork))
        self._pool = self._new_pool()

    def add(self, item: Any) -> None:
        slot = next(self._slots)
        self.queued.append(_Task(item, slot, self._schedule(item, slot)))

    def next_result(self, while_waiting: Callable[[], object]) -> Any:
        task = self.queued[0]
        for _ in range(_MOST_TRIES):
            self._wait_for(task, while_waiting)
            if (result := _result_of(task.future)) is not WorkerLost.CRASHED or self._busy_pids[task.slot]:
                break
            task.future = self._schedule(task.item, task.slot)  # its worker had finished it, and died on the next
        self.queued.popleft()
        return result

    def stop(self) -> None:
        self._pool.stop()
        self._pool.join()

    def _wait_for(self, task: _Task, while_waiting: Callable[[], object]) -> None:
        unexplained_restarts = 0
        while not _has_answer(task.future):
            if not self._pool.active:
                unexplained_restarts += not self._restart()
                if unexplained_restarts == _MOST_TRIES:
                    raise futures.BrokenExecutor("the worker processes cannot be started")
            seemed_dead = self._worker_died(task)
            finished = futures.wait([task.future], _LAG_SECONDS if seemed_dead else _REPORT_SECONDS).done
            if seemed_dead and not finished and self._worker_died(task):
                task.future = _crashed()
            while_waiting()

    def _schedule(self, item: Any, slot: int) -> futures.Future[Any]:
        self._busy_pids[slot] = 0
        try:
            return self._pool.schedule(_work_on, (item, slot), timeout=self._timeout_seconds)
        except RuntimeError:  # it has given up, and will be restarted
            return futures.Future()

    def _worker_died(self, task: _Task) -> bool:
        pid = self._busy_pids[task.slot]
        gone = pid != 0 and all(child.pid != pid for child in multiprocessing.active_children())
        return gone and self._busy_pids[task.slot] == pid  # it may have finished and moved on meanwhile

    def _restart(self) -> bool:
        """Says whether any item was found to have crashed. The other unanswered ones are tried again."""
        unanswered = [(task, self._worker_died(task)) for task in self.queued if not _has_answer(task.future)]
        self.stop()
        self._pool = self._new_pool()
        for task, died in unanswered:
            task.future = _crashed() if died else self._schedule(task.item, task.slot)
        return any(died for _, died in unanswered)


def _crashed() -> futures.Future[Any]:
    future: futures.Future[Any] = futures.Future()
    future.set_result(WorkerLost.CRASHED)
    return future


def _has_answer(future: futures.Future[Any]) -> bool:
    return future.done() and not isinstance(future.exception(), futures.BrokenExecutor)


class Parent:
    """A child's end of the link to the process that started it."""

    def __init__(self, inbox: Connection, outbox: Connection) -> None:
        self._inbox, self._outbox = inbox, outbox
        self._next_report = 0.0

    def send(self, message: Any) -> None:
        """Waits while the parent is behind with reading. One thread at a time."""
        try:
            self._outbox.send(message)
        except OSError:
            raise Stopped from None

    def receive(self) -> Any:
        """Waits for a message. After the last one that was sent before `Child.ask_to_stop`, raises `Stopped`."""
        try:
            return self._inbox.recv()
        except (EOFError, OSError):
            raise Stopped from None

    def progress(self, stage: str, done: float, total: int) -> None:
        """A `Progress` for a child that is sent no messages: sends `ProgressReport`s, and raises `Stopped` if asked."""
        if time.monotonic() >= self._next_report:
            with suppress(BrokenPipeError):  # how Windows says that the pipe is closed
                if not self._inbox.poll():
                    self.send(ProgressReport(stage, done, total))
                    self._next_report = time.monotonic() + _REPORT_SECONDS
                    return
            raise Stopped


class Child:
    """Runs `function(parent, *arguments)` in a fresh process, where `parent` is a `Parent`.

    It ignores SIGTERM too, so that its parent can end it in good order. One thread may send while another reads.
    Arguments beyond some 50 kB keep the constructor waiting until the new interpreter has started.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any, low_priority: bool = False) -> None:
        from pebble import concurrent

        context = _context(fork=False)
        self._name = f"{_CHILD_PREFIX}{next(_child_numbers)}"
        self._inbox, its_outbox = context.Pipe(duplex=False)
        its_inbox, self._outbox = context.Pipe(duplex=False)
        self._closing = threading.Lock()
        # Pickled apart, so that the child lowers its priority before it imports what the function needs.
        task = pickle.dumps((function, arguments))
        start = concurrent.process(name=self._name, context=context)(_run_child)  # type: ignore[call-overload]
        with its_inbox, its_outbox:
            self._future = start(task, its_inbox, its_outbox, low_priority)

    @property
    def pid(self) -> int | None:
        """None once it has ended."""
        process = self._process()
        return process.pid if process else None

    def send(self, message: Any) -> None:
        """A child that has ended, or been asked to, gets nothing."""
        with suppress(OSError):
            self._outbox.send(message)

    def messages(self) -> Iterator[Any]:
        """What the child sends, until it ends. Keep reading: the child waits when the pipe is full."""
        with suppress(EOFError, OSError):
            while True:
                yield self._inbox.recv()

    def result(self) -> Any:
        """Waits for the function's value, or raises what it raised. None if it was `Stopped`; else a `WorkerLost`."""
        return _result_of(self._future)

    def ask_to_stop(self) -> None:
        with self._closing:  # two threads may ask at once, and a descriptor must be closed only once
            self._outbox.close()

    def stop(self, grace_seconds: float = 0.0) -> None:
        """Asks it to stop, kills it if it has not within the time, and returns when it has gone."""
        self.ask_to_stop()
        if futures.wait([self._future], grace_seconds).not_done:
            self.kill()

    def kill(self) -> None:
        """Returns when it has gone. Unlike `stop`, this is safe while another thread is sending."""
        if process := self._process():
            process.kill()
        futures.wait([self._future])

    def _process(self) -> multiprocessing.process.BaseProcess | None:
        """By its name, since pebble does not hand it over."""
        return next((each for each in multiprocessing.active_children() if each.name == self._name), None)


@atexit.register
def _kill_children() -> None:
    """Runs before multiprocessing's own exit handler, which would send SIGTERM and wait for ever."""
    for process in multiprocessing.active_children():
        if process.name.startswith(_CHILD_PREFIX):
            process.kill()


def _context(fork: bool) -> Any:
    # Or a fresh interpreter would look for its first modules in whatever folder the user happens to be in.
    os.environ["PYTHONSAFEPATH"] = "1"
    return multiprocessing.get_context("fork" if fork and _CAN_FORK else "spawn")


def _result_of(future: futures.Future[Value]) -> Value | WorkerLost:
    from pebble import ProcessExpired

    try:
        return future.result()
    except ProcessExpired:
        return WorkerLost.CRASHED
    except TimeoutError:
        return WorkerLost.TIMED_OUT


if _CAN_FORK:
    # Collecting an inherited FFmpeg filter would wait for ever on threads that the fork left behind.
    os.register_at_fork(after_in_child=gc.freeze)

_job: Callable[[Any], Any]
_busy_pids: Any


def _start_worker(job: Callable[[Any], Any], busy_pids: Any) -> None:
    global _job, _busy_pids
    _job, _busy_pids = job, busy_pids
    # pebble's own handler is Python code, which cannot run while Praat or a decoder hangs.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _follow_parent(grace_seconds=0)


def _work_on(item: Any, slot: int) -> Any:
    _busy_pids[slot] = os.getpid()
    try:
        return _job(item)
    finally:
        _busy_pids[slot] = 0


def _run_child(task: bytes, inbox: Connection, outbox: Connection, low_priority: bool) -> Any:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _follow_parent(_ORPHAN_SECONDS)
    multiprocessing.current_process().daemon = False  # lets it start workers of its own
    if low_priority:
        _lower_priority()
    function, arguments = pickle.loads(task)
    try:
        with suppress(Stopped):
            return function(Parent(inbox, outbox), *arguments)
    finally:
        parent = multiprocessing.parent_process()
        if parent and not parent.is_alive():  # pebble would print a traceback, for nobody takes the result
            os._exit(1)


def _lower_priority() -> None:
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _WINDOWS_IDLE_PRIORITY)
    else:
        os.nice(19)


def _follow_parent(grace_seconds: float) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            time.sleep(grace_seconds)
            os._exit(1)

    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
