"""Which stream is the caller's, from the settings and the metadata. Where neither tells, it says so."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from engine.schema.voices import Sides
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.metadata import Metadata, Participant, user_of

NO_STREAM = -1

_EMERGENCY = ("112", "911", "999", "000", "sos", "urn:service:sos*")


@dataclass(frozen=True)
class Parties:
    """Who is heard on which of a session's streams. Streams go by the number of their `m=` line."""

    sides: Sides = Sides.UNKNOWN
    """Who is heard, where no stream carries the caller alone."""
    caller_stream: int | None = None
    """The one that carries the caller alone, or `NO_STREAM` if each is known to carry only others."""
    senders: dict[int, frozenset[str]] = field(default_factory=dict)
    """The participants' keys, for every stream."""
    mixed: frozenset[int] = frozenset()
    """The streams that carry several parties."""
    redundant: frozenset[int] = frozenset()
    """Those of them that mix in a caller who has a stream alone."""
    awaited: bool = False
    """Whether the second party's stream is still to come. Some clients offer it only once they answer."""
    caller: Participant | None = None
    """As last seen: it stays while the metadata leaves them out."""
    number: str = ""
    line: str = ""
    """The operator's own number. It is stored, so it is set only when it matches the centre's patterns."""


def find_parties(metadata: Metadata, labels: Mapping[int, str], config: PhoneConfig, before: Parties) -> Parties:
    """`labels` has the `a=label` of each stream."""
    people = list(metadata.participants.values())
    senders, mixed = _senders(metadata, labels)
    if len(labels) == 1 and (config.sides is Sides.BOTH or before.mixed == labels.keys()):
        mixed = frozenset(labels)  # what it held before stays in the call
    operators = _operators(people, config)
    if before.caller:
        caller = _find_again(before.caller, people)
        centre = [person for person in people if person is not caller]
    else:
        caller, centre = _sort_people(people, operators)
    separate = [stream for stream in labels if stream not in mixed]
    own = [stream for stream in separate if caller in senders[stream]]
    # A mix may name just one of those who are in it.
    named = {stream: sending for stream, sending in senders.items() if len(sending) > (stream in mixed)}
    others = [stream for stream, sending in named.items() if all(person in centre for person in sending)]
    if not own and len(labels) == 2 and len(others) == 1:
        own = [stream for stream in separate if stream not in others and not (senders[stream] and len(people) > 2)]
    chosen = _chosen_stream(list(labels), config, before)
    if chosen is not None and not (own and (operators or before.caller)):
        own = [] if len(senders[chosen]) > 1 and len(people) > 2 else [chosen]
        caller = senders[chosen][0] if len(senders[chosen]) == 1 else caller

    caller_stream, earlier = None, before.caller_stream
    if len(own) == 1:
        caller_stream = own[0]
    elif labels and len(others) == len(labels):
        caller_stream = NO_STREAM
    elif earlier is not None and earlier in labels and not any(person in centre for person in senders[earlier]):
        # On hold, and as a call ends, the metadata stops saying who sends what.
        caller_stream = None if earlier in mixed and (config.caller_stream is None or len(people) > 2) else earlier
    shown = [caller] if caller else [person for person in people if person not in centre]
    sides = config.sides if len(labels) == 1 else Sides.UNKNOWN
    return Parties(
        sides=Sides.BOTH if mixed or config.sides is Sides.BOTH else sides,
        caller_stream=caller_stream,
        senders={stream: frozenset(person.key for person in sending) for stream, sending in senders.items()},
        mixed=mixed,
        redundant=mixed - {caller_stream, *others} if caller_stream in labels else frozenset(),
        awaited=len(people) > 1 and sum(bool(person.sends) for person in people) == 1 and not mixed,
        caller=caller or before.caller,
        number=" / ".join(user_of(person.addresses[0]) for person in shown[:3] if person.addresses) or before.number,
        line=_desk(people, operators, caller, config),
    )


def _desk(
    people: list[Participant], operators: list[Participant], caller: Participant | None, config: PhoneConfig
) -> str:
    """Where every party is listed, the caller may be among them, and only a lone extension is sure to be a desk."""
    if not (operators and len(operators) < len(people)):
        operators = [person for person in people if _matches(person, _numbers(config)) and _is_extension(person)]
        if len(operators) != 1:
            return ""
    return "" if operators[0] is caller else user_of(operators[0].addresses[0])


def _numbers(config: PhoneConfig) -> list[str]:
    """The centre's patterns, but for those that take anyone in a domain."""
    return [pattern for pattern in config.operators if user_of(_bare(pattern)) != "*"]


def _is_extension(person: Participant) -> bool:
    return bool(re.fullmatch("[0-9]{2,6}", user_of(person.addresses[0]))) and not _matches(person, _EMERGENCY)


def was_a_colleague(caller: Participant, metadata: Metadata, config: PhoneConfig) -> bool:
    """Whether the one taken for the caller has one of the centre's own numbers, and an outsider has now joined."""
    numbers = _numbers(config)
    outsiders = [each for each in metadata.participants.values() if not _matches(each, (*numbers, *_EMERGENCY))]
    return _matches(caller, numbers) and len(metadata.participants) > 2 and bool(outsiders)


def _chosen_stream(streams: list[int], config: PhoneConfig, before: Parties) -> int | None:
    """The setting counts places, which shift as streams come and go. So it picks a stream once."""
    if config.caller_stream is None or len(streams) <= max(1, config.caller_stream):
        return None
    if len(before.senders) <= max(1, config.caller_stream) or before.senders.keys().isdisjoint(streams):
        return streams[config.caller_stream]
    if before.caller:
        return None
    return before.caller_stream if before.caller_stream in streams else None


def _operators(people: Sequence[Participant], config: PhoneConfig) -> list[Participant]:
    operators = [person for person in people if _matches(person, config.operators)]
    # A controller may put everyone in the centre's domain, and then the patterns tell nothing.
    if len(operators) == len(people) > 1:
        return []

    def unlike_a_desk(person: Participant) -> tuple[bool, bool, int]:
        """Neighbouring centres and interpreters are listed too, and the call must not be shown as theirs."""
        place = next(place for place, pattern in enumerate(config.operators) if _matches(person, [pattern]))
        return _matches(person, _EMERGENCY), not _is_extension(person), place

    return sorted(operators, key=unlike_a_desk)


def _find_again(known: Participant, people: Sequence[Participant]) -> Participant | None:
    """An address may be rewritten or shared, and a key may change in a transfer."""
    same = [person for person in people if set(person.addresses) & set(known.addresses)]
    return same[0] if len(same) == 1 else next((person for person in people if person.key == known.key), None)


def _senders(metadata: Metadata, labels: Mapping[int, str]) -> tuple[dict[int, list[Participant]], frozenset[int]]:
    """Who sends each stream, and which streams are mixed."""
    described, senders, mixed = metadata.streams, {}, set()
    for stream, label in labels.items():
        alone = len(labels) == len(described) == 1
        keys = {key for key, each in described.items() if alone or (label and each.label == label)}
        senders[stream] = sending = [person for person in metadata.participants.values() if person.sends & keys]
        # Nobody is sent their own voice, so a stream that its sender also receives holds the other party too.
        shared = len(sending) > 1 or any(person.receives & keys for person in sending)
        if shared or any(described[key].mixed for key in keys):
            mixed.add(stream)
    return senders, frozenset(mixed)


def _sort_people(
    people: list[Participant], operators: list[Participant]
) -> tuple[Participant | None, list[Participant]]:
    """The caller if there is no doubt, and those known to be the centre's. The first sign that divides them wins."""
    signs: list[Callable[[Participant], bool | None]] = [  # True of a caller, False of the centre
        lambda person: False if person in operators else None,
        lambda person: False if _matches(person, _EMERGENCY) else None,
        lambda person: False if person in operators or _matches(person, _EMERGENCY) else None,
        # Among three, the calling party may be another centre's call-taker, who brings the caller in.
        lambda person: person.calling if len(people) <= 2 else None,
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
    return any(fnmatchcase(name, _bare(pattern)) for name in names for pattern in patterns)


def _bare(pattern: str) -> str:
    return pattern.lower().removeprefix("sip:").removeprefix("tel:")
