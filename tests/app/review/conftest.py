import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.review.workspace import ReviewWorkspace
from app.settings import Settings
from engine.library.database import Database
from tests.postgres import OWNER, database_url, postgres
from tests.review_support import library

__all__ = ["database_url", "library", "postgres"]


class Speaker:
    """Stands in for the sound card."""

    playing, position_seconds = False, 0.0

    def play(self, blocks, rate_hz):
        self.blocks, self.rate_hz, self.playing = blocks, rate_hz, True

    def stop(self):
        self.playing = False


class Desk:
    def __init__(self, qtbot, workspace, speaker):
        self.qtbot, self.workspace, self.speaker = qtbot, workspace, speaker
        self.table, self.call_page = workspace.page.table, workspace.review.page

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def press(self, *keys):
        for key in keys:
            chord = QKeySequence(key)[0]
            QTest.keyClick(
                QApplication.activePopupWidget() or self.workspace.focusWidget(), chord.key(), chord.keyboardModifiers()
            )
            self.until(lambda: not self.workspace.busy)

    def type(self, text):
        QTest.keyClicks(self.workspace.focusWidget(), text)
        self.until(lambda: not self.workspace.busy)

    def choose(self, path):
        dialog = self.workspace.dialogs.current
        assert dialog.isVisible() and not dialog.isModal()
        dialog.filesSelected.emit([str(path)])
        dialog.close()
        self.workspace.activateWindow()
        self.until(self.workspace.isActiveWindow)

    def drop(self, path):
        mime = QMimeData()
        mime.setUrls([QUrl.fromLocalFile(path)])
        self.workspace.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, mime, Qt.NoButton, Qt.NoModifier))

    def finish(self):
        workspace = self.workspace
        self.until(
            lambda: (
                not (workspace.imports.busy or workspace.exports.busy or workspace.reanalyses.busy or workspace.busy)
            )
        )

    @property
    def listed(self):
        return self.table.calls.ids.tolist()


@pytest.fixture
def open_desk(qtbot, model, library, monkeypatch):
    def off_the_windows_thread(method):
        def checked(database, *arguments, **options):
            tests_own = database is library.database or f"//{OWNER}@" in str(database.location)
            assert tests_own or threading.current_thread() is not threading.main_thread()
            return method(database, *arguments, **options)

        return checked

    for name in ("_transaction", "rows"):
        monkeypatch.setattr(Database, name, off_the_windows_thread(getattr(Database, name)))
    threads = set(threading.enumerate())

    def make(location=library.location):
        speaker = Speaker()
        workspace = ReviewWorkspace(model, location, Settings(), speaker)
        qtbot.addWidget(workspace, before_close_func=ReviewWorkspace.shutdown)
        workspace.resize(1320, 660)
        workspace.show()
        workspace.activateWindow()
        workspace.setFocus()
        desk = Desk(qtbot, workspace, speaker)
        desk.until(lambda: workspace.isActiveWindow() and not (workspace.busy or workspace.imports.busy))
        return desk

    yield make
    qtbot.waitUntil(lambda: set(threading.enumerate()) <= threads, timeout=60_000)
