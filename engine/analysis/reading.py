"""Decides what to show for a voice: an answer, or why there is none."""

import math

import numpy as np

from engine.analysis.evidence import Evidence, Scores, score
from engine.analysis.profile import LEAST_AGE_SECONDS, age_group
from engine.schema.voices import ANSWERS, Label, Reading, Reason, Vote
from models.classes import CHILD
from models.fusion import SCORERS
from models.model import Model
from models.probability import softmax

LEAST_SECONDS = 0.3
# A call with less speech than this in all was more likely a bark or a horn. Among much noise, some always gets through.
_LEAST_FINAL_SECONDS, _LEAST_AMONG_NOISE_SECONDS = 0.5, 1.6
_PATIENCE_SECONDS = 1.2
_SURELY_NOT_SPEECH = (0.5, 0.15)  # by the network, and by the encoder
_HYSTERESIS = 0.08
# An answer from the first syllables must be surer, or it would often have to be taken back.
_EARLY_SECONDS, _EARLY_CONFIDENCE = 1.0, 0.88


def read(
    evidence: Evidence, model: Model, shown: Label | None = None, final: bool = True, noise_seconds: float = 0.0
) -> Reading:
    """`shown` is the label now on screen, which a small dip in confidence does not remove.

    `noise_seconds` is how much sound on the voice's channel was found not to be words.
    """
    seconds = round(evidence.seconds, 2)
    nothing = Reading(Label.NO_SPEECH if final else Label.LISTENING)
    if seconds <= 0:
        return nothing
    scores = score([evidence], model)
    fusion = model.fusion if evidence.encoded else model.early_fusion
    not_speech = np.array([scores.not_speech[0], scores.traits.not_words[0] * evidence.encoded])
    if (not_speech > _SURELY_NOT_SPEECH).any():
        return nothing
    probabilities = fusion.predict_proba(scores.logits, scores.context)[0].tolist()
    best = probabilities.index(max(probabilities))
    needed = float(fusion.thresholds[best] + fusion.raised_caution[best] * scores.raised[0])
    if ANSWERS[best] == shown:
        needed -= _HYSTERESIS
    elif not final and seconds < _EARLY_SECONDS:
        needed = max(needed, _EARLY_CONFIDENCE)

    reason = None
    least_final_seconds = min(_LEAST_FINAL_SECONDS + noise_seconds, _LEAST_AMONG_NOISE_SECONDS)
    enough = seconds >= (least_final_seconds if final else LEAST_SECONDS)
    surely_speech = bool((not_speech < fusion.most_not_speech).all())
    if probabilities[best] >= needed and enough and surely_speech:
        label = ANSWERS[best]
    elif not final and seconds < _PATIENCE_SECONDS and shown in (None, Label.LISTENING):
        label = Label.LISTENING
    else:
        label, reason = Label.UNCERTAIN, _reason(seconds, scores, surely_speech)
    trust = fusion.trust(scores.context)[0, 0]
    votes = zip(SCORERS, map(tuple, softmax(scores.logits[0]).tolist()), (trust / trust.sum()).tolist(), strict=False)
    pitch_hz = None if math.isnan(evidence.mean_pitch_hz) else evidence.mean_pitch_hz
    age_heard = surely_speech and round(evidence.encoded_seconds, 2) >= LEAST_AGE_SECONDS
    years = float(scores.traits.years[0]) if age_heard else None
    age = age_group(label, probabilities[CHILD], years, model)
    return Reading(label, tuple(probabilities), seconds, reason, tuple(Vote(*vote) for vote in votes), pitch_hz, age)


def _reason(seconds: float, scores: Scores, surely_speech: bool) -> Reason:
    if scores.clean[0] < 0.35 or (not surely_speech and seconds >= _PATIENCE_SECONDS):
        return Reason.TOO_NOISY
    if seconds < _PATIENCE_SECONDS:
        return Reason.TOO_LITTLE_SPEECH
    return Reason.VOICE_RAISED if scores.raised[0] > 0.5 else Reason.BETWEEN_RANGES
