"""The tables that neurons read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Column:
    """One variable's values, NaN where missing, and the half-widths of their triangles."""

    values: np.ndarray
    kind: Literal["continuous", "ordinal", "nominal"] = "continuous"
    half_width: np.ndarray | None = None

    def __getitem__(self, rows: Any) -> Self:
        width = None if self.half_width is None else self.half_width[rows]
        return replace(self, values=self.values[rows], half_width=width)


Table = Mapping[str, Column]
