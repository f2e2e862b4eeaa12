"""Smooth a DEM by fitting a plane to the disc around each cell.

On a whole disc that is the mean height. Where an edge or a gap cuts the disc, a mean would turn
every hillside into a false ridge or hollow; the plane does not.
"""

import numpy as np

from geokarst._core.compiling import compiled

QUANTUM = 2.0**-20
"""Heights are summed as whole multiples of this. Integer sums are exact, so neither the datum nor
the place where a chunk starts can change a result."""
BAND = 16
"""Rows fitted together: few enough that their sums stay in the processor's cache."""


@compiled()
def above_plane(block: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return each inner cell's height above its plane.

    Parameters
    ----------
    block
        Heights, with a halo as wide as the disc's radius.
    spans
        For each row of the disc, how many columns it reaches to either side.
    """
    down, across = spans.size // 2, spans.max()
    height, width = block.shape[0] - 2 * down, block.shape[1] - 2 * across
    result = np.empty((height, width))
    running = np.zeros((5, block.shape[1] + 1), np.int64)
    for top in range(0, height, BAND):
        rows = min(BAND, height - top)
        sums = np.zeros((rows, 9, width), np.int64)
        for source in range(top, top + rows + 2 * down):
            _run_along(block[source], running)
            if running[0, -1]:
                for row in range(max(top, source - 2 * down), min(top + rows, source + 1)):
                    span = spans[source - row]
                    y = source - row - down
                    _add_row(sums[row - top], running, across - span, across + span + 1, y)
        for row in range(top, top + rows):
            for column in range(width):
                z = block[row + down, column + across]
                result[row, column] = _solve(sums[row - top, :, column], column + across, z)
    return result


@compiled()
def _run_along(heights: np.ndarray, running: np.ndarray) -> None:
    """Fill in the running sums of 1, x, z, x² and xz over the measured cells of one row."""
    n = sx = sz = sxx = sxz = 0
    for x in range(heights.size):
        if not np.isnan(heights[x]):
            z = round(heights[x] / QUANTUM)
            n, sx, sz, sxx, sxz = n + 1, sx + x, sz + z, sxx + x * x, sxz + x * z
        running[0, x + 1], running[1, x + 1], running[2, x + 1] = n, sx, sz
        running[3, x + 1], running[4, x + 1] = sxx, sxz


@compiled()
def _add_row(sums: np.ndarray, running: np.ndarray, start: int, stop: int, y: int) -> None:
    """Add one row of every disc to the sums of 1, x, z, x², xz, y, xy, yz and y²."""
    for term in range(9):
        factor = 1 if term < 5 else y if term < 8 else y * y
        source = running[0 if term == 8 else term % 5]
        total = sums[term]
        before, through = source[start:], source[stop:]
        for column in range(total.size):
            total[column] += factor * (through[column] - before[column])


@compiled()
def _solve(sums: np.ndarray, column: int, height: float) -> float:
    if np.isnan(height):
        return np.nan
    n, y, yy = sums[0], sums[5], sums[8]
    level = round(height / QUANTUM)
    # Move the origin to this cell while still in integers, where any overflow cancels.
    x, z = sums[1] - n * column, sums[2] - n * level
    xx, xy = sums[3] - column * (sums[1] + x), sums[6] - column * y
    xz, yz = sums[4] - column * sums[2] - level * x, sums[7] - level * y
    mx, my, mz = x / n, y / n, z / n
    # The small term leaves the plane level across cells that lie in one line.
    small = 1e-9 * (xx + yy + 1)
    a, b, c = xx - x * mx + small, xy - x * my, yy - y * my + small
    u, v = xz - x * mz, yz - y * mz
    return QUANTUM * ((mx * (c * u - b * v) + my * (a * v - b * u)) / (a * c - b * b) - mz)
