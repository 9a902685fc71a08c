"""The slowest message for each text parser: a run of one character, near the size limit, at each place in a good one.

A fuzzer's inputs are short, so it misses cost that grows faster than the input.
"""

import re
import time

from tests.benchmarks.figure import Figure
from tests.engine.sources.telephony.checks import PARSERS

RUN_BYTES = 30_000
RUNS = (b" ", b"a", b"1", b";", b'"', b"<", b"\\", b"/", b":", b"\r\n ")


def _seconds(check, data):
    started = time.process_time()
    check(data)
    return time.process_time() - started


def measure():
    for name in ("sip", "sdp", "metadata"):
        check, seeds = PARSERS[name]
        seed = seeds[1]
        places = [word.start() for word in re.finditer(rb"\b", seed[:600])]
        slowest = max(
            _seconds(check, seed[:at] + run * (RUN_BYTES // len(run)) + ending + seed[at:])
            for at in places
            for run in RUNS
            for ending in (b"", b"\x80\r\n")
        )
        yield Figure(f"slowest {name} message", 1000 * slowest, "ms", at_most=250)
