"""The AUC that a map gets by luck: move the known cave to where it means nothing, and score it."""

from collections.abc import Callable

import numpy as np

from geokarst.holdout.metrics import share_above
from geokarst.training import Role, TrainingSet

SHIFTS = 19
"""Luck beats all of 19 shifted copies about one time in 20."""
CANDIDATES = 8
"""Offsets tried for each one used."""
CLEAR_ENOUGH = 0.7
"""An offset is as good as any if this share of the cave lands on scored ground away from cave."""
MOST_CAVE = 150
MOST_OTHERS = 800

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Gives the caveness at rows and columns."""


def shifted_aucs(training: TrainingSet, score: Scorer, seed: int) -> list[float]:
    """Return a map's AUC for each of 19 shifts of the cave, which wraps at the lattice's edges.

    One under 0.5 is given as 1 minus itself, since a model could as well have learnt its opposite.
    """
    random = np.random.default_rng([seed, 1])
    lattice = training.lattice
    cave = random.permutation(np.argwhere(lattice.is_cave & lattice.scored))[:MOST_CAVE]
    others = random.permutation(np.argwhere(~lattice.is_cave & lattice.scored))[:MOST_OTHERS]
    if not len(others):
        return []
    offsets = random.choice(others, SHIFTS * CANDIDATES) - random.choice(cave, SHIFTS * CANDIDATES)
    landed = (cave + offsets[:, None]) % lattice.roles.shape
    away = lattice.scored & (lattice.roles != Role.CAVE) & (lattice.roles != Role.RING)
    quality = np.minimum(away[*landed.T].mean(axis=0), CLEAR_ENOUGH)
    landed = landed[np.argsort(-quality, kind="stable")[:SHIFTS]]
    nodes = tuple(np.concatenate([others, *landed]).T)
    scores = score(lattice.rows[nodes], lattice.columns[nodes])
    ground = scores[: len(others)]
    moved = scores[len(others) :]
    beaten = share_above(moved, ground, np.ones(ground.size)).reshape(SHIFTS, -1)
    counted = lattice.scored[*landed.T].T
    aucs = 1 - (beaten * counted).sum(axis=1) / counted.sum(axis=1)
    return np.maximum(aucs, 1 - aucs).tolist()
