import pytest

from engine.schema.voices import Sides
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.metadata import Metadata, updated
from engine.sources.telephony.parties import Parties, find_parties
from engine.sources.telephony.routing import first_routing
from tests.engine.sources.telephony.client import (
    BROADWORKS,
    CALLER,
    INTRADO,
    OPERATOR,
    ORACLE,
    RIBBON,
    emergency_metadata,
    numbered_metadata,
    rfc_metadata,
)

NO_ROLES = rfc_metadata((OPERATOR, 1), (CALLER, 2))


def parties_of(*documents, labels="12", **settings):
    metadata, parties = Metadata(), Parties()
    for document in documents:
        metadata = updated(metadata, document.encode())
        parties = find_parties(metadata, dict(enumerate(labels)), PhoneConfig(**settings), parties)
    return parties


@pytest.mark.parametrize(
    "document",
    [ORACLE, RIBBON, BROADWORKS, emergency_metadata(2), NO_ROLES.replace(f"sip:{OPERATOR}@", "urn:service:sos.fire;")],
)
def test_metadata_that_tells_who_calls(document):
    parties = parties_of(document)
    assert (parties.caller_stream, parties.number, parties.line) == (1, CALLER, "")


@pytest.mark.parametrize(
    ("extension", "users", "caller_stream"),
    [
        ("<callingPartyNumber>5550100</callingPartyNumber>", (OPERATOR, CALLER), 1),
        ("<callingPartyNumber>tel:+44-20-7946-0000</callingPartyNumber>", ("02079460000", OPERATOR), 0),
        ("<callingPartyNumber>sip:7711@elsewhere;user=phone</callingPartyNumber>", ("desk", "7711"), 1),
        (f"<calledPartyNumber>{OPERATOR}</calledPartyNumber>", (OPERATOR, "anonymous"), 1),
        (f"<callType>originating</callType><callingPartyNumber>{OPERATOR}</callingPartyNumber>", (OPERATOR, CALLER), 1),
        ("<userID>desk@psap.example</userID><callType><origCall/></callType>", (CALLER, "desk"), 0),
        ("<callingPartyNumber>0100</callingPartyNumber>", (OPERATOR, CALLER), None),
        ("<callingPartyNumber>5550100</callingPartyNumber>", ("+25550100", CALLER), None),
        ("<callingPartyNumber/>", (OPERATOR, CALLER), None),
    ],
    ids=["national", "country code", "extension", "withheld", "call back", "user id", "a tail", "two alike", "empty"],
)
def test_the_numbers_in_a_vendors_extension(extension, users, caller_stream):
    assert parties_of(numbered_metadata(extension, users)).caller_stream == caller_stream


def test_streams_are_matched_by_label_and_not_by_order():
    assert parties_of(ORACLE, labels="21").caller_stream == 0


def test_the_order_of_participants_tells_nothing():
    parties = parties_of(NO_ROLES)
    assert (parties.caller_stream, parties.sides, parties.number) == (None, Sides.UNKNOWN, f"{OPERATOR} / {CALLER}")


@pytest.mark.parametrize("pattern", ["41??", "sip:4101@PSAP.example"])
def test_the_centres_numbers_settle_it_and_name_the_line(pattern):
    parties = parties_of(NO_ROLES, operators=(pattern,), caller_stream=0)
    assert (parties.caller_stream, parties.line) == (1, OPERATOR)


@pytest.mark.parametrize(
    ("desk", "other", "patterns"),
    [
        ("4101", "+441632960000", ("+4416329600??", "41??")),
        ("4101", "911", ("911", "41??")),
        ("anna", "signer", ("anna", "signer")),
    ],
)
def test_a_listed_neighbour_or_interpreter_is_not_taken_for_the_desk(desk, other, patterns):
    assert parties_of(rfc_metadata((other, 1), (CALLER, 2), (desk, 3)), labels="123", operators=patterns).line == desk


@pytest.mark.parametrize(
    ("users", "desk"),
    [
        ((CALLER, "4101", "+15550222"), "4101"),
        (("4101",), "4101"),
        (("+441632960000", "4101"), "4101"),
        (("4102", "4101"), ""),
        (("+441632960000",), ""),
    ],
)
def test_a_call_reaches_its_desk_even_if_its_caller_is_not_known(users, desk):
    document = rfc_metadata(*zip(users, (1, 2, 3), strict=False))
    assert parties_of(document, labels="123"[: len(users)], operators=("41??", "+4416329600??")).line == desk
    assert parties_of(document, labels="123"[: len(users)], operators=("*@psap.example",)).line == ""


def test_on_a_call_back_the_operator_is_not_the_caller():
    call_back = ORACLE.replace("true", "was").replace("false", "true").replace("was", "false")
    assert parties_of(call_back, operators=("41??",)).caller_stream == 1
    assert parties_of(call_back.replace(OPERATOR, "911")).caller_stream == 1


@pytest.mark.parametrize("document", [emergency_metadata(), INTRADO])
def test_a_pattern_that_matches_everyone_never_stores_the_callers_number(document):
    assert parties_of(document, operators=("*",)).line == ""


def test_a_chosen_stream_applies_only_where_there_are_several():
    assert parties_of(ORACLE, caller_stream=0).caller_stream == 0
    assert parties_of("<recording/>", labels="1", caller_stream=0).caller_stream is None


@pytest.mark.parametrize(
    ("document", "sides", "caller_channel"),
    [
        (rfc_metadata((CALLER, 1), ("911", 1)), Sides.BOTH, None),
        (INTRADO, Sides.BOTH, None),
        (ORACLE.replace("separate", "mixed"), Sides.BOTH, None),
        (rfc_metadata((CALLER, 1), ("911", None)), Sides.BOTH, 0),
        (
            rfc_metadata((CALLER, 1)).replace("/></participant>", "/><role>caller</role></participant>"),
            Sides.CALLER_ONLY,
            0,
        ),
        (rfc_metadata((CALLER, None), ("911", 1)), Sides.BOTH, 1),
        (rfc_metadata((CALLER, 1), (OPERATOR, None)), Sides.UNKNOWN, None),
    ],
)
def test_one_stream(document, sides, caller_channel):
    routing = first_routing(parties_of(document, labels="1"))
    assert (routing.sides, routing.caller_channel, routing.ambiguous) == (sides, caller_channel, False)


def test_the_caller_stays_the_caller_through_hold_and_transfer():
    held, transferred = rfc_metadata((CALLER, None), ("911", None)), rfc_metadata((OPERATOR, 1), (CALLER, 2))
    assert parties_of(emergency_metadata(1), held).caller_stream == 0
    assert parties_of(emergency_metadata(1), held, transferred).caller_stream == 1


def test_a_partial_update_replaces_the_one_who_left():
    left = '<participantsessionassoc participant_id="p911"><disassociate-time/></participantsessionassoc>'
    parties = parties_of(emergency_metadata(1), rfc_metadata((OPERATOR, 2), mode="partial", extra=left))
    assert (parties.caller_stream, parties.mixed) == (0, frozenset())


def test_a_session_with_no_streams_yet_settles_nothing():
    assert parties_of("<recording/>", labels="") == Parties()
