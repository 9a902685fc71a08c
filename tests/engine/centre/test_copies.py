"""A desk's copy of a call is the server's call, less what must not leave the server."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.centre.copies import CallCopy, Copier, TimelineTail
from engine.schema import codec
from engine.schema.events import CallAnalysed, CallDetails, CallOpened, DetailsChanged, Health, Marks, Origin
from engine.schema.record import Answers
from engine.schema.roles import swap_statements
from engine.schema.voices import Arousal, CallSetup, Label, Merge, Reading, Role, ShownReading, Turn, Update, Voice
from engine.schema.words import Phrase, Transcript, Word
from engine.service.state import LiveCall
from engine.units import FRAME_SAMPLES

RAISED = Reading(Label.FEMALE, (0.9, 0.05, 0.05), arousal=Arousal.RAISED, arousal_level=0.9)
VOICES = (Voice(0, 0, Role.CALLER, False, RAISED), Voice(1, 1, Role.OPERATOR, False, Reading(Label.MALE)))


class Wire:
    """A server's call, and what the database holds of it."""

    def __init__(self):
        self.call = LiveCall(CallOpened("k", Origin.PHONE, "4101", CallSetup(8000, 2), datetime.now(UTC), "sip-id"))
        self.copier, self.parts, self.row = Copier(self.call), [], b""

    def hear(self, frames, turns=(), merges=(), voice=0):
        start = self.call.timeline.frame_count
        pitch_hz = np.tile(np.arange(start, start + frames, dtype=np.float32) % 300, (2, 1))
        readings = (ShownReading(start * FRAME_SAMPLES, replace(RAISED, speech_seconds=start), voice),)
        update = Update(start, pitch_hz, -pitch_hz, pitch_hz > 9, turns, readings, VOICES, merges)
        self.call.apply(CallAnalysed("k", update))
        self.copier.note(update)

    def publish(self):
        copy, part = self.copier.copy(Health.WELL)
        self.row = codec.to_msgpack(copy)
        self.parts += [codec.to_msgpack(part)] if part else []

    def read(self, desk=None, had=0):
        copy = codec.from_msgpack(self.row, CallCopy)
        desk = desk or LiveCall(copy.opened)
        copy.write_to(desk, [codec.from_msgpack(part, TimelineTail) for part in self.parts[had:]])
        return desk


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 90), st.integers(0, 400), st.integers(0, 2), st.integers(0, 9)), min_size=1))
def test_a_desk_ends_up_with_the_servers_timeline_however_many_copies_it_misses(steps):
    wire, desk, had = Wire(), None, 0
    for frames, back, voice, chance in steps:
        end = wire.call.timeline.frame_count + frames
        turn = Turn(voice, voice % 2, max(0, end - back) * FRAME_SAMPLES, end * FRAME_SAMPLES)
        wire.hear(frames, (turn,), (Merge(2, 0),) * (chance == 9), voice)
        if chance % 2:
            wire.publish()
        if chance % 3 == 1 and wire.row:
            desk, had = wire.read(desk, had), len(wire.parts)
            assert desk.turns is not None
    wire.publish()
    real = wire.call.timeline
    for copied in (wire.read(desk, had), wire.read()):
        for series in ("pitch_hz", "level_db", "voice_ids"):
            np.testing.assert_array_equal(getattr(copied.timeline, series), getattr(real, series))
        history = [[(each.sample, each.voice) for each in line.readings] for line in (copied.timeline, real)]
        assert history[0] == history[1]
        assert (copied.turns, copied.summary()) == (wire.call.turns, wire.call.summary())


def test_a_voice_that_proves_to_be_the_operators_leaves_no_arousal_behind():
    wire = Wire()
    wire.hear(150, tuple(Turn(voice, voice, 0, 150 * FRAME_SAMPLES) for voice in (0, 1)))
    wire.publish()
    assert wire.read().summary().profile.arousal is Arousal.RAISED and wire.parts
    wire.call.marks = Marks(Answers(roles=swap_statements(VOICES, wire.call.turns)))
    wire.publish()
    assert wire.read().summary().label is Label.MALE
    stored = b"".join([wire.row, *wire.parts])
    assert b"raised" not in stored and codec.to_msgpack({"arousal_level": 0.9})[1:] not in stored


def test_the_number_the_call_id_and_the_words_stay_on_the_server():
    wire = Wire()
    wire.call.apply(DetailsChanged("k", CallDetails("+15550100", "G.722")))
    wire.call.transcript = Transcript(phrases=(Phrase(0, (Word("burglar", 0, 800),)),))
    wire.publish()
    assert b"G.722" in wire.row and not any(secret in wire.row for secret in (b"5550100", b"sip-id", b"burglar"))
