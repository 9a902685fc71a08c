"""Follows the voices on one channel, piece by piece."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from engine.analysis.evidence import Evidence, seconds_of, sketches
from engine.analysis.pieces import Piece
from engine.schema.voices import Label, Merge, Reading, Turn
from engine.units import FRAME_SAMPLES, to_frames
from models.model import Model
from models.probability import Array

MAX_VOICES = 8
_OPEN_PIECES = 8
_TURN_PAUSE_FRAMES = to_frames(0.16)

# Log odds that the evidence must overcome, chosen on two-party calls made of dev speakers.
_NEW_VOICE_COST = 2.3
_EXPECTED_VOICE_COST = 1.3  # lower finds more callers, but takes the end of a long greeting for one
_RETURN_COST = 1.0
_NO_PAUSE_COST = 2.0
_MERGE_ODDS = 2.5
_NEW_VOICE_SECONDS = 0.9
_RETURN_SECONDS = 0.35


@dataclass(eq=False)
class TrackedVoice:
    id: int
    channel: int
    evidence: Evidence
    sketch: Array
    own: bool = False
    """The operator held the key that marks their own speech."""
    reading: Reading = field(default_factory=lambda: Reading(Label.LISTENING))


class VoiceTracker:
    """A new piece goes to the voice now speaking, but the last few stay open to being moved to another."""

    def __init__(self, channel: int, model: Model, ids: Iterator[int], expected_voices: int) -> None:
        self._channel, self._model, self._ids, self._expected = channel, model, ids, expected_voices
        self._open: list[Piece] = []
        self.voices: list[TrackedVoice] = []
        self.current: TrackedVoice | None = None
        self.in_doubt = False
        """The newest piece may be the start of someone else's turn."""

    def add(self, piece: Piece, own: bool) -> list[Turn | Merge]:
        """Nothing comes back for a piece that is not speech."""
        current = self.current
        pieces = [*self._open[1 - _OPEN_PIECES :], piece]
        endings = np.cumsum([each.evidence.sums for each in reversed(pieces)], axis=0)
        whole = endings[0] + (current.evidence.sums if current else 0)
        rows, not_speech = sketches(np.concatenate([endings, whole - endings, [whole]]), self._model.network)
        if not_speech[0] > 0.9:
            return []
        self.in_doubt = False
        if own or current is None:
            speaker = next((voice for voice in self.voices if voice.own), None)
            self._open = []
            return [self._give([piece], speaker, rows[0], own)]

        ending_rows, rest_rows = rows[: len(pieces)], rows[len(pieces) : -1]
        current.evidence, current.sketch, self._open = current.evidence + piece.evidence, rows[-1], pieces
        change = self._best_change(current, ending_rows, rest_rows, seconds_of(endings))
        if change is None:
            return [self._turn(current, [piece]), *self._merge(current)]
        last, speaker = change
        moved = pieces[-1 - last :]
        for each in moved:
            current.evidence -= each.evidence
        current.sketch = rest_rows[last]
        self._open, self.in_doubt = ([] if speaker is None else moved), False
        return [self._give(moved, speaker, ending_rows[last])]

    def _best_change(
        self, current: TrackedVoice, endings: Array, rests: Array, seconds: Array
    ) -> tuple[int, TrackedVoice | None] | None:
        """Which ending of the open pieces is better given to which voice, None being a new one."""
        compare = self._model.same_voice.decision_function
        others = [voice for voice in self.voices if voice is not current]
        stay = compare(endings, rests)
        rest_seconds = current.evidence.seconds - seconds
        # Rows are the candidates: a new voice, then each of the others.
        gains = np.empty((1 + len(others), len(endings)))
        gains[0] = -(_EXPECTED_VOICE_COST if len(self.voices) < self._expected else _NEW_VOICE_COST)
        gains[0, (np.minimum(seconds, rest_seconds) < _NEW_VOICE_SECONDS) | (len(self.voices) >= MAX_VOICES)] = -np.inf
        if others:
            gains[1:] = compare(endings, np.array([voice.sketch for voice in others])[:, None]) - _RETURN_COST
            self.in_doubt = bool(gains[1:, 0].max() > stay[0] - _RETURN_COST)
            # A voice that is unlike both stays put until there is enough of it to be a new one.
            gains[1:][(gains[1:] < gains[0].max(initial=-_NEW_VOICE_COST)) | (seconds < _RETURN_SECONDS)] = -np.inf
            gains[1:, rest_seconds < _RETURN_SECONDS] = -np.inf
        gains -= stay + [_NO_PAUSE_COST * (each.pause_frames < _TURN_PAUSE_FRAMES) for each in reversed(self._open)]
        candidate, last = divmod(int(gains.argmax()), len(endings))
        return (last, others[candidate - 1] if candidate else None) if gains[candidate, last] > 0 else None

    def _give(self, pieces: list[Piece], voice: TrackedVoice | None, sketch: Array, own: bool = False) -> Turn:
        evidence = sum((piece.evidence for piece in pieces[1:]), pieces[0].evidence)
        if voice is None:
            voice = TrackedVoice(next(self._ids), self._channel, evidence, sketch, own)
            self.voices.append(voice)
        else:
            self._absorb(voice, evidence)
        self.current = voice
        return self._turn(voice, pieces)

    def _absorb(self, voice: TrackedVoice, evidence: Evidence) -> None:
        voice.evidence += evidence
        voice.sketch = sketches(voice.evidence.sums[None], self._model.network)[0][0]

    def _merge(self, current: TrackedVoice) -> list[Merge]:
        """More speech can show that a voice was split in two."""
        others = [voice for voice in self.voices if voice is not current and voice.own == current.own]
        if not others or self.in_doubt:
            return []
        odds = self._model.same_voice.decision_function(current.sketch, np.array([voice.sketch for voice in others]))
        if odds.max() < _MERGE_ODDS:
            return []
        kept, gone = sorted([current, others[int(odds.argmax())]], key=lambda voice: voice.id)
        self._absorb(kept, gone.evidence)
        self.voices.remove(gone)
        self.current = kept
        return [Merge(gone.id, kept.id)]

    def _turn(self, voice: TrackedVoice, pieces: list[Piece]) -> Turn:
        return Turn(
            voice.id, self._channel, pieces[0].start_frame * FRAME_SAMPLES, pieces[-1].end_frame * FRAME_SAMPLES
        )
