"""Which of a call's channels each stream is heard on.

The analysis cannot add a channel, and takes the caller's channel to have been the caller's from the start. So once a
channel is the caller's it carries nobody else, however the streams change.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from engine.schema.voices import Sides
from engine.sources.telephony.limits import STREAMS
from engine.sources.telephony.parties import NO_STREAM, Parties


@dataclass(frozen=True)
class Routing:
    """A call's channels. Streams go by the number of their `m=` line."""

    count: int
    sides: Sides = Sides.UNKNOWN
    caller_channel: int | None = None
    """Past the last channel if they all carry someone else."""
    channels: dict[int, int] = field(default_factory=dict)
    """By stream. Several may share one, and a stream that has none is left out."""
    ambiguous: bool = False
    """The channels do not tell the caller's speech from a third party's."""
    first_speakers: frozenset[str] = frozenset()
    """The participants who were first heard together, while the caller is not known."""


def first_routing(parties: Parties) -> Routing:
    """Keeps a channel free for a party whose stream is still to come."""
    streams = _heard(parties)
    count = min(STREAMS, max(1 + parties.awaited, len(streams) + (parties.caller_stream == NO_STREAM)))
    channels = dict(zip(streams, range(count), strict=False))
    if parties.caller_stream in streams[count:]:
        channels[parties.caller_stream] = count - 1
    routing = rerouted(Routing(count, channels=channels), parties)
    assert routing
    return routing


def rerouted(before: Routing, parties: Parties) -> Routing | None:
    """None if the call has no channel for a stream that is, or may be, the caller's."""
    count, streams, own = before.count, _heard(parties), parties.caller_stream
    crowded = _speakers(parties, streams) > 2
    caller_channel = before.caller_channel
    if caller_channel == count or (len(streams) == 1 and parties.mixed and own is None and not crowded):
        caller_channel = None  # in a mix of two, the voices tell who is who
    channels = {stream: channel for stream, channel in before.channels.items() if stream in streams}
    free = [channel for channel in range(count) if channel != caller_channel and channel not in channels.values()]
    for stream in streams:
        if stream not in channels and free:
            channels[stream] = free.pop(0)

    if caller_channel is None and own == NO_STREAM:
        caller_channel = free[0] if free else count
    elif caller_channel is None and own is not None:
        if own not in channels:
            return None
        caller_channel = channels[own]
    if caller_channel is None:
        if count == 1 and len(streams) > 1 and not parties.mixed:
            return None
        named = frozenset(key for stream in channels for key in parties.senders[stream])
        first = before.first_speakers if len(before.first_speakers) > 1 else named
        replaced = parties.caller is None and len(first | named) > 2  # it may be the caller who has gone
        ambiguous = replaced or _speakers(parties, list(channels)) > 2
        return Routing(count, parties.sides, None, channels, ambiguous, first)
    if count == 1:
        alone = [stream for stream in streams if stream == own]
        sides = Sides.CALLER_ONLY if caller_channel == 0 else Sides.BOTH
        return Routing(1, sides, caller_channel, dict.fromkeys(alone or streams, 0), ambiguous=not alone)
    other = int(caller_channel == 0)
    for stream in streams:
        if stream == own:
            channels[stream] = caller_channel
        elif channels.get(stream, caller_channel) == caller_channel:
            channels[stream] = other
    return Routing(count, Sides.BOTH, caller_channel, channels)


def _heard(parties: Parties) -> list[int]:
    return [stream for stream in parties.senders if stream not in parties.redundant]


def _speakers(parties: Parties, streams: Sequence[int]) -> int:
    """A stream of which nothing is known counts as one."""
    named = {key for stream in streams for key in parties.senders[stream]}
    return len(named) + sum(not parties.senders[stream] and stream not in parties.mixed for stream in streams)
