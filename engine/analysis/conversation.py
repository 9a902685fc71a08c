"""Follows a call from its stretches of speech: who is there, in which role, and whose reading to show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.analysis.bystanders import BackgroundLevel, is_behind, on_probation, talks_through
from engine.analysis.diarizer import Diarizer
from engine.analysis.next_call import NextCallWatch
from engine.analysis.pieces import Piece
from engine.analysis.profile import with_arousal
from engine.analysis.reading import LEAST_SECONDS, read
from engine.analysis.role_choice import RoleChoice, choose_roles
from engine.analysis.roles import ANNOUNCEMENT, MOST_VOICES, role_odds
from engine.analysis.speakers import Speaker, SpeakerTurn, first_frames
from engine.schema.voices import ANSWERS, CallSetup, Label, Reading, Reason, Role, ShownReading, Sides, Voice
from engine.units import FRAME_SAMPLES, FRAME_SECONDS, to_frames
from models.classes import CHILD
from models.fusion import ENOUGH_SECONDS, SCORERS
from models.model import Model
from models.probability import Array

_SETTLED_SECONDS, _SETTLED_STEP_SECONDS = 4.0, 1.5
_RESCORE_SHARE = 0.1
_LIKELY_A_CALL_SECONDS = 6.0  # a file with less speech is more likely a clip of one person
_ANNOUNCEMENT_FRAMES = to_frames(2.7)
_SURELY_AN_ANNOUNCEMENT = 0.8
_TAKEOVER_SECONDS = 2.0
_OPERATOR_HEARD_SECONDS = 1.0
# An operator alone keeps waiting for an answer, so this much speech with so few gaps is two people's.
_TWO_PEOPLE_SECONDS, _TWO_PEOPLE_DENSITY = 14.0, 0.62


class Conversation:
    """Knows nothing of audio. `roles`, `voices` and `shown` are up to date after each `review`."""

    def __init__(self, model: Model, setup: CallSetup, staff: Sequence[Array] = ()) -> None:
        self._model, self.setup, self._staff = model, setup, tuple(staff)
        ids = iter(range(2**15))  # itertools.count cannot be copied for a rejoin
        self.diarizers = [Diarizer(channel, model.same_voice, ids) for channel in range(setup.channels)]
        self.duplicated = False
        """One channel is a copy of another."""
        self.noise_seconds = [0.0] * setup.channels
        """For each channel, the sound that began like speech and proved not to be."""
        self.roles: dict[Speaker, Role] = {}
        self.voices: tuple[Voice, ...] = ()
        self.shown = ShownReading(0, Reading(Label.LISTENING))
        self.next_call_frame: int | None = None
        self._readings: dict[Speaker, Reading] = {}
        self._backgrounds = [BackgroundLevel() for _ in self.diarizers]
        self._watch = NextCallWatch()
        self._finished = self._opened_at_length = self._news = False
        self._choice = RoleChoice({})
        self._certain: list[Speaker] = []
        self._chosen_for: tuple[list[Speaker], CallSetup] = ([], setup)
        self._scored_seconds: dict[Speaker, float] = {}

    def hear(self, channel: int, pieces: Sequence[Piece], finished: bool, own: bool) -> None:
        """Takes a stretch, or with `finished` unset a preview of one. No pieces means that it was not speech."""
        diarizer = self.diarizers[channel]
        self._set_expectations(diarizer)
        if not finished:
            diarizer.preview(pieces, own)
            return
        ceiling_db = self._backgrounds[channel].ceiling_db(pieces)
        pieces = [piece for piece in pieces if own or piece.level_db >= ceiling_db]
        diarizer.disown_under(ceiling_db)
        self._news = any(piece.evidence.encoded for piece in pieces)
        diarizer.add(pieces, own, search=self._news)
        if pieces:
            self._watch.hear(pieces[0].start_frame, pieces[-1].end_frame)

    def finish(self, frame: int) -> None:
        """Clusters once more, and joins voices that have one role and are hardly apart."""
        self._finished = True
        for diarizer in self.diarizers:
            diarizer.finish()
        self.review(frame)
        while any(
            diarizer.merge_alike([each for each, its_role in self.roles.items() if its_role is role])
            for diarizer in self.diarizers
            for role in (Role.OPERATOR, Role.CALLER)
        ):
            self.review(frame)

    def review(self, frame: int) -> None:
        """Works out the roles and the reading to show, as of `frame`."""
        turns = sorted((turn for each in self.diarizers for turn in each.turns()), key=lambda turn: turn.start_frame)
        if turns and frame < 3 * _ANNOUNCEMENT_FRAMES:
            self._opened_at_length |= turns[0].frames >= _ANNOUNCEMENT_FRAMES
        parties = self._parties(turns, frame)
        # Speech that the encoder has not heard says next to nothing new of the roles.
        doubt = Role.UNKNOWN in self.roles.values() and len(self.roles) > 1
        if self._news or doubt or self._finished or (parties, self.setup) != self._chosen_for:
            self._choice, self._certain = self._choose_roles(parties, turns)
            self._news, self._chosen_for = False, (parties, self.setup)
        choice, certain = self._choice, self._certain
        callers = [each for each, role in choice.roles.items() if role is Role.CALLER]
        behind = [each for each in callers if is_behind(each, callers, turns)]
        self.roles = {each: role for each, role in choice.roles.items() if each not in behind}
        lone = list(self.roles.values()) == [Role.UNKNOWN] and not choice.unclear
        described = [each for each, role in self.roles.items() if lone or role is Role.CALLER]
        self.voices = tuple(self._voice(each, each in certain, each in described) for each in self.roles)
        if self.setup.calls_follow_on and not self._finished:
            verdict = self._watch.verdict(self.roles, turns)
            self.next_call_frame = verdict.next_call_frame
            described = [each for each in described if each not in verdict.doubted]
        self.shown = self._to_show(described, turns, choice.unclear, frame)

    def role_of(self, channel: int) -> Role | None:
        """Whose side the channel carries, if that is known for certain."""
        caller_channel = self._setup_in_force.caller_channel
        return None if caller_channel is None else Role.CALLER if channel == caller_channel else Role.OPERATOR

    def knows_the_operator_on(self, channel: int) -> bool:
        heard = any(speaker.seconds >= _OPERATOR_HEARD_SECONDS for speaker in self.diarizers[channel].speakers)
        return heard and self.diarizers[channel].has_heard_a_stretch and self.role_of(channel) is Role.OPERATOR

    @property
    def _setup_in_force(self) -> CallSetup:
        """Where all the sound is on one channel, or copied to each, a channel's number cannot say who is speaking."""
        mixed = self.duplicated or self.setup.channels == 1
        return replace(self.setup, caller_channel=None) if mixed else self.setup

    def _set_expectations(self, diarizer: Diarizer) -> None:
        setup = self._setup_in_force
        alone = not any(other.speakers for other in self.diarizers if other is not diarizer)
        diarizer.both_sides = alone and setup.sides is not Sides.CALLER_ONLY and setup.caller_channel is None
        a_call = setup.sides is Sides.BOTH or sum(each.seconds for each in diarizer.speakers) > _LIKELY_A_CALL_SECONDS
        # A long first turn may be an announcement, with both parties still to come.
        diarizer.expected_voices = 2 + self._opened_at_length if diarizer.both_sides and a_call else 1

    def _reading_of(self, speaker: Speaker) -> Reading:
        """Once a voice is settled it is read again only now and then."""
        last = self._readings.get(speaker)
        if last and not self._finished:
            step_seconds = _SETTLED_STEP_SECONDS if speaker.seconds > _SETTLED_SECONDS else FRAME_SECONDS / 2
            all_votes_in = len(last.votes) == len(SCORERS) or not speaker.evidence.encoded
            if abs(speaker.seconds - last.speech_seconds) < step_seconds and all_votes_in:
                return last
            growth = abs(speaker.seconds / self._scored_seconds[speaker] - 1)
            if speaker.seconds > ENOUGH_SECONDS and growth < _RESCORE_SHARE:
                return replace(last, speech_seconds=round(speaker.seconds, 2), arousal=None, arousal_level=None)
        self._scored_seconds[speaker] = max(speaker.seconds, FRAME_SECONDS)
        return read(
            speaker.evidence,
            self._model,
            last.label if last else None,
            self._finished,
            self.noise_seconds[speaker.channel],
        )

    def _parties(self, turns: Sequence[SpeakerTurn], frame: int) -> list[Speaker]:
        """The voices that take part in the call, in the order in which they first spoke."""
        starts, caller_channel = first_frames(turns), self._setup_in_force.caller_channel
        self._readings = {speaker: self._reading_of(speaker) for speaker in starts}
        heard = [each for each in sorted(starts, key=starts.__getitem__) if self._readings[each].probabilities]
        # A cough or a click is not the voice that answered the call.
        heard = [each for each in heard if each.seconds >= LEAST_SECONDS] or (heard if self._finished else [])
        parties = [each for each in heard if each.own or not talks_through(each, heard)]
        if not self._finished:
            parties = [each for each in parties if not on_probation(each, starts[each], heard, caller_channel, frame)]
        longest = sorted(parties, key=lambda each: -each.seconds)[:MOST_VOICES]
        return [each for each in parties if each in longest]

    def _choose_roles(
        self, speakers: Sequence[Speaker], turns: Sequence[SpeakerTurn]
    ) -> tuple[RoleChoice, list[Speaker]]:
        """Also gives the speakers whose roles are known, and not only assumed."""
        if not speakers:
            return RoleChoice({}), []
        setup = self._setup_in_force
        child = np.array([self._readings[each].probabilities for each in speakers])[:, CHILD]
        odds = role_odds(speakers, child, turns, setup, self._staff, self._model.same_voice)
        for speaker, probabilities in zip(speakers, odds.probabilities, strict=True):
            speaker.announcement = bool(probabilities[ANNOUNCEMENT] > _SURELY_AN_ANNOUNCEMENT)
        given = setup.caller_channel is not None or setup.sides is Sides.CALLER_ONLY
        certain = [each for each, staff in zip(speakers, odds.recognised, strict=True) if given or staff or each.own]
        if (
            len(speakers) == 1
            and not certain
            and (setup.sides is Sides.UNKNOWN or self._may_be_two(speakers[0], turns))
        ):
            return RoleChoice({speakers[0]: Role.UNKNOWN}), certain
        labels = {each: self._readings[each].label for each in speakers}
        return choose_roles(labels, odds, self.roles, self._finished), certain

    def _may_be_two(self, speaker: Speaker, turns: Sequence[SpeakerTurn]) -> bool:
        """Two people who cannot be told apart, and whose speech reads alike."""
        span_seconds = (speaker.last_frame - turns[0].start_frame) * FRAME_SECONDS
        dense = speaker.seconds >= max(_TWO_PEOPLE_SECONDS, _TWO_PEOPLE_DENSITY * span_seconds)
        return dense and self._readings[speaker].label in ANSWERS

    def _voice(self, speaker: Speaker, certain: bool, described: bool) -> Voice:
        """Arousal is worked out only for a voice that is `described`, and so is not an operator's."""
        reading, role = self._readings[speaker], self.roles[speaker]
        if not described:
            reading = reading.without_arousal()
        elif reading.arousal_level is None:
            latest = speaker.evidence if self._finished else self.diarizers[speaker.channel].latest_evidence(speaker)
            reading = self._readings[speaker] = with_arousal(reading, latest, self._model)
        return Voice(speaker.id, speaker.channel, role, role is not Role.UNKNOWN and not certain, reading)

    def _to_show(
        self, callers: Sequence[Speaker], turns: Sequence[SpeakerTurn], unclear: bool, frame: int
    ) -> ShownReading:
        """During a call, the caller who spoke last, once they have said enough. At its end, the longest."""
        sample = frame * FRAME_SAMPLES
        if callers:
            caller = max(callers, key=lambda each: each.seconds)
            if not self._finished:
                established = [each for each in callers if each.seconds >= _TAKEOVER_SECONDS]
                caller = next((turn.speaker for turn in reversed(turns) if turn.speaker in established), caller)
            return ShownReading(sample, self._readings[caller], caller.id)
        if unclear:
            return ShownReading(sample, Reading(Label.UNCERTAIN, reason=Reason.ROLES_UNCLEAR))
        if self._finished:
            return ShownReading(sample, Reading(Label.NO_SPEECH))
        waiting = self.setup.sides is Sides.BOTH or bool(self.voices)
        return ShownReading(sample, Reading(Label.WAITING if waiting else Label.LISTENING))
