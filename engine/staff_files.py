"""Reads the recordings of operators' voices that `--staff` names."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from engine.analysis.staff import LEAST_SECONDS, voiceprint_of
from engine.errors import InputError
from engine.sources.files.recording import Recording, RecordingError
from engine.sources.files.scan import CallFiles, find_calls
from models.model import Model
from models.probability import Array

MOST_STAFF = 2000
_HEARD_SECONDS = 60


def _voiceprint_in(files: CallFiles, model: Model) -> Array:
    with Recording(files.path) as recording:
        blocks, count = [np.zeros((0, recording.channels), np.float32)], 0
        for block in recording.blocks():
            blocks.append(block)
            count += len(block)
            if count >= _HEARD_SECONDS * recording.rate_hz:
                break
    samples = np.nan_to_num(np.concatenate(blocks))
    voiceprint = voiceprint_of([samples[:, np.square(samples).sum(axis=0).argmax()]], recording.rate_hz, model)
    if voiceprint is None:
        raise InputError(f"{files.path} has under {LEAST_SECONDS:g} s of speech: record about 10 s of each operator")
    return voiceprint


def read_staff(paths: Iterable[Path], model: Model) -> tuple[Array, ...]:
    """One voiceprint for each recording, from the first minute of its loudest channel. Folders are searched."""
    recordings: list[CallFiles] = []
    for path in paths:
        found = find_calls([path])
        if not found:
            raise InputError(f"there is no recording of an operator in {path}")
        for each in found:
            if isinstance(each, RecordingError):
                raise each
            recordings.append(each)
    if len(recordings) > MOST_STAFF:
        raise InputError(f"--staff names {len(recordings):,} recordings, and the limit is {MOST_STAFF:,}")
    return tuple(_voiceprint_in(each, model) for each in recordings)
