"""Fits what weighs the scorers and compares voices, on speakers whom the scorers have never heard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.analysis.evidence import Scores, score
from engine.analysis.offline import pieces_in
from engine.analysis.pieces import total_evidence
from engine.analysis.reading import LEAST_SECONDS
from engine.progress import Progress
from engine.training.degrade import Surroundings
from engine.training.examples import Recipe, Spoken
from engine.training.parties import PartyFacts, PartySimulator
from engine.training.sharing import in_batches
from engine.units import RATE_HZ
from models.fusion import CLASS_SHARES, Fusion
from models.model import Model
from models.probability import Array
from models.same_voice import SECONDS, SameVoice, without_encoder

# Calibration wants real voices, in the shares that the probabilities are to assume.
_RECIPE = Recipe(class_shares=(*CLASS_SHARES, 0), raised_share=0.08, resized_shares=(0, 0, 0), speed_spread=0)
_MOST_PARTIES = 2000
_UTTERANCES = (2, 3, 4, 12)
_HEARD_SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_PAIRS_EACH = 8


@dataclass(frozen=True, eq=False)
class HeardParty:
    """What the model made of a simulated party."""

    facts: PartyFacts
    scores: Scores
    """A row for the first half second, and for each doubling of it."""
    voiceprints: list[Array]
    """Those of each utterance's pieces."""


def hear_parties(parties: PartySimulator, model: Model, seeds: range) -> list[HeardParty]:
    heard = []
    for seed in seeds:
        rng = np.random.default_rng([1, seed])
        facts, utterances = parties.draw(int(rng.choice(_UTTERANCES)), rng)
        turns = [turn for each in utterances if (turn := list(pieces_in(each.samples, RATE_HZ, model)))]
        pieces = [piece for turn in turns for piece in turn]
        seconds = np.cumsum([piece.evidence.seconds for piece in pieces])
        if pieces and seconds[-1] >= LEAST_SECONDS:
            counts = np.unique(np.minimum(np.searchsorted(seconds, _HEARD_SECONDS) + 1, len(pieces)))
            voices = [evidence for count in counts if (evidence := total_evidence(pieces[:count]))]
            voiceprints = [np.array([piece.voiceprint for piece in turn]) for turn in turns]
            heard.append(HeardParty(facts, score(voices, model), voiceprints))
    return heard


def fit_fusion(heard: Sequence[HeardParty], with_encoder: bool) -> Fusion:
    logits = np.concatenate([party.scores.logits for party in heard])
    context = np.concatenate([party.scores.context for party in heard])
    labels = np.repeat([party.facts.label for party in heard], [len(party.scores.logits) for party in heard])
    # Draws repeat the same people, so it is the speakers who count against the inertia.
    speakers = len({party.facts.speaker for party in heard})
    weights = np.full(len(labels), min(1, 4 * speakers / len(labels)))
    return Fusion.untrained(with_encoder).fit(logits, context, labels, weights, inertia=1.0)


def fit_same_voice(heard: Sequence[HeardParty]) -> SameVoice:
    """Most strangers come from the same corpus on a like line, and half are of the same class.

    Those are the hard ones, and with easy ones the comparison would learn to lean on the line.
    """
    rng, pairs, same = np.random.default_rng(2), [], []

    def some_of(turns: Sequence[Array]) -> Array:
        pieces = np.concatenate(turns)
        seconds = np.exp(rng.uniform(np.log(0.5), np.log(10)))
        return pieces[: np.searchsorted(pieces[:, SECONDS].cumsum(), seconds) + 1].sum(axis=0)

    for party in (each for each in heard if len(each.voiceprints) > 1):
        strangers = [each for each in heard if each.facts.speaker != party.facts.speaker]
        setting = party.facts.corpus, party.facts.far
        nearby = [each for each in strangers if (each.facts.corpus, each.facts.far) == setting] or strangers
        alike = [each for each in nearby if each.facts.label == party.facts.label] or nearby
        for draw in range(_PAIRS_EACH):
            turns = [party.voiceprints[index] for index in rng.permutation(len(party.voiceprints))]
            cut, pool = rng.integers(1, len(turns)), (alike, nearby, alike, strangers)[draw % 4]
            first = some_of(turns[:cut])
            first = without_encoder(first) if draw >= _PAIRS_EACH - 2 else first
            pairs += [(first, some_of(turns[cut:])), (first, some_of(pool[rng.integers(len(pool))].voiceprints))]
            same += [True, False]
    first, second = np.array(pairs).swapaxes(0, 1)
    return SameVoice.fit(first, second, np.array(same))


def calibrated(model: Model, dev: Sequence[Spoken], surroundings: Surroundings, progress: Progress) -> Model:
    job = partial(hear_parties, PartySimulator(dev, surroundings, _RECIPE), model)
    heard = in_batches(job, min(_MOST_PARTIES, len(dev) + 60), "calibration", progress)
    return replace(
        model,
        early_fusion=fit_fusion(heard, with_encoder=False),
        fusion=fit_fusion(heard, with_encoder=True),
        same_voice=fit_same_voice(heard),
    )
