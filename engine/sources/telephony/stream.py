"""One RTP stream: puts packets in order and keeps their audio until the call takes it. It has no clock or socket."""

import math

import numpy as np

from engine.schema.record import Gap
from engine.sources.telephony.decoders import Decoder, new_decoder
from engine.sources.telephony.limits import BACKLOG_SECONDS
from engine.sources.telephony.outbox import Count, Outbox
from engine.sources.telephony.rtp import Packet
from engine.sources.telephony.sdp import AUDIO_CODECS, COMFORT_NOISE, STATIC_CODECS
from engine.units import Floats, to_samples

LONGEST_BURST_SECONDS = 0.7
"""A sender that pauses for longer than this has stopped, and is not just sending in bursts."""

_REORDER_SECONDS = 0.06
_MOST_HELD = 64
_MOST_AHEAD = 3000  # RFC 3550's MAX_DROPOUT
_LATE_SAMPLES = to_samples(3.0)
_BACKLOG_SAMPLES = to_samples(BACKLOG_SECONDS)
_MOST_CANDIDATES = 1000
_LEAST_GAP_SAMPLES = to_samples(0.1)  # shorter losses show only in the share of packets lost


def _difference(value: int, since: int, bits: int) -> int:
    """Of counters that wrap around."""
    half = 1 << (bits - 1)
    return (value - since + half) % (2 * half) - half


class RtpStream:
    """One channel's packets. Losses, DTMF events and comfort noise become silence as long as the timestamps say."""

    def __init__(self, outbox: Outbox, one_source: bool = False) -> None:
        self.codecs = dict(STATIC_CODECS)
        self.codec = ""
        self.ssrc: int | None = None
        self.buffered = self.received = self.lost = 0
        self.audio_at = -math.inf
        self.suppresses_silence = False
        self.unknown_type: int | None = None
        self.last_audio_sample = 0
        """Where the audio of the last packet ends."""
        self.gaps: list[Gap] = []
        """Audio that was lost, until the call reports it."""
        self.successor: RtpStream | None = None
        """The stream of the source that has replaced this one's, where that means another call."""
        self._outbox, self._one_source = outbox, one_source
        self._taken = 0
        self._losing = False
        self._sequence = self._timestamp = 0
        self._padded = 0
        self._patience = 0.12
        self._held: dict[int, tuple[Packet, float]] = {}
        self._candidates: list[Packet] = []
        self._decoder: Decoder | None = None
        self._undecoded = bytearray()
        self._decoded: list[Floats] = []

    def quiet(self, now: float) -> bool:
        return now - self.audio_at > self._patience

    def receive(self, packet: Packet, now: float) -> None:
        self._outbox.counts[Count.PACKETS] += 1
        ahead = _difference(packet.sequence, self._sequence, 16)
        codec = self.codecs.get(packet.payload_type)
        if codec is None:
            self.unknown_type = packet.payload_type
            self._outbox.counts[Count.UNKNOWN_CODEC] += 1
        elif codec == COMFORT_NOISE:
            self.suppresses_silence = True
        if packet.ssrc == self.ssrc and 0 <= ahead <= _MOST_AHEAD and packet.sequence not in self._held:
            if self._candidates:
                self._discard_candidates()
            self._held[packet.sequence] = packet, now
            self._release(now)
        elif codec not in AUDIO_CODECS or self._is_late(packet) or len(self._candidates) >= _MOST_CANDIDATES:
            self._outbox.counts[Count.PACKETS_DISCARDED] += 1
        else:
            self._candidates.append(packet)
            self.tick(now)

    def tick(self, now: float) -> None:
        self._release(now)
        # A new SSRC or a jump in sequence is believed after two packets, and only once the old source has stopped.
        if len(self._candidates) >= 2 and self.quiet(now):
            self._follow_candidates(now)

    def flush(self, now: float) -> None:
        """Stops waiting for anything."""
        if len(self._candidates) >= 2:
            self._follow_candidates(now)
        self._release(math.inf)

    def pad(self, samples: int) -> None:
        """Adds silence while no packets come. It is set against the gap in their timestamps when they do."""
        samples = min(samples, _BACKLOG_SAMPLES - self.buffered)
        if samples > 0:
            self._decode()
            self._decoded.append(np.zeros(samples, np.float32))
            self.buffered += samples
            self._padded += samples

    def take(self, samples: int) -> Floats:
        self._decode()
        audio = self._decoded[0] if len(self._decoded) == 1 else np.concatenate(self._decoded)
        self.buffered -= samples
        self._taken += samples
        self._decoded = [audio[samples:]] if self.buffered else []
        return audio[:samples]

    def _is_late(self, packet: Packet) -> bool:
        """A duplicate, or one that was given up on."""
        age = _difference(self._timestamp, packet.timestamp, 32)
        return packet.ssrc == self.ssrc and (packet.sequence in self._held or 0 < age <= _LATE_SAMPLES)

    def _discard_candidates(self) -> None:
        self._outbox.counts[Count.PACKETS_DISCARDED] += len(self._candidates)
        self._candidates = []

    def _follow_candidates(self, now: float) -> None:
        self._release(math.inf)
        newest = self._candidates[-1]
        if self._one_source and self.ssrc not in (None, newest.ssrc):
            self.successor = self.successor or RtpStream(self._outbox, one_source=True)
            self.successor._candidates += self._candidates
            self._candidates = []
            self.successor._follow_candidates(now)
            return
        ages = {
            packet: age
            for packet in self._candidates
            if packet.ssrc == newest.ssrc
            and abs(age := _difference(newest.sequence, packet.sequence, 16)) < _MOST_AHEAD
        }
        self._outbox.counts[Count.PACKETS_DISCARDED] += len(self._candidates) - len(ages)
        first = max(ages, key=ages.__getitem__)
        self.ssrc, self._sequence, self._timestamp = first.ssrc, first.sequence, first.timestamp
        self._candidates, self._held = [], {packet.sequence: (packet, now) for packet in ages}
        self._release(now)

    def _release(self, now: float) -> None:
        held = self._held
        while held:
            if self._sequence not in held:
                _, oldest_at = next(iter(held.values()))
                if now - oldest_at < _REORDER_SECONDS and len(held) <= _MOST_HELD:
                    return
                missing = min((sequence - self._sequence) & 0xFFFF for sequence in held)
                self.lost += missing
                self._losing = True
                self._outbox.counts[Count.PACKETS_LOST] += missing
                self._sequence = (self._sequence + missing) & 0xFFFF
            packet, arrived_at = held.pop(self._sequence)
            self._sequence = (self._sequence + 1) & 0xFFFF
            self.received += 1
            codec = self.codecs.get(packet.payload_type)
            if codec in AUDIO_CODECS and packet.payload:
                self._append(packet, codec, arrived_at)

    def _append(self, packet: Packet, codec: str, arrived_at: float) -> None:
        gap, pause = _difference(packet.timestamp, self._timestamp, 32), max(0.0, arrived_at - self.audio_at)
        if gap == 0:
            if self._patience < 1.3 * pause and pause < LONGEST_BURST_SECONDS:
                self._patience = 1.3 * pause
        elif gap <= to_samples(min(pause, BACKLOG_SECONDS) + 1.0):  # a longer one is a new clock, not a silence
            self.pad(gap - self._padded)
        self._timestamp, self._padded = packet.timestamp + len(packet.payload), 0
        self.audio_at = max(self.audio_at, arrived_at)
        position, losing, self._losing = self._taken + self.buffered, self._losing, False
        if losing and position - self.last_audio_sample >= _LEAST_GAP_SAMPLES:
            self.gaps.append(Gap(self.last_audio_sample, position))
        if self.buffered + len(packet.payload) > _BACKLOG_SAMPLES:
            self._outbox.note(Count.OVER_LIMIT, "dropped audio that came much faster than real time")
            mark = Gap(position - len(packet.payload), position)  # nothing stands in for it, so this marks the place
            self.gaps += [mark] * (mark not in self.gaps)
            return
        if codec != self.codec:
            self._decode()
            self.codec, self._decoder = codec, new_decoder(codec)
        self._undecoded += packet.payload
        self.buffered += len(packet.payload)
        self.last_audio_sample = position + len(packet.payload)

    def _decode(self) -> None:
        if self._undecoded and self._decoder:
            self._decoded.append(self._decoder(bytes(self._undecoded)))
            self._undecoded.clear()
