import csv

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.review.workspace import ReviewWorkspace
from app.settings import Settings
from engine.library.pending import ImportOptions, pending_imports, request_import
from engine.schema.queries import Query
from engine.schema.record import Answers, Gap, Review
from engine.schema.voices import Label
from tests.calls import conversation
from tests.review_support import import_paths, journal_for, made_up, save, save_many, store
from widgets.review.library_page import LibraryTab

WOMAN, MAN = Label.FEMALE, Label.MALE


def test_import_correct_and_export_by_keyboard(open_desk, library, woman, man, tmp_path):
    save(tmp_path / "in" / "20240102-090000.wav", woman[:32_000])
    save(tmp_path / "in" / "20240101-090000.wav", man[:32_000])
    (tmp_path / "in" / "torn.wav").write_text("no")
    desk = open_desk()
    assert "No calls yet" in desk.table.placeholder
    desk.press("Ctrl+I", "Down", "Return")
    desk.choose(tmp_path / "in")
    desk.finish()
    assert desk.workspace.imports.banner.label.text() == "Import finished: 2 added, 1 failed."
    desk.press("Home", "Return")  # the selection stays on whichever call was listed first
    assert desk.call_page.reading.value.words == "One voice: woman"
    desk.press("1")
    assert desk.call_page.reading.value.words == "Likely a woman"
    desk.press("C", "A")
    desk.type("a small voice, n m w")
    desk.press("Return", "N", "M", "Esc", "Ctrl+E", "Return")
    desk.choose(tmp_path / "calls.csv")
    desk.finish()
    with (tmp_path / "calls.csv").open(encoding="utf-8-sig") as file:
        dialect = csv.Sniffer().sniff(file.readline(), ",;")
        file.seek(0)
        rows = [
            (r["reading"], r["review"], r["reviewed_as"], r["note"])
            for r in csv.DictReader(file, delimiter=dialect.delimiter)
        ]
    assert rows == [("female", "corrected", "child", "a small voice, n m w"), ("male", "confirmed", "male", "")]
    desk.press("Ctrl+PgUp")
    assert desk.workspace.page.audit.item(0, 2).text().strip() == "exported"


def test_a_missing_rate_is_asked_for(open_desk, library, woman, tmp_path):
    desk = open_desk()
    desk.drop(save(tmp_path / "a.raw", woman[:12_000], format="RAW"))
    desk.finish()
    banner = desk.workspace.imports.banner
    assert not desk.listed and not banner.buttons["Import"].isEnabled()
    desk.press("F6", "Down", "Tab", "Space")
    desk.finish()
    assert library.call(1).seconds == 2


def test_then_the_number_of_channels_if_it_seems_not_to_be_mono(open_desk, library, woman, man, tmp_path):
    desk = open_desk()
    desk.drop(save(tmp_path / "a.raw", conversation(woman, man, turns=2), format="RAW"))
    for _ in ("8000 Hz", "2 channels"):
        desk.finish()
        desk.press("F6", "Down", "Down", "Tab", "Space")
    desk.finish()
    assert (library.call(1).originals[0].rate_hz, library.call(1).originals[0].channels) == (8000, 2)


@pytest.mark.real_priority
def test_an_unfinished_import_is_offered_and_can_be_cancelled(open_desk, library, woman, tmp_path):
    request_import(library, [save_many(tmp_path / "in", woman, 200)[0].parent], ImportOptions())
    desk = open_desk()
    imports = desk.workspace.imports
    desk.press("F6", "Return")
    desk.until(lambda: library.count(Query()))
    assert psutil.Process(imports.job.child.pid).nice() in (
        19,
        20,
        getattr(psutil, "IDLE_PRIORITY_CLASS", 19),
    )
    imports.banner.buttons["Cancel"].click()
    desk.finish()
    assert 0 < len(desk.listed) == library.count(Query()) < 200
    assert not pending_imports(library)


def test_closing_mid_import_leaves_it_to_resume(open_desk, library, woman, tmp_path):
    desk = open_desk()
    desk.drop(save_many(tmp_path / "in", woman, 50)[0].parent)
    imports = desk.workspace.imports
    desk.until(lambda: imports.job and imports.job.child)
    process = psutil.Process(imports.job.child.pid)
    desk.workspace.shutdown()
    assert not process.is_running()
    assert len(pending_imports(library)) == 1


def test_the_queue_swapping_and_undo(open_desk, library):
    store(library, MAN)
    doubtful, corrected = store(library, Label.UNCERTAIN), store(library, WOMAN, MAN, correction=WOMAN)
    desk = open_desk()
    desk.press("Ctrl+Tab")
    assert desk.listed == [corrected, doubtful]
    desk.press("Return", "S")
    assert desk.call_page.reading.value.words == "Likely a woman"
    desk.press("Return", "N", "M", "Esc")
    assert not desk.listed
    call = library.call(corrected)
    assert (call.label, call.review.supervisor.label, call.roles_swapped) == (MAN, WOMAN, True)
    desk.press("Ctrl+PgUp", "End", "Return", "Ctrl+Z")
    assert desk.workspace.review.call.id == doubtful
    desk.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert [library.call(number).review for number in (corrected, doubtful)] == [Review(Answers(WOMAN)), Review()]


def test_search_sort_statistics_and_writes_from_elsewhere(open_desk, library):
    first, second = store(library, MAN, line="Zulu"), store(library, WOMAN, line="Harbour", correction=MAN)
    desk = open_desk()
    desk.press("2")
    assert desk.listed == [second, first]
    desk.press("Ctrl+F")
    desk.type("zu")
    assert desk.listed == [first]
    desk.press("Esc", "Down")
    third = store(library, MAN, line="Alpha")
    desk.until(lambda: desk.listed == [third, second, first])
    assert desk.table.selected_ids().tolist() == [first]
    desk.press("Ctrl+Tab", "Ctrl+Tab")
    assert desk.workspace.page.tab is LibraryTab.STATISTICS
    assert desk.workspace.page.statistics.figures["Model corrected"] == ("100%", "1 of 1 reviewed")
    desk.workspace.grab()


def test_deleting_asks_first(open_desk, library):
    numbers = [store(library, MAN) for _ in range(4)]
    desk = open_desk()
    desk.press("Del", "Return", "Del", "Esc")
    assert library.count(Query()) == 4
    desk.press("Shift+Down", "Del", "Shift+Backtab", "Return")
    assert desk.listed == numbers[1::-1]
    desk.press("Return", "Del", "Shift+Backtab", "Return")
    assert desk.workspace.review.call.id == numbers[0]


def test_a_note_that_cannot_be_saved_is_not_lost(open_desk, library):
    store(library, MAN)
    desk = open_desk()
    desk.press("Return", "A")
    desk.call_page.note.insertPlainText("x" * 10_001)
    desk.press("Return", "Esc")
    assert desk.call_page.isVisible()
    assert "not saved" in desk.workspace.message.label.text()
    desk.press("Backspace")
    desk.workspace.shutdown()
    assert len(library.call(1).review.note) == 10_000


def test_selecting_zooming_and_listening(open_desk, library, model, woman, man, tmp_path):
    import_paths(library, model, save(tmp_path / "a.wav", np.repeat(conversation(woman, man, turns=2), 2, 0), 16000))
    desk = open_desk()
    page, lanes = desk.call_page, desk.call_page.lanes
    desk.press("Return")
    desk.until(page.buttons["Space"].isEnabled)
    y, width = lanes.height() // 2, lanes.width()
    QTest.mousePress(lanes, Qt.LeftButton, pos=QPoint(width * 55 // 100, y))
    QTest.mouseMove(lanes, QPoint(width - 1, y))
    QTest.mouseRelease(lanes, Qt.LeftButton, pos=QPoint(width - 1, y))
    desk.until(lambda: page.span_reading.text().startswith("Likely a man"))
    assert page.span.text().endswith("Caller, channel 2")
    assert 70 < int(page.span_pitch.text().split()[1]) < 165
    first, last = lanes.selection
    desk.press("Space")
    assert (desk.speaker.rate_hz, sum(map(len, desk.speaker.blocks))) == (
        16000,
        pytest.approx((last - first) * 16000, abs=1300),
    )
    desk.press("B", "[", "[")
    assert sum(map(len, desk.speaker.blocks)) / desk.speaker.rate_hz == pytest.approx(2 * (last - first), abs=0.2)
    desk.press("L", "Space")
    assert page.buttons["L"].isChecked() and not desk.speaker.playing

    desk.press("+", "=", "-")
    assert lanes.span == lanes.length / 2
    wheel = QWheelEvent(
        QPointF(400, y), QPointF(), QPoint(), QPoint(0, 120), Qt.NoButton, Qt.ControlModifier, Qt.NoScrollPhase, False
    )
    QApplication.sendEvent(lanes, wheel)
    assert lanes.span < lanes.length / 2
    for key in ["F", "F", "Home", "Down", *"+" * 8, "End", "PgUp"]:
        desk.press(key)
        lanes.grab()
        assert 0 <= lanes.start <= lanes.length - lanes.span


def test_a_moved_recording_is_found_from_the_call(open_desk, library, model, man, tmp_path):
    import_paths(library, model, path := save(tmp_path / "a.wav", man[:8000]))
    moved = path.rename(tmp_path / "b.wav")
    desk = open_desk()
    desk.press("Return")
    desk.until(desk.call_page.locate.isVisible)
    desk.call_page.locate.click()
    desk.choose(moved)
    desk.until(desk.call_page.buttons["Space"].isEnabled)
    assert not desk.call_page.locate.isVisible()


def test_keys_wait_their_turn_while_the_library_is_locked(open_desk, library):
    first, second = store(library, MAN), store(library, MAN)
    desk = open_desk()
    desk.press("Return")
    with library.database.writing():
        for key in (Qt.Key_W, Qt.Key_Plus, Qt.Key_N, Qt.Key_C):
            QTest.keyClick(desk.call_page.lanes, key)
        QTest.qWait(50)
        assert desk.call_page.lanes.span == 6 and desk.call_page.verdict.text() == "Not reviewed"
    desk.finish()
    assert [library.call(number).review.label for number in (second, first)] == [WOMAN, Label.CHILD]


def test_unclear_roles_show_both_readings_until_the_caller_is_named(open_desk, library):
    number = store(library, WOMAN, MAN, unclear=True)
    desk = open_desk()
    assert desk.table.calls.index(0, 4).data() == "Woman or man"
    desk.press("Return")
    assert desk.call_page.reading.value.words == "Woman or man"
    desk.press("2")
    assert desk.call_page.reading.value.words == "Likely a man"
    assert library.find(Query(label=MAN)).tolist() == [number] and not desk.call_page.buttons["2"].isVisible()


def test_swapping_twice_takes_the_swap_back(open_desk, library):
    number = store(library, WOMAN, MAN)
    open_desk().press("Return", "S", "S")
    assert library.call(number).review == Review() and library.audit()[0].action == "roles restored"


def test_failed_interrupted_and_damaged_calls_are_shown_as_such(open_desk, library):
    store(library, MAN, marks={"failed": True, "gaps": [Gap(8000, 20_000)]})
    library.database.change("UPDATE records SET record = '' WHERE call = ?", store(library, MAN))
    desk, timeline = open_desk(), made_up(WOMAN)
    library.save_live([journal_for(timeline).entry(timeline, 96_000)])
    library.close()
    desk.until(lambda: len(desk.listed) == 3)
    cell = desk.table.calls.index
    assert [cell(0, 8).data(), cell(1, 2).data(), cell(2, 4).data()] == [
        "Interrupted",
        "Call 2 is damaged",
        "Analysis failed",
    ]
    desk.press("Home", "Return")
    assert desk.call_page.warning.text().startswith("Interrupted")
    desk.press("N")
    assert desk.call_page.reading.value.words == "Analysis failed"
    assert "1.5 s of audio was skipped" in desk.call_page.warning.text()
    desk.workspace.grab()


def test_rows_are_fetched_as_they_come_into_view(open_desk, library):
    with library.database.writing():
        for number in range(150):
            store(library, MAN, line=f"Line {number}", turns=1)
    desk = open_desk()
    assert len(desk.table.calls.rows) < 50
    desk.press("End")
    desk.until(lambda: desk.table.calls.index(149, 2).data() == "Line 0")


def test_a_call_is_analysed_again_with_another_channel(open_desk, library, model, woman, man, tmp_path):
    import_paths(library, model, save(tmp_path / "a.wav", conversation(woman, man, turns=2)), caller_channel=1)
    desk = open_desk()
    desk.press("Return", "W", "Ctrl+R", "Shift+Backtab", "Down", "Down", "Tab", "Return")
    desk.finish()
    assert desk.call_page.reading.value.words == "Likely a woman"
    assert desk.call_page.verdict.text() == "Confirmed: woman"


def test_a_deleted_call_comes_back_only_when_asked_for(open_desk, library, model, man, tmp_path):
    import_paths(library, model, path := save(tmp_path / "a.wav", man[:8000]))
    library.delete([1])
    desk = open_desk()
    desk.drop(path)
    desk.finish()
    assert not desk.listed
    desk.workspace.imports.banner.buttons["Import deleted calls too"].click()
    desk.finish()
    assert desk.listed == [2]


def test_a_library_that_cannot_be_opened_is_named(qtbot, model, tmp_path):
    (tmp_path / "letter").write_text("Dear supervisor\n" * 100)
    workspace = ReviewWorkspace(model, tmp_path / "letter", Settings(), player=None)
    qtbot.addWidget(workspace, before_close_func=ReviewWorkspace.shutdown)
    workspace.show()
    qtbot.waitUntil(lambda: "not a database" in workspace.page.table.placeholder, timeout=60_000)
