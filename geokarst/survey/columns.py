"""Find a table's coordinates and readings."""

import numpy as np
from rasterio.crs import CRS

from geokarst.survey.tables import Table


def coordinates(
    table: Table, *, x: str | None = None, y: str | None = None
) -> tuple[np.ndarray, np.ndarray, CRS | None]:
    """Return each row's coordinates, and their CRS."""
    return table.numbers(x or table.columns[0]), table.numbers(y or table.columns[1]), table.crs


def value_columns(table: Table) -> list[str]:
    """Return the columns that are likely to hold measurements."""
    return table.columns[2:]
