"""Where work runs and where large intermediate grids wait: threads or a cluster, and a folder."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workspace:
    """Resources for the grid steps.

    Attributes
    ----------
    scratch
        Folder for intermediate grids; by default the system's temporary folder.
    threads
        How many tiles to work on at once; by default one for each core.
    cluster
        Runs the tiles in other processes, which must see ``scratch`` and the inputs.
    """

    scratch: Path | None = None
    threads: int | None = None
    cluster: Executor | None = None

    @property
    def workers(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
        return self.threads or usable or os.cpu_count() or 1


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


def parallel_map(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return ``task(item)`` for each item, in order, computed on the workspace's workers."""
    workspace, items = current(), list(items)

    def alone(item: Item, scratch: Path | None = workspace.scratch) -> Result:
        # Every worker is already busy, so tasks inside a task run in its own thread.
        with using(Workspace(scratch, threads=1)):
            return task(item)

    if workspace.cluster is not None:
        return list(workspace.cluster.map(alone, items))
    if len(items) < 2 or workspace.workers == 1:
        return [task(item) for item in items]
    with ThreadPoolExecutor(workspace.workers) as pool:
        return list(pool.map(alone, items))
