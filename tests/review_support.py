"""Recordings and stored calls for the tests of the library."""

import sys
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile

from engine.batch import FileOptions
from engine.library import Library
from engine.library.importing import request_import, run_import
from engine.schema.timeline import NO_VOICE, Timeline
from engine.schema.voices import ANSWERS, Label, Reading, Role, ShownReading, Voice
from engine.units import FRAME_SAMPLES, RATE_HZ, to_frames

COMMAND = [sys.executable, "-m", "app"]
NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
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


def made_up(*labels, confidence=0.95, turns=4, channels=1, assumed=True):
    """A finished call that owes nothing to the model. Of several voices the first is the operator; turns last 2 s."""
    step, spoken = to_frames(3), to_frames(2)
    pitch_hz = np.full((channels, turns * step), np.nan, np.float32)
    ids = np.full(pitch_hz.shape, NO_VOICE, np.int16)
    roles = [Role.OPERATOR, *[Role.CALLER] * len(labels)] if len(labels) > 1 else [Role.UNKNOWN]
    voices = tuple(
        Voice(n, n % channels, roles[n], assumed and len(labels) > 1, reading_of(label, confidence))
        for n, label in enumerate(labels)
    )
    moments = [ShownReading(0, Reading(Label.LISTENING))]
    for turn in range(turns):
        voice, frames = voices[turn % len(voices)], slice(turn * step, turn * step + spoken)
        pitch_hz[voice.channel, frames] = _PITCHES_HZ[voice.reading.label] + 10 * np.sin(np.arange(spoken) / 6)
        ids[voice.channel, frames] = voice.id
        subject = voices[0] if turn == 0 else voices[min(1, len(voices) - 1)]
        reading = replace(subject.reading, speech_seconds=3.0 + turn)
        moments.append(ShownReading((turn * step + to_frames(1)) * FRAME_SAMPLES, reading, subject.id))
    return Timeline.restore(pitch_hz, np.full(pitch_hz.shape, -30, np.float32), ids, moments, voices)


def store(library, *labels, at=NOON, line="Desk", correction=None, audio=None, **shape):
    return library.store_live_call(made_up(*labels, **shape), at, line, "v1", correction, audio)


class _Outcomes(list):
    done = 0.0
    report = list.append

    def begin(self, files):
        self.files = files

    def advance(self, files):
        self.done += files


def import_paths(library, model, *paths, jobs=1, **options):
    outcomes = _Outcomes()
    run_import(library, request_import(library, paths, FileOptions(**options)), model, jobs, outcomes)
    assert abs(outcomes.done - outcomes.files) < 1e-6
    return outcomes


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "shelf" / "library.sqlite") as opened:
        yield opened
