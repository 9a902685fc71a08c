"""The window's client of its own call service and of the centre's servers."""

import time
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.live.focus import CallFocus
from app.settings import Settings
from engine.centre.news import CallCopied, CentreStatus, News
from engine.schema.commands import Command, MarkCommand, Watch
from engine.schema.events import (
    AudioArrived,
    CallAnalysed,
    CallEnded,
    CallEvent,
    CallForgotten,
    CallOpened,
    CallRejoined,
    CallSaved,
    DetailsChanged,
    Health,
    InputIdle,
    Notice,
    Origin,
    ReplayReady,
    SaveFinished,
    ServiceStatus,
    SoundCardInput,
)
from engine.schema.location import DatabaseUrl, Location
from engine.schema.words import WordsStatus
from engine.service.operator_voice import voice_path
from engine.service.service import CallService
from engine.service.state import CallBoard, LiveCall
from engine.service.upkeep import Upkeep
from engine.sources.paced import Cue
from engine.sources.soundcard.devices import rescan
from engine.sources.soundcard.playback import Player
from engine.sources.telephony.config import PhoneConfig
from engine.units import to_samples
from models.model import Model

if TYPE_CHECKING:
    from engine.centre.follower import Follower

_MESSAGE_SECONDS = 12
_FEW_CALLS, _MOST_PAUSE_MS = 4, 10
_REFRESH_MS = 500
_OLD_AUDIO_SAMPLES = to_samples(0.6)


def _chosen_input(settings: Settings) -> SoundCardInput | None:
    if settings.input_device is None:
        return None
    return SoundCardInput(
        settings.input_device,
        settings.input_channel,
        settings.input_sides,
        settings.line_name,
        settings.quiet_seconds,
        settings.input_caller_channel,
    )


class LiveSession(QObject):
    """Follows the service's events on the window's thread, and sends each command to whoever has its call."""

    changed = Signal()
    """Something that the Live page puts into words. It is also sent twice a second, for what changes slowly."""
    advanced = Signal()
    """Instead, if the shown call has only grown: its plots move on, and its reading is the same."""
    calls_changed = Signal()
    """A call began, ended or went to another desk."""
    stored = Signal()
    """A call has been saved to the library."""
    save_finished = Signal(bool)
    """The answer to `SaveNow`: whether everything is in the library."""
    _events_waiting = Signal()

    def __init__(
        self, model: Model, settings: Settings, library: Location, live_sources: bool = True, desk: str | None = None
    ) -> None:
        """Without `live_sources`, as for the demo, nothing is captured until the settings are next saved.

        With a shared library it follows the servers' calls: those of `desk`, or else all that its user may see.
        """
        super().__init__()
        shared = library if live_sources and isinstance(library, DatabaseUrl) else None
        self.settings, self.desk = settings, desk if shared else None
        self.centre = CentreStatus() if shared else None
        self.board, self.status, self.words_status = CallBoard(), ServiceStatus(), WordsStatus()
        self.focus = CallFocus(self.board, self.desk)
        self.idle_level_db: float | None = -100.0
        self.phone_notice: str | None = None
        """The last thing that a telephony engineer should know."""
        self._events: deque[News] = deque()
        self._signalled = False
        self._message, self._message_until = "", 0.0

        self._follower: Follower | None = None
        if shared:
            from engine.centre import follower  # it needs the centre extra

            self._follower = follower.Follower(shared, desk, self._receive)
        self._pause = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self._take_events)
        self._events_waiting.connect(self._gather_events, Qt.ConnectionType.QueuedConnection)
        self.player = Player(settings.output_device)
        saves_to = None if self.desk else library
        self.service = CallService(
            model, self._receive, saves_to, own_sound=self.player.own_sound, voice_path=voice_path()
        )
        self._upkeep = Upkeep(library, settings.inherited_retention) if live_sources and saves_to else None
        self._timer = QTimer(self, interval=_REFRESH_MS)  # messages expire, and replays end, without an event
        self._timer.timeout.connect(self._catch_up)
        self._timer.start()
        if live_sources:
            self.apply_settings(settings)
        if self._follower:
            self._follower.start()
        self.find_words()

    def apply_settings(self, settings: Settings) -> None:
        if settings.phone != self.settings.phone:
            self.phone_notice = None
        self.settings = settings
        self.player.device = settings.output_device
        self.service.keeps_all_audio = settings.keep_audio
        # A server hears this desk's calls already, and they must not be stored twice.
        self.service.sources.listen_to(None if self.desk else _chosen_input(settings))
        self.service.sources.serve(PhoneConfig() if self.desk else settings.phone)
        self.find_words()
        self._catch_up()

    def find_words(self) -> None:
        """As the settings say, if the speech model is installed by now."""
        self.service.find_words(self.settings.words_options(self.settings.live_whisper))

    def take_levels_db(self) -> list[float]:
        capture = self.service.sources.capture
        return capture.take_levels_db() if capture else []

    def look_for_devices(self) -> None:
        """PortAudio notices new devices only while none is open, so between calls the input is let go for a moment."""
        wanted = self.status.input
        if self.desk_call is None:
            self.service.sources.listen_to(None)
        try:
            rescan()
        finally:
            self.service.sources.listen_to(wanted)

    def close(self) -> int:
        """Ends and saves the calls in progress. Returns the number of calls that could not be saved in full."""
        self._timer.stop()
        self.player.close()
        if self._follower:
            self._follower.close()
        if self._upkeep:
            self._upkeep.close()
        return self.service.close()

    # What there is to show

    @property
    def shown(self) -> LiveCall | None:
        return self.focus.shown

    @property
    def subject(self) -> LiveCall | None:
        """The call that the keys act on."""
        return self.focus.shown or self.focus.last

    @property
    def desk_call(self) -> LiveCall | None:
        return self.focus.desk_call

    @property
    def _monitored_key(self) -> str | None:
        """Of the call that is played aloud: a recording always is, and a real call only if the settings say so."""
        call = self.shown
        return call.key if call and (self.settings.hear_live or not call.origin.real) else None

    def health_of(self, call: LiveCall) -> Health:
        return call.server_health or self.status.health

    @property
    def takes_calls(self) -> bool:
        return bool(self.status.input or self.status.phone_enabled or self.centre)

    @property
    def demo_is_over(self) -> bool:
        return bool(self.shown and self.shown.origin is Origin.DEMO and self.shown.ended and not self.status.playing)

    @property
    def passing_notices(self) -> list[str]:
        """What has just been said, and why what should be heard is not."""
        audible = self.player.playing or self._monitored_key in self.board.in_progress
        unheard = [f"You cannot hear this. {self.player.problem}"] * bool(self.player.problem and audible)
        return unheard + [self._message] * (time.monotonic() < self._message_until)

    def say(self, text: str) -> None:
        """Shows a notice for a few seconds."""
        self._set_message(text)
        self.changed.emit()

    def _set_message(self, text: str) -> None:
        self._message, self._message_until = text, time.monotonic() + _MESSAGE_SECONDS

    # Commands

    def choose(self, key: str) -> None:
        if call := self.board.in_progress.get(key):
            self._show(call)
            self._catch_up()

    def play(self, tracks: list[Iterable[Cue]]) -> None:
        self.player.stop()
        self.service.sources.play(tracks)
        self.focus.follows_recordings = len(tracks) == 1
        self._show(self.desk_call)
        self._catch_up()

    def go_back(self, stop_recordings: bool = True) -> None:
        """Stops a replay; or else leaves a recording or another line for this desk's own input."""
        if self.player.playing:
            self.player.stop()
        else:
            if stop_recordings:
                self.service.sources.stop_playing()
            self.focus.follows_recordings = False
            self._show(self.desk_call)
        self._catch_up()

    def send(self, command: Command) -> None:
        call = self.board.calls.get(command.key) if isinstance(command, MarkCommand) else None
        if self._follower and isinstance(command, MarkCommand) and call and call.origin is Origin.SERVER:
            self._follower.send(command)
        else:
            self.service.handle(command)
        self._catch_up()

    def _catch_up(self) -> None:
        """Takes the waiting events now, so that the next key acts on what the last one did."""
        self._take_events()
        self.changed.emit()

    # Events

    def _receive(self, event: News) -> None:
        """On other threads. Sound goes straight to the player, so that a busy window cannot break it up."""
        match event:
            case AudioArrived(key=self._monitored_key, arrived=float()) if len(event.samples) < _OLD_AUDIO_SAMPLES:
                self.player.monitor(event.samples)
        self._events.append(event)
        if not (self._signalled or isinstance(event, AudioArrived)):  # its analysis follows, and one waking is enough
            self._signalled = True
            self._events_waiting.emit()

    def _gather_events(self) -> None:
        """Waking for each event of a hundred calls would cost more than the events do."""
        if len(self.board.calls) > _FEW_CALLS:
            self._pause.start(min(len(self.board.calls), _MOST_PAUSE_MS))
        else:
            self._take_events()

    def _take_events(self) -> None:
        self._signalled = advanced = changed = calls_changed = stored = False
        finished = None
        reading_before = _reading_of(self.subject)
        for _ in range(len(self._events)):
            event = self._events.popleft()
            if isinstance(event, (AudioArrived, CallAnalysed)):
                advanced |= self.board.apply(event) is self.subject
            elif isinstance(event, CallCopied):
                event.copy.write_to(copied := self.board.calls[event.key], event.parts)
                changed |= copied is self.subject
            elif isinstance(event, CallEvent):
                calls_changed |= self._changes_the_wall(event)
                stored |= isinstance(event, CallSaved)
                call = self.board.apply(event)
                changed |= call is self.subject
                if call:
                    self._follow(call, event)
            elif isinstance(event, InputIdle):
                self.idle_level_db = event.level_db
            elif isinstance(event, SaveFinished):
                finished = event
            else:
                self._take_status(event)
                changed = True
        changed |= calls_changed or _reading_of(self.subject) != reading_before
        # Signals come last, because what they lead to may send a command and so come back here.
        if calls_changed:
            self.calls_changed.emit()
        if changed:
            self.changed.emit()
        elif advanced:
            self.advanced.emit()
        if stored:
            self.stored.emit()
        if finished:
            self.save_finished.emit(finished.complete)

    def _changes_the_wall(self, event: CallEvent) -> bool:
        if isinstance(event, DetailsChanged):
            call = self.board.calls.get(event.key)
            return call is not None and event.details.line not in (None, call.line)
        return isinstance(event, (CallOpened, CallEnded, CallRejoined, CallForgotten))

    def _take_status(self, event: ServiceStatus | CentreStatus | WordsStatus | Notice) -> None:
        match event:
            case ServiceStatus():
                self.status = event
            case CentreStatus():
                self.centre = event
            case WordsStatus():
                self.words_status = event
            case Notice(origin=Origin.PHONE):
                self.phone_notice = f"At {time.strftime('%H:%M')}, {event.text}"
            case Notice():
                self._set_message(event.text)

    def _follow(self, call: LiveCall, event: CallEvent) -> None:
        watched = self.focus.keys
        match event:
            case CallOpened() | CallRejoined():
                if self.focus.is_own(call):
                    self._stop_playback()
                self.focus.began(call)
            case CallEnded():
                self.focus.ended(call)
            case CallForgotten():
                self.focus.forgotten(call)
            case ReplayReady():
                self.player.play([event.samples])
        if self.focus.keys != watched:
            self.service.handle(Watch(self.focus.keys))

    def _stop_playback(self) -> None:
        if self.status.playing:
            self._set_message("Playback stopped, because a call came in at this desk.")
        self.service.sources.stop_playing()
        self.player.stop()

    def _show(self, call: LiveCall | None) -> None:
        self.focus.show(call)
        self.service.handle(Watch(self.focus.keys))


def _reading_of(call: LiveCall | None) -> object:
    """What must reach the screen at once when it changes. The timer and some tags go by whole seconds."""
    if call is None:
        return None
    shown = call.timeline.shown
    return shown.reading, shown.voice, call.timeline.voices, int(call.seconds)
