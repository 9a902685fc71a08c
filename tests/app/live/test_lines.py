"""Calls from the phone system, through the real window."""

import socket
import struct
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt

from app.live import describe
from app.main_window import Page
from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.front_end import FrontEnd
from engine.library import default_library_path
from engine.schema.events import CallDetails, DetailsChanged
from engine.schema.voices import CallSetup, Label, Reading, Reason, Role, ShownReading, Sides
from engine.sources.telephony.config import PhoneConfig
from tests.calls import conversation
from tests.rig import Source, stored_calls

NUMBER = "+441632960961"
CALLER = CallSetup(8000, sides=Sides.CALLER_ONLY)


def test_a_failed_call_shows_on_its_tile_and_the_rest_go_on(sound, open_desk, monkeypatch, woman):
    receive = FrontEnd.receive
    monkeypatch.setattr(
        FrontEnd,
        "receive",
        lambda self, audio, **last: 1 / 0 if audio.size and not audio.any() else receive(self, audio, **last),
    )
    desk = open_desk()
    desk.press("2", Qt.KeyboardModifier.ControlModifier)
    first, second = (Source.call(desk.session.service, CALLER, f"Line {n}", source_id=f"{NUMBER}-{n}") for n in (1, 2))
    first.play(woman[:32000], np.zeros(800, np.float32))
    second.push(woman[:40000])
    desk.session.service.receive(DetailsChanged(second.key, CallDetails(NUMBER, "G.722", 0.012)))
    tiles = desk.window.lines.wall.tiles
    desk.until(
        lambda: [tile.content.headline.words for tile in tiles.values()] == ["Analysis failed", "Likely a woman"]
    )
    desk.until(lambda: desk.session.board.calls[second.key].details.codec)
    assert describe.tile_content(desk.session, desk.session.board.calls[second.key]).footer == "", "nothing is wrong"
    desk.session.service.receive(DetailsChanged(second.key, CallDetails(NUMBER, "G.722", 0.052)))
    desk.until(lambda: tiles[second.key].content.footer == "5.2% lost · G.722")
    tiles[second.key].click()
    assert NUMBER in desk.live.title.value.note

    desk.quit()
    assert {(call.label, call.analysis.failed) for call in stored_calls()} == {
        (Label.FEMALE, False),
        (Label.UNCERTAIN, True),
    }
    assert not any(NUMBER[1:].encode() in path.read_bytes() for path in default_library_path().parent.iterdir())


def test_each_desk_keeps_its_place_on_the_wall_between_calls(sound, open_desk):
    desk = open_desk(desks=("4102", "4101"))
    desk.window.show_page(Page.LINES)
    wall = desk.window.lines.wall
    assert [tile.accessibleDescription() for tile in wall.desks.values()] == ["No call"] * 2
    new, first, held = (Source.call(desk.session.service, CALLER, line) for line in ("4109", "4101", "4101"))
    desk.until(lambda: len(wall.tiles) == 3)
    assert wall.tiles[first.key] is wall.desks["4101"] and wall.tiles[held.key] not in wall.desks.values()
    new.end()
    first.end()
    desk.until(lambda: wall.tiles == {held.key: wall.desks["4101"]})
    assert list(wall.desks) == ["4102", "4101", "4109"] and wall.desks["4109"].accessibleDescription() == "No call"
    desk.session.service.receive(DetailsChanged(held.key, CallDetails(line="4105")))
    desk.until(lambda: wall.tiles == {held.key: wall.desks.get("4105")} and wall.desks["4101"].key is None)


def test_a_call_that_was_open_can_be_kept_after_it_ends(sound, open_desk, woman):
    desk = open_desk()
    opened, other = (Source.call(desk.session.service, CALLER, f"Line {n}") for n in (1, 2))
    desk.until(lambda: len(desk.session.board.calls) == 2)
    desk.session.choose(opened.key)
    for source in (opened, other):
        source.play(woman[:16000])
        source.end()
    desk.until(lambda: list(desk.session.board.calls) == [opened.key])
    desk.command("k")
    desk.until(lambda: "saved with its audio" in desk.live.title.value.note)
    assert {call.name: call.audio_kept for call in stored_calls()} == {"Line 1": True, "Line 2": False}


def test_unclear_roles_show_both_readings_until_the_operator_settles_them(sound, open_desk, monkeypatch, woman, man):
    catch_up = CallAnalyzer.catch_up

    def unsure(self):
        if not (update := catch_up(self)):
            return None
        voices = tuple(replace(voice, role=Role.UNKNOWN, role_assumed=False) for voice in update.voices)
        unclear = ShownReading(0, Reading(Label.UNCERTAIN, reason=Reason.ROLES_UNCLEAR))
        return replace(update, voices=voices, readings=(unclear,))

    monkeypatch.setattr(CallAnalyzer, "catch_up", unsure)
    desk = open_desk()
    desk.window.show_page(Page.LINES)
    source = Source.call(desk.session.service, CallSetup(8000, 2))
    source.play(conversation(woman, man))
    tiles = desk.window.lines.wall.tiles
    desk.until(lambda: [tile.content.headline.words for tile in tiles.values()] == ["Woman or man"])
    tiles[source.key].click()
    assert desk.headline.detail == "Not sure which voice is the caller" and not desk.headline.confidence
    assert "Likely a woman" in desk.headline.title and "Likely a man" in desk.headline.title
    desk.command("s")
    assert (desk.headline.title, desk.headline.words) == ("Caller", "Likely a man")
    desk.command("s")
    assert (desk.headline.title, desk.headline.words) == ("Caller", "Likely a woman")


def test_the_phone_system_starts_from_the_settings(sound, open_desk):
    desk = open_desk(phone=PhoneConfig(rtp="127.0.0.1:0"))
    assert desk.window.page is Page.LINES
    desk.until(lambda: "Listening on 127.0.0.1" in desk.window.lines.title.value.note)
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for count in range(25):
            packet = struct.pack("!BBHII", 0x80, 0, count, count * 160, 7) + b"\xff" * 160
            sender.sendto(packet, desk.session.service.sources.phone.addresses["rtp"])
    desk.until(lambda: desk.window.lines.wall.tiles)


def test_a_bad_address_is_said_and_the_window_still_opens(sound, open_desk):
    open_desk(phone=PhoneConfig(siprec="127.0.0.1:99999")).until_noticed("The phone system is not connected")
