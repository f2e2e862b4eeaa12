"""Beside edges and gaps the filter averages fewer readings, and leaves more noise in."""

import numpy as np

from geokarst._core.grid import Window
from geokarst._core.numerics.convolution import correlate
from geokarst._core.numerics.kernel import Kernel
from geokarst.processing import Anomalies
from geokarst.survey.settings import inputs_of
from geokarst.training import TrainingSet

AROUND = 64
"""Rows and columns around known cave in which the usual fullness is measured."""


def widest_filter(anomalies: Anomalies) -> Kernel | None:
    """Return the filter that reaches furthest, of those on the model's layers."""
    settings = anomalies.settings
    kernels = [settings[name].filter_for(anomalies.grid.spacing) for name in inputs_of(settings)]
    return max(filter(None, kernels), key=lambda kernel: kernel.reach, default=None)


def fullness(
    anomalies: Anomalies, kernel: Kernel | None, window: Window
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return which cells are scored, their support, and how full a filter is at each.

    Fullness is the filter's mean of the support around a cell, over the cell's own support.
    """
    down, across = kernel.halo if kernel else (0, 0)
    rows, columns = window
    scored, support = anomalies.coverage(
        np.s_[rows.start - down : rows.stop + down, columns.start - across : columns.stop + across]
    )
    around = (support * scored).astype(np.float32)
    for weights in kernel.passes if kernel else ():
        around = correlate(around, np.abs(weights) / np.abs(weights).sum())
    inner = np.s_[down : scored.shape[0] - down, across : scored.shape[1] - across]
    return scored[inner], support[inner], around / np.maximum(support[inner], 1)


def usual_fullness(training: TrainingSet) -> float:
    """Return the filter's median fullness where a model learns: 1 but on lines and corridors."""
    anomalies = training.anomalies
    cave = training.cells[training.cells.is_cave]
    row = int(cave.rows[cave.rows.size // 2])
    column = int(cave.columns[cave.rows.size // 2])
    height, width = anomalies.grid.shape
    window = np.s_[
        max(row - AROUND, 0) : min(row + AROUND, height),
        max(column - AROUND, 0) : min(column + AROUND, width),
    ]
    scored, _, full = fullness(anomalies, widest_filter(anomalies), window)
    return float(np.clip(np.median(full[scored]), 0.01, 1))
