"""A processed survey as one netCDF file."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from geokarst import __version__
from geokarst._core.files import file_names, replacing, unwritable
from geokarst._core.grid import Grid
from geokarst._core.tiling import tiles
from geokarst.processing import Anomalies


def write_netcdf(
    anomalies: Anomalies,
    path: str | os.PathLike[str],
    *,
    maps: xr.Dataset | None = None,
    overwrite: bool = False,
) -> None:
    """Write raw layers, signals, half-widths, labels and ``maps``, tile by tile.

    The variables are ``raw_<layer>``, ``signal_<layer>`` and ``half_width_<layer>``, named as the
    layer's GeoTIFF is. Each has the layer's own name in its ``layer`` attribute. The file's
    ``settings`` attribute is JSON.
    """
    with replacing(path, overwrite=overwrite) as draft, unwritable(draft, RuntimeError, OSError):
        _write(anomalies, maps, draft)
        with netCDF4.Dataset(draft) as file:
            for variable in file.variables.values():
                variable.set_var_chunk_cache(1)
                for window in tiles.windows(variable.shape) if variable.ndim == 2 else ():
                    variable[window]  # a chunk that the disk had no room for fails here


def _write(anomalies: Anomalies, maps: xr.Dataset | None, path: Path) -> None:
    grid = anomalies.grid
    settings = {
        name: layer.model_dump(mode="json", by_alias=True)
        for name, layer in anomalies.settings.items()
    }
    chunks = np.minimum(grid.shape, np.array(tiles.tile_shape(grid.shape)) // 2).tolist()
    with netCDF4.Dataset(path, "w") as file:
        file.Conventions = "CF-1.8"
        file.source = f"geokarst {__version__}"
        file.settings = json.dumps(settings)
        _write_coordinates(file, grid)
        for name, layer, attrs in _variables(anomalies, maps):
            dtype = tiles.stored_type(layer.dtype)
            variable = file.createVariable(
                name,
                dtype,
                ("y", "x"),
                compression="zlib",
                complevel=1,
                chunksizes=chunks,
                fill_value=False if dtype == np.uint8 else np.nan,
                # Each variable would otherwise hold megabytes until the file is closed.
                chunk_cache=1,
            )
            variable.setncatts(
                {**attrs, "grid_mapping": "spatial_ref", "coordinates": "spatial_ref"}
            )
            for window in tiles.windows(grid.shape):
                variable[window] = tiles.read(layer, window)


def _write_coordinates(file: netCDF4.Dataset, grid: Grid) -> None:
    units = grid.crs.units_factor[0] if grid.crs else "metre"
    for axis, centres in ("y", grid.y), ("x", grid.x):
        file.createDimension(axis, centres.size)
        variable = file.createVariable(axis, "f8", (axis,))
        variable[:] = centres
        variable.setncatts(
            {"axis": axis.upper(), "standard_name": f"projection_{axis}_coordinate", "units": units}
        )
    reference = file.createVariable("spatial_ref", "i4")
    reference.assignValue(0)
    reference.setncatts(grid.wrap(np.broadcast_to(0, grid.shape))["spatial_ref"].attrs)


def _variables(
    anomalies: Anomalies, maps: xr.Dataset | None
) -> Iterator[tuple[str, xr.DataArray, dict[str, Any]]]:
    site = anomalies.site
    for name, stem in file_names(site.settings).items():
        settings = site.settings[name]
        attrs = {"layer": name, "kind": settings.kind}
        attrs |= {"units": settings.units} if settings.units else {}
        grids = {
            "raw": site.survey[name],
            "signal": anomalies.signals[name],
            "half_width": anomalies.half_widths.get(name),
        }
        for part, layer in grids.items():
            if layer is not None:
                long_name = f"{name}, {part.replace('_', '-')}"
                yield f"{part}_{stem}", layer, attrs | {"long_name": long_name}
    if site.labels is not None:
        yield "labels", site.labels, {"long_name": "1 for cave, 0 for no cave, NaN for unlabelled"}
    for key, layer in ({} if maps is None else maps.data_vars).items():
        yield str(key), layer, layer.attrs
