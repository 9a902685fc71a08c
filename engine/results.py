"""The result line: one call as one JSON object. A field added to `Reading` or `Voice` appears in it as it is."""

from typing import Any

from engine.schema.codec import to_plain
from engine.schema.profile import voices_with_arousal_of
from engine.schema.voices import ANSWERS, CallResult, Probabilities, Reading, Role, Voice
from engine.schema.words import NOTHING_HEARD, Caption, Transcript, captions, languages_of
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


def _language_fields(voice: int | None, result: CallResult, heard: Transcript) -> dict[str, Any]:
    codes = languages_of(voice, heard.languages, result.turns)
    return {"language": codes[0] if len(codes) == 1 else None, "language_candidates": list(codes)}


def _caption_fields(caption: Caption) -> dict[str, Any]:
    return {
        "start": caption.start_sample / RATE_HZ,
        "end": caption.end_sample / RATE_HZ,
        "voice": caption.voice,
        "text": caption.text,
        "unsure": [word.text.strip() for word in caption.words if not word.sure],
    }


def _voice_fields(voice: Voice, result: CallResult, heard: Transcript) -> dict[str, Any]:
    fields = {name: value for name, value in to_plain(voice).items() if name != "reading"}
    turns = [
        [turn.start_sample / RATE_HZ, turn.end_sample / RATE_HZ] for turn in result.turns if turn.voice == voice.id
    ]
    return {
        **fields,
        "channel": voice.channel + 1,
        **reading_fields(voice.reading),
        **_language_fields(voice.id, result, heard),
        "turns": turns,
    }


def result_line(path: str, result: CallResult, model_version: str, heard: Transcript = NOTHING_HEARD) -> dict[str, Any]:
    callers = {voice.id for voice in result.voices if voice.role is Role.CALLER or voice.id == result.voice}
    said = None if heard.phrases is None else captions(heard.phrases, result.turns)
    return {
        "path": path,
        **reading_fields(result.reading),
        **_language_fields(result.voice, result, heard),
        "seconds": round(result.seconds, 2),
        "voice": result.voice,
        "voices": [_voice_fields(voice, result, heard) for voice in voices_with_arousal_of(result.voices, callers)],
        "words": said and [_caption_fields(caption) for caption in said],
        "model": model_version,
    }
