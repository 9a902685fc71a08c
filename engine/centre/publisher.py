"""A server's end: writes its calls to the shared library's live tables, and takes desks' commands from them."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from engine.centre.copies import Copier
from engine.centre.link import BEAT_SECONDS, GONE_SECONDS, SILENT_SECONDS, LibraryLink, desk_channel, woken
from engine.library import LibraryAway
from engine.library.postgres import Connection
from engine.schema import codec
from engine.schema.commands import MarkCommand
from engine.schema.events import (
    AudioArrived,
    CallAnalysed,
    CallEvent,
    CallForgotten,
    Event,
    Health,
    ServiceStatus,
    new_key,
)
from engine.schema.location import DatabaseUrl
from engine.service.service import CallService

LINGER_SECONDS = 120
_TICK_SECONDS, _LEAST_REST_SECONDS = 0.035, 0.01
_CONTOUR_SECONDS = 0.15
"""A call whose reading has not changed waits this long after its last copy."""
_TIDY_SECONDS = 5

# It counts as silent until it has published, or desks would say for a moment that they have no call.
_RENEW = f"""
    WITH gone AS (DELETE FROM live_servers WHERE id = %s)
    INSERT INTO live_servers (id, seen_at) VALUES (%s, now() - INTERVAL '{SILENT_SECONDS} s')
"""
# One statement is one transaction and one round trip, and a server that hangs can hold no locks.
_PUBLISH = """
    WITH beat AS (UPDATE live_servers SET seen_at = now() WHERE id = %(server)s RETURNING id),
    calls AS (
        INSERT INTO live_calls (server, key, desk, copy)
        SELECT %(server)s, * FROM unnest(%(keys)b::text[], %(desks)b::text[], %(copies)b::bytea[])
        ON CONFLICT (key, server) DO UPDATE SET copy = excluded.copy, desk = excluded.desk
    ),
    parts AS (
        INSERT INTO live_parts (server, key, number, part)
        SELECT %(server)s, * FROM unnest(%(part_keys)b::text[], %(numbers)b::int8[], %(parts)b::bytea[])
    ),
    forgotten AS (DELETE FROM live_calls WHERE server = %(server)s AND key = ANY (%(forgotten)b::text[])),
    obeyed AS (DELETE FROM live_commands WHERE id = ANY (%(obeyed)b::int8[]))
    SELECT
        (SELECT count(pg_notify(channel, '')) FROM unnest(%(channels)b::text[]) AS channel), command.id, command::text
    FROM beat LEFT JOIN (
        SELECT id, command FROM live_commands JOIN live_calls ON key = command ->> 'key' AND server = %(server)s
        WHERE id <> ALL (%(obeyed)b::int8[])
    ) AS command ON true ORDER BY command.id
"""
# A call that came with no operator's number is named after its line, which is no desk.
_NOTE_DESKS = """
    INSERT INTO desks_seen (desk) SELECT DISTINCT desk FROM live_calls WHERE desk !~ '^Line [0-9]+$'
    ON CONFLICT DO NOTHING
"""
_TIDY = f"""
    DELETE FROM live_servers WHERE seen_at < now() - INTERVAL '{GONE_SECONDS} s';
    DELETE FROM live_commands WHERE sent_at < now() - INTERVAL '{LINGER_SECONDS} s';
    {_NOTE_DESKS}
"""


@dataclass
class _Published:
    copier: Copier
    due_at: float | None = 0.0
    """When its next copy is, or None if it has not changed since the last."""
    copied_at: float = 0.0


class Publisher(LibraryLink):
    """A client of a call service. Whenever it connects, it publishes every call afresh."""

    def __init__(self, url: DatabaseUrl, service: CallService, tell: Callable[[str], None]) -> None:
        """`tell` is given a sentence when desks can no longer be reached, and when they can again."""
        super().__init__(url)
        self._service, self._tell = service, tell
        self._run_key = self._server = new_key()
        # The service's lock guards these three.
        self._calls: dict[str, _Published] = {}
        self._forgotten: list[str] = []
        self._health = Health.WELL
        service.linger_seconds = LINGER_SECONDS
        service.clients.append(self._follow)

    def _follow(self, event: Event) -> None:
        if isinstance(event, AudioArrived):  # its analysis follows
            if (published := self._calls.get(event.key)) and published.copier.call.failed:
                self._make_due(published, soon=False)
        elif isinstance(event, CallForgotten):
            if self._calls.pop(event.key, None):
                self._forgotten.append(event.key)
        elif isinstance(event, CallEvent) and (published := self._calls.get(event.key)):
            if isinstance(event, CallAnalysed):
                published.copier.note(event.update)
            self._make_due(published, soon=not isinstance(event, CallAnalysed) or bool(event.update.readings))
        elif isinstance(event, ServiceStatus) and event.health is not self._health:
            self._health = event.health
            for published in self._calls.values():
                self._make_due(published, soon=True)

    def _make_due(self, published: _Published, soon: bool) -> None:
        if soon or published.due_at is None:
            published.due_at = 0.0 if soon else published.copied_at + _CONTOUR_SECONDS

    def _report(self, problem: str | None) -> None:
        self._tell(f"desks get no readings: {problem}" if problem else "desks get readings again")

    def _work(self, connection: Connection) -> None:
        earlier, self._server = self._server, f"{self._run_key} {new_key()}"
        connection.execute("LISTEN callerscope_servers; SET plan_cache_mode = force_generic_plan")
        connection.execute(_RENEW, (earlier, self._server))
        with self._service.lock:
            self._calls, self._forgotten = {}, []
        obeyed: list[int] = []
        now = beat_at = tidy_at = 0.0
        while not self._closed.is_set():
            commanded = woken(connection, max(now + _TICK_SECONDS - time.monotonic(), _LEAST_REST_SECONDS))
            now = time.monotonic()
            changes = self._changes(now)
            if commanded or obeyed or any(changes.values()) or now >= beat_at:
                asked_at, beat_at = time.monotonic(), now + BEAT_SECONDS
                rows = connection.execute(_PUBLISH, changes | {"server": self._server, "obeyed": obeyed}).fetchall()
                if not rows:
                    raise LibraryAway("this server was silent for so long that it was taken to have gone")
                self._answered(asked_at)
                obeyed = [self._obey(number, text) for _, number, text in rows if number]
            if now >= tidy_at:
                tidy_at = now + _TIDY_SECONDS
                connection.execute(_TIDY)
        connection.execute(_NOTE_DESKS)
        connection.execute("DELETE FROM live_servers WHERE id = %s", (self._server,))

    def _changes(self, now: float) -> dict[str, Any]:
        """The values for `_PUBLISH`."""
        service = self._service
        with service.lock:
            for key in service.board.calls.keys() - self._calls.keys():
                self._calls[key] = _Published(Copier(service.board.calls[key]))
            due = [each for each in self._calls.values() if each.due_at is not None and each.due_at <= now]
            forgotten, self._forgotten = self._forgotten, []
            copies = [each.copier.copy(self._health) for each in due]
            for each in due:
                each.due_at, each.copied_at = None, now
        parted = [(copy, part) for copy, part in copies if part]
        return {
            "keys": [copy.opened.key for copy, _ in copies],
            "desks": [copy.opened.line.replace("\0", "") for copy, _ in copies],
            "copies": [codec.to_msgpack(copy) for copy, _ in copies],
            "part_keys": [copy.opened.key for copy, _ in parted],
            "numbers": [copy.part_count for copy, _ in parted],
            "parts": [codec.to_msgpack(part) for _, part in parted],
            "forgotten": forgotten,
            "channels": [desk_channel(copy.opened.line) for copy, _ in copies],
        }

    def _obey(self, number: int, text: str) -> int:
        """The row is deleted only afterwards. Commands state facts, so it does no harm to obey them again."""
        with suppress(codec.DecodeError):
            self._service.handle(codec.from_json(text, MarkCommand))  # type: ignore[arg-type]
        return number
