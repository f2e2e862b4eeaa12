"""Read a layer's files, from instruments or tables, as one set of readings."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from rasterio.crs import CRS

from geokarst._core.crs import parse_crs
from geokarst._core.errors import InputError, about
from geokarst._core.limits import MAX_CLASSES, MAX_STATIONS
from geokarst._core.readings import Readings, noted, with_facts
from geokarst._core.units import same_units
from geokarst.survey.readers.instruments import instrument_of
from geokarst.survey.readers.paths import Names, matching_files
from geokarst.survey.readers.positions import named_apart, positioned, read_positions
from geokarst.survey.readers.selection import matching
from geokarst.survey.readers.table_readings import Keys, given_crs, table_readings
from geokarst.survey.readers.tabular.tables import Table, read_table

LAYOUT_KEYS = ("sheet", "separator", "decimal", "header_row")
PEG_KEYS = ("x", "y", "height", "station")
"""The columns that a table of positions can have."""
COLUMN_KEYS = (*PEG_KEYS, "time", "line", "error", "per")


def read_readings(
    path: Names,
    *,
    positions: str | os.PathLike[str] | None = None,
    crs: str | int | CRS | None = None,
    classes: bool = False,
    **keys: Any,
) -> Readings:
    r"""Read an instrument's files or station tables, one row a reading, with nothing corrected.

    Parameters
    ----------
    path
        A file, a pattern such as ``"day*.txt"``, or a list of them.
    positions
        A table of station, x, y and height, which is joined by the stations' names.
    crs
        For coordinates that carry none.
    classes
        The readings are classes. Names become codes, and are kept in ``attrs["class_names"]``.
    keys
        A recipe's keys for a table: ``value``, ``x``, ``y``, ``station``, ``line``, ``time``,
        ``height``, ``error``, ``per``, ``where``, ``sheet``, ``separator``, ``decimal`` and
        ``header_row``.

    Returns
    -------
    pandas.DataFrame
        ``x``, ``y`` and ``value``, and ``time``, ``station``, ``line``, ``height`` and ``error``
        where the files have them. Its ``attrs`` hold the ``crs`` and the ``units``.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "sp.csv")
    ...     _ = path.write_text("x,y,sp\n0,0,1.5\n10,0,2.5\n0,10,3.5")
    ...     read_readings(path)[["x", "y", "value"]].to_numpy().tolist()
    [[0.0, 0.0, 1.5], [10.0, 0.0, 2.5], [0.0, 10.0, 3.5]]
    """
    from geokarst._core.schema import parse
    from geokarst.survey.readers.table_keys import TableKeys

    keys = dict(parse(TableKeys, keys))
    with about(str(path)) if isinstance(path, str | os.PathLike) else nullcontext():
        paths = matching_files(path, Path())
    pegs = Path(positions).expanduser() if positions else None
    readings = readings_of(paths, keys, positions=pegs, classes=classes)
    return given_crs(readings, readings.attrs.get("crs") or (parse_crs(crs) if crs else None))


def readings_of(
    paths: Sequence[Path],
    keys: Keys,
    *,
    positions: Path | None = None,
    base: str | None = None,
    hint: str | None = None,
    classes: bool = False,
    kind: str | None = None,
    tables: Callable[..., Table] = read_table,
) -> Readings:
    """Do the work of :func:`read_readings`, but leave the CRS as the files have it."""
    where = keys.get("where") or {}
    layout = {name: keys[name] for name in LAYOUT_KEYS if keys.get(name) is not None}

    def read(path: Path, *, required: bool) -> Readings | None:
        with about(path.name):
            if instrument := instrument_of(path):
                part = instrument.read(path, value=keys.get("value"), hint=hint)
                part = part[matching(part, where, required=required)]
                return part if len(part) else None
        table = tables(path, **layout)
        with about(path.name):
            if where:
                chosen = table.cells[matching(table.cells, where, required=required)]
                if chosen.empty:
                    return None
                table = replace(table, cells=chosen)
            # Beside positions, the column of heights is one of theirs.
            own = {**keys, "height": None} if positions else keys
            return table_readings(
                table, own, hint=hint, classes=classes, placed=not positions, kind=kind
            )

    if positions and len(paths) > 1:
        # A pattern such as *.csv takes in the positions, whose heights are no readings.
        paths = [path for path in paths if path.resolve() != positions.resolve()]
    parts: list[Readings] = []
    for path in paths:
        if (part := read(path, required=path == paths[-1] and not parts)) is not None:
            parts.append(part.assign(file=path.name))
        if sum(map(len, parts)) > MAX_STATIONS:
            raise InputError(f"its files hold over {MAX_STATIONS:,} readings. Thin or split them.")
    if all(part.attrs.get("instrument") for part in parts):
        _refuse_columns(keys, parts[0].attrs["instrument"], has_positions=bool(positions))
    readings = _coded(_joined(parts))
    if positions:
        table = tables(positions)
        with about(positions.name):
            pegs = read_positions(table, keys)
        readings = positioned(readings, pegs, base)
    return named_apart(readings) if readings["x"].notna().any() else readings


def _refuse_columns(keys: Keys, instrument: str, *, has_positions: bool) -> None:
    """Refuse a key that names a column, where the instrument's format has settled it."""
    for key in COLUMN_KEYS:
        if keys.get(key) is not None and not (has_positions and key in PEG_KEYS):
            other = ", or give positions, a table with that column" if key in PEG_KEYS else ""
            raise InputError(
                f"it is a {instrument} file, whose columns are fixed, so {key!r} does not apply. "
                f"Remove it{other}."
            )


def _joined(parts: list[Readings]) -> Readings:
    """Return several files' readings as one table, if they are of one kind."""
    first, *others = parts
    if not others:
        return first.reset_index(drop=True)
    facts: dict[str, Any] = {}
    for part in parts:
        if difference := _difference(facts, part):
            raise InputError(
                f"{first['file'].iloc[0]} and {part['file'].iloc[0]} differ in their "
                f"{difference}. Make them two layers, or convert one."
            )
        facts = part.attrs | {key: fact for key, fact in facts.items() if fact}
    facts["dummies"] = dict(sum((Counter(part.attrs.get("dummies")) for part in parts), Counter()))
    facts["notes"] = [
        f"{part['file'].iloc[0]}: {note}" for part in parts for note in part.attrs.get("notes", ())
    ]
    readings = pd.concat(_on_days_of_their_own(parts), ignore_index=True)
    for name in {"station", "line", "rejected"} & set(readings.columns):
        readings[name] = readings[name].fillna("")
    readings.attrs = facts
    if "time" not in readings:
        return readings
    # An instrument that was not cleared dumps the earlier days again.
    same_reading = [name for name in ("time", "station", "x", "y", "value") if name in readings]
    again = readings.duplicated(same_reading) & ~readings.duplicated([*same_reading, "file"])
    if again.any():
        readings = noted(readings[~again], f"readings that stand in two files: {again.sum():,}.")
    return readings.reset_index(drop=True)


def _difference(facts: dict[str, Any], part: Readings) -> str:
    """Return what keeps a file from being joined to earlier ones with these ``attrs``, if any."""
    for fact in ("units", "method", "crs", "length_unit", "gravimeter"):
        ours = facts.get(fact)
        theirs = part.attrs.get(fact)
        if ours and theirs:
            differs = not same_units(ours, theirs) if fact == "units" else ours != theirs
        else:
            # Units may be left unsaid, but no CRS means a local grid.
            is_telling = fact in ("crs", "gravimeter") and facts and part["x"].notna().any()
            differs = is_telling and ours != theirs
        if differs:
            name = "instrument" if fact == "gravimeter" else fact.replace("_", " ")
            return f"{name} ({ours or 'none'}, {theirs or 'none'})"
    return ""


def _on_days_of_their_own(parts: list[Readings]) -> list[Readings]:
    """Move each file whose clock has no dates to days that no other file has."""
    moved = []
    days = pd.Timedelta(0)
    for part in parts:
        if "time" in part and part["time"].max().year == 1970:
            part = part.assign(time=part["time"] + days)
            days = part["time"].max().ceil("D") - pd.Timestamp(0) + pd.Timedelta(days=1)
        moved.append(part)
    return moved


def _coded(readings: Readings) -> Readings:
    """Give classes that are names their codes, in the order of the alphabet."""
    if pd.api.types.is_numeric_dtype(readings["value"]):
        return readings
    names = readings["value"].astype(str)
    spellings = names.groupby(names.str.casefold()).min()
    if len(spellings) > MAX_CLASSES:
        raise InputError(f"it has over {MAX_CLASSES} different names, too many for classes.")
    codes = spellings.index.get_indexer(names.str.casefold()).astype(float)
    return with_facts(readings.assign(value=codes), class_names=tuple(spellings))
