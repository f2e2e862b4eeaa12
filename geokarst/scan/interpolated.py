"""Tell a grid that was interpolated from one that was read at every node, and thin it.

Between its stations such a grid has no noise, so each kink in it would pass for a shallow void.
"""

import math
from dataclasses import replace

import numpy as np

from geokarst.scan.layers import Layer
from geokarst.scan.stations import FEWEST_READINGS

SMOOTH_BOTH_WAYS = 2.4
SMOOTH_ONE_WAY = 3.0
"""The growth of a grid's roughness from one node to two, beyond which it was interpolated. That
of readings is seldom much over 2, since each has its own error."""
INDEPENDENT = 2.0
"""The growth at about four fifths of the spacing of the stations that a grid was made from."""


def at_station_spacing(layer: Layer) -> Layer:
    """Return a lattice's nodes no closer than its stations were; any other layer as it is."""
    (x, columns), (y, rows) = (np.unique(axis, return_inverse=True) for axis in layer.places.T)
    if min(x.size, y.size) < 2 or x.size * y.size > 4 * len(layer):
        return layer
    values = np.full((y.size, x.size), np.nan)
    values[rows, columns] = layer.values
    lines = [one[:: 1 + len(one) // 100] for one in (values, values.T)]
    growths = [_growth(one, 1) for one in lines]
    smooth = min(growths) > SMOOTH_BOTH_WAYS or max(growths) > SMOOTH_ONE_WAY
    (first_column, across), (first_row, down) = (_stride(one, smooth=smooth) for one in lines)
    if across * down == 1:
        return layer
    kept = ((columns - first_column) % across == 0) & ((rows - first_row) % down == 0)
    size = across * float(np.median(np.diff(x))), down * float(np.median(np.diff(y)))
    return replace(layer.take(np.flatnonzero(kept)), cell=layer.cell and size, spacing=min(size))


def _stride(lines: np.ndarray, *, smooth: bool) -> tuple[int, int]:
    """Return a column to keep, and how many columns there are from one station to the next."""
    most = max(1, lines.shape[1] // FEWEST_READINGS)
    changes = np.abs(np.diff(lines))
    changed = (changes > 0).sum(axis=0)
    compared = np.isfinite(changes).sum(axis=0)
    edges = np.flatnonzero(changed)
    if edges.size > 2 and 2 * changed.sum() > compared[edges].sum():
        # Runs of equal columns are copies of the nearest station, which lies in their middle.
        run = min(round(np.median(np.diff(edges))), most)
        if run > 1:
            return int(edges[0]) + 1 + run // 2, run
    step = 1
    while smooth and _growth(lines, step) > INDEPENDENT:
        step += 1 + step // 10
    step = min(round(1.25 * step), most)
    return step // 2, step


def _growth(lines: np.ndarray, step: int) -> float:
    """Return how many times rougher some lines are over twice a step, or 0 if they cannot tell.

    Examples
    --------
    The third differences of a cubic grow as the cube of the step:

    >>> _growth(np.arange(9.0)[None] ** 3, 1)
    8.0
    """
    growth = _roughness(lines, 2 * step) / (_roughness(lines, step) or math.nan)
    return growth if math.isfinite(growth) else 0.0


def _roughness(lines: np.ndarray, step: int) -> float:
    """Return the mean size of the third differences, which a broad anomaly hardly raises."""
    for _ in range(3):
        lines = lines[:, step:] - lines[:, :-step]
    known = lines[np.isfinite(lines)]
    return float(np.abs(known).mean()) if known.size else math.nan
