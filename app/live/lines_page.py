"""The wall of desks and calls in progress."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.live import describe
from app.live.session import LiveSession
from engine.schema.events import Origin
from widgets.call_header import CallTitle
from widgets.layouts import column
from widgets.wall import Wall
from widgets.welcome import WelcomeCard, WelcomePage

_TICK_MS = 100
_TILES_PER_TICK, _MOST_TICKS = 4, 10


class LinesPage(QWidget):
    """Keeps the wall up to date. A new reading shows at the next tick; each timer and contour, within a second."""

    def __init__(self, session: LiveSession, *cards: WelcomeCard) -> None:
        """`cards` are for an empty wall with nothing to listen to."""
        super().__init__()
        self._session = session
        self.title, self.wall = CallTitle(), Wall()
        self.idle = WelcomePage("No calls in progress", "Each desk has a place here, from its first call on.", *cards)
        QVBoxLayout(self.wall).addWidget(self.idle)
        self._ticks = 0
        self._shown_states: dict[str, object] = {}
        self._seen: dict[str, Origin] = {}
        """The desks and lines that have been heard of, in order."""
        self._desks_shown_for: object = None
        self.setLayout(column(self.title, self.wall, grow=self.wall))
        self.setFocusProxy(self.wall)
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        session.calls_changed.connect(self._follow_calls)
        session.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()
        self._tick()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _follow_calls(self) -> None:
        calls = self._session.board.in_progress
        for key in self.wall.tiles.keys() - calls.keys():
            self.wall.remove_call(key)
        self._shown_states = {key: state for key, state in self._shown_states.items() if key in calls}
        self._note_desks()
        for call in calls.values():
            if call.origin.real or not self._session.focus.follows_recordings:
                self._seen.setdefault(call.line, call.origin)

    def _note_desks(self) -> None:
        session = self._session
        if not session.status.playing:
            self._seen = {desk: origin for desk, origin in self._seen.items() if origin.real}
        self._seen |= dict.fromkeys(session.centre.desks if session.centre else (), Origin.SERVER)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        session, calls = self._session, self._session.board.in_progress
        state = (session.settings.desks, session.status, session.centre, len(self._seen))
        if state != self._desks_shown_for:
            self._desks_shown_for = state
            self._note_desks()
            desks = dict.fromkeys((*session.settings.desks, *self._seen))
            self.wall.show_desks([describe.idle_content(session, desk) for desk in desks])
        if not calls:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
        self.idle.setVisible(not (calls or self.wall.desks or session.status.playing))
        self.idle.cards.setVisible(not session.takes_calls)
        self.title.show_value(describe.wall_heading(session))

    def _tick(self) -> None:
        session, calls = self._session, self._session.board.in_progress
        self._ticks += 1
        ticks_between = min(1 + len(calls) // _TILES_PER_TICK, _MOST_TICKS)
        for index, (key, call) in enumerate(calls.items()):
            shown = call.timeline.shown  # a summary of every call at every tick would cost as much as the painting
            state = call.line, shown.reading.label, shown.voice, call.marks, call.failed, session.health_of(call)
            if state != self._shown_states.get(key) or (self._ticks + index) % ticks_between == 0:
                self._shown_states[key] = state
                self.wall.show_call(key, describe.tile_content(session, call))
