"""A grid as its file stores it, before it is cleaned and turned north-up."""

from dataclasses import dataclass

import xarray as xr
from rasterio import Affine
from rasterio.crs import CRS


@dataclass(frozen=True)
class Raster:
    """One band of a grid file.

    Attributes
    ----------
    values
        Rows and columns as stored, not yet scaled, as float32 or float64 with NaN for the blanks
        that the file declares. In memory, or deferred (see :mod:`geokarst.tiles`).
    transform
        From (column, row) of a cell's corner to (x, y). It may be south-up or rotated.
    format
        The format's name, for the audit.
    scale, offset
        A reading is ``value × scale + offset``.
    striped
        Whether the file is stored in whole rows, and so is best read in whole rows.
    """

    values: xr.Variable
    transform: Affine
    crs: CRS | None
    format: str
    units: str = ""
    scale: float = 1.0
    offset: float = 0.0
    striped: bool = False
