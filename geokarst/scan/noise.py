"""Learn how a layer varies over ground with no void, and weigh readings against that."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from geokarst._core.numerics.robust import deviation_of
from geokarst.scan.layers import Layer, basis_of, plane, residual
from geokarst.scan.shapes import Body, responses

NEIGHBOURS = 10
MOST_FITTED = 1500
"""Readings from which the noise is learnt."""
SLAB_ERROR = 30.0
"""How far a Bouguer correction may be out, in µGal for each metre of relief: 700 kg/m³."""
SOIL_ERROR = 0.3
"""The share by which a witness may misjudge the soil's effect."""
SOIL_PATCH = 20.0
"""In metres: how far it errs the same way."""
WILD = 5.0
"""Standard deviations by which a bad reading departs from its neighbours."""


@dataclass(frozen=True)
class Noise:
    """A Matérn covariance, and the variance of a reading that its neighbours do not share.

    Attributes
    ----------
    smooth
        Whether the smoothness is 3/2 rather than 1/2.
    unwitnessed
        The further noise of ground whose soil no layer witnessed.
    """

    variance: float
    length: float
    smooth: bool
    nugget: float
    unwitnessed: "Noise | None" = None

    def between(self, distances: np.ndarray) -> np.ndarray:
        """Return the covariance of the ground at places some distances apart.

        Examples
        --------
        >>> Noise(4.0, 10.0, False, 0.0).between(np.array([0.0, 10.0])).round(3).tolist()
        [4.0, 1.472]
        """
        scaled = np.minimum(distances / self.length, 30)
        decay = self.variance * np.exp(-scaled)
        return decay * (1 + scaled) if self.smooth else decay


def learn(layer: Layer, bodies: list[Body] | None = None, start: Noise | None = None) -> Noise:
    """Return the noise of greatest restricted likelihood, apart from some bodies' anomalies.

    Each reading is conditioned on its nearest predecessors in a random order (Vecchia 1988), so
    the cost is linear in their number.
    """
    layer = _sample(layer.take(np.flatnonzero(layer.witnessed)))
    columns = [layer.terms(relief=True)]
    if bodies:
        columns.append(responses(layer.kernel, bodies, layer.places).T)
    terms = basis_of(np.hstack(columns))
    values = residual(layer.values, terms)
    # Readings that a source fits exactly are still known only to so many digits.
    least = 1e-8 * np.var(residual(layer.values, plane(layer.places))) + 1e-300
    table = np.column_stack([terms, values])
    groups, present = _predecessors(layer.places)
    east, north = layer.places[groups].transpose(2, 0, 1)
    distances = np.hypot(east[:, :, None] - east[:, None], north[:, :, None] - north[:, None])
    pairs = present[:, :, None] & present[:, None]
    neighbours = table[groups[:, 1:]]
    diagonal = np.arange(groups.shape[1])
    freedom = len(layer) - terms.shape[1]
    stated = layer.errors[groups] ** 2 / (start.variance if start else values.var() + least)

    def fit(logs: np.ndarray, smooth: bool) -> tuple[float, Noise]:
        length, share = np.exp(logs)
        covariance = Noise(1, length, smooth, 0).between(distances) * pairs
        covariance[:, diagonal, diagonal] += share + stated
        weights = np.linalg.solve(covariance[:, 1:, 1:], covariance[:, 1:, :1])[..., 0]
        left = covariance[:, 0, 0] - (weights * covariance[:, 0, 1:]).sum(axis=1)
        white = (table - (weights[:, None] @ neighbours)[:, 0]) / np.sqrt(left)[:, None]
        pivots = np.diag(np.linalg.qr(white, mode="r")) ** 2
        variance = max(pivots[-1] / freedom, least)
        cost = freedom * math.log(variance) + np.log(left).sum() + np.log(pivots[:-1]).sum()
        return cost, Noise(variance, length, smooth, share * variance)

    extent = float(np.hypot(*np.ptp(layer.places, axis=0)))
    bounds = np.log([(layer.spacing / 2, max(extent, layer.spacing)), (1e-5, 30)])
    first = [start.length, start.nugget / start.variance] if start else [2 * layer.spacing, 0.1]
    logs = np.log(first)
    fits = []
    for smooth in (True, False):
        logs = np.clip(logs, bounds[:, 0] + 0.1, bounds[:, 1] - 0.1)
        steps = np.where(logs > bounds.mean(axis=1), -1, 1) * np.array([[0, 0], [0.7, 0], [0, 1.2]])
        options = {"initial_simplex": logs + steps, "xatol": 0.7, "fatol": 0.5, "maxfev": 40}
        logs = scipy.optimize.minimize(
            lambda at, smooth: fit(at, smooth)[0],
            logs,
            args=(smooth,),
            method="Nelder-Mead",
            bounds=bounds,
            options=options,
        ).x
        fits.append(fit(logs, smooth))
        logs = logs + np.array([1.0, -1.0])
    return min(fits, key=lambda one: one[0])[1]


def bad_readings(layer: Layer) -> np.ndarray:
    """Return which readings depart wildly from the ground around, with no neighbour following.

    A source as shallow as the stations are apart still gives them a third of its peak.
    """
    values = residual(layer.values, plane(layer.places))
    _, near = layer.tree.query(layer.places, min(9, len(layer)))
    around = values[near[:, 1:]]
    level = np.median(around, axis=1)
    departure = values - level
    scale = np.hypot(deviation_of(departure), layer.errors)
    wild = np.flatnonzero(np.abs(departure) > WILD * scale)
    _, wider = layer.tree.query(layer.places[wild], min(25, len(layer)))
    ground = np.median(values[wider], axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        following = (around[wild, :4] - ground) / (values[wild, None] - ground)
    bad = np.zeros(len(layer), bool)
    bad[wild] = (following > 0.2).sum(axis=1) < 2
    return bad


class Whitened:
    """Readings, and the operator that makes their noise independent and of unit variance.

    It also takes out the plane and the soil. For a whitened anomaly ``t``, the z-score is
    ``t @ readings / |t|``, and the error of its amplitude is ``1 / |t|``.
    """

    def __init__(self, layer: Layer, noise: Noise) -> None:
        self.layer = layer
        self.errors = np.sqrt(noise.nugget + layer.errors**2)
        distances = scipy.spatial.distance.cdist(layer.places, layer.places)
        covariance = noise.between(distances)
        covariance[np.diag_indices(len(layer))] += self.errors**2
        if noise.unwitnessed and not layer.witnessed.all():
            unseen = np.ix_(~layer.witnessed, ~layer.witnessed)
            covariance[unseen] += noise.unwitnessed.between(distances[unseen])
        if layer.soil_effect is not None:
            # Conductivity also follows clay and water, so it misjudges the soil patch by patch.
            share = Noise(SOIL_ERROR**2, SOIL_PATCH, smooth=True, nugget=0).between(distances)
            covariance += share * np.outer(layer.soil_effect, layer.soil_effect)
        self._terms = layer.terms(relief=not layer.microgals)
        if layer.relief is not None and layer.microgals:
            # Fitted freely, a slight sag would explain away the void beneath it.
            self._slab = (layer.relief - layer.relief.mean()) * SLAB_ERROR / layer.microgals
            covariance += np.outer(self._slab, self._slab)
        else:
            self._slab = np.zeros(len(layer))
        lower = scipy.linalg.cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        self._inverse = scipy.linalg.lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
        self._inverse[np.abs(self._inverse) < 1e-12 * self._inverse.max()] = 0
        operator = residual(self._inverse, self._inverse @ self._terms)
        self.readings = operator @ (layer.values - layer.values.mean())
        self._operator = operator.T.astype(np.float32)

    def __call__(self, anomalies: np.ndarray) -> np.ndarray:
        """Return rows of anomalies, whitened."""
        return anomalies.astype(np.float32, copy=False) @ self._operator

    def of(self, bodies: list[Body]) -> np.ndarray:
        """Return the whitened anomaly of each body, as one row for each."""
        return self(responses(self.layer.kernel, bodies, self.layer.places)).astype(float)

    @cached_property
    def spikes(self) -> np.ndarray:
        """The whitened anomaly of a slip at each station, of unit length."""
        return self._operator / (np.linalg.norm(self._operator, axis=1, keepdims=True) + 1e-30)

    def background(self, values: np.ndarray) -> np.ndarray:
        """Return the part of some values that the plane, the soil and the relief account for."""
        white = self._inverse @ values
        terms = self._inverse @ self._terms
        amounts = np.linalg.lstsq(terms, white, rcond=1e-9)[0]
        slab = (self._inverse @ self._slab) @ (white - terms @ amounts)
        return self._terms @ amounts + slab * self._slab


def _sample(layer: Layer) -> Layer:
    """Return readings in a random order: of many, some scattered and some in clusters."""
    random = np.random.default_rng(0)
    # By place, so that the order of a file's rows does not matter.
    order = np.lexsort(layer.places.round(3).T)
    if len(layer) > MOST_FITTED:
        scattered = random.choice(order, MOST_FITTED // 5, replace=False)
        _, clusters = layer.tree.query(layer.places[scattered[:30]], MOST_FITTED * 4 // 5 // 30)
        order = order[np.isin(order, np.union1d(scattered, clusters))]
    return layer.take(random.permutation(order))


def _predecessors(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each reading followed by its nearest earlier ones, and which of those exist."""
    own = np.arange(len(places))[:, None]
    distances = np.where(own > own.T, scipy.spatial.distance.cdist(places, places), np.inf)
    count = min(NEIGHBOURS, len(places) - 1)
    nearest = np.argpartition(distances, count, axis=1)[:, :count]
    return np.hstack([own, nearest]), np.hstack([own == own, nearest < own])
