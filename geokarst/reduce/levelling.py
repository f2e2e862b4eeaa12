"""Take out the offsets from line to line that stripe a map."""

import numpy as np
import pandas as pd
import scipy

from geokarst._core.errors import InputError
from geokarst._core.numerics.robust import HUBER, deviation_of
from geokarst._core.readings import Readings, noted
from geokarst.reduce import lines
from geokarst.reduce.corrections import corrected, in_metres, recorded, started, usable
from geokarst.reduce.curves import bends

ROUNDS = 6
FEWEST_PARALLEL = 3
MOST_WAVES = 200
CURVE_PENALTY = 5
"""Random stripes beat a straight line by this much, in twice the log-likelihood, once in 80."""


def level(readings: Readings, *, parallel: bool = True) -> Readings:
    """Add a constant to each line, so that it agrees with the others.

    Lines that cross are adjusted to agree there, unless they already do within their noise.

    Parameters
    ----------
    readings
        Placed readings. Without ``line``, a new one starts wherever the track turns back.
    parallel
        Also level lines that nothing crosses, against those beside them. That weakens an anomaly
        which runs along most of one line.

    Returns
    -------
    Readings
        With ``level_correction``, if the lines could be compared.

    Examples
    --------
    >>> x, y = np.meshgrid(np.arange(10.0), np.arange(6.0))
    >>> stripes = pd.DataFrame({"x": x.ravel(), "y": y.ravel(), "value": 10 * (y.ravel() == 2)})
    >>> bool(level(stripes)["value"].std() < 1)
    True
    """
    readings = started(readings)
    if "level_correction" in readings:
        readings = corrected(readings, level=0.0)
    places = in_metres(readings)
    rows = np.flatnonzero(usable(readings) & np.isfinite(places.sum(axis=1)))
    if "line" in readings:
        every_line = lines.named_lines(readings)
    else:
        every_line = np.full(len(readings), -1)
        every_line[rows] = lines.walked_lines(places[rows]) if rows.size > 2 else 0
    rows = _in_order(rows[every_line[rows] >= 0], every_line, places, readings.get("time"))
    line = every_line[rows]
    values = readings["value"].to_numpy(float)[rows]
    places = places[rows]
    offsets = np.zeros(every_line.max(initial=0) + 1)
    found = lines.crossings(places, values, line)
    findings = {}
    tied = np.union1d(found["one"], found["other"])
    if parallel and tied.size < 0.8 * max(np.unique(line).size, 1):
        offsets = _against_neighbours(places, values, line, offsets.size)
    elif found.empty:
        return readings
    else:
        same = line[2:] == line[:-2]
        noise = deviation_of(np.diff(values, 2)[same]) / np.sqrt(6)
        offsets = _at_crossings(found, offsets.size, noise)
        after = found["difference"] - (offsets[found["one"]] - offsets[found["other"]])
        findings["crossings"] = {
            "count": len(found),
            "before": float(np.sqrt(np.mean(found["difference"] ** 2))),
            "after": float(np.sqrt(np.mean(after**2))),
        }
        if offsets.any() and (loose := np.unique(line).size - tied.size):
            readings = noted(readings, f"lines that nothing crosses were not levelled: {loose:,}.")
    correction = np.where(every_line >= 0, 0.0 - offsets[every_line], 0.0)
    return recorded(corrected(readings, level=correction), "level", **findings)


def _in_order(
    rows: np.ndarray, line: np.ndarray, places: np.ndarray, times: pd.Series | None
) -> np.ndarray:
    """Return rows by line, and along each by time or else by place: a table may be sorted."""
    if times is not None:
        return rows[np.lexsort((times.to_numpy()[rows], line[rows]))]
    by_line = pd.DataFrame(places[rows]).groupby(line[rows])
    extent = (by_line.transform("max") - by_line.transform("min")).to_numpy()
    along = np.where(extent[:, 0] >= extent[:, 1], *places[rows].T)
    return rows[np.lexsort((along, line[rows]))]


def _solve(pairs: pd.DataFrame, count: int, weights: np.ndarray, damping: float) -> np.ndarray:
    """Return the lines' offsets whose differences fit those of the pairs, by least squares."""
    rows = np.tile(np.arange(len(pairs)), 2)
    columns = np.r_[pairs["one"], pairs["other"]]
    signs = np.repeat([1.0, -1.0], len(pairs))
    design = scipy.sparse.csr_array((signs, (rows, columns)), shape=(len(pairs), count))
    weighted = design.T * weights
    normal = weighted @ design + damping * scipy.sparse.eye_array(count)
    return scipy.sparse.linalg.spsolve(normal.tocsc(), weighted @ pairs["difference"].to_numpy())


def _at_crossings(found: pd.DataFrame, count: int, reading_noise: float) -> np.ndarray:
    """Return the offsets, or zeros if the crossings differ by no more than noise would."""
    difference = found["difference"].to_numpy()
    unknown = np.union1d(found["one"], found["other"]).size - 1
    spare = len(found) - unknown
    least = 1e-9 * abs(difference).max()
    if least == 0:
        return np.zeros(count)
    weights = np.ones(len(found))
    noise = max(np.sqrt(2) * reading_noise, least)
    for _ in range(ROUNDS):
        offsets = _solve(found, count, weights, 1e-6)
        misfit = difference - (offsets[found["one"]] - offsets[found["other"]])
        if spare < 5:
            break
        # Errors of position and of interpolation show only where crossings check each other.
        noise = max(deviation_of(misfit) * np.sqrt(len(found) / spare), noise / 2, least)
        weights = 1 / np.maximum(1, abs(misfit) / (HUBER * noise))
    # One crossing on a fence or a steep anomaly is no sign of stripes.
    gain = np.minimum(difference**2, (3 * noise) ** 2) - np.minimum(misfit**2, (3 * noise) ** 2)
    is_gross = spare >= 5 and abs(offsets).max() > 6 * noise
    ratio = max(gain.sum(), 0) / unknown / noise**2
    if scipy.special.fdtrc(unknown, spare if spare >= 5 else 50, ratio) > 0.01 and not is_gross:
        return np.zeros(count)
    stripes = max(np.mean(difference**2) - noise**2, noise**2 / 10) / 2
    return _solve(found, count, weights, max(noise**2 / stripes, 1e-6))


def _against_neighbours(
    places: np.ndarray, values: np.ndarray, line: np.ndarray, count: int
) -> np.ndarray:
    """Return how far each line's level departs from a smooth curve across the lines."""
    members = pd.Series(line).groupby(line).indices
    members = {number: rows for number, rows in members.items() if rows.size > 2}
    pairs = []
    if len(members) >= FEWEST_PARALLEL:
        chords = np.array([places[rows[-1]] - places[rows[0]] for rows in members.values()])
        direction = lines.main_direction(np.cumsum(np.vstack([[0, 0], chords]), axis=0))
        runs_along = abs(chords @ direction) > 0.9 * np.hypot(*chords.T)
        members = {
            number: rows
            for (number, rows), is_along in zip(members.items(), runs_along, strict=True)
            if is_along
        }
        along = places @ direction
        sideways = places @ (-direction[1], direction[0])
        across = pd.Series(
            {number: np.median(sideways[rows]) for number, rows in members.items()}, dtype=float
        )
        across = across.sort_values()
        tracks = [members[number][np.argsort(along[members[number]])] for number in across.index]
        for i, rows in enumerate(tracks):
            for j, beside in enumerate(tracks[i + 1 : i + 4], i + 1):
                theirs = np.interp(along[rows], along[beside], values[beside], np.nan, np.nan)
                differences = (values[rows] - theirs)[np.isfinite(theirs)]
                if differences.size > 2:
                    weight = differences.size / (j - i) ** 4
                    pairs.append((i, j, np.median(differences), weight))
    if len(pairs) < FEWEST_PARALLEL - 1 or np.ptp(across) == 0:
        raise InputError(
            f"levelling needs lines that cross, or {FEWEST_PARALLEL} or more side by side. Name "
            "the line column, or set level = false."
        )
    table = pd.DataFrame(pairs, columns=["one", "other", "difference", "weight"])
    levels = _solve(table, across.size, table["weight"].to_numpy(), 1e-9)
    offsets = np.zeros(count)
    offsets[across.index] = _rough_part(across.to_numpy(), levels)
    return offsets


def _rough_part(across: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return levels less the smoothing spline under which they are most probable."""
    fraction = (across - across.min()) / np.ptp(across)
    straight = np.linalg.qr(np.column_stack([np.ones(fraction.size), fraction]))[0]
    levels = levels - straight @ (straight.T @ levels)
    # The ground's own changes are taken to be more than four lines long.
    waves = bends(fraction, min(fraction.size // 2, MOST_WAVES))
    shapes, sizes, _ = np.linalg.svd(waves - straight @ (straight.T @ waves), full_matrices=False)
    parts = shapes.T @ levels
    if fraction.size < 5 or not levels.any():
        return levels
    variances = np.outer(10 ** np.arange(-2, 16, 0.5), sizes**2)
    kept = variances / (1 + variances)
    misfit = np.maximum(levels @ levels - kept @ parts**2, 1e-14 * levels @ levels)
    cost = (fraction.size - 2) * np.log(misfit) + np.log1p(variances).sum(axis=1)
    cost[0] -= CURVE_PENALTY
    return levels - shapes @ (kept[cost.argmin()] * parts)
