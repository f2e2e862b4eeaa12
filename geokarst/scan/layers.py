"""One layer's readings as the scan takes them, and ways to take fewer of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from geokarst._core.methods import METHODS
from geokarst.scan.shapes import Kernel, kernel_of

SAMPLE_WIDTH = 1.2
"""In depths: how far apart two anomalies are independent, once the noise is whitened."""
STRAIGHT = 0.04
"""Stations lie on a line if their spread across it is under this share of that along it."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Unfiltered readings, at places in metres.

    Attributes
    ----------
    weight
        Negative if a void reads low, and 0 if it may read either way.
    errors
        One standard deviation of each reading, or 0.
    spacing
        The distance between neighbouring stations.
    cell
        The width and height of the cells, if the readings fill a lattice along the axes.
    read_from
        The layer of the site that the readings are of.
    bearing
        The direction walked, for raw VLF.
    microgals
        In one unit, for gravity.
    relief
        The height of the ground at each reading.
    soil
        Columns that follow the soil's effect on the readings; NaN where nothing witnessed it.
    soil_effect
        What those columns account for, from the usual soil's level; 0 where nothing witnessed it.
    left_out
        The places of lone readings that were taken for slips, though a void has their sign.
    """

    name: str
    method: str
    weight: float
    places: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    spacing: float
    cell: tuple[float, float] | None = None
    units: str = ""
    read_from: str = ""
    bearing: float | None = None
    microgals: float | None = None
    relief: np.ndarray | None = None
    soil: np.ndarray | None = None
    soil_effect: np.ndarray | None = None
    left_out: np.ndarray | None = None

    def __len__(self) -> int:
        return self.values.size

    @property
    def kernel(self) -> Kernel:
        return kernel_of(METHODS[self.method].shape, self.bearing)

    @property
    def leads(self) -> bool:
        """Whether it can show a void by itself."""
        return self.weight != 0 and not METHODS[self.method].supports

    @cached_property
    def tree(self) -> "scipy.spatial.KDTree":
        return tree_of(self.places)

    @cached_property
    def witnessed(self) -> np.ndarray:
        """Whether the soil is known at each reading, or at none of them."""
        return np.ones(len(self), bool) if self.soil is None else np.isfinite(self.soil).all(axis=1)

    def take(self, chosen: np.ndarray) -> Self:
        """Return the layer with only some of its readings."""
        columns = ("places", "values", "errors", "relief", "soil", "soil_effect")
        kept = {name: own[chosen] for name in columns if (own := getattr(self, name)) is not None}
        return replace(self, **kept)

    def around(self, centre: np.ndarray, count: int) -> np.ndarray:
        """Choose ``count`` readings: all the nearest, and ever fewer of those further off.

        The far ones let a deep source be seen whole. Leaving readings out, unlike averaging
        them, keeps the model of the noise exact.
        """
        if len(self) <= count:
            return np.arange(len(self))
        _, nearest = self.tree.query(centre, min(len(self), 8 * count))
        whole = int(0.6 * count)
        chance = np.random.default_rng(0).random(nearest.size - whole)
        further = np.argsort(chance * np.arange(whole, nearest.size) ** 1.5)[: count - whole]
        return np.sort(np.concatenate([nearest[:whole], nearest[whole:][further]]))

    def averaged(self, size: float) -> Self:
        """Return the mean reading in each square of side ``size``."""
        cells = np.floor((self.places - self.places.min(axis=0) + self.spacing / 2) / size)
        keys = cells[:, 0] * (cells[:, 1].max() + 1) + cells[:, 1]
        _, cell, counts = np.unique(keys, return_inverse=True, return_counts=True)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.bincount(cell, values) / counts

        return replace(
            self,
            places=np.column_stack([mean(axis) for axis in self.places.T]),
            values=mean(self.values),
            errors=np.sqrt(mean(self.errors**2) / counts),
            relief=None if self.relief is None else mean(self.relief),
            spacing=max(size, self.spacing),
            cell=None,
        )

    def samples(self, depth: float) -> float:
        """Return how many squares as wide as a depth the stations fill."""
        places = self.places[:: 1 + len(self) // 20_000]
        if len(places) < len(self):
            return len(self) / max(1.0, depth / self.spacing) ** 2
        # Along their own axes, so that a line has as many at any bearing.
        turned = (places - places.mean(axis=0)) @ axes_of(places)[1].T
        inward = np.maximum(turned - turned.min(axis=0), 0) // (SAMPLE_WIDTH * depth)
        return max(2.0, len(np.unique(inward[:, 0] + 1j * inward[:, 1])))

    def terms(self, *, relief: bool) -> np.ndarray:
        """Return the columns that are fitted freely: a plane, the soil, and maybe the relief."""
        columns = [plane(self.places)]
        if self.soil is not None:
            columns += [np.nan_to_num(self.soil) * self.witnessed[:, None], self.witnessed[:, None]]
        if relief and self.relief is not None:
            columns.append(self.relief[:, None] - self.relief.mean())
        return np.hstack(columns)


def tree_of(places: np.ndarray) -> "scipy.spatial.KDTree":
    """Return a tree that is quick to build."""
    return scipy.spatial.KDTree(places, balanced_tree=False, compact_nodes=False)


def spacing_of(places: np.ndarray) -> float:
    """Return the usual distance to a station's second neighbour: along the lines, if any.

    Examples
    --------
    >>> spacing_of(np.array([[x, y] for x in range(0, 50, 5) for y in (0, 20)]))
    5.0
    """
    distances, _ = tree_of(places).query(places[:: 1 + len(places) // 5000], 3)
    return float(np.median(distances[:, 2]))


def axes_of(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the spread of places along and across their longest axis, and both directions."""
    variances, directions = np.linalg.eigh(np.cov(places.T, bias=True))
    return np.sqrt(np.maximum(variances[::-1], 0)), directions.T[::-1]


def plane(places: np.ndarray) -> np.ndarray:
    """Return the columns of a plane, or of a slope if the places lie on a line."""
    if len(places) < 3:
        return np.ones((len(places), 1))
    spreads, directions = axes_of(places)
    wide = spreads > STRAIGHT * spreads[0]
    if not wide[1] and spreads[1] > 0:
        # A corridor is narrow too, but has stations side by side.
        wide[1] = spreads[1] > 0.4 * spacing_of(places)
    offsets = (places - places.mean(axis=0)) @ directions[wide].T / spreads[wide]
    return np.column_stack([np.ones(len(places)), offsets])


def basis_of(columns: np.ndarray) -> np.ndarray:
    """Return orthonormal columns that span those given, which may repeat each other."""
    sizes = np.linalg.norm(columns, axis=0)
    if not sizes.any():
        return columns[:, :0]
    basis, strengths, _ = np.linalg.svd(columns[:, sizes > 0] / sizes[sizes > 0], False)
    return basis[:, strengths > 1e-5]


def residual(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return values less their least-squares fit by some columns."""
    basis = basis_of(columns)
    return values - basis @ (basis.T @ values)
