"""Put a crew's files together: instruments' dumps, their peg lists, and the days of one survey."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pandas as pd
import shapely

from geokarst._core.errors import InputError
from geokarst._core.methods import words_of
from geokarst._core.readings import extent_of
from geokarst.survey.drafting.records import Candidate, Inventory, reason_of
from geokarst.survey.drafting.topics import GEOPHYSICS, LABELS, stem_without_numbers, topics
from geokarst.survey.readers import sections
from geokarst.survey.readers.instruments import Instrument
from geokarst.survey.readers.positions import read_positions
from geokarst.survey.readers.readings import readings_of
from geokarst.survey.readers.tabular import columns, details


def add_dump(found: Inventory, file: str, instrument: Instrument) -> None:
    """Add the channels of an instrument's file that are commonly mapped."""
    path = found.folder / file
    for channel in (channel for channel in instrument.channels(path) if channel.usual):
        about = frozenset({"field", channel.method})
        candidate = Candidate([file], {"value": channel.column}, channel.column, about)
        candidate.hold(instrument.read(path, value=channel.column))
        candidate.method = channel.method
        candidate.name = channel.name
        if channel.bearing is not None:
            candidate.keys["bearing"] = channel.bearing
            candidate.guesses.append(f"its lines were all walked towards {channel.bearing:g}°.")
        found.candidates.append(candidate)


def add_sections(found: Inventory) -> None:
    """Add the resistivity sections as one layer for each table that places them."""
    waiting = {(found.folder / file).resolve(): file for file in found.sections}
    for file in list(found.placing) if waiting else ():
        placed = sections.placed_by(list(waiting), found.folder / file)
        if files := sorted(map(waiting.pop, placed)):
            _set_aside(found, file)
            found.candidates.append(_section_layer(found, files, file))
    for file in waiting.values():
        found.unused[file] = (
            "it is a resistivity section, and no table places it. Add one with the columns file, "
            "chainage, x and y."
        )


def _section_layer(found: Inventory, files: list[str], positions: str) -> Candidate:
    keys = {"positions": positions}
    layer = Candidate(
        files, keys, "", topics("resistivity"), method="resistivity", name="resistivity"
    )
    try:
        top, base = sections.depth_range(found.folder / files[0])
        layer.keys["depth"] = [top, base]
        readings = sections.read_sections(found.paths(files), found.folder / positions, (top, base))
        layer.hold(readings)
        layer.guesses.append(
            f"it is mapped from {top:g} to {base:g} m down. Set the depths of interest."
        )
    except InputError as error:
        layer.left_out = str(error)
    return layer


def find_positions(found: Inventory) -> None:
    """Give the readings that lack places or heights the table that lists their stations."""
    wanting = [candidate for candidate in found.layers if _wants_positions(candidate)]
    lists = _peg_lists(found) if wanting else {}
    for candidate in wanting:
        assert candidate.readings is not None
        ranks = {file: _rank(candidate, file, *lists[file]) for file in lists}
        best = [file for file, rank in ranks.items() if rank and rank == max(ranks.values())]
        for file in (file for file in best if lists[file][1]):
            _set_aside(found, file)
        if best and all(lists[file][0].equals(lists[best[0]][0]) for file in best):
            candidate.keys["positions"] = best[0]
            candidate.guesses.append(f"its stations are those of {best[0]}.")
            _reopen(found, candidate)
            continue
        candidate.offers["positions"] = best[0] if best else "pegs.csv"
        if best:
            candidate.left_out = f"its stations could be those of {' or '.join(best)}. Choose one."
        elif candidate.readings["x"].isna().all():
            candidate.left_out = (
                "its stations have no positions of their own, and no table here lists them. Add "
                "one with the columns station, x, y and height."
            )


def _wants_positions(candidate: Candidate) -> bool:
    readings = candidate.readings
    if readings is None:
        return False
    return bool(readings.attrs.get("gravimeter") or readings["x"].isna().all())


def _peg_lists(found: Inventory) -> dict[str, tuple[pd.DataFrame, bool]]:
    """Return each table's stations, and whether it holds nothing but their places and heights."""
    lists = {}
    for file, table in found.placing.items():
        others = set(columns.value_columns(table)) - {details.find_column(table, "height")}
        is_plain = not any(topics(name) & GEOPHYSICS for name in others) and not (
            others and topics(file) & GEOPHYSICS
        )
        if (is_plain or details.find_column(table, "station")) and not topics(file) & LABELS:
            with suppress(InputError):
                lists[file] = read_positions(table, {}), is_plain
    return lists


def _rank(candidate: Candidate, file: str, pegs: pd.DataFrame, is_plain: bool) -> tuple[float, ...]:
    """Return how well a table suits some readings; nothing if it lacks half of their stations."""
    assert candidate.readings is not None
    stations = set(candidate.readings.get("station", ()))
    known = len(stations.intersection(pegs["station"]))
    needs_heights = candidate.readings.attrs.get("gravimeter") and "height" not in pegs
    if 2 * known <= len(stations) or (needs_heights and candidate.readings["x"].notna().any()):
        return ()
    # Crews number each line's stations alike, so the files' names count before the stations'.
    ours, theirs = (
        set(words_of(str(Path(name).with_suffix("")))) for name in (candidate.file, file)
    )
    return is_plain, not needs_heights, len(ours & theirs), known


def _set_aside(found: Inventory, file: str) -> None:
    """Keep a table of positions from being a layer or labels as well."""
    found.candidates = [candidate for candidate in found.candidates if candidate.file != file]
    found.shapes = [shapes for shapes in found.shapes if shapes.file != file]


def _reopen(found: Inventory, candidate: Candidate) -> None:
    """Read a candidate's files as the recipe will."""
    positions = candidate.keys.get("positions")
    try:
        readings = readings_of(
            found.paths(candidate.files),
            candidate.keys,
            positions=found.folder / positions if positions else None,
            classes="classes" in candidate.topics,
            tables=found.read_table,
        )
        candidate.hold(readings)
    except InputError as error:
        candidate.left_out = reason_of(error, candidate.file)


def join_days(found: Inventory) -> None:
    """Make one layer of the files that continue one survey."""
    series = defaultdict(list)
    for candidate in found.layers:
        if candidate.readings is not None and "depth" not in candidate.keys:
            source = candidate.instrument or stem_without_numbers(candidate.file)
            series[source, candidate.topics, str(candidate.keys)].append(candidate)
    for days in series.values():
        if len(days) < 2 or not _is_one_survey(days):
            continue
        first = days[0]
        files = [day.file for day in days]
        guesses = [f"these {len(files)} files are one survey.", *first.guesses]
        joined = replace(first, files=files, guesses=guesses)
        _reopen(found, joined)
        if not joined.left_out:
            found.candidates[found.candidates.index(first)] = joined
            found.candidates = [other for other in found.candidates if other not in days]


def _is_one_survey(days: list[Candidate]) -> bool:
    """Return whether files share the ground out, unlike two seasons that each cover all of it."""
    first = days[0]
    assert first.readings is not None
    is_mapped = first.readings.attrs.get("crs") or "positions" in first.keys
    if first.instrument and is_mapped:
        return True
    tables = [day.readings for day in days if day.readings is not None]
    places = pd.concat([table[["x", "y"]].dropna().drop_duplicates() for table in tables])
    if places.duplicated().mean() > 0.25:
        return False
    if re.search(r"\b(day|line|profile|part|block)\b", stem_without_numbers(first.file)):
        return True
    extents = [shapely.box(*extent_of(table)) for table in tables]
    pairs = combinations(extents, 2)
    return not any(2 * one.intersection(other).area > one.area for one, other in pairs)
