"""Look into each file of a folder, and sort out readings, outlines and the rest."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import shapely

from geokarst._core.errors import InputError
from geokarst._core.files import RECORD
from geokarst._core.limits import MAX_LAYERS
from geokarst.survey.drafting import fieldwork, rasters, tabulated
from geokarst.survey.drafting.records import Inventory, Shapes, reason_of
from geokarst.survey.drafting.topics import LABELS, MEASURED, OTHER, Topics, topics
from geokarst.survey.readers import caves, formats, sections, vectors
from geokarst.survey.readers.instruments import EXPORTS, instrument_of
from geokarst.survey.readers.tabular import tables

MOST_FILES = 5000
_DISCARDS = OTHER | {"spare", "picture", "result", "modelled", "model"}
_TELLING = MEASURED | LABELS | {"mask", "classes", "holes", "lineament"}


def take_inventory(folder: Path) -> Inventory:
    """Read the files in ``folder`` and below it. One that cannot be read stops nothing."""
    found = Inventory(folder)
    subjects = _subjects(folder)
    for tiles in rasters.sets_of_tiles(found, subjects):
        with suppress(InputError):
            rasters.add_tiles(found, tiles, subjects[tiles[0]])
            for file in tiles:
                del subjects[file]
    for file, about in subjects.items():
        try:
            _add(found, file, about)
        except InputError as error:
            if about & LABELS and not about & (MEASURED | {"result", "picture"}):
                found.shapes.append(Shapes(file, about, problem=reason_of(error, file)))
            elif about & MEASURED or not about & {"codes", "document"}:
                found.unused[file] = reason_of(error, file)
    fieldwork.add_sections(found)
    fieldwork.find_positions(found)
    fieldwork.join_days(found)
    if len(found.layers) > MAX_LAYERS:
        raise InputError(f"it holds over {MAX_LAYERS} layers. Move some out of the folder.")
    return found


def _subjects(folder: Path) -> dict[str, Topics]:
    """Return the files worth opening, each with what its name or its folder says of it."""
    paths = list(islice(_walk(folder), MOST_FILES + 1))
    if len(paths) > MOST_FILES:
        raise InputError(f"it holds over {MOST_FILES:,} files. Give the survey its own folder.")
    gridded = set(filter(formats.is_grid, paths))
    attached = set[Path]()
    for path in sorted(gridded):
        # A header and its data file may each name the other.
        if path.resolve() not in attached:
            attached |= set(formats.companions(path))
    readable = (path for path in paths if path in gridded or _is_readable(path))
    named = {path: topics(path.stem) for path in readable if path.resolve() not in attached}
    # What every file's name says, as in "Old River", is the name of the site.
    names = [own for own in named.values() if own != {"document"}]
    site = _DISCARDS.intersection(*names) if len(names) > 1 else set()
    subjects = {}
    for path, own in named.items():
        file = path.relative_to(folder)
        above = topics(str(file.parent))
        inherited = above & {"spare", "modelled", "model"} if own & _TELLING else above
        subjects[file.as_posix()] = own - site | inherited
    return subjects


def _walk(folder: Path) -> Iterator[Path]:
    """Yield the visible files, without geokarst's results or the folders of other surveys."""
    results = set[Path]()
    for place, folders, files in os.walk(folder):
        here = Path(place)
        with suppress(OSError, ValueError, TypeError, KeyError):
            record = json.loads((here / RECORD).read_bytes())
            if "geokarst" in record["versions"]:
                results |= {here / name for name in [RECORD, *record["files"]]}
        if here != folder and ("survey.toml" in files or here / RECORD in results):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        paths = (here / name for name in sorted(files) if not name.startswith((".", "~$")))
        # A link to nowhere is kept, so that it is reported.
        present = (path for path in paths if path.is_file() or not path.exists())
        yield from (path for path in present if path not in results)


def _is_readable(path: Path) -> bool:
    kinds = (vectors.is_vector, tables.is_table, caves.is_cave_survey, instrument_of)
    return path.suffix.lower() in EXPORTS or any(is_kind(path) for is_kind in kinds)


def _add(found: Inventory, file: str, about: Topics) -> None:
    path = found.folder / file
    if re.search(r"^~|[\\\ud800-\udfff]", file):
        raise InputError("a recipe cannot spell this name. Rename the file.")
    if "spare" in about:
        raise InputError("its name suggests an old copy.")
    if about & {"result", "picture"}:
        raise InputError("its name suggests a picture or a result, not measurements.")
    if formats.is_grid(path):
        rasters.add_grid(found, file, about)
    elif caves.is_cave_survey(path):
        _add_cave_survey(found, file, about)
    elif vectors.is_vector(path):
        _add_vector(found, file, about)
    elif instrument := instrument_of(path):
        fieldwork.add_dump(found, file, instrument)
    elif sections.is_section(path):
        found.sections.append(file)
    else:
        tabulated.add_tables(found, file, about)


def _add_cave_survey(found: Inventory, file: str, about: Topics) -> None:
    legs = caves.read_cave_survey(found.folder / file)
    shapes = Shapes(file, about - MEASURED | {"cave"}, 1, legs.crs, legs.bounds)
    # A local grid starts there too, so the cave would seem to lie on it.
    if not legs.crs and not shapely.get_coordinates(legs.geometries).any(axis=1).all():
        shapes.problem = (
            "it starts at 0, 0, as a survey with no fixed station does. Place it with "
            "pegs = [[x, y, map x, map y], ...] for two or more of its points."
        )
    found.shapes.append(shapes)


def _add_vector(found: Inventory, file: str, about: Topics) -> None:
    features = vectors.read_features(found.folder / file)
    dimensions = int(shapely.get_dimensions(features.geometries).max())
    if dimensions == 0:
        tabulated.add_tables(found, file, about)
    else:
        found.shapes.append(Shapes(file, about, dimensions, features.crs, features.bounds))
