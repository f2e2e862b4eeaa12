"""Set targets against boreholes and surveyed passages, and say which to drill next."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely

from geokarst._core.grid import metres_per_unit
from geokarst.survey.site import Site
from geokarst.targets.bodies import NEAR, body_of, distance_to, targets_at
from geokarst.targets.hole_results import after_holes, missed_by, outcome_of
from geokarst.targets.table import Target, ranked

MOST_REFITS = 5
"""More holes than this are left out in as many groups, and not one by one."""

_DEPTHS = ["depth_m", "depth_min_m", "depth_max_m"]
_HOLE_COLUMNS = ["name", "x", "y", "result", "void_top", "void_base", "depth", "label"]


@dataclass(frozen=True)
class Drilling:
    """What the holes and the surveyed passages say of the targets.

    Attributes
    ----------
    targets
        Lowered by sound holes, with depths fixed by void ones, and ranked again.
    holes
        The site's boreholes, each with its ``target`` (a rank, or NA), the ``distance_m`` to that
        one's drill point, and its ``outcome`` in a sentence. ``predicted_grade`` (empty for no
        target) and ``predicted_depth_m``, ``predicted_depth_min_m`` and ``predicted_depth_max_m``
        are what would have been said without the hole.
    next_target
        The best one that is worth drilling and that no hole has tested.
    passages
        One row for each ``target`` with a depth that lies on a surveyed passage: the passage's
        ``known_depth_m``, the target's own depth and interval, and whether that ``agrees``.
    """

    targets: list[Target]
    holes: pd.DataFrame
    next_target: Target | None
    passages: pd.DataFrame


def review(
    targets: Sequence[Target], site: Site, predict: Callable[[Site], list[Target]] | None = None
) -> Drilling:
    """Amend targets by a site's boreholes, and check their depths against its cave survey.

    A sound hole through a target's body, drilled below ``depth_max_m``, lowers it to weak. No
    target is deleted, since a hole can miss by a metre. A void hole fixes its target's depth.

    Parameters
    ----------
    targets
        As they are before any hole amends them.
    predict
        Returns such targets for the site less some of its holes. Without it, ``targets`` are
        taken to owe nothing to the holes.
    """
    metres = metres_per_unit(site.grid.crs)
    holes = pd.DataFrame(columns=_HOLE_COLUMNS) if site.boreholes is None else site.boreholes
    holes = holes.reset_index(drop=True)
    points = shapely.points(holes[["x", "y"]].to_numpy(float))
    targets = [replace(target, rank=rank) for rank, target in enumerate(targets, 1)]
    own = targets_at(points, targets, metres)
    predicted = own if predict is None else _without_each(own, points, site, predict)

    amended = list(targets)
    tested = set()
    is_void, is_sound = ((holes["result"] == result).to_numpy() for result in ("void", "sound"))
    for index, target in enumerate(targets):
        is_inside = shapely.intersects(body_of(target, metres), points)
        is_its_own = np.array([other is target for other in own], bool)
        if not (is_inside | is_its_own).any():
            continue
        voids = holes[is_void & is_its_own]
        through = holes[is_sound & is_inside]
        target, is_tested = after_holes(target, voids, through, metres)
        amended[index] = missed_by(target, holes[is_sound & is_its_own & ~is_inside], metres)
        if is_tested:
            tested.add((target.x, target.y))
    # Targets that no hole lowered keep their order.
    was_lowered = any(new.grade != old.grade for new, old in zip(amended, targets, strict=True))
    final = ranked(amended) if was_lowered else amended
    ranks = {(target.x, target.y): target.rank for target in final}
    untested = (target for target in final if (target.x, target.y) not in tested)
    next_target = next((target for target in untested if target.worth_drilling), None)

    rows = list(holes.itertuples())
    table = holes.assign(
        target=pd.array([target and ranks[target.x, target.y] for target in own], "Int64"),
        distance_m=[
            distance_to(target, hole, metres) if target else math.nan
            for target, hole in zip(own, rows, strict=True)
        ],
        predicted_grade=[target.grade if target else "" for target in predicted],
        **{
            f"predicted_{key}": np.array(
                [getattr(target, key, None) for target in predicted], float
            )
            for key in _DEPTHS
        },
        outcome=[outcome_of(*pair, metres) for pair in zip(rows, predicted, strict=True)],
    )
    unamended = [replace(target, rank=ranks[target.x, target.y]) for target in targets]
    return Drilling(final, table, next_target, _passages(unamended, site, metres))


def _without_each(
    own: list[Target | None],
    points: np.ndarray,
    site: Site,
    predict: Callable[[Site], list[Target]],
) -> list[Target | None]:
    """Return the target at each hole, had that hole not been among the labels."""
    predicted = list(own)
    if site.boreholes is None:
        return predicted
    from geokarst.survey.labels.known import without_holes

    taught = np.flatnonzero(site.boreholes["label"].notna())
    for first in range(min(MOST_REFITS, taught.size)):
        group = taught[first::MOST_REFITS]
        targets = predict(without_holes(site, np.isin(np.arange(points.size), group)))
        found = targets_at(points[group], targets, metres_per_unit(site.grid.crs))
        for hole, target in zip(group, found, strict=True):
            predicted[hole] = target
    return predicted


def _passages(targets: list[Target], site: Site, metres: float) -> pd.DataFrame:
    rows = []
    if site.cave is not None and (depths := site.cave.depths) is not None:
        for target in targets:
            if target.depth_min_m is None or target.depth_max_m is None:
                continue
            plan = body_of(target, metres) | shapely.Point(target.x, target.y).buffer(NEAR / metres)
            beneath = depths["depth_m"][shapely.contains_xy(plan, depths["x"], depths["y"])]
            if beneath.size:
                # Where passages lie one above another, the upper ones give the anomaly.
                known = float(beneath[beneath <= 2 * max(beneath.min(), NEAR)].median())
                agrees = target.depth_min_m <= known <= target.depth_max_m
                own = [getattr(target, key) for key in _DEPTHS]
                rows.append([target.rank, known, *own, agrees])
    table = pd.DataFrame(rows, columns=["target", "known_depth_m", *_DEPTHS, "agrees"])
    return table.sort_values("target", ignore_index=True)
