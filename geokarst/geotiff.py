"""The one GeoTIFF writer."""

import os
import struct
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
import xarray as xr
from isal import isal_zlib
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from geokarst._core.cog import Pyramid
from geokarst._core.files import replacing, unwritable
from geokarst._core.grid import CLASS_KINDS, Grid, Window, north_up
from geokarst._core.tiling import tiles
from geokarst._core.tiling.summary import EMPTY, Summary

GDAL_CACHE = 64 * 2**20
"""Bytes. GDAL would otherwise keep the blocks that it reads in up to 5% of the memory."""
PLAIN_TIFF_BYTES = 4_000_000_000
"""More compressed bytes than this need BigTIFF's longer addresses."""
_FAILURES = CPLE_BaseError, RasterioError, SystemError, struct.error

Sample = tuple[tuple[tuple[int, int], tuple[int, int]], np.ndarray]
"""The rows and columns of some cells, and their values."""


def write_geotiff(
    layer: xr.DataArray, path: str | os.PathLike[str], *, overwrite: bool = False
) -> Summary:
    """Write a grid as a north-up Cloud-Optimised GeoTIFF, atomically and in bounded memory.

    The file carries exact statistics, the layer's name and its units. NaN is its nodata value.
    It takes its name only after it has been read back.

    Parameters
    ----------
    layer
        In memory, in dask chunks or deferred. Overviews average its cells, unless its ``kind``
        attribute says that they are classes.
    path
        Its folders are made if need be.
    overwrite
        Replace a file of that name.

    Returns
    -------
    Summary
        The ``count``, ``minimum``, ``maximum``, ``mean`` and ``deviation`` of the measured cells.

    Examples
    --------
    >>> import tempfile
    >>> grid = xr.DataArray([[1.0, 2, 3], [4, 5, np.nan]], {"y": [15, 5], "x": [5, 15, 25]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     summary = write_geotiff(grid, Path(folder, "sp.tif"))
    >>> summary.count, summary.mean
    (5, 3.0)
    """
    layer = north_up(layer)
    grid = Grid.of(layer)
    dtype = tiles.stored_type(layer.dtype)
    classes = dtype == np.uint8 or layer.attrs.get("kind") in CLASS_KINDS
    summaries = []
    samples: list[Sample] = []

    def read(window: Window) -> np.ndarray:
        block = tiles.read(layer, window)
        summaries.append(Summary.of_block(block))
        block = block.astype(dtype, copy=False)
        if summaries[-1].count and not samples:
            samples.append(_sample(block, window))
        return block

    with replacing(path, overwrite=overwrite) as draft, rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE):
        with Path(f"{draft}.blocks").open("w+b") as spool:
            pyramid = Pyramid(grid.shape, classes, spool)
            pyramid.compress(read)
            summary = sum(summaries, EMPTY)
            with unwritable(draft, *_FAILURES):
                _write_header(draft, layer, grid, summary, pyramid)
                with draft.open("r+b") as file:
                    pyramid.append_to(file)
                _check(draft, grid, pyramid, samples)
        # GDAL puts a CRS that GeoTIFF cannot hold in a sidecar. Any older one would be stale.
        sidecar = Path(f"{draft}.aux.xml")
        Path(f"{path}.aux.xml").unlink(missing_ok=True)
        if sidecar.exists():
            sidecar.replace(f"{path}.aux.xml")
    return summary


def _write_header(
    path: Path, layer: xr.DataArray, grid: Grid, summary: Summary, pyramid: Pyramid
) -> None:
    """Have GDAL write the file for a grid that is all blank, which needs no blocks."""
    dtype = tiles.stored_type(layer.dtype)
    with rasterio.Env(VRT_VIRTUAL_OVERVIEWS=True), rasterio.MemoryFile(ext=".vrt") as memory:
        blank = _open(
            memory.name,
            "w",
            driver="VRT",
            height=grid.shape[0],
            width=grid.shape[1],
            count=1,
            dtype=dtype,
            crs=grid.crs,
            transform=grid.transform,
            nodata=None if dtype == np.uint8 else np.nan,
        )
        with blank:
            blank.build_overviews([2**level for level in range(1, pyramid.overviews + 1)])
            blank.set_band_description(1, str(layer.name or ""))
            blank.set_band_unit(1, str(layer.attrs.get("units", "")))
            if "depth_m" in layer.attrs:
                for band in (0, 1):
                    blank.update_tags(band, depth_m=f"{layer.attrs['depth_m']:g}")
            if summary.count:
                blank.update_tags(
                    1,
                    STATISTICS_MINIMUM=repr(summary.minimum),
                    STATISTICS_MAXIMUM=repr(summary.maximum),
                    STATISTICS_MEAN=repr(summary.mean),
                    STATISTICS_STDDEV=repr(summary.deviation),
                    STATISTICS_VALID_PERCENT=f"{100 * summary.count / grid.size:.4g}",
                )
            is_big = sum(block.size for block in pyramid.blocks.values()) > PLAIN_TIFF_BYTES
            rasterio.shutil.copy(
                blank,
                path,
                driver="COG",
                sparse_ok=True,
                compress="DEFLATE",
                blocksize=pyramid.side,
                predictor="NO" if pyramid.classes else "YES",
                bigtiff="YES" if is_big else "NO",
            )


def _sample(block: np.ndarray, window: Window) -> Sample:
    """Return a few cells of a block that start at a measured one."""
    row, column = np.unravel_index(np.isfinite(block).argmax(), block.shape)
    cells = block[row : row + 8, column : column + 8].copy()
    top = window[0].start + int(row)
    left = window[1].start + int(column)
    return ((top, top + cells.shape[0]), (left, left + cells.shape[1])), cells


def _check(path: Path, grid: Grid, pyramid: Pyramid, samples: list[Sample]) -> None:
    """Read every block back from where GDAL finds it. A full disk does not always say so.

    GDAL also decodes some cells, in case its header no longer describes our blocks.
    """
    with _open(path) as file:
        if bool(file.crs) != bool(grid.crs) or file.transform != grid.transform:
            raise RasterioError("its place on the map was lost")
        for spans, cells in samples:
            if not np.array_equal(file.read(1, window=spans), cells, equal_nan=True):
                raise RasterioError("its cells do not read back as they were written")
        overviews = len(file.overviews(1))
    for level in range(overviews + 1):
        options = {"overview_level": level - 1} if level else {}
        with _open(path, **options) as image, path.open("rb") as stored:
            for (row, column), _ in image.block_windows(1):
                stored.seek(int(image.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", 1) or 0))
                packed = stored.read(image.block_size(1, row, column))
                if isal_zlib.crc32(packed) != pyramid.blocks[level, row, column].checksum:
                    raise RasterioError("it does not read back as it was written")


def _open(path: Path | str, *mode: str, **options: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(path, *mode, **options)
