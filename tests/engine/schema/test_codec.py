import os
from pathlib import Path

import numpy as np
import pytest

from engine.schema import codec
from engine.schema.record import Original
from engine.schema.voices import Label, Reading
from engine.units import Floats


def test_a_file_name_that_is_not_text_survives():
    original = Original(Path(os.fsdecode(b"/calls/caf\xe9.wav")), "ab", 1, 2)
    assert codec.from_json(codec.to_json(original), Original) == original
    assert codec.from_msgpack(codec.to_msgpack(original), Original) == original


def test_arrays_keep_their_shape_and_type():
    array = np.arange(6, dtype=np.float32).reshape(2, 3).T
    back = codec.from_msgpack(codec.to_msgpack(array), Floats)
    assert back.dtype == np.float32 and np.array_equal(back, array)


def test_numpy_numbers_are_plain_numbers():
    assert codec.from_json(codec.to_json(Reading(Label.MALE, None, np.float32(2))), Reading).speech_seconds == 2


@pytest.mark.parametrize("data", [b'{"label": "robot"}', b'{"label": "\xff"}', b"[" * 100_000, b"", b"{}"])
def test_anything_else_is_one_kind_of_error(data):
    with pytest.raises(codec.DecodeError):
        codec.from_json(data, Reading)


@pytest.mark.parametrize("packed", [("|O", [1], b"12345678"), ("<f4", [5], b"1234"), ("what", [1], b"1"), 7])
def test_a_damaged_array_is_refused(packed):
    with pytest.raises(codec.DecodeError):
        codec.from_msgpack(codec.to_msgpack(packed), Floats)
