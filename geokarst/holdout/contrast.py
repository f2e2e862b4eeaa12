"""How far the known cave stands out in one layer, in the ground where that was measured."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft, special
from scipy.ndimage import gaussian_filter

from geokarst.training import Role
from geokarst.training.lattice import Lattice

MOST_CLASSES = 12
FEWEST_CELLS = 3
WORTH_A_LOOK = 1.5
HANDICAP = 0.7
"""Taken off a z that trusts far ground to be like that at the cave: only a large one tells."""


@dataclass(frozen=True)
class Look:
    """One way of looking at a layer.

    Attributes
    ----------
    scores
        What is seen, as :func:`normal_scores`.
    z
        How far the cave stands above the other ground in them, in standard deviations of luck.
    """

    scores: np.ndarray
    z: float

    @property
    def p_value(self) -> float:
        """Of a contrast of either sign."""
        return float(2 * special.ndtr(-abs(self.z)))


class Contrast:
    """The difference between the cave and other ground, within one layer's coverage.

    Its variance under luck is the sum, over all lags, of the labels' autocorrelation times the
    layer's autocovariance. That holds for stripes and for a geological strike too.

    References
    ----------
    Clifford, Richardson and Hémon (1989), Assessing the significance of the correlation between
    two spatial processes. Biometrics 45(1), 123–134. This is their modified t test as the manual
    of the R package SpatialPack describes it, with lags in place of classes of distance.
    """

    def __init__(self, lattice: Lattice, measured: np.ndarray) -> None:
        self.measured = measured
        self.spacing = lattice.spacing
        self.cave = lattice.is_cave & measured
        sound = lattice.roles == Role.NO_CAVE
        other = measured & (sound if sound.any() else ~self.cave)
        self.usable = min(self.cave.sum(), other.sum()) >= FEWEST_CELLS
        if not self.usable:
            return
        self.weights = self.cave / self.cave.sum() - other / other.sum()
        self._padded = [fft.next_fast_len(2 * size - 1, real=True) for size in measured.shape]
        self._of_labels = self._lagged(self.weights)
        self._pairs = np.rint(self._lagged(measured.astype(float)))
        self._lattice = lattice

    def z(self, values: np.ndarray) -> float:
        """Return the contrast in standard deviations, for the :func:`normal_scores` of a layer."""
        variance = self._variance(values, self.measured, self._pairs)
        if not variance > 0:
            return 0.0
        contrast = (self.weights * values).sum()
        whole = (self.weights**2).sum() * (values**2).sum()
        freedom = whole / variance - 1
        explained = min(contrast**2 / whole, 1 - 1e-9)
        if freedom < 1:
            return 0.0
        z = _normal(math.sqrt(freedom * explained / (1 - explained)), freedom)
        if z > WORTH_A_LOOK:
            z = max(z, self._against_far_ground(values, abs(contrast)) - HANDICAP)
        return math.copysign(z, contrast)

    def _against_far_ground(self, values: np.ndarray, contrast: float) -> float:
        """Return the contrast's z when luck is measured only away from the cave.

        A strong anomaly along a long cave makes the whole layer look striped, which holds the
        first z down however strong it is.
        """
        far = self.measured & self._lattice.is_far
        if far.sum() < self.measured.sum() / 2:
            return 0.0
        ground = np.where(far, values - values[far].mean(), 0)
        variance = self._variance(ground, far, np.rint(self._lagged(far.astype(float))), values)
        # How many separate places the labels could be shifted to in that ground.
        power = np.abs(fft.fft2(self.weights, self._padded) * fft.fft2(ground, self._padded)) ** 2
        if not (variance > 0 and power.any()):
            return 0.0
        freedom = power.sum() ** 2 / (power**2).sum() * far.sum() / power.size
        return _normal(contrast / math.sqrt(variance), max(2 * freedom - 1, 1))

    def _variance(
        self,
        ground: np.ndarray,
        known: np.ndarray,
        pairs: np.ndarray,
        values: np.ndarray | None = None,
    ) -> float:
        """Return the contrast's variance under luck, from the cells of ground that are known.

        Parameters
        ----------
        pairs
            How many pairs of those cells there are at each lag.
        values
            The layer over the cave, if ``ground`` leaves that out.
        """
        lagged = self._lagged(ground) * self._of_labels
        # Long lags have few pairs. Tapering them is biased low, but cannot go below zero.
        variance = max((lagged / np.maximum(pairs, 1)).sum(), lagged.sum() / known.sum())
        # Ground that is rougher where the cave is, as under closer stations, has more luck.
        on_cave = (ground if values is None else values)[self.cave]
        return float(variance * max(1, on_cave.var() / max(ground[known].var(), 1e-12)))

    def look(self, layer: np.ndarray, distance: float | None = None) -> Look:
        """Test a layer as it is, or against the ground within about a distance in metres."""
        scores = normal_scores(layer if distance is None else self._local(layer, distance))
        return Look(scores, self.z(scores))

    def _local(self, layer: np.ndarray, distance: float) -> np.ndarray:
        sigmas = distance / self.spacing[1], distance / self.spacing[0]
        filled = np.where(self.measured, layer, 0)
        total, weight = (
            gaussian_filter(grid, sigmas, mode="constant", truncate=3)
            for grid in (filled, self.measured.astype(float))
        )
        return np.where(self.measured, filled - total / np.maximum(weight, 1e-12), np.nan)

    def class_p_value(self, layer: np.ndarray) -> float:
        """Return the share of the labels' shifts, wrapped at the edges, that favour a class more.

        A class is there or not, so its contrast is far from normal, and is ranked instead.
        """
        rows, columns = np.nonzero(self.measured)
        box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        layer = layer[box]
        weights = self.weights[box]

        def under(labels: np.ndarray, grid: np.ndarray) -> np.ndarray:
            return fft.irfft2(fft.rfft2(labels).conj() * fft.rfft2(grid.astype(float)), grid.shape)

        sides = np.maximum(weights, 0), np.maximum(-weights, 0)
        landed = [under(side, self.measured[box]) for side in sides]
        fair = np.minimum(*landed) > 0.5
        codes, counts = np.unique(layer[self.measured[box]], return_counts=True)
        most = np.zeros(fair.sum())
        for code in codes[np.argsort(-counts)[:MOST_CLASSES]]:
            on_cave, elsewhere = (
                under(side, layer == code)[fair] / share[fair]
                for side, share in zip(sides, landed, strict=True)
            )
            contrast = on_cave - elsewhere
            most = np.maximum(most, contrast / max(contrast.std(), 1e-6))
        return float(np.mean(most >= most[0] - 1e-6))

    def _lagged(self, grid: np.ndarray) -> np.ndarray:
        """Return the sum of the products of a grid's cells at each lag."""
        return fft.irfft2(np.abs(fft.rfft2(grid, self._padded)) ** 2, self._padded)


def _normal(t: float, freedom: float) -> float:
    """Return the normal deviate that is as rare as a t above 0."""
    return float(-special.ndtri(max(special.stdtr(freedom, -t), 1e-300)))


def normal_scores(layer: np.ndarray) -> np.ndarray:
    """Return a grid's ranks as normal deviates with a mean of 0, and 0 in its gaps.

    One wild reading then counts as one high reading.

    Examples
    --------
    >>> normal_scores(np.array([5.0, np.nan, -1000.0, 7.0])).round(2).tolist()
    [0.0, 0.0, -0.97, 0.97]
    """
    measured = np.isfinite(layer)
    scores = np.zeros(layer.shape)
    _, which, counts = np.unique(layer[measured], return_inverse=True, return_counts=True)
    deviates = special.ndtri((counts.cumsum() - counts / 2) / which.size)[which]
    scores[measured] = deviates - deviates.mean().round(12)
    return scores
