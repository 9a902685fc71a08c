"""The fitting of age and arousal, on made-up features whose meaning is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine.analysis.offline import pieces_in
from engine.analysis.pieces import total_evidence
from engine.analysis.profile import with_arousal as reading_with_arousal
from engine.analysis.reading import read
from engine.schema.voices import AgeGroup
from engine.training import profile
from engine.training.degrade import Degrader, Surroundings
from engine.training.examples import Spoken
from engine.training.manifest import Clip
from engine.training.profile import Hearing, with_age, with_arousal
from engine.units import RATE_HZ
from models.heads import traits_of

VOICE, EQUIPMENT, FEATURES = 0, 1, 6


def hearings(marked, plain):
    """One feature tells the `marked` speakers from the rest. Another tells the corpus that has most of them."""
    rng, heard = np.random.default_rng(0), []
    for number in range(1200):
        special, woman = rng.random(2) < 0.5
        is_marked = rng.random() < (0.8 if special else 0.15)
        features = rng.normal(size=FEATURES)
        features[[VOICE, EQUIPMENT]] += 3 * is_marked, 8 * special
        facts = {"corpus": str(special), **(marked if is_marked else plain)}
        clip = Clip(Path(), "female" if woman else "male", str(number), ("train", "dev")[number % 2], **facts)
        heard.append(
            Hearing(clip, 3.0, features, rng.normal(35 + 20 * is_marked, 5), np.array([1, *rng.normal(size=2)]))
        )
    return heard


def test_few_young_voices_sound_older_however_much_one_of_them_says(model):
    heard = hearings({"age": "70"}, {"age": "twenties"})
    young = np.array([each.years for each in heard if each.clip.age == "twenties"])
    talker = Clip(Path(), "male", "talker", "dev", age="30")
    most_adult, least_older = with_age(model.profile, heard + [replace(heard[0], clip=talker, years=90)] * 200).years
    assert 0.01 < (young > least_older).mean() < 0.06 and most_adult <= least_older


def test_arousal_is_learnt_from_the_voice_and_not_from_the_corpus(model):
    heard = hearings({"emotion": "anger"}, {"emotion": "neutral"})
    fitted = with_arousal(model.profile, heard)
    probe = fitted.probe[:, 0]
    assert probe[VOICE] > 5 * abs(probe[EQUIPMENT])
    odds = np.array([each.arousal_cues @ fitted.arousal_weights[1] + each.features @ probe for each in heard])
    shown, angry = 1 / (1 + np.exp(-odds)) > fitted.arousal_bounds[1, 1], np.array([e.clip.aroused for e in heard])
    assert shown[angry].mean() > 0.7 and shown[~angry].mean() < 0.05


def test_with_too_few_examples_no_adults_age_is_shown_and_arousal_stays_as_it_was(model, woman):
    evidence = total_evidence(pieces_in(woman[:32_000], RATE_HZ, model))
    few = hearings({"age": "70", "emotion": "anger"}, {"age": "25"})[:30]
    for heard in ([], few):
        assert with_arousal(model.profile, heard) is model.profile
        assert read(evidence, replace(model, profile=with_age(model.profile, heard))).age_group is None
    sure = replace(model, profile=replace(model.profile, years=np.array([np.inf, np.inf])))
    assert read(evidence, sure).age_group is AgeGroup.ADULT


def test_the_probe_is_fitted_on_what_it_will_hear_in_a_call(model, woman, monkeypatch):
    monkeypatch.setattr(profile, "_AS_RECORDED_SHARE", 1)
    spoken = Spoken(Clip(Path(), "female", "a", "train", age="30"), woman[:16_000])
    (heard,) = profile._hear([[spoken]], Degrader(Surroundings(), []), model, range(1))
    in_a_call = traits_of(total_evidence(pieces_in(spoken.samples, RATE_HZ, model)).head_sums[None]).probed[0]
    assert in_a_call.any() and heard.features @ model.profile.probe == pytest.approx(in_a_call, abs=1e-3)


def test_a_syllable_that_the_encoder_heard_decides_neither_age_nor_arousal(model, woman):
    heard = total_evidence(pieces_in(woman[:32_000], RATE_HZ, model))
    sampled = replace(heard, encoded_seconds=0.3)
    unheard = replace(heard, head_sums=0 * heard.head_sums, encoded_seconds=0.0)
    levels = [reading_with_arousal(read(heard, model), each, model).arousal_level for each in (sampled, unheard, heard)]
    assert levels[0] == levels[1] != levels[2]
    always = replace(model, profile=replace(model.profile, years=np.array([-np.inf, -np.inf])))
    assert [read(each, always).age_group for each in (sampled, heard)] == [None, AgeGroup.OLDER]
