"""Teach a model on each fold's training cells, and score it on the cells held out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geokarst._core.tiling.workspace import locally, parallel_map
from geokarst.holdout import metrics
from geokarst.holdout.folds import Fold
from geokarst.holdout.trainer import Learnt, Scores, Trainer
from geokarst.training import Cells, subset

SHUFFLES = 3
SHARES = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
"""Those that the network may have in the join."""
NEAR_PERFECT = 0.95
"""From this AUC the network has at least half, unless the scan leads it.

An anomaly so plain can pass for the ground's own noise in the scan, which then ranks it well
but scores it low.
"""
SHARE_COST = 0.04
"""The held-out AUC by which the network must lead the scan, or else pay for its share.

It has more ways to fit the accidents of one cave, which the folds of that cave share.
"""


@dataclass(frozen=True)
class Trial:
    """One fold: what it was taught, and its held-out cells with their scores.

    Attributes
    ----------
    held_out
        Their positions in the training set.
    judged
        Which of them count in an AUC.
    """

    learnt: Learnt
    held_out: np.ndarray
    cells: Cells
    judged: np.ndarray
    scores: Scores

    def auc(self, share: float) -> float:
        """Return the held-out AUC when the network has a share."""
        return float(1 - self.false_alarms(share).mean())

    def false_alarms(self, share: float) -> np.ndarray:
        """Return, for each cave cell, the share of the other judged cells that outranks it."""
        caveness = self.scores.caveness(share)
        return metrics.false_alarms(caveness[self.judged], self.cells.is_cave[self.judged])

    def areas(self, share: float) -> np.ndarray:
        """Return, for each cave cell, the share of the fold's area that outranks it."""
        caveness = self.scores.caveness(share)
        return metrics.share_above(caveness[self.cells.is_cave], caveness, self.cells.area)


def try_folds(trainer: Trainer, folds: Sequence[Fold]) -> list[Trial]:
    """Return each fold's trial."""
    cells = trainer.training.cells
    table = trainer.training.table
    judged = cells.judged

    def trial(fold: Fold) -> Trial:
        learnt = trainer.train(fold.taught)
        own = cells[fold.held_out]
        scores = trainer.score(learnt, own.rows, own.columns, subset(table, fold.held_out))
        return Trial(learnt, fold.held_out, own, judged[fold.held_out], scores)

    # The scan learns its noise when first asked, which must happen once and not in each thread.
    _ = trainer.layer_scores
    with locally():
        return parallel_map(trial, folds)


def network_shares(trials: Sequence[Trial]) -> tuple[float, list[float]]:
    """Return the network's share in the join; and for each fold, as the other folds choose it."""
    scores = trials[0].scores
    if scores.z is None or scores.network is None:
        share = float(scores.z is None)
        return share, [share] * len(trials)
    aucs = np.array([[trial.auc(share) for share in SHARES] for trial in trials])

    def best(aucs: np.ndarray) -> float:
        means = aucs.mean(axis=0)
        if means[-1] >= max(NEAR_PERFECT, means[0] - 0.01):
            return SHARES[np.where(np.array(SHARES) >= 0.5, means, 0).argmax()]
        is_ahead = means[-1] > means[0] + SHARE_COST
        return SHARES[(means - (0 if is_ahead else SHARE_COST) * np.sqrt(SHARES)).argmax()]

    if len(trials) == 1:
        return best(aucs), [0.0]
    return best(aucs), [best(np.delete(aucs, fold, axis=0)) for fold in range(len(trials))]


def losses(trainer: Trainer, trial: Trial, share: float) -> dict[str, float]:
    """Return the AUC lost when each layer is shuffled among a fold's judged cells."""
    random = np.random.default_rng([trainer.seed, 2])
    model = trial.learnt.model
    weights = trial.learnt.weights or {}
    judged = np.flatnonzero(trial.judged)
    own = np.tile(judged, SHUFFLES)
    shuffled = np.concatenate([random.permutation(judged) for _ in range(SHUFFLES)])
    table = subset(trainer.training.table, trial.held_out)
    repeated = subset(table, own)
    whole = trial.auc(share)
    unshuffled = trial.scores[own]
    lost = {}
    for name, column in table.items():
        z = unshuffled.z
        network = unshuffled.network
        if z is not None and weights.get(name):
            # The joint z is near enough a weighted sum, so the layer's term is swapped in it.
            term = np.nan_to_num(trainer.layer_scores[name][trial.held_out]) * weights[name]
            z = z + (term[shuffled] - term[own]) / math.hypot(*weights.values())
        if model is not None and share:
            network = model.score({**repeated, name: column[shuffled]})
            network = np.nan_to_num(network, nan=model.neutral)
        caveness = Scores(z, network).caveness(share)
        lost[name] = whole - metrics.auc(caveness, trial.cells.is_cave[own])
    return lost
