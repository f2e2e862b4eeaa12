"""Turn a fitted source into a target: its place on the map, its size, and the reasons for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.methods import METHODS
from geokarst.scan.detection import Detection
from geokarst.scan.fitting import View
from geokarst.scan.grades import POSSIBLE, caveness_of, grade_of
from geokarst.scan.layers import Layer, plane, residual
from geokarst.scan.lookalikes import is_one_line, is_step
from geokarst.scan.pieces import spanning
from geokarst.scan.pursuit import SHOWS, Found
from geokarst.scan.results import Fit, Source
from geokarst.scan.shapes import Body, responses
from geokarst.scan.sizing import Size, is_on_edge, size_of
from geokarst.scan.stations import to_local, to_map

SPEAKS = 2.0
"""The z from which a layer is listed for or against a source."""
IMPOSSIBLE = 2.0
"""In depths. A void of this radius outdoes an endless slab from the surface to twice its depth."""
SAME_DEPTH = 0.2
"""In e-folds. Pieces of a passage that differ by more are drilled to depths of their own."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A source with its score on the site's scale, and what keeps that down.

    Attributes
    ----------
    whole
        The passage that it is the best piece of, if that is too long to be fitted at once.
    """

    found: Found
    detection: Detection
    score: float
    remarks: tuple[str, ...] = ()
    whole: Body | None = None

    def held_to(self, score: float, remark: str) -> "Candidate":
        """Return the candidate under a ceiling, which keeps the order of those that meet it."""
        if self.score < score:
            return self
        lowered = score * (1 - 0.02 * score / self.score)
        return replace(self, score=lowered, remarks=(*self.remarks, remark))

    @property
    def others(self) -> list[Found]:
        return [one for one in self.detection.notable if one is not self.found]

    @property
    def views(self) -> dict[str, View]:
        return self.detection.pursuit.views(self.found.body, self.others)


def vetted(candidate: Candidate, threshold: float) -> Candidate:
    """Return a candidate that is clear only if a leading layer shows it, and no lookalike fits."""
    if candidate.score < POSSIBLE * threshold:
        return candidate
    views = candidate.views
    z = candidate.found.z
    leading = [name for name in z if views[name].white.layer.leads]
    if candidate.found.lead < SHOWS:
        ceiling = threshold if candidate.found.lead > 2 else POSSIBLE * threshold
        return candidate.held_to(ceiling, "Only layers that show the surface speak for it.")
    strongest, *others = sorted(leading, key=lambda name: -z[name])
    alone = all(z[name] < SHOWS for name in others)
    view = views[strongest]
    body = candidate.found.body
    if alone and view.z_without_one(body) < SHOWS:
        return candidate.held_to(threshold, "It rests on one station: read that again.")
    if alone and is_one_line(view, body):
        return candidate.held_to(threshold, "It rests on one line of stations: check its level.")
    if alone and view.white.layer.microgals and is_step(view, body):
        remark = "A step fits better: a fault, a buried scarp, or a shift between days."
        return candidate.held_to(threshold, remark)
    return candidate


def without_continuations(candidates: Sequence[Candidate], threshold: float) -> list[Candidate]:
    """Return ranked candidates, with a long, straight passage listed once, as its best piece."""
    kept: list[Candidate] = []
    waiting = list(candidates)
    while waiting:
        best = waiting.pop(0)
        while piece := next((one for one in waiting if _continues(best, one, threshold)), None):
            waiting.remove(piece)
            best = replace(best, whole=spanning(best.whole or best.found.body, piece.found.body))
        kept.append(best)
    return kept


def _continues(best: Candidate, piece: Candidate, threshold: float) -> bool:
    whole = best.whole or best.found.body
    body = piece.found.body
    if not (whole.length and body.length and piece.score >= threshold):
        return False
    return abs(math.log(body.depth / whole.depth)) < SAME_DEPTH and bool(spanning(whole, body))


def describe(candidate: Candidate, threshold: float, grid: Grid, density: float) -> Source:
    """Return the target of a candidate."""
    found = candidate.found
    views = candidate.views
    body = found.body
    layers = {name: view.white.layer for name, view in views.items()}
    order = sorted(found.z, key=lambda name: -found.z[name])
    supporting = tuple(name for name in order if found.z[name] >= SPEAKS)
    telling = [n for n in order if METHODS[layers[n].method].gives_depth and found.z[n] >= SHOWS]
    depth_from = next(iter(sorted(telling, key=lambda name: not layers[name].microgals)), None)
    depths = candidate.detection.pursuit.joint.depths
    size = size_of(views[depth_from], found.shaped, density, depths) if depth_from else None
    remarks = list(candidate.remarks)
    if depth_from and _lacks_its_peak(layers[depth_from], body):
        remarks.append("It may be very shallow: read again the station left out over it.")
        size = None
    elif depth_from and size is None:
        remarks.append("The stations are too far apart, or too few, to tell its depth.")
    radius = size.radius if size else None
    if size and radius and radius >= IMPOSSIBLE * size.depth:
        remarks.append("No void gives so strong a low: check the layer's units and reductions.")
        size = replace(size, volume=None, section=None)
        radius = None
    if size and radius and radius >= size.depth:
        remarks.append("A round void of this size would break the surface: it is broad and flat.")
    if body.crossed:
        remarks.append("One line of stations crosses it, so it is read as a passage.")

    leading = [one for one in candidate.detection.pursuit.joint.layers if one.leads]
    seen = _seen_part(body, leading)
    whole = _seen_part(candidate.whole, leading) if candidate.whole else seen
    axis = shapely.multipoints(to_map(grid, whole.ends)).convex_hull
    corners = (grid.x[0], grid.y[-1]), (grid.x[-1], grid.y[0])
    drill_point = shapely.Point(np.clip(to_map(grid, seen.centre), *corners))
    unit = metres_per_unit(grid.crs)
    least = axis.distance(drill_point) + math.hypot(grid.dx, grid.dy) / 2
    outline = axis.buffer(max(0.6 * body.depth / unit, (radius or 0) / unit, least))
    causes = (METHODS[layers[name].method].other_cause for name in supporting)
    return Source(
        x=drill_point.x,
        y=drill_point.y,
        peak=float(caveness_of(np.array(candidate.score), threshold)),
        outline=shapely.MultiPolygon([outline]),
        area_m2=outline.area * unit**2,
        grade=grade_of(candidate.score, threshold),
        drivers=", ".join(_driver(layers[name], found.z[name]) for name in supporting[:3]),
        shape="passage" if body.span else "chamber",
        azimuth=math.degrees(body.azimuth) % 180 if body.length else None,
        length_m=float(whole.length) or None,
        depth_from=depth_from if size else None,
        **_columns(size),
        layers_for=supporting,
        layers_against=tuple(name for name in order[::-1] if found.z[name] <= -SPEAKS),
        other_causes=tuple(dict.fromkeys(causes)),
        on_edge=is_on_edge(layers[depth_from or order[0]], seen),
        remarks=tuple(remarks),
        score=candidate.score,
        radius_m=radius,
        body=axis.buffer((radius or 0.4 * body.depth) / unit),
        fits={name: _fit(view, candidate, grid) for name, view in views.items()},
    )


def _lacks_its_peak(layer: Layer, body: Body) -> bool:
    """Return whether the reading over a chamber was left out. Without it, the void seems deep."""
    if layer.left_out is None or body.length:
        return False
    return bool((body.distance(layer.left_out) < 0.6 * layer.spacing).any())


def _seen_part(body: Body, layers: Sequence[Layer]) -> Body:
    """Return the part of a passage that has stations over it. The rest is only inferred."""
    if not body.length:
        return body
    near = []
    for layer in layers:
        reach = max(body.depth, layer.spacing)
        places = layer.places[layer.tree.query_ball_point(body.centre, body.length / 2 + reach)]
        near.append(places[body.distance(places) <= 1.1 * reach])
    chainage = (np.vstack(near) - body.centre) @ body.direction
    if chainage.size < 2:
        return body
    start, end = np.clip([chainage.min(), chainage.max()], -body.length / 2, body.length / 2)
    x, y = body.centre + (start + end) / 2 * body.direction
    return replace(body, x=x, y=y, length=end - start)


def _columns(size: Size | None) -> dict:
    if size is None:
        return {}
    radius = size.radius
    return {
        "depth_m": size.depth,
        "depth_min_m": size.shallowest,
        "depth_max_m": size.deepest,
        "volume_m3": size.volume,
        "section_m2": size.section,
        "roof_m": max(size.depth - radius, 0.0) if radius else None,
        "drill_to_m": size.deepest + radius if radius else None,
    }


def _driver(layer: Layer, z: float) -> str:
    # The word comes first, so that no layer's name can start a spreadsheet formula.
    word = "crossover in" if layer.bearing is not None else "high" if layer.weight > 0 else "low"
    return f"{word} {layer.name} (z {z:.1f})"


def _fit(view: View, candidate: Candidate, grid: Grid) -> Fit:
    white = view.white
    body = candidate.found.body
    layer = white.layer
    kernel = white.layer.kernel
    amplitude = view.amplitude(body)
    others: Sequence[Body] = view.bodies
    anomalies = np.array([responses(kernel, [one], layer.places)[0] for one in [body, *others]])
    amounts = np.linalg.lstsq(white(anomalies).T.astype(float), white.readings, rcond=1e-6)[0]
    rest = layer.values - layer.values.mean() - amounts @ anomalies
    near = body.distance(layer.places) <= max(5 * body.depth, 4 * layer.spacing)
    # The ground's own broad swells would lift the readings off the curve.
    rest = residual((rest - white.background(rest))[near], plane(layer.places[near]))
    measured = rest + amplitude * anomalies[0, near]

    def response(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        places = np.column_stack(to_local(grid, np.ravel(x), np.ravel(y)))
        return amplitude * responses(kernel, [body], places)[0].reshape(np.shape(x))

    x, y = to_map(grid, layer.places[near]).T
    z = candidate.found.z[layer.name]
    return Fit(
        z, layer.units, x, y, measured, white.errors[near], response, layer.read_from or layer.name
    )
