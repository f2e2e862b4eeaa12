"""The steps in their order, and the whole reduction of a gravity survey."""

from collections.abc import Callable, Collection

import xarray as xr

from geokarst._core.errors import InputError, suggest
from geokarst._core.readings import Readings, noted, with_facts
from geokarst.reduce import bouguer
from geokarst.reduce.corrections import corrected, recorded, started
from geokarst.reduce.density import best_density
from geokarst.reduce.earth_tide import tide
from geokarst.reduce.levelled_ground import levelled_terrain
from geokarst.reduce.levelling import level
from geokarst.reduce.relief import terrain
from geokarst.reduce.spikes import despike
from geokarst.reduce.ties import can_drift, drift

STEPS = ("tide", "height", "latitude", "terrain", "drift", "level", "despike")
"""Drift comes late, so that a doubtful visit can be held against its reduced neighbours."""
GRAVITY_STEPS = ("tide", "height", "latitude", "terrain")
"""No other method can take these."""
GRAVIMETER_STEPS = (*GRAVITY_STEPS, "drift", "despike")
"""The default for a gravimeter's own file. Its line numbers often count loops, which drift ties."""
USEFUL_ERROR = 500
"""A density whose error is larger than this, in kg/m³, says nothing."""
IN_FEET = (5200, 6400)
"""Heights in feet, taken for metres, make any rock or soil seem this dense."""


def gravity(
    readings: Readings,
    *,
    density: float = bouguer.DENSITY,
    utc_offset: float | None = None,
    dem: xr.DataArray | None = None,
    base: str | float | None = None,
    steps: Collection[str] | None = None,
) -> Readings:
    """Reduce raw gravity to a Bouguer anomaly.

    Parameters
    ----------
    readings
        Raw gravity, with ``time`` and ``height``.
    density
        Of the ground, in kg/m³.
    utc_offset
        The hours by which the clock was ahead of UTC. By default, the instrument's setting.
    dem
        For the terrain correction. Without one, the stations' own heights serve if they can.
    base
        The station that a gravimeter's readings are made relative to. By default, the one visited
        most often.
    steps
        By default tide, height, latitude, terrain, drift and despike.

    Returns
    -------
    Readings
        Every reading, with a column for each correction and the reason in ``rejected`` if it is
        bad. ``attrs["reduction"]`` holds the repeat statistics and the best density.

    Examples
    --------
    >>> import pandas as pd
    >>> readings = pd.DataFrame({"x": [0], "y": 0, "value": 5.0, "height": 10.0})
    >>> readings.attrs["units"] = "mGal"
    >>> reduced = gravity(readings, density=2000, steps=["height"])
    >>> reduced["value"].round(4).tolist()  # 5 + 3.086 − 2 × 0.4193
    [7.2474]
    """
    by_default = steps is None
    if steps is None:
        steps = set(GRAVIMETER_STEPS)
        if not readings.attrs.get("gravimeter") and not can_drift(readings):
            steps -= {"drift"}
    return run(
        readings,
        steps,
        density=density,
        utc_offset=utc_offset,
        dem=dem,
        base=base,
        by_default=by_default,
    )


def run(
    readings: Readings,
    steps: Collection[str],
    *,
    density: float = bouguer.DENSITY,
    utc_offset: float | None = None,
    dem: xr.DataArray | None = None,
    base: str | float | None = None,
    parallel: bool = True,
    heights: bool = False,
    by_default: bool = False,
) -> Readings:
    """Return the readings after some of the steps, in their proper order whichever is given.

    Terrain that the user asks for needs a DEM. If it is taken ``by_default``, it makes do without.
    """
    if unknown := sorted(set(steps) - set(STEPS)):
        raise InputError(f"{unknown[0]!r} is no step. {suggest(unknown[0], STEPS)}")
    actions: dict[str, Callable[[Readings], Readings]] = {
        "tide": lambda rows: tide(rows, utc_offset=utc_offset),
        "height": lambda rows: bouguer.height(rows, density=density),
        "latitude": bouguer.latitude,
        "drift": lambda rows: drift(rows, base=base),
        "level": lambda rows: level(rows, parallel=parallel),
        "despike": lambda rows: despike(rows, heights=heights),
    }
    if dem is not None:
        actions["terrain"] = lambda rows: terrain(rows, dem, density=density)
    elif "terrain" in steps and not by_default:
        raise InputError('terrain needs a DEM. Add a layer of kind "elevation".')

    def take_steps() -> Readings:
        rows = started(readings)
        for step in STEPS:
            if step in steps and step in actions:
                rows = actions[step](rows)
        return rows

    reduced = take_steps()
    if "terrain" in steps and dem is None:
        note = "no terrain correction was made, for lack of an elevation layer."
        if (added := levelled_terrain(reduced, density)) is not None:
            actions["terrain"] = lambda rows: recorded(corrected(rows, terrain=added), "terrain")
            reduced = take_steps()
            note = (
                "its terrain correction is from the stations' own heights. A DEM would be better."
            )
        reduced = noted(reduced, note)
    return _with_best_density(reduced, density) if "height" in steps else reduced


def _with_best_density(readings: Readings, used: float) -> Readings:
    """Record the density that best removes the relief, and say what it means if it is another."""
    best, error = best_density(readings) or (used, USEFUL_ERROR)
    if error >= USEFUL_ERROR:
        return readings
    found = {"best_density": best, "best_density_error": error}
    readings = with_facts(readings, reduction=readings.attrs["reduction"] | found)
    if abs(best - used) <= max(2 * error, 100):
        return readings
    if best > IN_FEET[1]:
        return noted(
            readings,
            "it hardly fell with height before the correction, which has now put the relief into "
            "it. If it was reduced already, set reduce = false.",
        )
    if best - 2 * error > IN_FEET[0] > used:
        raise InputError(
            "it falls with height a third as fast as raw gravity does, so its heights seem to be "
            'in feet. Head their column "height (ft)".'
        )
    return noted(
        readings,
        f"a density of {best:,.0f} ± {error:,.0f} kg/m³ would remove the relief better than "
        f"{used:,.0f}. Set density under [ground].",
    )
