"""Shares training's work among processes."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from engine.errors import InputError
from engine.progress import Progress
from engine.workers import WorkerLost, map_in_workers, usable_cores

Item = TypeVar("Item")
Value = TypeVar("Value")

_BATCH = 250
_MOST_WORKERS = 4  # each may hold a copy of the corpus


def shared_out(job: Callable[[Item], Value], items: Sequence[Item], crashed: Callable[[Item], str]) -> Iterator[Value]:
    """`job` for each item, in order. `crashed` words the error for an item that its process died on."""
    workers = min(usable_cores(), _MOST_WORKERS, max(len(items), 1))
    for item, value in zip(items, map_in_workers(job, items, workers), strict=True):
        if isinstance(value, WorkerLost):
            raise InputError(crashed(item))
        yield value


def in_batches(job: Callable[[range], list[Value]], count: int, stage: str, progress: Progress) -> list[Value]:
    """Joins what `job` makes of the seeds from 0 to `count`. The result does not depend on the number of cores."""
    batches = [range(first, min(first + _BATCH, count)) for first in range(0, count, _BATCH)]
    results = shared_out(job, batches, lambda _: "training crashed, probably because memory ran out")
    found: list[Value] = []
    for seeds, made in zip(batches, results, strict=True):
        found += made
        progress(stage, seeds.stop, count)
    return found
