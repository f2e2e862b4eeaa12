"""Where a grid's cells lie, and how that is written on xarray objects.

Grids have dims ``(y, x)``, coordinates at cell centres, and NaN for "not measured". The CRS and
transform sit in a ``spatial_ref`` coordinate, where rioxarray's ``.rio`` finds them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import xarray as xr
from rasterio import Affine
from rasterio.crs import CRS

from geokarst._core.errors import InputError

Window = tuple[slice, slice]
"""Rows and columns, each with its start and stop given."""
Bounds = tuple[float, float, float, float]
"""West, south, east, north."""

CLASS_KINDS = ("ordinal", "nominal")
"""A layer whose ``kind`` attribute is one of these holds class codes."""
SAME_PLACE = 1e-3
"""Positions closer than this fraction of a cell are the same."""


@dataclass(frozen=True)
class Grid:
    """A north-up lattice of cells. With no CRS it is a local grid in metres."""

    west: float
    north: float
    dx: float
    dy: float
    shape: tuple[int, int]
    crs: CRS | None = None

    @classmethod
    def of(cls, data: xr.DataArray | xr.Dataset) -> Self:
        """Return the cells that ``data`` covers, whichever way its rows and columns run."""
        if not {"x", "y"} <= set(data.dims) or not {"x", "y"} <= set(data.coords):
            raise InputError(
                f"a grid needs dimensions 'y' and 'x' with coordinates, not {tuple(data.dims)}. "
                "Rename them, as in grid.rename(northing='y', easting='x')."
            )
        reference = _reference(data)
        stored = [abs(float(term)) for term in reference.get("GeoTransform", "nan " * 6).split()]
        x, y = centres_of(data)
        dx, dy = _step(x, stored[1], "x"), _step(y, stored[5], "y")
        if math.isnan(dx) and math.isnan(dy):
            raise InputError("a grid of one cell has no spacing. Use a larger grid.")
        if math.isnan(dx) or math.isnan(dy):
            dx = dy = float(np.fmax(dx, dy))
        wkt = reference.get("crs_wkt")
        crs = _crs_from(wkt) if wkt else None
        return cls(float(x.min()) - dx / 2, float(y.max()) + dy / 2, dx, dy, (y.size, x.size), crs)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def transform(self) -> Affine:
        return Affine(self.dx, 0, self.west, 0, -self.dy, self.north)

    @property
    def bounds(self) -> Bounds:
        rows, columns = self.shape
        return self.west, self.north - rows * self.dy, self.west + columns * self.dx, self.north

    @property
    def x(self) -> np.ndarray:
        return self.west + (np.arange(self.shape[1]) + 0.5) * self.dx

    @property
    def y(self) -> np.ndarray:
        return self.north - (np.arange(self.shape[0]) + 0.5) * self.dy

    @property
    def spacing(self) -> tuple[float, float]:
        """The cell's width and height in metres."""
        unit = metres_per_unit(self.crs)
        return self.dx * unit, self.dy * unit

    def part(self, window: Window) -> Self:
        """Return the grid of the cells in ``window``."""
        rows, columns = window
        return replace(
            self,
            west=self.west + columns.start * self.dx,
            north=self.north - rows.start * self.dy,
            shape=(rows.stop - rows.start, columns.stop - columns.start),
        )

    def offset_in(self, other: "Grid") -> tuple[int, int] | None:
        """Return the row and column of ``other`` where this grid starts, if they share cells."""
        row, column = (other.north - self.north) / other.dy, (self.west - other.west) / other.dx
        drift = (
            row - round(row),
            column - round(column),
            (self.dy / other.dy - 1) * self.shape[0],
            (self.dx / other.dx - 1) * self.shape[1],
        )
        if self.crs != other.crs or max(map(abs, drift)) > SAME_PLACE:
            return None
        return round(row), round(column)

    def matches(self, other: "Grid") -> bool:
        """Return whether both grids have the same cells, to a small fraction of one."""
        return self.shape == other.shape and self.offset_in(other) == (0, 0)

    def wrap(
        self, values: Any, *, name: str | None = None, attrs: Mapping[str, Any] | None = None
    ) -> xr.DataArray:
        """Return north-up ``values`` (an array or Variable) as a DataArray on this grid."""
        reference = {"GeoTransform": " ".join(map(repr, map(float, self.transform.to_gdal())))}
        if self.crs:
            reference["crs_wkt"] = reference["spatial_ref"] = self.crs.to_wkt()
        coords = {"y": self.y, "x": self.x, "spatial_ref": xr.Variable((), 0, reference)}
        return xr.DataArray(values, coords, ("y", "x"), name, dict(attrs or {}))


def centres_of(data: xr.DataArray | xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the x of each column and the y of each row, in the order that ``data`` has them."""
    coordinates = data.coords.variables
    return np.asarray(coordinates["x"], float), np.asarray(coordinates["y"], float)


def north_up(layer: xr.DataArray) -> xr.DataArray:
    """Return a user's grid as the steps expect it: one band of plain values, north-up."""
    Grid.of(layer)
    extra = [dim for dim in layer.dims if dim not in ("x", "y")]
    if several := [dim for dim in extra if layer.sizes[dim] != 1]:
        raise InputError(f"it has several values a cell. Select one along {several[0]!r}.")
    layer = _turned(layer.squeeze(extra, drop=True) if extra else layer, layer).transpose("y", "x")
    if not {"_FillValue", "missing_value", "scale_factor", "add_offset"} & set(layer.attrs):
        return layer
    # By default, rioxarray opens a file with its nodata and scale in the attrs but not applied.
    plain = xr.decode_cf(layer.to_dataset(name="_"), decode_times=False, decode_timedelta=False)
    return (plain.load() if layer.variable._in_memory else plain)["_"].rename(layer.name)


def arranged_like(result: xr.DataArray, like: xr.DataArray | xr.Dataset) -> xr.DataArray:
    """Return north-up ``result`` with its rows and columns running as those of ``like`` do."""
    order = like.dims if isinstance(like, xr.DataArray) else ("y", "x")
    return _turned(result, like).transpose(*(dim for dim in order if dim in ("x", "y")))


def _turned(layer: xr.DataArray, like: xr.DataArray | xr.Dataset) -> xr.DataArray:
    x, y = centres_of(like)
    backwards = [axis for axis, wrong in [("x", x[0] > x[-1]), ("y", y[0] < y[-1])] if wrong]
    return layer.isel(dict.fromkeys(backwards, slice(None, None, -1)))


def overlaps(parts: Sequence[Window], window: Window) -> Iterator[tuple[int, Window]]:
    """Yield the index of each part that meets ``window``, and its cells there, from its corner.

    Examples
    --------
    >>> list(overlaps([np.s_[0:5, 0:5], np.s_[0:5, 5:9]], np.s_[3:8, 6:20]))
    [(1, (slice(0, 2, None), slice(0, 3, None)))]
    """
    for index, part in enumerate(parts):
        rows, columns = (
            slice(max(own.start - span.start, 0), min(own.stop, span.stop) - span.start)
            for own, span in zip(part, window, strict=True)
        )
        if rows.start < rows.stop and columns.start < columns.stop:
            yield index, (rows, columns)


def metres_per_unit(crs: CRS | None) -> float:
    """Return the length of one unit of the coordinates."""
    if not crs:
        return 1.0
    if crs.is_geographic:
        raise InputError(
            "the grid is in degrees, and this step needs lengths in metres. "
            "Project it first, as open_survey does."
        )
    return float(crs.units_factor[1])


def describe_bounds(bounds: Bounds) -> str:
    """Return an extent in words.

    Examples
    --------
    >>> describe_bounds((0, 10, 340, 350.5))
    'x 0 to 340, y 10 to 350.5'
    """
    west, south, east, north = (f"{edge:.9g}" for edge in bounds)
    return f"x {west} to {east}, y {south} to {north}"


def _reference(data: xr.DataArray | xr.Dataset) -> Mapping[Any, Any]:
    variables = data.variables if isinstance(data, xr.Dataset) else data.coords.variables
    found = (v.attrs for v in variables.values() if {"crs_wkt", "GeoTransform"} & set(v.attrs))
    return next(found, {})


_crs_from = lru_cache(maxsize=32)(CRS.from_wkt)


def _step(centres: np.ndarray, stored: float, axis: str) -> float:
    if centres.size == 0:
        raise InputError(f"the grid has no cells along {axis}.")
    if centres.size == 1:
        return stored
    step = float(centres[-1] - centres[0]) / (centres.size - 1)
    even = np.linspace(centres[0], centres[-1], centres.size)
    # A tenth of a cell allows for coordinates that were rounded or held in single precision.
    if not np.abs(centres - even).max() < 0.1 * abs(step):
        raise InputError(f"the {axis} coordinates are not evenly spaced. Regrid the layer first.")
    # The stored step is exact, but slicing with a stride leaves it stale.
    return stored if math.isclose(stored, abs(step), rel_tol=1e-6) else abs(step)
