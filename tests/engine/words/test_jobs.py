"""What Whisper is asked, and whose its answers are. None of this needs the extra."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from engine.schema.languages import LANGUAGES, language_codes
from engine.schema.timeline import NO_VOICE, UNPLACED, Timeline
from engine.schema.voices import Label, Turn
from engine.schema.words import LanguageSample, captions, languages_of
from engine.units import FRAME_SAMPLES, RATE_HZ, to_frames
from engine.words.jobs import JobPlanner, LanguageJob, WordsJob
from tests.review_support import heard_in, made_up

WOMAN, MAN = Label.FEMALE, Label.MALE


def planned(timeline, step_frames, planner=None):
    """Each job, with the time at which it came."""
    planner, jobs = planner or JobPlanner(words=True), []
    for stop in [*range(step_frames, timeline.frame_count, step_frames), timeline.frame_count]:
        arrays = (each[:, :stop] for each in (timeline.pitch_hz, timeline.level_db, timeline.voice_ids))
        so_far, audio = Timeline.restore(*arrays, [], timeline.voices), np.zeros((stop * FRAME_SAMPLES, 1), np.int16)
        found = planner.jobs(so_far, so_far.turns(), audio, stop == timeline.frame_count)
        jobs += ((so_far.seconds, job) for job in found)
    return jobs


def spans(jobs):
    return [(job.start_sample, job.start_sample + len(job.audio)) for _, job in jobs if isinstance(job, WordsJob)]


def test_each_turn_is_transcribed_once_and_soon_after_it_ends():
    timeline = made_up(WOMAN, MAN, turns=6)
    live = planned(timeline, 4)
    assert spans(live) == spans(planned(timeline, 10**6))
    for (at, job), turn in zip([e for e in live if isinstance(e[1], WordsJob)], timeline.turns(), strict=True):
        assert job.voice == turn.voice and 0 < at - turn.end_sample / RATE_HZ < 0.8


def test_a_language_is_asked_of_one_voices_speech_early_and_only_a_few_times():
    timeline = made_up(WOMAN, MAN, turns=60)
    asked = [(at, job) for at, job in planned(timeline, 8) if isinstance(job, LanguageJob)]
    assert asked[0][0] <= 2.1 and len(asked) <= 12
    margins = []
    for _, job in asked:
        heard = np.concatenate([timeline.voice_ids[0, a // FRAME_SAMPLES : b // FRAME_SAMPLES] for a, b in job.spans])
        assert len(set(heard)) == 1 and len(heard) * FRAME_SAMPLES <= 8 * RATE_HZ
        margins.append((len(job.audio) - len(heard) * FRAME_SAMPLES) / len(job.spans) / RATE_HZ)
    assert min(margins) >= 0 and 0.16 < max(margins) <= 0.32


def test_a_long_turn_is_cut_where_it_is_quiet_and_none_of_it_is_lost():
    timeline = made_up(WOMAN, turns=12)
    timeline.voice_ids[:], timeline.level_db[0, to_frames(7) : to_frames(7.2)] = 0, -70
    parts = spans(planned(timeline, 8))
    assert parts[0][0] == 0 and 7 < parts[0][1] / RATE_HZ < 7.2 and parts[-1][1] == 36 * RATE_HZ
    assert all(a[1] == b[0] for a, b in pairwise(parts)) and max(b - a for a, b in parts) <= 10 * RATE_HZ


def test_only_the_parties_speech_is_heard_even_if_it_is_placed_late():
    timeline, planner = made_up(WOMAN, turns=3), JobPlanner(words=True)
    first_turn = timeline.voice_ids[0, : to_frames(2)]
    for nobody in (UNPLACED, 7, NO_VOICE):
        first_turn[:] = nobody
        assert all(job.start_sample > 2 * RATE_HZ for _, job in planned(timeline, 10**6, planner))
    first_turn[:] = 0
    assert [start for start, _ in spans(planned(timeline, 10**6, planner))] == [0]


def test_words_and_language_follow_the_speech_to_another_voice():
    timeline = made_up(WOMAN, MAN)
    heard, turns = heard_in(timeline, "one two", "es"), timeline.turns()
    moved = [replace(turn, voice=5 - turn.voice) for turn in turns[:3]]
    assert [(caption.voice, caption.text) for caption in captions(heard.phrases, moved)] == [
        (5, "one two"),
        (4, "one two"),
        (5, "one two"),
    ]
    assert [languages_of(voice, heard.languages, moved) for voice in (5, 4, 1)] == [("en",), ("es",), ()]
    assert len(heard.before(4 * RATE_HZ).phrases) == 2 and len(heard.before(4 * RATE_HZ).languages) == 1


@pytest.mark.parametrize(
    ("probabilities", "shown"),
    [({"es": 0.9, "ca": 0.05}, ("es",)), ({"es": 0.4, "ca": 0.5}, ("ca", "es")), ({"es": 0.6, "ca": 0.1}, ())],
)
def test_a_language_is_named_when_sure_and_two_when_close(probabilities, shown):
    early, whole = LanguageSample(0, ((0, 900),), {"en": 1}), LanguageSample(0, ((0, 40_000),), probabilities)
    assert languages_of(0, [early, whole], [Turn(0, 0, 0, 40_000)]) == shown
    assert languages_of(0, [replace(whole, spans=((0, 16_000),))], [Turn(0, 0, 0, 40_000)]) != ("es",)


def test_languages_are_given_by_name_or_code():
    assert language_codes(" english, ES;haitian creole, pl de,") == ("en", "es", "ht", "pl", "de")
    assert len(LANGUAGES) == 100
    with pytest.raises(ValueError, match="Klingon"):
        language_codes("en, Klingon")
