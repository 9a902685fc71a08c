"""How long work says how far it has got."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, TypeVar

T = TypeVar("T")

Progress = Callable[[str, float, int], object]
"""Called as `progress(stage, done, total)`. `done` counts from the stage's start, and may hold part of an item.

It may be called very often, and it may raise to stop the work.
"""


class ProgressReport(NamedTuple):
    """One call of a `Progress` as a value, to send between processes or threads."""

    stage: str
    done: float
    total: int


def unreported(stage: str, done: float, total: int) -> None:
    """The `Progress` of work that nobody watches."""


def tracked(items: Collection[T], stage: str, progress: Progress) -> Iterator[T]:
    """Yields the items, and counts each as done when the next is asked for."""
    progress(stage, 0, len(items))
    for done, item in enumerate(items, 1):
        yield item
        progress(stage, done, len(items))
