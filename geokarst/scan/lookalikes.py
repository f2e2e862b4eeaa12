"""Anomalies that need no void: a line out of level, the foot of a step, and a rough patch."""

import math

import numpy as np

from geokarst.scan.fitting import View
from geokarst.scan.layers import axes_of
from geokarst.scan.pursuit import SHOWS
from geokarst.scan.shapes import Body

ON_LINE = 0.3
"""In station spacings: how far from a straight line its stations may stand."""
PATCH = 7.0
"""In station spacings: the radius of the ground around a source whose roughness is measured."""
PATCH_ERROR = 1.15
"""How many times too rough so small a patch may seem by chance."""
_BEARINGS = np.radians(np.arange(0, 180, 5))


def is_one_line(view: View, body: Body) -> bool:
    """Return whether a shift in one straight line of stations explains a source away."""
    if body.crossed:
        return False
    layer = view.white.layer
    reach = ON_LINE * layer.spacing
    _, near = layer.tree.query(body.centre, min(9, len(layer)))
    lines = []
    for first in layer.places[near[:2]]:
        offsets = layer.places - first
        for east, north in offsets[near]:
            if east or north:
                on_line = np.abs(offsets @ (north, -east)) < reach * np.hypot(east, north)
                # Fitted again, since two neighbours give the line's direction only roughly.
                own = layer.places[on_line]
                _, (_, across) = axes_of(own)
                lines.append(np.abs((layer.places - own.mean(axis=0)) @ across) < reach)
    return bool(lines) and _explains(view, body, np.array(lines, float))


def is_step(view: View, body: Body) -> bool:
    """Return whether a straight step, sharp or buried, explains a source away."""
    layer = view.white.layer
    normals = np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
    scale = max(body.depth, layer.spacing)
    across = normals @ (layer.places - body.centre).T / scale
    shifted = (across - np.linspace(-2, 2, 17)[:, None, None]).reshape(-1, len(layer))
    return _explains(view, body, np.vstack([np.sign(shifted), np.arctan(shifted / 0.7)]))


def roughness_around(view: View, body: Body) -> float:
    """Return how many times rougher than the whole layer the ground around a source surely is.

    Only anomalies of the other sign are counted, since those of a void's may be more voids.
    """
    layer = view.white.layer
    if body.crossed:
        return 1.0
    rows = np.vstack([view.others, view.white.of([body])])
    rest = View(view.white, view.sign, [*view.bodies, body], rows)
    near = layer.places[body.distance(layer.places) <= PATCH * layer.spacing]
    depth = min(body.depth, 1.5 * layer.spacing)
    anomalies = rest.of([Body(x, y, depth) for x, y in near])
    z = anomalies @ rest.readings / (np.linalg.norm(anomalies, axis=1) + 1e-300)
    variance = 2 * np.mean(np.minimum(z, 0) ** 2) / PATCH_ERROR**2
    # At so small a scale, reading noise hides about half of what the ground adds.
    return math.sqrt(1 + 2 * max(variance - 1, 0))


def _explains(view: View, body: Body, patterns: np.ndarray) -> bool:
    """Return whether the best of some patterns fits better than a body, and leaves it nothing.

    The other sources stay in the readings, since they may be parts of the same pattern.
    """
    white = view.white
    whitened = white(patterns).astype(float)
    sizes = np.linalg.norm(whitened, axis=1)
    # A pattern that the plane takes up is left as rounding errors.
    z = np.abs(whitened @ white.readings) / (sizes + 1e-4 * sizes.max() + 1e-300)
    alone = View(white, view.sign, [], whitened[:0]).z(body)
    beside = View(white, view.sign, [], whitened[[z.argmax()]]).z(body)
    return bool(z.max() > alone and beside < SHOWS)
