"""Output for a command that must go on whatever becomes of its standard output and standard error."""

import os
import threading
from collections import deque
from collections.abc import Callable
from typing import TextIO

MOST_WAITING_LINES = 10_000
RETRY_SECONDS = 1.0
_LAST_SECONDS = 2.0


class LineWriter:
    """Writes lines on a thread of its own. While its stream is closed, full or blocked, they wait in memory."""

    def __init__(self, stream: TextIO, on_trouble: Callable[[str], None] = lambda cause: None) -> None:
        """`on_trouble` is told when writing begins to fail, and when the first line has to be dropped."""
        # Unbuffered, because Python would wait for ever at exit to flush a buffer that is blocked.
        self._file = open(stream.fileno(), "wb", buffering=0, closefd=False)  # noqa: SIM115
        self._encoding, self._on_trouble = stream.encoding, on_trouble
        self._waiting: deque[bytes] = deque()
        self._changed = threading.Condition()
        self._dropped = 0
        self._failing = self._closed = False
        threading.Thread(target=self._run, name="output", daemon=True).start()

    def write(self, line: str) -> None:
        """Any thread may call it. It never waits or raises."""
        with self._changed:
            if len(self._waiting) < MOST_WAITING_LINES:
                self._waiting.append((line + os.linesep).encode(self._encoding, "backslashreplace"))
                self._changed.notify_all()
                return
            self._dropped += 1
        if self._dropped == 1:
            self._on_trouble(f"{MOST_WAITING_LINES:,} lines are waiting, so later ones are dropped")

    def close(self) -> int:
        """Waits for as long as lines keep going out. Returns the number of those that never did."""
        with self._changed:
            self._failing = False  # it gets one more try
            self._changed.notify_all()
            while self._waiting and not (self._failing or self._closed) and self._changed.wait(_LAST_SECONDS):
                pass
            self._closed = True
            self._changed.notify_all()
            return self._dropped + len(self._waiting)

    def _run(self) -> None:
        said = False
        while True:
            with self._changed:
                self._changed.wait_for(lambda: not self._failing, RETRY_SECONDS)
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                data = self._waiting[0]
            try:
                written = self._file.write(data) or 0
            except OSError as error:
                written = 0
                if not said:
                    self._on_trouble(error.strerror or str(error))
            said = not written
            with self._changed:
                self._failing = not written
                self._waiting.popleft()
                if written < len(data):
                    self._waiting.appendleft(data[written:])
                self._changed.notify_all()
