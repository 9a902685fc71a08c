"""What a desk is told of a call on a server. No I/O.

A copy has no audio, words, number or Call-ID. Only those who are callers just now have an arousal in it, and each copy
replaces the last, so a voice that proves to be an operator's leaves none behind.
"""

from collections.abc import Iterable
from dataclasses import replace

import msgspec
import numpy as np

from engine.schema.events import CallDetails, CallEnded, CallOpened, CallSaved, Health, Marks, Origin
from engine.schema.record import Gap
from engine.schema.timeline import Timeline
from engine.schema.voices import Role, ShownReading, Update, Voice
from engine.schema.words import Transcript
from engine.service.state import LiveCall
from engine.units import FRAME_SAMPLES, to_frames

_PART_FRAMES, _PART_VOICE_FRAMES = to_frames(2), to_frames(6)
_MOST_GAPS = 50


class TimelineTail(msgspec.Struct, frozen=True, array_like=True, eq=False):
    """A timeline from some point on. Earlier speech can go to another voice, so each series has its own start."""

    first_frame: int
    pitch_hz: np.ndarray
    level_db: np.ndarray
    first_voice_frame: int
    voice_ids: np.ndarray
    first_reading: int
    readings: list[ShownReading]

    def write_to(self, timeline: Timeline) -> None:
        unspoken = np.zeros(self.pitch_hz.shape, bool)
        timeline.apply(Update(self.first_frame, self.pitch_hz, self.level_db, unspoken, (), (), ()))
        timeline.voice_ids[:, self.first_voice_frame :] = self.voice_ids
        timeline.readings[self.first_reading :] = self.readings


class CallCopy(msgspec.Struct, frozen=True, array_like=True, eq=False):
    """A call as it stands. Its timeline is `part_count` parts, which are sent once each, and then `tail`."""

    opened: CallOpened
    details: CallDetails
    marks: Marks
    heard_samples: int
    gaps: list[Gap]
    languages: Transcript
    failed: bool
    health: Health
    ending: CallEnded | None
    saved: CallSaved | None
    voices: tuple[Voice, ...]
    latest: ShownReading | None
    """The last of the readings, with what the parts leave out."""
    turn_changes: int
    part_count: int
    tail: TimelineTail

    def write_to(self, call: LiveCall, parts: Iterable[TimelineTail]) -> None:
        """`parts` are those that the call has not had yet. Its end, and its saving, come as events of their own."""
        for part in (*parts, self.tail):
            part.write_to(call.timeline)
        call.timeline.voices = self.voices
        if self.latest:
            call.timeline.readings[-1] = self.latest
        if (call.turn_changes, call.transcript) != (self.turn_changes, self.languages):
            call.forget_turns()
        call.turn_changes, call.transcript = self.turn_changes, self.languages
        call.setup, call.details, call.marks = self.opened.setup, self.details, self.marks
        call.heard_samples, call.gaps = self.heard_samples, self.gaps
        call.failed, call.server_health = self.failed, self.health


class Copier:
    """Makes the copies of one call, and remembers how much of it has gone into parts."""

    def __init__(self, call: LiveCall) -> None:
        self.call, self.part_count = call, 0
        self._first_frame = self._first_voice_frame = self._first_reading = 0
        self._history: list[ShownReading] = []
        """The readings from `_first_reading` on, as parts have them."""

    def note(self, update: Update) -> None:
        """Call it with each update that follows the first copy."""
        for turn in update.attributions:
            self._first_voice_frame = min(self._first_voice_frame, turn.start_sample // FRAME_SAMPLES)
        if update.merges:
            self._first_voice_frame, self._first_reading, self._history = 0, 0, []

    def copy(self, health: Health) -> tuple[CallCopy, TimelineTail | None]:
        """With the newest of the copy's parts, if it has one more than the last copy."""
        call, timeline = self.call, self.call.timeline
        part, tail = None, self._tail()
        if tail.pitch_hz.shape[1] >= _PART_FRAMES or tail.voice_ids.shape[1] >= _PART_VOICE_FRAMES:
            self._first_frame = self._first_voice_frame = timeline.frame_count
            self._first_reading, self._history = len(timeline.readings), []
            self.part_count += 1
            part, tail = tail, self._tail()
        callers = {voice.id for voice in call.standing()[1] if voice.role is Role.CALLER}
        voices = tuple(
            voice if voice.id in callers else replace(voice, reading=voice.reading.without_arousal())
            for voice in timeline.voices
        )
        latest = timeline.readings[-1] if timeline.readings else None
        if latest and latest.voice not in callers:
            latest = replace(latest, reading=latest.reading.without_arousal())
        copy = CallCopy(
            opened=CallOpened(call.key, Origin.SERVER, call.line, call.setup, call.started_at),
            details=replace(call.details, number=None),
            marks=call.marks,
            heard_samples=call.heard_samples,
            gaps=call.gaps[-_MOST_GAPS:],
            languages=Transcript(call.transcript.languages),
            failed=call.failed,
            health=health,
            ending=call.ending,
            saved=call.saved,
            voices=voices,
            latest=latest,
            turn_changes=call.turn_changes,
            part_count=self.part_count,
            tail=tail,
        )
        return copy, part

    def _tail(self) -> TimelineTail:
        timeline, first = self.call.timeline, self._first_frame
        self._history += (
            ShownReading(shown.sample, replace(shown.reading.without_arousal(), votes=()), shown.voice)
            for shown in timeline.readings[self._first_reading + len(self._history) :]
        )
        return TimelineTail(
            first,
            timeline.pitch_hz[:, first:].astype(np.float16),
            timeline.level_db[:, first:].astype(np.float16),
            self._first_voice_frame,
            timeline.voice_ids[:, self._first_voice_frame :].copy(),
            self._first_reading,
            self._history.copy(),
        )
