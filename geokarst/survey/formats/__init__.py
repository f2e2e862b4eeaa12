"""Open grid files of every format."""

from pathlib import Path

import numpy as np
import rasterio

from geokarst import tiles
from geokarst.errors import InputError
from geokarst.grid import Window
from geokarst.survey.raster import Raster


def is_grid(path: Path) -> bool:
    return Path(path).suffix.lower() in {".tif", ".tiff", ".grd", ".asc", ".nc", ".ers", ".gxf"}


def band_names(path: Path) -> list[str]:
    with rasterio.open(path) as file:
        return [name or str(n) for n, name in enumerate(file.descriptions, 1)]


def companions(path: Path) -> list[Path]:
    with rasterio.open(path) as file:
        return [Path(name) for name in file.files]


def open_raster(path: Path, band: int | str | None = None) -> Raster:
    try:
        names = band_names(path)
    except rasterio.RasterioIOError as error:
        raise InputError(str(error)) from None
    index = names.index(band) + 1 if isinstance(band, str) else band or 1
    with rasterio.open(path) as file:
        dtype = tiles.float_type(file.dtypes[index - 1])

        def read(window: Window) -> np.ndarray:
            with rasterio.open(path) as f:
                spans = tuple((s.start, s.stop) for s in window)
                return f.read(index, window=spans, masked=True, out_dtype=dtype).filled(np.nan)

        values = tiles.deferred(read, file.shape, dtype)
        scale, offset = file.scales[index - 1], file.offsets[index - 1]
        return Raster(values, file.transform, file.crs, file.driver, "", scale, offset)
