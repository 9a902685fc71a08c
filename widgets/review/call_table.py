"""The list of calls. It holds only their numbers, and asks for the rows that come into view."""

from collections.abc import Callable
from typing import Any, NamedTuple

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
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from engine.schema.queries import SortKey
from engine.schema.record import CallRecord, CallStatus, ReviewState
from engine.schema.voices import ANSWERS
from engine.schema.wording import (
    NOTABLE_LOSS,
    capitalised,
    clock,
    confidence_words,
    is_foreign,
    local_time,
    noun,
    profile_words,
    review_words,
    standing_words,
)
from widgets.painting import CENTRE, paint_text
from widgets.symbols import paint_small_symbol
from widgets.theme import theme

Index = QModelIndex | QPersistentModelIndex
CallIds = NDArray[np.int64]
RecordsById = dict[int, CallRecord | str]
"""By id: a call's record, or words for why there is none."""

_PAGE_ROWS, _MOST_ROWS, _ROW_HEIGHT = 50, 2000, 30


def _audio(call: CallRecord) -> str:
    if call.status is CallStatus.INTERRUPTED:
        return "Interrupted"
    if _incomplete(call):
        return "Incomplete"
    audio = "File" if call.originals else "Kept" if call.audio_kept else "None"
    return f"{audio}, words" if call.has_words else audio


def _incomplete(call: CallRecord) -> bool:
    lossy = (call.packet_loss or 0) >= NOTABLE_LOSS
    return bool(call.status is CallStatus.INTERRUPTED or call.warning or call.gaps or lossy)


def _profile(call: CallRecord) -> str:
    return capitalised(", ".join(label.removeprefix("Sounds ") for label in profile_words(call.profile).values()))


def _model(call: CallRecord) -> str:
    said = (noun(call.label), confidence_words(call.listed.reading).lower())
    return "" if call.analysis.failed else ", ".join(filter(None, said))


class _Column(NamedTuple):
    heading: str
    width: int
    text: Callable[[CallRecord], str]
    sort_key: SortKey | None = None
    muted: bool = False
    growth: float = 0.0
    """Its share of any spare width, until the user sizes a column. The last column takes the rest."""


def _name(call: CallRecord) -> str:
    return " · ".join(filter(None, (call.name, call.incident)))


_COLUMNS = (
    _Column("Call", 62, lambda call: str(call.id), muted=True),
    _Column("Recorded", 134, lambda call: local_time(call.recorded_at), SortKey.RECORDED),
    _NAME := _Column("File or desk", 180, _name, SortKey.NAME, growth=0.45),
    _Column("Length", 70, lambda call: clock(call.seconds), SortKey.LENGTH, muted=True),
    _ANSWER := _Column("Answer", 156, standing_words, SortKey.ANSWER),
    _PROFILE := _Column("Profile", 176, _profile, growth=0.15),
    _Column("Model", 134, _model, SortKey.CONFIDENCE, muted=True),
    _REVIEW := _Column("Review", 166, lambda call: review_words(call, with_answer=False), SortKey.STATE),
    _AUDIO := _Column("Audio", 96, _audio, muted=True),
    _Column("Note", 84, lambda call: " ".join(call.review.note[:200].split()), muted=True),
)
_SORT_KEYS = [column.sort_key for column in _COLUMNS]


def style_table(table: QTableView) -> None:
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.verticalHeader().hide()
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    table.horizontalHeader().setHighlightSections(False)


class CallTableModel(QAbstractTableModel):
    """The ids of the listed calls, and the records of those that have come into view."""

    rows_wanted = Signal(list)
    """With ids. Answer with `add_rows`."""

    def __init__(self) -> None:
        super().__init__()
        self.ids: CallIds = np.zeros(0, np.int64)
        self.rows: RecordsById = {}

    def row(self, index: Index) -> CallRecord | str:
        """Empty until it has been fetched."""
        call_id = int(self.ids[index.row()])
        if call_id not in self.rows:
            if len(self.rows) > _MOST_ROWS:
                self.rows = {}
            near = self.ids[max(0, index.row() - _PAGE_ROWS) : index.row() + _PAGE_ROWS].tolist()
            wanted = [each for each in near if each not in self.rows]
            self.rows |= dict.fromkeys(wanted, "")
            self.rows_wanted.emit(wanted)
        return self.rows[call_id]

    def add_rows(self, rows: RecordsById) -> None:
        self.rows |= rows
        self.dataChanged.emit(self.index(0, 0), self.index(len(self.ids) - 1, len(_COLUMNS) - 1))

    def only(self, ids: CallIds) -> CallRecord | None:
        """The call's record, if `ids` holds just one and it has been fetched."""
        row = self.rows.get(int(ids[0])) if len(ids) == 1 else None
        return row if isinstance(row, CallRecord) else None

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.ids)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        named = role == Qt.ItemDataRole.DisplayRole and orientation is Qt.Orientation.Horizontal
        return _COLUMNS[section].heading if named else None

    def data(self, index: Index, role: int = 0) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return None
        column = _COLUMNS[index.column()]
        if isinstance(row := self.row(index), str):
            return row if column is _NAME else ""
        return column.text(row)


class _Cells(QStyledItemDelegate):
    def __init__(self, table: "CallTable") -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colours, box, column = theme(), QRectF(option.rect), _COLUMNS[index.column()]
        if self._table.selectionModel().isSelected(index):
            painter.fillRect(box, colours.border)
        box.adjust(8, 0, -4, 0)
        if isinstance(call := self._table.calls.row(index), str):
            paint_text(painter, box, call if column is _NAME else "", colours.warning)
            return
        ink: Any = colours.muted if column.muted else colours.text
        if column is _ANSWER:
            failed = call.analysis.failed and call.review.label is None
            ink = QColor(colours.danger) if failed else colours.label_colour(call.standing_label)
            symbol = None if failed else call.standing_label
            paint_small_symbol(painter, box.left(), box, symbol, ink)
            box.adjust(18, 0, 0, 0)
        elif column is _PROFILE and not is_foreign(call.profile, self._table.own_languages):
            ink = colours.muted
        elif column is _AUDIO and _incomplete(call):
            ink = colours.warning
        elif column is _REVIEW and call.state is not ReviewState.CONFIRMED:
            ink = colours.warning if call.state is ReviewState.CORRECTED else colours.muted
        paint_text(painter, box, column.text(call), ink, bold=column is _ANSWER and call.standing_label in ANSWERS)


class CallTable(QTableView):
    """The list of calls, with its sorting and selection."""

    opened = Signal(int)
    """With the row."""
    sorted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.calls = CallTableModel()
        self.calls.setParent(self)
        self.placeholder = ""
        """Shown when there are no rows."""
        self.own_languages: tuple[str, ...] = ()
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
        header.setStretchLastSection(True)
        self._widths = [header.sectionSize(section) for section in range(len(_COLUMNS) - 1)]
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(1, Qt.SortOrder.DescendingOrder)
        header.sectionClicked.connect(lambda section: self.sort_by(_SORT_KEYS[section]))
        self.doubleClicked.connect(lambda index: self.opened.emit(index.row()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        header = self.horizontalHeader()
        if self._widths == [header.sectionSize(section) for section in range(len(self._widths))]:
            spare = max(0, self.viewport().width() - sum(column.width for column in _COLUMNS))
            self._widths = [column.width + int(spare * column.growth) for column in _COLUMNS[:-1]]
            for section, width in enumerate(self._widths):
                header.resizeSection(section, width)
        super().resizeEvent(event)

    def sort_by(self, key: SortKey | None) -> None:
        if key:
            self.descending = not self.descending if key is self.sort_key else key is SortKey.RECORDED
            self.sort_key = key
            self.sorted.emit()
        order = Qt.SortOrder.DescendingOrder if self.descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicator(_SORT_KEYS.index(self.sort_key), order)

    def selected_ids(self) -> CallIds:
        chosen = np.zeros(len(self.calls.ids), bool)
        selection = self.selectionModel().selection()
        for each in map(selection.at, range(selection.count())):
            chosen[each.top() : each.bottom() + 1] = True
        return self.calls.ids[chosen]

    def rows_in_view(self, reset: bool) -> slice:
        """The rows worth fetching with a new list, so that it appears all at once."""
        top = 0 if reset else max(0, self.rowAt(0))
        return slice(max(0, top - 5), top + self.viewport().height() // _ROW_HEIGHT + 10)

    def show_ids(self, ids: CallIds, rows: RecordsById, reset: bool) -> None:
        """Unless `reset`, the selection and the scroll stay as they are."""
        calls = self.calls
        calls.rows = rows
        if reset or not np.array_equal(ids, calls.ids):
            selected, row, scroll = self.selected_ids(), self.currentIndex().row(), self.verticalScrollBar().value()
            current = calls.ids[row] if row >= 0 else 0
            row = int(np.isin(calls.ids[: max(row, 0)], ids).sum())  # where the list closes up, if that call has gone
            calls.beginResetModel()
            calls.ids = ids
            calls.endResetModel()
            if reset or not self.go_to(current):
                self.setCurrentIndex(calls.index(0 if reset else min(row, len(ids) - 1), 0))
            if not reset and len(selected) > 1:
                self._select(np.isin(ids, selected))
            self.updateGeometries()
            self.verticalScrollBar().setValue(0 if reset else scroll)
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
        """A digit sorts. Qt's own search would fetch every row."""
        self.sort_by(dict(zip("123456", filter(None, _SORT_KEYS), strict=True)).get(search))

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
            heading, _, advice = self.placeholder.partition("\n")
            box = QRectF(self.viewport().rect())
            with QPainter(self.viewport()) as painter:
                paint_text(painter, box.translated(0, -34), heading, theme().text, 20, True, CENTRE)
                paint_text(painter, box, advice, theme().muted, align=CENTRE)
