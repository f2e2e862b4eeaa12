"""Compile kernels with numba, and say why the first run after an install is slow.

numba is slow to import, so this module leaves that until the first kernel is defined.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from geokarst._core import progress

# The watcher belongs to the command's own thread.
_thread = threading.local()


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return ``numba.njit`` for a kernel that releases the GIL and is cached on disk."""
    import numba

    _listen()
    return numba.njit(nogil=True, cache=True, **options)


@contextmanager
def announcing_compiling() -> Iterator[None]:
    """Make the first kernel that is not in the cache a step of its own, inside the block."""
    _thread.announces = True
    try:
        yield
    finally:
        _thread.announces = False


@cache
def _listen() -> None:
    from numba.core import event

    class Notice(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if getattr(_thread, "announces", False):
                _thread.announces = False
                progress.begin("Compiling, which only the first run after an install needs")

        def on_end(self, _: event.Event) -> None:
            """Nothing needs saying."""

    event.register("numba:compile", Notice())
