"""A phone call's analysis: done together with other calls', and held to what the phone system knows of the caller."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.encoder_budget import Load
from engine.analysis.front_end import FrontEnd
from engine.schema.commands import AnalysisCommand
from engine.schema.events import (
    AudioArrived,
    CallAnalysed,
    CallDetails,
    CallEnded,
    CallEvent,
    CallOpened,
    DetailsChanged,
    Emit,
    Event,
)
from engine.schema.voices import Label, Reading, Reason, Role, ShownReading, Update
from engine.service.analysis import AnalysedCall
from engine.units import FRAME_SAMPLES, Floats
from models.model import Model
from models.probability import Array


class AnalysedPhoneCall(AnalysedCall):
    """While the call's details are `ambiguous`, no speech counts towards a caller, so one found earlier stays."""

    def __init__(self, model: Model, emit: Emit, opened: CallOpened, staff: Sequence[Array]) -> None:
        super().__init__(model, self._qualify, opened, staff)
        self._pass_on = emit
        self._details = CallDetails()
        self._key_held = False
        self._found = ShownReading(0, Reading(Label.LISTENING))
        """The analyzer's own latest reading."""
        self._shown: ShownReading | None = None

    def hear(self, audio: Floats, lost: bool, arrived: float | None, analysed: Floats | None = None) -> None:
        """The audio waits for `catch_up`, so that it can be analysed with other calls'."""
        self._emit(AudioArrived(self.key, audio, lost, arrived))
        self._analyse(lambda analyzer: analyzer.front_end.receive(audio))

    @staticmethod
    def catch_up_together(calls: Sequence["AnalysedPhoneCall"], load: Load) -> None:
        analyzers = [call._analyzer for call in calls if call._analyzer]
        for analyzer in analyzers:
            analyzer.load = load
        with suppress(Exception):  # each call then tries alone, so that only the one at fault fails
            FrontEnd.prepare([analyzer.front_end for analyzer in analyzers])
        for call in calls:
            call.catch_up()

    def catch_up(self) -> None:
        if self._analyzer:
            self._analyse(CallAnalyzer.catch_up)

    def handle(self, message: CallEvent | AnalysisCommand) -> None:
        super().handle(message)
        if isinstance(message, CallEnded):
            self._analyzer = None  # or its voiceprints would stay in memory until a full collection
        elif isinstance(message, DetailsChanged):
            before, self._details = self._details, message.details
            if (before.unheard, before.ambiguous) != (self._details.unheard, self._details.ambiguous):
                self.set_own_speech(self._key_held)

    def set_own_speech(self, own: bool) -> None:
        self._key_held = own
        super().set_own_speech(own or self._details.ambiguous)

    def _qualify(self, event: Event) -> None:
        if isinstance(event, CallAnalysed):
            event = CallAnalysed(event.key, self._qualified(event.update))
        self._pass_on(event)

    def _qualified(self, update: Update) -> Update:
        unheard, ambiguous, voices = self._details.unheard, self._details.ambiguous, update.voices
        nobody_picked = ambiguous and bool(unheard or all(voice.role is not Role.CALLER for voice in voices))
        if nobody_picked:
            voices = tuple(replace(voice, role=Role.UNKNOWN, role_assumed=False) for voice in voices)
        reason = Reason.CALLER_UNHEARD if unheard else Reason.ROLES_UNCLEAR if nobody_picked and voices else None
        readings = []
        # With no new reading, the last is looked at again, since the details may have changed.
        for found in update.readings or [replace(self._found, sample=update.start_frame * FRAME_SAMPLES)]:
            shown = self._found = found
            if reason and (found.voice is None or nobody_picked):
                shown = ShownReading(found.sample, Reading(Label.UNCERTAIN, reason=reason))
            if shown.differs_from(self._shown):
                self._shown = shown
                readings.append(shown)
        return replace(update, readings=tuple(readings), voices=voices)
