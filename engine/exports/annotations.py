"""Turns and readings on a time axis: Praat TextGrid, Audacity labels and RTTM."""

from collections.abc import Iterable
from itertools import groupby, pairwise
from pathlib import Path

from engine.exports.files import ExportFiles, stem_of
from engine.library import Library
from engine.schema.record import CallRecord
from engine.schema.timeline import Timeline
from engine.schema.voices import CallResult, Role, ShownReading, Voice
from engine.schema.wording import trouble_words
from engine.units import RATE_HZ

_Span = tuple[float, float, str]


def _name(voice: Voice) -> str:
    return f"{voice.role}_{voice.id}"


def _turns(result: CallResult, voice: Voice) -> list[tuple[float, float]]:
    return [(turn.start_sample / RATE_HZ, turn.end_sample / RATE_HZ) for turn in result.turns if turn.voice == voice.id]


def _readings(timeline: Timeline, result: CallResult) -> list[_Span]:
    """A reading of anyone but the caller is marked with their role."""
    marks: dict[int | None, str] = {v.id: f"{v.role}: " for v in result.voices if v.role is not Role.CALLER}

    def words(shown: ShownReading) -> str:
        return marks.get(shown.voice, "") + shown.reading.label

    starts = [(next(alike).sample / RATE_HZ, label) for label, alike in groupby(timeline.readings, words)]
    return [(start, end, label) for (start, label), (end, _) in pairwise([*starts, (timeline.seconds, "")])]


def _verdict(call: CallRecord) -> str:
    review = call.review
    parts = (
        f"model: {call.label}",
        review.label and f"{call.state}: {review.label}",
        call.roles_swapped and "roles swapped",
        " ".join(trouble_words(call).split()),
        " ".join(review.note.split()),
    )
    return "; ".join(part for part in parts if part)


def textgrid(library: Library, call: CallRecord) -> str:
    timeline = library.timeline(call.id)
    result, seconds = call.reviewed, round(max(timeline.seconds, 0.02), 3)
    tiers = {_name(v): [(*turn, str(v.reading.label)) for turn in _turns(result, v)] for v in result.voices}
    tiers |= {"reading": _readings(timeline, result), "call": [(0, seconds, _verdict(call))]}
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {seconds}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, spans) in enumerate(tiers.items(), 1):
        intervals = _without_gaps(spans, seconds)
        lines += [f"    item [{number}]:", '        class = "IntervalTier"', f'        name = "{name}"']
        lines += ["        xmin = 0", f"        xmax = {seconds}", f"        intervals: size = {len(intervals)}"]
        for index, (start, end, text) in enumerate(intervals, 1):
            quoted = text.replace('"', '""')
            lines += [f"        intervals [{index}]:", f"            xmin = {start}", f"            xmax = {end}"]
            lines.append(f'            text = "{quoted}"')
    return "\n".join(lines) + "\n"


def _without_gaps(spans: list[_Span], seconds: float) -> list[_Span]:
    """Praat's intervals cover the whole tier, and none is empty."""
    intervals: list[_Span] = []
    reached = 0.0
    for start, end, text in [*spans, (seconds, seconds, "")]:
        for until, said in ((min(start, seconds), ""), (min(end, seconds), text)):
            if (until := round(until, 3)) > reached:
                intervals.append((reached, until, said))
                reached = until
    return intervals


def audacity_labels(library: Library, call: CallRecord) -> str:
    result = call.reviewed
    spans = sorted((*turn, f"{_name(v)}: {v.reading.label}") for v in result.voices for turn in _turns(result, v))
    return "".join(f"{start:.6f}\t{end:.6f}\t{text}\n" for start, end, text in [(0, 0, _verdict(call)), *spans])


def write_rttm(files: ExportFiles, path: Path, library: Library, calls: Iterable[CallRecord]) -> None:
    with files.text(path) as file:
        for call in calls:
            result = call.reviewed
            for start, end, channel, name in sorted(
                (*turn, voice.channel + 1, _name(voice)) for voice in result.voices for turn in _turns(result, voice)
            ):
                file.write(
                    f"SPEAKER {stem_of(call)} {channel} {start:.3f} {end - start:.3f} <NA> <NA> {name} <NA> <NA>\n"
                )
