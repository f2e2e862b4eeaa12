"""How high a source must score to stand out from this site's own ground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from geokarst.targets.table import Grade

FALSE_ALARMS = 0.0015
"""The share of empty sites with Gaussian ground on which a source may pass the floor."""
LEAD = 1.55
GREATEST_LEAD = 2.0
POSSIBLE = 0.85
"""The share of the threshold from which a source is possible."""


@dataclass(frozen=True)
class Standard:
    """What the size of a survey asks of a source.

    Attributes
    ----------
    trials
        About how many independent sources were tried.
    """

    trials: float

    @property
    def floor(self) -> float:
        """The least score of a clear source."""
        return float(-scipy.special.ndtri(FALSE_ALARMS / self.trials))

    @property
    def _stretch(self) -> float:
        """A large site may hold many voids, so its peers lie further down the list."""
        return max(1.0, self.trials / 1000) ** 0.45

    @property
    def lead(self) -> float:
        """How many times the score of its peers a clear source has."""
        return min(LEAD * self._stretch**0.13, GREATEST_LEAD)

    @property
    def peers(self) -> range:
        """The ranks, counted on from a source, of those that it is held against."""
        return range(round(2 * self._stretch), round(6 * self._stretch))

    def threshold(self, scores: Sequence[float]) -> float:
        """Return the z from which a source is clear, given the scores of all, best first.

        Rockhead has more deep pockets than a Gaussian model expects, so a source must also lead
        its peers. Voids are no peers of each other: the lowest rank that leads sets the bar.

        Examples
        --------
        >>> Standard(500).threshold([9, 8, 8, 7, 3, 3, 3, 3, 3, 3.0])
        4.65
        """
        padded = np.pad(np.array(scores, float), (0, self.peers.stop + 1))
        bars = [
            max(self.floor, self.lead * padded[rank:][self.peers].mean())
            for rank in range(len(scores) + 1)
        ]
        leading = [rank for rank, score in enumerate(scores) if score >= bars[rank]]
        return round(float(bars[leading[-1] if leading else 0]), 2)


def grade_of(score: float, threshold: float) -> Grade:
    return (
        "clear" if score >= threshold else "possible" if score >= POSSIBLE * threshold else "weak"
    )


def caveness_of(score: np.ndarray, threshold: float) -> np.ndarray:
    """Return a z-score on a scale from 0 to 1, on which the threshold of "clear" is 0.5.

    Examples
    --------
    >>> caveness_of(np.array([0.0, 2.5, 5.0, 10.0]), 5.0).round(2).tolist()
    [0.02, 0.12, 0.5, 0.93]
    """
    ratio = np.asarray(score) / threshold
    # Slower than the logistic above the threshold, so that strong sources keep their order.
    return scipy.special.expit(
        4 * np.where(ratio > 1, np.log(np.maximum(ratio, 1)) * 0.95, ratio - 1)
    )


def trials_in(nodes: int) -> float:
    """Return how many independent sources the nodes within the stations' reach amount to."""
    return max(10.0, nodes / math.pi)
