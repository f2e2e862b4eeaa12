"""The labelled rows that a model learns from: bounded in number, balanced, and without gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from geokarst._core.errors import InputError
from geokarst.neurons.gaps import donors, ground_shares
from geokarst.neurons.table import Table, has_value
from geokarst.neurons.variables import Variable, encode


@dataclass(frozen=True, eq=False)
class Sample:
    """Encoded training rows, with every gap filled.

    Attributes
    ----------
    shares
        Each row's weight in training. They add up to 1/2 in each class.
    """

    variables: Sequence[Variable]
    inputs: np.ndarray
    is_cave: np.ndarray
    shares: np.ndarray

    @classmethod
    def draw(
        cls,
        variables: Sequence[Variable],
        table: Table,
        is_cave: np.ndarray,
        random: np.random.Generator,
        *,
        per_class: int,
        fuzzy: bool,
    ) -> Self:
        """Take up to ``per_class`` rows of each class, from those that hold a value."""
        measured = has_value(table)
        classes = []
        for label in (True, False):
            rows = np.flatnonzero((is_cave == label) & measured)
            if not len(rows):
                raise InputError(
                    f"there is no {'cave' if label else 'background'} row with a measured value. "
                    "Training needs both classes."
                )
            if len(rows) > per_class:
                rows = np.sort(random.choice(rows, per_class, replace=False))
            classes.append(rows)
        rows = np.concatenate(classes)
        is_cave = is_cave[rows]
        shares = np.concatenate([np.full(len(part), 0.5 / len(part)) for part in classes])
        columns = [table[variable.name][rows] for variable in variables]
        inputs = encode(variables, columns, fuzzy=fuzzy)
        if not np.isfinite(inputs[0]).all():
            inputs = np.take_along_axis(inputs, donors(inputs[0], is_cave, random)[None], axis=2)
            inputs[:, ~np.isfinite(inputs[0])] = 0  # a variable that none of these rows has
        return cls(variables, np.ascontiguousarray(inputs), is_cave, shares)

    @property
    def ground(self) -> np.ndarray:
        """Each row's weight in a mean over ordinary ground."""
        return ground_shares(self.is_cave)

    @property
    def centres(self) -> np.ndarray:
        """The inputs' positions, by variable by row."""
        return (self.inputs[0] + self.inputs[1]) / 2

    @property
    def varying(self) -> list[int]:
        """The variables that are not constant, and so can tell the classes apart."""
        return np.flatnonzero(np.ptp(self.centres, axis=1)).tolist()

    @property
    def signs(self) -> np.ndarray:
        """+1 for cave and −1 for background."""
        return np.where(self.is_cave, 1.0, -1.0)


def dot(array: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Return ``array @ vector`` without BLAS, whose rounding depends on its thread count."""
    return np.einsum("...i,i->...", array, vector)
