"""Find the header and the first row of readings, below whatever titles a table starts with."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from geokarst._core.errors import InputError
from geokarst.survey.readers.tabular import names
from geokarst.survey.readers.tabular.angles import is_angle
from geokarst.survey.readers.tabular.dates import is_stamp
from geokarst.survey.readers.tabular.numerals import is_blank, is_number, tidy

HEAD = 400
"""How many rows from the top decide a table's layout."""


@dataclass(frozen=True)
class Layout:
    """The headings, empty if there is no header, and the index of the first row of readings."""

    headings: list[str]
    start: int


def is_figure(cell: object) -> bool:
    """Return whether a cell is a number, a date, a time or an angle, and so no heading."""
    return is_number(cell) or is_angle(cell) or is_stamp(cell)


def find_layout(head: Sequence[Sequence[object]], header_row: int | None) -> Layout:
    """Return the layout of a table from its first rows that are not empty.

    With a ``header_row``, the first of them is the header; with 0, there is none.
    """
    rows = [[" ".join(tidy(cell).split()) for cell in row] for row in head]
    figures = set(filter(is_figure, set().union(*rows)))
    numbers = [{column for column, cell in enumerate(row) if cell in figures} for row in rows]
    counts = Counter(column for row in numbers for column in row)
    most = max(counts.values(), default=0)
    numeric = {column for column, count in counts.items() if 2 * count >= most}
    if not numeric or max(map(len, rows)) < 2:
        raise InputError(
            "it holds no rows of readings. A station table needs one row for each station, "
            "with its coordinates and reading in separate columns."
        )

    def filled(index: int) -> int:
        return sum(not is_blank(cell) for cell in rows[index])

    def heads_numbers(index: int) -> bool:
        headed = sum(bool(cell) for column, cell in enumerate(rows[index]) if column in numeric)
        return headed >= 2 or (headed == len(numeric) and filled(index) >= 2)

    full_of_numbers = [2 * len(row & numeric) > len(numeric) for row in numbers]
    first = full_of_numbers.index(True) if any(full_of_numbers) else len(rows)
    header = 0 if header_row else -1
    if header_row is None:
        # Headings can be numbers themselves, such as years or frequencies.
        above = range(min(first + 1, len(rows)))
        placing = (row for row in above if names.has_coordinates(set(rows[row]) - figures))
        named = list(filter(heads_numbers, placing))
        if not named and len(numeric) <= 2:
            # A title such as "Operator, 7" passes for a row of a narrow table.
            wordy = (row for row in range(min(len(rows), 30)) if not numbers[row])
            named = [row for row in wordy if heads_numbers(row) and _names_stations(rows[row])][:1]
        full = [row for row in range(first) if heads_numbers(row) and not _is_units(rows[row])]
        header = max(
            reversed(named or full[-1:]),
            key=lambda row: (len(rows[row]) == len(rows[-1]), filled(row)),
            default=-1,
        )
    if header < 0:
        return Layout([], first)

    headings = rows[header]
    start = header + 1
    while start < len(rows) and not numbers[start]:
        if len(numeric) == 1 and not _is_units(rows[start]):
            break
        if start == header + 1 and heads_numbers(start):
            units = [unit.strip("()[]") for unit in rows[start]] + [""] * len(headings)
            headings = [
                f"{name} ({unit})" if name and not is_blank(unit) else name
                for name, unit in zip(headings, units, strict=False)
            ]
        start += 1
    return Layout(headings, start)


def column_names(headings: list[str], width: int) -> list[str]:
    """Return a distinct name for each column.

    Examples
    --------
    >>> column_names(["x", "", "sp", "sp"], 4)
    ['x', 'column 2', 'sp #3', 'sp #4']
    """
    padded = (headings + [""] * width)[:width]
    counts = Counter(padded)
    return [
        f"column {number}" if not name else name if counts[name] == 1 else f"{name} #{number}"
        for number, name in enumerate(padded, 1)
    ]


def is_unnamed(column: str) -> bool:
    """Return whether :func:`column_names` made this name up."""
    return bool(re.fullmatch(r"column \d+", column))


def _names_stations(row: list[str]) -> bool:
    return bool(re.match(r"(?i)(station|stn|point)\b", row[0]))


def _is_units(row: list[str]) -> bool:
    """Return whether a row holds units. Beside "Station" or "Time", "mV" is a heading."""
    is_named = any(names.role(cell) for cell in row if not names.is_unit(cell))
    return any(map(names.is_unit, row)) and not is_named
