"""Recordings and stored calls for the tests of the library."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile

from engine.exports.formats import export
from engine.library import Library
from engine.library.importing import Importer
from engine.library.journal import LiveJournal
from engine.library.pending import ImportOptions, request_import
from engine.schema.location import DatabaseUrl
from engine.schema.queries import Query
from engine.schema.record import Answers
from engine.schema.roles import swap_statements
from engine.schema.timeline import NO_VOICE, Timeline
from engine.schema.voices import ANSWERS, CallSetup, Label, Reading, Reason, Role, ShownReading, Voice
from engine.schema.words import LanguageSample, Phrase, Transcript, Word
from engine.sources.files.options import FileOptions
from engine.units import FRAME_SAMPLES, RATE_HZ, to_frames

COMMAND = [sys.executable, "-m", "app"]
NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
only_sqlite = pytest.mark.parametrize("library", ["sqlite"], indirect=True)
_PITCHES_HZ = {Label.FEMALE: 210, Label.MALE: 110, Label.CHILD: 300, Label.UNCERTAIN: 160}


def save(path, samples, rate_hz=RATE_HZ, subtype="PCM_16", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz, subtype, **options)
    return path


def save_many(folder, samples, count):
    """Files that differ, as a library takes equal ones for one call."""
    return [save(folder / f"{index:04}.wav", samples[index:], subtype="ULAW") for index in range(count)]


def reading_of(label, confidence=0.95):
    best = ANSWERS.index(label) if label in ANSWERS else 0
    return Reading(label, tuple(confidence if n == best else (1 - confidence) / 2 for n in range(3)), 3.0)


def made_up(*labels, confidence=0.95, turns=4, channels=1, assumed=True, unclear=False, **profile):
    """A finished call that owes nothing to the model. Of several voices the first is the operator; turns last 2 s.

    `profile` has more fields for every voice's reading.
    """
    step, spoken = to_frames(3), to_frames(2)
    pitch_hz = np.full((channels, turns * step), np.nan, np.float32)
    ids = np.full(pitch_hz.shape, NO_VOICE, np.int16)
    roles = [Role.OPERATOR, *[Role.CALLER] * len(labels)] if len(labels) > 1 else [Role.CALLER]
    roles = [Role.UNKNOWN] * len(labels) if unclear else roles
    voices = tuple(
        Voice(
            n,
            n % channels,
            roles[n],
            assumed and len(labels) > 1 and not unclear,
            replace(reading_of(label, confidence), **profile),
        )
        for n, label in enumerate(labels)
    )
    shown = [ShownReading(0, Reading(Label.LISTENING))]
    for turn in range(turns):
        voice, frames = voices[turn % len(voices)], slice(turn * step, turn * step + spoken)
        pitch_hz[voice.channel, frames] = _PITCHES_HZ[voice.reading.label] + 10 * np.sin(np.arange(spoken) / 6)
        ids[voice.channel, frames] = voice.id
        subject = voices[0] if turn == 0 else voices[min(1, len(voices) - 1)]
        reading = replace(subject.reading, speech_seconds=3.0 + turn)
        shown.append(ShownReading((turn * step + to_frames(1)) * FRAME_SAMPLES, reading, subject.id))
    if unclear and len(labels) > 1:
        shown.append(ShownReading(shown[-1].sample, Reading(Label.UNCERTAIN, reason=Reason.ROLES_UNCLEAR)))
    return Timeline.restore(pitch_hz, np.full(pitch_hz.shape, -30, np.float32), ids, shown, voices)


def heard_in(timeline, says, language=None):
    """Each turn says the same, with the last word unsure. The first voice of several speaks English."""
    phrases, languages, texts = [], [], says.split()
    for turn in timeline.turns():
        edges = np.linspace(turn.start_sample, turn.end_sample, len(texts) + 1, dtype=int).tolist()
        words = (Word(f" {text}", *edges[n : n + 2], sure=n < len(texts) - 1) for n, text in enumerate(texts))
        phrases.append(Phrase(turn.channel, tuple(words)))
        code = "en" if turn.voice == 0 and len(timeline.voices) > 1 else language
        languages.append(LanguageSample(turn.channel, ((turn.start_sample, turn.end_sample),), {code: 0.97}))
    return Transcript(tuple(languages) if language else (), tuple(phrases))


def journal_for(timeline, at=NOON, line="Desk", uid=None):
    return LiveJournal(line, at, "v1", CallSetup(RATE_HZ, len(timeline.pitch_hz)), uid)


def pcm(samples):
    return (samples.clip(-1, 1) * 32767).astype(np.int16).reshape(len(samples), -1)


def store(
    library,
    *labels,
    at=NOON,
    line="Desk",
    correction=None,
    audio=None,
    uid=None,
    marks=None,
    says="Hello there",
    language=None,
    **shape,
):
    """Saves a made-up live call, and returns its number. `marks` are more arguments for its journal entry."""
    timeline = made_up(*labels, **shape)
    journal, kept = journal_for(timeline, at, line, uid), None if audio is None else pcm(audio)
    samples = timeline.frame_count * FRAME_SAMPLES
    marks = {"transcript": heard_in(timeline, says, language), **(marks or {})}
    entry = journal.entry(timeline, samples, Answers(correction), audio=kept, ended=True, **marks)
    return library.save_live([entry])[journal.uid].id


def answer(library, call_id, label=None, swap=False, **changes):
    """As a supervisor."""
    result = library.call(call_id).reviewed
    roles = swap_statements(result.voices, result.turns) if swap else ()
    return library.review(call_id, supervisor=Answers(label, roles), **changes)


def import_paths(library, model, *paths, jobs=1, again=False, restore_deleted=False, **options):
    shares = []
    importer = Importer(library, model, jobs, lambda stage, done, total: shares.append(done / total))
    importer.run(request_import(library, paths, ImportOptions(FileOptions(**options), again, restore_deleted)))
    assert max(shares) < 1 + 1e-6
    return importer.outcomes


def statuses(outcomes):
    return sorted(outcome.status for outcome in outcomes)


def bundle_of(library, path):
    export(library, "bundle", library.find(Query(descending=False)).tolist(), path, overwrite=True)
    return path


def on_disk(library):
    """A file's bytes, or all that a server's tables hold."""
    if isinstance(library.location, DatabaseUrl):
        tables = library.database.column("SELECT tablename FROM pg_tables WHERE schemaname = 'callerscope'")
        values = (value for table in tables for row in library.database.rows(f"SELECT * FROM {table}") for value in row)
        return b" ".join(value if isinstance(value, bytes) else str(value).encode() for value in values)
    # By another process: closing a descriptor on the file here would drop this one's locks.
    script = "import sys; [sys.stdout.buffer.write(open(name, 'rb').read()) for name in sys.argv[1:]]"
    names = [path for path in (library.location, f"{library.location}-wal") if os.path.exists(path)]  # noqa: PTH110
    return subprocess.run([sys.executable, "-Sc", script, *names], capture_output=True, check=True).stdout


def wait_for(condition):
    while not condition():  # the test's own time-out ends it
        time.sleep(0.05)


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "shelf" / "library.sqlite") as opened:
        yield opened
