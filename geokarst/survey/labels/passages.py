"""A cave in three dimensions: how deep its passages lie, and their plan with surveyed widths."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.tiling import tiles
from geokarst.survey.readers.caves.legs import SECTION_FIELDS, has_sections
from geokarst.survey.readers.features import Features, single_parts

Ground = Callable[[], xr.DataArray | None]
"""Gives the elevation layer, north-up and in metres, if the site has one."""

STEP = 2.0
"""Long legs are cut into pieces of about this many metres, each with its own depth."""
LEEWAY = 15.0
"""Metres by which a cave's heights may disagree with the ground's, and share their datum."""

# The columns of a piece's ends.
_X, _Y, _Z, _LEFT, _RIGHT, _UP, _DOWN = range(7)


@dataclass(frozen=True)
class Plan:
    """A cave seen from above.

    Attributes
    ----------
    geometries
        Flat shapes.
    depths
        Along the legs that were kept: ``x``, ``y``, and the metres below the ground of the
        passage's centre (``depth_m``) and roof (``roof_m``). None if they cannot be told.
    """

    geometries: np.ndarray
    depths: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()


def plan_of(cave: Features, grid: Grid, ground: Ground | None, max_depth: float | None) -> Plan:
    """Return the plan of a placed cave, less what has its roof deeper than ``max_depth``."""
    flat = shapely.force_2d(cave.geometries)
    dimensions = shapely.get_dimensions(flat)
    vertices, owner = shapely.get_coordinates(cave.geometries, include_z=True, return_index=True)
    # Flat drawings are often stored with a height of zero.
    has_height = np.bincount(owner, np.nan_to_num(vertices[:, _Z]) != 0, flat.size) > 0
    has_height |= has_sections(cave)
    if not has_height.any():
        # An entrance is at the surface, so it needs no height.
        if max_depth is not None and dimensions.any():
            raise InputError(
                "it has no heights, so max_depth cannot apply. Give the cave as a .3d, .plt or "
                "3-D file, or remove max_depth."
            )
        return Plan(flat)
    surface = ground() if ground else None
    if surface is None and max_depth is None and not (has_sections(cave) or 2 in dimensions):
        return Plan(flat)

    # Lines are judged piece by piece, and points and faces by their shallowest corner.
    metres = metres_per_unit(grid.crs)
    is_line = has_height & (dimensions == 1)
    is_corner = (has_height & ~is_line)[owner]
    pieces, leg = _cut(_legs(cave.subset(is_line)), grid, STEP / metres)
    middles = pieces.mean(axis=1)
    line_depths = _depths_of(middles, surface)
    corner_depths = _depths_of(vertices[is_corner], surface)
    all_depths = np.concatenate([line_depths, corner_depths])
    doubt = "there is no elevation layer" if surface is None else _doubt(all_depths, cave.pegged)
    roofs = line_depths - middles[:, _UP]

    kept_pieces = np.ones(len(pieces), bool)
    kept_shapes = ~is_line
    notes: tuple[str, ...] = ()
    if max_depth is not None:
        if doubt:
            raise InputError(f"max_depth cannot apply: {doubt}. Mend that, or remove max_depth.")
        # Ground of unknown height gives no depth, and so no label.
        kept_pieces = roofs <= max_depth
        is_shallow = np.bincount(owner[is_corner], corner_depths <= max_depth, flat.size) > 0
        kept_shapes &= np.where(has_height, is_shallow, dimensions == 0)
        if not (kept_pieces.any() or kept_shapes.any()):
            raise InputError(
                f"none of it lies within max_depth = {max_depth:g} m of the ground: its "
                f"shallowest point is {np.nanmin(all_depths):,.0f} m down. Raise max_depth, and "
                "check that its heights share the elevation layer's datum."
            )
        notes = _share_kept(pieces, roofs, max_depth)

    stretches = _joined(pieces[kept_pieces], leg[kept_pieces], np.flatnonzero(kept_pieces))
    is_face = kept_shapes & has_height & (dimensions == 2)
    areas = shapely.union_all(np.concatenate([flat[is_face], _walls(stretches, metres)]))
    lines = shapely.linestrings(stretches[:, :, :_Z]) if len(stretches) else []
    shapes = np.concatenate([flat[kept_shapes & ~is_face], lines, single_parts(np.array([areas]))])
    centres = line_depths - (middles[:, _UP] - middles[:, _DOWN]) / 2
    depths = pd.DataFrame(
        {"x": middles[:, _X], "y": middles[:, _Y], "depth_m": centres, "roof_m": roofs}
    )[kept_pieces].dropna()
    return Plan(shapes, None if doubt or depths.empty else depths, notes)


def _share_kept(pieces: np.ndarray, roofs: np.ndarray, max_depth: float) -> tuple[str, ...]:
    lengths = np.hypot(*(pieces[:, 1, :_Z] - pieces[:, 0, :_Z]).T)
    on_site = lengths[np.isfinite(roofs)].sum()
    if not on_site:
        return ()
    share = lengths[roofs <= max_depth].sum() / on_site
    return (f"{share:.0%} of its length on the site is within {max_depth:g} m of the ground.",)


def _legs(lines: Features) -> np.ndarray:
    """Return the two ends of each straight piece, with a size of zero where none was surveyed."""
    parts = single_parts(lines.geometries)
    vertices, line = shapely.get_coordinates(parts, include_z=True, return_index=True)
    first = np.flatnonzero(line[:-1] == line[1:])
    legs = np.zeros((first.size, 2, 7))
    legs[:, :, :_LEFT] = np.stack([vertices[first], vertices[first + 1]], axis=1)
    if has_sections(lines) and lines.attributes is not None:
        sections = lines.attributes[SECTION_FIELDS].to_numpy().reshape(-1, 2, 4)
        legs[:, :, _LEFT:] = np.nan_to_num(sections)
    return legs


def _cut(legs: np.ndarray, grid: Grid, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the legs over the grid in short pieces, the others whole, and each piece's leg."""
    west, south, east, north = grid.bounds
    low = legs[:, :, :2].min(axis=1)
    high = legs[:, :, :2].max(axis=1)
    is_near = (low <= (east, north)).all(axis=1) & (high >= (west, south)).all(axis=1)
    steps = np.hypot(*(high - low).T) / max(step, min(grid.dx, grid.dy) / 2)
    counts = np.where(is_near, np.ceil(steps).clip(1, 1000), 1).astype(int)
    leg = np.repeat(np.arange(len(legs)), counts)
    position = np.arange(leg.size) - (np.cumsum(counts) - counts)[leg]
    along = ((position[:, None] + (0, 1)) / counts[leg, None])[:, :, None]
    return legs[leg, :1] * (1 - along) + legs[leg, 1:] * along, leg


def _joined(pieces: np.ndarray, leg: np.ndarray, number: np.ndarray) -> np.ndarray:
    """Return each unbroken stretch of a leg as one piece again."""
    is_break = np.ones(len(pieces) + 1, bool)
    is_break[1:-1] = (np.diff(leg) != 0) | (np.diff(number) != 1)
    return np.stack([pieces[is_break[:-1], 0], pieces[is_break[1:], 1]], axis=1)


def _walls(pieces: np.ndarray, metres: float) -> np.ndarray:
    """Return the ground between the walls of each piece that has a width."""
    pieces = pieces[pieces[:, :, _LEFT : _RIGHT + 1].any(axis=(1, 2))]
    places = pieces[:, :, _X] + 1j * pieces[:, :, _Y]
    leftwards = 1j * np.exp(1j * np.angle(np.diff(places, axis=1))) / metres
    left = places + leftwards * pieces[:, :, _LEFT]
    right = places - leftwards * pieces[:, :, _RIGHT]
    # Reaching to the next piece's walls fills the wedge on the outside of a bend.
    continues = (np.roll(places[:, 0], -1) == places[:, 1])[:, None]
    starts, ends = np.stack([left, right], axis=2).transpose(1, 0, 2)
    corners = np.hstack([starts, ends, np.where(continues, np.roll(starts, -1, axis=0), ends)])
    if corners.size == 0:
        return np.empty(0, object)
    hulls = shapely.convex_hull(shapely.linestrings(corners.real, corners.imag))
    return hulls[shapely.area(hulls) > 0]


def _depths_of(points: np.ndarray, surface: xr.DataArray | None) -> np.ndarray:
    """Return how far each point lies below the ground of its cell, or NaN where that has none."""
    heights = np.full(len(points), np.nan)
    if surface is not None:
        grid = Grid.of(surface)
        cells = np.floor((points[:, :_Z] - (grid.west, grid.north)) / (grid.dx, -grid.dy))
        inside = ((cells >= 0) & (cells < grid.shape[::-1])).all(axis=1)
        columns, rows = cells[inside].astype(int).T
        heights[inside] = tiles.gather([surface], rows, columns)[0]
    return heights - points[:, _Z]


def _doubt(depths: np.ndarray, pegged: bool) -> str:
    """Return why depths below the elevation layer cannot be trusted, if they cannot."""
    depths = depths[np.isfinite(depths)]
    if depths.size == 0:
        return "no part of it lies under the elevation layer"
    if np.median(depths) < -LEEWAY:
        return f"it lies {-np.median(depths):,.0f} m above the ground, so its datum differs"
    if pegged and abs(depths.min()) > LEEWAY:
        return "its heights are in a local frame, and not on the elevation layer's datum"
    return ""
