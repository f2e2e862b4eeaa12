"""The compiled loops of :mod:`geokarst.neurons.kernel`.

They run along a block of rows, so that they vectorise. Without fastmath a row's arithmetic is the
same wherever it lies in its block. They allocate nothing, which keeps them quick to compile.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from geokarst import fuzzify
from geokarst._core.compiling import compiled
from geokarst.neurons.kernel import BLOCK, WEIGHTS_PER_NEURON, activation

_ZERO, _HALF, _ONE, _INFINITY = np.array([0, 0.5, 1, np.inf], np.float32)

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_inlined: Callable[..., Any] = numba.njit(inline="always", **_OPTIONS)
_separation = _inlined(fuzzify.separation)
_linear_fall = _inlined(fuzzify.linear_fall)
_gaussian_fall = _inlined(fuzzify.gaussian_fall)
_activation = _inlined(activation)


@compiled(**_OPTIONS)
def compare(
    variables: np.ndarray,
    corners: np.ndarray,
    gaussian: np.ndarray,
    missing: np.ndarray,
    inputs: np.ndarray,
    start: int,
    size: int,
    out: np.ndarray,
) -> None:
    """Write the similarities of ``size`` rows from ``start`` to each weight, less 1/2."""
    for weight in range(len(variables)):
        variable = variables[weight]
        own = corners[weight, 0], corners[weight, 1], corners[weight, 2], corners[weight, 3]
        is_gaussian = gaussian[weight]
        if_missing = missing[weight]
        for i in range(size):
            # An unsigned index needs no test for wrapping round, which would stop vectorising.
            row = numba.uint64(start + i)
            low, high = inputs[0, variable, row], inputs[1, variable, row]
            left, right = inputs[2, variable, row], inputs[3, variable, row]
            apart = _separation((low, high, left, right), own)
            similarity = _gaussian_fall(apart) if is_gaussian else _linear_fall(apart)
            out[weight, i] = (similarity if abs(low) < _INFINITY else if_missing) - _HALF


@compiled(**_OPTIONS)
def respond(
    variables: np.ndarray,
    corners: np.ndarray,
    gaussian: np.ndarray,
    missing: np.ndarray,
    members: np.ndarray,
    gains: np.ndarray,
    resting: np.ndarray,
    knee: np.float32,
    missing_count: np.float32,
    versions: np.ndarray,
    scores: np.ndarray,
    moved: np.ndarray,
    slopes: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add the outputs for ``versions[0]`` to ``sums``, and for the others, their ``changes``.

    ``sums`` has one row, or one for each neuron. ``scores`` to ``counts`` are scratch space.
    """
    rows = versions.shape[3]
    for start in range(0, rows, BLOCK):
        size = BLOCK if rows - start > BLOCK else rows - start
        for variable in range(versions.shape[2]):
            for i in range(size):
                measured = abs(versions[0, 0, variable, numba.uint64(start + i)]) < _INFINITY
                counts[variable, i] = _ONE if measured else missing_count
        compare(variables, corners, gaussian, missing, versions[0], start, size, scores)
        for neuron in range(len(members)):
            # A neuron's three weights, and the variables that they are on.
            a, b, c = members[neuron, 0], members[neuron, 1], members[neuron, 2]
            of_a = variables[a] if a >= 0 else -1
            of_b = variables[b] if b >= 0 else -1
            of_c = variables[c] if c >= 0 else -1
            gain = gains[neuron]
            idle = resting[neuron]
            own = neuron if len(sums) > 1 else 0
            for i in range(size):
                excess = scores[a, i] + scores[b, i] + scores[c, i]
                count = counts[of_a, i] + counts[of_b, i] + counts[of_c, i]
                output = _activation(excess, count, knee)
                sums[own, numba.uint64(start + i)] += gain * (output if count > _ZERO else idle)
            if len(changes):
                # `moved` is free until the neurons are done, so its first row holds the slope.
                for i in range(size):
                    excess = scores[a, i] + scores[b, i] + scores[c, i]
                    count = counts[of_a, i] + counts[of_b, i] + counts[of_c, i]
                    divisor = abs(excess) + knee * count
                    slope = gain * (knee + _HALF) * knee * count / (divisor * divisor)
                    moved[0, i] = slope if count > _ZERO else _ZERO
                for place in range(WEIGHTS_PER_NEURON):
                    weight = members[neuron, place]
                    for i in range(size):
                        slopes[weight, i] += moved[0, i]
        for side in range(len(changes)):
            compare(variables, corners, gaussian, missing, versions[1 + side], start, size, moved)
            kept = _ONE if side + 1 < len(changes) else _ZERO  # the last side clears the slopes
            for weight in range(len(variables)):
                variable = variables[weight]
                for i in range(size):
                    change = slopes[weight, i] * (moved[weight, i] - scores[weight, i])
                    changes[side, variable, numba.uint64(start + i)] += change
                    slopes[weight, i] *= kept
