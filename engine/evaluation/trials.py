"""What the experiments share: samples of speakers, and fitting a scorer on some to try it on others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from engine.evaluation.resampling import mean_percent
from engine.evaluation.tables import Estimate, Table
from engine.progress import Progress
from engine.training.manifest import Clip
from engine.training.sampling import class_numbers, speakers_by_class
from models.probability import Labels
from models.published.scorer import Scorer, Utterance

ADULTS = ("female", "male")
FOLDS = 5

Features = Mapping[Clip, Utterance]


class TooLittleData(Exception):
    """Says what an experiment needs that the manifest lacks."""


class Experiment(Protocol):
    """One of the papers' experiments. It picks its clips when it is made, or raises `TooLittleData`."""

    clips: list[Clip]
    steps_ms: tuple[int, ...]
    """The time steps at which it needs their pitch."""

    def run(self, features: Features, progress: Progress) -> list[Table]: ...


def has_speakers(clips: Sequence[Clip], labels: Sequence[str], least: int) -> bool:
    speakers = speakers_by_class(clips)
    return all(len(speakers.get(label, ())) >= least for label in labels)


def require(clips: Sequence[Clip], labels: Sequence[str], least: int, where: str) -> None:
    if not has_speakers(clips, labels, least):
        raise TooLittleData(f"it needs at least {least} of each of {', '.join(labels)} among the speakers {where}")


def size_words(clips: Sequence[Clip]) -> str:
    return f"{len(clips):,} clips of {len({clip.speaker for clip in clips}):,} speakers"


@dataclass(frozen=True, eq=False)
class LabelledSpeech:
    """Clips with their features, to fit a scorer on or to try it on."""

    clips: Sequence[Clip]
    utterances: Sequence[Utterance]

    @classmethod
    def of(cls, clips: Sequence[Clip], features: Features, seconds: float | None = None) -> "LabelledSpeech":
        return cls(clips, [features[clip].first(seconds) if seconds else features[clip] for clip in clips])

    @property
    def labels(self) -> Labels:
        return class_numbers(self.clips)

    @property
    def speakers(self) -> list[str]:
        return [clip.speaker for clip in self.clips]

    def at(self, indexes: Iterable[int]) -> "LabelledSpeech":
        chosen = list(indexes)
        return LabelledSpeech([self.clips[i] for i in chosen], [self.utterances[i] for i in chosen])

    def accuracy(self, chosen: Labels) -> Estimate | None:
        return mean_percent((chosen == self.labels).astype(float), self.speakers)

    def recall(self, chosen: Labels, label: int) -> Estimate | None:
        own = np.flatnonzero(self.labels == label)
        return self.at(own).accuracy(chosen[own])


def choices(scorer: Scorer, fitted: LabelledSpeech, tried: LabelledSpeech) -> Labels:
    return scorer.fit(fitted.utterances, fitted.labels).predict_proba(tried.utterances).argmax(axis=1)


def accuracy(scorer: Scorer, fitted: LabelledSpeech, tried: LabelledSpeech) -> Estimate | None:
    return tried.accuracy(choices(scorer, fitted, tried))


def cross_validated(make_scorer: Callable[[], Scorer], speech: LabelledSpeech) -> Labels:
    """Each clip's class, from a scorer that never heard its speaker."""
    speakers = (speaker for own in speakers_by_class(speech.clips).values() for speaker in own)
    fold_of = {speaker: rank % FOLDS for rank, speaker in enumerate(speakers)}
    folds = np.array([fold_of[speaker] for speaker in speech.speakers])
    chosen = np.zeros(len(folds), int)
    for fold in np.unique(folds):
        held = folds == fold
        chosen[held] = choices(make_scorer(), speech.at(np.flatnonzero(~held)), speech.at(np.flatnonzero(held)))
    return chosen
