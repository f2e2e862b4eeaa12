"""The exact distance from each cell's centre to the nearest of some points and lines."""

import numpy as np
import shapely
from numba import njit

from geokarst._core.compiling import compiled
from geokarst._core.grid import Grid, Window

BLOCK = 8
"""Blocks of cells are quartered down to this side, and then measured cell by cell."""


def segments_of(parts: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the straight pieces of points, lines and the rings of polygons.

    Each row holds how far east and south of the grid's corner a piece starts, then how far east
    and south it runs. A point is a piece of no length.
    """
    is_area = shapely.get_dimensions(parts) == 2
    lines = np.concatenate([parts[~is_area], shapely.get_rings(parts[is_area])])
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    vertices = (vertices - (grid.west, grid.north)) * (1, -1)
    joined = np.flatnonzero(line[:-1] == line[1:])
    alone = np.flatnonzero(np.bincount(line)[line] == 1)
    starts = vertices[np.concatenate([joined, alone])]
    ends = vertices[np.concatenate([joined + 1, alone])]
    return np.hstack([starts, ends - starts])


def distances(
    segments: np.ndarray, grid: Grid, window: Window, limit: float = np.inf
) -> np.ndarray:
    """Return how far each centre in ``window`` is from the nearest segment, in the grid's units.

    Distances beyond ``limit`` may be given as infinite.

    Examples
    --------
    >>> grid = Grid(west=0, north=10, dx=10, dy=10, shape=(1, 2))
    >>> segments = segments_of(np.array([shapely.Point(5, 5)]), grid)
    >>> distances(segments, grid, (slice(0, 1), slice(0, 2))).tolist()
    [[0.0, 10.0]]
    """
    rows, columns = window
    east = (np.arange(columns.start, columns.stop) + 0.5) * grid.dx
    south = (np.arange(rows.start, rows.stop) + 0.5) * grid.dy
    squares = np.full((south.size, east.size), np.inf)
    # Each quartering keeps its own list of the segments that are still in the running.
    levels = max(squares.shape).bit_length() + 2
    candidates = np.empty(levels * len(segments), np.int32)
    candidates[: len(segments)] = np.arange(len(segments))
    _measure(segments, candidates, east, south, limit, squares)
    return np.sqrt(squares, out=squares)


@njit(inline="always", error_model="numpy")
def _offset(segments: np.ndarray, index: int, x: float, y: float) -> tuple[float, float]:
    """Return the step from the nearest point of a segment to a place."""
    run_x = segments[index, 2]
    run_y = segments[index, 3]
    x -= segments[index, 0]
    y -= segments[index, 1]
    along = (x * run_x + y * run_y) * (1 / (run_x * run_x + run_y * run_y + 1e-300))
    along = min(max(along, 0.0), 1.0)
    return x - along * run_x, y - along * run_y


@njit(inline="always", error_model="numpy")
def _distance(segments: np.ndarray, index: int, x: float, y: float) -> float:
    step_x, step_y = _offset(segments, index, x, y)
    return np.sqrt(step_x * step_x + step_y * step_y)


@compiled(error_model="numpy")
def _measure(
    segments: np.ndarray,
    candidates: np.ndarray,
    east: np.ndarray,
    south: np.ndarray,
    limit: float,
    squares: np.ndarray,
) -> None:
    """Fill in squared distances, dropping from each block the segments that cannot win in it."""
    blocks = [(0, south.size, 0, east.size, 0, len(segments))]
    while blocks:
        top, bottom, left, right, first, last = blocks.pop()
        x = (east[left] + east[right - 1]) / 2
        y = (south[top] + south[bottom - 1]) / 2
        half_x = east[right - 1] - x
        half_y = south[bottom - 1] - y
        nearest = 0
        least = np.inf
        for position in range(first, last):
            distance = _distance(segments, candidates[position], x, y)
            if distance < least:
                nearest = candidates[position]
                least = distance
        if least - half_x - half_y > limit:
            continue

        # Distance from a segment is convex, so it never falls below its tangent plane. A segment
        # whose plane lies above the nearest one's distance at all four corners cannot win.
        north_west = _distance(segments, nearest, x - half_x, y - half_y)
        north_east = _distance(segments, nearest, x + half_x, y - half_y)
        south_west = _distance(segments, nearest, x - half_x, y + half_y)
        south_east = _distance(segments, nearest, x + half_x, y + half_y)
        kept = last
        for position in range(first, last):
            index = candidates[position]
            step_x, step_y = _offset(segments, index, x, y)
            distance = np.sqrt(step_x * step_x + step_y * step_y) + 1e-300
            rise_x = step_x / distance * half_x
            rise_y = step_y / distance * half_y
            if (
                index == nearest
                or distance - rise_x - rise_y < north_west
                or distance + rise_x - rise_y < north_east
                or distance - rise_x + rise_y < south_west
                or distance + rise_x + rise_y < south_east
            ):
                candidates[kept] = index
                kept += 1

        if kept - last > 2 and max(bottom - top, right - left) > BLOCK:
            middle_row = (top + bottom + 1) // 2
            middle_column = (left + right + 1) // 2
            for upper, lower in ((top, middle_row), (middle_row, bottom)):
                for start, stop in ((left, middle_column), (middle_column, right)):
                    if lower > upper and stop > start:
                        blocks.append((upper, lower, start, stop, last, kept))
            continue
        for position in range(last, kept):
            index = candidates[position]
            for row in range(top, bottom):
                for column in range(left, right):
                    step_x, step_y = _offset(segments, index, east[column], south[row])
                    square = step_x * step_x + step_y * step_y
                    squares[row, column] = min(squares[row, column], square)
