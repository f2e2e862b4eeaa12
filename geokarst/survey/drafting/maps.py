"""Make layers of the desk study's vector files: geology, and the distance to faults or streams."""

from pathlib import Path

import numpy as np
from rasterio.crs import CRS

from geokarst._core.errors import InputError, listed
from geokarst._core.grid import Grid
from geokarst._core.tiling import tiles
from geokarst.survey.drafting.layering import free_name, slug
from geokarst.survey.drafting.records import Candidate, Inventory, Shapes, reason_of
from geokarst.survey.drafting.topics import LABELS, MEASURED, topics
from geokarst.survey.readers.vectors import is_vector

TRIAL_CELLS = 200
"""Along the grid on which a map is drawn to see whether it varies over the site."""


def add_maps(found: Inventory, grid: Grid, crs: CRS | None) -> None:
    """Move the files that are evidence from the shapes to the candidates."""
    taken = {candidate.name for candidate in found.candidates}
    for shapes in list(found.shapes):
        path = found.folder / shapes.file
        if shapes.dimensions and is_vector(path) and (layer := _candidate(path, shapes)):
            found.shapes.remove(shapes)
            layer.name = free_name(layer.name, taken)
            layer.left_out = _fault(path, layer, grid, crs)
            found.candidates.append(layer)


def _candidate(path: Path, shapes: Shapes) -> Candidate | None:
    about = shapes.topics
    name = slug(path.stem)
    if about & (LABELS | MEASURED | {"planned", "mask"}):
        return None
    if "lineament" in about and (shapes.dimensions == 1 or "classes" not in about):
        guess = "the distance to its features is evidence."
        return Candidate(
            [shapes.file], {"kind": "distance"}, "", about, name=f"to_{name}", guesses=[guess]
        )
    from geokarst.survey.readers.vector_layers import class_columns

    columns = class_columns(path) if shapes.dimensions == 2 else []
    named = [column for column in columns if "classes" in topics(column) and not about]
    if not (columns and "classes" in about) and not named:
        return None
    column = (named or columns)[0]
    others = listed([other for other in columns if other != column])
    keys = {"value": column, "kind": "nominal"}
    guess = f"its classes are in the field {column!r}"
    guess += f", rather than {others}." if others else "."
    return Candidate([shapes.file], keys, "", about, name=name, guesses=[guess])


def _fault(path: Path, layer: Candidate, grid: Grid, crs: CRS | None) -> str:
    from geokarst.survey.readers.vector_layers import read_vector_layer

    step = max(1, max(grid.shape) // TRIAL_CELLS)
    shape = (-(-grid.shape[0] // step), -(-grid.shape[1] // step))
    coarse = Grid(grid.west, grid.north, step * grid.dx, step * grid.dy, shape, grid.crs)
    try:
        drawn = read_vector_layer(path, coarse, default_crs=crs, **layer.keys)
        values = tiles.read(drawn, (slice(0, shape[0]), slice(0, shape[1])))
    except InputError as error:
        return reason_of(error, layer.file)
    varies = np.unique(values[np.isfinite(values)]).size > 1
    return "" if varies else "it does not vary over the site."
