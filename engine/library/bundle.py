"""Carries calls from one library to another: a ZIP file with each call's record, timeline, kept audio and words.

A bundle comes from outside, so its size is bounded and every call in it is checked.
"""

import io
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from engine.library import version_1
from engine.library.erasing import cut_off
from engine.library.library import Library
from engine.library.outcomes import ImportOutcome, ImportStatus
from engine.library.rows import portable_json, read_record, read_transcript
from engine.library.store import DamagedCall
from engine.library.timelines import DAMAGE, FRAME_BYTES, pack_timeline, unpack_timeline
from engine.schema import codec
from engine.schema.record import FINAL_LABELS, Answers, CallRecord, CallStatus, Natural, Review
from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, Reading
from engine.schema.words import NOTHING_HEARD, Transcript
from engine.sources.files.recording import RecordingError
from engine.units import RATE_HZ, to_frames

EXTENSION = ".callerscope"
FORMAT_VERSION = 2
MOST_CHANNEL_HOURS = 48
"""In one call: its length times its channels."""

_INDEX = "callerscope-bundle.json"
_MOST_RECORD_BYTES, _MOST_TIMELINE_BYTES, _MOST_AUDIO_BYTES = 16 * 2**20, 100 * 2**20, 900 * 2**20
_MOST_FRAME_BYTES = to_frames(MOST_CHANNEL_HOURS * 3600) * FRAME_BYTES
_MOST_EXPANSION = 10  # bundles are written uncompressed, but someone may zip one again
_SPARE_BYTES = 2**20
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, OverflowError, *DAMAGE)


@dataclass(frozen=True)
class _Index:
    format_version: int
    calls: Natural = 0


def why_not_in_bundle(library: Library, call: CallRecord) -> str | None:
    channels = call.analysis.setup.channels if call.analysis.setup else 1
    too_long = call.seconds * channels > MOST_CHANNEL_HOURS * 3600
    return f"more than {MOST_CHANNEL_HOURS} hours, counting each channel" if too_long else None


def write_bundle(file: BinaryIO, library: Library, calls: Iterable[CallRecord]) -> None:
    with zipfile.ZipFile(file, "w") as bundle:
        count = 0
        for count, call in enumerate(calls, 1):
            bundle.writestr(f"{count}/call.json", portable_json(call))
            bundle.writestr(f"{count}/timeline", library.packed_timeline(call.id))
            if flac := library.flac(call.id):
                bundle.writestr(f"{count}/audio.flac", flac)
            if call.has_words:
                bundle.writestr(f"{count}/words", codec.to_msgpack(library.transcript(call)))
        bundle.writestr(_INDEX, codec.to_json(_Index(FORMAT_VERSION, count)))


def is_bundle(path: Path) -> bool:
    """Mail systems and people rename them to .zip."""
    return path.suffix.lower() in (EXTENSION, ".zip")


def read_bundle(path: Path, library: Library, restore_deleted: bool = False) -> Iterator[ImportOutcome]:
    """Adds each call. A damaged one does not stop the rest."""
    try:
        with zipfile.ZipFile(path) as bundle:
            index = _checked_index(path, bundle)
            for number in range(1, index.calls + 1):
                try:
                    status = _receive(library, *_read_call(bundle, number, index.format_version), restore_deleted)
                except _UNREADABLE:
                    yield ImportOutcome(path, ImportStatus.FAILED, f"its call {number} is damaged, or past the limits")
                except DamagedCall as error:
                    yield ImportOutcome(path, ImportStatus.FAILED, str(error))
                else:
                    yield ImportOutcome(path, status)
    except OSError as error:
        raise RecordingError(path, f"cannot be read: {error.strerror or error}") from error
    except _UNREADABLE as error:
        raise RecordingError(path, "damaged, or not a Callerscope bundle") from error


def _checked_index(path: Path, bundle: zipfile.ZipFile) -> _Index:
    members = bundle.infolist()
    if _INDEX not in bundle.namelist():
        raise ValueError("no index")
    if sum(member.file_size for member in members) > _MOST_EXPANSION * path.stat().st_size + _SPARE_BYTES:
        raise RecordingError(path, f"it would unpack to more than {_MOST_EXPANSION} times its size, as no bundle does")
    index = codec.from_json(_member(bundle, _INDEX, _SPARE_BYTES), _Index)
    if index.format_version > FORMAT_VERSION:
        raise RecordingError(path, "the bundle was written by a newer Callerscope: upgrade to use it")
    if index.calls > len(members):
        raise ValueError("fewer calls than it says")
    return index


def _member(bundle: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    member = bundle.getinfo(name)
    # zipfile bounds what it inflates only for deflate, and only when it is asked for so many bytes.
    if member.file_size > most_bytes or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is too large, or packed in another way")
    with bundle.open(member) as file:
        return file.read(member.file_size)


def _read_call(
    bundle: zipfile.ZipFile, number: int, version: int
) -> tuple[CallRecord, bytes, bytes | None, Transcript]:
    """Its record, packed timeline, audio and words, in today's format."""
    text = _member(bundle, f"{number}/call.json", _MOST_RECORD_BYTES)
    packed = _member(bundle, f"{number}/timeline", _MOST_TIMELINE_BYTES)
    if version == 1:
        timeline = version_1.read_timeline(packed, _MOST_FRAME_BYTES)
        _check_timeline(timeline)
        call, packed = version_1.read_record(text, timeline), pack_timeline(timeline)
    else:
        call, timeline = read_record(text), unpack_timeline(packed, _MOST_FRAME_BYTES)
        _check_timeline(timeline)
    _check_record(call, len(timeline.pitch_hz))
    flac = None
    if (audio := f"{number}/audio.flac") in bundle.NameToInfo:
        flac = _member(bundle, audio, _MOST_AUDIO_BYTES)
        _check_audio(flac, len(timeline.pitch_hz))
    heard = NOTHING_HEARD
    if (words := f"{number}/words") in bundle.NameToInfo:
        heard = read_transcript(_member(bundle, words, _MOST_RECORD_BYTES))
    return replace(call, id=0, first_stored_at=min(call.first_stored_at, datetime.now(UTC))), packed, flac, heard


def _require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError("no call is like this")


def _check_reading(reading: Reading) -> None:
    for probabilities in (reading.probabilities, *(vote.probabilities for vote in reading.votes)):
        if probabilities is not None:
            _require(len(probabilities) == len(ANSWERS), *(0 <= each <= 1 for each in probabilities))
    amounts = (reading.speech_seconds, reading.mean_pitch_hz or 0, *(vote.share for vote in reading.votes))
    _require(0 <= (reading.arousal_level or 0) <= 1)
    _require(*(0 <= amount < 1e9 for amount in amounts))  # NaN fails this too


def _check_timeline(timeline: Timeline) -> None:
    _require(*(0 <= voice.channel < len(timeline.pitch_hz) for voice in timeline.voices))
    _require(*(0 <= shown.sample < 2**40 for shown in timeline.readings))
    for reading in (*(shown.reading for shown in timeline.readings), *(voice.reading for voice in timeline.voices)):
        _check_reading(reading)


def _check_record(call: CallRecord, channels: int) -> None:
    result, review = call.analysis.result, call.review
    _require(len(result.voices) < 1000, *(len(key) <= 128 for key in (call.uid, *(o.sha256 for o in call.originals))))
    _require(call.status is not CallStatus.RUNNING, len(call.originals) <= 2, math.isfinite(result.seconds))
    _require(*(0 <= time.timestamp() <= 2**32 for time in (call.recorded_at, call.first_stored_at)))
    _require(*(0 <= voice.id < 2**15 and 0 <= voice.channel < channels for voice in result.voices))
    _require(*(0 <= turn.start_sample <= turn.end_sample < 2**40 for turn in result.turns))
    _require(*(gap.start_sample <= gap.end_sample < 2**40 for gap in call.gaps))
    for answers in (review.operator, review.supervisor):
        _require(answers.label in (None, *FINAL_LABELS), len(answers.roles) < 1000)
    for reading in (result.reading, *(voice.reading for voice in result.voices)):
        _require(reading.label in FINAL_LABELS)
        _check_reading(reading)


def _check_audio(flac: bytes, channels: int) -> None:
    import soundfile

    audio = soundfile.info(io.BytesIO(flac))
    samples = audio.frames * audio.channels
    _require((audio.format, audio.samplerate, audio.channels) == ("FLAC", RATE_HZ, channels))
    _require(samples <= MOST_CHANNEL_HOURS * 3600 * RATE_HZ, len(flac) <= 2.1 * samples + 2**16)


def _receive(
    library: Library, call: CallRecord, packed: bytes, flac: bytes | None, heard: Transcript, restore: bool
) -> ImportStatus:
    with library.database.writing():
        tombstones, limits = library.tombstones, library.retention()
        if restore:
            tombstones.remove_call(call.uid, call.originals)
        if tombstones.has_audio(call.uid) or call.first_stored_at.timestamp() < cut_off(library, limits.audio_days):
            flac, heard = None, NOTHING_HEARD
        known = library.call(library.id_with_uid(call.uid) or library.id_with_content(call.originals))
        if known is None:
            if tombstones.has_call(call.uid, call.originals) or call.first_stored_at.timestamp() < cut_off(
                library, limits.call_days
            ):
                return ImportStatus.DELETED
            call_id = library.save(call, packed, flac)
            library.save_words(call_id, heard)
            library.add_to_audit("received in a bundle", call_id)
            return ImportStatus.ADDED
        if grown := _extent(call) > _extent(known):  # it was rejoined, or its file grew, since the last bundle
            longer = replace(
                call, id=known.id, uid=known.uid, first_stored_at=known.first_stored_at, review=known.review
            )
            library.save(longer, packed, flac)
        elif flac and not known.audio_kept:
            library.save(known, flac=flac)
        if grown or not known.has_words:
            library.save_words(known.id, heard)
        library.review(known.id, **vars(_merged(known.review, call.review)))
    return ImportStatus.KNOWN


def _extent(call: CallRecord) -> float:
    return sum(original.size for original in call.originals) or call.seconds


def _merged(here: Review, sent: Review) -> Review:
    """A bundle fills in what this library lacks. It never undoes a review made here."""
    operator = sent.operator.over(here.operator)
    return Review(
        operator, sent.supervisor if here.supervisor == Answers() else here.supervisor, here.note or sent.note
    )
