"""The window: Live, Lines and Review under one bar."""

import math
import time
from dataclasses import replace
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QFileDialog, QStackedLayout, QVBoxLayout, QWidget

from app.headerless_dialog import HeaderlessDialog
from app.keys_dialog import KeysDialog
from app.live.key_bar import OWN_SPEECH_KEY
from app.live.lines_page import LinesPage
from app.live.live_page import LivePage
from app.live.remote import Remote
from app.live.session import LiveSession
from app.live.setup_dialog import SetupDialog
from app.live.strip import Strip
from app.places import restore_places, save_places
from app.settings import Settings, ThemeName
from app.settings_dialog import SettingsDialog
from app.words_dialog import WordsDialog
from engine.errors import InputError
from engine.library import default_library_path
from engine.sources.demo import busy_room, demo_calls, tour
from engine.sources.files.formats import EXTENSIONS, needs_rate
from engine.sources.files.options import FileOptions
from engine.sources.files.scan import CallFiles, find_calls
from engine.sources.paced import Cue
from models.model import Model
from widgets.controls import Notices
from widgets.theme import application_icon, apply_theme
from widgets.top_bar import TopBar
from widgets.welcome import Welcome

if TYPE_CHECKING:
    from app.review.workspace import ReviewWorkspace
    from app.sample_library import SampleLibrary


_QUIT_AGAIN_SECONDS = 12
_SAMPLE = "This is the demo’s sample library, which goes when you quit. For your own, untick it under Demo."


class Page(IntEnum):
    """The window's pages, in the order of their tabs."""

    LIVE = 0
    LINES = 1
    REVIEW = 2


class MainWindow(QWidget):
    """The dashboard. None of its dialogs is modal, so a call is never out of reach.

    Once it has closed, its owner calls `session.close()`, which waits for the library.
    """

    closed = Signal()

    def __init__(
        self, model: Model, settings: Settings, library_path: Path | None = None, live_sources: bool = True
    ) -> None:
        apply_theme(settings.theme)
        super().__init__()
        self.setWindowTitle("Callerscope")
        self.setWindowIcon(application_icon())
        self.setAcceptDrops(True)
        self._model, self.library_path = model, library_path or settings.library_path or default_library_path()
        self.session = session = LiveSession(model, settings, self.library_path, live_sources)
        self.bar, self.notices = TopBar([page.name.title() for page in Page]), Notices()
        self.live, self.strip, self.remote = LivePage(session), Strip(session), Remote(self, session)
        self.welcome, self.ending, self.lines = self._pages_with_offers()
        self.sample: SampleLibrary | None = None
        self._reviews_sample = False
        self.review: ReviewWorkspace | None = None
        self.dialog: QDialog | None = None
        self.page = Page.LIVE
        self._from_wall = self._may_close = self._holds_own_speech_key = False
        self._quit_at = -math.inf

        self._pages = QStackedLayout()
        for widget in (self.welcome, self.ending, self.live, self.lines):
            self._pages.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 10, 14, 12)
        layout.setSpacing(8)
        layout.addWidget(self.bar)
        layout.addWidget(self.notices)
        layout.addLayout(self._pages, 1)
        self.live.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._connect()
        self.show_page(Page.LINES if session.status.phone_enabled and not session.status.input else Page.LIVE)
        room = self.screen().availableSize()
        self.resize((room * 0.7).expandedTo(QSize(1340, 720)).boundedTo(room - QSize(16, 40)))
        self.strip.move(self.screen().availableGeometry().topRight() + QPoint(-self.strip.width() - 16, 48))
        self._left_as_strip = restore_places(self, self.strip)

    def _pages_with_offers(self) -> tuple[Welcome, Welcome, LinesPage]:
        about_input = "From a headset tap, a microphone or the phone system. Nothing is captured until you choose."
        live = ("Take live calls", about_input, "Choose an input…", self.open_settings)
        about_demo = "Short emergency calls in synthetic voices. It needs no microphone."
        demo = ("See it work", about_demo, "Play the demo", self.play_demo)
        about_recording = "It is analysed as it plays. You can also drop a file on this window."
        recording = ("Hear a recording", about_recording, "Open a recording…", self.choose_recording)
        about_room = "Twelve lines at once, as a supervisor sees them."
        room = ("See a busy room", about_room, "Play the busy room", self.play_busy_room)
        about_sample = "A fortnight of these calls, to search, play, count and report on."
        sample = ("Try Review", about_sample, "Open the sample library", partial(self._review_sample, True))
        purpose = (
            "Callerscope draws a call’s pitch, and says whether the voice is likely a woman’s, a man’s or a child’s."
        )
        return (
            Welcome("How does the caller sound?", purpose, demo, live, recording),
            Welcome(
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
            (bar.setup, "Ctrl+G", self.open_setup),
            (bar.strip, "Ctrl+M", self.switch_strip),
            (bar.settings, "Ctrl+,", self.open_settings),
            (bar.keys, "F1", lambda: self._open(KeysDialog(self))),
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
        self.remote.strip_wanted.connect(self.switch_strip)
        self.live.captions.install_wanted.connect(self._offer_whisper)
        self.lines.wall.chosen.connect(self._open_tile)
        session.changed.connect(self._refresh)
        session.stored.connect(self._refresh_review)
        session.save_finished.connect(self._finish_closing)

    def _list_demos(self) -> None:
        menu = self.bar.demo_menu
        menu.clear()
        menu.addAction("&All the calls", self.play_demo)
        menu.addAction("A &busy room", self.play_busy_room)
        sample = menu.addAction("The &sample library, in Review", lambda: self._review_sample(not self._reviews_sample))
        sample.setCheckable(True)
        sample.setChecked(self._reviews_sample)
        menu.addSeparator()
        for index, call in enumerate(demo_calls()):
            menu.addAction(f"&{index + 1}  {call.title}", partial(self.play_demo, index))

    def show_as_left(self) -> None:
        (self.strip if self._left_as_strip and self.session.takes_calls else self).show()

    def switch_strip(self) -> None:
        save_places(self, self.strip)
        leaving, coming = (self.strip, self) if self.strip.isVisible() else (self, self.strip)
        if self.dialog:
            self.dialog.hide()
        leaving.hide()  # first, so that the desktop hands the keyboard back to the dispatch program
        coming.show()
        if coming is self:
            self.activateWindow()

    def use_sample_library(self, wanted: bool) -> None:
        """For Review alone. Live calls always go to the real library."""
        if wanted and not self.sample:
            from app.sample_library import SampleLibrary

            self.sample = SampleLibrary(self, self._model)
            self.sample.job.stopped.connect(self.session.say)
        if wanted != self._reviews_sample:
            self._reviews_sample = wanted
            self._close_review()
            self.show_page(self.page)

    def _review_sample(self, wanted: bool) -> None:
        self.use_sample_library(wanted)
        self.show_page(Page.REVIEW)

    def _close_review(self) -> None:
        review, self.review = self.review, None
        if review:
            review.shutdown()
            self._pages.removeWidget(review)
            review.deleteLater()

    def show_page(self, page: Page) -> None:
        if page is Page.REVIEW and self.review is None:
            from app.review.workspace import ReviewWorkspace  # most operators never open it

            path = self.sample.path if self.sample and self._reviews_sample else self.library_path
            self.review = ReviewWorkspace(self._model, path, self.session.settings, self.session.player)
            self._pages.addWidget(self.review)
        self.page, self._from_wall = page, False
        self.session.set_own_speech(False)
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
            self._ask_rate(paths, options)
            return
        self.session.play([cues])
        self.show_page(Page.LIVE)

    def choose_recording(self) -> None:
        dialog = QFileDialog(self, "Open a recording")
        dialog.setNameFilters([f"Recordings ({' '.join('*' + each for each in EXTENSIONS)})", "All files (*)"])
        dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(lambda names: self.play_files([Path(name) for name in names]))
        self._open(dialog)

    def open_settings(self) -> None:
        if isinstance(self.dialog, SettingsDialog) and self.dialog.isVisible():
            self.dialog.activateWindow()
            return
        dialog = SettingsDialog(self, self.session.settings, self.session.look_for_devices, self.library_path)
        dialog.chosen.connect(self._settings_saved)
        dialog.finished.connect(self.session.find_words)  # the speech model may have been installed
        self._open(dialog)

    def _settings_saved(self, settings: Settings) -> None:
        before = self.session.status.input
        self.apply_settings(settings)
        now = self.session.status.input
        if now and not (before and (before.device, before.channel) == (now.device, now.channel)):
            self.open_setup()

    def open_setup(self) -> None:
        dialog = SetupDialog(self, self.session)
        dialog.chosen.connect(self.apply_settings)
        self._open(dialog)

    def _offer_whisper(self) -> None:
        dialog = self.findChild(WordsDialog, options=Qt.FindChildOption.FindDirectChildrenOnly)
        if not dialog:  # it outlives other dialogs, since a download takes minutes
            dialog = WordsDialog(self)
            dialog.installed.connect(self.session.find_words)
            self.closed.connect(dialog.reject)
        dialog.show()

    def switch_theme(self) -> None:
        settings = self.session.settings
        name = ThemeName.LIGHT if settings.theme is ThemeName.DARK else ThemeName.DARK
        self.session.settings = self._adopt(replace(settings, theme=name))

    def apply_settings(self, settings: Settings) -> None:
        before = self.session.settings
        self.session.apply_settings(self._adopt(settings))
        if self.session.takes_calls:
            self.use_sample_library(False)
        if (settings.model_path, settings.library_path) != (before.model_path, before.library_path):
            self.session.say("The new model or library is used from the next start.")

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

    def _ask_rate(self, paths: list[Path], options: FileOptions) -> None:
        dialog = HeaderlessDialog(self, options.channels)

        def play() -> None:
            self.play_files(paths, replace(options, rate_hz=dialog.rate.value(), channels=dialog.channels.value))

        dialog.accepted.connect(play)
        self._open(dialog)

    def _open(self, dialog: QDialog) -> None:
        if self.dialog:
            self.dialog.hide()
            self.dialog.deleteLater()
        self.dialog = dialog
        dialog.show()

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
        wanted = (first, self.lines, self.review)[self.page]
        if wanted and wanted is not self._pages.currentWidget():
            self._pages.setCurrentWidget(wanted)
            wanted.setFocus()
        self.notices.show_lines(session.notices + [_SAMPLE] * (self._reviews_sample and self.page is Page.REVIEW))
        self.bar.show_state(len(calls), status.playing)

    def _refresh_review(self) -> None:
        if self.review:
            self.review.refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        held = event.key() == OWN_SPEECH_KEY and event.modifiers() == Qt.KeyboardModifier.AltModifier
        if held and self.page is Page.LIVE and not event.isAutoRepeat():
            self._holds_own_speech_key = True
            self.session.set_own_speech(True)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == OWN_SPEECH_KEY and not event.isAutoRepeat():
            self._release_own_speech_key()

    def changeEvent(self, event: QEvent) -> None:
        # The release would go to another window, and the caller would be left out for good.
        if event.type() is QEvent.Type.ActivationChange and not self.isActiveWindow():
            self._release_own_speech_key()

    def _release_own_speech_key(self) -> None:
        """A foot pedal may be holding it instead."""
        if self._holds_own_speech_key:
            self._holds_own_speech_key = False
            self.session.set_own_speech(False)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.play_files([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])
        event.acceptProposedAction()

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
            self.session.save_now()
            return
        self._may_close = True
        if self.dialog:
            self.dialog.close()
        save_places(self, self.strip)
        self.strip.hide()
        self.remote.close()
        self._close_review()
        sample, self.sample = self.sample, None
        if sample:
            sample.close()
        self.closed.emit()
