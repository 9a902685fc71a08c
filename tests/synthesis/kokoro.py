"""Speaks with Kokoro-82M (Apache-2.0), from its ONNX weights and its makers' voice files."""

import json
import re
import subprocess
from functools import cache

import numpy as np
import onnxruntime
import soxr

from engine.units import RATE_HZ

KOKORO_RATE_HZ = 24000


def phonemes(text, accent):
    """espeak-ng drops punctuation, which Kokoro needs for its intonation."""
    command = ["espeak-ng", "-q", "--ipa", "-v", accent]
    return " ".join(
        " ".join(subprocess.run([*command, words], capture_output=True, text=True, check=True).stdout.split()) + mark
        for words, mark in re.findall(r"([^,.!?]+)([,.!?])", text)
    )


class Kokoro:
    def __init__(self, folder):
        self._voices = folder / "package" / "voices"
        self._session = onnxruntime.InferenceSession(folder / "model.onnx")
        self._symbols = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
        self.say = cache(self._say)

    def _say(self, text, voice, speed):
        sounds = phonemes(text, "en-gb" if voice.startswith("b") else "en-us")
        tokens = [self._symbols[sound] for sound in sounds if sound in self._symbols]
        style = np.fromfile(self._voices / f"{voice}.bin", np.float32).reshape(-1, 1, 256)[len(tokens)]
        inputs = {"input_ids": [[0, *tokens, 0]], "style": style, "speed": np.array([speed], np.float32)}
        samples = soxr.resample(self._session.run(None, inputs)[0].ravel(), KOKORO_RATE_HZ, RATE_HZ)
        audible = np.flatnonzero(np.abs(samples) > 0.01)
        return samples[max(0, audible[0] - 400) : audible[-1] + 400]
