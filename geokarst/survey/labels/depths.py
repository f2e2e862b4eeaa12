"""The depths in a table of boreholes: which column holds each, and in what unit."""

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError, listed
from geokarst._core.methods import words_of
from geokarst._core.units import is_length, metres_in
from geokarst.survey.labels.results import CAVITY
from geokarst.survey.readers.dummies import WELL_KNOWN
from geokarst.survey.readers.tabular.names import split_units
from geokarst.survey.readers.tabular.tables import Table

DEPTHS = ["void_top", "void_base", "depth"]

_OF_VOID = CAVITY | {"cave"}
_TOP = {"top", "roof", "from", "ceiling", "von", "oberkante", "toit", "techo"}
_BASE = {"base", "bottom", "floor", "to", "bis", "unterkante", "mur"}
_DEPTH = {"depth", "td", "eoh", "length", "teufe", "endteufe", "tiefe", "profondeur", "profundidad"}
_OF_HOLE = {
    *("drilled", "drill", "total", "final", "hole", "borehole", "bh", "end", "max"),
    *("termination", "terminated", "achieved", "reached", "completed", "actual", "bored"),
    *("drilling", "boring", "probe", "probed"),
}
_PLAIN = {"of", "the", "in", "bgl", "mbgl", "bgs", "below", "ground"}
_OF_UNIT = {"b", "g", "l", "gl", "surface", "level", "deep", "depth", "u", "gok"}
_DATUMS = ("sl", "od", "ahd", "snm")
"""How a unit of height ends, as in masl or mOD."""


def read_depths(table: Table, result: str, is_void: pd.Series, *, in_feet: bool) -> pd.DataFrame:
    """Return ``void_top``, ``void_base`` and ``depth`` for each row, in metres below the ground.

    Parameters
    ----------
    result
        The column of results.
    in_feet
        The coordinates are, so a depth must state its unit.
    """
    headings = _columns(table, result)
    units = {heading: _unit(heading) for heading in headings.values()}
    unstated = [heading for heading, unit in units.items() if unit is None]
    if unstated and (in_feet or set(units.values()) - {None, 1.0}):
        cause = "the coordinates are in feet" if in_feet else "another depth is not in metres"
        raise InputError(
            f"{cause}, so the unit of {unstated[0]!r} is not clear. Add (m) or (ft) to it."
        )
    depths = pd.DataFrame(np.nan, is_void.index, DEPTHS)
    for key, heading in headings.items():
        depths[key] = _below_ground(table, heading) * (units[heading] or 1)
    # Where there is no void, a base is that of the hole, or of a stretch of its log.
    is_log = _is_log(headings)
    ends = depths["void_base"].where((is_log | ~is_void) & (depths["void_base"] > 0))
    depths["depth"] = depths["depth"].fillna(ends)
    depths.loc[~is_void, ["void_top", "void_base"] if is_log else "void_base"] = np.nan
    return depths


def depth_named(heading: str) -> str | None:
    """Return which depth a heading names, if any.

    Examples
    --------
    >>> [depth_named(name) for name in ("Depth to void", "Void to (m)", "EOH", "Depth to rock")]
    ['void_top', 'void_base', 'depth', None]
    """
    found = [word for word in words_of(split_units(heading)[0]) if not is_length(word)]
    found = [word for word in found if word not in _PLAIN]
    said = set(found)
    if "to" in found[:-1] and found != ["to", "depth"]:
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


def _columns(table: Table, result: str) -> dict[str, str]:
    """Return the heading of each depth that the table has."""
    meanings = {heading: depth_named(heading) for heading in table.columns if heading != result}
    found = {}
    for key in DEPTHS:
        headings = [heading for heading, meaning in meanings.items() if meaning == key]
        if len(headings) > 1:
            raise InputError(f"{listed(headings)} could each be the {key}. Rename all but one.")
        if headings:
            found[key] = headings[0]
    return found


def _is_log(headings: dict[str, str]) -> bool:
    """Return whether each row is a stretch of a hole, from one depth to another."""
    top, base = (set(words_of(headings.get(key, ""))) for key in ("void_top", "void_base"))
    return bool(top & {"from", "von"} and base & {"to", "bis"}) and _OF_VOID.isdisjoint(top)


def _unit(heading: str) -> float | None:
    """Return the length in metres of the unit that a heading states, in brackets or not."""
    bare, units = split_units(heading)
    words = {*words_of(units or ""), *filter(is_length, words_of(bare))}
    stated = {word.replace("mbgl", "m") for word in words} - _PLAIN - _OF_UNIT
    unit = metres_in(min(stated)) if len(stated) == 1 else None
    if stated and (unit is None or min(stated).endswith(_DATUMS)):
        raise InputError(
            f"column {heading!r} should hold depths below the ground, in (m) or (ft). If it holds "
            "heights above a datum, give depths instead."
        )
    return unit


def _below_ground(table: Table, heading: str) -> np.ndarray:
    depths = table.numbers(heading)
    depths = np.where(np.isin(depths, WELL_KNOWN), np.nan, depths)
    if (depths < 0).any() and (depths > 0).any():
        raise InputError(f"column {heading!r} has both signs. Give metres below the ground.")
    return np.abs(depths)
