"""Polynomial surfaces, fitted from sums that tiles can add up."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.polynomial.polynomial import polyval2d, polyvander

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, Window, centres_of
from geokarst._core.numerics.loops import compiled_when_busy
from geokarst._core.numerics.robust import robust_fit, solve_normal
from geokarst._core.tiling import tiles
from geokarst._core.tiling.summary import sample

MAX_DEGREE = 3


@dataclass(frozen=True)
class Surface:
    """``Σ coefficients[a, b] · uᵃ · vᵇ``, where ``(u, v) = ((x, y) − centre) / scale``.

    Raw map coordinates would make the fit lose most of its digits.
    """

    coefficients: np.ndarray
    centre: tuple[float, float]
    scale: tuple[float, float]

    def __call__(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the surface's values at points in map coordinates."""
        u, v = np.broadcast_arrays(*self._local(x, y))
        return polyval2d(u, v, self.coefficients)

    def subtract_from(self, layer: xr.DataArray) -> xr.DataArray:
        """Return ``layer`` minus the surface."""
        u, v = self._local(*centres_of(layer))
        degree = len(self.coefficients) - 1
        along_rows = np.zeros((v.size, MAX_DEGREE + 1))
        along_rows[:, : degree + 1] = np.einsum(
            "ib,ab->ia", polyvander(v, degree), self.coefficients
        )

        def subtract(block: np.ndarray, window: Window) -> np.ndarray:
            result = np.empty(block.shape, block.dtype)
            _subtract(np.ascontiguousarray(block), along_rows[window[0]], u[window[1]], result)
            return result

        return tiles.apply(subtract, layer, located=True)

    def _local(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (x - self.centre[0]) / self.scale[0], (y - self.centre[1]) / self.scale[1]


def fit_surface(layer: xr.DataArray, *, degree: int = 1, robust: bool = False) -> Surface:
    """Fit a polynomial of degree 0 to 3 to the measured cells of a ``(y, x)`` grid.

    The fit is least squares over all of them; or, if ``robust``, a fit that ignores large
    anomalies, over a fixed sample of 100,000.
    """
    if isinstance(degree, bool) or degree not in range(MAX_DEGREE + 1):
        raise InputError(f"a trend's degree must be 0, 1, 2 or 3, not {degree!r}.")
    grid = Grid.of(layer)
    x, y = centres_of(layer)
    spans = [x, y]
    if robust or degree > 1:
        rows, columns, values = sample(layer)
        # High powers keep their digits only near the centre, so centre on the measured ground.
        spans = [x[columns], y[rows]] if values.size else spans
    frame = Surface(
        np.zeros((degree + 1, degree + 1)),
        ((spans[0].min() + spans[0].max()) / 2, (spans[1].min() + spans[1].max()) / 2),
        (max(np.ptp(spans[0]) / 2, grid.dx), max(np.ptp(spans[1]) / 2, grid.dy)),
    )
    u, v = (polyvander(axis, 2 * degree) for axis in frame._local(x, y))
    a, b = np.array([(a, b) for a in range(degree + 1) for b in range(degree + 1 - a)]).T
    if robust and values.size:
        frame.coefficients[a, b] = robust_fit(u[columns][:, a] * v[rows][:, b], values)
        return frame

    def moments(window: Window, block: np.ndarray) -> np.ndarray:
        sums = _column_sums(np.ascontiguousarray(block), np.ascontiguousarray(v[window[0]]))
        return np.einsum("kbj,ja->kab", sums, u[window[1]])

    of_cells, of_values = np.sum(tiles.scan(moments, layer), axis=0)
    gram = of_cells[a[:, None] + a, b[:, None] + b]
    frame.coefficients[a, b] = solve_normal(gram, of_values[a, b])
    return frame


@compiled_when_busy(steps=lambda block, powers: block.size * powers.shape[1])
def _column_sums(block: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Return each column's sums of ``vᵇ`` and of ``value · vᵇ`` over its measured cells."""
    sums = np.zeros((2, powers.shape[1], block.shape[1]))
    for i in range(block.shape[0]):
        row = block[i]
        for b in range(powers.shape[1]):
            power = powers[i, b]
            of_cells, of_values = sums[0, b], sums[1, b]
            for j in range(row.size):
                value = row[j]
                present = abs(value) < np.inf
                of_cells[j] += power if present else 0.0
                of_values[j] += power * value if present else 0.0
    return sums


@compiled_when_busy()
def _subtract(block: np.ndarray, along_rows: np.ndarray, u: np.ndarray, result: np.ndarray) -> None:
    for i in range(block.shape[0]):
        c0, c1, c2, c3 = along_rows[i, 0], along_rows[i, 1], along_rows[i, 2], along_rows[i, 3]
        for j in range(block.shape[1]):
            result[i, j] = block[i, j] - (c0 + u[j] * (c1 + u[j] * (c2 + u[j] * c3)))
