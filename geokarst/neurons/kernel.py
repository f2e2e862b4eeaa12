"""The compiled arithmetic of fuzzy heterogeneous neurons, which every heterogeneous model shares.

Gower's continuous, ordinal and nominal scores are all fuzzy similarities: a crisp input against a
triangle as wide as the range gives ``1 − |x − w| / range``, and against a crisp weight, equality.

Loops run along a block of rows, so that they vectorise. Without fastmath a row's arithmetic is the
same wherever it lies in its block.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from geokarst import fuzzify

compiled: Callable[..., Any] = numba.njit(nogil=True, cache=True, error_model="numpy")
_separation = numba.njit(error_model="numpy")(fuzzify.separation)
_linear_fall = numba.njit(fuzzify.linear_fall)
_gaussian_fall = numba.njit(fuzzify.gaussian_fall)
_ZERO, _HALF, _ONE, _INFINITY = np.array([0, 0.5, 1, np.inf], np.float32)
_BLOCK = 1024
CURVATURE = 0.1
"""The activation function's ``p`` in a single neuron."""


class Layer(NamedTuple):
    """Neurons that draw on one list of weights. Build it with :func:`pack`."""

    variables: np.ndarray
    """The input that each weight is compared with."""
    weights: np.ndarray
    """``(low, high, left, right)`` of each weight."""
    gaussian: np.ndarray
    members: np.ndarray
    """Each neuron's weights, padded with −1 to three or more."""
    gains: np.ndarray
    resting: np.ndarray
    """Each neuron's output when it has nothing to compare."""
    knee: np.float32
    """The paper's ``a(p)``."""


def pack(
    variables: Any,
    weights: Any,
    gaussian: Any,
    members: Any,
    *,
    gains: Any = 1,
    resting: Any = 0.5,
    curvature: float = CURVATURE,
) -> Layer:
    """Return a Layer with the types that the kernels are compiled for."""
    count, most = np.shape(members)
    padded = np.full((count, max(most, 3)), -1, np.int64)
    padded[:, :most] = members
    return Layer(
        np.array(variables, np.int64),
        np.array(weights, np.float32, order="C").reshape(-1, 4),
        np.array(gaussian, bool),
        padded,
        np.full(count, gains, np.float32),
        np.full(count, resting, np.float32),
        knee_for(curvature),
    )


def knee_for(curvature: float) -> np.float32:
    """Return the paper's ``a(p)``. The larger it is, the straighter the activation."""
    return np.float32((-0.5 + np.sqrt(0.25 + 4 * curvature)) / 2)


def activation(excess: Any, count: Any, knee: Any) -> Any:
    """Return the paper's ``f(s)``, both branches in one, for ``s = 1/2 + excess / count``."""
    return _HALF + (knee + _HALF) * excess / (abs(excess) + knee * count)


_activation = numba.njit(error_model="numpy")(activation)


def outputs(layer: Layer, inputs: np.ndarray) -> np.ndarray:
    """Return each neuron's output times its gain, by neuron by row."""
    result = np.zeros((len(layer.members), inputs.shape[2]), np.float32)
    _respond(layer, inputs, result)
    return result


def total(layer: Layer, inputs: np.ndarray) -> np.ndarray:
    """Return the sum over neurons of :func:`outputs`, without storing them."""
    result = np.zeros((1, inputs.shape[2]), np.float32)
    _respond(layer, inputs, result)
    return result[0]


@compiled
def _respond(layer: Layer, inputs: np.ndarray, result: np.ndarray) -> None:
    scores, present = _scratch(layer, inputs)
    knee = layer.knee
    for start in range(0, inputs.shape[2], _BLOCK):
        size = _compare_all(layer, inputs, start, scores, present)
        for neuron in range(len(layer.members)):
            a, b, c, p, q, r = _terms(layer, neuron, scores, present, size)
            gain, resting = layer.gains[neuron], layer.resting[neuron]
            sums = result[neuron % len(result), start:]
            for i in range(size):
                excess = scores[a, i] + scores[b, i] + scores[c, i]
                count = present[p, i] + present[q, i] + present[r, i]
                output = _activation(excess, count, knee)
                sums[i] += gain * (output if count > _ZERO else resting)


@compiled
def changes(layer: Layer, inputs: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Return the change in :func:`total` when one variable at a time makes each of ``moves``.

    Similarities are worked out afresh, corners and all; the activation is taken as straight.
    """
    scores, present = _scratch(layer, inputs)
    slopes, moved, slope = np.zeros_like(scores), np.zeros_like(scores[0]), scores[0].copy()
    result, knee = np.zeros_like(moves), layer.knee
    for start in range(0, inputs.shape[2], _BLOCK):
        size = _compare_all(layer, inputs, start, scores, present)
        slopes.fill(0)
        for neuron in range(len(layer.members)):
            a, b, c, p, q, r = _terms(layer, neuron, scores, present, size)
            gain = layer.gains[neuron] * (knee + _HALF) * knee
            for i in range(size):
                excess = scores[a, i] + scores[b, i] + scores[c, i]
                count = max(present[p, i] + present[q, i] + present[r, i], _ONE)
                divisor = abs(excess) + knee * count
                slope[i] = gain * count / (divisor * divisor)
            for term in range(layer.members.shape[1]):
                weight = layer.members[neuron, term]
                if weight >= 0:
                    for i in range(size):
                        slopes[weight, i] += slope[i]
        for weight, variable in enumerate(layer.variables):
            for side in range(len(moves)):
                _compare(layer, weight, inputs, start, moves[side, variable, start:], moved[:size])
                sums = result[side, variable, start:]
                for i in range(size):
                    sums[i] += slopes[weight, i] * (moved[i] - scores[weight, i])
    return result


@compiled
def _scratch(layer: Layer, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row for each weight and for each variable, then a spare one, then one of zeros."""
    return (
        np.zeros((len(layer.weights) + 2, _BLOCK), np.float32),
        np.zeros((inputs.shape[1] + 2, _BLOCK), np.float32),
    )


@compiled
def _compare_all(
    layer: Layer, inputs: np.ndarray, start: int, scores: np.ndarray, present: np.ndarray
) -> int:
    """Fill the scratch rows for the block at ``start``, and return its size."""
    size = min(_BLOCK, inputs.shape[2] - start)
    for variable in range(inputs.shape[1]):
        low = inputs[0, variable, start:]
        for i in range(size):
            present[variable, i] = _ONE if abs(low[i]) < _INFINITY else _ZERO
    for weight in range(len(layer.weights)):
        _compare(layer, weight, inputs, start, scores[-1], scores[weight, :size])
    return size


@compiled
def _compare(
    layer: Layer, weight: int, inputs: np.ndarray, start: int, move: np.ndarray, out: np.ndarray
) -> None:
    """Write each moved input's similarity to a weight, less 1/2; or 0 where it is missing."""
    k, corners, gaussian = layer.variables[weight], layer.weights, layer.gaussian[weight]
    w = corners[weight, 0], corners[weight, 1], corners[weight, 2], corners[weight, 3]
    low, high = inputs[0, k, start:], inputs[1, k, start:]
    left, right = inputs[2, k, start:], inputs[3, k, start:]
    for i in range(len(out)):
        apart = _separation((low[i] + move[i], high[i] + move[i], left[i], right[i]), w)
        score = _gaussian_fall(apart) if gaussian else _linear_fall(apart)
        out[i] = score - _HALF if abs(low[i]) < _INFINITY else _ZERO


@numba.njit(inline="always")
def _terms(
    layer: Layer, neuron: int, scores: np.ndarray, present: np.ndarray, size: int
) -> tuple[int, int, int, int, int, int]:
    """Return three rows of ``scores`` and three of ``present`` that add up to a neuron's sums.

    Most neurons have at most three weights. Any more are first added up in the spare rows.
    """
    a, b, c = layer.members[neuron, 0], layer.members[neuron, 1], layer.members[neuron, 2]
    p = layer.variables[a] if a >= 0 else -1
    q = layer.variables[b] if b >= 0 else -1
    r = layer.variables[c] if c >= 0 else -1
    for term in range(3, layer.members.shape[1]):
        weight = layer.members[neuron, term]
        if weight >= 0:
            variable = layer.variables[weight]
            for i in range(size):
                scores[-2, i] = scores[c, i] + scores[weight, i]
            for i in range(size):
                present[-2, i] = present[r, i] + present[variable, i]
            c = r = -2
    return a, b, c, p, q, r
