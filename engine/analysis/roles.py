"""Which voices are the operator's and which the callers', from all the evidence at once.

Each way of giving out the roles gets a log score. A voice's role is then as likely as the ways that give it that role.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

import numpy as np

from engine.analysis.diarizer import Speaker, SpeakerTurn
from engine.schema.voices import CallSetup, Sides
from engine.units import Flags, Indexes, to_frames
from models.heads import traits_of
from models.probability import Array, softmax
from models.same_voice import SameVoice

OPERATOR, CALLER, ANNOUNCEMENT = range(3)
MOST_VOICES = 8
_MOST_ANNOUNCEMENTS = 2

# Log odds, against a call that the operator answers and that has one caller.
_CALLER_FIRST = -2.8
_FURTHER_CALLER = -1.5
_CALLERS_IN_TURN, _MOST_TURNS_COUNTED = -0.8, 4
_FURTHER_OPERATOR = (-5.0, -0.7)  # from someone else, to a voice that may well be the same operator's
# An operator who gets no answer waits and asks again, where a caller replies at once.
_WAIT_FRAMES, _A_WAIT, _A_REPLY, _MOST_WAITING = to_frames(1.5), 0.8, -0.4, (-0.5, 2.0)
_ANNOUNCEMENT_BY_SECONDS = ([0.7, 2.0, 3.2], [-5.0, -3.0, -0.9])
_ANNOUNCEMENT_RETURNS = -2.5
_STAFF_MATCH = (-3.0, 7.0)  # a mismatch counts for less: the operator's recording may come from another microphone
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
    own, channels = np.array([(speaker.own, speaker.channel) for speaker in speakers]).T
    operators, callers = assignments == OPERATOR, assignments == CALLER
    allowed = np.ones_like(operators)
    if setup.caller_channel is not None:
        allowed = np.where(channels == setup.caller_channel, ~operators, operators)
    elif setup.sides is Sides.CALLER_ONLY:
        allowed = callers
    elif len(set(channels)) > 1:
        # Each side has a channel to itself, and only one channel is the operator's.
        shared = (channels[:, None] == channels) & ~own.astype(bool)
        allowed = ~(operators @ shared & callers) & ~(operators @ (channels[:, None] != channels) & operators)
        allowed &= operators.any(axis=1, keepdims=True)
    return np.where(own, operators, allowed).all(axis=1)


def _sounds_like_a_caller(speakers: Sequence[Speaker], child: Array) -> Array:
    far = traits_of(np.array([speaker.evidence.head_sums for speaker in speakers])).far
    callers, operators = (share * far + (1 - share) * (1 - far) for share in (_FAR_CALLERS, _FAR_OPERATORS))
    heard = np.array([speaker.evidence.encoded for speaker in speakers])
    return heard * np.log(callers / operators) - np.log(1 - (1 - _CHILDLIKE_OPERATORS) * child)


def _staff_match(voiceprints: Array, staff: Sequence[Array], model: SameVoice) -> Array:
    if not staff:
        return np.zeros(len(voiceprints))
    log_odds = model.decision_function(voiceprints[:, None], np.array(staff)[None])
    return (np.logaddexp.reduce(log_odds, axis=1) - np.log(len(staff))).clip(*_STAFF_MATCH)


def role_odds(
    speakers: Sequence[Speaker],
    child: Array,
    turns: Sequence[SpeakerTurn],
    setup: CallSetup,
    staff: Sequence[Array],
    model: SameVoice,
) -> RoleOdds:
    """`speakers` are in the order in which they first spoke, and `child` is the probability that each is one."""
    count = len(speakers)
    assignments = _assignments(count)
    assignments = assignments[_possible(assignments, speakers, setup)]
    operators, callers, announcements = (assignments == role for role in range(3))
    voiceprints = np.array([speaker.voiceprint for speaker in speakers])
    staff_match = _staff_match(voiceprints, staff, model)
    follows = np.zeros((count, count))
    waiting = 0.0
    for before, after in pairwise(turn for turn in turns if turn.speaker in speakers):
        changed, gap_frames = before.speaker is not after.speaker, after.start_frame - before.end_frame
        follows[speakers.index(before.speaker), speakers.index(after.speaker)] += changed
        waiting += _A_WAIT if gap_frames >= _WAIT_FRAMES else _A_REPLY * changed

    scores = callers @ _sounds_like_a_caller(speakers, child) + operators @ staff_match
    scores += announcements @ np.interp([speaker.seconds for speaker in speakers], *_ANNOUNCEMENT_BY_SECONDS)
    scores += _ANNOUNCEMENT_RETURNS * (announcements @ np.tril(follows).sum(axis=0))
    scores += _FURTHER_CALLER * np.maximum(callers.sum(axis=1) - 1, 0)
    if setup.caller_channel is None:
        scores += _CALLER_FIRST * callers[np.arange(len(callers)), announcements.sum(axis=1)]
    if count > 1 and len({speaker.channel for speaker in speakers}) == 1:
        scores += _CALLERS_IN_TURN * np.minimum((callers @ follows * callers).sum(axis=1), _MOST_TURNS_COUNTED)
        alike = model.oneness(voiceprints[:, None], voiceprints[None], two_expected=True)
        further = (
            (_FURTHER_OPERATOR[1] + alike).clip(*_FURTHER_OPERATOR) + np.clip(waiting, *_MOST_WAITING)
        ) * ~np.eye(count, dtype=bool)
        scores += (further[operators.argmax(axis=1)] * operators).sum(axis=1)

    weights = softmax(scores)
    return RoleOdds(
        probabilities=np.array([weights @ operators, weights @ callers, weights @ announcements]).T,
        likeliest=assignments[scores.argmax()].tolist(),
        no_caller=float(weights @ ~callers.any(axis=1)),
        recognised=(staff_match > -_CALLER_FIRST).tolist(),
    )
