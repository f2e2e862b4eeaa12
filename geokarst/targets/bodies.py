"""A target's body in plan and in depth, and the holes that meet it.

A hole is a row of the site's boreholes. ``metres`` is the length of the CRS's unit.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from geokarst.targets.table import GRADES, Target

NEAR = 5.0
"""A hole within this many metres of a target's drill point or body belongs to it."""


def body_of(target: Target, metres: float) -> shapely.Geometry:
    """Return the plan of the fitted void, or the zone of a target that has none."""
    if (fitted := getattr(target, "body", None)) is not None:
        return fitted
    if not radius_of(target):
        return target.outline
    bearing = math.radians(target.azimuth or 0)
    length = (target.length_m or 0) * (target.azimuth is not None)
    half = np.array([math.sin(bearing), math.cos(bearing)]) * length / 2 / metres
    axis = shapely.LineString(np.array([-half, half]) + np.array([target.x, target.y]))
    return axis.buffer(radius_of(target) / metres)


def radius_of(target: Target) -> float:
    """Return that of the equivalent sphere or cylinder, in metres, or 0 if it is not known."""
    if target.depth_m is None or target.roof_m is None:
        return 0.0
    return target.depth_m - target.roof_m


def distance_to(target: Target, hole: Any, metres: float) -> float:
    """Return the metres from a hole to a target's drill point."""
    return math.hypot(hole.x - target.x, hole.y - target.y) * metres


def depth_agrees(target: Target, hole: Any) -> bool | None:
    """Return whether a hole's void meets a target's interval, or None if either is not known."""
    if target.depth_min_m is None or target.depth_max_m is None or math.isnan(hole.void_top):
        return None
    if math.isnan(hole.void_base):
        return bool(target.depth_min_m - radius_of(target) <= hole.void_top <= target.depth_max_m)
    return bool(hole.void_top <= target.depth_max_m and hole.void_base >= target.depth_min_m)


def targets_at(points: np.ndarray, targets: Sequence[Target], metres: float) -> list[Target | None]:
    """Return the target that each hole belongs to: the nearest, and the best graded of equals."""
    if not targets:
        return [None] * points.size
    targets = sorted(targets, key=lambda target: GRADES.index(target.grade))
    bodies = [body_of(target, metres) for target in targets]
    gaps = shapely.distance(points[:, None], bodies) * metres
    drill_points = [shapely.Point(target.x, target.y) for target in targets]
    to_drill_point = shapely.distance(points[:, None], drill_points)
    has_body = np.array([target.depth_m is not None for target in targets])
    belongs = (gaps <= NEAR * has_body) | (to_drill_point * metres <= NEAR)
    # A broad body may overlie a small one, so a hole is measured to the middle of each.
    widths = np.array([2 * body.area / (body.length or 1) for body in bodies])
    to_middle = gaps + np.minimum(to_drill_point, widths) * metres
    nearest = np.where(belongs, to_middle, np.inf).argmin(axis=1)
    return [targets[i] if belongs[hole, i] else None for hole, i in enumerate(nearest)]
