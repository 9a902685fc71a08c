"""A supervisor's morning: the profile, the words, the filters, the report and the audit trail."""

from dataclasses import replace
from datetime import datetime

import pytest
import soundfile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.dialogs.words_dialog import WordsDialog
from engine.schema.profile import Profile
from engine.schema.voices import AgeGroup, Arousal, Label, Sides
from tests.review_support import import_paths, journal_for, made_up, pcm, save, store
from tests.words_support import tiny_folder
from widgets.review.library_page import LibraryTab

__all__ = ["tiny_folder"]

WOMAN, MAN, CHILD = Label.FEMALE, Label.MALE, Label.CHILD


def pick(desk, words):
    menu = QApplication.activePopupWidget()
    menu.setActiveAction(next(action for action in menu.actions() if action.text().startswith(words)))
    desk.press("Return")


def test_each_filter_finds_the_answer_that_stands(open_desk, library):
    night = datetime(2024, 3, 5, 23).astimezone()
    child = store(
        library, WOMAN, correction=CHILD, line="Desk 2", at=night, turns=1, language="pl", arousal=Arousal.RAISED
    )
    store(library, WOMAN, at=night.replace(hour=12))
    desk = open_desk()
    filters = desk.workspace.page.filters
    assert [desk.table.calls.index(0, n).data() for n in (0, 4, 5, 6)] == [
        "1",
        "Child",
        "Polish, distressed",
        "Woman, 95%",
    ]
    for choice, words in (
        (filters.reading, "Child"),
        (filters.desk, "Desk 2"),
        (filters.times, "22:00 to 06:00"),
        (filters.length, "Under 10 s"),
        (filters.language, "Polish"),
        (filters.arousal, "Sounds distressed"),
        (filters.age_group, "Child"),
    ):
        choice.setCurrentText(words)
        desk.finish()
        assert desk.listed == [child], words
        desk.press("Esc")
        assert len(desk.listed) == 2
    desk.workspace.page.tabs.setCurrentIndex(LibraryTab.STATISTICS)
    desk.finish()
    described = desk.workspace.page.statistics.accessibleDescription()
    assert "Child: 50.0%" in described and "Polish: 50.0%" in described and "Answered" not in described


def test_a_number_finds_its_call_from_the_search_and_from_the_audit_trail(open_desk, library):
    for incident in ("", "", "F-2041"):
        store(library, MAN, correction=WOMAN, marks={"incident": incident})
    library.delete([1])
    desk = open_desk()
    for text, listed in (("2", [2, 3]), ("f-2041", [3]), ("#2", [2])):
        desk.press("Ctrl+F")
        desk.type(text)
        assert desk.listed == listed
    desk.press("Ctrl+Shift+Tab")
    assert desk.workspace.page.audit.rowCount() == 1
    desk.press("Return")
    assert desk.workspace.review.call.id == 2
    desk.press("Esc", "Esc", "Return")
    assert desk.workspace.message.label.text() == "Call 1 has been deleted."


def test_columns_resize_and_stay_so(open_desk):
    desk = open_desk()
    header = desk.table.horizontalHeader()
    width, edge = header.sectionSize(2), QPoint(header.sectionPosition(3) - 1, 5)
    QTest.mousePress(header.viewport(), Qt.LeftButton, pos=edge)
    QTest.mouseMove(header.viewport(), edge + QPoint(90, 0))
    QTest.mouseRelease(header.viewport(), Qt.LeftButton, pos=edge + QPoint(90, 0))
    desk.workspace.resize(1700, 800)
    assert header.sectionSize(2) == width + 90


def test_the_report_is_one_key_away(open_desk, library, tmp_path):
    store(library, MAN)
    desk = open_desk()
    desk.press("Ctrl+P")
    desk.choose(tmp_path / "report.pdf")
    desk.finish()
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF") and library.audit()[0].detail.startswith("report")


def test_listening_and_saving_a_selection_are_audited(open_desk, library, man, tmp_path):
    number = store(library, WOMAN, MAN, audio=man[:48_000], turns=2)
    desk = open_desk()
    desk.press("Return")
    desk.until(lambda: desk.workspace.review.sound.loaded)
    desk.press("Down", "Down", "Space", "Space", "Space", "Ctrl+E")
    pick(desk, "Audio of the selection")
    desk.choose(tmp_path / "part.wav")
    desk.finish()
    assert soundfile.info(tmp_path / "part.wav").duration == 2
    entries = [(entry.action, entry.detail[:18]) for entry in library.audit(number)]
    assert entries == [("audio saved", "0:03.00 to 0:05.00"), ("listened", "0:03.00 to 0:05.00")]


def test_the_profile_is_corrected_and_undone(open_desk, library):
    number = store(library, WOMAN, MAN, language="es", age_group=AgeGroup.OLDER, arousal=Arousal.RAISED)
    desk = open_desk()
    desk.press("Return")
    assert [desk.call_page.buttons[key].text() for key in "GDT"] == ["Sounds older", "Sounds distressed", "Spanish"]
    for key, *choices in (("G", "Adult"), ("D", "Calm"), ("T", "Another", "Galician")):
        desk.press(key)
        for words in choices:
            pick(desk, words)
    assert library.call(number).profile == Profile(AgeGroup.ADULT, Arousal.CALM, ("gl",))
    desk.press("Ctrl+Z")
    assert desk.call_page.buttons["T"].text() == "Spanish"


def test_the_peak_of_distress_is_played_and_the_lane_goes_with_a_swap(open_desk, library, man):
    timeline = made_up(WOMAN, MAN, arousal_level=0.2)
    for place, level in ((1, 0.99), (4, 0.9)):  # the operator's, and the caller's second turn
        shown = timeline.readings[place]
        timeline.readings[place] = replace(shown, reading=replace(shown.reading, arousal_level=level))
    timeline.voices = (replace(timeline.voices[0], reading=made_up(WOMAN).voices[0].reading), timeline.voices[1])
    library.save_live([journal_for(timeline).entry(timeline, 96_000, audio=pcm(man), ended=True)])
    desk = open_desk()
    desk.press("Return")
    desk.until(lambda: desk.workspace.review.sound.loaded)
    desk.workspace.grab()
    desk.press("K")
    assert desk.call_page.lanes.selection == (9, 10) and desk.speaker.playing
    desk.press("S")
    assert not desk.call_page.lanes.drawing.distress and not desk.call_page.buttons["K"].isEnabled()


def test_a_searched_word_is_marked_and_a_click_plays_it(open_desk, library, man):
    store(library, WOMAN, MAN, audio=man[:48_000], turns=2, says="<b>twelve Kingswalk")
    store(library, WOMAN, MAN, says="Kingswalk")
    desk = open_desk()
    desk.press("Ctrl+F")
    desk.type("kingsw")
    assert desk.listed == [1]
    desk.press("Return", "Return")
    desk.until(lambda: desk.workspace.review.sound.loaded)
    view = desk.call_page.transcript
    assert (
        view.toPlainText().splitlines()[1] == "0:03  Caller\t<b>twelve Kingswalk"
        and "draft" in desk.call_page.draft.text()
    )
    marks = view.extraSelections()
    QTest.mouseClick(view.viewport(), Qt.LeftButton, pos=view.cursorRect(marks[1].cursor).center())
    assert desk.speaker.playing and desk.workspace.review.sound.listening.from_seconds == pytest.approx(3.85)


def test_the_window_offers_the_model_installs_it_and_transcribes(
    open_desk, library, model, woman, tiny_folder, tmp_path
):
    import_paths(library, model, save(tmp_path / "a.wav", woman[:40_000]), sides=Sides.CALLER_ONLY)
    desk = open_desk()
    desk.press("Return")
    assert "would add" in desk.call_page.draft.text()
    desk.press("R")
    dialog = desk.workspace.dialogs.current
    assert isinstance(dialog, WordsDialog) and not dialog.isModal()
    for folder, outcome in ((tmp_path, "holds no Whisper model"), (tiny_folder, "whisper-tiny is installed")):
        dialog.start(folder)
        desk.until(lambda: not dialog.job)
        assert outcome in dialog.status.text()
    dialog.close()
    desk.finish()
    desk.call_page.buttons["R"].click()
    desk.until(lambda: "corner shop" in desk.call_page.transcript.toPlainText().lower())
    assert desk.call_page.buttons["T"].text() == "English"
