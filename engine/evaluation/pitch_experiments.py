"""The experiments of Levitan, Mishra and Bangalore, on pitch and spectrum."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from engine.evaluation.tables import Cell, Estimate, Plot, Table
from engine.evaluation.trials import (
    ADULTS,
    FOLDS,
    Features,
    LabelledSpeech,
    TooLittleData,
    accuracy,
    choices,
    cross_validated,
    has_speakers,
    require,
    size_words,
)
from engine.progress import Progress
from engine.training.manifest import Clip
from engine.training.sampling import sample
from models.classes import CHILD, CLASSES
from models.published.maxent import BinnedStatistics, Trajectories
from models.published.rule import MajorityClass, NearestMean
from models.published.scorer import PITCH_STATISTICS, Scorer
from models.published.statistics import FEATURE_SETS, LEARNERS, StatisticsScorer, feature_rows

_DURATIONS = {f"{seconds:g} s": seconds for seconds in (0.5, 1, 1.5, 2, 2.5, 3)} | {"all": 0}
_SPEAKERS, _CLIPS_EACH = 1200, 3
_CLIPS_OF_EACH_CHILD = 9  # there are few children
_LEAST_SPEAKERS_IN_LANGUAGE = 15
_LOGISTIC = "Logistic regression"

Scorers = Mapping[str, Callable[[], Scorer]]


def _adults(clips: Sequence[Clip], *splits: str) -> list[Clip]:
    return [clip for clip in clips if clip.label in ADULTS and clip.split in splits]


def _learners(features: str) -> Scorers:
    scorers: dict[str, Callable[[], Scorer]] = {name: partial(StatisticsScorer, name, features) for name in LEARNERS}
    return scorers if "MFCC" in features else scorers | {"MaxEnt": partial(BinnedStatistics, features)}


class _TrainAndTest:
    """An experiment that fits on a sample of the train split, and tries on one of the test split."""

    steps_ms: tuple[int, ...] = (10,)
    classes: Sequence[str] = ADULTS

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._train, self._test = self._sample(clips, "train"), self._sample(clips, "test")
        require(self._train, self.classes, 2, "in train")
        require(self._test, self.classes, 1, "in test")
        self.clips = self._train + self._test
        self._note = f"Accuracy in percent. Fitted on {size_words(self._train)}; tried on {size_words(self._test)}."

    def _sample(self, clips: Sequence[Clip], split: str) -> list[Clip]:
        return sample(_adults(clips, split), _SPEAKERS, _CLIPS_EACH)

    def _speech(self, features: Features, seconds: float | None = None) -> tuple[LabelledSpeech, LabelledSpeech]:
        return LabelledSpeech.of(self._train, features, seconds), LabelledSpeech.of(self._test, features, seconds)

    def _by_duration(self, scorers: Scorers, features: Features, stage: str, progress: Progress) -> dict[str, dict]:
        rows: dict[str, dict[str, Cell]] = {name: {} for name in scorers}
        for column, seconds in _DURATIONS.items():
            train, test = self._speech(features, seconds)
            for name, make_scorer in scorers.items():
                rows[name][column] = accuracy(make_scorer(), train, test)
                progress(stage, sum(map(len, rows.values())), len(rows) * len(_DURATIONS))
        return rows


class NearestMeanExperiment(_TrainAndTest):
    """Takes the class whose average pitch statistics are nearest, against always guessing the commonest."""

    def run(self, features: Features, progress: Progress) -> list[Table]:
        train, test = self._speech(features)
        statistics = feature_rows(train.utterances, "f0")
        averages = {}
        for label, name in enumerate(ADULTS):
            means = np.nanmean(statistics[train.labels == label], axis=0).tolist()
            averages[name] = dict(zip(PITCH_STATISTICS, map(Estimate, means), strict=True))
        scorers: dict[str, Scorer] = {"Majority class": MajorityClass(), "Nearest mean": NearestMean()}
        rows = {name: {"accuracy": accuracy(scorer, train, test)} for name, scorer in scorers.items()}
        over = f"In Hz, over {size_words(self._train)}."
        return [
            Table("rule.averages", "Average f0 statistics", over, "class", averages),
            Table("rule.accuracy", "The nearest-mean rule", self._note, "scorer", rows, Plot.INTERVALS, ("accuracy",)),
        ]


class StatisticsExperiment(_TrainAndTest):
    """Each learner on each set of statistics, by seconds of speech."""

    def run(self, features: Features, progress: Progress) -> list[Table]:
        scorers = {
            f"{learner}, {name}": partial(StatisticsScorer, learner, name)
            for learner in LEARNERS
            for name in FEATURE_SETS
        }
        rows = self._by_duration(scorers, features, "statistics", progress)
        return [
            Table(
                f"statistics.{learner.lower().replace(' ', '_')}",
                f"{learner} on statistics, by seconds of speech",
                self._note,
                "features",
                {name: rows[f"{learner}, {name}"] for name in FEATURE_SETS},
                Plot.LINES,
            )
            for learner in LEARNERS
        ]


class TrajectoryExperiment(_TrainAndTest):
    """Maximum entropy on the pitch contour at three time steps, against binned statistics."""

    steps_ms: tuple[int, ...] = (10, 5, 2)

    def run(self, features: Features, progress: Progress) -> list[Table]:
        scorers: dict[str, Callable[[], Scorer]] = {"Binned statistics": BinnedStatistics}
        scorers |= {f"Trajectory, {step} ms": partial(Trajectories, step) for step in self.steps_ms}
        rows = self._by_duration(scorers, features, "trajectories", progress)
        title = "Maximum entropy on f0 trajectories, by seconds of speech"
        return [Table("trajectories", title, self._note, "words", rows, Plot.LINES)]


class ChildrenExperiment(_TrainAndTest):
    """Three classes: how well each learner finds children among women and men."""

    classes = CLASSES

    def _sample(self, clips: Sequence[Clip], split: str) -> list[Clip]:
        children = [clip for clip in clips if clip.label not in ADULTS and clip.split == split]
        return super()._sample(clips, split) + sample(children, _SPEAKERS, _CLIPS_OF_EACH_CHILD)

    def run(self, features: Features, progress: Progress) -> list[Table]:
        train, test = self._speech(features)
        sets = ("f0", "f0+", "f0+ and MFCC")
        overall: dict[str, dict[str, Cell]] = {}
        found: dict[str, dict[str, Cell]] = {}
        for done, name in enumerate(sets, 1):
            for learner, make_scorer in _learners(name).items():
                chosen = choices(make_scorer(), train, test)
                overall.setdefault(learner, {})[name] = test.accuracy(chosen)
                found.setdefault(learner, {})[name] = test.recall(chosen, CHILD)
            progress("children", done, len(sets))
        children = f"Percent of the {size_words([clip for clip in self._test if clip.label not in ADULTS])}."
        return [
            Table("children.accuracy", "Women, men and children", self._note, "learner", overall, Plot.INTERVALS, sets),
            Table("children.recall", "Children called a child", children, "learner", found, Plot.INTERVALS, sets),
        ]


class CrossLingualExperiment:
    """Fits on English and tries on other languages, with the f0 statistics of two seconds."""

    steps_ms: tuple[int, ...] = (10,)

    def __init__(self, clips: Sequence[Clip]) -> None:
        def speaking(language: str, *splits: str) -> list[Clip]:
            return sample((c for c in _adults(clips, *splits) if c.language == language), _SPEAKERS, _CLIPS_EACH)

        self._english = speaking("en", "train")
        require(self._english, ADULTS, 2, "in train whose language is en")
        self._german = [speaking("de", "train"), speaking("de", "test")]
        if not all(has_speakers(part, ADULTS, 2) for part in self._german):
            self._german = []
        languages = sorted({clip.language for clip in clips} - {"", "en", *(["de"] if self._german else [])})
        others = ((language, speaking(language, "train", "dev")) for language in languages)
        self._others = {name: own for name, own in others if has_speakers(own, ADULTS, _LEAST_SPEAKERS_IN_LANGUAGE)}
        if not self._german and not self._others:
            raise TooLittleData(f"it needs another language with {_LEAST_SPEAKERS_IN_LANGUAGE} women and as many men")
        self.clips = [clip for part in (self._english, *self._german, *self._others.values()) for clip in part]

    def run(self, features: Features, progress: Progress) -> list[Table]:
        english, tables = LabelledSpeech.of(self._english, features, 2), []
        fitted = f"Accuracy in percent, on f0 of 2 s. English: {size_words(self._english)}."
        rows: dict[str, dict[str, Cell]]
        if self._german:
            train, test = (LabelledSpeech.of(part, features, 2) for part in self._german)
            sources = {"English to German": english, "German only": train}
            rows = {
                learner: {column: accuracy(make_scorer(), source, test) for column, source in sources.items()}
                for learner, make_scorer in _learners("f0").items()
            }
            note = f"{fitted} German: fitted on {size_words(train.clips)}; tried on {size_words(test.clips)}."
            title = "From English to German"
            tables.append(Table("cross-lingual.german", title, note, "learner", rows, Plot.INTERVALS, tuple(sources)))
        if self._others:
            logistic, rows = partial(StatisticsScorer, _LOGISTIC, "f0"), {}
            for language, clips in self._others.items():
                speech = LabelledSpeech.of(clips, features, 2)
                rows[language] = {
                    "speakers": len(set(speech.speakers)),
                    "from English": accuracy(logistic(), english, speech),
                    "own language": speech.accuracy(cross_validated(logistic, speech)),
                }
                progress("cross-lingual", len(rows), len(self._others))
            note = f"{fitted} {_LOGISTIC}, on train and dev speakers; own language is {FOLDS}-fold cross-validation."
            title, plotted = "From English to other languages", ("from English", "own language")
            tables.append(Table("cross-lingual.others", title, note, "language", rows, Plot.INTERVALS, plotted))
        return tables
