"""Calls from the phone system, through the real window."""

import socket
import struct

import numpy as np
from PySide6.QtCore import Qt

from app.main_window import Page
from engine.analysis.analyzer import CallAnalyzer
from engine.library import Library, default_library_path
from engine.schema.records import Query
from engine.schema.voices import CallSetup, Label, Sides
from engine.sources.telephony.config import PhoneConfig

NUMBER = "+441632960961"
CALLER = CallSetup(8000, sides=Sides.CALLER_ONLY)


def test_a_failed_call_shows_on_its_tile_and_the_rest_go_on(sound, open_desk, monkeypatch, woman):
    push = CallAnalyzer.push
    monkeypatch.setattr(CallAnalyzer, "push", lambda self, audio: push(self, audio) if audio.any() else 1 / 0)
    desk = open_desk()
    desk.press("2", Qt.KeyboardModifier.ControlModifier)
    first, second = (desk.session.engine.open_call(f"{NUMBER}-{n}", f"Line {n}", CALLER, NUMBER) for n in (1, 2))
    first.push(woman[:32000])
    desk.settle(first)
    first.push(np.zeros(800, np.float32))
    second.push(woman[:32000])
    second.set_details(codec="G.722", loss=0.012)
    tiles = desk.window.lines.wall.tiles
    desk.until(lambda: [tile.face.headline.words for tile in tiles.values()] == ["Analysis failed", "Likely a woman"])
    desk.until(lambda: tiles[max(tiles)].face.footer == "G.722 · 1.2% lost")
    tiles[max(tiles)].click()
    assert NUMBER in desk.live.title.heading.note

    desk.window.close()
    with Library() as library:
        assert sorted(library.call(n).label for n in library.find(Query())) == [Label.FEMALE, Label.UNCERTAIN]
    assert not any(NUMBER[1:].encode() in path.read_bytes() for path in default_library_path().parent.iterdir())


def test_the_phone_system_starts_from_the_settings(sound, open_desk):
    desk = open_desk(phone=PhoneConfig(rtp="127.0.0.1:0"))
    assert desk.window.page is Page.LINES
    desk.until(lambda: "Listening on 127.0.0.1" in desk.window.lines.title.heading.note)
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for count in range(25):
            packet = struct.pack("!BBHII", 0x80, 0, count, count * 160, 7) + b"\xff" * 160
            sender.sendto(packet, desk.session.sources.phone.addresses["rtp"])
    desk.until(lambda: desk.window.lines.wall.tiles)


def test_a_bad_address_is_said_and_the_window_still_opens(sound, open_desk):
    open_desk(phone=PhoneConfig(siprec="127.0.0.1:99999")).until_noticed("The phone system is not connected")
