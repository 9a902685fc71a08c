"""Calls over time, the share of each reading, and how often people corrected the model."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.schema.queries import Statistics
from engine.schema.record import FINAL_LABELS, ReviewState
from engine.schema.voices import ANSWERS, Label
from engine.schema.wording import counted, noun
from widgets.painting import RIGHT, paint_bar, paint_card, paint_text
from widgets.symbols import paint_symbol
from widgets.theme import faded, theme

_CENTRE, _GAP, _MOST_BARS = Qt.AlignmentFlag.AlignHCenter, 8, 92
_PERIODS: tuple[tuple[str, int, str, Callable[[date], date]], ...] = (
    ("day", 1, "%d %b", lambda day: day),
    ("week", 7, "%d %b %Y", lambda day: day - timedelta(day.weekday())),
    ("month", 31, "%b %Y", lambda day: day.replace(day=1)),
    ("year", 366, "%Y", lambda day: day.replace(month=1, day=1)),
)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.{1 if 0 < part < whole else 0}%}" if whole else "–"


def _ink(label: Label) -> QColor:
    return (
        theme().label_colour(label)
        if label in ANSWERS
        else faded(theme().muted, 0.55 if label is Label.UNCERTAIN else 0.25)
    )


def _card(painter: QPainter, box: QRectF, heading: str) -> QRectF:
    paint_card(painter, box)
    paint_text(painter, QRectF(box.left() + 14, box.top() + 9, box.width() - 28, 18), heading, theme().muted)
    return box.adjusted(14, 34, -14, -10)


class StatisticsView(QWidget):
    """Draws the figures and charts for the calls that match the filters."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Statistics")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(400)
        self.show_statistics(Statistics({}, {}, {}))

    def show_statistics(self, statistics: Statistics) -> None:
        self._answers, self._readings = statistics.answers, Counter[Label]()
        days = sorted(statistics.by_day) or [date.today()]
        length = (days[-1] - days[0]).days
        self._period, step, pattern, start_of = next((p for p in _PERIODS if length < p[1] * _MOST_BARS), _PERIODS[-1])
        bars, start = dict[date, Counter[Label]](), start_of(days[0] - timedelta(max(0, 6 - length)))
        while start <= days[-1]:
            bars[start], start = Counter(), start_of(start + timedelta(step))
        for day, counts in statistics.by_day.items():
            bars[start_of(day)].update(counts)
            self._readings.update(counts)
        self._bars = [(start.strftime(pattern), counts) for start, counts in bars.items()]
        calls, corrected = self._readings.total(), statistics.states.get(ReviewState.CORRECTED, 0)
        reviewed = corrected + statistics.states.get(ReviewState.CONFIRMED, 0)
        answered = sum(self._readings[label] for label in ANSWERS)
        self.figures = {
            "Calls": (f"{calls:,}", "that match the filters"),
            "Answered": (_share(answered, calls), "a woman, a man or a child"),
            "Reviewed": (_share(reviewed, calls), counted(reviewed)),
            "Corrected": (_share(corrected, reviewed), f"{corrected:,} of {reviewed:,} reviewed"),
        }
        shares = (f"{noun(label)}: {_share(self._readings[label], calls)}" for label in FINAL_LABELS)
        figures = (f"{name}: {value}, {detail}" for name, (value, detail) in self.figures.items())
        self.setAccessibleDescription(". ".join((*figures, *shares)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, height, colours = self.width(), self.height(), theme()
        quarter, low = (width - 3 * _GAP) / 4, min(max(190, height * 0.4), 260)
        with QPainter(self) as painter:
            for place, (name, (value, detail)) in enumerate(self.figures.items()):
                inside = _card(painter, QRectF(place * (quarter + _GAP), 0, quarter, 76), name).adjusted(0, -4, 0, 0)
                paint_text(painter, inside, value, colours.text, 26, True)
                inside.adjust(painter.fontMetrics().horizontalAdvance(value) + 10, 8, 0, 0)
                paint_text(painter, inside, detail, colours.muted, 12)
            chart = QRectF(0, 76 + _GAP, width, height - low - 76 - 2 * _GAP)
            self._paint_bars(painter, _card(painter, chart, f"Calls per {self._period}"))
            half = QRectF(0, height - low, (width - _GAP) / 2, low)
            self._paint_shares(painter, _card(painter, half, "The model’s readings"))
            half.translate(half.width() + _GAP, 0)
            self._paint_answers(painter, _card(painter, half, "What people said (across) of each reading (down)"))

    def _paint_bars(self, painter: QPainter, box: QRectF) -> None:
        plot, most = box.adjusted(48, 6, 0, -20), max(2, *(counts.total() for _, counts in self._bars))
        unit = max(1, 10 ** int(math.log10(most / 2)) // 2)
        top = 2 * unit * math.ceil(most / 2 / unit)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for count in (0, top // 2, top):
            y = round(plot.bottom() - count / top * plot.height())
            painter.fillRect(QRectF(plot.left(), y, plot.width(), 1), theme().border)
            paint_text(painter, QRectF(box.left() - 10, y - 8, 50, 16), f"{count:,}", theme().muted, 11, align=RIGHT)
        pitch = plot.width() / len(self._bars)
        thickness, every = min(pitch * 0.72, 64), math.ceil(100 / pitch)
        for place, (name, counts) in enumerate(self._bars):
            middle, bottom = plot.left() + (place + 0.5) * pitch, plot.bottom()
            for label in FINAL_LABELS:
                tall = counts[label] / top * plot.height()
                painter.fillRect(
                    QRectF(middle - thickness / 2, bottom - tall, thickness, tall - (tall > 3)), _ink(label)
                )
                bottom -= tall
            if place % every == 0 and middle + 30 < box.right():
                paint_text(
                    painter, QRectF(middle - 50, plot.bottom() + 4, 100, 16), name, theme().muted, 11, align=_CENTRE
                )

    def _paint_name(self, painter: QPainter, line: QRectF, label: Label) -> None:
        paint_symbol(painter, QRectF(line.left(), line.center().y() - 5.5, 11, 11), label, theme().label_colour(label))
        paint_text(painter, line.adjusted(19, 0, 0, 0), noun(label), theme().text)

    def _paint_shares(self, painter: QPainter, box: QRectF) -> None:
        calls, pitch = self._readings.total(), box.height() / len(FINAL_LABELS)
        for place, label in enumerate(FINAL_LABELS):
            line, count = QRectF(box.left(), box.top() + place * pitch, box.width(), pitch), self._readings[label]
            self._paint_name(painter, line, label)
            bar = QRectF(line.left() + 104, line.center().y() - 4, line.width() - 244, 8)
            paint_bar(painter, bar, theme().raised)
            bar.setWidth(bar.width() * count / max(calls, 1))
            paint_bar(painter, bar, _ink(label))
            paint_text(painter, line.adjusted(0, 0, -68, 0), _share(count, calls), theme().text, bold=True, align=RIGHT)
            paint_text(painter, line, f"{count:,}", theme().muted, align=RIGHT)

    def _paint_answers(self, painter: QPainter, box: QRectF) -> None:
        colours, pitch = theme(), box.height() / (len(FINAL_LABELS) + 1)
        across = (box.width() - 100) / len(FINAL_LABELS)
        for down, read in enumerate(FINAL_LABELS):
            line = QRectF(box.left(), box.top() + (down + 1) * pitch, box.width(), pitch)
            self._paint_name(painter, line, read)
            heading = QRectF(box.left() + 100 + down * across, box.top(), across, pitch)
            paint_text(painter, heading, noun(read), colours.muted, 12, align=_CENTRE)
            for place, said in enumerate(FINAL_LABELS):
                cell = QRectF(box.left() + 100 + place * across, line.top(), across, pitch).adjusted(1, 1, -1, -1)
                count = self._answers.get((read, said), 0)
                if count or said is read:
                    painter.fillRect(cell, colours.raised if said is read else faded(colours.warning, 0.18))
                paint_text(
                    painter,
                    cell,
                    f"{count:,}" if count else "·",
                    colours.text if count else colours.muted,
                    align=_CENTRE,
                )
