"""The experiments of Grzybowska and Ziółko, on i-vectors."""

from collections.abc import Sequence
from functools import partial

from engine.evaluation.features import pooled
from engine.evaluation.resampling import f_score
from engine.evaluation.tables import Cell, Plot, Table
from engine.evaluation.trials import ADULTS, FOLDS, Features, LabelledSpeech, choices, cross_validated, require
from engine.progress import Progress
from engine.training.manifest import Clip
from engine.training.sampling import by_speaker
from models.classes import FEMALE, MALE
from models.probability import Labels
from models.published.ivectors import IVectors

_COMPONENTS = (16, 32, 64, 128)
_LONG_SECONDS = 30
_MOST_SPEAKERS = 600


def _first_seconds(clips: Sequence[Clip]) -> tuple[list[Clip], bool]:
    """A speaker's clips until they are long, and whether they are. A whole call counts as long."""
    seconds = 0.0
    for count, clip in enumerate(clips, 1):
        seconds += clip.end_seconds - clip.start_seconds if clip.end_seconds else _LONG_SECONDS + 1
        if seconds > _LONG_SECONDS:
            return list(clips[:count]), True
    return list(clips), False


def _recordings(speakers: Sequence[Sequence[Clip]], features: Features) -> LabelledSpeech:
    utterances = [pooled([features[clip] for clip in own]).first(2 * _LONG_SECONDS) for own in speakers]
    return LabelledSpeech([own[0] for own in speakers], utterances)


def _scores(speech: LabelledSpeech, chosen: Labels) -> dict[str, Cell]:
    return {
        "F-score": f_score(speech.labels, chosen, speech.speakers),
        "recall, women": speech.recall(chosen, FEMALE),
        "recall, men": speech.recall(chosen, MALE),
    }


class IVectorExperiment:
    """I-vectors by the number of Gaussian components, cross-validated and from long recordings to short ones."""

    steps_ms: tuple[int, ...] = ()

    def __init__(self, clips: Sequence[Clip]) -> None:
        speakers = [_first_seconds(own) for own in by_speaker(clip for clip in clips if clip.label in ADULTS)]
        self._long = [own for own, long in speakers if long and own[0].split != "test"][:_MOST_SPEAKERS]
        self._short = [own for own, long in speakers if not long and own[0].split == "test"][:_MOST_SPEAKERS]
        require([own[0] for own in self._long], ADULTS, FOLDS, f"in train and dev with over {_LONG_SECONDS} s")
        self.clips = [clip for own in self._long + self._short for clip in own]

    def run(self, features: Features, progress: Progress) -> list[Table]:
        long, short = _recordings(self._long, features), _recordings(self._short, features)
        folded, carried = {}, {}
        for done, components in enumerate(_COMPONENTS):
            progress("i-vectors", done, len(_COMPONENTS))
            folded[str(components)] = _scores(long, cross_validated(partial(IVectors, components), long))
            if self._short:
                carried[str(components)] = _scores(short, choices(IVectors(components), long, short))
        progress("i-vectors", len(_COMPONENTS), len(_COMPONENTS))
        table = partial(Table, heading="components", plot=Plot.INTERVALS, plotted=("F-score",))
        pooling = f"In percent, on one pooled recording of each of {len(self._long)} train and dev speakers."
        brief = f"In percent, on {len(self._short)} test speakers with under {_LONG_SECONDS} s each."
        tables = [
            table("ivectors.cross_validation", f"I-vectors, {FOLDS}-fold cross-validation", pooling, rows=folded),
            table("ivectors.long_to_short", "I-vectors, from long recordings to short ones", brief, rows=carried),
        ]
        return tables if self._short else tables[:1]
