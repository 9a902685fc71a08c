"""How likely each voice is to be the operator's, a caller's or an announcement, from all the evidence at once.

Each way of giving out the roles gets a log score. A voice's role is then as likely as the ways that give it that role.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise, product

import numpy as np

from engine.analysis.speakers import Speaker, SpeakerTurn, level_evidence
from engine.schema.voices import CallSetup, Sides
from engine.units import FRAME_SECONDS, Flags, Indexes, to_frames
from models.heads import traits_of
from models.probability import Array, softmax
from models.same_voice import SameVoice

OPERATOR, CALLER, ANNOUNCEMENT = range(3)
MOST_VOICES = 8
_MOST_ANNOUNCEMENTS = 2

# Log odds, against a call that the operator answers and that has one caller.
_CALLER_FIRST = -2.8
_ANOTHER_CALLER, _ANOTHER_OPERATOR = -2.7, -5.0
_JUST_TOLD_APART = 0.7  # such a voice may well be the same person's
_CHANCE_RATIO = 2.5
_CALLERS_IN_TURN, _MOST_TURNS_COUNTED = -0.8, 4
_ANNOUNCEMENT_BY_SECONDS = ([0.8, 2.4, 3.0], [-5.0, -3.4, -0.7])
_LONG_GREETING = ([3.0, 7.0], [0.0, -2.5])
_ANNOUNCEMENT_RETURNS = -3.0
_STAFF_MATCH = (-3.5, 9.0)  # a mismatch counts for less: the operator's recording may come from another microphone
# The comparison is fitted on harder speech than an operator's, so it understates. More staff give more chance matches.
_STAFF_WEIGHT, _STAFF_CHANCE_MATCH = 2.0, 0.35
# An operator who gets no answer waits and speaks again, where two people take turns.
_WAIT_FRAMES = to_frames(1.5)
_A_WAIT, _A_REPLY, _A_LATE_REPLY, _MOST_WAITING = 0.9, -0.5, -0.25, (-1.5, 3.5)

# How often each side sounds far away. An operator's headset need not be the cleaner side, so this is mild.
_FAR_CALLERS, _FAR_OPERATORS = 0.7, 0.12
_CHILDLIKE_OPERATORS = 0.03


@dataclass(frozen=True, eq=False)
class RoleOdds:
    """For the voices in the order given."""

    probabilities: Array
    """(voice, role)"""
    likeliest: list[int]
    no_caller: float
    """The probability that no caller has spoken."""
    recognised: list[bool]
    """It is a voice of the staff."""


@cache
def _assignments(count: int) -> Indexes:
    """Only the first voices can be announcements."""
    return np.array(
        [
            (ANNOUNCEMENT,) * leading + roles
            for leading in range(min(count - 1, _MOST_ANNOUNCEMENTS) + 1)
            for roles in product((OPERATOR, CALLER), repeat=count - leading)
        ]
    )


def _possible(assignments: Indexes, speakers: Sequence[Speaker], setup: CallSetup) -> Flags:
    """What settings, metadata and the operator's key leave open."""
    own, channels = np.array([speaker.own for speaker in speakers]), np.array([each.channel for each in speakers])
    operators, callers = assignments == OPERATOR, assignments == CALLER
    allowed = np.ones_like(operators)
    if setup.caller_channel is not None:
        allowed = np.where(channels == setup.caller_channel, ~operators, operators)
    elif setup.sides is Sides.CALLER_ONLY:
        allowed = callers
    elif len(set(channels)) > 1 and not own.any():
        # Each side has a channel to itself, and exactly one channel is the operator's.
        beside_an_operator = operators @ (channels[:, None] == channels)
        across_from_one = operators @ (channels[:, None] != channels)
        allowed = ~(callers & beside_an_operator) & ~(operators & across_from_one)
        allowed &= operators.any(axis=1, keepdims=True)
    # The only voice on a channel is a party's.
    allowed = allowed & (operators | callers | ((channels[:, None] == channels).sum(axis=1) > 1))
    return np.where(own, operators, allowed).all(axis=1)


def _sounds_like_a_caller(speakers: Sequence[Speaker], child: Array) -> Array:
    far = traits_of(np.array([speaker.evidence.head_sums for speaker in speakers])).far
    callers, operators = (share * far + (1 - share) * (1 - far) for share in (_FAR_CALLERS, _FAR_OPERATORS))
    heard = np.array([speaker.evidence.encoded for speaker in speakers])
    return heard * np.log(callers / operators) - np.log(1 - (1 - _CHILDLIKE_OPERATORS) * child)


def _staff_match(voiceprints: Array, staff: Sequence[Array], model: SameVoice) -> Array:
    if not staff:
        return np.zeros(len(voiceprints))
    best = model.decision_function(voiceprints[:, None], np.array(staff)[None]).max(axis=1)
    return (_STAFF_WEIGHT * best - _STAFF_CHANCE_MATCH * np.log(len(staff))).clip(*_STAFF_MATCH)


def _turn_taking(speakers: Sequence[Speaker], turns: Sequence[SpeakerTurn]) -> tuple[Array, float]:
    """How often each voice is followed by each other, and the log odds that it is one person waiting for an answer."""
    follows, waiting = np.zeros((len(speakers), len(speakers))), 0.0
    for before, after in pairwise(turn for turn in turns if turn.speaker in speakers):
        late = after.start_frame - before.end_frame >= _WAIT_FRAMES
        if before.speaker is not after.speaker:
            follows[speakers.index(before.speaker), speakers.index(after.speaker)] += 1
            waiting += _A_LATE_REPLY if late else _A_REPLY
        elif late:
            waiting += _A_WAIT
    return follows, float(np.clip(waiting, *_MOST_WAITING))


def _first_turn_seconds(speaker: Speaker, turns: Sequence[SpeakerTurn]) -> float:
    """How long they spoke before anyone else did."""
    first = next(list(run) for owner, run in groupby(turns, lambda turn: turn.speaker) if owner is speaker)
    return sum(turn.frames for turn in first) * FRAME_SECONDS


def _one_person(speakers: Sequence[Speaker], voiceprints: Array, model: SameVoice) -> Array:
    """The log odds, for each pair of voices on one channel, that the second was split from the first by mistake."""
    seconds, level_db = np.array([(speaker.seconds, speaker.level_db) for speaker in speakers]).T
    oneness = model.oneness(voiceprints[:, None], voiceprints[None], two_expected=True)
    # Among much speech there is nearly always some second that sounds like someone else.
    by_chance = np.log(np.maximum(seconds[:, None] / seconds / _CHANCE_RATIO, 1))
    return _JUST_TOLD_APART + oneness + by_chance - level_evidence(level_db[:, None] - level_db, both_sides=True)


def _further_voices(given: Flags, log_odds: Array) -> Array:
    """For each assignment, what it costs that more voices than the first were `given` one role."""
    others = log_odds * ~np.eye(len(log_odds), dtype=bool)
    return (others[given.argmax(axis=1)] * given).sum(axis=1)


def role_odds(
    speakers: Sequence[Speaker],
    child: Array,
    turns: Sequence[SpeakerTurn],
    setup: CallSetup,
    staff: Sequence[Array],
    model: SameVoice,
) -> RoleOdds:
    """`speakers` are in the order in which they first spoke, and `child` is the probability that each is one."""
    assignments = _assignments(len(speakers))
    assignments = assignments[_possible(assignments, speakers, setup)]
    operators, callers, announcements = (assignments == role for role in range(3))
    voiceprints = np.array([speaker.voiceprint for speaker in speakers])
    staff_match = _staff_match(voiceprints, staff, model)

    like_a_caller = _sounds_like_a_caller(speakers, child)
    scores = callers @ like_a_caller + operators @ staff_match
    if setup.caller_channel is None:
        scores += _CALLER_FIRST * callers[np.arange(len(callers)), announcements.sum(axis=1)]
    if len(speakers) > 1:
        follows, waiting = _turn_taking(speakers, turns)
        by_length = np.interp([_first_turn_seconds(each, turns) for each in speakers], *_ANNOUNCEMENT_BY_SECONDS)
        scores += announcements @ (by_length + _ANNOUNCEMENT_RETURNS * np.tril(follows).sum(axis=0))
        # After an announcement comes a greeting, which is brief. Someone who talks on is more likely the caller.
        greeting_seconds = operators @ [speaker.seconds for speaker in speakers]
        unanswered = announcements.any(axis=1) & ~callers.any(axis=1)
        scores += unanswered * np.interp(greeting_seconds, *_LONG_GREETING)
        if len({speaker.channel for speaker in speakers}) == 1:
            one_person = _one_person(speakers, voiceprints, model)
            scores += _further_voices(callers, one_person.clip(_ANOTHER_CALLER, 0))
            # That it sounds as near as the operator is already in `one_person`, and must not count twice.
            the_operators = one_person.clip(_ANOTHER_OPERATOR, 0) + waiting + np.minimum(like_a_caller, 0)
            scores += _further_voices(operators, the_operators)
            scores += _CALLERS_IN_TURN * np.minimum((callers @ follows * callers).sum(axis=1), _MOST_TURNS_COUNTED)

    weights = softmax(scores)
    return RoleOdds(
        probabilities=np.array([weights @ operators, weights @ callers, weights @ announcements]).T,
        likeliest=assignments[scores.argmax()].tolist(),
        no_caller=float(weights @ ~callers.any(axis=1)),
        recognised=(staff_match > -_CALLER_FIRST).tolist(),
    )
