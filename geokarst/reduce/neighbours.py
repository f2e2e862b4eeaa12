"""What a station's neighbours say that it should read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

NEIGHBOURS = 12
"""On a lattice: the eight around a station, and the next in each direction."""
RING = 1.2
"""The nearest neighbours lie within this many times the second nearest one's distance."""
TOUCHING = 1.5
"""Within this many times, one source can reach both: on a lattice, that takes in the diagonals."""
STRAY = 3
"""A neighbour is a stray if the others' misfit is this many times smaller without it."""


@dataclass(frozen=True)
class Prediction:
    """A plane through the neighbours of each of some places.

    Attributes
    ----------
    value
        The plane at the place.
    error
        How far a sound reading there would lie from it, going by the neighbours' own misfit.
    shared, shared_error
        How far the nearest neighbours stand above a plane through the others, and its error.
    distance
        To the nearest neighbour, in metres.
    """

    value: np.ndarray
    error: np.ndarray
    shared: np.ndarray
    shared_error: np.ndarray
    distance: np.ndarray


def place_numbers(places: np.ndarray) -> np.ndarray:
    """Return one number for each distinct row of x and y, in the order met; −1 if unplaced."""
    return pd.factorize(places[:, 0] + 1j * places[:, 1])[0]


def means_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the mean of the values, or of the rows of values, in each group from 0 up."""
    if values.ndim == 2:
        return np.column_stack([means_by(groups, column) for column in values.T])
    return np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)


def predict(
    places: np.ndarray, values: np.ndarray, at: np.ndarray, *, without_stray: bool = False
) -> Prediction:
    """Return what the others predict at some of more than 12 distinct places, given by position.

    With ``without_stray``, a neighbour beyond the nearest is ignored if it alone spoils the plane.

    Examples
    --------
    >>> places = np.column_stack([np.arange(15.0), np.zeros(15)])
    >>> predict(places, np.where(places[:, 0] == 7, 99, places[:, 0]), np.array([7])).value.round(3)
    array([7.])
    """
    tree = scipy.spatial.KDTree(places, balanced_tree=False, compact_nodes=False)
    distance, near = (found[:, 1:] for found in tree.query(places[at], NEIGHBOURS + 1))
    offsets = (places[near] - places[at, None]) / distance[:, -1:, None]
    design = np.concatenate([np.ones((*near.shape, 1)), offsets], axis=2)
    middle = np.median(values[near], axis=1)
    around = values[near] - middle[:, None]
    used = np.ones(near.shape, bool)
    plane, misfit, deviation, leverage = _planes(design, around, used)
    if without_stray:
        beyond = distance > TOUCHING * distance[:, 1:2]
        worst = beyond & (np.arange(NEIGHBOURS) == (abs(misfit) * beyond).argmax(axis=1)[:, None])
        used = ~(worst & (STRAY * _planes(design, around, ~worst)[2] < deviation)[:, None])
        plane, _, deviation, leverage = _planes(design, around, used)
    ring = (distance <= RING * distance[:, 1:2]) & (np.arange(NEIGHBOURS) < NEIGHBOURS // 2)
    _, misfit, outer_deviation, outer_leverage = _planes(design, around, used & ~ring)
    count = ring.sum(axis=1)
    return Prediction(
        value=middle + plane,
        error=deviation * np.sqrt(1 + leverage),
        shared=(misfit * ring).sum(axis=1) / count,
        shared_error=outer_deviation * np.sqrt(1 / count + outer_leverage),
        distance=distance[:, 0],
    )


def _planes(design: np.ndarray, values: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each plane at its centre, every misfit, their deviation, and the centre's leverage."""
    weighted = (design * used[..., None]).transpose(0, 2, 1)
    # Neighbours along one line say nothing of the slope across it.
    inverse = np.linalg.inv(weighted @ design + np.diag([0, 1e-6, 1e-6]))
    coefficients = inverse @ (weighted @ values[..., None])
    misfit = values - (design @ coefficients)[..., 0]
    deviation = np.sqrt((misfit**2 * used).sum(axis=1) / (used.sum(axis=1) - 3))
    return coefficients[:, 0, 0], misfit, deviation, inverse[:, 0, 0]
