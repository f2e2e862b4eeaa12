"""Fill many polygons into cells, straight from their coordinates.

rasterio takes each polygon as Python objects, which for a map of 100,000 costs several times the
drawing itself. The cells are the same as its own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from geokarst._core.compiling import compiled
from geokarst._core.grid import Grid, Window
from geokarst.survey.labels.rasterising import NUDGE, to_cells


@dataclass(frozen=True)
class Polygons:
    """Polygons in columns and rows, where each cell's centre is a pair of whole numbers.

    Attributes
    ----------
    vertices, ends_ring
        Those of all the rings in turn, and whether each is the last of its ring.
    starts
        The first vertex of each polygon, and then the number of vertices.
    boxes
        The first column and row of the centres that each could hold, and those after its last.
    values
        A whole number above 0 for each.

    Examples
    --------
    >>> boxes = shapely.box([0, 1], 0, [2, 3], 1)
    >>> polygons = Polygons.of(boxes, np.array([7, 9]), Grid(0, 1, 1, 1, (1, 4)))
    >>> polygons.fill((slice(0, 1), slice(0, 4))).tolist()
    [[7, 9, 9, 0]]
    """

    vertices: np.ndarray
    ends_ring: np.ndarray
    starts: np.ndarray
    boxes: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, polygons: np.ndarray, values: np.ndarray, grid: Grid) -> Self:
        """Return single polygons in the grid's CRS, ready to fill."""
        vertices = to_cells(shapely.get_coordinates(polygons), grid) + NUDGE - 0.5
        sizes = shapely.get_num_coordinates(polygons)
        starts = np.concatenate([[0], np.cumsum(sizes)])
        ends_ring = np.zeros(len(vertices), bool)
        ends_ring[starts[1:] - 1] = True
        has_holes = shapely.get_num_interior_rings(polygons) > 0
        ring_sizes = shapely.get_num_coordinates(shapely.get_rings(polygons[has_holes]))
        ends_ring[np.flatnonzero(np.repeat(has_holes, sizes))[np.cumsum(ring_sizes) - 1]] = True
        corners = [extreme.reduceat(vertices, starts[:-1]) for extreme in (np.minimum, np.maximum)]
        boxes = np.ceil(np.hstack(corners)).astype(np.int64)
        return cls(vertices, ends_ring, starts, boxes, values.astype(np.int32))

    def fill(self, window: Window) -> np.ndarray:
        """Return the value of the last polygon around each centre of ``window``, or else 0."""
        rows, columns = window
        block = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.int32)
        arrays = self.vertices, self.ends_ring, self.starts, self.boxes, self.values
        _fill(*arrays, rows.start, columns.start, block)
        return block


@compiled(error_model="numpy")
def _fill(
    vertices: np.ndarray,
    ends_ring: np.ndarray,
    starts: np.ndarray,
    boxes: np.ndarray,
    values: np.ndarray,
    first_row: int,
    first_column: int,
    block: np.ndarray,
) -> None:
    # Along a row, each crossing of the outline leads in or out.
    crossed = np.zeros((block.shape[0], block.shape[1] + 1), np.bool_)
    for polygon in range(values.size):
        left = max(boxes[polygon, 0] - first_column, 0)
        top = max(boxes[polygon, 1] - first_row, 0)
        right = min(boxes[polygon, 2] - first_column, block.shape[1])
        bottom = min(boxes[polygon, 3] - first_row, block.shape[0])
        if left >= right or top >= bottom:
            continue
        for vertex in range(starts[polygon], starts[polygon + 1]):
            if ends_ring[vertex]:
                continue
            x, y = vertices[vertex]
            next_x, next_y = vertices[vertex + 1]
            upper = max(int(np.ceil(min(y, next_y))) - first_row, top)
            lower = min(int(np.ceil(max(y, next_y))) - first_row, bottom)
            for row in range(upper, lower):
                crossing = x + (row + first_row - y) / (next_y - y) * (next_x - x)
                crossed[row, min(max(int(np.ceil(crossing)) - first_column, left), right)] ^= True
        for row in range(top, bottom):
            is_inside = False
            for column in range(left, right + 1):
                is_inside ^= crossed[row, column]
                crossed[row, column] = False
                if is_inside:
                    block[row, column] = values[polygon]
