"""Inverted resistivity sections, as Res2DInv exports them, read as a slice at some depth."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError, about, listed
from geokarst._core.methods import words_of
from geokarst._core.readings import Readings, with_facts
from geokarst._core.units import FOOT
from geokarst.survey.readers.tabular import columns, details, names, tables
from geokarst.survey.readers.text import read_text, start_of

STRETCH = 1.4
"""A line's length on the map may differ from its chainage by this factor, for slope and GPS."""

_HEADING = re.compile(r"(?im)^\s*/\s*X\s+Depth\s+Resistivity\b.*\n")
_COUNT = re.compile(r"(?i)Number of blocks is\s+(\d+)")
_NAMES_FILE = {"file", "filename", "section", "line", "profile"}
_NAMES_CHAINAGE = {"chainage", "distance", "dist", "station", "position", "offset"}


def is_section(path: Path) -> bool:
    """Return whether a file is a model that Res2DInv saved in its XYZ format."""
    return bool(_HEADING.search(start_of(path)[:4096]))


def read_blocks(path: Path) -> pd.DataFrame:
    """Return a section's blocks: ``chainage`` and ``depth`` of each centre, and ``resistivity``."""
    text = read_text(path)
    if not (heading := _HEADING.search(text)):
        raise InputError("this is not a Res2DInv section. Export the model in its XYZ format.")
    # Other tables follow, each under its own comments.
    body = re.split(r"(?m)^\s*/", text[heading.end() :], maxsplit=1)[0]
    rows = [line.replace(",", ".").split() for line in body.splitlines() if line.strip()]
    promised = _COUNT.search(text, endpos=heading.start())
    is_whole = not promised or int(promised[1]) == len(rows)
    if not (rows and is_whole and len({len(row) for row in rows}) == 1 and len(rows[0]) >= 3):
        raise InputError("its table of blocks is cut short or damaged. Export it again.")
    blocks = pd.DataFrame([row[:3] for row in rows], columns=["chainage", "depth", "resistivity"])
    numbers = blocks.apply(pd.to_numeric, errors="coerce")
    is_wrong = ~np.isfinite(numbers).all(axis=1) | (numbers["resistivity"] <= 0)
    if is_wrong.any():
        raise InputError(
            f"block {is_wrong.argmax() + 1} reads {' '.join(blocks[is_wrong].iloc[0])!r}, and "
            "should be a chainage, a depth and a resistivity above zero. Invert it again."
        )
    return numbers.assign(depth=numbers["depth"].abs())


def depth_range(path: Path) -> tuple[float, float]:
    """Return a slice to start from: below the soil, and above the poorly resolved base."""
    depths = np.unique(read_blocks(path)["depth"])
    top = depths[len(depths) // 3]
    base = depths[len(depths) * 5 // 6]
    return float(np.floor(top)), float(np.ceil(base))


def placed_by(paths: Sequence[Path], positions: Path) -> list[Path]:
    """Return the sections that a table names, or none if it is not a table of their positions."""
    try:
        pegs = _read_positions(positions)
    except InputError:
        return []
    return [path for path in paths if len(_rows_naming(path, pegs, positions))]


def read_sections(
    paths: Sequence[Path], positions: Path | None, depth: Sequence[float] | None
) -> Readings:
    """Return a depth slice through some sections, as readings along their lines.

    Parameters
    ----------
    paths
        One Res2DInv XYZ file for each line.
    positions
        A table of ``file``, ``chainage``, ``x`` and ``y``, with two or more rows for each file.
        A line runs straight from one row to the next.
    depth
        The top and the base of the slice, in metres below the ground.

    Returns
    -------
    pandas.DataFrame
        One row for each column of blocks. Its ``value`` is the geometric mean, in Ω·m, of the
        blocks that are centred in the slice.
    """
    if positions is None or depth is None:
        raise InputError(
            "it is an inverted section, so it needs depth = [TOP, BASE] in metres, and "
            'positions = "FILE": a table of file, chainage, x and y.'
        )
    if len(depth) != 2 or not 0 <= depth[0] < depth[1]:
        raise InputError("write depth = [TOP, BASE] in metres below the ground, as in [4, 10].")
    pegs = _read_positions(positions)
    lines = []
    for path in paths:
        with about(path.name):
            chainage, values = _slice(read_blocks(path), *depth)
            x, y = _placed(chainage, _pegs_of(path, pegs, positions))
        lines.append(
            pd.DataFrame({"x": x, "y": y, "value": values, "line": path.stem, "file": path.name})
        )
    return with_facts(
        pd.concat(lines, ignore_index=True),
        crs=pegs.attrs["crs"],
        length_unit=pegs.attrs["length_unit"],
        units="Ω·m",
        method="resistivity",
        format=f"Res2DInv, {depth[0]:g} to {depth[1]:g} m",
    )


def _slice(blocks: pd.DataFrame, top: float, base: float) -> tuple[np.ndarray, np.ndarray]:
    chosen = blocks[blocks["depth"].between(top, base)].sort_values("chainage")
    if chosen.empty:
        depths = listed([f"{depth:g}" for depth in np.unique(blocks["depth"])], 30, quoted=False)
        raise InputError(
            f"no block is centred from {top:g} to {base:g} m. Widen depth: its blocks lie at "
            f"{depths} m."
        )
    chainage = np.unique(chosen["chainage"])
    # Deeper blocks may be wider, so each layer is read at the chainages of the others too.
    logarithms = [
        np.interp(chainage, layer["chainage"], np.log(layer["resistivity"]), np.nan, np.nan)
        for _, layer in chosen.groupby("depth")
    ]
    return chainage, np.exp(np.nanmean(logarithms, axis=0))


def _read_positions(path: Path) -> pd.DataFrame:
    table = tables.read_table(path)

    def column(choices: set[str], what: str) -> str:
        said = {name: set(words_of(names.split_units(name)[0])) for name in table.columns}
        found = [name for name in said if what in said[name]]
        found = found or [name for name in said if said[name] & choices]
        if len(found) != 1:
            raise InputError(f"it needs one column called {what}, beside file, chainage, x and y.")
        return found[0]

    with about(path.name):
        file = column(_NAMES_FILE, "file")
        chainage = column(_NAMES_CHAINAGE, "chainage")
        axes = columns.find_axes(table)
        x, y, crs = axes.read(table)
        pegs = pd.DataFrame({"file": table.text(file), "x": x, "y": y}, table.cells.index)
        pegs["chainage"] = details.metres(table, chainage)
        if (is_blank := pegs.isna().any(axis=1) | (pegs["file"] == "")).any():
            raise InputError(f"row {pegs.index[is_blank][0]} is not complete. Fill it in.")
    return with_facts(pegs, crs=crs, length_unit=axes.unit)


def _rows_naming(path: Path, pegs: pd.DataFrame, positions: Path) -> pd.DataFrame:
    """Return the rows that name a section: by its path, or else by its name or stem alone."""
    written = {name: PureWindowsPath(name) for name in pegs["file"].unique()}
    whole = path.resolve()
    own = [
        name
        for name, file in written.items()
        if (positions.parent / file.as_posix()).resolve() == whole
    ]
    spellings = {path.name.casefold(), path.stem.casefold()}
    own = own or [name for name, file in written.items() if file.name.casefold() in spellings]
    return pegs[pegs["file"].isin(own)].drop_duplicates(["chainage", "x", "y"])


def _pegs_of(path: Path, pegs: pd.DataFrame, positions: Path) -> pd.DataFrame:
    rows = _rows_naming(path, pegs, positions)
    if len(rows) < 2:
        raise InputError(f"{positions.name} needs two or more rows for it, and has {len(rows)}.")
    if (twice := rows["chainage"].duplicated()).any():
        chainage = rows["chainage"][twice].iloc[0]
        raise InputError(f"{positions.name} gives two places for its chainage {chainage:g}.")
    return rows.sort_values("chainage")


def _placed(chainage: np.ndarray, pegs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    along = pegs["chainage"].to_numpy()
    places = (pegs["x"] + 1j * pegs["y"]).to_numpy()
    length = along[-1] - along[0]
    if chainage[0] < along[0] - 0.1 * length or chainage[-1] > along[-1] + 0.1 * length:
        raise InputError(
            f"its blocks run from {chainage[0]:g} to {chainage[-1]:g}, but its positions only "
            f"from {along[0]:g} to {along[-1]:g}. Add the line's ends."
        )
    mapped = np.abs(np.diff(places)).sum()
    # The map's unit is not settled yet, so metres, feet and degrees must all pass.
    fits = any(1 / STRETCH < mapped * unit / length < STRETCH for unit in (1, FOOT))
    if not (fits or 0 < mapped < length / 10_000):
        raise InputError(
            f"its positions are {length:g} apart by chainage, but {mapped:.4g} on the map. "
            "Check them."
        )
    stretch = np.clip(np.searchsorted(along, chainage) - 1, 0, along.size - 2)
    placed = (
        places[stretch] + (chainage - along[stretch]) * (np.diff(places) / np.diff(along))[stretch]
    )
    return placed.real, placed.imag
