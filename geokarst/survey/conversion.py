"""Bring a survey's gravity into the units that a model was made in."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from geokarst._core.methods import milligals_in
from geokarst._core.readings import Readings, with_facts
from geokarst._core.tiling import tiles
from geokarst.survey.audit import Audit
from geokarst.survey.settings import Settings, ancestry
from geokarst.survey.site import Origin


def in_units_of(
    trained: Settings, origins: Mapping[str, Origin], stated: Settings, audit: Audit
) -> tuple[dict[str, Origin], Settings]:
    """Return a survey's layers and settings, with its gravity in the model's units.

    What was derived from a converted layer is left out, to be derived again.
    """
    converted = {}
    for name, origin in origins.items():
        if name not in trained or trained[name].derivation:
            continue
        given = stated[name].completed(name, origin.layer).units
        wanted = trained[name].units
        if factor := _factor(given, wanted):
            converted[name] = _converted(origin, factor, given, wanted)
            if factor != 1:
                audit.note(f"Layer {name!r}: converted from {given} to the model's {wanted}.")
    kept = {
        name: origin
        for name, origin in origins.items()
        if name in trained and ancestry(trained, [name]).isdisjoint(converted)
    }
    units = {name: stated[name].but(units=trained[name].units) for name in converted}
    return kept | converted, {**stated, **units}


def readings_in(readings: Readings, given: str, wanted: str) -> Readings:
    """Return readings of gravity in another unit, and any others as they are."""
    factor = _factor(given, wanted)
    if factor is None:
        return readings
    columns = [
        name
        for name in map(str, readings)
        if name in ("value", "error", "raw") or name.endswith("_correction")
    ]
    scaled = readings.assign(**{name: readings[name] * factor for name in columns})
    return with_facts(scaled, units=wanted)


def _factor(given: str, wanted: str) -> float | None:
    """Return what converts one unit of gravity to another, or None if there is nothing to do."""
    own = milligals_in(given)
    other = milligals_in(wanted)
    return own / other if own and other and given != wanted else None


def _converted(origin: Origin, factor: float, given: str, wanted: str) -> Origin:
    grids = {
        key: tiles.apply(lambda block: block * factor, grid).assign_attrs(units=wanted)
        for key in ("layer", "half_widths", "errors")
        if (grid := getattr(origin, key)) is not None
    }
    tables = {
        key: readings_in(table, given, wanted)
        for key in ("readings", "reductions")
        if (table := getattr(origin, key)) is not None
    }
    changes: dict[str, Any] = grids | tables
    return replace(origin, **changes)
