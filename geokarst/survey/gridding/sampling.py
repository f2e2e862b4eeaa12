"""The arithmetic of resampling: one value from the source cells under each new cell.

Positions are in source cells, where cell ``i`` covers ``i`` to ``i + 1``. A new cell is a box
around its position. Weighting by area under a box one cell wide is linear interpolation, and
under a wider one an average, so one rule serves each axis whether it gets finer or coarser.
"""

import math

import numpy as np
from numba import njit

from geokarst._core.compiling import compiled
from geokarst._core.limits import MAX_CLASSES

Pair = tuple[float, float]

ROUNDING = 1e-6
"""Of a cell. A position this close to an edge is on it, so that ties always fall one way."""
EVEN = 0.03
"""Readings are an even gradient if they stray from their plane by under this share of their range.
At twice this share, they are not extrapolated at all."""

kernel = compiled(error_model="numpy")
inlined = njit(inline="always", error_model="numpy")


@kernel
def sample(
    block: np.ndarray,
    corner: tuple[int, int],
    rows: np.ndarray,
    columns: np.ndarray,
    box: Pair,
    classes: bool,
) -> np.ndarray:
    """Return the values at some positions, from a block whose first cell is at ``corner``."""
    result = np.full(rows.shape, np.nan, block.dtype)
    tally = np.empty((2, MAX_CLASSES))
    height, width = block.shape
    box = _snap(box[0]), _snap(box[1])
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            row, column = _snap(rows[i, j]) - corner[0], _snap(columns[i, j]) - corner[1]
            if not (-box[0] < row < height + box[0] and -box[1] < column < width + box[1]):
                continue
            r, c = math.floor(row + ROUNDING), math.floor(column + ROUNDING)
            under = block[r, c] if 0 <= r < height and 0 <= c < width else np.nan
            if box[0] == box[1] == 1 and (classes or math.isnan(under)):
                result[i, j] = under
                continue
            # Along an axis that gets no coarser, gaps and classes follow the nearest cell.
            nearest = (r + 0.5 if box[0] == 1 else row, c + 0.5 if box[1] == 1 else column)
            if math.isnan(under):
                _, down, across = _average(block, nearest, box)
                # The readings centre on the middle half of the box if they cover half of it.
                if not (abs(down) <= box[0] / 4 and abs(across) <= box[1] / 4):
                    continue
            if classes:
                result[i, j] = _mode(block, nearest, box, tally)
                continue
            value, down, across = _average(block, (row, column), box)
            if abs(down) + abs(across) > ROUNDING:
                # Beside a gap or an edge the readings lie to one side of the position.
                value = _centred(block, (row, column), box, value, (down, across))
            result[i, j] = value
    return result


@inlined
def _snap(cells: float) -> float:
    """Round to so few bits that sums are exact, and so the same wherever the block starts."""
    return np.rint(cells * 2.0**30) / 2.0**30


@inlined
def _span(centre: float, size: float, cells: int) -> tuple[int, int]:
    start, stop = centre - size / 2 + ROUNDING, centre + size / 2 - ROUNDING
    return max(math.floor(start), 0), min(math.ceil(stop), cells)


@inlined
def _overlap(cell: int, centre: float, size: float) -> float:
    return min(cell + 1.0, centre + size / 2) - max(float(cell), centre - size / 2)


@inlined
def _average(block: np.ndarray, at: Pair, box: Pair) -> tuple[float, float, float]:
    """Return the mean under a box, and how far from ``at`` its readings centre."""
    top, bottom = _span(at[0], box[0], block.shape[0])
    left, right = _span(at[1], box[1], block.shape[1])
    area = total = down = across = 0.0
    for r in range(top, bottom):
        height = _overlap(r, at[0], box[0])
        for c in range(left, right):
            if not math.isnan(block[r, c]):
                weight = height * _overlap(c, at[1], box[1])
                area += weight
                total += weight * block[r, c]
                down += weight * (r + 0.5 - at[0])
                across += weight * (c + 0.5 - at[1])
    return total / area, down / area, across / area


@kernel
def _centred(block: np.ndarray, at: Pair, box: Pair, mean: float, offset: Pair) -> float:
    """Return the value at a position, from the ``mean`` of readings that centre ``offset`` away.

    The gradient of the readings around carries it there, but beyond their range only as far as
    they show an even gradient. Rough readings would otherwise give values never measured.
    """
    top, bottom = _span(at[0], box[0] + 4, block.shape[0])
    left, right = _span(at[1], box[1] + 4, block.shape[1])
    # The number of readings, and the sums of their places and values, and of their products.
    n = y = x = z = yy = xx = xy = yz = xz = zz = 0.0
    low = high = mean
    for r in range(top, bottom):
        for c in range(left, right):
            if not math.isnan(block[r, c]):
                v, u, w = r + 0.5 - at[0], c + 0.5 - at[1], block[r, c] - mean
                n += 1
                y, x, z = y + v, x + u, z + w
                yy, xx, zz = yy + v * v, xx + u * u, zz + w * w
                xy, yz, xz = xy + u * v, yz + v * w, xz + u * w
                low, high = min(low, block[r, c]), max(high, block[r, c])
    if low == high:
        return mean
    yy, xx, xy = yy - y * y / n, xx - x * x / n, xy - x * y / n
    yz, xz, zz = yz - y * z / n, xz - x * z / n, zz - z * z / n
    determinant = xx * yy - xy * xy
    if determinant > 1e-3:
        per_row, per_column = (xx * yz - xy * xz) / determinant, (yy * xz - xy * yz) / determinant
        spare = n - 3
    else:
        # Readings in one line give a gradient along it only.
        per_row, per_column = yz / (xx + yy), xz / (xx + yy)
        spare = n - 2
    value = mean - per_row * offset[0] - per_column * offset[1]
    within = min(max(value, low), high)
    if spare < 1:
        return within
    roughness = math.sqrt(max(zz - per_row * yz - per_column * xz, 0) / spare) / (high - low)
    value = within + (value - within) * min(max(2 - roughness / EVEN, 0), 1)
    # Resistivities and counts fall towards zero, and never through it.
    return max(value, low / 2) if low > 0 and roughness > 1e-4 else value


@kernel
def _mode(block: np.ndarray, at: Pair, box: Pair, tally: np.ndarray) -> float:
    """Return the class that covers most of a box; the lowest code in a tie."""
    top, bottom = _span(at[0], box[0], block.shape[0])
    left, right = _span(at[1], box[1], block.shape[1])
    codes, areas = tally[0], tally[1]
    seen = 0
    for r in range(top, bottom):
        for c in range(left, right):
            if math.isnan(block[r, c]):
                continue
            k = 0
            while k < seen and codes[k] != block[r, c]:
                k += 1
            if k == seen < MAX_CLASSES:
                codes[k] = block[r, c]
                areas[k] = 0.0
                seen += 1
            if k < seen:
                areas[k] += _overlap(r, at[0], box[0]) * _overlap(c, at[1], box[1])
    best = np.nan
    most = 0.0
    for k in range(seen):
        if areas[k] > most + ROUNDING or (areas[k] > most - ROUNDING and codes[k] < best):
            best = codes[k]
            most = areas[k]
    return best
