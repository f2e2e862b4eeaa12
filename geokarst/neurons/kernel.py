"""The arithmetic of fuzzy heterogeneous neurons, which every heterogeneous model shares.

Gower's continuous, ordinal and nominal scores are all fuzzy similarities: a crisp input against a
triangle as wide as the range gives ``1 − |x − w| / range``, and against a crisp weight, equality.

The loops are in :mod:`geokarst.neurons.loops`, which loads on first use because it needs numba.
"""

from typing import Any, NamedTuple

import numpy as np

CURVATURE = 0.1
"""The activation function's ``p`` in a single neuron."""
WEIGHTS_PER_NEURON = 3
"""The most that a hidden neuron has."""
BLOCK = 512
"""Rows that the compiled loops take at once."""
_HALF = np.float32(0.5)


class Weights(NamedTuple):
    """Fuzzy weights, each on one variable. Build them with :meth:`of`."""

    variables: np.ndarray
    corners: np.ndarray
    """``(low, high, left, right)`` of each weight."""
    gaussian: np.ndarray
    missing: np.ndarray
    """The similarity that a missing input has to each weight."""

    @classmethod
    def of(cls, variables: Any, corners: Any, gaussian: Any, missing: Any = 0.5) -> "Weights":
        """Return the weights in the types that the kernels are compiled for."""
        return cls(
            np.array(variables, np.int64),
            np.array(corners, np.float32, order="C").reshape(-1, 4),
            np.array(gaussian, bool),
            np.full(len(variables), missing, np.float32),
        )


class Layer(NamedTuple):
    """Neurons that draw on one list of weights. Build it with :meth:`of`."""

    weights: Weights
    members: np.ndarray
    """Each neuron's weights, padded with −1."""
    gains: np.ndarray
    resting: np.ndarray
    """Each neuron's output when it has nothing to compare."""
    knee: np.float32
    """The paper's ``a(p)``."""
    missing_count: np.float32
    """What a missing input adds to the divisor of Gower's index: 0 or 1."""

    @classmethod
    def of(
        cls,
        weights: Weights,
        members: Any,
        *,
        curvature: float,
        gains: Any = 1,
        resting: Any = 0.5,
        counts_missing: bool = True,
    ) -> "Layer":
        """Return the neurons in the types that the kernels are compiled for."""
        padded = np.full((len(members), WEIGHTS_PER_NEURON), -1, np.int64)
        for row, own in zip(padded, members, strict=True):
            row[: len(own)] = own
        return cls(
            weights,
            padded,
            np.full(len(members), gains, np.float32),
            np.full(len(members), resting, np.float32),
            knee_for(curvature),
            np.float32(counts_missing),
        )


def knee_for(curvature: float) -> np.float32:
    """Return the paper's ``a(p)``. The larger it is, the straighter the activation."""
    return np.float32((-0.5 + np.sqrt(0.25 + 4 * curvature)) / 2)


def activation(excess: Any, count: Any, knee: Any) -> Any:
    """Return the paper's ``f(s)``, both branches in one, for ``s = 1/2 + excess / count``."""
    return _HALF + (knee + _HALF) * excess / (abs(excess) + knee * count)


def excesses(weights: Weights, inputs: np.ndarray) -> np.ndarray:
    """Return each input's similarity to each weight less 1/2, by weight by row."""
    from geokarst.neurons.loops import compare

    rows = inputs.shape[2]
    result = np.empty((len(weights.variables), rows), np.float32)
    compare(*weights, inputs, 0, rows, result)
    return result


def outputs(layer: Layer, inputs: np.ndarray) -> np.ndarray:
    """Return each neuron's output times its gain, by neuron by row."""
    return _run(layer, inputs, len(layer.members), sides=0)[0]


def total(layer: Layer, inputs: np.ndarray) -> np.ndarray:
    """Return the sum over neurons of :func:`outputs`, without storing them."""
    return _run(layer, inputs, 1, sides=0)[0][0]


def total_and_changes(
    layer: Layer, inputs: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return :func:`total`, and its change when one variable at a time makes each of ``moves``.

    Similarities are worked out afresh, corners and all; the activation is taken as straight.
    """
    versions = np.empty((1 + len(moves), *inputs.shape), np.float32)
    versions[:] = inputs
    versions[1:, :2] += moves[:, None]
    sums, changes = _run(layer, versions, 1, sides=len(moves))
    return sums[0], changes


def _run(layer: Layer, inputs: np.ndarray, sums: int, *, sides: int) -> tuple[np.ndarray, ...]:
    from geokarst.neurons.loops import respond

    variables, rows = inputs.shape[-2:]
    results = np.zeros((sums, rows), np.float32), np.zeros((sides, variables, rows), np.float32)
    # The last row of each is left at zero, for the −1 that pads a neuron's weights.
    scratch = np.zeros((3, len(layer.weights.variables) + 1, BLOCK), np.float32)
    counts = np.zeros((variables + 1, BLOCK), np.float32)
    versions = inputs.reshape(1 + sides, 4, variables, rows)
    respond(*layer.weights, *layer[1:], versions, *scratch, counts, *results)
    return results
