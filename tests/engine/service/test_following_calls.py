"""One call close behind another on a sound card, told apart by the real analysis."""

import numpy as np
import pytest
import soundfile

from engine.schema.commands import Correct, Keep
from engine.schema.events import Marks
from engine.schema.voices import ANSWERS, CallSetup, Label, Sides
from engine.training.degrade import at_speed
from tests.calls import conversation
from tests.rig import Source
from tests.sound import hiss
from tests.support import SHARED, needs_shared


def play(rig, *parts):
    line = Source.sound_card(rig.service, CallSetup(8000, sides=Sides.BOTH), 20)
    for part in parts:
        line.play(*np.array_split(part, len(part) // 2000))
        if len(rig.calls) == 1 and rig.calls[0].marks == Marks():
            rig.send(Correct(rig.calls[0].key, Label.CHILD))
            rig.send(Keep(rig.calls[0].key, True))
    line.end()
    return [call.timeline.result().reading.label for call in rig.calls]


def test_a_caller_three_seconds_after_the_last_gets_nothing_of_theirs(rig, man, woman, other_man):
    first = conversation(man, woman, turn_seconds=3).sum(axis=1)
    # Slowed, because the two synthetic men are too alike to be told apart.
    second = conversation(man, at_speed(other_man, 0.8), turn_seconds=3).sum(axis=1)
    assert play(rig, first, hiss(3), second) == [Label.FEMALE, Label.MALE]
    assert rig.calls[0].marks.keep and rig.calls[1].marks == Marks()
    assert rig.calls[0].seconds == pytest.approx(len(first) / 8000, abs=1)
    assert Label.FEMALE not in [shown.reading.label for shown in rig.calls[1].timeline.readings]


def test_a_caller_who_goes_on_after_a_pause_is_one_call(rig, man, woman):
    talk = conversation(man, woman, turn_seconds=3).sum(axis=1)
    assert play(rig, talk, hiss(4), talk) == [Label.FEMALE]


@needs_shared
@pytest.mark.parametrize(("name", "then"), [("then-another-call", Label.FEMALE), ("then-silent-call", Label.NO_SPEECH)])
def test_real_voices(rig, name, then):
    assert play(rig, soundfile.read(SHARED / "cases" / f"{name}.wav", dtype="float32")[0]) == [Label.MALE, then]
    assert {shown.reading.label for shown in rig.calls[1].timeline.readings} & set(ANSWERS) <= {then}
