"""The wall of calls in progress."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.live import describe
from app.live.session import LiveSession
from engine.schema.events import Origin
from widgets.call_header import CallTitle, Heading
from widgets.wall import Wall
from widgets.welcome import Offer, Welcome

_TICK_MS = 100
_TILES_PER_TICK = 6


class LinesPage(QWidget):
    """The wall. A new reading shows at the next tick. Contours take turns, so a full wall costs only a few tiles."""

    def __init__(self, session: LiveSession, *offers: Offer) -> None:
        """`offers` are for an empty wall with nothing to listen to."""
        super().__init__()
        self._session = session
        self.title, self.wall = CallTitle(), Wall()
        self.idle = Welcome("No calls in progress", "Each call has a tile here for as long as it lasts.", *offers)
        QVBoxLayout(self.wall).addWidget(self.idle)
        self._ticks = 0
        self._said: dict[str, object] = {}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.title)
        layout.addWidget(self.wall, 1)
        self.setFocusProxy(self.wall)
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        session.calls_changed.connect(self._follow_calls)
        session.changed.connect(self._show_title)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_calls()
        self._tick()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _follow_calls(self) -> None:
        calls = self._session.board.in_progress
        for key in self.wall.tiles.keys() - calls.keys():
            self.wall.remove_call(key)
            self._said.pop(key, None)
        if not calls:
            self._timer.stop()
        elif self.isVisible() and not self._timer.isActive():
            self._timer.start()
        self._show_title()

    def _show_title(self) -> None:
        if not self.isVisible():
            return
        session, calls = self._session, self._session.board.in_progress
        count, demo = len(calls), any(call.origin is Origin.DEMO for call in calls.values())
        if count:
            note = "Arrow keys and Enter, or a click, open a call" + (".  Esc stops the demo" if demo else "")
        elif addresses := session.status.phone_addresses:
            note = "Listening on " + ", ".join(addresses.values())
        else:
            note = ""
        self.idle.setVisible(not (count or session.status.playing))
        self.idle.cards.setVisible(not session.takes_calls)
        note = session.phone_notice or note
        title = f"{count or 'No'} call{'s' * (count != 1)}"
        self.title.show_heading(Heading(title, note, describe.DEMO_BADGE if demo else ""))

    def _tick(self) -> None:
        session, calls = self._session, self._session.board.in_progress
        self._ticks += 1
        turns = 1 + len(calls) // _TILES_PER_TICK
        for index, (key, call) in enumerate(calls.items()):
            shown = call.timeline.shown
            said = (
                shown.reading.label,
                shown.reading.reason,
                shown.voice,
                call.failed,
                call.marks,
                len(call.transcript.languages),
                session.status.health,
            )
            if said != self._said.get(key) or (self._ticks + index) % turns == 0:
                self._said[key] = said
                self.wall.show_call(key, describe.tile_face(session, call))
