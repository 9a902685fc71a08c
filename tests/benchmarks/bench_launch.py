"""From starting the `callerscope` command to a window that has been painted and answers."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from tests.benchmarks.figure import Figure
from tests.desk import choose_platform

RUNS = 7

# The real command, with nothing added but a listener for the first paint.
CHILD = """
import sys
from app import cli
from app.commands import launch

def run_window(arguments, begin, live_sources, real=launch.run_window):
    def watch(window):
        from PySide6.QtCore import QTimer

        def painted(event):
            QTimer.singleShot(0, lambda: (print("usable", flush=True), window.quit()))

        window.bar.paintEvent = painted
        begin(window)
    return real(arguments, watch, live_sources)

launch.run_window = run_window
sys.exit(cli.main([]))
"""


def launch_seconds(environment):
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", CHILD], stdout=subprocess.PIPE, env=environment) as child:
        assert child.stdout.readline().strip() == b"usable"
        seconds = time.perf_counter() - started
        child.communicate()
    return seconds


def measure():
    choose_platform()
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {f"XDG_{kind}_HOME": folder for kind in ("CONFIG", "DATA", "STATE")}
        # An installed product has its bytecode cached, so a first launch that fills the cache is not counted.
        environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        launch_seconds(environment)
        seconds = [launch_seconds(environment) for _ in range(RUNS)]
    yield Figure(f"launch to a usable window, median of {RUNS}", statistics.median(seconds), "s", at_most=1.5)
