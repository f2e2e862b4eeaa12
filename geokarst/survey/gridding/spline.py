"""A smooth surface on triangles: a cubic on each, from the value and slope at its stations.

Positions are in cells, with whole numbers at the centres of rows and columns.
"""

import math
from typing import NamedTuple

import numpy as np

from geokarst.survey.gridding.delaunay import kernel
from geokarst.survey.gridding.slopes import Edges, agreement, find_slopes, misses, ratio

FULL_SPLINE = (0.3, 0.8)
"""Between these two agreements, a noisy surface goes from flat facets to the full spline."""
CRESTED = (0.7, 0.9)
"""Between these two, the surface gains the right to crest between stations."""
CREST = 0.2
"""The most by which it may then pass the readings around a station, as a share of their range."""
SAG = 1.5
"""Times a station's roughness. More would take out more noise, and real detail with it."""
ROUNDING = 1e-7
"""Of a triangle. A cell this close to its edge is inside."""


class Knots(NamedTuple):
    """What shapes the surface at each station.

    Left alone, a spline swings far beyond the readings beside a spike or a step. So it is held
    between ``low`` and ``high``: the range of the readings around the station, widened only where
    they all follow one smooth curve. ``roughness`` is how far a noisy reading lies above such a
    curve through its neighbours. The surface sags from there as a tent does from its pole, so that
    the noise stays close to its station.
    """

    places: np.ndarray
    values: np.ndarray
    slopes: np.ndarray
    trust: np.ndarray
    roughness: np.ndarray
    low: np.ndarray
    high: np.ndarray


def fit(places: np.ndarray, values: np.ndarray, triangles: np.ndarray, softening: float) -> Knots:
    """Return the knots of the surface through the readings. See :func:`slopes.find_slopes`."""
    edges = Edges.of(places, values, triangles)
    slopes, weights = find_slopes(edges, softening)
    agreed = agreement(edges, slopes)
    there, back = misses(edges, slopes)
    misfit = weights * (there + back) / 2
    roughness = ratio(edges.total(misfit, -misfit), edges.total(weights))
    # A reading that stands far out of the noise is an anomaly, and keeps its whole peak.
    noise = np.median(abs(roughness[edges.start])) if edges.start.size else 0
    # For normal noise, this fades out between two and three deviations.
    is_noise = np.clip(3 - ratio(abs(roughness), np.asarray(1.5 * noise)), 0, 1)
    trust = 1 - is_noise * np.interp(agreed, FULL_SPLINE, [1, 0])
    low, high = edges.range_around(values)
    # The foot of an anomaly is a smooth curve too, until it meets level ground two stations on.
    smoothness, _ = edges.range_around(agreed)
    smoothness, _ = edges.range_around(smoothness)
    crest = (high - low) * np.interp(smoothness, CRESTED, [0, CREST])
    sag = SAG * is_noise * roughness
    return Knots(places, values, slopes.T.copy(), trust, sag, low - crest, high + crest)


@kernel
def paint(block: np.ndarray, triangles: np.ndarray, knots: Knots) -> None:
    """Write the surface into the cells of ``block`` that the triangles cover."""
    places, values, slopes, trust, roughness, low, high = knots
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        bx, by = places[b, 0] - places[a, 0], places[b, 1] - places[a, 1]
        cx, cy = places[c, 0] - places[a, 0], places[c, 1] - places[a, 1]
        per_area = 1 / (bx * cy - by * cx)
        ab, ac = _bow(places, values, slopes, a, b), _bow(places, values, slopes, a, c)
        ba, bc = _bow(places, values, slopes, b, a), _bow(places, values, slopes, b, c)
        ca, cb = _bow(places, values, slopes, c, a), _bow(places, values, slopes, c, b)
        middle = (ab + ac + ba + bc + ca + cb) / 2
        top, bottom = _span(places[a, 0], places[b, 0], places[c, 0], block.shape[0])
        left, right = _span(places[a, 1], places[b, 1], places[c, 1], block.shape[1])
        for row in range(top, bottom):
            for column in range(left, right):
                x, y = row - places[a, 0], column - places[a, 1]
                # The cell's shares of the stations a, b and c.
                v, w = (x * cy - y * cx) * per_area, (bx * y - by * x) * per_area
                u = 1 - v - w
                if min(u, v, w) >= -ROUNDING:
                    bow = u * u * (v * ab + w * ac) + v * v * (u * ba + w * bc)
                    bow += w * w * (u * ca + v * cb) + u * v * w * middle
                    bow *= u * trust[a] + v * trust[b] + w * trust[c]
                    sag = u * (1 - u) * roughness[a] + v * (1 - v) * roughness[b]
                    sag += w * (1 - w) * roughness[c]
                    value = u * values[a] + v * values[b] + w * values[c] + bow - sag
                    value = max(value, u * low[a] + v * low[b] + w * low[c])
                    block[row, column] = min(value, u * high[a] + v * high[b] + w * high[c])


@kernel
def _bow(places: np.ndarray, values: np.ndarray, slopes: np.ndarray, a: int, b: int) -> float:
    """Return how far the tangent plane at station ``a`` passes above the reading at ``b``."""
    x, y = places[b, 0] - places[a, 0], places[b, 1] - places[a, 1]
    return values[a] + slopes[a, 0] * x + slopes[a, 1] * y - values[b]


@kernel
def _span(a: float, b: float, c: float, size: int) -> tuple[int, int]:
    first, last = math.ceil(min(a, b, c) - ROUNDING), math.floor(max(a, b, c) + ROUNDING)
    return max(first, 0), min(last + 1, size)
