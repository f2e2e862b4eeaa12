"""The paper's experiment on any labelled survey, beside the network, the scan and baselines.

Its first phase sets the classical neuron against the heterogeneous one, and its second the
heterogeneous against the fuzzy one. A fuzzy neuron with crisp inputs stands between those two,
and tells what the learnt spreads give from what the readings' tolerance gives.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.tiling import tiles
from geokarst.holdout import metrics
from geokarst.holdout.baselines import Learner
from geokarst.holdout.folds import Fold, spatial_folds
from geokarst.holdout.learners import MODELS, NETWORK, Task
from geokarst.holdout.paper import paper_split
from geokarst.holdout.parts import Parts
from geokarst.holdout.second_process import begin
from geokarst.holdout.trainer import Learnt, Trainer
from geokarst.holdout.trials import Trial, network_shares
from geokarst.training import TrainingSet, subset
from geokarst.validation import FEWEST_FOLDS

NORTH_SOUTH = "north/south"
SPATIAL = "spatial folds"
SCAN = "Scan, no labels"
TAUGHT_SCAN = "Scan, taught"
JOIN = "Scan and network"
FEWEST_CAVE_CELLS = 10
MAP_SIDE = 300
"""Cells along the side of a map, about one for each pixel of its panel."""
HeldOut = list[list[np.ndarray]]
"""A model's scores on held-out cells, by seed by fold."""


@dataclass(frozen=True)
class Result:
    """One model on held-out cells: for each seed, the mean over the split's folds.

    In ``mse`` and ``accuracy`` (at a caveness of 0.5) the two classes weigh the same. Otherwise a
    map of no caves at all would score best.
    """

    split: str
    model: str
    mse: np.ndarray
    accuracy: np.ndarray
    auc: np.ndarray

    def as_text(self) -> dict[str, str]:
        """Return a row of a table, with the mean and standard deviation over the seeds."""
        figures = {"MSE": self.mse, "Accuracy": self.accuracy, "AUC": self.auc}
        return {"Split": self.split, "Model": self.model} | {
            name: f"{values.mean():.3f}"
            + (f" ± {values.std(ddof=1):.3f}" if values[1:].size else "")
            for name, values in figures.items()
        }


def splits(training: TrainingSet) -> dict[str, list[Fold]]:
    """Return the folds of each way to hold cells out that the labels allow."""
    cells = training.cells
    anomalies = training.anomalies
    found = {}
    if paper := paper_split(cells):
        found[NORTH_SOUTH] = [paper]
    folds = spatial_folds(cells, anomalies.grid.spacing, anomalies.reach)
    if len(folds) >= FEWEST_FOLDS and cells.is_cave.sum() >= FEWEST_CAVE_CELLS:
        found[SPATIAL] = folds
    return found


def parts_of(training: TrainingSet) -> Parts:
    """Return what ``kind = "auto"`` uses on the site. Reusing it spares scanning the site again."""
    return Parts.choose(training.anomalies.site, "auto", labelled=True)


def compare(
    training: TrainingSet,
    seeds: Iterable[int] = range(5),
    *,
    models: Mapping[str, Learner] = MODELS,
    folds: Mapping[str, Sequence[Fold]] | None = None,
    parts: Parts | None = None,
) -> list[Result]:
    """Train each model with each seed on the same cells, and score it on those held out.

    Parameters
    ----------
    models
        By name. :func:`geokarst.holdout.baselines.learner` adapts any scikit-learn classifier.
    folds
        By the name of their split; by default those of :func:`splits`.
    parts
        From :func:`parts_of`, to add rows for the scan. The default ``models`` bring their own.

    Returns
    -------
    list of Result
        One for each split and model.

    References
    ----------
    Valdés, Belanche and Alquézar (2000), section 4.
    """
    return begin_comparing(training, seeds, models=models, folds=folds, parts=parts)()


def begin_comparing(
    training: TrainingSet,
    seeds: Iterable[int],
    *,
    models: Mapping[str, Learner] = MODELS,
    folds: Mapping[str, Sequence[Fold]] | None = None,
    parts: Parts | None = None,
) -> Callable[[], list[Result]]:
    """Return a function that finishes :func:`compare`. A second process can work until then."""
    folds = splits(training) if folds is None else folds
    seeds = list(seeds)
    table = training.table
    is_cave = training.cells.is_cave
    if not seeds:
        raise InputError("a comparison needs at least one seed.")
    if not folds:
        raise InputError(
            f"The {is_cave.sum()} cells labelled as cave are too few or too close together to hold "
            "some out, so the models cannot be compared. Label more of the cave."
        )
    judged = training.cells.judged
    folds = {
        split: [replace(fold, held_out=fold.held_out[judged[fold.held_out]]) for fold in own]
        for split, own in folds.items()
    }
    rows = [
        (subset(table, fold.taught), is_cave[fold.taught], subset(table, fold.held_out))
        for own in folds.values()
        for fold in own
    ]
    tasks = [Task(learn, seed, *own) for learn, seed, own in product(models.values(), seeds, rows)]
    trained = begin(Task.scores, tasks)

    def finish() -> list[Result]:
        found = iter(trained())
        by_split = {split: {name: HeldOut() for name in models} for split in folds}
        for name, _, split in product(models, seeds, folds):
            by_split[split][name].append([next(found) for _ in folds[split]])
        scan = _scan_trainer(training, models, parts)
        results = []
        for split, scores in by_split.items():
            if scan:
                scores |= _scan_scores(scan, folds[split], len(seeds), scores.get(NETWORK))
            truths = [is_cave[fold.held_out] for fold in folds[split]]
            for name, by_seed in scores.items():
                grades = [list(map(grade, by_fold, truths)) for by_fold in by_seed]
                results.append(Result(split, name, *np.mean(grades, axis=1).T))
        return results

    return finish


def _scan_trainer(
    training: TrainingSet, models: Mapping[str, Learner], parts: Parts | None
) -> Trainer | None:
    if parts is None and models is MODELS:
        parts = parts_of(training)
    return Trainer(training, parts) if parts and parts.scan else None


def _scan_weights(trainer: Trainer, taught: np.ndarray) -> dict[str, Learnt]:
    assert trainer.parts.scan is not None
    return {
        SCAN: Learnt(None, trainer.parts.scan.weights),
        TAUGHT_SCAN: Learnt(None, trainer.weights(taught)),
    }


def _scan_scores(
    trainer: Trainer, folds: Sequence[Fold], seeds: int, of_network: HeldOut | None
) -> dict[str, HeldOut]:
    """Return the held-out scores of the scan, and of its join with the network.

    The network's share in a fold is chosen on the other folds, so a single fold has no join.
    """
    trials = defaultdict(list)
    for fold in folds:
        cells = trainer.training.cells[fold.held_out]
        for name, learnt in _scan_weights(trainer, fold.taught).items():
            scores = trainer.score(learnt, cells.rows, cells.columns, {})
            judged = np.ones(fold.held_out.size, bool)
            trials[name].append(Trial(learnt, fold.held_out, cells, judged, scores))

    def joined(by_fold: Sequence[np.ndarray]) -> list[np.ndarray]:
        both = [
            replace(trial, scores=replace(trial.scores, network=np.nan_to_num(network, nan=0.5)))
            for trial, network in zip(trials[TAUGHT_SCAN], by_fold, strict=True)
        ]
        shares = network_shares(both)[1]
        return [trial.scores.caveness(share) for trial, share in zip(both, shares, strict=True)]

    found = {
        name: [[one.scores.caveness(0) for one in own]] * seeds for name, own in trials.items()
    }
    if of_network and len(folds) > 1:
        found[JOIN] = list(map(joined, of_network))
    return found


def grade(scores: np.ndarray, is_cave: np.ndarray) -> tuple[float, float, float]:
    """Return the class-balanced MSE and accuracy, and the AUC. No score counts as 0.

    Examples
    --------
    >>> grade(np.array([1.0, 0.0, 0.0, 0.0, 1.0]), np.array([True, False, False, False, False]))
    (0.125, 0.875, 0.875)
    """
    caveness = np.nan_to_num(scores)
    weights = np.where(is_cave, 0.5 / is_cave.sum(), 0.5 / (~is_cave).sum())
    mse = weights @ (caveness - is_cave) ** 2
    accuracy = weights @ ((caveness >= 0.5) == is_cave)
    return float(mse), float(accuracy), metrics.auc(scores, is_cave)


def maps(
    training: TrainingSet,
    taught: np.ndarray | None = None,
    *,
    seed: int = 0,
    models: Mapping[str, Learner] = MODELS,
    parts: Parts | None = None,
) -> xr.Dataset:
    """Return each model's caveness, on at most 300 evenly spaced cells a side.

    The scan's maps hold its score as a share of the highest, since it grades nothing here.

    Parameters
    ----------
    taught
        Which of the training set's cells to learn from; by default all that ``run`` uses.
    seed, models, parts
        As for :func:`compare`.
    """
    return begin_maps(training, taught, seed=seed, models=models, parts=parts)()


def begin_maps(
    training: TrainingSet,
    taught: np.ndarray | None = None,
    *,
    seed: int = 0,
    models: Mapping[str, Learner] = MODELS,
    parts: Parts | None = None,
) -> Callable[[], xr.Dataset]:
    """Return a function that finishes :func:`maps`. A second process can work until then."""
    grid = training.anomalies.grid
    taught = training.cells.taught if taught is None else taught
    down, across = (-(-size // MAP_SIDE) for size in grid.shape)
    rows, columns = np.mgrid[
        (down - 1) // 2 : grid.shape[0] : down, (across - 1) // 2 : grid.shape[1] : across
    ]
    coarse = replace(grid, dx=grid.dx * across, dy=grid.dy * down, shape=rows.shape)
    scored = tiles.gather([training.scored], rows.ravel(), columns.ravel()).reshape(rows.shape) == 1
    everywhere = training.anomalies.table_at(rows[scored], columns[scored])
    labelled = subset(training.table, taught), training.cells.is_cave[taught]
    tasks = [Task(learn, seed, *labelled, everywhere) for learn in models.values()]
    trained = begin(Task.scores, tasks) if scored.any() else lambda: [np.empty(0)] * len(tasks)

    def on_map(scores: np.ndarray) -> xr.DataArray:
        caveness = np.full(scored.shape, np.nan, np.float32)
        caveness[scored] = scores
        return coarse.wrap(caveness)

    def finish() -> xr.Dataset:
        of_scan = {}
        if scan := _scan_trainer(training, models, parts):
            positions = np.arange(training.cells.rows.size)[taught]
            for name, learnt in _scan_weights(scan, positions).items():
                z = np.fmax(scan.scan_at(learnt, rows[scored], columns[scored]), 0)
                of_scan[name] = z / z.max(initial=1e-6)
        found = dict(zip(models, trained(), strict=True)) | of_scan
        return xr.Dataset({name: on_map(scores) for name, scores in found.items()})

    return finish
