"""From a recipe's ``[labels]`` to all that is known of the ground beforehand."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from geokarst._core.crs import parse_crs
from geokarst._core.errors import about, listed
from geokarst._core.grid import Grid
from geokarst._core.tiling import tiles
from geokarst.survey.audit import Audit
from geokarst.survey.labels.boreholes import label_holes, read_boreholes
from geokarst.survey.labels.outlines import Outline, combine, count_cells, open_outline, outline_of
from geokarst.survey.labels.passages import Ground
from geokarst.survey.labels.results import Wording
from geokarst.survey.pegs import Pegs
from geokarst.survey.readers.paths import with_sidecars
from geokarst.survey.recipe.labels import LabelsSection

if TYPE_CHECKING:
    from geokarst.survey.site import Site


@dataclass(frozen=True)
class Known:
    """What is known of a site's ground.

    Attributes
    ----------
    cave, no_cave
        The mapped outlines, with the void and the sound holes. None where there is nothing.
    labels
        1 for cave, 0 for no cave, NaN for unlabelled. None without any cave.
    boreholes
        As :func:`.read_boreholes` gives them, with the column ``label``: 1, 0 or NaN.
    notes, files
        For the audit.
    """

    cave: Outline | None
    no_cave: Outline | None
    labels: xr.DataArray | None
    boreholes: pd.DataFrame | None
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        """The number of cells under "cave" and "no_cave"."""
        outlines = {"cave": self.cave, "no_cave": self.no_cave}
        return {key: outline.count for key, outline in outlines.items() if outline}


def read_known(
    section: LabelsSection,
    locate: Callable[[str], Path],
    grid: Grid,
    *,
    crs: Any = None,
    pegs: Pegs | None = None,
    ground: Ground | None = None,
) -> Known:
    """Read the files of ``[labels]``, and raise one InputError with every problem in them.

    Parameters
    ----------
    locate
        Finds a file that the recipe names.
    crs, pegs
        The recipe's, for a section that has none of its own.
    ground
        Gives the elevation layer in metres, north-up and in the grid's CRS, or None.
    """
    audit = Audit()
    stated = section.crs or crs
    crs = parse_crs(stated) if stated else grid.crs
    if section.pegs:
        with about("labels"):
            pegs = Pegs.of(section.pegs, crs)
    wording = Wording(section.result, section.void, section.sound, section.neither)
    common: dict[str, Any] = {"crs": crs, "pegs": pegs, "x": section.x, "y": section.y}

    def find(file: str) -> Path:
        with about(file):
            path = locate(file)
        audit.files += with_sidecars(path)
        return path

    def read_outline(key: str, **options: Any) -> Outline | None:
        if (file := getattr(section, key)) is None:
            return None
        with audit.attempt(f"labels.{key}"):
            # Beside boreholes, a stated column of results is one of theirs.
            is_theirs = section.boreholes and section.result
            own = replace(wording, column=None) if is_theirs else wording
            outline = open_outline(find(file), grid, wording=own, **common, **options)
            audit.notes += [f"{file}: {note}" for note in outline.notes]
            if outline.off_grid:
                audit.notes.append(f"{file}: features off the grid: {outline.off_grid:,}.")
            return outline
        return None

    cave = read_outline(
        "cave",
        purpose="cave",
        where=section.where,
        buffer=section.buffer,
        ground=ground and cache(ground),
        max_depth=section.max_depth,
    )
    no_cave = read_outline("no_cave", purpose="no_cave", where=section.no_cave_where)
    holes = None
    if section.boreholes:
        with audit.attempt("labels.boreholes"):
            wording = replace(wording, column=section.result or None)
            holes = read_boreholes(find(section.boreholes), grid, wording=wording, **common)
            depths = cave.depths if cave else None
            roofs = np.empty(0) if depths is None else depths["roof_m"].to_numpy()
            holes, notes = label_holes(holes, roofs, section.max_depth)
            is_off = ~shapely.intersects_xy(shapely.box(*grid.bounds), holes["x"], holes["y"])
            if is_off.any():
                notes.append(f"holes off the grid: {listed(holes['name'][is_off].tolist())}.")
            audit.notes += [f"{section.boreholes}: {note}" for note in notes]
    audit.raise_problems()
    known = _with_holes(cave, no_cave, holes, grid, section.buffer)
    return replace(known, notes=audit.notes, files=audit.files)


def without_holes(site: "Site", left_out: np.ndarray) -> "Site":
    """Return a site as it would be had some of its holes, chosen by a mask, not been drilled."""
    assert site.boreholes is not None

    def as_mapped(outline: Outline | None) -> Outline | None:
        return outline.mapped if outline and outline.holes else outline

    buffer = site.cave.buffer if site.cave else 0.0
    holes = site.boreholes[~left_out]
    known = _with_holes(as_mapped(site.cave), as_mapped(site.no_cave), holes, site.grid, buffer)
    return replace(
        site, cave=known.cave, no_cave=known.no_cave, labels=known.labels, boreholes=known.boreholes
    )


def _with_holes(
    cave: Outline | None,
    no_cave: Outline | None,
    holes: pd.DataFrame | None,
    grid: Grid,
    buffer: float,
) -> Known:
    if holes is not None:
        cave = _joined(cave, holes[holes["label"] == 1], grid, buffer)
        no_cave = _joined(no_cave, holes[holes["label"] == 0], grid, 0.0)
    return Known(cave, no_cave, combine(cave, no_cave) if cave else None, holes)


def _joined(
    mapped: Outline | None, holes: pd.DataFrame, grid: Grid, buffer: float
) -> Outline | None:
    points = shapely.points(holes[["x", "y"]].to_numpy())
    drilled = outline_of(points, grid, buffer)
    if not drilled.count:
        return mapped
    if mapped is None:
        return replace(drilled, holes=len(holes))
    cells = tiles.apply(np.maximum, mapped.cells, drilled.cells)
    shapes = None if mapped.geometries is None else np.concatenate([mapped.geometries, points])
    return replace(
        mapped,
        source=cells,
        geometries=shapes,
        count=count_cells(cells),
        holes=len(holes),
        mapped=mapped,
    )
