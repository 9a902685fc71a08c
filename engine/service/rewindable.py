"""A call on a sound card, which can be taken back to where it turns out to have ended."""

import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from engine.schema.events import CallAnalysed, CallEnded, CallOpened, CallRejoined, CallRewound, Emit, Event
from engine.schema.timeline import NO_VOICE, Timeline
from engine.schema.voices import Update
from engine.service.analysis import AnalysedCall
from engine.units import FRAME_SAMPLES, Floats, to_frames, to_samples
from models.model import Model
from models.probability import Array

_CHECKPOINT_SAMPLES = to_samples(10)
_CHECKPOINTS = 4
"""So a call can always be taken back by 30 s."""

_SOUND_DB = 15.0  # over the quiet at the call's end
_LAST_PAUSE_SAMPLES = to_samples(0.5)


@dataclass(frozen=True, eq=False)
class InputBlock:
    """Audio from a sound card, with all that is needed to hear it again."""

    audio: Floats
    analysed: Floats
    """The same without Callerscope's own output."""
    lost: bool
    own_speech: bool

    def part(self, start: int, stop: int | None = None) -> "InputBlock":
        return replace(self, audio=self.audio[start:stop], analysed=self.analysed[start:stop])


def joined(blocks: Iterable[InputBlock]) -> Iterator[InputBlock]:
    """As few as can be, because one long push costs far less than many short ones."""
    for (lost, own_speech), group in groupby(blocks, lambda each: (each.lost, each.own_speech)):
        audio, analysed = map(np.concatenate, zip(*((each.audio, each.analysed) for each in group), strict=True))
        yield InputBlock(audio, analysed, lost, own_speech)


@dataclass(eq=False)
class _Checkpoint:
    analysis: AnalysedCall
    state: CallRewound
    own_speech: bool
    since: list[InputBlock]


class RewindableCall:
    """Holds copies of its analysis from the last few seconds, so that the next caller leaves no trace in it."""

    def __init__(self, model: Model, emit: Emit, opened: CallOpened, staff: Sequence[Array]) -> None:
        self.key, self.sample_count = opened.key, 0
        self.timeline = Timeline(opened.setup.channels)
        self.shows_the_operator = True
        """Whether the desk may learn from whom the analysis takes for the operator."""
        self._emit, self._own_speech = emit, False
        own = weakref.proxy(self)  # in a cycle, a call's audio would stay in memory until a full collection
        self.analysis = AnalysedCall(model, lambda event: own._follow(event), opened, staff)
        self.analysis.handle(opened)
        self._checkpoints = deque([self._checkpoint()], _CHECKPOINTS)

    @property
    def earliest_sample(self) -> int:
        """As far as it can be rewound."""
        return self._checkpoints[0].state.sample

    @property
    def sounding(self) -> bool:
        """Whether the last second held something that may be speech."""
        return not self.analysis.failed and bool((self.timeline.voice_ids[:, -to_frames(1) :] != NO_VOICE).any())

    def set_own_speech(self, own: bool) -> None:
        if own != self._own_speech:
            self._own_speech = own
            self.analysis.set_own_speech(own)

    def hear(self, block: InputBlock, arrived: float | None = None) -> Update | None:
        # Copying takes longer as a call grows, so in a long one it is done less often.
        if self.sample_count - self._checkpoints[-1].state.sample >= max(_CHECKPOINT_SAMPLES, self.sample_count // 100):
            self._checkpoints.append(self._checkpoint())
        self._checkpoints[-1].since.append(block)
        self.set_own_speech(block.own_speech)
        self.sample_count += len(block.audio)
        return self.analysis.hear(block.audio, block.lost, arrived, block.analysed)

    def rewind(self, sample: int) -> list[InputBlock]:
        """Forgets the audio from `sample` on, and returns it."""
        heard = [*self._checkpoints[-1].since]
        while self._checkpoints[-1].state.sample > sample:
            self._checkpoints.pop()
            heard[:0] = self._checkpoints[-1].since
        self._restore_last_checkpoint()
        after = []
        for block in joined(heard):
            count = min(len(block.audio), sample - self.sample_count)
            if count:
                self.hear(block.part(0, count))
            if count < len(block.audio):
                after.append(block.part(count))
        return after

    def end(self) -> None:
        """It can still be rejoined."""
        self._checkpoints = deque([self._checkpoint()], _CHECKPOINTS)
        self.analysis.handle(CallEnded(self.key, None if self.analysis.failed else self._closing_silence()))

    def rejoin(self, absorbed: str | None) -> None:
        """Takes back the end, whose analysis may have moved any of the call's speech to another voice."""
        self._emit(CallRejoined(self.key, absorbed))
        self._restore_last_checkpoint()

    def _closing_silence(self) -> int | None:
        """Where it begins. A sound after the last word, such as a groan, is part of the call."""
        spoken = np.flatnonzero((self.timeline.voice_ids != NO_VOICE).any(axis=0))
        last_frame = int(spoken.max(initial=0))
        tail = self.timeline.level_db[:, last_frame:]
        if not (tail.size and self.timeline.voices):  # a silent call is all silence, and lasted as long as it did
            return None
        sounds = np.flatnonzero((tail > np.percentile(tail, 20, axis=1, keepdims=True) + _SOUND_DB).any(axis=0))
        end = (last_frame + int(sounds.max(initial=0))) * FRAME_SAMPLES + _LAST_PAUSE_SAMPLES
        return end if end < self.sample_count else None

    def _checkpoint(self) -> _Checkpoint:
        timeline = self.timeline
        ids, readings = timeline.voice_ids.copy(), tuple(timeline.readings)
        state = CallRewound(self.key, self.sample_count, ids, readings, timeline.voices)
        return _Checkpoint(self.analysis.fork(), state, self._own_speech, [])

    def _restore_last_checkpoint(self) -> None:
        checkpoint = self._checkpoints[-1]
        checkpoint.since.clear()
        self.analysis, self._own_speech = checkpoint.analysis.fork(), checkpoint.own_speech
        self.timeline, self.sample_count = checkpoint.state.applied_to(self.timeline), checkpoint.state.sample
        self._emit(checkpoint.state)

    def _follow(self, event: Event) -> None:
        if isinstance(event, CallAnalysed):
            self.timeline.apply(event.update)
        self._emit(event)
