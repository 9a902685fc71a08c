"""What FFmpeg does not find out about a file: where its parts lie, and whether it ends where its header says."""

import io
import os
import re
import struct
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import BinaryIO

from engine.sources.files.opening import FilePart

MOST_PARTS = 1000

_MOST_CHUNKS = 64
_STREAMED = (0x7FFFFFFF, 0xFFFFFFFF)
_OGG_PAGE_BYTES = 65307
_OGG_FIRST_PAGE = b"OggS\0\2" + bytes(8)
_SEARCH_BYTES = 2**20
# FFmpeg skips an ID3 tag only in front of MP3, AAC and FLAC.
_HIDDEN_BY_ID3 = re.compile(rb"RIF[FX]|riff|RF64|BW64|FORM|\.snd|caff|OggS|#!AMR|....ftyp|\x1a\x45\xdf\xa3", re.DOTALL)
# WAV format tags for G.729 that FFmpeg does not know, Cisco's and Sipro's two, and the one that it does.
_OTHER_G729_TAGS, _G729_TAG = (0x14DB, 0x0133, 0x0134), 0x0083


class Ending(Enum):
    """How a file's length compares with what its header says. FFmpeg reads on, or stops, without telling."""

    AS_STATED = auto()
    CUT_OFF = auto()
    NEVER_CLOSED = auto()
    """More audio follows than the header admits."""


def parts_of(file: BinaryIO) -> list[FilePart]:
    """What to give FFmpeg, in turn: one part, or one for each stream of a chained Ogg file."""
    span = range(_start_of_container(file), file.seek(0, os.SEEK_END))
    whole = FilePart(file, span)
    head = whole.read(4096)
    if head.startswith(b"OggS"):
        starts = sorted({0, *islice(_ogg_stream_starts(whole), MOST_PARTS + 1)})  # enough to show that it is too many
        return [FilePart(file, span[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]
    for name, start, _ in _wav_chunks(whole):
        if name == b"fmt " and int.from_bytes(head[start : start + 2], "little") in _OTHER_G729_TAGS:
            return [FilePart(file, span, head[:start] + _G729_TAG.to_bytes(2, "little"))]
    return [whole]


def ending_of(part: FilePart) -> Ending:
    size = part.seek(0, os.SEEK_END)
    if _read_at(part, 0, 4) == b"OggS":
        last_page = _read_at(part, max(0, size - _OGG_PAGE_BYTES), _OGG_PAGE_BYTES).rpartition(b"OggS\0")[2]
        return Ending.AS_STATED if last_page and last_page[0] & 4 else Ending.CUT_OFF
    long_length = None
    for name, start, length in _wav_chunks(part):
        if name == b"ds64":
            long_length = int.from_bytes(_read_at(part, start + 8, 8), "little")
        elif name == b"data":
            return _data_ending(part, start, length if long_length is None else long_length, size)
    return Ending.AS_STATED


def _read_at(file: BinaryIO | io.RawIOBase, start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count) or b""


def _start_of_container(file: BinaryIO) -> int:
    """Past any ID3 tags that a tagging program has put in front of a header."""
    start = 0
    for _ in range(_MOST_CHUNKS):
        tag = _read_at(file, start, 10)
        if not tag.startswith(b"ID3") or len(tag) < 10:
            break
        has_footer = tag[5] & 0x10
        start += (20 if has_footer else 10) + sum((byte & 0x7F) << 7 * n for n, byte in enumerate(tag[:5:-1]))
    return start if _HIDDEN_BY_ID3.match(_read_at(file, start, 12)) else 0


def _ogg_stream_starts(part: FilePart) -> Iterator[int]:
    """First pages that follow one another open the tracks of one stream, so only the first of them counts."""
    previous_end = None
    for offset in range(0, part.seek(0, os.SEEK_END), _SEARCH_BYTES):
        content = _read_at(part, offset, _SEARCH_BYTES + len(_OGG_FIRST_PAGE) - 1)
        for match in re.finditer(re.escape(_OGG_FIRST_PAGE), content):
            start = offset + match.start()
            if start != previous_end:
                yield start
            segments, *lengths = _read_at(part, start + 26, 256) or b"\0"
            previous_end = start + 27 + segments + sum(lengths[:segments])


def _wav_chunks(part: FilePart) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and the start and length of its content. There are none if it is not a WAV file."""
    head, start = _read_at(part, 0, 12), 12
    if head.startswith((b"RIFF", b"RF64")) and head.endswith(b"WAVE"):
        for _ in range(_MOST_CHUNKS):
            if len(header := _read_at(part, start, 8)) < 8:
                return
            name, length = struct.unpack("<4sI", header)
            yield name, start + 8, length
            start += 8 + length + length % 2


def _data_ending(part: FilePart, start: int, length: int, size: int) -> Ending:
    if length in _STREAMED:
        return Ending.AS_STATED
    room = size - start - length
    if room < 0:
        return Ending.CUT_OFF
    rest = _read_at(part, start + length, 9)
    return Ending.NEVER_CLOSED if len(rest) == 9 and not _is_trailer(rest, room) else Ending.AS_STATED


def _is_trailer(rest: bytes, room: int) -> bool:
    """A chunk that fits, perhaps after a padding byte, or an ID3 tag."""
    chunk = re.match(rb"\0?[\w ]{4}(....)", rest, re.DOTALL)
    return rest.startswith((b"ID3", b"TAG")) or (chunk is not None and int.from_bytes(chunk[1], "little") <= room)
