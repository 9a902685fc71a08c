"""The papers' features, from the product's own signal chain."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from engine.progress import Progress
from engine.signal.cepstra import mel_cepstra
from engine.signal.chain import whole_hops
from engine.signal.pitch import track_pitch
from engine.signal.spectrum import power_spectra
from engine.signal.speech import detect_speech
from engine.signal.telephone import telephone_band
from engine.training.corpus import Corpus, Excerpt
from engine.training.manifest import Clip
from engine.units import FRAME_SAMPLES, Floats
from models.model import Model
from models.published.scorer import COEFFICIENTS, FRAME_MS, Utterance

# Praat's pieces end where the audio does, so a pitch value describes the signal this many 10 ms steps before it.
_PITCH_LAG_STEPS = 2


def utterance_of(samples: Floats, steps_ms: Iterable[int]) -> Utterance:
    """Speech is found by energy alone, as in the papers, so nothing here depends on a model."""
    line = whole_hops(telephone_band(samples))
    power = power_spectra(line)
    speech, level_db, _ = detect_speech(power)
    contours = {
        step: track_pitch(line, speech, None, step / 1000)[np.repeat(speech, FRAME_MS // step)] for step in steps_ms
    }
    halves = np.pad(np.abs(line).reshape(-1, FRAME_SAMPLES // 2).max(axis=1), (_PITCH_LAG_STEPS + 1, 0))
    # Over two steps, so that the lowest voice has a whole period in each.
    peaks = np.maximum(halves[:-1], halves[1:])[:-_PITCH_LAG_STEPS]
    cepstra = mel_cepstra(power, count=COEFFICIENTS)
    return Utterance(cepstra[speech], level_db[speech], peaks[np.repeat(speech, 2)], contours)


def pooled(utterances: Sequence[Utterance]) -> Utterance:
    """The utterances joined end to end, without their pitch."""
    parts = zip(*((each.cepstra, each.level_db, each.peaks) for each in utterances), strict=True)
    cepstra, level_db, peaks = map(np.concatenate, parts)
    return Utterance(cepstra, level_db, peaks)


def _extract_one(steps_ms: Mapping[Clip, set[int]], excerpt: Excerpt, model: Model) -> Utterance:
    return utterance_of(excerpt.callers_speech(model), steps_ms[excerpt.clip])


def extract(corpus: Corpus, steps_ms: Mapping[Clip, set[int]], progress: Progress) -> dict[Clip, Utterance]:
    """Each clip once, with pitch at the steps that any experiment wants of it."""
    clips = list(steps_ms)
    return dict(zip(clips, corpus.map(partial(_extract_one, steps_ms), clips, "features", progress), strict=True))
