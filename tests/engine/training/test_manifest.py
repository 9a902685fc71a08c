import os
import re
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from engine.training import spreadsheet
from engine.training.manifest import read_manifest

CLEAN = """file,label,speaker,split,start,end,channel
calls/a.wav,female,Zoë,train,0.5,1250.25,2
calls/Müller.wav,male,p2,test,,,
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifest").resolve()
    (folder / "calls").mkdir()
    for name in ("a", "b", "Müller", *range(40)):
        (folder / "calls" / f"{name}.wav").touch()
    return folder


def read(folder, content):
    (folder / "calls.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_manifest(folder / "calls.csv")


def test_a_clean_manifest(folder):
    span, call = read(folder, CLEAN)
    assert (span.file, span.label, span.speaker, span.split) == (folder / "calls/a.wav", "female", "zoë", "train")
    assert (span.start_seconds, span.end_seconds, span.channel, span.whole_call) == (0.5, 1250.25, 1, False)
    assert (call.channel, call.whole_call, call.split_named) == (None, True, True)


def continental(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";"))


SAVED = {
    "semicolons and decimal commas": continental(CLEAN),
    "clock times": CLEAN.replace("1250.25", "0:20:50.25").replace("0.5,", "0:00.5,"),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Excel's plain CSV": CLEAN.encode("cp1252"),
    "capitals": re.sub(r"calls/\S+?wav|.", lambda part: part[0] if len(part[0]) > 1 else part[0].upper(), CLEAN),
    "F and M": CLEAN.replace("female", "F").replace("male", "m"),
    "empty rows": CLEAN.replace("\n", "\n,,,,,,\n\n"),
    "a title": "Calls; March, by file\n\nsep=,\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "Windows paths": CLEAN.replace("calls/", ".\\calls\\"),
    "two lists joined": CLEAN.replace("calls/M", CLEAN.splitlines()[0] + "\ncalls/M"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_it_reads_the_same_as_spreadsheets_save_it(folder, saved):
    assert read(folder, SAVED[saved]) == read(folder, CLEAN)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("calls/b.wav,lady", "the label is 'lady'"),
        ("calls/b.wav,", "the label is missing"),
        (",male", "the file is missing"),
        ("calls/gone.wav,male", "there is no file"),
        ("calls/b.wav,male,,later", "the split is 'later'"),
        ("calls/b.wav,male,,,5,4", "is not after the start"),
        ("calls/b.wav,male,,,nan,4", "the start is 'nan'"),
        ("calls/b.wav,male,,,-1,4", "the start is '-1'"),
        ('calls/b.wav,male,,,0,"1,250"', "write 1250, or 1,2500"),
        ('calls/b.wav,male,,,0,"1,250.25"', "no thousands separator"),
        ('calls/b.wav,male,,,0,"1.250,25"', "no thousands separator"),
        ("calls/b.wav,male,,,0,1\xa0250", "no thousands separator"),
        ("calls/b.wav,male,,,,,0", "channels count from 1"),
        ("calls/b.wav,male,,,0,5,2,5", "more cells than the header"),
        ("calls/b.wav,female,ZOË,test", "in test here and in train on line 2"),
        ("calls/Müller.wav,female", "the same audio as line 3"),
        ('"calls/b.wav,male', "quotes do not match"),
    ],
)
def test_a_bad_row_is_named_by_its_line(folder, row, message):
    with pytest.raises(InputError, match=f"calls.csv, line 5: .*{message}"):
        read(folder, f"{CLEAN}\n{row}\n")


def test_a_point_that_may_mark_thousands_is_not_guessed(folder):
    with pytest.raises(InputError, match="write 1250"):
        read(folder, "file;label;start;end\ncalls/a.wav;f;1;1.250")
    assert read(folder, "file,label,start,end\ncalls/a.wav,f,1,1.250")[0].end_seconds == 1.25


def test_several_bad_rows_are_named_at_once(folder):
    with pytest.raises(InputError, match=r"(?s)line 2.*line 3"):
        read(folder, "file,label\ncalls/a.wav,x\ncalls/b.wav,y")


@pytest.mark.skipif(os.name == "nt", reason="there the paths are taken as they are")
def test_a_path_from_a_windows_machine_is_not_guessed_at(folder):
    with pytest.raises(InputError, match=f"line 2: .* on a Windows machine: give it from {folder}"):
        read(folder, "file,label\nC:\\jan\\calls\\a.wav,f")


@pytest.mark.skipif(os.name == "nt", reason="has no named pipes among files")
def test_a_pipe_is_refused_and_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "calls.csv")
    with pytest.raises(InputError, match="not a file"):
        read_manifest(tmp_path / "calls.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row"),
        ("file,gender\ncalls/a.wav,f", "no header row"),
        ("file,label\n", "no rows"),
        ("file,label,Label\ncalls/a.wav,f,m", "two columns named label"),
        (b"PK\x03\x04\x14\x00\x00\x00", "save it as CSV"),
        ("file,label\n" + " " * 200, "larger than"),
    ],
)
def test_what_is_not_a_manifest_is_refused(folder, monkeypatch, content, message):
    monkeypatch.setattr(spreadsheet, "MAX_BYTES", 100)
    with pytest.raises(InputError, match=message):
        read(folder, content)


def test_made_splits_keep_speakers_apart_hold_every_class_and_ignore_the_order_of_rows(folder):
    rows = [f"calls/{n}.wav,{'fm'[n % 20 < 4]},p{n % 20}" for n in range(40)]
    clips = read(folder, "\n".join(["file,label,speaker", *rows]))
    assert len({(clip.speaker, clip.split) for clip in clips}) == 20
    assert len(Counter((clip.label, clip.split) for clip in clips)) == 6
    assert not any(clip.split_named for clip in clips)
    assert read(folder, "\n".join(["file,label,speaker", *reversed(rows)])) == clips[::-1]


def test_with_no_speaker_the_spans_of_a_file_stay_together(folder):
    rows = [f"calls/{n // 4}.wav,f,{n},{n + 1}" for n in range(40)]
    clips = read(folder, "\n".join(["file,label,start,end", *rows]))
    assert len({(clip.file, clip.split) for clip in clips}) == 10


def test_rows_with_no_split_follow_their_speaker_and_never_join_a_named_test(folder):
    rows = [f"calls/{n}.wav,f,p{n}," for n in range(20)]
    clips = read(folder, "\n".join(["file,label,speaker,split", "calls/a.wav,f,p0,test", *rows]))
    assert [clip.speaker for clip in clips if clip.split == "test"] == ["p0", "p0"]


PIECES = st.sampled_from([*',,,;\t"\n\r\\/.:0 ', "calls/a.wav", "f", "1", "1e9", "test", "C:", "..", "x" * 300])


@settings(max_examples=80)
@given(st.lists(PIECES | st.text(max_size=2), max_size=25))
def test_any_text_gives_sound_clips_or_a_message(folder, pieces):
    with suppress(InputError):
        for clip in read(folder, "file,label,start,end,channel,split\n" + "".join(pieces)):
            assert clip.file.is_file() and 0 <= clip.start_seconds < (clip.end_seconds or float("inf"))
