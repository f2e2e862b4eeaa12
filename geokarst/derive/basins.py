"""The arithmetic of filling hollows: basins, the passes between them, and their water levels.

Each cell drains to its lowest neighbour, so to a pit, and the cells of one pit are a basin. Water
stands in a basin at the height of the highest pass on its lowest way out. That way starts over
the basin's own lowest pass, so basins can be joined across those passes, round after round, as in
Borůvka's spanning tree. Nothing is sorted, and the time grows in step with the number of cells.
"""

import numpy as np

from geokarst._core.compiling import compiled

OUTSIDE = 0
"""The basin of the gaps, and of all that drains into them or off the grid."""
RECENT = 4096
"""Pairs of basins whose pass is remembered, so that a long divide is listed only once."""

Passes = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The basin on one side of each pass, that on the other, and its height."""

kernel = compiled()


def find_basins(z: np.ndarray) -> tuple[np.ndarray, int]:
    """Return each cell's basin, and how many there are.

    ``z`` is −inf in gaps, and has a rim of one cell that counts as outside.
    """
    # A cell holds the index of one further downhill or, once that is known, −1 − its basin.
    basins = np.full(z.shape, -1 - OUTSIDE, np.int32)
    _point_downhill(z, basins)
    count = _descend(basins.ravel())
    return np.invert(basins, out=basins), count


@kernel
def _descend(cells: np.ndarray) -> int:
    """Number the pits, and pass each one's number up to its cells. Two sweeps reach most."""
    count = 1
    for cell in range(cells.size):
        below = cells[cell]
        if below == cell:
            cells[cell] = -1 - count
            count += 1
        else:
            cells[cell] = cells[np.uint32(below) if 0 <= below < cell else np.uint32(cell)]
    for cell in range(cells.size - 1, -1, -1):
        below = cells[cell]
        cells[cell] = cells[np.uint32(below) if below >= 0 else np.uint32(cell)]
    for cell in range(cells.size):
        below = cells[cell]
        below = cells[np.uint32(below) if below >= 0 else np.uint32(cell)]
        if below >= 0:
            _follow(cells, cell)
        else:
            cells[cell] = below
    return count


@kernel
def _point_downhill(z: np.ndarray, below: np.ndarray) -> None:
    """Give each cell the index of the lowest of its nine; the first in a tie, so flats drain."""
    width = z.shape[1]
    for i in range(z.shape[0] - 2):
        for j in range(width - 2):
            lowest = z[i, j]
            step = 0
            for down in range(3):
                for across in range(3):
                    is_lower = z[i + down, j + across] < lowest
                    step = down * width + across if is_lower else step
                    lowest = z[i + down, j + across] if is_lower else lowest
            below[i + 1, j + 1] = i * width + j + step if lowest > -np.inf else -1 - OUTSIDE


@kernel
def _follow(links: np.ndarray, start: int) -> None:
    """Give the negative number at the end of a chain of links to all that are on it."""
    end = links[start]
    while end >= 0:
        end = links[end]
    while links[start] >= 0:
        after = links[start]
        links[start] = end
        start = after


def find_passes(z: np.ndarray, basins: np.ndarray) -> Passes:
    """Return the passes between neighbouring basins. The lowest of each pair's is among them."""
    one, other = np.empty((2, 4 * z.size), np.int32)
    heights = np.empty(4 * z.size, z.dtype)
    # The first pass is a dummy, which the pairs that were never seen point to.
    one[0] = other[0] = OUTSIDE
    heights[0] = np.inf
    recent = np.zeros(RECENT, np.int32)
    crossing = np.zeros((4, z.shape[1]), np.uint8)
    found = np.empty(z.shape[1] + 1, np.uint32)
    count = _list_passes(z, basins, (one, other, heights), recent, crossing, found)
    return one[1:count], other[1:count], heights[1:count]


@kernel
def _list_passes(
    z: np.ndarray,
    basins: np.ndarray,
    passes: Passes,
    recent: np.ndarray,
    crossing: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fill in ``passes``, and return how many there are. The last three are working space."""
    one, other, heights = passes
    height, width = z.shape
    cells = basins.reshape(z.size)
    ground = z.reshape(z.size)
    count = 1
    for i in range(1, height - 1):
        _mark_divides(z[i], z[i + 1], basins[i], basins[i + 1], crossing)
        for way, (start, end) in enumerate(((0, 1), (0, width), (0, width + 1), (1, width))):
            marked = crossing[way]
            listed = np.uint32(0)
            for j in range(width - 1):
                found[listed] = i * width + j
                listed = np.uint32(listed + marked[j])
            for k in range(listed):
                here, there = found[k] + np.uint32(start), found[k] + np.uint32(end)
                a, b = min(cells[here], cells[there]), max(cells[here], cells[there])
                top = max(ground[here], ground[there])
                slot = np.uint32((a * 61 + b) & (RECENT - 1))
                known = np.uint32(recent[slot])
                one[count], other[count], heights[count] = a, b, top
                is_new = (one[known] != a) | (other[known] != b)
                own = np.uint32(count) if is_new else known
                heights[own] = min(heights[own], top)
                recent[slot] = own
                count += is_new
    return count


@kernel
def _mark_divides(
    z: np.ndarray, z_south: np.ndarray, row: np.ndarray, south: np.ndarray, crossing: np.ndarray
) -> None:
    """Mark the steps east, south, south-east and south-west that leave a basin.

    A diagonal step counts only where it is lower than both ways round it.
    """
    east, down, falling, rising = crossing[0], crossing[1], crossing[2], crossing[3]
    for j in range(z.size - 1):
        east[j] = row[j] != row[j + 1]
    for j in range(z.size - 1):
        down[j] = row[j] != south[j]
    for j in range(z.size - 1):
        is_lower = max(z[j], z_south[j + 1]) < min(z[j + 1], z_south[j])
        falling[j] = is_lower & (row[j] != south[j + 1])
    for j in range(z.size - 1):
        is_lower = max(z[j + 1], z_south[j]) < min(z[j], z_south[j + 1])
        rising[j] = is_lower & (row[j + 1] != south[j])


def drain(passes: Passes, is_outlet: np.ndarray) -> tuple[np.ndarray, np.ndarray, Passes]:
    """Return each basin's outlet, its water level on the way there, and the outlets' passes.

    The outlets are numbered in their order. ``passes`` is overwritten, and must join every basin
    to some outlet.
    """
    fixed = np.flatnonzero(is_outlet)
    outlets = fixed.size
    count = is_outlet.size
    rounds: list[tuple[np.ndarray, np.ndarray]] = []
    while not rounds or count > outlets:
        level = np.full(count, np.inf, passes[2].dtype)
        group = np.zeros(count, np.int32)
        _find_lowest(passes, group, level)
        group[fixed] = ~np.arange(outlets)
        level[fixed] = -np.inf
        count = _join(group, outlets)
        rounds.append((np.invert(group, out=group), level))
        kept = _between_groups(passes, group)
        passes = passes[0][:kept], passes[1][:kept], passes[2][:kept]
        fixed = np.arange(outlets)
    outlet, water = rounds.pop()
    for group, level in reversed(rounds):
        water = np.maximum(level, water.take(group), out=level)
        outlet = outlet.take(group)
    return outlet, water, passes


@kernel
def _find_lowest(passes: Passes, toward: np.ndarray, level: np.ndarray) -> None:
    """Give each basin the one across its lowest pass, and that pass's height.

    The first of equal passes counts, so that basins can choose each other only in pairs.
    """
    one, other, heights = passes
    for k in range(one.size):
        a, b = np.uint32(one[k]), np.uint32(other[k])
        toward[a] = other[k] if heights[k] < level[a] else toward[a]
        toward[b] = one[k] if heights[k] < level[b] else toward[b]
        level[a] = min(level[a], heights[k])
        level[b] = min(level[b], heights[k])


@kernel
def _join(toward: np.ndarray, count: int) -> int:
    """Give each basin −1 − the group that it spills into, and return the number of groups.

    The first ``count`` groups are there already. Two basins that choose each other start another.
    """
    for basin in range(toward.size):
        if toward[basin] >= 0 and toward[toward[basin]] == basin:
            toward[basin] = -1 - count
            count += 1
    for basin in range(toward.size):
        _follow(toward, basin)
    return count


@kernel
def _between_groups(passes: Passes, group: np.ndarray) -> int:
    """Move the passes that part two groups to the front, and return how many there are."""
    one, other, heights = passes
    kept = 0
    for k in range(one.size):
        a, b = group[np.uint32(one[k])], group[np.uint32(other[k])]
        one[kept], other[kept], heights[kept] = a, b, heights[k]
        kept += (a != b) & (heights[k] < np.inf)
    return kept


@kernel
def flood(
    z: np.ndarray,
    basins: np.ndarray,
    water: np.ndarray,
    outlet: np.ndarray,
    filled: np.ndarray,
    outlets: np.ndarray,
) -> None:
    """Give the first cells inside the rim their ``filled`` heights and their ``outlets``."""
    for i in range(filled.shape[0]):
        for j in range(filled.shape[1]):
            basin = np.uint32(basins[i + 1, j + 1])
            filled[i, j] = max(z[i + 1, j + 1], water[basin])
            outlets[i, j] = outlet[basin]


@kernel
def measure_depth(
    z: np.ndarray, filled: np.ndarray, outlets: np.ndarray, water: np.ndarray, result: np.ndarray
) -> None:
    """Give each cell its depth below the higher of its tile's water and its outlet's."""
    for i in range(z.shape[0]):
        for j in range(z.shape[1]):
            depth = max(filled[i, j], water[outlets[i, j]]) - z[i, j]
            result[i, j] = depth if abs(z[i, j]) < np.inf else np.nan
