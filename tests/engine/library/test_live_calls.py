import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.library import Library
from engine.library.originals import CallAudio
from engine.library.timelines import join_parts
from engine.schema import codec
from engine.schema.queries import Query
from engine.schema.record import Answers, CallStatus, Gap, ReviewState
from engine.schema.timeline import Timeline
from engine.schema.voices import Label
from tests.review_support import NOON, journal_for, made_up, on_disk, pcm, store, wait_for
from tests.support import ROOT

WOMAN, MAN, CHILD = Label.FEMALE, Label.MALE, Label.CHILD
NOISE = np.random.default_rng(0).integers(-30_000, 30_000, (96_000, 1), np.int16)

WRITER = """
import sys
from engine.library import Library
from engine.schema.location import parse_location
from engine.schema.record import Answers
from tests.engine.library.test_live_calls import CHILD, MAN, NOISE, WOMAN, journal_for, made_up

library, journal = Library(parse_location(sys.argv[1])), journal_for(made_up(MAN))
for turns in (1, 2, 3):
    samples = 24_000 * turns
    library.save_live([journal.entry(made_up(WOMAN, MAN, turns=turns), samples, Answers(CHILD), audio=NOISE[:samples])])
print(flush=True)
sys.stdin.read()
"""


def kept_audio(library, number):
    with CallAudio(library, library.call(number)).open() as recording:
        return np.concatenate(list(recording.blocks())) * 32768


def test_a_live_call_comes_back_as_the_operator_saw_it(library):
    seen = made_up(WOMAN, MAN, channels=2)
    number = store(library, WOMAN, MAN, channels=2, line="Desk 2", correction=CHILD, marks={"gaps": [Gap(8, 16)]})
    with Library(library.location) as other:
        call, timeline = other.call(number), other.timeline(number)
    assert (call.name, call.recorded_at, call.label, call.analysis.model_version) == ("Desk 2", NOON, MAN, "v1")
    assert (call.review.operator.label, call.state, call.audio_kept) == (CHILD, ReviewState.CORRECTED, False)
    assert (timeline.readings, call.analysis.result, call.gaps) == (seen.readings, seen.result(), (Gap(8, 16),))
    np.testing.assert_allclose(timeline.pitch_hz, seen.pitch_hz, rtol=1e-3)


def test_a_killed_writers_call_is_there_at_once_and_a_running_one_is_left_alone(library, tmp_path):
    command = [sys.executable, "-c", WRITER, str(library.location)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline()
        library.upkeep()
        with Library(library.location) as other:
            assert other.count(Query()) == 0
        writer.kill()
    wait_for(library.running.abandoned)  # a server takes a moment to notice
    with Library(library.location) as other:
        call = other.call(1)
    assert (call.status, call.seconds, call.label, call.review.label) == (CallStatus.INTERRUPTED, 9, MAN, CHILD)
    assert library.timeline(1).readings == made_up(WOMAN, MAN, turns=3).readings
    np.testing.assert_array_equal(kept_audio(library, 1), NOISE[:72_000])
    assert not list(tmp_path.rglob("*writer*"))


def test_a_call_running_in_this_process_is_left_alone_too(library):
    timeline = made_up(MAN)
    journal = journal_for(timeline)
    library.save_live([journal.entry(timeline, 96_000)])
    with Library(library.location) as other:
        assert other.count(Query()) == 0
        library.save_live([journal.entry(timeline, 96_000, ended=True)])
        assert other.call(1).status is CallStatus.FINISHED


def test_an_entry_is_no_larger_late_in_a_call():
    def size_after(turns):
        journal, audio = journal_for(made_up(MAN)), np.zeros((24_000 * (turns + 1), 1), np.int16)
        journal.entry(made_up(WOMAN, MAN, turns=turns), 0, audio=audio[:-24_000])
        return len(codec.to_msgpack(journal.entry(made_up(WOMAN, MAN, turns=turns + 1), 0, audio=audio)))

    assert size_after(600) < size_after(2) + 100


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 599), st.integers(0, 5)), min_size=1, max_size=5))
def test_entries_add_up_however_the_past_is_revised(steps):
    journal, parts = journal_for(Timeline()), []
    for turns, frame, reading in steps:
        timeline = made_up(WOMAN, MAN, turns=turns)
        timeline.voice_ids[:, frame : frame + 9] = 1
        timeline.readings[reading:] = [replace(shown, voice=0) for shown in timeline.readings[reading:]]
        parts.append(journal.entry(timeline, 0).part)
    joined = join_parts(parts)
    assert joined.readings == timeline.readings and np.array_equal(joined.voice_ids, timeline.voice_ids)
    np.testing.assert_allclose(joined.pitch_hz, timeline.pitch_hz, rtol=1e-3)


@pytest.mark.parametrize("ended", [False, True])
def test_audio_that_is_no_longer_to_be_kept_is_erased(library, ended):
    timeline = made_up(MAN)
    journal = journal_for(timeline)
    library.save_live([journal.entry(timeline, 96_000, audio=NOISE, ended=ended)])
    trace = library.flac(1)[5000:5032] if ended else NOISE[1000:1016].tobytes()
    assert trace in on_disk(library)
    saved = library.save_live([journal.entry(timeline, 96_000)])  # after the end, that is a rejoin
    assert not saved[journal.uid].audio_kept and trace not in on_disk(library)


def test_keep_late_in_a_call_saves_it_from_the_start(library):
    timeline = made_up(MAN)
    journal = journal_for(timeline)
    for audio in (NOISE[:100], None, NOISE[:500], NOISE[:900]):
        library.save_live([journal.entry(timeline, 900, audio=audio)])
    library.close()
    with Library(library.location) as later:
        wait_for(lambda: later.recover() or later.call(1))
        np.testing.assert_array_equal(kept_audio(later, 1), NOISE[:900])


def test_a_rejoined_call_stays_one_call_and_the_one_it_absorbed_leaves_no_trace(library):
    number = store(library, Label.UNCERTAIN, uid="first")
    library.review(number, note="rang back", supervisor=Answers(CHILD))
    absorbed = journal_for(made_up(MAN), line="Quayside")
    library.save_live([absorbed.entry(made_up(MAN), 96_000, audio=NOISE)])
    assert library.save_live([absorbed.withdrawal()]) == {}
    assert store(library, MAN, turns=9, uid="first", correction=WOMAN) == number
    call = library.call(number)
    assert (library.count(Query()), call.label, call.seconds, call.review.note) == (1, MAN, 27, "rang back")
    assert (call.review.operator.label, call.review.supervisor.label) == (WOMAN, CHILD)
    assert not [trace for trace in (b"Quayside", NOISE[1000:1016].tobytes()) if trace in on_disk(library)]


def test_a_late_keep_leaves_what_the_operator_has_since_said_in_review(library, man):
    number = store(library, MAN, uid="last", correction=WOMAN)
    store(library, MAN, uid="last")
    assert library.call(number).review.operator == Answers()
    library.review(number, operator=Answers(CHILD))
    for _ in range(2):
        store(library, MAN, uid="last", audio=man[:800])
    assert library.call(number).review.operator == Answers(CHILD) and library.flac(number)


def test_a_later_save_does_not_bring_back_a_deleted_call(library):
    library.delete([store(library, MAN, uid="gone")])
    timeline = made_up(MAN)
    assert library.save_live([journal_for(timeline, uid="gone").entry(timeline, 96_000, ended=True)]) == {}
    assert library.count(Query()) == 0


def test_a_failed_analysis_is_marked_and_keeps_all_its_audio(library, woman):
    timeline, audio = made_up(MAN, turns=1), pcm(woman)
    library.save_live([journal_for(timeline).entry(timeline, len(audio), failed=True, audio=audio, ended=True)])
    call = library.call(1)
    assert (call.analysis.failed, call.label, call.seconds) == (True, Label.UNCERTAIN, len(audio) / 8000)
    assert len(kept_audio(library, 1)) == len(audio)
