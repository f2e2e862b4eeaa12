"""Let a second process train a comparison's models while the first scans and draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from geokarst._core.tiling.memory import reuse_freed_memory
from geokarst._core.tiling.second_process import is_running, offer
from geokarst._core.tiling.workspace import Item, Result, current, parallel_map, using

BATCH = 8
"""Trainings in one message."""


def begin(task: Callable[[Item], Result], items: Sequence[Item]) -> Callable[[], list[Result]]:
    """Return a function that gives ``task(item)`` for each item.

    Until that is called the second process, if there is one, works back from the last item.
    """
    result_of = offer(task, items, BATCH)

    def finish() -> list[Result]:
        space = current()
        threads = max(1, space.workers - 1) if is_running() else space.threads
        with using(replace(space, threads=threads)):
            return parallel_map(result_of, range(len(items)))

    return finish


def get_ready_to_train() -> None:
    """Load each model's libraries, while the first process reads the survey."""
    import numpy as np

    from geokarst.holdout.learners import MODELS
    from geokarst.neurons import Column

    reuse_freed_memory()
    for learn in MODELS.values():
        learn({"layer": Column(np.arange(2.0))}, np.array([True, False]), 0)
