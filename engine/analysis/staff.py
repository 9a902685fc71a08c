"""The voices of operators, which say who is not the caller. Callers' voiceprints never come here."""

from collections.abc import Iterable

import numpy as np

from engine.analysis.offline import pieces_in
from engine.units import Floats
from models.model import Model
from models.probability import Array
from models.same_voice import ENCODED_SECONDS, SIZE

LEAST_SECONDS = 1.5
_SAME_OPERATOR_LOG_ODDS = 2.0
_REMEMBERED_SECONDS = 60.0


def voiceprint_of(turns: Iterable[Floats], rate_hz: int, model: Model) -> Array | None:
    """From mono recordings of one person. None if they hold under `LEAST_SECONDS` of speech."""
    total = sum((piece.voiceprint for turn in turns for piece in pieces_in(turn, rate_hz, model)), np.zeros(SIZE))
    return total if total[ENCODED_SECONDS] >= LEAST_SECONDS else None


class OperatorMemory:
    """A desk's knowledge of its operator's voice, held in memory. It is for one thread."""

    def __init__(self, model: Model, voiceprint: Array | None = None) -> None:
        """`voiceprint` is from a greeting, or one that the operator asked to have saved."""
        self._same_voice = model.same_voice
        self.voiceprint = voiceprint
        self._candidate: Array | None = None

    def observe(self, operator: Array | None) -> None:
        """Takes `CallAnalyzer.operator_voiceprint` as a call ends.

        A voice that answers two calls running is the desk's operator, so a change of shift is followed.
        """
        if operator is None or operator[ENCODED_SECONDS] < LEAST_SECONDS:
            return
        for known in (self.voiceprint, self._candidate):
            if known is not None and self._same_voice.decision_function(known, operator) > _SAME_OPERATOR_LOG_ODDS:
                fading = min(1, _REMEMBERED_SECONDS / known[ENCODED_SECONDS])
                self.voiceprint, self._candidate = fading * known + operator, None
                return
        self._candidate = operator
