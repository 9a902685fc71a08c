"""All six of the papers' experiments on ../shared/corpus. This takes about ten minutes."""

import contextlib
import subprocess
import sys
import time

import psutil

from tests.benchmarks.figure import Figure
from tests.support import SHARED

MANIFEST = SHARED / "corpus" / "manifest.csv"


def cost_of(*words, output=subprocess.DEVNULL):
    """A command's wall and CPU seconds, and the peak memory of all its processes together, in GB."""
    start, peak, before = time.perf_counter(), 0, psutil.Process().cpu_times()
    command = psutil.Popen([sys.executable, "-m", "app", *map(str, words)], stdout=output)
    while command.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (command, *command.children(recursive=True))))
        time.sleep(0.2)
    assert command.returncode == 0
    after = psutil.Process().cpu_times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, cpu, peak / 1e9


def measure():
    if MANIFEST.exists():
        wall, cpu, peak = cost_of("evaluate", MANIFEST, "all")
        yield Figure("all six, start to exit", wall / 60, "min", at_most=30)
        yield Figure("all six, CPU", cpu / 60, "min")
        yield Figure("all six, peak memory of all processes", peak, "GB", at_most=4)
