"""Find where the layers lie: the CRS that they share, and the common grid."""

from collections.abc import Iterator
from contextlib import suppress

from rasterio.crs import CRS

from geokarst._core.crs import LONGITUDE_LATITUDE, on_earth
from geokarst._core.errors import InputError
from geokarst._core.grid import Bounds, Grid
from geokarst._core.readings import Readings
from geokarst.survey import placing
from geokarst.survey.drafting.layering import is_field
from geokarst.survey.drafting.records import Candidate, Inventory
from geokarst.survey.gridding import cells, warp
from geokarst.survey.gridding.alignment import common_grid, natural, overlap
from geokarst.survey.gridding.merging import merge_readings
from geokarst.survey.readers import grids
from geokarst.survey.readers.formats.raster import Raster

ROUGHLY = 0.1
"""In degrees: how far off a position may be that is only meant for the tide."""


def shared_crs(found: Inventory) -> tuple[CRS, str] | None:
    """Return the CRS that puts the layers without one onto another file, and that file."""
    boxes = [
        (layer.file, _box(placing.extent(layer.opened), placing.crs_of(layer.opened)))
        for layer in found.layers
        if layer.opened is not None
    ]
    bare = [box.bounds for _, box in boxes if not box.crs]
    boxes += [(marks.file, _box(marks.bounds, marks.crs)) for marks in found.shapes if marks.bounds]
    boxes += [box for layer in found.layers for box in _set_up_at(layer)]
    for file, box in boxes if bare else ():
        with suppress(InputError):
            for crs in _likely_systems(box):
                if any(overlap(warp.bounds_in(box, crs), bounds) for bounds in bare):
                    return crs, file
    return None


def _set_up_at(layer: Candidate) -> Iterator[tuple[str, Grid]]:
    """Yield the ground around the rough position that was typed into a gravimeter."""
    if layer.readings is not None and "meter_longitude" in layer.readings:
        east, north = layer.readings[["meter_longitude", "meter_latitude"]].median()
        if east and north and abs(north) < 84:
            around = (east - ROUGHLY, north - ROUGHLY, east + ROUGHLY, north + ROUGHLY)
            yield f"the position in {layer.file}", _box(around, LONGITUDE_LATITUDE)


def _likely_systems(box: Grid) -> Iterator[CRS]:
    if box.crs and box.crs.is_projected:
        yield box.crs
    if on_earth(box.crs):
        yield warp.local_utm(box)


def _box(bounds: Bounds, crs: CRS | None) -> Grid:
    west, south, east, north = map(float, bounds)
    return Grid(west, north, max(east - west, 1e-6), max(north - south, 1e-6), (1, 1), crs)


def place_layers(found: Inventory, crs: CRS | None) -> Grid | None:
    """Return the common grid, and leave out the layers that cannot be put on it."""
    files = {layer.name: layer.opened for layer in found.layers if layer.opened is not None}
    for layer in found.layers:
        opened = files[layer.name]
        try:
            own = placing.labelled(opened, placing.settle_crs(opened, files, crs))
            layer.grid = natural(_own_cells(own))
        except InputError as error:
            layer.left_out = str(error)
    while layers := {layer.name: layer for layer in found.layers}:
        footprints = {name: layer.grid for name, layer in layers.items() if layer.grid}
        fields = [name for name, layer in layers.items() if is_field(layer)]
        try:
            return common_grid(footprints, fields or [*layers])
        except InputError as error:
            strays = {
                name: message
                for name in layers
                for message in error.args
                if message.startswith(f"Layer {name!r} ")
            }
            if not strays:
                raise
            for name, message in strays.items():
                layers[name].left_out = message
    return None


def _own_cells(opened: Raster | Readings) -> Grid:
    if isinstance(opened, Raster):
        return grids.footprint(opened)
    # Classes may be names, and only the places count here.
    return cells.footprint(merge_readings(opened.assign(value=0.0)))
