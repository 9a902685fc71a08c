"""RTP, from packets to the audio that the engine gets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.schema.events import (
    AudioArrived,
    CallEnded,
    CallOpened,
    DetailsChanged,
    Notice,
    PacketsLost,
)
from engine.schema.record import Gap
from engine.sources.telephony.decoders import new_decoder
from engine.sources.telephony.limits import CALLS
from engine.sources.telephony.outbox import PhoneCounter
from engine.sources.telephony.payloads import STATIC_CODECS
from engine.sources.telephony.plain import END_SECONDS, SUPPRESSED_END_SECONDS
from tests.engine.sources.telephony.client import Dialog, encode, goodbye, offer, packet, packets
from tests.engine.sources.telephony.rig import PLAIN, Rig

NOISE = np.random.default_rng(0).uniform(0.1, 0.5, 8000).astype(np.float32)  # never zero, so silence shows
HEARD = new_decoder(STATIC_CODECS[0])([(encode(NOISE), len(NOISE))])


def replay(sent):
    rig = Rig()
    rig.play({PLAIN: sent})
    rig.close()
    assert len(rig.events(CallOpened)) == 1
    return rig, rig.audio()[:, 0]


def without(audio, indexes):
    rows = audio.reshape(-1, 160).copy()
    rows[list(indexes)] = 0
    return rows.ravel()


def two_streams():
    rig, dialog = Rig(), Dialog()
    rig.ask(dialog, "INVITE", offer("sendonly", "sendonly"))
    return rig, *dialog.ports


@pytest.mark.parametrize("codec", ["PCMU", "PCMA", "G722"])
def test_each_codec_keeps_the_pitch_level_and_length(codec):
    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(8000, dtype=np.float32) / 8000)
    _, audio = replay(packets(tone, codec))
    spectrum = np.abs(np.fft.rfft(audio)) / 4000
    assert (len(audio), spectrum.argmax()) == (8000, 440)
    assert spectrum.max() == pytest.approx(0.3, rel=0.03)


@settings(max_examples=40)
@given(
    st.sampled_from([0, 65520]),
    st.sampled_from([0, 2**32 - 3000]),
    st.sets(st.integers(3, 45), max_size=8),
    st.sets(st.integers(1, 23)),
    st.sets(st.integers(0, 49)),
)
def test_loss_reordering_duplicates_and_wrap_around(sequence, timestamp, lost, swapped, doubled):
    sent, order = packets(NOISE, sequence=sequence, timestamp=timestamp), list(range(50))
    for pair in swapped:
        order[2 * pair : 2 * pair + 2] = 2 * pair + 1, 2 * pair
    rig = Rig()
    for index in order:
        for _ in range(0 if index in lost else 1 + (index in doubled)):
            rig.deliver(PLAIN, sent[index])
        rig.wait(0.02)
    rig.close()
    assert np.array_equal(rig.audio()[:, 0], without(HEARD, lost))
    assert rig.events(DetailsChanged)[-1].details.loss == len(lost) / 50


@pytest.mark.parametrize("change", [{"sequence": 40000, "timestamp": 2**30}, {"sequence": 25}])
def test_a_changed_sequence_or_clock_loses_nothing(change):
    rig, audio = replay(packets(NOISE[:4000], timestamp=10**6) + packets(NOISE[4000:], **change))
    assert np.array_equal(audio, HEARD)
    assert rig.events(DetailsChanged)[-1].details.loss == 0


@pytest.mark.parametrize("pause_packets", [0, 100])
def test_a_new_ssrc_on_plain_rtp_is_a_new_call_and_each_has_all_its_own_audio(pause_packets):
    rig = Rig()
    rig.play({PLAIN: [*packets(NOISE), *[None] * pause_packets, *packets(NOISE[:4000], ssrc=2, sequence=9)]})
    assert rig.ended() == [0] and [each.line for each in rig.events(CallOpened)] == ["Line 1"] * 2
    rig.close()
    assert np.array_equal(rig.audio(0)[:, 0], HEARD) and np.array_equal(rig.audio(1)[:, 0], HEARD[:4000])


def test_a_new_ssrc_in_a_recording_session_is_the_same_call():
    rig, port, _ = two_streams()
    rig.play({port: packets(NOISE[:4000], timestamp=10**6) + packets(NOISE[4000:], ssrc=2, sequence=9, timestamp=5)})
    rig.close()
    assert len(rig.keys()) == 1 and np.count_nonzero(rig.audio()[:, 0]) == 8000


def test_a_run_of_lost_packets_is_marked_where_it_fell():
    sent = packets(NOISE)
    sent[10:20], sent[30] = [None] * 10, None
    rig, _ = replay(sent)
    assert [event.gap for event in rig.events(PacketsLost)] == [Gap(1600, 3200)]


def test_the_wait_for_a_sender_that_has_gone_is_no_part_of_the_call():
    rig = Rig()
    rig.play({PLAIN: [*packets(NOISE), packet(13, 50, 8000, b"\x40")]})
    rig.wait(SUPPRESSED_END_SECONDS + 1)
    assert [event.end_sample for event in rig.events(CallEnded)] == [8000]


def test_a_second_source_on_the_port_is_not_mixed_in():
    rig = Rig()
    for index, (own, stray) in enumerate(zip(packets(NOISE), packets(-NOISE, ssrc=2), strict=True)):
        for data in (stray, own) if index > 2 else (own,):
            rig.deliver(PLAIN, data)
        rig.wait(0.02)
    rig.close()
    assert np.array_equal(rig.audio()[:, 0], HEARD)


def test_dtmf_events_are_neither_audio_nor_loss():
    sent = packets(NOISE)
    sent[10:20] = [packet(101, index, 1600, b"\x05\x0a\x03\x20") for index in range(10, 20)]
    rig, audio = replay(sent)
    assert np.array_equal(audio, without(HEARD, range(10, 20)))
    assert rig.events(DetailsChanged)[-1].details.loss == 0


def test_suppressed_silence_keeps_its_length_and_the_call():
    pause = int(END_SECONDS + 2)
    resumed = packets(NOISE, sequence=51, timestamp=8000 * (1 + pause))
    rig, audio = replay([*packets(NOISE), packet(13, 50, 8000, b"\x40"), *[None] * (50 * pause - 1), *resumed])
    assert len(audio) == pytest.approx(8000 * (2 + pause), abs=160)
    assert np.array_equal(audio[audio != 0], np.tile(HEARD, 2))
    assert pause < SUPPRESSED_END_SECONDS and not rig.counts[PhoneCounter.PACKETS_LOST]


def test_plain_calls_end_on_silence_or_goodbye_and_sources_stay_apart():
    rig = Rig()
    for first, second in zip(packets(NOISE), packets(-NOISE, ssrc=2), strict=True):
        rig.deliver(PLAIN, first)
        rig.deliver(PLAIN, second, ("127.0.0.1", 40002))
        rig.wait(0.02)
    rig.deliver(PLAIN, goodbye(2), ("127.0.0.1", 40003))
    rig.wait(1)
    assert rig.ended() == [1]
    rig.wait(END_SECONDS)
    assert rig.ended() == [1, 0]
    assert np.array_equal(rig.audio(0)[:, 0], HEARD) and rig.audio(1).max() < 0
    assert [each.line for each in rig.events(CallOpened)] == ["Line 1", "Line 2"]


def test_an_unknown_codec_opens_no_call_and_is_named():
    rig = Rig()
    rig.play({PLAIN: [packet(3, index, 160 * index, bytes(33)) for index in range(20)]})
    rig.wait(END_SECONDS)
    assert not rig.events(CallOpened)
    assert "cannot hear the caller from 127.0.0.1: codec GSM" in rig.events(Notice)[0].text


def test_plain_calls_past_the_limit_are_counted():
    rig = Rig()
    for port in range(CALLS + 1):
        for data in packets(NOISE[:320]):
            rig.deliver(PLAIN, data, ("127.0.0.1", port))
    assert len(rig.events(CallOpened)) == CALLS and rig.counts[PhoneCounter.OVER_LIMIT]


def test_a_file_sent_all_at_once_is_paced_and_whole():
    rig = Rig()
    for data in packets(np.tile(NOISE, 20), size=1000):
        rig.deliver(PLAIN, data)
    rig.wait(END_SECONDS + 1)
    assert np.array_equal(rig.audio()[:, 0], np.tile(HEARD, 20))
    assert max(len(event.samples) for event in rig.events(AudioArrived)) < 8000


def test_a_stream_that_starts_late_is_placed_by_its_arrival():
    rig, first, second = two_streams()
    rig.play({first: packets(np.tile(NOISE, 2)), second: [None] * 50 + packets(NOISE, timestamp=123456)})
    rig.close()
    assert np.flatnonzero(rig.audio()[:, 1])[0] == pytest.approx(8000, abs=320)
    assert np.array_equal(np.trim_zeros(rig.audio()[:, 0]), np.tile(HEARD, 2))


def test_after_a_stall_on_one_stream_nothing_is_lost_and_neither_lags():
    rig, first, second = two_streams()
    sent = packets(np.tile(NOISE, 4))
    rig.play({first: sent[:75], second: sent[:50]})
    for data in sent[50:75]:
        rig.deliver(second, data)
    rig.play({first: sent[75:], second: sent[75:]})
    assert np.count_nonzero(rig.audio(), axis=0).min() > 32000 - 640
    assert np.array_equal(*rig.audio()[-4000:].T)


def test_senders_that_work_in_bursts_are_not_chopped_up():
    rig, *ports = two_streams()
    sent = packets(np.tile(NOISE, 4))
    for start in range(0, 200, 20):
        for port in ports:
            for data in sent[start : start + 20]:
                rig.deliver(port, data)
            rig.wait(0.2)
    assert rig.audio()[12800:].all()  # once two bursts of each have shown their rhythm
