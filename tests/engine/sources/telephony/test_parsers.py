import struct
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.sources.telephony import limits
from engine.sources.telephony.limits import MalformedError
from engine.sources.telephony.metadata import Metadata, updated
from engine.sources.telephony.rtp import is_rtcp, leaving_sources, parse_packet
from engine.sources.telephony.sdp import describe_media, parse_sdp
from engine.sources.telephony.sip import PING, Framer, body_parts, build_response, parse_request
from tests.engine.sources.telephony import client
from tests.engine.sources.telephony.checks import PARSERS

TERSE = (
    b"\r\nINVITE sip:r@h SIP/2.0\r\nv: SIP / 2.0 / UDP [::1] ;branch=a, SIP/2.0/UDP far;branch=b\r\n"
    b"VIA: SIP/2.0/TCP farther\r\n"
    b'f: "A;tag=no \\" <x>" <sip:a@h;tag=no>\r\n ;Tag = yes\r\nt: sip:r@h\r\ni: abc\r\nCSeq:  7  INVITE\r\n'
    b"Record-Route: <sip:proxy;lr>\r\nc: Application/SDP\r\nl: 3\r\n\r\nv=0 and more"
)


@st.composite
def damaged(draw, seeds):
    data = bytearray(draw(st.sampled_from(seeds)))
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(data)))
        odd = st.sampled_from([b"\r\n", b"\n", b"\0", b";", b'"', b"<", b"-1", b"9" * 30, b"\xb2", b"\xff\xff"])
        data[at : at + draw(st.integers(0, 12))] = draw(odd | st.binary(max_size=4))
    return bytes(data)


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=120)
@given(st.data())
def test_any_input_is_read_or_refused(name, data):
    check, seeds = PARSERS[name]
    check(data.draw(damaged(seeds) | st.binary()))


def test_compact_folded_and_quoted_headers():
    request = parse_request(TERSE)
    assert (request.call_id, request.cseq, request.tag("from"), request.tag("to")) == ("abc", 7, "yes", "")
    assert (request.via_host, request.via_port, request.via) == ("::1", 5060, {"branch": "a"})
    assert body_parts(request) == {"application/sdp": b"v=0"}


def test_a_response_retraces_the_route():
    response = build_response(parse_request(TERSE), 200, ("::2", 9), "mine").decode()
    assert ";branch=a;received=::2, SIP/2.0/UDP far;branch=b\r\nVia: SIP/2.0/TCP farther\r\n" in response
    assert "Record-Route: <sip:proxy;lr>\r\n" in response
    assert "To: sip:r@h;tag=mine\r\n" in response


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"l: 3", b"l: 300"),
        (b"l: 3", b"l: -3"),
        (b"l: 3", b"l: 3\r\nContent-Length: 4"),
        (b"i: abc\r\n", b""),
        (b"i: abc", b"i: a\x1b[2Jc"),
        (b"7  INVITE", b"7 BYE"),
        (b"[::1]", b"h:99999"),
        (b"i: abc", b"i: abc\r\nSubject: " + b"x" * limits.HEADER_BYTES),
        (b"more", b"x" * limits.MESSAGE_BYTES),
    ],
    ids=range(9),
)
def test_malformed_requests(old, new):
    with pytest.raises(MalformedError):
        parse_request(TERSE.replace(old, new))


def test_multipart_with_bare_newlines_a_binary_part_and_no_last_delimiter():
    head = TERSE.partition(b"c: ")[0] + b"c: multipart/mixed;boundary=b\r\n\r\n"
    body = b"\n--b\nContent-Type: application/isup\n\n\x00\x01\n--b \nContent-Type:application/sdp\n\nv=0\n"
    assert body_parts(parse_request(head + body)) == {"application/isup": b"\x00\x01", "application/sdp": b"v=0\n"}


@given(st.lists(st.integers(0, 4000), max_size=8))
def test_tcp_messages_survive_any_cutting(cuts):
    dialog = client.Dialog()
    messages = [dialog.request("INVITE", client.offer("sendonly"), client.ORACLE), PING, dialog.request("BYE")]
    data, framer, edges = b"".join(messages), Framer(), [0, *sorted(cuts), None]
    assert [each for start, end in pairwise(edges) for each in framer.feed(data[start:end])] == messages
    assert not framer.mid_message


@pytest.mark.parametrize("data", [b"x" * limits.HEADER_BYTES, b"BYE x SIP/2.0\r\nl: 999999999\r\n\r\n"], ids=range(2))
def test_an_oversized_tcp_message_is_refused_before_it_has_all_come(data):
    with pytest.raises(MalformedError):
        list(Framer().feed(data))


def test_the_answer_keeps_every_line_and_format_with_those_that_can_be_decoded_first():
    offer = parse_sdp(
        b"v=0\na=inactive\nm=video 7000 RTP/AVP 99\nm=audio 7002 RTP/AVP 3 97 8 96 101\na=rtpmap:97 AMR/8000\n"
        b"a=fmtp:97 mode-set=7\na=rtpmap:96 PCMU/16000\na=label:x\nm=audio 7004 RTP/SAVP 0\na=sendrecv\n"
    )
    assert [(media.usable, media.sending) for media in offer] == [(False, False), (True, False), (False, True)]
    assert "".join(map(describe_media, offer, [0, 20000, 0])).splitlines() == [
        "m=video 0 RTP/AVP 99",
        "m=audio 20000 RTP/AVP 97 8 3 96 101",
        "a=rtpmap:97 AMR/8000",
        "a=fmtp:97 mode-set=7",
        "a=rtpmap:96 PCMU/16000",
        "a=inactive",
        "a=label:x",
        "m=audio 0 RTP/SAVP 0",
    ]


@pytest.mark.parametrize(
    ("encoding", "offered", "answered"),
    [
        ("AMR-WB/16000", "x-rate=1; Octet-Align=1; mode-set=0,2;crc-x=1", ["a=fmtp:96 Octet-Align=1; mode-set=0,2"]),
        ("amr/8000", "x-rate=1", []),
        ("opus/48000/2", "useinbandfec=1", ["a=fmtp:96 useinbandfec=1"]),
    ],
)
def test_the_answer_leaves_out_unknown_amr_parameters(encoding, offered, answered):
    (media,) = parse_sdp(f"v=0\nm=audio 7000 RTP/AVP 96\na=rtpmap:96 {encoding}\na=fmtp:96 {offered}".encode())
    assert [line for line in describe_media(media, 20000).splitlines() if "fmtp" in line] == answered


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE recording [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><recording>&b;</recording>',
        '<?xml version="1.0" encoding="nothing"?><recording/>',
        "<other/>",
        f"<recording>{'<participant/>' * (limits.METADATA_ENTRIES + 1)}</recording>",
        f"<recording>{' ' * limits.METADATA_BYTES}</recording>",
    ],
    ids=range(5),
)
def test_malformed_metadata(text):
    with pytest.raises(MalformedError):
        updated(Metadata(), text.encode())


def test_deeply_nested_metadata_is_read():
    text = f"<recording><participant id='a'><send>{'<x>' * 15000}m{'</x>' * 15000}</send></participant></recording>"
    assert updated(Metadata(), text.encode()).participants["a"].sends == {"m"}


@given(st.integers(0, 15), st.none() | st.integers(0, 3), st.integers(0, 9), st.binary(max_size=20), st.booleans())
def test_the_payload_is_found_past_sources_extension_and_padding(sources, words, padding, payload, marker):
    flags = 0x80 | sources | 0x10 * (words is not None) | 0x20 * bool(padding)
    extension = b"" if words is None else struct.pack("!HH", 0xBEDE, words) + bytes(4 * words)
    header = struct.pack("!BBHII", flags, 8 | 0x80 * marker, 65535, 2**32 - 1, 7) + bytes(4 * sources) + extension
    data = header + payload + bytes([padding]) * padding
    assert not is_rtcp(data)
    assert parse_packet(data) == (8, 65535, 2**32 - 1, 7, payload)


def test_goodbye_is_found_in_a_compound_packet():
    assert leaving_sources(client.goodbye(77)) == {77}
    assert leaving_sources(client.goodbye(77)[:-1]) == set()
