import os
import sys

import pytest

from app.commands import line_writer
from app.commands.line_writer import LineWriter
from tests.sound import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")


def test_lines_wait_out_a_full_disk_up_to_a_limit_and_then_come_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(line_writer, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(line_writer, "MOST_WAITING_LINES", 3)
    path, troubles = tmp_path / "lines", []
    with open("/dev/full", "w", encoding="ascii") as stream, path.open("w") as roomy:  # noqa: PTH123
        writer = LineWriter(stream, troubles.append)
        for line in ("one", "µ-law", "three", "four"):
            writer.write(line)
        eventually(lambda: len(troubles) == 2)
        os.dup2(roomy.fileno(), stream.fileno())
        eventually(lambda: path.read_text().count("\n") == 3)
        assert writer.close() == 1
    assert path.read_text() == "one\n\\xb5-law\nthree\n"
    assert "No space left on device" in troubles
