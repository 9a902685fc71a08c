"""A tile for every call in progress."""

import math
from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QScrollArea, QWidget

from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, Label, Voice
from widgets.contour import paint_recent_contour
from widgets.headline import Headline
from widgets.painting import RIGHT, paint_card, paint_text
from widgets.tags import paint_tags
from widgets.theme import faded, theme

_GAP = 8
_LEAST_WIDTH, _LEAST_HEIGHT, _BEST_WIDTH, _ASPECT = 150, 76, 330, 1.9


@dataclass(frozen=True)
class TileFace:
    """What a tile shows of its call."""

    line: str
    timer: str
    headline: Headline
    footer: str
    troubled: bool
    timeline: Timeline
    voices: tuple[Voice, ...] = ()


class Tile(QAbstractButton):
    """One call on the wall: its reading, its labels and its last few seconds of pitch."""

    def __init__(self, parent: QWidget, face: TileFace) -> None:
        super().__init__(parent)
        self.face = face
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # Tab passes the wall in one step; arrows move within it
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName(face.line)
        self.setAccessibleDescription(face.headline.spoken)

    def show_face(self, face: TileFace) -> None:
        if face.headline.spoken != self.face.headline.spoken:
            self.setAccessibleDescription(face.headline.spoken)
        self.face = face
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.click()
        else:
            event.ignore()  # the wall moves between tiles

    def paintEvent(self, event: QPaintEvent) -> None:
        face, colours = self.face, theme()
        headline, box = face.headline, QRectF(self.rect())
        roomy = box.height() >= 125
        margin, small, large = (12, 13, 19) if roomy else (7, 11, 13)
        with QPainter(self) as painter:
            painter.fillRect(box, colours.window)
            edge = faded(headline.colour, 0.55) if headline.symbol in (*ANSWERS, None) else None
            paint_card(painter, box, colours.accent if self.hasFocus() else edge, 1 + 2 * self.hasFocus())
            row = QRectF(margin + 2, margin - 2, box.width() - 2 * margin - 4, small + 5)
            paint_text(painter, row, face.timer, colours.muted, small, align=RIGHT)
            paint_text(
                painter, row.adjusted(0, 0, -small * len(face.timer) * 0.65, 0), face.line, colours.text, small, True
            )
            foot = row.translated(0, box.height() - 2 * row.top() - row.height())
            paint_text(painter, foot, face.footer, colours.warning if face.troubled else colours.muted, small - 1)

            words = QRectF(row.left(), row.bottom() + 2 * roomy, row.width(), large + 6)
            headline.paint_line(painter, words, large, "Waiting" * (headline.symbol is Label.WAITING and not roomy))
            whose = QRectF(row.left(), words.bottom() - 2, row.width(), small + 3)
            paint_text(painter, whose, headline.summary, colours.muted, small - 1)
            rest = QRectF(whose.bottomLeft(), foot.topRight()).adjusted(0, 3 * roomy, 0, -2 * roomy)
            if headline.tags:  # on a small tile they take the contour's place
                tags = QRectF(rest.left(), rest.top(), rest.width(), min(22, rest.height()))
                paint_tags(painter, tags, headline.tags, small - 2, short=True)
                rest.setTop(tags.bottom() + 2)
            if rest.height() > 8 or not headline.tags:
                paint_recent_contour(painter, rest, face.timeline, face.voices)


class Wall(QScrollArea):
    """The tiles. A call keeps its place until it ends, and the next call takes the first free one."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.tiles: dict[str, Tile] = {}
        self._places: list[str | None] = []
        self._columns = 1
        self._room = 0
        self._floor = QWidget()
        self.setWidget(self._floor)
        self.setAccessibleName("Calls in progress")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._arranging = QTimer(self, singleShot=True, interval=0)
        self._arranging.timeout.connect(self._arrange)

    def show_call(self, key: str, face: TileFace) -> None:
        if key in self.tiles:
            self.tiles[key].show_face(face)
            return
        self.tiles[key] = tile = Tile(self._floor, face)
        tile.clicked.connect(self._choose)
        if None in self._places:
            self._places[self._places.index(None)] = key
        else:
            self._places.append(key)
        self._arranging.start()

    def remove_call(self, key: str) -> None:
        tile = self.tiles.pop(key)
        if tile.hasFocus():
            self.setFocus()
        tile.hide()
        tile.deleteLater()
        self._places[self._places.index(key)] = None
        while self._places and self._places[-1] is None:
            self._places.pop()
        self._arranging.start()

    def _choose(self) -> None:
        for key, tile in self.tiles.items():
            if tile is self.sender():
                self.chosen.emit(key)
                return

    def _arrange(self) -> None:
        count = len(self._places)
        if count > self._room or count < self._room * 0.6:  # tiles must not change size with every call
            self._room = count
        width, height = self.viewport().width() + _GAP, self.viewport().height() + _GAP
        most = max(1, width // (_LEAST_WIDTH + _GAP))
        fewest = min(most, max(1, round(width / (_BEST_WIDTH + _GAP))))
        self._columns = next(
            (n for n in range(fewest, most) if math.ceil(self._room / n) * width / n / _ASPECT <= height), most
        )
        rows = max(1, math.ceil(self._room / self._columns))
        across = width // self._columns
        down = max(_LEAST_HEIGHT + _GAP, min(height // rows, int(across / 1.65)))
        self._floor.resize(width - _GAP, rows * down - _GAP)
        for place, key in enumerate(self._places):
            if key is not None:
                row, column = divmod(place, self._columns)
                self.tiles[key].setGeometry(column * across, row * down, across - _GAP, down - _GAP)
                self.tiles[key].show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arranging.start()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = Qt.Key
        steps: dict[int, int] = {
            keys.Key_Left: -1,
            keys.Key_Right: 1,
            keys.Key_Up: -self._columns,
            keys.Key_Down: self._columns,
        }
        if event.key() not in steps:
            event.ignore()
            return
        places = [self.tiles[key] if key is not None else None for key in self._places]
        here = next((place for place, tile in enumerate(places) if tile and tile.hasFocus()), None)
        step = steps[event.key()]
        onward = places if here is None else places[here::step][1:]
        if target := next(filter(None, onward), None):
            target.setFocus()
            self.ensureWidgetVisible(target, 0, _GAP)
