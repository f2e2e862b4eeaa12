"""The labels and the ground around them as small grids, and how many places the labels mark."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from geokarst._core.tiling import tiles
from geokarst.training.cells import Cells, Role

MOST_NODES = 2**17
FEWEST_PLACES = 4
"""One, two or three features can all lie on anomalies for reasons of their own."""
MOST_PLACES = 100
APART = 1.75
"""Places are this many half-widths apart: over √2, so that a square is one place."""


@dataclass(frozen=True)
class Lattice:
    """Evenly spaced cells around the labels: all of a small site's, and a choice of a large one's.

    A node that stands for a block of cells lies on a labelled one, if the block has any.

    Attributes
    ----------
    rows, columns
        The cell of each node.
    spacing
        Metres between nodes, along x and y.
    roles, scored
        Each node's role, and whether it is scored.
    """

    rows: np.ndarray
    columns: np.ndarray
    spacing: tuple[float, float]
    roles: np.ndarray
    scored: np.ndarray

    @classmethod
    def around(
        cls, cells: Cells, roles: xr.Variable, scored: xr.Variable, spacing: tuple[float, float]
    ) -> Self:
        """Lay a lattice over the labelled ones of ``cells``, and as far again on each side."""
        # Cave comes last, so that it takes a node that it shares with sound ground.
        order = np.argsort(cells.roles, kind="stable")
        labelled = cells[order[cells.roles[order] >= Role.NO_CAVE]]
        top, bottom = _span(labelled.rows, roles.shape[0])
        left, right = _span(labelled.columns, roles.shape[1])
        step = 1
        while math.ceil((bottom - top) / step) * math.ceil((right - left) / step) > MOST_NODES:
            step += 1
        rows, columns = np.mgrid[top:bottom:step, left:right:step]
        nodes = (labelled.rows - top) // step, (labelled.columns - left) // step
        rows[nodes] = labelled.rows
        columns[nodes] = labelled.columns
        found = tiles.gather([roles, scored], rows.ravel(), columns.ravel())
        own_roles, own_scored = found.astype(np.uint8).reshape(2, *rows.shape)
        between = spacing[0] * step, spacing[1] * step
        return cls(rows, columns, between, own_roles, own_scored == 1)

    @property
    def is_cave(self) -> np.ndarray:
        return self.roles == Role.CAVE

    @cached_property
    def distances(self) -> np.ndarray:
        """Metres from each node to the nearest one of cave."""
        from scipy.ndimage import distance_transform_edt

        return distance_transform_edt(~self.is_cave, sampling=self.spacing[::-1])

    @cached_property
    def cave_places(self) -> list[float]:
        """The :meth:`places` that are cave."""
        return self.places(Role.CAVE)

    @cached_property
    def half_width(self) -> float:
        """The cave's usual half-width in metres, and at least the spacing of the nodes."""
        return max(float(np.median(self.cave_places or [0])), math.sqrt(math.prod(self.spacing)))

    @property
    def is_far(self) -> np.ndarray:
        """Which nodes lie beyond the flanks of the cave's anomaly."""
        return self.distances > 2 * self.half_width

    def read(self, layers: Sequence[tiles.Values]) -> np.ndarray:
        """Return each layer at the nodes, with NaN where they are not scored."""
        values = tiles.gather(layers, self.rows.ravel(), self.columns.ravel())
        return np.where(self.scored, values.reshape(-1, *self.rows.shape), np.nan)

    def places(self, role: Role) -> list[float]:
        """Return the half-width, in metres, of each separate place that has a role: up to 100.

        A hole, an entrance or a chamber is one place however many cells it covers. A passage is
        one for each stretch that is about as long as it is wide.
        """
        from scipy.ndimage import distance_transform_edt, maximum_filter

        marked = self.roles == role
        dx, dy = self.spacing
        inward = distance_transform_edt(marked, sampling=(dy, dx))
        is_middle = inward > maximum_filter(inward, 3) - min(dx, dy) / 2
        rows, columns = np.nonzero(marked & is_middle & maximum_filter(self.scored, 3))
        half_widths = inward[rows, columns] - min(dx, dy) / 2
        found = list[float]()
        while rows.size and len(found) < MOST_PLACES:
            widest = half_widths.argmax()
            found.append(float(half_widths[widest]))
            away = np.hypot(dy * (rows - rows[widest]), dx * (columns - columns[widest]))
            left = away > max(APART * found[-1], 2 * math.sqrt(dx * dy))
            rows, columns, half_widths = rows[left], columns[left], half_widths[left]
        return found


def _span(labelled: np.ndarray, size: int) -> tuple[int, int]:
    """Return the first row or column of the lattice, and the one past its last."""
    first, last = int(labelled.min()), int(labelled.max())
    margin = max(last - first, math.isqrt(MOST_NODES) // 3)
    return max(first - margin, 0), min(last + 1 + margin, size)
