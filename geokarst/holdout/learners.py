"""The models that a comparison trains. They can be pickled, and import no grids."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from geokarst import neurons
from geokarst.holdout import baselines
from geokarst.holdout.baselines import Learner, Scorer
from geokarst.neurons import Column, Table

NETWORK = "Fuzzy network"


def _learn_neurons(kind: neurons.Kind, table: Table, is_cave: np.ndarray, seed: int) -> Scorer:
    return neurons.train(table, is_cave, kind=kind, seed=seed).score


def _learn_from_crisp_inputs(table: Table, is_cave: np.ndarray, seed: int) -> Scorer:
    score = _learn_neurons("fuzzy", _crisp(table), is_cave, seed)
    return lambda rows: score(_crisp(rows))


def _crisp(table: Table) -> Table:
    return {name: Column(column.values, column.kind) for name, column in table.items()}


MODELS: Mapping[str, Learner] = {
    "Classical neuron": partial(_learn_neurons, "classical"),
    "Heterogeneous neuron": partial(_learn_neurons, "heterogeneous"),
    "Fuzzy neuron, crisp inputs": _learn_from_crisp_inputs,
    "Fuzzy neuron": partial(_learn_neurons, "fuzzy"),
    NETWORK: partial(_learn_neurons, "network"),
    "Logistic regression": baselines.logistic_regression,
    "Random forest": baselines.random_forest,
    "Down-sampled forest": baselines.downsampled_forest,
}


class Task(NamedTuple):
    """One model to train on some rows, and the rows that it is to score."""

    learn: Learner
    seed: int
    taught: Table
    is_cave: np.ndarray
    tested: Table

    def scores(self) -> np.ndarray:
        """Train the model, and return its scores."""
        return self.learn(self.taught, self.is_cave, self.seed)(self.tested)
