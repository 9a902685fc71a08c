"""Speech from ../shared for the accuracy benchmarks. SPLIT=dev is for choosing; the default, test, only reports."""

import os

import soundfile

from engine.training.manifest import read_manifest
from engine.units import to_samples
from tests.support import SHARED

SPLIT = os.environ.get("SPLIT", "test")


def clips():
    return [clip for clip in read_manifest(SHARED / "corpus" / "manifest.csv") if clip.split == SPLIT]


def samples_of(clip):
    start, stop = to_samples(clip.start_seconds), to_samples(clip.end_seconds)
    return soundfile.read(clip.file, start=start, stop=stop, dtype="float32")[0]
