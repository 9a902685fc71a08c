"""A real `listen` process, real windows at its desks, and a real PostgreSQL between them."""

import socket
import stat
import sys
from contextlib import contextmanager

import pytest

from app.cli import main
from app.main_window import Page
from engine.library import Library, default_library_path
from engine.schema.record import CallStatus
from engine.schema.voices import Label
from tests.app.commands.test_listen_command import listening
from tests.engine.sources.telephony.client import CALLER, Dialog, exchange, offer, packets, rfc_metadata
from tests.postgres import database_url, postgres  # noqa: F401
from tests.rig import stored_calls
from tests.sound import eventually


class Switch:
    """The phone system, which places calls on one server."""

    def __init__(self, process, sip, udp):
        self.process, self._sip, self._udp = process, sip, udp

    def ring(self, desk, speech):
        dialog = Dialog(f"{CALLER}-{desk}-{id(speech)}", "TCP")
        exchange(self._sip, dialog, "INVITE", offer("sendonly", "sendonly"), rfc_metadata((CALLER, 1), (desk, 2)))
        for data in packets(speech[:32000], size=640):
            self._udp.sendto(data, ("127.0.0.1", dialog.ports[0]))
        return dialog

    def hang_up(self, dialog):
        exchange(self._sip, dialog, "BYE")

    def until_it_says(self, words):
        assert any(words in line for line in self.process.stderr)


@contextmanager
def server(url):
    with (
        listening("--siprec", "0", "--operator", "41??", "--library", url.text) as (process, port),
        socket.create_connection(("127.0.0.1", port)) as sip,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        yield Switch(process, sip, udp)


def words_on(wall):
    return {desk: tile.content.headline and tile.content.headline.words for desk, tile in wall.desks.items()}


@pytest.fixture
def user(postgres, database_url):  # noqa: F811
    return lambda role, *desks: postgres.user(database_url, role, desks)


def test_two_desks_and_a_wall_follow_one_server(sound, open_desk, user, postgres, database_url, woman, man):  # noqa: F811
    anna = user("operator", "4101")
    with server(user("server")) as switch:
        calls = [switch.ring("4101", woman)]
        first = open_desk(library_url=anna, desk="4101")
        second = open_desk(library_url=user("operator", "4102"), desk="4102")
        first.until_it_says("Likely a woman")
        second.until_it_says("No call")
        calls.append(switch.ring("4102", man))
        second.until_it_says("Likely a man")
        assert first.live.plot.lines and first.live.voices.value and not first.live.keys.buttons["R"].isEnabled()

        user("operator", "4103")
        wall = open_desk(library_url=user("supervisor"))
        faces = {"4101": "Likely a woman", "4102": "Likely a man", "4103": None}
        wall.until(lambda: words_on(wall.window.lines.wall) == faces)
        assert wall.window.page is Page.LINES

        first.window.switch_strip()
        for key in "CK":
            first.window.strip.keys.buttons[key].click()
        first.until(lambda: first.window.strip.headline.words == "Child" and first.session.shown.marks.keep)
        live = postgres.run("SELECT copy FROM live_calls UNION ALL SELECT part FROM live_parts", url=database_url)
        assert len(live) > 2 and not any(CALLER[1:].encode() in row for (row,) in live)
        for call in calls:
            switch.hang_up(call)
        second.until(lambda: "saved without audio" in second.live.title.value.note)
        assert second.headline.words == "No call"
    second.until_it_says("No server")
    stored = {call.desk: call for call in stored_calls(database_url)}
    assert {desk: (call.standing_label, call.audio_kept) for desk, call in stored.items()} == {
        "4101": (Label.CHILD, True),
        "4102": (Label.MALE, False),
    }
    with Library(database_url) as library:
        own = {entry.action for entry in library.audit(stored["4101"].id) if f"//{entry.user}@" in anna.text}
    assert own == {"answer stated", "audio kept"}
    assert postgres.run("SELECT count(*) FROM live_calls", url=database_url) == [(0,)]


def test_the_database_restarts_during_a_call(sound, open_desk, user, postgres, database_url, woman, man):  # noqa: F811
    desk = open_desk(library_url=user("operator", "4101"), desk="4101")
    with server(user("server")) as switch:
        going_on, ending = switch.ring("4101", woman), switch.ring("4102", man)
        desk.until_it_says("Likely a woman")
        with postgres.stopped(crash=True):
            desk.until_it_says("Cut off")
            assert not (desk.live.plot.lines or desk.live.voices.value or desk.live.keys.buttons["K"].isEnabled())
            switch.hang_up(ending)
            switch.until_it_says("Calls are held on this computer")
        desk.until_it_says("Likely a woman")
        assert desk.session.shown.timeline.turns()[0].start_sample < 8000, "it has the call from its start"
        desk.command("k")
        desk.until(lambda: desk.session.shown and desk.session.shown.marks.keep)
        switch.hang_up(going_on)
        desk.until(lambda: len(stored_calls(database_url)) == 2)
    assert sorted((call.desk, call.label, call.status, call.audio_kept) for call in stored_calls(database_url)) == [
        ("4101", Label.FEMALE, CallStatus.FINISHED, True),
        ("4102", Label.MALE, CallStatus.FINISHED, False),
    ]


def test_a_server_that_starts_and_is_killed_without_its_database_loses_no_call(user, postgres, database_url, woman):  # noqa: F811
    url = user("server")
    with postgres.stopped(), server(url) as switch:
        switch.hang_up(switch.ring("4101", woman))
        switch.ring("4102", woman)
        switch.until_it_says("Calls are held on this computer")
        (held,) = default_library_path().parent.glob("held-*.sqlite")
        with Library(held) as library:
            eventually(lambda: library.database.value("SELECT count(*) FROM running_calls") == 1)
        assert sys.platform == "win32" or stat.S_IMODE(held.stat().st_mode) == 0o600
        switch.process.kill()
    with server(url):
        eventually(lambda: not stored_calls(held) and len(stored_calls(database_url)) == 2)
    assert sorted((call.desk, call.status) for call in stored_calls(database_url)) == [
        ("4101", CallStatus.FINISHED),
        ("4102", CallStatus.INTERRUPTED),
    ]


def test_a_server_that_is_stopped_does_not_tell_a_desk_that_its_call_has_ended(sound, open_desk, user, woman):
    desk = open_desk(library_url=user("operator", "4101"), desk="4101")
    with server(user("server")) as switch:
        switch.ring("4101", woman)
        desk.until_it_says("Likely a woman")
    desk.until(lambda: desk.session.centre.served is False)
    desk.until_it_says("Server lost")


def test_a_desk_without_a_shared_library_is_told_what_to_give(capsys):
    assert main(["window", "--desk", "4101"]) == 1 and "--library postgresql://" in capsys.readouterr().err
