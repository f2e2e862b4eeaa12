"""Fit a source's place, depth and shape to the readings around it, beyond the search lattice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from geokarst.scan.layers import Layer, axes_of, basis_of
from geokarst.scan.noise import Whitened
from geokarst.scan.penalties import DEPTH_COST, PASSAGE_COST, Depths
from geokarst.scan.shapes import LONGEST, Body

SHORTEST = 1.5
"""In depths. The anomaly of a shorter passage is that of a chamber."""
MISSHAPEN = 0.015
"""The share of a real chamber's χ² that a point leaves for a richer shape to explain."""
SHALLOWEST = 0.4
"""In station spacings."""
_NUDGE = 0.02
_ROWS = [((-0.3, 0.3), 0, 12), ((-0.36, 0, 0.36), 5, 18)]
"""Where chambers start along a passage, and the lengths in depths at which they are tried."""


@dataclass(frozen=True, eq=False)
class View:
    """One layer's whitened readings, with the anomalies of other sources fitted and taken out.

    Attributes
    ----------
    bodies, others
        Those sources, and their whitened anomalies as rows.
    """

    white: Whitened
    sign: float
    bodies: Sequence[Body]
    others: np.ndarray

    @cached_property
    def _basis(self) -> np.ndarray:
        return basis_of(self.others.T)

    @cached_property
    def readings(self) -> np.ndarray:
        """Signed, so that a void has a positive amplitude."""
        return self.sign * self.apart(self.white.readings)

    def apart(self, whitened: np.ndarray) -> np.ndarray:
        return whitened - whitened @ self._basis @ self._basis.T

    def of(self, bodies: Sequence[Body]) -> np.ndarray:
        return self.apart(self.white.of(list(bodies)))

    def z(self, body: Body) -> float:
        """Return by how many standard deviations the layer speaks for a body."""
        (anomaly,) = self.of([body])
        return float(anomaly @ self.readings / (np.linalg.norm(anomaly) + 1e-300))

    def amplitude(self, body: Body) -> float:
        """Return what a body's unit anomaly is multiplied by to fit the readings."""
        (anomaly,) = self.of([body])
        return float(self.sign * anomaly @ self.readings / (anomaly @ anomaly + 1e-300))

    def z_without_one(self, body: Body) -> float:
        """Return the least z that is left when any one station is taken for a slip."""
        (anomaly,) = self.of([body])
        anomaly /= np.linalg.norm(anomaly)
        spikes = self.apart(self.white.spikes)
        spikes /= np.linalg.norm(spikes, axis=1, keepdims=True) + 1e-30
        likeness = spikes @ anomaly
        left = anomaly @ self.readings - likeness * (spikes @ self.readings)
        return float(np.min(left / np.sqrt(np.maximum(1 - likeness**2, 1e-6))))


@dataclass(frozen=True)
class Shaped:
    """A fitted body, and another shape that the readings do not rule out."""

    body: Body
    rival: Body | None = None


def nudged(body: Body, steps: np.ndarray, *, along: np.ndarray | None) -> Body:
    """Return a body moved by steps in depths, e-folds and radians.

    They are: deeper; ``along`` a profile, or else east and north; then turned, and longer.
    """
    move = steps[1:3] if along is None else steps[1] * along
    x, y = body.centre + body.depth * move
    body = replace(body, x=x, y=y, depth=body.depth * math.exp(steps[0]))
    if not body.length:
        return body
    length = min(body.length * math.exp(steps[4]), LONGEST * body.depth)
    return replace(body, azimuth=body.azimuth + steps[3] / 2, length=length)


def freedoms(body: Body, along: np.ndarray | None) -> np.ndarray:
    """Return a small step for each of a body's free parameters, as rows."""
    return _NUDGE * np.eye(5)[: 5 if body.length else 3 if along is None else 2]


def profile_at(layer: Layer, body: Body) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the nearest point and the direction of the one line that passes a body, if so."""
    distances = np.linalg.norm(layer.places - body.centre, axis=1)
    near = layer.places[distances <= max(2.5 * body.depth, np.sort(distances)[:5][-1])]
    spreads, (along, _) = axes_of(near)
    if spreads[1] > max(0.15 * body.depth, 0.2 * layer.spacing) or spreads[1] > 0.2 * spreads[0]:
        return None
    middle = near.mean(axis=0)
    return middle + along * ((body.centre - middle) @ along), along


def refine(
    views: Sequence[View],
    bodies: Sequence[Body],
    depths: Depths,
    along: np.ndarray | None = None,
    rounds: int = 12,
) -> tuple[list[Body], float]:
    """Return bodies moved to fit best together, and the χ² that they explain.

    These are Gauss-Newton steps, with each layer's amplitudes solved for at every one.
    """
    layer = views[0].white.layer
    total = sum(view.readings @ view.readings for view in views)
    best = trial = list(bodies)
    least = math.inf
    damping = 0.05
    for _ in range(rounds):
        misfit, slopes = _linearised(views, trial, along)
        cost = misfit @ misfit + np.mean([depths.cost(body.depth) for body in trial])
        gain = least - cost
        if gain > 0:
            best = trial
            least = cost
            downward = [freedoms(b, along)[:, 0] / _NUDGE * (b.depth < depths.middle) for b in best]
            normal = slopes @ slopes.T
            pull = slopes @ misfit + DEPTH_COST / 2 / len(best) * np.concatenate(downward)
            damping /= 3
        else:
            damping = 10 * damping + 0.3
        if abs(gain) < 0.2:
            break
        stiff = normal + np.diag(damping * np.diag(normal) + 0.3)
        steps = np.clip(np.linalg.solve(stiff, pull), -0.6, 0.6)
        trial = []
        for body in best:
            count = len(freedoms(body, along))
            moved = nudged(body, np.pad(steps[:count], (0, 5 - count)), along=along)
            steps = steps[count:]
            depth = float(np.clip(moved.depth, SHALLOWEST * layer.spacing, depths.limit))
            if layer.tree.query(moved.centre)[0] > max(depth, layer.spacing):
                moved = replace(moved, x=body.x, y=body.y)
            trial.append(replace(moved, depth=depth))
    return best, total - least


def _linearised(
    views: Sequence[View], bodies: Sequence[Body], along: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return what the bodies leave unexplained, and how each parameter changes their anomaly."""
    owners = [number for number, body in enumerate(bodies) for _ in freedoms(body, along)]
    near = [nudged(body, step, along=along) for body in bodies for step in freedoms(body, along)]
    misfits = []
    slopes = []
    for view in views:
        own, moved = np.split(view.of([*bodies, *near]), [len(bodies)])
        gram = own @ own.T
        inverse = np.linalg.inv(gram + (1e-9 * gram.trace() + 1e-300) * np.eye(len(own)))
        amplitudes = np.maximum(inverse @ own @ view.readings, 0)
        slope = (moved - own[owners]) * amplitudes[owners, None] / _NUDGE
        misfits.append(view.readings - amplitudes @ own)
        slopes.append(slope - slope @ own.T @ inverse @ own)
    return np.concatenate(misfits), np.hstack(slopes)


def fit(views: Sequence[View], start: Body, depths: Depths, *, split: bool) -> list[Shaped]:
    """Return the chamber or passage that fits best near a start.

    With ``split``, a chamber is also tried as a passage, and a passage as a row of chambers.
    """
    if profile := profile_at(views[0].white.layer, start):
        return _fit_on_profile(views, start, depths, *profile, split=split)
    (chamber,), as_chamber = refine(views, [Body(start.x, start.y, start.depth)], depths)
    if not (start.length or split):
        return [Shaped(chamber)]
    if not start.length:
        turns = [
            replace(chamber, depth=0.8 * chamber.depth, azimuth=turn, length=2.5 * chamber.depth)
            for turn in np.arange(4) * np.pi / 4
        ]
        anomalies = views[0].of(turns)
        start = turns[np.argmax(anomalies @ views[0].readings / np.linalg.norm(anomalies, axis=1))]
    (passage,), as_passage = refine(views, [start], depths)
    gain = as_passage - (1 + MISSHAPEN) * as_chamber
    if passage.length < SHORTEST * passage.depth or gain < PASSAGE_COST / 2:
        return [Shaped(chamber)]
    if split and (row := _row_of_chambers(views, passage, as_passage, as_chamber, depths)):
        return [Shaped(body) for body in row]
    if gain < 1.5 * PASSAGE_COST:
        return [Shaped(chamber, passage)]
    return [Shaped(passage, chamber if gain < 2 * PASSAGE_COST else None)]


def _row_of_chambers(
    views: Sequence[View], passage: Body, as_passage: float, as_chamber: float, depths: Depths
) -> list[Body]:
    """Return the two or three chambers that explain more χ² than a passage does, if any."""
    best: list[Body] = []
    least = max(as_passage + 2, as_chamber + 2 * PASSAGE_COST)
    for shares, shortest, longest in _ROWS:
        if shortest <= passage.length / passage.depth < longest:
            places = passage.centre + np.outer(shares, passage.length * passage.direction)
            row, as_row = refine(views, [Body(x, y, passage.depth) for x, y in places], depths)
            as_row -= 2 * PASSAGE_COST * (len(row) - 2)
            if as_row > least and _distinct(views, row):
                best = row
                least = as_row
    return best


def _fit_on_profile(
    views: Sequence[View],
    start: Body,
    depths: Depths,
    point: np.ndarray,
    along: np.ndarray,
    *,
    split: bool,
) -> list[Shaped]:
    across = math.atan2(along[1], -along[0])
    offsets = views[0].white.layer.places - point
    ahead = np.abs(offsets @ along)
    aside = np.abs(offsets @ (along[1], -along[0]))
    room = float(aside[aside > ahead + 2 * start.depth].min(initial=math.inf))
    crossing = Body(point[0], point[1], start.depth, across, crossed=True, room=room)
    passages, as_passage = refine(views, [crossing], depths, along)

    def chambers_for(bodies: Sequence[Body]) -> tuple[list[Body], float]:
        starts = [Body(body.x, body.y, 1.3 * body.depth) for body in bodies]
        return refine(views, starts, depths, along)

    chambers, as_chamber = chambers_for(passages)
    if split:
        (one,) = passages
        halves = [nudged(one, np.array([-0.4, side]), along=along) for side in (-0.7, 0.7)]
        pair, as_pair = refine(views, halves, depths, along)
        if as_pair > (1 + MISSHAPEN) * max(as_passage, as_chamber) + 2 * PASSAGE_COST and _distinct(
            views, pair
        ):
            passages = pair
            chambers = chambers_for(pair)[0]
    return [Shaped(*both) for both in zip(passages, chambers, strict=True)]


def _distinct(views: Sequence[View], row: Sequence[Body]) -> bool:
    """Return whether bodies lie far enough apart to be drilled one by one, and all show."""
    apart = all(
        first.distance(second.centre) > 1.2 * (first.depth + second.depth) / 2
        for first, second in combinations(row, 2)
    )
    return apart and all(sum(view.z(body) for view in views) > 2 for body in row)
