"""The list of calls. It holds only their numbers, and asks for the rows that come into view."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from engine.schema.records import Call, ReviewState, SortKey
from engine.schema.voices import ANSWERS
from widgets.painting import paint_text
from widgets.review.wording import local_time, noun, review_words
from widgets.symbols import paint_symbol
from widgets.theme import theme
from widgets.wording import clock, percent

Index = QModelIndex | QPersistentModelIndex
Ids = NDArray[np.int64]


def _audio(call: Call) -> str:
    return "Incomplete" if call.warning else "File" if call.original else "Kept" if call.audio_kept else "None"


_COLUMNS: tuple[tuple[str, int, SortKey | None, Callable[[Call], str]], ...] = (
    ("Recorded", 140, SortKey.RECORDED, lambda call: local_time(call.recorded_at)),
    ("File or line", 0, SortKey.NAME, lambda call: call.name),
    ("Length", 84, SortKey.LENGTH, lambda call: clock(call.seconds)),
    ("Voices", 68, None, lambda call: str(call.voice_count)),
    ("Reading", 116, SortKey.READING, lambda call: noun(call.label)),
    ("Confidence", 114, SortKey.CONFIDENCE, lambda call: percent(call.confidence) if call.confidence else ""),
    ("Review", 250, SortKey.STATE, review_words),
    ("Audio", 94, None, _audio),
    ("Note", 170, None, lambda call: " ".join(call.review.note[:200].split())),
)
_READING, _REVIEW = 4, 6
_MUTED = (2, 3, 7, 8)


def style_table(table: QTableView) -> None:
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.verticalHeader().hide()
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    table.verticalHeader().setDefaultSectionSize(30)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    table.horizontalHeader().setHighlightSections(False)


class _Calls(QAbstractTableModel):
    def __init__(self, fetch: Callable[[int], Call | None]) -> None:
        super().__init__()
        self.ids: Ids = np.zeros(0, np.int64)
        self.fetch = lru_cache(512)(fetch)

    def call(self, index: Index) -> Call | None:
        return self.fetch(int(self.ids[index.row()]))

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.ids)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        named = role == Qt.ItemDataRole.DisplayRole and orientation is Qt.Orientation.Horizontal
        return _COLUMNS[section][0] if named else None

    def data(self, index: Index, role: int = 0) -> Any:
        wanted = role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole)
        call = self.call(index) if wanted else None
        return _COLUMNS[index.column()][3](call) if call else None


class _Cells(QStyledItemDelegate):
    def __init__(self, table: "CallTable") -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colours, box, place = theme(), QRectF(option.rect), index.column()
        if self._table.selectionModel().isSelected(index):
            painter.fillRect(box, colours.border)
        if (call := self._table.calls.call(index)) is None:
            return
        box.adjust(8, 0, -4, 0)
        ink: Any = colours.muted if place in _MUTED else colours.text
        if place == _READING:
            ink = colours.label_colour(call.label)
            if call.review.roles_swapped:  # it was the operator's voice
                ink = QColor(colours.muted)
                painter.fillRect(QRectF(box.left() + 16, box.center().y(), 70, 1), ink)
            paint_symbol(painter, QRectF(box.left(), box.center().y() - 5.5, 11, 11), call.label, ink)
            box.adjust(18, 0, 0, 0)
        elif place == _REVIEW and call.state is not ReviewState.CONFIRMED:
            ink = colours.warning if call.state is ReviewState.CORRECTED else colours.muted
        paint_text(painter, box, _COLUMNS[place][3](call), ink, bold=place == _READING and call.label in ANSWERS)


class CallTable(QTableView):
    opened = Signal(int)
    """With the row."""
    sorted = Signal()

    def __init__(self, fetch: Callable[[int], Call | None]) -> None:
        super().__init__()
        self.calls = _Calls(fetch)
        self.calls.setParent(self)
        self.emptiness = ""
        """Shown when there are no rows."""
        self.sort_key, self.descending = SortKey.RECORDED, True
        self.setModel(self.calls)
        self.setItemDelegate(_Cells(self))
        self.setAccessibleName("Calls")
        self.setAccessibleDescription("Enter opens a call. The digits 1 to 6 sort")
        style_table(self)
        header = self.horizontalHeader()
        # To highlight itself, a header would ask about each selected row, of which there may be 100,000.
        for each in (header, self.verticalHeader()):
            each.setSelectionModel(QItemSelectionModel(self.calls, each))
        for section, (_, width, _, _) in enumerate(_COLUMNS):
            if width:
                header.resizeSection(section, width)
            else:
                header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.DescendingOrder)
        header.sectionClicked.connect(lambda section: self.sort_by(_COLUMNS[section][2]))
        self.doubleClicked.connect(lambda index: self.opened.emit(index.row()))

    def sort_by(self, key: SortKey | None) -> None:
        if key:
            self.descending = not self.descending if key is self.sort_key else key is SortKey.RECORDED
            self.sort_key = key
            self.sorted.emit()
        section = [column[2] for column in _COLUMNS].index(self.sort_key)
        order = Qt.SortOrder.DescendingOrder if self.descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicator(section, order)

    def selected_ids(self) -> Ids:
        chosen = np.zeros(len(self.calls.ids), bool)
        selection = self.selectionModel().selection()
        for each in map(selection.at, range(selection.count())):
            chosen[each.top() : each.bottom() + 1] = True
        return self.calls.ids[chosen]

    def show_ids(self, ids: Ids, afresh: bool) -> None:
        """Unless `afresh`, the selection and the scroll stay as they are."""
        calls = self.calls
        calls.fetch.cache_clear()
        if afresh or not np.array_equal(ids, calls.ids):
            selected, row, scroll = self.selected_ids(), self.currentIndex().row(), self.verticalScrollBar().value()
            current = calls.ids[row] if row >= 0 else 0
            row = int(np.isin(calls.ids[: max(row, 0)], ids).sum())  # where the list closes up, if that call has gone
            calls.beginResetModel()
            calls.ids = ids
            calls.endResetModel()
            if afresh or not self.go_to(current):
                self.setCurrentIndex(calls.index(0 if afresh else min(row, len(ids) - 1), 0))
            if not afresh and len(selected) > 1:
                self._select(np.isin(ids, selected))
            self.updateGeometries()
            self.verticalScrollBar().setValue(0 if afresh else scroll)
        self.viewport().update()

    def _select(self, chosen: NDArray[np.bool_]) -> None:
        selection = QItemSelection()
        for first, stop in np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).tolist():
            selection.select(self.calls.index(first, 0), self.calls.index(stop - 1, len(_COLUMNS) - 1))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def go_to(self, call_id: int) -> bool:
        if len(rows := np.flatnonzero(self.calls.ids == call_id)):
            self.setCurrentIndex(self.calls.index(int(rows[0]), 0))
        return bool(len(rows))

    def setCurrentIndex(self, index: Index) -> None:
        """Qt's own would add to the selection if Ctrl or Shift happened to be held."""
        flags = QItemSelectionModel.SelectionFlag
        self.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)

    def keyboardSearch(self, search: str) -> None:
        """Qt's own would fetch every row."""
        keys = [column[2] for column in _COLUMNS if column[2]]
        self.sort_by(dict(zip("123456", keys, strict=True)).get(search))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        ends: dict[int, int] = {Qt.Key.Key_Home: 0, Qt.Key.Key_End: len(self.calls.ids) - 1}
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.opened.emit(self.currentIndex().row())
        elif event.key() in ends and not event.modifiers():
            self.setCurrentIndex(self.calls.index(ends[event.key()], 0))
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not len(self.calls.ids):
            heading, _, advice = self.emptiness.partition("\n")
            box, centre = QRectF(self.viewport().rect()), Qt.AlignmentFlag.AlignHCenter
            with QPainter(self.viewport()) as painter:
                paint_text(painter, box.translated(0, -34), heading, theme().text, 20, True, centre)
                paint_text(painter, box, advice, theme().muted, align=centre)
