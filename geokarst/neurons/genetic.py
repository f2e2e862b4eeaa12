"""The paper's genetic algorithm, and the training of a single heterogeneous neuron with it."""

from collections.abc import Callable

import numpy as np

from geokarst.neurons import kernel
from geokarst.neurons.bodies import Neuron, Similarities, Weight
from geokarst.neurons.sample import Sample, dot

# These four are the paper's.
POPULATION = 50
CROSSOVER = 0.6
MUTATION = 0.01
SCALING = 1.5
GENERATIONS = 100
_BITS = 16


def evolve(
    errors_of: Callable[[np.ndarray], np.ndarray],
    genes: int,
    random: np.random.Generator,
    *,
    population: int = POPULATION,
    generations: int = GENERATIONS,
) -> np.ndarray:
    """Return the genes with the least error, each a binary fraction in [0, 1).

    Parameters
    ----------
    errors_of
        Takes the whole population's genes, one individual a row, and returns each one's error.
    """
    length = genes * _BITS
    pairs = population // 2
    bits = random.integers(2, size=(population, length), dtype=np.uint8)
    cuts = random.integers(1, length, (generations, pairs, 1))
    cuts *= random.random(cuts.shape) < CROSSOVER
    places = np.arange(length)
    for own_cuts, mutations in zip(
        cuts, random.binomial(bits.size, MUTATION, generations), strict=True
    ):
        fractions = np.packbits(bits, axis=1).view(">u2") / 2**_BITS
        errors = errors_of(fractions)
        best = errors.argmin()
        elite = bits[best]
        bits = bits[select(errors, random)]
        mothers, fathers = bits[:pairs], bits[pairs : 2 * pairs]
        swapped = (mothers ^ fathers) & (places < own_cuts)
        mothers ^= swapped
        fathers ^= swapped
        bits.reshape(-1)[random.choice(bits.size, mutations, replace=False, shuffle=False)] ^= 1
        bits[0] = elite
    return fractions[best]


def select(errors: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return shuffled parents, by stochastic universal sampling on linearly scaled fitness.

    The average individual expects one child and the best ``SCALING``, or fewer if the worst would
    otherwise expect less than none (Goldberg's rule).
    """
    lead = errors.sum() / len(errors) - errors
    children = 1 + lead / max(lead.max() / (SCALING - 1), -lead.min(), 1e-12)
    pointers = random.permutation(len(errors)) + random.random()
    return np.searchsorted(children.cumsum()[:-1], pointers)


def fit_neuron(
    sample: Sample, random: np.random.Generator, *, fuzzy: bool, population: int, generations: int
) -> Similarities:
    """Return the neuron with the least class-balanced mean squared error that evolution finds.

    Each variable has a gene for its weight and, in a fuzzy neuron, two for the weight's spreads.
    """
    owners = sample.varying
    variables = [sample.variables[index] for index in owners]
    if not variables:
        return Similarities(weights=(), neurons=(Neuron(weights=()),), curvature=kernel.CURVATURE)
    lowest, highest = np.array([variable.span for variable in variables]).T
    ranges = highest - lowest
    continuous = np.array([variable.kind == "continuous" for variable in variables])
    discrete = ~continuous
    reaches = ranges + discrete  # the last class gets a whole step too
    spreads = np.where([variable.kind == "nominal" for variable in variables], 0, ranges)

    def decode(genes: np.ndarray) -> np.ndarray:
        """Return ``(low, high, left, right)`` by individual by variable."""
        genes = genes.reshape(len(genes), len(variables), -1)
        centres = lowest + genes[..., 0] * reaches
        np.floor(centres, out=centres, where=discrete)
        corners = np.empty((*centres.shape, 4))
        corners[..., 0] = corners[..., 1] = centres
        for side in (1, 2):
            narrowing = genes[..., side] * continuous if fuzzy else 0
            corners[..., 1 + side] = spreads * (1 - narrowing)
        return corners

    # The whole population's weights are in one list, which each generation overwrites.
    gaussian = [variable.shape == "gaussian" for variable in variables]
    shape = population, len(owners)
    tried = kernel.Weights.of(owners * population, np.zeros((*shape, 4)), gaussian * population)
    targets = sample.is_cave.astype(np.float32)
    shares = sample.shares.astype(np.float32)
    knee = kernel.knee_for(kernel.CURVATURE)

    def errors_of(genes: np.ndarray) -> np.ndarray:
        tried.corners[:] = decode(genes).reshape(-1, 4)
        excess = kernel.excesses(tried, sample.inputs).reshape(*shape, -1).sum(axis=1)
        outputs = kernel.activation(excess, len(owners), knee)
        return dot((outputs - targets) ** 2, shares).astype(float)

    count = len(variables) * (3 if fuzzy else 1)
    best = evolve(errors_of, count, random, population=population, generations=generations)
    weights = tuple(
        Weight(variable=owner, low=low, high=high, left=left, right=right)
        for owner, (low, high, left, right) in zip(owners, decode(best[None])[0], strict=True)
    )
    neuron = Neuron(weights=tuple(range(len(weights))))
    return Similarities(weights=weights, neurons=(neuron,), curvature=kernel.CURVATURE)
