"""Read a station table from a text file, a spreadsheet or a layer of points."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.crs import CRS

from geokarst._core.errors import InputError, about, listed
from geokarst.survey.readers.paths import require_file
from geokarst.survey.readers.tabular import names, numerals
from geokarst.survey.readers.tabular.delimited import FORMATS, LINE, SPACES, split_table
from geokarst.survey.readers.tabular.layout import HEAD, is_figure
from geokarst.survey.readers.tabular.sheets import read_sheets, split_sheet
from geokarst.survey.readers.text import read_text, start_of

TEXT = {".csv", ".tsv", ".tab", ".txt", ".xyz", ".dat", ".asc", ".prn"}
SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
GEOMETRY = ("geometry x", "geometry y")
"""The columns that hold the positions of points from a vector file."""

# ESRI, Surfer, GRASS, GXF and ZMap grids borrow the extensions of text tables.
_GRID_HEADER = re.compile(r"(?im)^\s*(ncols\s|DSAA\s|north:\s.*\s+south:|#POINTS\s*$|@.*,\s*GRID)")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}
_SUMMARY = re.compile(r"(?i)(totals?|sum|summe|mean|average|mittelwert|min|max|median|count):?")


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of cells.

    Attributes
    ----------
    cells
        Numbers and text, indexed by the file's own row numbers.
    format
        The kind of file, in a word or two.
    crs
        That of a vector file.
    decimal, customary_decimal
        The decimal mark that the table's numbers prove, and the one usual in its kind of file.
    is_decimal_stated
        Whether the user gave the decimal mark.
    """

    cells: pd.DataFrame
    format: str
    crs: CRS | None = None
    decimal: str | None = None
    customary_decimal: str | None = "."
    is_decimal_stated: bool = False
    _samples: dict[str, list[object]] = field(default_factory=dict, init=False, repr=False)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def numbers(self, column: str) -> np.ndarray:
        """Return a column as floats, with NaN for blanks. Text is an error that names its row."""
        values = numerals.parse(
            self.cells[column], self.decimal, self.customary_decimal, stated=self.is_decimal_stated
        )
        # Adding zero makes −0.0 and 0.0 one number.
        return values + 0.0

    def text(self, column: str) -> np.ndarray:
        """Return a column as text without outer spaces. Blanks are empty, and 1.0 is "1"."""
        codes, cells = pd.factorize(self.cells[column])
        # The last text is for the code −1, which empty cells have.
        return np.array([*map(numerals.as_text, cells.tolist()), ""], object)[codes]

    def sample(self, column: str) -> list[object]:
        """Return the first cells of a column that are not blank."""
        if column not in self._samples:
            cells = self.cells[column].dropna()
            if cells.dtype.kind in "fiu":
                self._samples[column] = cells.head(HEAD).tolist()
            else:
                head = cells[~cells.isin(numerals.BLANKS)].head(HEAD).tolist()
                self._samples[column] = [cell for cell in head if not numerals.is_blank(cell)]
        return self._samples[column]


def is_table(path: str | Path) -> bool:
    """Return whether the file is a spreadsheet or a text table, and not a grid in disguise."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in TEXT:
        return suffix in SPREADSHEETS
    is_envi = suffix == ".dat" and path.with_suffix(".hdr").exists()
    return not (is_envi or _GRID_HEADER.search(start_of(path)[:16_384]))


def read_table(
    path: str | Path,
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Table:
    """Read a text table, a spreadsheet, or the points of a vector file.

    Parameters
    ----------
    path
        The file. Any that is neither a spreadsheet nor a vector file is read as text.
    sheet
        A spreadsheet's sheet, by name or by number from 1. Needed only if several hold stations.
    separator
        What parts the cells of a text table: one character, or "tab", "space", "comma" or
        "semicolon". Like the next two, it is needed only where the file is ambiguous.
    decimal
        The decimal mark, "." or ",". The other one then parts thousands.
    header_row
        The row of the headings, counted from 1 at the top of the file; 0 if there are none.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in SPREADSHEETS:
        raise InputError(f"{path.name}: only spreadsheets have sheets. Remove 'sheet'.")
    if suffix not in TEXT | SPREADSHEETS:
        from geokarst.survey.readers.vectors import is_vector

        if is_vector(path):
            return _points(path)
    with about(path.name):
        require_file(path)
        if suffix in SPREADSHEETS:
            if separator is not None:
                raise InputError("only text tables have a separator. Remove 'separator'.")
            _check(decimal, header_row)
            return _table_of_stations(sheet_tables(path, sheet, decimal, header_row))
        text = read_text(path)
        return text_table(text, separator=separator, decimal=decimal, header_row=header_row)


def text_table(
    text: str,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Table:
    """Return the table in a text. The options are those of :func:`read_table`.

    Examples
    --------
    >>> text_table("x;y\\n360,000;2,540,100", decimal=".").numbers("x").tolist()
    [360000.0]
    """
    _check(decimal, header_row)
    if separator is not None:
        separator = _SEPARATORS.get(separator.strip().lower(), separator)
        if not re.fullmatch(r"[\t ,;|:/&~^$@]", separator):
            raise InputError(f'separator {separator!r} is not known. Write ",", ";" or "tab".')
    cells, separator, marks = split_table(text, separator, decimal, header_row)
    kind = (
        "Geosoft XYZ"
        if separator == SPACES and cells.columns[-1] == LINE
        else FORMATS.get(separator, "CSV")
    )
    return _table(
        _without_summary(cells), kind, marks, "," if separator == ";" else ".", stated=bool(decimal)
    )


def _check(decimal: str | None, header_row: int | None) -> None:
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal is "." or ",", not {decimal!r}.')
    if header_row is not None and header_row < 0:
        raise InputError(f"header_row counts from 1, with 0 for none. It cannot be {header_row}.")


def _table(
    cells: pd.DataFrame, kind: str, marks: set[str], customary: str, *, stated: bool
) -> Table:
    """Return a table with what is known of its decimal mark. If it uses both, neither is usual."""
    decimal = min(marks) if len(marks) == 1 else None
    usual = customary if len(marks) < 2 else None
    return Table(cells, kind, None, decimal, usual, stated)


def sheet_tables(
    path: Path,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> dict[str, Table]:
    """Return the table on each of a workbook's sheets that has one and is not hidden."""
    sheets = read_sheets(path, sheet)
    tables = {}
    for name, rows in sheets.items():
        try:
            cells, marks = split_sheet(rows, decimal, header_row)
        except InputError:
            # A cover page or a sheet of notes.
            if len(sheets) == 1:
                raise
            continue
        cells = _without_summary(cells).infer_objects()
        tables[name] = _table(cells, path.suffix[1:].upper(), marks, ".", stated=bool(decimal))
    if not tables:
        raise _unclear_sheet("none", list(sheets))
    return tables


def _unclear_sheet(count: int | str, choices: list[str]) -> InputError:
    return InputError(
        f"{count} of its sheets hold stations. Set 'sheet' to one of {listed(choices, 40)}."
    )


def _table_of_stations(tables: dict[str, Table]) -> Table:
    placed = [name for name, table in tables.items() if names.has_coordinates(table.columns)]
    # A cover page may hold a date or two.
    filled = [name for name, table in tables.items() if _has_two_figures(table)]
    choices = placed or filled or list(tables)
    if len(choices) > 1:
        raise _unclear_sheet(len(choices), choices)
    return tables[choices[0]]


def _has_two_figures(table: Table) -> bool:
    return sum(any(map(is_figure, table.sample(column))) for column in table.columns) >= 2


def _without_summary(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop closing rows of totals or averages, which would pass for stations."""
    while len(cells) and _SUMMARY.fullmatch(numerals.tidy(next(iter(cells.iloc[-1].dropna()), ""))):
        cells = cells.iloc[:-1]
    return cells


def _points(path: Path) -> Table:
    import shapely

    from geokarst.survey.readers.vectors import read_features

    features = read_features(path, attributes=True)
    kinds = shapely.get_type_id(features.geometries)
    points = np.isin(kinds, [shapely.GeometryType.POINT, shapely.GeometryType.MULTIPOINT])
    if not points.any() or features.attributes is None:
        raise InputError(f"{path.name}: it holds lines or polygons, and stations must be points.")
    xy, feature = shapely.get_coordinates(features.geometries[points], return_index=True)
    rows = np.flatnonzero(points)[feature]
    cells = features.attributes.iloc[rows].set_axis(rows + 1)
    cells = cells.assign(**dict(zip(GEOMETRY, xy.T, strict=True)))
    return Table(cells, f"{path.suffix[1:].upper()} points", features.crs)
