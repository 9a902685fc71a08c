"""How a desk comes to know its operator."""

import json
import stat
import sys
from contextlib import closing

import numpy as np
import pytest

from engine.schema.commands import EndCall, ForgetVoice, LearnVoice, Rejoin, SaveVoice, StateRoles
from engine.schema.events import ServiceStatus
from engine.schema.roles import swap_statements
from engine.schema.voices import CallSetup, Label, Sides
from engine.service.operator_voice import OperatorVoice
from tests.calls import conversation
from tests.rig import Rig, Source
from tests.sound import hiss


@pytest.fixture
def path(tmp_path):
    return tmp_path / "desk" / "voice.json"


@pytest.fixture
def rig(model, path):
    with closing(Rig(model, voice_path=path)) as made:
        yield made


@pytest.fixture
def line(rig):
    return Source.sound_card(rig.service, CallSetup(8000, sides=Sides.BOTH), 20)


def voice(rig):
    rig.service._report_status()
    return [ServiceStatus(), *rig.of_kind(ServiceStatus)][-1].operator_voice


def talk(line, first, second):
    line.play(conversation(first, second, turn_seconds=3).sum(axis=1), hiss(1))


def take_call(rig, line, first, second):
    talk(line, first, second)
    rig.send(EndCall(rig.calls[-1].key))
    return rig.calls[-1]


def greet(rig, line, speech):
    rig.send(LearnVoice())
    line.play(np.concatenate([speech, hiss(8.2 - len(speech) / 8000)]))


def test_after_a_greeting_a_caller_who_speaks_first_is_still_the_caller(rig, line, path, woman, man):
    greet(rig, line, woman[32000:])
    assert voice(rig).known and not rig.calls
    assert take_call(rig, line, man, woman).timeline.result().reading.label is Label.MALE
    assert not path.parent.exists(), "nothing is saved unasked"


def test_the_voice_that_answers_two_calls_is_learnt(rig, line, woman, man, other_man):
    take_call(rig, line, woman, man)
    assert not voice(rig).known
    take_call(rig, line, woman[32000:], other_man)
    assert voice(rig).known
    assert take_call(rig, line, man, woman).timeline.result().reading.label is Label.MALE


def test_a_caller_who_rings_twice_is_not_learnt(rig, line, woman, other_woman, man):
    take_call(rig, line, woman, man)
    take_call(rig, line, other_woman, man)
    assert take_call(rig, line, woman[32000:], man).timeline.result().reading.label is Label.MALE


def test_nor_is_one_who_spoke_first_twice_and_was_swapped(rig, line, woman, man):
    for _ in range(2):
        talk(line, man, woman)
        call = rig.calls[-1]
        rig.send(StateRoles(call.key, swap_statements(call.timeline.voices, call.timeline.turns())))
        rig.send(EndCall(call.key))
    assert not voice(rig).known


def test_a_rejoined_call_counts_once(rig, line, woman, man):
    key = take_call(rig, line, woman, man).key
    rig.send(Rejoin(key))
    rig.send(EndCall(key))
    assert not voice(rig).known


def test_a_call_that_comes_in_during_the_greeting_is_a_call_and_teaches_nothing(rig, line, woman, man):
    greet(rig, line, conversation(woman, man, turn_seconds=3.5, turns=2).sum(axis=1))
    assert not voice(rig).known and "More than one voice" in voice(rig).problem
    assert len(rig.calls) == 1 and rig.calls[0].seconds > 7


def test_a_greeting_is_listened_to_until_it_has_been_judged(rig, line, woman, monkeypatch):
    listening, learn = [], OperatorVoice.learn
    monkeypatch.setattr(
        OperatorVoice, "learn", lambda own, audio: listening.append(own.status.listening) or learn(own, audio)
    )
    greet(rig, line, woman[:48000])
    assert listening == [True] and voice(rig).known and not voice(rig).listening


def test_silence_teaches_nothing(rig, line):
    greet(rig, line, hiss(1))
    assert not (voice(rig).known or voice(rig).listening) and "Too little speech" in voice(rig).problem


def test_a_saved_voice_is_private_comes_back_and_can_be_deleted(rig, line, model, path, woman):
    greet(rig, line, woman[:48000])
    rig.send(SaveVoice())
    assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o600
    assert OperatorVoice(model, path).status.known
    rig.send(ForgetVoice())
    assert not list(path.parent.iterdir()) and not voice(rig).known


@pytest.mark.parametrize("text", ["", json.dumps({"model_version": "another", "voiceprint": [1.0]})])
def test_a_saved_voice_that_cannot_be_used_is_said_and_can_be_deleted(model, path, text):
    path.parent.mkdir()
    path.write_text(text)
    operator = OperatorVoice(model, path)
    assert not operator.voiceprints and operator.status.saved and "save it again" in operator.status.problem
    operator.forget()
    assert not path.exists()
