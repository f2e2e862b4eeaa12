"""Vector files as evidence: the classes of polygons, or the distance to any features."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from geokarst._core.crs import name_crs, parse_crs
from geokarst._core.errors import InputError, listed
from geokarst._core.grid import CLASS_KINDS, Grid, Window, metres_per_unit
from geokarst._core.limits import MAX_CLASSES
from geokarst._core.methods import words_of
from geokarst._core.tiling import tiles
from geokarst.survey.labels import placing, selection
from geokarst.survey.labels.results import Wording
from geokarst.survey.pegs import Pegs
from geokarst.survey.readers import caves, vectors
from geokarst.survey.readers.features import Features, parts_with_owners, single_parts
from geokarst.survey.readers.tabular import columns, names, numerals
from geokarst.survey.readers.tabular.tables import Table, is_table

if TYPE_CHECKING:
    from geokarst.survey.labels.filling import Polygons

_NAMES_CLASS = {"unit", "class", "lithology", "litho", "lith", "formation", "geology", "rock"}
_NAMES_CLASS |= {"soil", "cover", "type", "code", "landuse"}
_NAMES_SIZE = {"area", "perimeter", "length", "leng", "len", "shape", "gid", "uuid", "globalid"}


def is_vector_layer(path: Path, kind: str | None) -> bool:
    """Return whether a layer's file is for :func:`read_vector_layer`, and not a set of stations."""
    if kind == "distance":
        return vectors.is_vector(path) or caves.is_cave_survey(path) or is_table(path)
    if not vectors.is_vector(path):
        return False
    return bool(shapely.get_dimensions(vectors.read_features(path, most=1000).geometries).all())


def class_columns(path: Path) -> list[str]:
    """Return the fields that sort a file's polygons into classes, the likeliest first."""
    features = vectors.read_features(path, attributes=True, most=10_000)
    polygons = features.subset(shapely.get_dimensions(features.geometries) == 2)
    return [] if features.is_drawing else _class_columns(selection.table_of(polygons))


def read_vector_layer(
    path: Path,
    grid: Grid,
    *,
    kind: str | None = None,
    value: str | None = None,
    where: Mapping[str, Any] | None = None,
    crs: Any = None,
    default_crs: Any = None,
    pegs: Pegs | None = None,
    x: str | None = None,
    y: str | None = None,
) -> xr.DataArray:
    """Return a vector file as a layer on ``grid``, computed as it is read.

    Parameters
    ----------
    kind
        "distance" for the metres to the nearest feature, on or off the grid; inside a polygon
        that is 0. Otherwise each cell takes the value of the last polygon around its centre, or
        NaN. The default is "nominal".
    value
        The polygons' field, if several could hold their classes.
    crs, default_crs
        In place of the file's own, and for a file that has none.
    x, y
        The coordinate columns of a table of points.

    Returns
    -------
    xarray.DataArray
        With the attrs ``kind``, ``format``, ``source_crs`` and ``notes``. Classes that are not
        whole numbers are coded from 0 in the order of ``class_names``.
    """
    features = placing.read_shapes(path, x=x, y=y)
    if crs:
        features = replace(features, crs=parse_crs(crs), crs_is_assumed=False)
    features, notes = selection.choose(features, None, where, Wording())
    default_crs = parse_crs(default_crs) if default_crs else None
    placed = placing.place(features, grid, default_crs, pegs)
    if kind == "distance":
        if value is not None:
            raise InputError("a distance takes no 'value'. To choose features, set 'where'.")
        if placing.is_misplaced(placed, grid):
            raise placing.missed(features, grid, default_crs)
        layer = _distance(placed, grid)
    else:
        polygons = placed.subset(shapely.get_dimensions(placed.geometries) == 2)
        if polygons.geometries.size == 0:
            raise InputError('it holds no polygons. To map how far it is, set kind = "distance".')
        column = _value_column(selection.table_of(polygons), value)
        site = shapely.box(*grid.bounds)
        shapely.prepare(site)
        polygons = polygons.subset(shapely.intersects(site, polygons.geometries))
        if polygons.geometries.size == 0:
            raise placing.missed(features, grid, default_crs)
        layer = _classes(polygons, column, kind or "nominal", grid)
    shapes = "distance" if kind == "distance" else "polygons"
    return layer.assign_attrs(
        format=f"{path.suffix[1:].upper()} {shapes}",
        source_crs=name_crs(features.crs or default_crs or grid.crs),
        notes=notes,
    )


def _class_columns(table: Table) -> list[str]:
    ranks = {}
    for name in table.columns:
        said = set(words_of(name))
        cells = table.cells[name].dropna()
        is_named = bool(said & _NAMES_CLASS)
        is_text = cells.dtype.kind not in "fiub"
        is_other = names.role(name) and said != {"name"} and not is_named
        if is_other or said & _NAMES_SIZE or not (is_text or (cells % 1 == 0).all()):
            continue
        count = len(set(table.text(name)) - {""})
        if 1 < count <= MAX_CLASSES and (is_text or is_named or count < len(cells)):
            ranks[name] = (not is_named, not is_text, count)
    return sorted(ranks, key=ranks.__getitem__)


def _value_column(table: Table, value: str | None) -> str:
    if value is not None:
        return columns.lookup(table, value)
    choices = _class_columns(table)
    if len(choices) == 1:
        return choices[0]
    if not table.columns:
        raise InputError(
            'its polygons have no fields. To map how far they are, set kind = "distance".'
        )
    raise InputError(
        "it is not clear which field holds the classes. Set value to one of "
        f"{listed(choices or table.columns)}."
    )


def _classes(polygons: Features, column: str, kind: str, grid: Grid) -> xr.DataArray:
    from geokarst.survey.labels.filling import Polygons

    table = selection.table_of(polygons)
    which, texts = pd.factorize(table.text(column), sort=True)
    found = tuple(text for text in texts if text)
    attrs: dict[str, Any] = {"kind": kind}
    if kind in CLASS_KINDS and len(found) > MAX_CLASSES:
        raise InputError(
            f"field {column!r} has {len(found):,} classes on the site, and the limit is "
            f"{MAX_CLASSES}. Choose a coarser field, or merge classes."
        )
    if kind == "nominal" and not all(text.removeprefix("-").isdecimal() for text in found):
        attrs["class_names"] = found
        values = np.array([found.index(text) if text else np.nan for text in texts])
    elif all(map(numerals.is_number, found)):
        values = np.full(len(texts), np.nan)
        values[which] = columns.readings(table, column, kind=kind)[0]
    else:
        raise InputError(f'field {column!r} holds text, so its kind can only be "nominal".')
    # A cell that no polygon covers is drawn as 0.
    values = np.concatenate([[np.nan], values])
    if kind in CLASS_KINDS and np.nanmax(np.abs(values), initial=0) < 2**24:
        values = values.astype(np.float32)
    is_filled = np.isfinite(values[which + 1])
    parts, owner = parts_with_owners(polygons.geometries[is_filled])
    is_area = shapely.get_dimensions(parts) == 2
    shapes = Polygons.of(parts[is_area], which[is_filled][owner[is_area]] + 1, grid)
    cells = tiles.deferred(partial(_looked_up, values, shapes), grid.shape, values.dtype)
    return grid.wrap(cells, attrs=attrs)


def _looked_up(values: np.ndarray, shapes: "Polygons", window: Window) -> np.ndarray:
    return values.take(shapes.fill(window))


def _distance(features: Features, grid: Grid) -> xr.DataArray:
    from geokarst.survey.labels.distances import segments_of
    from geokarst.survey.labels.filling import Polygons

    parts = single_parts(features.geometries)
    polygons = parts[shapely.get_dimensions(parts) == 2]
    areas = Polygons.of(polygons, np.ones(polygons.size), grid)
    measure = partial(_metres_to, segments_of(parts, grid), areas, grid)
    cells = tiles.deferred(measure, grid.shape, np.float32)
    return grid.wrap(cells, attrs={"kind": "distance", "units": "m"})


def _metres_to(segments: np.ndarray, areas: "Polygons", grid: Grid, window: Window) -> np.ndarray:
    from geokarst.survey.labels.distances import distances

    metres = distances(segments, grid, window) * metres_per_unit(grid.crs)
    metres[areas.fill(window) > 0] = 0
    return metres
