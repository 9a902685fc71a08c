"""Calls by day, hour and desk, the shares of answers and profiles, and how often people corrected the model."""

import math
from collections.abc import Iterator, Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.schema.record import FINAL_LABELS
from engine.schema.statistics import Bars, Statistics
from engine.schema.voices import ANSWERS, Label
from engine.schema.wording import noun, share_words
from widgets.painting import CENTRE, RIGHT, paint_bar, paint_card, paint_text
from widgets.symbols import paint_small_symbol
from widgets.theme import AMBER, faded, theme

_GAP, _ROW = 8, 24
_BOTTOM_SHARES = (0.21, 0.23, 0.21, 0.35)


def _ink(label: Label) -> QColor:
    if label in ANSWERS:
        return theme().label_colour(label)
    return faded(theme().muted, 0.55 if label is Label.UNCERTAIN else 0.25)


def _card(painter: QPainter, box: QRectF, heading: str) -> QRectF:
    paint_card(painter, box)
    paint_text(painter, QRectF(box.left() + 14, box.top() + 9, box.width() - 28, 18), heading, theme().muted)
    return box.adjusted(14, 34, -14, -10)


def _across(box: QRectF, shares: Sequence[float]) -> Iterator[QRectF]:
    left, width = box.left(), box.width() + _GAP
    for share in shares:
        yield QRectF(round(left), box.top(), round(width * share) - _GAP, box.height())
        left += width * share


class StatisticsView(QWidget):
    """Draws the figures and charts for the calls that match the filters."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Statistics")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(400)
        self.show_statistics(Statistics())

    def show_statistics(self, statistics: Statistics) -> None:
        self._statistics, self.figures, self._labels = statistics, statistics.figures(), statistics.labels
        self.period, self.bars = statistics.over_time()
        self._callers = [(noun(label), self._labels[label]) for label in FINAL_LABELS]
        counts = self._callers + statistics.profile_counts(5)
        shares = (f"{name}: {share_words(count, self._labels.total())}" for name, count in counts)
        figures = (f"{name}: {value}, {detail}" for name, (value, detail) in self.figures.items())
        self.setAccessibleDescription(". ".join((*figures, *shares)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, height, colours, statistics = self.width(), self.height(), theme(), self._statistics
        quarter, low = (width - 3 * _GAP) / 4, min(max(190, height * 0.42), 330)
        with QPainter(self) as painter:
            for place, (name, (value, detail)) in enumerate(self.figures.items()):
                inside = _card(painter, QRectF(place * (quarter + _GAP), 0, quarter, 76), name).adjusted(0, -4, 0, 0)
                after = paint_text(painter, inside, value, colours.text, 26, True) + 10
                paint_text(painter, inside.adjusted(after, 8, 0, 0), detail, colours.muted, 12)
            days, hours = _across(QRectF(0, 76 + _GAP, width, height - low - 76 - 2 * _GAP), (0.65, 0.35))
            self._paint_bars(painter, _card(painter, days, f"Calls per {self.period}"), self.bars)
            self._paint_bars(painter, _card(painter, hours, "By hour of the day"), statistics.hours())
            callers, profile, desks, answers = _across(QRectF(0, height - low, width, low), _BOTTOM_SHARES)
            rows = int(low - 44) // _ROW
            self._paint_shares(painter, _card(painter, callers, "Callers"), self._callers, [*map(_ink, FINAL_LABELS)])
            self._paint_shares(painter, _card(painter, profile, "Profile"), statistics.profile_counts(rows - 2))
            counts = [(desk, states.total()) for desk, states in statistics.desks(rows)]
            self._paint_shares(painter, _card(painter, desks, "Desks"), counts)
            heading = "What people said (across) of the model’s reading (down)"
            self._paint_answers(painter, _card(painter, answers, heading))

    def _paint_bars(self, painter: QPainter, box: QRectF, bars: Bars) -> None:
        plot, most = box.adjusted(48, 6, 0, -20), max(2, *(counts.total() for _, counts in bars))
        unit = max(1, 10 ** int(math.log10(most / 2)) // 2)
        top = 2 * unit * math.ceil(most / 2 / unit)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for count in (0, top // 2, top):
            y = round(plot.bottom() - count / top * plot.height())
            painter.fillRect(QRectF(plot.left(), y, plot.width(), 1), theme().border)
            paint_text(painter, QRectF(box.left() - 10, y - 8, 50, 16), f"{count:,}", theme().muted, 11, align=RIGHT)
        step = plot.width() / len(bars)
        thickness, every = min(step * 0.72, 64), math.ceil(100 / step)
        for place, (name, counts) in enumerate(bars):
            middle, bottom = plot.left() + (place + 0.5) * step, plot.bottom()
            for label in FINAL_LABELS:
                tall = counts[label] / top * plot.height()
                bar = QRectF(middle - thickness / 2, bottom - tall, thickness, tall - 1 if tall > 3 else tall)
                painter.fillRect(bar, _ink(label))
                bottom -= tall
            if place % every == 0 and middle + 30 < box.right():
                below = QRectF(middle - 50, plot.bottom() + 4, 100, 16)
                paint_text(painter, below, name, theme().muted, 11, align=CENTRE)

    def _paint_name(self, painter: QPainter, line: QRectF, label: Label) -> None:
        paint_small_symbol(painter, line.left(), line, label, theme().label_colour(label))
        paint_text(painter, line.adjusted(19, 0, 0, 0), noun(label), theme().text)

    def _paint_shares(
        self, painter: QPainter, box: QRectF, counts: Sequence[tuple[str, int]], inks: Sequence[QColor] = ()
    ) -> None:
        calls, colours, step = self._labels.total(), theme(), min(box.height() / max(1, len(counts)), 1.5 * _ROW)
        for place, (name, count) in enumerate(counts):
            line = QRectF(box.left(), box.top() + place * step, box.width(), 18)
            paint_text(painter, line.adjusted(0, 0, -104, 0), name, colours.text)
            paint_text(painter, line.adjusted(0, 0, -52, 0), share_words(count, calls), colours.text, 13, True, RIGHT)
            paint_text(painter, line, f"{count:,}", colours.muted, align=RIGHT)
            bar = QRectF(line.left(), line.bottom(), line.width(), 4)
            paint_bar(painter, bar, colours.raised)
            bar.setWidth(bar.width() * count / max(calls, 1))
            paint_bar(painter, bar, inks[place] if inks else colours.accent)

    def _paint_answers(self, painter: QPainter, box: QRectF) -> None:
        colours, step = theme(), box.height() / (len(FINAL_LABELS) + 1)
        across = (box.width() - 100) / len(FINAL_LABELS)
        for down, read in enumerate(FINAL_LABELS):
            line = QRectF(box.left(), box.top() + (down + 1) * step, box.width(), step)
            self._paint_name(painter, line, read)
            heading = QRectF(box.left() + 100 + down * across, box.top(), across, step)
            paint_text(painter, heading, noun(read), colours.muted, 11, align=CENTRE)
            for place, said in enumerate(FINAL_LABELS):
                cell = QRectF(box.left() + 100 + place * across, line.top(), across, step).adjusted(1, 1, -1, -1)
                count = self._statistics.answers[read, said]
                if count or said is read:
                    painter.fillRect(cell, colours.raised if said is read else faded(AMBER, 0.22))
                text, ink = (f"{count:,}", colours.text) if count else ("·", colours.muted)
                paint_text(painter, cell, text, ink, align=CENTRE)
