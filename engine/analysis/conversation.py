"""Follows a call from its stretches of speech: who is there, in which role, and whose reading to show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.analysis import roles
from engine.analysis.bystanders import BackgroundLevel, is_behind, on_probation, talks_through
from engine.analysis.diarizer import Diarizer, Speaker, SpeakerTurn
from engine.analysis.next_call import NextCallWatch
from engine.analysis.pieces import Piece
from engine.analysis.profile import with_arousal
from engine.analysis.reading import LEAST_SECONDS, read
from engine.schema.voices import ANSWERS, CallSetup, Label, Reading, Reason, Role, ShownReading, Sides, Voice
from engine.units import FRAME_SAMPLES, FRAME_SECONDS
from models.classes import CHILD
from models.model import Model
from models.probability import Array

_SETTLED_SECONDS, _SETTLED_STEP_SECONDS = 4.0, 1.5
_LIKELY_A_CALL_SECONDS = 6.0
_SURE_OF_ROLE, _STILL_SURE_OF_ROLE = 0.75, 0.55
# An operator alone keeps waiting for an answer, so this much speech with so few gaps is two people's.
_TWO_PEOPLE_SECONDS, _TWO_PEOPLE_DENSITY = 14.0, 0.62


class Conversation:
    """Knows nothing of audio. `voices` and `shown` are up to date after each `review`."""

    def __init__(self, model: Model, setup: CallSetup, staff: Sequence[Array] = ()) -> None:
        self._model, self.setup, self._staff = model, setup, tuple(staff)
        ids = iter(range(2**15))  # itertools.count cannot be copied for a rejoin
        self.diarizers = [Diarizer(channel, model.same_voice, ids) for channel in range(setup.channels)]
        self.duplicated = False
        """One channel is a copy of another."""
        self.roles: dict[Speaker, Role] = {}
        self.voices: tuple[Voice, ...] = ()
        self.shown = ShownReading(0, Reading(Label.LISTENING))
        self.next_call_frame: int | None = None
        self._readings: dict[Speaker, Reading] = {}
        self._backgrounds = [BackgroundLevel() for _ in self.diarizers]
        self._watch = NextCallWatch()
        self._finished = False

    def hear(self, channel: int, pieces: Sequence[Piece], finished: bool, own: bool) -> None:
        """Takes a stretch, or with `finished` unset a preview of one. No pieces means that it was not speech."""
        diarizer = self.diarizers[channel]
        setup = self._setup_in_force()
        alone = not any(other.speakers for other in self.diarizers if other is not diarizer)
        diarizer.both_sides = alone and setup.sides is not Sides.CALLER_ONLY and setup.caller_channel is None
        long = sum(speaker.seconds for speaker in diarizer.speakers) > _LIKELY_A_CALL_SECONDS
        diarizer.expects_several = diarizer.both_sides and (setup.sides is Sides.BOTH or long)
        if not finished:
            diarizer.preview(pieces, own)
            return
        ceiling_db = self._backgrounds[channel].ceiling_db(pieces)
        pieces = [piece for piece in pieces if own or piece.level_db >= ceiling_db]
        diarizer.disown_under(ceiling_db)
        diarizer.add(pieces, own, search=any(piece.evidence.encoded for piece in pieces))
        if pieces:
            self._watch.hear(pieces[0].start_frame, pieces[-1].end_frame)

    def finish(self, frame: int) -> None:
        """Clusters once more, and joins voices that have one role and are hardly apart."""
        self._finished = True
        for diarizer in self.diarizers:
            diarizer.finish()
        self.review(frame)
        while any(
            diarizer.merge_alike([each for each, own_role in self.roles.items() if own_role is role])
            for diarizer in self.diarizers
            for role in (Role.OPERATOR, Role.CALLER)
        ):
            self.review(frame)

    def review(self, frame: int) -> None:
        """Works out the roles and the reading to show, as of `frame`."""
        setup = self._setup_in_force()
        turns = sorted((turn for each in self.diarizers for turn in each.turns()), key=lambda turn: turn.start_frame)
        speakers = self._parties(turns, setup, frame)
        unclear, known = False, []
        if speakers:
            unclear, known = self._assign_roles(speakers, turns, setup)
        else:
            self.roles = {}
        candidates = [each for each, role in self.roles.items() if role is Role.CALLER]
        if list(self.roles.values()) == [Role.UNKNOWN] and not unclear:
            candidates = list(self.roles)
        for each in candidates:
            self._add_arousal(each)
        self.voices = tuple(
            Voice(
                each.id,
                each.channel,
                role,
                role_assumed=role is not Role.UNKNOWN and each not in known,
                reading=self._readings[each] if each in candidates else self._readings[each].without_arousal(),
            )
            for each, role in self.roles.items()
        )
        if setup.calls_follow_on and not self._finished:
            verdict = self._watch.verdict(self.roles, turns, operator_audible=Role.OPERATOR in self.roles.values())
            self.next_call_frame = verdict.next_call_frame
            candidates = [each for each in candidates if each not in verdict.doubted]
        self.shown = self._to_show(candidates, turns, unclear, frame)

    def _setup_in_force(self) -> CallSetup:
        """Where all the sound is on one channel, or copied to each, a channel's number cannot say who is speaking."""
        mixed = self.duplicated or self.setup.channels == 1
        return replace(self.setup, caller_channel=None) if mixed else self.setup

    def _reading_of(self, speaker: Speaker) -> Reading:
        last = self._readings.get(speaker)
        if last and not self._finished:
            step_seconds = _SETTLED_STEP_SECONDS if speaker.seconds > _SETTLED_SECONDS else FRAME_SECONDS / 2
            all_votes_in = len(last.votes) > 3 or not speaker.evidence.encoded
            if abs(speaker.seconds - last.speech_seconds) < step_seconds and all_votes_in:
                return last
        return read(speaker.evidence, self._model, last and last.label, self._finished)

    def _add_arousal(self, caller: Speaker) -> None:
        if self._readings[caller].arousal_level is None:
            evidence = caller.evidence if self._finished else self.diarizers[caller.channel].latest_evidence(caller)
            self._readings[caller] = with_arousal(self._readings[caller], evidence, self._model)

    def _parties(self, turns: Sequence[SpeakerTurn], setup: CallSetup, frame: int) -> list[Speaker]:
        """The voices that take part in the call, in the order in which they first spoke."""
        starts = {turn.speaker: turn.start_frame for turn in reversed(turns)}
        self._readings = {speaker: self._reading_of(speaker) for speaker in starts}
        heard = [each for each in sorted(starts, key=starts.__getitem__) if self._readings[each].probabilities]
        # A cough or a click is not the voice that answered the call.
        heard = [each for each in heard if each.seconds >= LEAST_SECONDS] or (heard if self._finished else [])
        parties = [each for each in heard if each.own or not talks_through(each, heard)]
        if not self._finished and setup.caller_channel is not None:
            parties = [
                each for each in parties if not on_probation(each, starts[each], heard, setup.caller_channel, frame)
            ]
        longest = sorted(parties, key=lambda each: -each.seconds)[: roles.MOST_VOICES]
        return [each for each in parties if each in longest]

    def _assign_roles(
        self, speakers: Sequence[Speaker], turns: Sequence[SpeakerTurn], setup: CallSetup
    ) -> tuple[bool, list[Speaker]]:
        """Sets `roles`. Returns whether a caller is there but cannot be picked, and whose roles are not a guess."""
        child = np.array([(self._readings[each].probabilities or (0, 0, 0))[CHILD] for each in speakers])
        odds = roles.role_odds(speakers, child, turns, setup, self._staff, self._model.same_voice)
        given = setup.caller_channel is not None or setup.sides is Sides.CALLER_ONLY
        known = [each for each, staff in zip(speakers, odds.recognised, strict=True) if given or staff or each.own]
        if len(speakers) == 1 and not known and (setup.sides is Sides.UNKNOWN or self._may_be_two(speakers[0], turns)):
            self.roles = {speakers[0]: Role.UNKNOWN}
            return False, known

        found: dict[Speaker, Role] = {}
        for speaker, (operator, caller, announcement) in zip(speakers, odds.probabilities, strict=True):
            if caller >= (_STILL_SURE_OF_ROLE if self.roles.get(speaker) is Role.CALLER else _SURE_OF_ROLE):
                found[speaker] = Role.CALLER
            elif caller > 1 - _SURE_OF_ROLE:
                found[speaker] = Role.UNKNOWN
            elif operator >= announcement:
                found[speaker] = Role.OPERATOR
        doubtful = [each for each, role in found.items() if role is Role.UNKNOWN]
        unclear = bool(doubtful) and Role.CALLER not in found.values()
        if unclear and not self._finished and odds.no_caller > 1 - _SURE_OF_ROLE:
            unclear = False
            found |= dict.fromkeys(doubtful if len(found) == 1 else (), Role.OPERATOR)
        elif unclear and odds.no_caller < 0.5 and len({self._readings[each].label for each in doubtful}) == 1:
            # Whichever of them is the caller, the reading is the same, so the best guess will do.
            guessed = dict(zip(speakers, odds.likeliest, strict=True))
            if any(guessed[each] == roles.CALLER for each in doubtful) and (len(doubtful) > 1 or self._finished):
                unclear = False
                found |= {each: Role.CALLER if guessed[each] == roles.CALLER else Role.OPERATOR for each in doubtful}
        callers = [each for each, role in found.items() if role is Role.CALLER]
        self.roles = {
            each: role for each, role in found.items() if each not in callers or not is_behind(each, callers, turns)
        }
        return unclear, known

    def _may_be_two(self, speaker: Speaker, turns: Sequence[SpeakerTurn]) -> bool:
        """Two people who cannot be told apart, and whose speech reads alike."""
        span_seconds = (speaker.last_frame - turns[0].start_frame) * FRAME_SECONDS
        dense = speaker.seconds >= max(_TWO_PEOPLE_SECONDS, _TWO_PEOPLE_DENSITY * span_seconds)
        return dense and self._readings[speaker].label in ANSWERS

    def _to_show(
        self, candidates: Sequence[Speaker], turns: Sequence[SpeakerTurn], unclear: bool, frame: int
    ) -> ShownReading:
        """During a call, the caller who spoke last. At its end, the one who spoke longest."""
        sample = frame * FRAME_SAMPLES
        if candidates:
            caller = max(candidates, key=lambda each: each.seconds)
            if not self._finished:
                caller = next((turn.speaker for turn in reversed(turns) if turn.speaker in candidates), caller)
            return ShownReading(sample, self._readings[caller], caller.id)
        if unclear:
            return ShownReading(sample, Reading(Label.UNCERTAIN, reason=Reason.ROLES_UNCLEAR))
        if self._finished:
            return ShownReading(sample, Reading(Label.NO_SPEECH))
        waiting = self.setup.sides is Sides.BOTH or bool(self.voices)
        return ShownReading(sample, Reading(Label.WAITING if waiting else Label.LISTENING))
