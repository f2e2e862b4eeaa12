"""The derived layers that suit a survey: terrain from a DEM, and reductions of VLF and SP."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from geokarst._core.grid import Grid
from geokarst._core.limits import MAX_REACH
from geokarst.survey.drafting.records import Candidate

RADII = (10.0, 30.0, 100.0, 300.0)
"""In metres: a shaft, a doline, a large doline or a bench, and a valley side."""


class Proposal(NamedTuple):
    """A derived layer. One that needs the user's knowledge is only offered, in comments."""

    name: str
    keys: dict[str, Any]
    note: str = ""
    offered: bool = False


def terrain(dem: Candidate, site: Grid) -> Iterator[Proposal]:
    """Yield the terrain layers, at the scales that both the cells and the site can hold."""
    assert dem.grid is not None
    own = dem.grid
    cell = max(*own.spacing, *site.spacing)
    side = min(site.shape[1] * site.spacing[0], site.shape[0] * site.spacing[1])
    largest = min(side / 4, (MAX_REACH - 2) * min(own.spacing))
    radii = [radius for radius in RADII if 2 * cell <= radius <= largest]
    if not radii and round(3 * cell, 3) <= largest:
        radii = [round(3 * cell, 3)]

    def layer(derive: str, radius: float | None = None) -> Proposal:
        keys = {"derive": derive, "from": dem.name} | ({"radius": radius} if radius else {})
        return Proposal(f"{derive}_{radius:g}m".replace(".", "_") if radius else derive, keys)

    yield layer("slope")
    yield layer("roughness")
    for radius in radii:
        yield layer("slope", radius)
        yield layer("relative_height", radius)
    yield layer("depression_depth")


def reductions(layers: list[Candidate], dem: Candidate | None) -> Iterator[Proposal]:
    """Yield the usual reductions of the VLF and self-potential layers, as offers."""
    raw = [layer for layer in layers if "reduced" not in layer.topics]
    for name in (layer.name for layer in raw if "bearing" in layer.offers):
        yield Proposal(
            f"{name}_fraser",
            {"derive": "fraser", "from": name, "bearing": 90},
            "Raw VLF crosses zero above a conductor, and this filter makes that a peak. Set "
            "bearing to the direction walked, in degrees from north, and add use = false to "
            f"{name}.",
            offered=True,
        )
        yield Proposal(
            f"{name}_current",
            {"derive": "karous_hjelt", "from": name, "bearing": 90, "depth": 20},
            "Or the current density at a depth in metres.",
            offered=True,
        )
    potentials = [layer.name for layer in raw if layer.method == "self_potential"]
    for name in potentials if dem else ():
        yield Proposal(
            f"{name}_corrected",
            {"derive": "topographic_correction", "from": [name, dem and dem.name]},
            f"Self-potential follows the hillside. This takes that out of {name}.",
            offered=True,
        )
    if len(potentials) == 2:
        yield Proposal(
            "sp_change",
            {"derive": "difference", "from": potentials[::-1]},
            "The first survey minus the second: infiltration changes with the season.",
            offered=True,
        )
