"""Calls and timelines as the library and bundles store them. Bundles come from outside, so every field is checked."""

import json
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from engine.schema.records import MOST_NOTE_CHARACTERS, Call, Original, Review
from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, Label, Probabilities, Reading, Reason, Role, ShownReading, Voice, Vote

DAMAGE = (ValueError, TypeError, LookupError, OverflowError, OSError, RecursionError, zlib.error)
"""What unpacking raises when given something else."""

MOST_TIMELINE_BYTES = 400 * 2**20
_ARRAYS = ("<f2", "<f2", "<i2")
_LATEST_TIMESTAMP = 2**32


def _number(value: Any, most: float = 1e12) -> float:
    if not 0 <= value <= most:  # NaN fails this too
        raise ValueError(f"{value} is out of range")
    return float(value)


def _text(value: Any, most: int = 32_768) -> str:
    if not isinstance(value, str) or len(value) > most:
        raise ValueError("not text, or too long")
    return value


def legible(text: str) -> str:
    """Without the bytes of a file name that are not text in any encoding, which SQLite and Qt refuse."""
    return text.encode(errors="replace").decode()


def _probabilities(values: Any) -> Probabilities:
    return tuple(_number(value, 1) for value, _ in zip(values, ANSWERS, strict=True))


def pack_reading(reading: Reading) -> list[Any]:
    votes = [(v.scorer, [round(p, 6) for p in v.probabilities], round(v.share, 4)) for v in reading.votes]
    return [reading.label, reading.probabilities, reading.speech_seconds, reading.reason, votes, reading.mean_pitch_hz]


def unpack_reading(packed: list[Any]) -> Reading:
    label, probabilities, seconds, reason, votes, pitch_hz = packed
    return Reading(
        Label(label),
        None if probabilities is None else _probabilities(probabilities),
        _number(seconds),
        None if reason is None else Reason(reason),
        tuple(Vote(_text(scorer), _probabilities(each), _number(share, 1)) for scorer, each, share in votes),
        None if pitch_hz is None else _number(pitch_hz),
    )


def pack_timeline(timeline: Timeline) -> bytes:
    """A line of JSON, then the frames. Half precision holds a pitch to 0.05%."""
    head = {
        "shape": timeline.pitch_hz.shape,
        "moments": [(moment.sample, pack_reading(moment.reading), moment.voice) for moment in timeline.readings],
        "voices": [(v.id, v.channel, v.role, v.role_assumed, pack_reading(v.reading)) for v in timeline.voices],
    }
    arrays = zip((timeline.pitch_hz, timeline.level_db, timeline.voice_ids), _ARRAYS, strict=True)
    frames = b"".join(np.asarray(array, kind).tobytes() for array, kind in arrays)
    return zlib.compress(json.dumps(head, separators=(",", ":")).encode() + b"\n" + frames, 3)


def unpack_timeline(packed: bytes) -> Timeline:
    line, _, frames = zlib.decompressobj().decompress(packed, MOST_TIMELINE_BYTES).partition(b"\n")
    head = json.loads(line)
    channels, frame_count = (int(_number(size)) for size in head["shape"])
    if not 1 <= channels <= 255:
        raise ValueError("impossible channels")
    planes = np.frombuffer(frames, "<u2").reshape(3, channels, frame_count)
    pitch_hz, level_db, voice_ids = (plane.view(kind) for plane, kind in zip(planes, _ARRAYS, strict=True))
    moments = [
        ShownReading(int(_number(sample)), unpack_reading(reading), None if voice is None else int(voice))
        for sample, reading, voice in head["moments"]
    ]
    voices = tuple(
        Voice(
            int(_number(id_, 2**15)), int(_number(channel, channels - 1)), Role(role), bool(assumed), unpack_reading(r)
        )
        for id_, channel, role, assumed, r in head["voices"]
    )
    if len({voice.id for voice in voices}) < len(voices):
        raise ValueError("two voices share a number")
    return Timeline.restore(pitch_hz, level_db, voice_ids, moments, voices)


def pack_call(call: Call) -> str:
    original, review = call.original, call.review
    return json.dumps(
        {
            "uid": call.uid,
            "name": call.name,
            "recorded_at": call.recorded_at.timestamp(),
            "dated_by": call.dated_by,
            "seconds": call.seconds,
            "label": call.label,
            "confidence": call.confidence,
            "voice_count": call.voice_count,
            "model": call.model_version,
            "original": original
            and [str(original.path), original.sha256, original.size, original.modified_ns, original.rate_hz],
            "warning": call.warning,
            "review": [review.operator_label, review.supervisor_label, review.roles_swapped, review.note],
        }
    )


def unpack_call(packed: str | bytes, call_id: int = 0, audio_kept: bool = False) -> Call:
    facts, original = json.loads(packed), None
    if facts["original"] is not None:
        path, sha256, size, modified_ns, rate_hz = facts["original"]
        original = Original(Path(path), _text(sha256), int(size), int(modified_ns), rate_hz and int(rate_hz))
    *labels, swapped, note = facts["review"]
    operator, supervisor = (None if label is None else Label(label) for label in labels)
    return Call(
        legible(_text(facts["uid"])),
        legible(_text(facts["name"])),
        datetime.fromtimestamp(_number(facts["recorded_at"], _LATEST_TIMESTAMP), UTC),
        legible(_text(facts["dated_by"])),
        _number(facts["seconds"]),
        Label(facts["label"]),
        None if facts["confidence"] is None else _number(facts["confidence"], 1),
        int(_number(facts["voice_count"])),
        legible(_text(facts["model"])),
        original,
        None if facts["warning"] is None else legible(_text(facts["warning"])),
        Review(operator, supervisor, bool(swapped), legible(_text(note, MOST_NOTE_CHARACTERS))),
        call_id,
        audio_kept,
    )
