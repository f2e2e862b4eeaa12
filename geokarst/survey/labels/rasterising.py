"""Which cells of a grid some shapes take. GDAL draws them, one window at a time."""

import threading
from itertools import pairwise

import numpy as np
import shapely
from rasterio import Affine, features

from geokarst._core.grid import Grid, Window
from geokarst._core.tiling import tiles
from geokarst.survey.labels.runs import Runs
from geokarst.survey.readers.features import single_parts

SMALL = 4
"""A polygon no more than this many cells across is judged as a whole, and not part by part."""
LONGEST_CHAIN = 64
"""Lines that may be drawn as one."""

# Outlines are often drawn through stations. Snapping their vertices, and moving the cells by less
# than the snap, settles all such ties the same way, whatever the rounding in the coordinates.
_SNAP = 2.0**20
NUDGE = np.array([0.25, 0.3125]) / _SNAP
# rasterio silences warnings as it draws, in a way that threads would upset.
_DRAWING = threading.Lock()


def cover(geometries: np.ndarray, grid: Grid, buffer: float) -> Runs:
    """Return the cells that valid geometries take, with a buffer in the units of the grid.

    A polygon takes the cells whose centre is inside. A line, or a part of a polygon that is
    narrower than a cell, takes the cells it passes through, and a point the one it is in. A
    buffer adds the centres within it.
    """
    parts = single_parts(geometries)
    is_line = shapely.get_dimensions(parts) == 1
    parts = np.concatenate([parts[~is_line], _chained(parts[is_line])])
    shapes = shapely.transform(parts, lambda points: to_cells(points, grid))
    dimensions = shapely.get_dimensions(shapes)
    areas = shapes[dimensions == 2]
    drawn = np.concatenate([areas, _narrow_parts(areas), shapes[dimensions == 1]])
    tree = shapely.STRtree(drawn)
    # GDAL leaves out the last cell of a line that ends on its edge, so vertices count as points.
    points = shapely.get_coordinates(shapes[dimensions < 2])
    # A point on the grid's east or south edge has no cell beyond it to fall in.
    points = np.floor(points - (points == grid.shape[::-1]))
    if buffer:
        from geokarst.survey.labels.distances import distances, segments_of

        segments = segments_of(parts, grid)
        reach = buffer + min(grid.dx, grid.dy) / _SNAP

    def taken(window: Window) -> np.ndarray:
        block = _draw(drawn[tree.query(shapely.box(*_bounds(window, 1)))], window)
        within = points - (window[1].start, window[0].start)
        inside = ((within >= 0) & (within < block.shape[::-1])).all(axis=1)
        columns, rows = within[inside].astype(int).T
        block[rows, columns] = True
        return block | (distances(segments, grid, window, reach) <= reach) if buffer else block

    windows = tiles.windows(grid.shape)
    margin = 1 + buffer / min(grid.dx, grid.dy)
    boxes = [shapely.box(*_bounds(window, margin)) for window in windows]
    reached = np.unique(shapely.STRtree(shapes).query(boxes)[0])
    return Runs.of(taken, [windows[index] for index in reached], grid.shape[1])


def to_cells(points: np.ndarray, grid: Grid) -> np.ndarray:
    """Return rows of x and y as columns and rows from the grid's corner."""
    return np.rint((points - (grid.west, grid.north)) / (grid.dx, -grid.dy) * _SNAP) / _SNAP


def _chained(lines: np.ndarray) -> np.ndarray:
    """Return lines with each joined to the one before, if it starts where that ends.

    A cave survey is thousands of single legs, and each shape costs more than its cells do.
    """
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    starts_line = np.diff(line, prepend=-1) > 0
    repeats = (np.diff(vertices, axis=0, prepend=np.nan) == 0).all(axis=1)
    # A chain is kept short, so that it is drawn only in the windows near it.
    is_joint = starts_line & repeats & (line % LONGEST_CHAIN > 0)
    chain = np.cumsum(starts_line & ~is_joint) - 1
    return (
        shapely.linestrings(vertices[~is_joint], indices=chain[~is_joint]) if line.size else lines
    )


def _draw(shapes: np.ndarray, window: Window) -> np.ndarray:
    """Return the cells of ``window`` that polygons and lines, in columns and rows, take."""
    rows, columns = window
    block = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    # A long outline is cut to the window, or each window would cost as much as all of it.
    is_long = shapely.get_num_coordinates(shapes) > 1000
    pieces = shapely.get_parts(shapely.clip_by_rect(shapes[is_long], *_bounds(window, 1)))
    shapes = np.concatenate([shapes[~is_long], pieces[~shapely.is_empty(pieces)]])
    is_area = shapely.get_dimensions(shapes) == 2
    rings = _paths(shapely.get_rings(shapes[is_area]))
    polygons = _split(rings, 1 + shapely.get_num_interior_rings(shapes[is_area]))
    corner = Affine.translation(*((columns.start, rows.start) - NUDGE))
    for kind, parts in (("MultiPolygon", polygons), ("MultiLineString", _paths(shapes[~is_area]))):
        if parts:
            shape = {"type": kind, "coordinates": parts}
            with _DRAWING:
                features.rasterize(
                    [shape], out=block, transform=corner, all_touched=kind != "MultiPolygon"
                )
    return block.view(bool)


def _paths(lines: np.ndarray) -> list[list]:
    """Return each line's vertices as rasterio takes them, which is slow through shapely's own."""
    vertices = list(zip(*shapely.get_coordinates(lines).T.tolist(), strict=True))
    return _split(vertices, shapely.get_num_coordinates(lines))


def _split(items: list, sizes: np.ndarray) -> list[list]:
    return [items[start:stop] for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]


def _bounds(window: Window, margin: float) -> tuple[float, float, float, float]:
    rows, columns = window
    return columns.start - margin, rows.start - margin, columns.stop + margin, rows.stop + margin


def _narrow_parts(polygons: np.ndarray) -> np.ndarray:
    """Return the rings of the polygons, and parts of them, that can slip between the centres."""
    is_small = _span(polygons) <= SMALL
    small = polygons[is_small]
    first_centre = np.ceil(shapely.bounds(small)[:, :2] - 0.5) + 0.5 - NUDGE
    holds_centre = np.zeros(small.size, bool)
    for step in np.ndindex(SMALL + 1, SMALL + 1):
        rest = np.flatnonzero(~holds_centre)
        holds_centre[rest] = shapely.contains_xy(small[rest], first_centre[rest] + step)

    # The cost of shrinking an outline grows with the square of its vertices to a cell.
    large = shapely.make_valid(polygons[~is_small], method="structure")
    is_dense = shapely.get_num_coordinates(large) > 30 * _span(large)
    smooth = large.copy()
    smooth[is_dense] = shapely.set_precision(large[is_dense], 1 / 8)
    # The body is where a disc one cell across can roll, grown enough to take in square corners.
    core = shapely.buffer(shapely.simplify(smooth, 0.05), -0.49, quad_segs=2)
    body = shapely.buffer(core, 0.8, quad_segs=2)
    spurs = shapely.get_parts(shapely.difference(large, body))
    spurs = spurs[(shapely.get_dimensions(spurs) == 2) & (_span(spurs) > 1.5)]
    narrow = np.concatenate([small[~holds_centre], single_parts(spurs)])
    # Drawn a hair inside, a ring along a cell's edge stays on its own side of it.
    inset = shapely.buffer(narrow, -4 / _SNAP, join_style="mitre")
    return shapely.get_rings(shapely.get_parts(np.where(shapely.is_empty(inset), narrow, inset)))


def _span(shapes: np.ndarray) -> np.ndarray:
    bounds = shapely.bounds(shapes)
    return (bounds[:, 2:] - bounds[:, :2]).max(axis=1)
