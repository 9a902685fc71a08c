"""The caller's language on the acceptance set's `line` clips, with the installed Whisper and default settings."""

import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from engine.schema.languages import LANGUAGES
from tests.benchmarks.bench_accuracy import bench
from tests.benchmarks.corpus import SPLIT
from tests.benchmarks.figure import Figure

BIG = ("en", "zh", "es", "de", "fr", "it", "pt", "ru", "ja", "ar")
ACCENTED = "speechocean762"
MOST_CLIPS, MOST_UNKNOWN_CLIPS, MOST_ACCENTED_CLIPS = 12, 3, 60
"""Of one language in one corpus, to save time. Speakers take turns, so that as many as possible are heard."""


def chosen(truth):
    rows, by_speaker, by_group = [row for row in truth if row["condition"] == "line"], Counter(), Counter()
    for row in rows:
        by_speaker[row["speaker"]] += 1
        row["round"] = by_speaker[row["speaker"]]
    for row in sorted(rows, key=lambda row: (row["round"], row["file"])):
        most = MOST_CLIPS if row["language"] in LANGUAGES else MOST_UNKNOWN_CLIPS
        by_group[row["corpus"], row["language"]] += 1
        if by_group[row["corpus"], row["language"]] <= (MOST_ACCENTED_CLIPS if row["corpus"] == ACCENTED else most):
            yield row


def figures(rows):
    def outcome(row):
        shown = row["shown"]
        return (
            shown == [row["language"]],
            len(shown) == 1 and shown != [row["language"]],
            *(len(shown) == 2 and (row["language"] in shown) is among for among in (True, False)),
        )

    by_language = defaultdict(list)
    for row in rows:
        by_language[row["language"]].append(outcome(row))
    shares = {code: 100 * np.mean(each, axis=0) for code, each in by_language.items() if code in LANGUAGES}
    right, wrong, among_two, beside_two = np.mean(list(shares.values()), axis=0)
    clips = sum(len(by_language[code]) for code in shares)
    yield Figure(f"{len(shares)} languages, {clips} clips: shown rightly", right, "%", at_least=65)
    yield Figure("shown wrongly", wrong, "%", at_most=2)
    yield Figure("two candidates, one of them right", among_two, "%")
    yield Figure("two candidates, neither right", beside_two, "%")
    right, wrong, *_ = np.mean([shares[code] for code in BIG if code in shares], axis=0)
    yield Figure("big languages: shown rightly", right, "%", at_least=90)
    yield Figure("big languages: shown wrongly", wrong, "%")
    accented = [outcome(row) for row in rows if row["corpus"] == ACCENTED]
    right, wrong, *_ = 100 * np.mean(accented, axis=0)
    yield Figure(f"accented English, {len(accented)} clips: shown rightly", right, "%")
    yield Figure("accented English: called something else", wrong, "%", at_most=2)
    unknown = [outcome(row)[1] for row in rows if row["language"] not in LANGUAGES]
    yield Figure(f"languages that Whisper lacks, {len(unknown)} clips: called another", 100 * np.mean(unknown), "%")


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        bench("render", scratch, "--split", SPLIT)
        rows = list(chosen(csv.DictReader(Path(scratch, "truth.csv").read_text().splitlines())))
        paths = [Path(scratch, "audio", row["file"]) for row in rows]
        command = [sys.executable, "-m", "app", "analyze", *paths, "--language", "--expect", "", "--format", "jsonl"]
        lines = map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines())
        shown = {Path(line["path"]).name: line["language_candidates"] for line in lines}
        yield from figures([row | {"shown": shown[row["file"]]} for row in rows])
