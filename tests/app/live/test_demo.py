"""The demo and recordings, through the real window, with no sound hardware."""

import pytest
import soundfile
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from app.main_window import Page
from engine.library import default_library_path
from engine.schema.wording import LABELS
from engine.sources.demo import ROOM_LINES, demo_calls
from engine.sources.paced import PacedRecordings
from tests.calls import conversation
from tests.rig import stored_calls


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(PacedRecordings, "_pause", lambda self, seconds: self._stopped.wait(0.004))


def drop(window, *paths):
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(path) for path in paths])
    left, plain = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, files, left, plain))


def test_the_first_start_offers_the_demo_and_it_runs_to_a_reading(sound, open_desk, hurried):
    sound.unplug()
    desk, first = open_desk(), demo_calls()[0]
    desk.press(Qt.Key.Key_Return)
    desk.until_it_says(LABELS[first.caller])
    assert "SYNTHETIC" in desk.live.title.value.badge and desk.live.plot.lines
    desk.until(lambda: "fire in my kitchen" in desk.live.captions.view.toPlainText())
    assert "script" in desk.live.captions.remark.text()
    desk.until_noticed("no sound output")
    desk.command("n")
    desk.until(lambda: first.title not in desk.live.title.value.title)
    desk.command("k")
    desk.command("w")
    desk.press(Qt.Key.Key_Escape)
    desk.until(desk.window.welcome.isVisible)
    desk.quit()
    assert not default_library_path().exists(), "demo calls stay out of the library"


def test_the_demo_ends_with_what_to_do_next_and_review_has_a_library_of_its_own(sound, open_desk, hurried):
    desk = open_desk()
    window = desk.window
    window.play_demo(len(demo_calls()) - 1)
    desk.until(window.ending.isVisible)
    desk.press(Qt.Key.Key_Return)
    with desk.qtbot.waitSignal(window.review_page.sample.job.succeeded, timeout=120_000) as filled:
        assert window.review.isVisible()
    desk.until(lambda: len(window.review.page.table.calls.ids) == filled.args[0] > 100)
    desk.until_noticed("sample library")
    calls = stored_calls(path := window.review_page.sample.path)
    assert len({call.desk for call in calls}) > 1 and any(call.has_words and call.audio_kept for call in calls)
    assert {call.profile.language for call in calls} == {"en", "es", None}
    desk.quit()
    assert not path.parent.exists() and not default_library_path().exists()


def test_a_dropped_recording_is_heard_as_it_is_analysed(sound, open_desk, hurried, tmp_path, man):
    soundfile.write(path := tmp_path / "R&D 通話.wav", man[:32000], 8000)
    desk = open_desk()
    drop(desk.window, path)
    desk.until(lambda: "Finished" in desk.live.title.value.note)
    assert (desk.headline.title, desk.headline.words) == ("Only voice heard", "Likely a man")
    assert desk.live.title.value.title == path.name and sound.played().any()


def test_a_bad_file_is_named_and_a_headerless_one_asks_for_its_rate(sound, open_desk, hurried, tmp_path, man):
    (tmp_path / "empty.wav").touch()
    soundfile.write(tmp_path / "call.raw", man[:32000], 8000, "PCM_16")
    desk = open_desk()
    drop(desk.window, tmp_path / "empty.wav")
    desk.until_noticed("empty.wav: the file is empty")
    drop(desk.window, tmp_path / "call.raw")
    desk.window.dialogs.current.accept()
    desk.until_it_says("Likely a man")


def test_a_file_for_each_side_plays_as_one_call(sound, open_desk, hurried, tmp_path, woman, man):
    for name, side in zip(("call-in.wav", "call-out.wav"), conversation(man, woman).T, strict=True):
        soundfile.write(tmp_path / name, side, 8000)
    desk = open_desk()
    drop(desk.window, *tmp_path.glob("*.wav"))
    desk.until(lambda: "Finished" in desk.live.title.value.note)
    assert (desk.headline.title, desk.headline.words, len(desk.live.voices.value)) == ("Caller", "Likely a man", 2)


def test_a_real_call_takes_the_screen_from_the_demo(desk, man):
    desk.window.play_demo()
    desk.until(lambda: desk.live.title.value.badge)
    desk.hear(man[:32000])
    desk.until(lambda: len(desk.session.board.in_progress) == 1)
    assert desk.headline.words == "Likely a man" and not desk.live.title.value.badge


def test_the_busy_room_by_keyboard(sound, open_desk):
    desk = open_desk()
    desk.window.show_page(Page.LINES)
    assert desk.window.lines.idle.isVisible(), "an empty wall says what it is for"
    desk.window.lines.idle.buttons[0].click()
    assert not desk.window.lines.idle.isVisible()
    wall = desk.window.lines.wall
    desk.until(lambda: sum(tile.isVisible() for tile in wall.tiles.values()) == ROOM_LINES)
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right):
        desk.press(key)
    line = desk.window.focusWidget().content.line
    desk.press(Qt.Key.Key_Return)
    assert desk.window.page is Page.LIVE and desk.live.title.value.title == line
    desk.press(Qt.Key.Key_Escape)
    assert desk.window.page is Page.LINES and desk.session.status.playing
    desk.press(Qt.Key.Key_Escape)
    desk.until(lambda: not wall.tiles)
