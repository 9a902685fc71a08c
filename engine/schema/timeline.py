"""One call's history, put together from updates. Views, the library and exports all read this."""

from dataclasses import replace
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from engine.schema.voices import CallResult, Label, Reading, Role, ShownReading, Turn, Update, Voice
from engine.units import FRAME_SAMPLES, FRAME_SECONDS, Floats, to_frames

NO_VOICE = -1
UNPLACED = -2
"""Speech that has not been given to a voice."""

_DIGITAL_SILENCE_DB = -120.0
_NO_AUDIO_FRAMES = to_frames(1.0)
_TURN_PAUSE_FRAMES = to_frames(0.6)
_FRAME = np.dtype([("pitch_hz", np.float32), ("level_db", np.float32), ("voice", np.int16)])


def _operators(voices: tuple[Voice, ...]) -> set[int]:
    return {voice.id for voice in voices if voice.role is Role.OPERATOR}


class Timeline:
    """Belongs to one thread. Arrays are (channel, frame) views that the next update may replace."""

    def __init__(self, channels: int = 1) -> None:
        self._frames = np.zeros((channels, 0), _FRAME)
        self.frame_count = 0
        self.readings: list[ShownReading] = []
        self.voices: tuple[Voice, ...] = ()
        self._turns_found: tuple[list[int], NDArray[np.int16], list[Turn]] = [], self.voice_ids, []

    @classmethod
    def restore(
        cls,
        pitch_hz: Floats,
        level_db: Floats,
        voice_ids: NDArray[np.int16],
        readings: list[ShownReading],
        voices: tuple[Voice, ...],
    ) -> "Timeline":
        """From the stored attributes of the same names."""
        timeline = cls(len(pitch_hz))
        timeline._write(0, pitch_hz, level_db, voice_ids)
        timeline.readings, timeline.voices = readings, voices
        return timeline

    @property
    def pitch_hz(self) -> Floats:
        return self._frames["pitch_hz"][:, : self.frame_count]

    @property
    def level_db(self) -> Floats:
        return self._frames["level_db"][:, : self.frame_count]

    @property
    def voice_ids(self) -> NDArray[np.int16]:
        return self._frames["voice"][:, : self.frame_count]

    @property
    def seconds(self) -> float:
        return self.frame_count * FRAME_SECONDS

    @property
    def silent(self) -> bool:
        """Whether the last second was exact zeros: an idle digital line, or a microphone without permission."""
        last = self.level_db[:, -_NO_AUDIO_FRAMES:]
        return last.shape[1] == _NO_AUDIO_FRAMES and bool(last.max() < _DIGITAL_SILENCE_DB)

    @property
    def shown(self) -> ShownReading:
        """The large reading now."""
        latest = self.readings[-1] if self.readings else ShownReading(0, Reading(Label.LISTENING))
        if latest.reading.label in (Label.LISTENING, Label.WAITING) and not self.voices and self.silent:
            return ShownReading(latest.sample, Reading(Label.NO_AUDIO))
        return latest

    def voice(self, voice_id: int | None) -> Voice | None:
        return next((voice for voice in self.voices if voice.id == voice_id), None)

    def apply(self, update: Update) -> None:
        self._write(update.start_frame, update.pitch_hz, update.level_db, np.where(update.speech, UNPLACED, NO_VOICE))
        ids = self.voice_ids
        for turn in update.attributions:
            span = ids[turn.channel, turn.start_sample // FRAME_SAMPLES : turn.end_sample // FRAME_SAMPLES]
            span[span != NO_VOICE] = turn.voice
        self.readings += update.readings
        for merge in update.merges:
            ids[ids == merge.gone] = merge.kept
            self.readings = [
                replace(shown, voice=merge.kept) if shown.voice == merge.gone else shown for shown in self.readings
            ]
        operators = _operators(update.voices)
        if operators - _operators(self.voices) or operators & {merge.kept for merge in update.merges}:
            self.readings = [
                replace(shown, reading=shown.reading.without_arousal()) if shown.voice in operators else shown
                for shown in self.readings
            ]
        self.voices = update.voices

    def _write(self, start: int, pitch_hz: Floats, level_db: Floats, voice_ids: NDArray[np.int16]) -> None:
        self.frame_count = start + pitch_hz.shape[1]
        if self.frame_count > self._frames.shape[1]:
            grown = np.zeros((len(self._frames), self.frame_count * 3 // 2), _FRAME)
            grown[:, :start] = self._frames[:, :start]
            self._frames = grown
        new = self._frames[:, start : self.frame_count]
        new["pitch_hz"], new["level_db"], new["voice"] = pitch_hz, level_db, voice_ids

    def turns(self) -> tuple[Turn, ...]:
        """Only what has changed since this was last asked is gone through again, for a call may last hours."""
        voices = [voice.id for voice in self.voices]
        earlier_voices, earlier_ids, earlier_turns = self._turns_found
        shared = min(self.frame_count, earlier_ids.shape[1]) if voices == earlier_voices else 0
        changed = np.flatnonzero(self.voice_ids[:, :shared] != earlier_ids[:, :shared]) % max(1, shared)
        settled_sample = (int(changed.min(initial=shared)) - _TURN_PAUSE_FRAMES) * FRAME_SAMPLES
        turns = [turn for turn in earlier_turns if turn.end_sample < settled_sample]
        for channel, ids in enumerate(self.voice_ids):
            first = next((turn.end_sample for turn in reversed(turns) if turn.channel == channel), 0) // FRAME_SAMPLES
            spoken = first + np.flatnonzero(np.isin(ids[first:], voices))
            breaks = np.flatnonzero((np.diff(spoken) > _TURN_PAUSE_FRAMES) | (np.diff(ids[spoken]) != 0)) + 1
            turns += (
                Turn(int(ids[run[0]]), channel, int(run[0]) * FRAME_SAMPLES, int(run[-1] + 1) * FRAME_SAMPLES)
                for run in np.split(spoken, breaks)
                if len(run)
            )
        turns.sort(key=attrgetter("start_sample", "channel"))
        self._turns_found = voices, self.voice_ids.copy(), turns
        return tuple(turns)

    def result(self) -> CallResult:
        """The call's outcome, once the update from `CallAnalyzer.finish` is in."""
        return CallResult(self.shown.reading, self.shown.voice, self.voices, self.turns(), self.seconds)
