"""The error that users are meant to read."""

import traceback


class InputError(Exception):
    """Something that the user supplied cannot be used. The message names it, and the cause."""


def fault_words(error: BaseException) -> str:
    """What a fault is and where, without its message, which could quote a caller's number."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {place.name}, line {place.lineno}"
