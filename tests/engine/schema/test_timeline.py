from dataclasses import replace

import numpy as np
import pytest

from engine.schema.timeline import Timeline
from engine.schema.voices import Arousal, Label, Merge, Reading, Role, ShownReading, Turn, Update, Voice
from engine.units import FRAME_SAMPLES


def update(start_frame, voice, merges=()):
    frames = np.zeros((1, 10), np.float32)
    turn = Turn(voice, 0, start_frame * FRAME_SAMPLES, (start_frame + 10) * FRAME_SAMPLES)
    shown = ShownReading(turn.end_sample, Reading(Label.FEMALE), voice)
    return Update(start_frame, frames, frames, frames == 0, (turn,), (shown,), (), merges)


def test_a_merged_voice_leaves_its_id_nowhere():
    timeline = Timeline()
    timeline.apply(update(0, voice=0))
    timeline.apply(update(10, voice=1))
    timeline.apply(update(20, voice=1, merges=(Merge(gone=1, kept=0),)))
    assert set(timeline.voice_ids[0]) == {shown.voice for shown in timeline.readings} == {0}


def test_a_voice_that_proves_to_be_the_operators_loses_its_arousal_in_the_history_too():
    timeline, raised = Timeline(), Reading(Label.FEMALE, arousal=Arousal.RAISED, arousal_level=0.9)
    for start_frame, role in ((0, Role.CALLER), (10, Role.OPERATOR)):
        shown = (ShownReading(0, raised, 0),) if role is Role.CALLER else ()
        voices = (Voice(0, 0, role, True, Reading(Label.FEMALE)),)
        timeline.apply(replace(update(start_frame, voice=0), readings=shown, voices=voices))
        assert (timeline.readings[0].reading == raised) == (role is Role.CALLER)
    assert timeline.readings[0].reading == Reading(Label.FEMALE)


@pytest.mark.parametrize("seed", range(5))
def test_turns_are_the_same_however_often_they_were_asked_for(seed):
    rng, timeline = np.random.default_rng(seed), Timeline(2)
    for _ in range(60):
        voices = tuple(
            Voice(n, n % 2, Role.UNKNOWN, False, Reading(Label.MALE)) for n in range(2 + (rng.random() < 0.9))
        )
        start = max(0, timeline.frame_count - 70 * (rng.random() < 0.05))  # as after a rewind
        sound, speech = np.zeros((2, 40), np.float32), np.repeat(rng.random((2, 4)) < 0.5, 10, axis=1)
        first = max(0, start - int(rng.integers(80))) * FRAME_SAMPLES
        given = tuple(Turn(int(rng.integers(3)), channel, first, first + 60 * FRAME_SAMPLES) for channel in range(2))
        timeline.apply(Update(start, sound, sound, speech, given, (), voices))
        afresh = Timeline.restore(timeline.pitch_hz, timeline.level_db, timeline.voice_ids, [], voices)
        assert timeline.turns() == afresh.turns()
    assert len(timeline.turns()) > 10
