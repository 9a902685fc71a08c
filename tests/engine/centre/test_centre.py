"""Servers and desks, each under its own user, on a real PostgreSQL."""

from contextlib import ExitStack, closing

import pytest

pytest.importorskip("psycopg")

import psycopg

from engine.centre import follower, link
from engine.centre.publisher import Publisher
from engine.library import Library
from engine.schema import codec
from engine.schema.commands import Correct, Keep, NameIncident
from engine.schema.events import CallDetails, DetailsChanged, Health, ServiceStatus
from engine.schema.voices import CallSetup, Label, Sides
from engine.service.service import CallService
from tests.centre import BareDesk, Cable, serving
from tests.postgres import database_url, postgres  # noqa: F401
from tests.rig import Rig, Source, stored_calls
from tests.sound import eventually

CALLER = CallSetup(8000, sides=Sides.CALLER_ONLY)


class Centre:
    def __init__(self, database, url, model, stack):
        self.database, self.url, self._model, self.stack = database, url, model, stack

    def user(self, role, *desks):
        return self.database.user(self.url, role, desks)

    def server(self, url=None):
        return self.stack.enter_context(serving(self._model, url or self.user("server")))

    def desk(self, name=None, url=None):
        url = url or (self.user("operator", name) if name else self.user("supervisor"))
        return self.stack.enter_context(closing(BareDesk(url, name)))

    def cable(self, url):
        return self.stack.enter_context(closing(Cable(url, self.database.port)))

    def count(self, table):
        return self.database.run(f"SELECT count(*) FROM {table}", url=self.url)[0][0]


@pytest.fixture
def centre(postgres, database_url, model):  # noqa: F811
    with ExitStack() as stack:
        yield Centre(postgres, database_url, model, stack)


def call_on(server, desk, speech):
    source = Source.call(server, CALLER, desk)
    source.play(speech[:32000])
    return source


def test_a_supervisor_sees_every_servers_calls_and_an_operator_only_their_own(centre, woman, man, monkeypatch):
    monkeypatch.setattr(follower, "_MOST_PARTS", 1)  # so the wall takes up one call at a time
    first, second = centre.server(), centre.server()
    _, other = call_on(first, "4101", woman), call_on(second, "4102", man)
    url = centre.user("operator", "4101")
    wall, own_wall, trespasser = centre.desk(), centre.desk(url=url), centre.desk("4102", url)
    eventually(lambda: wall.labels() == {"4101": "female", "4102": "male"} and own_wall.labels() == {"4101": "female"})
    assert "has not been given the desk 4102" in eventually(lambda: trespasser.status.problem)
    assert centre.database.run("SELECT count(DISTINCT key) FROM live_parts", url=url) == [(1,)]
    command = codec.to_json(Keep(other.key, True)).decode()
    for statement in (f"INSERT INTO live_commands (command) VALUES ('{command}')", "DELETE FROM live_calls"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            centre.database.run(statement, url=url)


def test_a_command_that_makes_no_sense_is_dropped_and_the_next_is_obeyed(centre, woman):
    server, url = centre.server(), centre.user("operator", "4101")
    key, desk = call_on(server, "4101", woman).key, centre.desk("4101", url)
    eventually(desk.labels)
    never = f'"statements": [{{"role": "caller", "channel": 0, "start_sample": 0, "end_sample": {2**70}}}]'
    for nonsense in ('"Correct", "label": "waiting"', '"CorrectProfile", "language": "Erse"', f'"StateRoles", {never}'):
        command = f'{{"key": "{key}", "type": {nonsense}}}'
        centre.database.run(f"INSERT INTO live_commands (command) VALUES ('{command}')", url=url)
    desk.follower.send(NameIncident(key, "O'Neill; 100%"))
    eventually(lambda: desk.board.calls[key].marks.incident == "O'Neill; 100%" and not centre.count("live_commands"))
    assert not any(vars(server.board.calls[key].marks.answers).values())


def test_a_command_for_a_call_that_has_gone_holds_up_no_other_and_is_owned_up_to(centre, woman, monkeypatch):
    key, desk = call_on(centre.server(), "4101", woman).key, centre.desk("4101")
    monkeypatch.setattr(follower, "_UNSENT_SECONDS", 600)
    for each in ("gone", key):
        desk.follower.send(Keep(each, True))
    eventually(lambda: desk.labels() and desk.board.calls[key].marks.keep)
    monkeypatch.setattr(follower, "_UNSENT_SECONDS", 0)
    assert eventually(lambda: desk.notices) == ["A correction or Keep did not reach the server."]


def test_a_desk_with_a_sound_card_saves_its_own_calls_and_is_not_on_the_wall(centre, model, woman):
    with closing(Rig(model, centre.database.user(centre.url, "operator", ["Desk"], sound_card=True))) as rig:
        Source.sound_card(rig.service, CALLER, 20).play(woman[:32000])
    assert [(call.desk, call.label) for call in stored_calls(centre.url)] == [("Desk", Label.FEMALE)]
    centre.user("operator", "4102", "999")
    wall = centre.desk()
    assert eventually(lambda: wall.status.desks) == ("999", "4102")


def test_an_ended_call_can_be_kept_until_the_next_and_then_its_rows_go(centre, woman):
    server, desk = centre.server(), centre.desk("4101")
    source = call_on(server, "4101", woman)
    source.end()
    eventually(lambda: stored_calls(centre.url) and desk.board.calls)
    desk.follower.send(Keep(source.key, True))
    eventually(lambda: [call.audio_kept for call in stored_calls(centre.url)] == [True])
    later = Source.call(server, CALLER, "4101")
    eventually(lambda: list(desk.board.calls) == [later.key] and not centre.count("live_parts"))
    server.linger_seconds = 0.01
    later.end()
    eventually(lambda: not server.board.calls and not desk.board.calls and not centre.count("live_calls"))


def test_a_call_that_is_transferred_moves_to_its_new_desk(centre, woman):
    server, desks = centre.server(), [centre.desk(name) for name in ("4101", "4102", None)]
    source = call_on(server, "4101", woman)
    eventually(lambda: [desk.labels() for desk in desks] == [{"4101": "female"}, {}, {"4101": "female"}])
    server.receive(DetailsChanged(source.key, CallDetails(line="4102")))
    eventually(lambda: [desk.labels() for desk in desks] == [{}, {"4102": "female"}, {"4102": "female"}])
    source.end()
    assert [call.desk for call in eventually(lambda: stored_calls(centre.url))] == ["4102"]


def test_a_desk_is_told_of_its_servers_stall(centre, woman):
    server, desk = centre.server(), centre.desk("4101")
    key = call_on(server, "4101", woman).key
    server.receive(ServiceStatus(Health.STALLED))
    eventually(lambda: desk.labels() and desk.board.calls[key].server_health is Health.STALLED)


def test_a_server_that_falls_silent_leaves_no_reading_and_another_clears_its_rows(centre, woman, monkeypatch):
    monkeypatch.setattr(link, "ABANDON_SECONDS", 60)
    cable = centre.cable(centre.user("server"))
    server, desk = centre.server(cable.url), centre.desk("4101")
    call_on(server, "4101", woman)
    eventually(lambda: desk.labels() == {"4101": "female"})
    cable.is_cut = True
    eventually(lambda: desk.status.lost == {"4101"} and not desk.labels() and server.told)
    centre.database.run(f"UPDATE live_servers SET seen_at = now() - INTERVAL '{link.GONE_SECONDS} s'", url=centre.url)
    centre.server()
    eventually(lambda: not centre.count("live_calls") and desk.status.served and desk.status.lost == {"4101"})
    cable.is_cut = False
    monkeypatch.setattr(link, "ABANDON_SECONDS", 1.5)
    eventually(lambda: desk.labels() == {"4101": "female"} and server.told[-1] == "desks get readings again")
    assert not desk.status.lost


def test_a_desk_whose_server_went_during_a_call_says_so_until_its_next_or_for_a_while(centre, woman, monkeypatch):
    gone, other, wall = centre.server(), centre.server(), centre.desk()
    sources = [call_on(gone, desk, woman[:8000]) for desk in ("4101", "4102", "4103")]
    sources[2].end()
    eventually(lambda: len(wall.board.calls) == 3 and wall.labels().keys() == {"4101", "4102"})
    with centre.database.stopped(crash=True):  # which empties the live tables
        gone.publisher.close()
        eventually(lambda: wall.status.problem)
    eventually(lambda: wall.status.served and wall.status.lost == {"4101", "4102"})
    call_on(other, "4101", woman[:8000])
    eventually(lambda: wall.status.lost == {"4102"})
    monkeypatch.setattr(follower, "_LOST_SECONDS", 0)
    eventually(lambda: wall.status.served and not wall.status.lost)


def test_a_server_is_not_relied_on_until_it_has_published_its_calls(centre, model):
    url = centre.user("server")
    with closing(CallService(model, lambda event: None)) as busy, closing(Publisher(url, busy, print)) as publisher:
        with busy.lock:
            publisher.start()
            eventually(lambda: centre.count("live_servers"))
            desk = centre.desk("4101")
            eventually(lambda: desk.status.served is not None)
            assert not desk.status.served
        eventually(lambda: desk.status.served)


def test_a_desk_whose_connection_hangs_drops_its_call_and_recovers_with_what_was_pressed(centre, woman, monkeypatch):
    monkeypatch.setattr(link, "ABANDON_SECONDS", 1.6)
    cable = centre.cable(centre.user("operator", "4101"))
    server, desk = centre.server(), centre.desk("4101", cable.url)
    key = call_on(server, "4101", woman).key
    eventually(lambda: desk.labels() == {"4101": "female"})
    cable.is_cut = True
    desk.follower.send(Correct(key, Label.CHILD))
    assert "does not answer" in eventually(lambda: desk.status.problem) and not desk.labels()
    cable.is_cut = False
    eventually(lambda: desk.labels() == {"4101": "child"} and not desk.status.problem)


def test_a_server_that_stops_before_its_database_answers_says_that_calls_are_held(centre, model, woman, monkeypatch):
    monkeypatch.setattr("engine.service.spool._LAST_SECONDS", 0.05)
    events = []
    service = CallService(model, events.append, centre.user("server"))
    call_on(service, "4101", woman[:8000])
    with centre.database.frozen():
        service.close()
    assert any("are held" in (each.saving_problem or "") for each in events if isinstance(each, ServiceStatus))
    eventually(lambda: stored_calls(centre.url))


def test_a_server_sets_up_an_empty_database(centre, woman):
    call_on(centre.server(centre.url), "4101", woman).end()
    eventually(lambda: centre.database.run("SELECT to_regclass('calls')", url=centre.url) != [(None,)])
    with Library(centre.url) as library:
        eventually(library.desks)
        assert library.desks() == ["4101"]
