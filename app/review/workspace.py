"""The Review workspace: the library's pages, and the open call. The window's thread never touches the library."""

from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from app.background import LibraryThread
from app.dialogs.host import DialogHost
from app.dialogs.words_dialog import WordsDialog
from app.review.answers import AnswerKeys
from app.review.call_review import CallReview
from app.review.jobs import Exports, Imports, Reanalyses
from app.review.reads import Listing, read_listing, read_revision, read_rows
from app.settings import Settings, WhisperUse
from engine.schema.location import Location
from engine.schema.record import CallRecord
from engine.schema.wording import counted, query_words
from engine.sources.files.options import FileOptions
from engine.sources.soundcard.playback import Player
from engine.words.installed import installed_model
from models.model import Model
from widgets.drop_target import DropTarget
from widgets.layouts import column
from widgets.review.banner import Banner
from widgets.review.call_table import CallIds
from widgets.review.library_page import LibraryPage

_WATCH_MILLISECONDS = 1000


class ReviewWorkspace(DropTarget):
    """Where a supervisor finds, hears, checks and exports stored calls."""

    def __init__(self, model: Model, location: Location | None, settings: Settings, player: Player) -> None:
        super().__init__()
        self._reader, self._watcher = (LibraryThread(self, location, held=True) for _ in range(2))
        self._deleter = LibraryThread(self, location)
        self._listing: Future[Any] | None = None
        self.dialogs = dialogs = DialogHost(self, Path.home())
        self.page, self.message = LibraryPage(), Banner("Message")
        self.review = CallReview(dialogs, location, model, player)
        self._answer_keys = AnswerKeys(self.review)
        self.imports, self.exports = Imports(dialogs, location, model), Exports(dialogs, location)
        self.reanalyses = Reanalyses(dialogs, location, model)
        self._jobs = (self.imports, self.reanalyses, self.exports)
        self._banners = (*(each.banner for each in self._jobs), self.message)
        self._pages = QStackedLayout()
        self._pages.addWidget(self.page)
        self._pages.addWidget(self.review.page)
        self.setLayout(column(self._pages, *self._banners, spacing=8, grow=self._pages))
        self.setFocusProxy(self.page)
        self._watch = QTimer(self, interval=_WATCH_MILLISECONDS)
        self._revision, self._query_changed = -1, True
        self._connect()
        self.apply_settings(settings)

    def _connect(self) -> None:
        page, review, call_keys = self.page, self.review, self.review.page.buttons
        self.files_dropped.connect(self.imports.add)
        page.query_changed.connect(self._list_anew)
        page.table.calls.rows_wanted.connect(self._fetch_rows)
        page.table.opened.connect(lambda row: review.open(page.table.calls.ids, row, page.filters.query().text))
        page.call_wanted.connect(lambda call_id: review.open(np.array([call_id]), 0))
        page.report_button.clicked.connect(self._report)
        page.export_button.clicked.connect(self._export_listed)
        call_keys["Ctrl+E"].clicked.connect(lambda: review.when_saved(self._export_open_call))
        for key, what, action in (
            (page.import_button, "import", partial(self.imports.offer, page.import_button)),
            (page.analyse_button, "analyse calls again", self._analyse_again),
            (page.delete_button, "delete calls", self._ask_to_delete),
            (call_keys["R"], "transcribe calls", partial(review.when_saved, self._transcribe)),
            (call_keys["Ctrl+R"], "analyse calls again", partial(review.when_saved, self._analyse_again)),
            (call_keys["Del"], "delete calls", self._ask_to_delete),
        ):
            key.clicked.connect(lambda _=False, what=what, action=action: review.as_supervisor(what, action))
        review.entered.connect(lambda: self._turn_to(review.page))
        review.left.connect(self._back_to_list)
        review.failed.connect(self.message.say)
        for jobs in self._jobs:
            jobs.changed.connect(self.refresh)
        self._watch.timeout.connect(self._look_for_changes)
        QShortcut(QKeySequence("F6"), self, self._visit_banner)
        for banner in self._banners:
            banner.closed.connect(self.setFocus)

    def apply_settings(self, settings: Settings) -> None:
        self._settings, whisper = settings, settings.words_options(settings.import_whisper)
        self.imports.options = FileOptions(usual_caller_channel=settings.caller_channel, whisper=whisper)
        self.reanalyses.options = self.imports.options
        self._answer_keys.usual_languages = (*settings.own_languages, *settings.expected_languages)
        self.page.table.own_languages = settings.own_languages
        self.review.page.can_transcribe = bool(installed_model())

    def _analyse_again(self) -> None:
        self.reanalyses.offer(*self._chosen())

    def _transcribe(self) -> None:
        """Or offers the speech model, if there is none."""
        if whisper := self._settings.words_options(WhisperUse.WORDS):
            self.reanalyses.transcribe(int(self._chosen()[0][0]), whisper)
        else:
            self.dialogs.show(dialog := WordsDialog(self))
            dialog.installed.connect(self.refresh)

    @property
    def busy(self) -> bool:
        """Whether the list or the open call may be about to change."""
        return self._reader.busy or self._deleter.busy or self.review.busy

    # The list

    def refresh(self) -> None:
        """Out of sight it waits, as it will be called again when shown."""
        if not self.isVisible():
            return
        self.apply_settings(self._settings)  # the speech model may have come or gone
        if self.review.call:
            self.review.refresh()
            return
        task = partial(
            read_listing, self.page.query(), self.page.tab, self.page.table.rows_in_view(self._query_changed)
        )
        self._reader.drop(self._listing)
        self._listing = self._reader.ask(task, self._show, self._cannot_list)

    def _look_for_changes(self) -> None:
        def compare(revision: int) -> None:
            if revision != self._revision and not self.busy:
                self._revision = revision
                self.refresh()

        if not self._watcher.busy:
            self._watcher.ask(read_revision, compare, lambda _: compare(-1))  # looking again says what is wrong, once

    def _list_anew(self) -> None:
        self._query_changed = True
        self.refresh()

    def _show(self, listing: Listing) -> None:
        self.page.show_calls(listing.ids, listing.rows, listing.total, listing.waiting, self._query_changed)
        self.review.set_rights(listing.may_manage)
        for key in (self.page.import_button, self.page.analyse_button, self.page.delete_button):
            key.setVisible(listing.may_manage)
        self.page.filters.offer(listing.desks, listing.languages)
        self._revision, self._query_changed = listing.revision, False
        if listing.statistics:
            self.page.statistics.show_statistics(listing.statistics)
        if listing.audit is not None:
            self.page.show_audit(listing.audit)

    def _cannot_list(self, error: Exception) -> None:
        self._revision = -1
        self.page.show_failure(str(error))

    def _fetch_rows(self, call_ids: list[int]) -> None:
        self._reader.ask(partial(read_rows, call_ids), self.page.table.calls.add_rows, self._complain)

    def _complain(self, error: Exception) -> None:
        self.message.say(str(error))

    def _turn_to(self, page: QWidget) -> None:
        self._pages.setCurrentWidget(page)
        self.setFocusProxy(page)
        self.setFocus()

    def _back_to_list(self, call_id: int) -> None:
        self.page.table.go_to(call_id)
        self._turn_to(self.page)
        self.refresh()

    # Exporting and deleting

    def _chosen(self) -> tuple[CallIds, CallRecord | None]:
        """The open call or else the selected ones, and the record if there is only one."""
        if call := self.review.call:
            return np.array([call.id]), call
        ids = self.page.table.selected_ids()
        return ids, self.page.table.calls.only(ids)

    def _export_open_call(self) -> None:
        page = self.review.page
        self.exports.offer(page.buttons["Ctrl+E"], *self._chosen(), "This call", span=page.lanes.selection)

    def _report(self) -> None:
        if not self.exports.busy:
            self.exports.choose("report", self.page.table.calls.ids, None, about=query_words(self.page.query()))

    def _export_listed(self) -> None:
        table = self.page.table
        selected = table.selected_ids() if table.isVisible() else ()
        ids, which = (table.selected_ids(), "selected") if len(selected) > 1 else (table.calls.ids, "in the list")
        about = query_words(replace(self.page.query(), ids=tuple(ids.tolist()) if len(selected) > 1 else None))
        self.exports.offer(self.page.export_button, ids, table.calls.only(ids), f"{counted(len(ids))} {which}", about)

    def _ask_to_delete(self) -> None:
        ids, only = self._chosen()
        if not len(ids) or self._deleter.busy:
            return
        what = f"call {only.id}, {only.name}," if only else counted(len(ids))
        question = (
            f"Delete {what} with readings, notes, words and kept audio? This cannot be undone. Original files stay."
        )
        self.message.say(question, {"Delete": partial(self._delete, ids)}, "Keep")
        self.message.buttons["Keep"].setFocus()

    def _delete(self, ids: CallIds) -> None:
        def deleted(_: None) -> None:
            self.message.say(f"Deleted {counted(len(ids))}.")
            self.message.fade()
            self.refresh()

        self._deleter.ask(lambda library: library.delete(ids), deleted, self._complain)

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
        self.review.sound.stop()

    def shutdown(self) -> None:
        self.hide()
        self.dialogs.close_current()
        self._reader.drop()
        self._watcher.drop()
        for part in (self.review, *self._jobs, self._reader, self._watcher, self._deleter):
            part.shutdown()
