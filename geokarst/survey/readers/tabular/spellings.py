"""Read the numbers inside cells such as ``09:51:46.89`` or ``37°10'50.8"N``, a column at once.

A million clock readings have only a few spellings, once each digit is written as 0. So a pattern
is matched once for each spelling, and the digits are then taken from where it found them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError
from geokarst.survey.readers.tabular.numerals import is_blank, refusal

_ZEROS = str.maketrans("123456789", "0" * 9)


@dataclass(frozen=True)
class Spelling:
    """The cells of a column that differ only in their digits.

    Attributes
    ----------
    rows
        Their places in the column.
    match
        The pattern's match on their spelling.
    characters, starts
        The whole column as one run of bytes, and where each of these cells starts in it.
    """

    rows: np.ndarray
    match: re.Match[str]
    characters: np.ndarray
    starts: np.ndarray

    def text(self, group: str) -> str:
        """Return how a group of the pattern is spelt, or nothing if it is absent."""
        return self.match.groupdict().get(group) or ""

    def number(self, group: str) -> np.ndarray:
        """Return a group of digits, with or without a decimal mark, in each cell; 0 if absent."""
        spelt = self.text(group)
        digits = np.zeros(self.rows.size)
        for place, character in enumerate(spelt):
            if character == "0":
                codes = self.characters[self.starts + self.match.start(group) + place]
                digits = 10 * digits + (codes - ord("0"))
        return digits / 10.0 ** len(spelt.lstrip("0")[1:])


def spellings(column: pd.Series, *patterns: str, problem: str) -> Iterator[Spelling]:
    """Yield each spelling but the blanks. One that fits no pattern is refused with ``problem``.

    Examples
    --------
    >>> cells, pattern = pd.Series(["9:05", "10:30", "9:45"]), r"0+:(?P<minutes>00)"
    >>> [found.number("minutes").tolist() for found in spellings(cells, pattern, problem="")]
    [[5.0, 45.0], [30.0]]
    """
    text = "\0".join(map(str, column.to_numpy(object, na_value="")))
    characters = np.frombuffer(text.encode("ascii", "replace"), np.uint8)
    starts = np.r_[0, np.flatnonzero(characters == 0) + 1]
    if starts.size > max(len(column), 1):
        raise InputError(f"column {column.name!r} holds control characters. Remove them.")
    codes, distinct = pd.factorize(np.array(text.translate(_ZEROS).split("\0"), object))
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    for spelt, rows in zip(distinct, groups, strict=True):
        if not is_blank(spelt):
            matches = (re.fullmatch(pattern, spelt[:200]) for pattern in patterns)
            if not (match := next(filter(None, matches), None)):
                raise refusal(column, rows[0], problem)
            yield Spelling(rows, match, characters, starts[rows])


def fits(cell: object, *patterns: str) -> bool:
    """Return whether a single cell is spelt as one of the patterns has it."""
    spelt = str(cell)[:200].translate(_ZEROS)
    return any(re.fullmatch(pattern, spelt) for pattern in patterns)
