"""Take the cells from a spreadsheet's sheets."""

import re
import warnings
from pathlib import Path

import pandas as pd

from geokarst._core.errors import InputError, suggest
from geokarst.survey.readers.tabular import numerals
from geokarst.survey.readers.tabular.layout import HEAD, column_names, find_layout


def read_sheets(path: Path, sheet: str | int | None) -> dict[str, list[list]]:
    """Return the rows of the chosen sheet, or of all that are not hidden."""
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        # Given a stream, calamine goes by the content and not by the extension.
        with path.open("rb") as file, warnings.catch_warnings():
            # It warns of a new default for merged cells, which makes no difference here.
            warnings.simplefilter("ignore", DeprecationWarning)
            book = load_workbook(file)
            visible = SheetVisibleEnum.Visible
            shown = [listed.name for listed in book.sheets_metadata if listed.visible == visible]
            wanted = shown if sheet is None else [_sheet_name(sheet, book.sheet_names)]
            return {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in wanted
            }
    except (CalamineError, OSError) as error:
        raise InputError(f"it cannot be read as a spreadsheet ({error}). Save it again.") from None


def split_sheet(
    rows: list[list], decimal: str | None, header_row: int | None
) -> tuple[pd.DataFrame, set[str]]:
    """Return a sheet's cells by row number, and the decimal marks that its typed text proves."""
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)
    cells = cells.where(cells != "").dropna(how="all")
    if header_row and header_row not in cells.index:
        raise InputError(f"row {header_row} is empty. Set header_row to that of the headings.")
    cells = cells.loc[header_row or 1 :]
    head = cells.head(HEAD).to_numpy(na_value="").tolist()
    layout = find_layout(head, header_row)
    # A spreadsheet holds the heading 2024 as 2024.0.
    headings = [re.sub(r"^(\d+)\.0\b", r"\1", heading) for heading in layout.headings]
    cells = cells.iloc[layout.start :]
    cells = cells.set_axis(column_names(headings, cells.shape[1]), axis="columns")
    typed = (cell for row in head[layout.start :] for cell in row)
    marks = {decimal} if decimal else numerals.decimal_marks(typed)
    return cells, marks


def _sheet_name(sheet: str | int, known: list[str]) -> str:
    by_name = {name.strip().casefold(): name for name in known}
    by_number = {str(number): name for number, name in enumerate(known, 1)}
    options = by_name | by_number if isinstance(sheet, int) else by_number | by_name
    if name := options.get(str(sheet).strip().casefold()):
        return name
    raise InputError(f"it has no sheet {sheet!r}. {suggest(str(sheet), known)}")
