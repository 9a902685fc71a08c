"""Listens to a sound card between calls, for the voice that begins the next."""

import numpy as np

from engine.analysis.analyzer import CallAnalyzer
from engine.schema.voices import CallSetup
from engine.units import FRAME_SAMPLES, HOP_SAMPLES, RATE_HZ, Floats, to_samples
from models.model import Model

_LEAD_SAMPLES = 6 * HOP_SAMPLES
_RECENT_SAMPLES = 100 * HOP_SAMPLES
_STIRRING_SAMPLES = 40 * HOP_SAMPLES
_STEADY_RATIO = 1.5  # speech that swings the power by less is too far under the noise to be read
_BLIP_SAMPLES = to_samples(2.5)
_MOST_SAMPLES = to_samples(120)


def _steady(audio: Floats) -> bool:
    """Hiss, hum or zeros. Most of a shift is like this, and telling so costs far less than analysing it."""
    hops = audio[: len(audio) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES, audio.shape[1])
    # Both as it is and with the treble raised, so that neither loud hiss nor loud hum can hide a voice.
    power = np.concatenate([np.square(each).sum(axis=1) for each in (hops, np.diff(hops, axis=1))], axis=1)
    return len(hops) > 1 and bool((power.max(axis=0) <= _STEADY_RATIO * power.min(axis=0)).all())


class OnsetDetector:
    """Finds where speech begins. Its analyzer is thrown away, so a call starts with no evidence but its own."""

    def __init__(self, model: Model, channels: int) -> None:
        self._model, self._setup = model, CallSetup(RATE_HZ, channels)
        self._analyzer: CallAnalyzer | None = None
        self._recent = np.zeros((0, channels), np.float32)
        self._analysed_samples = 0
        self._last_sound: int | None = None
        self._first_word: int | None = None

    @property
    def stirred(self) -> bool:
        """Whether it has heard something that may turn out to be a voice."""
        return self._last_sound is not None

    def stirring(self) -> Floats:
        """The audio that it is still making up its mind about."""
        return self._recent[-min(self._analysed_samples, _STIRRING_SAMPLES) :] if self.stirred else self._recent[:0]

    def hear(self, audio: Floats) -> Floats | None:
        """Once there is a voice, returns all the audio since just before it began."""
        with_lead = np.concatenate([self._recent[-_LEAD_SAMPLES:], audio])
        if not self.stirred and _steady(with_lead):
            self._analyzer, self._recent = None, with_lead
            return None
        self._recent = np.concatenate([self._recent[-_RECENT_SAMPLES:], audio])
        # Coughs that are minutes apart must not add up to a voice, nor may a shift's noise fill the memory.
        stale = self._last_sound is not None and self._analysed_samples - self._last_sound > _BLIP_SAMPLES
        if self._analyzer is None or stale or self._analysed_samples > _MOST_SAMPLES:
            self._analyzer, self._analysed_samples = CallAnalyzer(self._model, self._setup), 0
            self._last_sound = self._first_word = None
            audio = with_lead
        self._analysed_samples += len(audio)
        if not (update := self._analyzer.push(audio)):
            return None
        if len(sounds := np.flatnonzero(update.speech.any(axis=0))):
            self._last_sound = (update.start_frame + int(sounds[-1])) * FRAME_SAMPLES
        if self._first_word is None:
            self._first_word = min((turn.start_sample for turn in update.attributions), default=None)
        if not update.voices:
            return None
        start = (self._first_word or 0) // HOP_SAMPLES * HOP_SAMPLES - _LEAD_SAMPLES
        return self._recent[start - self._analysed_samples :]
