"""A call's streams, kept level with one another and sent on as channels. No clock or socket."""

import itertools
from collections import deque
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from engine.schema.events import (
    AudioArrived,
    CallDetails,
    CallEnded,
    CallOpened,
    DetailsChanged,
    Origin,
    PacketsLost,
    SidesChanged,
    new_key,
)
from engine.schema.voices import CallSetup, Sides
from engine.sources.telephony.limits import CALLS
from engine.sources.telephony.outbox import Outbox, PhoneCounter
from engine.sources.telephony.routing import Routing
from engine.sources.telephony.stream import LONGEST_BURST_SECONDS, RtpStream
from engine.units import HOP_SAMPLES, RATE_HZ, to_samples

_PAST_STREAMS = 16
_LEVEL_SAMPLES = to_samples(0.06)
_LONGEST_LAG_SECONDS = 1.0
_CROWD = 16
_FASTEST = 5  # times real time: a file sent all at once must not crowd other calls out of the analysis


class PhoneCall:
    """One call from the phone system, whose streams come and go while its channels stay."""

    def __init__(self, line: str, routing: Routing, outbox: Outbox, now: float) -> None:
        self.key, self.line, self.routing = new_key(), line, routing
        self.number = ""
        self.streams: dict[RtpStream, int] = {}
        """The channel that each is heard on."""
        self.keeps_time = True
        """Whether time without packets becomes silence as it passes, and not only when they resume."""
        self.hung_up = False
        self._outbox = outbox
        self._filled_at = self._sent_at = self._described_at = now
        self._level_at: dict[RtpStream, float] = {}
        self._sent_samples = 0
        self._retired: set[RtpStream] = set()
        self._past: deque[RtpStream] = deque(maxlen=_PAST_STREAMS)
        self._sides: SidesChanged | None = None
        self._details = CallDetails(loss=0.0)
        self._end_sample: int | None = None

    @property
    def has_audio(self) -> bool:
        return any(stream.codec for stream in (*self._past, *self.streams))

    def add(self, stream: RtpStream, channel: int) -> None:
        stream.join_at(self._sent_samples)
        stream.pad(max((each.buffered for each in self.streams), default=0))
        self.streams[stream] = channel

    def retire(self, stream: RtpStream, now: float) -> None:
        """Takes a stream out of the call, once the audio that it has already has been sent."""
        stream.flush(now)
        self._retired.add(stream)

    def move_to(self, line: str) -> None:
        """As after a transfer. While no operator is named, as on hold, the call stays where it is."""
        if line not in ("", self.line):
            self.line, self._details = line, replace(self._details, line=line)
            self._outbox.events.append(DetailsChanged(self.key, self._details))

    def hang_up(self, now: float, timed_out: bool = False) -> None:
        """A call that `timed_out` ends at its last packet, without the wait that followed."""
        self.hung_up = True
        for stream in self.streams:
            stream.flush(now)
        self._pad_to(max(stream.buffered for stream in self.streams))
        if timed_out:
            self._end_sample = max(stream.last_audio_sample for stream in (*self._past, *self.streams)) or None

    def tick(self, now: float, hurry: bool = False, least_hops: int = 1) -> bool:
        """Sends what is ready. False once the call has ended and nothing is left."""
        if not self.hung_up:
            self._level(now)
        ready = min(stream.buffered for stream in self.streams)
        allowed = ready if hurry else min(ready, to_samples(_FASTEST * min(1.0, now - self._sent_at)))
        last = self.hung_up and allowed == ready
        self._describe(now, last)
        # The analysis works in whole hops, so anything less would only wake it for nothing.
        samples = ready if last else allowed // HOP_SAMPLES * HOP_SAMPLES
        if samples >= (1 if last else least_hops * HOP_SAMPLES):
            audio = np.zeros((samples, self.routing.count), np.float32)
            for stream, channel in self.streams.items():
                audio[:, channel] += stream.take(samples)
            self._outbox.events.append(AudioArrived(self.key, audio))
            self._sent_at, self._sent_samples = now, self._sent_samples + samples
        for stream in self.streams:
            self._outbox.events += [PacketsLost(self.key, gap) for gap in stream.gaps]
            stream.gaps.clear()
        for stream in list(self._retired):
            if stream.last_audio_sample <= self._sent_samples and len(self.streams) > 1:
                self._retired.remove(stream)
                self._past.append(stream)
                del self.streams[stream]
                self._level_at.pop(stream, None)
        if last:
            self._outbox.events.append(CallEnded(self.key, self._end_sample))
        return not last

    def _level(self, now: float) -> None:
        """Silence stands in for a stream that has stopped, or that has fallen behind the others for good."""
        for stream in self.streams:
            stream.tick(now)
        lead = max(stream.buffered for stream in self.streams)
        for stream in self.streams:
            if stream.quiet(now) or now - self._level_at.setdefault(stream, now) > _LONGEST_LAG_SECONDS:
                stream.pad(lead - stream.buffered)
            if lead - stream.buffered <= _LEVEL_SAMPLES:
                self._level_at[stream] = now
        audio_at = max(stream.audio_at for stream in self.streams)
        self._filled_at = max(self._filled_at, audio_at)
        if self.keeps_time and now - audio_at > LONGEST_BURST_SECONDS:
            self._pad_to(lead + to_samples(now - self._filled_at))
            self._filled_at = now

    def _pad_to(self, samples: int) -> None:
        for stream in self.streams:
            stream.pad(samples - stream.buffered)

    def _describe(self, now: float, last: bool) -> None:
        routing, sides = self.routing, self.routing.sides
        if sides is Sides.UNKNOWN and sum(bool(s.received or s.suppresses_silence) for s in self.streams) > 1:
            sides = Sides.BOTH  # both ends are sending, so a lone voice is the greeting on a silent call
        known = SidesChanged(self.key, sides, routing.caller_channel)
        if known != self._sides:
            self._sides = known
            self._outbox.events.append(known)
        details, unheard = self._details, self._unheard()
        # With the roles unknown, the stream that is heard may be the operator's.
        ambiguous = routing.ambiguous or bool(unheard and routing.caller_channel is None and routing.count > 1)
        if (self.number or None, unheard, ambiguous) != (details.number, details.unheard, details.ambiguous):
            details = replace(details, number=self.number or None, unheard=unheard, ambiguous=ambiguous)
            if unheard and unheard != self._details.unheard:
                self._outbox.note(PhoneCounter.CALLERS_UNHEARD, f"cannot hear the caller: the {unheard}")
        if last or not details.codec or now - self._described_at >= 1.0:
            self._described_at, streams = now, (*self._past, *self.streams)
            codecs = dict.fromkeys(stream.codec.name for stream in streams if stream.codec)
            loss = max(stream.lost / max(1, stream.lost + stream.received) for stream in streams)
            details = replace(details, codec=" / ".join(codecs) or None, loss=round(loss, 3))
        if details != self._details:
            self._details = details
            self._outbox.events.append(DetailsChanged(self.key, details))

    def _unheard(self) -> str | None:
        """Why a stream that is, or may be, the caller's cannot be heard."""
        for stream, channel in self.streams.items():
            if stream.unheard and self.routing.caller_channel in (None, channel) and stream not in self._retired:
                return stream.unheard
        return None


class OpenCalls:
    """Every call that is open, or still sending its last audio."""

    def __init__(self, outbox: Outbox) -> None:
        self.outbox = outbox
        self._calls: list[PhoneCall] = []

    def __len__(self) -> int:
        return len(self._calls)

    @property
    def full(self) -> bool:
        return len(self._calls) >= CALLS

    @property
    def crowded(self) -> bool:
        """Then each call is sent on two hops at a time, which nearly halves the work of all that follows."""
        return len(self._calls) > _CROWD

    def open(self, call_id: str, routing: Routing, own_line: str, now: float) -> PhoneCall:
        """Add a stream to the new call before the next tick."""
        taken = {call.line for call in self._calls if not call.hung_up}
        free = next(line for number in itertools.count(1) if (line := f"Line {number}") not in taken)
        call = PhoneCall(own_line or free, routing, self.outbox, now)
        self._calls.append(call)
        self.outbox.counts[PhoneCounter.CALLS] += 1
        setup = CallSetup(RATE_HZ, routing.count, routing.sides)
        self.outbox.events.append(CallOpened(call.key, Origin.PHONE, call.line, setup, datetime.now(UTC), call_id))
        return call

    def tick(self, now: float, hurry: bool = False) -> None:
        self._calls = [call for call in self._calls if self._goes_on(call, now, hurry)]

    def _goes_on(self, call: PhoneCall, now: float, hurry: bool) -> bool:
        try:
            return call.tick(now, hurry, least_hops=2 if self.crowded else 1)
        except Exception as error:
            self.outbox.fault(error)
            self.outbox.events.append(CallEnded(call.key, interrupted=True))
            return False
