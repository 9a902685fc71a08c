"""Decides what to show for a voice: an answer, or why there is none."""

import math

from engine.analysis.evidence import Evidence, Scores, score
from engine.schema.voices import ANSWERS, Label, Reading, Reason, Vote
from models.fusion import SCORERS
from models.model import Model
from models.probability import softmax

LEAST_SECONDS = 0.3
_LEAST_FINAL_SECONDS = 0.5  # a call with less than this in all was more likely a bark or a horn
_PATIENCE_SECONDS = 1.2
_HYSTERESIS = 0.08
# An answer from the first syllables must be surer, or it would often have to be taken back.
_EARLY_SECONDS, _EARLY_CONFIDENCE = 1.0, 0.88
# By class. Unfamiliar raised voices err upwards, men to women and women to children, more than calibration can know.
_RAISED_CAUTION = (0.04, 0.0, 0.25)
# Speech, even in noise, nearly always scores under 0.001. The sneezes and cries that get this far score over 0.005.
_MOST_NOT_SPEECH = 0.004


def read(evidence: Evidence, model: Model, shown: Label | None = None, final: bool = True) -> Reading:
    """`shown` is the label now on screen, which a small dip in confidence does not remove."""
    seconds = round(evidence.seconds, 2)
    nothing = Reading(Label.NO_SPEECH if final else Label.LISTENING)
    if not seconds:
        return nothing
    scores = score([evidence], model)
    if scores.not_speech[0] > 0.5:
        return nothing
    probabilities = model.fusion.predict_proba(scores.logits, scores.context)[0].tolist()
    best = probabilities.index(max(probabilities))
    needed = float(model.fusion.thresholds[best] + _RAISED_CAUTION[best] * scores.raised[0])
    if ANSWERS[best] == shown:
        needed -= _HYSTERESIS
    elif not final and seconds < _EARLY_SECONDS:
        needed = max(needed, _EARLY_CONFIDENCE)

    reason = None
    enough = seconds >= (_LEAST_FINAL_SECONDS if final else LEAST_SECONDS)
    if probabilities[best] >= needed and enough and scores.not_speech[0] < _MOST_NOT_SPEECH:
        label = ANSWERS[best]
    elif not final and seconds < _PATIENCE_SECONDS and shown in (None, Label.LISTENING):
        label = Label.LISTENING
    else:
        label, reason = Label.UNCERTAIN, _reason(seconds, scores)
    trust = model.fusion.trust(scores.context)[0, 0]
    votes = zip(SCORERS, map(tuple, softmax(scores.logits[0]).tolist()), (trust / trust.sum()).tolist(), strict=True)
    pitch_hz = None if math.isnan(evidence.mean_pitch_hz) else evidence.mean_pitch_hz
    return Reading(label, tuple(probabilities), seconds, reason, tuple(Vote(*vote) for vote in votes), pitch_hz)


def _reason(seconds: float, scores: Scores) -> Reason:
    if scores.clean[0] < 0.35 or (scores.not_speech[0] >= _MOST_NOT_SPEECH and seconds >= _PATIENCE_SECONDS):
        return Reason.TOO_NOISY
    if seconds < _PATIENCE_SECONDS:
        return Reason.TOO_LITTLE_SPEECH
    return Reason.VOICE_RAISED if scores.raised[0] > 0.5 else Reason.BETWEEN_RANGES
