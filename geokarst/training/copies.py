"""Layers that were made from the labels, and would give a model the answer."""

import math
from collections.abc import Mapping

import numpy as np

from geokarst._core.errors import InputError
from geokarst.training.lattice import Lattice

NOISE = 0.005
"""Differences under this share of a layer's range are rounding."""
MISFITS = 0.02
"""The share of cells that may break the rule in a layer that is a copy."""
OVERLAP = 0.9
LIKENESS = 0.995
FEWEST_CELLS = 30


def refuse_copies(layers: Mapping[str, np.ndarray], lattice: Lattice) -> None:
    """Refuse, by name, each layer on a lattice that is the labels, or the distance to them.

    A measurement has noise and other sources, and a fault runs on where the cave ends or turns.
    Only a copy follows the distance to the known cave at every cell of the site.
    """
    rings = np.ceil(lattice.distances / math.hypot(*lattice.spacing) * 2).astype(int)
    problems = []
    for name, layer in layers.items():
        measured = np.isfinite(layer)
        values = layer[measured]
        ring = rings[measured]
        if values.size < FEWEST_CELLS or ring.min() > 0 or ring.max() == 0:
            continue
        if _marks_the_cave(values, ring == 0):
            what = "the labels"
        elif _falls_with_distance(values, ring) or _falls_with_distance(-values, ring):
            what = "the labels again, or the distance to them"
        elif _is_blurred_cave(values, measured, lattice):
            what = "the labels, smoothed"
        else:
            continue
        problems.append(
            f"Layer {name!r} is {what}, so the model would be given the answer. Remove it from "
            f"the recipe or set use = false; in Python, use survey.drop_vars({name!r})."
        )
    if problems:
        raise InputError(*problems)


def _marks_the_cave(values: np.ndarray, is_cave: np.ndarray) -> bool:
    """Return whether the values that the cave has are found on it and hardly anywhere else."""
    codes, counts = np.unique(values[is_cave], return_counts=True)
    marked = values == codes[counts.argmax()]
    # Any one reading of a measured field is found nowhere else, but then nor are the others.
    few_values = np.unique(values).size <= values.size / 10
    return few_values and (marked & is_cave).sum() >= OVERLAP * (marked | is_cave).sum()


def _is_blurred_cave(values: np.ndarray, measured: np.ndarray, lattice: Lattice) -> bool:
    """Return whether a layer is flat away from the cave, and a smoothed cave near it."""
    from scipy.ndimage import gaussian_filter

    noise = NOISE * np.ptp(values)
    if not noise or np.mean(np.abs(values - np.median(values)) <= noise) < 0.5:
        return False
    blurs = (gaussian_filter(lattice.is_cave * 1.0, sigma) for sigma in np.geomspace(0.5, 12, 20))
    return any(abs(np.corrcoef(blur[measured], values)[0, 1]) >= LIKENESS for blur in blurs)


def _falls_with_distance(values: np.ndarray, rings: np.ndarray) -> bool:
    """Return whether a layer is highest on the cave, and never rises away from it.

    Parameters
    ----------
    rings
        Each cell's distance from the cave, in halves of a cell's diagonal.
    """
    noise = NOISE * np.ptp(values)
    lowest = np.full(rings.max() + 1, np.inf)
    np.minimum.at(lowest, rings, values)
    # A distance to the shapes differs from one to their cells by up to a diagonal.
    nearer = np.concatenate([[np.inf] * 3, np.minimum.accumulate(lowest)])[rings]
    raised = values > values.min() + noise
    if not raised[rings == 0].mean() >= OVERLAP or rings.max() < 6:
        return False
    misfits = values > nearer + noise
    return bool(misfits.sum() <= MISFITS * raised[rings > 2].sum() and not raised.all())
