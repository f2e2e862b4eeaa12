"""Convolution of array blocks with symmetric kernels, around gaps."""

from collections.abc import Sequence

import numpy as np

from geokarst._core.numerics.loops import compiled_when_busy

Passes = Sequence[np.ndarray]
"""A kernel as the 2-D weights to apply in turn: one array, or a column and a row."""

WEAKEST_WEIGHT = 0.25
"""How far negative lobes may cancel the measured cells' weight before they are not trusted."""


def correlate(block: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted sums for the cells that have their whole neighbourhood in ``block``.

    ``weights`` has odd sides and is unchanged by a half turn. NaN spreads.
    """
    shape = [size - taps + 1 for size, taps in zip(block.shape, weights.shape, strict=True)]
    result = np.empty(shape, block.dtype)
    _correlate(np.ascontiguousarray(block), np.array(weights, block.dtype, order="C"), result)
    return result


def within_reach(marked: np.ndarray, halo: tuple[int, int]) -> np.ndarray:
    """Return which cells inside the halo have a marked one within that many rows and columns."""
    box = np.ones((2 * halo[0] + 1, 1)), np.ones((1, 2 * halo[1] + 1))
    return _apply(marked.astype(np.float32), box) > 0


def smooth(block: np.ndarray, kernel: Passes, *, half_widths: bool = False) -> np.ndarray:
    """Return the weighted mean of the measured cells around each cell inside the block's halo.

    Gaps stay as they are. Where negative lobes all but cancel the weight of the measured cells,
    their magnitudes are used instead.

    Parameters
    ----------
    half_widths
        The block holds half-widths, which add up whatever the sign of their weights.
    """
    filled, measured = np.empty((2, *block.shape), block.dtype)
    _split(np.ascontiguousarray(block), filled, measured)
    magnitudes = [np.abs(weights) for weights in kernel]
    total = _apply(filled, magnitudes if half_widths else kernel)
    weight = _apply(measured, kernel)
    if any((weights < 0).any() for weights in kernel):
        plain = _apply(measured, magnitudes)
        weak = weight < WEAKEST_WEIGHT * plain / np.prod([m.sum() for m in magnitudes])
        total = np.where(weak, _apply(filled, magnitudes), total)
        weight = np.where(weak, plain, weight)
    _normalise(total, weight, filled, measured)
    return total


def _apply(block: np.ndarray, kernel: Passes) -> np.ndarray:
    for weights in kernel:
        block = correlate(block, weights)
    return block


@compiled_when_busy(steps=lambda _, weights, result: result.size * (weights.size + 1) // 2)
def _correlate(block: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
    height, width = weights.shape
    columns = result.shape[1]
    for i in range(result.shape[0]):
        row = result[i]
        weight = weights[height // 2, width // 2]
        centre = block[i + height // 2, width // 2 :]
        for j in range(columns):
            row[j] = weight * centre[j]
        for tap in range(height * width // 2):
            down, across = divmod(tap, width)
            weight = weights[down, across]
            if weight != 0:
                near = block[i + down, across:]
                far = block[i + height - 1 - down, width - 1 - across :]
                for j in range(columns):
                    row[j] += weight * (near[j] + far[j])


@compiled_when_busy()
def _split(block: np.ndarray, filled: np.ndarray, measured: np.ndarray) -> None:
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            present = abs(block[i, j]) < np.inf
            filled[i, j] = block[i, j] if present else 0
            measured[i, j] = present


@compiled_when_busy()
def _normalise(
    total: np.ndarray, weight: np.ndarray, filled: np.ndarray, measured: np.ndarray
) -> None:
    rows, columns = total.shape
    top, left = (filled.shape[0] - rows) // 2, (filled.shape[1] - columns) // 2
    gap = total.dtype.type(np.nan)
    for i in range(rows):
        sums, weights = total[i], weight[i]
        own, present = filled[top + i, left:], measured[top + i, left:]
        for j in range(columns):
            # A kernel with a hole in its middle gives a lone cell no weight at all.
            ratio = sums[j] / weights[j]
            alone = own[j]
            mean = ratio if weights[j] > 0 else alone
            sums[j] = mean if present[j] > 0 else gap
