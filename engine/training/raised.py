"""Makes a calm voice sound raised, without changing whose voice it is."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import parselmouth
import soxr
from parselmouth.praat import call

from engine.training.vocoder import revoiced, shouted
from engine.units import RATE_HZ, Floats
from engine.workers import WorkerLost, map_in_workers, usable_cores

# Where a shifted clip's median pitch lands. All three are moved, so that the artefact says nothing.
_TARGET_HZ = {"male": (115.0, 370.0), "female": (150.0, 520.0), "child": (215.0, 560.0)}
_HIGHEST_HZ = 750.0
_TIMEOUT_SECONDS = 30
# Praat places periods on whole samples. At 8 kHz that smears the upper harmonics, and a network notices.
_OVERLAP_RATE_HZ = 4 * RATE_HZ

Version = tuple[Floats, float]
"""A clip's samples and how raised they are, from 0 to 1."""


def _overlap_added(manipulation: parselmouth.Data, seconds: Floats, pitch_hz: Floats) -> Floats:
    points = [f"Add point: {time:.3f}, {hz:.1f}" for time, hz in zip(seconds, pitch_hz, strict=True)]
    (tier,) = parselmouth.praat.run("\n".join([f'Create PitchTier: "contour", 0, {seconds[-1] + 1}', *points]))
    call([manipulation, tier], "Replace pitch tier")
    samples = call(manipulation, "Get resynthesis (overlap-add)").values[0].astype(np.float32)
    return soxr.resample(samples, _OVERLAP_RATE_HZ, RATE_HZ, quality="MQ")


def _versions(samples: Floats, label: str, count: int, seed: int) -> list[Version]:
    """Two methods take turns, Praat's overlap-add and a vocoder, so that neither's artefact is learnt."""
    rng = np.random.default_rng(seed)
    sound = parselmouth.Sound(samples, RATE_HZ)
    pitch = sound.to_pitch(0.02, 65, 600)
    contour = pitch.selected_array["frequency"]
    voiced = contour > 0
    if voiced.sum() < 8:
        return []
    seconds, median = pitch.xs()[voiced], float(np.median(contour[voiced]))
    melody = np.clip(np.log(contour[voiced] / median), -0.5, 0.5)
    sample_seconds = np.arange(len(samples)) / RATE_HZ
    voicing = np.interp(sample_seconds, pitch.xs(), voiced)
    manipulation = call([sound, pitch], "To Manipulation")
    upsampled = parselmouth.Sound(soxr.resample(samples, RATE_HZ, _OVERLAP_RATE_HZ, quality="MQ"), _OVERLAP_RATE_HZ)
    call([manipulation, upsampled], "Replace original sound")
    versions = []
    for index in range(count):
        low, high = np.log(_TARGET_HZ[label])
        height = rng.random()
        target_hz = float(np.exp(low + height * (high - low)))
        tremor = rng.uniform(0, 0.03) * np.sin(2 * np.pi * rng.uniform(3, 7) * seconds)
        new_hz = np.clip(target_hz * np.exp(melody * rng.uniform(0.7, 1.5) + tremor), 65, _HIGHEST_HZ)
        if index % 2:
            shifted = _overlap_added(manipulation, seconds[::2], new_hz[::2])
        else:
            jitter = 1 + rng.uniform(0, 0.015) * np.repeat(rng.standard_normal(len(samples) // 32 + 1), 32)
            breath = rng.uniform(0.02, 0.3) * np.diff(rng.standard_normal(len(samples) + 1, np.float32))
            sample_hz = np.interp(sample_seconds, seconds, new_hz) * jitter[: len(samples)]
            shifted = revoiced(samples, median, sample_hz, voicing, breath)
        if rng.random() < 0.15 + 0.7 * height:  # fear raises the pitch without the shout
            effort = 0.3 + 0.7 * height
            shifted = shouted(shifted, target_hz, effort * rng.uniform(30, 170), effort * rng.uniform(3, 14))
        raised = float(np.clip(np.log2(target_hz / median) / 0.7, 0, 1))
        versions.append(((shifted / (np.abs(shifted).max() + 1e-9)).astype(np.float16), raised))
    return versions


def _versions_or_none(count: int, numbered: tuple[int, tuple[Floats, str]]) -> list[Version]:
    seed, (samples, label) = numbered
    try:
        return _versions(samples, label, count, seed)
    except parselmouth.PraatError:
        return []


def raised_versions(clips: Sequence[tuple[Floats, str]], count: int) -> Iterator[list[Version]]:
    """`count` versions of each (samples, label). Praat can hang, so it runs in processes that time out."""
    job = partial(_versions_or_none, count)
    for versions in map_in_workers(job, enumerate(clips), usable_cores(), timeout_seconds=_TIMEOUT_SECONDS):
        yield [] if isinstance(versions, WorkerLost) else versions
