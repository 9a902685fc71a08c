from functools import partial

import numpy as np
import pytest

from models.published.ivectors import IVectors
from models.published.maxent import BinnedStatistics, Trajectories, ngrams
from models.published.rule import MajorityClass, NearestMean
from models.published.scorer import Utterance
from models.published.statistics import LEARNERS, StatisticsScorer

SCORERS = {
    "rule": NearestMean,
    **{learner: partial(StatisticsScorer, learner, "f0+ and MFCC") for learner in LEARNERS},
    "MFCC alone": partial(StatisticsScorer, "Logistic regression", "MFCC"),
    "trajectories": partial(Trajectories, 2),
    "binned": BinnedStatistics,
    "binned f0+": partial(BinnedStatistics, "f0+"),
    "i-vectors": partial(IVectors, 2, 4),
}
SILENCE = Utterance(np.zeros((0, 42)), np.zeros(0), np.zeros(0), {10: np.zeros(0), 2: np.zeros(0)})


def voices(count, seed):
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    return [
        Utterance(
            rng.normal(size=(30, 42)) + 0.5 * (np.arange(42) % 3 == label),
            rng.normal(-20, 3, 30),
            rng.uniform(0.1, 0.2, 60),
            {step: rng.normal((200, 120, 280)[label], 8, 600 // step) for step in (10, 2)},
        )
        for label in labels
    ], labels


@pytest.mark.parametrize("name", SCORERS)
def test_every_scorer_learns_three_classes_and_survives_silence(name):
    (train, labels), (test, truth) = voices(45, 0), voices(30, 1)
    scorer = SCORERS[name]().fit([*train, SILENCE], np.append(labels, 0))
    probabilities = scorer.predict_proba([*test, SILENCE])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert (probabilities[:-1].argmax(axis=1) == truth).mean() >= 0.9


def test_the_baseline_always_says_the_commonest_class():
    assert MajorityClass().fit([SILENCE] * 3, np.array([0, 1, 1])).predict_proba([SILENCE]).argmax() == 1


def test_ngrams_are_of_voiced_values_rounded_to_10_hz():
    assert ngrams(np.array([118, np.nan, 124, 206])).tolist() == [12, 12, 21, 12_012, 12_021, 12_012_021]


def test_statistics_of_a_known_utterance():
    pitch_hz, peaks = np.array([100, 200, np.nan, 300]), np.array([1, 3, 50, 2])
    utterance = Utterance(np.array([[1.0] * 42, [3.0] * 42]), np.array([-30.0, -10.0]), peaks, {10: pitch_hz})
    assert utterance.pitch_statistics == pytest.approx([100, 300, 200, 200, np.std([100, 200, 300])])
    jitter = (1 / 100 - 1 / 200) / np.mean([1 / 100, 1 / 200, 1 / 300])
    assert utterance.voice_statistics == pytest.approx([-30, -10, -20, 10, jitter, 1])
    assert utterance.cepstral_statistics == pytest.approx([2] * 21 + [-20] + [1] * 21 + [10])
    assert utterance.first(0.02).pitch_statistics[:2] == pytest.approx([100, 200])
