"""Turns the odds of each role into the roles that are shown, or says that the caller cannot be picked."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.analysis.roles import CALLER, RoleOdds
from engine.analysis.speakers import Speaker
from engine.schema.voices import Label, Role

_SURE, _STILL_SURE = 0.75, 0.55
_POSSIBLE = 1 - _SURE


@dataclass(frozen=True)
class RoleChoice:
    """Announcements are left out."""

    roles: dict[Speaker, Role]
    unclear: bool = False
    """A caller has probably spoken, but it is not known which voice is theirs."""


def choose_roles(
    labels: Mapping[Speaker, Label], odds: RoleOdds, before: Mapping[Speaker, Role], finished: bool
) -> RoleChoice:
    """`labels` are the voices' readings, in the order of `odds`. `before` keeps a small dip from moving the screen."""
    roles = {}
    for speaker, (operator, caller, announcement) in zip(labels, odds.probabilities, strict=True):
        if caller >= (_STILL_SURE if before.get(speaker) is Role.CALLER else _SURE):
            roles[speaker] = Role.CALLER
        elif caller > _POSSIBLE:
            roles[speaker] = Role.UNKNOWN
        elif operator >= announcement:
            roles[speaker] = Role.OPERATOR
    doubtful = [speaker for speaker, role in roles.items() if role is Role.UNKNOWN]
    if not doubtful or Role.CALLER in roles.values():
        return RoleChoice(roles)
    if not finished and odds.no_caller > _POSSIBLE:
        # The caller may be still to come. Until then a lone voice is the one that answered.
        return RoleChoice(dict.fromkeys(roles, Role.OPERATOR) if len(roles) == 1 else roles)
    guessed = [speaker for speaker, role in zip(labels, odds.likeliest, strict=True) if role == CALLER]
    if len(doubtful) > 1 and guessed and len({labels[speaker] for speaker in doubtful}) == 1:
        # Whichever of them is the caller, the reading is the same, so the best guess will do.
        return RoleChoice(roles | {each: Role.CALLER if each in guessed else Role.OPERATOR for each in doubtful})
    return RoleChoice(roles, unclear=True)
