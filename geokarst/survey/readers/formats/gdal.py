"""GeoTIFF, Surfer binary, ER Mapper and whatever else GDAL reads correctly."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from geokarst._core.errors import InputError
from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst.survey.readers.formats import sidecars, tiff, truncation
from geokarst.survey.readers.formats.raster import Bytes, Raster, choose_band, damaged

SIGNATURES = (*tiff.SIGNATURES, b"DSBB", b"DSRB")
NAMES = {"GTiff": "GeoTIFF", "GSBG": "Surfer 6", "GS7BG": "Surfer 7", "ERS": "ER Mapper"}
MISREAD = {"AAIGrid", "GSAG", "GXF", "ZMap", "XYZ", "netCDF"}
REMOTE = {
    *("HTTP", "WMS", "WMTS", "WCS", "OGCAPI", "EEDAI", "DAAS", "PLMOSAIC", "NGW", "STACIT"),
    *("STACTA", "GTI", "KMLSUPEROVERLAY", "PostGISRaster"),
}
FAILURES = (RasterioError, CPLE_BaseError, CRSError, UnicodeDecodeError)
SETTINGS = {
    # Otherwise the cells missing from a raw file that was cut short are read as zeros.
    "GDAL_ONE_BIG_READ": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "YES",
    # A folder may hold thousands of tiles, and would be listed for each.
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",
    "GTIFF_REPORT_COMPD_CS": "YES",
    "GRASSASCIIGRID_DATATYPE": "Float64",
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
}

Band = tuple[str, str, int]
"""A band's name, the dataset inside the file that holds it if any, and its number there."""


def recognises(path: Path, head: bytes) -> bool:
    """Return whether GDAL takes a file for a grid with a place on a map."""
    if b"<VRTDataset" in head:
        return True
    if head.startswith(truncation.SQLITE):
        try:
            truncation.check_whole(path)
        except InputError:
            # Whatever it held, opening it as a grid says that it was cut short.
            return True
    try:
        with _header(path) as file:
            return bool(file.subdatasets) or not file.transform.is_identity
    except InputError:
        return False


def files(path: Path) -> list[Path]:
    """Return the files that GDAL reads for a grid."""
    try:
        with _header(path) as file:
            return [*map(Path, file.files), *_sources(path)]
    except InputError:
        return []


def band_names(path: Path) -> list[str]:
    """Return the names of the bands that hold readings."""
    with _header(path) as file:
        return [name for name, _, _ in _bands(path, file)]


def open_band(path: Path, band: int | str | None) -> Raster:
    """Open a band. Each window opens the file anew, since threads cannot share a handle."""
    with _header(path) as file:
        bands = _bands(path, file)
        _, part, index = bands[choose_band([name for name, _, _ in bands], band)]
        if not part:
            return _raster(path, str(path), file, index)
    with _header(path, part) as file:
        return _raster(path, part, file, index)


def _raster(path: Path, source: str, file: DatasetReader, index: int) -> Raster:
    if file.transform.is_identity:
        raise InputError(
            "it has no georeferencing, or only control points, so its cells have no place or "
            "size. Export it with its coordinates, or warp it in QGIS first."
        )
    if "complex" in file.dtypes[index - 1]:
        raise InputError("it holds complex numbers. Export the part that you need.")
    if file.driver == "ENVI":
        _check_envi(file, path)
    driver = file.driver
    nodata = file.nodatavals[index - 1]
    dtype = tiles.float_type(file.dtypes[index - 1])

    def read(window: Window) -> np.ndarray:
        spans = tuple((span.start, span.stop) for span in window)
        with _opened(source, [driver]) as file:
            block = file.read(index, window=spans, out_dtype=dtype)
            if MaskFlags.per_dataset in file.mask_flag_enums[index - 1]:
                block[file.read_masks(index, window=spans) == 0] = np.nan
            # GDAL makes a mask of only some types of alpha band, and never beside a nodata value.
            for band, colour in enumerate(file.colorinterp, 1):
                if colour == ColorInterp.alpha and band != index:
                    block[~(file.read(band, window=spans) > 0)] = np.nan
        if nodata is not None and abs(nodata) <= float(np.finfo(dtype).max):
            block[block == dtype.type(nodata)] = np.nan
        return block

    block_rows, block_columns = file.block_shapes[index - 1]
    return Raster(
        tiles.deferred(read, file.shape, dtype),
        file.transform,
        sidecars.unless_local_metres(file.crs) or sidecars.crs(path),
        NAMES.get(driver, driver),
        (file.units[index - 1] or "").removeprefix("unspecified"),
        file.scales[index - 1],
        file.offsets[index - 1],
        strip=block_rows if block_columns >= file.width else 0,
    )


def _bands(path: Path, file: DatasetReader) -> list[Band]:
    bands = _bands_of(file, "")
    for part in [] if file.count else file.subdatasets:
        with _header(path, part) as inner:
            bands += _bands_of(inner, part)
    if not bands:
        raise InputError("it holds no grid. Check that this is the right file.")
    return bands


def _bands_of(file: DatasetReader, part: str) -> list[Band]:
    prefix = part.rpartition(":")[2].strip("/")
    bands = []
    for index, (name, colour) in enumerate(
        zip(file.descriptions, file.colorinterp, strict=True), 1
    ):
        if colour != ColorInterp.alpha or file.count == 1:
            own = "" if prefix and file.count == 1 else name or index
            bands.append((f"{prefix} {own}".strip(), part, index))
    return bands


@contextmanager
def _header(path: Path, source: str | None = None) -> Iterator[DatasetReader]:
    """Open a file, or a dataset inside it, once it is known to be local and whole."""
    for file in [path, *_sources(path), *sidecars.beside(path, ".msk")]:
        if file.is_file():
            truncation.check_whole(file)
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        _opened(source or str(path.absolute()), _drivers()) as dataset,
    ):
        yield dataset


@contextmanager
def _opened(source: str, drivers: list[str]) -> Iterator[DatasetReader]:
    with rasterio.Env(**SETTINGS):
        try:
            file = DatasetReader(source, driver=drivers)
        except FAILURES as error:
            raise InputError(
                "it is not a grid in any known format, or it is damaged or lacks its data file "
                f"({_cause(error)}). Export it again, as GeoTIFF if you can."
            ) from None
        try:
            with file:
                yield file
        except FAILURES as error:
            raise damaged(f"it cannot be read ({_cause(error)})") from None


def _cause(error: Exception) -> str:
    return str(error.__cause__ or error).strip(". \n")


@cache
def _drivers() -> list[str]:
    with rasterio.Env() as env:
        return [driver for driver in env.drivers() if driver not in MISREAD | REMOTE]


def _sources(path: Path, within: tuple[Path, ...] = ()) -> list[Path]:
    """Return the files behind a VRT. GDAL would fetch remote ones and skip missing ones."""
    if not path.is_file():
        return []
    with path.open("rb") as file:
        head = file.read(1024)
    if b"<VRTDataset" not in head:
        if within and head.lstrip().startswith(b"<"):
            raise InputError(f"its source {path.name} is not a grid. Only local files are read.")
        return []
    if path.resolve() in within:
        raise damaged("it is one of its own sources")
    try:
        elements = list(ElementTree.parse(path).iter())
    except ElementTree.ParseError as error:
        raise damaged(f"its XML cannot be read ({error})") from None
    found: dict[Path, list[Path]] = {}
    for element in elements:
        if element.tag.lower() in {"sourcefilename", "sourcedataset"}:
            flags = {key.lower(): value for key, value in element.attrib.items()}
            folder = path.parent if flags.get("relativetovrt") == "1" else Path()
            source = folder / (element.text or "").strip()
            if not source.exists():
                raise InputError(f"its source {element.text} is not a local file. Restore it.")
            if source not in found:
                found[source] = _sources(source, (*within, path.resolve()))
    return [file for source, deeper in found.items() for file in (source, *deeper)]


def _check_envi(file: DatasetReader, path: Path) -> None:
    """Refuse a short ENVI file, which GDAL would take to be sparse and fill with zeros."""
    tags = file.tags(ns="ENVI")
    offset = tags.get("header_offset", "0")
    cells = file.count * file.height * file.width
    needed = cells * np.dtype(file.dtypes[0]).itemsize + (int(offset) if offset.isdecimal() else 0)
    if tags.get("file_compression", "0") == "0":
        with path.open("rb") as cells_file:
            Bytes(path, cells_file).require(needed)
