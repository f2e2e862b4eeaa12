"""Curved regional fields, which a plane leaves behind and a model would take for cave.

A survey is laid out around the known cave, and whatever is left of a broad bowl or swell once
its plane is gone is at its most extreme in the middle.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr
from numpy.polynomial.legendre import legvander

from geokarst._core.grid import Window
from geokarst._core.numerics.convolution import smooth
from geokarst._core.numerics.robust import solve_normal
from geokarst._core.tiling import tiles
from geokarst._core.tiling.summary import sample
from geokarst.processing import Anomalies
from geokarst.survey.settings import Settings, inputs_of

DEGREES = (2, 3, 4, 6, 8)
SAMPLE = 4000
CURVED = 0.7
"""A layer has a curved regional if a surface leaves under this share of what a plane leaves."""
COST = 0.02
"""Each further term must take this share off what is left."""
READINGS_A_TERM = 10


@dataclass(frozen=True)
class Regional:
    """A sum of Legendre polynomials in a grid's rows and columns.

    Attributes
    ----------
    coefficients
        By degree down the rows, and along the columns.
    spans
        The first and last measured row, and column.
    """

    coefficients: np.ndarray
    spans: tuple[tuple[int, int], tuple[int, int]]

    @classmethod
    def fit(cls, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, degree: int) -> Self:
        """Fit a surface to the values at some cells, by least squares."""
        spans = (rows.min(), rows.max()), (columns.min(), columns.max())
        down, across = np.nonzero(np.add.outer(*[np.arange(degree + 1)] * 2) <= degree)
        terms = (
            _basis(rows, spans[0], degree)[:, down] * _basis(columns, spans[1], degree)[:, across]
        )
        coefficients = np.zeros((degree + 1, degree + 1))
        level = values.mean()
        # Not BLAS, whose rounding depends on its thread count.
        gram = np.einsum("ia,ib->ab", terms, terms)
        coefficients[down, across] = solve_normal(gram, np.einsum("ia,i->a", terms, values - level))
        coefficients[0, 0] += level
        return cls(coefficients, spans)

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the surface at cells. The rows and columns broadcast against each other."""
        degree = len(self.coefficients) - 1
        down = np.einsum("...a,ab->...b", _basis(rows, self.spans[0], degree), self.coefficients)
        return np.einsum("...b,...b->...", down, _basis(columns, self.spans[1], degree))


def some_cells(layer: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and values of up to 4,000 of an array's measured cells."""
    measured = np.flatnonzero(np.isfinite(layer))
    chosen = np.random.default_rng(0).choice(measured, min(SAMPLE, measured.size), replace=False)
    rows, columns = np.divmod(np.sort(chosen), layer.shape[1])
    return rows, columns, layer[rows, columns]


def best_degree(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> int:
    """Return the degree of the regional field in some readings: 1 unless it is plainly curved.

    Fits are judged by the median misfit. Bending towards a compact anomaly makes that worse.

    Examples
    --------
    >>> rows, columns = np.indices((20, 30)).reshape(2, -1)
    >>> ripple = np.sin(2 * rows + 3 * columns)
    >>> [best_degree(rows, columns, ripple + 0.1 * (columns - 9.0) ** n) for n in (1, 2)]
    [1, 2]
    """
    if values.size < READINGS_A_TERM * 6:
        return 1

    def misfit(degree: int) -> float:
        left = values - Regional.fit(rows, columns, values, degree)(rows, columns)
        return float(np.median(np.abs(left - np.median(left))))

    costs = {1: CURVED * misfit(1)}
    for degree in DEGREES:
        terms = (degree + 1) * (degree + 2) // 2
        has_stalled = degree > 4 and min(costs, key=costs.__getitem__) < degree - 2
        if values.size < READINGS_A_TERM * terms or has_stalled:
            break
        costs[degree] = misfit(degree) * (1 + COST) ** (terms - 6)
    return min(costs, key=costs.__getitem__)


def curved_layers(settings: Settings, readings: Mapping[str, np.ndarray]) -> dict[str, int]:
    """Return the degree of the regional in each field that a plane does not flatten.

    A layer whose recipe asks for any other trend or regional is left as it asks.
    """
    degrees = {}
    for name in inputs_of(settings):
        layer = settings[name]
        # A layer with no anomalies has no tolerance, and only rounding errors to fit.
        if layer.kind == "field" and layer.trend == 1 and not layer.regional and layer.tolerance:
            degrees[name] = best_degree(*some_cells(readings[name]))
    return {name: degree for name, degree in degrees.items() if degree > 1}


def without_regionals(anomalies: Anomalies, degrees: Mapping[str, int]) -> Anomalies:
    """Return anomalies in which some layers have lost a surface of a degree, and not a plane."""
    signals = {name: _flattened(anomalies, name, degree) for name, degree in degrees.items()}
    return replace(anomalies, signals=anomalies.signals.assign(signals)) if signals else anomalies


def _flattened(anomalies: Anomalies, name: str, degree: int) -> xr.DataArray:
    layer = anomalies.site.survey[name]
    surface = Regional.fit(*sample(layer, SAMPLE), degree)

    def subtract(block: np.ndarray, window: Window) -> np.ndarray:
        return block - surface(*np.ogrid[window])

    residual = tiles.apply(subtract, layer, located=True)
    kernel = anomalies.settings[name].filter_for(anomalies.grid.spacing)
    if kernel is None:
        return residual
    return tiles.apply(lambda block: smooth(block, kernel.passes), residual, halo=kernel.halo)


def _basis(positions: np.ndarray, span: tuple[int, int], degree: int) -> np.ndarray:
    return legvander((2 * positions - span[0] - span[1]) / max(span[1] - span[0], 1), degree)
