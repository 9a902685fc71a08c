"""How a call record is laid out in the library's tables."""

import os
from collections.abc import Sequence
from dataclasses import replace

from engine.library.catalogue import MOST_NAME_CHARACTERS, pack_facts
from engine.library.database import Database
from engine.library.search import searchable
from engine.schema import codec
from engine.schema.record import CallRecord, Original
from engine.schema.voices import ANSWERS
from engine.schema.words import Transcript


def content_key(originals: Sequence[Original]) -> str | None:
    """The same for any copies of the same files."""
    return "+".join(original.sha256 for original in originals) or None


def write_record(database: Database, call: CallRecord) -> int:
    """Inserts the call, or updates it if it has an id. The columns of `calls` also serve people's own SQL."""
    folder = codec.legible(call.originals[0].path.parent.name) if call.originals else ""
    columns = {
        "recorded_at": call.recorded_at.timestamp(),
        "label": call.label,
        "confidence": call.confidence,
        "state": call.state,
        "needs_a_look": int(call.needs_a_look),
        "people_label": call.review.label,
        "seconds": call.seconds,
        "name": call.name[:MOST_NAME_CHARACTERS],
        "desk": call.desk[:MOST_NAME_CHARACTERS],
    }
    with database.writing():
        if call_id := call.id:
            database.put("calls", id=call_id, **columns)
        else:
            call_id = database.insert_numbered("calls", **columns)
        database.put(
            "records",
            call=call_id,
            uid=call.uid,
            content=content_key(call.originals),
            first_stored_at=call.first_stored_at.timestamp(),
            record=portable_json(call).decode(),
        )
        description = searchable(f"{call.name} {folder} {call.incident} {call.review.note}")
        database.put("descriptions", call=call_id, searchable=description)
        count_change(database)
        revision = database.value("SELECT revision FROM library")
        database.put("catalogue", call=call_id, revision=revision, facts=pack_facts(call))
        if call.originals:
            database.change("DELETE FROM originals WHERE call = ?", call_id)
        for original in call.originals:
            database.insert("originals", call=call_id, path=os.fsencode(original.path))
    return call_id


def read_record(text: str | bytes) -> CallRecord:
    """Raises `ValueError` or `codec.DecodeError` unless its parts fit together."""
    call = codec.from_json(text, CallRecord)
    result = call.analysis.result
    ids = {voice.id for voice in result.voices}
    if len(ids) < len(result.voices) or not {result.voice, *(turn.voice for turn in result.turns)} <= {None, *ids}:
        raise ValueError("its turns or its reading belong to no one voice")
    for reading in (result.reading, *(voice.reading for voice in result.voices)):
        for probabilities in (reading.probabilities, *(vote.probabilities for vote in reading.votes)):
            if probabilities is not None and len(probabilities) != len(ANSWERS):
                raise ValueError("the wrong number of probabilities")
    for sample in call.analysis.languages:
        if not sample.spans or not all(0 <= start < end < 2**40 for start, end in sample.spans):
            raise ValueError("a language of no speech")
    return call


def read_transcript(packed: bytes) -> Transcript:
    """Raises as `read_record` does."""
    transcript = codec.from_msgpack(packed, Transcript)
    for phrase in transcript.phrases or ():
        if not phrase.words or not all(0 <= word.start_sample <= word.end_sample < 2**40 for word in phrase.words):
            raise ValueError("words at no time")
    return transcript


def portable_json(call: CallRecord) -> bytes:
    """Without what holds only in one library."""
    return codec.to_json(replace(call, id=0, audio_kept=False, has_words=False))


def count_change(database: Database) -> None:
    """Tells those who watch the library that something they may be showing has changed."""
    database.change("UPDATE library SET revision = revision + 1")
