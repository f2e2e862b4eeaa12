"""What a hole's result does to its target, and says of the prediction."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd
import shapely

from geokarst.targets.bodies import NEAR, body_of, depth_agrees, distance_to, radius_of
from geokarst.targets.table import Target


def after_holes(
    target: Target, voids: pd.DataFrame, sound: pd.DataFrame, metres: float
) -> tuple[Target, bool]:
    """Return a target after the holes in it, and whether they have tested it."""
    remarks = list(target.remarks)
    is_tested = not voids.empty
    lowered = False
    for hole in sound.itertuples():
        if target.depth_max_m is None:
            remarks.append(f"Hole {hole.name}, in this zone, was sound{_down_to(hole)}.")
            is_tested |= hole.label == 0 and distance_to(target, hole, metres) <= NEAR
        elif hole.depth > target.depth_max_m:
            remarks.append(f"Hole {hole.name} went through it, and was sound{_down_to(hole)}.")
            is_tested = lowered = True
        else:
            remarks.append(f"Hole {hole.name} was sound{_down_to(hole)}, but {_untested(hole)}.")
    remarks += [f"Hole {hole.name} found a void{_between(hole)}." for hole in voids.itertuples()]
    grade = "weak" if lowered and voids.empty else target.grade
    target = replace(target, grade=grade, remarks=tuple(remarks))
    logged = list(voids.dropna(subset="void_top").itertuples())
    if logged:
        target = _fixed(target, min(logged, key=lambda hole: distance_to(target, hole, metres)))
    return target, is_tested


def _fixed(target: Target, hole: Any) -> Target:
    """Return a target at the depth of a hole's void."""
    if math.isnan(hole.void_base):
        # Only the roof was logged, so the fitted body still gives the size.
        shallowest = hole.void_top
        deepest = drill_to = hole.void_top + 2 * radius_of(target)
    else:
        shallowest = deepest = (hole.void_top + hole.void_base) / 2
        drill_to = hole.void_base
    remarks = target.remarks
    if depth_agrees(target, hole) is False:
        # A hole that met nothing until further down has ruled out an upper void.
        two = ": there may be two voids" if hole.void_top < (target.depth_min_m or 0) else ""
        remarks += (f"The survey alone put it at {_interval(target)}{two}.",)
        drill_to = max(drill_to, target.drill_to_m or 0)
    return replace(
        target,
        depth_m=(shallowest + deepest) / 2,
        depth_min_m=shallowest,
        depth_max_m=deepest,
        depth_from=f"borehole {hole.name}",
        roof_m=hole.void_top,
        drill_to_m=drill_to,
        remarks=remarks,
    )


def missed_by(target: Target, sound: pd.DataFrame, metres: float) -> Target:
    """Return a target with a remark on each sound hole that lies beside its body."""
    remarks = [
        f"Hole {hole.name}, {distance_to(target, hole, metres):.1f} m away, was sound"
        f"{_down_to(hole)}, but lies outside the body."
        for hole in sound.itertuples()
    ]
    return replace(target, remarks=(*target.remarks, *remarks))


def outcome_of(hole: Any, predicted: Target | None, metres: float) -> str:
    """Return how a hole's result compares with what was predicted without it."""
    if not hole.result:
        return "It has no result."
    found = f"A void{_between(hole)}" if hole.result == "void" else f"Sound{_down_to(hole)}"
    if predicted is None:
        missed = ": the survey missed it" * (hole.result == "void")
        return f"{found}, where there was no target{missed}."
    target = f"a {predicted.grade} target"
    if predicted.depth_max_m is None:
        return f"{found}, at {target} of unknown depth."
    target += f" at {_interval(predicted)}"
    if hole.result == "void":
        verdicts = {True: ": the depth agrees", False: ": the depth is off", None: ""}
        return f"{found}, at {target}{verdicts[depth_agrees(predicted, hole)]}."
    if not shapely.intersects_xy(body_of(predicted, metres), hole.x, hole.y):
        return f"{found}, beside {target}: it may have missed it."
    if hole.depth > predicted.depth_max_m:
        return f"{found}, at {target}: the prediction was not borne out."
    return f"{found}, at {target}: {_untested(hole)}."


def _untested(hole: Any) -> str:
    return "its depth is not given" if math.isnan(hole.depth) else "too shallow to test it"


def _down_to(hole: Any) -> str:
    return "" if math.isnan(hole.depth) else f" to {hole.depth:.1f} m"


def _between(hole: Any) -> str:
    if math.isnan(hole.void_top):
        return ""
    base = "" if math.isnan(hole.void_base) else f" to {hole.void_base:.1f}"
    return f" from {hole.void_top:.1f}{base} m"


def _interval(target: Target) -> str:
    return f"{target.depth_min_m:.1f} to {target.depth_max_m:.1f} m"
