"""The distinct highs of a caveness map, and where to drill in each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import shapely
import xarray as xr
from rasterio import Affine, features

from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.numerics.convolution import within_reach
from geokarst._core.tiling import tiles
from geokarst._core.tiling.summary import overview
from geokarst.neurons import Model
from geokarst.processing import Anomalies
from geokarst.targets.drivers import drivers_at, in_words
from geokarst.targets.placing import locate
from geokarst.targets.table import Status, Target
from geokarst.targets.zones import BEYOND, LOWEST, label_zones

MOST_TARGETS = 50
"""Of those on known cave, and of the others."""
SIDE = 2000
"""Larger grids are zoned on about this many coarser cells a side. Drill points stay exact."""
REFERENCE_CELLS = 64
LEAST_APART = 5.0
"""Metres between two targets. Closer highs would be tested by one hole."""
BLUR = 0.25
"""Of the known cave's width. Caveness is smoothed over this, so that specks make no zones."""


def find_targets(
    maps: xr.Dataset,
    anomalies: Anomalies,
    model: Model | None = None,
    *,
    cave_width: float = 0.0,
    lowest: float = LOWEST,
) -> list[Target]:
    """Return the distinct highs of caveness by falling peak, with those on known cave last.

    They are not graded: :func:`geokarst.classification.find_voids` does that, and adds the
    sources of the scan.

    Parameters
    ----------
    maps
        What :func:`geokarst.classification.predict` made of ``anomalies``.
    model
        The neurons behind the map, to name each target's drivers.
    cave_width
        Of the known cave, in metres. A high much smaller than that is no target, two highs
        closer than that are one, and so is a ridge of about that width.
    lowest
        The least caveness in a zone.

    Returns
    -------
    At most 50 targets on known cave, and 50 others.
    """
    grid = anomalies.grid
    cave = anomalies.site.cave
    side = max(SIDE, SIDE**2 // min(grid.shape))
    view = overview(maps["caveness"], side=side, peaks=True)
    coarse = Grid.of(view)
    block = round(coarse.dy / grid.dy), round(coarse.dx / grid.dx)
    on_cave = np.zeros(view.shape, bool)
    if cave is not None:
        on_cave = overview(cave.cells, side=side, peaks=True).to_numpy() > 0
    down, across = np.maximum(2, np.ceil(np.divide(anomalies.reach, block))).astype(int).tolist()
    near = _grown(on_cave, down, across)
    touching = _grown(on_cave, 1, 1)
    width = cave_width / np.array(coarse.spacing[::-1])
    scores = _blurred(view.to_numpy(), BLUR * width)
    ridge = np.ceil(width + np.array([down, across]) / 2).astype(int) if cave_width else None
    zones = label_zones(scores, ordinary=~on_cave, near=near, lowest=lowest, ridge=ridge)
    numbers, statuses, summits = _summits(zones, scores, touching, near)
    leaders = _one_for_each_cave(statuses, summits, near)
    apart = max(LEAST_APART, cave_width)
    chosen = _best_apart(np.unique(leaders), summits, statuses, coarse.spacing, apart)
    if not chosen:
        return []

    rows, columns = _cells_within(maps["caveness"], summits[:, chosen], block, np.nanargmax)
    (peaks,) = tiles.gather([maps["caveness"]], rows, columns).tolist()
    renumbered = np.zeros(zones.size + 1, np.int32)
    for number, index in enumerate(chosen, 1):
        renumbered[numbers[leaders == index]] = number
    outlines = _outlines(renumbered[zones], len(chosen), coarse, grid)
    targets = [
        Target(
            x=float(grid.x[column]),
            y=float(grid.y[row]),
            peak=peak,
            status=statuses[index],
            outline=outline,
            area_m2=outline.area * metres_per_unit(grid.crs) ** 2,
            on_edge=_is_on_edge(scores, *summits[:, index]),
        )
        for index, row, column, peak, outline in zip(
            chosen, rows, columns, peaks, outlines, strict=True
        )
    ]
    if model is not None:
        scored = np.flatnonzero(np.isfinite(scores))
        some = np.unravel_index(
            np.random.default_rng(0).choice(scored, REFERENCE_CELLS), view.shape
        )
        ordinary = _cells_within(maps["caveness"], np.array(some), block, _first_scored)
        found = drivers_at(anomalies, model, rows, columns, ordinary)
        targets = [
            replace(
                target,
                drivers=in_words(drivers),
                layers_for=tuple(driver.layer for driver in drivers if driver.gain > 0),
                layers_against=tuple(driver.layer for driver in drivers[::-1] if driver.gain < 0),
            )
            for target, drivers in zip(targets, found, strict=True)
        ]
    return locate(targets, anomalies.site, maps=maps, status=False)


def _grown(cells: np.ndarray, down: int, across: int) -> np.ndarray:
    return within_reach(np.pad(cells, [(down, down), (across, across)]), (down, across))


def _blurred(scores: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Return scores smoothed over some rows and columns, with ordinary ground in the gaps."""
    from scipy.ndimage import gaussian_filter

    scored = np.isfinite(scores)
    if sigmas.max() < 0.3 or not scored.any():
        return scores
    usual = np.median(scores[scored])
    blurred = gaussian_filter(np.where(scored, scores - usual, 0), sigmas, mode="constant")
    return np.where(scored, blurred + usual, np.nan)


def _one_for_each_cave(statuses: list[Status], summits: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Return the zone that each is part of: itself, or the highest on its piece of known cave."""
    from scipy.ndimage import label

    leaders = np.arange(len(statuses))
    highest_on = dict[int, int]()
    if statuses.count("known") > 1:
        for index, piece in enumerate(label(near)[0][tuple(summits)].tolist()):
            if statuses[index] == "known" and piece:
                leaders[index] = highest_on.setdefault(piece, index)
    return leaders


def _summits(
    zones: np.ndarray, scores: np.ndarray, touching: np.ndarray, near: np.ndarray
) -> tuple[np.ndarray, list[Status], np.ndarray]:
    """Return the zones' numbers, statuses, and rows and columns to drill, from the highest down."""
    cells = np.nonzero(zones)
    own = zones[cells]
    # Zones are numbered by their summits' cells, so a table is quicker than a sort.
    is_used = np.zeros(zones.size + 1, bool)
    is_used[own] = True
    numbers = np.flatnonzero(is_used)
    zone = (is_used.cumsum(dtype=np.int32) - 1)[own]
    sizes = np.bincount(zone)
    is_near = near[cells]
    touches = np.bincount(zone, touching[cells]) > 0
    known = touches & (np.bincount(zone, ~is_near) < BEYOND * sizes)
    # Drilling a continuation beside the mapped part would tell nothing new.
    merits = np.where((touches & ~known)[zone] & is_near, -np.inf, scores[cells])
    best = np.full(numbers.size, -np.inf, merits.dtype)
    np.maximum.at(best, zone, merits)
    tops = np.flatnonzero(merits == best[zone])
    off_centre = np.hypot(
        *(axis[tops] - (np.bincount(zone, axis) / sizes)[zone[tops]] for axis in cells)
    )
    tops = tops[np.lexsort((off_centre, zone[tops]))]
    firsts = tops[np.unique(zone[tops], return_index=True)[1]]
    summits = np.array([axis[firsts] for axis in cells])
    order = np.lexsort((-sizes, -best))
    names = np.array(["new", "continuation", "known"])
    statuses = names[touches.astype(int) + known][order].tolist()
    return numbers[order], statuses, summits[:, order]


def _best_apart(
    candidates: np.ndarray,
    summits: np.ndarray,
    statuses: list[Status],
    spacing: tuple[float, float],
    apart: float,
) -> list[int]:
    """Return which summits to keep: none within some metres of a higher one of its own sort."""
    places = summits[1] * spacing[0] + 1j * summits[0] * spacing[1]
    kept: dict[bool, list[int]] = {False: [], True: []}
    for index in candidates.tolist():
        own = kept[statuses[index] == "known"]
        if len(own) < MOST_TARGETS and (np.abs(places[own] - places[index]) > apart).all():
            own.append(index)
    return kept[False] + kept[True]


def _is_on_edge(scores: np.ndarray, row: int, column: int) -> bool:
    """Return whether a cell has a neighbour with no score, along an axis that has a length."""
    around = scores[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    whole = math.prod(3 if size > 1 else 1 for size in scores.shape)
    return bool(np.isfinite(around).sum() < whole)


def _first_scored(scores: np.ndarray) -> np.intp:
    return np.isfinite(scores).argmax()


def _cells_within(
    caveness: xr.DataArray, coarse: np.ndarray, block: Sequence[int], choose: Callable
) -> np.ndarray:
    """Return the row and column of the cell that ``choose`` picks within each coarse one."""
    if math.prod(block) == 1:
        return coarse
    found = []
    for top, left in coarse.T * block:
        window = slice(top, top + block[0]), slice(left, left + block[1])
        row, column = divmod(choose(tiles.read(caveness, window)), block[1])
        found.append((top + row, left + column))
    return np.transpose(found)


def _outlines(
    zones: np.ndarray, count: int, coarse: Grid, grid: Grid
) -> list[shapely.MultiPolygon]:
    parts: dict[int, list[shapely.Polygon]] = {number: [] for number in range(1, count + 1)}
    # In cells, so that a local grid at the origin is not taken for one without a position.
    corner = Affine.translation(1, 1)
    for shape, number in features.shapes(zones, zones > 0, transform=corner):
        parts[int(number)].append(shapely.geometry.shape(shape))
    outlines = shapely.transform(
        [shapely.MultiPolygon(polygons) for polygons in parts.values()],
        lambda points: (points - 1) * (coarse.dx, -coarse.dy) + (coarse.west, coarse.north),
    )
    return [
        shapely.multipolygons(shapely.get_parts(shapely.clip_by_rect(outline, *grid.bounds)))
        for outline in outlines
    ]
