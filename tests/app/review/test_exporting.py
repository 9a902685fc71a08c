import csv
import json
import re

import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call as praat

from app.review.exporting import FORMATS, export
from engine.errors import InputError
from engine.exports import tables
from engine.schema.records import Query
from engine.schema.voices import Label
from engine.training.manifest import read_manifest
from tests.review_support import import_paths, save, store

WOMAN, MAN, CHILD = Label.FEMALE, Label.MALE, Label.CHILD
NOTE = '=HYPERLINK("x") <script>Дым</script>,\n"second"\tline'


@pytest.fixture
def exported(library, tmp_path):
    def write(name, file="out"):
        export(library, name, library.find(Query(descending=False)).tolist(), tmp_path / file, overwrite=True)
        return tmp_path / file

    library.review(store(library, WOMAN, MAN, line="@Desk <b>"), supervisor_label=CHILD, note=NOTE)
    return write


def rows_of(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def test_a_sheet_opens_in_excel_and_runs_no_formula(exported, monkeypatch):
    monkeypatch.setattr(tables, "decimal_mark", lambda: ".")
    path = exported("csv")
    (row,) = rows_of(path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbfcall,")
    assert (row["name"], row["note"], row["recorded_utc"]) == ("'@Desk <b>", "'" + NOTE, "2024-03-05 12:00:00")
    assert (row["reading"], row["review"], row["reviewed_as"], row["confidence"]) == (
        "male",
        "corrected",
        "child",
        "0.95",
    )
    assert row["voices"] == "operator: female | caller: male"
    assert [(r["start"], r["role"]) for r in rows_of(exported("turns"))][:2] == [("0.0", "operator"), ("3.0", "caller")]
    monkeypatch.setattr(tables, "decimal_mark", lambda: ",")
    assert rows_of(exported("csv"), delimiter=";")[0]["confidence"] == "0,95"


def test_json_lines_are_result_lines_with_the_review(exported):
    line = json.loads(exported("jsonl").read_text())
    assert (line["label"], line["review"]["label"], line["review"]["note"]) == ("male", "child", NOTE)
    assert line["voices"][1]["turns"] == [[3, 5], [9, 11]]


def test_praat_reads_the_textgrid(exported):
    grid = parselmouth.read(str(exported("textgrid", "a.TextGrid")))

    def label_at(tier, seconds):
        return praat(grid, "Get label of interval", tier, praat(grid, "Get interval at time", tier, seconds))

    assert [praat(grid, "Get tier name", n) for n in (1, 2, 3, 4)] == ["operator_0", "caller_1", "reading", "call"]
    assert [label_at(2, seconds) for seconds in (2.9, 3.1, 5.1)] == ["", "male", ""]
    assert [label_at(3, seconds) for seconds in (0.5, 2, 11)] == ["listening", "operator: female", "male"]
    assert label_at(4, 1) == "model: male; corrected: child; " + " ".join(NOTE.split())
    assert grid.xmax == 12


def test_labels_and_rttm_follow_swapped_roles(exported, library):
    library.review(1, roles_swapped=True)
    labels = [line.split("\t") for line in exported("audacity").read_text("utf-8").splitlines()]
    assert {len(fields) for fields in labels} == {3}
    assert labels[1] == ["0.000000", "2.000000", "caller_0: female"]
    second = exported("rttm").read_text().splitlines()[1]
    assert second == "SPEAKER 1-_Desk_b_ 1 3.000 2.000 <NA> <NA> operator_1 <NA> <NA>"


def test_the_page_has_the_hash_the_model_and_utc_and_keeps_text_as_text(exported, library, model, man, tmp_path):
    import_paths(library, model, save(tmp_path / "a.wav", man[:16_000]))
    live, imported = (path.read_text("utf-8") for path in sorted(exported("page", "pages").iterdir()))
    assert "2024-03-05 12:00:00 UTC" in live
    assert "&lt;script&gt;Дым" in live
    assert not re.search("<script|<b>|https?:", live)
    assert library.call(2).original.sha256 in imported
    assert model.version in imported


def test_the_manifest_has_reviewed_calls_and_only_the_callers_speech(exported, library, model, man, tmp_path):
    audio = np.resize(man, 12 * 8000)
    store(library, MAN, audio=audio)
    library.review(store(library, WOMAN, MAN, audio=audio), supervisor_label=WOMAN, roles_swapped=True)
    store(library, WOMAN, MAN, channels=2, audio=np.stack([audio, audio], axis=1), correction=CHILD)
    import_paths(library, model, original := save(tmp_path / "a.wav", man[:24_000]))
    library.review(5, supervisor_label=MAN)
    clips = read_manifest(exported("manifest", "reviewed.csv"))
    assert [(clip.label, clip.channel, clip.start_seconds, clip.end_seconds) for clip in clips] == [
        ("female", None, 0, 2),
        ("female", None, 6, 8),
        ("child", 1, 0, None),
        ("male", None, 0, None),
    ]
    assert clips[0].speaker == clips[1].speaker != clips[2].speaker
    assert (clips[0].file.read_bytes(), clips[-1].file) == (library.flac(3), original)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "manifest"])
def test_a_silent_call_exports_and_the_export_is_audited(library, model, tmp_path, name):
    import_paths(library, model, save(tmp_path / "a.wav", np.zeros(10)))
    export(library, name, [1], tmp_path / "out", overwrite=False)
    assert library.audit()[0].action == "exported"
    assert {path.name for path in tmp_path.iterdir()} == {"a.wav", "out", "shelf"}


def test_nothing_is_overwritten_unasked_and_originals_never(library, model, tmp_path):
    import_paths(library, model, original := save(tmp_path / "a.wav", np.zeros(10)))
    (tmp_path / "old.csv").write_text("mine")
    for name, target, overwrite, cause in (
        ("csv", tmp_path / "old.csv", False, "already exists"),
        ("manifest", tmp_path / "old.csv", True, "no calls to export; 1 left out: not reviewed"),
        ("csv", original, True, "never replaced"),
        ("page", library.path, True, "library itself"),
        ("csv", tmp_path / "absent" / "a.csv", True, "cannot write"),
    ):
        with pytest.raises(InputError, match=cause):
            export(library, name, [1], target, overwrite)
    assert (tmp_path / "old.csv").read_text() == "mine"
    assert not library.audit()
