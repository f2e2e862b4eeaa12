"""Split a text table into cells: CSV, TSV, columns parted by spaces, and Geosoft line files."""

import csv
import re
import warnings
from collections import Counter
from io import BytesIO

import numpy as np
import pandas as pd

from geokarst.errors import InputError
from geokarst.limits import MAX_STATIONS
from geokarst.survey import names
from geokarst.survey.layout import HEAD, column_names, find_layout
from geokarst.survey.numerals import BLANKS, decimal_marks, is_blank, is_number

SPACES = " "
FORMATS = {"\t": "TSV", ";": "CSV", "|": "CSV", ",": "CSV", SPACES: "XYZ"}

# A spreadsheet's error values and station numbers such as #12 also start with a hash.
_COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A|NV\b|\d{1,4}[;\t,])|[/%!]|```)[#/%!]*")
_LINE_MARKER = re.compile(r"\s*(?:line|tie|trend|base|test|random)\s+[\w.:-]+\s*$", re.I)
_NOTHING = re.compile(r'[\s,;|"=_+-]*$|sep=.$')
_QUOTED = re.compile(r'(?<![^\n\t ,;|])"(?:[^"]|"")*+"')
_WORD = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^()\[\]]*[)\]])?)')


def split_table(text: str) -> tuple[pd.DataFrame, str, str | None, str]:
    """Return the cells by row number, the format, and the proven and customary decimal marks."""
    if text.count("\n") > MAX_STATIONS:
        raise InputError(f"it has over {MAX_STATIONS:,} rows, the limit. Thin or split the table.")
    text = text.replace("\0", "").rstrip("\x1a")
    lines = (_QUOTED.sub(_on_one_line, text) if '"' in text else text).split("\n")
    rows = [i for i, line in enumerate(lines) if line[:1].isdigit() or not _is_aside(line)]
    separator = _separator([lines[i] for i in rows[:HEAD]])
    head = [_cells(lines[i], separator) for i in rows[:HEAD]]
    layout = find_layout(head)
    body = head[layout.start :]
    if not body:
        raise InputError("it has no rows of readings below its header.")
    width = Counter(map(len, body)).most_common(1)[0][0]
    above = lines[: rows[layout.start]]
    headings = layout.headings
    if not names.has_coordinates(headings):
        headings = _loose_header(above, separator, width, bool(headings)) or headings
    width = len(headings) or width

    # Files joined end to end repeat their header.
    repeated = set(above)
    rows = [i for i in rows[layout.start :] if lines[i] not in repeated]
    marks = decimal_marks(cell for row in body for cell in row)
    # Only a quoted cell can hold a comma where commas part the cells.
    decimal = next(iter(marks)) if len(marks) == 1 else None if marks or separator != "," else "."
    cells = _read([lines[i] for i in rows], separator, width, decimal)
    cells.index = pd.Index(np.array(rows, int) + 1)
    if separator == SPACES:
        cells = _without_short_rows(cells, width)
    _refuse_long_rows(cells, width, separator)
    cells = cells.iloc[:, :width].set_axis(column_names(headings, width), axis="columns")
    geosoft = separator == SPACES and any(map(_LINE_MARKER.match, above))
    proven = decimal if marks else None
    return cells, "Geosoft XYZ" if geosoft else FORMATS[separator], proven, _customary(separator)


def _customary(separator: str) -> str:
    return "," if separator == ";" else "."


def _is_aside(line: str) -> bool:
    return bool(_NOTHING.match(line) or _COMMENT.match(line) or _LINE_MARKER.match(line))


def _on_one_line(quoted: re.Match[str]) -> str:
    if re.search(r"\n[^\n]*\d[\t ,;|]+[-\d.]+[\t ,;|]+[-\d]", quoted[0]):
        row = quoted.string.count("\n", 0, quoted.start()) + 1
        raise InputError(f'row {row} opens a quotation mark (") and does not close it. Remove it.')
    return quoted[0].replace("\n", " ")


def _cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return [quoted or word for quoted, word in _WORD.findall(line)]
    # The csv module refuses huge cells, and a line this long is no row of readings.
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str]) -> str:
    """Return what parts the cells. Commas and spaces come last: they occur inside numbers too."""
    lines = [line for line in lines if re.search(r"\d", line)][-50:]
    split = {separator: [_cells(line, separator) for line in lines] for separator in FORMATS}
    widths = {separator: set(map(len, rows)) for separator, rows in split.items()}
    # Tabs that only line up the columns come in varying numbers.
    lined_up = len(widths["\t"]) > 1 and len(widths[SPACES]) == 1
    for separator in ";|" if lined_up else "\t;|":
        if 2 * sum(sum(map(is_number, row)) >= 2 for row in split[separator]) >= len(lines):
            return separator

    def count(separator: str) -> int:
        cells = (cell.strip() for row in split[separator] for cell in row)
        return sum(is_number(cell) and " " not in cell and cell[-1] != "," for cell in cells)

    return max(",", SPACES, key=count)


def _loose_header(above: list[str], separator: str, width: int, has_other: bool) -> list[str]:
    """Return a header that is a comment, or that is not parted like the rows below it."""
    fitting = []
    for line in above:
        comment = _COMMENT.match(line)
        bare = re.sub(r"(?i)^\s*(columns|fields)\s*:", "", line[comment.end() if comment else 0 :])
        ways = [_cells(bare, way) for way in (separator, *FORMATS)]
        for cells in (*ways, re.split(r"\s{2,}|\t", bare.strip())):
            cells = [cell.strip() for cell in cells]
            if len(cells) == width and not _NOTHING.match(bare):
                fitting.append(cells)
    named = [cells for cells in fitting if names.has_coordinates(cells)]
    if not named and not has_other:
        # Reading the columns by position would be a guess against what the file says.
        for line in above:
            if names.has_coordinates(names.words(line)):
                return [f"{word}?" for word in map(str, range(1, width + 1))]
    return named[-1] if named else []


def _read(lines: list[str], separator: str, width: int, decimal: str | None) -> pd.DataFrame:
    """Return the cells, with one more column for whatever lies beyond the last."""
    columns = range(width + 1)
    header = separator.join(map(str, columns))
    try:
        with warnings.catch_warnings():
            # Columns that mix numbers with text are parsed cell by cell later.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            cells = pd.read_csv(
                BytesIO("\n".join([header, *lines]).encode()),
                sep=r"\s+" if separator == SPACES else separator,
                usecols=columns,
                index_col=False,
                skipinitialspace=True,
                decimal=decimal if decimal and decimal != separator else ".",
                dtype=None if decimal and decimal != separator else object,
                float_precision="round_trip",
                keep_default_na=False,
                na_values=[""] if separator == SPACES else list(BLANKS),
            )
        if len(cells) == len(lines):
            return cells
    except (ValueError, OverflowError):
        pass
    raise InputError('its rows cannot be told apart. Look for an unmatched quotation mark (").')


def _without_short_rows(cells: pd.DataFrame, width: int) -> pd.DataFrame:
    """Deal with rows that lack a number: spaces do not show which column it is missing from."""
    typical = cells.iloc[:HEAD, :width].map(lambda c: is_number(c) or (c == c and is_blank(c)))
    needed = max(np.flatnonzero(typical.mean() > 0.5), default=0)
    short = cells.iloc[:, needed].isna()
    if short.any() and width > 3:
        raise InputError(
            f"row {short.idxmax()} has fewer than the {width} columns of the other rows. "
            "Write * for each missing value."
        )
    return cells


def _refuse_long_rows(cells: pd.DataFrame, width: int, separator: str) -> None:
    beyond = cells.iloc[:, width - 1 :].dropna()
    for row, last, extra in beyond.itertuples():
        # Text beyond the last column is a note in the margin.
        if is_number(last) and is_number(extra):
            cause = "a decimal comma" if separator == "," else "a space inside a number or name"
            raise InputError(
                f"row {row} has more than the table's {width} columns. "
                f"Look there for {cause}, or for a missing heading."
            )
