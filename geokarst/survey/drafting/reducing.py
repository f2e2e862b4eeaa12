"""Say what a layer's readings need before they are mapped: a clock, heights, units or steps."""

import re

import numpy as np

from geokarst._core.methods import METHODS, milligals_in
from geokarst._core.readings import Readings, with_facts
from geokarst.survey.drafting.records import Candidate

SMALLEST_MICROGALS = 2.0
"""No survey in µGal varies by less than this, which is below its noise."""


def can_be_scanned(layer: Candidate) -> bool:
    """Return whether a layer's method alone can show a void, with no known cave to learn from."""
    method = METHODS.get(layer.method or "")
    return bool(method and method.cave_is != "either" and not method.supports)


def advise(layer: Candidate) -> None:
    """Add the keys that the readings call for, and offer those that only the crew can fill in."""
    if layer.method == "vlf" and "reduced" not in layer.topics and "bearing" not in layer.keys:
        layer.offers["bearing"] = 90
    if layer.method != "gravity" or layer.opened is None:
        return
    readings = layer.readings
    if readings is not None and readings.attrs.get("gravimeter"):
        _advise_on_dump(layer, readings)
        return
    units = layer.opened.units if readings is None else readings.attrs.get("units")
    if not milligals_in(units or ""):
        units = layer.keys["units"] = _likely_units(layer)
        layer.guesses.append(
            f"it states no units, and is taken to be in {units}. Volumes depend on that."
        )
    if readings is not None and "height" in readings:
        _advise_on_table(layer, with_facts(readings, units=units))


def _advise_on_dump(layer: Candidate, readings: Readings) -> None:
    layer.guesses.append(
        "its tide goes by the clock as the instrument was set up, which is often wrong. Set "
        "utc_offset to the hours by which that clock was ahead of UTC."
    )
    longitude = readings["meter_longitude"].median() if "meter_longitude" in readings else 0
    keeps_utc = "CG-6" in readings.attrs["instrument"]
    layer.offers["utc_offset"] = 0 if keeps_utc else round(np.nan_to_num(longitude) / 15)
    if "height" not in readings:
        layer.guesses.append(
            "it needs its stations' levelled heights. Set positions to their table."
        )


def _likely_units(layer: Candidate) -> str:
    """Return the unit of gravity that the file's name gives, or else the size of its anomalies."""
    assert layer.values is not None
    assert layer.grid is not None
    if unit := re.search(r"(?i)(?<![a-z])(micro|[muµμ])gal(?![a-z])", layer.file):
        return "mGal" if milligals_in(unit[0]) == 1 else "uGal"
    width = max(layer.grid.shape) * max(layer.grid.spacing)
    readings = layer.readings
    relief = readings["height"].std() if readings is not None and "height" in readings else 0
    # Rocks change gravity by a few mGal in a kilometre, and height by 0.3 mGal in a metre.
    most = SMALLEST_MICROGALS + width / 500 + 0.31 * relief
    return "mGal" if layer.values.distinct.std() < most else "uGal"


def _advise_on_table(layer: Candidate, readings: Readings) -> None:
    from geokarst.reduce.ties import can_drift
    from geokarst.survey.reduction import falls_with_height

    if fall := falls_with_height(readings):
        steps = ["drift"] * can_drift(readings) + ["height", "latitude", "despike"]
        layer.keys["reduce"] = steps
        layer.guesses.append(
            f"it falls by {fall:.2f} mGal for each metre of height, so it is not reduced yet. Add "
            '"tide" to its steps if the instrument did not remove that, and "terrain" with a DEM.'
        )
