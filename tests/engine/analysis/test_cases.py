"""The calls in ../shared/cases and ../shared/formats, with their right answers."""

import numpy as np
import pytest
import soundfile

from engine.schema.voices import ANSWERS, Label, Role, Sides
from tests.calls import timeline_of
from tests.support import SHARED, needs_shared

pytestmark = needs_shared

BOTH = {"sides": Sides.BOTH}


def read(folder, name):
    return soundfile.read(SHARED / folder / f"{name}.wav", dtype="float32")[0]


@pytest.mark.parametrize(
    ("name", "setup", "label", "voices"),
    [
        ("echo", {"caller_channel": 1}, "male", 2),
        ("echo-silent-caller", {"caller_channel": 1}, "no_speech", 1),
        ("tv", {"caller_channel": 1}, "female", 2),
        pytest.param(
            "announcement", {}, "male", 2, marks=pytest.mark.xfail(reason="the caller is merged with the message")
        ),
        ("song", {}, "male", 2),
        ("same-gender", BOTH, "female", 2),
        ("child-taken-for-operator", {}, "child", None),
        ("handover", BOTH, None, 3),
        ("silent-caller", BOTH, "no_speech", 1),
    ],
)
def test_a_case_reads_rightly(model, name, setup, label, voices):
    timeline = timeline_of(read("cases", name), model, **setup)
    assert label in (None, timeline.result().reading.label)
    assert voices in (None, len(timeline.voices))
    assert not any(voice.role is Role.OPERATOR and voice.reading.label is Label.CHILD for voice in timeline.voices)
    if label == "no_speech":
        assert not any(shown.reading.label in ANSWERS for shown in timeline.readings)


def test_a_sneeze_gets_no_answer(model):
    assert timeline_of(read("cases", "sneeze"), model).result().reading.label not in ANSWERS


def test_a_real_conversation_between_two_women_on_one_channel_finds_the_caller(model):
    agent, caller = read("formats", "call-agent"), read("formats", "call-caller")
    timeline = timeline_of(caller + np.pad(agent, (len(caller) - len(agent), 0)), model, **BOTH)
    assert [voice.role for voice in timeline.voices] == [Role.OPERATOR, Role.CALLER]
    assert timeline.result().reading.label is Label.FEMALE
    assert Label.FEMALE in [shown.reading.label for shown in timeline.readings[:-1]]
