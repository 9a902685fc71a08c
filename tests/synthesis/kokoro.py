"""Speaks with Kokoro-82M (Apache-2.0), from its ONNX weights and its makers' voice files."""

import json
import re
import subprocess
from functools import cached_property
from hashlib import sha256

import numpy as np
import onnxruntime
import soxr

from engine.units import RATE_HZ

KOKORO_RATE_HZ = 24000
ACCENTS = {"a": "en-us", "b": "en-gb", "e": "es"}
"""By the first letter of a voice's name."""


def phonemes(text, accent):
    """espeak-ng drops punctuation, which Kokoro needs for its intonation."""
    command = ["espeak-ng", "-q", "--ipa", "-v", accent]
    return " ".join(
        " ".join(subprocess.run([*command, words], capture_output=True, text=True, check=True).stdout.split()) + mark
        for words, mark in re.findall(r"([^,.!?]+)([,.!?])", text)
    )


class Kokoro:
    """Speaking is slow, so each line is saved in the folder and made only once."""

    def __init__(self, folder):
        self._folder, self._voices = folder, folder / "package" / "voices"
        self._symbols = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]

    @cached_property
    def _session(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self._folder / "model.onnx", options)

    def say(self, text, voice, speed):
        path = self._folder / f"{voice}-{speed:.2f}-{sha256(text.encode()).hexdigest()[:12]}.npy"
        if not path.exists():
            np.save(path, self._say(text, voice, speed))
        return np.load(path)

    def _say(self, text, voice, speed):
        sounds = phonemes(text, ACCENTS[voice[0]])
        tokens = [self._symbols[sound] for sound in sounds if sound in self._symbols]
        style = np.fromfile(self._voices / f"{voice}.bin", np.float32).reshape(-1, 1, 256)[len(tokens)]
        inputs = {"input_ids": [[0, *tokens, 0]], "style": style, "speed": np.array([speed], np.float32)}
        samples = soxr.resample(self._session.run(None, inputs)[0].ravel(), KOKORO_RATE_HZ, RATE_HZ)
        audible = np.flatnonzero(np.abs(samples) > 0.01)
        return samples[max(0, audible[0] - 400) : audible[-1] + 400]
