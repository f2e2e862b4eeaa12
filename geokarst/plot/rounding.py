"""Round numbers for scales, ticks and sheets."""

import math
from collections.abc import Sequence

from matplotlib.ticker import MaxNLocator


def round_ticks(span: tuple[float, float], most: int) -> list[float]:
    """Return round values within a span.

    Examples
    --------
    >>> round_ticks((-12, 27), 4)
    [-10.0, 0.0, 10.0, 20.0]
    """
    low, high = sorted(span)
    slack = 1e-9 * (high - low)
    ticks = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(tick) for tick in ticks if low - slack <= tick <= high + slack]


def round_up(least: float, steps: Sequence[float] = (1, 2, 2.5, 5, 10)) -> float:
    """Return the smallest of ``steps`` times a power of ten that is at least ``least``.

    Examples
    --------
    >>> round_up(430), round_up(0.21), round_up(1000)
    (500.0, 0.25, 1000.0)
    """
    power = 10.0 ** math.floor(math.log10(least))
    return min(step * power for step in steps if step * power >= least)
