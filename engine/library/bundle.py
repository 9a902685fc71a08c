"""Carries calls from one library to another: a ZIP file with each call's record, timeline and kept audio."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from engine.library import packing
from engine.library.library import Library
from engine.schema.records import Call, Review
from engine.sources.files.recording import RecordingError

EXTENSION = ".callerscope"
FORMAT_VERSION = 1

_INDEX = "callerscope-bundle.json"
_MOST_FACTS_BYTES, _MOST_AUDIO_BYTES = 2**20, 900 * 2**20


def write_bundle(file: BinaryIO, library: Library, calls: Iterable[Call]) -> None:
    with zipfile.ZipFile(file, "w") as bundle:
        count = 0
        for count, call in enumerate(calls, 1):
            bundle.writestr(f"{count}/call.json", packing.pack_call(call))
            bundle.writestr(f"{count}/timeline", packing.pack_timeline(library.timeline(call.id)))
            if flac := library.flac(call.id):
                bundle.writestr(f"{count}/audio.flac", flac)
        bundle.writestr(_INDEX, json.dumps({"format_version": FORMAT_VERSION, "calls": count}))


def is_bundle(path: Path) -> bool:
    """Mail systems and people rename them to .zip."""
    return path.suffix.lower() in (EXTENSION, ".zip")


def read_bundle(path: Path, library: Library) -> Iterator[tuple[int, bool]]:
    """Adds each call, and yields its number and whether it is new."""
    try:
        with zipfile.ZipFile(path) as bundle:
            index, names = json.loads(_member(bundle, _INDEX, _MOST_FACTS_BYTES)), set(bundle.namelist())
            if index["format_version"] > FORMAT_VERSION:
                raise RecordingError(path, "the bundle was written by a newer Callerscope: upgrade to use it")
            for number in range(1, index["calls"] + 1):
                call = packing.unpack_call(_member(bundle, f"{number}/call.json", _MOST_FACTS_BYTES))
                timeline = packing.unpack_timeline(_member(bundle, f"{number}/timeline", packing.MOST_TIMELINE_BYTES))
                audio = f"{number}/audio.flac"
                flac = _member(bundle, audio, _MOST_AUDIO_BYTES) if audio in names else None
                with library.database.writing():
                    known = library.call_with_uid(call.uid)
                    if known is None:
                        call_id = library.add(call, timeline, flac)
                        library.record("received in a bundle", call_id)
                    else:
                        call_id = known.id
                        if call.original is None and call.seconds > known.seconds:  # rejoined since the last bundle
                            library.add(replace(call, id=call_id, review=known.review), timeline, flac)
                        elif flac and not known.audio_kept:
                            library.keep_flac(call_id, flac)
                        library.review(call_id, **_news(known.review, call.review))
                yield call_id, known is None
    except OSError as error:
        raise RecordingError(path, f"cannot be read: {error.strerror or error}") from error
    except (zipfile.BadZipFile, EOFError, RuntimeError, *packing.DAMAGE) as error:
        raise RecordingError(path, "damaged, or not a Callerscope bundle") from error


def _member(bundle: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    if bundle.getinfo(name).file_size > most_bytes:
        raise ValueError(f"{name} is too large")
    return bundle.read(name)


def _news(here: Review, sent: Review) -> dict[str, object]:
    """A bundle fills in what this library lacks. It never undoes a review made here."""
    news: dict[str, object] = {
        "operator_label": sent.operator_label or here.operator_label,
        "note": here.note or sent.note,
    }
    if here.supervisor_label is None and not here.roles_swapped:
        news |= {"supervisor_label": sent.supervisor_label, "roles_swapped": sent.roles_swapped}
    return news
