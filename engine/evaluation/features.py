"""The papers' features, from the product's own signal chain."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from engine.progress import Progress
from engine.signal.cepstra import Cepstra
from engine.signal.chain import whole_hops
from engine.signal.pitch import PitchTracker
from engine.signal.spectrum import Spectrum
from engine.signal.speech import SpeechDetector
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
    power = Spectrum().process(line)
    speech, level_db, _ = SpeechDetector().process(power)
    contours = {
        step: PitchTracker(step / 1000).process(line, speech)[np.repeat(speech, FRAME_MS // step)] for step in steps_ms
    }
    halves = np.pad(np.abs(line).reshape(-1, FRAME_SAMPLES // 2).max(axis=1), (_PITCH_LAG_STEPS + 1, 0))
    # Over two steps, so that the lowest voice has a whole period in each.
    peaks = np.maximum(halves[:-1], halves[1:])[:-_PITCH_LAG_STEPS]
    cepstra = Cepstra(COEFFICIENTS).process(power)
    return Utterance(cepstra[speech], level_db[speech], peaks[np.repeat(speech, 2)], contours)


def pooled(utterances: Sequence[Utterance]) -> Utterance:
    """One after another, without pitch."""
    parts = zip(*((each.cepstra, each.level_db, each.peaks) for each in utterances), strict=True)
    cepstra, level_db, peaks = map(np.concatenate, parts)
    return Utterance(cepstra, level_db, peaks)


class _Extraction:
    def __init__(self, steps_ms: Mapping[Clip, set[int]]) -> None:
        self._steps_ms = steps_ms

    def __call__(self, excerpt: Excerpt, model: Model) -> Utterance:
        return utterance_of(excerpt.callers_speech(model), self._steps_ms[excerpt.clip])


def extract(corpus: Corpus, steps_ms: Mapping[Clip, set[int]], progress: Progress) -> dict[Clip, Utterance]:
    """Each clip once, with pitch at the steps that any experiment wants of it."""
    clips = list(steps_ms)
    return dict(zip(clips, corpus.map(_Extraction(steps_ms), clips, "features", progress), strict=True))
