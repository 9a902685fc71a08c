"""Whether a file ends where its header says. FFmpeg reads on, or stops, without telling."""

import os
import re
import struct
from enum import Enum, auto
from typing import BinaryIO

_MOST_CHUNKS = 64
_OGG_PAGE_BYTES = 65307
_STREAMED = (0x7FFFFFFF, 0xFFFFFFFF)


class Ending(Enum):
    AS_STATED = auto()
    CUT_OFF = auto()
    NEVER_CLOSED = auto()
    """More audio follows than the header admits."""


def ending_of(file: BinaryIO) -> Ending:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(12)
    if head.startswith((b"RIFF", b"RF64")) and head.endswith(b"WAVE"):
        return _wav_ending(file, size)
    if head.startswith(b"OggS"):
        file.seek(max(0, size - _OGG_PAGE_BYTES))
        last_page = file.read().rpartition(b"OggS\0")[2]
        return Ending.AS_STATED if last_page and last_page[0] & 4 else Ending.CUT_OFF
    return Ending.AS_STATED


def _wav_ending(file: BinaryIO, size: int) -> Ending:
    long_length = None
    for _ in range(_MOST_CHUNKS):
        start = file.tell() + 8
        header = file.read(24)
        if len(header) < 24:
            break
        name, length, _, second_long = struct.unpack("<4sIQQ", header)
        if name == b"ds64":
            long_length = second_long
        elif name == b"data":
            length = length if long_length is None else long_length
            if length in _STREAMED:
                break
            if start + length > size:
                return Ending.CUT_OFF
            file.seek(start + length)
            rest = file.read(9)
            return (
                Ending.NEVER_CLOSED
                if len(rest) == 9 and not _is_trailer(rest, size - start - length)
                else Ending.AS_STATED
            )
        file.seek(start + length + length % 2)
    return Ending.AS_STATED


def _is_trailer(rest: bytes, room: int) -> bool:
    """A chunk that fits, perhaps after a padding byte, or an ID3 tag."""
    chunk = re.match(rb"\0?[\w ]{4}(....)", rest, re.DOTALL)
    return rest.startswith((b"ID3", b"TAG")) or (chunk is not None and int.from_bytes(chunk[1], "little") <= room)
