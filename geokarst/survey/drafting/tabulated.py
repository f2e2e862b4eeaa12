"""Take stock of tables: which list places, and which of the others' columns are readings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from geokarst._core.errors import InputError
from geokarst.survey.drafting import headings, registers
from geokarst.survey.drafting.records import Candidate, Inventory, Shapes
from geokarst.survey.drafting.topics import (
    GEOPHYSICS,
    LABELS,
    MEASURED,
    OTHER,
    Topics,
    method_in,
    topics,
)
from geokarst.survey.readers.table_readings import table_readings
from geokarst.survey.readers.tabular import columns, details
from geokarst.survey.readers.tabular.layout import is_unnamed
from geokarst.survey.readers.tabular.names import AXES, role, split_units
from geokarst.survey.readers.tabular.numerals import is_number
from geokarst.survey.readers.tabular.tables import Table, sheet_tables

CHANNELS = 16
"""So many columns that differ only by a number are one spectrum or trace."""


def add_tables(found: Inventory, file: str, about: Topics) -> None:
    """Add a table, or each of a workbook's sheets."""
    path = found.folder / file
    try:
        table = found.read_table(path)
    except InputError:
        sheets = dict(_sheets(path)) if not about & LABELS or about & MEASURED else {}
        if not sheets:
            raise
        for sheet, table in sheets.items():
            problem = f"labels cannot name a sheet. Save {sheet!r} as a file of its own."
            shapes = Shapes(file, topics(sheet) or about, problem=problem)
            _add_placed(found, table, {"sheet": sheet}, shapes)
        return
    has_axes = {role(column) for column in table.columns} & AXES - {"e", "n"}
    if has_axes or not details.find_column(table, "station") or _is_one_line(table):
        _add_placed(found, table, {}, Shapes(file, about))
        found.placing[file] = table
    elif (about & MEASURED or not about & {"codes", "document"}) and (
        names := columns.value_columns(table)
    ):
        _add_columns(found, table, names, {}, file, about, placed=False)
    else:
        raise InputError("it has no coordinates, and no readings at named stations.")


def _is_one_line(table: Table) -> bool:
    with suppress(InputError):
        axes = columns.find_axes(table)
        return axes.y is not None or role(axes.x) == "distance"
    return False


def _sheets(path: Path) -> Iterator[tuple[str, Table]]:
    """Yield the sheets that hold stations, if the file is a workbook."""
    with suppress(InputError):
        for sheet, table in sheet_tables(path).items():
            with suppress(InputError):
                columns.find_axes(table)
                yield sheet, table


def _add_placed(found: Inventory, table: Table, keys: dict[str, Any], shapes: Shapes) -> None:
    """Add a table's columns as readings or, if it only lists places, the table as ``shapes``."""
    axes = columns.find_axes(table)
    x, y, shapes.crs = columns.coordinates(table)
    shapes.bounds = x.min(), y.min(), x.max(), y.max()
    names = [name for name in columns.value_columns(table) if name not in (axes.x, axes.y)]
    is_survey = any(topics(name) & GEOPHYSICS for name in names) and not shapes.topics & LABELS
    if not is_survey and registers.holds_boreholes(table, shapes.topics, names):
        shapes.topics = shapes.topics - LABELS - MEASURED | {"holes"}
    elif names and not registers.lists_places(table, shapes.topics, names, x, y):
        _add_columns(found, table, names, keys, shapes.file, shapes.topics, placed=True)
        return
    elif not shapes.topics & (LABELS | OTHER):
        shapes.topics |= registers.topics_of_rows(table)
    found.shapes.append(shapes)


def _add_columns(
    found: Inventory,
    table: Table,
    names: list[str],
    keys: dict[str, Any],
    file: str,
    about: Topics,
    *,
    placed: bool,
) -> None:
    has_several = len(names) > 1 or "housekeeping" in map(role, table.columns)
    for channels in _spectra(names):
        names = [name for name in names if name not in channels]
        found.unused[f"{file} ({channels[0]} to {channels[-1]})"] = (
            f"its {len(channels)} columns are one spectrum. Add a column for each window to map."
        )
    names = names + _class_columns(table)
    reasons = headings.reasons_to_leave_out(table, names, about)
    kept = [name for name in names if name not in reasons]
    for name in names:
        own = _topics_of_column(name, about, is_alone=kept == [name], is_only=len(names) == 1)
        column = _short_name(table, name) if has_several or len(names) > 1 else ""
        part = f"{keys.get('sheet', '')} {column}".strip()
        candidate = Candidate([file], {**keys, "value": name}, part, own)
        found.candidates.append(candidate)
        if name in reasons:
            candidate.left_out = reasons[name]
            continue
        candidate.method = method_in(own, split_units(name)[1])
        is_count = own & {"counts", "gamma"} and headings.is_raw_count(table, name)
        if is_count and (per := details.find_column(table, "per")):
            candidate.keys["per"] = per
            candidate.guesses.append(
                f"{per!r} is the counting time, which the counts are divided by."
            )
        try:
            readings = table_readings(
                table, candidate.keys, classes="classes" in own, placed=placed
            )
            candidate.hold(readings)
        except InputError as error:
            candidate.left_out = str(error)


def _short_name(table: Table, name: str) -> str:
    """Return what a column adds to its layer's name. Units count where only they tell."""
    if is_unnamed(name):
        return str(table.columns.index(name) + 1)
    bare = split_units(name)[0]
    return name if topics(name) and not topics(bare) and "_" in name else bare


def _topics_of_column(name: str, about: Topics, *, is_alone: bool, is_only: bool) -> Topics:
    """Return what a column is about, by its own heading and by its file's name."""
    bare, units = split_units(name)
    own = topics(bare) | (topics(units or "") & GEOPHYSICS)
    if not is_only and bare.casefold() == "z":
        return frozenset({"dem"})
    if method_in(own):
        inherited = about & (LABELS | {"reduced"}) if is_only else set()
        return own | (about - MEASURED - LABELS) | inherited
    if is_only and about & MEASURED and not own & LABELS:
        return about | own - {"dem"}
    if own & (LABELS | {"dem", "classes", "terrain"}):
        return own
    return own | about - LABELS - (set() if is_alone else {"dem"})


def _spectra(names: list[str]) -> list[list[str]]:
    series = defaultdict(list)
    for name in names:
        series[re.sub(r"\d+([.,]\d+)?", "0", name)].append(name)
    return [channels for channels in series.values() if len(channels) >= CHANNELS]


def _class_columns(table: Table) -> list[str]:
    """Return the columns of words that say which rock, soil or cover each station is on."""
    return [
        name
        for name, cells in registers.descriptions(table).items()
        if topics(name) == {"classes"} and not any(map(is_number, cells))
    ]
