"""Tell a table's readings from the logger's housekeeping and from the steps of a reduction."""

import re
from contextlib import suppress

import numpy as np

from geokarst._core.errors import InputError
from geokarst.survey.drafting.topics import GEOPHYSICS, LABELS, Topics, method_in, topics
from geokarst.survey.readers.tabular import columns
from geokarst.survey.readers.tabular.names import bare_key, split_units
from geokarst.survey.readers.tabular.tables import Table

FEWEST_ROWS = 20
"""In fewer, real readings could rise steadily by chance."""
_CORRECTION = re.compile(
    r".*(tide|tidal|drift|diurnal|regional|normalg|theor)(?!.*corrected).*|.*correction"
    r"|(bouguer|freeair|fa|terrain|lat|latitude|temp|tilt|height|elev)corr?|base.*"
    r"|igrf.*"
)
_GRAVITY_TERM = re.compile(
    r"(et|t|f|fa|b|l|d)c|g(n|0|th|norm)|fa?corr?|terr(ain)?|slab|lat(itude)?"
)
_ELEMENTS = {"k", "u", "th", "eu", "eth"}
_CIRCUIT = {"vp", "vmn", "vab", "iab", "current", "voltage"}
_STAGES = (
    r"raw|obs|uncorr|reading|meter",
    r"",
    r"corr|reduced|levell?ed|final",
    r"anom|freeair|faa|^fa$",
    r"bouguer|sba|^ba$",
    r"complete|cba",
    r"resid",
)
"""The words of ever more reduced readings. The second stands for a heading with none."""


def reasons_to_leave_out(table: Table, names: list[str], about: Topics) -> dict[str, str]:
    """Return why some of a table's numeric columns should be no layers.

    Parameters
    ----------
    about
        The topics of the file's name.
    """
    if len(names) == 1:
        return {}
    reasons = {name: "it is a correction." for name in names if _is_correction(name, about)}
    methods = {method_in(topics(name), split_units(name)[1]) for name in names}
    if "resistivity" in methods and _CIRCUIT.intersection(map(bare_key, names)):
        # A resistivity meter's SP is only the offset between two steel stakes.
        circuit = (name for name in names if bare_key(name) in _CIRCUIT | {"sp"})
        reasons |= dict.fromkeys(circuit, "it went into working out the resistivity.")
    names = [name for name in names if name not in reasons]
    surveyed = [name for name in names if _is_geophysics(name, about)]
    for name in (name for name in names if name not in surveyed):
        own = topics(name)
        if surveyed and re.search(r"^alt|gps|gnss|antenna|instr|sensor", bare_key(name)):
            reasons[name] = "it is the logger's own, too coarse to map."
        elif own & (LABELS | {"dem", "classes", "terrain"}) or bare_key(name) == "z":
            continue
        elif surveyed:
            reasons[name] = f"beside {surveyed[0]!r}, it is taken for the logger's housekeeping."
        elif _follows_the_crew(table, name):
            reasons[name] = "it only counts up, or follows the coordinates."
    for name in surveyed:
        rivals = [other for other in surveyed if _quantity(other, about) == _quantity(name, about)]
        best = max(rivals, key=_stage)
        if _quantity(name, about) and _stage(name) < _stage(best):
            reasons[name] = f"{best!r} is the same readings, further reduced."
    return reasons


def is_raw_count(table: Table, name: str) -> bool:
    """Return whether counts have yet to be divided by their time."""
    if re.search(r"(?i)cp[sm]|/\s?(s|min|h)|per[\W_]?(s|min)|rate|ppm|%", name):
        return False
    with suppress(InputError):
        # K, U and Th are counts if they are whole, and otherwise concentrations.
        return bare_key(name) not in _ELEMENTS or not np.any(table.numbers(name) % 1 > 0)
    return False


def _is_correction(name: str, about: Topics) -> bool:
    # TC is a terrain correction in mGal, and a total count elsewhere.
    is_gravity = (method_in(frozenset(), split_units(name)[1]) or method_in(about)) == "gravity"
    key = bare_key(name)
    return bool(_CORRECTION.fullmatch(key) or (is_gravity and _GRAVITY_TERM.fullmatch(key)))


def _is_geophysics(name: str, about: Topics) -> bool:
    bare, units = split_units(name)
    own = topics(bare)
    if "weather" in own or re.search(r"volt|supply", bare_key(name)):
        return False
    # A tilt is a VLF reading, and any other instrument's housekeeping.
    if "tilt" in bare_key(name) and "vlf" not in own | about:
        return bare_key(name) in {"tilt", "tiltangle"} and not about & GEOPHYSICS
    spectral = bare_key(name) in _ELEMENTS | {"tc"} and (units or "gamma" in about)
    spectral = spectral or (bare_key(name) == "total" and "gamma" in about)
    return bool(own & GEOPHYSICS or method_in(own, units) or spectral)


def _quantity(name: str, about: Topics) -> str | None:
    """Return what two columns share if one is a reduction of the other. Two seasons differ."""
    bare, units = split_units(name)
    method = method_in(topics(bare), units) or method_in(about)
    if method in ("gravity", "magnetics") and "grad" not in bare_key(name):
        return method
    return re.sub(r"raw|uncorrected|corrected|corr|final", "", bare_key(name))


def _stage(name: str) -> int:
    stages = [
        number for number, word in enumerate(_STAGES) if word and re.search(word, bare_key(name))
    ]
    return 0 if "uncorr" in bare_key(name) else max(stages, default=1)


def _follows_the_crew(table: Table, name: str) -> bool:
    """Return whether a column is a counter, a clock, a draining battery or a coordinate."""
    with suppress(InputError):
        values = table.numbers(name)
        steps = np.diff(values[np.isfinite(values)])
        if steps.size < FEWEST_ROWS or not steps.any():
            return False
        if (steps >= 0).all() or (steps <= 0).all():
            return True
        x, y, _ = columns.find_axes(table).read(table)
        rows = np.column_stack([x, y, values])[np.isfinite(x + y + values)]
        rows -= rows.mean(axis=0)
        misfit = rows[:, 2] - rows[:, :2] @ np.linalg.lstsq(rows[:, :2], rows[:, 2])[0]
        return bool(misfit.std() < 0.01 * rows[:, 2].std())
    return False
