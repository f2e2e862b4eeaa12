"""Split a text table into cells: CSV, TSV, columns parted by spaces, and Geosoft line files."""

import csv
import re
import warnings
from collections import Counter
from io import BytesIO
from itertools import pairwise, zip_longest

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError
from geokarst._core.methods import words_of
from geokarst.survey.readers.tabular import names
from geokarst.survey.readers.tabular.layout import HEAD, column_names, find_layout, is_figure
from geokarst.survey.readers.tabular.numerals import BLANKS, decimal_marks, is_doubtful, is_number
from geokarst.survey.readers.text import logged_rows

SPACES = " "
LINE = "Line"
"""The column that takes the names of a Geosoft file's lines."""
LONGEST_ROW = 20_000
FORMATS = {"\t": "TSV", ";": "CSV", "|": "CSV", ",": "CSV", SPACES: "XYZ"}

# A spreadsheet's error values and station numbers such as #12 also start with a hash.
_COMMENT = r"#(?![A-Z/0]+[!?]|N/A|NV\b|\d{1,4}[;\t,])|[/%!]|```"
_LINE_MARKER = r"(?i:line|tie|trend|base|test|random|special)\s+[\w.:-]+"
_ASIDE = re.compile(
    rf'\s*+(?:{_COMMENT}|(?P<marker>{_LINE_MARKER})[\s,;]*$|[\s,;|"=_+-]*+$|sep=.$)'
)
_NUMBER_CELL = r"[\s,;|][-+]?\d[\d.]*(?:[\s,;|]|$)"
_HASHED_ROW = re.compile(rf"\s*#\w.*?{_NUMBER_CELL}")
_QUOTED = re.compile(r'(?<![^\n\t ,;|])"(?:[^"]|"")*+"')
_WORD = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^()\[\]]*[)\]])?)')


def split_table(
    text: str, separator: str | None, decimal: str | None, header_row: int | None
) -> tuple[pd.DataFrame, str, set[str]]:
    """Return the cells by row number, what parts them, and the decimal marks that they prove.

    Whichever of ``separator``, ``decimal`` and ``header_row`` is None is found from the text.
    """
    lines = _lines(text)
    unsure = (row for row, line in enumerate(lines) if not line[:1].isdigit())
    asides = {row: match for row in unsure if (match := _ASIDE.match(lines[row]))}
    is_row = np.ones(len(lines), bool)
    is_row[list(asides)] = False
    hashed = [row for row in asides if row >= (header_row or 0) and _HASHED_ROW.match(lines[row])]
    if hashed and not any(re.search(_NUMBER_CELL, lines[row]) for row in np.flatnonzero(is_row)):
        # No other row has readings, so every station has a name such as #A1.
        is_row[hashed] = True
    if header_row:
        if header_row > len(lines) or not lines[header_row - 1].strip():
            raise InputError(f"row {header_row} is empty. Set header_row to that of the headings.")
        lines[header_row - 1] = _bare(lines[header_row - 1])
        is_row[:header_row] = np.arange(header_row) == header_row - 1
    first = [lines[row] for row in np.flatnonzero(is_row)[:HEAD]]
    separator = separator or _separator(first)
    markers = {row: match["marker"] for row, match in asides.items() if match["marker"]}
    if separator.isspace() and first and len(_cells(first[-1], separator)) == 2:
        # In a list of stations and readings, "Base 12.5" is a row like the others.
        is_row[[row for row in markers if row >= (header_row or 0)]] = True
        markers = {}
    rows = np.flatnonzero(is_row)
    head = [_cells(lines[row], separator) for row in rows[:HEAD]]
    layout = find_layout(head, header_row)
    body = head[layout.start :]
    if not body:
        raise InputError("it has no rows of readings below its header.")
    above = lines[: rows[layout.start]]
    width = Counter(map(len, body)).most_common(1)[0][0]
    headings = layout.headings
    if header_row is None:
        headings = _headings(headings, above, separator, width, max(map(len, body)))
    columns = column_names(headings, len(headings) or width)
    if names.role(columns[0]) in {"label", "line"} or not is_figure(body[0][0]):
        _refuse_hashed_rows({row: lines[row] for row in hashed if not is_row[row]}, body, separator)

    # Files joined end to end repeat their header.
    repeated = set(above)
    _refuse_other_order(
        {row: lines[row] for row in asides if row > len(above)}, headings, separator
    )
    below = rows[layout.start :].tolist()
    rows = np.array([row for row in below if lines[row] not in repeated], int)
    readings = [lines[row] for row in rows.tolist()]
    body += [_cells(line, separator) for line in readings[HEAD :: len(readings) // HEAD + 1]]
    marks = {decimal} if decimal else decimal_marks({cell for row in body for cell in row})
    cells = _read(readings, separator, columns, marks, body)
    cells.index = pd.Index(rows + 1)
    if separator == SPACES:
        _refuse_short_rows(cells, len(columns))
    _refuse_long_rows(cells, len(columns), separator)
    cells = cells.iloc[:, :-1].set_axis(columns, axis="columns")
    if markers and min(markers) < len(above) and "line" not in map(names.role, columns):
        line = np.searchsorted(list(markers), rows) - 1
        cells[LINE] = np.array(list(markers.values()), object)[line]
    return cells, separator, marks


def _lines(text: str) -> list[str]:
    text = logged_rows(text)
    lines = (_QUOTED.sub(_on_one_line, text) if '"' in text else text).split("\n")
    if len(longest := max(lines, key=len)) > LONGEST_ROW:
        raise InputError(
            f"row {lines.index(longest) + 1} is over {LONGEST_ROW:,} characters long, the limit. "
            "Check that this is a station table, and keep only the columns that you need."
        )
    return lines


def _bare(header: str) -> str:
    """Return a header without the signs that make it a comment."""
    return re.sub(r"(?i)^\s*([#/%!]+(?![,;|])\s*)?((columns|fields)\s*:)?", "", header)


def _on_one_line(quoted: re.Match[str]) -> str:
    if re.search(r"\d[\t ,;|]+[-\d.]+[\t ,;|]+[-\d]", quoted[0].partition("\n")[2]):
        row = quoted.string.count("\n", 0, quoted.start()) + 1
        raise InputError(f'row {row} opens a quotation mark (") and does not close it. Remove it.')
    return quoted[0].replace("\n", " ")


def _cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return [quoted or word for quoted, word in _WORD.findall(line)]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str]) -> str:
    """Return what parts the cells. Commas and spaces come last: they occur inside numbers too."""
    headers = [line for line in lines if not re.search(r"\d", line)]
    lines = [line for line in lines if re.search(r"\d", line)][-50:]
    split = {separator: [_cells(line, separator) for line in lines] for separator in FORMATS}
    alike = {way: max(Counter(map(len, split[way])).values(), default=0) for way in split}
    # Tabs that only line up the columns come in varying numbers.
    lined_up = alike[SPACES] > alike["\t"]
    for separator in ";|" if lined_up else "\t;|":
        # A list of named stations has one column of numbers, and a header to show for it.
        least = 1 if any(separator in header.strip() for header in headers) else 2
        rows = (row for row in split[separator] if len(row) > 1)
        if 2 * sum(sum(map(is_figure, row)) >= least for row in rows) >= len(lines):
            return separator

    def count(separator: str) -> int:
        cells = (cell.strip() for row in split[separator] for cell in row)
        return sum(is_number(cell) and " " not in cell and cell[-1] != "," for cell in cells)

    # Dates and angles hold spaces of their own.
    headings = [row for row in (_cells(header, ",") for header in headers) if len(row) > 1]
    widths = {len(row) for row in headings if any(map(names.role, row))}
    fitting = sum(len(row) in widths and any(map(is_figure, row)) for row in split[","])
    if 2 * fitting > len(lines):
        return ","
    return max(",", SPACES, key=count)


def _headings(
    found: list[str], above: list[str], separator: str, width: int, widest: int
) -> list[str]:
    """Return the headings that fit rows of ``width`` cells, or none if there is no header."""
    fits = width <= len(found) <= widest if separator == SPACES else width <= len(found)
    if names.has_coordinates(found) and (fits or separator != SPACES):
        return found
    # The header may be a comment, or not be parted like the rows below it.
    for line in reversed(above):
        bare = _bare(line).strip()
        ways = [_cells(bare, way) for way in FORMATS] + [re.split(r"\s{2,}|\t", bare)]
        for cells in ways:
            if len(cells) == width and any(map(names.has_coordinates, pairwise(cells))):
                return [cell.strip() for cell in cells]
    if fits:
        return found
    if width == 3 and len(found) > 3 and names.has_coordinates(found[:2]):
        return [*found[:2], " ".join(found[2:])]
    for line in above:
        # Taking the columns for x, y and value could go against what the file says.
        roles = [names.role(word) for word in words_of(line[:200])]
        axes = [role in names.NORTHWARD for role in roles if role in names.AXES]
        if len(set(axes)) == 2 and (axes[0] or names.has_coordinates(found)):
            raise InputError(
                f"its header, {line.strip()[:60]!r}, does not match its {width} columns. "
                "Give each column one name, without spaces."
            )
    return []


def _read(
    lines: list[str], separator: str, headings: list[str], marks: set[str], sample: list[list[str]]
) -> pd.DataFrame:
    """Return the cells, with one more column for whatever lies beyond the last."""
    columns = range(len(headings) + 1)
    # Where commas part the cells, a point needs no proof.
    decimal = min(marks) if len(marks) == 1 and separator != "," else None
    if separator == "," and marks != {","}:
        decimal = "."
    by_column = zip(headings, zip_longest(*sample, fillvalue=""), strict=False)
    as_text = {str(index): object for index, column in enumerate(by_column) if _needs_text(*column)}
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
                decimal=decimal or ".",
                dtype=as_text if decimal else object,
                keep_default_na=False,
                na_values=[""] if separator == SPACES else list(BLANKS),
            )
        if len(cells) == len(lines):
            return cells
    except (ValueError, OverflowError):
        pass
    raise InputError('its rows cannot be told apart. Look for an unmatched quotation mark (").')


def _needs_text(heading: str, sample: tuple[str, ...]) -> bool:
    """Return whether a column would lose its meaning as numbers: 1E2 can be a station's name."""
    if names.role(heading) in {"label", "line"}:
        return any(re.fullmatch(r"\d+[eE]\d+", cell) for cell in sample)
    # West of Greenwich, "-0" degrees is all that gives the minutes their sign.
    is_signed_zero = "-0" in sample and names.role(heading) in {"longitude", "latitude"}
    return is_signed_zero or is_doubtful(set(sample))


def _refuse_hashed_rows(comments: dict[int, str], body: list[list[str]], separator: str) -> None:
    """Refuse a comment that may as well be the row of a station whose name starts with a hash."""
    typical = body[len(body) // 2]
    numeric = [column for column, cell in enumerate(typical) if column and is_figure(cell)]
    for row, comment in comments.items():
        cells = _cells(comment, separator)
        figures = sum(is_figure(cells[column]) for column in numeric if column < len(cells))
        if 2 * figures > len(numeric):
            raise InputError(
                f"row {row + 1} may be a comment, or station {cells[0].strip()[:40]!r}. To keep "
                "it, remove the # or quote the name; to leave it out, put a space after the #."
            )


def _refuse_other_order(comments: dict[int, str], headings: list[str], separator: str) -> None:
    """Refuse a later header that has the same columns in another order."""
    for row, comment in comments.items():
        cells = [cell.strip() for cell in _cells(_bare(comment), separator)]
        if cells != headings and sorted(cells) == sorted(headings):
            raise InputError(
                f"row {row + 1} puts the columns in another order. Split the file there, and give "
                "both parts as the layer's path."
            )


def _refuse_short_rows(cells: pd.DataFrame, width: int) -> None:
    """Spaces do not show which number a row lacks. Of three, it is no station whichever it is."""
    typical = cells.iloc[:HEAD, :width].map(lambda cell: is_number(cell) or cell == "*")
    needed = max(np.flatnonzero(typical.mean() > 0.5), default=0)
    short = cells.iloc[:, needed].isna()
    if short.any() and width > 3:
        raise InputError(
            f"row {short.idxmax()} has fewer than the {width} columns of the other rows. "
            "Write * for each missing value."
        )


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
