from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from app.commands.evaluate_command import EXPERIMENT_NAMES
from engine.evaluation import ivector_experiment, pitch_experiments
from engine.evaluation.experiments import EXPERIMENTS
from engine.evaluation.features import utterance_of
from engine.evaluation.report import report_page
from engine.evaluation.tables import Findings
from engine.evaluation.trials import LabelledSpeech, TooLittleData, cross_validated
from engine.training.manifest import Clip
from models.classes import CLASSES
from models.published.ivectors import IVectors
from models.published.scorer import Utterance
from models.published.statistics import LEARNERS

CLIPS = [
    Clip(Path(), label, f"{label} {split} {language} {n}", split, 0, 40 if split == "train" else 5, language=language)
    for label in CLASSES
    for split in ("train", "test")
    for language in ("en", "de", "fr")
    for n in range(5)
]


def features_of(clips, swap_in_test):
    rng = np.random.default_rng(0)

    def voice(clip):
        label = CLASSES.index(clip.label)
        label = (1, 0, 0)[label] if swap_in_test and clip.split == "test" else label
        contours = {step: rng.normal((200, 120, 280)[label], 4, 400 // step) for step in (10, 5, 2)}
        cepstra = rng.normal(size=(20, 42)) + 0.5 * (np.arange(42) % 3 == label)
        return Utterance(cepstra, rng.normal(-20, 3, 20), rng.uniform(0.1, 0.2, 40), contours)

    return {clip: voice(clip) for clip in clips}


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(pitch_experiments, "LEARNERS", dict(list(LEARNERS.items())[:1]))
    monkeypatch.setattr(pitch_experiments, "_DURATIONS", {"0.3 s": 0.3, "all": 0})
    monkeypatch.setattr(pitch_experiments, "_LEAST_SPEAKERS_IN_LANGUAGE", 5)
    monkeypatch.setattr(ivector_experiment, "_COMPONENTS", (1,))
    monkeypatch.setattr(ivector_experiment, "IVectors", lambda components: IVectors(components, 3))


def test_the_command_offers_every_experiment():
    assert tuple(EXPERIMENTS) == EXPERIMENT_NAMES


@pytest.mark.parametrize(
    ("name", "key", "row", "column"),
    [
        ("rule", "rule.accuracy", "Nearest mean", "accuracy"),
        ("statistics", "statistics.logistic_regression", "MFCC", "all"),
        ("trajectories", "trajectories", "Trajectory, 5 ms", "0.3 s"),
        ("children", "children.accuracy", "MaxEnt", "f0"),
        ("cross-lingual", "cross-lingual.german", "Logistic regression", "English to German"),
        ("ivectors", "ivectors.long_to_short", "1", "F-score"),
    ],
)
def test_an_experiment_learns_from_train_and_reports_on_test(name, key, row, column):
    experiment = EXPERIMENTS[name](CLIPS)
    for swap_in_test, expected in ((False, 100), (True, 0)):
        tables = experiment.run(features_of(experiment.clips, swap_in_test), lambda *_: None)
        assert {table.key: table for table in tables}[key].rows[row][column].value == pytest.approx(expected, abs=10)
    assert "<svg" in report_page(Findings("calls.csv", None, tables))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_manifest_of_one_class_is_refused_before_any_work(name):
    with pytest.raises(TooLittleData, match="it needs"):
        EXPERIMENTS[name]([clip for clip in CLIPS if clip.label == "male"])


def test_cross_validation_never_tries_a_speaker_that_it_fitted_on():
    class Recogniser:
        def fit(self, utterances, labels):
            self.known = set(utterances)
            return self

        def predict_proba(self, utterances):
            return np.array([[0.5, utterance in self.known] for utterance in utterances])

    clips = [*CLIPS, *(replace(clip, start_seconds=1) for clip in CLIPS)]
    assert not cross_validated(Recogniser, LabelledSpeech(clips, [clip.speaker for clip in clips])).any()


def test_features_leave_out_pauses_and_agree_at_every_step(man):
    utterance = utterance_of(np.concatenate([np.zeros(16_000, np.float32), man[:16_000]]), (10, 5, 2))
    frames = len(utterance.cepstra)
    assert 50 < frames <= 102 and utterance.cepstra.shape[1] == 42 and len(utterance.peaks) == 2 * frames
    assert [len(utterance.pitch_hz[step]) for step in (10, 5, 2)] == [2 * frames, 4 * frames, 10 * frames]
    medians = [np.nanmedian(contour) for contour in utterance.pitch_hz.values()]
    assert 80 < min(medians) <= max(medians) < min(165, 1.05 * min(medians))
