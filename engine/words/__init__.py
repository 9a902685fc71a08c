"""Language and words, by Whisper. Only `whisper` and `conversion` need the `words` extra, and they load late."""
