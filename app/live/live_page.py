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

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def redraw(self) -> None:
        self._plotted = ()
        self.refresh()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        session, call = self._session, self._session.shown
        timeline, gaps = (call.timeline, call.gaps) if call else (None, [])
        shown, voices = call.standing() if call else (None, ())
        trusted = shown if call and not describe.fault(session, call) else None
        live = timeline if call and not call.ended else None

        plotted = call and (call.key, call.heard_samples, len(call.timeline.readings), call.ended, call.marks)
        if plotted != self._plotted:
            self._plotted = plotted
            self.plot.show_call(timeline, voices, gaps, moving=live is not None)
            self.lanes.show_call(timeline, voices, gaps)
        self.reading.show_value(describe.headline(session))
        self.voices.show_value(voices if trusted else ())
        self.captions.show_call(call, voices)
        self.votes.show_value(trusted.reading.votes if trusted else ())
        self.title.show_value(describe.heading(session))
        self.timer.show_value(clock(call.seconds) if call else "")
        if live:
            self.level.show_level(float(live.level_db[:, -4:].max(initial=-200)))
        else:
            listening = session.status.input and not session.status.input_problem
            self.level.show_level(session.idle_level_db if listening and not call else None)
        self.keys.refresh()
