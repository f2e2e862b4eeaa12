"""The files beside a grid, and the CRS that they hold."""

import math
import os
import re
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import rasterio
from rasterio.crs import CRS
from rasterio.errors import CRSError, RasterioIOError

from geokarst._core.errors import InputError, about
from geokarst._core.units import metres_in
from geokarst.survey.readers.text import read_text

ENDINGS = (".aux.xml", ".prj", ".gsr2", ".xml", ".gi", ".ovr", ".msk")
"""Each is added to a grid's whole name, and ``.prj`` may replace its extension instead."""


def beside(path: Path, *endings: str) -> list[Path]:
    """Return the sidecars that exist, whatever the letter case of their endings."""
    whole = str(path)
    found = []
    for ending in endings or ENDINGS:
        for name in [whole, whole.removesuffix(path.suffix)] if ending == ".prj" else [whole]:
            spellings = (name + spelt for spelt in (ending, ending.upper()))
            found += [Path(file) for file in filter(os.path.isfile, spellings)][:1]
    return found


def crs(path: Path) -> CRS | None:
    """Return the CRS that QGIS, ArcGIS or Surfer left beside a grid."""
    for file in beside(path, ".aux.xml", ".prj", ".gsr2"):
        with about(file.name):
            if file.suffix.lower() == ".xml":
                text = _xml(file).findtext("SRS", "")
            elif file.suffix.lower() == ".gsr2":
                wkt = re.search(r"(PROJCS|GEOGCS)\[.*\]", read_text(file))
                text = wkt[0].replace('\\"', '"') if wkt else ""
            else:
                text = read_text(file)
            if text.strip():
                return _described(text.strip())
    return None


def height_units(path: Path) -> str:
    """Return the unit of heights that an ArcInfo ``.prj`` states beside a grid, if any."""
    for file in beside(path, ".prj"):
        with about(file.name):
            stated = re.search(r"(?im)^\s*Zunits\s+(\S+)", read_text(file))
            if not stated or stated[1].upper() == "NO":
                continue
            if not re.fullmatch(r"\d+\.?\d*", stated[1]):
                return stated[1].lower()
            # A number says how many of the heights' units make a metre.
            per_metre = float(stated[1])
            for unit in ("m", "dm", "cm", "mm", "ft"):
                if math.isclose(per_metre * (metres_in(unit) or 0), 1, rel_tol=1e-4):
                    return unit
            return f"1/{per_metre:g} m"
    return ""


def units(path: Path) -> str:
    """Return the readings' units that QGIS or GDAL left beside a grid of one band."""
    for file in beside(path, ".aux.xml"):
        with about(file.name):
            if len(bands := _xml(file).findall("PAMRasterBand")) == 1:
                return bands[0].findtext("UnitType", "").strip()
    return ""


def geosoft_metadata(path: Path) -> tuple[CRS | None, str]:
    """Return the CRS and the readings' units from a Geosoft grid's ``.xml``."""
    for file in beside(path, ".xml"):
        with about(file.name):
            root = _xml(file)
            units = root.findtext(".//{*}unitofmeasurement", "").strip()
            # The lineage holds the CRSs of earlier grids too, so the place matters.
            projection = root.find(".//{*}georeference/{*}projection")
            if projection is None:
                return None, units
            if (code := projection.get("wellknown_epsg", "")).isdecimal() and int(code):
                return _described(f"EPSG:{code}"), units
            for element in root.iterfind(".//{*}referenceSystemInfo//{*}CharacterString"):
                if element.text and element.text.startswith(("PROJCS", "GEOGCS")):
                    return _described(element.text), units
            length = projection.find("{*}units")
            metres = "1" if length is None else length.get("unit_scale", "1")
            local = local_crs(float(metres)) if re.fullmatch(r"\d*\.\d+|\d+", metres) else None
            return named_crs(projection.get("name", "")) or local, units
    return None, ""


def named_crs(name: str) -> CRS | None:
    """Return the CRS that has exactly this name, such as ``NAD83 / UTM zone 17N``."""
    if not re.fullmatch(r"\w[\w /().,-]+", name):
        return None
    import pyproj

    try:
        found = pyproj.CRS(name)
    except pyproj.exceptions.CRSError:
        return None
    # PROJ would settle for a similar name.
    same = found.name.casefold() == name.casefold()
    return CRS.from_wkt(found.to_wkt()) if same else None


def local_crs(metres: float) -> CRS | None:
    """Return the CRS of a local grid whose unit has this length; a grid in metres needs none."""
    if metres == 1:
        return None
    if not 1e-4 < metres < 1e4:
        raise InputError(f"its unit of length is {metres:g} m. Export it again.")
    return CRS.from_wkt(f'LOCAL_CS["Local grid",UNIT["{metres:g} m",{metres!r}]]')


def unless_local_metres(crs: CRS | None) -> CRS | None:
    """Return ``crs``, unless it says only that the grid is a local one in metres."""
    if not crs or crs.is_geographic or crs.is_projected:
        return crs or None
    return local_crs(crs.units_factor[1])


def _arcinfo_crs(text: str) -> CRS | None:
    """Return the CRS in ArcInfo's old notation, which only GDAL's grid drivers know."""
    with TemporaryDirectory() as folder:
        grid = Path(folder, "a.asc")
        grid.write_text("ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n0\n", "utf-8")
        grid.with_suffix(".prj").write_text(text, "utf-8")
        try:
            with rasterio.open(grid) as file:
                return file.crs
        except (RasterioIOError, CRSError):
            return None


@lru_cache(maxsize=16)
def _described(text: str) -> CRS | None:
    try:
        if re.match(r"\w+\s*\[|EPSG:\d+$|\+proj=", text):
            with rasterio.Env():
                found = CRS.from_user_input(text)
                # ESRI's wording of a CRS must compare equal to the registry's.
                code = found.to_epsg(confidence_threshold=90)
            return unless_local_metres(CRS.from_epsg(code) if code else found)
        if old_style := _arcinfo_crs(text):
            return unless_local_metres(old_style)
    except CRSError:
        pass
    raise InputError("its CRS cannot be understood. Remove this file, and give `crs` instead.")


def _xml(file: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
        raise InputError(f"it cannot be read ({error}). Restore it, or remove it.") from None
