"""netCDF grids, as GMT, xarray and other CF programs write them."""

import math
import re
import threading
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xarray as xr
from rasterio import Affine
from rasterio.crs import CRS

from geokarst._core.crs import LONGITUDE_LATITUDE, unit_scale
from geokarst._core.errors import InputError
from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst._core.units import metres_in
from geokarst.survey.readers.formats import sidecars
from geokarst.survey.readers.formats.raster import (
    Raster,
    check_size,
    choose_band,
    damaged,
    from_nodes,
    transposed,
)

CLASSIC = (b"CDF\x01", b"CDF\x02")
SIGNATURES = (*CLASSIC, b"CDF\x05", b"\x89HDF\r\n")
LONGITUDE = {"lon", "long", "longitude", "degrees_east", "degree_east", "degrees_e", "degree_e"}
LATITUDE = {"lat", "latitude", "degrees_north", "degree_north", "degrees_n", "degree_n"}
X = {"x", "easting", "east", "projection_x_coordinate", *LONGITUDE}
Y = {"y", "northing", "north", "projection_y_coordinate", *LATITUDE}
MOST_BANDS = 100_000

Band = tuple[Hashable, dict[Hashable, int]]
"""A variable, and the place along each of its dimensions other than x and y."""

# The netCDF library is not safe for threads, even on different files.
_lock = threading.Lock()


def band_names(path: Path) -> list[str]:
    """Return the gridded variables; one with a third dimension gives a band for each level."""
    with _opened(path) as dataset:
        return ["z"] if _is_old_gmt(dataset) else list(_bands(dataset))


def open_band(path: Path, band: int | str | None) -> Raster:
    """Open one gridded variable."""
    with _opened(path) as dataset:
        if flat := _is_old_gmt(dataset):
            choose_band(["z"], band)
            name: Hashable = "z"
            levels: dict[Hashable, int] = {}
            y, x = _old_gmt_axes(dataset)
            chunks = None
        else:
            bands = _bands(dataset)
            name, levels = list(bands.values())[choose_band(list(bands), band)]
            plane = dataset[name].isel(levels)
            y, x = _axes(plane)
            chunks = [plane.encoding.get("preferred_chunks", {}).get(dim) for dim in plane.dims]
        shape = check_size(y.size, x.size)
        transform, crs = _place(y, x, _crs(dataset, dataset[name]) or sidecars.crs(path))
        attrs = dataset[name].attrs
        units = _units(dataset["z_range"] if flat and "z_range" in dataset else dataset[name])
        dtype = tiles.float_type(dataset[name].dtype)
        scale = float(attrs.get("scale_factor", 1))
        offset = float(attrs.get("add_offset", 0))

    def read(window: Window) -> np.ndarray:
        rows, columns = window
        with _opened(path) as dataset:
            variable = dataset.variables[name]
            if flat:
                cells = _masked(variable[rows.start * shape[1] : rows.stop * shape[1]])
                return cells.reshape(-1, shape[1])[:, columns]
            return _masked(variable.isel(levels)[window])

    tiled = chunks and chunks[1] and chunks[1] < shape[1]
    strip = 0 if tiled else (chunks and chunks[0]) or 1
    values = tiles.deferred(read, shape, dtype)
    return Raster(values, transform, crs, "netCDF", units, scale, offset, strip)


@contextmanager
def _opened(path: Path) -> Iterator[xr.Dataset]:
    try:
        with _lock, xr.open_dataset(_store(path), decode_cf=False, cache=False) as dataset:
            yield dataset
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, OverflowError) as error:
        raise damaged(f"it cannot be read as netCDF ({error})") from None


def _store(path: Path) -> xr.backends.AbstractDataStore:
    """Open a file without giving the netCDF library its name.

    On Windows that library misreads accents in a path. It also reads zeros past the end of a
    file, but not past the end of a file's image in memory.
    """
    contents = np.memmap(path, mode="r")
    if contents[:4].tobytes() in CLASSIC:
        return xr.backends.ScipyDataStore(str(path), mmap=True)
    import netCDF4

    return xr.backends.NetCDF4DataStore(netCDF4.Dataset("grid", memory=contents.data))


def _bands(dataset: xr.Dataset) -> dict[str, Band]:
    bands: dict[str, Band] = {}
    helpers = {
        name
        for variable in dataset.variables.values()
        for key in ("coordinates", "bounds")
        for name in str(variable.attrs.get(key, "")).split()
    }
    for name, variable in dataset.data_vars.items():
        if variable.ndim < 2 or variable.dtype.kind not in "iuf" or name in helpers:
            continue
        axes = [dim for dim in variable.dims if _words(dataset[dim]) & (X | Y)]
        axes = axes if len(axes) == 2 else list(variable.dims[-2:])
        others = {dim: size for dim, size in variable.sizes.items() if dim not in axes}
        if math.prod(others.values()) > MOST_BANDS:
            raise InputError(f"{name!r} has over {MOST_BANDS:,} levels. Export the one you need.")
        for place in np.ndindex(*others.values()):
            levels = dict(zip(others, place, strict=True))
            labels = [
                f"{dim}={dataset[dim][level].item()}"
                for dim, level in levels.items()
                if others[dim] > 1
            ]
            bands[" ".join([str(name), *labels])] = name, levels
    if not bands:
        raise InputError("it has no variable on a grid. Export its stations as CSV instead.")
    return bands


def _axes(plane: xr.DataArray) -> list[xr.DataArray]:
    """Return the coordinates of a variable that has only its two dimensions left."""
    if not set(plane.dims) <= set(plane.coords):
        raise InputError(
            f"its dimensions {plane.dims} have no coordinates of their own, so its cells have no "
            "place or size. Export it with regular x and y coordinates."
        )
    return [plane[dim] for dim in plane.dims]


def _place(y: xr.DataArray, x: xr.DataArray, crs: CRS | None) -> tuple[Affine, CRS | None]:
    """Return the transform and CRS of a grid with these rows and columns."""
    if swapped := bool(_words(y) & X or _words(x) & Y):
        x, y = y, x
    if not crs and _is_angle(x, LONGITUDE) and _is_angle(y, LATITUDE):
        crs = LONGITUDE_LATITUDE
    west, dx = _nodes(x, crs)
    south, dy = _nodes(y, crs)
    transform = from_nodes(west, south, dx or abs(dy), dy or abs(dx))
    return (transposed(transform) if swapped else transform), crs


def _nodes(axis: xr.DataArray, crs: CRS | None) -> tuple[float, float]:
    """Return the first coordinate and the step, in the CRS's unit or else in metres."""
    nodes = _decoded(axis.variable).astype(float) * unit_scale(metres_in(_units(axis)), crs)
    if nodes.size == 1:
        return float(nodes[0]), 0.0
    counts = np.arange(nodes.size)
    first = nodes[0]
    step = (nodes[-1] - first) / (nodes.size - 1)
    rounding = 0.0
    if axis.dtype.kind == "f" and axis.dtype.itemsize == 4 and np.isfinite(nodes).all():
        # Single precision rounds a UTM northing to half a metre, which a fit averages out.
        rounding = float(np.spacing(np.float32(abs(nodes).max())))
        drift, shift = np.polyfit(counts, nodes - first - step * counts, 1)
        first = first + shift
        step = step + drift
    if not (step and abs(nodes - first - step * counts).max() <= 0.1 * abs(step) + rounding):
        raise InputError(f"its {axis.name} coordinates are not evenly spaced. Regrid it first.")
    return float(first), float(step)


def _crs(dataset: xr.Dataset, plane: xr.DataArray) -> CRS | None:
    keys = {"crs_wkt", "spatial_ref", "grid_mapping_name"}
    names = [plane.attrs.get("grid_mapping"), *dataset.variables]
    mappings = (dataset.variables[name].attrs for name in names if name in dataset.variables)
    mapping = next((attrs for attrs in mappings if keys & set(attrs)), None)
    if mapping is None:
        return None
    if wkt := mapping.get("crs_wkt") or mapping.get("spatial_ref"):
        return sidecars.unless_local_metres(CRS.from_wkt(wkt))
    import pyproj

    return CRS.from_wkt(pyproj.CRS.from_cf(mapping).to_wkt())


def _decoded(variable: xr.Variable) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        decoded = xr.decode_cf(
            xr.Dataset({"values": variable.to_base_variable()}),
            decode_times=False,
            decode_coords=False,
            decode_timedelta=False,
        )
        return decoded["values"].to_numpy()


def _masked(variable: xr.Variable) -> np.ndarray:
    """Return values with NaN for blanks, but not scaled: undeclared dummies are masked first."""
    attrs = variable.attrs
    stored = variable.to_numpy()
    blanks = {key: attrs[key] for key in ("_FillValue", "missing_value") if key in attrs}
    if stored.dtype.kind == "f":
        # A double never equals the single that it was rounded to.
        with np.errstate(over="ignore"):
            blanks = {key: np.asarray(blank, stored.dtype)[()] for key, blank in blanks.items()}
    signs = {"_Unsigned": str(attrs.get("_Unsigned")).lower()} if stored.dtype.kind == "i" else {}
    values = _decoded(xr.Variable(variable.dims, stored, blanks | signs))
    # xarray leaves the valid range to its users.
    low, high = attrs.get("valid_range", [attrs.get("valid_min"), attrs.get("valid_max")])
    for limit, beyond in [(low, np.less), (high, np.greater)]:
        # A limit of another type than the stored values is in unpacked units, against the rules.
        if limit is not None and np.asarray(limit).dtype.kind == stored.dtype.kind:
            limit = _decoded(xr.Variable((), np.asarray(limit).astype(stored.dtype), signs))
            values = np.where(beyond(values, limit), np.nan, values)
    return values


def _units(variable: xr.DataArray) -> str:
    """Return a variable's units. GMT may give them in brackets after a name, or a placeholder."""
    units = str(variable.attrs.get("units", "")).strip()
    bracketed = re.search(r"\[(.+)\]$", units or str(variable.attrs.get("long_name", "")))
    return bracketed[1] if bracketed else re.sub(r"^(user_[xyz]_unit|[xyz])$", "", units)


def _words(axis: xr.DataArray) -> set[str]:
    said = (axis.attrs.get(key) for key in ("axis", "standard_name", "long_name"))
    return {str(word).lower() for word in (axis.name, _units(axis), *said)}


def _is_angle(axis: xr.DataArray, names: set[str]) -> bool:
    units = _units(axis).lower()
    return not metres_in(units) and (bool(_words(axis) & names) or units.startswith("deg"))


def _is_old_gmt(dataset: xr.Dataset) -> bool:
    return {"x_range", "y_range", "spacing", "dimension", "z"} <= set(dataset.variables)


def _old_gmt_axes(dataset: xr.Dataset) -> list[xr.DataArray]:
    """Return y and x in GMT 3's layout, where all the rows lie end to end from the north."""
    columns, rows = dataset["dimension"].to_numpy().tolist()
    if dataset["z"].shape != (rows * columns,):
        raise damaged(f"its header promises {rows:,} × {columns:,} values")
    dx, dy = dataset["spacing"].to_numpy().tolist()
    inset = dataset["z"].attrs.get("node_offset", dataset.attrs.get("node_offset", 0)) / 2
    x = dataset["x_range"][0].item() + (np.arange(columns) + inset) * dx
    y = dataset["y_range"][1].item() - (np.arange(rows) + inset) * dy
    return [
        xr.DataArray(nodes, dims=name, name=name, attrs=dataset[f"{name}_range"].attrs)
        for name, nodes in [("y", y), ("x", x)]
    ]
