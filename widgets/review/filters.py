"""The row of filters above the calls."""

from datetime import date, timedelta
from typing import Any

from PySide6.QtCore import QDate, Signal
from PySide6.QtWidgets import QComboBox, QDateEdit, QLineEdit, QWidget

from engine.schema.queries import Query
from engine.schema.record import FINAL_LABELS
from engine.schema.wording import STATES, noun
from widgets.review.rows import row

_BETWEEN = "Between…"
_DAYS = {"Any date": None, "Today": 1, "Last 7 days": 7, "Last 30 days": 30, "Last 365 days": 365, _BETWEEN: None}
_CONFIDENCES = {
    "Any confidence": (None, None),
    "Under 70%": (None, 0.695),  # the list rounds to a whole percent
    "Under 90%": (None, 0.895),
    "90% or more": (0.895, None),
}
_READINGS = {"Any reading": None, **{noun(label): label for label in FINAL_LABELS}}
_STATES = {"Any review": None, **{words: state for state, words in STATES.items()}}


class Filters(QWidget):
    """The controls that make up a `Query`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.search = QLineEdit(placeholderText="Search names, folders and notes (Ctrl+F)", clearButtonEnabled=True)
        self.search.setAccessibleName("Search")
        self.search.setAcceptDrops(False)
        self.search.textChanged.connect(self.changed)
        self.days = self._choice("Date", _DAYS)
        self.first_day, self.last_day = self._day("First day", -30), self._day("Last day", 0)
        self.reading, self.confidence = self._choice("Reading", _READINGS), self._choice("Confidence", _CONFIDENCES)
        self.state = self._choice("State of review", _STATES)
        for edit in (self.first_day, self.last_day):
            self.days.currentTextChanged.connect(lambda text, edit=edit: edit.setVisible(text == _BETWEEN))
        layout = row(self.search, self.days, self.first_day, self.last_day, self.reading, self.confidence, self.state)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def _choice(self, name: str, choices: dict[str, Any]) -> QComboBox:
        box = QComboBox()
        box.setAccessibleName(name)
        box.addItems(list(choices))
        box.currentIndexChanged.connect(self.changed)
        return box

    def _day(self, name: str, days_on: int) -> QDateEdit:
        edit = QDateEdit(QDate.currentDate().addDays(days_on))
        edit.setDisplayFormat("yyyy-MM-dd")
        edit.setCalendarPopup(True)
        edit.setAccessibleName(name)
        edit.dateChanged.connect(self.changed)
        edit.hide()
        return edit

    def clear(self) -> None:
        self.search.clear()
        for box in (self.days, self.reading, self.confidence, self.state):
            box.setCurrentIndex(0)

    def query(self) -> Query:
        first_day = last_day = None
        if self.days.currentText() == _BETWEEN:
            first_day, last_day = sorted(date(*edit.date().getDate()) for edit in (self.first_day, self.last_day))
        elif days := _DAYS[self.days.currentText()]:
            first_day = date.today() - timedelta(days - 1)
        return Query(
            self.search.text().strip(),
            first_day,
            last_day,
            _READINGS[self.reading.currentText()],
            *_CONFIDENCES[self.confidence.currentText()],
            _STATES[self.state.currentText()],
        )
