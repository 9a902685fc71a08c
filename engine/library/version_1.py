"""Reads calls as 0.1.0 stored them, in its libraries and its bundles."""

import json
import zlib
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from engine.library import rows
from engine.library.timelines import FRAME_BYTES, MOST_FRAME_BYTES, check_size, inflate, most_history_bytes
from engine.schema import codec
from engine.schema.record import Answers, CallAnalysis, CallRecord, DateSource, Original, Review
from engine.schema.roles import role_statements, swap_statements
from engine.schema.timeline import Timeline
from engine.schema.voices import CallResult, CallSetup, Label, Reading, Reason, Role, ShownReading, Sides, Voice, Vote
from engine.units import RATE_HZ

_DATE_SOURCES = {
    "the start of the live call": DateSource.LIVE,
    "the file’s header": DateSource.HEADER,
    "the file’s name": DateSource.NAME,
    "the file’s header (day only)": DateSource.HEADER_DAY,
    "the file’s name (day only)": DateSource.NAME_DAY,
}


class _Reading(NamedTuple):
    label: Label
    probabilities: tuple[float, ...] | None
    speech_seconds: float
    reason: Reason | None
    votes: list[tuple[str, tuple[float, ...], float]]
    mean_pitch_hz: float | None

    def upgraded(self) -> Reading:
        votes = tuple(Vote(*vote) for vote in self.votes)
        return Reading(self.label, self.probabilities, self.speech_seconds, self.reason, votes, self.mean_pitch_hz)


class _Head(Struct):
    shape: tuple[int, int]
    moments: list[tuple[int, _Reading, int | None]]
    voices: list[tuple[int, int, Role, bool, _Reading]]


class _Facts(Struct):
    uid: str
    name: str
    recorded_at: Annotated[float, Meta(ge=0, le=2**32)]
    dated_by: str
    seconds: float
    label: Label
    model: str
    original: tuple[str, str, int, int, int | None] | None
    warning: str | None
    review: tuple[Label | None, Label | None, bool, str]


def read_timeline(packed: bytes, most_frame_bytes: int = MOST_FRAME_BYTES) -> Timeline:
    """A line of JSON, then the frames, compressed together."""
    line = zlib.decompressobj().decompress(packed, most_history_bytes(packed)).partition(b"\n")[0]
    head = codec.from_json(line, _Head)
    check_size(*head.shape, most_frame_bytes)
    data = inflate(packed, len(line) + 1 + FRAME_BYTES * head.shape[0] * head.shape[1])
    pitch_hz, level_db, voice_ids = np.frombuffer(data, "<i2", offset=len(line) + 1).reshape(3, *head.shape)
    readings = [ShownReading(sample, reading.upgraded(), voice) for sample, reading, voice in head.moments]
    voices = tuple(Voice(id_, channel, role, assumed, r.upgraded()) for id_, channel, role, assumed, r in head.voices)
    return Timeline.restore(pitch_hz.view("<f2"), level_db.view("<f2"), voice_ids, readings, voices)


def read_record(text: str | bytes, timeline: Timeline | None) -> CallRecord:
    """Without a timeline, as when that is damaged, the call keeps its label and its review."""
    facts = codec.from_plain(_parsed(text), _Facts)
    operator_label, supervisor_label, roles_swapped, note = facts.review
    if timeline is None:
        analysis = CallAnalysis(facts.model, CallResult(Reading(facts.label), None, (), (), facts.seconds))
    else:
        failed = timeline.shown.reading == Reading(Label.UNCERTAIN)  # with neither a reason nor probabilities
        analysis = CallAnalysis.of(timeline, facts.model, _setup(timeline), failed)
    voices, turns = analysis.result.voices, analysis.result.turns
    roles = swap_statements(voices, turns) if roles_swapped else ()
    # On one channel, roles were certain only once the operator had swapped them or marked their own speech.
    marked = timeline and len(timeline.pitch_hz) == 1 and Role.OPERATOR in _certain_roles(voices).values()
    operator_roles = role_statements(_certain_roles(voices), turns) if marked else ()
    recorded_at = datetime.fromtimestamp(facts.recorded_at, UTC)
    record = CallRecord(
        facts.uid,
        facts.name,
        recorded_at,
        _DATE_SOURCES.get(facts.dated_by, DateSource.MODIFIED),
        recorded_at,
        facts.seconds,
        analysis,
        Review(Answers(operator_label, operator_roles), Answers(supervisor_label, roles), note),
        warning=facts.warning,
    )
    if facts.original:  # when it was imported was not stored
        original = Original(Path(facts.original[0]), *facts.original[1:])
        record = replace(record, originals=(original,), first_stored_at=datetime.now(UTC))
    return rows.read_record(codec.to_json(record))  # checks the limits of each field


def _certain_roles(voices: tuple[Voice, ...]) -> dict[int, Role]:
    return {voice.id: voice.role for voice in voices if not voice.role_assumed and voice.role is not Role.UNKNOWN}


def _setup(timeline: Timeline) -> CallSetup:
    """It was not stored, but shows in the roles. Analysing the call again needs it."""
    channels, certain = len(timeline.pitch_hz), _certain_roles(timeline.voices)
    heard = {(certain.get(voice.id), voice.channel) for voice in timeline.voices}
    if heard == {(Role.CALLER, 0)} and channels == 1:
        return CallSetup(RATE_HZ, sides=Sides.CALLER_ONLY)
    callers = {channel for role, channel in heard if role is Role.CALLER}
    if channels == 2 and not callers:
        callers = {1 - channel for role, channel in heard if role is Role.OPERATOR}
    if channels > 1 and len(callers) == 1:
        return CallSetup(RATE_HZ, channels, caller_channel=callers.pop())
    operator_alone = [voice.role for voice in timeline.voices] == [Role.OPERATOR]
    return CallSetup(RATE_HZ, channels, Sides.BOTH if operator_alone else Sides.UNKNOWN)


def _parsed(text: str | bytes) -> Any:
    """With the standard library, which wrote it: a path may hold escapes that are not Unicode."""
    try:
        return json.loads(text)
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
