"""What a grid of any size holds: exact statistics, a fixed sample and a small overview."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from geokarst._core.grid import Grid, Window, north_up
from geokarst._core.tiling import tiles
from geokarst._core.tiling.workspace import locally, parallel_map

SAMPLE = 100_000
WORTH_SENDING = 50
"""A cluster makes an overview only if it sends back under one cell in so many."""


@dataclass(frozen=True)
class Summary:
    """Statistics of the measured cells; NaN if there are none."""

    count: int
    minimum: float
    maximum: float
    mean: float
    deviation: float

    @classmethod
    def of_block(cls, block: np.ndarray) -> "Summary":
        low = np.fmin.reduce(block, axis=None)
        if math.isnan(low):
            return EMPTY
        high = np.fmax.reduce(block, axis=None)
        count = block.size - int(np.count_nonzero(np.isnan(block)))
        # Gaps take the lowest value, and so add nothing to sums that are measured from it.
        above = np.subtract(np.fmax(block, low), low, dtype=float).ravel()
        mean = float(np.einsum("i->", above)) / count
        variance = float(np.einsum("i,i", above, above)) / count - mean**2
        return cls(count, float(low), float(high), float(low) + mean, math.sqrt(max(variance, 0)))

    def __add__(self, other: "Summary") -> "Summary":
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        share = other.count / count
        step = other.mean - self.mean
        within = (1 - share) * self.deviation**2 + share * other.deviation**2
        return Summary(
            count,
            min(self.minimum, other.minimum),
            max(self.maximum, other.maximum),
            self.mean + share * step,
            math.sqrt(within + share * (1 - share) * step * step),
        )


EMPTY = Summary(0, math.nan, math.nan, math.nan, math.nan)


def summarise(layer: tiles.Values) -> Summary:
    """Return the exact statistics of a grid."""
    return sum(tiles.scan(lambda _, block: Summary.of_block(block), layer), EMPTY)


def sample(
    layer: tiles.Values,
    size: int = SAMPLE,
    *,
    where: Callable[[np.ndarray], np.ndarray] = np.isfinite,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and values of ``size`` measured cells, or of all if fewer.

    Every cell that ``where`` accepts has the same chance, and a seed always gives one sample.
    """
    counts = tiles.scan(lambda _, block: np.count_nonzero(where(block)), layer)
    total = sum(counts)
    ends = np.cumsum(counts)
    chosen = np.random.default_rng(seed).choice(total, min(size, total), replace=False)
    chosen.sort()
    ranks = map(np.subtract, np.split(chosen, np.searchsorted(chosen, ends[:-1])), ends - counts)
    variable = tiles.variable_of(layer)

    def pick(tile: tuple[Window, np.ndarray]) -> tuple[np.ndarray, ...]:
        window, wanted = tile
        block = tiles.read(variable, window)
        rows, columns = np.divmod(np.flatnonzero(where(block))[wanted], block.shape[1])
        return rows + window[0].start, columns + window[1].start, block[rows, columns].astype(float)

    parts = parallel_map(pick, zip(tiles.windows(layer.shape), ranks, strict=True))
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    return rows, columns, values


def overview(layer: xr.DataArray, *, side: int = 1000, peaks: bool = False) -> xr.DataArray:
    """Return ``layer`` in memory and north-up, with at most ``side`` cells a side.

    Each coarse cell takes the value at its middle, so no class is invented; or with ``peaks``
    its largest value, so that small features stay visible.
    """
    layer = north_up(layer)
    grid = Grid.of(layer)
    down, across = (math.ceil(size / side) for size in grid.shape)
    shape = math.ceil(grid.shape[0] / down), math.ceil(grid.shape[1] / across)
    variable = layer.variable

    def shrink(window: Window) -> np.ndarray:
        rows, columns = window
        block = tiles.read(
            variable,
            (
                slice(rows.start * down, rows.stop * down),
                slice(columns.start * across, columns.stop * across),
            ),
        )
        if not peaks:
            return block[(down - 1) // 2 :: down, (across - 1) // 2 :: across].copy()
        block = np.fmax.reduce(block.reshape(-1, down, block.shape[1]), axis=1)
        return np.fmax.reduce([block[:, start::across] for start in range(across)])

    height, width = tiles.tile_shape(grid.shape)
    parts = tiles.windows(shape, (max(1, height // down), max(1, width // across)))
    result = np.empty(shape, tiles.float_type(layer.dtype))
    with locally() if down * across < WORTH_SENDING else nullcontext():
        for window, block in zip(parts, parallel_map(shrink, parts), strict=True):
            result[window] = block
    coarse = replace(grid, dx=grid.dx * across, dy=grid.dy * down, shape=shape)
    return coarse.wrap(result, attrs=layer.attrs).rename(layer.name)
