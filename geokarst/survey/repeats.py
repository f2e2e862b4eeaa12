"""Merge repeat readings, and say how well they agree."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Repeats:
    """How well the readings agree at stations that were read more than once."""

    stations: int
