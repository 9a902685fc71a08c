"""Third parties, persistent sessions and hold. Each party sends a level of their own, which shows where they land."""

import numpy as np
import pytest

from engine.schema.events import CallEnded, PacketsLost, SidesChanged
from engine.schema.voices import Sides
from engine.sources.telephony.limits import CALLS, METADATA_ENTRIES
from engine.sources.telephony.outbox import PhoneCounter
from engine.sources.telephony.session import SILENT_END_SECONDS
from tests.engine.sources.telephony.client import (
    CALLER,
    OPERATOR,
    STOP,
    Dialog,
    emergency_metadata,
    numbered_metadata,
    offer,
    packets,
    rfc_metadata,
)
from tests.engine.sources.telephony.rig import Rig

THIRD, NEXT_CALLER = "+15550177", "+15550199"
LEVELS = {CALLER: 0.1, OPERATOR: 0.2, THIRD: 0.4, NEXT_CALLER: -0.1}
ONE, TWO, THREE = (offer(*["sendonly"] * count) for count in (1, 2, 3))


class Session(Rig):
    def __init__(self, sdp, metadata=None, **settings):
        super().__init__(**settings)
        self.dialog, self._began = Dialog(), self.now
        self.update(sdp, metadata)

    def update(self, sdp=None, metadata=None):
        assert self.ask(self.dialog, "INVITE" if sdp else "UPDATE", sdp, metadata) == 200

    def talk(self, *parties, ssrc=1):
        """Each on the next open stream, numbered as by a source that never pauses."""
        sent = round((self.now - self._began) * 50)
        ports = zip(filter(None, self.dialog.ports), parties, strict=True)
        sounds = {port: np.full(3200, LEVELS[party], np.float32) for port, party in ports if party}
        self.play({port: packets(sound, "PCMU", sent, 160 * sent, ssrc) for port, sound in sounds.items()})

    def levels(self, call=0):
        """Those heard on each channel."""
        self.close()
        assert not self.counts[PhoneCounter.INTERNAL_ERRORS], self.outbox.events
        return [{round(float(level), 1) for level in np.unique(channel)} - {0} for channel in self.audio(call).T]


@pytest.mark.parametrize("settings", [{}, {"operators": ("41??",)}, {"caller_stream": 0}])
def test_an_interpreters_stream_joins_the_centres_side(settings):
    centre = OPERATOR if settings else "911"
    session = Session(TWO, rfc_metadata((CALLER, 1), (centre, 2)), **settings)
    session.talk(CALLER, OPERATOR)
    session.update(THREE, rfc_metadata((CALLER, 1), (centre, 2), (THIRD, 3), session="bridge"))
    session.talk(CALLER, None, THIRD)
    session.update(offer("sendonly", "sendonly", None), rfc_metadata((CALLER, 1), (centre, 2)))
    session.talk(CALLER, OPERATOR)
    assert session.levels() == [{0.1}, {0.2, 0.4}] and len(session.keys()) == 1
    assert session.caller_channels() == [0] and not session.details().ambiguous
    assert np.count_nonzero(session.audio(), axis=0).tolist() == [9600, 9600]


@pytest.mark.parametrize(
    "later",
    [
        rfc_metadata((CALLER, 1), (THIRD, 1), (OPERATOR, 2)),
        rfc_metadata((CALLER, None), (THIRD, 1), (OPERATOR, 2)),
        rfc_metadata((THIRD, 1), (OPERATOR, 2)),
    ],
    ids=["mixed in", "the caller is held", "the caller has gone"],
)
@pytest.mark.parametrize("settings", [{"operators": ("41??",)}, {"caller_stream": 0}])
def test_another_centres_call_taker_is_never_on_the_callers_channel(later, settings):
    session = Session(TWO, first := rfc_metadata((CALLER, 1), (OPERATOR, 2)), **settings)
    session.talk(CALLER, OPERATOR)
    session.update(metadata=later)
    session.talk(THIRD, None)
    session.update(metadata=first)
    session.talk(CALLER, None)
    assert session.levels() == [{0.1}, {0.2, 0.4}] and session.caller_channels() == [0]
    assert np.count_nonzero(session.audio()[:, 0]) == 6400 and session.details().number == CALLER


def test_a_caller_who_moves_to_another_stream_keeps_their_channel():
    session = Session(TWO, emergency_metadata(1))
    session.talk(CALLER, OPERATOR)
    session.update(metadata=rfc_metadata((THIRD, 1), (CALLER, 2), session="transfer"))
    session.talk(THIRD, CALLER)
    assert session.levels() == [{0.1}, {0.2, 0.4}] and session.caller_channels() == [0]


def test_those_who_stay_after_the_caller_are_no_new_call():
    session = Session(THREE, rfc_metadata((CALLER, 1), (OPERATOR, 2), (THIRD, 3)), operators=("41??", THIRD))
    session.talk(CALLER, OPERATOR, THIRD)
    session.update(metadata=rfc_metadata((OPERATOR, 2), (THIRD, 3), session="after"))
    session.wait(3)
    session.talk(None, OPERATOR, THIRD)
    assert session.ended() == [0] and len(session.keys()) == 1


def test_a_caller_who_is_brought_in_by_a_known_centre_starts_a_call_of_their_own():
    calling = f"<callingPartyNumber>{THIRD}</callingPartyNumber>"
    session = Session(TWO, numbered_metadata(calling, (THIRD, OPERATOR)), operators=("41??", THIRD))
    session.talk(THIRD, OPERATOR)
    session.update(THREE, numbered_metadata(calling, (THIRD, OPERATOR, CALLER)))
    session.talk(THIRD, OPERATOR, CALLER)
    assert session.levels(1) == [{0.4}, {0.2}, {0.1}] and session.caller_channels(1) == [2]


@pytest.mark.parametrize(
    ("sdp", "metadata"),
    [
        (THREE, None),
        (THREE, rfc_metadata((THIRD, 1), ("911", 2), (CALLER, 3))),
        (THREE, numbered_metadata(f"<callingPartyNumber>{THIRD}</callingPartyNumber>", (THIRD, OPERATOR, CALLER))),
        (TWO, rfc_metadata((THIRD, 1), (CALLER, 1), ("911", 2))),
        (ONE, rfc_metadata((THIRD, 1), (CALLER, 1), ("911", 1))),
    ],
    ids=range(5),
)
def test_among_three_nobody_is_picked_without_a_sure_sign(sdp, metadata):
    session = Session(sdp, metadata)
    session.wait(0.1)
    assert session.details().ambiguous and session.caller_channels() == [None]


def test_with_the_roles_only_assumed_a_third_stream_is_left_out():
    session = Session(TWO)
    session.talk(CALLER, OPERATOR)
    session.update(THREE)
    session.talk(CALLER, OPERATOR, THIRD)
    assert session.levels() == [{0.1}, {0.2}] and len(session.keys()) == 1 and not session.details().ambiguous


@pytest.mark.parametrize("heard", [False, True])
def test_with_the_roles_only_assumed_someone_who_takes_a_partys_place_is_not_picked(heard):
    session = Session(TWO, rfc_metadata((CALLER, 1), (OPERATOR, 2)))
    if heard:
        session.talk(CALLER, OPERATOR)
    session.update(metadata=rfc_metadata((THIRD, 1), (OPERATOR, 2)))
    session.talk(THIRD, OPERATOR)
    assert session.details().ambiguous == heard


@pytest.mark.parametrize(("operators", "channels"), [((), [0]), (("911",), [0, 1])])
def test_late_metadata_overrules_a_chosen_stream_only_through_the_centres_numbers(operators, channels):
    session = Session(TWO, caller_stream=0, operators=operators)
    session.talk(OPERATOR, CALLER)
    for _ in range(2):
        session.update(metadata=emergency_metadata(2))
        session.talk(OPERATOR, CALLER)
    assert session.caller_channels() == channels and session.levels() == [{0.2}, {0.1}]


def test_an_operator_who_answers_on_the_callers_stream_makes_it_a_mix():
    session = Session(ONE, rfc_metadata((CALLER, 1), ("911", None)))
    session.talk(CALLER)
    for metadata in (rfc_metadata((CALLER, 1), ("911", 1)), rfc_metadata((CALLER, 1), ("911", None))):
        session.update(metadata=metadata)
        session.talk(OPERATOR)
        assert session.events(SidesChanged)[-1] == SidesChanged(session.keys()[0], Sides.BOTH, None)
    assert session.levels()[0] == {0.1, 0.2} and not session.details().ambiguous


@pytest.mark.parametrize(
    "stop",
    [
        STOP,
        STOP.replace("session ", "sessionrecordingassoc ")
        .replace("/session", "/sessionrecordingassoc")
        .replace("stop-", "disassociate-"),
        emergency_metadata().replace('"s"/>', '"s"><stop-time>2030-01-01T10:00:00Z</stop-time></session>'),
    ],
    ids=["partial", "disassociated", "complete"],
)
@pytest.mark.parametrize(("mode", "session_id"), [("complete", "s"), ("partial", "next")])
def test_a_stop_time_ends_the_call_and_idle_audio_starts_none(stop, mode, session_id):
    session = Session(TWO, emergency_metadata())
    session.talk(CALLER, OPERATOR)
    session.update(metadata=stop)
    session.talk(None, OPERATOR)
    session.update(TWO)
    assert session.ended() == [0] and len(session.keys()) == 1
    session.update(metadata=rfc_metadata(("911", 1), (NEXT_CALLER, 2), mode=mode, session=session_id))
    session.talk(OPERATOR, NEXT_CALLER)
    assert [session.levels(call) for call in (0, 1)] == [[{0.1}, {0.2}], [{0.2}, {-0.1}]]
    assert session.caller_channels(1) == [1] and session.details(1).number == NEXT_CALLER


def test_after_a_stop_time_audio_that_returns_is_the_next_call_even_without_metadata():
    session = Session(TWO, emergency_metadata())
    session.update(metadata=STOP)
    session.wait(3)
    session.talk(NEXT_CALLER, OPERATOR)
    assert session.levels(1) == [{-0.1}, {0.2}] and session.details(1).number is None


@pytest.mark.parametrize("mode", ["complete", "partial", "same session", "no metadata"])
@pytest.mark.parametrize("withdrawn_first", [False, True])
def test_calls_on_appended_lines_go_on_all_day(mode, withdrawn_first):
    session, count = Session(offer(None)), METADATA_ENTRIES // 2 + 2
    session.ports.most = 4
    for call in range(count):
        past, number = [None] * (1 + 2 * call), f"+155502{call:02}"
        sends = (number, len(past) + 1), ("911", len(past) + 2)
        metadata = rfc_metadata(*sends, mode=mode, session="s" if mode == "same session" else call)
        if withdrawn_first:
            session.update(offer(*past))
            assert not session.ports.receivers
        session.update(offer(*past, "sendonly", "sendonly"), None if mode == "no metadata" else metadata)
        session.wait(0.02)
        assert all(session.dialog.ports[-2:]) and session.ended() == list(range(call))
        assert mode == "no metadata" or (session.caller_channels(call), session.details(call).number) == ([0], number)
    session.talk(CALLER, OPERATOR)
    assert session.levels(count - 1) == [{0.1}, {0.2}]


@pytest.mark.parametrize(("metadata", "ssrc", "calls"), [(emergency_metadata(), 2, 1), (None, 1, 1), (None, 2, 2)])
def test_a_silent_hold_is_one_call_unless_nothing_ties_the_audio_after_it_to_the_caller(metadata, ssrc, calls):
    session = Session(TWO, metadata)
    session.talk(CALLER, OPERATOR)
    session.wait(4 * SILENT_END_SECONDS, step=0.5)
    assert not session.events(CallEnded)
    session.talk(CALLER, OPERATOR, ssrc=ssrc)
    assert len(session.keys()) == calls and session.details().loss == 0


def test_at_the_limit_a_silent_call_makes_room():
    session = Session(TWO, emergency_metadata())
    session.wait(SILENT_END_SECONDS + 1, step=1)
    statuses = [session.ask(Dialog(f"other-{index}"), "INVITE", TWO) for index in range(CALLS + 1)]
    assert statuses == [200] * CALLS + [503] and session.ended() == [0]


@pytest.mark.parametrize(("announced", "seconds", "gaps"), [(True, 1, 0), (True, 10, 0), (False, 10, 2)])
def test_a_forwarded_pause_is_not_packet_loss(announced, seconds, gaps):
    session = Session(TWO, emergency_metadata())
    session.talk(CALLER, OPERATOR)
    if announced:
        session.update(offer("inactive", "inactive"))
    session.wait(seconds)
    if announced:
        session.update(TWO)
    session.talk(CALLER, OPERATOR)
    session.close()
    assert (session.details().loss, session.counts[PhoneCounter.PACKETS_LOST]) == (0, 0)
    assert len(session.events(PacketsLost)) == gaps
    assert len(session.audio()) == pytest.approx(8000 * seconds + 6400, abs=1000)
