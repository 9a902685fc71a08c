"""The full view of one call."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from app.live import describe
from app.live.actions import CallActions
from app.live.captions_panel import CaptionsPanel
from app.live.key_bar import KeyBar
from app.live.session import LiveSession
from engine.schema.wording import clock
from widgets.call_header import CallTimer, CallTitle
from widgets.controls import card
from widgets.layouts import column, panel, row
from widgets.level_meter import LevelMeter
from widgets.pitch_plot import PitchPlot
from widgets.reading_card import ReadingCard
from widgets.recent_lanes import RecentLanes
from widgets.voice_list import VoiceList
from widgets.vote_list import VoteList


class LivePage(QWidget):
    """The reading, the contour, the captions, the voices and the keys, for the call on the screen."""

    def __init__(self, session: LiveSession, actions: CallActions) -> None:
        super().__init__()
        self._session = session
        self.title, self.level, self.timer = CallTitle(), LevelMeter(), CallTimer()
        self.reading, self.plot, self.lanes = ReadingCard(), PitchPlot(), RecentLanes()
        self.voices, self.votes, self.keys = VoiceList(), VoteList(), KeyBar(session, actions)
        self.captions = CaptionsPanel(session)
        self.reading.setMaximumHeight(176)
        self._plotted: object = None

        top = row(self.title, self.level, self.timer, spacing=10, grow=self.title)
        voices = card("Voices", self.voices)
        side = column(voices, card("What each method hears", self.votes), spacing=10, grow=voices)
        charts = panel(column(self.lanes, self.plot, grow=self.plot))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(10)
        grid.addLayout(top, 0, 0, 1, 3)
        grid.addWidget(self.reading, 1, 0, 1, 3)
        grid.addWidget(card("Who spoke, and their pitch beside the usual ranges", charts), 2, 0)
        grid.addWidget(card("Captions", self.captions), 2, 1)
        grid.addLayout(side, 2, 2)
        grid.addWidget(self.keys, 3, 0, 1, 3)
        grid.setRowStretch(1, 1)
        grid.setRowStretch(2, 3)
        grid.setColumnStretch(0, 3)
        grid.setColumnStretch(1, 2)
        grid.setColumnMinimumWidth(2, 240)
        session.changed.connect(self.refresh)
        session.advanced.connect(self._refresh_plots)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def redraw(self) -> None:
        self._plotted = ()
        self.refresh()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        self._refresh_plots()
        session, call = self._session, self._session.shown
        shown, voices = call.standing() if call else (None, ())
        trusted = shown if call and not describe.fault(session, call) else None
        self.title.show_value(describe.heading(session))
        self.timer.show_value(clock(call.seconds) if call else "")
        self.reading.show_value(describe.headline(session))
        self.voices.show_value(voices if trusted else ())
        self.votes.show_value(trusted.reading.votes if trusted else ())
        self.captions.show_call(call, voices)
        self.keys.refresh()

    def _refresh_plots(self) -> None:
        """And the level meter: what moves with each block of audio."""
        if not self.isVisible():
            return
        call = self._session.shown
        plotted = call and (call.key, call.heard_samples, len(call.timeline.readings), call.ended, call.marks)
        if plotted != self._plotted:
            self._plotted = plotted
            timeline, voices, gaps = (call.timeline, call.standing()[1], call.gaps) if call else (None, (), [])
            self.plot.show_call(timeline, voices, gaps, moving=bool(call and not call.ended))
            self.lanes.show_call(timeline, voices, gaps)
        self.level.show_level(self._level_db())

    def _level_db(self) -> float | None:
        call, status = self._session.shown, self._session.status
        if call:
            return None if call.ended else float(call.timeline.level_db[:, -4:].max(initial=-200))
        return self._session.idle_level_db if status.input and not status.input_problem else None
