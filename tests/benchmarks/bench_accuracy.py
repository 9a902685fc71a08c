"""The acceptance set in ../shared/bench: its figures, each scorer alone, groups of voices, and live behaviour."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from engine.evaluation.resampling import mean_percent
from engine.model_file import open_model
from engine.results import result_line
from engine.schema.voices import ANSWERS, Label
from engine.signal.telephone import telephone_band
from engine.training import sounds
from engine.training.degrade import active_rms, frame_power
from engine.training.parties import years_of
from engine.units import FRAME_SAMPLES, RATE_HZ
from models.fusion import SCORERS
from tests.benchmarks.corpus import SPLIT
from tests.benchmarks.figure import Figure
from tests.calls import timeline_of
from tests.support import SHARED

ERROR_BARS = {"line": None, "mobile": None, "noisy": None, "short": None, "emotional": 2.5, "emergency": 4.5, "mean": 3}


def bench(*words):
    command = [sys.executable, SHARED / "bench" / "bench.py", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def scored(folder, lines):
    (folder / "ours.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return json.loads(bench("score", folder, folder / "ours.jsonl", "--json"))["ours"]


def acceptance(folder, rows):
    cells = scored(folder, [row["line"] for row in rows])
    for condition, bar in ERROR_BARS.items():
        cell, is_mean = cells[condition], condition == "mean"
        yield Figure(f"{condition}: error", cell["error"], "%", at_most=bar)
        yield Figure(f"{condition}: answered", cell["answered"], "%", at_least=88 if is_mean else None)
        yield Figure(f"{condition}: wrong", cell["wrong"], "%", at_most=1.5 if is_mean else None)
        yield Figure(f"{condition}: ece", cell["ece"], "%", at_most=3 if is_mean else None)
    women, men = cells["mean"]["error_female"], cells["mean"]["error_male"]
    yield Figure(f"ratio of errors (women {women}%, men {men}%)", max(women / men, men / women), "", at_most=1.5)
    yield Figure(
        "children shown as a child", cells["children"]["answered"] - cells["children"]["wrong"], "%", at_least=85
    )
    yield Figure("children shown as an adult", cells["children"]["wrong"], "%", at_most=5)
    yield Figure("nonspeech answered", cells["nonspeech"]["answered"], "%", at_most=1)
    for scorer in SCORERS:
        alone = scored(folder, [row["line"] | {"probabilities": row["line"]["votes"].get(scorer)} for row in rows])
        errors = ", ".join(f"{alone[condition]['error']:.1f}" for condition in ERROR_BARS)
        yield Figure(f"{scorer} alone ({errors}): mean error", alone["mean"]["error"], "%")


def age_band(age):
    years = years_of(age)
    return "unknown" if np.isnan(years) else ("15-19", "20-39", "40-59", "60+")[min(int(years) // 20, 3)]


def share(what, rows, marks, **bars):
    """With a 95% interval from draws of speakers."""
    estimate = mean_percent(np.array(marks, float), [row["speaker"] for row in rows])
    people = len({row["speaker"] for row in rows})
    return Figure(f"{what} ({people} speakers, {estimate.low:.0f} to {estimate.high:.0f})", estimate.value, "%", **bars)


def profile(rows):
    adults = [row for row in rows if row["condition"] in ERROR_BARS and row["condition"] != "short"]
    older = [row for row in adults if years_of(row["age"]) >= 60]
    younger = [row for row in adults if years_of(row["age"]) < 50]
    groups = [("60 and over", older, {"at_least": 45}), ("under 50", younger, {"at_most": 3})]
    corpora = sorted({row["corpus"] for row in older})
    groups += [(f"60 and over in {name}", [row for row in older if row["corpus"] == name], {}) for name in corpora]
    for label in ("female", "male"):
        groups += [
            (f"{name}, {label}", [row for row in own if row["label"] == label], {}) for name, own, _ in groups[:2]
        ]
    for name, own, bars in groups:
        yield share(f"sounds older, {name}", own, [row["line"]["age_group"] == "older" for row in own], **bars)
    for name, own, _ in groups[:2]:  # a few actors have half the clips
        people = {row["speaker"]: [] for row in own}
        for row in own:
            people[row["speaker"]].append(row["line"]["age_group"] == "older")
        rows_of_people, shares = [{"speaker": each} for each in people], list(map(np.mean, people.values()))
        yield share(f"sounds older, {name}, each speaker weighing the same", rows_of_people, shares)
    for corpus in ("emodb", "crema-d", None):
        for name, emotions, bars in (
            ("angry or frightened", ("anger", "fear"), {"at_least": 60}),
            ("calm", ("", "neutral", "boredom"), {"at_most": 5}),
        ):
            own = [row for row in adults if corpus in (None, row["corpus"]) and row["emotion"] in emotions]
            marks = [row["line"]["arousal"] == "raised" for row in own]
            yield share(f"raised, {name}, {corpus or 'all corpora'}", own, marks, **(bars if corpus == "emodb" else {}))


def groups(rows):
    errors = {}
    for row in rows:
        if row["condition"] in ERROR_BARS:
            odds = row["line"]["probabilities"]
            error = 0.5 if not odds else float((odds["female"] > odds["male"]) != (row["label"] == "female"))
            language = row["language"] if row["language"] in ("en", "de", "zh") else "other"
            for group in (
                f"age {age_band(row['age'])}",
                f"language {language}",
                f"emotion {row['emotion'] or 'none'}",
                f"corpus {row['corpus']}",
            ):
                errors.setdefault((group, row["label"]), []).append((row["speaker"], error))
    for (group, label), found in sorted(errors.items()):
        people, values = zip(*found, strict=True)
        yield Figure(f"error, {group}, {label} ({len(set(people))} speakers)", 100 * np.mean(values), "%")


def live(rows):
    delays, steady = [], []
    for row in (row for row in rows if row["condition"] == "line"):
        answers = [moment for moment in row["moments"] if moment.reading.label in ANSWERS]
        delays.append((answers[0].sample - row["onset"]) / RATE_HZ if answers else np.inf)
        steady.append(not {Label.FEMALE, Label.MALE} <= {moment.reading.label for moment in answers})
    yield Figure("median time from the start of speech to the first answer", np.median(delays), "s", at_most=0.7)
    yield Figure("line clips that never flip gender", 100 * np.mean(steady), "%", at_least=98)


def line_sounds(model):
    with (SHARED / "corpus" / "noise.csv").open(newline="") as file:
        side = "test" if SPLIT == "test" else "train"
        tunes = [row["file"] for row in csv.DictReader(file) if (row["category"], row["split"]) == ("music", side)]
    recorded = np.concatenate([soundfile.read(SHARED / "corpus" / tune, dtype="float32")[0] for tune in tunes])
    rng, count = np.random.default_rng(10**6), 5 * RATE_HZ
    kinds = {
        f"synthetic {sound.__name__}": [sound(count, rng) for _ in range(100)]
        for sound in (sounds.tones, sounds.hum, sounds.music)
    }
    kinds["recorded music"] = np.array_split(recorded, len(recorded) // count)
    for name, pieces in kinds.items():
        on_line = (0.05 * band / active_rms(band) for band in map(telephone_band, pieces))
        answered = [any(m.reading.label in ANSWERS for m in timeline_of(piece, model).readings) for piece in on_line]
        yield Figure(f"{name} ({len(pieces)} pieces) answered at any moment", 100 * np.mean(answered), "%", at_most=1)


def measure():
    model = open_model()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bench("render", folder, "--split", SPLIT)
        with (folder / "truth.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        for row in rows:
            samples = soundfile.read(folder / "audio" / row["file"], dtype="float32")[0]
            timeline, power = timeline_of(samples, model), frame_power(samples)
            row["onset"] = FRAME_SAMPLES * np.argmax(power > np.percentile(power, 95) / 30)
            row["moments"], row["line"] = timeline.readings, result_line(row["file"], timeline.result(), model.version)
        yield from acceptance(folder, rows)
    yield from groups(rows)
    yield from profile(rows)
    yield from live(rows)
    yield from line_sounds(model)
