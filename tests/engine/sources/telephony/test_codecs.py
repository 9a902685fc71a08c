"""Opus, G.729 and AMR, and what is said of a codec that cannot be decoded."""

import io

import av
import numpy as np
import pytest

from engine.schema.events import Notice, PacketsLost
from engine.signal.resampler import Resampler
from engine.sources.telephony.decoders import new_decoder
from engine.sources.telephony.payloads import STATIC_CODECS
from tests.engine.sources.telephony.client import (
    Dialog,
    amr_payload,
    emergency_metadata,
    numbered,
    offer,
    opus_payloads,
    packet,
    packets,
)
from tests.engine.sources.telephony.rig import PLAIN, Rig
from tests.support import SHARED, needs_shared

TONE = 0.3 * np.sin(2 * np.pi * 440 * np.arange(8000, dtype=np.float32) / 8000)
GSM = numbered(3, [bytes(33)] * 20, 160)
AMR_BITS = {
    "AMR": (95, 103, 118, 134, 148, 159, 204, 244),
    "AMR-WB": (132, 177, 253, 285, 317, 365, 397, 461, 477),
}


def replay(sent, encoding, parameters="", step=0.02):
    rig, dialog = Rig(), Dialog()
    lines = f"a=rtpmap:96 {encoding}\r\na=fmtp:96 {parameters}\r\n"
    assert rig.ask(dialog, "INVITE", offer("sendonly", formats="96", extra=lines)) == 200
    rig.deliver(dialog.ports[0], sent[0])  # a source is believed from its second packet, and silence runs until then
    rig.play({dialog.ports[0]: sent[1:]}, step)
    rig.close()
    return rig


def from_file(data, layout):
    """What FFmpeg makes of the same frames in a file."""
    with av.open(io.BytesIO(data), format=layout) as file:
        frames = list(file.decode())
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return Resampler(frames[0].rate, 8000).process(samples / 32768 if layout == "g729" else samples.clip(-1, 1), True)


@pytest.mark.parametrize(("milliseconds", "layout"), [(10, "mono"), (20, "stereo"), (60, "mono")])
def test_opus_keeps_the_pitch_level_and_length(milliseconds, layout):
    payloads = opus_payloads(TONE, milliseconds, layout)
    rig = replay(numbered(96, payloads, 48 * milliseconds), "opus/48000/2", step=milliseconds / 1000)
    spectrum = np.abs(np.fft.rfft(rig.audio()[:8000, 0])) / 4000
    assert (len(rig.audio()), spectrum.argmax(), rig.details().codec) == (8 * milliseconds * len(payloads), 440, "Opus")
    assert spectrum.max() == pytest.approx(0.3, rel=0.08)


def test_a_loss_in_opus_is_measured_on_its_own_clock():
    sent = numbered(96, opus_payloads(TONE)[:50], 960)
    sent[10:20] = [None] * 10
    rig = replay(sent, "opus/48000/2")
    assert [(each.gap.start_sample, each.gap.end_sample) for each in rig.events(PacketsLost)] == [(1600, 3200)]
    assert len(rig.audio()) == 8000


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(("name", "rate_hz"), [("AMR", 8000), ("AMR-WB", 16000)])
def test_every_amr_mode_decodes_as_it_does_in_a_file(name, rate_hz, aligned):
    random = np.random.default_rng(0)
    frames = [(kind, "".join(random.choice(["0", "1"], bits))) for kind, bits in enumerate(AMR_BITS[name])] * 2
    stored = b"".join(amr_payload([frame], aligned=True)[1:] for frame in frames)
    expected = from_file(f"#!{name}\n".encode() + stored, "amr")
    payloads = [amr_payload(frames[at : at + 2], aligned) for at in range(0, len(frames), 2)]
    rig = replay(numbered(96, payloads, rate_hz // 25), f"{name}/{rate_hz}", f"octet-align={aligned:d}", 0.04)
    delay = 32 * (rate_hz != 8000)
    assert len(rig.audio()) == 160 * len(frames) and expected.any() and rig.details().codec == name
    assert rig.audio()[delay:, 0] == pytest.approx(expected[: len(expected) - delay], abs=1e-4)


@pytest.mark.parametrize(("name", "rate_hz"), [("AMR", 8000), ("AMR-WB", 16000)])
@pytest.mark.parametrize(("earlier", "lost"), [((1,), None), ((1,), 6), ((2, 1), 6), ((2, None), None)], ids=str)
def test_amr_frames_that_are_sent_again_are_heard_once_and_make_up_for_a_loss(name, rate_hz, earlier, lost):
    random, ticks = np.random.default_rng(0), rate_hz // 50
    frames = [(2, "".join(random.choice(["0", "1"], AMR_BITS[name][2]))) for _ in range(12)]
    once = numbered(96, [amr_payload([frame], False) for frame in frames], ticks)
    sent = once[:2]
    for index, frame in enumerate(frames[2:], 2):
        repeated = [frames[index - back] if back else (15, "") for back in earlier]
        sent.append(packet(96, index, (index - earlier[0]) * ticks, amr_payload([*repeated, frame], False)))
    if lost:
        sent[lost] = None
    heard, expected = (replay(each, f"{name}/{rate_hz}").audio() for each in (sent, once))
    assert heard == pytest.approx(expected, abs=1e-4)


def test_comfort_noise_in_amr_and_g729_is_silence_of_the_right_length():
    speech, noise = amr_payload([(7, "01" * 122)], False), amr_payload([(8, "1" * 39)], False)
    for encoding, talk, pause in (("AMR/8000", speech, noise), ("G729/8000", bytes(range(22)), b"\1\2")):
        sent = [*numbered(96, [talk] * 5 + [pause], 160), *[None] * 4, packet(96, 6, 1600, talk)]
        rig = replay(sent, encoding)
        assert rig.audio().reshape(-1, 160).any(axis=1).tolist() == [True] * 5 + [False] * 5 + [True]
        assert (rig.details().loss, rig.details().unheard) == (0, None)


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=needs_shared)])
def test_g729_decodes_as_it_does_in_a_file_and_needs_no_signalling(real):
    coded = (SHARED / "formats/mmenu.g729").read_bytes()[:4000] if real else np.random.default_rng(0).bytes(400)
    rig = Rig()
    rig.play({PLAIN: numbered(18, [coded[at : at + 20] for at in range(0, len(coded), 20)], 160)})
    rig.close()
    assert np.array_equal(rig.audio()[:, 0], from_file(coded, "g729")) and rig.details().codec == "G.729"


def test_amr_in_another_layout_than_was_offered_is_said_and_never_played_as_noise():
    rig = replay(numbered(96, [amr_payload([(7, "01" * 122)], True)] * 20, 160), "AMR/8000")
    assert rig.details().unheard == "AMR packets cannot be decoded" and not rig.details().codec


@pytest.mark.parametrize(
    ("lines", "named"),
    [("a=rtpmap:96 EVS/16000\r\n", "EVS/16000"), ("a=rtpmap:96 AMR/8000\r\na=fmtp:96 crc=1\r\n", "AMR with CRC")],
)
def test_a_refused_offer_names_its_codec(lines, named):
    rig = Rig()
    assert rig.ask(Dialog(), "INVITE", offer("sendonly", formats="96 101", extra=lines)) == 488
    assert f"cannot hear the caller: the codec {named}" in rig.events(Notice)[0].text


@pytest.mark.parametrize("declined", [True, False], ids=["declined", "forwarded"])
@pytest.mark.parametrize(
    ("metadata", "unheard", "ambiguous"),
    [(emergency_metadata(1), True, False), (emergency_metadata(2), False, False), (None, True, True)],
    ids=["the caller's", "the operator's", "anyone's"],
)
def test_a_stream_in_a_codec_that_cannot_be_decoded(declined, metadata, unheard, ambiguous):
    rig, dialog = Rig(), Dialog()
    sdp = offer("sendonly", "sendonly", formats="3 0")
    rig.ask(dialog, "INVITE", sdp.replace("3 0", "3", declined), metadata)
    rig.play({dialog.ports[1]: packets(TONE)} | ({} if declined else {dialog.ports[0]: GSM}))
    rig.close()
    assert (dialog.ports[0] == 0) == declined and rig.audio().any(axis=0).tolist() == [False, True]
    assert (rig.details().unheard, rig.details().ambiguous) == (
        "codec GSM is not supported" * unheard or None,
        ambiguous,
    )
    assert len(rig.events(Notice)) == unheard


def test_the_caller_is_heard_again_when_the_codec_changes_back():
    rig, dialog = Rig(), Dialog()
    rig.ask(dialog, "INVITE", offer("sendonly", "sendonly"), emergency_metadata())
    assert rig.ask(dialog, "INVITE", offer("sendonly", "sendonly", formats="4")) == 200
    rig.wait(0.1)
    assert dialog.ports == [0, 0] and "G723" in rig.details().unheard
    rig.ask(dialog, "INVITE", offer("sendonly", "sendonly"))
    rig.play({dialog.ports[0]: GSM})
    assert "GSM" in rig.details().unheard
    rig.play({dialog.ports[0]: packets(TONE, sequence=20, timestamp=3200)})
    assert rig.details().unheard is None and len(rig.keys()) == 1 and rig.audio()[:, 0].any()


def test_however_short_the_first_frames_the_decoder_gives_all_their_samples():
    for size in range(1, 80):
        decode = new_decoder(STATIC_CODECS[9])
        assert [len(decode([(bytes(count), count)])) for count in (size, 1, 160)] == [size, 1, 160]
