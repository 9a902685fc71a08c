"""The error that users are meant to read."""


class InputError(Exception):
    """Something that the user supplied cannot be used. The message names it, and the cause."""
