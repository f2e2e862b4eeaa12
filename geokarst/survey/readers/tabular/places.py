"""Read a pair of coordinate columns, and tell degrees from metres."""

import re

import numpy as np
import pandas as pd
from rasterio.crs import CRS

from geokarst._core.crs import LONGITUDE_LATITUDE, could_be_degrees
from geokarst._core.errors import InputError
from geokarst._core.methods import words_of
from geokarst.survey.readers.dummies import blank, find_dummies
from geokarst.survey.readers.tabular import angles
from geokarst.survey.readers.tabular.names import bare_key, role, split_units
from geokarst.survey.readers.tabular.numerals import is_number, parse, tidy
from geokarst.survey.readers.tabular.tables import GEOMETRY, Table

_HEMISPHERES = {"longitude": ("east", "west"), "latitude": ("north", "south")}
_NAMES_HEMISPHERE = re.compile(r"ns|ew|.*hemi.*|.*(lat|lon).*(dir|direction|ref|ns|ew|hem)")


def read_places(
    table: Table, east: str, north: str | None, *, has_unit: bool
) -> tuple[np.ndarray, np.ndarray, CRS | None]:
    """Return x and y, NaN where blank or a dummy, and their CRS. Angles come as degrees."""
    if north is None:
        x = lengths(table, east)
        return x, np.zeros(x.size), table.crs
    is_geographic = (role(east), role(north)) == ("longitude", "latitude")
    if is_geographic or all(_holds(table, column, "[°º˚]") for column in (east, north)):
        x = _angles(table, east, "longitude")
        y = _angles(table, north, "latitude")
        if degrees := _in_degrees(table, x, y):
            return angles.unwrapped(degrees[0]), degrees[1], LONGITUDE_LATITUDE
        return x, y, table.crs
    x = _signed_lengths(table, east, "EW")
    y = _signed_lengths(table, north, "NS")
    if table.crs and table.crs.is_geographic and east == GEOMETRY[0]:
        return angles.unwrapped(x), y, table.crs
    if not (table.crs or has_unit):
        _refuse_tiny_site(x, y)
    return x, y, table.crs


def lengths(table: Table, column: str) -> np.ndarray:
    """Return a column of coordinates as numbers, with NaN for blanks and dummies."""
    values = table.numbers(column)
    return blank(values, find_dummies(values, well_known_only=True))


def _signed_lengths(table: Table, column: str, letters: str) -> np.ndarray:
    """Return coordinates that may be written as on a local grid's pegs: 100E, 20W."""
    # More digits than these would be degrees, or a UTM zone's hemisphere.
    pattern = rf"(?i)^\s*(\d{{1,5}}(?:\.\d{{1,2}})?)\s*([{letters}])\s*$"
    if not _holds(table, column, pattern):
        return lengths(table, column)
    cells = table.cells[column].astype(object)
    parts = cells.astype(str).str.extract(pattern)
    signs = parts[1].str.upper().map({"E": 1, "N": 1, "W": -1, "S": -1})
    return parse(cells.mask(signs.notna(), parts[0].astype(float) * signs), None)


def subdivision(column: str) -> float | None:
    """Return the degrees in one unit of a column that holds only an angle's minutes or seconds."""
    match = re.search(r"(?i)(?<=[a-z])[\W_]*(?:(min)(?:utes?)?|sec(?:onds?)?)\W*$", column)
    if not match or re.search(r"(?i)deg|°", column):
        return None
    return 1 / 60 if match[1] else 1 / 3600


def _holds(table: Table, column: str, pattern: str) -> bool:
    texts = (cell for cell in table.sample(column) if isinstance(cell, str))
    return any(map(re.compile(pattern).search, texts))


def _angles(table: Table, column: str, axis: str) -> np.ndarray:
    """Return a column of angles, with the sign that its heading or another column gives them."""
    if all(map(is_number, table.sample(column))):
        try:
            values = angles.from_unit(lengths(table, column), split_units(column)[1] or "")
        except InputError:
            values = angles.degrees(table.cells[column], axis)
    else:
        values = angles.degrees(table.cells[column], axis)
    parts = [name for name in table.columns if role(name) == axis and subdivision(name)]
    parts = [name for name in parts if name != column]
    if parts:
        values = _with_minutes(table, values, column, parts)
    last = (parts or [column])[-1]
    if _counts_backwards(column, axis) or _counts_backwards(last, axis):
        return -abs(values)
    return np.where(_is_marked_backwards(table, last, axis), -abs(values), values)


def _with_minutes(table: Table, whole: np.ndarray, column: str, parts: list[str]) -> np.ndarray:
    """Add the columns of minutes and seconds. Within a degree of zero, any may hold the sign."""
    is_negative = (whole < 0) | (table.text(column) == "-0")
    size = abs(whole)
    for name in parts:
        numbers = np.nan_to_num(table.numbers(name))
        is_negative |= numbers < 0
        size = size + abs(numbers) * (subdivision(name) or 0)
    return np.where(is_negative, -size, size)


def _counts_backwards(heading: str, axis: str) -> bool:
    """Return whether a heading says that all its angles are west, or south.

    Examples
    --------
    >>> headings = "Lat (S)", "South latitude", "Lat (N/S)", "Lat (d m s)"
    >>> [_counts_backwards(heading, "latitude") for heading in headings]
    [True, True, False, False]
    """
    forward, backward = _HEMISPHERES[axis]
    words = words_of(heading) or [""]
    if {forward, forward[0], "negative", "minus", "m", "mm", "min"}.intersection(words[:-1]):
        return False
    return words[0] == backward or words[-1] in (backward, backward[0])


def _is_marked_backwards(table: Table, column: str, axis: str) -> np.ndarray:
    """Return which rows say west or south, in the next column or in one headed for that."""
    forward, backward = _HEMISPHERES[axis]
    following = table.columns[table.columns.index(column) + 1 :][:1]
    headed = [name for name in table.columns if _NAMES_HEMISPHERE.fullmatch(bare_key(name))]
    for name in (*following, *headed):
        said = {tidy(cell).lower() for cell in table.sample(name)}
        if said and said <= {forward, forward[0], backward, backward[0]}:
            return pd.Series(table.text(name)).str.lower().isin([backward, backward[0]]).to_numpy()
    return np.zeros(len(table.cells), bool)


def _in_degrees(table: Table, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return what is headed longitude and latitude in degrees, or None if it is in metres."""
    placed = np.isfinite(x + y)
    wrong = placed & ((abs(x) > 360) | (abs(y) > 90))
    if 2 * wrong.sum() > placed.sum():
        east = abs(x[placed])
        north = abs(y[placed])
        both = np.r_[east, north]
        has_minutes = (both % 100 < 60).all() and east.max() <= 36_000 and north.max() <= 9000
        # A receiver gives thousandths of a minute at least.
        if has_minutes and not np.allclose(both, both.round(2), rtol=0, atol=1e-6):
            return angles.from_packed_minutes(x), angles.from_packed_minutes(y)
        has_seconds = (both % 100 < 60).all() and (both % 10_000 < 6000).all()
        # Northings in metres end near ten million. Millionths of a degree go on.
        if not ((has_seconds and north.max() <= 900_000) or north.max() > 1.1e7):
            return None
        problem = (
            "is not in degrees. Write decimal degrees, or part the minutes and seconds with "
            "spaces; if these are metres, name the columns easting and northing."
        )
    else:
        problem = "is no place on Earth. Correct it."
    if wrong.any():
        first = wrong.argmax()
        place = f"longitude {x[first]:.9g}, latitude {y[first]:.9g}"
        raise InputError(f"row {table.cells.index[first]}: {place} {problem}")
    return x, y


def _refuse_tiny_site(x: np.ndarray, y: np.ndarray) -> None:
    """Many stations within two metres, and not on a map grid, are in some other unit."""
    points = np.column_stack([x, y])[np.isfinite(x + y)]
    if len(points) < 10 or (side := np.ptp(points, axis=0).max()) >= 2:
        return
    west, south = points.min(axis=0)
    east, north = points.max(axis=0)
    is_local = max(-west, east) < 20_000 and not could_be_degrees((west, south, east, north))
    if is_local and len(np.unique(points, axis=0)) >= 10:
        raise InputError(
            f"its stations all lie within {side:.2g} of {points[0, 0]:.9g}, {points[0, 1]:.9g}, "
            "which cannot be metres. If the marks part thousands, set decimal. Else give the "
            "unit, as in 'x (km)', or name the columns longitude and latitude."
        )
