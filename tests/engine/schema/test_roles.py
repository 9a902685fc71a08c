from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from engine.schema import codec, wording
from engine.schema.record import Answers, CallAnalysis, CallRecord, DateSource, Review, ReviewState
from engine.schema.roles import caller_statements, result_with_roles, shown_with_roles, swap_statements
from engine.schema.timeline import Timeline
from engine.schema.voices import Label, Reading, Reason, Role, ShownReading, Voice

CALLER, OPERATOR, UNKNOWN = Role.CALLER, Role.OPERATOR, Role.UNKNOWN
LABELS = (Label.MALE, Label.FEMALE, Label.CHILD)


def conversation(*roles, channels=(0, 0, 0), ids=(0, 1, 2)):
    """A man, a woman and a child speak for two seconds each, in that order."""
    voice_ids = np.full((max(channels) + 1, 100 * len(roles)), -1, np.int16)
    voices = []
    for place, role in enumerate(roles):
        voice_ids[channels[place], 100 * place : 100 * place + 100] = ids[place]
        voices.append(Voice(ids[place], channels[place], role, True, Reading(LABELS[place], (0.9, 0.05, 0.05), 2.0)))
    caller = next((voice for voice in voices if voice.role is not OPERATOR), None)
    shown = ShownReading(0, caller.reading, caller.id) if caller else ShownReading(0, Reading(Label.NO_SPEECH))
    if roles.count(UNKNOWN) > 1:
        shown = ShownReading(0, Reading(Label.UNCERTAIN, reason=Reason.ROLES_UNCLEAR))
    frames = np.zeros(voice_ids.shape, np.float32)
    return Timeline.restore(frames, frames, voice_ids, [shown], tuple(voices))


def swap(timeline):
    return swap_statements(timeline.voices, timeline.turns())


def record(timeline, **review):
    now = datetime.now(UTC)
    return CallRecord("u", "n", now, DateSource.LIVE, now, 4, CallAnalysis.of(timeline, "m"), Review(**review))


@pytest.mark.parametrize(
    ("before", "channels", "after", "label"),
    [
        ((OPERATOR, CALLER), (0, 0), [CALLER, OPERATOR], Label.MALE),
        ((OPERATOR, CALLER, CALLER), (0, 1, 1), [CALLER, OPERATOR, OPERATOR], Label.MALE),
        ((UNKNOWN, UNKNOWN), (0, 1), [OPERATOR, CALLER], Label.FEMALE),
        ((OPERATOR,), (0,), [CALLER], Label.MALE),
    ],
)
def test_live_and_review_agree_on_a_swap(before, channels, after, label):
    timeline = conversation(*before, channels=channels)
    result = result_with_roles(timeline.result(), swap(timeline))
    shown, voices = shown_with_roles(timeline, swap(timeline))
    assert [voice.role for voice in voices] == after and voices == result.voices
    assert shown.reading.label is result.reading.label is label


def test_a_swap_holds_when_the_model_comes_round_or_renumbers_the_voices():
    said = swap(conversation(OPERATOR, CALLER))
    for later in (conversation(CALLER, OPERATOR), conversation(OPERATOR, CALLER, ids=(7, 3))):
        assert shown_with_roles(later, said)[0].reading.label is Label.MALE
        assert result_with_roles(later.result(), said).reading.label is Label.MALE


def test_the_voice_that_follows_a_lone_one_named_as_caller_is_the_operator():
    said = swap(conversation(OPERATOR))
    shown, voices = shown_with_roles(conversation(OPERATOR, CALLER, CALLER), said)
    assert [voice.role for voice in voices] == [CALLER, OPERATOR, CALLER]
    assert shown.reading.label is Label.CHILD  # the caller who spoke last


def test_two_people_taken_for_one_voice_give_no_reading():
    said, merged = swap(conversation(OPERATOR, CALLER)), conversation(CALLER, CALLER, ids=(0, 0))
    merged.voices = merged.voices[:1]
    assert result_with_roles(merged.result(), said).reading.reason is Reason.ROLES_UNCLEAR


def test_a_lone_voice_is_the_callers_only_when_a_person_says_so():
    timeline = conversation(UNKNOWN)
    call = record(timeline)
    assert (call.label, call.confidence, call.needs_a_look) == (Label.UNCERTAIN, None, True)
    assert wording.standing_words(call) == "One voice: man"
    named = record(timeline, supervisor=Answers(roles=caller_statements(0, timeline.turns())))
    assert (named.label, named.state) == (Label.MALE, ReviewState.UNREVIEWED)
    assert record(timeline, supervisor=Answers(Label.MALE)).state is ReviewState.CONFIRMED
    silent = record(timeline, supervisor=Answers(roles=swap(timeline)))
    assert (silent.label, silent.roles_swapped) == (Label.NO_SPEECH, True)


def test_naming_the_caller_settles_unclear_roles():
    timeline = conversation(UNKNOWN, UNKNOWN)
    assert wording.standing_words(record(timeline)) == "Man or woman"
    named = record(timeline, supervisor=Answers(roles=caller_statements(1, timeline.turns())))
    assert (named.label, named.roles_swapped, named.roles_unclear) == (Label.FEMALE, False, False)


def test_an_operators_swap_is_the_calls_reading_and_a_supervisors_is_a_correction():
    timeline = conversation(OPERATOR, CALLER)
    live, later = (record(timeline, **{who: Answers(roles=swap(timeline))}) for who in ("operator", "supervisor"))
    assert (live.label, live.state) == (Label.MALE, ReviewState.UNREVIEWED)
    assert (later.label, later.reviewed.reading.label, later.state) == (Label.FEMALE, Label.MALE, ReviewState.CORRECTED)
    assert codec.from_json(codec.to_json(later), CallRecord) == later
    again = replace(later, analysis=CallAnalysis.of(conversation(CALLER, OPERATOR), "better"))
    assert (again.label, again.roles_swapped) == (Label.MALE, False)


def test_a_call_cut_short_while_the_screen_was_waiting_keeps_its_callers_reading():
    timeline = conversation(OPERATOR, CALLER)
    timeline.readings.append(ShownReading(32_000, Reading(Label.WAITING)))
    assert record(timeline).label is Label.FEMALE


def test_a_voice_named_as_the_operator_is_never_said_to_be_raised():
    timeline = conversation(OPERATOR, CALLER)
    raised = Reading(Label.UNCERTAIN, (0.5, 0.4, 0.1), 2.0, Reason.VOICE_RAISED)
    timeline.voices = (timeline.voices[0], replace(timeline.voices[1], reading=raised))
    kept = result_with_roles(timeline.result(), caller_statements(1, timeline.turns()))
    assert kept.voices[1].reading.reason is Reason.VOICE_RAISED
    swapped = swap(timeline)
    for voices in (result_with_roles(timeline.result(), swapped).voices, shown_with_roles(timeline, swapped)[1]):
        assert voices[1].role is OPERATOR and voices[1].reading.reason is Reason.BETWEEN_RANGES
    stored = record(timeline).analysis.with_arousal_of({0})
    assert stored.result.voices[1].reading.reason is Reason.BETWEEN_RANGES
