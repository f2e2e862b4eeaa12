"""Gather a site's layers for the scan: vetted, thinned, and with the depths to search."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst.scan.cleaning import with_relief, with_soil
from geokarst.scan.interpolated import at_station_spacing
from geokarst.scan.layers import Layer, axes_of, plane, residual
from geokarst.scan.matching import STEP
from geokarst.scan.noise import bad_readings
from geokarst.scan.roles import Role, roles_of
from geokarst.scan.stations import FEWEST_READINGS, layer_of, to_map
from geokarst.scan.whitening import WHOLE
from geokarst.survey.site import Site

MOST_CELLS = 1_000_000
"""A larger grid of the first leading layer is averaged down to this, and others to a quarter."""
MOST_NODES = 4_000_000
"""Of the finest lattice that is searched. A grid fills it, and so has fewer for each layer."""
FINEST_GRAVITY = 1.0
"""In µGal."""
USUAL_DEPTH = 30.0
DEPTH_RANGE = 20
"""By default, the greatest depth searched is at most this many times the least."""


@dataclass(frozen=True)
class Inputs:
    """The layers, at places in metres east and north of the grid's south-west corner."""

    layers: list[Layer]
    roles: dict[str, Role]
    depths: tuple[float, float]
    notes: list[str]


def inputs_of(site: Site, depths: tuple[float, float] | None) -> Inputs:
    """Return the readings to scan, no denser than the shallowest source needs."""
    roles, notes = roles_of(site)
    if not roles:
        cause = (
            "no layer can be scanned for voids. That takes gravity, self-potential or VLF: "
            'name a layer so, or set its method, as in method = "gravity".'
        )
        raise InputError(cause, *notes)
    layers = []
    problems = []
    first = min(roles, key=lambda name: (not roles[name].leads, roles[name].method != "gravity"))
    for name, role in roles.items():
        layer = layer_of(site, name, role, MOST_CELLS // (1 if name == first else 4))
        if problem := _problem(layer):
            problems.append(f"Layer {name!r} cannot be scanned: {problem}")
        else:
            layers.append(_uninterpolated(layer, notes))
    leading = [layer for layer in layers if layer.leads]
    if not leading:
        raise InputError(*problems)
    notes += problems
    depths = _depths(layers, depths, notes)
    notes.append(f"The scan searches depths from {depths[0]:.2g} to {depths[1]:.3g} m.")
    layers = [_without_bad(layer, site.grid, notes) for layer in layers]
    finest = max(depths[0] / 1.5, min(layer.spacing for layer in leading))
    layers = [_thinned(layer, leading, finest, depths[1]) for layer in layers]
    layers = [with_soil(with_relief(layer, layers), layers) for layer in layers]
    return Inputs(layers, {layer.name: roles[layer.name] for layer in layers}, depths, notes)


def reweighted(layers: Sequence[Layer], weights: Mapping[str, float] | None) -> list[Layer]:
    """Return layers with some of their weights replaced."""
    return [replace(one, weight=float((weights or {}).get(one.name, one.weight))) for one in layers]


def _problem(layer: Layer) -> str | None:
    if len(layer) < FEWEST_READINGS:
        return f"it has {len(layer)} stations, and its noise takes {FEWEST_READINGS} to learn."
    some = layer.take(np.arange(0, len(layer), 1 + len(layer) // 50_000))
    rounding = 1e-6 * np.ptp(some.values) + 1e-12 * np.abs(some.values).max()
    departures = residual(some.values, plane(some.places))
    if departures.std() <= rounding:
        return "its readings are constant, or lie on a plane."
    if layer.microgals and (span := np.ptp(departures) * layer.microgals) < FINEST_GRAVITY:
        return (
            f"about a plane, its readings span {span:.2g} µGal, which is less than a gravimeter "
            f"can read. Are its units really {layer.units}?"
        )
    return None


def _uninterpolated(layer: Layer, notes: list[str]) -> Layer:
    thinned = at_station_spacing(layer) if layer.leads else layer
    if not FEWEST_READINGS <= len(thinned) < len(layer):
        return layer
    notes.append(
        f"Layer {layer.name!r} is too smooth to have been read at every node, so the scan takes "
        f"values {thinned.spacing:.2g} m apart. If it was gridded, give the stations instead."
    )
    return thinned


def _depths(
    layers: Sequence[Layer], stated: tuple[float, float] | None, notes: list[str]
) -> tuple[float, float]:
    """Return the range to search: from the station spacing, to what the site is wide enough for."""
    leading = [layer for layer in layers if layer.leads]
    layer = min([one for one in leading if one.microgals] or leading, key=lambda one: one.spacing)
    width = math.sqrt(12) * float(axes_of(layer.places)[0][0])
    corners = [reduce(one.places, axis=0) for one in leading for reduce in (np.min, np.max)]
    nodes = MOST_NODES / (max(3, 1 + len(layers)) if layer.cell else 1)
    affordable = math.sqrt(np.ptp(corners, axis=0).prod() / nodes) / STEP
    if stated is None:
        finest = max(layer.spacing, affordable)
        deepest = max(min(width / 4, max(USUAL_DEPTH, 5 * layer.spacing)), 2 * finest)
        return max(finest, deepest / DEPTH_RANGE), deepest
    least = max(0.6 * layer.spacing, affordable)
    most = width / 2
    spaced = f"readings {layer.spacing:.3g} m apart over {width:.3g} m"
    if stated[1] <= least or stated[0] >= most:
        raise InputError(
            f"depths = [{stated[0]:g}, {stated[1]:g}] cannot be searched: {spaced} resolve "
            f"only depths from {least:.2g} to {most:.3g} m."
        )
    depths = max(stated[0], least), min(stated[1], most)
    if depths != tuple(stated):
        notes.append(f"Not all of depths = [{stated[0]:g}, {stated[1]:g}] suit {spaced}.")
    return depths


def _without_bad(layer: Layer, grid: Grid, notes: list[str]) -> Layer:
    """Leave out lone wild readings. One cell of a DEM may be a shaft."""
    if layer.method == "topography" or len(layer) > 200_000:
        return layer
    bad = bad_readings(layer)
    if not bad.any() or len(layer) - bad.sum() < FEWEST_READINGS:
        return layer
    listed = "; ".join(f"{x:.1f}, {y:.1f}" for x, y in to_map(grid, layer.places[bad][:3]))
    notes.append(
        f"Layer {layer.name!r}: the scan leaves out lone readings that their neighbours do not "
        f"bear out: {bad.sum():,} (at {listed}{'; …' if bad.sum() > 3 else ''})."
    )
    _, near = layer.tree.query(layer.places[bad], min(9, len(layer)))
    departures = layer.values[bad] - np.median(layer.values[near], axis=1)
    left_out = layer.places[bad][departures * layer.weight > 0]
    return replace(layer.take(np.flatnonzero(~bad)), left_out=left_out)


def _thinned(layer: Layer, leading: Sequence[Layer], finest: float, deepest: float) -> Layer:
    """Return a large layer only near those that lead, and no denser than ``finest``."""
    if len(layer) <= WHOLE:
        return layer
    if not layer.leads:
        low = np.min([one.places.min(axis=0) for one in leading], axis=0) - deepest
        high = np.max([one.places.max(axis=0) for one in leading], axis=0) + deepest
        near = ((layer.places >= low) & (layer.places <= high)).all(axis=1)
        layer = layer.take(np.flatnonzero(near)) if near.sum() >= FEWEST_READINGS else layer
    return layer.averaged(finest) if finest > 1.5 * layer.spacing else layer
