"""The window's client of the call service: which call is on the screen, and what the keys do to it."""

import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.settings import Settings
from engine.schema.commands import (
    Command,
    Correct,
    EndCall,
    Keep,
    MarkOwnSpeech,
    NameIncident,
    Rejoin,
    Replay,
    SaveNow,
    StartCall,
    StateRoles,
    Watch,
)
from engine.schema.events import (
    AudioArrived,
    CallEnded,
    CallEvent,
    CallForgotten,
    CallOpened,
    CallRejoined,
    CallSaved,
    Event,
    Health,
    InputIdle,
    Notice,
    Origin,
    ReplayReady,
    SaveFinished,
    ServiceStatus,
    SoundCardInput,
    new_key,
)
from engine.schema.roles import swap_statements
from engine.schema.voices import Label, Sides
from engine.schema.words import WordsStatus
from engine.service.operator_voice import voice_path
from engine.service.service import CallService
from engine.service.state import CallBoard, LiveCall
from engine.service.upkeep import Upkeep
from engine.sources.paced import Cue
from engine.sources.soundcard.devices import rescan
from engine.sources.soundcard.playback import Player
from engine.units import to_samples
from models.model import Model

REPLAY_SECONDS = 10
_MESSAGE_SECONDS = 12
_JUST_BEGUN_SECONDS = 5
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
    """Follows the service's events on the window's thread, and turns the operator's keys into commands."""

    changed = Signal()
    """The shown call, or something else on the Live page."""
    calls_changed = Signal()
    """A call began or ended."""
    stored = Signal()
    save_finished = Signal(bool)
    """The answer to `save_now`: whether everything is in the library."""
    _events_waiting = Signal()

    def __init__(self, model: Model, settings: Settings, library_path: Path, live_sources: bool = True) -> None:
        """Without `live_sources`, as for the demo, nothing is captured until the settings are next saved."""
        super().__init__()
        self.settings = settings
        self.board, self.status, self.words_status = CallBoard(), ServiceStatus(), WordsStatus()
        self.shown: LiveCall | None = None
        self.last: LiveCall | None = None
        """The real call that was last on the screen. Until the next, it can be kept, corrected and replayed."""
        self.idle_level_db: float | None = -100.0
        self.phone_notice: str | None = None
        """The last thing that a telephony engineer should know."""
        self.follows_recordings = False
        self._own_speech: MarkOwnSpeech | None = None
        self._events: deque[Event] = deque()
        self._signalled = False
        self._heard_key: str | None = None
        self._message, self._message_until = "", 0.0

        self._events_waiting.connect(self._take_events, Qt.ConnectionType.QueuedConnection)
        self.player = Player(settings.output_device)
        self.service = CallService(
            model, self._receive, library_path, own_sound=self.player.own_sound, voice_path=voice_path()
        )
        self._upkeep = Upkeep(library_path, settings.inherited_retention) if live_sources else None
        self._timer = QTimer(self, interval=_REFRESH_MS)  # messages expire, and replays end, without an event
        self._timer.timeout.connect(self._catch_up)
        self._timer.start()
        if live_sources:
            self.apply_settings(settings)
        self.find_words()

    def apply_settings(self, settings: Settings) -> None:
        if settings.phone != self.settings.phone:
            self.phone_notice = None
        self.settings = settings
        self.player.device = settings.output_device
        self.service.keeps_all_audio = settings.keep_audio
        self.service.sources.listen_to(_chosen_input(settings))
        self.service.sources.serve(settings.phone)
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
        return next((call for call in self.board.in_progress.values() if call.origin is Origin.SOUND_CARD), None)

    @property
    def takes_calls(self) -> bool:
        return bool(self.status.input or self.status.phone_enabled)

    @property
    def demo_is_over(self) -> bool:
        return bool(self.shown and self.shown.origin is Origin.DEMO and self.shown.ended and not self.status.playing)

    @property
    def can_swap(self) -> bool:
        if not (call := self.shown) or call.failed or not call.timeline.voices:
            return False
        return call.setup.sides is not Sides.CALLER_ONLY or call.setup.channels > 1

    @property
    def own_speech(self) -> bool:
        return self._own_speech is not None

    @property
    def rejoinable(self) -> LiveCall | None:
        if self.shown and self.shown.origin is not Origin.SOUND_CARD:
            return None
        return next((call for call in self.board.calls.values() if call.recent and not call.failed), None)

    @property
    def notices(self) -> list[str]:
        status, audible = self.status, self.player.playing or self._heard_key in self.board.in_progress
        overloaded = status.health in (Health.BEHIND, Health.FAR_BEHIND)
        notices = (
            status.health is Health.STALLED and "Analysis has stalled, so no reading is shown.",
            overloaded and "Overloaded: readings are late, and audio that had to be skipped is marked in red.",
            status.input_problem and f"{status.input_problem} Capture resumes when it is back.",
            status.phone_problem and f"The phone system is not connected: {status.phone_problem}",
            status.saving_problem,
            self.player.problem and audible and f"You cannot hear this. {self.player.problem}",
            time.monotonic() < self._message_until and self._message,
        )
        return [notice for notice in notices if notice]

    def say(self, text: str) -> None:
        """Shows a notice for a few seconds."""
        self._message, self._message_until = text, time.monotonic() + _MESSAGE_SECONDS
        self.changed.emit()

    # The operator's commands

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

    def new_call(self) -> None:
        self.player.stop()
        if self.follows_recordings and self.status.playing and self.service.sources.recordings:
            self.service.sources.recordings.skip()
        elif self.shown and self.shown.origin is Origin.SOUND_CARD:
            self.send(EndCall(self.shown.key))
        else:
            self.go_back()

    def start_call(self, incident: str) -> None:
        """A call that the greeting has only just begun, or that has this number already, is the one that is meant."""
        call = self.desk_call
        just_begun = call and call.seconds < _JUST_BEGUN_SECONDS and not call.marks.incident
        if call and (just_begun or (incident and incident == call.marks.incident)):
            self.send(NameIncident(call.key, incident))
        else:
            self.send(StartCall(new_key(), incident))

    def rejoin(self) -> None:
        if call := self.rejoinable:
            self.send(Rejoin(call.key))

    def replay(self) -> None:
        if self.player.playing:
            self.go_back()
        elif call := self.subject:
            self.send(Replay(call.key, REPLAY_SECONDS))

    def keep(self) -> None:
        """During a call, the same key takes it back."""
        if call := self.subject:
            self.send(Keep(call.key, call.ended or not call.marks.keep))

    def correct(self, label: Label) -> None:
        """The same label again takes the correction back."""
        if call := self.subject:
            showing = call.answers.label
            if call.marks.answers.label is label:  # taken back, or to be said again after it fell into doubt
                self.send(Correct(call.key, None))
            if label is not showing:
                self.send(Correct(call.key, label))

    def swap_roles(self) -> None:
        if call := self.shown:
            self.send(StateRoles(call.key, swap_statements(call.standing()[1], call.turns)))

    def set_own_speech(self, own: bool) -> None:
        """It may be set between calls, before the greeting."""
        if held := self._own_speech:
            self._own_speech = None
            self.send(MarkOwnSpeech(held.key, speaking=False))
        if own and (self.shown or self.status.input):
            key = self.shown.key if self.shown and self.shown.origin is not Origin.SOUND_CARD else None
            self._own_speech = MarkOwnSpeech(key, speaking=True)
            self.send(self._own_speech)

    def save_now(self) -> None:
        self.send(SaveNow())

    def send(self, command: Command) -> None:
        self.service.handle(command)
        self._catch_up()

    def _catch_up(self) -> None:
        """After a key, so that the next acts on what this one did."""
        self._take_events()
        self.changed.emit()

    # Events

    def _receive(self, event: Event) -> None:
        """On the service's threads. Sound goes straight to the player, so that a busy window cannot break it up."""
        match event:
            case AudioArrived(key=self._heard_key, arrived=float()) if len(event.samples) < _OLD_AUDIO_SAMPLES:
                self.player.monitor(event.samples)
        self._events.append(event)
        if not (self._signalled or isinstance(event, AudioArrived)):  # its analysis follows, and one waking is enough
            self._signalled = True
            self._events_waiting.emit()

    def _take_events(self) -> None:
        self._signalled = visible = membership = stored = False
        finished = None
        for _ in range(len(self._events)):
            event = self._events.popleft()
            if isinstance(event, CallEvent):
                call = self.board.apply(event)
                visible |= call is self.subject
                membership |= isinstance(event, CallOpened | CallEnded | CallRejoined | CallForgotten)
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

    def _note(self, event: ServiceStatus | WordsStatus | Notice) -> None:
        if isinstance(event, ServiceStatus):
            self.status = event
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

    def _began(self, call: LiveCall) -> None:
        if call.origin is Origin.SOUND_CARD:
            if self.status.playing:
                self._note(Notice(call.origin, "Playback stopped, because a call came in on this desk’s input."))
            self.service.sources.stop_playing()
            self.player.stop()
            self.follows_recordings = False
            self._show(call)
        elif call.origin is Origin.PHONE:
            if self.shown is None and self.last and self.last.line == call.line:
                self._show(call)
        elif self.follows_recordings:
            self._show(call)

    def _ended(self, call: LiveCall) -> None:
        if call.origin.real and (call is self.shown or call.origin is Origin.SOUND_CARD):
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
