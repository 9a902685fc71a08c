"""Fuzzes one parser with Atheris: `python -m tests.engine.sources.telephony.fuzz PARSER [SECONDS]`."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["engine.sources.telephony"]):
    from tests.engine.sources.telephony.checks import NEXT, PARSERS

HANG_SECONDS = 1.0


def fuzz(name, seconds):
    """Counts CPU time, so that a busy machine neither cuts the run short nor looks like a hang."""
    check, seeds = PARSERS[name]
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
    (folder / "corpus").mkdir()
    for index, seed in enumerate(seeds):
        (folder / "corpus" / str(index)).write_bytes(seed)
    (folder / "words").write_text('"' + "".join(f"\\x{byte:02x}" for byte in NEXT) + '"\n')
    began, runs, slowest = time.process_time(), 0, 0.0

    def run_one(data):
        nonlocal runs, slowest
        start = time.process_time()
        check(data)
        end = time.process_time()
        runs, slowest = runs + 1, max(slowest, end - start)
        assert slowest < HANG_SECONDS, "this input is too slow"
        if end - began >= seconds:
            print(
                f"{name}: {runs} inputs in {seconds:g} s of CPU, no failure, slowest {slowest * 1000:.0f} ms",
                flush=True,
            )
            os._exit(0)  # libFuzzer takes any other way out for a crash

    options = [f"-dict={folder}/words", f"-artifact_prefix={folder}/", "-max_len=8192", "-timeout=300"]
    atheris.Setup([sys.argv[0], *options, str(folder / "corpus")], run_one)
    atheris.Fuzz()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=PARSERS)
    parser.add_argument("seconds", type=float, nargs="?", default=600)
    arguments = parser.parse_args()
    fuzz(arguments.parser, arguments.seconds)
