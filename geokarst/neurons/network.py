"""Build a hidden layer of fuzzy heterogeneous neurons, and fit the classical neuron that it feeds.

The hidden weights are laid out from the training rows rather than searched for. With a few dozen
known caves, searching fits their accidents, and makes the map depend on the seed.
"""

import math

import numba
import numpy as np
from scipy.linalg.lapack import dppsv

from geokarst.neurons import kernel
from geokarst.neurons.bodies import Neuron, Similarities, Weight, pack
from geokarst.neurons.sample import Sample, dot

CURVATURE = 0.3
_NEURONS_PER_PAIR, _FEWEST_NEURONS, _MOST_NEURONS = 6, 60, 256
_TAIL = 0.02
"""The share of rows at either end of a variable that is left out of its scale."""
_RANK_SHARE = 0.7
"""A variable's scale is this much rank and the rest value, so skew does not crowd the slopes."""
_SLOPES = np.array([(0, 2), (1, 3), (2, 4), (3, 5), (4, 6), (0, 4), (1, 5), (2, 6)]) / 6
"""Where on that scale each weight's sloping side begins and ends."""


def fit_network(sample: Sample, random: np.random.Generator) -> Similarities:
    """Return the network for a sample of labelled rows."""
    weights, chances, relevance = _offer_weights(sample)
    if not weights:
        return Similarities(weights=(), neurons=(Neuron(weights=(), gain=0),), curvature=CURVATURE)
    owners = np.array([weight.variable for weight in weights])
    members = _deal(owners, chances, relevance, random)
    used = np.unique(members)
    members = np.searchsorted(used, members)
    weights = [weights[index] for index in used]
    layer = pack(weights, members, sample.variables, resting=np.nan, curvature=CURVATURE)
    hidden = kernel.outputs(layer, sample.inputs)
    means = _centre(hidden, sample.shares)
    gains = _fit_output(hidden, sample)
    neurons = (
        Neuron(weights=tuple(row), gain=gain, resting=mean)
        for row, gain, mean in zip(members.tolist(), gains, means.clip(0, 1), strict=True)
    )
    return Similarities(
        weights=tuple(weights),
        neurons=tuple(neurons),
        curvature=CURVATURE,
        bias=-float(dot(gains, means)),
    )


def _offer_weights(sample: Sample) -> tuple[list[Weight], np.ndarray, np.ndarray]:
    """Return weights, each one's chance within its variable, and each such variable's relevance.

    Only the inputs' centres count, so that a change of tolerance does not rewire the network.
    """
    weights, chances, relevance = [], [], []
    for index, (variable, centres) in enumerate(zip(sample.variables, sample.centres, strict=True)):
        known = np.isfinite(centres)
        values, shares = centres[known].astype(float), sample.shares[known]
        if not known.any() or values.min() == values.max():
            continue
        shares = shares / shares.sum()
        caves = sample.is_cave[known] - dot(sample.is_cave[known], shares)
        if variable.kind == "nominal":
            classes = np.unique(values)
            scores = (values == classes[:, None]).astype(np.float32)
            chances.append(dot(scores, shares))
        else:
            starts, ends = _slopes(values, shares)
            scores = ((values - starts[:, None]) / (ends - starts)[:, None]).clip(0, 1)
            chances.append(np.full(len(starts), 1 / len(starts)))
        scores -= dot(scores, shares)[:, None]
        covariances = dot(scores, shares * caves)
        correlations = abs(covariances) / np.sqrt(dot(scores**2, shares) + 1e-9)
        relevance.append(correlations.max() * np.sqrt(sample.shares[known].sum()) + 1e-3)
        if variable.kind == "nominal":
            weights += [Weight(variable=index, low=c, high=c, left=0, right=0) for c in classes]
            continue
        # A Gaussian side of half the width falls about as fast as the straight one.
        spreads = (ends - starts) / (2 if variable.shape == "gaussian" else 1)
        # Each core lies on the caves' side, so that a neuron's weights back each other up.
        weights += [
            Weight(variable=index, low=end, left=spread, right=0)
            if covariance > -1e-6
            else Weight(variable=index, high=start, left=0, right=spread)
            for start, end, spread, covariance in zip(
                starts, ends, spreads, covariances, strict=True
            )
        ]
    return weights, np.concatenate([[], *chances]), np.array(relevance)


def _slopes(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the positions at which a variable's slopes begin, and those at which they end."""
    order, ranks = np.argsort(values, kind="stable"), np.linspace(0, 1, 33)
    below = shares[order].cumsum() - shares[order] / 2
    knots = np.interp(_TAIL + ranks * (1 - 2 * _TAIL), below, values[order])
    if knots[0] == knots[-1]:
        knots = np.linspace(values.min(), values.max(), len(ranks))
    # Where many rows tie, a slope would shrink to a step without this part of an even scale.
    knots += 0.02 * (np.linspace(knots[0], knots[-1], len(ranks)) - knots)
    scale = _RANK_SHARE * ranks + (1 - _RANK_SHARE) * (knots - knots[0]) / (knots[-1] - knots[0])
    return np.interp(_SLOPES.T, scale, knots)


def _deal(
    owners: np.ndarray, chances: np.ndarray, relevance: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Give each neuron weights on three variables, more often the relevant ones."""
    pairs = math.comb(len(relevance), 2)
    count = np.clip(_NEURONS_PER_PAIR * pairs, _FEWEST_NEURONS, _MOST_NEURONS)
    # The variables race for each neuron, in exponential times at rates that rise with relevance.
    times = np.array([-np.log1p(-_even_draws(count, random)) / rate for rate in relevance**0.7])
    chosen = np.argsort(times.T)[:, :3]
    members = np.empty_like(chosen)
    for place, variable in enumerate(np.unique(owners)):
        offered, takers = np.flatnonzero(owners == variable), chosen == place
        draws = _even_draws(takers.sum(), random)
        members[takers] = offered[np.searchsorted(chances[offered].cumsum()[:-1], draws)]
    return members


def _even_draws(count: int, random: np.random.Generator) -> np.ndarray:
    """Return evenly spaced fractions in random order, which leave less to the seed."""
    return (random.permutation(count) + random.random()) / max(count, 1)


def _centre(hidden: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Subtract and return each neuron's mean. A neuron with nothing to compare rests at it."""
    idle = np.isnan(hidden)
    hidden[idle] = 0
    means = dot(hidden, shares) / np.maximum(dot(~idle, shares), 1e-12)
    hidden -= means[:, None].astype(np.float32)
    hidden[idle] = 0
    return means


def _fit_output(hidden: np.ndarray, sample: Sample) -> np.ndarray:
    """Return the output weights, from class-balanced ridge regression."""
    gram = _gram(hidden * np.sqrt(sample.shares).astype(np.float32))
    diagonal = np.arange(1, len(hidden) + 1).cumsum() - 1
    fewest = min(sample.is_cave.sum(), (~sample.is_cave).sum())
    gram[diagonal] += gram[diagonal].sum() * 10 / fewest**1.5 + 1e-12
    covariances = dot(hidden, sample.shares * sample.signs)
    # LAPACK's packed solver has no threaded form, whose rounding would vary with the threads.
    gains = dppsv(len(hidden), gram, covariances[:, None])[0][:, 0]
    # Scale the fit to half the log odds, as in discriminant analysis, but keep its spread where
    # tanh neither flattens a weak map nor saturates a strong one.
    spread = np.sqrt(dot(dot(hidden.T, gains) ** 2, sample.shares))
    wanted = np.clip(spread / max(1 - spread**2, 0.1), 0.6, 1.2)
    return gains * wanted / max(spread, 0.02)


@numba.njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _gram(rows: np.ndarray) -> np.ndarray:
    """Return the packed triangle of ``rows @ rows.T``, in an order of sums that never varies."""
    gram = np.zeros(len(rows) * (len(rows) + 1) // 2)
    for start in range(0, rows.shape[1], 512):
        block = rows[:, start : start + 512].copy()
        for i in range(len(rows)):
            for j in range(i + 1):
                product = np.float32(0)
                for k in range(block.shape[1]):
                    product += block[i, k] * block[j, k]
                gram[i * (i + 1) // 2 + j] += product
    return gram
