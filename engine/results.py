"""The result line: one call as one JSON object."""

from typing import Any

from engine.schema.voices import ANSWERS, CallResult, Probabilities, Reading
from engine.units import RATE_HZ


def _named(probabilities: Probabilities | None) -> dict[str, float] | None:
    return (
        probabilities and {str(name): round(value, 6) for name, value in zip(ANSWERS, probabilities, strict=True)}
    ) or None


def reading_fields(reading: Reading) -> dict[str, Any]:
    return {
        "label": str(reading.label),
        "probabilities": _named(reading.probabilities),
        "speech_seconds": reading.speech_seconds,
        "reason": reading.reason and str(reading.reason),
        "mean_pitch_hz": reading.mean_pitch_hz and round(reading.mean_pitch_hz, 1),
        "votes": {vote.scorer: _named(vote.probabilities) for vote in reading.votes},
    }


def result_line(path: str, result: CallResult, model_version: str) -> dict[str, Any]:
    voices = [
        {
            "id": voice.id,
            "channel": voice.channel + 1,
            "role": str(voice.role),
            "role_assumed": voice.role_assumed,
            **reading_fields(voice.reading),
            "turns": [[t.start_sample / RATE_HZ, t.end_sample / RATE_HZ] for t in result.turns if t.voice == voice.id],
        }
        for voice in result.voices
    ]
    return {
        "path": path,
        **reading_fields(result.reading),
        "seconds": round(result.seconds, 2),
        "voice": result.voice,
        "voices": voices,
        "model": model_version,
    }
