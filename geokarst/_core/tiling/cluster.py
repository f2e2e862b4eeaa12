"""Run the tiles on a dask.distributed cluster that shares this machine's files."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geokarst import __version__
from geokarst._core.errors import InputError
from geokarst._core.tiling.memory import restore_trimming, reuse_freed_memory

if TYPE_CHECKING:
    from distributed import Client

PATIENCE = 5
"""Seconds to wait for the scheduler to answer."""
WAIT_FOR_WORKERS = 30
LARGEST_BATCH = 8
"""Tiles in one task. Sending a task takes as long as a light step takes on a tile."""


@contextmanager
def connect(address: str, shared: Path) -> Iterator[Executor]:
    """Yield an executor on the cluster, once its workers are seen to reach ``shared``."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs dask.distributed: pip install distributed") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No dask scheduler answers at {address}. Check the address, as in tcp://HOST:8786, "
            "and that `dask scheduler` is running there."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start some.") from None
        _check_workers(client, shared)
        client.run(reuse_freed_memory, on_error="ignore")
        try:
            yield _Cluster(client)
        except (KilledWorker, CancelledError, ConnectionError) as error:
            raise InputError(
                f"The cluster at {address} lost its workers or its scheduler "
                f"({type(error).__name__}). Look in their logs, then run again."
            ) from None
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(restore_trimming, on_error="ignore")


def _check_workers(client: "Client", shared: Path) -> None:
    # A nested function is sent whole, so it also runs on a worker that lacks geokarst.
    def inspect() -> tuple[str | None, bool]:
        from importlib.util import find_spec

        version = __import__("geokarst").__version__ if find_spec("geokarst") else None
        return version, shared.is_dir()

    for worker, (version, sees_folder) in client.run(inspect, on_error="ignore").items():
        if version != __version__:
            raise InputError(f"Worker {worker} lacks geokarst {__version__}. Install it there.")
        if not sees_folder:
            raise InputError(
                f"Worker {worker} cannot see the results folder. Put it and the inputs on a "
                "file system that every worker mounts at the same path."
            )


class _Cluster(Executor):
    """Sends work already pickled, so that the scheduler neither imports nor pickles it again."""

    def __init__(self, client: "Client") -> None:
        self._executor = client.get_executor(pure=False)
        self._threads = max(1, sum(client.nthreads().values()))

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future:
        return self._executor.submit(_run, _pickled(partial(task, *arguments, **options)))

    def map(self, fn: Callable[..., Any], *iterables: Iterable[Any], **_: Any) -> Iterator[Any]:
        calls = [partial(fn, *items) for items in zip(*iterables, strict=True)]
        # Two batches a thread leave room to even out the load.
        size = min(max(1, len(calls) // (2 * self._threads)), LARGEST_BATCH)
        batches = [_pickled(calls[start : start + size]) for start in range(0, len(calls), size)]
        return chain.from_iterable(self._executor.map(_run_batch, batches))


def _pickled(work: object) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(work)


def _run(call: bytes) -> Any:
    return pickle.loads(call)()


def _run_batch(calls: bytes) -> list[Any]:
    return [call() for call in pickle.loads(calls)]
