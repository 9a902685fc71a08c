"""The result line: one call as one JSON object. A field added to `Reading` or `Voice` appears in it as it is."""

from typing import Any

from engine.schema.codec import to_plain
from engine.schema.voices import ANSWERS, CallResult, Probabilities, Reading, Voice
from engine.units import RATE_HZ


def _named(probabilities: Probabilities | None) -> dict[str, float] | None:
    if not probabilities:
        return None
    return {str(name): round(value, 6) for name, value in zip(ANSWERS, probabilities, strict=True)}


def reading_fields(reading: Reading) -> dict[str, Any]:
    return {
        **to_plain(reading),
        "probabilities": _named(reading.probabilities),
        "mean_pitch_hz": reading.mean_pitch_hz and round(reading.mean_pitch_hz, 1),
        "votes": {vote.scorer: _named(vote.probabilities) for vote in reading.votes},
    }


def _voice_fields(voice: Voice, result: CallResult) -> dict[str, Any]:
    fields = {name: value for name, value in to_plain(voice).items() if name != "reading"}
    turns = [
        [turn.start_sample / RATE_HZ, turn.end_sample / RATE_HZ] for turn in result.turns if turn.voice == voice.id
    ]
    return {**fields, "channel": voice.channel + 1, **reading_fields(voice.reading), "turns": turns}


def result_line(path: str, result: CallResult, model_version: str) -> dict[str, Any]:
    return {
        "path": path,
        **reading_fields(result.reading),
        "seconds": round(result.seconds, 2),
        "voice": result.voice,
        "voices": [_voice_fields(voice, result) for voice in result.voices],
        "model": model_version,
    }
