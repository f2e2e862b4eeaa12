"""Tell a register of caves, boreholes or other places from a table of readings.

``about`` is always the topics of the file's name, and ``names`` its columns of numbers.
"""

import re

import numpy as np

from geokarst._core.methods import words_of
from geokarst.survey.drafting.topics import CAVE, LABELS, MEASURED, OTHER, Topics, method_in, topics
from geokarst.survey.drafting.values import is_clustered
from geokarst.survey.readers.tabular.names import role, split_units
from geokarst.survey.readers.tabular.tables import Table

FEWEST_STATIONS = 20
_OF_A_PLACE = {
    *("z", "depth", "length", "width", "diameter", "area", "volume", "development", "size"),
    *("cadastre", "cadastral", "register", "explored", "discovered", "tonnage", "grade"),
}
"""Columns that a register of caves or other finds has."""


def holds_boreholes(table: Table, about: Topics, names: list[str]) -> bool:
    """Return whether a table gives the results of drilling."""
    # Only a table with words in it can hold results, which spares the others an import.
    if not ("holes" in about or descriptions(table)) or (names and about & MEASURED):
        return False
    from geokarst.survey.labels.boreholes import is_boreholes
    from geokarst.survey.labels.results import lists_holes

    is_drilled = "holes" in about or lists_holes(table) or not about & LABELS
    return is_drilled and is_boreholes(table) and not topics_of_rows(table) & {"entrance"}


def lists_places(
    table: Table, about: Topics, names: list[str], x: np.ndarray, y: np.ndarray
) -> bool:
    """Return whether a table is a register of places, although it has columns of numbers."""
    if about & MEASURED:
        return False
    has_readings = any(topics(name) & (MEASURED - {"dem", "terrain"}) for name in names)
    if about & (LABELS | OTHER | {"mask"}):
        return "entrance" in about or not has_readings or is_clustered(x, y)
    if any(method_in(topics(name), split_units(name)[1]) for name in names):
        return False
    if not has_readings and topics_of_rows(table):
        return True
    if has_readings or not is_clustered(x, y):
        return False
    describing = [name for name in names if _OF_A_PLACE & set(words_of(name))]
    only_heights = all("dem" in topics(name) for name in names)
    return bool(x.size < FEWEST_STATIONS or only_heights or describing or _has_names(table))


def descriptions(table: Table) -> dict[str, list[str]]:
    """Return the first cells of each column that holds words."""
    samples = {name: list(map(str, table.sample(name)[:50])) for name in table.columns[:100]}
    return {
        name: cells
        for name, cells in samples.items()
        if any(re.search(r"[^\W\d_]{2}", cell) for cell in cells)
    }


def _has_names(table: Table) -> bool:
    """Return whether the rows are called by words, as finds are, and not like stations."""

    def is_called(cell: str) -> bool:
        return any(len(word) > 2 and role(word) is None for word in words_of(cell))

    return any(
        words_of(name)[-1:] in (["name"], ["nom"], ["nombre"], ["nome"])
        and all(map(is_called, cells))
        for name, cells in descriptions(table).items()
    )


def topics_of_rows(table: Table) -> Topics:
    """Return "entrance" if half of the rows are called a cave, a shaft or the like."""
    for cells in descriptions(table).values():
        kinds = [topics(cell) for cell in cells]
        are_caves = 2 * sum(bool(kind & CAVE - {"label"}) for kind in kinds) >= len(cells)
        if are_caves and not any("no_cave" in kind for kind in kinds):
            return frozenset({"entrance"})
    return frozenset()
