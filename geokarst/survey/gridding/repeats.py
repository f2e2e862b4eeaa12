"""Merge repeat readings, and say how well they agree."""

from dataclasses import dataclass

import numpy as np

from geokarst.fuzzify import ACCEPTANCE


@dataclass(frozen=True)
class Repeats:
    """How well the readings agree at the stations that were read more than once.

    A station's disagreement is the range of its readings over their mean magnitude.

    Attributes
    ----------
    stations
        How many were read more than once.
    disagreement
        The median over those stations, as a fraction.
    failing
        How many of them disagree by more than 5%.
    percent, absolute
        The tolerance that covers 95% of them, as a percentage and in the readings' units.
    """

    stations: int
    disagreement: float
    failing: int
    percent: float
    absolute: float

    def __str__(self) -> str:
        verdict = f"{self.stations:,} repeated, {self.failing or 'none'} over {ACCEPTANCE:.0%}"
        # Rows that were only copied say nothing about the instrument.
        advice = f"; suggests {self.percent:.3g}% or ±{self.absolute:.3g}" if self.absolute else ""
        return verdict + advice


def merge(
    x: np.ndarray, y: np.ndarray, value: np.ndarray, *, classes: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Repeats | None]:
    """Return each place once, sorted, with its mean reading or commonest class.

    Ties go to the lowest class. The result does not depend on the order of the readings.

    Examples
    --------
    >>> *_, value, repeats = merge(np.array([5, 0, 5]), np.zeros(3), np.array([104.0, 7.0, 96.0]))
    >>> value.tolist(), str(repeats)
    ([7.0, 100.0], '1 repeated, 1 over 5%; suggests 8% or ±8')
    """
    order = by_place(x, y, value)
    x, y, value = x[order], y[order], value[order]
    moved = np.r_[True, (np.diff(x) != 0) | (np.diff(y) != 0)]
    if moved.all():
        return x, y, value, None
    first = np.flatnonzero(moved)
    place = np.cumsum(moved) - 1
    if classes:
        runs = np.flatnonzero(moved | np.r_[True, np.diff(value) != 0])
        runs = runs[np.lexsort((-np.diff(runs, append=value.size), place[runs]))]
        winners = runs[np.diff(place[runs], prepend=-1) > 0]
        return x[first], y[first], value[winners], None
    count = np.bincount(place)
    lowest = value[first]
    # Counting from the lowest keeps the mean of equal readings exact.
    mean = lowest + np.bincount(place, value - lowest[place]) / count
    spread = value[first + count - 1] - lowest
    size = np.bincount(place, abs(value)) / count
    return x[first], y[first], mean, _compare(spread[count > 1], size[count > 1])


def by_place(x: np.ndarray, y: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Return the order of the readings by x, then y, then value, in a third of lexsort's time."""
    order = np.argsort(x)
    places = x[order] + 1j * y[order]
    # A merge sort has little left to do, once x is in order.
    within = np.argsort(places, kind="stable")
    order = order[within]
    places = places[within]
    same = places[1:] == places[:-1]
    is_repeated = np.r_[same, False] | np.r_[False, same]
    repeated = order[is_repeated]
    order[is_repeated] = repeated[np.lexsort((value[repeated], y[repeated], x[repeated]))]
    return order


def _compare(spread: np.ndarray, size: np.ndarray) -> Repeats:
    relative = spread / np.where(size > 0, size, 1)
    return Repeats(
        stations=spread.size,
        disagreement=float(np.median(relative)),
        # Exactly 5% passes, however it rounds.
        failing=int(np.count_nonzero(relative > ACCEPTANCE + 1e-12)),
        percent=100 * float(np.quantile(relative, 0.95, method="inverted_cdf")),
        absolute=float(np.quantile(spread, 0.95, method="inverted_cdf")),
    )
