"""Runs the benchmarks: `python -m tests.benchmarks [NAME...]`."""

import argparse
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

NAMES = [
    m.name.removeprefix("bench_") for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if "bench_" in m.name
]


def report(name: str) -> None:
    for figure in import_module(f"tests.benchmarks.bench_{name}").measure():
        bars = [
            f"{words} {bar:g}"
            for words, bar in (("at most", figure.at_most), ("at least", figure.at_least))
            if bar is not None
        ]
        verdict = f"  ({', '.join(bars)}: {'met' if figure.met else 'MISSED'})" if bars else ""
        print(f"{name}: {figure.what}: {figure.value:.4g} {figure.unit}{verdict}", flush=True)


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if len(names) == 1:
        report(names[0])
    else:  # a process each, so that none inherits another's memory or imports
        sys.exit(max(subprocess.run([sys.executable, "-m", "tests.benchmarks", name]).returncode for name in names))
