"""The one codec: records, events, commands, result lines and settings, as JSON or as MessagePack.

It takes dataclasses and `msgspec.Struct`s as they are declared, with paths and, in MessagePack, numpy arrays. Decoding
checks every field against its annotation, and raises `DecodeError`, which names the field.
"""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePath
from typing import Any, TypeVar

import msgspec
import numpy as np

from engine.errors import InputError
from engine.schema.location import PASSWORD_ADVICE, DatabaseUrl

T = TypeVar("T")

DecodeError = msgspec.DecodeError

_ARRAY_KINDS = "biuf"


def legible(text: str) -> str:
    """Without the bytes of a file name that are not text in any encoding, or NUL, which JSON, SQL and Qt refuse."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def _encode_other(value: Any) -> Any:
    if isinstance(value, PurePath):
        return str(value) if legible(str(value)) == str(value) else {"hex": os.fsencode(value).hex()}
    if isinstance(value, DatabaseUrl):
        return str(value)
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"cannot encode a {type(value).__name__}")


def _stored_url(value: Any) -> DatabaseUrl:
    try:
        url = DatabaseUrl(str(value))
    except InputError as error:
        raise ValueError(str(error)) from error
    if url.has_password:
        raise ValueError(f"a stored URL may not hold a password: {PASSWORD_ADVICE}")
    return url


def _decode_other(kind: Any, value: Any) -> Any:
    if kind is DatabaseUrl:
        return _stored_url(value)
    match value:
        case str(name) if kind is Path and name:
            return Path(name)
        case {"hex": str(digits)} if kind is Path:
            return Path(os.fsdecode(bytes.fromhex(digits)))
        case [str(dtype), list(shape), bytes(data)] if kind is not Path and np.dtype(dtype).kind in _ARRAY_KINDS:
            return np.frombuffer(data, dtype).reshape(shape)
    raise TypeError(f"Expected {'a path' if kind is Path else 'an array'}")


to_json: Callable[[Any], bytes] = msgspec.json.Encoder(enc_hook=_encode_other).encode
to_msgpack: Callable[[Any], bytes] = msgspec.msgpack.Encoder(enc_hook=_encode_other).encode


@cache
def _decoder(family: Any, kind: Any) -> Any:
    return family(kind, dec_hook=_decode_other)


def from_json(data: bytes | str, kind: type[T]) -> T:
    return _decode(msgspec.json.Decoder, data, kind)


def from_msgpack(data: bytes, kind: type[T]) -> T:
    """Arrays come back read-only."""
    return _decode(msgspec.msgpack.Decoder, data, kind)


def _decode(family: Any, data: bytes | str, kind: Any) -> Any:
    try:
        return _decoder(family, kind).decode(data)
    except (UnicodeError, RecursionError) as error:
        raise DecodeError(str(error)) from error


def to_plain(value: Any) -> Any:
    """As the dictionaries, lists, strings and numbers that its JSON holds."""
    return msgspec.to_builtins(value, enc_hook=_encode_other)


def from_plain(value: Any, kind: type[T]) -> T:
    return msgspec.convert(value, kind, dec_hook=_decode_other)
