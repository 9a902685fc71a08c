import csv
import json
import os
import re
import sys

import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call as praat

from engine.errors import InputError
from engine.exports import tables
from engine.exports.formats import FORMATS, export
from engine.library import Library, LibraryError
from engine.schema.queries import Query
from engine.schema.record import Gap
from engine.schema.voices import Label
from engine.training.manifest import read_manifest
from tests.review_support import answer, import_paths, only_sqlite, save, store

WOMAN, MAN, CHILD = Label.FEMALE, Label.MALE, Label.CHILD
NOTE = '=HYPERLINK("x") <script>Дым</script>,\n"second"\tline'


@pytest.fixture
def exported(library, tmp_path):
    def write(name, file="out"):
        export(library, name, library.find(Query(descending=False)).tolist(), tmp_path / file, overwrite=True)
        return tmp_path / file

    answer(library, store(library, WOMAN, MAN, line="@Desk <b>"), CHILD, note=NOTE)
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
    answer(library, 1, swap=True)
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
    assert library.call(2).originals[0].sha256 in imported
    assert model.version in imported


def test_the_manifest_has_reviewed_calls_and_only_the_callers_speech(exported, library, model, man, tmp_path):
    audio = np.resize(man, 12 * 8000)
    store(library, MAN, audio=audio)
    answer(library, store(library, WOMAN, MAN, audio=audio), WOMAN, swap=True)
    store(library, WOMAN, MAN, channels=2, audio=np.stack([audio, audio], axis=1), correction=CHILD)
    import_paths(library, model, original := save(tmp_path / "a.wav", man[:24_000]))
    answer(library, 5, MAN)
    clips = read_manifest(exported("manifest", "reviewed.csv"))
    assert [(clip.label, clip.channel, clip.start_seconds, clip.end_seconds) for clip in clips] == [
        ("female", None, 0, 2),
        ("female", None, 6, 8),
        ("child", 1, 0, None),
        ("male", None, 0, None),
    ]
    assert clips[0].speaker == clips[1].speaker != clips[2].speaker
    assert (clips[0].file.read_bytes(), clips[-1].file) == (library.flac(3), original)


@pytest.mark.parametrize("name", [name for name in FORMATS if name not in ("manifest", "srt", "vtt")])
def test_a_silent_call_exports_and_the_export_is_audited(library, model, tmp_path, name):
    import_paths(library, model, save(tmp_path / "a.wav", np.zeros(10)))
    export(library, name, [1], tmp_path / "out", overwrite=False)
    assert library.audit()[0].action == ("audio saved" if name == "audio" else "exported")
    assert {path.name for path in tmp_path.iterdir()} - {"shelf"} == {"a.wav", "out"}


@only_sqlite
def test_nothing_is_overwritten_unasked_and_originals_never(library, model, tmp_path):
    import_paths(library, model, original := save(tmp_path / "a.wav", np.zeros(10)))
    (tmp_path / "old.csv").write_text("mine")
    for name, target, overwrite, cause in (
        ("csv", tmp_path / "old.csv", False, "already exists"),
        ("manifest", tmp_path / "old.csv", True, "no calls to export; 1 left out: not reviewed"),
        ("csv", original, True, "never replaced"),
        ("page", library.location, True, "library itself"),
        ("csv", tmp_path / "absent" / "a.csv", True, "cannot write"),
    ):
        with pytest.raises(InputError, match=cause):
            export(library, name, [1], target, overwrite)
    assert (tmp_path / "old.csv").read_text() == "mine"
    assert not library.audit()


@pytest.mark.skipif(sys.platform == "win32", reason="the user's folders have their own access lists")
@pytest.mark.parametrize("name", FORMATS)
@only_sqlite
def test_only_their_owner_can_read_exports(library, man, tmp_path, name):
    numbers = [store(library, MAN, audio=man[:800], correction=MAN) for _ in range(2)]
    (folder := tmp_path / "exports").mkdir()
    usual = os.umask(0)
    try:
        export(library, name, numbers, folder / "out", overwrite=False)
    finally:
        os.umask(usual)
    assert {path.stat().st_mode & 0o077 for path in folder.rglob("*")} == {0}


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "audit"])
@only_sqlite
def test_a_damaged_call_is_left_out_and_named(library, man, tmp_path, name):
    numbers = [store(library, MAN, audio=man[:800], correction=MAN) for _ in range(4)]
    library.database.change("UPDATE records SET record = '{\"uid\": 7}' WHERE call = 1")
    library.database.change("UPDATE timelines SET packed = ? WHERE call = 2", b"torn")
    library.database.change("DELETE FROM timelines WHERE call = 3")
    outcome = export(library, name, numbers, tmp_path / "out", overwrite=False)
    assert outcome.damaged_ids == ((1, 2, 3) if FORMATS[name].needs_timeline else (1,))
    assert "damaged in the library (call 1" in str(outcome) and (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["bundle", "page", "manifest"])
def test_nothing_is_exported_without_an_audit_entry(library, man, tmp_path, monkeypatch, name):
    numbers = [store(library, MAN, audio=man[:800], correction=MAN) for _ in range(2)]
    monkeypatch.setattr(f"{type(library.database).__module__}.BUSY_SECONDS", 0.05)
    with (
        Library(library.location) as impatient,
        library.database.writing(),
        pytest.raises(LibraryError, match="locked"),
    ):
        export(impatient, name, numbers, tmp_path / "out", overwrite=False)
    assert {path.name for path in tmp_path.iterdir()} <= {"shelf"}


def test_a_voice_of_unknown_role_is_never_exported_as_the_caller(exported, library):
    library.delete([1])
    store(library, WOMAN, unclear=True)
    answer(library, store(library, WOMAN, MAN, unclear=True, audio=np.zeros(800)), MAN)
    assert [(row["reading"], row["voices"]) for row in rows_of(exported("csv"), delimiter=delimiter())] == [
        ("uncertain", "unknown: female"),
        ("uncertain", "unknown: female | unknown: male"),
    ]
    lone = json.loads(exported("jsonl").read_text().splitlines()[0])
    assert (lone["label"], lone["reason"], lone["voice"]) == ("uncertain", "roles_unclear", None)
    assert lone["voices"][0]["label"] == "female"
    assert '"unknown: female"' in min(exported("textgrid", "grids").iterdir()).read_text()
    with pytest.raises(InputError, match="not known which voice is the caller"):
        exported("manifest")


def test_what_is_missing_from_a_call_is_exported(exported, library):
    library.delete([1])
    store(library, MAN, marks={"failed": True, "interrupted": True, "gaps": [Gap(0, 12_000)], "packet_loss": 0.2})
    for name in ("csv", "jsonl", "page", "audacity"):
        text = exported(name).read_text("utf-8")
        assert all(
            words in text for words in ("interrupted", "analysis failed", "1.5 s of audio", "20% of its packets")
        )


def delimiter():
    return ";" if tables.decimal_mark() == "," else ","


@only_sqlite
def test_any_one_damaged_byte_in_a_record_costs_only_that_call(library, tmp_path):
    store(library, WOMAN, MAN), store(library, MAN)
    record = library.database.value("SELECT record FROM records WHERE call = 1").encode()
    digits = [place for place, byte in enumerate(record) if chr(byte).isdigit()]
    with library.database.writing():
        for place, byte in [(40, b"\xff"), *((place, b"7") for place in digits[::2])]:
            damaged = record[:place] + byte + record[place + 1 :]
            library.database.change("UPDATE records SET record = CAST(? AS TEXT) WHERE call = 1", damaged)
            for name in ("turns", "jsonl"):
                assert export(library, name, [1, 2], tmp_path / "out", overwrite=True).damaged_ids in ((), (1,))
