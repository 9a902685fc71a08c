"""Recording metadata: who takes part, and who sends which stream.

Reads RFC 7865 and the drafts before it, which Oracle, Ribbon and AudioCodes still send. They differ in namespace,
in the names of identifiers and in where `send` stands, so elements are matched by their local names.
"""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from engine.sources.telephony.limits import METADATA_BYTES, METADATA_ENTRIES, NAME_CHARACTERS, MalformedError

MEDIA_TYPES = ("application/rs-metadata+xml", "application/rs-metadata")

# RFC 7865 has no roles; these are what vendors add.
_CALLING = {
    ("callingparty", "true"): True,
    ("callingparty", "false"): False,
    **{("role", word): True for word in ("calling", "caller")},
    **{("role", word): False for word in ("called", "callee", "agent", "operator")},
}


@dataclass(frozen=True)
class Participant:
    """A party to a recorded call."""

    addresses: tuple[str, ...] = ()
    """As `user@host`, or a bare number or service URN."""
    calling: bool | None = None
    sends: frozenset[str] = frozenset()
    receives: frozenset[str] = frozenset()


@dataclass(frozen=True)
class RecordedStream:
    """What the metadata says of one stream."""

    label: str
    mixed: bool


@dataclass(frozen=True)
class Metadata:
    """What a recording client has said so far of its sessions, participants and streams, each by its id."""

    sessions: frozenset[str] = frozenset()
    participants: dict[str, Participant] = field(default_factory=dict)
    streams: dict[str, RecordedStream] = field(default_factory=dict)


def user_of(address: str) -> str:
    return address.partition("@")[0]


def updated(known: Metadata, data: bytes) -> Metadata:
    """What is known after a complete snapshot or a partial update."""
    root = _parse(data)
    if _text(root, "datamode").lower() != "partial":
        known = Metadata()
    participants, streams = dict(known.participants), dict(known.streams)
    calling = {_address(each.text or "") for each in root.iter() if each.tag == "fromhdr"}  # Ribbon's callData
    for element in root.findall("participant"):
        key = _identifier(element, "participant")
        participants[key] = _participant(element, participants.get(key, Participant()), calling)
    for element in root.findall("participantstreamassoc"):
        key = _identifier(element, "participant")
        participants[key] = _with_streams(element, participants.get(key, Participant()))
    for element in root.findall("stream"):
        key = _identifier(element, "stream")
        before, mode = streams.get(key, RecordedStream("", False)), _text(element, "mode").lower()
        streams[key] = RecordedStream(
            _text(element, "label") or before.label, mode == "mixed" if mode else before.mixed
        )
    for element in (*root.findall("participantsessionassoc"), *root.findall("participant")):
        key = _identifier(element, "participant")
        if element.find("disassociate-time") is not None and not _joins(root, key):
            participants.pop(key, None)
    sessions = frozenset(_identifier(element, "session") for element in root.findall("session"))
    _within_limit(len(participants), len(streams))
    return Metadata(sessions or known.sessions, participants, streams)


def _parse(data: bytes) -> Element:
    if len(data) > METADATA_BYTES:
        raise MalformedError("metadata is too long")
    try:
        root: Element = fromstring(data.strip(b" \t\r\n\0"), forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:  # the last is an unknown encoding
        raise MalformedError("metadata is not well-formed XML, or has a DTD") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag not in ("recording", "recording_metadata"):
        raise MalformedError("metadata has no recording element")
    _within_limit(*(len(root.findall(tag)) for tag in ("session", "participant", "participantsessionassoc")))
    return root


def _within_limit(*counts: int) -> None:
    if max(counts) > METADATA_ENTRIES:
        raise MalformedError("metadata has too many sessions, participants or streams")


def _joins(root: Element, key: str) -> bool:
    """In a transfer, a participant leaves one session and joins another in the same update."""
    ties = (tie for tie in root.findall("participantsessionassoc") if _identifier(tie, "participant") == key)
    return any(tie.find("disassociate-time") is None for tie in ties)


def _participant(element: Element, before: Participant, calling_addresses: set[str]) -> Participant:
    written = [each.get("aor") or "" for each in element.findall("nameid")] + [_text(element, "aor")]
    addresses = tuple(filter(None, map(_address, written)))[:METADATA_ENTRIES] or before.addresses
    marks = [(each.tag, _clean(each.text).lower()) for each in element.iter()]
    marks.append(("role", _clean(element.get("role")).lower()))
    calling = next((_CALLING[mark] for mark in marks if mark in _CALLING), before.calling)
    if calling is None and calling_addresses.intersection(addresses):
        calling = True
    participant = replace(before, addresses=addresses, calling=calling)
    in_draft_form = element.find("send") is not None or element.find("recv") is not None
    return _with_streams(element, participant) if in_draft_form else participant


def _with_streams(element: Element, participant: Participant) -> Participant:
    sends, receives = (
        frozenset(_clean("".join(each.itertext())) for each in element.findall(tag)) for tag in ("send", "recv")
    )
    _within_limit(len(sends), len(receives))
    return replace(participant, sends=sends, receives=receives)


def _address(text: str) -> str:
    """`"Name" <sip:+15550100;cpc=emergency@host:5060;user=phone>` gives `+15550100@host`."""
    uri = _clean(text.rpartition("<")[2].partition(">")[0])
    user, at, host = re.sub("^(sips?|tel):", "", uri, flags=re.IGNORECASE).partition("@")
    address = unquote(user.partition(";")[0]) + at + re.sub(r"(:[0-9]+)?([;?].*)?$", "", host, count=1)
    return "".join(filter(str.isprintable, address)).lower()


def _identifier(element: Element, kind: str) -> str:
    return _clean(element.get(f"{kind}_id") or element.get("id"))


def _text(element: Element, tag: str) -> str:
    return _clean(element.findtext(tag))


def _clean(text: str | None) -> str:
    return (text or "").strip()[:NAME_CHARACTERS]
