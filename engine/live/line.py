"""Finds the calls on a sound card, where nothing but speech and silence marks them."""

import uuid
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np

from engine.analysis.analyzer import CallAnalyzer
from engine.live.call import Command, Emit, RunningCall
from engine.live.events import CallDetails, CallRejoined, LineIdle
from engine.schema.voices import CallSetup, Turn, Update
from engine.sources.soundcard.own_sound import OwnSound
from engine.units import FRAME_SAMPLES, HOP_SAMPLES, RATE_HZ, Floats, to_samples
from models.model import Model

if TYPE_CHECKING:
    from engine.live.feed import Feed

REJOIN_SECONDS = 120
"""How far into the next call the last one can still be rejoined."""

_STEP_SAMPLES = 32 * HOP_SAMPLES
_LEAD_SAMPLES = 6 * HOP_SAMPLES
_RECENT_SAMPLES = 100 * HOP_SAMPLES
_STEADY_RATIO = 1.5  # speech that swings the power by less is too far under the noise to be read
_BLIP_SAMPLES = to_samples(2.5)


def _turns(update: Update | None) -> list[Turn]:
    return [change for change in update.attributions if isinstance(change, Turn)] if update else []


def _level(audio: Floats) -> LineIdle:
    return LineIdle(float(10 * np.log10(np.mean(audio * audio) + 1e-20)) if audio.any() else None)


def _steady(audio: Floats) -> bool:
    """Hiss, hum or zeros. Most of a shift is like this, and telling so costs far less than analysing it."""
    hops = audio[: len(audio) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES, audio.shape[1])
    # Both as it is and with the treble raised, so that neither loud hiss nor loud hum can hide a voice.
    power = np.concatenate([np.square(each).sum(axis=1) for each in (hops, np.diff(hops, axis=1))], axis=1)
    return len(hops) > 1 and bool((power.max(axis=0) <= _STEADY_RATIO * power.min(axis=0)).all())


class _Scout:
    """Listens between calls. Its analyzer is thrown away, so a call starts with no evidence but its own."""

    def __init__(self, model: Model, channels: int) -> None:
        self._analyzer = CallAnalyzer(model, CallSetup(RATE_HZ, channels))
        self._recent = np.zeros((0, channels), np.float32)
        self._heard = 0
        self._turns: list[Turn] = []

    @property
    def stirred(self) -> bool:
        return bool(self._turns)

    @property
    def misled(self) -> bool:
        """Coughs that are minutes apart must not add up to a voice."""
        return self.stirred and self._heard - self._turns[-1].end_sample > _BLIP_SAMPLES

    def hear(self, audio: Floats) -> Floats | None:
        """The start of a call, once there is a voice."""
        self._recent = np.concatenate([self._recent[-_RECENT_SAMPLES:], audio])
        self._heard += len(audio)
        update = self._analyzer.push(audio)
        self._turns += _turns(update)
        if not (update and update.voices):
            return None
        start = min(turn.start_sample for turn in self._turns) // HOP_SAMPLES * HOP_SAMPLES - _LEAD_SAMPLES
        return self._recent[start - self._heard :]


class SoundCardLine:
    """A call begins with speech and ends after `quiet_seconds` without any. Runs on the engine's thread."""

    def __init__(
        self, model: Model, emit: Emit, setup: CallSetup, name: str, quiet_seconds: float, own_sound: OwnSound
    ) -> None:
        self._own_sound = own_sound
        self._model, self._emit, self._setup, self._name = model, emit, setup, name
        self._quiet_limit = -(-to_samples(quiet_seconds) // HOP_SAMPLES) * HOP_SAMPLES
        self._scout: _Scout | None = None
        self._call: RunningCall | None = None
        self._previous: RunningCall | None = None
        self._lead = np.zeros((0, setup.channels), np.float32)
        self._quiet = 0
        self._own = self._own_at_stir = False
        self._since_previous: list[tuple[Floats, Floats, bool, bool]] = []
        self._samples_since_previous = 0

    def open(self, feed: "Feed") -> None:
        self._feed = feed

    @property
    def idle(self) -> bool:
        return self._call is None and not (self._scout and self._scout.stirred)

    def hear(self, audio: Floats, arrived: float, lost: bool) -> None:
        while len(audio):
            # Never past the moment when the call would end, for what follows is the next caller's.
            count = min(_STEP_SAMPLES, self._quiet_limit - self._quiet)
            step, audio = audio[:count], audio[count:]
            cleaned = self._own_sound.removed_from(step)
            if self._call:
                self._follow(self._call, step, cleaned, arrived, lost)
            else:
                self._wait(cleaned, arrived, _level(step))

    def _wait(self, audio: Floats, arrived: float, level: LineIdle) -> None:
        lead, self._lead = self._lead, np.concatenate([self._lead, audio])[-_LEAD_SAMPLES:]
        if self.idle and _steady(np.concatenate([lead, audio])):
            self._scout = None
            self._emit(level)
            return
        if self._scout is None or self._scout.misled:
            self._scout, audio = _Scout(self._model, self._setup.channels), np.concatenate([lead, audio])
        self._own_at_stir = self._own or (self._own_at_stir and self._scout.stirred)
        start = self._scout.hear(audio)
        if start is None:
            self._emit(level)
            return
        call = self._begin(len(start))
        held, self._own = self._own, self._own_at_stir
        call.set_own_speech(self._own)
        self._follow(call, start, start, arrived, lost=False)
        self.set_own_speech(held)

    def _begin(self, samples_ago: int) -> RunningCall:
        self._scout, self._call = None, RunningCall(self._model, self._emit, self._setup)
        self._lead = self._lead[:0]
        began = datetime.now(UTC) - timedelta(seconds=samples_ago / RATE_HZ)
        self._call.open(self._feed, str(uuid.uuid4()), self._name, None, began)
        return self._call

    def _follow(self, call: RunningCall, audio: Floats, cleaned: Floats, arrived: float, lost: bool) -> None:
        update = call.hear(audio, arrived, lost, cleaned)
        self._quiet += len(audio)
        if update and (turns := _turns(update)):
            frames = update.start_frame + update.speech.shape[1]
            heard = frames * FRAME_SAMPLES
            self._quiet = max(0, heard - max(turn.end_sample for turn in turns)) // HOP_SAMPLES * HOP_SAMPLES
        if self._previous:
            self._since_previous.append((audio, cleaned, lost, self._own))
            self._samples_since_previous += len(audio)
            if self._samples_since_previous > to_samples(REJOIN_SECONDS):
                self._remember(None)
        if self._quiet >= self._quiet_limit:
            self.new_call()

    def _remember(self, call: RunningCall | None) -> None:
        self._previous, self._since_previous, self._samples_since_previous = call, [], 0

    def new_call(self) -> None:
        """Ends the call, if there is one. The next begins with the next speech."""
        if self._call:
            self._remember(None if self._call.failed else self._call.fork())
            self._call.end(rejoinable=self._previous is not None)
        self._call, self._scout, self._quiet, self._lead = None, None, 0, self._lead[:0]

    def rejoin(self, now: float) -> None:
        """Goes on with the last call, which takes over any call that has begun since."""
        if self._previous is None:
            return
        call, since = self._previous, self._since_previous
        self._emit(CallRejoined(call.key, self._call.key if self._call else None))
        self._call, self._scout, self._quiet = call, None, 0
        self._remember(None)
        own = None
        for audio, cleaned, lost, marked in since:
            if marked != own:
                call.set_own_speech(own := marked)
            call.hear(audio, now, lost, cleaned)
        call.set_own_speech(self._own)

    def command(self, command: Command) -> None:
        if self._call:
            self._call.command(command)

    def set_own_speech(self, own: bool) -> None:
        if own != self._own and self._call:
            self._call.set_own_speech(own)
        self._own = own
        self._own_at_stir |= own

    def set_details(self, details: CallDetails) -> None:
        if self._call:
            self._call.set_details(details)

    def end(self) -> None:
        if self._call:
            self._call.end()
        self._call = self._scout = None
        self._remember(None)

    def fail(self) -> None:
        """A fault between calls is shown as a failed call, or the line would seem to be merely quiet."""
        (self._call or self._begin(0)).fail()
