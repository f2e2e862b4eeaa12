"""A table of boreholes: what each found, how deep it went, and what that labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS

from geokarst._core.errors import InputError, about
from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.methods import words_of
from geokarst._core.units import is_length, metres_in
from geokarst.survey.labels import placing, results
from geokarst.survey.labels.results import SOUND, VOID, Wording, listed
from geokarst.survey.pegs import Pegs
from geokarst.survey.readers.dummies import WELL_KNOWN
from geokarst.survey.readers.tabular import names, tables
from geokarst.survey.readers.tabular.tables import Table

LEAST_DEPTH = 5.0
"""Metres that a sound hole must reach to count, where nothing says how deep the voids lie."""
SHARE_REACHED = 0.75
"""A sound hole counts if it would have met this share of the known voids."""
MOST_TILT = 5.0
"""Degrees by which a hole may lean, and be taken for vertical."""

_OF_VOID = results.CAVITY | {"cave"}
_TOP = {"top", "roof", "from", "ceiling", "von", "oberkante", "toit", "techo"}
_BASE = {"base", "bottom", "floor", "to", "bis", "unterkante", "mur"}
_DEPTH = {"depth", "td", "eoh", "length", "teufe", "endteufe", "tiefe", "profondeur", "profundidad"}
_OF_HOLE = {"drilled", "drill", "total", "final", "hole", "borehole", "bh", "end", "max"}
_OF_HOLE |= {"termination", "terminated", "achieved", "reached", "completed", "actual", "bored"}
_OF_HOLE |= {"drilling", "boring", "probe", "probed"}
_OF_ANGLE = {"dip", "inclination", "incl", "inclin", "plunge", "rake", "neigung"}
_OF_NAME = {"name", "hole", "borehole", "bh", "id", "no", "nr", "number"}
_PLAIN = {"of", "the", "in", "bgl", "mbgl", "bgs", "below", "ground"}
_OF_DEPTH_UNIT = {"b", "g", "l", "gl", "surface", "level", "deep", "depth", "u", "gok"}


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
        headings = _depth_columns(table, column)
        for key, heading in headings.items():
            holes[key] = _depths(table, heading, points.crs or crs or grid.crs)
        if _is_log(headings):
            holes["depth"] = holes["depth"].fillna(holes["void_base"])
            holes.loc[holes["result"] != VOID, ["void_top", "void_base"]] = np.nan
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
        if names.role(heading) in (None, "label") and not _depth_named(heading)
    ]
    written = table.text(found[0]) if found else [""] * len(table.cells)
    return [name or f"row {row}" for name, row in zip(written, table.cells.index, strict=True)]


def _depth_columns(table: Table, result: str) -> dict[str, str | None]:
    """Return the headings of the void's top and base, and of the hole's depth."""
    meanings = {heading: _depth_named(heading) for heading in table.columns if heading != result}
    found = {}
    for key in ("void_top", "void_base", "depth"):
        headings = [heading for heading, meaning in meanings.items() if meaning == key]
        if len(headings) > 1:
            raise InputError(f"{listed(headings)} could each be the {key}. Rename all but one.")
        found[key] = headings[0] if headings else None
    return found


def _is_log(headings: dict[str, str | None]) -> bool:
    """Return whether each row is a stretch of a hole, from one depth to another."""
    top, base = (set(words_of(headings[key] or "")) for key in ("void_top", "void_base"))
    return bool(top & {"from", "von"} and base & {"to", "bis"}) and _OF_VOID.isdisjoint(top)


def _depth_named(heading: str) -> str | None:
    """Return which depth a heading names, if any.

    Examples
    --------
    >>> [_depth_named(name) for name in ("Depth to void", "Void to (m)", "EOH", "Depth to rock")]
    ['void_top', 'void_base', 'depth', None]
    """
    found = words_of(names.split_units(heading)[0])
    said = {word for word in found if not is_length(word)} - _PLAIN
    if "to" in found[:-1]:
        said.discard("to")
    if not said <= _OF_VOID | _TOP | _BASE | _DEPTH | _OF_HOLE:
        return None
    if said & _OF_HOLE and not said & _OF_VOID:
        is_end = said & (_DEPTH | _BASE | {"drilled"}) or said > {"end"}
        return "depth" if is_end else None
    if said & _BASE:
        return "void_base"
    if said & _TOP or (said & _OF_VOID and "depth" in said):
        return "void_top"
    return "depth" if said & _DEPTH and not said & _OF_VOID else None


def _depths(table: Table, heading: str | None, crs: CRS | None) -> np.ndarray:
    if heading is None:
        return np.full(len(table.cells), np.nan)
    stated = set(words_of(names.split_units(heading)[1] or "")) - _PLAIN - _OF_DEPTH_UNIT
    unit = metres_in(min(stated)) if len(stated) == 1 else None
    if stated and unit is None:
        raise InputError(
            f"column {heading!r} should hold depths below the ground, in (m) or (ft). If it holds "
            "heights above a datum, give depths instead."
        )
    if unit is None and crs and not crs.is_geographic and metres_per_unit(crs) != 1:
        raise InputError(
            f"the coordinates are in feet, so {heading!r} may be too. Add (m) or (ft) to its name."
        )
    depths = table.numbers(heading)
    depths = np.where(np.isin(depths, WELL_KNOWN), np.nan, depths) * (unit or 1)
    if (depths < 0).any() and (depths > 0).any():
        raise InputError(f"column {heading!r} has both signs. Give metres below the ground.")
    return np.abs(depths)


def _check_vertical(table: Table, holes: pd.DataFrame) -> None:
    for heading in table.columns:
        if _OF_ANGLE.intersection(words_of(heading)):
            texts = pd.Series(table.text(heading)).str.replace(",", ".").str.rstrip("°")
            angles = pd.to_numeric(texts, errors="coerce").abs()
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
