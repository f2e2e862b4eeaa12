"""The form of each day's drift: a level, a rate, and as much bending as its repeats can show."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import scipy

MOST_WAVES = 240
"""For all days together, which bounds the work of the adjustment."""
WAVES_AN_HOUR = 6
STEPS_A_WAVE = 16


def bends(fraction: np.ndarray, waves: int) -> np.ndarray:
    """Return sine waves over 0 to 1 whose sum, with equal random weights, is a smoothing spline.

    Examples
    --------
    >>> (bends(np.array([0.5]), 2) * np.pi**2 / np.sqrt(2)).round(6).tolist()
    [[1.0, 0.0]]
    """
    wavenumbers = np.pi * np.arange(1, waves + 1)
    return np.sqrt(2) * np.sin(np.outer(fraction, wavenumbers)) / wavenumbers**2


@dataclass(frozen=True, eq=False)
class Curves:
    """The terms of all the days' curves, side by side.

    Attributes
    ----------
    lengths
        Of each day, in hours.
    waves
        How many sine waves bend each day's curve.
    network
        Days that share stations, directly or through other days, have the same number. The first
        day of each has no level of its own.
    """

    lengths: np.ndarray
    waves: np.ndarray
    network: np.ndarray

    @classmethod
    def of(cls, lengths: np.ndarray, repeats: pd.DataFrame) -> Self:
        """Return the terms for days of some lengths, given the repeats' ``day`` and ``station``."""
        days = lengths.size
        nodes = days + repeats["station"].max() + 1
        edges = (repeats["day"], days + repeats["station"])
        graph = scipy.sparse.coo_array((np.ones(len(repeats)), edges), shape=(nodes, nodes))
        _, component = scipy.sparse.csgraph.connected_components(graph, directed=False)
        network = pd.factorize(component[:days])[0]
        supported = 2 * np.bincount(repeats["day"], minlength=days)
        waves = np.minimum(supported, np.ceil(WAVES_AN_HOUR * lengths + 4))
        waves = np.ceil(waves * min(1, MOST_WAVES / waves.sum())).astype(int)
        return cls(np.maximum(lengths, 1e-3), waves, network)

    @property
    def kinds(self) -> np.ndarray:
        """What each term is: ``"level"``, ``"rate"`` or ``"bend"``."""
        kinds = []
        for day, waves in enumerate(self.waves):
            kinds += ["level"] * self._has_level(day) + ["rate"] + ["bend"] * waves
        return np.array(kinds)

    def terms(self, days: np.ndarray, hours: np.ndarray) -> np.ndarray:
        """Return a row of terms for each time. Another day's terms are zero."""
        blocks = []
        for day, (length, waves) in enumerate(zip(self.lengths, self.waves, strict=True)):
            fraction = hours[days == day] / length
            own = [np.ones(fraction.size)] * self._has_level(day)
            own += [fraction - 0.5, bends(fraction, waves) * length**1.5]
            block = np.zeros((days.size, len(own) - 1 + waves))
            block[days == day] = np.column_stack(own)
            blocks.append(block)
        return np.hstack(blocks)

    def at(self, rows: pd.DataFrame, coefficients: np.ndarray) -> np.ndarray:
        """Return the curves at the rows' ``day`` and ``hours``."""
        return self._spread(rows, lambda terms: terms @ coefficients[: terms.shape[1]])

    def variance(self, rows: pd.DataFrame, covariance: np.ndarray) -> np.ndarray:
        """Return the curves' variance about their mean, since a constant is no error."""
        share = np.bincount(rows["day"]) / len(rows)
        mean = share @ np.array([terms.mean(axis=0) for _, terms in self._sampled])
        own = covariance[: mean.size, : mean.size]
        return self._spread(rows, lambda terms: np.sum((terms - mean) @ own * (terms - mean), 1))

    @cached_property
    def _sampled(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Some even times through each day, and the terms there."""
        days = []
        for day, (length, waves) in enumerate(zip(self.lengths, self.waves, strict=True)):
            hours = np.linspace(0, length, STEPS_A_WAVE * (waves + 1))
            days.append((hours, self.terms(np.full(hours.size, day), hours)))
        return days

    def _spread(self, rows: pd.DataFrame, of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return a function of the terms at any number of rows, by way of the even times."""
        result = np.empty(len(rows))
        for day, positions in rows.groupby("day").indices.items():
            hours, terms = self._sampled[day]
            result[positions] = np.interp(rows["hours"].to_numpy()[positions], hours, of(terms))
        return result

    def _has_level(self, day: int) -> bool:
        return bool(self.network[day] in self.network[:day])
