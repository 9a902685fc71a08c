"""Which stream is the caller's, from the settings and the metadata. Where neither tells, it says so."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from engine.schema.voices import Sides
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.metadata import Metadata, Participant, user_of

_EMERGENCY = ("112", "911", "999", "000", "sos", "urn:service:sos*")


@dataclass(frozen=True)
class Parties:
    """Who is heard on which of a call's streams."""

    sides: Sides = Sides.UNKNOWN
    caller_channel: int | None = None
    """Past the last channel if the streams carry only the centre's side."""
    mixed: frozenset[int] = frozenset()
    """The channels that carry several parties."""
    callers: tuple[str, ...] = ()
    number: str = ""
    line: str = ""
    """The operator's own number. It is stored, so it is set only when it matches the centre's patterns."""

    def redundant(self, channel: int) -> bool:
        """Whether it only mixes in a caller who has a channel alone."""
        return channel in self.mixed and self.caller_channel not in (None, channel)


def find_parties(metadata: Metadata, labels: Sequence[str], config: PhoneConfig, before: Parties) -> Parties:
    """`labels` has the `a=label` of each channel."""
    people = list(metadata.participants.values())
    senders, mixed = _senders(metadata, labels)
    operators = [person for person in people if _matches(person, config.operators)]
    if len(operators) == len(people) > 1:  # a border controller may put everyone in the centre's domain
        operators = []
    caller, centre = _sort_people(people, operators, before.callers)
    caller_channels = [c for c, sending in enumerate(senders) if c not in mixed and caller and caller in sending]
    centre_channels = [c for c, sending in enumerate(senders) if c not in mixed and sending and sending[0] in centre]
    if not caller_channels and len(labels) == 2 and len(centre_channels) == 1:
        caller_channels = list({0, 1} - {*centre_channels, *mixed})
    chosen = config.caller_stream
    if chosen is not None and len(labels) > max(1, chosen) and not (operators and caller_channels):
        caller_channels = [chosen]
        caller = senders[chosen][0] if len(senders[chosen]) == 1 else caller

    named = [caller] if caller else [person for person in people if person not in centre]
    parties = Parties(
        sides=config.sides if len(labels) == 1 or config.sides is Sides.BOTH else Sides.UNKNOWN,
        mixed=mixed,
        callers=caller.addresses if caller else before.callers,
        number=" / ".join(user_of(person.addresses[0]) for person in named[:3] if person.addresses) or before.number,
        line=user_of(operators[0].addresses[0]) if operators and caller not in (None, operators[0]) else "",
    )
    if len(labels) == 1 and (mixed or config.sides is Sides.BOTH):
        return replace(parties, sides=Sides.BOTH, mixed=frozenset({0}))
    if len(caller_channels) == 1:
        sides = Sides.CALLER_ONLY if len(labels) == 1 else Sides.BOTH
        return replace(parties, sides=sides, caller_channel=caller_channels[0])
    if labels and len(centre_channels) == len(labels):
        return replace(parties, sides=Sides.BOTH, caller_channel=len(labels))
    # On hold, and as a call ends, the metadata stops saying who sends what.
    if before.caller_channel is not None and not any(senders[before.caller_channel :][:1] or senders):
        return replace(parties, sides=before.sides, caller_channel=before.caller_channel)
    return replace(parties, sides=Sides.BOTH) if mixed else parties


def _senders(metadata: Metadata, labels: Sequence[str]) -> tuple[list[list[Participant]], frozenset[int]]:
    """Who sends on each channel, and which channels are mixed."""
    streams, senders, mixed = metadata.streams, [], set()
    for channel, label in enumerate(labels):
        alone = len(labels) == len(streams) == 1
        keys = {key for key, stream in streams.items() if alone or (label and stream.label == label)}
        sending = [person for person in metadata.participants.values() if person.sends & keys]
        senders.append(sending)
        # Nobody is sent their own voice, so a stream that its sender also receives holds the other party too.
        shared = len(sending) > 1 or any(person.receives & keys for person in sending)
        if shared or any(streams[key].mixed for key in keys):
            mixed.add(channel)
    return senders, frozenset(mixed)


def _sort_people(
    people: list[Participant], operators: list[Participant], known_callers: tuple[str, ...]
) -> tuple[Participant | None, list[Participant]]:
    """The caller if there is no doubt, and those known to be the centre's. The first sign that divides them wins."""
    signs: list[Callable[[Participant], bool | None]] = [  # True of a caller, False of the centre
        lambda person: False if person in operators else None,
        lambda person: True if set(person.addresses) & set(known_callers) else None,
        lambda person: False if _matches(person, _EMERGENCY) else None,
        lambda person: person.calling,
    ]
    for sign in signs:
        centre = [person for person in people if sign(person) is False]
        callers = [person for person in people if sign(person)]
        if len(callers) == 1:
            return callers[0], [person for person in people if person is not callers[0]]
        others = [person for person in people if person not in centre]
        if centre and (len(others) == 1 or len(people) == 1):
            return (others[0] if others else None), centre
    return None, operators


def _matches(person: Participant, patterns: Sequence[str]) -> bool:
    names = [name for address in person.addresses for name in (address, user_of(address))]
    wanted = [pattern.lower().removeprefix("sip:").removeprefix("tel:") for pattern in patterns]
    return any(fnmatchcase(name, pattern) for name in names for pattern in wanted)
