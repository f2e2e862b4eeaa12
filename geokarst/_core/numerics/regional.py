"""The long wavelengths of a grid of any size, as planes fitted around each place.

Each plane is fitted by least squares with Gaussian weights. Inside a complete grid that is the
Gaussian low-pass. At an edge or beside a gap, a weighted mean would turn every gradient into a
false anomaly; the plane does not. Long wavelengths need few planes, so the cells are first summed
in blocks, and the planes of the four nearest blocks are blended.
"""

from functools import partial

import numpy as np
import xarray as xr

from geokarst._core.crs import ground_spacing
from geokarst._core.grid import Grid, Window
from geokarst._core.numerics.convolution import correlate
from geokarst._core.numerics.kernel import Kernel
from geokarst._core.tiling import scratch, tiles
from geokarst._core.tiling.workspace import parallel_map

BLOCKS_IN_A_WAVELENGTH = 24
"""With so many, summing in blocks changes the gain by under 0.005."""
PLANES_AT_ONCE = (512, 512)
LEVELLING = 1e-8
"""In blocks squared. It leaves a plane level across cells that lie in one line."""

Size = tuple[int, int]


def subtract_regional(layer: xr.DataArray, wavelength: float) -> xr.DataArray:
    """Return a north-up ``layer`` minus the low-pass whose gain is 0.5 at ``wavelength``."""
    dx, dy = ground_spacing(Grid.of(layer))
    height = max(1, int(wavelength / dy / BLOCKS_IN_A_WAVELENGTH))
    width = max(1, int(wavelength / dx / BLOCKS_IN_A_WAVELENGTH))
    # Blocks as large as the grid already give its one plane, so longer wavelengths add nothing.
    if height > layer.shape[0] and width > layer.shape[1]:
        height, width = layer.shape
        kernel = Kernel.from_weights([[1]], (dx, dy))
    else:
        kernel = Kernel.gaussian(wavelength, (dx * width, dy * height))
    shape = -(-layer.shape[0] // height), -(-layer.shape[1] // width)
    fit = partial(_fit_planes, layer.variable, (height, width), kernel)
    planes = scratch.keep_all(fit, shape, [float] * 3, PLANES_AT_ONCE)

    def subtract(block: np.ndarray, window: Window) -> np.ndarray:
        return block - _blend(planes, (height, width), window)

    return tiles.apply(subtract, layer, located=True)


def _fit_planes(
    values: xr.Variable, size: Size, kernel: Kernel, blocks: Window
) -> list[np.ndarray]:
    """Return each block's plane: its level, and its rise for a block down and for one across."""
    rows, columns = (
        slice(span.start - halo, span.stop + halo)
        for span, halo in zip(blocks, kernel.halo, strict=True)
    )
    sums = list(_block_sums(values, size, (rows, columns)))
    for weights in kernel.passes:
        sums = [correlate(term, weights) for term in sums]
    weight, *moments = sums
    y, x, yy, xy, xx, z, yz, xz = (term / np.where(weight > 0, weight, 1) for term in moments)
    yy = yy - y * y + LEVELLING
    xx = xx - x * x + LEVELLING
    xy = xy - x * y
    yz = yz - y * z
    xz = xz - x * z
    determinant = xx * yy - xy * xy
    down = (xx * yz - xy * xz) / determinant
    across = (yy * xz - xy * yz) / determinant
    own_y, own_x = np.indices(weight.shape, sparse=True)
    level = z + down * (own_y + kernel.halo[0] - y) + across * (own_x + kernel.halo[1] - x)
    return [level, down, across]


def _block_sums(values: xr.Variable, size: Size, blocks: Window) -> np.ndarray:
    """Return the sums of 1, y, x, y², xy, x², z, yz and xz over each block's measured cells.

    y and x count blocks from the centre of the first.
    """
    first = [max(span.start * cells, 0) for span, cells in zip(blocks, size, strict=True)]
    shape = [
        min(blocks[axis].stop * size[axis], values.shape[axis]) - first[axis] for axis in (0, 1)
    ]

    def add_up(part: Window) -> tuple[Window, np.ndarray]:
        rows, columns = (np.arange(s.start, s.stop) + at for s, at in zip(part, first, strict=True))
        z = tiles.read(values, (_span(rows), _span(columns))).astype(float)
        measured = np.isfinite(z)
        z[~measured] = 0
        y = (_in_blocks(rows, size[0]) - blocks[0].start)[:, None]
        x = _in_blocks(columns, size[1]) - blocks[1].start
        down, row_starts = np.unique(rows // size[0] - blocks[0].start, return_index=True)
        across, column_starts = np.unique(columns // size[1] - blocks[1].start, return_index=True)
        n, sx, sxx, sz, sxz = (
            np.add.reduceat(term, column_starts, axis=1, dtype=float)
            for term in (measured, measured * x, measured * x**2, z, z * x)
        )
        terms = [n, n * y, sx, n * y**2, sx * y, sxx, sz, sz * y, sxz]
        return (_span(down), _span(across)), np.add.reduceat(terms, row_starts, axis=1)

    sums = np.zeros((9, *(span.stop - span.start for span in blocks)))
    for (rows, columns), part in parallel_map(add_up, tiles.windows(shape)):
        sums[:, rows, columns] += part
    return sums


def _blend(planes: list[xr.Variable], size: Size, window: Window) -> np.ndarray:
    """Return the regional at some cells, from the planes of the blocks around each."""
    y, x = (_in_blocks(np.arange(s.start, s.stop), n) for s, n in zip(window, size, strict=True))
    around_y = _neighbours(y, planes[0].shape[0])
    around_x = _neighbours(x, planes[0].shape[1])
    rows, columns = (_span(np.append(a[0][0], a[1][0])) for a in (around_y, around_x))
    level, down, across = (tiles.read(plane, (rows, columns)) for plane in planes)
    along_rows = rise = regional = np.zeros(())
    for column, share in around_x:
        own = column - columns.start
        along_rows = along_rows + share * (level[:, own] + across[:, own] * (x - column))
        rise = rise + share * down[:, own]
    for row, share in around_y:
        own = row - rows.start
        regional = regional + share[:, None] * (along_rows[own] + rise[own] * (y - row)[:, None])
    return regional


def _neighbours(positions: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the block before and the block after each position, each with its linear weight."""
    before, beyond = np.divmod(np.clip(positions, 0, count - 1), 1)
    before = before.astype(int)
    return [(before, 1 - beyond), (np.minimum(before + 1, count - 1), beyond)]


def _in_blocks(cells: np.ndarray, size: int) -> np.ndarray:
    return (cells + 0.5) / size - 0.5


def _span(indices: np.ndarray) -> slice:
    return slice(int(indices[0]), int(indices[-1]) + 1)
