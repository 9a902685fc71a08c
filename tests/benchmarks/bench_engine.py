"""The whole analysis of a long recording, against Praat's pitch pass alone on the same audio."""

import tempfile
import time
from pathlib import Path

import numpy as np
import parselmouth
import soundfile

from engine.analysis.offline import analyze_blocks
from engine.model_file import open_model
from engine.schema.voices import CallSetup
from engine.sources.files.recording import Recording
from engine.units import RATE_HZ
from tests.benchmarks.figure import Figure
from tests.calls import conversation
from tests.support import speech

SECONDS, BRIEF_SECONDS = 300, 20


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def measure():
    model = open_model()

    def analyse(path):
        with Recording(path) as recording:
            analyze_blocks(recording.blocks(), model, CallSetup(recording.rate_hz)).result()

    two_voices = conversation(speech("woman"), speech("man"), turns=8).sum(axis=1)
    for name, samples in (("one voice, no pauses", speech("other_man")), ("two voices", two_voices)):
        samples = np.resize(samples, SECONDS * RATE_HZ) + np.random.default_rng(0).normal(0, 1e-3, SECONDS * RATE_HZ)
        sound = parselmouth.Sound(samples, RATE_HZ)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "call.wav"
            soundfile.write(path, samples, RATE_HZ, subtype="ULAW")
            runs = [
                (cpu_seconds(lambda p=path: analyse(p)), cpu_seconds(lambda s=sound: s.to_pitch(0.01, 65, 600)))
                for _ in range(3)
            ]
        ours, praat = np.min(runs, axis=0)
        yield Figure(f"CPU against Praat's pitch pass, {name}", ours / praat, "times", at_most=2.5)
        yield Figure(f"speed on one core, {name}", SECONDS / ours, "times real time")
    brief = two_voices[: BRIEF_SECONDS * RATE_HZ]
    ours = min(cpu_seconds(lambda: analyze_blocks([brief], model, CallSetup(RATE_HZ))) for _ in range(5))
    yield Figure("speed on one core, a call that the encoder hears whole", BRIEF_SECONDS / ours, "times real time")
