"""Measures a model on labelled calls, analysed as the product analyses them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.evaluation.resampling import Resampled, f_score, mean_percent
from engine.evaluation.tables import Cell, Estimate, Plot, Table
from engine.progress import Progress
from engine.schema.voices import ANSWERS, Label, Reading
from engine.training.corpus import Corpus, Excerpt
from engine.training.manifest import DECADES, Clip
from engine.training.sampling import class_numbers
from models.fusion import SCORERS
from models.model import Model
from models.probability import Array, Labels

_CHECKPOINTS_SECONDS = (0.5, 1, 2, 3, 5, 10)
_SECONDS_EDGES = (1, 2, 4, 8, 16)
_AGE_EDGES = (15, 20, 30, 40, 50, 60, 70)
_BINS = 10
_MOST_GROUPS = 80
_NO_CHOICE = -1
_NOT_GIVEN = "not given"
_MEANINGS = (
    "In percent. Accuracy and F-score take the likeliest class even where the screen says Uncertain, and count a call "
    "with no speech as a miss. Answered is shown as a woman, a man or a child; wrong is shown so, and wrongly. "
    "Calibration error is the mean gap between confidence and accuracy."
)


@dataclass(frozen=True)
class ClipReading:
    """What a model made of one labelled clip."""

    clip: Clip
    reading: Reading
    early: tuple[Reading | None, ...] = ()
    """What was on screen at each checkpoint that the caller's speech reached."""


def _read_clip(excerpt: Excerpt, model: Model) -> ClipReading:
    timeline = excerpt.analyzed(model)
    final = timeline.shown
    own = [shown.reading for shown in timeline.readings if shown.voice == final.voice]
    early = (next((each for each in own if each.speech_seconds >= at), None) for at in _CHECKPOINTS_SECONDS)
    return ClipReading(excerpt.clip, final.reading, tuple(early))


class _Marks:
    """How each call compares with its label."""

    def __init__(self, calls: Sequence[ClipReading]) -> None:
        readings = [call.reading for call in calls]
        self.speakers = [call.clip.speaker for call in calls]
        self.truth = class_numbers(call.clip for call in calls)
        self.chosen: Labels = np.array(
            [np.argmax(r.probabilities) if r.probabilities else _NO_CHOICE for r in readings]
        )
        self.confidence = np.array([reading.confidence or 0 for reading in readings])
        self.right = (self.chosen == self.truth).astype(float)
        self.answered = np.array([reading.label in ANSWERS for reading in readings], float)
        self.wrong = self.answered * [call.reading.label != call.clip.label for call in calls]
        self.bins = np.where(self.chosen == _NO_CHOICE, -1, np.minimum(self.confidence * _BINS, _BINS - 1).astype(int))

    def shares(self) -> dict[str, Array]:
        return {"accuracy": self.right, "answered": self.answered, "wrong": self.wrong}

    def _calibration_error(self) -> Estimate | None:
        gaps = (self.bins[:, None] == np.arange(_BINS)) * (self.right - self.confidence)[:, None]
        resampled = Resampled(np.column_stack([gaps, self.bins >= 0]), self.speakers)
        return resampled.percent(lambda totals: np.abs(totals[:, :-1]).sum(axis=1) / totals[:, -1])

    def row(self, by_class: bool = False) -> dict[str, Cell]:
        shares = {name: mean_percent(values, self.speakers) for name, values in self.shares().items()}
        return {
            "calls": len(self.speakers),
            "speakers": len(set(self.speakers)),
            "accuracy": shares.pop("accuracy"),
            **({} if by_class else {"F-score": f_score(self.truth, self.chosen, self.speakers)}),
            **shares,
            "calibration error": self._calibration_error(),
        }


Group = tuple[float, str]
"""A place in the table, and a name."""


def _band(value: float, edges: Sequence[int], unit: str, gap: int = 0) -> Group:
    index = int(np.searchsorted(edges, value, side="right"))
    if index == len(edges):
        return index, f"{edges[-1]}{unit} and over"
    return index, f"{edges[index - 1]} to {edges[index] - gap}{unit}" if index else f"under {edges[0]}{unit}"


def _seconds(call: ClipReading) -> Group:
    return _band(call.reading.speech_seconds, _SECONDS_EDGES, " s")


def _gender(call: ClipReading) -> Group:
    clip = call.clip
    name = f"child, {clip.gender}" if clip.label == Label.CHILD and clip.gender not in ("", "child") else clip.label
    return ANSWERS.index(Label(clip.label)), name


def _age(call: ClipReading) -> Group:
    age = call.clip.age
    if age in DECADES:
        return _band(20 + 10 * DECADES.index(age), _AGE_EDGES, "", gap=1)
    try:
        return _band(float(age.replace(",", ".")), _AGE_EDGES, "", gap=1)
    except ValueError:
        name = age.replace("-", " to ")
        bands = {_band(edge, _AGE_EDGES, "", gap=1)[::-1] for edge in _AGE_EDGES}
        return dict(bands).get(name, len(_AGE_EDGES) + 1), name


def _by(heading: str, calls: Sequence[ClipReading], group_of: Callable[[ClipReading], Group]) -> list[Table]:
    """Nothing, if the manifest says nothing of it. The rarest of very many groups are taken together."""
    groups = [group_of(call) for call in calls]
    counts = Counter(groups)
    if not any(name for _, name in counts):
        return []
    common = {group for group, _ in counts.most_common(_MOST_GROUPS)}
    members: dict[Group, list[ClipReading]] = {}
    for call, group in zip(calls, groups, strict=True):
        shown = (np.inf, _NOT_GIVEN) if not group[1] else group if group in common else (np.inf, "all others")
        members.setdefault(shown, []).append(call)
    order = sorted(members, key=lambda group: (group[0], -len(members[group]), group[1]))
    rows = {group[1]: _Marks(members[group]).row(by_class=heading == "gender") for group in order}
    key = f"by_{heading.replace(' ', '_')}"
    return [Table(key, f"By {heading}", "In percent.", heading, rows, Plot.INTERVALS, ("accuracy", "answered"))]


def _confusion(calls: Sequence[ClipReading]) -> Table:
    counts = Counter((call.clip.label, call.reading.label) for call in calls)
    rows = {
        str(label): {
            shown.replace("_", " "): counts[label, shown] for shown in (*ANSWERS, Label.UNCERTAIN, Label.NO_SPEECH)
        }
        for label in ANSWERS
        if any(call.clip.label == label for call in calls)
    }
    return Table(
        "confusion", "Confusion matrix", "Calls, by their label and what was shown.", "label", rows, Plot.SHADES
    )


def _calibration(marks: _Marks) -> Table:
    rows: dict[str, dict[str, Cell]] = {}
    for index in np.unique(marks.bins[marks.bins >= 0]).tolist():
        own = marks.bins == index
        rows[f"{100 * index // _BINS} to {100 * (index + 1) // _BINS}"] = {
            "calls": int(own.sum()),
            "mean confidence": Estimate(100 * float(marks.confidence[own].mean())),
            "accuracy": mean_percent(marks.right[own], np.array(marks.speakers)[own].tolist()),
        }
    note = "In percent. Confidence means what it says where accuracy matches it."
    return Table(
        "calibration", "Calibration", note, "confidence", rows, Plot.CALIBRATION, ("mean confidence", "accuracy")
    )


def _as_speech_arrives(calls: Sequence[ClipReading]) -> Table:
    rows = {}
    for index, seconds in enumerate(_CHECKPOINTS_SECONDS):
        if reached := [replace(each, reading=reading) for each in calls if (reading := each.early[index])]:
            rows[f"{seconds:g} s"] = _Marks(reached).row()
    note = "In percent. The first reading shown once the caller had spoken so long, in the calls that lasted."
    return Table(
        "as_speech_arrives", "As speech arrives", note, "after", rows, Plot.INTERVALS, ("accuracy", "answered")
    )


def _by_scorer(calls: Sequence[ClipReading]) -> Table:
    speakers, rows = [call.clip.speaker for call in calls], {}
    for scorer in SCORERS:
        votes = [next((vote for vote in call.reading.votes if vote.scorer == scorer), None) for call in calls]
        chosen = [ANSWERS[np.argmax(vote.probabilities)] if vote else None for vote in votes]
        right = np.array([label == call.clip.label for label, call in zip(chosen, calls, strict=True)], float)
        rows[scorer] = {"accuracy": mean_percent(right, speakers)}
    note = "In percent. Each scorer's likeliest class, before the fusion."
    return Table("by_scorer", "Each scorer alone", note, "scorer", rows, Plot.INTERVALS, ("accuracy",))


def tables_of(calls: Sequence[ClipReading], which: str) -> list[Table]:
    marks = _Marks(calls)
    tables = [
        Table("overall", "Overall", _MEANINGS, "rows", {which: marks.row()}),
        _confusion(calls),
        _calibration(marks),
        *_by("seconds of speech", calls, _seconds),
        _as_speech_arrives(calls),
        _by_scorer(calls),
        *_by("gender", calls, _gender),
        *_by("age", calls, _age),
        *_by("language", calls, lambda call: (0, call.clip.language)),
        *_by("emotion", calls, lambda call: (0, call.clip.emotion)),
    ]
    return [table for table in tables if table.rows]


def score_model(clips: Sequence[Clip], which: str, corpus: Corpus, progress: Progress) -> list[Table]:
    """`which` names the clips, such as "test split"."""
    return tables_of(corpus.map(_read_clip, clips, "analysing", progress), which)


def _read_by_both(new: Model, excerpt: Excerpt, old: Model) -> tuple[ClipReading, ClipReading]:
    return _read_clip(excerpt, old), _read_clip(excerpt, new)


def compare_models(new: Model, clips: Sequence[Clip], corpus: Corpus, progress: Progress) -> Table:
    """The corpus's model against `new`, on the same calls."""
    pairs = corpus.map(partial(_read_by_both, new), clips, "comparing", progress)
    before, after = (_Marks(calls) for calls in zip(*pairs, strict=True))
    old = before.shares()
    change = {name: mean_percent(share - old[name], after.speakers, least=-1) for name, share in after.shares().items()}
    rows: dict[str, Mapping[str, Cell]] = {"old": before.row(), "new": after.row(), "change": change}
    return Table("comparison", "Old against new, on held-out speakers", _MEANINGS, "model", rows)
