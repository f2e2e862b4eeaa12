"""Where more stations would help most."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from geokarst._core.grid import Grid
from geokarst.export.scene import Scene
from geokarst.export.wording import figure
from geokarst.plot.views import values_at
from geokarst.targets import Target
from geokarst.targets.table import THIN

POOR = 1.25
"""A detection limit of this many times the site's median radius misses twice the volume."""
MOST_PATCHES = 4
SMALLEST_PATCH = 0.01
"""As a share of the surveyed ground."""
COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


@dataclass(frozen=True)
class Advice:
    """One place, in the site's CRS, and what to measure there."""

    x: float
    y: float
    why: str
    what: str


def advise(scene: Scene) -> list[Advice]:
    """Return targets on an edge or on thin evidence, then the largest patches of poor ground."""
    advice = []
    for target in (target for target in scene.targets if target.worth_drilling):
        if target.on_edge:
            why = (
                f"Target {target.rank} is on the edge of the survey, so its centre is poorly fixed"
            )
            advice.append(Advice(target.x, target.y, why, _extension(target, scene)))
        elif target.thin_evidence:
            why = f"Target {target.rank} lacks the layers that tell the most"
            advice.append(Advice(target.x, target.y, why, _missing(scene, target.x, target.y)))
    if picture := scene.pictures.get("detection_limit"):
        limits = picture.view.to_numpy()
        usual = float(np.nanmedian(limits)) if np.isfinite(limits).any() else np.nan
        for x, y, area, cells in _patches(picture.view, limits > POOR * usual):
            why = (
                f"{_over(area, scene)} the smallest detectable radius is "
                f"{figure(np.median(limits[cells]))} m, against the usual {figure(usual)} m"
            )
            advice.append(Advice(x, y, why, "Add gravity stations in and around this ground"))
    if scene.evidence is not None:
        for x, y, area, _ in _patches(scene.evidence, scene.evidence.to_numpy() < THIN):
            why = f"{_over(area, scene)} the layers that tell the most were not measured"
            advice.append(Advice(x, y, why, _missing(scene, x, y)))
    return advice


def _over(area: float, scene: Scene) -> str:
    return "On this stretch" if scene.line else f"Over {figure(area)} m²"


def _extension(target: Target, scene: Scene) -> str:
    """Say how far and which way to carry the survey on, for the anomaly to close."""
    reach = max(2 * (target.depth_m or 0), 3 * max(scene.grid.spacing))
    words = f"Carry the survey {figure(reach)} m beyond it"
    angles = np.radians(np.arange(0, 360, 15))
    east, north = np.cos(angles), np.sin(angles)
    is_layer = target.depth_from in scene.site.settings
    picture = scene.picture_of(str(target.depth_from)) if is_layer else scene.pictures["caveness"]
    step = reach / scene.metres
    is_open = np.isnan(values_at(picture.grid, target.x + step * east, target.y + step * north))
    outwards = east[is_open].sum(), north[is_open].sum()
    if np.hypot(*outwards) < 0.3 or scene.line:
        return words
    return f"{words}, to the {COMPASS[round(np.arctan2(*outwards[::-1]) / (np.pi / 4)) % 8]}"


def _missing(scene: Scene, x: float, y: float) -> str:
    place = np.array([x]), np.array([y])
    survey = scene.site.survey
    absent = [name for name in scene.surveyed_layers if np.isnan(values_at(survey[name], *place))]
    return f"Measure {', '.join(f'“{name}”' for name in absent) or 'the missing layers'} here"


def _patches(view: xr.DataArray, poor: np.ndarray) -> list[tuple[float, float, float, np.ndarray]]:
    """Return the largest patches: the x and y of a central cell, the area, and the cells."""
    from scipy import ndimage

    grid = Grid.of(view)
    numbers, _ = ndimage.label(poor, np.ones((3, 3)))
    sizes = np.bincount(numbers.ravel())[1:]
    least = SMALLEST_PATCH * np.isfinite(view.to_numpy()).sum()
    patches = []
    for index in np.argsort(-sizes, kind="stable")[:MOST_PATCHES]:
        if sizes[index] >= least:
            cells = numbers == index + 1
            rows, columns = np.nonzero(cells)
            middle = np.hypot(rows - rows.mean(), columns - columns.mean()).argmin()
            area = float(sizes[index] * np.prod(grid.spacing))
            patches.append(
                (float(grid.x[columns[middle]]), float(grid.y[rows[middle]]), area, cells)
            )
    return patches
