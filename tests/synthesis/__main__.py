"""Makes the demo's calls and the tests' speech: `python -m tests.synthesis FOLDER`. Needs espeak-ng.

FOLDER holds onnx/model.onnx (as model.onnx) and tokenizer.json from onnx-community/Kokoro-82M-v1.0-ONNX on
huggingface.co, and the unpacked `npm pack kokoro-js`. All noise is synthesised, so no recording is redistributed.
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


def noise(kind, count, talkers, rng):
    def rumble():
        return unit(signal.lfilter([1], [1, -0.9], sounds.hiss(count, rng)))

    if kind == "alarm":
        seconds = np.arange(count) / RATE_HZ
        return np.sin(2 * np.pi * 3100 * seconds) * (seconds % 1 < 0.5) * (seconds % 4 < 3) + 0.2 * rumble()
    if kind == "road":
        return rumble() + 0.5 * unit(sounds.hum(count, rng)) + 0.5 * unit(sounds.siren(count, rng))
    if kind == "crowd":  # backwards, so that no words come through
        return sum(np.resize(np.roll(talker[::-1], rng.integers(len(talker))), count) for talker in talkers * 4)
    return rumble() if kind == "wind" else unit(sounds.hum(count, rng)) + 0.5 * rumble()


def unit(samples):
    band = telephone_band(samples)
    return band / active_rms(band)


def raised(samples, factor):
    sound = parselmouth.Sound(samples, RATE_HZ).resample(4 * RATE_HZ)
    pitch_hz = factor * call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")
    higher = call(sound, "Change gender", 70, 400, 1.0, pitch_hz, 1.1, 1.0).resample(RATE_HZ).values[0]
    return shouted(higher, pitch_hz, lift_hz=90, tilt_db=8)


def perform(script, kokoro, talkers, rng):
    parts = [np.zeros(to_samples(0.5))]
    for speaker, words in script["turns"]:
        smaller = script.get("smaller", 1)
        speech = at_speed(kokoro.say(words, script["voices"][speaker], 1.05 / smaller), smaller)
        if "raised" in script:
            speech = raised(speech, script["raised"])
        parts += [unit(speech), np.zeros(to_samples(rng.uniform(0.5, 0.9)))]
    speech = np.concatenate(parts)
    background = unit(noise(script["noise"], len(speech), talkers, rng)) * 10 ** (-script["snr_db"] / 20)
    return through_wav_coding(np.clip(0.08 * (speech + background), -0.99, 0.99), script["line"])


def save(path, samples):
    with soundfile.SoundFile(path, "w", RATE_HZ, 1, "OPUS", format="OGG", compression_level=0.92) as file:
        file.comment = "Synthetic speech from Kokoro-82M. Not a real call."
        file.write(samples)


def main(folder):
    kokoro = Kokoro(folder)
    scripts = tomllib.loads((HERE / "scripts.toml").read_text())
    talkers = []
    for name, voice in scripts["tests"]["voices"].items():
        talkers.append(kokoro.say(scripts["tests"]["text"], voice, 1.05))
        save(HERE.parent / "speech" / f"{name}.opus", 0.5 * talkers[-1])
    index = []
    for seed, script in enumerate(scripts["calls"]):
        file = f"{script['name']}.opus"
        save(resources.FOLDER / "demo" / file, perform(script, kokoro, talkers, np.random.default_rng(seed)))
        sides = "both" if "operator" in script["voices"] else "caller_only"
        facts = {key: script[key] for key in ("title", "description", "caller")}
        index.append({"file": file, **facts, "sides": sides, "voices": len(script["voices"])})
    (resources.FOLDER / "demo" / "calls.json").write_text(json.dumps(index, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
