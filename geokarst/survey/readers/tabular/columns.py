"""Find which columns of a table hold the coordinates, and which the readings."""

import math
import re
from dataclasses import dataclass
from itertools import product

import numpy as np
from rasterio.crs import CRS

from geokarst._core.crs import unit_scale
from geokarst._core.errors import InputError, listed, suggest
from geokarst._core.methods import words_of
from geokarst._core.units import metres_in
from geokarst.survey.readers.dummies import blank, find_dummies
from geokarst.survey.readers.tabular import places
from geokarst.survey.readers.tabular.delimited import LINE
from geokarst.survey.readers.tabular.layout import is_unnamed
from geokarst.survey.readers.tabular.names import (
    AXES,
    EASTWARD,
    NORTHWARD,
    bare_key,
    role,
    split_units,
)
from geokarst.survey.readers.tabular.numerals import is_number, tidy
from geokarst.survey.readers.tabular.tables import GEOMETRY, Table

MOST_LISTED = 60
_NUMBER_AND_WORDS = re.compile(r"[<>~(]?[+-]?\d[\d.,]*\D*")
_RAW_FIX = re.compile(r"(?i)raw|gps|gnss")


@dataclass(frozen=True)
class Axes:
    """The columns that place the stations. A single line may have only a distance, as ``x``."""

    x: str
    y: str | None

    @property
    def unit(self) -> float | None:
        """The length in metres of the unit that the headings state."""
        units = {metres_in(split_units(name)[1] or "") for name in (self.x, self.y or "")} - {None}
        if len(units) > 1:
            raise InputError(f"{self.x!r} and {self.y!r} are in different units. Convert one.")
        return next(iter(units), None)

    def read(self, table: Table) -> tuple[np.ndarray, np.ndarray, CRS | None]:
        """Return the coordinates as written, NaN where blank or a dummy, and their CRS."""
        return places.read_places(table, self.x, self.y, has_unit=bool(self.unit))

    def placed_rows(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return which rows have both coordinates. It is an error that none has."""
        placed = np.isfinite(x + y)
        if not placed.any():
            raise InputError(f"no row has coordinates in column {self.x!r}. Fill them in.")
        return placed


def coordinates(
    table: Table, *, x: str | None = None, y: str | None = None
) -> tuple[np.ndarray, np.ndarray, CRS | None]:
    """Return the x and y of the rows that have both, and the CRS that the table itself gives.

    That is a vector file's CRS, or WGS 84 for longitude and latitude, or else None. If the
    headings state a unit, lengths are converted to that of the table's CRS, else to metres.
    """
    axes = find_axes(table, x, y)
    east, north, own = axes.read(table)
    placed = axes.placed_rows(east, north)
    scale = unit_scale(axes.unit, own)
    return east[placed] * scale, north[placed] * scale, own


def readings(
    table: Table,
    column: str,
    *,
    kind: str | None = None,
    stations: np.ndarray | None = None,
    well_known_only: bool = False,
) -> tuple[np.ndarray, dict[float, int]]:
    """Return a column's numbers with NaN in place of dummies, and the count of each dummy.

    The options are those of :func:`find_dummies`.
    """
    sample = [tidy(cell) for cell in table.sample(column)]
    if sample and not well_known_only and all(cell[:1].isalpha() for cell in sample):
        raise InputError(
            f"column {column!r} holds words, such as {sample[0][:40]!r}. If they are classes, set "
            'kind = "nominal"; else set value to the column of the readings.'
        )
    values = table.numbers(column)
    dummies = find_dummies(values, kind=kind, stations=stations, well_known_only=well_known_only)
    return blank(values, dummies), dummies


def find_axes(table: Table, x: str | None = None, y: str | None = None) -> Axes:
    """Return the columns that are given by name, or else the ones with the usual names."""
    x, y = (None if name is None else lookup(table, name) for name in (x, y))
    if role(x or "") in {"northing", "latitude"} and role(y or "") in {"easting", "longitude"}:
        raise InputError(f"x must run east and y north. Set x = {y!r} and y = {x!r}.")
    if x and y:
        if x == y:
            raise InputError(f"x and y are both {x!r}. Name two different columns.")
        _refuse_empty(table, [x, y])
        return Axes(x, y)
    pairs = [pair for pair in _usual_pairs(table) if x in (None, pair.x) and y in (None, pair.y)]
    if not (x or y):
        pairs = [pair for pair in pairs if not _are_tilts(table, pair, pairs)]
    # Longitude and latitude beside projected coordinates are the same places once more.
    pairs = [pair for pair in pairs if role(pair.x) != "longitude"] or pairs
    # So are a receiver's raw fixes, beside the positions that the user gave or corrected.
    pairs = [pair for pair in pairs if not _RAW_FIX.search(f"{pair.x}{pair.y}")] or pairs
    if len(pairs) == 1:
        return pairs[0]
    if not pairs and not y:
        filled = [column for column in table.columns if table.sample(column)]
        distances = [x] if x else [column for column in filled if role(column) == "distance"]
        if len(distances) == 1 and _is_one_line(table, distances[0], filled, chosen=bool(x)):
            return Axes(distances[0], None)
    if not pairs:
        _refuse_empty(table, [column for column in table.columns if role(column) in AXES])
    raise InputError(
        f"it is not clear which columns are the coordinates. Set x (east) and y (north) to two of "
        f"{listed(table.columns, MOST_LISTED)}."
    )


def _refuse_empty(table: Table, coordinates: list[str]) -> None:
    if empty := [column for column in coordinates if not table.sample(column)]:
        raise InputError(
            f"no row has coordinates in column {empty[0]!r}. Fill them in, or set x and y to "
            "other columns."
        )


def find_value(
    table: Table, axes: Axes, value: str | None, hint: str | None, *, classes: bool = False
) -> str:
    """Return the column named ``value``, else like ``hint`` or "value", else the likely one."""
    if value is not None:
        return lookup(table, value)
    others = [column for column in table.columns if column not in (axes.x, axes.y)]
    likely = [column for column in _measurements(table) if column in others]
    choices = _matches(others, hint) if hint else []
    if not choices and role(hint or "") == "elevation":
        choices = [column for column in likely if role(column) == "elevation"]
    choices = choices or [column for column in likely if column == "value"] or likely
    choices = choices or [column for column in others if classes or not _describes(table, column)]
    if len(choices) == 1:
        return choices[0]
    if not others:
        raise InputError("it has coordinates but no readings. Add a column for them.")
    if not choices:
        raise InputError(
            f"it has no readings: {listed(others, MOST_LISTED)} can only number, time or describe "
            "the stations. Add a column of readings, or set value to the one to map."
        )
    raise InputError(
        "it is not clear which column holds the readings. "
        f"Set value to one of {listed(choices, MOST_LISTED)}."
    )


def _describes(table: Table, column: str) -> bool:
    """Return whether a column is headed as no measurement, or is a first one of row numbers."""
    return role(column) not in {None, "elevation", "e", "n"} or (
        is_unnamed(column) and column == table.columns[0]
    )


def value_columns(table: Table) -> list[str]:
    """Return the likely measurements: numbers that are not positions, times or station numbers."""
    placing = {column for pair in _usual_pairs(table) for column in (pair.x, pair.y)}
    return [column for column in _measurements(table) if column not in placing]


def _measurements(table: Table) -> list[str]:
    def holds_numbers(column: str) -> bool:
        # A column of "12 mV" is still the readings: passing over it would map another one.
        cells = table.sample(column)
        count = sum(
            bool(is_number(cell) or _NUMBER_AND_WORDS.fullmatch(tidy(cell))) for cell in cells
        )
        return bool(cells) and 2 * count >= len(cells)

    # Alone, E and N are as likely to be a field strength or a count as a coordinate.
    lone = set() if {"e", "n"} <= set(map(role, table.columns)) else {"e", "n"}
    likely = [
        column
        for column in table.columns
        if role(column) in {None, "elevation", *lone} and holds_numbers(column)
    ]
    if GEOMETRY[0] in table.columns:
        # Flat points are often stored with a height of zero.
        is_flat = "z" in likely and not table.cells["z"].any()
        placing = {*GEOMETRY, "z"} if is_flat else GEOMETRY
        likely = [column for column in likely if column not in placing]
    headed = not all(map(is_unnamed, table.columns))
    return [column for column in likely if not (headed and is_unnamed(column))]


def _usual_pairs(table: Table) -> list[Axes]:
    if GEOMETRY[0] in table.columns:
        return [Axes(*GEOMETRY)]
    if all(map(is_unnamed, table.columns[: -1 if LINE in table.columns else None])):
        filled = [column for column in table.columns if column != LINE and table.sample(column)]
        return [Axes(*filled[:2])] if len(filled) in (2, 3) else []
    placing = [column for column in table.columns if role(column) in AXES and table.sample(column)]
    placing = [column for column in placing if not places.subdivision(column)]
    pairs = [
        Axes(x, y)
        for roles in zip(EASTWARD, NORTHWARD, strict=True)
        for x, y in product(placing, placing)
        if (role(x), role(y)) == roles
    ]
    return [pair for pair in pairs if role(pair.x) != "e"] or pairs


def _are_tilts(table: Table, pair: Axes, pairs: list[Axes]) -> bool:
    """Return whether X and Y are an instrument's tilts or components, and no places."""
    if role(pair.x) != "x" or pair.y is None:
        return False
    units = (split_units(pair.x)[1] or "").casefold()
    if re.search(r"arc|sec|rad|^nt$|^[uµμ]t$|^m?v$", units):
        return True
    if not (rival := next((other for other in pairs if role(other.x) != "x"), None)):
        return False
    try:
        own = np.column_stack([places.lengths(table, pair.x), places.lengths(table, pair.y)])
        other = np.column_stack(rival.read(table)[:2])
    except InputError:
        return False
    placed = np.isfinite(own + other).all(axis=1)
    if placed.sum() < 6:
        return False
    own, other = (both[placed] - both[placed][0] for both in (own, other))
    spread = own.var(axis=0).sum()
    # Two sets of coordinates of the same places follow each other.
    design = np.column_stack([other / (abs(other).max() or 1), np.ones(len(other))])
    misfit = own - design @ np.linalg.lstsq(design, own)[0]
    follows = misfit.var(axis=0).sum() <= 0.5 * spread
    # One position may stand for a whole local grid, which tilts do not fill in order.
    is_walked = np.diff(own, axis=0).var(axis=0).sum() <= spread
    return not (follows or is_walked or _is_lattice(own))


def _is_lattice(points: np.ndarray) -> bool:
    return math.prod(np.unique(axis).size for axis in points.T) <= 2 * len(points)


def _is_one_line(table: Table, distance: str, filled: list[str], *, chosen: bool) -> bool:
    """Return whether ``distance`` alone can place the rows, without folding lines together."""
    if len(filled) == 2 and role(distance) != "line":
        return True
    # An instrument's own station numbers can serve as distances, if the user says so.
    if role(distance) not in {"distance", "label"}:
        return False
    if not chosen and set(map(role, filled)) & AXES - {"e", "n"}:
        return False
    if any(table.cells[column].nunique() > 1 for column in filled if role(column) == "line"):
        return False
    along = table.cells[distance].dropna()
    return along.nunique() > 0.5 * len(along)


def _matches(columns: list[str], name: str) -> list[str]:
    """Return the columns of that name: exactly, else but for case and spacing, else for units."""
    key = "".join(words_of(name))
    return (
        [column for column in columns if column == name]
        or [column for column in columns if key and "".join(words_of(column)) == key]
        or [column for column in columns if key and bare_key(column) == key]
    )


def lookup(table: Table, name: str) -> str:
    """Return the column that a user names: in any case, with or without units, or by number."""
    found = _matches(table.columns, str(name))
    if not found and str(name).isdecimal() and 1 <= int(name) <= len(table.columns):
        return table.columns[int(name) - 1]
    if len(found) > 1:
        raise InputError(
            f"several columns are called {name!r}. Choose from {listed(found, MOST_LISTED)}."
        )
    if not found:
        raise InputError(f"it has no column {name!r}. {suggest(str(name), table.columns)}")
    return found[0]
