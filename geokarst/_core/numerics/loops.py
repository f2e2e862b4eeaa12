"""Loops over cells, which numba compiles once there is enough work to repay loading it."""

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

from geokarst._core.compiling import compiled

Loop = TypeVar("Loop", bound=Callable[..., Any])

PLAIN_STEPS = 300_000
"""Python takes so many steps in under half of the time that numba takes to load."""

_steps_taken = 0


def _cells(block: np.ndarray, *_: Any) -> int:
    return block.size


def compiled_when_busy(steps: Callable[..., int] = _cells) -> Callable[[Loop], Loop]:
    """Return a decorator that lets a small survey run a loop as plain Python.

    The loop must give the same bits either way. So it has no ``fastmath``, does not mix float32
    with Python's floats, and calls no other loop.

    Parameters
    ----------
    steps
        Counts the steps of a call from its arguments. By default, the first one's cells.
    """

    def decorate(loop: Loop) -> Loop:
        @cache
        def machine_code() -> Callable[..., Any]:
            return compiled(error_model="numpy")(loop)

        @wraps(loop)
        def run(*arguments: Any) -> Any:
            global _steps_taken
            _steps_taken += steps(*arguments)
            if _steps_taken > PLAIN_STEPS or "numba" in sys.modules:
                return machine_code()(*arguments)
            with np.errstate(all="ignore"):
                return loop(*arguments)

        return cast(Loop, run)

    return decorate
