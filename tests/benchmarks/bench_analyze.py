"""`callerscope analyze`, from start to exit: one short file, a folder of them, and long recordings."""

import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks.figure import Figure
from tests.benchmarks.recordings import long_call
from tests.review_support import COMMAND, save_many
from tests.support import speech

_FILES = 600


def _command(*arguments):
    return [*COMMAND, "analyze", "--format", "jsonl", *map(str, arguments)]


def _seconds(*arguments):
    started = time.perf_counter()
    subprocess.run(_command(*arguments), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def _peak_mib(path):
    process, peak = psutil.Popen(_command(path), stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    assert process.returncode == 0
    return peak / 2**20


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "calls")
        first, *_ = save_many(folder, speech("woman")[:40_000], _FILES)
        yield Figure("one 5 s file, median of 7", statistics.median(_seconds(first) for _ in range(7)), "s", at_most=1)
        one, two = (_seconds(folder, "--jobs", jobs) for jobs in (1, 2))
        yield Figure(f"{_FILES} files of 5 s on one core", _FILES / one, "files/s")
        yield Figure("the same on two cores", one / two, "times as fast", at_least=1.7)
        short, long = (_peak_mib(long_call(Path(scratch, "long.wav"), minutes)) for minutes in (6, 60))
        yield Figure("peak memory, one hour", long, "MiB", at_most=300)
        yield Figure("more than for six minutes", long - short, "MiB", at_most=40)
