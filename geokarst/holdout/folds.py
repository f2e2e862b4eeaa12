"""Spatial hold-out: divide the labelled cave evenly, and keep a buffer around what is held out."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from geokarst.training import Cells

FOLDS = 5
FEWEST_CAVES = 3
"""A fold is used only if this many cave cells are left to learn from."""


@dataclass(frozen=True)
class Fold:
    """Positions in a sample of cells.

    Attributes
    ----------
    taught
        The cells to learn from, all beyond the buffer.
    held_out
        The cells of the fold, the ring around its cave included.
    """

    taught: np.ndarray
    held_out: np.ndarray


def buffer_for(reach: tuple[int, int]) -> tuple[int, int]:
    """Return the buffer in rows and columns: the filter's reach, and never under two cells."""
    return max(reach[0], 2), max(reach[1], 2)


def spatial_folds(cells: Cells, spacing: tuple[float, float], reach: tuple[int, int]) -> list[Fold]:
    """Return the folds that leave both classes to learn from and to judge.

    Parameters
    ----------
    spacing
        The cells' width and height.
    reach
        The filter's, in rows and columns.
    """
    cave = cells.is_cave
    taught = cells.taught
    judged = cells.judged
    # In cell widths and rounded, so that ties break alike wherever on Earth the site lies.
    places = np.column_stack([cells.columns, cells.rows * round(spacing[1] / spacing[0], 4)])
    parts = _divide(places[cave])
    part_of = parts[KDTree(places[cave]).query(places)[1]]
    # The filter's support is a rectangle, which is a unit ball of the maximum norm.
    in_buffers = np.column_stack([cells.rows, cells.columns]) / buffer_for(reach)
    folds = []
    for part in np.unique(parts):
        held_out = part_of == part
        others = np.flatnonzero(taught & ~held_out)
        tree = KDTree(in_buffers[held_out], balanced_tree=False)
        near = tree.query(in_buffers[others], p=np.inf, distance_upper_bound=1 + 1e-9)[0]
        others = others[np.isinf(near)]
        enough = cave[others].sum() >= FEWEST_CAVES and not cave[others].all()
        if enough and (held_out & judged & ~cave).any():
            folds.append(Fold(others, np.flatnonzero(held_out)))
    return folds


def _divide(places: np.ndarray) -> np.ndarray:
    """Return a fold number for each cave cell: compact groups of equal size.

    The cave is cut across its longest direction, and each piece again.
    """
    parts = np.zeros(len(places), int)

    def cut(members: np.ndarray, first: int, count: int) -> None:
        if count == 1 or members.size < 2:
            parts[members] = first
            return
        centred = places[members] - places[members].mean(axis=0)
        (xx, xy), (_, yy) = np.einsum("ia,ib->ab", centred, centred)
        angle = np.arctan2(2 * xy, xx - yy) / 2
        along = (centred[:, 0] * np.cos(angle) + centred[:, 1] * np.sin(angle)).round(6)
        ordered = members[np.argsort(along, kind="stable")]
        split = round(members.size * (count // 2) / count)
        cut(ordered[:split], first, count // 2)
        cut(ordered[split:], first + count // 2, count - count // 2)

    cut(np.arange(len(places)), 0, FOLDS)
    return parts
