"""A desk's or a supervisor's end: reads servers' calls from the shared library, and sends commands back."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from engine.centre.copies import CallCopy, TimelineTail
from engine.centre.link import BEAT_SECONDS, GONE_SECONDS, SILENT_SECONDS, LibraryLink, desk_channel, woken
from engine.centre.news import CallCopied, CentreStatus, News
from engine.library import NotAllowed
from engine.library.postgres import Connection
from engine.schema import codec
from engine.schema.commands import MarkCommand
from engine.schema.events import CallForgotten, Notice, Origin
from engine.schema.location import DatabaseUrl

_NAP_SECONDS = 0.05
_DESKS_SECONDS = 10
_UNSENT_SECONDS = 10
_LOST_SECONDS = 15 * 60
"""Nobody can say when a call ends once its server has gone. It is taken to last this long, or until the desk's next."""
_MOST_PARTS = 1000
"""In one reading. A wall that opens on many long calls takes several, or its answers would all come too late."""

_CALLS = f"""
    SELECT id, seen_at > now() - INTERVAL '{SILENT_SECONDS} s', key, desk, copy
    FROM live_servers LEFT JOIN live_calls ON server = id {{}} WHERE seen_at > now() - INTERVAL '{GONE_SECONDS} s'
"""
_PARTS = """
    SELECT key, part FROM unnest(%b::text[], %b::text[], %b::int8[], %b::int8[]) AS wanted (key, server, had, has)
    JOIN live_parts USING (key, server) WHERE number > had AND number <= has ORDER BY number
"""
# A desk that hears its own calls, on a sound card, publishes none: on the wall it would always seem idle.
_DESKS = """
    SELECT desk FROM (
        SELECT desk, '-infinity' AS first_seen_at FROM desk_users WHERE NOT sound_card OR desk = %s
        UNION SELECT * FROM desks_seen
    ) AS desks GROUP BY desk ORDER BY min(first_seen_at), length(desk), desk
"""
_SEND = "INSERT INTO live_commands (command) SELECT %s::jsonb WHERE EXISTS (SELECT FROM live_calls WHERE key = %s)"


@dataclass(frozen=True)
class _Seen:
    server: str
    desk: str
    packed: bytes
    copy: CallCopy


class Follower(LibraryLink):
    """Tells of the calls of one desk, or of every desk that its user may see.

    A call is forgotten as soon as it cannot be vouched for, and told of again from its start when it can.
    """

    def __init__(self, url: DatabaseUrl, desk: str | None, emit: Callable[[News], None]) -> None:
        """`emit` is called on the follower's threads, one at a time."""
        super().__init__(url)
        self._desk, self._emit = desk, emit
        self._status = CentreStatus()
        self._seen: dict[str, _Seen] = {}
        self._busy: dict[str, tuple[str, float]] = {}
        """By desk: the run of the server that was last seen with its call in progress, and when."""
        self._unsent: list[tuple[MarkCommand, float]] = []

    def send(self, command: MarkCommand) -> None:
        """Any thread may call it. If the command has not gone within a few seconds, a notice says so."""
        self._unsent.append((command, time.monotonic()))

    def _report(self, problem: str | None) -> None:
        if problem:
            self._forget(*self._seen)
            self._set_status(CentreStatus(problem, self._status.desks))

    def _forget(self, *keys: str) -> None:
        for key in keys:
            del self._seen[key]
            self._emit(CallForgotten(key))

    def _set_status(self, status: CentreStatus) -> None:
        if status != self._status:
            self._status = status
            self._emit(status)

    def _work(self, connection: Connection) -> None:
        if self._desk:  # a wall always has something new, so it needs no waking
            connection.execute(f"LISTEN {desk_channel(self._desk)}")
        desks_at = 0.0
        while not self._closed.is_set():
            if time.monotonic() >= desks_at:
                desks, desks_at = self._desks(connection), time.monotonic() + _DESKS_SECONDS
            self._read(connection, desks)
            beat_at = time.monotonic() + BEAT_SECONDS
            while not woken(connection, _NAP_SECONDS) and time.monotonic() < beat_at:
                self._send(connection)
            self._send(connection)

    def _desks(self, connection: Connection) -> tuple[str, ...]:
        desks = tuple(desk for (desk,) in connection.execute(_DESKS, (self._desk,)))
        if not self._desk:
            return desks
        ((user, sees_all),) = connection.execute("SELECT session_user, has_table_privilege('desks_seen', 'DELETE')")
        if not (sees_all or self._desk in desks):  # or the desk would seem to have no calls
            raise NotAllowed(f"the user {user} has not been given the desk {self._desk}: see `callerscope roles`")
        return (self._desk,)

    def _send(self, connection: Connection) -> None:
        """A command waits while its server is publishing the call afresh, as after an outage. Other calls' go on."""
        waiting = set()
        for unsent in self._unsent.copy():
            command, given_at = unsent
            values = codec.to_json(command).decode(), command.key
            if time.monotonic() - given_at > _UNSENT_SECONDS:
                with self._lock:
                    self._emit(Notice(Origin.SERVER, "A correction or Keep did not reach the server."))
            elif command.key in waiting or not connection.execute(_SEND, values).rowcount:
                waiting.add(command.key)
                continue
            self._unsent.remove(unsent)

    def _read(self, connection: Connection, desks: tuple[str, ...]) -> None:
        asked_at, before = time.monotonic(), self._seen.copy()
        statement, values = (_CALLS.format("AND desk = %s"), [self._desk]) if self._desk else (_CALLS.format(""), [])
        rows = connection.execute(statement, values, binary=True).fetchall()
        known, changed = {}, {}
        for server, heard, key, desk, packed in rows:
            if not (heard and key):
                continue
            if (seen := before.get(key)) and (seen.server, seen.desk) == (server, desk):
                known[key] = seen
            if key not in known or packed != known[key].packed:
                changed[key] = _Seen(server, desk, packed, codec.from_msgpack(packed, CallCopy))
        parts = _new_parts(connection, known, changed)
        runs = {_run_of(server) for server, heard, *_ in rows if heard}
        lost = {desk for _, heard, key, desk, _ in rows if key and not heard}
        status = CentreStatus(None, desks, bool(runs), frozenset(lost | self._abandoned(runs, known | changed)))
        with self._lock:
            if self._seen.keys() != before.keys() or not self._answered(asked_at):  # it was cut off meanwhile
                return
            self._set_status(status)
            self._forget(*(before.keys() - known.keys()))
            for key in sorted(parts, key=lambda key: changed[key].copy.opened.started_at):
                self._tell(changed[key], parts[key])

    def _abandoned(self, runs: set[str], calls: dict[str, _Seen]) -> set[str]:
        """The desks whose server went during a call. Its rows may be gone too, as after a crash of the database."""
        now = time.monotonic()
        self._busy = {
            desk: (run, at) for desk, (run, at) in self._busy.items() if run not in runs and now - at < _LOST_SECONDS
        } | {seen.desk: (_run_of(seen.server), now) for seen in calls.values() if not seen.copy.ending}
        return {desk for desk, (run, _) in self._busy.items() if run not in runs}

    def _tell(self, seen: _Seen, parts: list[TimelineTail]) -> None:
        copy, before = seen.copy, self._seen.get(seen.copy.opened.key)
        self._seen[copy.opened.key] = seen
        if not before:
            self._emit(copy.opened)
        self._emit(CallCopied(copy.opened.key, copy, parts))
        if copy.ending and not (before and before.copy.ending):
            self._emit(copy.ending)
        if copy.saved and copy.saved != (before and before.copy.saved):
            self._emit(copy.saved)


def _run_of(server: str) -> str:
    return server.partition(" ")[0]


def _new_parts(
    connection: Connection, known: dict[str, _Seen], changed: dict[str, _Seen]
) -> dict[str, list[TimelineTail]]:
    """The parts that each changed call has gained. A call is left out if it has just gone, or must wait its turn."""
    had = {key: known[key].copy.part_count if key in known else 0 for key in changed}
    wanted, room = [], _MOST_PARTS
    for key, seen in sorted(changed.items(), key=lambda item: item[0] not in known):
        if room > 0 and seen.copy.part_count > had[key]:
            wanted.append((key, seen.server, had[key], seen.copy.part_count))
            room -= seen.copy.part_count - had[key]
    parts: dict[str, list[TimelineTail]] = {key: [] for key in changed}
    if wanted:
        for key, packed in connection.execute(_PARTS, [*map(list, zip(*wanted, strict=True))], binary=True):
            parts[key].append(codec.from_msgpack(packed, TimelineTail))
    return {key: new for key, new in parts.items() if had[key] + len(new) == changed[key].copy.part_count}
