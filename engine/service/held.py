"""What the call service holds of a call and its clients do not: the audio, and when each mark was made."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from engine.schema.events import AudioArrived, CallEvent, CallRewound, Marks, MarksChanged
from engine.schema.record import Answers
from engine.service.state import LiveCall
from engine.units import Floats, to_samples

_FULL_SCALE = 32767
_MOST_BLOCKS = 16


class HeldCall:
    """A call in the service's hands. Until someone keeps it, its audio is in memory only."""

    def __init__(self, call: LiveCall, with_audio: bool) -> None:
        self.call, self._with_audio = call, with_audio
        self._audio = np.zeros((0, call.setup.channels), np.int16)
        self._sample_count = 0
        self._blocks: list[Floats] = []
        """What follows `_audio`. Converting many blocks costs little more than converting one."""
        self._marked: list[tuple[int, Marks]] = [(0, Marks())]

    @property
    def audio(self) -> NDArray[np.int16]:
        """A view, as (sample, channel) at 8 kHz."""
        self._take_in_blocks()
        return self._audio[: self.call.sample_count]

    def recent_audio(self, seconds: float) -> Floats:
        return np.divide(self.audio[-to_samples(seconds) :], _FULL_SCALE, dtype=np.float32)

    def follow(self, event: CallEvent) -> None:
        """Call once the board has applied the event."""
        if isinstance(event, AudioArrived) and self._with_audio:
            self._blocks.append(event.samples)
            if len(self._blocks) >= _MOST_BLOCKS:
                self._take_in_blocks()
        elif isinstance(event, MarksChanged):
            self._marked.append((self.call.heard_samples, event.marks))
        elif isinstance(event, CallRewound):
            self._take_in_blocks()
            self._sample_count = min(self._sample_count, event.sample)
            self._marked = [(min(sample, event.sample), marks) for sample, marks in self._marked]

    def marks_split_at(self, sample: int) -> tuple[Marks, Marks]:
        """This call's marks and the next's. What the operator did after the next call began was meant for that one."""
        then, now = next(marks for at, marks in reversed(self._marked) if at <= sample), self.call.marks
        said = {name: value for name, value in vars(now.answers).items() if value != getattr(then.answers, name)}
        incident = now.incident if now.incident != then.incident else ""
        return then, Marks(_shifted(Answers(**said), -sample), now.keep and not then.keep, incident)

    def marks_joined_with(self, later: Marks) -> Marks:
        """For when the call that followed this one becomes part of it. The later word stands."""
        own, answers = self.call.marks, _shifted(later.answers, self.call.heard_samples)
        return Marks(answers.over(own.answers), own.keep or later.keep, later.incident or own.incident)

    def _take_in_blocks(self) -> None:
        if not self._blocks:
            return
        samples, self._blocks = np.concatenate(self._blocks), []
        start, self._sample_count = self._sample_count, self._sample_count + len(samples)
        if self._sample_count > len(self._audio):
            grown = np.zeros((self._sample_count * 3 // 2, self._audio.shape[1]), np.int16)
            grown[:start] = self._audio[:start]
            self._audio = grown
        with np.errstate(invalid="ignore"):  # a damaged float file may hold NaN
            self._audio[start : self._sample_count] = (samples.clip(-1, 1) * _FULL_SCALE).round()


def _shifted(answers: Answers, samples: int) -> Answers:
    roles = (
        replace(said, start_sample=max(0, said.start_sample + samples), end_sample=said.end_sample + samples)
        for said in answers.roles
        if said.end_sample + samples > 0
    )
    return replace(answers, roles=tuple(roles))
