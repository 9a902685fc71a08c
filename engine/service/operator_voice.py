"""The voice of a desk's operator. It is held in memory, and reaches the disk only when they ask."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from engine.analysis.offline import analyze_blocks
from engine.analysis.staff import OperatorMemory, voiceprint_of
from engine.errors import InputError
from engine.exports.files import whole_file
from engine.schema import codec
from engine.schema.events import OperatorVoiceStatus
from engine.schema.voices import CallSetup, Sides
from engine.units import RATE_HZ, Floats
from models.model import Model
from models.probability import Array
from models.same_voice import SIZE


def voice_path() -> Path:
    """Where a desk's operator has their voiceprint, if they have asked for it to be saved."""
    return platformdirs.user_data_path("callerscope", appauthor=False) / "operator-voice.json"


@dataclass(frozen=True)
class _SavedVoice:
    model_version: str
    """A voiceprint means nothing to another model."""
    voiceprint: list[float]


class OperatorVoice:
    """Learns from a greeting, or from the voice that answers call after call. Any thread may use it.

    It is never given a caller's voiceprint, and its own never goes into an event.
    """

    def __init__(self, model: Model, path: Path | None = None) -> None:
        """It starts with the voice saved at `path`, if there is one."""
        self._model, self._path = model, path
        self._lock = threading.Lock()
        self._status = OperatorVoiceStatus(saved=bool(path and path.exists()))
        self._memory = OperatorMemory(model, self._load(path) if path and self._status.saved else None)

    @property
    def status(self) -> OperatorVoiceStatus:
        return replace(self._status, known=self._memory.voiceprint is not None)

    @property
    def voiceprints(self) -> tuple[Array, ...]:
        """For a call's analysis: one, or none."""
        voiceprint = self._memory.voiceprint
        return () if voiceprint is None else (voiceprint,)

    def observe(self, operator: Array | None) -> None:
        """Takes the voiceprint of whoever was the operator in a call."""
        with self._lock:
            self._memory.observe(operator)

    def set_listening(self, listening: bool) -> None:
        self._report(listening=listening, problem=None)

    def learn(self, greeting: Floats) -> bool:
        """Takes (sample, channel) at 8 kHz. Returns False if it holds several voices, and so may be a call."""
        setup = CallSetup(RATE_HZ, greeting.shape[1], Sides.BOTH)  # so that it looks out for a second voice
        voices = analyze_blocks([greeting], self._model, setup).voices
        if len(voices) > 1:
            self._report(listening=False, problem="More than one voice was heard, so nothing was learnt.")
            return False
        voiceprint = voiceprint_of([greeting[:, voices[0].channel]], RATE_HZ, self._model) if voices else None
        if voiceprint is None:
            self._report(listening=False, problem="Too little speech was heard. Say a whole sentence or two.")
            return True
        with self._lock:
            self._memory = OperatorMemory(self._model, voiceprint)
        self.set_listening(False)
        return True

    def save(self) -> None:
        if self._path and (voiceprints := self.voiceprints):
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with whole_file(self._path) as file:
                    file.write(codec.to_json(_SavedVoice(self._model.version, voiceprints[0].tolist())))
                self._report(saved=True, problem=None)
            except (InputError, OSError) as error:
                self._report(problem=f"Your voice could not be saved: {error}.")

    def forget(self) -> None:
        """In memory and on the disk."""
        with self._lock:
            self._memory = OperatorMemory(self._model)
        try:
            if self._path:
                self._path.unlink(missing_ok=True)
            self._report(saved=False, problem=None)
        except OSError as error:
            self._report(problem=f"The saved voice could not be deleted: {error}.")

    def _load(self, path: Path) -> Array | None:
        try:
            saved = codec.from_json(path.read_bytes(), _SavedVoice)
            if saved.model_version == self._model.version and len(saved.voiceprint) == SIZE:
                return np.array(saved.voiceprint)
            self._report(problem="The saved voice is for another model. Say your greeting, and save it again.")
        except (OSError, codec.DecodeError):
            self._report(problem="The saved voice cannot be read. Say your greeting, and save it again.")
        return None

    def _report(self, **changes: Any) -> None:
        with self._lock:
            self._status = replace(self._status, **changes)
