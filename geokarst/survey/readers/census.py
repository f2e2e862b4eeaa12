"""The lowest and highest values of a grid of any size, and where a value lies in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from geokarst._core.grid import Window
from geokarst._core.tiling import tiles

HUGE = 1e29
"""No reading is this large, whereas 1e30, −1e32, 1.70141e38 and ±3.4e38 are all dummies."""
EXTREMES = 64
SAMPLE = 4096
"""Cells of each tile, at most."""
SMALLEST_TILE = 5
"""Cells across. A smaller rectangle can be the water in a cenote."""


@dataclass(frozen=True)
class Census:
    """What some cells hold.

    Attributes
    ----------
    values, counts
        The 64 lowest and the 64 highest different values, rising, and how often each occurs.
    sample
        Evenly chosen cells, which show where most values lie.
    huge
        How many cells are huge or infinite. They are left out of the rest.
    """

    values: np.ndarray
    counts: np.ndarray
    sample: np.ndarray
    huge: int

    @classmethod
    def of(cls, block: np.ndarray) -> Self:
        cells = block.ravel()
        sample = cells[:: cells.size // SAMPLE | 1]
        sample = sample[np.abs(sample) < HUGE]
        # Only the cells beyond the sample's own extremes need to be sorted.
        seen = np.unique(sample)
        low, high = seen[[EXTREMES, -EXTREMES]] if seen.size > 2 * EXTREMES else (0, 0)
        values, counts = np.unique(cells[(cells <= low) | (cells >= high)], return_counts=True)
        is_huge = np.abs(values) >= HUGE
        extremes = _ends(values[~is_huge]).astype(float), _ends(counts[~is_huge])
        return cls(*extremes, sample.copy(), int(counts[is_huge].sum()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        values, which = np.unique(
            np.concatenate([part.values for part in parts]), return_inverse=True
        )
        counts = np.bincount(which, np.concatenate([part.counts for part in parts])).astype(int)
        step = len(parts) // 64 | 1
        sample = np.concatenate([part.sample[::step] for part in parts])
        return cls(_ends(values), _ends(counts), sample, sum(part.huge for part in parts))


@dataclass(frozen=True)
class Patch:
    """The cells that hold one value.

    Attributes
    ----------
    is_broad
        They cover an area, as water does, and are not lines or specks.
    is_tile
        They fill a rectangle that has a corner inside the grid, too large to be so by chance.
    is_collar
        They hold all four corners of the grid, as they do around one that was clipped or turned.
    """

    is_broad: bool
    is_tile: bool
    is_collar: bool

    @classmethod
    def of(cls, grid: xr.Variable, value: float) -> Self:
        def measure(window: Window, block: np.ndarray) -> list[tuple[int, ...]]:
            same = block == value
            if not same.any():
                return []
            squares = same[1:, 1:] & same[1:, :-1] & same[:-1, 1:] & same[:-1, :-1]
            rows = np.flatnonzero(same.any(axis=1)) + window[0].start
            columns = np.flatnonzero(same.any(axis=0)) + window[1].start
            return [(same.sum(), squares.sum(), rows[0], rows[-1], columns[0], columns[-1])]

        parts = np.array([row for part in tiles.scan(measure, grid) for row in part])
        cells, squares = parts[:, :2].sum(axis=0)
        height = np.ptp(parts[:, 2:4]) + 1
        width = np.ptp(parts[:, 4:]) + 1
        has_corner = height < grid.shape[0] and width < grid.shape[1]
        is_tile = has_corner and cells == height * width and min(height, width) >= SMALLEST_TILE
        last_row, last_column = np.subtract(grid.shape, 1)
        corners = np.array([[0, 0, last_row, last_row], [0, last_column, 0, last_column]])
        is_collar = bool((tiles.gather([grid], *corners)[0] == value).all())
        return cls(4 * squares >= cells, is_tile, is_collar)


def _ends(rising: np.ndarray) -> np.ndarray:
    return np.delete(rising, np.s_[EXTREMES:-EXTREMES])
