"""The tables that neurons read: named columns of crisp values, fuzzy numbers or classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np

from geokarst._core.errors import InputError, suggest
from geokarst.fuzzify import Shape, Tolerance

ColumnKind = Literal["continuous", "ordinal", "nominal"]
WIDTHS = ("half_width", "upper_width", "core")


@dataclass(frozen=True, eq=False)
class Column:
    """One variable, with a value for each row.

    Attributes
    ----------
    values
        NaN is missing, and so is infinity. Classes are any numeric codes, and are always crisp.
    half_width
        How far membership reaches on either side; for a Gaussian, its standard deviation.
        None or NaN is crisp.
    upper_width
        For unequal spreads: the one above the value. ``half_width`` is then the one below.
    core
        For trapezoids: membership is 1 this far on either side, and the spreads start there.
    tolerance
        The rule that the half-widths came from. A model that is trained with one makes its own
        triangles by it, taking a percentage from the training median and not from zero. The
        half-widths then tell only its uncertainty, so neither a layer's zero nor the care with
        which it was read can pass for evidence.
    """

    values: np.ndarray
    kind: ColumnKind = "continuous"
    half_width: np.ndarray | None = None
    upper_width: np.ndarray | None = None
    core: np.ndarray | None = None
    shape: Shape = "linear"
    tolerance: Tolerance | None = None

    def __post_init__(self) -> None:
        for word, choices in ((self.kind, get_args(ColumnKind)), (self.shape, get_args(Shape))):
            if word not in choices:
                raise InputError(f"a column cannot be {word!r}. {suggest(word, choices)}")
        for name, given in self._arrays().items():
            array = np.asanyarray(given)
            if array.dtype != np.float32:
                array = array.astype(float, copy=False)
            object.__setattr__(self, name, np.ma.filled(array, np.nan))
            if array.shape != (self.values.size,):
                raise InputError(f"{name} has shape {array.shape}. Give one number for each row.")
            if name != "values" and (array < 0).any():
                raise InputError(f"{name} holds negative numbers. A width is zero or more.")

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        subsets: dict[str, Any] = {name: array[rows] for name, array in self._arrays().items()}
        return replace(self, **subsets)

    @property
    def is_fuzzy(self) -> bool:
        return self.kind == "continuous" and len(self._arrays()) > 1

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in ("values", *WIDTHS)}
        return {name: array for name, array in arrays.items() if array is not None}


Table = Mapping[str, Column]
"""Columns are matched by name, so their order never matters."""


def count_rows(table: Table) -> int:
    """Return the length that a table's columns share."""
    lengths = {len(column) for column in table.values()}
    if len(lengths) != 1:
        found = {name: len(column) for name, column in table.items()}
        raise InputError(f"a table needs one or more columns of equal length, not {found}.")
    return lengths.pop()


def has_value(table: Table) -> np.ndarray:
    """Return which rows have at least one input."""
    return np.logical_or.reduce([np.isfinite(column.values) for column in table.values()])


def half_width_name(name: str) -> str:
    """Return the name of the DataFrame column that holds the half-widths of column ``name``.

    Parameters
    ----------
    name
        That of the column of values.

    Returns
    -------
    str
        The name with ``:half_width`` after it.

    Examples
    --------
    >>> half_width_name("sp_dry")
    'sp_dry:half_width'
    """
    return f"{name}:half_width"
