"""Whether any published scorer adds to the model's fusion, for women against men. It never reads the test split.

The scorers learn from train. On dev, heard as it is and degraded, a logistic regression weighs the model's log odds
with and without each scorer's, cross-validated by speaker.
"""

import zlib
from functools import partial

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from engine.analysis.offline import read_span
from engine.evaluation.features import utterance_of
from engine.evaluation.resampling import mean_percent
from engine.model_file import open_model
from engine.training.corpus import Corpus, read_surroundings
from engine.training.degrade import Degrader
from engine.training.manifest import read_manifest
from engine.training.sampling import class_numbers, sample
from engine.units import RATE_HZ
from models.published.ivectors import IVectors
from models.published.maxent import BinnedStatistics, Trajectories
from models.published.statistics import LEARNERS, StatisticsScorer
from tests.benchmarks.figure import Figure
from tests.support import SHARED

SCORERS = {
    **{learner: partial(StatisticsScorer, learner, "f0+ and MFCC") for learner in LEARNERS},
    "Binned statistics": BinnedStatistics,
    "Trajectories": partial(Trajectories, 10),
    "I-vectors of 300": IVectors,
}


def hearings(surroundings, excerpt, model):
    """As it is, then degraded: the papers' features, and on dev the model's probabilities."""
    clean = excerpt.callers_speech(model)[: 4 * RATE_HZ]
    rng = np.random.default_rng(zlib.crc32(clean.tobytes()))
    degraded = Degrader(surroundings, [clean]).apply(clean, rng, voices=False)[0].astype(np.float32)
    return [
        (utterance_of(each, [10]), excerpt.clip.split == "dev" and read_span(each, RATE_HZ, model).probabilities)
        for each in (clean, degraded)
    ]


def log_odds(probabilities):
    return logit(np.clip(probabilities[:, 1] / probabilities[:, :2].sum(axis=1), 1e-3, 1 - 1e-3))


def measure():
    if not SHARED.is_dir():
        return
    adults = [clip for clip in read_manifest(SHARED / "corpus" / "manifest.csv") if clip.label != "child"]
    train = sample((clip for clip in adults if clip.split == "train"), 700, 2)
    dev = sample((clip for clip in adults if clip.split == "dev"), 1000, 12)
    job = partial(hearings, read_surroundings(SHARED / "corpus" / "noise.csv"))
    heard = [each for pair in Corpus(open_model()).map(job, train + dev, "", lambda *_: None) for each in pair]
    utterances, probabilities = zip(*heard, strict=True)
    first = 2 * len(train)
    labels, speakers = class_numbers(dev).repeat(2), np.repeat([clip.speaker for clip in dev], 2)
    fused = log_odds(np.array([each or (1, 1, 0) for each in probabilities[first:]]))

    def errors(*columns):
        rows = np.column_stack(columns)
        chosen = cross_val_predict(LogisticRegression(), rows, labels, groups=speakers, cv=GroupKFold(5))
        return (chosen != labels).astype(float)

    alone = errors(fused)
    for name, part in (("as it is", alone[::2]), ("degraded", alone[1::2])):
        yield Figure(f"the model's error on {len(dev)} dev clips, {name}", 100 * part.mean(), "%")
    for name, make_scorer in SCORERS.items():
        scorer = make_scorer().fit(utterances[:first], class_numbers(train).repeat(2))
        change = errors(fused, log_odds(scorer.predict_proba(utterances[first:]))) - alone
        both = mean_percent(change, speakers, least=-1)
        parts = f"as it is {100 * change[::2].mean():+.2f}, degraded {100 * change[1::2].mean():+.2f}"
        yield Figure(f"change with {name} ({parts}; 95%: {both.low:+.2f} to {both.high:+.2f})", both.value, "points")
