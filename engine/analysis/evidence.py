"""Running statistics of a voice, and what the three scorers make of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.signal.chain import Frames
from engine.units import FRAME_SECONDS, Floats
from models.classes import NOT_SPEECH
from models.fusion import ENOUGH_SECONDS, context_of
from models.ivector import BackgroundModel
from models.model import Model
from models.network import Network
from models.probability import Array, softmax
from models.same_voice import sketch

_FRAMES, _VOICED, _PITCH_HZ, _ATTENTION, _FEATURES = range(5)


def summands(frames: Frames) -> Floats:
    """For each frame, the numbers whose sums are `Evidence.sums`."""
    rows = np.empty((len(frames.speech), _FEATURES + frames.features.shape[1]), np.float32)
    rows[:, _FRAMES] = 1
    rows[:, _VOICED] = frames.pitch_hz > 0
    rows[:, _PITCH_HZ] = np.fmax(frames.pitch_hz, 0)
    rows[:, _ATTENTION] = frames.attention
    np.multiply(frames.features, frames.attention[:, None], out=rows[:, _FEATURES:])
    return rows


@dataclass(frozen=True, eq=False)
class Evidence:
    """Adds up, and stays the same size however long the voice speaks."""

    sums: Array
    baum_welch: Array

    @classmethod
    def of(cls, rows: Floats, cepstra: Floats, background: BackgroundModel) -> "Evidence":
        return cls(rows.sum(axis=0, dtype=np.float64), background.statistics(cepstra))

    @classmethod
    def of_speech(cls, frames: Frames, background: BackgroundModel) -> "Evidence":
        return cls.of(summands(frames)[frames.speech], frames.cepstra[frames.speech], background)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.sums + other.sums, self.baum_welch + other.baum_welch)

    def __sub__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.sums - other.sums, self.baum_welch - other.baum_welch)

    @property
    def seconds(self) -> float:
        return float(self.sums[_FRAMES]) * FRAME_SECONDS

    @property
    def mean_pitch_hz(self) -> float:
        return float(self.sums[_PITCH_HZ] / self.sums[_VOICED]) if self.sums[_VOICED] else np.nan


def seconds_of(sums: Array) -> Array:
    return sums[:, _FRAMES] * FRAME_SECONDS


def _described(sums: Array, network: Network) -> tuple[Floats, Floats, Floats]:
    return network.describe((sums[:, _FEATURES:] / (sums[:, _ATTENTION, None] + 1e-9)).astype(np.float32))


def sketches(sums: Array, network: Network) -> tuple[Array, Array]:
    """For each row of sums: what `SameVoice` compares, and the probability that it is not speech."""
    logits, context, voiceprints = _described(sums, network)
    probabilities = softmax(logits)
    seconds = np.maximum(seconds_of(sums), FRAME_SECONDS)
    return sketch(voiceprints, probabilities[:, :NOT_SPEECH], seconds, context[:, 1]), probabilities[:, NOT_SPEECH]


@dataclass(frozen=True, eq=False)
class Scores:
    """One row for each voice."""

    logits: Array
    context: Array
    raised: Array
    clean: Array
    not_speech: Array


def score(voices: Sequence[Evidence], model: Model) -> Scores:
    sums = np.array([voice.sums for voice in voices])
    seconds = seconds_of(sums)
    network_logits, context, _ = _described(sums, model.network)
    raised, clean = context.T
    # Long speech is scaled down to what the scorer was trained on, as in Kaldi's online i-vectors.
    scale = (ENOUGH_SECONDS / np.maximum(seconds, ENOUGH_SECONDS)).astype(np.float32)
    ivectors = model.variability.transform(np.array([voice.baum_welch for voice in voices]) * scale[:, None, None])
    logits = np.array(
        [
            model.pitch_rule.decision_function(np.array([voice.mean_pitch_hz for voice in voices])),
            model.cosine.decision_function(ivectors),
            network_logits[:, :NOT_SPEECH],
        ]
    ).transpose(1, 0, 2)
    return Scores(logits, context_of(seconds, raised, clean), raised, clean, softmax(network_logits)[:, NOT_SPEECH])
