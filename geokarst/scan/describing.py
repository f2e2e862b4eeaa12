"""Turn a fitted source into a target: its place on the map, its size, and the reasons for it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.methods import METHODS
from geokarst.scan.fitting import View
from geokarst.scan.grades import caveness_of, grade_of
from geokarst.scan.layers import Layer, plane, residual
from geokarst.scan.pursuit import SHOWS
from geokarst.scan.results import Fit, Source
from geokarst.scan.second_looks import REVERSED
from geokarst.scan.shapes import Body, responses
from geokarst.scan.sizing import Size, is_on_edge, size_of
from geokarst.scan.stations import to_local, to_map
from geokarst.scan.vetting import SPEAKS, Candidate

IMPOSSIBLE = 2.0
"""In depths. A void of this radius outdoes an endless slab from the surface to twice its depth."""


def describe(candidate: Candidate, threshold: float, grid: Grid, density: float) -> Source:
    """Return the target of a candidate."""
    found = candidate.found
    views = candidate.views
    body = found.body
    layers = {name: view.white.layer for name, view in views.items()}
    order = sorted(found.z, key=lambda name: -found.z[name])
    supporting = tuple(name for name in order if found.z[name] >= SPEAKS)
    telling = [
        name
        for name in order
        if METHODS[layers[name].method].gives_depth and found.z[name] >= SHOWS
    ]
    depth_from = next(iter(sorted(telling, key=lambda name: not layers[name].microgals)), None)
    remarks = list(candidate.remarks)
    size = _size(views[depth_from], candidate, density, remarks) if depth_from else None
    radius = size.radius if size else None
    remarks += [
        REVERSED.format(layer.read_from)
        for name, layer in layers.items()
        if layer.bearing is not None and found.z[name] <= -SHOWS
    ]
    if body.crossed:
        remarks.append("One line of stations crosses it, so it is read as a passage.")

    leading = [one for one in candidate.detection.pursuit.joint.layers if one.leads]
    seen = _seen_part(body, leading)
    whole = _seen_part(candidate.whole, leading) if candidate.whole else seen
    if any(is_on_edge(layers[order[0]], end) for end in _ends_of(whole)):
        remarks.append("It may run on beyond the survey, so its length is a minimum.")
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


def _size(view: View, candidate: Candidate, density: float, remarks: list[str]) -> Size | None:
    """Return what a layer can tell of a source's depth and size, and remark on the rest."""
    body = candidate.found.body
    if _lacks_its_peak(view.white.layer, body):
        remarks.append("It may be very shallow: read again the station left out over it.")
        return None
    depths = candidate.detection.pursuit.joint.depths
    size = size_of(view, candidate.found.shaped, density, depths)
    if body.depth > 1.25 * depths.depths[-1]:
        remarks.append("It lies deeper than the range that was searched.")
    elif size is None:
        remarks.append("The stations are too far apart, or too few, to tell its depth.")
    if size is None or size.radius is None:
        return size
    if size.radius >= IMPOSSIBLE * size.depth:
        remarks.append("No void gives so strong a low: check the layer's units and reductions.")
        return replace(size, volume=None, section=None)
    if size.radius >= size.depth:
        remarks.append("A round void of this size would break the surface: it is broad and flat.")
    return size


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


def _ends_of(body: Body) -> list[Body]:
    return [Body(x, y, body.depth) for x, y in body.ends] if body.length else []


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
