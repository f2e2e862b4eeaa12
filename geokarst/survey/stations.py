"""Readings at stations, from a table."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from rasterio.crs import CRS

from geokarst.survey.columns import coordinates, value_columns
from geokarst.survey.gridding import grid_stations
from geokarst.survey.repeats import Repeats
from geokarst.survey.tables import Table, read_table


@dataclass(frozen=True)
class Stations:
    """One reading at each of several places."""

    x: np.ndarray
    y: np.ndarray
    value: np.ndarray
    crs: CRS | None = None
    units: str | None = None
    format: str = ""
    dummies: dict[float, int] = field(default_factory=dict)
    repeats: Repeats | None = None

    def to_crs(self, crs: CRS) -> Self:
        """Return the same stations in another CRS."""
        from pyproj import Transformer

        x, y = Transformer.from_crs(self.crs, crs, always_xy=True).transform(self.x, self.y)
        return replace(self, x=x, y=y, crs=crs)


def stations_from(
    table: Table,
    *,
    x: str | None = None,
    y: str | None = None,
    value: str | None = None,
    hint: str | None = None,
    classes: bool = False,
) -> Stations:
    """Return one column of a table as stations."""
    east, north, crs = coordinates(table, x=x, y=y)
    name = value or (hint if hint in table.columns else value_columns(table)[0])
    rows = pd.DataFrame({"x": east, "y": north, "v": table.numbers(name)}).dropna()
    x_, y_, v = rows.groupby(["x", "y"]).mean().reset_index().to_numpy().T
    return Stations(x_, y_, v, crs, format=table.format)


def read_stations(
    path: str | Path,
    *,
    x: str | None = None,
    y: str | None = None,
    value: str | None = None,
    crs: str | CRS | None = None,
    classes: bool = False,
) -> xr.DataArray:
    """Read a station table as a grid."""
    return grid_stations(stations_from(read_table(path), x=x, y=y, value=value)).layer
