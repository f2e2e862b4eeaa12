"""Measurement tolerances, the fuzzy numbers they make of readings, and their similarity."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from geokarst.errors import InputError

ACCEPTANCE = 0.05
"""Repeated readings of an accepted survey agree within this fraction."""


@dataclass(frozen=True)
class Tolerance:
    """How far a layer's readings may be off.

    Attributes
    ----------
    amount
        A fraction, or a number in the layer's units when ``of`` is "units". 0 is crisp.
    of
        What the fraction is taken of: each raw reading, or its departure from the trend.
    """

    amount: float = ACCEPTANCE
    of: Literal["reading", "anomaly", "units"] = "reading"

    def __post_init__(self) -> None:
        if not 0 <= self.amount < math.inf:
            raise InputError(f"a tolerance must be zero or more, not {self}.")
        if self.of != "units" and self.amount >= 1:
            raise InputError(f"a tolerance must be under 100%, not {self}.")

    @classmethod
    def parse(cls, rule: str | float) -> Self:
        """Read a rule as recipes spell it.

        Examples
        --------
        >>> Tolerance.parse("2.5 % of anomaly")
        Tolerance(amount=0.025, of='anomaly')
        >>> Tolerance.parse(5)
        Tolerance(amount=5.0, of='units')
        """
        pattern = r"(-?\d*\.?\d+(?:e[-+]?\d+)?)\s*(%\s*(?:of\s+(?:the\s+)?(anomaly|reading))?)?"
        match = re.fullmatch(pattern, str(rule).strip().lower())
        if match is None:
            raise InputError(
                f'{rule!r} is not a tolerance. Write "5%", "2.5% of anomaly", '
                "or a plain number in the layer's units."
            )
        if match[2] is None:
            return cls(float(match[1]), "units")
        return cls(float(match[1]) / 100, "anomaly" if match[3] == "anomaly" else "reading")

    def __str__(self) -> str:
        if self.of == "units":
            return f"{self.amount:.12g}"
        return f"{100 * self.amount:.12g}%" + (" of anomaly" if self.of == "anomaly" else "")

    def half_width(self, values: np.ndarray) -> np.ndarray:
        """Return the half-widths of readings, or of anomalies if the rule is about those.

        Examples
        --------
        >>> Tolerance().half_width(np.array([200.0, -40.0, np.nan])).tolist()
        [10.0, 2.0, nan]
        """
        if self.of == "units":
            return values * 0 + self.amount  # keeps the gaps
        return self.amount * np.abs(values)


@dataclass(frozen=True)
class FuzzyNumber:
    """Fuzzy numbers, one or an array of them: a core interval and a spread on either side.

    Membership is 1 on the core and falls with distance ``d`` from it, as ``1 − d / spread``
    (linear) or ``exp(−(d / spread)² / 2)`` (Gaussian). A triangle's core is a point.
    Fields are numbers, arrays or DataArrays that broadcast together.
    """

    low: Any
    high: Any
    left: Any
    right: Any
    shape: Literal["linear", "gaussian"] = "linear"


def triangular(readings: Any, *, tolerance: float = ACCEPTANCE) -> FuzzyNumber:
    """Return the triangles ``(v − t|v|, v, v + t|v|)`` for readings ``v`` and tolerance ``t``."""
    if not 0 <= tolerance < 1:
        raise InputError(f"tolerance={tolerance} is outside [0, 1). For 5%, pass 0.05.")
    spread = Tolerance(tolerance).half_width(readings)
    return FuzzyNumber(readings, readings, spread, spread)
