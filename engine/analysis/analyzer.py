"""One call's state: it takes audio and returns updates, with no thread, clock or I/O."""

from dataclasses import replace

import numpy as np

from engine.analysis.crosstalk import Crosstalk
from engine.analysis.pieces import Piece, PieceCutter
from engine.analysis.reading import LEAST_SECONDS, read
from engine.analysis.roles import assign_roles, may_be_the_operator
from engine.analysis.voices import TrackedVoice, VoiceTracker
from engine.schema.voices import CallSetup, Label, Merge, Reading, Role, ShownReading, Sides, Turn, Update, Voice
from engine.signal.chain import SignalChain, whole_hops
from engine.signal.telephone import TelephoneLine
from engine.units import BLOCK_SAMPLES, FRAME_SAMPLES, HOP_SAMPLES, Flags, Floats
from models.model import Model

_LOUDEST = 1e5
_SETTLED_SECONDS = 4.0
_SETTLED_STEP_SECONDS = 1.5


class CallAnalyzer:
    """However the same audio is cut into blocks, the updates add up to the same timeline."""

    def __init__(self, model: Model, setup: CallSetup) -> None:
        self._model, self.setup = model, setup
        channels, ids = range(setup.channels), iter(range(2**15))  # itertools.count cannot be copied for a rejoin
        expected_voices = 2 if setup.sides is Sides.BOTH and setup.channels == 1 else 1
        self._lines = [TelephoneLine(setup.rate_hz) for _ in channels]
        self._chains = [SignalChain(model.network) for _ in channels]
        self._cutters = [PieceCutter(model.background) for _ in channels]
        self._trackers = [VoiceTracker(channel, model, ids, expected_voices) for channel in channels]
        self._crosstalk = Crosstalk(setup.channels)
        self._waiting = np.zeros((setup.channels, 0), np.float32)
        self._frame = self._reported_frame = 0
        self._duplicated = self._swapped = self._own = self._finished = False
        self._heard: list[tuple[Floats, Floats, Flags]] = []
        self._attributions: list[Turn | Merge] = []
        self._readings: list[ShownReading] = []
        self._voices: tuple[Voice, ...] = ()
        self._speaking: list[int] = []
        self._shown: ShownReading | None = None
        self._show(0)

    def push(self, samples: Floats) -> Update | None:
        """Takes (sample,) or (sample, channel) at full scale 1. None until there is a whole 80 ms hop."""
        self._receive(samples, last=False)
        ready = self._waiting.shape[1] // HOP_SAMPLES * HOP_SAMPLES
        if not ready:
            return None
        hops, self._waiting = self._waiting[:, :ready], self._waiting[:, ready:]
        self._analyse(hops)
        return self._update()

    def finish(self) -> Update:
        """Ends the call. Its last moment is the reading of the caller who spoke longest."""
        self._receive(np.zeros(0, np.float32), last=True)
        if self._waiting.size:
            self._analyse(whole_hops(self._waiting))
        self._close_pieces()
        self._finished = True
        for voice in self._tracked():
            voice.reading = read(voice.evidence, self._model, voice.reading.label)
        self._show(self._frame)
        return self._update()

    def swap_roles(self) -> Update:
        """Works on a finished call too."""
        self._swapped = not self._swapped
        self._show(self._frame)
        return self._update()

    def set_roles(self, sides: Sides, caller_channel: int | None) -> Update:
        """For when it becomes known during the call who is where."""
        self.setup = replace(self.setup, sides=sides, caller_channel=caller_channel)
        self._show(self._frame)
        return self._update()

    def set_own_speech(self, own: bool) -> Update:
        """While set, speech is the operator's and never counts towards a caller."""
        self._close_pieces()
        self._own = own
        return self._update()

    def _receive(self, samples: Floats, last: bool) -> None:
        columns = samples.reshape(-1, self.setup.channels).T
        if not np.abs(columns).max(initial=0) < _LOUDEST:  # NaN fails this too
            columns = np.nan_to_num(columns).clip(-_LOUDEST, _LOUDEST)
        band = [line.process(column, last) for line, column in zip(self._lines, columns, strict=True)]
        self._waiting = np.concatenate([self._waiting, band], axis=1)

    def _analyse(self, hops: Floats) -> None:
        for first in range(0, hops.shape[1], BLOCK_SAMPLES):
            block = hops[:, first : first + BLOCK_SAMPLES]
            channels = [chain.process(samples) for chain, samples in zip(self._chains, block, strict=True)]
            speech, duplicated = self._crosstalk.process(channels)
            pitch_hz = np.where(speech, [frames.pitch_hz for frames in channels], np.float32(np.nan))
            self._heard.append((pitch_hz, np.array([frames.level_db for frames in channels]), speech))
            pieces = [
                (channel, piece)
                for channel, frames in enumerate(channels)
                for piece in self._cutters[channel].process(frames, speech[channel], self._frame)
            ]
            for channel, piece in sorted(pieces, key=lambda pair: pair[1].known_frame):
                self._duplicated = bool(duplicated[piece.known_frame - 1 - self._frame])
                self._place(channel, piece)
            self._frame += speech.shape[1]

    def _close_pieces(self) -> None:
        for channel, cutter in enumerate(self._cutters):
            for piece in cutter.close(self._frame):
                self._place(channel, piece)

    def _place(self, channel: int, piece: Piece) -> None:
        tracker = self._trackers[channel]
        before = tracker.current
        changes = tracker.add(piece, self._own and (self.setup.channels == 1 or channel != self.setup.caller_channel))
        speaker = tracker.current
        if not changes or speaker is None:
            return
        self._attributions += changes
        if before is not speaker and before in tracker.voices:
            self._refresh(before)
        seconds = speaker.evidence.seconds
        due = seconds < _SETTLED_SECONDS or seconds >= speaker.reading.speech_seconds + _SETTLED_STEP_SECONDS
        if not tracker.in_doubt:
            if due:
                self._refresh(speaker)
            self._speaking = [speaker.id, *(other for other in self._speaking[:32] if other != speaker.id)]
        if due or before is not speaker or len(changes) > 1:
            self._show(piece.known_frame)

    def _refresh(self, voice: TrackedVoice) -> None:
        voice.reading = read(voice.evidence, self._model, voice.reading.label, final=False)

    def _tracked(self) -> list[TrackedVoice]:
        return sorted((voice for tracker in self._trackers for voice in tracker.voices), key=lambda voice: voice.id)

    def _show(self, frame: int) -> None:
        real = [voice for voice in self._tracked() if voice.reading.probabilities]
        # A cough or a click is not the voice that answered the call.
        real = [voice for voice in real if voice.evidence.seconds >= LEAST_SECONDS] or (real if self._finished else [])
        # Where all the sound is on one channel, or copied to each, a channel's number cannot say who is speaking.
        mixed = self._duplicated or self.setup.channels == 1
        setup = replace(self.setup, caller_channel=None) if mixed else self.setup
        roles, assumed = assign_roles(real, setup, self._swapped)
        self._voices = tuple(
            Voice(voice.id, voice.channel, role, assumed and not voice.own, voice.reading)
            for voice, role in zip(real, roles, strict=True)
        )
        callers = {voice.id: voice for voice in self._voices if voice.role is not Role.OPERATOR}
        if not self._finished:
            callers = {each: voice for each, voice in callers.items() if not may_be_the_operator(voice, self._voices)}
        if callers:
            caller = max(callers.values(), key=lambda voice: voice.reading.speech_seconds)
            if not self._finished:
                caller = next((callers[each] for each in self._speaking if each in callers), caller)
            moment = ShownReading(frame * FRAME_SAMPLES, caller.reading, caller.id)
        elif self._finished:
            moment = ShownReading(frame * FRAME_SAMPLES, Reading(Label.NO_SPEECH))
        else:
            waiting = setup.sides is Sides.BOTH or bool(self._voices)
            moment = ShownReading(frame * FRAME_SAMPLES, Reading(Label.WAITING if waiting else Label.LISTENING))
        if self._shown is None or (moment.reading, moment.voice) != (self._shown.reading, self._shown.voice):
            self._shown = moment
            self._readings.append(moment)

    def _update(self) -> Update:
        nothing = np.zeros((self.setup.channels, 0), np.float32)
        heard = self._heard or [(nothing, nothing, nothing > 0)]
        pitch_hz, level_db, speech = (np.concatenate(parts, axis=1) for parts in zip(*heard, strict=True))
        update = Update(
            self._reported_frame,
            pitch_hz,
            level_db,
            speech,
            tuple(change for change in self._attributions if isinstance(change, Turn)),
            tuple(self._readings),
            self._voices,
            tuple(change for change in self._attributions if isinstance(change, Merge)),
        )
        self._reported_frame, self._heard, self._attributions, self._readings = self._frame, [], [], []
        return update
