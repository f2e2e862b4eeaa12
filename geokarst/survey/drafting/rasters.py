"""Take stock of grid files: their bands, and the tiles that make one layer."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geokarst._core.errors import InputError
from geokarst._core.limits import MAX_LAYERS
from geokarst.survey.drafting.records import Candidate, Inventory, Shapes
from geokarst.survey.drafting.topics import (
    LABELS,
    MEASURED,
    Topics,
    method_in,
    stem_without_numbers,
    topics,
)
from geokarst.survey.drafting.values import Values
from geokarst.survey.readers import formats, grids, mosaic

MOST_OVERLAP = 0.25
"""Of a tile. Grids that share more are different surveys of the same ground."""


def add_grid(found: Inventory, file: str, about: Topics) -> None:
    """Add a grid's bands or, if it only says yes or no, the ground that it marks."""
    path = found.folder / file
    bands = formats.band_names(path)
    if len(bands) > MAX_LAYERS:
        raise InputError(f"it has {len(bands)} bands. Name the ones that you need.")
    candidates = []
    for number, band in enumerate(bands, 1):
        raster = formats.open_raster(path, number)
        keys: dict[str, Any] = {}
        if len(bands) > 1:
            keys["band"] = number if band.isdecimal() or bands.count(band) > 1 else band
        part = band if len(bands) > 1 else ""
        own = topics(part) or about or topics(band)
        values = Values.of_raster(raster)
        candidates.append(Candidate([file], keys, part, own, raster, values, method_in(own)))
    are_bytes = all(candidate.values and candidate.values.are_bytes for candidate in candidates)
    if bands == ["1", "2", "3"] and are_bytes and not about & MEASURED:
        raise InputError("it looks like a colour picture, not measurements.")
    if len(bands) == 1 and values.are_flags and (about & LABELS or "classes" not in about):
        footprint = grids.footprint(raster)
        found.shapes.append(Shapes(file, about, 2, footprint.crs, footprint.bounds))
    else:
        found.candidates += candidates


def sets_of_tiles(found: Inventory, subjects: Mapping[str, Topics]) -> Iterator[list[str]]:
    """Yield each set of like-named grids in one folder that lie side by side."""
    alike = defaultdict(list)
    for file, about in subjects.items():
        path = Path(file)
        is_grid = path.suffix.lower() == ".xyz" or formats.is_grid(found.folder / file)
        if is_grid and not about & (LABELS | {"spare", "picture", "result", "mask"}):
            alike[path.parent, path.suffix.lower(), about].append(file)
    for (*_, about), files in alike.items():
        # The letters in the names of a DEM's tiles vary too, as in SK12NE and SK13SW.
        if about <= {"dem", "model"} and _are_tiles(found.paths(files)):
            yield files
            continue
        series = defaultdict(list)
        for file in files:
            series[stem_without_numbers(file)].append(file)
        yield from (tiles for tiles in series.values() if _are_tiles(found.paths(tiles)))


def add_tiles(found: Inventory, files: list[str], about: Topics) -> None:
    """Add a set of tiles as one layer."""
    raster = mosaic.open_mosaic(found.paths(files), classes="classes" in about)
    tiles = Candidate(files, {}, "", about, raster, Values.of_raster(raster), method_in(about))
    tiles.guesses.append(f"these {len(files)} tiles are one layer.")
    found.candidates.append(tiles)


def _are_tiles(paths: list[Path]) -> bool:
    with suppress(InputError):
        if len(paths) < 2 or not mosaic.are_tiles(paths):
            return False
        if not formats.is_grid(paths[0]):
            return True
        if len(formats.band_names(paths[0])) > 1:
            return False
        footprints = [grids.footprint(formats.open_raster(path, lazily=True)) for path in paths]
        if len({(grid.crs, f"{grid.dx:.4g}") for grid in footprints}) > 1:
            return False
        boxes = shapely.box(*np.array([grid.bounds for grid in footprints]).T)
        areas = shapely.area(boxes)
        # Tiles may have gaps between them, but not like the grids of separate sites.
        if not 1 / 20 < areas.sum() / shapely.box(*shapely.total_bounds(boxes)).area < 4:
            return False
        one, other = shapely.STRtree(boxes).query(boxes)
        shared = shapely.area(shapely.intersection(boxes[one], boxes[other]))
        return not (shared > MOST_OVERLAP * areas[one])[one != other].any()
    return False
