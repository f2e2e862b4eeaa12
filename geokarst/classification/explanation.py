"""What a trained model makes of each layer."""

from dataclasses import dataclass, replace

import numpy as np

from geokarst.neurons import Model, Table
from geokarst.training import TrainingSet, subset

REFERENCE_CELLS = 200
POINTS = 30


@dataclass(frozen=True)
class Response:
    """Mean caveness when one layer is set to each of some values and the others are left alone.

    Attributes
    ----------
    values
        In the layer's units: between its 2nd and 98th percentiles, or its class codes.
    cave_values
        The 10th, 20th, ... 90th percentiles of the layer above known cave.
    """

    values: list[float]
    caveness: list[float]
    is_classes: bool
    cave_values: list[float]


def responses(model: Model, training: TrainingSet) -> dict[str, Response]:
    """Return each layer's response curve, averaged over ordinary ground."""
    reference = ordinary_ground(training)
    curves = {}
    for name, column in training.table.items():
        known = np.isfinite(column.values)
        if not known.any():
            continue
        is_classes = column.kind != "continuous"
        at_cave = column.values[known & training.cells.is_cave]
        low, high = np.percentile(column.values[known], [2, 98])
        values = np.unique(column.values[known] if is_classes else np.linspace(low, high, POINTS))
        size = reference[name].values.size
        table = dict(subset(reference, np.tile(np.arange(size), values.size)))
        usual = None if column.half_width is None else np.median(column.half_width[known])
        table[name] = replace(
            column,
            values=np.repeat(values, size),
            half_width=None if usual is None else np.full(values.size * size, usual),
        )
        caveness = model.score(table).reshape(-1, size).mean(axis=1, dtype=float)
        deciles = np.percentile(at_cave, range(10, 100, 10)).tolist() if at_cave.size else []
        curves[name] = Response(values.tolist(), caveness.tolist(), is_classes, deciles)
    return curves


def ordinary_ground(training: TrainingSet) -> Table:
    """Return the inputs of a fixed sample of the cells that are not known cave."""
    cells = training.cells
    others = np.flatnonzero((cells.area > 0) & ~cells.is_cave)
    return subset(training.table, np.random.default_rng(0).permutation(others)[:REFERENCE_CELLS])
