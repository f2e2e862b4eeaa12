"""A source's depth with its interval and, from gravity, the size of its void."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from geokarst.scan.fitting import SHALLOWEST, Shaped, View, freedoms, nudged, profile_at
from geokarst.scan.layers import Layer, residual
from geokarst.scan.penalties import Depths
from geokarst.scan.shapes import Body

G = 6.6743e-3
"""In µGal, for kilograms and metres."""
FILLS = {"air": 0.0, "water": 1000.0, "clay": 1800.0}
"""Densities in kg/m³."""
SHAPE_ERROR = 0.07
"""How far out the depth is, as a share, because no void is a sphere or a cylinder."""
MARGIN = 2.0
"""The z by which a void must pass the threshold, to be clear nine times in ten. Noise takes 1.28
of that, and the rest is lost to fitting the source and the noise, and to the checks."""
_LOG_DEPTHS = np.linspace(-1.2, 1.2, 25)


@dataclass(frozen=True)
class Size:
    """In metres. A chamber has a volume and a passage a section, if gravity shows it."""

    depth: float
    shallowest: float
    deepest: float
    volume: float | None = None
    section: float | None = None

    @property
    def radius(self) -> float | None:
        """That of the equivalent sphere or cylinder."""
        if self.volume:
            return (3 * self.volume / (4 * math.pi)) ** (1 / 3)
        return math.sqrt(self.section / math.pi) if self.section else None


def size_of(view: View, shaped: Shaped, density: float, depths: Depths) -> Size | None:
    """Return what one layer tells of a source, or None if it cannot fix the depth.

    Parameters
    ----------
    density
        Of the ground, in kg/m³.
    """
    layer = view.white.layer
    body = shaped.body
    if not 1.25 * SHALLOWEST * layer.spacing < body.depth < 0.99 * depths.limit:
        return None
    shallowest, depth, deepest = depth_interval(view, body, depths)
    if depth < SHALLOWEST * layer.spacing:
        return None
    if shaped.rival:
        low, _, high = depth_interval(view, shaped.rival, depths)
        shallowest = min(shallowest, low)
        deepest = max(deepest, high)
    size = Size(depth, shallowest, deepest)
    if not layer.microgals or view.sign > 0:
        return size
    body = replace(body, depth=depth)
    volume = float(-view.amplitude(body) * layer.microgals / (G * density))
    if volume <= 0:
        return size
    return replace(size, section=volume / body.span) if body.span else replace(size, volume=volume)


def depth_interval(view: View, body: Body, depths: Depths) -> tuple[float, float, float]:
    """Return the 5th, 50th and 95th percentiles of a body's depth.

    The likelihood lets the amplitude, the place and the length change with the depth.
    """
    profile = profile_at(view.white.layer, body)
    along = profile[1] if profile else None
    near = [nudged(body, step, along=along) for step in freedoms(body, along)[1:]]
    own, *moved = view.of([body, *near])
    slopes = residual((moved - own).T, own[:, None])
    trials = [replace(body, depth=body.depth * math.exp(log)) for log in _LOG_DEPTHS]
    anomalies = residual(view.of(trials).T, slopes)
    z = np.maximum(view.readings @ anomalies / np.linalg.norm(anomalies, axis=0), 0)
    logs = np.linspace(_LOG_DEPTHS[0], _LOG_DEPTHS[-1], 481)
    explained = scipy.interpolate.CubicSpline(
        _LOG_DEPTHS, z**2 - [depths.cost(one.depth) for one in trials]
    )(logs)
    likelihood = np.exp((explained - explained.max()) / 2)
    # On an edge, a deep source outside looks much like a shallow one inside.
    widening = SHAPE_ERROR * (2.5 if is_on_edge(view.white.layer, body) else 1)
    chances = scipy.ndimage.gaussian_filter1d(likelihood, widening / (logs[1] - logs[0])).cumsum()
    low, middle, high = body.depth * np.exp(
        np.interp([0.05, 0.5, 0.95], chances / chances[-1], logs)
    )
    return float(low), float(middle), float(high)


def is_on_edge(layer: Layer, body: Body) -> bool:
    """Return whether stations fail to close the anomaly on some side."""
    offsets = layer.places - body.centre
    offsets = offsets[np.hypot(*offsets.T) <= 2 * max(body.depth, layer.spacing)]
    profile = profile_at(layer, body)
    turns = body.azimuth + np.pi / 2 + np.arange(0, 2 * np.pi, np.pi if body.span else np.pi / 16)
    sides = np.outer(profile[1], [-1, 1]) if profile else [np.sin(turns), np.cos(turns)]
    furthest = (offsets @ sides).max(axis=0, initial=0)
    return bool(furthest.min() < 0.7 * body.depth)


def detectable_radius(
    precision: np.ndarray, threshold: np.ndarray | float, microgals: float, contrast: float
) -> np.ndarray:
    """Return the radius of the smallest sphere that passes a threshold nine times in ten.

    Parameters
    ----------
    precision
        One over the error of a point source's amplitude, in the layer's units.
    contrast
        The density of the ground less that of the void's fill, in kg/m³.

    Examples
    --------
    An error of 100 µGal·m² and a threshold of 3 ask for 500 µGal·m², or 31.2 m³:

    >>> detectable_radius(np.array([0.01]), 3.0, 1.0, 2400).round(2).tolist()
    [1.95]
    """
    with np.errstate(divide="ignore"):
        volume = (threshold + MARGIN) / precision * microgals / (G * contrast)
    return np.where(precision > 0, np.cbrt(3 * volume / (4 * np.pi)), np.nan)
