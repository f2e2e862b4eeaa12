"""A second process, for work that is nearly all Python and so cannot be shared between threads.

The first process never waits for the second: it does whatever it finds undone. So a second
process that is slow, fails or is killed changes no result. A ``multiprocessing.Pool`` would hang
at its end if its worker had been killed, as ``timeout`` does to a whole group of processes.
"""

import multiprocessing
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Connection
from typing import Any

from geokarst._core.tiling.workspace import Item, Result, Workspace

_send: ContextVar[Callable[..., Future] | None] = ContextVar("send", default=None)


@contextmanager
def second_process(
    get_ready: Callable[[], None], threads: int | None = None, scheduler: str | None = None
) -> Iterator[None]:
    """Keep a second process inside the block, unless there is one thread or a cluster.

    It imports the main module again, so only the command line may ask for it.

    Parameters
    ----------
    get_ready
        What it does first, such as its imports.
    scheduler
        The address of a cluster that would do the same work.
    """
    if scheduler is not None or Workspace(threads=threads).workers < 2:
        yield
        return
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, get_ready), daemon=True)
    with theirs:
        process.start()

    def ask(task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        ours.send((task, items))
        return ours.recv()

    with ours, ThreadPoolExecutor(1) as messenger:
        token = _send.set(lambda task, items: messenger.submit(ask, task, items))
        try:
            yield
        finally:
            _send.reset(token)
            messenger.shutdown(wait=False, cancel_futures=True)
            process.kill()
            process.join()


def is_running() -> bool:
    """Return whether there is a second process."""
    return _send.get() is not None


def offer(
    task: Callable[[Item], Result], items: Sequence[Item], batch: int = 1
) -> Callable[[int], Result]:
    """Have the second process, if there is one, work back from the last item.

    Parameters
    ----------
    batch
        Items in one message. The first process is busy, and slow to send the next.

    Returns
    -------
    A function of an item's index that gives ``task(item)``, and computes it if need be.
    """
    send = _send.get()
    starts = reversed(range(0, len(items), batch))
    sent = {start: send(task, items[start : start + batch]) for start in starts} if send else {}

    def result_of(index: int) -> Result:
        asked = sent.get(index - index % batch)
        # A message that has not gone yet is taken back.
        if asked and not asked.cancel() and asked.done() and not asked.exception():
            return asked.result()[index % batch]
        return task(items[index])

    return result_of


def _serve(connection: Connection, get_ready: Callable[[], None]) -> None:
    """Answer until the first process is gone. After an error, leave it to meet that itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process ends this one
    warnings.simplefilter("ignore")
    with connection, suppress(Exception):
        get_ready()
        while True:
            task, items = connection.recv()
            connection.send([task(item) for item in items])
