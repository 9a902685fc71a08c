"""What is read when the phone system cannot deliver the caller, or cannot tell them from a third party."""

import pytest

from engine.schema.voices import Label, Reason, Role
from engine.sources.telephony.config import PhoneConfig
from tests.calls import conversation
from tests.engine.sources.telephony.client import CALLER, Dialog, emergency_metadata, exchange, offer, rfc_metadata
from tests.engine.sources.telephony.test_server import PATIENCE, connect, send, serving


@pytest.fixture(scope="module")
def served(model):
    with serving(model, PhoneConfig(siprec="0")) as parts:
        yield parts


@pytest.mark.parametrize("metadata", [emergency_metadata(), None], ids=["roles known", "roles unknown"])
def test_when_the_caller_cannot_be_heard_the_operator_is_not_the_result(served, woman, metadata):
    phone, ended, _ = served
    dialog, sdp = (
        Dialog(f"unheard-{bool(metadata)}"),
        offer("sendonly", "sendonly", formats="3 0").replace("3 0", "3", 1),
    )
    with connect(phone, "TCP") as connection:
        exchange(connection, dialog, "INVITE", sdp, metadata)
        send(woman[:32000, None], dialog.ports[1:])
        exchange(connection, dialog, "BYE")
    call = ended.get(timeout=PATIENCE)
    result = call.timeline.result()
    assert (result.reading.label, result.reading.reason) == (Label.UNCERTAIN, Reason.CALLER_UNHEARD)
    assert all(moment.voice is None for moment in call.timeline.readings) and "GSM" in call.details.unheard
    assert {voice.role for voice in result.voices} == {Role.OPERATOR if metadata else Role.UNKNOWN}


def test_among_three_parties_with_no_roles_no_voice_is_picked(served, man, woman):
    phone, ended, _ = served
    dialog = Dialog("three")
    with connect(phone, "TCP") as connection:
        exchange(connection, dialog, "INVITE", offer("sendonly", "sendonly", "sendonly"))
        send(conversation(woman, man, turn_seconds=3.5, turns=2), dialog.ports[:2])
        exchange(connection, dialog, "BYE")
    timeline = ended.get(timeout=PATIENCE).timeline
    assert timeline.result().reading.reason is Reason.ROLES_UNCLEAR
    assert all(moment.voice is None for moment in timeline.readings)
    assert {(each.role, each.reading.label) for each in timeline.voices} == {
        (Role.UNKNOWN, Label.FEMALE),
        (Role.UNKNOWN, Label.MALE),
    }


@pytest.mark.parametrize("streams", [1, 2])
def test_the_caller_keeps_the_reading_when_a_third_party_speaks_longer_on_their_stream(served, man, woman, streams):
    phone, ended, _ = served
    dialog, centre = Dialog(f"bridge-{streams}"), [("911", 2)] * (streams - 1)
    first = rfc_metadata((CALLER, 1), *centre).replace("/></participant>", "/><role>caller</role></participant>", 1)
    with connect(phone, "TCP") as connection:
        exchange(connection, dialog, "INVITE", offer(*["sendonly"] * streams), first)
        send(man[:24000, None], dialog.ports[:1])
        exchange(connection, dialog, "UPDATE", metadata=rfc_metadata((CALLER, 1), ("+15550177", 1), ("911", streams)))
        send(woman[:48000, None], dialog.ports[:1], sequence=38, timestamp=24000)
        exchange(connection, dialog, "BYE")
    timeline = ended.get(timeout=PATIENCE).timeline
    assert timeline.result().reading.label is Label.MALE
    assert Label.FEMALE not in {moment.reading.label for moment in timeline.readings}
