"""Recording metadata: who takes part, and who sends which stream.

Reads RFC 7865 and the drafts before it, which Oracle, Ribbon and AudioCodes still send. They differ in namespace,
in the names of identifiers and in where `send` stands, so elements are matched by their local names.
"""

import re
from collections.abc import Set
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
# BroadWorks, Metaswitch and NetSapiens name the parties once for the whole document, as Ribbon does with `fromhdr`.
_ORIGINATING, _TERMINATING = {"origcall", "originating"}, {"termcall", "terminating"}
_RECORDED_USER = ("userid", "recordedparty")
_LEAST_DIGITS = 7


@dataclass(frozen=True)
class Participant:
    """A party to a recorded call."""

    key: str
    addresses: tuple[str, ...] = ()
    """As `user@host`, or a bare number or service URN."""
    calling: bool | None = None
    """What a vendor's extension says: True of the caller, and False of the centre."""
    sessions: frozenset[str] = frozenset()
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
    """The calls in progress."""
    participants: dict[str, Participant] = field(default_factory=dict)
    streams: dict[str, RecordedStream] = field(default_factory=dict)
    stopped: bool = False
    """The latest document ended the last of the sessions."""

    def also_in(self, earlier: "Metadata") -> set[str]:
        """The participants who are still there. Some clients use the same keys for every call."""
        pairs = ((person, earlier.participants.get(key)) for key, person in self.participants.items())
        return {
            now.key for now, then in pairs if then and (set(now.addresses) & set(then.addresses) or not then.addresses)
        }


def user_of(address: str) -> str:
    return address.partition("@")[0]


def updated(known: Metadata, data: bytes, offered: Set[str] = frozenset()) -> Metadata:
    """What is known after a complete snapshot or a partial update. `offered` has the labels of the open streams."""
    root = _parse(data)
    if _text(root, "datamode").lower() != "partial":
        known = Metadata()
    ended = {_identifier(each, "session") for each in root.findall("session") if _text(each, "stop-time")}
    ties = root.findall("sessionrecordingassoc")
    ended |= {_identifier(each, "session") for each in ties if _text(each, "disassociate-time")}
    named = frozenset(_identifier(each, "session") for each in root.findall("session")) - ended
    streams = _streams(root, known.streams)
    participants = _participants(root, known.participants, named or known.sessions, ended)
    if named - known.sessions:
        participants = _without_superseded(participants, streams, named - known.sessions, offered)
    occupied = {session for person in participants.values() for session in person.sessions}
    sessions = named | (known.sessions & occupied if named else known.sessions) - ended
    if len(streams) > METADATA_ENTRIES:  # a persistent session's earlier calls
        used = {key for person in participants.values() for key in person.sends}
        used |= {_identifier(each, "stream") for each in root.findall("stream")}
        streams = {key: stream for key, stream in streams.items() if key in used}
    _check_limit(len(sessions), len(participants), len(streams))
    stopped = bool(ended) and not sessions
    return Metadata(sessions, {} if stopped else _with_calling_marks(root, participants), streams, stopped)


def _streams(root: Element, known: dict[str, RecordedStream]) -> dict[str, RecordedStream]:
    streams = dict(known)
    for element in root.findall("stream"):
        key = _identifier(element, "stream")
        before, mode = streams.get(key, RecordedStream("", False)), _text(element, "mode").lower()
        streams[key] = RecordedStream(
            _text(element, "label") or before.label, mode == "mixed" if mode else before.mixed
        )
    return streams


def _participants(
    root: Element, known: dict[str, Participant], current: frozenset[str], ended: set[str]
) -> dict[str, Participant]:
    """Without those who have left. Where a participant's session is not given, it is taken to be `current`."""
    participants = dict(known)
    joined: dict[str, set[str]] = {}
    left: dict[str, set[str]] = {}
    for tag, read in (("participant", _participant), ("participantstreamassoc", _with_streams)):
        for element in root.findall(tag):
            key = _identifier(element, "participant")
            participants[key] = read(element, participants.get(key) or Participant(key))
    for element in (*root.findall("participant"), *root.findall("participantsessionassoc")):
        ties = joined if element.find("disassociate-time") is None else left
        sessions = ties.setdefault(_identifier(element, "participant"), set())
        sessions |= {_clean(element.get("session_id") or element.get("session"))} - {""}
    for key, person in list(participants.items()):
        # In a transfer, a participant leaves one session and joins another in the same update.
        added = joined.get(key) or (current if key in joined and key not in left else set())
        sessions = {*person.sessions, *added}
        gone = (left[key] or person.sessions or sessions) if key in left else set()
        remaining = sessions - ended - gone
        if remaining or not (sessions or key in left):
            _check_limit(len(remaining))
            participants[key] = replace(person, sessions=frozenset(remaining))
        else:
            del participants[key]
    return participants


def _without_superseded(
    participants: dict[str, Participant], streams: dict[str, RecordedStream], new_sessions: Set[str], offered: Set[str]
) -> dict[str, Participant]:
    """A client may never say that a call has ended, and just withdraw its streams or give them to the next call."""

    def labels(person: Participant) -> set[str]:
        return {streams[key].label for key in person.sends if key in streams}

    current = {key for key, person in participants.items() if person.sessions & new_sessions}
    untaken = offered - {label for key in current for label in labels(participants[key])}
    return {key: each for key, each in participants.items() if key in current or labels(each) <= untaken}


def _with_calling_marks(root: Element, participants: dict[str, Participant]) -> dict[str, Participant]:
    """Marks those whom a vendor's extension names. On a call that the recorded user made, the caller is the called."""
    words = {each.tag for each in root.iter()} | {_clean(each.text).lower() for each in root.iter("calltype")}
    outgoing = bool(words & _ORIGINATING) and not words & _TERMINATING
    marks = {"fromhdr": True, "callingpartynumber": not outgoing, "calledpartynumber": outgoing}
    if words & (_ORIGINATING | _TERMINATING):
        marks |= dict.fromkeys(_RECORDED_USER, False)
    marked = dict(participants)
    for tag, calling in marks.items():
        address = _address(root.findtext(f".//{tag}") or "")
        found = [person for person in marked.values() if address in person.addresses] or [
            person for person in marked.values() if any(_same_number(address, each) for each in person.addresses)
        ]
        if len(found) == 1 and found[0].calling is None:
            marked[found[0].key] = replace(found[0], calling=calling)
    return marked


def _same_number(*addresses: str) -> bool:
    """One may be written in national form and the other with its country code. An extension must match whole."""
    short, long = sorted((re.sub(r"^\+?0*|[-.() ]", "", user_of(each)) for each in addresses), key=len)
    return short.isdecimal() and (short == long or (len(short) >= _LEAST_DIGITS and long.endswith(short)))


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
    _check_limit(*(len(root.findall(tag)) for tag in ("session", "participant", "participantsessionassoc")))
    return root


def _check_limit(*counts: int) -> None:
    if max(counts) > METADATA_ENTRIES:
        raise MalformedError("metadata has too many sessions, participants or streams")


def _participant(element: Element, before: Participant) -> Participant:
    written = [each.get("aor") or "" for each in element.findall("nameid")] + [_text(element, "aor")]
    addresses = tuple(filter(None, map(_address, written)))[:METADATA_ENTRIES] or before.addresses
    marks = [(each.tag, _clean(each.text).lower()) for each in element.iter()]
    marks.append(("role", _clean(element.get("role")).lower()))
    calling = next((_CALLING[mark] for mark in marks if mark in _CALLING), before.calling)
    participant = replace(before, addresses=addresses, calling=calling)
    in_draft_form = element.find("send") is not None or element.find("recv") is not None
    return _with_streams(element, participant) if in_draft_form else participant


def _with_streams(element: Element, participant: Participant) -> Participant:
    sends, receives = (
        frozenset(_clean("".join(each.itertext())) for each in element.findall(tag)) for tag in ("send", "recv")
    )
    _check_limit(len(sends), len(receives))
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
