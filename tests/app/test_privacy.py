import os
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.parametrize("command", [["analyze", "tests/speech/man.opus"], ["doctor"]])
def test_no_library_queues_telemetry(private_home, command):
    """onnxruntime keeps a device id and a queue of events under the home folder, except where CI is set."""
    kept = ("HOME", "PATH", "SYSTEMROOT", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name in kept or name.startswith("XDG_")}
    subprocess.run([sys.executable, "-m", "app", *command], cwd=ROOT, env=environment, check=True, capture_output=True)
    assert not list(private_home.rglob("*onnxruntime*"))
