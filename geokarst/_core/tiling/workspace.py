"""Where work runs and where large intermediate grids wait: threads or a cluster, and a folder."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from geokarst._core import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8
"""Each holds a tile of every layer, so memory grows with their number."""


@dataclass(frozen=True)
class Workspace:
    """Resources for the grid steps.

    Attributes
    ----------
    scratch
        Folder for intermediate grids; by default the system's temporary folder.
    threads
        How many tiles to work on at once; by default one for each core, up to 8.
    cluster
        Runs the tiles in other processes, which must see ``scratch`` and the inputs.
    """

    scratch: Path | None = None
    threads: int | None = None
    cluster: Executor | None = None

    @property
    def workers(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
        return self.threads or min(usable or os.cpu_count() or 1, MOST_THREADS)


_current: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


def current() -> Workspace:
    """Return the workspace in use."""
    return _current.get() or Workspace()


@contextmanager
def using(workspace: Workspace) -> Iterator[None]:
    """Run the steps inside with ``workspace``."""
    token = _current.set(workspace)
    try:
        yield
    finally:
        _current.reset(token)


def locally() -> AbstractContextManager[None]:
    """Run the steps inside on this machine's threads, where sending them would cost more."""
    return using(replace(current(), cluster=None))


def parallel_map(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return ``task(item)`` for each item, in order, computed on the workspace's workers."""
    items = list(items)
    results = []
    with executor(len(items)) as pool:
        for result in pool.map(alone(task), items) if pool else map(task, items):
            results.append(result)
            progress.advance(len(results), len(items))
    return results


@contextmanager
def executor(tasks: float = math.inf) -> Iterator[Executor | None]:
    """Yield the workspace's workers, or None if so many tasks are best run one by one."""
    workspace = current()
    if tasks < 2 or (workspace.cluster is None and workspace.workers < 2):
        yield None
        return
    if workspace.cluster is not None:
        yield workspace.cluster
        return
    pool = ThreadPoolExecutor(workspace.workers)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def alone(task: Callable[..., Result]) -> Callable[..., Result]:
    """Return ``task`` made to keep to its own thread, as every other worker is busy too."""
    scratch = current().scratch

    def run(*arguments: object) -> Result:
        with using(Workspace(scratch, threads=1)):
            return task(*arguments)

    return run
