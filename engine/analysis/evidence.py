"""Running statistics of a voice, and what the four scorers make of them."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.signal.chain import Frames
from engine.units import FRAME_SECONDS, Floats
from models.classes import NOT_SPEECH
from models.fusion import TURN_SECONDS, context_of
from models.heads import Traits, traits_of
from models.model import Model
from models.network import Network
from models.probability import Array, softmax

_FRAMES, _VOICED, _PITCH_HZ, _ATTENTION, _FEATURES = range(5)


def summands(frames: Frames) -> Floats:
    """For each frame, the numbers whose sums are `Evidence.sums`."""
    rows = np.empty((len(frames), _FEATURES + frames.features.shape[1]), np.float32)
    rows[:, _FRAMES] = 1
    rows[:, _VOICED] = frames.pitch_hz > 0
    rows[:, _PITCH_HZ] = np.fmax(frames.pitch_hz, 0)
    rows[:, _ATTENTION] = frames.attention
    np.multiply(frames.features, frames.attention[:, None], out=rows[:, _FEATURES:])
    return rows


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is needed to read some speech. It adds up, and stays the same size however long the voice speaks."""

    sums: Array
    baum_welch: Array
    head_sums: Array
    """Zeros where the encoder has not heard it."""
    encoded_seconds: float = 0.0

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(*map(operator.add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Evidence") -> "Evidence":
        return Evidence(*map(operator.sub, vars(self).values(), vars(other).values()))

    def with_heads(self, head_sums: Array) -> "Evidence":
        """Once the encoder has heard all of it."""
        return Evidence(self.sums, self.baum_welch, head_sums, self.seconds)

    @property
    def seconds(self) -> float:
        return float(self.sums[_FRAMES]) * FRAME_SECONDS

    @property
    def mean_pitch_hz(self) -> float:
        return float(self.sums[_PITCH_HZ] / self.sums[_VOICED]) if self.sums[_VOICED] else np.nan

    @property
    def encoded(self) -> bool:
        return bool(self.head_sums[0] > 1e-4)


def described(sums: Array, network: Network) -> tuple[Floats, Floats, Floats]:
    """`Network.describe` for rows of sums."""
    return network.describe((sums[:, _FEATURES:] / (sums[:, _ATTENTION, None] + 1e-9)).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Scores:
    """What the scorers say, with one row for each voice."""

    logits: Array
    """(voice, scorer, class)"""
    context: Array
    raised: Array
    clean: Array
    not_speech: Array
    """By the streaming network."""
    traits: Traits


def score(voices: Sequence[Evidence], model: Model) -> Scores:
    seconds = np.array([voice.seconds for voice in voices])
    network_logits, context, _ = described(np.array([voice.sums for voice in voices]), model.network)
    raised, clean = context.T
    # Long speech is scaled down to what the scorer was trained on, as in Kaldi's online i-vectors.
    scale = TURN_SECONDS / np.maximum(seconds, TURN_SECONDS)
    statistics = np.array([voice.baum_welch for voice in voices]) * scale[:, None, None]
    traits = traits_of(np.array([voice.head_sums for voice in voices]))
    logits = np.array(
        [
            model.pitch_rule.decision_function(np.array([voice.mean_pitch_hz for voice in voices])),
            model.cosine.decision_function(model.variability.transform(statistics.astype(np.float32))),
            network_logits[:, :NOT_SPEECH],
            traits.logits,
        ]
    ).transpose(1, 0, 2)
    not_speech = softmax(network_logits)[:, NOT_SPEECH]
    return Scores(logits, context_of(seconds, raised, clean), raised, clean, not_speech, traits)
