"""The library's tables, as the steps that lead from an empty database to today's. Add a step; never change one."""

import json
import os
import time
from dataclasses import replace

import numpy as np

from engine.library import version_1
from engine.library.catalogue import FACTS, WORDS, desk_code
from engine.library.database import Database, LibraryAway, LibraryError, NotAllowed
from engine.library.rows import write_record
from engine.library.timelines import DAMAGE, pack_timeline

_STEPS = (
    """
    CREATE TABLE calls (
        id {serial}, recorded_at DOUBLE PRECISION NOT NULL, label TEXT NOT NULL, confidence DOUBLE PRECISION,
        state TEXT NOT NULL, needs_a_look INTEGER NOT NULL, people_label TEXT, seconds DOUBLE PRECISION NOT NULL,
        name TEXT NOT NULL, words TEXT NOT NULL
    );
    CREATE INDEX calls_by_time ON calls (recorded_at);
    CREATE INDEX calls_by_name ON calls ({caseless_name});
    CREATE INDEX calls_waiting ON calls (needs_a_look) WHERE needs_a_look = 1;
    CREATE TABLE timelines (call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, packed {bytes} NOT NULL);
    CREATE TABLE audio (call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, flac {bytes} NOT NULL)
    """,
    # Filters read `catalogue` and searches `descriptions`. They are narrow, so that a pass over one is quick.
    """
    CREATE TABLE descriptions (call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, searchable TEXT NOT NULL);
    INSERT INTO descriptions SELECT id, words FROM calls;
    ALTER TABLE calls RENAME COLUMN words TO desk;
    UPDATE calls SET desk = '';
    CREATE INDEX calls_by_desk ON calls (desk);
    DROP INDEX calls_by_time;
    DROP INDEX calls_waiting;
    CREATE TABLE catalogue (
        call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, revision BIGINT NOT NULL,
        facts {bytes} NOT NULL CHECK (length(facts) = 37)
    );
    CREATE INDEX catalogue_by_revision ON catalogue (revision);
    CREATE TABLE stale_arousal (call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE);
    CREATE TABLE transcripts (
        call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, searchable TEXT NOT NULL, packed {bytes} NOT NULL
    );
    CREATE TABLE library (revision BIGINT NOT NULL, removals BIGINT NOT NULL, retention TEXT);
    INSERT INTO library (revision, removals) VALUES (0, 0);
    CREATE TABLE records (
        call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, uid TEXT NOT NULL UNIQUE, content TEXT,
        first_stored_at DOUBLE PRECISION NOT NULL, record TEXT NOT NULL
    );
    CREATE INDEX records_by_content ON records (content);
    CREATE INDEX records_by_age ON records (first_stored_at);
    CREATE TABLE originals (call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, path {bytes} NOT NULL);
    CREATE INDEX originals_by_call ON originals (call);
    CREATE INDEX originals_by_path ON originals (path);
    CREATE TABLE running_calls (
        uid TEXT PRIMARY KEY, desk TEXT NOT NULL, writer TEXT NOT NULL, frames INTEGER NOT NULL, record TEXT NOT NULL
    );
    CREATE TABLE running_timelines (
        id {long_serial}, uid TEXT NOT NULL REFERENCES running_calls ON DELETE CASCADE, part {bytes} NOT NULL
    );
    CREATE INDEX running_timelines_by_call ON running_timelines (uid);
    CREATE TABLE running_audio (
        id {long_serial}, uid TEXT NOT NULL REFERENCES running_calls ON DELETE CASCADE,
        first_sample BIGINT NOT NULL, pcm {bytes} NOT NULL
    );
    CREATE INDEX running_audio_by_call ON running_audio (uid);
    CREATE TABLE audit_trail (
        id {long_serial}, at DOUBLE PRECISION NOT NULL, login TEXT NOT NULL, action TEXT NOT NULL, call INTEGER,
        detail TEXT NOT NULL
    );
    CREATE INDEX audit_trail_by_call ON audit_trail (call);
    CREATE TABLE tombstones (digest TEXT PRIMARY KEY, file TEXT);
    CREATE TABLE pending_imports (
        id {serial}, requested_at DOUBLE PRECISION NOT NULL, options TEXT NOT NULL, machine TEXT NOT NULL DEFAULT ''
    );
    CREATE TABLE pending_paths (
        id {serial}, pending INTEGER NOT NULL REFERENCES pending_imports ON DELETE CASCADE, path {bytes} NOT NULL
    );
    CREATE INDEX pending_paths_by_path ON pending_paths (path)
    """,
)
SCHEMA_VERSION = len(_STEPS)


def migrate(database: Database) -> None:
    """In one transaction, so a failure or a crash leaves the library as it was."""
    if database.schema_version() == SCHEMA_VERSION:
        return
    names = database.dialect | {"caseless_name": database.dialect["caseless"].format("name")}
    try:
        with database.migrating() as version:  # another process may have been quicker
            for step in _STEPS[version:]:
                for statement in step.format(**names).split(";"):
                    database.change(statement)
            if version == 1:
                _convert_version_1(database)
    except NotAllowed as error:
        advice = "its owner must first run `callerscope roles`"
        raise NotAllowed(f"the library {database.location} is not set up for this version: {advice}") from error
    except LibraryAway:
        raise
    except LibraryError as error:
        raise LibraryError(f"{error}. It could not be prepared for this version, and is unchanged") from error


def _list_damaged_call(database: Database, call_id: int) -> None:
    """So that it can be seen, and deleted."""
    recorded_at = database.value("SELECT recorded_at FROM calls WHERE id = ?", call_id)
    facts, unread = np.zeros((), FACTS), WORDS.index("uncertain")
    known = {"recorded_at": recorded_at, "desk": desk_code(""), "confidence": -1, "answer": unread, "label": unread}
    for name, value in (known | {"state": WORDS.index("unreviewed")}).items():
        facts[name] = value
    database.insert("catalogue", call=call_id, revision=0, facts=facts.tobytes())


def _convert_version_1(database: Database) -> None:
    for call_id in database.column("SELECT call FROM details"):
        ((uid, facts),) = database.rows("SELECT uid, facts FROM details WHERE call = ?", call_id)
        # A damaged call must not keep all the others from opening. What cannot be read is left as it is.
        try:
            timeline = version_1.read_timeline(database.value("SELECT packed FROM timelines WHERE call = ?", call_id))
        except (*DAMAGE, TypeError):
            timeline = None
        if timeline:
            database.put("timelines", call=call_id, packed=pack_timeline(timeline))
        try:
            write_record(database, replace(version_1.read_record(facts, timeline), id=call_id))
        except DAMAGE:
            database.insert("records", call=call_id, uid=uid, first_stored_at=time.time(), record=facts)
            _list_damaged_call(database, call_id)
    for request in database.column("SELECT request FROM unfinished_imports ORDER BY id"):
        paths, values = json.loads(request)
        options = {"files": dict(zip(("rate_hz", "caller_channel", "usual_caller_channel"), values, strict=True))}
        pending = database.insert_numbered("pending_imports", requested_at=time.time(), options=json.dumps(options))
        for path in paths:
            database.insert("pending_paths", pending=pending, path=os.fsencode(path))
    database.change("INSERT INTO audit_trail (at, login, action, call, detail) SELECT * FROM audit ORDER BY rowid")
    for table in ("details", "voices", "audit", "unfinished_imports"):
        database.change(f"DROP TABLE {table}")
