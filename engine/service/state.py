"""Folds events into the state of each call. The service and each of its clients have a board of their own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.schema.events import (
    AnalysisFailed,
    AudioArrived,
    CallAnalysed,
    CallDetails,
    CallEnded,
    CallEvent,
    CallForgotten,
    CallOpened,
    CallRejoined,
    CallRewound,
    CallSaved,
    CallSettled,
    DetailsChanged,
    Health,
    Marks,
    MarksChanged,
    Origin,
    PacketsLost,
    RejoinExpired,
    SidesChanged,
)
from engine.schema.profile import Profile
from engine.schema.record import Answers, Gap
from engine.schema.roles import result_with_roles, shown_with_roles
from engine.schema.timeline import NO_VOICE, Timeline
from engine.schema.voices import Label, Reason, Role, ShownReading, Turn, Voice
from engine.schema.wording import confidence_band
from engine.schema.words import NOTHING_HEARD, TranscriptChanged, languages_of
from engine.units import FRAME_SAMPLES, RATE_HZ

_UNMEASURED_DB = -100.0


class CallerSummary(NamedTuple):
    """What is said of a call's caller just now. Unlike the figures behind it, it changes seldom."""

    label: Label | None = None
    reason: Reason | None = None
    confidence: str | None = None
    corrected: bool = False
    role: Role | None = None
    """Of the voice that is read."""
    role_assumed: bool = False
    profile: Profile = Profile()


class LiveCall:
    """All that is known of a call in progress, or just ended, but for its audio."""

    def __init__(self, opened: CallOpened) -> None:
        self.key, self.origin, self.line, self.setup = opened.key, opened.origin, opened.line, opened.setup
        self.started_at, self.source_id, self.description = opened.started_at, opened.source_id, opened.description
        self.timeline = Timeline(opened.setup.channels)
        self.details, self.marks = CallDetails(), Marks()
        self.transcript = NOTHING_HEARD
        self.gaps: list[Gap] = []
        self.heard_samples = 0
        self.ending: CallEnded | None = None
        self.recent = False
        """It is the last call to have ended on a sound card, and the next has not gone on for long."""
        self.failed = False
        """Its timeline stops short, and its last reading must not be taken for the call's."""
        self.saved: CallSaved | None = None
        self.settled = False
        self.server_health: Health | None = None
        """Only for a call that is analysed elsewhere."""
        self.turn_changes = 0
        self._answered_sample = 0
        self._turns: tuple[Turn, ...] | None = None
        self._languages: dict[int | None, tuple[str, ...]] = {}
        """By voice, for as long as the turns and the transcript stay the same."""

    @property
    def ended(self) -> bool:
        return self.ending is not None

    @property
    def sample_count(self) -> int:
        """Its length, without the closing silence once it has ended."""
        end = self.ending.end_sample if self.ending else None
        return self.heard_samples if end is None else min(end, self.heard_samples)

    @property
    def seconds(self) -> float:
        return self.sample_count / RATE_HZ

    @property
    def _answers_in_doubt(self) -> bool:
        """Since the operator last spoke of the caller, the analysis has begun to wait for what may be the next one."""
        if self.origin is not Origin.SOUND_CARD or self.failed:
            return False
        shown = self.timeline.shown
        waiting = shown.reading.label is Label.WAITING and shown.sample > self._answered_sample
        had_a_caller = any(voice.role is not Role.OPERATOR for voice in self.timeline.voices)
        return waiting and had_a_caller

    @property
    def answers(self) -> Answers:
        """The operator's, as far as they are to be shown."""
        return Answers() if self._answers_in_doubt else self.marks.answers

    @property
    def turns(self) -> tuple[Turn, ...]:
        """Asked for many times a second, so they are found again only when they have changed."""
        if self._turns is None:
            self._turns = self.timeline.turns()
        return self._turns

    def profile(self, shown: ShownReading, voices: tuple[Voice, ...]) -> Profile:
        """Takes what `standing` gives. Only a voice that is known to be a caller's may be called distressed."""
        if self.transcript.languages and shown.voice not in self._languages:
            self._languages[shown.voice] = languages_of(shown.voice, self.transcript.languages, self.turns)
        found = Profile(shown.reading.age_group, shown.reading.arousal, self._languages.get(shown.voice, ()))
        profile = self.answers.applied_to(found)
        of_a_caller = any(voice.id == shown.voice and voice.role is Role.CALLER for voice in voices)
        return replace(profile, arousal=None) if profile.arousal and not of_a_caller else profile

    def summary(self) -> CallerSummary:
        correction = self.answers.label
        if self.failed:
            return CallerSummary(correction, corrected=bool(correction))
        shown, voices = self.standing()
        reading, profile = shown.reading, self.profile(shown, voices)
        role, assumed = next(((v.role, v.role_assumed) for v in voices if v.id == shown.voice), (None, False))
        if correction:
            return CallerSummary(correction, None, None, True, role, assumed, profile)
        return CallerSummary(reading.label, reading.reason, confidence_band(reading), False, role, assumed, profile)

    def standing(self) -> tuple[ShownReading, tuple[Voice, ...]]:
        """The large reading and the voices, with the roles that the operator has stated."""
        statements = self.marks.answers.roles
        if not statements:
            return self.timeline.shown, self.timeline.voices
        if not self.ended:
            shown, voices = shown_with_roles(self.timeline, statements)
            return self.timeline.shown if self._answers_in_doubt else shown, voices
        result = result_with_roles(self.timeline.result(), statements)
        return ShownReading(self.sample_count, result.reading, result.voice), result.voices

    def final_timeline(self) -> Timeline:
        """A copy that is as long as the call: without its closing silence, and past a failure of its analysis."""
        timeline, frames = self.timeline, -(-self.sample_count // FRAME_SAMPLES)
        missing = ((0, 0), (0, max(0, frames - timeline.frame_count)))
        pitch_hz = np.pad(timeline.pitch_hz[:, :frames], missing, constant_values=np.nan)
        level_db = np.pad(timeline.level_db[:, :frames], missing, constant_values=_UNMEASURED_DB)
        voice_ids = np.pad(timeline.voice_ids[:, :frames], missing, constant_values=NO_VOICE)
        end = frames * FRAME_SAMPLES
        readings = [shown if shown.sample <= end else replace(shown, sample=end) for shown in timeline.readings]
        return Timeline.restore(pitch_hz, level_db, voice_ids, readings, timeline.voices)

    def gaps_before(self, sample: int) -> list[Gap]:
        return [Gap(gap.start_sample, min(gap.end_sample, sample)) for gap in self.gaps if gap.start_sample < sample]

    def apply(self, event: CallEvent) -> None:
        match event:
            case AudioArrived():
                start = self.heard_samples
                self.heard_samples += len(event.samples)
                if event.lost:
                    self._add_gap(Gap(start, self.heard_samples))
            case CallAnalysed():
                update = event.update
                if update.attributions or update.merges or _ids(update.voices) != _ids(self.timeline.voices):
                    self.forget_turns()
                self.timeline.apply(update)
            case TranscriptChanged():
                self.transcript, self._languages = event.transcript, {}
            case PacketsLost():
                self._add_gap(event.gap)
            case SidesChanged():
                self.setup = replace(self.setup, sides=event.sides, caller_channel=event.caller_channel)
            case DetailsChanged():
                self.details, self.line = event.details, event.details.line or self.line
            case AnalysisFailed():
                self.failed = True
            case CallEnded():
                self.ending, self.recent = event, self.origin is Origin.SOUND_CARD
            case CallRewound():
                self.timeline = event.applied_to(self.timeline)
                self.heard_samples, self.gaps = event.sample, self.gaps_before(event.sample)
                self.transcript = self.transcript.before(event.sample)
                self.forget_turns()
            case CallRejoined():
                self.ending, self.recent, self.saved = None, False, None
            case RejoinExpired():
                self.recent = False
            case MarksChanged():
                if event.marks.answers != self.marks.answers:
                    self._answered_sample = self.heard_samples
                self.marks = event.marks
            case CallSaved():
                self.saved = event
            case CallSettled():
                self.settled = True

    def forget_turns(self) -> None:
        self._turns, self._languages = None, {}
        self.turn_changes += 1

    def _add_gap(self, gap: Gap) -> None:
        """Gaps that touch, as when two streams lose the same stretch, are one."""
        while (
            self.gaps and self.gaps[-1].end_sample >= gap.start_sample and self.gaps[-1].start_sample <= gap.end_sample
        ):
            last = self.gaps.pop()
            gap = Gap(min(last.start_sample, gap.start_sample), max(last.end_sample, gap.end_sample))
        self.gaps.append(gap)


def _ids(voices: tuple[Voice, ...]) -> list[int]:
    return [voice.id for voice in voices]


class CallBoard:
    """Every call that the service holds. It belongs to one thread at a time."""

    def __init__(self) -> None:
        self.calls: dict[str, LiveCall] = {}

    @property
    def in_progress(self) -> dict[str, LiveCall]:
        return {key: call for key, call in self.calls.items() if not call.ended}

    def apply(self, event: CallEvent) -> LiveCall | None:
        """Returns the call that the event is about, if the board has it."""
        if isinstance(event, CallOpened):
            self.calls[event.key] = LiveCall(event)
        if isinstance(event, CallForgotten):
            return self.calls.pop(event.key, None)
        if call := self.calls.get(event.key):
            call.apply(event)
        return call
