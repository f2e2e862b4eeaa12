"""Targets, boreholes, known cave and the survey's edge, for QGIS and spreadsheets."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import shapely
import xarray as xr
from rasterio.crs import CRS

from geokarst._core.files import unwritable
from geokarst._core.grid import Grid
from geokarst.export.pages import write_checked, write_table
from geokarst.survey.readers.features import single_parts
from geokarst.targets import COLUMNS, Target, as_frame, as_row

SHAPES = ("Point", "LineString", "Polygon")
MOST_PIECES = 20_000
"""In the outline of the surveyed ground."""
_FIELD_TYPES = {int: np.int32, str: object}


@dataclass(frozen=True)
class Features:
    """One layer of a GeoPackage: the kind of its shapes, the shapes and their columns."""

    shape: str
    geometries: np.ndarray
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)


def target_fields(targets: Sequence[Target]) -> dict[str, np.ndarray]:
    """Return the columns of the table of targets, with their types even if it is empty."""
    rows = [as_row(target) for target in targets]
    return {
        name: np.array([row[name] for row in rows], _FIELD_TYPES.get(kind, kind))
        for name, (kind, _) in COLUMNS.items()
    }


def write_targets(targets: Sequence[Target], folder: Path, crs: CRS | None) -> None:
    """Write ``targets.gpkg`` and ``targets.csv``, even if there is no target."""
    write_table(as_frame(targets), folder / "targets.csv")
    outlines = np.array([target.outline for target in targets], object)
    features = Features("MultiPolygon", outlines, target_fields(targets))
    write_geopackage({"targets": features}, folder / "targets.gpkg", crs)


def write_boreholes(holes: pd.DataFrame, path: Path, crs: CRS | None) -> None:
    """Write the boreholes as points, with what each one found."""
    fields = {name: holes[name].to_numpy(object) for name in ("name", "result")}
    fields |= {name: holes[name].to_numpy(float) for name in ("void_top", "void_base", "depth")}
    points = shapely.points(holes[["x", "y"]].to_numpy(float))
    write_geopackage({"boreholes": Features("Point", points, fields)}, path, crs)


def write_surveyed(view: xr.DataArray, path: Path) -> None:
    """Write the outline of the cells that have a value, less gaps too small to see on a map."""
    from rasterio import features

    grid = Grid.of(view)
    is_measured = np.isfinite(view.to_numpy()).astype(np.uint8)
    if (speck := is_measured.size // MOST_PIECES) > 1:
        is_measured = features.sieve(is_measured, speck, connectivity=8)
    pieces = features.shapes(is_measured, is_measured > 0, transform=grid.transform)
    outlines = np.array([shapely.geometry.shape(piece) for piece, _ in pieces], object)
    write_geopackage({"surveyed": Features("Polygon", outlines)}, path, grid.crs)


def write_known_cave(geometries: np.ndarray, path: Path, crs: CRS | None) -> list[str]:
    """Write a GeoPackage with a layer for each kind of shape, and return their names."""
    parts = single_parts(geometries)
    parts = parts[~shapely.is_empty(parts)]
    dimensions = shapely.get_dimensions(parts)
    layers = {
        shape: Features(shape, parts[dimensions == dimension])
        for dimension, shape in enumerate(SHAPES)
        if dimension in dimensions
    }
    write_geopackage(layers, path, crs)
    return list(layers)


def write_geopackage(layers: Mapping[str, Features], path: Path, crs: CRS | None) -> None:
    """Write a GeoPackage, once every shape has been read back from it.

    It is built in the system's temporary folder, because pyogrio takes a path for an address: it
    cuts one at a "!", and loses the server of a Windows share.
    """
    from pyogrio import errors, raw

    with (
        TemporaryDirectory(prefix="geokarst-") as folder,
        unwritable(path, errors.DataSourceError, errors.DataLayerError),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "'crs' was not provided")
        draft = Path(folder, path.name)
        for name, features in layers.items():
            raw.write(
                draft,
                shapely.to_wkb(features.geometries),
                list(features.fields.values()),
                list(features.fields),
                layer=name,
                driver="GPKG",
                geometry_type=features.shape,
                crs=crs.to_wkt() if crs else None,
                # Older QGIS releases warn about any later version.
                dataset_options={"VERSION": "1.2"},
            )
            if len(raw.read(draft, layer=name)[2]) != len(features.geometries):
                raise errors.DataLayerError("it does not read back whole")
        write_checked(path, draft.read_bytes())
