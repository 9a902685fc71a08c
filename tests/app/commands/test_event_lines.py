"""What `listen --events` tells a dispatch program."""

import json
import socket
from contextlib import closing

import pytest

from app.commands.event_lines import EventLines
from engine.analysis.analyzer import CallAnalyzer
from engine.schema.commands import Correct, CorrectProfile, StateRoles
from engine.schema.events import Health, ServiceStatus
from engine.schema.roles import swap_statements
from engine.schema.voices import CallSetup, Label, Sides
from engine.service.service import CallService
from tests.app.commands.test_listen_command import listening
from tests.calls import conversation
from tests.engine.sources.telephony.client import CALLER, Dialog, exchange, offer, packets, rfc_metadata
from tests.rig import Source
from tests.support import ROOT


@pytest.fixture
def feed(model):
    with closing(CallService(model, lambda event: None)) as service:
        lines = []
        service.clients.append(EventLines(service.board, lambda line: lines.append(json.loads(line))).follow)
        yield service, lines


def test_a_call_is_told_from_start_to_end_with_its_desk_and_without_its_number(woman):
    with (
        listening("--siprec", "0", "--operator", "41??", "--events") as (process, port),
        socket.create_connection(("127.0.0.1", port)) as sip,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        dialog = Dialog("c1", "TCP")
        exchange(sip, dialog, "INVITE", offer("sendonly", "sendonly"), rfc_metadata((CALLER, 1), ("4101", 2)))
        for data in packets(woman[:32000], size=640):
            udp.sendto(data, ("127.0.0.1", dialog.ports[0]))
        lines = [json.loads(process.stdout.readline())]
        while lines[-1]["label"] != "female":
            lines.append(json.loads(process.stdout.readline()))
        exchange(sip, dialog, "UPDATE", None, rfc_metadata((CALLER, 1), ("4102", 2)))
        while lines[-1]["desk"] != "4102":
            lines.append(json.loads(process.stdout.readline()))
        process.terminate()
        lines += map(json.loads, process.stdout)
    assert [line["event"] for line in lines] == ["started", *["changed"] * (len(lines) - 2), "ended"]
    assert [line["sequence"] for line in lines] == list(range(1, len(lines) + 1))
    assert {(line["path"], line["call"]) for line in lines} == {("c1", lines[0]["call"])}
    assert (lines[0]["desk"], lines[-1]["desk"]) == ("4101", "4102"), "it was transferred"
    assert (lines[-1]["label"], lines[-1]["outcome"]["label"], lines[-2]["role"]) == (None, "female", "caller")
    assert CALLER[1:] not in json.dumps(lines)
    manual = (ROOT / "docs" / "connecting.md").read_text(encoding="utf-8")
    assert not [field for field in lines[-1] if f"`{field}`" not in manual]


def test_a_line_follows_each_swap_and_correction_and_none_repeats_the_last(feed, woman, man):
    service, lines = feed
    source = Source.call(service, CallSetup(8000, 2, Sides.BOTH, 1))
    source.play(conversation(man, woman, turns=2))
    call = service.board.calls[source.key]
    assert lines[-1]["label"] == "female"
    before = len(lines)
    service.handle(StateRoles(call.key, swap_statements(call.standing()[1], call.turns)))
    for command in (*[Correct(call.key, Label.CHILD)] * 2, CorrectProfile(call.key, language="es")):
        service.handle(command)
    assert [(line["label"], line["corrected"], line["language"]) for line in lines[before:]] == [
        ("male", False, None),
        ("child", True, None),
        ("child", True, "es"),
    ]


def test_a_reading_is_withdrawn_while_the_analysis_is_stalled_and_when_it_fails(feed, woman, monkeypatch):
    service, lines = feed
    source = Source.call(service, CallSetup(8000, sides=Sides.CALLER_ONLY))
    source.play(woman[:32000])
    before = len(lines)
    for health in (Health.STALLED, Health.WELL):
        service.receive(ServiceStatus(health))
    monkeypatch.setattr(CallAnalyzer, "catch_up", lambda *_: 1 / 0)
    source.play(woman[:1600])
    assert [(line["label"], line["problem"]) for line in lines[before:]] == [
        (None, "stalled"),
        ("female", None),
        (None, "analysis_failed"),
    ]
