"""The call service. It has no Qt: the window and `callerscope listen` are its clients."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as replace_fields

from engine.schema.commands import (
    AnalysisCommand,
    Command,
    Correct,
    CorrectProfile,
    ForgetVoice,
    Keep,
    MarkCommand,
    NameIncident,
    Replay,
    SaveNow,
    SaveVoice,
    StartCall,
    StateRoles,
    Watch,
)
from engine.schema.events import (
    AnalysisFailed,
    AudioArrived,
    CallAnalysed,
    CallEnded,
    CallEvent,
    CallForgotten,
    CallOpened,
    CallRejoined,
    CallRewound,
    CallSaved,
    CallSettled,
    CallSplit,
    Emit,
    Event,
    Marks,
    MarksChanged,
    Origin,
    RejoinExpired,
    ReplayReady,
    SaveFinished,
    ServiceStatus,
    SidesChanged,
)
from engine.schema.location import DatabaseUrl, Location
from engine.schema.words import TranscriptChanged, WordsOptions, WordsStatus
from engine.service.health import CHECK_SECONDS, HealthWatch
from engine.service.held import HeldCall
from engine.service.operator_voice import OperatorVoice
from engine.service.pool import AnalysisPool
from engine.service.saver import CallSaver
from engine.service.sources import Sources
from engine.service.spool import Spool
from engine.service.state import CallBoard
from engine.sources.soundcard.own_sound import OwnSound
from engine.words.worker import WordsWorker
from models.model import Model
from models.probability import Array

_ROUTINE = (AudioArrived, CallAnalysed)
_STALL_SECONDS = 5.0
LAST_WORDS_SECONDS = 5.0
"""How long closing waits for Whisper to finish."""


class CallService:
    """Owns the running calls, what the operator says of them, their audio, and their saving.

    Any thread may call `receive` and `handle`, and neither waits for the library. Each of `clients` is given every
    event, in order and one at a time, on whichever thread caused it, and must not wait either. It holds `lock`
    meanwhile, so it may read `board` and need not fold the events again.
    """

    def __init__(
        self,
        model: Model,
        client: Emit,
        library: Location | None = None,
        *,
        holds_audio: bool = True,
        staff: Sequence[Array] = (),
        own_sound: OwnSound | None = None,
        voice_path: Path | None = None,
    ) -> None:
        """With no `library`, nothing is saved. Without `holds_audio`, no call can be kept or replayed.

        `staff` has the operators' voiceprints. `voice_path` is where a desk's own operator may have theirs saved.
        """
        self.keeps_all_audio = False
        """Whether calls that begin from now on are kept without anyone asking."""
        self.linger_seconds = 0.0
        """For how long an ended call can still be kept and corrected, unless another begins on its line."""
        self.clients, self._holds_audio = [client], holds_audio
        self.lock = threading.RLock()
        self.board = CallBoard()
        self._held: dict[str, HeldCall] = {}
        self._lingering: dict[str, tuple[str, float]] = {}
        """By line: the key of the call that ended last, and when."""
        self._carried: dict[str, Marks] = {}
        """For calls that a split or a client is about to open."""
        self._words: WordsWorker | None = None
        self.words_options: WordsOptions | None = None
        self._watched: tuple[str, ...] = ()
        self._status = ServiceStatus()
        self._closed = threading.Event()
        self._operator = OperatorVoice(model, voice_path)
        self.worker = AnalysisPool(model, self._apply, staff, own_sound or OwnSound(), self._operator)
        self.sources = Sources(self.receive, self._report_status, self.worker.start_processes)
        self._health = HealthWatch(self.worker)
        self._spool = None
        if isinstance(library, DatabaseUrl):
            self._spool = Spool(library, self._report_status)
            library = self._spool.path
        self._saver = library and CallSaver(library, model.version, self.lock, self._apply, self._report_status)
        if self._spool:
            self.clients.append(self._spool.follow)
            self._spool.start()
        self._watchdog = threading.Thread(target=self._watch_health, name="health", daemon=True)
        self._watchdog.start()

    def find_words(self, options: WordsOptions | None) -> None:
        """Starts, changes or stops the finding of language and words. Call it on the thread that made the service."""
        if options == self.words_options:
            return
        with self.lock:
            unfinished = list(filter(self._awaits_words, self._held))
            stopping, self._words, self.words_options = self._words, None, options
        if stopping:
            stopping.close()
        with self.lock:
            self._publish(WordsStatus())
            for key, held in list(self._held.items()):
                if key in unfinished:
                    self._apply(TranscriptChanged(key, replace(held.call.transcript, incomplete=True)))
                self._let_go(key)
            if options:
                self._words = WordsWorker(options, self._apply)
                self._words.put_first(self._watched)

    def receive(self, event: Event) -> None:
        """Takes a source's event."""
        if isinstance(event, CallEvent):
            self.worker.submit(event)
        else:
            self._apply(event)

    def handle(self, command: Command) -> None:
        """Takes a client's command. One for a call that is no longer held does nothing."""
        if isinstance(command, StartCall):
            self._carried[command.key] = Marks(incident=command.incident)
        if isinstance(command, AnalysisCommand):
            self.worker.submit(command)
        elif isinstance(command, SaveVoice):
            self._operator.save()
        elif isinstance(command, ForgetVoice):
            self._operator.forget()
        with self.lock:
            match command:
                case _ if isinstance(command, MarkCommand):
                    if held := self._held.get(command.key):
                        self._mark(held, self._marks_after(command, held))
                case Replay():
                    if held := self._held.get(command.key):
                        self._apply(ReplayReady(command.key, held.recent_audio(command.seconds)))
                case Watch():
                    before, self._watched = self._watched, command.keys
                    if self._words:
                        self._words.put_first(command.keys)
                    for key in before:
                        self._let_go(key)
                case SaveNow() if self._saver:
                    self._saver.save_now()
                case SaveNow():
                    self._apply(SaveFinished(complete=True))
                case SaveVoice() | ForgetVoice():
                    self._report_status()

    def close(self) -> int:
        """Ends and saves the calls in progress. Returns the number of calls that could not be saved in full."""
        self._closed.set()
        self._watchdog.join()
        self.sources.close()
        self.worker.close(_STALL_SECONDS)
        with self.lock:
            for key in self.board.in_progress:  # left by an analysis that has stalled
                self._apply(AnalysisFailed(key))
                self._apply(CallEnded(key, interrupted=True))
        deadline = time.monotonic() + LAST_WORDS_SECONDS
        while any(map(self._awaits_words, list(self._held))) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.find_words(None)
        self._end_lingering(ended_before=math.inf)
        unsaved = self._saver.close() if self._saver else 0
        if self._spool:
            self._spool.close()
        return unsaved

    def _marks_after(self, command: MarkCommand, held: HeldCall) -> Marks:
        marks = held.call.marks
        match command:
            case Correct():
                return replace(marks, answers=replace(marks.answers, label=command.label))
            case CorrectProfile(age_group=age_group, arousal=arousal, language=language):
                answers = replace(marks.answers, age_group=age_group, arousal=arousal, language=language)
                return replace(marks, answers=answers)
            case NameIncident():
                return replace(marks, incident=command.incident)
            case StateRoles():
                return replace(marks, answers=replace(marks.answers, roles=command.statements))
            case Keep():
                return replace(marks, keep=command.keep)

    def _mark(self, held: HeldCall, marks: Marks) -> None:
        keepable = self._holds_audio and held.call.origin.real
        marks = replace(marks, keep=keepable and (marks.keep or self.keeps_all_audio))
        if marks != held.call.marks:
            self._apply(MarksChanged(held.call.key, marks))

    def _publish(self, event: Event) -> None:
        for client in self.clients:
            client(event)

    def _apply(self, event: Event) -> None:
        with self.lock:
            if not isinstance(event, CallEvent):
                self._publish(event)
                if isinstance(event, WordsStatus) and event.problem:  # calls that were waiting for it
                    for key in list(self._held):
                        self._let_go(key)
            elif not (call := self.board.apply(event)):
                if isinstance(event, CallSaved):  # of a call that has been forgotten since it ended
                    self._publish(event)
            else:
                if isinstance(event, CallOpened):
                    self._held[call.key] = HeldCall(call, self._holds_audio or self._words is not None)
                held = self._held[call.key]
                held.follow(event)
                if self._saver and call.origin.real:
                    _note_for_saving(self._saver, held, event)
                if self._words and call.origin is not Origin.DEMO:  # which brings its script
                    _note_for_words(self._words, held, event)
                self._publish(event)
                if not isinstance(event, _ROUTINE):
                    self._act_on(event, held)

    def _act_on(self, event: CallEvent, held: HeldCall) -> None:
        match event:
            case CallOpened():
                self._stop_lingering(event.line)
                self._mark(held, self._carried.pop(event.key, Marks()))
            case CallSplit():
                own, self._carried[event.next_key] = held.marks_split_at(event.sample)
                self._mark(held, own)
            case CallRejoined(absorbed=str(key)):
                absorbed = self._held[key]
                self._mark(held, held.marks_joined_with(absorbed.call.marks))
                if self._saver:
                    self._saver.withdraw(absorbed)
                self._apply(CallForgotten(key))
            case CallEnded() if self.linger_seconds:
                self._stop_lingering(held.call.line)
                self._lingering[held.call.line] = event.key, time.monotonic()
                self._let_go(event.key)
            case CallEnded() | RejoinExpired() | TranscriptChanged():
                self._let_go(event.key)
            case CallForgotten():
                del self._held[event.key]

    def _let_go(self, key: str) -> None:
        """Settles a call and then forgets it, as far as nothing stands in the way."""
        call = self.board.calls.get(key)
        if not call or not call.ended or call.recent or self._awaits_words(key):
            return
        if self._words and (last := self._words.forget(key)) and last != call.transcript:
            self._apply(TranscriptChanged(key, last))  # the worker's own event was still on its way
        if not call.settled:
            self._apply(CallSettled(key))
        if key not in self._watched and key not in self._lingering.get(call.line, ()):
            self._apply(CallForgotten(key))

    def _stop_lingering(self, line: str) -> None:
        if line in self._lingering:
            self._let_go(self._lingering.pop(line)[0])

    def _end_lingering(self, ended_before: float) -> None:
        with self.lock:
            for line in [line for line, (_, ended_at) in self._lingering.items() if ended_at < ended_before]:
                self._stop_lingering(line)

    def _awaits_words(self, key: str) -> bool:
        return self._words is not None and self._words.busy_with(key)

    def _watch_health(self) -> None:
        while not self._closed.wait(CHECK_SECONDS):
            self._health.check()
            self._end_lingering(ended_before=time.monotonic() - self.linger_seconds)
            self._report_status()

    def _report_status(self) -> None:
        with self.lock:
            problem = next((each.problem for each in (self._saver, self._spool) if each and each.problem), None)
            status = replace_fields(
                self.sources.status(),
                health=self._health.health,
                saving_problem=problem,
                operator_voice=self._operator.status,
            )
            if status != self._status:
                self._status = status
                self._publish(status)


def _note_for_saving(saver: CallSaver, held: HeldCall, event: CallEvent) -> None:
    match event:
        case AudioArrived() | CallAnalysed() | AnalysisFailed() | CallOpened() | SidesChanged() | TranscriptChanged():
            saver.note(held)
        case MarksChanged() | CallEnded():
            saver.note(held, urgent=True)
        case CallRewound():
            saver.note(held, rewritten=True)


def _note_for_words(words: WordsWorker, held: HeldCall, event: CallEvent) -> None:
    match event:
        case CallAnalysed() | CallEnded():
            words.follow(event.key, held.call.timeline, held.audio, held.call.ended)
        case CallRewound():
            words.rewind(event.key, event.sample)
        case CallForgotten():
            words.forget(event.key)
