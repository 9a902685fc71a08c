"""The library's tables, as the steps that lead from an empty database to today's. Add a step; never change one."""

import json
import os
import time
from dataclasses import replace

from engine.library import version_1
from engine.library.database import CASELESS, COLUMN_TYPES, Database, LibraryError
from engine.library.rows import write_record
from engine.library.timelines import DAMAGE, pack_timeline

_STEPS = (
    # `calls` holds only what lists filter and sort by, so that a pass over all of them reads little.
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
    """
    ALTER TABLE calls RENAME COLUMN words TO searchable;
    ALTER TABLE calls ADD COLUMN answer TEXT;
    UPDATE calls SET answer = coalesce(people_label, label);
    ALTER TABLE calls ADD COLUMN desk TEXT NOT NULL DEFAULT '';
    ALTER TABLE calls ADD COLUMN timed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE calls ADD COLUMN age_group TEXT;
    ALTER TABLE calls ADD COLUMN arousal TEXT;
    ALTER TABLE calls ADD COLUMN language TEXT;
    ALTER TABLE calls ADD COLUMN profile_corrected INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX calls_by_desk ON calls (desk);
    CREATE INDEX calls_by_language ON calls (language);
    CREATE TABLE transcripts (
        call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, searchable TEXT NOT NULL, packed {bytes} NOT NULL
    );
    CREATE TABLE library (revision BIGINT NOT NULL, retention TEXT);
    INSERT INTO library (revision) VALUES (0);
    CREATE TABLE records (
        call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, uid TEXT NOT NULL UNIQUE, content TEXT,
        first_stored_at DOUBLE PRECISION NOT NULL, record TEXT NOT NULL
    );
    CREATE INDEX records_by_content ON records (content);
    CREATE INDEX records_by_age ON records (first_stored_at);
    CREATE TABLE originals (call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, path {bytes} NOT NULL);
    CREATE INDEX originals_by_call ON originals (call);
    CREATE INDEX originals_by_path ON originals (path);
    CREATE TABLE running_calls (uid TEXT PRIMARY KEY, writer TEXT NOT NULL, record TEXT NOT NULL);
    CREATE TABLE running_timelines (
        id {serial}, uid TEXT NOT NULL REFERENCES running_calls ON DELETE CASCADE, part {bytes} NOT NULL
    );
    CREATE INDEX running_timelines_by_call ON running_timelines (uid);
    CREATE TABLE running_audio (
        id {serial}, uid TEXT NOT NULL REFERENCES running_calls ON DELETE CASCADE, first_sample BIGINT NOT NULL,
        pcm {bytes} NOT NULL
    );
    CREATE INDEX running_audio_by_call ON running_audio (uid);
    CREATE TABLE audit_trail (
        id {serial}, at DOUBLE PRECISION NOT NULL, login TEXT NOT NULL, action TEXT NOT NULL, call INTEGER,
        detail TEXT NOT NULL
    );
    CREATE INDEX audit_trail_by_call ON audit_trail (call);
    CREATE TABLE tombstones (digest TEXT PRIMARY KEY, file TEXT);
    CREATE TABLE pending_imports (id {serial}, requested_at DOUBLE PRECISION NOT NULL, options TEXT NOT NULL);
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
    try:
        with database.writing():
            version = database.schema_version()  # another process may have been quicker
            for step in _STEPS[version:]:
                for statement in step.format(**COLUMN_TYPES, caseless_name=CASELESS.format("name")).split(";"):
                    database.change(statement)
            if version == 1:
                _convert_version_1(database)
            database.set_schema_version(SCHEMA_VERSION)
    except LibraryError as error:
        raise LibraryError(f"{error}. It could not be prepared for this version, and is unchanged") from error
    database.make_shrinkable()
    database.scrub()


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
    for request in database.column("SELECT request FROM unfinished_imports ORDER BY id"):
        paths, values = json.loads(request)
        options = {"files": dict(zip(("rate_hz", "caller_channel", "usual_caller_channel"), values, strict=True))}
        pending = database.insert("pending_imports", requested_at=time.time(), options=json.dumps(options))
        for path in paths:
            database.insert("pending_paths", pending=pending, path=os.fsencode(path))
    database.change("INSERT INTO audit_trail (at, login, action, call, detail) SELECT * FROM audit ORDER BY rowid")
    for table in ("details", "voices", "audit", "unfinished_imports"):
        database.change(f"DROP TABLE {table}")
