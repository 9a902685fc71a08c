"""Passes simulated parties through the frozen encoder once, so that the heads can learn from them many times."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.analysis.stretches import StretchCutter, encoded
from engine.signal.chain import frames_of
from engine.training.degrade import active_rms
from engine.training.parties import PartyFacts, PartySimulator
from engine.training.sounds import Rng
from engine.units import FRAME_SAMPLES, Floats, to_frames, to_samples
from models.classes import NOT_SPEECH
from models.encoder import Encoder
from models.network import Network

_UTTERANCES = 3
_NEIGHBOUR_CHANCE = 0.25
_LEAST_FRAMES = to_frames(0.25)
_LOUD_RANGE_DB = 18


@dataclass(frozen=True, eq=False)
class EncodedParty:
    """A party's utterances as the heads receive them: each is (group of frames, feature)."""

    facts: PartyFacts
    utterances: list[NDArray[np.float16]]
    arousal: list[float]


def _beside(samples: Floats, neighbour: Floats, rng: Rng) -> tuple[Floats, slice]:
    """Adds some of another's turn with no pause, which must leave no trace. Also gives the frames that stay."""
    frames = int(rng.integers(to_frames(0.3), to_frames(0.8)))
    other = np.resize(neighbour[len(neighbour) // 4 :], frames * FRAME_SAMPLES)
    other = other * (active_rms(samples) / active_rms(other) * 10 ** (rng.normal(0, 5) / 20))
    if rng.random() < 0.5:
        return np.concatenate([other, samples], dtype=np.float32), slice(frames, None)
    return np.concatenate([samples, other], dtype=np.float32), slice(len(samples) // FRAME_SAMPLES)


def _features(samples: Floats, own: slice, words: bool, network: Network, encoder: Encoder) -> Floats | None:
    frames = frames_of(samples, network)
    speech = frames.speech
    if not words and speech.sum() < _LEAST_FRAMES:
        # The network has learnt to ignore these very noises. Others like them will get past it.
        speech = frames.level_db > frames.level_db.max() - _LOUD_RANGE_DB
    wanted = np.zeros_like(speech)
    wanted[own] = speech[own]
    if wanted.sum() < _LEAST_FRAMES:
        return None
    cutter = StretchCutter()
    spans = [stretch.with_margins for stretch in (*cutter.process(speech), *cutter.close()) if stretch.finished]
    parts = [encoded(frames[span], wanted[span], encoder) for span in spans if wanted[span].any()]
    return np.concatenate(parts) if parts else None


def encode_parties(parties: PartySimulator, network: Network, encoder: Encoder, seeds: range) -> list[EncodedParty]:
    """One party for each seed, but for those in which nothing is heard."""
    found, neighbour = [], None
    for seed in seeds:
        rng = np.random.default_rng(seed)
        facts, utterances = parties.draw(_UTTERANCES, rng)
        party, words = EncodedParty(facts, [], []), facts.label != NOT_SPEECH
        for utterance in utterances:
            samples, own = utterance.samples, slice(None)
            if len(samples) < to_samples(0.3):
                continue
            if words and neighbour is not None and rng.random() < _NEIGHBOUR_CHANCE:
                samples, own = _beside(samples, neighbour, rng)
            if (features := _features(samples, own, words, network, encoder)) is not None:
                party.utterances.append(features.astype(np.float16))
                party.arousal.append(utterance.arousal)
        if party.utterances:
            found.append(party)
            neighbour = utterances[0].samples if words else neighbour
    return found
