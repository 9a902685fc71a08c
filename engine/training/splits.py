"""Shares speakers out, the same way on every run and every machine."""

import hashlib
from collections.abc import Iterable, Mapping

SPLITS = ("train", "dev", "test")
_TEST_SHARE, _DEV_SHARE = 0.25, 0.15


def shuffled(speakers: Iterable[str]) -> list[str]:
    """An order that looks random, and that adding speakers does not disturb."""
    return sorted(set(speakers), key=lambda speaker: hashlib.sha256(speaker.encode(errors="replace")).digest())


def make_splits(labels: Mapping[str, str], with_test: bool = True) -> dict[str, str]:
    """A split for each speaker in `labels`, with each class shared out by itself."""
    splits = {}
    for label in set(labels.values()):
        speakers = shuffled(speaker for speaker in labels if labels[speaker] == label)
        tested = max(round(_TEST_SHARE * len(speakers)), len(speakers) > 1) if with_test else 0
        tuned = max(round(_DEV_SHARE * len(speakers)), len(speakers) > 2)
        for rank, speaker in enumerate(speakers):
            splits[speaker] = "test" if rank < tested else "dev" if rank < tested + tuned else "train"
    return splits
