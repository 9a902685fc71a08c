"""What tests and benchmarks share."""

import os
from functools import cache
from pathlib import Path

import pytest
import soundfile

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")

_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
MEDIA_PORTS = f"{22000 + 100 * _WORKER}-{22099 + 100 * _WORKER}"
"""For this process alone, so that one test's last packets never reach another's call."""


@cache
def speech(name):
    """Clean synthetic speech at 8 kHz: `woman`, `man`, `other_woman` or `other_man`."""
    samples = soundfile.read(ROOT / "tests" / "speech" / f"{name}.opus", dtype="float32")[0]
    samples.flags.writeable = False
    return samples
