"""Keep the rows of a table that a recipe's ``where`` asks for."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError, listed
from geokarst._core.readings import station_names
from geokarst.survey.readers.tabular.columns import lookup
from geokarst.survey.readers.tabular.tables import Table

Cell = bool | int | float | str
Where = Mapping[str, Cell | Sequence[Cell]]


def matching(cells: pd.DataFrame, where: Where, *, required: bool = True) -> np.ndarray:
    """Return which rows have, in each named column, the value or one of the values given.

    Letter case, padding and the spelling of a number make no difference. If ``required``, it is
    an error that no row has.

    Examples
    --------
    >>> cells = pd.DataFrame({"Quality": ["Good ", "bad", "good"], "Line": ["1", "1", "2,0"]})
    >>> matching(cells, {"quality": "good", "line": [2, 3]}).tolist()
    [False, False, True]
    """
    kept = np.ones(len(cells), bool)
    for name, wanted in where.items():
        column = name if name in cells else lookup(Table(cells, ""), name)
        options = pd.Series([wanted] if isinstance(wanted, Cell) else wanted, dtype=object)
        kept &= station_names(cells[column]).isin(station_names(options)).to_numpy()
        if required and not kept.any():
            held = listed(cells[column].dropna().astype(str).unique().tolist())
            raise InputError(f"where: no row has {wanted!r} in {column!r}. It holds {held}.")
    return kept
