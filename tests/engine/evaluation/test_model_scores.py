import re
from pathlib import Path

import numpy as np
import pytest

from engine.evaluation.model_scores import ClipReading, tables_of
from engine.evaluation.report import report_page
from engine.evaluation.resampling import mean_percent
from engine.evaluation.tables import Findings
from engine.schema.voices import Label, Reading
from engine.training.manifest import Clip


def call(speaker, label, shown, probabilities, seconds=3.0, **known):
    clip = Clip(Path(speaker), label, speaker, "test", **known)
    return ClipReading(clip, Reading(Label(shown), probabilities, seconds), (None,) * 6)


CALLS = [
    call("a", "female", "female", (0.95, 0.05, 0), age="34", language="<script>$\\x$呼"),
    call("b", "female", "uncertain", (0.55, 0.45, 0), 0.5, age="thirties"),
    call("c", "male", "female", (0.95, 0.05, 0), age="20-29"),
    call("d", "male", "male", (0.05, 0.95, 0), age="21.0"),
    call("e", "male", "no_speech", None, 0),
]


@pytest.fixture(scope="module")
def tables():
    return {table.key: table for table in tables_of(CALLS, "all")}


def test_the_overall_figures(tables):
    row = {name: getattr(cell, "value", cell) for name, cell in tables["overall"].rows["all"].items()}
    counts = {"calls": 5, "speakers": 5, "accuracy": 60, "answered": 60, "wrong": 20}
    worked_out = {"F-score": (80 + 50) / 2, "calibration error": 100 * (abs(2 - 2.85) + 0.45) / 4}
    assert row == pytest.approx(counts | worked_out)


def test_the_confusion_matrix_counts_what_was_shown(tables):
    assert tables["confusion"].rows["male"] == {"female": 1, "male": 1, "child": 0, "uncertain": 0, "no speech": 1}


def test_groups_are_in_order_and_only_for_columns_that_the_manifest_has(tables):
    def calls(key):
        return [(name, row["calls"]) for name, row in tables[key].rows.items()]

    assert calls("by_age") == [("20 to 29", 2), ("30 to 39", 2), ("not given", 1)]
    assert calls("by_seconds_of_speech") == [("under 1 s", 2), ("2 to 4 s", 3)]
    assert tables["by_age"].rows["20 to 29"]["F-score"] is None
    assert "by_emotion" not in tables


def test_more_clips_of_the_same_speakers_do_not_narrow_an_interval():
    right, speakers = (np.arange(100) < 80).astype(float), [str(n) for n in range(100)]
    once = mean_percent(right, speakers)
    assert (once.low, once.value, once.high) == pytest.approx((72, 80, 88), abs=1.5)
    assert mean_percent(np.tile(right, 10), speakers * 10) == once


def test_a_few_speakers_all_read_rightly_prove_little():
    estimate = mean_percent(np.ones(5), list("abcde"))
    assert (estimate.low, estimate.high) == pytest.approx((47.8, 100), abs=0.1)  # as Clopper and Pearson have it


def test_the_report_has_plots_keeps_users_text_as_text_and_fetches_nothing(tables):
    page = report_page(Findings("<b>.csv", "abc", list(tables.values())))
    assert page.count("<figure") == 6 and "&lt;script&gt;" in page
    assert page.count("&lt;script&gt;$\\x$呼") == 2  # in the table and in its plot
    without_namespaces = re.sub(r'xmlns(:xlink)?="[^"]*"', "", page)
    assert not any(risk in without_namespaces for risk in ("<script", "<b>", "http", "src="))
