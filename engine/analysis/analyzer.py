"""One call's analysis: it takes audio and returns updates, with no thread, clock or I/O."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from engine.analysis import echo, stretches
from engine.analysis.conversation import Conversation
from engine.analysis.encoder_budget import EncoderBudget, Load
from engine.analysis.front_end import Block, FrontEnd
from engine.analysis.pieces import Piece, pieces_of, with_encoder, words_only
from engine.analysis.stretches import Stretch, StretchCutter
from engine.schema.voices import CallSetup, Merge, Role, ShownReading, Sides, Turn, Update
from engine.signal.frame_buffer import FrameBuffer
from engine.units import FRAME_SAMPLES, FRAME_SECONDS, Flags, Floats, to_frames
from models.model import Model
from models.probability import Array

_REACH_FRAMES = stretches.REACH_FRAMES + echo.REACH_FRAMES
_LEAST_FRAMES_BESIDE_ECHO = to_frames(0.24)
_SKIM_FRAMES = to_frames(5.0)  # after the load has eased, so that the operator's contour does not come and go
_SKIM_RANGE_DB = 20.0  # under the operator's usual peaks; a headset holds its level


class CallAnalyzer:
    """However the same audio is cut into blocks, the updates add up to the same timeline.

    `staff` holds the voiceprints of people who may be the operator.
    """

    def __init__(self, model: Model, setup: CallSetup, staff: Sequence[Array] = ()) -> None:
        self._model, channels = model, range(setup.channels)
        self.front_end = FrontEnd(model.network, setup.rate_hz, setup.channels)
        self._recent = [FrameBuffer(_REACH_FRAMES) for _ in channels]
        self._drowned = np.zeros((setup.channels, 0), bool)
        self._cutters = [StretchCutter() for _ in channels]
        self._echo_paths = {pair: echo.EchoPath() for pair in permutations(channels, 2)}
        self._budgets = [EncoderBudget() for _ in channels]
        self._conversation = Conversation(model, setup, staff)
        self.load = Load.LIGHT
        self._loaded_frame = -_SKIM_FRAMES
        self._skimmed_until = [0] * setup.channels
        self._frame = self._reported_frame = 0
        self._own = self._next_call_reported = False
        self._heard: list[tuple[Floats, Floats, Flags]] = []
        self._readings: list[ShownReading] = []
        self._shown: ShownReading | None = None
        self._next_call_sample: int | None = None
        self._review(0)

    @property
    def setup(self) -> CallSetup:
        return self._conversation.setup

    def push(self, samples: Floats) -> Update | None:
        """Takes (sample,) or (sample, channel) at full scale 1. None until there is a whole 80 ms hop."""
        self.front_end.receive(samples)
        return self.catch_up()

    def catch_up(self) -> Update | None:
        """Analyses what the front end has received. A server feeds that itself, to prepare many calls together."""
        self._analyse()
        return self._update() if self._heard else None

    def finish(self) -> Update:
        """Ends the call. The reading shown last is that of the caller who spoke longest."""
        self.front_end.receive(np.zeros(0, np.float32), last=True)
        self._analyse()
        self._close_stretches()
        self._conversation.finish(self._frame)
        self._review(self._frame)
        return self._update()

    def set_roles(self, sides: Sides, caller_channel: int | None) -> Update:
        """For when it becomes known during the call who is where."""
        self._conversation.setup = replace(self.setup, sides=sides, caller_channel=caller_channel)
        self._review(self._frame)
        return self._update()

    def set_own_speech(self, own: bool) -> Update:
        """While set, speech is the operator's and never counts towards a caller."""
        self._close_stretches()
        self._own = own
        return self._update()

    def operator_voiceprint(self) -> Array | None:
        """Of the operator who has spoken longest. No caller's voiceprint ever leaves the analyzer."""
        operators = [speaker for speaker, role in self._conversation.roles.items() if role is Role.OPERATOR]
        return max(operators, key=lambda speaker: speaker.seconds).voiceprint if operators else None

    def _analyse(self) -> None:
        while block := self.front_end.next_block():
            self._follow(block)
            self._choose_what_to_skim()

    def _follow(self, block: Block) -> None:
        self._heard.append((block.pitch_hz, block.level_db, block.drawn))
        self._drowned = np.concatenate([self._drowned[:, -_REACH_FRAMES:], block.drowned], axis=1)
        self._frame += len(block.duplicated)
        found = []
        for channel, frames in enumerate(block.channels):
            self._recent[channel].append(frames)
            found += [(channel, stretch) for stretch in self._cutters[channel].process(frames.speech)]
            if self.front_end.chains[channel].skim_over_db < math.inf:
                self._skimmed_until[channel] = self._frame
        for channel, stretch in sorted(found, key=lambda pair: pair[1].known_frame):
            self._conversation.duplicated = bool(block.duplicated[stretch.known_frame - 1 - self._frame])
            self._hear(channel, stretch)

    def _choose_what_to_skim(self) -> None:
        """Under load, an operator who has a channel to themselves and has been read is followed by level alone."""
        if self.load is not Load.LIGHT:
            self._loaded_frame = self._frame
        loaded, chains = self._frame - self._loaded_frame < _SKIM_FRAMES, self.front_end.chains
        for channel, diarizer in enumerate(self._conversation.diarizers):
            skim = loaded and self._conversation.knows_the_operator_on(channel)
            over_db = diarizer.main_speaker.level_db - _SKIM_RANGE_DB if skim else math.inf
            if over_db != chains[channel].skim_over_db:
                chains[channel] = replace(chains[channel], skim_over_db=over_db)

    def _close_stretches(self) -> None:
        for channel, cutter in enumerate(self._cutters):
            for stretch in cutter.close():
                self._hear(channel, stretch)

    def _hear(self, channel: int, stretch: Stretch) -> None:
        if stretch.start_frame < self._skimmed_until[channel]:
            if stretch.finished:
                self._conversation.diarizers[channel].credit(stretch.start_frame, stretch.end_frame)
        elif stretch.finished or self._wants_a_preview(channel):
            own = self._own and (self.setup.channels == 1 or channel != self.setup.caller_channel)
            self._conversation.hear(channel, self._pieces(channel, stretch), stretch.finished, own)
            self._review(stretch.known_frame)

    def _wants_a_preview(self, channel: int) -> bool:
        needless = self.load is not Load.LIGHT and self._conversation.role_of(channel) is Role.OPERATOR
        return not (needless or self._conversation.diarizers[channel].has_heard_a_stretch)

    def _pieces(self, channel: int, stretch: Stretch) -> list[Piece]:
        """The stretch without its echo. There are none if it is not speech."""
        span = stretch.with_margins
        frames = self._recent[channel][span]
        speech = stretch.speech_in(frames)
        echoed = np.zeros_like(speech)
        for (source, target), path in self._echo_paths.items():
            if target == channel:
                earlier = self._recent[source][max(0, span.start - echo.REACH_FRAMES) : span.stop]
                echoed |= path.echo_in(frames, speech, earlier, learn=stretch.finished) & speech
        speech &= ~echoed
        if echoed.any() and np.count_nonzero(speech) < _LEAST_FRAMES_BESIDE_ECHO:
            return []
        drowned = self._drowned[channel, span.start - self._frame :][: len(speech)]
        pieces = pieces_of(frames, speech, drowned, span.start, self._model)
        words = words_only(pieces)
        if stretch.finished and words and self._worth_encoding(channel, pieces, len(frames) * FRAME_SECONDS):
            pieces = with_encoder(pieces, frames, speech, self._model)
            words = words_only(pieces)
        if stretch.finished:
            self._conversation.noise_seconds[channel] += sum(
                each.evidence.seconds for each in pieces if each not in words
            )
        return words

    def _worth_encoding(self, channel: int, pieces: list[Piece], seconds: float) -> bool:
        unfamiliar = partial(self._conversation.diarizers[channel].may_be_someone_new, pieces)
        return self._budgets[channel].allows(seconds, unfamiliar, self._conversation.role_of(channel), self.load)

    def _review(self, frame: int) -> None:
        self._conversation.review(frame)
        shown = self._conversation.shown
        if shown.differs_from(self._shown):
            self._shown = shown
            self._readings.append(shown)
        if self._conversation.next_call_frame and not self._next_call_reported:
            self._next_call_sample, self._next_call_reported = self._conversation.next_call_frame * FRAME_SAMPLES, True

    def _update(self) -> Update:
        nothing = np.zeros((self.setup.channels, 0), np.float32)
        heard = self._heard or [(nothing, nothing, nothing > 0)]
        pitch_hz, level_db, speech = (np.concatenate(parts, axis=1) for parts in zip(*heard, strict=True))
        turns: list[Turn] = []
        merges: list[Merge] = []
        for diarizer in self._conversation.diarizers:
            moved, merged = diarizer.changes()
            turns += moved
            merges += merged
        update = Update(
            self._reported_frame,
            pitch_hz,
            level_db,
            speech,
            tuple(turns),
            tuple(self._readings),
            self._conversation.voices,
            tuple(merges),
            self._next_call_sample,
        )
        self._reported_frame, self._heard, self._readings, self._next_call_sample = self._frame, [], [], None
        return update
