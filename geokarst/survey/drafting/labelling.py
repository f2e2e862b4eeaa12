"""Decide which files are the known cave, the sound ground, the boreholes and the study area.

A model trained on the wrong file gives a plausible, wrong map. So a file is chosen only on the
evidence of its name, and never as a stand-in for a likelier one that cannot be used.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from rasterio.crs import CRS

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst.survey.drafting.records import Inventory, Shapes, reason_of
from geokarst.survey.drafting.topics import CAVE, MEASURED, OTHER

MOST_CAVE = 0.5
"""An outline that takes more of the grid than this is that of the site."""
LEAST_MASK = 0.2
"""One that takes less may be the cave's, or ground to keep out of."""


@dataclass
class Choice:
    """The file for one key of the recipe, if there is a clear one, and what to say about it."""

    file: str | None = None
    others: list[str] = field(default_factory=list)
    guess: str = ""


def choose_outlines(
    found: Inventory, grid: Grid, crs: CRS | None, *, has_fields: bool
) -> dict[str, Choice]:
    """Return the choices for ``mask`` and the keys of ``[labels]``; list the rest as unused."""
    shares = {shapes: _share(found, shapes, grid, crs) for shapes in found.shapes}
    groups: dict[str, list[Shapes]] = defaultdict(list)
    for shapes, share in shares.items():
        groups[_purpose(shapes, share)].append(shapes)
    unnamed = [shapes.file for shapes in groups[""] if not shapes.problem]

    def rank(shapes: Shapes) -> tuple[bool, int, bool, bool]:
        # Geophysics senses the passages below; the terrain shows only where they reach it.
        entrances = "entrance" in shapes.topics or (shapes.dimensions == 0 and not shapes.problem)
        named = bool(shapes.topics & {"cave", "entrance"})
        return "spare" in shapes.topics, shapes.file.count("/"), not named, entrances == has_fields

    choices = {}
    for key in ("cave", "no_cave", "boreholes", "mask"):
        criteria = 4 if key == "cave" else 2
        ranks = {shapes: rank(shapes)[:criteria] for shapes in groups[key]}
        best = [shapes for shapes in ranks if ranks[shapes] == min(ranks.values())]
        choices[key] = _choice(best, [shapes for shapes in ranks if shapes not in best])
    if not groups["cave"]:
        choices["cave"] = Choice(None, unnamed, "no file is named as a cave.")
        if len(unnamed) == 1 and choices["no_cave"].file:
            reason = f"it is the only counterpart to {choices['no_cave'].file}."
            choices["cave"] = Choice(unnamed[0], guess=f"{unnamed[0]}, since {reason}")
    offered = {file for choice in choices.values() for file in (choice.file, *choice.others)}
    for shapes in found.shapes:
        if shapes.file not in offered:
            found.unused[shapes.file] = shapes.problem or _advice(shapes)
    return choices


def _advice(shapes: Shapes) -> str:
    if re.search(r"(?i)fence|pipe|cable|power|building|exclu", shapes.file):
        return "to blank the readings that it disturbs, make it a layer's exclude."
    return (
        "it marks places, but is not plainly the cave, boreholes or the study area. A layer can "
        'map its classes, or the distance to it with kind = "distance".'
    )


def _share(found: Inventory, shapes: Shapes, grid: Grid, crs: CRS | None) -> float:
    """Return the share of the grid that a file marks, or note why it marks none."""
    from geokarst.survey.labels.boreholes import read_boreholes
    from geokarst.survey.labels.outlines import open_outline

    path = found.folder / shapes.file
    purpose = _purpose(shapes, 0)
    if shapes.problem or purpose == "other":
        return 0.0
    try:
        if purpose == "boreholes":
            read_boreholes(path, grid, crs=crs)
            return 0.0
        if shapes.topics & {"mask", "outline"} and shapes.dimensions == 2:
            # The site's edge may be named after its cave.
            share = open_outline(path, grid, crs=crs).count / grid.size
            if share > MOST_CAVE:
                return share
        marks: Any = purpose or None
        return open_outline(path, grid, crs=crs, purpose=marks).count / grid.size
    except InputError as error:
        shapes.problem = reason_of(error, shapes.file)
        return 0.0


def _purpose(shapes: Shapes, share: float) -> str:
    about = shapes.topics
    is_area = shapes.dimensions == 2
    if "holes" in about and not about & {"planned", "cave", "no_cave"} and shapes.dimensions == 0:
        return "boreholes"
    if about & (MEASURED | OTHER - {"holes"} | {"classes"}):
        return "other"
    if "no_cave" in about:
        return "no_cave"
    if share > MOST_CAVE:
        return "mask" if is_area and about & {"mask", "outline"} else "other"
    if about & CAVE:
        return "cave"
    return "mask" if is_area and "mask" in about and share >= LEAST_MASK else ""


def _choice(best: list[Shapes], rest: list[Shapes]) -> Choice:
    files = [shapes.file for shapes in (*best, *rest)]
    if len(best) > 1:
        return Choice(None, files, "several files could be it. Choose one, or merge them.")
    if best and best[0].problem:
        return Choice(None, files, f"{files[0]} cannot be used: {best[0].problem}")
    if best:
        over = f", rather than {', '.join(files[1:])}" if rest else ""
        return Choice(files[0], files[1:], f"{files[0]}, by its name or contents{over}.")
    return Choice()
