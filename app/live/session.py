"""The window's client of its own call service and of the centre's servers: which call is on the screen."""

import time
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.settings import Settings
from engine.centre.news import CallCopied, CentreStatus, News
from engine.schema.commands import (
    Command,
    MarkCommand,
    Watch,
)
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
_FEW_CALLS, _MOST_PAUSE_MS = 4, 30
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
    """The shown call, or something else on the Live page."""
    calls_changed = Signal()
    """A call began, ended or went to another desk."""
    stored = Signal()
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
        self.shown: LiveCall | None = None
        self.last: LiveCall | None = None
        """The real call that was last on the screen. Until the next, it can be kept, corrected and replayed."""
        self.idle_level_db: float | None = -100.0
        self.phone_notice: str | None = None
        """The last thing that a telephony engineer should know."""
        self.follows_recordings = False
        self._events: deque[News] = deque()
        self._signalled = False
        self._heard_key: str | None = None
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
        self._show(self.shown)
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
    def subject(self) -> LiveCall | None:
        """The call that the keys act on."""
        return self.shown or self.last

    @property
    def desk_call(self) -> LiveCall | None:
        """This desk's own call in progress. If the phone system has two open here, it is the later."""
        own = filter(self._is_own, self.board.in_progress.values())
        return max(own, key=lambda call: call.started_at, default=None)

    def _is_own(self, call: LiveCall) -> bool:
        return call.origin is Origin.SOUND_CARD or (call.origin is Origin.SERVER and call.line == self.desk)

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
        audible = self.player.playing or self._heard_key in self.board.in_progress
        unheard = [f"You cannot hear this. {self.player.problem}"] * bool(self.player.problem and audible)
        return unheard + [self._message] * (time.monotonic() < self._message_until)

    def say(self, text: str) -> None:
        """Shows a notice for a few seconds."""
        self._message, self._message_until = text, time.monotonic() + _MESSAGE_SECONDS
        self.changed.emit()

    # Commands

    def choose(self, key: str) -> None:
        if call := self.board.in_progress.get(key):
            self._show(call)
            self._catch_up()

    def play(self, tracks: list[Iterable[Cue]]) -> None:
        self.player.stop()
        self.service.sources.play(tracks)
        self.follows_recordings = len(tracks) == 1
        self._show(self.desk_call)
        self._catch_up()

    def go_back(self, stop_recordings: bool = True) -> None:
        """Stops a replay; or else leaves a recording or another line for this desk's own input."""
        if self.player.playing:
            self.player.stop()
        else:
            if stop_recordings:
                self.service.sources.stop_playing()
            self.follows_recordings = False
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
        """After a key, so that the next acts on what this one did."""
        self._take_events()
        self.changed.emit()

    # Events

    def _receive(self, event: News) -> None:
        """On other threads. Sound goes straight to the player, so that a busy window cannot break it up."""
        match event:
            case AudioArrived(key=self._heard_key, arrived=float()) if len(event.samples) < _OLD_AUDIO_SAMPLES:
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
        self._signalled = visible = membership = stored = False
        finished = None
        for _ in range(len(self._events)):
            event = self._events.popleft()
            if isinstance(event, (AudioArrived, CallAnalysed)):
                visible |= self.board.apply(event) is self.subject
            elif isinstance(event, CallCopied):
                event.copy.write_to(copied := self.board.calls[event.key], event.parts)
                visible |= copied is self.subject
            elif isinstance(event, CallEvent):
                line_before = event.key in self.board.calls and self.board.calls[event.key].line
                call = self.board.apply(event)
                visible |= call is self.subject
                membership |= isinstance(event, (CallOpened, CallEnded, CallRejoined, CallForgotten))
                membership |= isinstance(event, DetailsChanged) and event.details.line not in (None, line_before)
                stored |= isinstance(event, CallSaved)
                if call:
                    self._follow(call, event)
            elif isinstance(event, InputIdle):
                self.idle_level_db = event.level_db
            elif isinstance(event, SaveFinished):
                finished = event
            else:
                self._note(event)
                visible = True
        # Signals come last, because what they lead to may send a command and so come back here.
        for signal, due in (
            (self.calls_changed, membership),
            (self.changed, visible or membership),
            (self.stored, stored),
        ):
            if due:
                signal.emit()
        if finished:
            self.save_finished.emit(finished.complete)

    def _note(self, event: ServiceStatus | CentreStatus | WordsStatus | Notice) -> None:
        if isinstance(event, ServiceStatus):
            self.status = event
        elif isinstance(event, CentreStatus):
            self.centre = event
        elif isinstance(event, WordsStatus):
            self.words_status = event
        elif event.origin is Origin.PHONE:
            self.phone_notice = f"At {time.strftime('%H:%M')}, {event.text}"
        else:
            self._message, self._message_until = event.text, time.monotonic() + _MESSAGE_SECONDS

    def _follow(self, call: LiveCall, event: CallEvent) -> None:
        match event:
            case CallOpened() | CallRejoined():
                self._began(call)
            case CallEnded():
                self._ended(call)
            case ReplayReady():
                self.player.play([event.samples])
            case CallForgotten() if call is self.subject:
                self.last = None
                self._show(self.desk_call)
            case CallForgotten() if call is self.last:
                self.last = None

    def _began(self, call: LiveCall) -> None:
        if self._is_own(call):
            if self.status.playing:
                self._note(Notice(call.origin, "Playback stopped, because a call came in at this desk."))
            self.service.sources.stop_playing()
            self.player.stop()
            self.follows_recordings = False
            self._show(call)
        elif call.origin.real:
            if self.shown is None and self.last and self.last.line == call.line:
                self._show(call)
        elif self.follows_recordings:
            self._show(call)

    def _ended(self, call: LiveCall) -> None:
        if call.origin.real and (call is self.shown or self._is_own(call)):
            self.last = call
        if call is self.shown and (call.origin.real or not self.follows_recordings):
            self._show(self.desk_call)
        self._watch()

    def _show(self, call: LiveCall | None) -> None:
        """`_heard_key` follows: a recording is always heard, and a real call only if the settings say so."""
        self.shown = call
        if call and call.origin.real:
            self.last = None
        self._heard_key = call.key if call and (self.settings.hear_live or not call.origin.real) else None
        self._watch()

    def _watch(self) -> None:
        self.service.handle(Watch(tuple(each.key for each in (self.shown, self.last) if each)))
