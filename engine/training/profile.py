"""Fits the probe of arousal on `train`, and the weights and thresholds of age and arousal on `dev`."""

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
from models.profile import ProfileRules

_SECONDS = (2.0, 6.0)
_HEARINGS = 4
"""Of each speaker in each emotion, but for the plentiful young adults of `train`, who are heard once."""
_AS_RECORDED_SHARE = 0.3
_LEAST_EXAMPLES = 20
_YOUNGER_YEARS, _OLDER_YEARS = 50, 60
_SHRINKAGE, _UNACTED_WEIGHT = 2.0, 0.5  # chosen with each corpus left out in turn
# Shares of the speech in `dev` that may be shown wrongly. Most of it is on worse lines than a call's.
_FALSE_OLDER, _FALSE_ADULT, _FALSE_CALM = 0.04, 0.3, 0.15
_FALSE_RAISED = (0.03, 0.025)  # without the encoder, and with it


@dataclass(frozen=True, eq=False)
class Hearing:
    """What the model made of a few seconds of one speaker, in one emotion."""

    clip: Clip
    seconds: float
    features: Array
    """The encoder's, pooled as the probe will pool them."""
    years: float
    """As the heads estimate it."""
    arousal_cues: Array


def _hear(draws: Sequence[Sequence[Spoken]], degrader: Degrader, model: Model, seeds: range) -> list[Hearing]:
    # A probe with a column for each feature gives back the features themselves.
    each_feature = sparse.eye_array(len(model.profile.probe), dtype=np.float32, format="csr")
    model = replace(model, profile=replace(model.profile, probe=each_feature))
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
            cues, traits = arousal_cues_of(evidence, probabilities[0], model)[0], scores.traits
            heard.append(Hearing(own[0].clip, evidence.seconds, traits.probed[0], traits.years[0], cues))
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


def with_age(rules: ProfileRules, heard: Sequence[Hearing]) -> ProfileRules:
    """Each speaker weighs the same. With too few ages, no adult's age group is ever shown."""
    adults = [each for each in heard if each.clip.split == "dev" and each.clip.label != "child"]
    adults = [each for each in adults if each.seconds >= LEAST_AGE_SECONDS]
    actual = np.array([years_of(each.clip.age) for each in adults])
    younger, older = actual < _YOUNGER_YEARS, actual >= _OLDER_YEARS
    if not _enough(younger, older):
        return replace(rules, years=np.array([-np.inf, np.inf]))
    estimated, speakers = np.array([each.years for each in adults]), _numbered([each.clip.speaker for each in adults])
    weights = 1 / np.bincount(speakers)[speakers]
    least_older, most_adult = (
        np.quantile(estimated[own], share, weights=weights[own], method="inverted_cdf")
        for own, share in ((younger, 1 - _FALSE_OLDER), (older, _FALSE_ADULT))
    )
    return replace(rules, years=np.array([min(most_adult, least_older), least_older]))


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
    ridge = Ridge(_SHRINKAGE * train.sum()).fit(features[train] / deviations, raised[train], importance)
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
        rules,
        probe=(probe * weights[1][-1]).astype(np.float32)[:, None],
        arousal_weights=np.array([weights[0], weights[1][:-1]]),
        arousal_bounds=np.array(bounds),
    )


def with_profile(model: Model, speech: Sequence[Spoken], surroundings: Surroundings, progress: Progress) -> Model:
    """`speech` is that of `train` and `dev`."""
    draws = _draws(speech)
    job = partial(_hear, draws, Degrader(surroundings, [own[0].samples for own in draws]), model)
    heard = in_batches(job, len(draws), "profile", progress)
    return replace(model, profile=with_arousal(with_age(model.profile, heard), heard))
