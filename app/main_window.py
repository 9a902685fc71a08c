"""The window: Live, Lines and Review under one bar."""

import math
import time
from dataclasses import replace
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedLayout

from app.dialogs.window_dialogs import WindowDialogs
from app.live import describe
from app.live.actions import CallActions
from app.live.lines_page import LinesPage
from app.live.live_page import LivePage
from app.live.own_speech_key import OwnSpeechKey
from app.live.session import LiveSession
from app.live.signal_receiver import SignalReceiver
from app.live.strip import Strip
from app.review_page import ReviewPage
from app.settings import Settings, ThemeName
from app.window_geometry import restore_geometry, save_geometry
from engine.errors import InputError
from engine.library import default_library_path
from engine.schema.commands import SaveNow
from engine.schema.location import Location
from engine.sources.demo import busy_room, demo_calls, tour
from engine.sources.files.formats import needs_rate
from engine.sources.files.options import FileOptions
from engine.sources.files.scan import CallFiles, find_calls
from engine.sources.paced import Cue
from models.model import Model
from widgets.controls import NoticeBar
from widgets.drop_target import DropTarget
from widgets.layouts import column
from widgets.theme import application_icon, apply_theme
from widgets.top_bar import TopBar
from widgets.welcome import WelcomeCard, WelcomePage

if TYPE_CHECKING:
    from app.review.workspace import ReviewWorkspace

_QUIT_AGAIN_SECONDS = 12


class Page(IntEnum):
    """The window's pages, in the order of their tabs."""

    LIVE = 0
    LINES = 1
    REVIEW = 2


class MainWindow(DropTarget):
    """The dashboard. Once it has closed, its owner calls `session.close()`, which waits for the library."""

    closed = Signal()

    def __init__(
        self,
        model: Model,
        settings: Settings,
        library: Location | None = None,
        live_sources: bool = True,
        desk: str | None = None,
    ) -> None:
        """`library` and `desk` stand in for those in the settings."""
        apply_theme(settings.theme)
        super().__init__()
        self.library = library = library or settings.library or default_library_path()
        self.session = session = LiveSession(model, settings, library, live_sources, desk or settings.desk)
        self.setWindowTitle(f"Callerscope: {session.desk}" if session.desk else "Callerscope")
        self.setWindowIcon(application_icon())
        self.call_actions = actions = CallActions(session)
        self.dialogs, self.signals = WindowDialogs(self, session, library), SignalReceiver(self, session, actions)
        self.bar, self.notices = TopBar([page.name.title() for page in Page]), NoticeBar()
        self.live, self.strip = LivePage(session, actions), Strip(session, actions)
        self.welcome, self.ending, self.lines = self._pages_with_cards()
        self.review_page = ReviewPage(model, session, library)
        self.page = Page.LIVE
        self._own_speech_key = OwnSpeechKey(self, actions)
        self._from_wall = self._may_close = False
        self._quit_at = -math.inf

        self._pages = QStackedLayout()
        for widget in (self.welcome, self.ending, self.live, self.lines, self.review_page):
            self._pages.addWidget(widget)
        self.setLayout(
            column(self.bar, self.notices, self._pages, spacing=8, grow=self._pages, margins=(14, 10, 14, 12))
        )
        self.live.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._connect()
        many_lines = session.takes_calls and not (session.status.input or session.desk)
        self.show_page(Page.LINES if many_lines else Page.LIVE)
        room = self.screen().availableSize()
        self.resize((room * 0.7).expandedTo(QSize(1340, 720)).boundedTo(room - QSize(16, 40)))
        self.strip.move(self.screen().availableGeometry().topRight() + QPoint(-self.strip.width() - 16, 48))
        self._left_as_strip = restore_geometry(self, self.strip)

    def _pages_with_cards(self) -> tuple[WelcomePage, WelcomePage, LinesPage]:
        about = "From a headset tap, a microphone or the phone system. Nothing is captured until you choose."
        live = WelcomeCard("Take live calls", about, "Choose an input…", self.dialogs.open_settings)
        about = "Short emergency calls in synthetic voices. It needs no microphone."
        demo = WelcomeCard("See it work", about, "Play the demo", self.play_demo)
        about = "It is analysed as it plays. You can also drop a file on this window."
        recording = WelcomeCard("Hear a recording", about, "Open a recording…", self.choose_recording)
        about = "Twelve lines at once, as a supervisor sees them."
        room = WelcomeCard("See a busy room", about, "Play the busy room", self.play_busy_room)
        about = "A fortnight of these calls, to search, play, count and report on."
        sample = WelcomeCard("Try Review", about, "Open the sample library", partial(self._review_sample, True))
        purpose = (
            "Callerscope draws a call’s pitch, and says whether the voice is likely a woman’s, a man’s or a child’s."
        )
        return (
            WelcomePage("How does the caller sound?", purpose, demo, live, recording),
            WelcomePage(
                "That was the demo", "Its voices are synthetic, and its readings the model’s own.", sample, room, live
            ),
            LinesPage(self.session, room, live),
        )

    def _connect(self) -> None:
        bar, session = self.bar, self.session
        bar.page_chosen.connect(lambda index: self.show_page(Page(index)))
        bar.demo_menu.aboutToShow.connect(self._list_demos)
        for widget, key, action in (
            (bar.demo, "Ctrl+D", None),
            (bar.open, "Ctrl+O", self.choose_recording),
            (bar.theme, "Ctrl+T", self.switch_theme),
            (bar.setup, "Ctrl+G", self.dialogs.open_setup),
            (bar.strip, "Ctrl+M", self.switch_strip),
            (bar.settings, "Ctrl+,", self.dialogs.open_settings),
            (bar.keys, "F1", self.dialogs.open_keys),
            *((tab, f"Ctrl+{index + 1}", None) for index, tab in enumerate(bar.tabs)),
        ):
            widget.setToolTip(QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText))
            QShortcut(QKeySequence(key), self, widget.click)
            if action:
                widget.clicked.connect(action)
        QShortcut(QKeySequence("Ctrl+Q"), self, self.close)
        for page in (self.live, self.lines, self.ending):
            QShortcut(QKeySequence("Esc"), page, self._escape)
        bar.stop.clicked.connect(self._stop_playing)
        self.strip.full_window_wanted.connect(self.switch_strip)
        self.signals.strip_wanted.connect(self.switch_strip)
        self.live.captions.install_wanted.connect(self.dialogs.offer_whisper)
        self.lines.wall.chosen.connect(self._open_tile)
        self.files_dropped.connect(self.play_files)
        session.changed.connect(self._refresh)
        self.dialogs.settings_chosen.connect(self.apply_settings)
        session.save_finished.connect(self._finish_closing)

    def _list_demos(self) -> None:
        menu, shows_sample = self.bar.demo_menu, self.review_page.shows_sample
        menu.clear()
        menu.addAction("&All the calls", self.play_demo)
        menu.addAction("A &busy room", self.play_busy_room)
        sample = menu.addAction("The &sample library, in Review", partial(self._review_sample, not shows_sample))
        sample.setCheckable(True)
        sample.setChecked(shows_sample)
        menu.addSeparator()
        for index, call in enumerate(demo_calls()):
            menu.addAction(f"&{index + 1}  {call.title}", partial(self.play_demo, index))

    def show_as_left(self) -> None:
        (self.strip if self._left_as_strip and self.session.takes_calls else self).show()

    def switch_strip(self) -> None:
        save_geometry(self, self.strip)
        leaving, coming = (self.strip, self) if self.strip.isVisible() else (self, self.strip)
        if self.dialogs.current:
            self.dialogs.current.hide()
        leaving.hide()  # first, so that the desktop hands the keyboard back to the dispatch program
        coming.show()
        if coming is self:
            self.activateWindow()

    @property
    def review(self) -> "ReviewWorkspace | None":
        return self.review_page.workspace

    def _review_sample(self, wanted: bool) -> None:
        self.review_page.use_sample(wanted)
        self.show_page(Page.REVIEW)

    def show_page(self, page: Page) -> None:
        if page is Page.REVIEW:
            self.review_page.open()
        self.page, self._from_wall = page, False
        self._own_speech_key.enabled = page is Page.LIVE
        self.call_actions.set_own_speech(False)
        self.bar.show_page(page)
        self._refresh()
        if showing := self._pages.currentWidget():
            showing.setFocus()

    def play_demo(self, first: int = 0) -> None:
        self.session.play([tour(first)])
        self.show_page(Page.LIVE)

    def play_busy_room(self) -> None:
        self.session.play([*busy_room()])
        self.show_page(Page.LINES)

    def play_files(self, paths: list[Path], options: FileOptions | None = None) -> None:
        options = options or FileOptions(usual_caller_channel=self.session.settings.caller_channel)
        cues: list[Cue] = []
        for found in find_calls(paths):
            if isinstance(found, CallFiles):
                cues.append(Cue(found, found.path.name, options=options, wait_seconds=4 * bool(cues)))
            else:
                self.session.say(str(found))
        if options.rate_hz is None and any(needs_rate(cue.files.path) for cue in cues):
            self.dialogs.ask_rate(options, partial(self.play_files, paths))
            return
        self.session.play([cues])
        self.show_page(Page.LIVE)

    def choose_recording(self) -> None:
        self.dialogs.choose_recordings("Open a recording", self.play_files)

    def switch_theme(self) -> None:
        settings = self.session.settings
        name = ThemeName.LIGHT if settings.theme is ThemeName.DARK else ThemeName.DARK
        self.session.settings = self._adopt(replace(settings, theme=name))

    def apply_settings(self, settings: Settings) -> None:
        before = self.session.settings
        self.session.apply_settings(self._adopt(settings))
        if self.session.takes_calls and self.review_page.shows_sample:
            self.review_page.use_sample(False)
            self.show_page(self.page)
        if (settings.model_path, settings.library, settings.desk) != (before.model_path, before.library, before.desk):
            self.session.say("The new model, library or desk is used from the next start.")

    def _adopt(self, settings: Settings) -> Settings:
        if settings.theme is not self.session.settings.theme:
            apply_theme(settings.theme)
            self.live.redraw()
        if self.review:
            self.review.apply_settings(settings)
        try:
            settings.save()
        except InputError as error:
            self.session.say(f"The change lasts only until you quit: {error}")
        return settings

    def _open_tile(self, key: str) -> None:
        self.session.choose(key)
        self.show_page(Page.LIVE)
        self._from_wall = True

    def _escape(self) -> None:
        if self.page is Page.LINES:
            self._stop_playing()
            return
        to_wall = self._from_wall and not self.session.player.playing
        self.session.go_back(stop_recordings=not to_wall)
        if to_wall:
            self.show_page(Page.LINES)

    def _stop_playing(self) -> None:
        self.session.player.stop()
        self.session.go_back(stop_recordings=True)

    def _refresh(self) -> None:
        session, status, calls = self.session, self.session.status, self.session.board.in_progress
        nothing = not (session.takes_calls or status.playing or session.subject or calls)
        first = self.ending if session.demo_is_over else self.welcome if nothing else self.live
        wanted = (first, self.lines, self.review_page)[self.page]
        if wanted is not self._pages.currentWidget():
            self._pages.setCurrentWidget(wanted)
            wanted.setFocus()
        of_review = self.review_page.notices if self.page is Page.REVIEW else []
        self.notices.show_lines(describe.notices(session) + of_review)
        self.bar.show_state(len(calls), status.playing)

    def quit(self) -> None:
        """Closes, even if calls could not be saved."""
        self._may_close = True
        self.close()

    def _finish_closing(self, saved: bool) -> None:
        if saved:
            self.quit()
        else:
            self._quit_at = time.monotonic()
            self.session.say("If you quit now, the calls that could not be saved are lost. Quit again to do so.")

    def closeEvent(self, event: QCloseEvent) -> None:
        """Calls are saved first, and go on meanwhile, so that nothing is lost by a quit that has to be refused."""
        if not (self._may_close or time.monotonic() - self._quit_at < _QUIT_AGAIN_SECONDS):
            event.ignore()
            self.session.say("Saving the calls before quitting…")
            self.session.send(SaveNow())
            return
        self._may_close = True
        self.dialogs.close()
        save_geometry(self, self.strip)
        self.strip.hide()
        self.signals.close()
        self.review_page.shutdown()
        self.closed.emit()
