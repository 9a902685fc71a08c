"""Real RTP, replayed with its own timing, against what its headers and libsndfile say it holds."""

import io
import struct

import dpkt
import numpy as np
import pytest
import soundfile

from engine.schema.events import CallDetails, CallEnded, CallOpened, DetailsChanged
from engine.sources.telephony.outbox import PhoneCounter
from engine.sources.telephony.plain import END_SECONDS
from tests.engine.sources.telephony.rig import PLAIN, Rig
from tests.support import SHARED, needs_shared


def datagrams(name):
    with (SHARED / "formats" / name).open("rb") as file:
        reader = dpkt.pcap.Reader(file)
        link = dpkt.sll.SLL if reader.datalink() == dpkt.pcap.DLT_LINUX_SLL else dpkt.ethernet.Ethernet
        return [(seconds, link(frame).data.data.data) for seconds, frame in reader]


@needs_shared
@pytest.mark.parametrize(
    ("name", "coding", "codec", "seconds"),
    [
        ("g711a.pcap", "ALAW", "A-law", 7.08),
        ("40msalaw.pcap", "ALAW", "A-law", 33.04),
        ("ulaw-dtmf.pcap", "ULAW", "µ-law", 19.48),
    ],
)
def test_every_sample_lands_where_its_timestamp_says(name, coding, codec, seconds):
    captured, rig, expected = datagrams(name), Rig(), np.zeros(round(seconds * 8000), np.float32)
    offset, (origin,) = rig.now - captured[0][0], struct.unpack_from("!I", captured[0][1], 4)
    for at, data in captured:
        while rig.now + 0.02 < at + offset:
            rig.wait(0.02)
        rig.deliver(PLAIN, data)
        if data[1] & 0x7F != 101:
            start = struct.unpack_from("!I", data, 4)[0] - origin
            samples = soundfile.read(io.BytesIO(data[12:]), format="RAW", subtype=coding, samplerate=8000, channels=1)[
                0
            ]
            expected[start : start + len(samples)] = samples
    rig.wait(END_SECONDS + 0.1)
    assert np.array_equal(rig.audio()[:, 0], expected)
    assert len(rig.events(CallOpened)) == len(rig.events(CallEnded)) == 1
    assert (
        rig.events(DetailsChanged)[-1].details == CallDetails(None, codec, 0)
        and not rig.counts[PhoneCounter.PACKETS_DISCARDED]
    )
