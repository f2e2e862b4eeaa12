"""Add the layers' z-scores under one source, without counting any evidence twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from geokarst.scan.layers import Layer
from geokarst.scan.matching import Lattice, Match
from geokarst.scan.penalties import Depths
from geokarst.scan.shapes import Body

FAINTEST = 1.0
"""The least score that is worth fitting."""
MOST_SUPPORT = 5.0
"""The z that a supporting layer can bring. On a smooth DEM, any ditch scores in the hundreds."""


@dataclass(frozen=True, eq=False)
class Joint:
    """The layers that have a sign, with their matches on the same lattices."""

    layers: Sequence[Layer]
    lattices: Sequence[Lattice]
    matches: Mapping[str, Sequence[Match]]

    @cached_property
    def depths(self) -> Depths:
        leading = [layer for layer in self.layers if layer.leads]
        depths = [lattice.depth for lattice in self.lattices]
        return Depths(depths, [max(layer.samples(depth) for layer in leading) for depth in depths])

    @cached_property
    def signs(self) -> np.ndarray:
        return np.sign([layer.weight for layer in self.layers]).astype(np.float32)

    @cached_property
    def correlation(self) -> np.ndarray:
        """Of the layers' signed z-scores over the site. One that is negative counts as none."""
        matches = [self.matches[layer.name][0] for layer in self.layers]
        every = 1 + matches[0].precision.size // 50_000
        z = np.array([one.rest[0].ravel()[::every] for one in matches], float).clip(-3, 3)
        z *= self.signs[:, None]
        shared = z**2 @ (z != 0).T
        correlation = np.maximum(z @ z.T / np.sqrt(shared * shared.T + 1e-12), 0)
        np.fill_diagonal(correlation, 1)
        return correlation.astype(np.float32)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each layer's weight, divided among those that repeat it."""
        weights = np.abs([layer.weight for layer in self.layers])
        return (weights / (self.correlation**2).sum(axis=1)).astype(np.float32)

    def cover(self, level: int, nodes: tuple = np.s_[:, :]) -> np.ndarray:
        """Return how well each layer sees some nodes: 1 as well as usual, 0 not at all."""
        matches = [self.matches[layer.name][level] for layer in self.layers]
        return np.minimum([one.precision[nodes] / one.typical for one in matches], 1)

    def cover_at(self, place: np.ndarray, depth: float) -> np.ndarray:
        level = int(np.argmin([abs(np.log(one.depth / depth)) for one in self.lattices]))
        return self.cover(level, self.lattices[level].node(place))

    def scatter(self, name: str, body: Body) -> float:
        """Return what a layer's z is divided by, for a source at some place and depth."""
        scatters = [
            float(match.scatter[lattice.node(body.centre)])
            for match, lattice in zip(self.matches[name], self.lattices, strict=True)
        ]
        return float(np.interp(body.depth, self.depths.depths, scatters))

    def add(self, z: np.ndarray, cover: np.ndarray) -> np.ndarray:
        """Return ``Σwz / √(wᵀRw)`` of signed z-scores, with the layers on the first axis.

        Gravity sees the void itself, so layers that show nothing do not water it down.
        """
        z = np.array(
            [
                own if layer.leads else MOST_SUPPORT * np.tanh(own / MOST_SUPPORT)
                for layer, own in zip(self.layers, z, strict=True)
            ]
        )
        weights = (cover.T * self.shares).T
        variance = (weights * np.tensordot(self.correlation, weights, 1)).sum(axis=0)
        joint = (weights * z).sum(axis=0) / np.sqrt(variance + 1e-12)
        for layer, own, seen in zip(self.layers, z, cover, strict=True):
            if layer.microgals:
                joint = np.where(seen > 0, np.maximum(joint, own), joint)
        return joint

    def _best(self, level: int, *, rest: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the best joint z at each node of a lattice, and the shape that has it."""
        cover = self.cover(level)
        matches = [self.matches[layer.name][level] for layer in self.layers]
        best = np.full(cover.shape[1:], -np.inf, np.float32)
        shapes = np.zeros(cover.shape[1:], "i1")
        # A few rows at a time, to stay in the processor's cache.
        step = 1 + 30_000 // cover.shape[-1]
        for rows in (np.s_[top : top + step] for top in range(0, len(best), step)):
            z = np.array([(one.rest if rest else one.z)[:, rows] for one in matches], np.float32)
            scores = self.add(z * self.signs[:, None, None, None], cover[:, None, rows])
            depth = self.lattices[level].depth
            scores[0] = self.depths.score(scores[0], depth)
            shapes[rows] = 1 + scores[1:].argmax(axis=0)
            passages = self.depths.score(scores[1:].max(axis=0), depth, passage=True)
            shapes[rows] *= passages > scores[0]
            best[rows] = np.maximum(scores[0], passages)
        return best * cover[[layer.leads for layer in self.layers]].any(axis=0), shapes

    @cached_property
    def best(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each lattice, the best score that the known sources leave, and its shape."""
        return [self._best(level, rest=True) for level in range(len(self.lattices))]

    def surface(self, *, rest: bool) -> np.ndarray:
        """Return the best score at any depth, on the nodes of the finest lattice."""
        finest = self.lattices[0]
        surface = np.full(finest.shape, -np.inf, np.float32)
        for level, lattice in enumerate(self.lattices):
            best, _ = self.best[level] if rest else self._best(level, rest=False)
            np.maximum(surface, lattice.sample(best, finest.x, finest.y), out=surface)
        return surface

    def peaks(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the places and scores of the highest peaks that the known sources leave."""
        surface = self.surface(rest=True)
        rows, columns = highest_peaks(surface, count, width=7)
        return self.lattices[0].places(rows, columns), surface[rows, columns]


def highest_peaks(scores: np.ndarray, count: int, *, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of nodes that top a square around them, from the highest."""
    rows, columns = np.nonzero(
        (scores == scipy.ndimage.maximum_filter(scores, width)) & (scores > FAINTEST)
    )
    order = np.argsort(-scores[rows, columns])[:count]
    return rows[order], columns[order]
