"""Choose the reductions that a layer of readings needs, and say what they did."""

from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst._core.methods import milligals_in, words_of
from geokarst._core.readings import (
    POSSIBLE_HEIGHT,
    UNITLESS,
    Readings,
    extent_of,
    noted,
    with_facts,
)
from geokarst._core.units import FOOT
from geokarst.reduce.bouguer import DENSITY
from geokarst.reduce.corrections import amount, started
from geokarst.reduce.counting import counts, grows_with_duration
from geokarst.reduce.density import gradient_with_height
from geokarst.reduce.neighbours import place_numbers
from geokarst.reduce.relief import heights_under
from geokarst.reduce.sequence import GRAVIMETER_STEPS, GRAVITY_STEPS, run
from geokarst.reduce.ties import can_drift, drift
from geokarst.reduce.visits import read_again

DRIFTING = ("gravity", "self_potential", "magnetics")
DIRECTIONAL = ("vlf", "resistivity")
"""These depend on the direction of the line, so crossing lines need not agree."""
UNREDUCED = (0.15, 0.35)
"""Raw gravity falls by between these many mGal for each metre of height."""
FEWEST_VISITS = 5
"""To a base, for its drift to show without times."""
LEAST_CREEP = 0.025
"""In mGal: more than the repeats of a reduced survey differ by."""
SCANNED = {"lidar", "dem", "dtm", "dsm", "als"}
"""Heights with these words in their name were not typed, and may hold a shaft in one point."""

Elevation = Callable[..., xr.DataArray | None]


def _no_elevation(around: Grid | None = None) -> None:
    return None


def reduce_layer(
    readings: Readings,
    *,
    name: str = "",
    method: str | None = "none",
    steps: bool | Collection[str] | None = None,
    base: str | float | None = None,
    utc_offset: float | None = None,
    level: bool | None = None,
    density: float = DENSITY,
    elevation: Elevation = _no_elevation,
) -> Readings:
    """Return a layer's placed readings, reduced as its recipe says.

    Parameters
    ----------
    name, method
        The layer's. Heights have the method ``"topography"``.
    steps
        The recipe's ``reduce``: False for none, a list, or else the defaults.
    level
        True also levels parallel lines, and False levels none. By default, lines are levelled
        where they cross.
    elevation
        Returns the first elevation layer on its own cells, if there is one: all of it, or the
        part around a grid.
    """
    # A clock that cannot be read matters only where there is drift to correct.
    fault = readings.attrs.get("unreadable_clock")
    if fault and method in DRIFTING and steps is not False and read_again(readings).any():
        raise InputError(f"{fault} If its drift is corrected already, set reduce = false.")
    readings = started(readings)
    if method == "self_potential":
        readings = with_facts(readings, method=method)
    if readings.attrs.get("gravimeter") and milligals_in(readings.attrs.get("units") or "") != 1:
        raise InputError("a gravimeter's own file is in mGal. Remove units.")
    if steps is not False and grows_with_duration(readings):
        note = "its counts grow with their counting time, so they are taken as totals."
        readings = noted(readings.rename(columns={"duration": "per"}), note)
    if "per" in readings:
        readings = counts(readings)
    by_default = steps is None or steps is True
    if by_default:
        chosen = _defaults(readings, name, method, elevation)
    else:
        chosen = set(steps) if isinstance(steps, Collection) else set()
    if by_default and method in DRIFTING and "time" in readings and "drift" not in chosen:
        if base is not None:
            chosen.add("drift")
        else:
            note = "no station was visited twice, so any drift is still in its readings."
            readings = noted(readings, note)
    parallel = level is True or ("level" in chosen and not by_default)
    if level is not None:
        chosen = chosen | {"level"} if level else chosen - {"level"}
    if method != "gravity" and (misplaced := [step for step in GRAVITY_STEPS if step in chosen]):
        raise InputError(f'{misplaced[0]!r} is a step for gravity. Set method = "gravity".')
    dem = elevation() if "terrain" in chosen else None
    for key, value, step in (("base", base, "drift"), ("utc_offset", utc_offset, "tide")):
        if value is not None and step not in chosen:
            readings = noted(readings, f"{key} is not used, since there is no {step} to correct.")
    readings = run(
        readings.drop(columns=POSSIBLE_HEIGHT, errors="ignore"),
        chosen,
        density=density,
        utc_offset=utc_offset,
        dem=dem,
        base=base,
        parallel=parallel,
        heights=method == "topography",
        by_default=by_default,
    )
    return noted(readings, *_notes(readings))


def _defaults(readings: Readings, name: str, method: str | None, elevation: Elevation) -> set[str]:
    if readings.attrs.get("gravimeter") and method == "gravity":
        return set(GRAVIMETER_STEPS)
    if method == "gravity" and (fall := falls_with_height(readings, elevation)):
        column = readings.attrs.get(POSSIBLE_HEIGHT)
        raise InputError(
            f"it falls by {fall:.2f} mGal for each metre of height, as gravity does before it is "
            'reduced. List the steps that it still needs, such as reduce = ["drift", "height", '
            '"latitude", "despike"], or set reduce = false to use it as it is.'
            + (f" Its heights seem to be {column!r}: set height to that." if column else "")
        )
    if method == "gravity" and "time" not in readings and (creep := _creep_at_base(readings)):
        raise InputError(
            f"the station that was read most often creeps by {amount(creep, readings)}, as it does "
            "before drift is corrected, and there are no times. Set time to the clock's column, "
            "or set reduce = false to use it as it is."
        )
    steps = set() if SCANNED.intersection(words_of(name)) else {"despike"}
    if method in DRIFTING and can_drift(readings):
        steps.add("drift")
    if "line" in readings and method not in DIRECTIONAL:
        steps.add("level")
    return steps


def _creep_at_base(readings: Readings) -> float | None:
    """Return by how much the most visited place changes down the rows, if it does so steadily."""
    places = place_numbers(readings[["x", "y"]].to_numpy(float))
    arrivals = np.flatnonzero((np.diff(places, prepend=-1) != 0) & (places >= 0))
    rows = arrivals[places[arrivals] == np.bincount(places[arrivals], minlength=1).argmax()]
    values = readings["value"].to_numpy(float)[rows]
    size = milligals_in(readings.attrs.get("units") or "")
    if len(rows) < FEWEST_VISITS or not size or np.ptp(values) * size < LEAST_CREEP:
        return None
    return float(np.ptp(values)) if abs(np.corrcoef(rows, values)[0, 1]) > 0.9 else None


def falls_with_height(readings: Readings, elevation: Elevation = _no_elevation) -> float | None:
    """Return the mGal by which gravity falls for each metre, if it does so as raw readings do."""
    if "height" in readings:
        heights = readings["height"].to_numpy(float)
    elif UNITLESS["height"] in readings:
        either = (readings.assign(height=readings[UNITLESS["height"]] * unit) for unit in (FOOT, 1))
        return next(filter(None, map(falls_with_height, either)), None)
    elif POSSIBLE_HEIGHT in readings:
        heights = readings[POSSIBLE_HEIGHT].to_numpy(float)
    elif (dem := _ground_around(readings, elevation)) is not None:
        heights = heights_under(readings, dem)
    else:
        return None
    # The days' levels can differ by more than the relief makes the stations differ.
    if can_drift(readings):
        with suppress(InputError):
            readings = drift(readings)
    gradient = gradient_with_height(readings, heights)
    if gradient is None or gradient[1] > abs(gradient[0]) / 3:
        return None
    size = milligals_in(readings.attrs.get("units") or "")
    falls = -gradient[0] * np.array([size] if size else [1, 1e-3])
    return next((float(fall) for fall in falls if UNREDUCED[0] <= fall <= UNREDUCED[1]), None)


def _ground_around(readings: Readings, elevation: Elevation) -> xr.DataArray | None:
    """Return the elevation layer at the readings alone, so that far tiles are not read."""
    west, south, east, north = extent_of(readings)
    side = max(east - west, north - south) or 1.0
    try:
        return elevation(Grid(west, north, side, side, (1, 1), readings.attrs.get("crs")))
    except InputError:
        # It lies elsewhere, which is reported under its own name.
        return None


def _notes(readings: Readings) -> list[str]:
    notes = []
    if "level_correction" in readings and (largest := readings["level_correction"].abs().max()):
        notes.append(f"its lines were levelled, by up to {amount(largest, readings)}.")
    rejected = readings[readings["rejected"] != ""]
    if len(rejected):
        first = "; ".join(_describe(row) for _, row in rejected.head(5).iterrows())
        more = f"; and {len(rejected) - 5:,} more" if len(rejected) > 5 else ""
        notes.append(f"rejected {len(rejected):,} of {len(readings):,} readings: {first}{more}.")
    return notes


def _describe(reading: Readings) -> str:
    words = [f"{reading['raw']:.9g}"]
    if isinstance(reading.get("station"), str) and reading["station"]:
        words.append(f"at station {reading['station']}")
    elif np.isfinite(reading["x"]):
        words.append(f"at {reading['x']:.9g}, {reading['y']:.9g}")
    if (time := reading.get("time")) is not None and time == time:
        words.append(f"at {time:%H:%M:%S}")
    return f"{' '.join(words)} ({reading['rejected']})"


def summary(readings: Readings) -> dict[str, str]:
    """Return what the reduction of a layer did and found, as headings with their text."""
    record = readings.attrs.get("reduction", {})
    lines = {"Steps": ", ".join(record.get("steps", ())) or "none"}
    if "base" in record:
        lines["Base"] = record["base"]
    if repeats := record.get("repeats"):
        lines["Repeats"] = (
            f"{repeats['visits']:,} visits to {repeats['stations']:,} "
            f"station{'s' * (repeats['stations'] != 1)}. One visit is good to "
            f"±{amount(repeats['deviation'], readings)}; the largest misfit is "
            f"{amount(repeats['largest'], readings)}"
        )
    if crossings := record.get("crossings"):
        lines["Crossings"] = (
            f"{crossings['count']:,}, which differ by {amount(crossings['before'], readings)} RMS "
            f"before levelling and {amount(crossings['after'], readings)} after"
        )
    if "density" in record:
        best = "the relief is too slight to check it"
        if "best_density" in record:
            best = (
                f"{record['best_density']:,.0f} ± {record['best_density_error']:,.0f} removes "
                "the relief best"
            )
        lines["Density"] = f"{record['density']:,.0f} kg/m³ was used; {best}"
    rejected = int((readings["rejected"] != "").sum()) if "rejected" in readings else 0
    lines["Rejected"] = f"{rejected:,} of {len(readings):,} readings"
    return lines
