"""The scan's maps, on the site's grid."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst._core.tiling.scratch import CELLS_IN_MEMORY
from geokarst.scan.detection import Detection
from geokarst.scan.grades import POSSIBLE
from geokarst.scan.layers import Layer
from geokarst.scan.matching import Lattice
from geokarst.scan.sizing import FILLS, detectable_radius
from geokarst.scan.stations import to_local
from geokarst.scan.vetting import Candidate
from geokarst.survey.site import Site

if TYPE_CHECKING:
    import pandas as pd

Field = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the local x of some columns and y of some rows, to the values there."""

LIMIT_DEPTH = 10.0
"""The detection limit is mapped at the searched depth nearest to this."""


def on_grid(field: Field, site: Site, layers: Sequence[str], name: str) -> xr.DataArray:
    """Return a field on the cells where any of some layers was measured."""
    grid = site.grid
    x, y = to_local(grid, grid.x, grid.y)
    variables = [site.survey[layer].variable for layer in layers]

    def compute(window: Window) -> np.ndarray:
        measured = np.isfinite(tiles.read(variables[0], window))
        for variable in variables[1:]:
            if not measured.all():
                measured |= np.isfinite(tiles.read(variable, window))
        return np.where(measured, field(x[window[1]], y[window[0]]), np.nan)

    values = tiles.deferred(compute, grid.shape, np.float32)
    small = grid.size <= CELLS_IN_MEMORY
    return xr.DataArray(
        tiles.load(values) if small else values, site.survey.coords, name=name, dims=("y", "x")
    )


def from_nodes(lattice: Lattice, values: np.ndarray) -> Field:
    return lambda x, y: lattice.sample(values, x, y)


def score_field(
    detection: Detection, candidates: Sequence[Candidate], cell: tuple[float, float]
) -> Field:
    """Return each source's score over its footprint, on what the others leave unexplained.

    A strong anomaly also matches shapes beside it, and those must not pass for cave.
    """
    joint = detection.pursuit.joint
    ceiling = POSSIBLE * detection.threshold
    rest = joint.surface(rest=True)
    knee = 0.6 * ceiling
    excess = np.maximum(rest - knee, 0)
    rest = np.minimum(rest, knee) + excess / np.hypot(1, excess / (ceiling - knee))
    finest = joint.lattices[0]
    slack = np.hypot(*cell) / 2
    footprints = [(candidate.found.body, candidate.score) for candidate in candidates]

    def field(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        scores = finest.sample(rest, x, y)
        for body, score in footprints:
            reach = body.length / 2 + 3 * body.depth + slack
            rows, columns = (
                np.flatnonzero(np.abs(a - b) < reach) for a, b in [(y, body.y), (x, body.x)]
            )
            distance = body.distance(np.stack(np.meshgrid(x[columns], y[rows]), axis=-1))
            # The cell that holds the centre keeps nearly all of the score, however large it is.
            distance = np.maximum(distance - slack, 0.1 * distance)
            footprint = score * np.exp(
                -((distance / body.depth) ** 2) * max(1, np.log(score / ceiling))
            )
            near = np.ix_(rows, columns)
            scores[near] = np.maximum(scores[near], np.where(footprint > 0.01, footprint, -np.inf))
        return scores

    return field


def limits(
    detection: Detection, gravity: Layer, site: Site, density: float
) -> tuple[xr.DataArray, "pd.DataFrame"]:
    """Return the detection limit as a map at one depth, and against depth for each fill."""
    import pandas as pd

    joint = detection.pursuit.joint
    bar = detection.bar
    microgals = gravity.microgals
    matches = joint.matches[gravity.name]
    assert microgals is not None
    depths = np.array([lattice.depth for lattice in joint.lattices])
    typical = np.array([one.typical for one in matches])
    needed = np.array([joint.depths.needed(bar, depth) for depth in depths])
    contrasts = {fill: density - own for fill, own in FILLS.items()}
    table = pd.DataFrame({"depth_m": depths})
    for fill, contrast in contrasts.items():
        radii = detectable_radius(typical * (contrast > 0), needed, microgals, max(contrast, 1))
        table[fill] = np.where(radii < depths, radii, np.nan)
    table.attrs["contrasts"] = contrasts
    wanted = min(LIMIT_DEPTH, np.sqrt(depths[0] * depths[-1]) * 1.3)
    level = int(np.argmin(np.abs(np.log(depths / wanted)) + 10 * table["air"].isna()))
    precision = from_nodes(joint.lattices[level], matches[level].precision)
    radius = on_grid(
        lambda x, y: detectable_radius(precision(x, y), needed[level], microgals, density),
        site,
        [gravity.name],
        "detection_limit",
    )
    return radius.assign_attrs(units="m", depth_m=float(depths[level])), table
