"""A place for every desk, and a tile for every call in progress."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QRegion, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QScrollArea, QWidget

from engine.schema.timeline import Timeline
from engine.schema.voices import Label, Voice
from widgets.contour import paint_recent_contour, paint_recent_dots
from widgets.headline import Headline
from widgets.painting import RIGHT, paint_card, paint_text
from widgets.tags import paint_tags
from widgets.theme import faded, theme

_GAP = 8
_SPARE_PLACES = 2
"""Room is left for these, so that a second call at a desk does not move the others."""
_LEAST_WIDTH, _LEAST_HEIGHT, _BEST_WIDTH, _ASPECT = 150, 76, 330, 2.1


@dataclass(frozen=True)
class TileContent:
    """What a tile shows. Without a timeline it has no call, and a headline says why that is not known for sure."""

    line: str
    headline: Headline | None = None
    timer: str = ""
    footer: str = ""
    troubled: bool = False
    timeline: Timeline | None = None
    voices: tuple[Voice, ...] = ()

    @property
    def static_part(self) -> object:
        """All that is painted but the timer and the contour."""
        headline = self.headline
        said = headline and (headline.symbol, headline.words, headline.summary, headline.tags)
        return self.line, said, self.footer, self.troubled, len(self.timer)


class _Layout(NamedTuple):
    small: int
    large: int
    """The two sizes of type, in pixels."""
    line: QRectF
    timer: QRect
    words: QRectF
    whose: QRectF
    tags: QRectF
    contour: QRect
    footer: QRectF


class Tile(QAbstractButton):
    """One place on the wall. It repaints only the timer and the contour, unless something else has changed."""

    def __init__(self, parent: QWidget, content: TileContent) -> None:
        super().__init__(parent)
        self.content = content
        self.key: str | None = None
        """Of its call."""
        self.idle_content: TileContent | None = None
        """None unless it is a desk's own place."""
        self._layout = self._lay_out()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # Tab passes the wall in one step; arrows move within it
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._repaint_all()

    def show_content(self, content: TileContent) -> None:
        before, self.content = self.content, content
        if content.static_part != before.static_part:
            self._repaint_all()
        elif content.timeline:
            self.update(self._moving_part())

    def _repaint_all(self) -> None:
        content, self._layout = self.content, self._lay_out()
        self.setAccessibleName(content.line)
        self.setAccessibleDescription(content.headline.spoken if content.headline else "No call")
        self.setCursor(Qt.CursorShape.PointingHandCursor if content.timeline else Qt.CursorShape.ArrowCursor)
        self.update()

    @property
    def _roomy(self) -> bool:
        return self.height() >= 125

    def _moving_part(self) -> QRegion:
        return QRegion(self._layout.timer) + self._layout.contour

    def _lay_out(self) -> _Layout:
        content, roomy = self.content, self._roomy
        margin, small, large = (12, 13, 19) if roomy else (7, 11, 13)
        row = QRectF(margin + 2, margin - 2, self.width() - 2 * margin - 4, small + 5)
        line = row.adjusted(0, 0, -round(small * len(content.timer) * 0.65), 0)
        words = QRectF(row.left(), row.bottom() + 2 * roomy, row.width(), large + 6)
        whose = QRectF(row.left(), words.bottom() - 2, row.width(), small + 3)
        footer = row.translated(0, self.height() - 2 * row.top() - row.height())
        foot = footer.top() - 2 * roomy if content.footer else footer.bottom() - 2
        rest = QRectF(row.left(), top := whose.bottom() + 3 * roomy, row.width(), foot - top)
        tags = QRectF(rest.left(), rest.top(), rest.width(), min(22, rest.height()))
        if content.headline and content.headline.tags:  # on a small tile they take the contour's place
            rest.setTop(tags.bottom() + 2)
        contour = rest.toRect() if rest.height() > 8 else QRect()
        timer = QRectF(line.topRight(), row.bottomRight()).toRect()
        return _Layout(small, large, line, timer, words, whose, tags, contour, footer)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._layout = self._lay_out()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.click()
        else:
            event.ignore()  # the wall moves between tiles

    def paintEvent(self, event: QPaintEvent) -> None:
        content, layout, colours = self.content, self._layout, theme()
        with QPainter(self) as painter:
            if content.timeline and (event.region() - self._moving_part()).isEmpty():
                painter.fillRect(event.rect(), QColor(colours.card))
            else:
                self._paint_static_part(painter)
            if content.timeline:
                paint_text(painter, QRectF(layout.timer), content.timer, colours.muted, layout.small, align=RIGHT)
            if content.timeline and layout.contour.isValid():
                painter.setClipRect(layout.contour)
                paint = paint_recent_contour if self._roomy else paint_recent_dots
                paint(painter, QRectF(layout.contour), content.timeline, content.voices)

    def _paint_static_part(self, painter: QPainter) -> None:
        content, layout, colours, box = self.content, self._layout, theme(), QRectF(self.rect())
        headline, small = content.headline, layout.small
        painter.fillRect(box, colours.window)
        edge = faded(headline.colour, 0.55) if headline and headline.stands_out else None
        painter.setOpacity(1 if headline or self.hasFocus() else 0.45)  # so that busy desks stand out
        paint_card(painter, box, colours.accent if self.hasFocus() else edge, 1 + 2 * self.hasFocus())
        painter.setOpacity(1)
        paint_text(painter, layout.line, content.line, colours.text if content.timeline else colours.muted, small, True)
        if not headline:
            paint_text(painter, layout.words, "No call", colours.muted, small)
            return
        cramped = headline.symbol is Label.WAITING and content.timeline and self.width() < 290
        headline.paint_line(painter, layout.words, layout.large, "Waiting" if cramped else "")
        paint_text(painter, layout.whose, headline.summary, colours.muted, small - 1)
        if headline.tags:
            paint_tags(painter, layout.tags, headline.tags, small - 2, short=True)
        if content.footer:
            ink = colours.warning if content.troubled else colours.muted
            paint_text(painter, layout.footer, content.footer, ink, small - 1)


class Wall(QScrollArea):
    """A grid of tiles. A call takes its desk's tile or, with no desk or as its second call, the first spare place."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.desks: dict[str, Tile] = {}
        self.tiles: dict[str, Tile] = {}
        """Those that show a call, by its key."""
        self._spare: list[Tile | None] = []
        self._columns = 1
        self._columns_for: object = None
        self._capacity = 0
        self._grid = QWidget()
        self.setWidget(self._grid)
        self.setAccessibleName("Desks and calls in progress")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._arranging = QTimer(self, singleShot=True, interval=0)
        self._arranging.timeout.connect(self._arrange)

    def show_desks(self, idle_contents: Sequence[TileContent]) -> None:
        """In order. A call at a desk that is no longer listed goes too, until it is next shown."""
        before = self.desks
        self.desks = {content.line: before.get(content.line) or self._new_tile(content) for content in idle_contents}
        for content in idle_contents:
            tile = self.desks[content.line]
            tile.idle_content = content
            if tile.key is None:
                tile.show_content(content)
        for desk in before.keys() - self.desks.keys():
            self.tiles.pop(before[desk].key or "", None)
            self._discard(before[desk])
        if list(before) != list(self.desks):
            self._arranging.start()

    def show_call(self, key: str, content: TileContent) -> None:
        tile, own = self.tiles.get(key), self.desks.get(content.line)
        if tile and (tile.content.line != content.line or (own and own.key is None)):  # it moves
            self.remove_call(key)
            tile = None
        if own and own.key is None:
            tile = own
        elif not tile:
            tile = self._new_tile(content)
            place = [*self._spare, None].index(None)
            self._spare[place : place + 1] = [tile]
            self._arranging.start()
        self.tiles[key], tile.key = tile, key
        tile.show_content(content)

    def remove_call(self, key: str) -> None:
        tile = self.tiles.pop(key)
        tile.key = None
        if tile.idle_content:
            tile.show_content(tile.idle_content)
            for other, waiting in list(self.tiles.items()):
                if waiting.content.line == tile.content.line:
                    self.show_call(other, waiting.content)
            return
        self._discard(tile)
        self._spare[self._spare.index(tile)] = None
        while self._spare and self._spare[-1] is None:
            self._spare.pop()
        self._arranging.start()

    def _new_tile(self, content: TileContent) -> Tile:
        tile = Tile(self._grid, content)
        tile.clicked.connect(self._choose)
        return tile

    def _discard(self, tile: Tile) -> None:
        if tile.hasFocus():
            self.setFocus()
        tile.hide()
        tile.deleteLater()

    def _choose(self) -> None:
        if isinstance(tile := self.sender(), Tile) and tile.key is not None:
            self.chosen.emit(tile.key)

    def _places(self) -> list[Tile | None]:
        return [*self.desks.values(), *self._spare]

    def _arrange(self) -> None:
        if not self.isVisible():  # it does not know its size yet
            return
        places = self._places()
        if not self._capacity * 0.6 <= len(places) <= self._capacity:  # tiles must not change size with every call
            self._capacity = len(places)
        room = max(self._capacity, len(self.desks) + _SPARE_PLACES * bool(self.desks))
        width, height = self.viewport().width() + _GAP, self.viewport().height() + _GAP
        most = max(1, width // (_LEAST_WIDTH + _GAP))
        fewest = min(most, max(1, round(width / (_BEST_WIDTH + _GAP))))
        if (room, self.window().size()) != self._columns_for:  # a notice above the wall must not move every desk
            self._columns_for = room, self.window().size()
            fitting = (n for n in range(fewest, most) if math.ceil(room / n) * width / n / _ASPECT <= height)
            self._columns = next(fitting, most)
        across = width // self._columns
        down = max(_LEAST_HEIGHT + _GAP, min(height // max(1, math.ceil(room / self._columns)), int(across / 1.65)))
        self._grid.resize(width - _GAP, max(1, math.ceil(len(places) / self._columns)) * down - _GAP)
        for place, tile in enumerate(places):
            if tile:
                row, column = divmod(place, self._columns)
                tile.setGeometry(column * across, row * down, across - _GAP, down - _GAP)
                tile.show()

    def showEvent(self, event: QShowEvent) -> None:
        self._arranging.start()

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
        places = self._places()
        here = next((place for place, tile in enumerate(places) if tile and tile.hasFocus()), None)
        onward = places if here is None else places[here :: steps[event.key()]][1:]
        if target := next(filter(None, onward), None):
            target.setFocus()
            self.ensureWidgetVisible(target, 0, _GAP)
