"""Who takes part in a call, and in which role."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.offline import analyze_blocks
from engine.analysis.role_choice import choose_roles
from engine.analysis.roles import CALLER, OPERATOR, RoleOdds
from engine.analysis.staff import OperatorMemory, voiceprint_of
from engine.schema.voices import ANSWERS, CallSetup, Label, Reason, Role, Sides
from engine.training import vocal_sounds
from engine.training.codecs import through_wav_coding
from engine.units import RATE_HZ, to_samples
from tests.calls import conversation, timeline_of
from tests.support import speech


def shown(timeline):
    return {each.reading.label for each in timeline.readings} & set(ANSWERS)


def roles(timeline):
    return [(voice.role, voice.reading.label) for voice in timeline.voices]


def pause(seconds):
    return np.zeros(to_samples(seconds), np.float32)


def on_a_mobile(samples):
    return through_wav_coding(0.5 * samples, "GSM610")


@settings(max_examples=8)
@given(st.floats(0.02, 0.55), st.floats(-20, -5), st.booleans())
def test_the_operators_echo_has_no_say(model, delay_seconds, gain_db, silent_caller):
    call = conversation(speech("woman"), speech("man") * (not silent_caller))
    call[:, 1] += 10 ** (gain_db / 20) * np.roll(call[:, 0], to_samples(delay_seconds))
    call[:, 1] = 2 * on_a_mobile(call[:, 1])
    timeline = timeline_of(call, model, caller_channel=1)
    assert shown(timeline) == (set() if silent_caller else {Label.MALE})
    assert timeline.result().reading.label is (Label.NO_SPEECH if silent_caller else Label.MALE)


@pytest.mark.parametrize("silent_caller", [False, True])
def test_someone_who_talks_on_far_behind_the_caller_has_no_say(model, woman, other_woman, man, silent_caller):
    call = conversation(woman, other_woman * (not silent_caller), turns=5)
    call[:, 1] += 0.12 * np.resize(man, len(call))
    timeline = timeline_of(call, model, caller_channel=1)
    assert shown(timeline) == (set() if silent_caller else {Label.FEMALE})
    assert [voice.role for voice in timeline.voices] == [Role.OPERATOR] + [Role.CALLER] * (not silent_caller)


def test_a_caller_who_shouts_over_the_operator_throughout_is_still_the_caller(model, woman, man):
    call = conversation(woman, 0 * man)
    call[RATE_HZ:, 1] = 1.5 * np.resize(man, len(call) - RATE_HZ)
    assert timeline_of(call, model, caller_channel=1).result().reading.label is Label.MALE


def test_a_quiet_caller_who_takes_turns_is_still_the_caller(model, woman, man):
    for call in (conversation(woman, 0.1 * man), conversation(woman, 0.1 * man).sum(axis=1)):
        assert timeline_of(call, model, sides=Sides.BOTH).result().reading.label is Label.MALE


def test_an_announcement_is_not_the_operator(model, woman, man, other_woman):
    call = conversation(man, on_a_mobile(other_woman), turns=6).sum(axis=1)
    timeline = timeline_of(np.concatenate([woman[: 4 * RATE_HZ], pause(1), call]), model, sides=Sides.BOTH)
    assert roles(timeline) == [(Role.OPERATOR, "male"), (Role.CALLER, "female")]
    assert shown(timeline) == {Label.FEMALE}


def test_hold_music_with_singing_is_not_the_operator(model, woman, man, other_man):
    song = np.concatenate([vocal_sounds.song(other_man[n * 9000 :], np.random.default_rng(n)) for n in range(3)])
    call = np.concatenate([0.03 * song, pause(0.6), conversation(woman, man).sum(axis=1)], dtype=np.float32)
    assert roles(timeline_of(call, model)) == [(Role.OPERATOR, "female"), (Role.CALLER, "male")]


@pytest.mark.parametrize(
    ("second", "expected", "unclear"),
    [(Label.MALE, [Role.UNKNOWN, Role.UNKNOWN], True), (Label.FEMALE, [Role.OPERATOR, Role.CALLER], False)],
)
def test_doubtful_roles_are_left_open_unless_both_voices_read_alike(second, expected, unclear):
    odds = RoleOdds(np.array([[0.6, 0.4, 0], [0.4, 0.6, 0]]), [OPERATOR, CALLER], no_caller=0.0, recognised=[False] * 2)
    choice = choose_roles({"first": Label.FEMALE, "second": second}, odds, {}, finished=True)
    assert (list(choice.roles.values()), choice.unclear) == (expected, unclear)


def test_a_long_message_and_one_brief_reply_do_not_say_who_the_caller_is(model, woman, man):
    timeline = timeline_of(np.concatenate([woman[: 4 * RATE_HZ], pause(1), man[: 2 * RATE_HZ]]), model)
    reading = timeline.result().reading
    assert (reading.label, reading.reason) == (Label.UNCERTAIN, Reason.ROLES_UNCLEAR)
    assert not shown(timeline) - {Label.FEMALE}, "only the lone first voice was ever read"
    assert all(voice.reading.arousal_level is None for voice in timeline.voices)


def test_two_people_who_cannot_be_told_apart_give_the_reading_that_they_share(model, woman):
    timeline = timeline_of(conversation(woman, woman[::1], turns=9).sum(axis=1), model, sides=Sides.BOTH)
    assert roles(timeline) == [(Role.UNKNOWN, "female")]
    assert timeline.result().reading.label is Label.FEMALE


def test_an_operator_who_gets_no_answer_stays_one_voice_with_no_reading(model, woman):
    timeline = timeline_of(conversation(woman, 0 * woman, turns=9).sum(axis=1), model, sides=Sides.BOTH)
    assert roles(timeline) == [(Role.OPERATOR, "female")]
    assert not shown(timeline)


@pytest.mark.parametrize("mixed", [True, False])
def test_a_staff_voice_is_the_operator_whoever_speaks_first(model, woman, man, mixed):
    staff = [voiceprint_of([woman[5 * RATE_HZ :]], RATE_HZ, model)]
    call = conversation(man, woman)
    call = call.sum(axis=1, keepdims=True) if mixed else call
    timeline = analyze_blocks([call], model, CallSetup(RATE_HZ, call.shape[1], Sides.BOTH), staff)
    assert roles(timeline) == [(Role.CALLER, "male"), (Role.OPERATOR, "female")]
    assert shown(timeline) == {Label.MALE}
    alone = analyze_blocks([woman[: 4 * RATE_HZ]], model, CallSetup(RATE_HZ), staff)
    assert alone.result().reading.label is Label.NO_SPEECH


def test_a_desk_learns_the_voice_that_answers_two_calls_running(model, woman, man):
    def operator_in(samples):
        analyzer = CallAnalyzer(model, CallSetup(RATE_HZ, sides=Sides.BOTH))
        analyzer.push(samples)
        analyzer.finish()
        return analyzer.operator_voiceprint()

    memory = OperatorMemory(model)
    for samples, known in ((man[: 4 * RATE_HZ], False), (woman[: 4 * RATE_HZ], False), (woman[4 * RATE_HZ :], True)):
        memory.observe(operator_in(samples))
        assert (memory.voiceprint is not None) == known


def test_only_a_caller_has_arousal(model, woman, man):
    timeline = timeline_of(conversation(woman, man).sum(axis=1), model)
    operator, caller = timeline.voices
    assert operator.reading.arousal_level is None
    assert (caller.reading.arousal, caller.reading.age_group) == ("calm", "adult")
    assert all(each.reading.arousal_level is None for each in timeline.readings if each.voice == operator.id)


def test_a_long_pause_drops_the_reading_until_the_same_caller_is_heard_again(model, woman, man):
    call = conversation(woman, man, turns=2)
    later = conversation(woman[3 * RATE_HZ :], man[3 * RATE_HZ :], turns=2)
    analyzer = CallAnalyzer(model, CallSetup(RATE_HZ, 2, caller_channel=1, calls_follow_on=True))
    update = analyzer.push(np.concatenate([call, np.zeros((3 * RATE_HZ, 2), np.float32), later]))
    labels = [each.reading.label for each in update.readings if each.sample > len(call)]
    assert (labels[0], labels[-1], update.next_call_sample) == (Label.WAITING, Label.MALE, None)
