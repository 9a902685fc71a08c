"""The filters above the calls."""

from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from typing import Any, TypeVar

from PySide6.QtCore import QDate, QSignalBlocker, QTime, Signal
from PySide6.QtWidgets import QDateEdit, QDateTimeEdit, QLineEdit, QTimeEdit, QWidget

from engine.schema.languages import language_name
from engine.schema.queries import Query
from engine.schema.record import FINAL_LABELS
from engine.schema.wording import AGE_GROUPS, AROUSALS, STATES, desk_words, noun
from widgets.controls import KeyButton
from widgets.forms import DropDown, unlabelled_drop_down
from widgets.layouts import column, panel, row

Edit = TypeVar("Edit", bound=QDateTimeEdit)

_HINT = "Search call and incident numbers, names, notes and words (Ctrl+F)"
_AUDIT_HINT = "A call’s number, to see only its entries (Ctrl+F)"
_BETWEEN = "Between…"
_DAYS = {1: "Today", 7: "Last 7 days", 30: "Last 30 days", 365: "Last 365 days", _BETWEEN: _BETWEEN}
_TIMES = {
    (time(6), time(14)): "06:00 to 14:00",
    (time(14), time(22)): "14:00 to 22:00",
    (time(22), time(6)): "22:00 to 06:00",
    _BETWEEN: _BETWEEN,
}
_LENGTHS = {
    (None, 10): "Under 10 s",
    (None, 60): "Under 1 min",
    (60, 300): "1 to 5 min",
    (300, None): "5 min or more",
}
_CONFIDENCES = {
    (None, 0.695): "Under 70%",  # the list rounds to a whole percent
    (None, 0.895): "Under 90%",
    (0.895, None): "90% or more",
}


class Filters(QWidget):
    """The controls that make up a `Query`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.search = QLineEdit(placeholderText=_HINT, clearButtonEnabled=True)
        self.search.setAccessibleName("Search")
        self.search.setAcceptDrops(False)
        self.search.textChanged.connect(self.changed)
        self._choices: list[DropDown] = []
        self.days = self._choice("date", _DAYS)
        self.first_day = self._edit(QDateEdit(QDate.currentDate().addDays(-30)), "First day")
        self.last_day = self._edit(QDateEdit(QDate.currentDate()), "Last day")
        self.times = self._choice("time", _TIMES)
        self.from_time = self._edit(QTimeEdit(QTime(8, 0)), "From")
        self.before_time = self._edit(QTimeEdit(QTime(20, 0)), "Until")
        self.desk, self.length = self._choice("desk", {}), self._choice("length", _LENGTHS)
        self.reading = self._choice("answer", {label: noun(label) for label in FINAL_LABELS})
        self.age_group, self.arousal = self._choice("age", AGE_GROUPS), self._choice("distress", AROUSALS)
        self.language = self._choice("language", {})
        self.confidence, self.state = self._choice("confidence", _CONFIDENCES), self._choice("review", STATES)
        self.reset = KeyButton("Clear", "Esc", "Clear the search and the filters")
        self.reset.clicked.connect(self.clear)
        self.changed.connect(lambda: self.reset.show_state(self.query() != Query()))
        self.reset.show_state(False)
        self._offered: tuple[Sequence[str], Sequence[str]] = ((), ())
        self._when = panel(row(self.days, self.first_day, self.last_day, self.times, self.from_time, self.before_time))
        self._what = panel(row(*self._choices[2:], None, self.reset))
        self.setLayout(column(row(self.search, self._when, grow=self.search), self._what))

    def show_search_only(self, only: bool) -> None:
        self._when.setVisible(not only)
        self._what.setVisible(not only)
        self.search.setPlaceholderText(_AUDIT_HINT if only else _HINT)

    def _choice(self, name: str, words: Mapping[Any, str]) -> DropDown:
        choice = unlabelled_drop_down(name.capitalize(), {None: f"Any {name}", **words})
        choice.setMinimumWidth(70)
        choice.setMaximumWidth(200)
        choice.currentIndexChanged.connect(self.changed)
        self._choices.append(choice)
        return choice

    def _edit(self, edit: Edit, name: str) -> Edit:
        """A field for the list just before it, which shows while that is on `Between…`."""
        edit.setDisplayFormat("yyyy-MM-dd" if isinstance(edit, QDateEdit) else "HH:mm")
        edit.setCalendarPopup(isinstance(edit, QDateEdit))
        edit.setAccessibleName(name)
        edit.dateTimeChanged.connect(self.changed)
        edit.hide()
        self._choices[-1].currentTextChanged.connect(lambda text: edit.setVisible(text == _BETWEEN))
        return edit

    def offer(self, desks: Sequence[str], languages: Sequence[str]) -> None:
        """Lists the library's desks and languages. One that is chosen stays, even if its last call has gone."""
        if (desks, languages) == self._offered:
            return
        self._offered = (desks, languages)
        for choice, values, words in ((self.desk, desks, desk_words), (self.language, languages, language_name)):
            offered = sorted((value for value in {*values, choice.entered} if value is not None), key=words)
            with QSignalBlocker(choice):
                choice.offer({None: choice.itemText(0), **{value: words(value) for value in offered}})

    def clear(self) -> None:
        self.search.clear()
        for choice in self._choices:
            choice.setCurrentIndex(0)

    def query(self) -> Query:
        first_day = last_day = None
        if self.days.entered == _BETWEEN:
            first_day, last_day = sorted(date(*edit.date().getDate()) for edit in (self.first_day, self.last_day))
        elif self.days.entered:
            first_day = date.today() - timedelta(self.days.entered - 1)
        times = self.times.entered or (None, None)
        if times == _BETWEEN:
            times = [time(edit.time().hour(), edit.time().minute()) for edit in (self.from_time, self.before_time)]
        confidences, lengths = self.confidence.entered or (None, None), self.length.entered or (None, None)
        return Query(
            self.search.text().strip(),
            first_day,
            last_day,
            self.reading.entered,
            least_confidence=confidences[0],
            below_confidence=confidences[1],
            state=self.state.entered,
            desk=self.desk.entered,
            from_time=times[0],
            before_time=times[1],
            least_seconds=lengths[0],
            below_seconds=lengths[1],
            age_group=self.age_group.entered,
            arousal=self.arousal.entered,
            language=self.language.entered,
        )
