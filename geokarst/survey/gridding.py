"""Put stations on a grid."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from geokarst.grid import Grid

if TYPE_CHECKING:
    from geokarst.survey.stations import Stations


@dataclass(frozen=True)
class Gridded:
    """A layer made from stations."""

    layer: xr.DataArray
    spacing: tuple[float, float]
    method: str


def grid_stations(stations: "Stations", *, classes: bool = False) -> Gridded:
    """Put stations on a grid."""
    x, y = stations.x, stations.y
    dx, dy = (float(np.median(np.diff(np.unique(axis)))) for axis in (x, y))
    row, column = np.rint((y.max() - y) / dy).astype(int), np.rint((x - x.min()) / dx).astype(int)
    shape = (int(row.max()) + 1, int(column.max()) + 1)
    grid = Grid(x.min() - dx / 2, y.max() + dy / 2, dx, dy, shape, stations.crs)
    values = np.full(shape, np.nan)
    values[row, column] = stations.value
    return Gridded(grid.wrap(values), grid.spacing, "lattice")
