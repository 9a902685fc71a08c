"""The contour against speech resynthesised with a known f0, and against Praat on the full band of real speech."""

import numpy as np
import parselmouth

from engine.model_file import open_model
from engine.signal.telephone import telephone_band
from engine.training.codecs import through_wav_coding
from engine.training.vocoder import revoiced
from engine.units import FRAME_SECONDS, RATE_HZ
from tests.benchmarks.corpus import clips, samples_of
from tests.benchmarks.figure import Figure
from tests.calls import timeline_of

CLIPS = 150
DELAY_SECONDS = 0.03  # two band filters, and where Praat's windows lie in a hop


def compared(samples, seconds, true_hz, model):
    """Counts of frames that are voiced, found, and found over 20% off."""
    line = through_wav_coding(0.5 * telephone_band(samples / np.abs(samples).max()), "ULAW")
    found_hz = timeline_of(line, model).pitch_hz[0]
    nearest = np.rint((np.arange(len(found_hz)) * FRAME_SECONDS - DELAY_SECONDS - seconds[0]) / 0.01).astype(int)
    true_hz = true_hz[np.clip(nearest, 0, len(true_hz) - 1)]
    both = (true_hz > 0) & (found_hz > 0)
    return np.array([(true_hz > 0).sum(), both.sum(), (np.abs(found_hz[both] / true_hz[both] - 1) > 0.2).sum()])


def measure():
    model, rng, calm = open_model(), np.random.default_rng(0), [clip for clip in clips() if not clip.emotion]
    known, real = np.zeros(3), np.zeros(3)
    for index, centre_hz in zip(rng.permutation(len(calm))[:CLIPS], np.geomspace(70, 600, CLIPS), strict=True):
        samples = samples_of(calm[index])
        pitch = parselmouth.Sound(samples, RATE_HZ).to_pitch(0.01, 65, 600)
        seconds, praat_hz = pitch.xs(), pitch.selected_array["frequency"]
        voiced, each = praat_hz > 0, np.arange(len(samples)) / RATE_HZ
        new_hz = np.clip(centre_hz * np.exp(0.1 * np.sin(2 * np.pi * 1.5 * each + index)), 70, 600)
        breath = 0.15 * np.diff(rng.standard_normal(len(samples) + 1))
        spoken = revoiced(samples, np.median(praat_hz[voiced]), new_hz, np.interp(each, seconds, voiced), breath)
        known += compared(spoken, seconds, voiced * np.interp(seconds, each, new_hz), model)
        real += compared(samples, seconds, praat_hz, model)
    yield Figure("gross errors, known f0", 100 * known[2] / known[1], "%", at_most=3)
    yield Figure("voiced frames kept, known f0", 100 * known[1] / known[0], "%", at_least=85)
    yield Figure("gross disagreements with full-band Praat, real speech", 100 * real[2] / real[1], "%")
    yield Figure("voiced frames kept, real speech", 100 * real[1] / real[0], "%")
