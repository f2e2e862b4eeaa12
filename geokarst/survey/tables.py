"""Read station tables."""

from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.crs import CRS

from geokarst.survey.text import read_text


@dataclass(frozen=True)
class Table:
    """Named columns, indexed by the file's own row numbers."""

    cells: pd.DataFrame
    format: str
    crs: CRS | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def numbers(self, column: str) -> np.ndarray:
        return self.cells[column].to_numpy(float)


def is_table(path: str | Path) -> bool:
    """Return whether the file is a text table or a spreadsheet."""
    return Path(path).suffix.lower() in {".csv", ".tsv", ".txt", ".xyz", ".xlsx", ".xls", ".ods"}


def read_table(path: str | Path, *, sheet: str | int | None = None) -> Table:
    """Read a table."""
    return Table(pd.read_csv(StringIO(read_text(path)), sep=r"[,\s]+", engine="python"), "CSV")
