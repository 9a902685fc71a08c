"""The profile, the words and the supervisor's filters in the library, and in what is exported from it."""

import json
import re
from datetime import datetime, time, timedelta

import numpy as np
import pytest
import soundfile

from app.cli import main
from engine.exports.formats import FORMATS, export
from engine.library import Library
from engine.results import result_line
from engine.schema.profile import Profile
from engine.schema.queries import Query, Retention
from engine.schema.record import Answers
from engine.schema.roles import shown_with_roles, swap_statements
from engine.schema.voices import AgeGroup, Arousal, Label
from tests.review_support import (
    NOON,
    answer,
    bundle_of,
    heard_in,
    import_paths,
    journal_for,
    made_up,
    on_disk,
    pcm,
    save,
    store,
)

WOMAN, MAN, CHILD = Label.FEMALE, Label.MALE, Label.CHILD
RAISED = {"arousal": Arousal.RAISED, "arousal_level": 0.875}
SOUND = np.zeros(800)


def found(library, text="", **filters):
    return library.find(Query(text, descending=False, **filters)).tolist()


def aroused(library, number):
    """The voices of which anything is stored."""
    timeline, result = library.timeline(number), library.call(number).analysis.result
    pairs = [(each.voice, each.reading) for each in (*timeline.readings, result)]
    pairs += [(voice.id, voice.reading) for voice in (*timeline.voices, *result.voices)]
    return {voice for voice, reading in pairs if reading.arousal or reading.arousal_level is not None}


def test_only_a_known_callers_arousal_is_stored(library):
    assert aroused(library, store(library, WOMAN, MAN, **RAISED)) == {1}
    assert aroused(library, store(library, WOMAN, MAN, unclear=True, **RAISED)) == set()
    assert aroused(library, store(library, WOMAN, unclear=True, **RAISED)) == set()


def test_a_result_line_has_no_arousal_for_a_voice_that_may_be_the_operators():
    line = result_line("a", made_up(WOMAN, MAN, unclear=True, **RAISED).result(), "v1")
    assert "raised" not in json.dumps(line)
    assert result_line("a", made_up(WOMAN, unclear=True, **RAISED).result(), "v1")["arousal"] == "raised"


def test_a_swap_erases_the_new_operators_arousal_from_disk_and_exports(library, tmp_path):
    number = store(library, WOMAN, MAN, audio=SOUND, language="es", **RAISED)
    assert library.call(number).profile == Profile(None, Arousal.RAISED, ("es",)) and b"raised" in on_disk(library)
    answer(library, number, WOMAN, swap=True)
    assert library.call(number).profile == Profile(None, None, ("en",))
    assert aroused(library, number) == set() and b"raised" not in on_disk(library)
    for name in FORMATS.keys() - {"report"}:
        export(library, name, [number], tmp_path / name, overwrite=False)
        assert not re.search(b"raised|distress|0.875", (tmp_path / name).read_bytes()), name


def test_an_operators_swap_hides_arousal_live_and_none_is_saved_before_the_end(library):
    timeline = made_up(WOMAN, MAN, **RAISED)
    swapped, journal = swap_statements(timeline.voices, timeline.turns()), journal_for(timeline)
    assert shown_with_roles(timeline, swapped)[1][1].reading.arousal_level is None
    library.save_live([journal.entry(timeline, 96_000)])
    interrupted = library.running.as_interrupted(journal.uid)
    assert interrupted.part == interrupted.part.with_arousal_of(())
    saved = library.save_live([journal.entry(timeline, 96_000, Answers(roles=swapped), ended=True)])
    assert aroused(library, saved[journal.uid].id) == {0}


def test_words_are_stored_only_with_the_audio_and_go_with_it(library):
    timeline = made_up(WOMAN)
    journal, heard = journal_for(timeline), heard_in(timeline, "twelve Kingswalk", "pl")
    for audio, ended, stored in (
        (pcm(SOUND), False, False),
        (None, True, False),
        (pcm(SOUND), True, True),
        (None, True, False),
    ):
        library.save_live([journal.entry(timeline, 96_000, audio=audio, ended=ended, transcript=heard)])
        assert (b"ingswalk" in on_disk(library)) is stored is bool(found(library, "kingswalk"))
    assert library.call(1).profile.language == "pl"


def test_words_travel_in_bundles_and_expire_with_the_audio(library, model, tmp_path):
    number = store(library, WOMAN, audio=SOUND, says="twelve Kingswalk", language="pl", marks={"incident": "F-2041"})
    bundle = bundle_of(library, tmp_path / "a.callerscope")
    with Library(tmp_path / "other.sqlite") as other:
        import_paths(other, model, bundle)
        assert found(other, "f-2041 kingswalk") == [1]
        assert other.transcript(other.call(1)) == library.transcript(library.call(number))
    library.set_retention(Retention(audio_days=1))
    library.upkeep()
    import_paths(library, model, bundle)
    assert not library.call(number).has_words and b"ingswalk" not in on_disk(library)


def test_people_correct_each_label(library):
    number = store(library, WOMAN, language="es", age_group=AgeGroup.OLDER, **RAISED)
    assert found(library, age_group=AgeGroup.OLDER, arousal=Arousal.RAISED, language="es") == [number]
    library.review(number, operator=Answers(language="pt", arousal=Arousal.CALM), supervisor=Answers(language="gl"))
    assert found(library, age_group=AgeGroup.OLDER, arousal=Arousal.CALM, language="gl") == [number]
    library.review(number, supervisor=Answers(CHILD, language="und"))
    assert library.call(number).profile == Profile(AgeGroup.CHILD, Arousal.CALM, ())
    assert library.statistics(Query()).corrected_profiles == {True: 1}
    assert {"language stated", "distress stated"} <= {entry.action for entry in library.audit(number)}


def test_filters_and_totals_use_the_answer_that_stands(library):
    def at(hour):
        return datetime(2024, 3, 5, hour).astimezone()

    child = store(library, WOMAN, correction=CHILD, at=at(3), line="Desk 2", turns=1)
    swapped, plain = store(library, WOMAN, MAN, at=at(12)), store(library, MAN, at=at(23))
    answer(library, swapped, swap=True, note="like 1")
    assert [found(library, label=label) for label in (CHILD, WOMAN, MAN)] == [[child], [swapped], [plain]]
    assert library.statistics(Query()).labels == {CHILD: 1, WOMAN: 1, MAN: 1}
    assert found(library, desk="Desk 2") == found(library, below_seconds=10) == [child]
    assert found(library, from_time=time(22), before_time=time(6)) == [child, plain]
    assert found(library, from_time=time(12), before_time=time(23), least_seconds=10) == [swapped]
    assert library.find(Query("1")).tolist() == [child, swapped] and found(library, "#3") == [plain]


def test_a_few_old_files_do_not_flatten_the_chart(library):
    for days in (*range(10), 9000, 9001, 5000):
        store(library, MAN, at=NOON - timedelta(days), turns=1)
    period, bars = library.statistics(Query()).over_time()
    assert (period, len(bars), bars[0]) == ("day", 11, ("Earlier", {MAN: 3}))


def test_words_are_exported_as_a_draft_and_stay_text(library, tmp_path):
    number = store(library, WOMAN, MAN, turns=2, audio=SOUND, says="<b> --> maybe", language="es")
    for name in ("srt", "vtt", "page", "jsonl", "csv"):
        export(library, name, [number], tmp_path / name, overwrite=False)
    srt, vtt, page, line, table = (
        (tmp_path / name).read_text("utf-8-sig") for name in ("srt", "vtt", "page", "jsonl", "csv")
    )
    assert srt.endswith("\n\n2\n00:00:03,000 --> 00:00:05,000\nCaller: (b) --) <i>maybe</i>\n\n")
    assert vtt.endswith("\n\n00:00:03.000 --> 00:00:05.000\n<v Caller>&lt;b&gt; --&gt; <i>maybe</i>\n\n")
    assert ">&lt;b&gt; --&gt;<i> maybe</i></td>" in page and "Spanish" in page
    assert all("draft" in text for text in (srt, vtt, page))
    said = {"start": 3, "end": 5, "voice": 1, "text": "<b> --> maybe", "unsure": ["maybe"]}
    assert (json.loads(line)["language"], json.loads(line)["words"][1]) == ("es", said)
    assert table.splitlines()[1].replace(";", ",").endswith(",male,,,es,")


@pytest.mark.parametrize(("span", "frames"), [([], slice(None)), (["--span", "0.5-1.25"], slice(8000, 20_000))])
def test_audio_is_saved_sample_for_sample_and_audited(library, model, tmp_path, span, frames):
    samples = np.random.default_rng(0).integers(-9000, 9000, (32_000, 2), dtype=np.int16)
    import_paths(library, model, save(tmp_path / "a.flac", samples, 16_000))
    assert main(["export", str(tmp_path / "out.wav"), "--library", str(library.location), *span]) == 0
    saved, rate_hz = soundfile.read(tmp_path / "out.wav", dtype="int16")
    assert rate_hz == 16_000 and np.array_equal(saved, samples[frames])
    entry = library.audit(1)[0]
    assert entry.action == "audio saved" and entry.detail.startswith("0:00.50 to 0:01.25" if span else "all of it")


def test_the_report_has_the_calls_in_the_filter(library, tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    store(library, WOMAN, correction=CHILD, line="$Desk^$ 東", language="es")
    store(library, CHILD, line="Desk 2")
    store(library, MAN, line="Left out")
    texts, write = [], Figure.text
    monkeypatch.setattr(Figure, "text", lambda *given, **style: texts.append(given[3]) or write(*given, **style))
    assert main(["export", str(tmp_path / "a.pdf"), "--library", str(library.location), "--reading", "child"]) == 0
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert {"$Desk^$ 東", "Desk 2", "Spanish", "1 of 1 reviewed", "Calls by hour of the day"} <= set(texts)
    assert "Left out" not in texts and any("answer: child" in text for text in texts)
