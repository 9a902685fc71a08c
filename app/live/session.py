"""Everything live, seen from the window's thread: the engine, its sources, and which call is on the screen."""

import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.live.archive import Archive
from app.live.health import CHECK_SECONDS, Health, HealthWatch
from app.live.sources import Sources, chosen_input
from app.settings import Settings
from engine.live.engine import LiveEngine
from engine.live.events import CallEnded, CallOpened, CallRejoined, CallUpdated, Event, LineIdle
from engine.live.feed import Feed, LineFeed
from engine.live.line import REJOIN_SECONDS
from engine.live.recordings import Cue
from engine.live.state import CallBoard, CallState
from engine.schema.voices import Label
from engine.sources.soundcard.devices import rescan
from engine.sources.soundcard.playback import Player
from engine.units import to_samples
from models.model import Model

REPLAY_SECONDS = 10
_MESSAGE_SECONDS = 12
_OLD_AUDIO_SAMPLES = to_samples(0.6)


class LiveSession(QObject):
    changed = Signal()
    """The shown call, or something else on the Live page."""
    calls_changed = Signal()
    """A call began or ended."""
    stored = Signal()
    message = Signal(str)
    _events_waiting = Signal()
    _problems_changed = Signal()

    def __init__(self, model: Model, settings: Settings, library_path: Path | None, live_sources: bool = True) -> None:
        """Without `live_sources`, as for the demo, nothing is captured until the settings are next saved."""
        super().__init__()
        self.settings = settings
        self.board = CallBoard(with_audio=True)
        self.shown: CallState | None = None
        self.last: CallState | None = None
        """The real call that was last on the screen. Until the next, it can be kept, corrected and replayed."""
        self.idle_level_db: float | None = -100.0
        self._own_feed: Feed | None = None
        self._previous: CallState | None = None
        self._cues: WeakKeyDictionary[CallState, Cue] = WeakKeyDictionary()
        self._events: deque[Event] = deque()
        self._signalled = self.follows_recordings = False
        self._heard_key: int | None = None
        self._message, self._message_until = "", 0.0

        queued = Qt.ConnectionType.QueuedConnection
        self._events_waiting.connect(self._take_events, queued)
        self._problems_changed.connect(self._check, queued)
        self.message.connect(self._show_message, queued)
        self.player = Player(settings.output_device, self._problems_changed.emit)
        self.engine = LiveEngine(model, self._receive)
        self.watch = HealthWatch(self.engine)
        self.archive = Archive(library_path, model.version, self.stored.emit)
        self.sources = Sources(self.engine, self.player.own_sound, self._problems_changed.emit, self.message.emit)
        self._timer = QTimer(self, interval=round(CHECK_SECONDS * 1000))
        self._timer.timeout.connect(self._check)
        self._timer.start()
        if live_sources:
            self.apply_settings(settings)

    def apply_settings(self, settings: Settings) -> None:
        self.settings = settings
        self.player.device = settings.output_device
        self.sources.listen_to(chosen_input(settings))
        self.sources.serve(settings.phone)
        self.archive.set_retention(settings.retain_calls_days, settings.retain_audio_days)
        self._show(self.shown)
        self.changed.emit()

    def look_for_devices(self) -> None:
        """PortAudio notices new devices only while none is open, so between calls the input is let go for a moment."""
        wanted = self.sources.capture.input if self.sources.capture else None
        if self.desk_call is None:
            self.sources.listen_to(None)
        try:
            rescan()
        finally:
            self.sources.listen_to(wanted)

    def close(self) -> None:
        """Calls in progress are ended and stored."""
        self._timer.stop()
        self.player.close()
        self.sources.close()
        self.engine.close(timeout_seconds=5)
        self._take_events()
        for call in self.board.calls.values():  # left by an engine that has stalled
            if not self.cue(call):
                call.failed = True
                self.archive.store(call)
        self.board.calls.clear()
        self.archive.close()

    # What there is to show

    def cue(self, call: CallState) -> Cue | None:
        """None for a real call."""
        return self._cues.get(call)

    @property
    def subject(self) -> CallState | None:
        """The call that the keys act on."""
        return self.shown or self.last

    @property
    def desk_call(self) -> CallState | None:
        return next((call for call in self.board.calls.values() if isinstance(call.feed, LineFeed)), None)

    @property
    def own_speech(self) -> bool:
        return self._own_feed is not None

    @property
    def can_rejoin(self) -> bool:
        feed = self._previous and self._previous.feed
        return feed is not None and not feed.ended and (self.shown is None or self.shown.feed is feed)

    @property
    def notices(self) -> list[str]:
        overloaded = self.watch.health in (Health.BEHIND, Health.FAR_BEHIND)
        notices = (
            self.watch.health is Health.STALLED and "Analysis has stalled, so no reading is shown.",
            overloaded and "Overloaded: readings are late, and audio that had to be skipped is marked in red.",
            *self.sources.problems,
            self.archive.problem,
            self.player.problem
            and (self.player.playing or self._heard_key is not None)
            and f"You cannot hear this. {self.player.problem}",
            time.monotonic() < self._message_until and self._message,
        )
        return [notice for notice in notices if notice]

    # The operator's commands

    def choose(self, key: int) -> None:
        if call := self.board.calls.get(key):
            self._show(call)
            self.changed.emit()

    def play(self, tracks: list[Iterable[Cue]]) -> None:
        self.player.stop()
        self.sources.play(tracks)
        self.follows_recordings = len(tracks) == 1
        self._show(self.desk_call)
        self.changed.emit()

    def go_back(self, stop_recordings: bool = True) -> None:
        """Stops a replay; or else leaves a recording or another line for this desk's own input."""
        if self.player.playing:
            self.player.stop()
        else:
            if stop_recordings:
                self.sources.stop_playing()
            self.follows_recordings = False
            self._show(self.desk_call)
        self.changed.emit()

    def new_call(self) -> None:
        self.player.stop()
        if self.follows_recordings and self.sources.recordings and self.sources.playing:
            self.sources.recordings.skip()
        elif self.shown and isinstance(self.shown.feed, LineFeed):
            self.shown.feed.new_call()
        else:
            self.go_back()

    def rejoin(self) -> None:
        if self.can_rejoin and self._previous and isinstance(self._previous.feed, LineFeed):
            self._previous.feed.rejoin()

    def replay(self) -> None:
        if self.player.playing:
            self.player.stop()
        elif call := self.subject:
            # A call on a sound card ends in a long silence, which nobody wants to hear again.
            self.player.play([call.recent_audio(REPLAY_SECONDS, until_last_speech=call.ended)])
        self.changed.emit()

    def keep(self) -> None:
        call = self.subject
        if call and not self.cue(call) and not (call.ended and call.keep):
            call.keep = not call.keep or self.settings.keep_audio
            if call.ended:
                self.archive.keep(call)
        self.changed.emit()

    def correct(self, label: Label) -> None:
        """The same label again takes the correction back."""
        if call := self.subject:
            call.correction = None if call.correction is label else label
            if call.ended and not self.cue(call):
                self.archive.correct(call)
        self.changed.emit()

    def swap_roles(self) -> None:
        if self.shown:
            self.shown.feed.swap_roles()

    def set_own_speech(self, own: bool) -> None:
        """It may be set between calls, before the greeting."""
        source = self.shown or self.sources.capture
        feed = source.feed if own and source else None
        if feed is not self._own_feed:
            for each, marked in ((self._own_feed, False), (feed, True)):
                if each:
                    each.set_own_speech(marked)
            self._own_feed = feed
            self.changed.emit()

    # Events

    def _receive(self, event: Event) -> None:
        """On the engine's thread. Sound goes straight to the player, so that a busy window cannot break it up."""
        self.watch.last_event_at = time.monotonic()
        heard = event.audio if isinstance(event, CallUpdated) and event.key == self._heard_key else None
        if heard is not None and len(heard) < _OLD_AUDIO_SAMPLES:
            self.player.monitor(heard)
        self._events.append(event)
        if not self._signalled:
            self._signalled = True
            self._events_waiting.emit()

    def _take_events(self) -> None:
        self._signalled = visible = membership = False
        for _ in range(len(self._events)):
            event = self._events.popleft()
            if isinstance(event, LineIdle):
                self.idle_level_db = event.level_db
            elif call := self.board.apply(event):
                visible |= call is self.shown
                if isinstance(event, CallOpened | CallRejoined):
                    self._began(call)
                elif isinstance(event, CallEnded):
                    self._ended(call)
                membership |= isinstance(event, CallOpened | CallRejoined | CallEnded)
        if membership:
            self.calls_changed.emit()
        if visible or membership:
            self.changed.emit()

    def _began(self, call: CallState) -> None:
        if cue := self.sources.cues.pop(call.call_id, None):
            self._cues[call] = cue
            if self.follows_recordings:
                self._show(call)
            return
        call.keep |= self.settings.keep_audio
        if isinstance(call.feed, LineFeed):
            if call is self._previous:
                self._previous = None
            if self.sources.playing:
                self._show_message("Playback stopped, because a call came in on this desk’s input.")
            self.sources.stop_playing()
            self.player.stop()
            self.follows_recordings = False
            self._show(call)
        elif self.shown is None and self.last and self.last.line == call.line:
            self._show(call)

    def _ended(self, call: CallState) -> None:
        if self.cue(call):
            if call is self.shown and not self.follows_recordings:
                self._show(self.desk_call)
            return
        self.archive.store(call)
        on_desk = isinstance(call.feed, LineFeed)
        if on_desk:
            self._previous = call if call.rejoinable else None
        if call is self.shown:
            self._show(self.desk_call)
            self.last = call
        elif on_desk:
            self.last = call

    def _show(self, call: CallState | None) -> None:
        """`_heard_key` follows: a recording is always heard, and a real call only if the settings say so."""
        self.shown = call
        if call and not self.cue(call):
            self.last = None
        self._heard_key = call.key if call and (self.cue(call) or self.settings.hear_live) else None

    def _show_message(self, text: str) -> None:
        self._message, self._message_until = text, time.monotonic() + _MESSAGE_SECONDS
        self.changed.emit()

    def _check(self) -> None:
        self.watch.check()
        if self._previous and (desk := self.desk_call) and desk.seconds > REJOIN_SECONDS:
            self._previous = None
        self.changed.emit()
