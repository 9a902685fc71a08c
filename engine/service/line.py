"""Finds the calls on a sound card, where nothing but the sound marks them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from engine.schema.commands import (
    GREETING_SECONDS,
    AnalysisCommand,
    EndCall,
    LearnVoice,
    MarkOwnSpeech,
    Rejoin,
    StartCall,
    StateRoles,
)
from engine.schema.events import (
    CallEnded,
    CallEvent,
    CallOpened,
    CallSplit,
    Emit,
    InputIdle,
    InputOpened,
    Origin,
    RejoinExpired,
    new_key,
)
from engine.service.onset import OnsetDetector
from engine.service.operator_voice import OperatorVoice
from engine.service.rewindable import InputBlock, RewindableCall, joined
from engine.service.tones import HangUpTones
from engine.sources.soundcard.own_sound import OwnSound
from engine.units import HOP_SAMPLES, RATE_HZ, Floats, to_samples
from models.model import Model

REJOIN_SECONDS = 120
"""How far into the next call the last one can still be rejoined."""

_STEP_SAMPLES = 32 * HOP_SAMPLES
_GRACE_SAMPLES = to_samples(3)  # for a sound in the last moment of the quiet to prove to be speech


def _whole_hops(samples: int) -> int:
    return samples // HOP_SAMPLES * HOP_SAMPLES


def _level(audio: Floats) -> InputIdle:
    return InputIdle(float(10 * np.log10(np.mean(audio * audio) + 1e-20)) if audio.any() else None)


class SoundCardLine:
    """Cuts one input's audio into calls, on the analysis thread.

    A call begins with speech, or when the operator says so. It ends after a long quiet, at a hang-up tone, where the
    analysis hears the next call begin, or again on their word.
    """

    def __init__(
        self, model: Model, emit: Emit, opened: InputOpened, own_sound: OwnSound, operator: OperatorVoice
    ) -> None:
        self._model, self._emit, self._input, self._own_sound = model, emit, opened, own_sound
        self._quiet_limit = _whole_hops(to_samples(opened.quiet_seconds) + HOP_SAMPLES - 1)
        self._operator = operator
        self._greeting: list[InputBlock] | None = None
        self._previous: RewindableCall | None = None
        self._since_previous: list[InputBlock] = []
        self._own_speech = self._own_at_stir = False
        self._take_up(None)

    @property
    def idle(self) -> bool:
        return self._call is None and self._greeting is None and not self._onset.stirred

    def hear(self, audio: Floats, lost: bool, arrived: float) -> None:
        while len(audio):
            # Never past the moment when the call would end, for what follows is the next caller's.
            count = min(_STEP_SAMPLES, max(HOP_SAMPLES, self._quiet_limit - self._quiet_samples))
            step, audio = audio[:count], audio[count:]
            self._take(InputBlock(step, self._own_sound.removed_from(step), lost, self._own_speech), arrived)

    def handle(self, message: CallEvent | AnalysisCommand) -> None:
        match message:
            case MarkOwnSpeech(key=None):
                self._own_speech = message.speaking
                self._own_at_stir |= message.speaking
                if self._call:
                    self._call.set_own_speech(message.speaking)
            case StartCall():
                stirring = self._onset.stirring()  # or the first word of the greeting would be lost
                self._end()
                self._open(message.key, stirring, None)
            case EndCall() if self._call and self._call.key == message.key:
                self._end()
            case Rejoin() if self._previous and self._previous.key == message.key:
                self._rejoin(self._previous)
            case StateRoles() if self._call:
                self._call.shows_the_operator = False  # the analysis may have the caller for the operator
            case LearnVoice() if self._call is None and self._greeting is None:
                self._greeting = []
                self._operator.set_listening(True)
            case CallEnded():
                self._end()
                self._remember(None)

    def fail(self) -> None:
        """A fault between calls is shown as a failed call, or the line would seem to be merely quiet."""
        (self._call or self._begin(new_key(), 0)).analysis.fail()

    def _take(self, block: InputBlock, arrived: float | None) -> None:
        if self._call:
            self._follow(self._call, block, arrived)
            return
        if self._greeting is not None:
            self._hear_greeting(self._greeting, block)
            return
        self._own_at_stir = block.own_speech or (self._own_at_stir and self._onset.stirred)
        start = self._onset.hear(block.analysed)
        if start is None:
            self._emit(_level(block.audio))
        else:
            self._open(new_key(), start, arrived)

    def _open(self, key: str, start: Floats, arrived: float | None) -> None:
        call = self._begin(key, len(start))
        if len(start):
            self._follow(call, InputBlock(start, start, False, self._own_at_stir), arrived)

    def _hear_greeting(self, blocks: list[InputBlock], block: InputBlock) -> None:
        self._emit(_level(block.audio))
        blocks.append(block)
        if sum(len(each.audio) for each in blocks) >= to_samples(GREETING_SECONDS):
            # Before it stops listening, or that would pass for success.
            one_voice = self._operator.learn(np.concatenate([each.analysed for each in blocks]))
            self._greeting = None
            self._take_up(None)
            if not one_voice:
                for each in blocks:  # a call came in meanwhile
                    self._take(each, None)

    def _begin(self, key: str, samples_ago: int) -> RewindableCall:
        began = datetime.now(UTC) - timedelta(seconds=samples_ago / RATE_HZ)
        setup = replace(self._input.setup, calls_follow_on=True)
        opened = CallOpened(key, Origin.SOUND_CARD, self._input.line, setup, began)
        call = RewindableCall(self._model, self._emit, opened, self._operator.voiceprints)
        self._take_up(call)
        return call

    def _take_up(self, call: RewindableCall | None) -> None:
        if self._greeting is not None:
            self._operator.set_listening(False)
        self._call, self._greeting, self._quiet_samples = call, None, 0
        self._undivided_samples = call.sample_count if call else 0
        """The operator has said that this much is one call."""
        self._onset = OnsetDetector(self._model, self._input.setup.channels)
        self._tones = HangUpTones(self._input.setup.channels)

    def _follow(self, call: RewindableCall, block: InputBlock, arrived: float | None) -> None:
        update = call.hear(block, arrived)
        self._quiet_samples += len(block.audio)
        if update and update.attributions:  # they may be about earlier speech, given to another voice
            last_word = max(turn.end_sample for turn in update.attributions)
            self._quiet_samples = min(self._quiet_samples, _whole_hops(max(0, call.sample_count - last_word)))
        if self._previous:
            self._since_previous.append(block)
            if call.sample_count > to_samples(REJOIN_SECONDS):
                self._remember(None)
        next_call = update.next_call_sample if update else None
        if next_call is not None and _whole_hops(next_call) > self._undivided_samples:
            self._split(call, max(_whole_hops(next_call), call.earliest_sample))
        elif tone_samples := self._tones.hear(block.analysed):
            if not call.analysis.failed:
                call.rewind(max(_whole_hops(call.sample_count - tone_samples), call.earliest_sample))
            self._end()
        elif self._quiet_samples >= self._quiet_limit + _GRACE_SAMPLES * call.sounding:
            self._end()

    def _split(self, call: RewindableCall, sample: int) -> None:
        key, samples_ago = new_key(), call.sample_count - sample
        self._emit(CallSplit(call.key, sample, key))
        since = call.rewind(sample)
        self._end()
        self._begin(key, samples_ago)
        self._undivided_samples = samples_ago
        for block in since:
            self._take(block, None)

    def _end(self) -> None:
        call = self._call
        self._take_up(None)
        if call:
            call.end()
            self._remember(call)
            if call.shows_the_operator:
                call.shows_the_operator = False  # a rejoined call must not count twice
                self._operator.observe(call.analysis.operator_voiceprint())

    def _remember(self, call: RewindableCall | None) -> None:
        if self._previous:
            self._emit(RejoinExpired(self._previous.key))
        self._previous, self._since_previous = call, []

    def _rejoin(self, call: RewindableCall) -> None:
        since, self._previous, self._since_previous = self._since_previous, None, []
        call.rejoin(self._call.key if self._call else None)
        for block in joined(since):
            call.hear(block)
        call.set_own_speech(self._own_speech)
        self._take_up(call)
