"""Turn mapped caves, sound ground and study areas into cells of a grid."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from geokarst._core.crs import parse_crs
from geokarst._core.errors import InputError, about
from geokarst._core.grid import Grid, arranged_like, describe_bounds, metres_per_unit
from geokarst._core.tiling import scratch, tiles
from geokarst.survey.gridding import warp
from geokarst.survey.labels import placing, rasters, selection
from geokarst.survey.labels.frames import check_frames
from geokarst.survey.labels.passages import Ground, Plan, plan_of
from geokarst.survey.labels.rasterising import cover
from geokarst.survey.labels.results import Wording
from geokarst.survey.labels.runs import Runs
from geokarst.survey.pegs import Pegs
from geokarst.survey.readers import caves, formats, vectors
from geokarst.survey.readers.features import Features
from geokarst.survey.readers.paths import require_file

MOST_SHAPES = 100_000
"""More would hide the map that they are drawn on, so only their cells are kept."""


@dataclass(frozen=True, eq=False)
class Outline:
    """The part of a grid that a file marks.

    Attributes
    ----------
    source
        The cells, or a function that makes them when they are first asked for.
    geometries
        Flat shapes in the grid's CRS, without the buffer; None if there are too many to draw.
    count
        How many cells are inside.
    off_grid
        How many features miss the grid; 0 for a raster.
    buffer
        In metres.
    depths
        Points along a cave's passages: ``x``, ``y``, and the metres below the ground of the
        passage's centre (``depth_m``) and roof (``roof_m``). None where heights are lacking.
    notes
        What was left out of the file.
    holes, mapped
        How many boreholes are among the shapes, and the outline before they were added.
    """

    source: xr.DataArray | Callable[[], xr.DataArray]
    geometries: np.ndarray | None
    count: int
    off_grid: int
    buffer: float = 0.0
    depths: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    holes: int = 0
    mapped: "Outline | None" = None

    @cached_property
    def cells(self) -> xr.DataArray:
        """Deferred float32: 1 inside, 0 outside."""
        return self.source if isinstance(self.source, xr.DataArray) else self.source()


def read_labels(
    cave: str | os.PathLike[str],
    like: xr.DataArray | xr.Dataset,
    *,
    no_cave: str | os.PathLike[str] | None = None,
    buffer: float = 0.0,
    crs: Any = None,
    where: Mapping[str, Any] | None = None,
    no_cave_where: Mapping[str, Any] | None = None,
) -> xr.DataArray:
    """Return labels on the cells of ``like``.

    A polygon takes the cells whose centre is inside it. A line, or a passage narrower than a cell,
    takes the cells that it passes through, and a point takes one cell.

    Parameters
    ----------
    cave, no_cave
        Each a vector file, a cave survey, a table of x and y, or a raster with one code but zero.
    like
        A survey, or one of its layers.
    buffer
        Also label as cave the cells whose centre is within this many metres of one.
    crs
        For a file that carries none; by default that of ``like``.
    where, no_cave_where
        Which part of each file counts, as in ``{"layer": "Walls"}`` or, for a raster,
        ``{"code": 1}``. Needed only where that is not clear.

    Returns
    -------
    xarray.DataArray
        1 for cave, 0 for no cave and NaN for unlabelled. Cave wins where both are marked.

    Examples
    --------
    >>> import tempfile
    >>> like = xr.DataArray(np.zeros((2, 3)), {"y": [15, 5], "x": [5, 15, 25]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "caves.csv").write_text("x,y\\n24,16\\n")
    ...     read_labels(Path(folder, "caves.csv"), like).to_numpy().tolist()
    [[nan, nan, 1.0], [nan, nan, nan]]
    """
    grid = Grid.of(like)
    known = open_outline(cave, grid, crs=crs, buffer=buffer, purpose="cave", where=where)
    sound = None
    if no_cave is not None:
        sound = open_outline(no_cave, grid, crs=crs, purpose="no_cave", where=no_cave_where)
    labels = arranged_like(combine(known, sound), like)
    # The very coordinates of `like`, or xarray would align the two on rounding errors.
    return labels.assign_coords(x=like.coords["x"], y=like.coords["y"])


def combine(cave: Outline, no_cave: Outline | None) -> xr.DataArray:
    """Return deferred labels: 1 for cave, 0 for no cave, NaN elsewhere. Cave wins over no cave."""

    def label(caves: np.ndarray, sound: np.ndarray | int = 0) -> np.ndarray:
        return np.where(caves > 0, 1, np.where(sound > 0, 0, np.nan))

    outlines = [tiles.defer(outline.cells) for outline in (cave, no_cave) if outline]
    return tiles.apply(label, *outlines).rename("labels")


def open_outline(
    path: str | os.PathLike[str],
    grid: Grid,
    *,
    crs: Any = None,
    pegs: Pegs | None = None,
    buffer: float = 0.0,
    x: str | None = None,
    y: str | None = None,
    purpose: selection.Purpose | None = None,
    where: Mapping[str, Any] | None = None,
    wording: Wording | None = None,
    ground: Ground | None = None,
    max_depth: float | None = None,
    required: bool = True,
) -> Outline:
    """Return the cells of ``grid`` that a file marks, by the rules of :func:`read_labels`.

    Parameters
    ----------
    x, y
        A table's coordinate columns.
    purpose
        What the file labels, so that what says otherwise is left out. None for any other area.
    ground, max_depth
        For a cave with heights: the elevation layer, and the deepest roof that counts.
    required
        Marking no cell is an error. Otherwise it is one only if the file lies far away.
    """
    path = Path(path)
    if not 0 <= buffer < math.inf:
        raise InputError(f"buffer = {buffer:g} must be a distance in metres, zero or more.")
    crs = parse_crs(crs) if crs else None
    with about(path.name):
        require_file(path)
    if not (vectors.is_vector(path) or caves.is_cave_survey(path)) and formats.is_grid(path):
        with about(path.name):
            if max_depth is not None:
                raise InputError("a raster has no heights. Remove max_depth, or give a 3-D file.")
            reach = buffer and buffer / metres_per_unit(grid.crs)
            marked = rasters.marked_cells(path, grid, crs, reach, purpose, where)
            outline = _from_raster(marked, grid, buffer)
            if required and not outline.count:
                raise InputError(
                    f"it has no {'such' if where else 'non-zero'} cell on the grid "
                    f"({describe_bounds(grid.bounds)}). Mark cells with 1, and check its nodata."
                )
            return outline
    features = placing.read_shapes(path, x=x, y=y)
    with about(path.name):
        features, notes = selection.choose(features, purpose, where, wording or Wording())
        placed = placing.place(features, grid, crs, pegs)
        is_near = _is_near(placed.geometries, grid, buffer)
        if not is_near.any() and (required or placing.is_misplaced(placed, grid)):
            raise placing.missed(features, grid, crs)
        if purpose == "cave" and not (grid.crs and grid.crs.is_geographic):
            if not where:
                check_frames(placed, grid)
            plan = plan_of(placed, grid, ground, max_depth)
        else:
            plan = Plan(shapely.force_2d(placed.geometries))
        outline = outline_of(plan.geometries, grid, buffer)
        if required and not outline.count:
            raise placing.missed(features, grid, crs)
    return replace(outline, depths=plan.depths, notes=(*notes, *plan.notes))


def outline_of(geometries: np.ndarray, grid: Grid, buffer: float = 0.0) -> Outline:
    """Return the cells that flat shapes in the grid's CRS take, with a buffer in metres."""
    is_near = _is_near(geometries, grid, buffer)
    taken = cover(geometries[is_near], grid, buffer and buffer / metres_per_unit(grid.crs))
    # The first DataArray costs slow imports, which a caller who only counts cells is spared.
    cells = partial(_as_layer, taken, grid)
    shapes = geometries if geometries.size <= MOST_SHAPES else None
    return Outline(cells, shapes, taken.count, int((~is_near).sum()), buffer)


def count_cells(cells: xr.DataArray) -> int:
    """Return how many cells of a grid are not zero."""
    return sum(tiles.scan(lambda _, block: int(np.count_nonzero(block)), cells))


def _as_layer(taken: Runs, grid: Grid) -> xr.DataArray:
    return grid.wrap(tiles.deferred(taken, grid.shape, np.float32))


def _is_near(geometries: np.ndarray, grid: Grid, buffer: float) -> np.ndarray:
    site = shapely.box(*grid.bounds)
    shapely.prepare(site)
    is_near = shapely.intersects(site, geometries)
    if buffer:
        reach = buffer / metres_per_unit(grid.crs)
        is_near[~is_near] = shapely.dwithin(site, geometries[~is_near], reach)
    return is_near


def _from_raster(marked: xr.DataArray, grid: Grid, buffer: float) -> Outline:
    if (polygons := rasters.trace(marked)) is not None:
        polygons = Features(polygons, Grid.of(marked).crs).to_crs(grid.crs).geometries
        return replace(outline_of(polygons, grid, buffer), off_grid=0)
    if buffer:
        raise InputError("its outline is too ragged to buffer. Remove the buffer, or simplify it.")
    cells = scratch.keep(tiles.apply(np.nan_to_num, warp.resample(marked, grid, classes=True)))
    return Outline(tiles.defer(cells), None, count_cells(cells), 0)
