"""The log: it rotates, and by construction it holds no audio, telephone numbers or names, not even of files."""

import logging
import sys
import threading
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

import platformdirs

MOST_BYTES = 512 * 1024
OLD_FILES = 3
_OWN_PACKAGES = ("app", "engine", "models", "widgets")


def log_path() -> Path:
    return platformdirs.user_log_path("callerscope", appauthor=False) / "callerscope.log"


class DiscreetFormatter(logging.Formatter):
    """Only fixed words from our own source get through: no arguments, and no exception's message."""

    def format(self, record: logging.LogRecord) -> str:
        own = record.name.partition(".")[0] in _OWN_PACKAGES and isinstance(record.msg, str)
        words = record.msg if own else f"(a message from {record.module}:{record.lineno})"
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {words}"]
        error = record.exc_info[1] if record.exc_info else None
        for _ in range(5):
            if error is None:
                break
            lines.append(f"  {type(error).__module__}.{type(error).__qualname__}")
            for frame, line in traceback.walk_tb(error.__traceback__):
                # By module, because a path would hold the user's name.
                lines.append(f"    {frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_name}")
            error = error.__cause__ or error.__context__
        return "\n".join(lines)


def start_logging() -> logging.Handler:
    """Also logs exceptions that nothing caught. A folder that cannot be written must not keep the product shut."""
    handler: logging.Handler
    try:
        log_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_path(), maxBytes=MOST_BYTES, backupCount=OLD_FILES, encoding="utf-8")
    except OSError:
        handler = logging.StreamHandler()
    handler.setFormatter(DiscreetFormatter())
    logging.getLogger().addHandler(handler)
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)

    def uncaught(error: BaseException | None) -> None:
        logging.getLogger(__name__).error("Uncaught exception", exc_info=error)
        traceback.print_exception(error)

    sys.excepthook = lambda kind, error, trace: uncaught(error)
    threading.excepthook = lambda caught: uncaught(caught.exc_value)
    return handler
