"""The process that does an import or an export for the window, so that a live call keeps the processor and the GIL.

It reads a pickled task from standard input and reports in JSON lines. The window answers each `progress` with a
byte; closing the pipe instead, or dying, stops the task cleanly.
"""

import json
import os
import pickle
import sys
import time
from typing import Any

_REPORT_SECONDS = 0.1
_IDLE_PRIORITY_CLASS = 0x40


class Cancelled(BaseException):
    pass


class Reporter:
    def __init__(self) -> None:
        self._total, self._done, self._due = 0, 0.0, 0.0

    def send(self, kind: str, *values: Any) -> None:
        try:
            print(json.dumps([kind, *values]), flush=True)
        except OSError:
            raise Cancelled from None

    def begin(self, files: int) -> None:
        self._total = files
        self.advance(0)

    def advance(self, files: float) -> None:
        self._done += files
        if time.monotonic() >= self._due:
            self.send("progress", self._done, self._total)
            if not sys.stdin.buffer.read(1):
                raise Cancelled
            self._due = time.monotonic() + _REPORT_SECONDS


def main() -> None:
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _IDLE_PRIORITY_CLASS)
    else:
        os.nice(19)
    from engine.errors import InputError

    reporter = Reporter()
    task = pickle.loads(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())))
    try:
        reporter.send("finished", task(reporter))
    except InputError as error:
        reporter.send("finished", f"Stopped: {error}")
    except Cancelled:
        return


if __name__ == "__main__":
    main()
