import itertools

import numpy as np
import pytest

from engine.analysis.analyzer import CallAnalyzer
from engine.results import result_line
from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, CallSetup, Label, Role, Sides
from engine.training.manifest import read_manifest
from engine.units import RATE_HZ
from tests.benchmarks.corpus import samples_of
from tests.calls import conversation, timeline_of
from tests.support import SHARED, needs_shared, speech


def roles(result):
    return [(voice.role, voice.reading.label) for voice in result.voices]


@pytest.mark.parametrize("mixed", [True, False])
@pytest.mark.parametrize(("operator", "caller", "label"), [("woman", "man", "male"), ("man", "woman", "female")])
def test_the_operators_gender_is_never_shown_as_the_callers(model, operator, caller, label, mixed):
    call = conversation(speech(operator), speech(caller), turns=5)
    timeline = timeline_of(call.sum(axis=1) if mixed else call, model, sides=Sides.BOTH)
    assert {moment.reading.label for moment in timeline.readings} & set(ANSWERS) == {label}
    assert [(voice.role, voice.role_assumed) for voice in timeline.voices] == [("operator", True), ("caller", True)]
    assert timeline.readings[0].reading.label is Label.WAITING
    assert timeline.readings[1].sample > 2.9 * RATE_HZ


@needs_shared
@pytest.mark.parametrize("label", ["female", "male"])
def test_most_real_voices_of_one_gender_are_told_apart(model, label):
    """Synthetic voices from one model are too alike for this. The `calls` benchmark has the rate."""
    dev = (clip for clip in read_manifest(SHARED / "corpus" / "manifest.csv") if clip.split == "dev")
    long = {c.speaker: c for c in dev if c.label == label and c.end_seconds - c.start_seconds > 5}
    people = [samples_of(clip) for clip in list(long.values())[:13]]
    calls = (conversation(*pair).sum(axis=1) for pair in itertools.pairwise(people))
    found = [[voice.role for voice in timeline_of(call, model, sides=Sides.BOTH).voices] for call in calls]
    assert found.count([Role.OPERATOR, Role.CALLER]) > len(found) / 2


def test_turns_follow_the_speakers(model, woman, man):
    result = timeline_of(conversation(woman, man).sum(axis=1), model).result()
    for middle_seconds, voice in zip([1.5, 4.4, 7.3, 10.2], result.voices * 2, strict=True):
        nearest = min(result.turns, key=lambda t: abs((t.start_sample + t.end_sample) / 2 - middle_seconds * RATE_HZ))
        assert nearest.voice == voice.id
    line = result_line("call.wav", result, model.version)
    assert (line["label"], [voice["role"] for voice in line["voices"]]) == ("male", ["operator", "caller"])
    assert line["voices"][1]["turns"][0][0] == pytest.approx(2.9, abs=0.5)


def test_one_voice_has_the_role_that_the_input_gives_it(model, woman):
    assert roles(timeline_of(woman, model).result()) == [(Role.UNKNOWN, "female")]
    assert roles(timeline_of(woman, model, sides=Sides.CALLER_ONLY).result()) == [(Role.CALLER, "female")]
    greeting = timeline_of(woman, model, sides=Sides.BOTH).result()
    assert (roles(greeting), greeting.reading.label) == ([(Role.OPERATOR, "female")], Label.NO_SPEECH)


def test_a_known_caller_channel_wins_over_who_spoke_first(model, woman, man):
    result = timeline_of(conversation(woman, man), model, caller_channel=0).result()
    assert roles(result) == [(Role.CALLER, "female"), (Role.OPERATOR, "male")]
    assert not any(voice.role_assumed for voice in result.voices)


@pytest.mark.parametrize("copies", [1, 2])
def test_a_caller_channel_that_holds_both_sides_does_not_make_the_operator_a_caller(model, woman, man, copies):
    mixed = conversation(woman, man, turns=3).sum(axis=1, keepdims=True)
    result = timeline_of(np.tile(mixed, copies), model, caller_channel=0).result()
    assert roles(result) == [(Role.OPERATOR, "female"), (Role.CALLER, "male")]


def test_a_faint_echo_is_not_a_voice(model, woman, man):
    call = conversation(woman, man)
    call += 0.06 * np.roll(call[:, ::-1], RATE_HZ // 5, axis=0)
    assert roles(timeline_of(call, model).result()) == [(Role.OPERATOR, "female"), (Role.CALLER, "male")]


def test_after_a_handover_the_screen_follows_and_the_longest_caller_is_the_result(model, woman, man):
    call = np.concatenate([woman, np.zeros(RATE_HZ // 2, np.float32), man[: 4 * RATE_HZ]])
    timeline = timeline_of(call, model, sides=Sides.CALLER_ONLY)
    assert roles(timeline.result()) == [(Role.CALLER, "female"), (Role.CALLER, "male")]
    assert [moment.reading.label for moment in timeline.readings[-2:]] == ["male", "female"]


@pytest.mark.parametrize("sides", [Sides.BOTH, Sides.CALLER_ONLY])
def test_speech_marked_as_ones_own_is_the_operators(model, woman, man, sides):
    analyzer, timeline = CallAnalyzer(model, CallSetup(RATE_HZ, sides=sides)), Timeline()
    timeline.apply(analyzer.set_own_speech(True))
    timeline.apply(analyzer.push(woman))
    timeline.apply(analyzer.set_own_speech(False))
    timeline.apply(analyzer.push(man[: 4 * RATE_HZ]))
    timeline.apply(analyzer.finish())
    assert roles(timeline.result()) == [(Role.OPERATOR, "female"), (Role.CALLER, "male")]


@pytest.mark.parametrize("name", ["woman", "man", "other_woman", "other_man"])
def test_a_long_greeting_leaves_the_screen_waiting(model, name):
    timeline = timeline_of(speech(name), model, sides=Sides.BOTH)
    assert [moment.reading.label for moment in timeline.readings] == [Label.WAITING, Label.NO_SPEECH]
