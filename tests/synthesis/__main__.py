"""Makes the demo's calls, and any of the tests' speech that is missing: `python -m tests.synthesis FOLDER`.

It needs espeak-ng. FOLDER holds onnx/model.onnx (as model.onnx) and tokenizer.json from
onnx-community/Kokoro-82M-v1.0-ONNX on huggingface.co, and the unpacked `npm pack kokoro-js`. All noise is synthesised,
so no recording is redistributed.
"""

import json
import sys
import tomllib
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
from parselmouth.praat import call
from scipy import signal

import resources
from engine.signal.telephone import telephone_band
from engine.training import sounds
from engine.training.codecs import through_wav_coding
from engine.training.degrade import active_rms, at_speed
from engine.training.vocoder import shouted
from engine.units import RATE_HZ, to_samples
from tests.synthesis.kokoro import Kokoro

HERE = Path(__file__).parent


def noise(kind, count, rng):
    def rumble():
        return unit(signal.lfilter([1], [1, -0.9], sounds.hiss(count, rng)))

    if kind == "alarm":
        seconds = np.arange(count) / RATE_HZ
        return np.sin(2 * np.pi * 3100 * seconds) * (seconds % 1 < 0.5) * (seconds % 4 < 3) + 0.2 * rumble()
    if kind == "road":
        return rumble() + 0.5 * unit(sounds.hum(count, rng)) + 0.5 * unit(sounds.siren(count, rng))
    return rumble() if kind == "wind" else unit(sounds.hum(count, rng)) + 0.5 * rumble()


def unit(samples):
    band = telephone_band(samples)
    return band / active_rms(band)


def raised(samples, factor):
    sound = parselmouth.Sound(samples, RATE_HZ).resample(4 * RATE_HZ)
    pitch_hz = factor * call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")
    higher = call(sound, "Change gender", 70, 400, 1.0, pitch_hz, 1.1, 1.0).resample(RATE_HZ).values[0]
    return shouted(higher, pitch_hz, lift_hz=90, tilt_db=8)


def in_a_room(samples, rng):
    tail = rng.normal(size=to_samples(0.25)) * np.exp(-np.arange(to_samples(0.25)) / to_samples(0.04))
    return samples + 0.25 * signal.fftconvolve(samples, tail / np.linalg.norm(tail))[: len(samples)]


def perform(script, kokoro, rng):
    """The call as (sample, channel), and when each of its lines is said."""
    parts, lines = [np.zeros((to_samples(0.5), 2))], []
    for speaker, words, *wait in script["turns"]:
        side = int(speaker != "operator")
        smaller = script.get("smaller", 1) if side else 1
        speech = at_speed(kokoro.say(words, script["voices"][speaker], 1.05 / smaller), smaller)
        if side and "raised" in script:
            speech = raised(speech, script["raised"])
        start, language = sum(map(len, parts)), script.get("language", "en") if side else "en"
        place = {"channel": 0 if "mixed" in script else side, "start_sample": start, "end_sample": start + len(speech)}
        lines.append({**place, "language": language, "text": words})
        pause = to_samples(wait[0] if wait else rng.uniform(0.7, 1.0))
        parts += [np.outer(unit(speech), np.eye(2)[side]), np.zeros((pause, 2))]
    operator, caller = np.concatenate([*parts, np.zeros((to_samples(1), 2))]).T
    background = unit(noise(script["noise"], len(caller), rng)) * 10 ** (-script["snr_db"] / 20)
    caller = through_wav_coding(np.clip(0.08 * (in_a_room(caller, rng) + background), -0.99, 0.99), script["line"])
    sides = np.stack([0.08 * operator + rng.normal(0, 2e-4, len(operator)), caller], axis=1)
    return sides.sum(axis=1, keepdims=True) if "mixed" in script else sides, lines


def save(path, samples):
    channels = samples.shape[1]
    with soundfile.SoundFile(path, "w", RATE_HZ, channels, "OPUS", format="OGG", compression_level=0.92) as file:
        file.comment = "Synthetic speech from Kokoro-82M. Not a real call."
        file.write(samples)


def main(folder):
    kokoro = Kokoro(folder)
    scripts = tomllib.loads((HERE / "scripts.toml").read_text(encoding="utf-8"))
    for name, voice in scripts["tests"]["voices"].items():
        if not (path := HERE.parent / "speech" / f"{name}.opus").exists():
            save(path, 0.5 * kokoro.say(scripts["tests"]["text"], voice, 1.05)[:, None])
    index = []
    for seed, script in enumerate(scripts["calls"]):
        samples, lines = perform(script, kokoro, np.random.default_rng(seed))
        save(resources.FOLDER / "demo" / f"{script['name']}.opus", samples)
        facts = {key: script[key] for key in ("name", "title", "description", "caller")}
        facts |= {"channels": samples.shape[1], "voices": len(script["voices"]), "raised": "raised" in script}
        index.append({**facts, "lines": lines})
    (resources.FOLDER / "demo" / "calls.json").write_text(json.dumps(index, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
