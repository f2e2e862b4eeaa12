"""Keep linear algebra to one thread, whose sums always come in the same order."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limits = ExitStack()
_limited: set[ThreadpoolController] = set()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold the limit, which is the whole process's, until the last thread inside has left.

    It also serves as a decorator. An iterative fit would enlarge the differences in rounding.
    """
    global _users
    with _lock:
        libraries = _libraries(with_scipy="scipy.linalg" in sys.modules)
        if libraries not in _limited:
            _limits.enter_context(libraries.limit(limits=1, user_api="blas"))
            _limited.add(libraries)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()
                _limited.clear()


@cache
def _libraries(*, with_scipy: bool) -> ThreadpoolController:
    """Find the loaded BLAS libraries, which is slow. SciPy brings its own, often after NumPy's."""
    return ThreadpoolController()
