"""Read any file of shapes, and put them where they belong on a site's grid."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from rasterio.crs import CRS

from geokarst._core.crs import LONGITUDE_LATITUDE, unit_scale
from geokarst._core.errors import InputError, about
from geokarst._core.grid import Grid, describe_bounds, metres_per_unit
from geokarst.survey.gridding import warp
from geokarst.survey.pegs import Pegs
from geokarst.survey.readers import caves, vectors
from geokarst.survey.readers.features import Features
from geokarst.survey.readers.tabular import columns, tables

LOCAL_FRAME = 50_000
"""Coordinates below this, on a site whose own are larger, are taken for a local frame's."""
FARTHEST = 20_000.0
"""Features that all lie more metres than this from the site are taken to be misplaced."""


def read_shapes(path: Path, *, x: str | None = None, y: str | None = None) -> Features:
    """Return the features of a vector file, a cave survey or a table of points."""
    if vectors.is_vector(path):
        return vectors.read_features(path, attributes=True)
    if caves.is_cave_survey(path):
        return caves.read_cave_survey(path)
    if not tables.is_table(path):
        raise InputError(
            f"{path.name}: this is not a vector file, a cave survey, a table or a grid. "
            "Save it as a GeoPackage."
        )
    table = tables.read_table(path)
    with about(path.name):
        points = points_of(table, x, y)
    return points.subset(~shapely.is_missing(points.geometries))


def points_of(table: tables.Table, x: str | None, y: str | None) -> Features:
    """Return a point for each row, or None where it has no coordinates, with the other columns."""
    axes = columns.find_axes(table, x, y)
    east, north, crs = axes.read(table)
    is_placed = axes.placed_rows(east, north)
    points = np.full(east.size, None, object)
    points[is_placed] = shapely.points(east[is_placed], north[is_placed])
    others = [name for name in table.columns if name not in (axes.x, axes.y)]
    return Features(points, crs, table.cells[others], unit=axes.unit)


def place(features: Features, grid: Grid, crs: CRS | None, pegs: Pegs | None) -> Features:
    """Return features in the grid's CRS, with their heights in metres.

    Parameters
    ----------
    crs
        For features that have none; by default the grid's.
    pegs
        For features that have no CRS, and lie in the pegs' local frame.
    """
    own = features.crs
    if features.crs_is_assumed and _is_local(features, grid, pegs):
        own = None
    if not own and pegs and pegs.apply_to(features.bounds):
        metres = features.unit or 1.0

        def from_frame(points: np.ndarray) -> np.ndarray:
            points = points * metres
            return np.column_stack([*pegs.place(points[:, 0], points[:, 1]), points[:, 2:]])

        moved = shapely.transform(features.geometries, from_frame, include_z=None)
        return replace(features, geometries=moved, crs=pegs.crs, pegged=True).to_crs(grid.crs)
    crs = own or crs or grid.crs
    check_placed(crs, grid)
    across = unit_scale(features.unit, crs)
    up = features.unit or (crs.units_factor[1] if crs and not crs.is_geographic else 1.0)
    if across != 1 or up != 1:
        scale = np.array([across, across, up])
        scaled = shapely.transform(
            features.geometries, lambda points: points * scale[: points.shape[1]], include_z=None
        )
        features = replace(features, geometries=scaled)
    return replace(features, crs=crs).to_crs(grid.crs)


def check_placed(crs: CRS | None, grid: Grid) -> None:
    """Refuse longitude and latitude on a local grid."""
    if crs and crs.is_geographic and not grid.crs:
        raise InputError(
            "it is in longitude and latitude, but the grid has no CRS. Set the survey's crs, or "
            "give the outline in the grid's coordinates as a CSV, DXF or Shapefile."
        )


def is_misplaced(placed: Features, grid: Grid) -> bool:
    """Return whether features lie too far from the grid to belong to its site."""
    reach = FARTHEST / metres_per_unit(grid.crs)
    return not shapely.dwithin(shapely.box(*grid.bounds), placed.geometries, reach).any()


def missed(features: Features, grid: Grid, crs: CRS | None) -> InputError:
    """Return the error for features, as their file has them, that all lie off the grid."""

    def meets_grid(geometries: np.ndarray, crs: CRS | None) -> bool:
        try:
            moved = Features(geometries, crs).to_crs(grid.crs).geometries
        except InputError:
            return False
        return bool(shapely.intersects(moved, shapely.box(*grid.bounds)).any())

    crs = features.crs or crs or grid.crs
    swapped = shapely.transform(features.geometries, lambda points: points[:, ::-1])
    degrees = LONGITUDE_LATITUDE if grid.crs else None
    is_near_origin = max(map(abs, features.bounds)) < LOCAL_FRAME < max(map(abs, grid.bounds))
    if meets_grid(swapped, crs):
        hint = "Its x and y look swapped."
    elif meets_grid(features.geometries, degrees):
        hint = "Its coordinates look like degrees: give it the CRS EPSG:4326."
    elif meets_grid(swapped, degrees):
        hint = "Its coordinates look like degrees, swapped: put longitude in x, in EPSG:4326."
    elif not features.crs and is_near_origin:
        hint = (
            "It looks to be in a local frame. Place it with pegs = [[x, y, map x, map y], ...] "
            "for two or more of its points."
        )
    else:
        hint = "Check its CRS" + ("." if features.crs else ", or place a local frame with pegs.")
    bounds = replace(features, crs=crs).to_crs(grid.crs).bounds
    return InputError(
        f"it marks no cell. It lies at {describe_bounds(bounds)}, and the grid at "
        f"{describe_bounds(grid.bounds)}. {hint}"
    )


def _is_local(features: Features, grid: Grid, pegs: Pegs | None) -> bool:
    """Return whether what GDAL took for degrees are metres: no cave is a degree across."""
    west, south, east, north = features.bounds
    if max(east - west, north - south) <= 1:
        return False
    if not grid.crs:
        return True
    site = shapely.box(*warp.bounds_in(grid, features.crs))
    return bool(pegs) and not site.intersects(shapely.box(*features.bounds))
