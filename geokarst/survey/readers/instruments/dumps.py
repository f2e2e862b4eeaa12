"""What the text files of several instruments share."""

import re
from io import BytesIO

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError
from geokarst.survey.readers.tabular import numerals
from geokarst.survey.readers.text import logged_rows

NO_READINGS = "it has no readings below its header. Download it again."
NO_FIX = "the receiver had no position"
_CELLS = re.compile(r"[^\s,;]+")


def whole_lines(text: str) -> tuple[list[str], list[str]]:
    """Return a file's lines, and a note if the last was left out because it breaks off.

    Examples
    --------
    >>> whole_lines("1 50800.12\\n2 50800.15\\n3 508")[0]
    ['1 50800.12', '2 50800.15']
    """
    *lines, last = logged_rows(text).split("\n")
    if not _CELLS.search(last):
        return lines, []
    if _ending(last) in map(_ending, lines[-200:]):
        return [*lines, last], []
    note = f"the file breaks off in row {len(lines) + 1}, which was left out. Download it again."
    return lines, [note]


def _ending(line: str) -> tuple[int, str]:
    """Return how many cells a line has, and the form of the last one after its whole number."""
    cells = _CELLS.findall(line) or [""]
    return len(cells), re.sub(r"\d", "0", re.sub(r"^[+-]?\d+(?=\.)", "", cells[-1]))


def spaced(text: str) -> str:
    """Return a dump as the instrument wrote it, with spaces, if a spreadsheet saved it since.

    Examples
    --------
    >>> spaced('1;"3631,581";14:05:46'), spaced("1,3631.581,14:05:46")
    ('1  3631.581  14:05:46', '1 3631.581 14:05:46')
    """
    decimal_commas = len(re.findall(r"\d,\d+(?:[\s;\"]|$)", text[-4000:])) > len(
        re.findall(r"\d\.\d+(?:[\s,;\"]|$)", text[-4000:])
    )
    text = text.replace(",", "." if decimal_commas else " ")
    for mark in ';"|\xa0':
        text = text.replace(mark, " ")
    return text.replace("−", "-")


def split_rows(lines: list[str], rows: list[int]) -> pd.DataFrame:
    """Return some lines as cells by row number. Short rows end in NaN."""
    if not rows:
        raise InputError(NO_READINGS)
    chosen = [lines[row] for row in rows]
    longest = max(chosen, key=len)
    # The longest row need not have the most cells, so there is room to spare.
    width = 2 * len(longest.split()) + 8
    if width > 400:
        raise InputError(f"row {lines.index(longest) + 1} has far more cells than a reading has.")
    try:
        cells = pd.read_csv(
            BytesIO("\n".join(chosen).encode()),
            sep=r"\s+",
            names=range(width),
            index_col=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except ValueError:
        cells = pd.DataFrame()
    if len(cells) != len(rows):
        raise InputError("its rows cannot be told apart. Download it again.")
    used = np.flatnonzero(cells.notna().any())
    return cells.iloc[:, : used.max(initial=0) + 1].set_axis(np.array(rows) + 1)


def numbers(cells: pd.Series, decimal: str = ".") -> np.ndarray:
    """Return a column as floats, with NaN for blanks. Text is an error that names its row."""
    return numerals.parse(cells, decimal, stated=True)


def refuse_broken(broken: pd.Series) -> None:
    """Refuse the first row that has too few cells or too many."""
    if broken.any():
        raise InputError(
            f"row {broken.idxmax()} does not have the cells of a reading. Download the file "
            "again, or delete that row."
        )


def reasons(faulty: np.ndarray | pd.Series, reason: str) -> np.ndarray:
    """Return a reason for each faulty reading, and nothing for the others."""
    return np.array(["", reason], object)[np.asarray(faulty, int)]
