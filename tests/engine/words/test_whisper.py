"""The real path, with the smallest Whisper."""

import json
import os
import queue
import subprocess
import sys

import numpy as np
import psutil
import pytest

from app.cli import main
from engine.schema.languages import LANGUAGES
from engine.schema.queries import Query
from engine.schema.voices import Sides
from engine.schema.words import TranscriptChanged, Word, WordsOptions, captions, languages_of, text_of
from engine.units import RATE_HZ
from engine.words import installed, worker
from engine.words.jobs import LanguageJob, WordsJob
from tests.calls import conversation, timeline_of
from tests.review_support import pcm, save
from tests.support import ROOT

WORDS = WordsOptions(words=True)
OFFLINE = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit("network"))
sys.modules["torch"] = sys.modules["transformers"] = None
from app.cli import main
sys.exit(main())
"""


def test_analyze_gives_language_and_words_with_no_network_and_leaves_nothing(
    whisper, woman, man, tmp_path, private_home
):
    path = save(tmp_path / "a.wav", conversation(woman, man, turn_seconds=4, turns=2))
    before = set(private_home.rglob("*"))
    environment = {name: value for name, value in os.environ.items() if name != "CI" and "TELEMETRY" not in name}
    command = [sys.executable, "-c", OFFLINE, "analyze", path, "--words", "--caller-channel", "2", "--format", "jsonl"]
    line = json.loads(subprocess.run(command, cwd=ROOT, env=environment, check=True, capture_output=True).stdout)
    assert (line["language"], line["language_candidates"]) == ("en", ["en"]) and {"age_group", "arousal"} <= set(line)
    callers = [each for each in line["words"] if each["voice"] == line["voice"]]
    assert "corner shop" in callers[0]["text"].lower() and 4.2 < callers[0]["start"] < callers[-1]["end"] < 8.8
    assert set(private_home.rglob("*")) == before


def test_import_stores_words_and_a_plain_second_analysis_keeps_them(whisper, library, woman, man, tmp_path):
    save(tmp_path / "in" / "a.wav", woman[:40_000])
    save(tmp_path / "in" / "b.wav", np.random.default_rng(0).normal(0, 0.05, 24_000))
    common = ["import", str(tmp_path / "in"), "--library", str(library.location), "--sides", "caller-only"]
    for more in (["--words", "--jobs", "2"], ["--again", "--jobs", "1"]):
        assert main([*common, *more]) == 0
        assert library.find(Query("CORNER shop")).tolist() == library.find(Query(language="en")).tolist() == [1]
        assert library.transcript(library.call(2)).phrases == ()


def test_whisper_itself_takes_no_words_from_silence_or_hiss(tiny_folder):
    from engine.words.whisper import Whisper

    loaded, hiss = Whisper(tiny_folder), np.random.default_rng(0).normal(0, 900, 3 * RATE_HZ)
    for sound in (0 * hiss, hiss):
        assert loaded.do(WordsJob(0, 0, sound.astype(np.int16), 0), WORDS) is None


def test_every_language_that_whisper_names_has_a_name(tiny_folder):
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    assert set(_LANGUAGE_CODES) ^ set(LANGUAGES) == {"jw", "jv"}


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Help " + "I don't know. " * 9 + "Bye", "Help I don't know. Bye"),
        ("go " * 30, "go"),
        ("call 10000000 hahahahahahaha", "call 10000000"),
        ("it is 5 5 5 0 0 0 0, no no no", "it is 5 5 5 0 0 0 0, no no no"),
    ],
)
def test_loops_are_cut_and_true_repeats_are_not(said, kept):
    pytest.importorskip("faster_whisper")
    from engine.words.whisper import without_loops

    assert text_of(without_loops([Word(f" {text}", 0, 0) for text in said.split()])) == kept


def test_a_folder_installs_and_a_bad_one_changes_nothing(tiny_folder, tmp_path, capsys):
    assert main(["words"]) == 1
    assert main(["words", "install", "--from", str(tiny_folder)]) == 0
    assert main(["words", "install", "--from", str(tmp_path)]) == 1
    assert "lacks config.json" in capsys.readouterr().err
    for name in ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    assert main(["words", "install", "--from", str(tmp_path)]) == 1
    assert installed.installed_model() == "whisper-tiny" and len(list(installed.model_folder().parent.iterdir())) == 1
    assert main(["words", "remove"]) == 0 and installed.installed_model() is None


def test_without_a_model_words_are_refused_and_the_rest_works(capsys):
    path = str(ROOT / "tests" / "speech" / "man.opus")
    assert main(["analyze", path, "--language"]) == 1
    assert "words install" in capsys.readouterr().err
    assert main(["analyze", path, "--format", "jsonl"]) == 0
    line = json.loads(capsys.readouterr().out)
    assert (line["language"], line["words"]) == (None, None)
    events = queue.Queue()
    words = worker.WordsWorker(WORDS, events.put)
    assert "not installed" in events.get().problem
    words.close()


@pytest.mark.skipif(sys.platform == "win32", reason="priorities are classes there")
@pytest.mark.real_priority
def test_the_worker_takes_the_open_call_first_says_when_behind_and_outlives_a_crash(whisper, model, woman, monkeypatch):
    monkeypatch.setattr(worker, "BEHIND_SECONDS", 0)
    audio, events = woman[:40_000], queue.Queue()
    timeline, words = timeline_of(audio, model, sides=Sides.CALLER_ONLY), worker.WordsWorker(WORDS, events.put)
    try:
        words.put_first(["open"])
        for key in ("other", "forgotten", "open"):
            words.follow(key, timeline, pcm(audio), ended=True)
        words.forget("forgotten")
        seen = [events.get()]
        while words.busy_with("other") or getattr(seen[-1], "behind", True):
            seen.append(events.get())
        changes = [event for event in seen if isinstance(event, TranscriptChanged)]
        keys = [event.key for event in changes]
        assert keys == sorted(keys) and set(keys) == {"open", "other"}
        assert any("other" in getattr(event, "behind", ()) for event in seen)
        heard, turns = changes[-1].transcript, timeline.turns()
        assert "corner shop" in captions(heard.phrases, turns)[0].text.lower()
        assert languages_of(turns[0].voice, heard.languages, turns) == ("en",)

        child = psutil.Process(words._child.pid)
        assert child.nice() == 19
        child.kill()
        words.follow("next", timeline, pcm(audio), ended=True)
        while not getattr(heard := getattr(events.get(), "transcript", None), "phrases", None):
            pass
        assert heard.incomplete and not changes[-1].transcript.incomplete
    finally:
        words.close()
    assert words._child.pid is None


def test_a_language_that_whisper_overlooks_is_favoured_and_one_it_falls_back_on_is_not(tiny_folder, monkeypatch):
    from engine.words.whisper import Whisper

    loaded, even = Whisper(tiny_folder), dict.fromkeys(LANGUAGES, 0.0) | dict.fromkeys(("es", "ca", "so", "la"), 0.25)
    monkeypatch.setattr(loaded, "_languages", lambda _: dict(even))
    job = LanguageJob(0, ((0, 7 * RATE_HZ),), np.zeros(9 * RATE_HZ, np.int16))  # its margins overfill the window
    assert list(loaded.do(job, WORDS).probabilities) == ["ca", "so", "es", "la"]
    assert list(loaded.do(job, WordsOptions(expected_languages=("es",))).probabilities) == ["ca", "es", "so", "la"]
