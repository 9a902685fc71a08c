"""What a recording client sends: requests, offers, metadata in each vendor's shape, and RTP."""

import base64
import re
import struct

import av
import numpy as np
from pylibsrtp import Policy, Session

from engine.signal.resampler import Resampler

CALLER, OPERATOR = "+15550100", "4101"
PAYLOAD_TYPES = {"PCMU": 0, "PCMA": 8, "G722": 9}
KEY = bytes(range(100, 130))


def offer(*directions, formats="0 8 9 101 13", profile="RTP/AVP", extra=""):
    sections = (
        f"m=audio {0 if direction is None else 6000 + 2 * index} {profile} {formats}\r\n"
        f"{extra}a=rtpmap:101 telephone-event/8000\r\na=label:{index + 1}\r\na={direction or 'inactive'}\r\n"
        for index, direction in enumerate(directions)
    )
    return "v=0\r\no=src 1 1 IN IP4 127.0.0.1\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n" + "".join(sections)


def crypto_line(key=KEY, suite="AES_CM_128_HMAC_SHA1_80", rest="", tag=1):
    return f"a=crypto:{tag} {suite} inline:{base64.b64encode(key).decode()}{rest}\r\n"


def srtp_session(key=KEY, profile=Policy.SRTP_PROFILE_AES128_CM_SHA1_80, direction=Policy.SSRC_ANY_OUTBOUND):
    return Session(Policy(key, direction, srtp_profile=profile))


def rfc_metadata(*sends, session="s", mode="complete", extra=""):
    """RFC 7865, as Cisco CUBE and OpenSIPS write it. Each of `sends` is a user and the label that they send."""
    labels = sorted({label for _, label in sends if label})
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\r\n<recording xmlns="urn:ietf:params:xml:ns:recording:1">'
        f'<datamode>{mode}</datamode><session session_id="{session}"/>'
        + "".join(
            f'<participant participant_id="p{user}"><nameID aor="sip:{user}@psap.example:5060"/></participant>'
            f'<participantstreamassoc participant_id="p{user}">{f"<send>m{label}</send>" if label else ""}'
            + "".join(f"<recv>m{other}</recv>" for other in labels if other != label)
            + "</participantstreamassoc>"
            for user, label in sends
        )
        + "".join(
            f'<stream stream_id="m{label}" session_id="{session}"><label>{label}</label></stream>' for label in labels
        )
        + f"{extra}</recording>"
    )


def emergency_metadata(caller_label=1):
    return rfc_metadata((CALLER, caller_label), ("911", 3 - caller_label))


ORACLE = f"""<?xml version='1.0' encoding='UTF-8'?>
<recording xmlns='urn:ietf:params:xml:ns:recording' xmlns:apkt='http://acmepacket.com/siprec/extensiondata'>
  <session id="s"/>
  <participant id="b" session="s"><nameID aor="sip:{OPERATOR}@psap.example"/><send>x</send>
    <extensiondata><apkt:callingParty>false</apkt:callingParty></extensiondata></participant>
  <participant id="a" session="s"><nameID aor="sip:{CALLER};cpc=ordinary@carrier.example;user=phone"/><send>y</send>
    <extensiondata><apkt:callingParty>true</apkt:callingParty></extensiondata></participant>
  <stream id="x" session="s"><label>1</label><mode>separate</mode></stream>
  <stream id="y" session="s"><label>2</label><mode>separate</mode></stream>
</recording>"""

RIBBON = f"""<tns:recording xmlns:tns='urn:ietf:params:xml:ns:recording'>
  <tns:group group_id="g"><callData xmlns='urn:ietf:params:xml:ns:callData'>
    <fromhdr>"Wireless" &lt;sip:{CALLER}@carrier.example&gt;;tag=1</fromhdr></callData></tns:group>
  <tns:participant participant_id="a"><tns:nameID aor="{CALLER}@carrier.example"/></tns:participant>
  <tns:participant participant_id="b"><tns:nameID aor="{OPERATOR}@psap.example"/></tns:participant>
  <tns:stream stream_id="x"><tns:label>1</tns:label></tns:stream>
  <tns:stream stream_id="y"><tns:label>2</tns:label></tns:stream>
  <tns:participantstreamassoc participant_id="a"><tns:send>y</tns:send><tns:recv>x</tns:recv>
    </tns:participantstreamassoc>
  <tns:participantstreamassoc participant_id="b"><tns:send>x</tns:send><tns:recv>y</tns:recv>
    </tns:participantstreamassoc>
</tns:recording>"""

INTRADO = f"""<recording xmlns='urn:ietf:params:xml:ns:recording:1'><dataMode>complete</dataMode>
  <stream stream_id="x"><label>1</label></stream>
  <participant participant_id="a"><nameID aor="{CALLER}@192.0.2.1:5060"/><role>calling</role></participant>
  <participantstreamassoc participant_id="a"><send>x</send><recv>x</recv></participantstreamassoc>
</recording>"""


def numbered_metadata(extension, users=(OPERATOR, CALLER)):
    """The draft that BroadWorks sends, where only an extension tells who is who. Each user sends the next label."""
    return (
        '<recording_metadata xmlns="urn:ietf:params:xml:ns:siprec"><dataMode>complete</dataMode><session id="s"/>'
        + "".join(
            f'<participant id="p{n}" session="s"><aor>sip:{user}@psap.example</aor><send><id>m{n}</id></send>'
            f'</participant><stream id="m{n}" session="s"><label>{n}</label><mode>separate</mode></stream>'
            for n, user in enumerate(users, 1)
        )
        + f"<extensiondata>{extension}</extensiondata></recording_metadata>"
    )


BROADWORKS = numbered_metadata(
    f"<userID>{OPERATOR}@psap.example</userID><callType><termCall><callingPartyNumber>sip:{CALLER}@carrier.example"
    "</callingPartyNumber><calledPartyNumber>sip:+15550911@psap.example</calledPartyNumber></termCall></callType>"
)
STOP = "<recording><datamode>partial</datamode><session session_id='s'><stop-time>2030-01-01T10:00:00Z</stop-time>"
STOP += "</session></recording>"


class Dialog:
    def __init__(self, call_id="call-1", transport="UDP"):
        self.call_id, self.transport, self.cseq, self.to_tag, self.ports = call_id, transport, 0, "", []

    def request(self, method, sdp=None, metadata=None, headers=("Require: siprec",)):
        self.cseq += method not in ("ACK", "CANCEL")
        parts = [part for part in (("application/sdp", sdp), ("application/rs-metadata+xml", metadata)) if part[1]]
        kind, body = parts[0] if parts else (None, "")
        if len(parts) > 1:
            kind = 'multipart/mixed; boundary="next part"'
            body = (
                "".join(f"--next part\r\nContent-Type: {t}\r\n\r\n{text}\r\n" for t, text in parts)
                + "--next part--\r\n"
            )
        lines = [
            f"{method} sip:recorder@127.0.0.1 SIP/2.0",
            f"Via: SIP/2.0/{self.transport} 127.0.0.1:5070;rport;branch=z9hG4bK{self.cseq}",
            "From: <sip:src@127.0.0.1>;tag=src",
            f"To: <sip:recorder@127.0.0.1>{self.to_tag}",
            f"Call-ID: {self.call_id}",
            f"CSeq: {self.cseq} {method}",
            "Contact: <sip:src@127.0.0.1:5070>",
            *headers,
            *([f"Content-Type: {kind}"] if kind else []),
            f"Content-Length: {len(body.encode())}",
        ]
        return "\r\n".join([*lines, "", body]).encode()

    def read(self, response):
        """Notes the tag and the ports of a 200 response, and returns the status."""
        text = response.decode("latin-1")
        if text.startswith("SIP/2.0 200"):
            self.to_tag = re.search(r"^To: .*(;tag=\w+)", text, re.MULTILINE)[1]
            self.ports = [int(port) for port in re.findall(r"^m=\w+ (\d+)", text, re.MULTILINE)] or self.ports
        return int(text.split()[1])


def encode(samples, codec="PCMU"):
    name, rate_hz = {"PCMU": ("pcm_mulaw", 8000), "PCMA": ("pcm_alaw", 8000), "G722": ("g722", 16000)}[codec]
    pcm = (Resampler(8000, rate_hz).process(samples, last=True).clip(-1, 1) * 32767).astype(np.int16)
    context = av.CodecContext.create(name, "w")
    context.sample_rate, context.layout, context.format = rate_hz, "mono", "s16"
    frame = av.AudioFrame.from_ndarray(pcm[None], format="s16", layout="mono")
    frame.sample_rate = rate_hz
    return b"".join(map(bytes, [*context.encode(frame), *context.encode(None)]))


def packet(payload_type, sequence, timestamp, payload, ssrc=1):
    return struct.pack("!BBHII", 0x80, payload_type, sequence & 0xFFFF, timestamp & 0xFFFFFFFF, ssrc) + payload


def packets(samples, codec="PCMU", sequence=0, timestamp=0, ssrc=1, size=160):
    coded = encode(samples, codec)
    return [
        packet(PAYLOAD_TYPES[codec], sequence + index, timestamp + at, coded[at : at + size], ssrc)
        for index, at in enumerate(range(0, len(coded), size))
    ]


def opus_payloads(samples, milliseconds=20, layout="mono"):
    pcm = Resampler(8000, 48000).process(samples, last=True).repeat(1 + (layout == "stereo"))
    context = av.CodecContext.create("libopus", "w")
    context.sample_rate, context.layout, context.format = 48000, layout, "flt"
    context.options = {"frame_duration": str(milliseconds)}
    frame = av.AudioFrame.from_ndarray(pcm[None], format="flt", layout=layout)
    frame.sample_rate = 48000
    return [bytes(each) for each in (*context.encode(frame), *context.encode(None))]


def amr_payload(frames, aligned):
    """Each frame is its type, and its bits as a string."""
    entries = [f"{index < len(frames):b}{kind:04b}1" for index, (kind, _) in enumerate(frames, 1)]
    fields = ["1111", *entries, *(bits for _, bits in frames)]
    text = "".join(field + "0" * (-len(field) % 8 * aligned) for field in fields)
    text += "0" * (-len(text) % 8)
    return int(text, 2).to_bytes(len(text) // 8)


def numbered(payload_type, payloads, ticks):
    return [packet(payload_type, index, index * ticks, payload) for index, payload in enumerate(payloads)]


def sender_report(ssrc=1, clock=0):
    return struct.pack("!BBHIQ3I", 0x80, 200, 6, ssrc, clock, 0, 0, 0)


def goodbye(ssrc=1):
    """A compound RTCP packet: an empty receiver report, then BYE."""
    return struct.pack("!BBHI", 0x80, 201, 1, ssrc) + struct.pack("!BBHI", 0x81, 203, 1, ssrc)


def exchange(connection, dialog, method, *arguments, **options):
    """Sends a request on a connected socket, and returns the status of its response."""
    connection.sendall(dialog.request(method, *arguments, **options))
    while f"CSeq: {dialog.cseq} {method}".encode() not in (response := connection.recv(1 << 16)):
        assert response, "the server closed the connection"
    status = dialog.read(response)
    if method == "INVITE":
        connection.sendall(dialog.request("ACK"))
    return status
