"""A second process that trains a comparison's models while the first scans and draws.

On a small site nearly all of that time goes to Python and to imports, which threads cannot share.
The first process never waits for the second: it does whatever it finds undone.
"""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from multiprocessing.pool import Pool

from geokarst._core.tiling.workspace import Item, Result, Workspace, current, parallel_map, using

_BATCH = 8
"""Items in one message. The first process is busy, and slow to send the next."""

_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)


@contextmanager
def second_process(threads: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Keep a second process inside the block, unless there is one thread or a cluster.

    It imports the main module again, so only the command line may ask for it.
    """
    if scheduler is not None or Workspace(threads=threads).workers < 2:
        yield
        return
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply_async(_get_ready)
        token = _pool.set(pool)
        try:
            yield
        finally:
            _pool.reset(token)


def begin(task: Callable[[Item], Result], items: Sequence[Item]) -> Callable[[], list[Result]]:
    """Return a function that gives ``task(item)`` for each item.

    Until that is called the second process, if there is one, works back from the last item.
    """
    pool = _pool.get()
    if pool is None:
        return partial(parallel_map, task, items)
    sent = {
        first: pool.map_async(task, items[first : first + _BATCH], _BATCH)
        for first in reversed(range(0, len(items), _BATCH))
    }

    def result_of(index: int) -> Result:
        batch = sent[index - index % _BATCH]
        if batch.ready() and batch.successful():
            return batch.get()[index % _BATCH]
        return task(items[index])

    def finish() -> list[Result]:
        with using(replace(current(), threads=current().workers - 1)):
            return parallel_map(result_of, range(len(items)))

    return finish


def _get_ready() -> None:
    """Load each model's libraries, while the first process reads the survey."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process ends this one
    gc.set_threshold(100_000)
    # Spares starting threads that the limit below would leave idle.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    import numpy as np
    from threadpoolctl import threadpool_limits

    from geokarst.holdout.learners import MODELS
    from geokarst.neurons import Column

    np.empty(30 * 2**20, np.uint8)  # as in a job, so that glibc reuses freed memory
    for learn in MODELS.values():
        learn({"layer": Column(np.arange(2.0))}, np.array([True, False]), 0)
    threadpool_limits(1)
