"""A measured layer on cells of its own: a grid as it is, or readings merged and gridded."""

from collections.abc import Callable
from dataclasses import dataclass

from geokarst._core.grid import Grid
from geokarst._core.readings import Readings, noted
from geokarst.survey.audit import LayerAudit
from geokarst.survey.gridding import warp
from geokarst.survey.gridding.alignment import natural
from geokarst.survey.gridding.cells import grid_stations
from geokarst.survey.gridding.merging import merge_readings
from geokarst.survey.readers import grids
from geokarst.survey.readers.formats.raster import Raster
from geokarst.survey.site import Origin


@dataclass(frozen=True)
class Measured:
    """A layer whose place is known, but whose cells may not have been read yet.

    Attributes
    ----------
    grid
        The layer's own cells.
    spacing
        Of its cells or its stations, in metres.
    read
        Returns the part of it around a grid.
    """

    grid: Grid
    spacing: tuple[float, float]
    read: Callable[[Grid], Origin]
    notes: tuple[str, ...] = ()


def from_raster(raster: Raster, row: LayerAudit, *, kind: str | None = None) -> Measured:
    """Return a grid file's layer, which is read only where it is asked for."""
    grid = grids.footprint(raster)
    row.format = raster.format
    row.spacing = natural(grid).spacing

    def read(around: Grid) -> Origin:
        within = warp.bounds_in(around, raster.crs)
        layer, dummies = grids.to_layer(raster, within=within, kind=kind)
        row.count_dummies(dummies)
        return Origin(layer.assign_attrs(source_spacing=row.spacing), row)

    return Measured(grid, row.spacing, read)


def from_readings(readings: Readings, row: LayerAudit, *, classes: bool = False) -> Measured:
    """Merge readings into stations, and grid them."""
    stations = merge_readings(readings, classes=classes)
    gridded = grid_stations(stations, classes=classes, errors=not classes)
    grid = Grid.of(gridded.layer)
    on_lattice = gridded.method == "lattice"
    row.format = f"{readings.attrs.get('format')}, {gridded.method}"
    row.spacing = natural(grid).spacing
    if not on_lattice:
        # Web Mercator's metres are shorter than the ground's.
        scale = row.spacing[0] / grid.spacing[0]
        row.spacing = gridded.spacing[0] * scale, gridded.spacing[1] * scale
    if repeats := stations.attrs["repeats"]:
        # Readings that are tied to a base have no size of their own to take 5% of.
        tied = f"{repeats.stations:,} repeated, within ±{repeats.absolute:.3g}"
        row.repeats = tied if "drift_correction" in readings else str(repeats)
    row.count_dummies(readings.attrs.get("dummies", {}))
    if strays := gridded.strays:
        stations = noted(
            gridded.stations,
            f"stations left out for lying far from the rest: {len(strays)}, "
            f"the first at {strays[0]}.",
        )
    carried = ("method", "class_names", "height_units")
    facts = {key: fact for key in carried if (fact := readings.attrs.get(key))}
    layer = gridded.layer.assign_attrs(facts, source_spacing=row.spacing)
    if not on_lattice:
        layer.attrs["station_spacing"] = row.spacing
    origin = Origin(layer, row, errors=gridded.errors, readings=stations, reductions=readings)
    return Measured(grid, row.spacing, lambda _: origin, tuple(stations.attrs.get("notes", ())))
