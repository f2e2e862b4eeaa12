"""Scores for a ranking of cells. A cell that got no score ranks below all the others."""

import numpy as np

STEPS = np.linspace(0, 1, 101)
"""The shares at which curves are given."""


def share_above(scores: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted share of ``others`` that outranks each score. Ties count half."""
    scores, others = (np.nan_to_num(values, nan=-np.inf) for values in (scores, others))
    order = np.argsort(others, kind="stable")
    below = np.concatenate([[0], np.cumsum(weights[order])])
    low, high = (np.searchsorted(others[order], scores, side) for side in ("left", "right"))
    return 1 - (below[low] + below[high]) / (2 * below[-1])


def false_alarms(scores: np.ndarray, is_cave: np.ndarray) -> np.ndarray:
    """Return, for each cave cell, the share of the other cells that outranks it."""
    return share_above(scores[is_cave], scores[~is_cave], np.ones(np.count_nonzero(~is_cave)))


def auc(scores: np.ndarray, is_cave: np.ndarray) -> float:
    """Return the chance that a cave cell outranks another cell.

    Examples
    --------
    >>> auc(np.array([0.9, 0.4, 0.4, 0.1]), np.array([True, True, False, False]))
    0.875
    """
    return float(1 - false_alarms(scores, is_cave).mean())


def curve(shares: np.ndarray) -> list[float]:
    """Return the share of cave cells found at each of :data:`STEPS`, from their own shares."""
    return (np.searchsorted(np.sort(shares), STEPS + 1e-12) / shares.size).round(4).tolist()
