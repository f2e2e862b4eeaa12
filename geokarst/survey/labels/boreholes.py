"""A table of boreholes: what each found, how deep it went, and what that labels."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS

from geokarst._core.errors import InputError, about, listed
from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.methods import words_of
from geokarst._core.units import FOOT
from geokarst.survey.labels import placing, results
from geokarst.survey.labels.depths import depth_named, read_depths
from geokarst.survey.labels.results import SOUND, VOID, Wording
from geokarst.survey.pegs import Pegs
from geokarst.survey.readers.features import Features
from geokarst.survey.readers.tabular import names, tables
from geokarst.survey.readers.tabular.tables import Table

LEAST_DEPTH = 5.0
"""Metres that a sound hole must reach to count, where nothing says how deep the voids lie."""
SHARE_REACHED = 0.75
"""A sound hole counts if it would have met this share of the known voids."""
MOST_TILT = 5.0
"""Degrees by which a hole may lean, and be taken for vertical."""

_OF_ANGLE = {"dip", "inclination", "incl", "inclin", "plunge", "rake", "neigung"}
_OF_NAME = {"name", "hole", "borehole", "bh", "id", "no", "nr", "number"}


def is_boreholes(table: Table) -> bool:
    """Return whether a table lists boreholes with their results."""
    try:
        column = results.result_column(table, Wording())
    except InputError:
        return True
    meanings = set() if column is None else set(map(Wording().meaning, table.text(column)))
    return bool(meanings & {VOID, SOUND}) or (bool(column) and results.lists_holes(table))


def read_boreholes(
    path: Path,
    grid: Grid,
    *,
    crs: CRS | None = None,
    pegs: Pegs | None = None,
    x: str | None = None,
    y: str | None = None,
    wording: Wording | None = None,
) -> pd.DataFrame:
    """Read a table of holes, or a vector file of them.

    Returns
    -------
    pandas.DataFrame
        One row a hole: ``name``, ``x`` and ``y`` in the grid's CRS, ``result`` ("void", "sound"
        or empty), and ``void_top``, ``void_base`` and ``depth`` in metres below the ground.
    """
    table = tables.read_table(path)
    wording = wording or Wording()
    with about(path.name):
        points = placing.points_of(table, x, y)
        # Holes that are only planned have no results yet.
        named = (heading for heading in table.columns if words_of(heading) == ["result"])
        column = results.result_column(table, wording) or next(named, None)
        if column is None:
            raise InputError(
                "no column says what the holes found. Add one called result, or set result to "
                f"one of {listed(table.columns)}."
            )
        holes = pd.DataFrame({"name": _names(table, column)})
        holes["result"] = results.read_results(table, column, wording)
        in_feet = _is_in_feet(points, crs or grid.crs)
        holes = holes.join(read_depths(table, column, holes["result"] == VOID, in_feet=in_feet))
        _check_vertical(table, holes)
        is_placed = ~shapely.is_missing(points.geometries)
        _refuse(holes, ~is_placed & (holes["result"] != ""), "has a result but no coordinates")
        points = points.subset(is_placed)
        placed = placing.place(points, grid, crs, pegs).geometries
        if not shapely.intersects(shapely.box(*grid.bounds), placed).any():
            raise placing.missed(points, grid, crs)
        holes = holes[is_placed]
        holes.insert(1, "x", shapely.get_x(placed))
        holes.insert(2, "y", shapely.get_y(placed))
        return _one_row_each(_checked(holes))


def label_holes(
    holes: pd.DataFrame, passage_roofs: np.ndarray, max_depth: float | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the holes with a column ``label`` (1, 0 or NaN), and notes on those that have none.

    A sound hole says nothing of the rock below its end, so one that stopped above the known
    voids is no evidence against them.

    Examples
    --------
    >>> holes = pd.DataFrame({"name": ["A", "B", "C"], "result": ["void", "sound", "sound"]})
    >>> holes = holes.assign(void_top=[8, np.nan, np.nan], depth=[12, 20, 3])
    >>> label_holes(holes, np.empty(0), None)[0]["label"].tolist()
    [1.0, 0.0, nan]
    """
    is_void = holes["result"] == VOID
    is_sound = holes["result"] == SOUND
    too_deep = is_void & (holes["void_top"] > (max_depth or np.inf))
    tops = holes["void_top"][is_void & ~too_deep].dropna().to_numpy()
    roofs = tops if tops.size else passage_roofs
    if roofs.size:
        needed = float(np.quantile(roofs, SHARE_REACHED, method="higher"))
    else:
        needed = max_depth or LEAST_DEPTH
    too_short = is_sound & (holes["depth"] < needed)
    notes = [
        f"{reason}, and label nothing: {listed(holes['name'][chosen].tolist())}."
        for chosen, reason in (
            (too_short, f"sound holes that stop above {needed:.3g} m could have missed a void"),
            (too_deep, "holes whose void lies below max_depth are too deep to show"),
        )
        if chosen.any()
    ]
    if (unmeasured := is_sound & holes["depth"].isna()).any():
        notes.append(
            "sound holes with no depth are taken at their word, but lower no target: "
            f"{listed(holes['name'][unmeasured].tolist())}. Give it in a column called depth."
        )
    label = np.select([is_void & ~too_deep, is_sound & ~too_short], [1.0, 0.0], np.nan)
    return holes.assign(label=label), notes


def _names(table: Table, result: str) -> list[str]:
    def is_name(heading: str) -> bool:
        said = set(words_of(heading))
        return bool(said) and said <= _OF_NAME

    others = [heading for heading in table.columns if heading != result]
    # A GIS adds an id of its own beside the driller's name.
    found = sorted(filter(is_name, others), key=lambda heading: heading.casefold() == "id")
    found += [
        heading
        for heading in others[:1]
        if names.role(heading) in (None, "label") and not depth_named(heading)
    ]
    written = table.text(found[0]) if found else [""] * len(table.cells)
    return [name or f"row {row}" for name, row in zip(written, table.cells.index, strict=True)]


def _is_in_feet(points: Features, default: CRS | None) -> bool:
    crs = points.crs or default
    is_projected_in_feet = bool(crs and not crs.is_geographic and metres_per_unit(crs) != 1)
    return is_projected_in_feet or math.isclose(points.unit or 1, FOOT, rel_tol=1e-4)


def _check_vertical(table: Table, holes: pd.DataFrame) -> None:
    for heading in table.columns:
        is_angle = names.bare_key(heading) in ("angle", "holeangle")
        if is_angle or _OF_ANGLE.intersection(words_of(heading)):
            texts = pd.Series(table.text(heading)).str.replace(",", ".")
            angles = texts.str.extract(r"^\W*?(\d*\.?\d+)", expand=False).astype(float)
            # Some measure from the vertical and some from the horizontal.
            leans = (angles > MOST_TILT) & (abs(angles - 90) > MOST_TILT) & (holes["result"] != "")
            if leans.any():
                raise InputError(
                    f"hole {holes['name'][leans].iloc[0]!r} is inclined, by column {heading!r}. "
                    "Give the place and the true depths of what it found, and clear that cell."
                )


def _checked(holes: pd.DataFrame) -> pd.DataFrame:
    # Spreadsheets often hold a zero where there is no void, or where nothing was logged.
    is_unset = (holes["result"] != VOID) | (holes["void_base"] == 0)
    holes.loc[is_unset & (holes["void_top"] == 0), "void_top"] = np.nan
    holes.loc[holes["void_base"] == 0, "void_base"] = np.nan
    holes.loc[(holes["result"] == VOID) & (holes["depth"] == 0), "depth"] = np.nan
    top = holes["void_top"]
    base = holes["void_base"]
    depth = holes["depth"]
    _refuse(holes, (holes["result"] == SOUND) & top.notna(), "is sound, but has a void's depth")
    _refuse(holes, base < top, "has its void's top below its base (give depths, not heights)")
    _refuse(holes, np.fmax(top, base) > depth + 0.01, "has its void below the end of the hole")
    return holes


def _one_row_each(holes: pd.DataFrame) -> pd.DataFrame:
    """Return one row for a hole that is logged in several: that of its shallowest void."""
    hole = holes.groupby(["name", "x", "y"], sort=False).ngroup()
    holes = holes.assign(depth=holes["depth"].groupby(hole).transform("max"))
    precedence = holes["result"].map({VOID: 0, SOUND: 1, "": 2})
    order = np.lexsort((holes["void_top"], precedence, hole))
    return holes.iloc[order].drop_duplicates(["name", "x", "y"]).reset_index(drop=True)


def _refuse(holes: pd.DataFrame, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        raise InputError(f"hole {holes['name'][wrong].iloc[0]!r} {problem}. Correct its row.")
