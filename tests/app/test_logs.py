import logging
import sys
import threading
from pathlib import Path

import pytest

from app import logs


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    handlers = []
    yield lambda: handlers.append(logs.start_logging())
    for handler in handlers:
        logging.getLogger().removeHandler(handler)
        handler.close()


def test_no_number_name_or_file_name_gets_in(start):
    start()
    secret = "Jane Doe +441632960961.wav"
    logging.getLogger("engine.service").warning("Could not read %s", secret)
    logging.getLogger("asyncio").error(f"from {secret}")
    thread = threading.Thread(target=Path(secret).read_bytes, name=secret)
    thread.start()
    thread.join()
    text = logs.log_path().read_text()
    assert "Could not read" in text and "FileNotFoundError" in text and "in read_bytes" in text
    assert not any(part in text for part in ("Jane", "441632", ".wav", "/", "\\"))


def test_the_log_rotates(start, monkeypatch):
    monkeypatch.setattr(logs, "MOST_BYTES", 500)
    start()
    for _ in range(100):
        logging.getLogger("app").info("The window opened")
    sizes = [path.stat().st_size for path in logs.log_path().parent.iterdir()]
    assert len(sizes) == logs.OLD_FILES + 1 and max(sizes) <= 500
