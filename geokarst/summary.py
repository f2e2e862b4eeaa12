"""What a grid of any size holds: exact statistics, a fixed sample and a small overview."""

import math
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from geokarst import tiles
from geokarst.grid import Grid, Window, north_up
from geokarst.workspace import parallel_map

SAMPLE = 100_000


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
        values = block[np.isfinite(block)]
        if values.size == 0:
            return EMPTY
        mean = values.mean(dtype=float)
        deviation = math.sqrt(np.square(values - mean).mean())
        return cls(values.size, float(values.min()), float(values.max()), float(mean), deviation)

    def __add__(self, other: "Summary") -> "Summary":
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        share, step = other.count / count, other.mean - self.mean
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


def sample(layer: tiles.Values, size: int = SAMPLE) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and values of about ``size`` measured cells, or of all if fewer.

    Every measured cell has the same chance, and one grid always gives the same sample.
    """
    measured = sum(tiles.scan(lambda _, block: np.count_nonzero(np.isfinite(block)), layer))
    share = min(1.0, size / max(measured, 1))

    def pick(window: Window, block: np.ndarray) -> tuple[np.ndarray, ...]:
        top, left = window[0].start, window[1].start
        if share == 1:
            cells = np.flatnonzero(np.isfinite(block))
        else:
            random = np.random.default_rng([top, left])
            cells = np.sort(random.choice(block.size, math.ceil(share * block.size), replace=False))
        rows, columns = np.divmod(cells, block.shape[1])
        values = block[rows, columns]
        kept = np.isfinite(values)
        return rows[kept] + top, columns[kept] + left, values[kept].astype(float)

    rows, columns, values = map(np.concatenate, zip(*tiles.scan(pick, layer), strict=True))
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
    for window, block in zip(parts, parallel_map(shrink, parts), strict=True):
        result[window] = block
    coarse = replace(grid, dx=grid.dx * across, dy=grid.dy * down, shape=shape)
    return coarse.wrap(result, attrs=layer.attrs).rename(layer.name)
