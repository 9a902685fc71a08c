"""A live call on its way to the library, as entries that each hold only what is new. No I/O."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from engine.library.timelines import TimelinePart
from engine.schema.codec import legible
from engine.schema.record import (
    MOST_INCIDENT_CHARACTERS,
    Answers,
    CallAnalysis,
    CallRecord,
    CallStatus,
    DateSource,
    Gap,
    Review,
)
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup, ShownReading
from engine.schema.words import NOTHING_HEARD, Transcript
from engine.units import HOP_SAMPLES, RATE_HZ


@dataclass(frozen=True, eq=False)
class JournalEntry:
    """One save of a live call, for `Library.save_live`. That of an ended call holds all of it."""

    uid: str
    record: CallRecord | None = None
    """None withdraws the call."""
    part: TimelinePart | None = None
    audio: NDArray[np.int16] | None = None
    """(sample, channel) from `first_sample` on. None erases any that has been saved."""
    first_sample: int = 0
    heard: Transcript = NOTHING_HEARD
    """Only for an ended call whose audio is kept."""


@dataclass(frozen=True)
class SavedCall:
    """What the library now holds of a live call."""

    id: int | None
    """None until it has ended."""
    audio_kept: bool


class LiveJournal:
    """Remembers how much of one call has gone into entries. Belongs to the thread that owns the call's timeline.

    Its first entry replaces whatever an earlier journal saved under the same uid.
    """

    def __init__(
        self, line: str, started_at: datetime, model_version: str, setup: CallSetup, uid: str | None = None
    ) -> None:
        self.uid = uid or uuid.uuid4().hex
        started_at, unread = started_at.astimezone(UTC), CallAnalysis.of(Timeline(), model_version, setup)
        self._record = CallRecord(self.uid, legible(line), started_at, DateSource.LIVE, started_at, 0, unread)
        self._channels = setup.channels
        self._start_again()

    def _start_again(self) -> None:
        self._voice_ids = np.zeros((self._channels, 0), np.int16)
        self._readings: list[ShownReading] = []
        self._sample_count = 0

    def entry(
        self,
        timeline: Timeline,
        sample_count: int,
        answers: Answers = Answers(),  # noqa: B008
        gaps: Sequence[Gap] = (),
        failed: bool = False,
        audio: NDArray[np.int16] | None = None,
        ended: bool = False,
        interrupted: bool = False,
        packet_loss: float | None = None,
        setup: CallSetup | None = None,
        transcript: Transcript = NOTHING_HEARD,
        incident: str = "",
    ) -> JournalEntry:
        """`audio` is all the call's so far, as (sample, channel) at 8 kHz, or None unless it is to be kept.

        `interrupted` goes with `ended`. `setup` is for when more has become known of who is on which channel.
        The words in `transcript` are saved only with the audio. They and arousal wait for the call's end.
        """
        analysis = replace(self._record.analysis, failed=failed, setup=setup or self._record.analysis.setup)
        if ended:
            analysis = CallAnalysis.of(timeline, analysis.model_version, analysis.setup, failed)
        transcript = transcript.before(sample_count + HOP_SAMPLES)  # what follows a split is another call's
        ending = CallStatus.INTERRUPTED if interrupted else CallStatus.FINISHED
        record = replace(
            self._record,
            seconds=sample_count / RATE_HZ,
            analysis=replace(analysis, languages=transcript.languages),
            review=Review(operator=answers),
            status=ending if ended else CallStatus.RUNNING,
            gaps=tuple(gaps),
            packet_loss=packet_loss,
            incident=legible(incident)[:MOST_INCIDENT_CHARACTERS],
        )
        if ended:
            self._start_again()  # a rejoined call is journalled from its start
            entry = JournalEntry(self.uid, record, TimelinePart.of(timeline))
            return entry if audio is None else replace(entry, audio=audio.copy(), heard=transcript)
        if audio is None:
            self._sample_count = 0
            return JournalEntry(self.uid, record, self._new_part(timeline))
        first_sample, self._sample_count = min(self._sample_count, len(audio)), len(audio)
        return JournalEntry(self.uid, record, self._new_part(timeline), audio[first_sample:].copy(), first_sample)

    def withdrawal(self) -> JournalEntry:
        """For a call that turned out to be part of another."""
        self._start_again()
        return JournalEntry(self.uid)

    def _new_part(self, timeline: Timeline) -> TimelinePart:
        """Comparing with what was saved takes a fraction of a millisecond for an hour's call."""
        first_frame = min(self._voice_ids.shape[1], timeline.frame_count)
        voice_ids = timeline.voice_ids.copy()
        changed = np.flatnonzero((voice_ids[:, :first_frame] != self._voice_ids[:, :first_frame]).any(axis=0))
        first_reading = len(self._readings)
        if timeline.readings[:first_reading] != self._readings:
            pairs = enumerate(zip(self._readings, timeline.readings, strict=False))
            first_reading = next((index for index, (was, now) in pairs if was != now), len(timeline.readings))
        self._voice_ids, self._readings = voice_ids, list(timeline.readings)
        first_voice_frame = int(changed.min(initial=first_frame))
        return TimelinePart.of(timeline, first_frame, first_voice_frame, first_reading, arousal=False)
