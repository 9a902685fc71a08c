"""The Review workspace: the library's pages, and the open call."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from app.review.background import Helper
from app.review.call_review import CallReview
from app.review.dialogs import Dialogs
from app.review.transfers import Exports, Imports
from app.settings import Settings
from engine.batch import FileOptions
from engine.errors import InputError
from engine.library import Library
from engine.live.playback import Player
from engine.schema.records import AuditEntry, Query, Statistics
from models.model import Model
from widgets.review.banner import Banner
from widgets.review.call_table import Ids
from widgets.review.library_page import LibraryPage, Tab
from widgets.review.rows import column
from widgets.review.wording import counted

_WATCH_MILLISECONDS = 1000
_AUDIT_ROWS = 500


@dataclass(frozen=True)
class _Listing:
    ids: Ids
    total: int
    waiting: int
    statistics: Statistics | None
    audit: list[AuditEntry] | None


def _list(library: Library, query: Query, tab: Tab) -> _Listing:
    with library.database.reading():
        return _Listing(
            library.find(query),
            library.count(Query()),
            library.count(Query(needs_a_look=True)),
            library.statistics(query) if tab is Tab.STATISTICS else None,
            library.audit(most=_AUDIT_ROWS) if tab is Tab.AUDIT_TRAIL else None,
        )


class ReviewWorkspace(QWidget):
    def __init__(self, model: Model, library_path: Path | None, settings: Settings, player: Player) -> None:
        super().__init__()
        self.library = library = Library(library_path)
        self._shelf = Library(library_path)  # a connection for the helpers, so that the window never waits for them
        self._lister, self._deleter = Helper(self), Helper(self)
        self.dialogs = dialogs = Dialogs(self)
        self.page, self.message = LibraryPage(library.call), Banner("Message")
        self.review = CallReview(dialogs, library, model, player)
        self.imports, self.exports = Imports(dialogs, library, model), Exports(dialogs, library)
        self._banners = (self.imports.banner, self.exports.banner, self.message)
        self._pages = QStackedLayout()
        self._pages.addWidget(self.page)
        self._pages.addWidget(self.review.page)
        layout = column(self._pages, *self._banners, spacing=8)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.page)
        self.setAcceptDrops(True)
        self._watch = QTimer(self, interval=_WATCH_MILLISECONDS)
        self._seen, self._afresh = (0, 0), True
        self._connect()
        self.apply_settings(settings)

    def _connect(self) -> None:
        page, call_keys = self.page, self.review.page.buttons
        page.asked.connect(self._ask)
        page.table.opened.connect(self._open)
        page.import_button.clicked.connect(lambda: self.imports.offer(page.import_button))
        page.export_button.clicked.connect(self._export_listed)
        page.delete_button.clicked.connect(lambda: self._ask_to_delete(page.table.selected_ids()))
        call_keys["Ctrl+E"].clicked.connect(self._export_open_call)
        call_keys["Del"].clicked.connect(lambda: self._ask_to_delete(self._open_call()))
        self.review.left.connect(self._back_to_list)
        self.review.failed.connect(self.message.say)
        self.imports.changed.connect(self.refresh)
        self._watch.timeout.connect(self._refresh_if_changed)
        QShortcut(QKeySequence("F6"), self, self._visit_banner)
        for banner in self._banners:
            banner.closed.connect(self.setFocus)

    def apply_settings(self, settings: Settings) -> None:
        self.imports.options = FileOptions(usual_caller_channel=settings.caller_channel)

    @property
    def busy(self) -> bool:
        """Whether the list may be about to change."""
        return self._lister.busy or self._deleter.busy

    def refresh(self) -> None:
        """Out of sight it waits, as it will be called again when shown."""
        if not self.isVisible():
            return
        try:
            self._seen = self.library.database.change_count()
            self.review.refresh()
        except InputError as error:
            self._complain(error)
        if self.review.call is None:
            self._lister.run(partial(_list, self._shelf, self.page.query(), self.page.tab), self._show, self._complain)

    def _refresh_if_changed(self) -> None:
        if not self.busy and self.library.database.change_count() != self._seen:
            self.refresh()

    def _ask(self) -> None:
        self._afresh = True
        self.refresh()

    def _show(self, listing: _Listing) -> None:
        self.page.show_calls(listing.ids, listing.total, listing.waiting, self._afresh)
        self._afresh = False
        if listing.statistics:
            self.page.statistics.show_statistics(listing.statistics)
        if listing.audit is not None:
            self.page.show_audit(listing.audit)

    def _complain(self, error: Exception) -> None:
        self.message.say(str(error))

    def _turn_to(self, page: QWidget) -> None:
        self._pages.setCurrentWidget(page)
        self.setFocusProxy(page)
        self.setFocus()

    def _open(self, row: int) -> None:
        try:
            if self.review.open(self.page.table.calls.ids, row):
                self._turn_to(self.review.page)
        except InputError as error:
            self._complain(error)

    def _back_to_list(self, call_id: int) -> None:
        self.page.table.go_to(call_id)
        self._turn_to(self.page)
        self.refresh()

    def _open_call(self) -> Ids:
        return np.array([self.review.call.id] if self.review.call else [], np.int64)

    def _export_open_call(self) -> None:
        if self.review.save_note():
            self.exports.offer(self.review.page.buttons["Ctrl+E"], self._open_call(), "This call")

    def _export_listed(self) -> None:
        table = self.page.table
        selected = table.selected_ids() if table.isVisible() else ()
        ids, which = (table.selected_ids(), "selected") if len(selected) > 1 else (table.calls.ids, "in the list")
        self.exports.offer(self.page.export_button, ids, f"{counted(len(ids))} {which}")

    def _ask_to_delete(self, ids: Ids) -> None:
        if not len(ids) or self._deleter.busy:
            return
        only = self.library.call(ids[0]) if len(ids) == 1 else None
        what = f"call {only.id}, {only.name}," if only else counted(len(ids))
        question = f"Delete {what} with readings, notes and kept audio? This cannot be undone. Original files stay."
        self.message.say(question, {"Delete": partial(self._delete, ids)}, "Keep")
        self.message.buttons["Keep"].setFocus()

    def _delete(self, ids: Ids) -> None:
        def deleted(_: None) -> None:
            self.message.say(f"Deleted {counted(len(ids))}.")
            self.message.fade()
            self.refresh()

        self._deleter.run(partial(self._shelf.delete, ids), deleted, self._complain)

    def _visit_banner(self) -> None:
        stops = [stop for banner in self._banners if (stop := banner.first_control())]
        here = next((place for place, stop in enumerate(stops) if stop.parent() is self.focusWidget().parent()), -1)
        [*stops, self][here + 1].setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self._watch.start()
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        """A live call must be heard again."""
        self._watch.stop()
        self.review.audio.stop()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.imports.add([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])
        event.acceptProposedAction()

    def shutdown(self) -> None:
        """An import that is cut short here is offered again at the next start."""
        self.hide()
        self.dialogs.close()
        self.review.shutdown()
        for part in (self.imports.job, self.exports.job, self._lister, self._deleter):
            if part:
                part.shutdown()
        self._shelf.close()
        self.library.close()
