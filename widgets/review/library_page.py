"""The library: its calls, those that need a look, statistics and the audit trail."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedLayout, QTabBar, QTableWidget, QTableWidgetItem, QWidget

from engine.schema.queries import AuditEntry, Query
from engine.schema.wording import capitalised, counted
from widgets.controls import KeyButton, plain_label
from widgets.layouts import column, row
from widgets.review.call_table import CallIds, CallTable, RecordsById, style_table
from widgets.review.filters import Filters
from widgets.review.statistics import StatisticsView

_CALL_SECTION = 3
_NO_CALLS = "No calls yet\nDrop recordings or a folder here, or press Ctrl+I. Live calls arrive as they end."
_NONE_WAITING = "Nothing needs a look\nUncertain and corrected calls wait here until you give an answer."
_NO_MATCH = "No call matches\nPress Esc to clear the filters."


class LibraryTab(IntEnum):
    """The views of the library."""

    CALLS = 0
    NEEDS_A_LOOK = 1
    STATISTICS = 2
    AUDIT_TRAIL = 3


class LibraryPage(QWidget):
    """The tabs, the filters and the buttons that act on the list."""

    query_changed = Signal()
    """The tab, a filter or the order changed."""
    call_wanted = Signal(int)
    """With the number of a call that was chosen in the audit trail."""

    def __init__(self) -> None:
        super().__init__()
        self.tabs, self.filters = QTabBar(), Filters()
        self.table, self.statistics, self.audit = CallTable(), StatisticsView(), QTableWidget(0, 5)
        self.count = plain_label(role="muted")
        self.import_button = KeyButton("Import", "Ctrl+I", "Add recordings, a folder or a bundle. Or drop them here")
        self.export_button = KeyButton("Export", "Ctrl+E", "Export the calls in the list, or several selected ones")
        report = "Save a PDF for a manager, of the calls that match the filters"
        self.report_button = KeyButton("Report", "Ctrl+P", report)
        self.analyse_button = KeyButton("Analyse again", "Ctrl+R", "Analyse the selected calls again, keeping reviews")
        self.delete_button = KeyButton("Delete", "Del", "Delete the selected calls from the library")
        for tab in LibraryTab:
            self.tabs.addTab(tab.name.replace("_", " ").capitalize())
        self.tabs.setDrawBase(False)
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setAccessibleName("Library views")
        self.tabs.setToolTip("Ctrl+Tab")
        self.audit.setAccessibleName("Audit trail")
        self.audit.setHorizontalHeaderLabels(["When", "Who", "What", "Call", "Detail"])
        self.audit.setToolTip("Enter or a double click opens the call")
        style_table(self.audit)
        self.audit.horizontalHeader().setStretchLastSection(True)
        for section, width in enumerate((170, 130, 280, 80)):
            self.audit.setColumnWidth(section, width)
        self._views = QStackedLayout()
        for view in (self.table, self.statistics, self.audit):
            self._views.addWidget(view)
        buttons = (self.import_button, self.export_button, self.report_button, self.analyse_button, self.delete_button)
        top = row(self.tabs, None, self.count, 8, *buttons)
        self.table.placeholder = "Opening the library…"
        self.setLayout(column(top, self.filters, self._views, spacing=8))
        self.setFocusProxy(self.table)
        self._connect()

    def _connect(self) -> None:
        self.tabs.currentChanged.connect(self._show_tab)
        self.filters.changed.connect(self.query_changed)
        self.filters.search.returnPressed.connect(self.setFocus)
        self.table.sorted.connect(self.query_changed)
        self.audit.cellDoubleClicked.connect(self._open_audited)
        with_focus = Qt.ShortcutContext.WidgetShortcut
        for key in ("Return", "Enter"):
            QShortcut(QKeySequence(key), self.audit, self._open_audited, context=with_focus)
        for each in (self.import_button, self.export_button, self.report_button, self.analyse_button):
            QShortcut(QKeySequence(each.key), self, each.click)
        for key in ("Del", "Backspace"):
            QShortcut(QKeySequence(key), self.table, self.delete_button.click, context=with_focus)
        QShortcut(QKeySequence("Ctrl+F"), self, self._search)
        QShortcut(QKeySequence("Esc"), self, self._clear, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
        for key, step in {"Ctrl+Tab": 1, "Ctrl+PgDown": 1, "Ctrl+Shift+Tab": -1, "Ctrl+PgUp": -1}.items():
            QShortcut(QKeySequence(key), self, partial(self._step_tab, step))

    def _open_audited(self) -> None:
        if (item := self.audit.item(self.audit.currentRow(), _CALL_SECTION)) and item.text().strip():
            self.call_wanted.emit(int(item.text()))

    def _step_tab(self, step: int) -> None:
        self.tabs.setCurrentIndex((self.tab + step) % len(LibraryTab))

    @property
    def tab(self) -> LibraryTab:
        return LibraryTab(self.tabs.currentIndex())

    def query(self) -> Query:
        table, queue = self.table, self.tab is LibraryTab.NEEDS_A_LOOK
        return replace(self.filters.query(), needs_a_look=queue, sort=table.sort_key, descending=table.descending)

    def _search(self) -> None:
        self.filters.search.setFocus()
        self.filters.search.selectAll()

    def _clear(self) -> None:
        self.filters.clear()
        self.setFocus()

    def _show_tab(self) -> None:
        on_tabs, view = self.tabs.hasFocus(), (self.table, self.table, self.statistics, self.audit)[self.tab]
        self._views.setCurrentWidget(view)
        self.filters.show_search_only(view is self.audit)
        self.setFocusProxy(view)
        (self.tabs if on_tabs else view).setFocus()
        self.query_changed.emit()

    def show_calls(self, ids: CallIds, rows: RecordsById, total: int, waiting: int, reset: bool) -> None:
        """`total` and `waiting` count the whole library and its queue, whatever the filters."""
        self.tabs.setTabText(LibraryTab.NEEDS_A_LOOK, f"Needs a look · {waiting:,}" if waiting else "Needs a look")
        self.count.setText(counted(total) if len(ids) == total else f"{len(ids):,} of {counted(total)}")
        if not total:
            self.table.placeholder = _NO_CALLS
        elif self.tab is LibraryTab.NEEDS_A_LOOK and not waiting:
            self.table.placeholder = _NONE_WAITING
        else:
            self.table.placeholder = _NO_MATCH
        self.table.show_ids(ids, rows, reset)
        self.export_button.show_state(bool(len(ids)) or self.tab is LibraryTab.AUDIT_TRAIL)
        self.report_button.show_state(bool(len(ids)) and self.tab is not LibraryTab.AUDIT_TRAIL)
        for each in (self.analyse_button, self.delete_button):
            each.show_state(bool(len(ids)) and self._views.currentWidget() is self.table)

    def show_failure(self, cause: str) -> None:
        self.show_calls(self.table.calls.ids[:0], {}, 0, 0, reset=True)
        self.count.clear()
        self.table.placeholder = f"The library cannot be read\n{capitalised(cause)}"

    def show_audit(self, entries: Sequence[AuditEntry]) -> None:
        self.audit.setRowCount(len(entries))
        for place, entry in enumerate(entries):
            when = entry.at.astimezone().strftime("%Y-%m-%d %H:%M:%S")
            for section, text in enumerate((when, entry.user, entry.action, str(entry.call_id or ""), entry.detail)):
                self.audit.setItem(place, section, QTableWidgetItem(f" {text}"))
        if self.audit.currentRow() < 0:
            self.audit.setCurrentCell(0, 0)
