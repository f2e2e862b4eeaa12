"""Put stations on a grid: into their own cells if they form a lattice, else by interpolation."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from geokarst._core.crs import could_be_degrees, looks_like_degrees
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, describe_bounds, metres_per_unit
from geokarst._core.limits import MAX_CELLS_IN_MEMORY, check_shape
from geokarst._core.readings import Readings, extent_of, in_crs
from geokarst._core.units import METRES_PER_DEGREE
from geokarst.survey.gridding.lattice import find_lattice
from geokarst.survey.gridding.repeats import merge
from geokarst.survey.gridding.warp import local_utm

if TYPE_CHECKING:
    from geokarst.survey.gridding.triangles import Spacing

MOST_CELLS_ALONG_A_LINE = 4000
MOST_ERRORS_GRIDDED = 50_000
"""Logged readings beyond this number share their median error."""
QUANTUM = 2.0**-16
"""Positions are rounded to this, so that moving the site cannot tip a tie between triangles."""


@dataclass(frozen=True, eq=False)
class Gridded:
    """A layer made from stations.

    Attributes
    ----------
    stations
        Those that were gridded.
    spacing
        The stations' own, in metres: along x and y on a lattice, else along and between lines.
    method
        ``"lattice"`` or ``"interpolated"``.
    strays
        The x and y of stations that were left out because they lie far from all the others.
    errors
        The stations' standard errors on the same cells, if they were asked for and any has one.
    """

    layer: xr.DataArray
    stations: Readings
    spacing: tuple[float, float]
    method: str
    strays: tuple[tuple[float, float], ...] = ()
    errors: xr.DataArray | None = None


def grid_stations(stations: Readings, *, classes: bool = False, errors: bool = False) -> Gridded:
    """Return the stations' readings as a north-up grid.

    Stations in degrees that form no lattice are projected to the local UTM zone. With
    ``classes``, a cell takes the class of the nearest station.
    """
    stations, strays = _without_strays(stations)
    columns = [stations["value"].to_numpy()]
    usual_error = stations["error"].dropna().median() if errors else math.nan
    if errors and len(stations) <= MOST_ERRORS_GRIDDED and stations["error"].nunique() > 1:
        columns.append(stations["error"].fillna(usual_error).to_numpy())
    if placed := _on_lattice(stations, columns, classes):
        method = "lattice"
    else:
        placed = _interpolated(_projected(stations), columns, classes)
        method = "interpolated"
    grid, (values, *own_errors), spacing = placed
    attrs = {
        "units": stations.attrs.get("units"),
        "strays": "; ".join(f"{x:.9g} {y:.9g}" for x, y in strays),
    }
    layer = grid.wrap(values, attrs={key: text for key, text in attrs.items() if text})
    error_layer = None
    if not math.isnan(usual_error):
        error_layer = grid.wrap(own_errors[0] if own_errors else 0 * values + usual_error)
    return Gridded(layer, stations, spacing, method, strays, error_layer)


def footprint(stations: Readings) -> Grid:
    """Return the cells that :func:`grid_stations` takes, and up to one more on each side."""
    stations, _ = _without_strays(stations)
    columns = [stations["value"].to_numpy()]
    if placed := _on_lattice(stations, columns, classes=False):
        return placed[0]
    return _lay_out(_projected(stations), columns, classes=False).grid


def _without_strays(stations: Readings) -> tuple[Readings, tuple[tuple[float, float], ...]]:
    far = _strays(*_places(stations))
    strays = tuple(map(tuple, stations.loc[far, ["x", "y"]].to_numpy().tolist()))
    stations = stations[~far] if strays else stations
    _check(stations)
    return stations, strays


@dataclass(frozen=True, eq=False)
class _Scatter:
    """Stations to interpolate. ``points`` and ``local`` count from their south-west corner."""

    points: np.ndarray
    values: np.ndarray
    spacing: "Spacing"
    local: Grid
    grid: Grid


_Placed = tuple[Grid, np.ndarray, tuple[float, float]]
"""The cells, a grid of values on them for each column, and the stations' spacing."""


def _on_lattice(stations: Readings, columns: list[np.ndarray], classes: bool) -> _Placed | None:
    if not (found := find_lattice(*_places(stations))):
        return None
    lattice, *nodes = found
    grid = replace(lattice, crs=stations.attrs.get("crs"))
    _check_size(grid.shape, stations)
    row, column, merged = _merged(nodes, columns, classes)
    values = np.full((len(columns), *grid.shape), np.nan)
    values[:, row, column] = merged
    if not (grid.crs and grid.crs.is_geographic):
        return grid, values, grid.spacing
    east = grid.dx * math.cos(math.radians(grid.y.mean()))
    return grid, values, (east * METRES_PER_DEGREE, grid.dy * METRES_PER_DEGREE)


def _interpolated(stations: Readings, columns: list[np.ndarray], classes: bool) -> _Placed:
    from geokarst.survey.gridding import scatter

    laid = _lay_out(stations, columns, classes)
    values = scatter.interpolate(laid.points, laid.values, laid.local, laid.spacing)
    if classes:
        scatter.nearest_class(laid.points, laid.values[0], laid.local, values[0])
    used = [np.flatnonzero(np.isfinite(values[0]).any(axis=axis)) for axis in (1, 0)]
    down, across = (slice(int(index[0]), int(index[-1]) + 1) for index in used)
    unit = metres_per_unit(laid.grid.crs)
    spacing = (laid.spacing.along * unit, laid.spacing.between * unit)
    return laid.grid.part((down, across)), values[:, down, across], spacing


def _lay_out(stations: Readings, columns: list[np.ndarray], classes: bool) -> _Scatter:
    from geokarst.survey.gridding.triangles import measure_spacing

    x, y = _places(stations)
    west, south = float(x.min()), float(y.min())
    offsets = [np.rint(offset / QUANTUM) * QUANTUM for offset in (x - west, y - south)]
    east, north, values = _merged(offsets, columns, classes)
    if east.size < 2:
        raise InputError("all its stations are at one place. Check the x and y columns.")
    points = np.c_[east, north]
    width = float(east.max())
    height = float(north.max())
    spacing = measure_spacing(points)
    # Fine enough to hold each reading along a line, unless the lines are very far apart.
    cell = min(spacing.mean / 2, max(spacing.along, spacing.between / 16), max(width, height) / 30)
    if spacing.is_traverse and max(width, height) < 2 * spacing.along * east.size:
        # A single long line fills next to nothing of its grid.
        cell = max(cell, math.sqrt(width * height) / MOST_CELLS_ALONG_A_LINE)
    cell = _round_down(1.1 * cell)
    # One cell of margin holds the rim around the outermost stations.
    shape = round(height / cell) + 3, round(width / cell) + 3
    _check_size(shape, stations)
    local = Grid(-1.5 * cell, (shape[0] - 1.5) * cell, cell, cell, shape, stations.attrs.get("crs"))
    grid = replace(local, west=local.west + west, north=local.north + south)
    return _Scatter(points, values, spacing, local, grid)


def _merged(
    places: list[np.ndarray], columns: list[np.ndarray], classes: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each place once, and a row of values at them for each column."""
    merged = [merge(places[0], places[1], column, classes=classes) for column in columns]
    return merged[0][0], merged[0][1], np.array([values for _, _, values, _ in merged])


def _strays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Mark a base station or mistyped coordinates: a few places, a whole site's width away."""
    none = np.zeros(x.size, bool)
    if x.size < 10:
        return none
    points = np.c_[x, y]
    trim = math.ceil(0.05 * x.size)
    low, high = np.partition(points, [trim, -1 - trim], axis=0)[[trim, -1 - trim]]
    size = (high - low).max()
    far = ((points < low - 1.5 * size) | (points > high + 1.5 * size)).any(axis=1)
    if size == 0 or np.count_nonzero(far) > min(trim + 1, 50):
        return none
    # More places than this are a survey of their own.
    places = np.unique(np.rint((points[far] - low) / size * 50), axis=0)
    return far if len(places) <= 5 else none


def _check(stations: Readings) -> None:
    extent = extent_of(stations)
    crs = stations.attrs.get("crs")
    if extent[:2] == extent[2:]:
        raise InputError("it has only one station with a reading, and a grid needs two or more.")
    if crs and crs.is_geographic and not could_be_degrees(extent):
        raise InputError(
            f"its CRS is in degrees, but its coordinates ({_extent(stations)}) are not. "
            "Set crs to the one that they are in."
        )
    if not (crs and crs.is_geographic) and looks_like_degrees(extent, math.inf):
        raise InputError(
            f"its coordinates ({_extent(stations)}) look like degrees. "
            "Name the columns longitude and latitude, or set crs to 'EPSG:4326'."
        )


def _projected(stations: Readings) -> Readings:
    crs = stations.attrs.get("crs")
    if not (crs and crs.is_geographic):
        return stations
    # A station, unlike the mean longitude, is on the site even across the 180th meridian.
    x, y = (float(axis[axis.size // 2]) for axis in _places(stations))
    return in_crs(stations, local_utm(Grid(x, y, 1e-6, 1e-6, (1, 1), crs)))


def _places(stations: Readings) -> tuple[np.ndarray, np.ndarray]:
    return stations["x"].to_numpy(), stations["y"].to_numpy()


def _check_size(shape: tuple[int, int], stations: Readings) -> None:
    fix = (
        f"The stations span {_extent(stations)}. "
        "Look for mistyped coordinates, or put separate sites in separate files."
    )
    check_shape(*shape, fix, most=MAX_CELLS_IN_MEMORY)


def _extent(stations: Readings) -> str:
    return describe_bounds(extent_of(stations))


def _round_down(length: float) -> float:
    """Return the largest round length that is no longer.

    Examples
    --------
    >>> _round_down(7.2), _round_down(0.23), _round_down(100)
    (5.0, 0.2, 100.0)
    """
    power = math.floor(math.log10(length))
    options = [float(f"{digits}e{power}") for digits in (1, 1.5, 2, 2.5, 4, 5)]
    return max((option for option in options if option <= length), default=options[0])
