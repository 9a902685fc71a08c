import os
from pathlib import Path

import pytest

from engine.sources.files.formats import CONTAINERS, EXTENSIONS
from engine.sources.files.scan import CallFiles, find_calls

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def found(*names):
    return [
        "+".join(path.as_posix() for path in each.paths)
        if isinstance(each, CallFiles)
        else f"{each.path}: {each.cause}"
        for each in find_calls(map(Path, names))
    ]


def test_folders_give_their_recordings_once_and_in_order():
    make("in/b.WAV", "in/a.ul", "in/notes.txt", "in/._b.WAV", "in/deep/er/c.mp3", "in/e/d.mkv", "in/.trash/d.wav")
    expected = ["in/a.ul", "in/b.WAV", "in/deep/er/c.mp3", "in/e/d.mkv", "in/notes.txt"]
    assert found("in", "in/notes.txt", "in/a.ul", "in/deep") == expected


def test_only_the_systems_own_folders_are_left_out():
    make("$logger/a.wav", "calls$/b.wav", "$RECYCLE.BIN/c.wav", "System Volume Information/d.wav", "lost+found/e.wav")
    assert found(".") == ["$logger/a.wav", "calls$/b.wav"]


def test_a_scan_takes_the_usual_extensions_of_every_container_that_can_be_read():
    import av

    usual = {
        f".{ending}" for name in CONTAINERS.split(",") for ending in av.format.ContainerFormat(name, "r").extensions
    }
    not_for_sound = {".mks", ".mk3d", ".mj2", ".psp", ".ism", ".ismv", ".avif", ".heic", ".heif"}
    assert usual - not_for_sound - set(EXTENSIONS) == set()


def test_in_and_out_files_are_one_call():
    make("a-in.wav", "a-out.wav", "b-in.gsm", "b-out.wav", "c-out.wav", "x/c-in.wav", "D-IN.WAV", "D-OUT.WAV")
    assert found(".") == [
        "D-IN.WAV+D-OUT.WAV",
        "a-in.wav+a-out.wav",
        "b-in.gsm",
        "b-out.wav",
        "c-out.wav",
        "x/c-in.wav",
    ]
    assert found("a-out.wav", "a-in.wav") == ["a-in.wav+a-out.wav"]
    assert found("a-in.wav") == ["a-in.wav"]


def test_an_unreadable_folder_is_named_and_the_rest_is_found(monkeypatch):
    make("a/1.wav", "b/2.wav", "c/3.wav")
    real = os.scandir

    def scandir(folder):  # permissions would not stop root
        if folder == Path("b"):
            raise PermissionError(13, "Permission denied")
        return real(folder)

    monkeypatch.setattr(os, "scandir", scandir)
    assert found(".") == ["a/1.wav", "b: cannot read the folder: Permission denied", "c/3.wav"]


@posix_only
def test_linked_folders_are_followed_once():
    make("in/march/a.wav", "elsewhere/b.wav")
    for link, target in {
        "in/latest": "march",
        "in/desk": "../elsewhere",
        "in/march/again": "..",
        "in/self": ".",
    }.items():
        Path(link).symlink_to(target)
    assert found("in") == ["in/march/a.wav", "in/desk/b.wav"]


@posix_only
def test_links_that_lead_nowhere_or_out_over_the_top_are_named():
    make("in/a.wav", "private/b.wav")
    for link, target in {"in/loop.wav": "loop.wav", "in/share": "/absent", "in/up": "..", "in/x.txt": "absent"}.items():
        Path(link).symlink_to(target)
    assert [each.split(": ")[:2] for each in found("in")] == [
        ["in/a.wav"],
        ["in/loop.wav", "cannot be read"],
        ["in/share", "cannot be read"],
        ["in/up", "not followed"],
    ]
    assert "cannot be read" in found("in/loop.wav")[0]


@posix_only
def test_pipes_and_devices_are_never_opened():
    os.mkfifo("pipe.wav")
    os.mkfifo("control")
    assert found(".", os.devnull) == ["pipe.wav: not a file", f"{os.devnull}: not a file"]
