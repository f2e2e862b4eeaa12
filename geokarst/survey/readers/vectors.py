"""Read the points, lines and polygons of a vector file, from all its layers."""

import os
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS

from geokarst._core.errors import InputError, about
from geokarst.survey.readers.features import Features, parts_with_owners
from geokarst.survey.readers.paths import require_file
from geokarst.survey.readers.vector_repair import repaired

GEOJSON = {".geojson", ".json"}
SUFFIXES = {".gpkg", ".shp", ".kml", ".kmz", ".dxf", ".gpx", ".fgb", *GEOJSON}

# GDAL lists the vertices of GPX routes and tracks a second time, as these layers.
_REPEATED = {"route_points", "track_points"}
_START = 2**16
_SHAPEFILE = (9994).to_bytes(4)
# GDAL goes by content, whatever the suffix, and would follow any of these to a server.
_ELSEWHERE = re.compile(
    rb'<OGR\w+DataSource|WFS_Capabilities|gdal_streamed_alg|"crs"\s*:[^}]{0,200}"(href|url)"', re.I
)
_ANNOTATION = "Text|Attribute|Dimension|Leader|Wipeout"
_TELLTALES = {
    ".dxf": ["Layer", "SubClasses", "PaperSpace", "Text"],
    ".kml": ["icon"],
    ".kmz": ["icon"],
}
"""The fields that tell features on the ground from a drawing's furniture."""
# GEOS knows no meshes. In WKB, they differ from polygons only in the code of their type.
_TRIANGLE = re.escape(struct.pack("<BIII", 1, 1017, 1, 4))
_MESH = re.escape(struct.pack("<BI", 1, 1016)) + b"(?=.{4}" + _TRIANGLE + b")"


def is_vector(path: str | os.PathLike[str]) -> bool:
    """Return whether the file is of a kind that :func:`read_features` reads."""
    return Path(path).suffix.lower() in SUFFIXES or bool(_zipped(Path(path)))


def read_features(
    path: str | os.PathLike[str], *, attributes: bool = False, most: int | None = None
) -> Features:
    """Read every layer of a GeoPackage, Shapefile, GeoJSON, KML, KMZ, DXF or GPX file.

    Parameters
    ----------
    path
        A local file, or a zip archive of such files.
    attributes
        Read the features' fields too.
    most
        Read only this many features of each layer.

    Notes
    -----
    Layers in different CRSs come back in the first projected one. In a DXF drawing, a closed
    polyline becomes a polygon, and text, dimensions and the paper-space layout are left out. A
    solid, such as a MultiPatch, becomes its faces, less the upright ones.
    """
    path = Path(path)
    with about(path.name):
        require_file(path)
        if not is_vector(path):
            raise InputError(f"this is not a vector file. Use {', '.join(sorted(SUFFIXES))}.")
        layers = [layer for source in _sources(path) for layer in _layers(source, attributes, most)]
        if not layers:
            raise InputError("it holds no points, lines or polygons. Check how it was exported.")
        known = (layer.crs for layer in layers if layer.crs)
        crs = min(known, key=lambda crs: crs.is_geographic, default=None)
        geometries = np.concatenate([layer.to_crs(crs).geometries for layer in layers])
    table = pd.concat([layer.attributes for layer in layers], ignore_index=True)
    return Features(
        geometries,
        crs,
        table if attributes else None,
        np.concatenate([layer.layers for layer in layers]),
        is_drawing=any(layer.is_drawing for layer in layers),
        crs_is_assumed=bool(crs and crs.is_geographic and path.suffix.lower() in GEOJSON),
    )


def _zipped(path: Path) -> list[str]:
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        members = map(Path, sorted(archive.namelist()))
        # macOS adds a hidden twin of each file.
        visible = (file for file in members if not file.name.startswith("."))
        return [file.as_posix() for file in visible if file.suffix.lower() in SUFFIXES]


def _sources(path: Path) -> Iterator[str]:
    """Yield GDAL's name for each data set in the file."""
    whole = path.absolute().as_posix()
    if members := _zipped(path):
        with zipfile.ZipFile(path) as archive:
            for member in members:
                try:
                    with archive.open(member) as file:
                        _check_start(file.read(_START), archive.getinfo(member).file_size)
                except (zipfile.BadZipFile, zlib.error, RuntimeError):
                    raise InputError("it is damaged or has a password. Unpack it first.") from None
                yield f"/vsizip/{whole}/{member}"
    else:
        with path.open("rb") as file:
            _check_start(file.read(_START), path.stat().st_size)
        # pyogrio would take these characters, or a network share's server, for parts of a URL.
        is_like_url = set("!;") & set(whole) or whole.startswith("//")
        yield f"/vsisubfile/0,{whole}" if is_like_url else whole


def _check_start(start: bytes, size: int) -> None:
    if _ELSEWHERE.search(start):
        raise InputError("it points to other data, and only local files are read. Export it again.")
    # GDAL gives the shapes that a Shapefile has lost as blank ones, with no error.
    if start.startswith(_SHAPEFILE) and size < 2 * int.from_bytes(start[24:28]):
        raise InputError("the Shapefile is cut short. Copy or export it again.")


def _layers(source: str, attributes: bool, most: int | None) -> Iterator[Features]:
    import pyogrio

    suffix = Path(source).suffix.lower()
    columns = None if attributes else _TELLTALES.get(suffix, [])
    options = {"columns": columns, "max_features": most, "datetime_as_string": True}
    try:
        with warnings.catch_warnings():
            # GDAL remarks on open rings and measures, which are dealt with here.
            warnings.simplefilter("ignore")
            # A Shapefile is one layer, and pyogrio cannot list one of meshes.
            listed = (
                [(Path(source).stem, True)] if suffix == ".shp" else pyogrio.list_layers(source)
            )
            contents = [
                (name, pyogrio.raw.read(source, layer=index, **options))
                for index, (name, kind) in enumerate(listed)
                if kind and not (suffix == ".gpx" and name in _REPEATED)
            ]
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, UnicodeError) as error:
        fix = "Keep its .shx, .dbf and .prj beside it." if suffix == ".shp" else "Export it again."
        raise InputError(f"it cannot be read ({str(error).split(';')[0]}). {fix}") from None
    for name, (meta, _, shapes, fields) in contents:
        table = pd.DataFrame(dict(zip(meta["fields"], fields, strict=True)), range(len(shapes)))
        geometries = _from_wkb(shapes)
        # A drawing keeps these two fields when it is converted to another format.
        is_drawing = suffix == ".dxf" or {"Layer", "SubClasses"} <= set(table.columns)
        layers = table["Layer"].to_numpy(str) if is_drawing else np.full(len(table), name)
        layer = Features(geometries, None, table, layers, is_drawing=is_drawing)
        is_shape = shapely.get_num_coordinates(geometries) > 0
        layer = _faces(layer.subset(is_shape & ~_is_furniture(geometries, table, suffix)))
        if layer.geometries.size:
            yield _tidy(layer, meta, suffix)


def _from_wkb(shapes: np.ndarray) -> np.ndarray:
    geometries = shapely.from_wkb(shapes, on_invalid="fix")
    for index in np.flatnonzero(shapely.is_missing(geometries) & shapes.astype(bool)):
        polygons = re.sub(_MESH, struct.pack("<BI", 1, 1006), shapes[index], flags=re.S)
        polygons = re.sub(_TRIANGLE, struct.pack("<BIII", 1, 1003, 1, 4), polygons)
        geometries[index] = shapely.from_wkb(polygons, on_invalid="fix")
    return geometries


def _faces(layer: Features) -> Features:
    """Return each face of a solid as a feature, since its roof and floor overlap in plan."""
    is_area = shapely.get_dimensions(layer.geometries) == 2
    if not (is_area & shapely.has_z(layer.geometries)).any():
        return layer
    parts, owners = parts_with_owners(layer.geometries)
    # An upright face has no plan. A crossed ring can have no area either, but its hull has.
    has_no_plan = shapely.area(shapely.convex_hull(parts)) == 0
    is_upright = has_no_plan & (shapely.get_dimensions(parts) == 2)
    return replace(layer.subset(owners), geometries=parts).subset(~is_upright)


def _is_furniture(geometries: np.ndarray, table: pd.DataFrame, suffix: str) -> np.ndarray:
    if suffix == ".dxf":
        annotation = table["SubClasses"].astype(str).str.contains(_ANNOTATION)
        # Release 12 drawings name no subclasses. A hatch has a text too: its pattern's name.
        lettering = table["Text"].notna() & (shapely.get_dimensions(geometries) == 0)
        return (annotation | lettering | (table["PaperSpace"] == 1)).to_numpy()
    if suffix in _TELLTALES and "icon" in table:
        # The frame of a picture draped over the ground, such as a scanned cave plan.
        return table["icon"].notna().to_numpy() & (shapely.get_dimensions(geometries) == 2)
    return np.zeros(len(table), bool)


def _tidy(layer: Features, meta: Any, suffix: str) -> Features:
    geometries = layer.geometries
    table = layer.attributes
    assert table is not None
    heights = shapely.get_z(geometries)
    if np.isfinite(heights).any() and "z" not in table:
        table = table.assign(z=heights)
    coordinates = shapely.get_coordinates(geometries)
    if not np.isfinite(coordinates).all():
        raise InputError("some coordinates are not numbers. Correct or remove those features.")
    if suffix == ".dxf":
        closed = shapely.is_closed(geometries) & (shapely.get_num_points(geometries) > 3)
        geometries[closed] = [shapely.Polygon(line.coords) for line in geometries[closed]]
    crs = CRS.from_user_input(meta["crs"]) if meta["crs"] else None
    if crs and crs.is_geographic:
        # GDAL takes any GeoJSON that names no CRS for longitude and latitude.
        projected = suffix in GEOJSON and (np.abs(coordinates) > (360, 90)).any()
        crs = None if projected or "undefined" in meta["crs"].lower() else crs
    elif crs and not crs.is_projected and crs.units_factor[1] == 1:
        # A placeholder such as GeoPackage's "Undefined Cartesian SRS" places nothing.
        crs = None
    return replace(layer, geometries=repaired(geometries), crs=crs, attributes=table)
