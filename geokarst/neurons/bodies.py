"""The trained weights of each sort of model, as they are stored."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from geokarst.neurons import kernel
from geokarst.neurons.variables import LARGEST, Number, Stored, Variable

Spread = Annotated[float, Field(ge=0, le=1e3 * LARGEST)]
Gain = Annotated[float, Field(ge=-1e9, le=1e9)]


class Weight(Stored):
    """A fuzzy number of positions on one variable. A core with no ``low`` or ``high`` is open."""

    variable: int = Field(ge=0)
    low: Number | None = None
    high: Number | None = None
    left: Spread
    right: Spread

    @property
    def corners(self) -> tuple[float, float, float, float]:
        low = -np.inf if self.low is None else self.low
        return low, np.inf if self.high is None else self.high, self.left, self.right

    def fits(self, variables: Sequence[Variable]) -> bool:
        """Return whether this is a weight that its variable could have."""
        if self.variable >= len(variables):
            return False
        variable = variables[self.variable]
        if variable.kind == "nominal":
            is_class = self.low == self.high and self.low in range(len(variable.classes))
            return is_class and self.left == self.right == 0
        return self.corners[0] <= self.corners[1]


class Neuron(Stored):
    """A heterogeneous neuron. Its weights on the variables that it does not list are missing."""

    weights: tuple[Annotated[int, Field(ge=0)], ...]
    gain: Gain = 1.0
    """The output neuron's weight on this one."""
    resting: float = Field(default=0.5, ge=0, le=1)
    """Its output when a row has none of its variables."""


class Similarities(Stored):
    """Heterogeneous neurons, whose outputs are summed. They may share weights."""

    weights: tuple[Weight, ...]
    neurons: tuple[Neuron, ...] = Field(min_length=1)
    curvature: float = Field(ge=1e-3, le=1e3)
    bias: Gain = 0.0

    def fits(self, variables: Sequence[Variable]) -> bool:
        """Return whether every index is in bounds, and no neuron has two weights on a variable."""
        return all(weight.fits(variables) for weight in self.weights) and all(
            len({self.weights[w].variable for w in neuron.weights if w < len(self.weights)})
            == len(neuron.weights)
            for neuron in self.neurons
        )

    def layer(self, variables: Sequence[Variable]) -> kernel.Layer:
        most = max(len(neuron.weights) for neuron in self.neurons)
        return pack(
            self.weights,
            [neuron.weights + (-1,) * (most - len(neuron.weights)) for neuron in self.neurons],
            variables,
            gains=[neuron.gain for neuron in self.neurons],
            resting=[neuron.resting for neuron in self.neurons],
            curvature=self.curvature,
        )


def pack(
    weights: Sequence[Weight], members: Any, variables: Sequence[Variable], **options: Any
) -> kernel.Layer:
    """Return stored weights as the kernel takes them; see :func:`kernel.pack` for the rest."""
    owners = [weight.variable for weight in weights]
    gaussian = [variables[owner].shape == "gaussian" for owner in owners]
    return kernel.pack(owners, [weight.corners for weight in weights], gaussian, members, **options)


class Term(Stored):
    """One variable's part in a scalar product."""

    slope: Number = 0.0
    """Per unit of position."""
    classes: tuple[Gain, ...] = ()
    """What each nominal class adds instead."""
    missing: Gain
    """What a missing value or an unseen class adds: the variable's mean part in training."""

    def part(self, positions: np.ndarray) -> np.ndarray:
        known = np.isfinite(positions)
        if self.classes:
            ranks = np.where(known, positions, -1).astype(int)
            return np.array([*self.classes, self.missing])[ranks]
        values = np.where(known, positions, 0).astype(float)
        return np.where(known, self.slope * values, self.missing)


class ScalarProduct(Stored):
    """A classical neuron's weights, one term for each variable."""

    terms: tuple[Term, ...]
    bias: Gain

    def fits(self, variables: Sequence[Variable]) -> bool:
        """Return whether there is a weight for each variable and each nominal class."""
        classes = [len(v.classes) if v.kind == "nominal" else 0 for v in variables]
        return [len(term.classes) for term in self.terms] == classes

    def total(self, inputs: np.ndarray) -> np.ndarray:
        """Return the scalar product of each row of crisp inputs."""
        return np.asarray(sum(t.part(x) for t, x in zip(self.terms, inputs[0], strict=True)))

    def changes(self, inputs: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """Return the change in :meth:`total` when one variable at a time makes each move."""
        slopes = np.array([[term.slope] for term in self.terms])
        return np.where(np.isfinite(inputs[0]), slopes * moves, 0)
