"""Sort readings into days, stations and visits."""

import numpy as np
import pandas as pd

from geokarst._core.numerics.robust import deviation_of
from geokarst._core.readings import Readings, station_names
from geokarst.reduce.corrections import in_metres, resolution_of, usable
from geokarst.reduce.neighbours import place_numbers

NIGHT = 6.0
"""A pause of this many hours starts a new day. Midnight does not."""
LONGEST_WAIT = 0.25
"""Readings at one station more than this many hours apart are two visits."""
LONGEST_VISIT = 1.0
SHORTEST_RETURN = 1 / 60
"""A receiver that flickers between two positions has not been away, and come back."""
ODDS = {"alone": 0.02, "first": 0.2, "later": 1.0}
"""That a visit is bad; and, where its readings disagree, that the first or the later ones are."""
PARTED = 8
"""Readings of one visit disagree if they differ this many times as much as is usual."""


def sort_readings(readings: Readings) -> pd.DataFrame:
    """Return the usable, timed readings in order of time, indexed by their positions.

    The columns are ``value``, the numbers of the ``station``, ``day`` and ``visit``, and the
    ``hours`` since the day began. Each instrument has days of its own.
    """
    rows = np.flatnonzero(usable(readings) & readings["time"].notna().to_numpy())
    timed = readings.iloc[rows]
    instrument = timed.get("meter", timed.get("file"))
    series = np.zeros(rows.size, int) if instrument is None else pd.factorize(instrument)[0]
    hours = ((timed["time"] - timed["time"].min()) / pd.Timedelta(hours=1)).to_numpy()
    order = np.lexsort((hours, series))
    station = _stations(timed)[order]
    waited = np.diff(hours[order], prepend=-np.inf)
    dawn = (waited > NIGHT) | (np.diff(series[order], prepend=-2) != 0)
    day = np.cumsum(dawn) - 1
    arrival = dawn | (np.diff(station, prepend=-1) != 0) | (waited > LONGEST_WAIT)
    # An instrument left running at the base overnight closes one day and opens the next.
    stay = pd.Series(hours[order]).groupby(np.cumsum(arrival))
    is_long = stay.transform("max") - stay.transform("min") > LONGEST_VISIT
    arrival |= is_long.to_numpy() & (np.diff(hours[order] // (LONGEST_VISIT / 2), prepend=0) != 0)
    columns = {
        "value": timed["value"].to_numpy(float)[order],
        "station": station,
        "day": day,
        "visit": np.cumsum(arrival) - 1,
        "hours": hours[order] - hours[order][dawn][day],
    }
    return pd.DataFrame(columns, rows[order])


def revisited(ordered: pd.DataFrame) -> np.ndarray:
    """Return, for each station, whether the crew went away and came back to it."""
    arrivals = ordered[np.diff(ordered["visit"], prepend=-1) > 0]
    again = np.bincount(arrivals["station"]) > 1
    arrivals = arrivals[again[arrivals["station"]]]
    when = (arrivals["hours"] + 1e6 * arrivals["day"]).groupby(arrivals["station"])
    again[again] = when.max() - when.min() >= SHORTEST_RETURN
    return again


def read_again(readings: Readings) -> np.ndarray:
    """Return which readings were taken at a station that has others."""
    stations = _stations(readings)
    return np.bincount(stations)[stations] > 1


def _stations(readings: Readings) -> np.ndarray:
    """Return a number for each reading's station: by name if names are unique, else by place."""
    places = in_metres(readings)
    numbers = place_numbers(places)
    if "station" in readings:
        names = station_names(readings["station"])
        named = pd.factorize(names.mask(names == ""))[0]
        if _names_one_place(named, places):
            numbers = np.where(named >= 0, numbers.max(initial=0) + 1 + named, numbers)
    # A reading with neither a name nor a place stands alone.
    alone = -1 - np.arange(numbers.size)
    return pd.factorize(np.where(numbers < 0, alone, numbers))[0]


def _names_one_place(named: np.ndarray, places: np.ndarray) -> bool:
    """Return whether names tell stations apart, unlike numbers that start again on each line."""
    steps = np.hypot(*np.diff(places, axis=0).T)[np.diff(named) != 0]
    steps = steps[np.isfinite(steps)]
    if steps.size == 0:
        return True
    by_name = pd.DataFrame(places).groupby(named)
    spread = np.hypot(*(by_name.max() - by_name.min()).to_numpy().T)
    return bool(np.mean(spread > np.median(steps) / 2) < 0.25)


def reading_noise(ordered: pd.DataFrame) -> float:
    """Return the scatter of readings taken one after another at a station, or 0 if too few were."""
    same = np.diff(ordered["visit"]) == 0
    if same.sum() < 5:
        return 0.0
    values = ordered["value"].to_numpy()
    return deviation_of(np.diff(values)[same]) / np.sqrt(2)


def observations(ordered: pd.DataFrame, raw: np.ndarray, least_gap: float) -> np.ndarray:
    """Return a number for each group of readings that belong to one visit and agree.

    A visit falls into groups when the crew has moved on without changing the station's name, or
    has knocked the instrument.
    """
    noise = reading_noise(ordered)
    if not (noise or least_gap):
        return ordered["visit"].to_numpy()
    gap = max(PARTED * np.sqrt(2) * max(noise, resolution_of(raw) / 2), least_gap)
    order = np.lexsort((ordered["value"], ordered["visit"]))
    values, visit = (ordered[name].to_numpy()[order] for name in ("value", "visit"))
    parted = (np.diff(visit, prepend=-1) != 0) | (np.diff(values, prepend=np.nan) > gap)
    groups = np.empty(order.size, int)
    groups[order] = np.cumsum(parted)
    return pd.factorize(groups)[0]


def summarise(ordered: pd.DataFrame, places: np.ndarray) -> pd.DataFrame:
    """Return one row for each visit, or for each part of one whose readings disagree."""
    groups = ordered.assign(x=places[:, 0], y=places[:, 1]).groupby("seen")
    seen = (
        groups[["station", "day", "visit"]]
        .first()
        .join(groups[["hours", "value", "x", "y"]].mean())
    )
    seen["count"] = groups.size()
    visits = seen.groupby("visit")["count"]
    parts = visits.transform("size")
    odds = np.where(visits.cumcount() == 0, ODDS["first"], ODDS["later"])
    # The more readings agree, the less likely it is that they are the bad ones.
    share = seen["count"] / visits.transform("max")
    seen["odds"] = np.where(parts == 1, ODDS["alone"], np.minimum(1, odds / share**2))
    return seen
