"""One RTP stream: puts packets in order and keeps their audio until the call takes it. It has no clock or socket."""

import math

import numpy as np

from engine.schema.record import Gap
from engine.sources.telephony.decoders import Decoder, new_decoder
from engine.sources.telephony.limits import BACKLOG_SECONDS, MalformedError
from engine.sources.telephony.outbox import Outbox, PhoneCounter
from engine.sources.telephony.payloads import (
    COMFORT_NOISE,
    DTMF,
    STATIC_CODECS,
    Codec,
    CodecFrame,
    unnamed,
    unsupported_words,
)
from engine.sources.telephony.rtp import MOST_AHEAD, Packet, difference
from engine.units import Floats, to_samples

LONGEST_BURST_SECONDS = 0.7
"""A sender that pauses for longer than this has stopped, and is not just sending in bursts."""

_REORDER_SECONDS = 0.06
_MOST_HELD = 64
_LATE_SAMPLES = to_samples(3.0)
_REPEATED_SAMPLES = to_samples(1.0)  # a timestamp that goes back further is a new clock
_BACKLOG_SAMPLES = to_samples(BACKLOG_SECONDS)
_MOST_CANDIDATES = 1000
_LEAST_GAP_SAMPLES = to_samples(0.1)  # shorter losses show only in the share of packets lost
_LONGEST_LOSS_SAMPLES = to_samples(2.0)  # a longer run is a pause or an outage, and not the line's quality
_SIGNALLING_SECONDS = 0.5  # by which a request can overtake the media
_UNHEARD_PACKETS = 10
_DTMF_BYTES = 4


class RtpStream:
    """One channel's packets. Losses, DTMF events and comfort noise become silence as long as the timestamps say."""

    def __init__(self, outbox: Outbox, one_source: bool = False) -> None:
        self.codecs = dict(STATIC_CODECS)
        self.codec: Codec | None = None
        self.ssrc: int | None = None
        self.buffered = self.received = self.lost = 0
        self.audio_at = -math.inf
        self.suppresses_silence = False
        self.last_audio_sample = 0
        """Where the audio of the last packet ends."""
        self.gaps: list[Gap] = []
        """Audio that was lost, until the call reports it."""
        self.successor: RtpStream | None = None
        """The stream of the source that has replaced this one's, where that means another call."""
        self._outbox, self._one_source = outbox, one_source
        self._taken = self._padded = 0  # samples
        self._missing = 0  # packets, since the last audio
        self._negotiated_at = -math.inf
        self._refusal: str | None = None
        self._trouble, self._troubled_packets = "", 0
        self._sequence = self._timestamp = 0  # that the next packet should have
        self._quiet_seconds = 0.12  # grows for a sender that works in bursts
        self._held: dict[int, tuple[Packet, float]] = {}  # by sequence number, until the earlier ones come
        self._candidates: list[Packet] = []  # of another source, or after a jump in sequence
        self._decoder: Decoder | None = None
        self._undecoded: list[CodecFrame] = []
        self._decoded: list[Floats] = []

    @property
    def unheard(self) -> str | None:
        """Why what is sent on it cannot be heard."""
        return self._refusal or (self._trouble if self._troubled_packets >= _UNHEARD_PACKETS else None)

    def cannot_hear(self, cause: str) -> None:
        """For each packet of speech that cannot be used."""
        self._trouble, self._troubled_packets = cause, self._troubled_packets + 1

    def negotiated(self, codecs: dict[int, Codec], refusal: str | None, now: float) -> None:
        """The client has sent a request, which also explains a pause that begins or ends about now."""
        self.codecs |= codecs
        self._refusal = refusal
        if self.codec:
            self._negotiated_at = now

    def join_at(self, sample: int) -> None:
        """For a stream that is added to a call in progress."""
        self._taken = sample

    def quiet(self, now: float) -> bool:
        return now - self.audio_at > self._quiet_seconds

    def receive(self, packet: Packet, now: float) -> None:
        self._outbox.counts[PhoneCounter.PACKETS] += 1
        ahead = difference(packet.sequence, self._sequence, 16)
        codec = self.codecs.get(packet.payload_type) or unnamed(packet.payload_type)
        if codec is COMFORT_NOISE:
            self.suppresses_silence = True
        elif not codec.decoder and codec is not DTMF:
            self._outbox.counts[PhoneCounter.UNKNOWN_CODEC] += 1
            if len(packet.payload) > _DTMF_BYTES:
                self.cannot_hear(unsupported_words(codec))
        if packet.ssrc == self.ssrc and 0 <= ahead <= MOST_AHEAD and packet.sequence not in self._held:
            self._outbox.counts[PhoneCounter.PACKETS_DISCARDED] += len(self._candidates)
            self._candidates = []
            self._held[packet.sequence] = packet, now
            self._release(now)
        elif not codec.decoder or self._is_late(packet) or len(self._candidates) >= _MOST_CANDIDATES:
            self._outbox.counts[PhoneCounter.PACKETS_DISCARDED] += 1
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
        age = difference(self._timestamp, packet.timestamp, 32)
        late = 0 < age <= _LATE_SAMPLES * (self.codec.ticks if self.codec else 1)
        return packet.ssrc == self.ssrc and (packet.sequence in self._held or late)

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
            if packet.ssrc == newest.ssrc and abs(age := difference(newest.sequence, packet.sequence, 16)) < MOST_AHEAD
        }
        self._outbox.counts[PhoneCounter.PACKETS_DISCARDED] += len(self._candidates) - len(ages)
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
                self._missing += missing
                self._sequence = (self._sequence + missing) & 0xFFFF
            packet, arrived_at = held.pop(self._sequence)
            self._sequence = (self._sequence + 1) & 0xFFFF
            self.received += 1
            codec = self.codecs.get(packet.payload_type)
            if codec and codec.decoder and packet.payload and (frames := self._frames(packet, codec)):
                self._append(packet, codec, frames, arrived_at)

    def _frames(self, packet: Packet, codec: Codec) -> list[CodecFrame]:
        try:
            frames = codec.split(packet.payload)
        except MalformedError as error:
            self._outbox.note(PhoneCounter.MALFORMED_RTP, f"dropped a packet: {error}")
            self.cannot_hear(f"{codec.name} packets cannot be decoded")
            return []
        self._troubled_packets = 0
        self.suppresses_silence |= not frames
        return frames

    def _count_missing(self, pause: float, packet_samples: int) -> bool:
        """Whether a stretch of audio was lost. A forwarding client's pauses leave holes in the numbering too."""
        missing, self._missing = self._missing, 0
        announced = pause > _SIGNALLING_SECONDS and self._negotiated_at > self.audio_at - _SIGNALLING_SECONDS
        if not missing or announced or self.codec is None:
            return False
        if missing * packet_samples <= _LONGEST_LOSS_SAMPLES:
            self.lost += missing
            self._outbox.counts[PhoneCounter.PACKETS_LOST] += missing
        return missing * packet_samples >= _LEAST_GAP_SAMPLES

    def _append(self, packet: Packet, codec: Codec, frames: list[CodecFrame], arrived_at: float) -> None:
        gap = difference(packet.timestamp, self._timestamp, 32) // codec.ticks
        end = packet.timestamp + sum(count for _, count in frames) * codec.ticks
        if codec.redundant and codec is self.codec and -_REPEATED_SAMPLES <= gap < 0:
            _, frame_samples = frames[0]
            frames, gap = frames[-gap // frame_samples :], 0
            if not frames:
                return
        samples = sum(count for _, count in frames)
        pause = max(0.0, arrived_at - self.audio_at)
        if gap == 0:
            if pause < LONGEST_BURST_SECONDS:
                self._quiet_seconds = max(self._quiet_seconds, 1.3 * pause)
        elif gap <= to_samples(min(pause, BACKLOG_SECONDS) + 1.0):  # a longer one is a new clock, not a silence
            self.pad(gap - self._padded)
        self._timestamp, self._padded = end, 0
        losing = self._count_missing(pause, samples)
        self.audio_at = max(self.audio_at, arrived_at)
        position = self._taken + self.buffered
        if losing and position - self.last_audio_sample >= _LEAST_GAP_SAMPLES:
            self.gaps.append(Gap(self.last_audio_sample, position))
        if self.buffered + samples > _BACKLOG_SAMPLES:
            self._outbox.note(PhoneCounter.OVER_LIMIT, "dropped audio that came much faster than real time")
            mark = Gap(max(0, position - samples), position)  # nothing stands in for it, so this marks the place
            if mark not in self.gaps:
                self.gaps.append(mark)
            return
        if codec is not self.codec:
            self._decode()
            self.codec, self._decoder = codec, new_decoder(codec)
        self._undecoded += frames
        self.buffered += samples
        self.last_audio_sample = position + samples

    def _decode(self) -> None:
        if self._undecoded and self._decoder:
            self._decoded.append(self._decoder(self._undecoded))
            self._undecoded = []
