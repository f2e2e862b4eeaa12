"""A grid as its file stores it, before it is cleaned and turned north-up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import xarray as xr
from rasterio import Affine
from rasterio.crs import CRS

from geokarst._core.crs import horizontal, vertical_unit
from geokarst._core.errors import InputError, listed, suggest
from geokarst._core.limits import check_shape

FARTHEST = 1e11
"""No coordinate on Earth is this large, even in millimetres."""
LARGEST_SCALE = 1e9
"""A larger factor could take stored values beyond single precision."""


@dataclass(frozen=True)
class Raster:
    """One band of a grid file.

    Attributes
    ----------
    values
        Rows and columns as stored, not yet scaled, as float32 or float64 with NaN for the blanks
        that the file declares. In memory, or deferred (see :mod:`geokarst._core.tiling.tiles`).
    transform
        From (column, row) of a cell's corner to (x, y). It may be south-up or rotated, and the
        stored rows may run north.
    format
        The format's name, for the audit.
    scale, offset
        A reading is ``value × scale + offset``.
    strip
        How many whole rows are stored together, and so are best read together; 0 for tiles.
    height_units
        The unit of the readings if they are heights: that of a vertical CRS, which is then dropped
        from ``crs``.
    """

    values: xr.Variable
    transform: Affine
    crs: CRS | None
    format: str
    units: str = ""
    scale: float = 1.0
    offset: float = 0.0
    strip: int = 0
    height_units: str = ""

    def __post_init__(self) -> None:
        if unit := vertical_unit(self.crs):
            object.__setattr__(self, "height_units", unit)
            object.__setattr__(self, "crs", horizontal(self.crs))
        check_size(*self.values.shape)
        rows, columns = self.values.shape
        along, across, (x, y) = self.transform.column_vectors
        width = math.hypot(*along)
        height = math.hypot(*across)
        reach = abs(x) + abs(y) + width * columns + height * rows
        if not (
            reach < FARTHEST
            and min(width, height) > 1e-12 * max(reach, 1)
            and abs(self.transform.determinant) > 1e-3 * width * height
        ):
            raise damaged(f"its header gives cells of {width:g} × {height:g} at {x:g}, {y:g}")
        if not (0 < abs(self.scale) <= LARGEST_SCALE and math.isfinite(self.offset)):
            raise damaged(f"its header scales values by {self.scale:g} and adds {self.offset:g}")


class Bytes:
    """An open binary file that refuses to be read past its end."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.name = path.name
        self.file = file
        self.length = path.stat().st_size

    def require(self, length: int) -> None:
        if self.length < length:
            raise damaged(f"{self.name} has {self.length:,} bytes of {length:,}")

    def read(self, start: int, dtype: np.dtype | str, count: int = 1) -> np.ndarray:
        size = count * np.dtype(dtype).itemsize
        self.require(start + size)
        self.file.seek(start)
        return np.frombuffer(self.file.read(size), dtype)


def damaged(cause: str) -> InputError:
    """Return the error for a file that contradicts its own format."""
    return InputError(f"{cause}. The file is cut short or damaged: copy or export it again.")


def check_size(rows: float, columns: float) -> tuple[int, int]:
    """Return the shape that a header gives, unless it is impossible or over the limits."""
    if not all(size >= 1 and size % 1 == 0 for size in (rows, columns)):
        raise damaged(f"its header gives {rows:g} rows and {columns:g} columns")
    check_shape(rows, columns, "Crop it or, if its header is damaged, export it again.")
    return int(rows), int(columns)


def from_nodes(x: float, y: float, along: float, across: float, degrees: float = 0) -> Affine:
    """Return the transform of a grid whose first cell has its centre at ``(x, y)``.

    ``along`` and ``across`` are the steps in x and y, before the grid is turned anticlockwise.
    """
    if not math.isfinite(degrees):
        raise damaged(f"its header gives a rotation of {degrees}")
    turn = Affine.rotation(degrees)
    centred = Affine(turn.a * along, turn.b * across, x, turn.d * along, turn.e * across, y)
    return starting_at(centred, -0.5, -0.5)


def transposed(transform: Affine) -> Affine:
    """Return the transform of the same cells with rows and columns exchanged."""
    return Affine(transform.b, transform.a, transform.c, transform.e, transform.d, transform.f)


def starting_at(
    transform: Affine, row: float, column: float, down: int = 1, right: int = 1
) -> Affine:
    """Return the transform that counts from another corner, backwards where a step is −1."""
    x = transform.c + transform.a * column + transform.b * row
    y = transform.f + transform.d * column + transform.e * row
    return Affine(
        transform.a * right, transform.b * down, x, transform.d * right, transform.e * down, y
    )


def choose_band(names: Sequence[str], band: int | str | None) -> int:
    """Return the index of a band, given its name in any letter case or its number from 1.

    Examples
    --------
    >>> choose_band(["SP", "Gamma"], "gamma"), choose_band(["SP", "Gamma"], 1)
    (1, 0)
    """
    bands = listed([f"{number} {name!r}" for number, name in enumerate(names, 1)], 40, quoted=False)
    if band is None:
        if len(names) > 1:
            raise InputError(f"it has {len(names)} bands: {bands}. Choose one with `band`.")
        return 0
    if isinstance(band, str):
        wanted = band.strip().casefold()
        alike = [index for index, name in enumerate(names) if name.strip().casefold() == wanted]
        found = [index for index in alike if names[index] == band] or alike
        if len(found) > 1:
            raise InputError(f"several bands are called {band!r}: {bands}. Give `band` a number.")
        if found:
            return found[0]
        if not band.strip().isdecimal():
            raise InputError(f"it has no band called {band!r}. {suggest(band, names)}")
    if not 1 <= int(band) <= len(names):
        raise InputError(f"it has no band {band}. Bands count from 1: {bands}.")
    return int(band) - 1
