"""Which layers the neurons' score owes the most to, at a few cells."""

from dataclasses import dataclass

import numpy as np

from geokarst.neurons import Model
from geokarst.processing import Anomalies
from geokarst.survey.settings import LayerSettings
from geokarst.training import subset

LEAST_GAIN = 0.005
MOST_DRIVERS = 3


@dataclass(frozen=True)
class Driver:
    """What one layer does at one cell.

    Attributes
    ----------
    words
        Such as "low sp_dry" or "class limestone of geology".
    gain
        The score that is lost when the layer's value is swapped for those of ordinary ground.
    """

    layer: str
    words: str
    gain: float


def drivers_at(
    anomalies: Anomalies, model: Model, rows: np.ndarray, columns: np.ndarray, ordinary: np.ndarray
) -> list[list[Driver]]:
    """Return the layers that move the score at each cell, from most for to most against.

    Parameters
    ----------
    ordinary
        The rows and columns of some cells of ordinary ground.
    """
    here = anomalies.table_at(rows, columns)
    usual = anomalies.table_at(*ordinary)
    count = ordinary.shape[1]
    repeated = subset(here, np.repeat(np.arange(rows.size), count))
    swapped = subset(usual, np.tile(np.arange(count), rows.size))
    scores = model.score(here)
    found = [list[Driver]() for _ in rows]
    for name, column in here.items():
        measured = np.isfinite(usual[name].values)
        if not measured.any():
            continue
        without = model.score({**repeated, name: swapped[name]}).reshape(-1, count)[:, measured]
        middle = np.median(usual[name].values[measured])
        gains = (scores - without.mean(axis=1)).tolist()
        for drivers, value, gain in zip(found, column.values, gains, strict=True):
            if abs(gain) >= LEAST_GAIN and np.isfinite(value):
                words = _describe(name, anomalies.settings[name], value, middle)
                drivers.append(Driver(name, words, gain))
    return [sorted(drivers, key=lambda driver: -driver.gain) for drivers in found]


def in_words(drivers: list[Driver]) -> str:
    """Return the ``drivers`` column of a target.

    Examples
    --------
    >>> in_words([Driver("sp", "low sp", 0.214), Driver("gamma", "low gamma", -0.1)])
    'low sp (+0.21)'
    """
    best = [driver for driver in drivers[:MOST_DRIVERS] if driver.gain > 0]
    return ", ".join(f"{driver.words} (+{driver.gain:.2f})" for driver in best)


def _describe(name: str, settings: LayerSettings, value: float, middle: float) -> str:
    # A word of ours comes first, so that no layer's name can start a spreadsheet formula.
    if not settings.is_classes:
        return f"{'high' if value > middle else 'low'} {name}"
    names = dict[float, str](enumerate(settings.class_names or ()))
    return f"class {names.get(value, f'{value:.9g}')} of {name}"
