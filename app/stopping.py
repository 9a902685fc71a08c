"""The ways in which the system asks a program to stop: signals, and on Windows the closing of its console."""

import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_CONSOLE_ENDS = (2, 5, 6)  # CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT and CTRL_SHUTDOWN_EVENT
_CONSOLE_SECONDS = 4.5  # Windows allows five


@contextmanager
def on_stop_request(stop: Callable[[], object]) -> Iterator[None]:
    """Calls `stop` instead of dying. It may be called on any thread, or in the middle of anything, and must not wait.

    Tidy up inside the block: with its console closed, Windows ends the process as soon as the block is left.
    """
    finished = threading.Event()
    with ExitStack() as undo:
        for number in (getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)):
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves SIGHUP
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: stop()))
        if sys.platform == "win32":
            handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(console_handler(stop, finished))
            set_handler: Any = ctypes.windll.kernel32.SetConsoleCtrlHandler
            set_handler(handler, True)
            undo.callback(set_handler, handler, False)
        undo.callback(finished.set)
        yield


def console_handler(stop: Callable[[], object], finished: threading.Event) -> Callable[[int], bool]:
    """Windows calls it on a thread of its own, and ends the process when it returns."""

    def handle(event: int) -> bool:
        if event in _CONSOLE_ENDS:
            stop()
            finished.wait(_CONSOLE_SECONDS)
        return event in _CONSOLE_ENDS

    return handle
