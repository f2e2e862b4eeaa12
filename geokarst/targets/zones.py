"""Split the high ground of a score map into its distinct highs."""

import numpy as np

from geokarst._core.numerics.convolution import within_reach
from geokarst._core.numerics.loops import compiled_when_busy

LOWEST = 0.5
"""Below this, a cell is more like the background than like cave."""
BEST_SHARE = 0.15
SADDLE = 0.25
LARGEST_SHARE = 0.02
LARGEST_CELLS = 50
"""A zone over both of these is too large to be one target."""
FLAT = 0.02
"""A peak that stands less than this above its zone's median is no reason to split the zone."""
BEYOND = 0.25
"""A zone continues a known cave if this share of it lies beyond the filter's reach from it."""


def label_zones(
    scores: np.ndarray,
    ordinary: np.ndarray,
    near: np.ndarray | bool = False,
    *,
    lowest: float = LOWEST,
    ridge: np.ndarray | None = None,
) -> np.ndarray:
    """Return a number above 0 for the cells of each distinct high, and 0 elsewhere.

    The floor is the score that the best 15% of the ``ordinary`` cells reach, or ``lowest``.
    Two highs are distinct if the way between them dips below the lower peak by a quarter of the
    span from the floor to the highest score. Each keeps the cells around its peak that score
    nearer to it than to the floor, or within such a dip of it. A zone that is too large is
    split again in the same way, with its median as the floor, unless its top is flat. If that
    leaves mostly the cells ``near`` known cave, the part beyond them is zoned by itself. A zone
    away from known cave is one passage, and stays whole, if it is nowhere wider than twice
    ``ridge``, in rows and columns.

    Examples
    --------
    >>> scores = np.array([[0.9, 0.85, 0.88, 0.55, 0.8, 0.75] + [0.1] * 50])
    >>> label_zones(scores, scores > 0)[0, :7].tolist()
    [1, 1, 1, 0, 5, 5, 0]
    """
    zones = np.zeros(scores.shape, np.int32)
    usual = scores[ordinary & np.isfinite(scores)]
    if usual.size == 0:
        return zones
    middle, best = np.quantile(usual, [0.5, 1 - BEST_SHARE])
    floor = max(best, lowest)
    largest = max(LARGEST_SHARE * usual.size, LARGEST_CELLS)
    # On a map that is mostly one value, that value is no high.
    cells = np.flatnonzero((scores >= floor) & (scores > middle))
    cells = cells[np.argsort(-scores.ravel()[cells], kind="stable")]
    near = np.broadcast_to(near, scores.shape).ravel()
    waiting = [(cells, floor)] if cells.size else []
    while waiting:
        cells, floor = waiting.pop()
        cells, summits = _highs(scores, cells, floor)
        zones.ravel()[cells] = summits + 1
        found, sizes = np.unique(summits, return_counts=True)
        for members in (cells[summits == summit] for summit in found[sizes > largest]):
            levels = scores.ravel()[members]
            median = levels[levels.size // 2]
            is_passage = not near[members].any() and _is_narrow(members, scores.shape, ridge)
            if levels[0] - median >= FLAT and not is_passage:
                zones.ravel()[members] = 0
                top = levels > median
                beyond = ~near[members]
                # Known cave scores highest, and must not hide the ridge that runs on from it.
                if beyond.any() and beyond[top].mean() < BEYOND:
                    waiting.append((members[beyond], floor))
                    top &= ~beyond
                waiting += [(members[top], median)] if top.any() else []
    return zones


def _is_narrow(cells: np.ndarray, shape: tuple[int, ...], ridge: np.ndarray | None) -> bool:
    """Return whether no box that reaches ``ridge`` rows and columns each way fits in a zone."""
    if ridge is None:
        return False
    rows, columns = (axis - axis.min() for axis in np.unravel_index(cells, shape))
    outside = np.ones((rows.max() + 1, columns.max() + 1), bool)
    outside[rows, columns] = False
    return bool((2 * ridge >= outside.shape).any() or within_reach(outside, tuple(ridge)).all())


def _highs(scores: np.ndarray, cells: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Return those of ``cells``, in falling order, that belong to a high, and their summits."""
    levels = scores.ravel()[cells].astype(float)
    dip = SADDLE * (levels[0] - floor)
    places = _flood(cells, levels, np.zeros_like(cells), dip, *scores.shape)
    kept = levels >= np.minimum((levels[places] + floor) / 2, levels[places] - dip)
    summits = cells[places[kept]]
    cells = cells[kept]
    levels = levels[kept]
    # Trimming can leave islands, whose own highest cell is not the summit.
    joined = cells[_flood(cells, levels, summits, np.inf, *scores.shape)] == summits
    return cells[joined], summits[joined]


@compiled_when_busy(steps=lambda cells, *_: 20 * cells.size)
def _flood(
    cells: np.ndarray, levels: np.ndarray, groups: np.ndarray, dip: float, rows: int, columns: int
) -> np.ndarray:
    """Return, for cells in falling order, the place in that order of each one's summit.

    A cell follows its highest neighbour in its own group, and joins two summits if the lower
    stands no more than ``dip`` above it.
    """
    count = cells.size
    place = np.full(rows * columns, count, np.int32)
    above = np.arange(count)
    for i in range(count):
        row, column = divmod(cells[i], columns)
        steepest = highest = i
        for joining in (False, True):
            for near_row in range(max(row - 1, 0), min(row + 2, rows)):
                for near_column in range(max(column - 1, 0), min(column + 2, columns)):
                    other = summit = place[near_row * columns + near_column]
                    if other == count or groups[other] != groups[i]:
                        continue
                    while above[summit] != summit:
                        above[summit] = above[above[summit]]
                        summit = above[summit]
                    steepest = min(steepest, other)
                    highest = min(highest, summit)
                    if joining and levels[summit] - levels[i] <= dip:
                        above[summit] = highest
        above[i] = steepest
        place[cells[i]] = i
    for i in range(count):
        above[i] = above[above[i]]
    return above
