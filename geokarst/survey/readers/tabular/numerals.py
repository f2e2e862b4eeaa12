"""Read numbers as people type them: with either decimal mark, thousands marks, or left blank."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError

BLANKS = ("", "*", "-", "--", "?", ".", "NA", "N/A", "#N/A", "#NV", "NaN", "nan", "ND", "NULL")
"""Ways to write "no reading", in any letter case."""

_BLANK = re.compile("|".join(map(re.escape, BLANKS)) + r"|\*+|-nan|none|n\.[ad]\.", re.I)
_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_WITH_MARK = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        rf"{_EXPONENT}|[+-]?(?i:inf|infinity)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_PLAIN = {
    mark: str.maketrans({**dict.fromkeys(f"{other} '’"), mark: ".", "d": "e", "D": "e"})
    for mark, other in (".,", ",.")
}
_LOOKALIKES = str.maketrans("−–´˚", "--'°")


def tidy(cell: object) -> str:
    """Return a cell as text, with plain spaces, digits and minus signs."""
    text = str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_LOOKALIKES))
    return text.strip()


def is_blank(cell: object) -> bool:
    """Return whether a cell says "no reading"."""
    return bool(_BLANK.fullmatch(tidy(cell)))


def as_text(cell: object) -> str:
    """Return a cell as a name or a class, which may well be "None"."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    text = " ".join(unicodedata.normalize("NFC", str(cell)).split())
    return "" if text in BLANKS else text


def is_number(cell: object) -> bool:
    """Return whether a cell is a number, with one decimal mark or the other."""
    text = tidy(cell)
    return bool(_WITH_MARK["."].fullmatch(text) or _WITH_MARK[","].fullmatch(text))


def decimal_marks(cells: Iterable[object]) -> set[str]:
    """Return the decimal marks that some typed cell proves to be in use.

    Examples
    --------
    >>> decimal_marks(["12,5", "7"]), decimal_marks(["1,234,567"]), decimal_marks(["1.234"])
    ({','}, {'.'}, set())
    """
    marks = set()
    for text in (tidy(cell) for cell in cells if isinstance(cell, str)):
        fitting = [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(text)]
        if len(fitting) == 1:
            marks.add(fitting[0])
    return marks


def is_doubtful(cells: Iterable[object]) -> bool:
    """Return whether only cells such as 1,020 have a mark, beside whole numbers such as 987."""
    texts = [tidy(cell) for cell in cells]
    has_hundreds = any(re.fullmatch(r"[+-]?[1-9]\d\d", text) for text in texts)
    return has_hundreds and any(map(_TWO_READINGS.fullmatch, texts)) and not decimal_marks(texts)


def refusal(column: pd.Series, place: int, problem: str) -> InputError:
    """Return the error for one cell of a column that is indexed by row number."""
    cell = tidy(column.iloc[place])[:60]
    return InputError(f"row {column.index[place]}, column {column.name!r}: {cell!r} {problem}")


def parse(
    column: pd.Series, decimal: str | None, customary: str | None = ".", *, stated: bool = False
) -> np.ndarray:
    """Return a column as floats, with NaN for blanks.

    Parameters
    ----------
    column
        Numbers and text, indexed by row number.
    decimal
        The decimal mark that the table's other numbers prove, if any.
    customary
        The decimal mark that is usual in this kind of file, unless its numbers use both.
    stated
        The user gave ``decimal``, so the other mark can only part thousands.
    """
    if column.dtype.kind in "fiu":
        return column.to_numpy(float)
    codes, cells = pd.factorize(column.to_numpy(object))
    # The last value is for the code −1, which empty cells have.
    values = np.full(len(cells) + 1, np.nan)
    doubtful = {}
    for code, cell in enumerate(cells):
        text = tidy(cell)
        marks = (decimal if stated and decimal else ".,") if isinstance(cell, str) else "."
        if len(marks) > 1 and (match := _TWO_READINGS.fullmatch(text)):
            doubtful[code] = match[1]
        elif mark := next((mark for mark in marks if _WITH_MARK[mark].fullmatch(text)), None):
            values[code] = float(text.translate(_PLAIN[mark]))
        elif not is_blank(text):
            problem = "is not a number. Write the number alone, or leave the cell empty."
            if is_number(text):
                problem = f"does not have the decimal mark {decimal!r}. Correct one or the other."
            raise refusal(column, int(np.argmax(codes == code)), problem)
    if doubtful:
        written = set(doubtful.values())
        proven = decimal_marks(cells) or _likely_marks(cells, written, decimal, customary)
        if len(proven) != 1:
            code, mark = next(iter(doubtful.items()))
            raise refusal(
                column,
                int(np.argmax(codes == code)),
                f"is ambiguous: the {mark!r} could mark thousands or decimals. Set decimal to "
                '"." or ",", or save the table as XLSX, or without thousands separators.',
            )
        for code in doubtful:
            values[code] = float(tidy(cells[code]).translate(_PLAIN[min(proven)]))
    return values[codes]


def _likely_marks(
    cells: np.ndarray, written: set[str], decimal: str | None, customary: str | None
) -> set[str]:
    """Return the decimal marks that could hold for a column whose own cells prove none."""
    elsewhere = {decimal} if decimal else set()
    if is_doubtful(cells):
        # Counts such as 987 and 1.020 side by side suggest thousands, whatever the custom.
        return elsewhere - written
    if not decimal and all(re.fullmatch(r"\d{3},\d{3}", tidy(cell)) for cell in cells):
        # Six digits around a comma are as likely to be a map coordinate.
        return set()
    return elsewhere | (written & {customary})
