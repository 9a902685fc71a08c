"""Fits age and arousal: the probes on `train`, and their weights and thresholds on `dev`.

Each corpus has its own equipment, language and mix of ages and emotions. Most of the care here goes to keeping the
probes from learning that instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from engine.analysis.evidence import score
from engine.analysis.offline import pieces_in
from engine.analysis.pieces import total_evidence
from engine.analysis.profile import LEAST_AGE_SECONDS, LEAST_AROUSAL_SECONDS, arousal_cues_of
from engine.progress import Progress
from engine.training.degrade import Degrader, Surroundings
from engine.training.examples import Spoken
from engine.training.manifest import Clip
from engine.training.parties import arousal_of, years_of
from engine.training.sharing import in_batches
from engine.units import RATE_HZ, Flags, to_samples
from models.model import Model
from models.probability import Array, Labels
from models.profile import AGE_PROBE, AROUSAL_PROBE, ProfileRules, age_cues

_SECONDS = (2.0, 6.0)
_HEARINGS = 4
"""Of each speaker in each emotion, but for the plentiful young adults of `train`, who are heard once."""
_AS_RECORDED_SHARE = 0.3
_LEAST_EXAMPLES = 20
_YOUNGER_YEARS, _OLDER_YEARS = 50, 60
_AGEING_YEARS, _HEAVY_YEARS, _OLD_WEIGHT = (35, 65), 55, 3.0
# Chosen by cross-validation over speakers, and with each corpus left out in turn.
_AGE_SHRINKAGE, _AROUSAL_SHRINKAGE, _UNACTED_WEIGHT = 3.0, 2.0, 0.5
# Shares of the speech in `dev` that may be shown wrongly.
_FALSE_OLDER, _FALSE_ADULT, _FALSE_CALM = 0.025, 0.3, 0.15
_FALSE_RAISED = (0.03, 0.025)  # without the encoder, and with it


@dataclass(frozen=True, eq=False)
class Hearing:
    """What the model made of a few seconds of one speaker, in one emotion."""

    clip: Clip
    seconds: float
    features: Array
    """The encoder's, pooled as the probes will pool them."""
    age_cues: Array
    arousal_cues: Array


def _hear(draws: Sequence[Sequence[Spoken]], degrader: Degrader, model: Model, seeds: range) -> list[Hearing]:
    # A probe for each feature gives back the features themselves.
    each_feature = sparse.eye_array(len(model.profile.probes), dtype=np.float32, format="csr")
    model = replace(model, profile=replace(model.profile, probes=each_feature))
    heard = []
    for seed in seeds:
        rng, own = np.random.default_rng([2, seed]), draws[seed]
        samples = np.concatenate([own[index].samples for index in rng.permutation(len(own))[:6]], dtype=np.float32)
        length = to_samples(rng.uniform(*_SECONDS))
        samples = samples[rng.integers(max(1, len(samples) - length)) :][:length]
        if rng.random() >= _AS_RECORDED_SHARE:
            samples, _ = degrader.apply(samples, rng)
        evidence = total_evidence(pieces_in(samples, RATE_HZ, model))
        if evidence and evidence.seconds >= LEAST_AROUSAL_SECONDS:
            scores = score([evidence], model)
            probabilities = model.fusion.predict_proba(scores.logits, scores.context)
            cues = age_cues(scores.traits, probabilities)[0], arousal_cues_of(evidence, probabilities[0], model)[0]
            heard.append(Hearing(own[0].clip, evidence.seconds, scores.traits.probes[0], *cues))
    return heard


def _draws(speech: Sequence[Spoken]) -> list[list[Spoken]]:
    """The clips for each hearing. Speech with neither an age nor an emotion is left out."""
    groups: dict[tuple[str, str], list[Spoken]] = {}
    for spoken in speech:
        if spoken.clip.emotion or not np.isnan(years_of(spoken.clip.age)):
            groups.setdefault((spoken.clip.speaker, spoken.clip.emotion), []).append(spoken)

    def plentiful(clip: Clip) -> bool:
        young_adult = clip.label != "child" and years_of(clip.age) < _YOUNGER_YEARS
        return young_adult and clip.split == "train" and not clip.emotion

    return [own for own in groups.values() for _ in range(1 if plentiful(own[0].clip) else _HEARINGS)]


def _numbered(names: Sequence[str]) -> Labels:
    return np.unique(names, return_inverse=True)[1]


def _enough(*kinds: Flags) -> bool:
    return all(kind.sum() >= _LEAST_EXAMPLES for kind in kinds)


def _age_probe(features: Array, years: Array, speakers: Labels, groups: Labels) -> Array:
    """It learns only from differences within a group, and is held to score every group's young voices alike."""
    weights = np.bincount(speakers)[speakers] ** -0.7 * np.where(years >= _HEAVY_YEARS, _OLD_WEIGHT, 1)
    rows = np.column_stack([features, np.interp(years, _AGEING_YEARS, (0, 1))])
    young_means = []
    for own in (groups == group for group in np.unique(groups)):
        if _enough(young := own & (years < _YOUNGER_YEARS)):
            young_means.append(features[young].mean(axis=0))
        rows[own] -= np.average(rows[own], axis=0, weights=weights[own])
    weights /= weights.sum()
    if young_means:
        gaps = np.pad(young_means - np.mean(young_means, axis=0), ((0, 0), (0, 1)))
        rows, weights = np.concatenate([rows, gaps]), np.append(weights, np.full(len(gaps), 1 / len(gaps)))
    deviations = features.std(axis=0) + 1e-6
    ridge = Ridge(_AGE_SHRINKAGE, fit_intercept=False).fit(rows[:, :-1] / deviations, rows[:, -1], weights)
    return ridge.coef_ / deviations


def _with_probe(rules: ProfileRules, column: int, probe: Array) -> ProfileRules:
    probes = rules.probes.copy()
    probes[:, column] = probe
    return replace(rules, probes=probes)


def with_age(rules: ProfileRules, heard: Sequence[Hearing]) -> ProfileRules:
    """The probe and the heads have an equal say. With too few ages, no adult's age group is ever shown."""
    adults = [each for each in heard if each.clip.label != "child" and each.seconds >= LEAST_AGE_SECONDS]
    adults = [each for each in adults if not np.isnan(years_of(each.clip.age))]
    years = np.array([years_of(each.clip.age) for each in adults])
    train = np.array([each.clip.split == "train" for each in adults], bool)
    younger, older = ~train & (years < _YOUNGER_YEARS), ~train & (years >= _OLDER_YEARS)
    if not _enough(younger, older, train & (years < _YOUNGER_YEARS), train & (years >= _OLDER_YEARS)):
        return replace(rules, age_bounds=np.array([-np.inf, np.inf]))
    features, cues = np.array([each.features for each in adults]), np.array([each.age_cues for each in adults])
    speakers = _numbered([each.clip.speaker for each in adults])
    groups = _numbered([f"{each.clip.corpus} {each.clip.label}" for each in adults])
    probe = _age_probe(features[train], years[train], speakers[train], groups[train])

    # Each estimate is counted in deviations from what is usual for a young woman, or a young man.
    estimates = np.column_stack([cues[:, -1], features @ probe])
    usual, *_ = np.linalg.lstsq(cues[younger, :-1], estimates[younger])
    deviations = estimates - cues[:, :-1] @ usual
    scales = 1 / deviations[younger].std(axis=0)
    oldness, weights = deviations @ scales, 1 / np.bincount(speakers)[speakers]
    least_older, most_adult = (
        np.quantile(oldness[own], share, weights=weights[own], method="inverted_cdf")
        for own, share in ((younger, 1 - _FALSE_OLDER), (older, _FALSE_ADULT))
    )
    return replace(
        _with_probe(rules, AGE_PROBE, probe * scales[1]),
        age_weights=np.append(-usual @ scales, scales[0]),
        age_bounds=np.array([min(most_adult, least_older), least_older]),
    )


def _balanced(raised: Flags, corpora: Labels) -> Array:
    """Weights with a mean of 1. A corpus's calm speech weighs as much as its raised, so knowing it gains nothing."""
    raised_counts, calm_counts = (np.bincount(corpora, marks)[corpora] for marks in (raised, ~raised))
    weights = np.sqrt(raised_counts) / np.where(raised, raised_counts, calm_counts)
    unacted = raised_counts == 0
    weights[unacted] = _UNACTED_WEIGHT * weights.sum() / max(unacted.sum(), 1)
    return weights / weights.mean()


def with_arousal(rules: ProfileRules, heard: Sequence[Hearing]) -> ProfileRules:
    """With too few emotions, arousal stays as it was: its cues mean the same in every model."""
    known = [each for each in heard if not np.isnan(arousal_of(each.clip))]
    raised = np.array([each.clip.aroused for each in known], bool)
    train = np.array([each.clip.split == "train" for each in known], bool)
    if not _enough(train & raised, train & ~raised, ~train & raised, ~train & ~raised):
        return rules
    features, corpora = np.array([each.features for each in known]), _numbered([each.clip.corpus for each in known])
    deviations, importance = features[train].std(axis=0) + 1e-6, _balanced(raised[train], corpora[train])
    ridge = Ridge(_AROUSAL_SHRINKAGE * train.sum()).fit(features[train] / deviations, raised[train], importance)
    probe = ridge.coef_ / deviations

    cues = np.column_stack([[each.arousal_cues for each in known], features @ probe])[~train]
    raised, importance = raised[~train], _balanced(raised[~train], corpora[~train])
    weights, bounds = [], []
    for given, false_raised in zip((cues[:, :-1], cues), _FALSE_RAISED, strict=True):
        regression = LogisticRegression().fit(given[:, 1:], raised, importance)
        level = regression.predict_proba(given[:, 1:])[:, 1]
        least_raised = np.quantile(level[~raised], 1 - false_raised)
        weights.append(np.append(regression.intercept_, regression.coef_))
        bounds.append([min(np.quantile(level[raised], _FALSE_CALM), least_raised), least_raised])
    return replace(
        _with_probe(rules, AROUSAL_PROBE, probe * weights[1][-1]),
        arousal_weights=np.array([weights[0], weights[1][:-1]]),
        arousal_bounds=np.array(bounds),
    )


def with_profile(model: Model, speech: Sequence[Spoken], surroundings: Surroundings, progress: Progress) -> Model:
    """`speech` is that of `train` and `dev`."""
    draws = _draws(speech)
    job = partial(_hear, draws, Degrader(surroundings, [own[0].samples for own in draws]), model)
    heard = in_batches(job, len(draws), "profile", progress)
    return replace(model, profile=with_arousal(with_age(model.profile, heard), heard))
