"""Find the numbers that stand for "no reading" without being declared.

Programs write dummies, instruments saturate, and loggers drop out to zero. Each gives one exact
number beyond all the readings, with an empty gap between. docs/grids.md has the rules in a table.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from geokarst._core.grid import CLASS_KINDS
from geokarst._core.tiling import tiles
from geokarst.survey.readers.census import EXTREMES, HUGE, Census, Patch

WELL_KNOWN = (
    *(-999.0, -999.25, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0, -99999.9),
    *(-999999.0, -9999999.0, -99999999.0, -32767.0, -32768.0, 32767.0, 65535.0),
    *(99999.0, 99999.9, -2147483647.0, -2147483648.0, 2147483647.0, 4294967295.0, -1e12, 1e20),
)
LISTED = {float(kind(dummy)): dummy for kind in (np.float32, float) for dummy in WELL_KNOWN}
"""Each also as it is in a grid that has been held in single precision."""
MARKER = re.compile(r"-?99+(\.9+)?|-12[78]|255|-?(7777+|8888+)")
"""Numbers that people type for a blank, but that could as well be readings."""
SMALL_MARKER = re.compile(r"-1|-9(\.9+)?")
"""Such a number is common among readings, unless they are all positive."""
TYPED = re.compile(r"-?([1-9]\d?00+|([1-9])\2\2+|([1-9])\3+\.\3\3+)")
"""A round number, or one digit over and over: −500, 32000, 1e10, −555, −88.88."""
WIDE_GAP = 0.1
"""Of the span of the other values, between their 1st and 99th percentiles."""
NEAR = 0.005
"""Of the number itself. A reading this near is a neighbour, however little the readings vary."""
FAR = 10
"""Times the readings' range. No tail of real readings has such a gap."""
CLIFF = 100
"""No lake or sea lies this far below all of the land."""
SMEARED = 9999
"""A lone value near a dummy of this size is part of it; near a smaller one it may be an anomaly."""
FEWEST_READINGS = 30
"""Among fewer, a number that is neither zero nor a marker may repeat by chance."""
FEWEST_VALUES = 8
"""With fewer different values, a layer may be classes, whose codes repeat and lie anywhere."""


def find_dummies(
    values: np.ndarray | xr.Variable,
    *,
    kind: str | None = None,
    stations: np.ndarray | None = None,
    well_known_only: bool = False,
) -> dict[float, int]:
    """Return the dummies in a column of readings or a grid, and how often each occurs.

    Huge and infinite values are counted under ``inf``. The order of a column does not matter.

    Parameters
    ----------
    kind
        The layer's kind, if it is known. A field has no sea, and classes have no range.
    stations
        A name or number for each row of a column. A number that repeats at only one station, as a
        base's zero does, is a reading.
    well_known_only
        For coordinates and the like, where any number can repeat.

    Examples
    --------
    >>> find_dummies(np.array([90.0, -999.0, 2500.0, 1e32]))
    {-999.0: 1, inf: 1}
    >>> find_dummies(np.array([-1010.0, -999.0, -985.0, 2500.0]))
    {}
    >>> find_dummies(np.append(np.arange(49_990.0, 50_010), [0, 0, 0]))
    {0.0: 3}
    """
    if values.size == 0:
        return {}
    if isinstance(values, xr.Variable):
        census = Census.joined(tiles.scan(lambda _, block: Census.of(block), values))
    else:
        census = Census.of(np.sort(values, axis=None).astype(tiles.float_type(values.dtype)))

    copies = int(np.gcd.reduce(census.counts))

    def is_dummy(outlier: _Outlier) -> bool:
        is_ordinary = outlier.value != 0 and not _is_marker(outlier.value)
        # In a block model, or a grid that was made finer by copying cells, every value repeats.
        judged = replace(outlier, count=outlier.count // copies) if is_ordinary else outlier
        if not judged.looks_false() or (is_ordinary and values.size < FEWEST_READINGS):
            return False
        if stations is not None and outlier.count > 1:
            places = np.asarray(stations)[values == outlier.value]
            if (places == places[0]).all():
                return False
        if not outlier.could_be_water(kind):
            return True
        if kind == "elevation" and outlier.value != 0:
            # A flooded shaft or a canal is as level as a lake.
            return False
        if isinstance(values, np.ndarray):
            return kind != "elevation" and 4 * outlier.count <= values.size
        patch = Patch.of(values, outlier.value)
        is_unfilled = patch.is_tile or (patch.is_collar and outlier.ranges > 0.5)
        return not patch.is_broad or (is_unfilled and outlier.value == 0)

    found = _well_known(census)
    if not (well_known_only or kind in CLASS_KINDS):
        for side in (-1, 1):
            found |= dict(_beyond_the_readings(census, side, is_dummy))
    dummies: dict[float, int] = {}
    for value, count in found.items():
        name = LISTED.get(value, value)
        dummies[name] = dummies.get(name, 0) + count
    return dummies | ({np.inf: census.huge} if census.huge else {})


def blank(block: np.ndarray, dummies: dict[float, int]) -> np.ndarray:
    """Return ``block`` with NaN in place of the dummies that :func:`find_dummies` gave."""
    if not dummies:
        return block
    spellings = [*dummies, *(value for value, dummy in LISTED.items() if dummy in dummies)]
    is_dummy = np.isin(block, np.unique(np.array(spellings, tiles.float_type(block.dtype))))
    if np.inf in dummies:
        is_dummy |= np.abs(block) >= HUGE
    return np.where(is_dummy, np.nan, block)


@dataclass(frozen=True)
class _Outlier:
    """A value that lies beyond all the readings.

    Attributes
    ----------
    last
        The nearest of them.
    gap
        From the last, or to a value just beyond if that is nearer.
    extent
        Their range, taken as twice the way from their median to the last.
    tail
        The range of their last six different values.
    """

    value: float
    count: int
    last: float
    gap: float
    extent: float
    tail: float

    @property
    def ranges(self) -> float:
        return self.gap / self.extent

    def looks_false(self) -> bool:
        """Return whether a reading could hardly have this value, so often, so far out."""
        ranges = self.ranges
        is_lone_negative = self.value < 0 < self.last and self.gap > self.tail / 2
        if is_lone_negative and self.count > 2 and SMALL_MARKER.fullmatch(f"{self.value:.7g}"):
            return True
        if is_lone_negative and self.value in LISTED and self.gap > 5 * self.tail:
            return True
        if _is_marker(self.value):
            stands_apart = ranges > 0.5 or (ranges > 0.05 and self.gap > 5 * self.tail)
            if self.count == 1:
                return ranges > (2 if is_lone_negative else FAR)
            return stands_apart or is_lone_negative
        if self.value == 0:
            is_below_a_cliff = self.gap > max(CLIFF, self.tail) and ranges > 0.05
            is_clear = ranges > 0.5 or (ranges > 0.1 and self.gap > 2 * self.tail)
            return ranges > 2 or (self.count > 2 and (is_clear or is_below_a_cliff))
        if TYPED.fullmatch(f"{self.value:.4f}".rstrip("0").rstrip(".")):
            if self.count == 1:
                return ranges > FAR**2 and self.gap > FAR * CLIFF
            if ranges > 3 or (is_lone_negative and self.gap > 5 * self.tail):
                return self.count > 2 or (ranges > 3 and self.gap > CLIFF)
        # Up to four stations around a narrow anomaly can read the same.
        if self.count > 4:
            return ranges > 3
        if _is_converter_limit(self.value):
            return self.count > 1 and ranges > FAR
        return self.count > 2 and ranges > FAR and self.gap > CLIFF

    def could_be_water(self, kind: str | None) -> bool:
        """Return whether a lake or the sea could have this height, if the readings are heights."""
        if kind == "field" and self.ranges > (0.5 if self.value == 0 else FAR):
            return False
        return self.gap <= CLIFF and (0 < self.value < self.last or not _is_marker(self.value))


def _well_known(census: Census) -> dict[float, int]:
    """Return the well-known dummies that a wide empty gap parts from all other values."""
    is_listed = np.isin(census.values, list(LISTED))
    if not is_listed.any():
        return {}
    others = census.values[~is_listed]
    sample = census.sample[~np.isin(census.sample, list(LISTED))]
    wide = _wide_gap(sample if sample.size else others) if others.size else 0
    others = np.append(others, sample)
    return {
        float(value): int(count)
        for value, count in zip(census.values[is_listed], census.counts[is_listed], strict=True)
        if not (abs(others - value) <= max(wide, NEAR * abs(value))).any()
    }


def _wide_gap(readings: np.ndarray) -> float:
    steps = np.diff(np.unique(readings))
    # Among few or coarse readings, one more step of the usual size is no gap.
    usual = 1.5 * np.median(steps) if steps.size >= 4 else 0
    return float(max(WIDE_GAP * np.ptp(np.percentile(readings, [1, 99])), usual))


def _beyond_the_readings(
    census: Census, side: int, is_dummy: Callable[[_Outlier], bool]
) -> Iterator[tuple[float, int]]:
    """Yield the dummies below the readings (``side`` is −1) or above them (1), with their counts.

    The walk goes outward from the readings, so that one dummy cannot hide another.
    """
    distinct = side * np.union1d(census.sample, census.values)[::side]
    if distinct.size < FEWEST_VALUES:
        return
    middle = float(np.median(distinct))
    first = max(distinct.size - EXTREMES, distinct.size * 3 // 4)
    readings = distinct[:first].tolist()[-6:]
    outer = distinct[first:]
    counts = census.counts[::side][-outer.size :]
    strays: list[tuple[float, int]] = []
    smeared: list[float] = []
    for index, (place, count) in enumerate(zip(outer.tolist(), counts.tolist(), strict=True)):
        extent = 2 * (readings[-1] - middle)
        gap = place - readings[-1]
        is_near = abs(outer - place) < 0.05 * gap
        is_far = gap > FAR * extent or (
            gap > extent / 4 and _is_mostly_a_marker(side * outer[is_near], counts[is_near])
        )
        if is_far:
            # Far from the readings, only a crowd of its own makes a value a reading.
            company = counts[is_near].sum() - count
            gap = 0 if company > max(count, 2) else gap
        else:
            farther = outer[index + 1 :].tolist()
            beyond = (other for other in farther if other and not _is_marker(side * other))
            gap = min(gap, next(beyond, np.inf) - place)
        value = side * place + 0.0
        tail = readings[-1] - readings[-6:][0]
        if is_dummy(_Outlier(value, count, side * readings[-1], gap, extent, tail)):
            smeared += [value] if is_far and value in LISTED and abs(value) >= SMEARED else []
            yield value, count
        elif is_far:
            strays.append((value, count))
        else:
            readings.append(place)
    # An earlier program may have blended a dummy with its neighbours.
    for value, count in strays:
        if any(abs(value - dummy) < abs(value - side * readings[-1]) for dummy in smeared):
            yield value, count


def _is_mostly_a_marker(values: np.ndarray, counts: np.ndarray) -> bool:
    """Return whether a cluster of values is one repeated marker and a stray or two beside it."""
    most = counts.argmax()
    return values.size > 1 and counts[most] >= 0.75 * counts.sum() and _is_marker(values[most])


def _is_converter_limit(value: float) -> bool:
    """Return whether a value's digits are within a step of a power of two, as 204.75 is."""
    digits = abs(value) * 10.0 ** np.arange(4)[:, None]
    return bool((abs(digits - 2.0 ** np.arange(10, 25)) <= 1).any())


def _is_marker(value: float) -> bool:
    return value in LISTED or bool(MARKER.fullmatch(f"{value:.7g}"))
