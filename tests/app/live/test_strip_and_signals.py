"""Working beside the dispatch program: the strip, and `callerscope signal`."""

import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QWidget

from app import cli, signals
from engine.library import Library
from engine.schema.queries import Query
from engine.schema.voices import Label
from tests.rig import stored_calls
from tests.sound import FakePortAudio, hiss
from tests.support import ROOT

posix = pytest.mark.skipif(sys.platform == "win32", reason="the window listens on a pipe there")


def meanwhile(desk, work):
    with ThreadPoolExecutor(1) as thread:
        desk.until((future := thread.submit(work)).done)
    desk.settle()
    return future.result()


def signal(desk, *words):
    return meanwhile(desk, lambda: cli.main(["signal", *words]))


def test_the_strip_shows_the_call_takes_clicks_and_never_the_focus(desk, qtbot, woman):
    desk.press("m", Qt.KeyboardModifier.ControlModifier)
    strip = desk.window.strip
    assert strip.isVisible() and not desk.window.isVisible() and strip.size().toTuple() == (480, 80)
    for flag in (Qt.WindowType.WindowStaysOnTopHint, Qt.WindowType.WindowDoesNotAcceptFocus):
        assert strip.windowFlags() & flag
    assert {child.focusPolicy() for child in strip.findChildren(QWidget)} == {Qt.FocusPolicy.NoFocus}
    desk.hear(woman[:32000])
    assert strip.headline.words == "Likely a woman"
    qtbot.mouseClick(strip.keys.buttons["C"], Qt.MouseButton.LeftButton)
    assert strip.headline.words == "Child" and "A child may be on the line" in strip.accessibleDescription()
    qtbot.mouseClick(strip.full, Qt.MouseButton.LeftButton)
    assert desk.window.isVisible() and not strip.isVisible() and desk.headline.words == "Child"


def test_both_remember_their_place_and_which_was_in_use(sound, open_desk):
    desk = open_desk(input_device=FakePortAudio.NAME)
    desk.window.resize(height := 700, height - 100)
    size = desk.window.size()
    desk.window.switch_strip()
    desk.window.strip.move(120, 340)
    desk.quit()
    window = open_desk(input_device=FakePortAudio.NAME).window
    window.hide()
    window.show_as_left()
    assert window.strip.isVisible() and not window.isVisible()
    assert (window.strip.pos(), window.height()) == (QPoint(120, 340), size.height())


def test_signals_work_a_call_and_its_incident_number_can_be_searched(desk, woman, man):
    desk.hear(hiss(1))
    assert signal(desk, "start", "F-2041 ü") == 0
    desk.hear(woman)
    assert "Incident F-2041 ü" in desk.live.title.value.note
    for name in ("keep", "keep", "child", "child"):
        assert signal(desk, name) == 0
    assert signal(desk, "start", "F-2041 ü") == 0 and desk.headline.words == "Child", "said twice, it is said once"
    assert signal(desk, "start", "F-2042") == 0
    desk.hear(man[:32000])
    assert desk.headline.words == "Likely a man"
    assert signal(desk, "end") == signal(desk, "end") == 0 and desk.session.shown is None
    desk.quit()
    found = [(call.incident, call.standing_label, call.audio_kept) for call in stored_calls()]
    assert found == [("F-2041 ü", Label.CHILD, True), ("F-2042", Label.MALE, False)]
    with Library() as library:
        assert len(library.find(Query(text="F-2042"))) == 1


def test_a_start_just_after_the_first_words_does_not_split_them_off(desk, woman):
    desk.hear(woman[:24000])
    call = desk.session.shown
    assert signal(desk, "start", "7") == 0
    assert desk.session.shown is call and call.marks.incident == "7"


def test_a_silent_call_is_noticed_and_stored_at_its_length(desk):
    desk.hear(hiss(1))
    signal(desk, "start")
    desk.hear(hiss(5))
    assert not desk.headline.tags
    desk.hear(hiss(5))
    assert [tag.text for tag in desk.headline.tags] == ["Open line: no speech from a caller"]
    desk.quit()
    assert [(call.label, round(call.seconds)) for call in stored_calls()] == [(Label.NO_SPEECH, 10)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["keep"], "there is no call"),
        (["swap"], "no voices"),
        (["rejoin"], "no call to rejoin"),
        (["keep", "7"], "takes no incident number"),
        (["start", "7" * 101], "up to 100 characters"),
        (["start", "7\n8"], "one line"),
    ],
)
def test_a_signal_that_cannot_be_obeyed_says_why(desk, capsys, words, cause):
    assert signal(desk, *words) == 1 and cause in capsys.readouterr().err


def test_only_the_first_window_that_takes_calls_listens(sound, open_desk, capsys):
    assert signal(open_desk(), "strip") == 1 and "no window of yours" in capsys.readouterr().err
    first, second = (open_desk(input_device=FakePortAudio.NAME) for _ in range(2))
    assert signal(first, "strip") == 0 and first.window.strip.isVisible() and not second.window.strip.isVisible()
    first.quit()
    second.until(second.window.signals.server.isListening)
    assert signal(second, "strip") == 0 and second.window.strip.isVisible()


@posix
def test_the_socket_is_the_users_alone_survives_a_crash_and_refuses_nonsense(sound, open_desk):
    (path := Path(signals.address())).parent.mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as crashed:
        crashed.bind(str(path))
    desk = open_desk(input_device=FakePortAudio.NAME)
    assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    for request in (b"\xff\n", b'["dance", ""]\n', b"7" * signals.MOST_BYTES):
        assert meanwhile(desk, lambda request=request: signals._exchange(request)) not in (b"", b'""')
    assert signal(desk, "end") == 0


def test_the_command_loads_nothing_slow():
    code = "import sys; from app import cli; cli.main(['signal', 'end']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout.split()
    assert "app.signals" in loaded and not {"numpy", "PySide6", "msgspec"} & set(loaded)
