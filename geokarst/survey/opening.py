"""The readers: which one takes a layer's files, and which of the recipe's keys it uses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.readings import Readings
from geokarst.survey.readers import formats, mosaic
from geokarst.survey.readers.formats.raster import Raster
from geokarst.survey.readers.readings import readings_of
from geokarst.survey.readers.sections import is_section, read_sections
from geokarst.survey.readers.table_keys import TableKeys
from geokarst.survey.readers.tabular.tables import Table, is_table
from geokarst.survey.recipe import LayerSection
from geokarst.survey.recipe.layers import REDUCTION_KEYS
from geokarst.survey.settings import LayerSettings

Shapes = Callable[..., xr.DataArray]
"""Draws a vector file on a :class:`Grid`, since it has no cells of its own."""
Opened: TypeAlias = Raster | Readings | Shapes


@dataclass(frozen=True)
class LayerFiles:
    """What a recipe says of one measured layer.

    Attributes
    ----------
    read_table
        Remembers its tables, since one may feed several layers.
    """

    name: str
    paths: list[Path]
    positions: Path | None
    section: LayerSection
    settings: LayerSettings
    read_table: Callable[..., Table]


@dataclass(frozen=True)
class Reader:
    """One kind of input.

    Attributes
    ----------
    what
        Its name in messages.
    keys
        The recipe keys that it uses, besides those that every layer takes.
    """

    what: str
    keys: frozenset[str]
    recognises: Callable[[LayerFiles], bool]
    open: Callable[[LayerFiles], Opened]


def _open_stations(files: LayerFiles) -> Readings:
    return readings_of(
        files.paths,
        dict(files.section),
        positions=files.positions,
        base=files.section.base,
        hint=files.name,
        kind=files.settings.kind,
        classes=files.settings.is_classes,
        tables=files.read_table,
    )


def _are_tiles(files: LayerFiles) -> bool:
    has_table_keys = files.section.model_fields_set & {*TableKeys.model_fields, *REDUCTION_KEYS}
    if len(files.paths) == 1 or (has_table_keys and not formats.is_grid(files.paths[0])):
        return False
    return mosaic.are_tiles(files.paths)


def _open_tiles(files: LayerFiles) -> Raster:
    return mosaic.open_mosaic(files.paths, files.section.band, classes=files.settings.is_classes)


def _is_shapes(files: LayerFiles) -> bool:
    if files.settings.kind != "distance" and is_table(files.paths[0]):
        return False
    from geokarst.survey.readers.vector_layers import is_vector_layer

    return is_vector_layer(files.paths[0], files.settings.kind)


def _open_shapes(files: LayerFiles) -> Shapes:
    from geokarst.survey.readers.vector_layers import read_vector_layer

    if len(files.paths) > 1:
        raise InputError("a vector layer is one file. Merge them, or make a layer of each.")
    stated = files.section.model_dump(include={"kind", "crs", *_SHAPE_KEYS}, exclude_unset=True)
    return partial(read_vector_layer, files.paths[0], **stated)


def _open_sections(files: LayerFiles) -> Readings:
    return read_sections(files.paths, files.positions, files.section.depth)


_SHAPE_KEYS = {"value", "where", "x", "y"}

READERS = [
    Reader(
        "a set of tiles",
        frozenset({"band"}),
        _are_tiles,
        _open_tiles,
    ),
    Reader(
        "a grid",
        frozenset({"band"}),
        lambda files: formats.is_grid(files.paths[0]),
        lambda files: formats.open_raster(files.paths[0], files.section.band),
    ),
    Reader(
        "a resistivity section",
        frozenset({"positions", "depth", "reduce", "level"}),
        lambda files: is_section(files.paths[0]),
        _open_sections,
    ),
    Reader("a vector layer", frozenset(_SHAPE_KEYS), _is_shapes, _open_shapes),
    Reader(
        "a table",
        frozenset({*TableKeys.model_fields, *REDUCTION_KEYS}),
        lambda _: True,
        _open_stations,
    ),
]
"""The first that recognises a layer's files reads them."""


def open_layer(files: LayerFiles) -> Opened:
    """Return a layer as its files have it."""
    reader = next(reader for reader in READERS if reader.recognises(files))
    foreign = {key for other in READERS for key in other.keys} - reader.keys
    if stray := foreign & files.section.model_fields_set:
        choose = "band" if "band" in reader.keys else "value"
        advice = f"Choose with {choose!r}." if stray & {"band", "value"} else "Remove it."
        raise InputError(f"it is {reader.what}, so {min(stray)!r} does not apply. {advice}")
    return reader.open(files)
