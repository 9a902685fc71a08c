"""Takes stated samples of a manifest's clips, the same on every run."""

from collections.abc import Iterable, Sequence

import numpy as np

from engine.training.manifest import Clip
from engine.training.splits import shuffled
from models.classes import CLASSES
from models.probability import Labels


def class_numbers(clips: Iterable[Clip]) -> Labels:
    return np.array([CLASSES.index(clip.label) for clip in clips], int)


def speakers_by_class(clips: Sequence[Clip]) -> dict[str, list[str]]:
    return {label: shuffled(clip.speaker for clip in clips if clip.label == label) for label in CLASSES}


def by_speaker(clips: Iterable[Clip]) -> list[list[Clip]]:
    """Each speaker's clips, in the speakers' shuffled order. One with two labels counts as two."""
    own: dict[str, list[Clip]] = {}
    for clip in clips:
        own.setdefault(f"{clip.label} {clip.speaker}", []).append(clip)
    return [own[name] for name in shuffled(own)]


def sample(clips: Iterable[Clip], speakers: int, each: int) -> list[Clip]:
    """At most `each` clips, spread over what they said, of at most so many speakers."""
    return [
        own[index * len(own) // min(each, len(own))]
        for own in by_speaker(clips)[:speakers]
        for index in range(min(each, len(own)))
    ]
