"""What tests and benchmarks share."""

from functools import cache
from pathlib import Path

import pytest
import soundfile

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


@cache
def speech(name):
    """Clean synthetic speech at 8 kHz: `woman`, `man`, `other_woman` or `other_man`."""
    samples = soundfile.read(ROOT / "tests" / "speech" / f"{name}.opus", dtype="float32")[0]
    samples.flags.writeable = False
    return samples
