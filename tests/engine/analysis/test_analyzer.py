from functools import cache

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

import resources
from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.encoder_budget import Load
from engine.analysis.offline import analyze_blocks, pieces_in, read_span
from engine.analysis.pieces import total_evidence
from engine.analysis.reading import read
from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, CallSetup, Label, Reason, Role, Sides
from engine.training import sounds, vocal_sounds
from engine.units import RATE_HZ
from models.encoder import Encoder
from tests.calls import conversation, timeline_of
from tests.support import speech

DEMO = resources.FOLDER / "demo"


@cache
def analysed_whole(model, rate_hz, mixed):
    samples = soxr.resample(conversation(speech("woman"), speech("man"), turns=3), RATE_HZ, rate_hz)
    samples = samples.sum(axis=1, keepdims=True) if mixed else samples
    return samples, timeline_of(samples, model, rate_hz)


@settings(max_examples=20)
@given(st.sampled_from([8000, 44100]), st.booleans(), st.integers(0, 2**16), st.integers(1, 200))
def test_any_cutting_into_blocks_gives_the_same_result(model, rate_hz, mixed, seed, cuts):
    samples, whole = analysed_whole(model, rate_hz, mixed)
    blocks = np.split(samples, np.sort(np.random.default_rng(seed).integers(len(samples), size=cuts)))
    cut = analyze_blocks(blocks, model, CallSetup(rate_hz, samples.shape[1]))

    np.testing.assert_array_equal(cut.voice_ids, whole.voice_ids)
    np.testing.assert_allclose(cut.pitch_hz, whole.pitch_hz, rtol=1e-3)
    assert len(whole.readings) > 3
    for ours, theirs in zip(cut.readings, whole.readings, strict=True):
        assert (ours.sample, ours.voice, ours.reading.label) == (theirs.sample, theirs.voice, theirs.reading.label)
        assert ours.reading.probabilities == pytest.approx(theirs.reading.probabilities, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "label"), [("woman", "female"), ("other_woman", "female"), ("man", "male"), ("other_man", "male")]
)
def test_a_clear_voice_is_read_soon_and_steadily(model, name, label):
    moments = timeline_of(speech(name), model).readings
    answers = [moment for moment in moments if moment.reading.label in ANSWERS]
    assert moments[0].reading.label is Label.LISTENING
    assert {moment.reading.label for moment in answers} == {moments[-1].reading.label} == {label}
    assert answers[0].reading.speech_seconds < 2
    assert [vote.scorer for vote in answers[0].reading.votes] == ["pitch", "ivector", "network"], "it did not wait"
    assert [vote.scorer for vote in answers[-1].reading.votes] == ["pitch", "ivector", "network", "encoder"]
    assert all(vote.share > 0 for vote in answers[-1].reading.votes)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 0.003,
        lambda x: x * 32768,
        lambda x: x + 0.3,
        lambda x: np.stack([0 * x, x], axis=1),
        lambda x: np.stack([x, -x], axis=1),
        lambda x: np.stack([x, 0.5 * x], axis=1),
        lambda x: np.stack([0.1 * x, x], axis=1),
        lambda x: np.where(np.arange(len(x)) == 100, np.nan, x),
    ],
    ids=["quiet", "unscaled", "offset", "one of two", "opposite phase", "duplicate", "faint duplicate", "nan"],
)
def test_how_it_was_recorded_does_not_matter(model, man, change):
    plain, changed = timeline_of(man, model).result(), timeline_of(change(man), model).result()
    assert len(changed.voices) == 1
    assert changed.reading.label == plain.reading.label
    assert changed.reading.probabilities == pytest.approx(plain.reading.probabilities, abs=0.02)


@pytest.mark.parametrize("sound", [sounds.hiss, sounds.hum, sounds.siren, sounds.tones, sounds.music])
def test_other_sounds_are_never_labelled(model, sound):
    for seed in range(3):
        timeline = timeline_of(0.05 * sound(10 * RATE_HZ, np.random.default_rng(seed)), model)
        assert not any(moment.reading.label in ANSWERS for moment in timeline.readings)


@pytest.mark.parametrize("count", [0, 1, 639, 20_000])
def test_silence_of_any_length_has_no_speech(model, count):
    reading = timeline_of(np.zeros(count, np.float32), model).result().reading
    assert (reading.label, reading.probabilities) == (Label.NO_SPEECH, None)


def test_exact_zeros_show_no_audio_until_there_is_some(model, woman):
    analyzer, timeline = CallAnalyzer(model, CallSetup(RATE_HZ)), Timeline()
    timeline.apply(analyzer.push(np.zeros(2 * RATE_HZ, np.float32)))
    assert timeline.shown.reading.label is Label.NO_AUDIO
    timeline.apply(analyzer.push(np.concatenate([woman, np.zeros(2 * RATE_HZ, np.float32)])))
    assert timeline.shown.reading.label is Label.FEMALE


def test_one_syllable_is_uncertain_for_too_little_speech(model, woman):
    reading = read_span(woman[: RATE_HZ * 3 // 10], RATE_HZ, model)
    assert (reading.label, reading.reason) == (Label.UNCERTAIN, Reason.TOO_LITTLE_SPEECH)


def test_minutes_of_speech_add_no_confidence(model, woman, man):
    ambiguous = total_evidence(pieces_in(np.concatenate([woman, man, woman, man]), RATE_HZ, model))
    minutes = sum([ambiguous] * 15, ambiguous)
    assert minutes.seconds > 300
    assert read(minutes, model).probabilities == pytest.approx(read(ambiguous, model).probabilities, abs=1e-3)


@pytest.mark.parametrize("sound", [vocal_sounds.moan, vocal_sounds.laugh, vocal_sounds.cough])
def test_sounds_of_the_voice_that_are_not_words_get_no_answer(model, woman, man, sound):
    for seed, voice in enumerate([woman, man] * 2):
        samples = np.pad(sound(voice, np.random.default_rng(seed)), RATE_HZ // 2)
        assert timeline_of(0.3 * samples / np.abs(samples).max(), model).result().reading.label not in ANSWERS


def test_a_long_call_rests_the_encoder_and_still_notices_a_handover(model, woman, man, monkeypatch):
    heard, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, mel: heard.append(len(mel) / 100) or encode(self, mel))
    timeline = timeline_of(np.concatenate([np.resize(woman, 100 * RATE_HZ), man]), model, sides=Sides.CALLER_ONLY)
    assert 25 < sum(heard) < 35
    assert [voice.reading.label for voice in timeline.voices] == [Label.FEMALE, Label.MALE]
    assert timeline.readings[-2].reading.label is Label.MALE


def test_in_a_hurry_the_encoder_hears_little_and_a_handover_is_still_read(model, woman, man, monkeypatch):
    heard, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, mel: heard.append(len(mel) / 100) or encode(self, mel))
    analyzer = CallAnalyzer(model, CallSetup(RATE_HZ, sides=Sides.CALLER_ONLY))
    analyzer.load = Load.FULL
    analyzer.push(np.concatenate([woman, man]))
    assert [voice.reading.label for voice in analyzer.finish().voices] == [Label.FEMALE, Label.MALE]
    assert sum(heard) < 9


def test_under_load_a_known_operator_is_followed_by_level_and_the_caller_reads_the_same(model, woman, man):
    talk, setup = conversation(woman, man, turns=8), CallSetup(RATE_HZ, 2, caller_channel=1)
    timelines = []
    for load in (Load.LIGHT, Load.FULL):
        analyzer, timeline = CallAnalyzer(model, setup), Timeline(2)
        analyzer.load = load
        for first in range(0, len(talk), 4000):
            timeline.apply(analyzer.push(talk[first : first + 4000]))
        timeline.apply(analyzer.finish())
        timelines.append(timeline)
        assert [(each.role, each.reading.label) for each in timeline.voices] == [
            (Role.OPERATOR, Label.FEMALE),
            (Role.CALLER, Label.MALE),
        ]
    light, full = timelines
    assert np.isnan(full.pitch_hz[0, 200:]).all() and not np.isnan(light.pitch_hz[0, 200:]).all()
    np.testing.assert_allclose(full.pitch_hz[1], light.pitch_hz[1], atol=0.01)
    assert np.mean((full.voice_ids[0] >= 0) == (light.voice_ids[0] >= 0)) > 0.85
