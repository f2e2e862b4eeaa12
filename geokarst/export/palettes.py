"""Each raster of a result as it is shown, so that figures and QGIS styles agree.

This is apart from the table of rasters because it needs Matplotlib, and writing them does not.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import xarray as xr

from geokarst._core.grid import Grid
from geokarst.export.outcome import Outcome
from geokarst.export.rasters import Raster, list_rasters
from geokarst.plot.colours import CAVENESS, DIVERGING, Classes, Colours, Ramp
from geokarst.plot.views import SIDE, colours_for, view_of
from geokarst.survey.settings import sources_of
from geokarst.targets.table import THIN

Palette = Literal[
    "anomaly",
    "caveness",
    "detection_limit",
    "evidence",
    "hillshade",
    "known_cave",
    "residual",
    "support",
    "uncertainty",
]
Stop = tuple[float, str, str, int]
"""A value, its colour, its label and its opacity from 0 to 255."""

OVERLAYS: dict[Palette, list[Stop]] = {
    # Level ground is nearly white, so that caveness over it keeps the colours of its legend.
    "hillshade": [
        (0, "#ffffff", "", 0),
        (1, "#555555", "", 255),
        (200, "#ffffff", "", 255),
    ],
    "known_cave": [(0, "#000000", "", 0), (1, "#000000", "Cave", 140)],
    "evidence": [
        (0, "#5b6770", "The telling layers are missing", 100),
        (THIN - 1e-4, "#5b6770", "", 100),
        (THIN, "#5b6770", "", 0),
        (1, "#5b6770", "", 0),
    ],
}
"""The rasters that only QGIS draws, in fixed and partly transparent colours."""


@dataclass(frozen=True)
class Picture:
    """A raster in full, its overview in memory, and its colours."""

    raster: Raster
    grid: xr.DataArray
    view: xr.DataArray
    colours: Colours

    @cached_property
    def coarseness(self) -> float:
        """The longer side of the overview's cells, in metres."""
        return max(Grid.of(self.view).spacing)


def pictures_of(outcome: Outcome) -> dict[str, Picture]:
    """Return the picture of every raster but the overlays, by its stem."""
    pictures: dict[str, Picture] = {}
    of_layers: dict[str, Picture] = {}
    for raster in list_rasters(outcome):
        if raster.output.palette in OVERLAYS:
            continue
        grid = raster.grid(outcome)
        if raster.layer and raster.layer in of_layers and grid.size > SIDE**2:
            # Another pass over a large layer would give much the same overview.
            picture = replace(of_layers[raster.layer], raster=raster, grid=grid)
        else:
            view = view_of(grid).assign_attrs(units=raster.units)
            colours = _CHOOSERS[raster.output.palette](outcome, raster.layer, view)
            picture = of_layers[raster.layer] = Picture(raster, grid, view, colours)
        pictures[raster.stem] = picture
    return pictures


def _anomaly(outcome: Outcome, layer: str, view: xr.DataArray) -> Colours:
    settings = outcome.anomalies.settings[layer]
    if settings.classes:
        return Classes(settings.classes, settings.kind == "ordinal", settings.class_names)
    if settings.trend is not None:
        return Ramp.fitted(view.to_numpy(), centred=True)
    return colours_for(view, centred=False if settings.kind == "elevation" else None)


def _residual(outcome: Outcome, layer: str, view: xr.DataArray) -> Colours:
    """A compact anomaly is a few cells of the site, and keeps its full amplitude here."""
    colours = _anomaly(outcome, layer, view)
    if isinstance(colours, Classes) or colours.name != DIVERGING or view.isnull().all():
        return colours
    limit = max(float(f"{np.nanpercentile(np.abs(view.to_numpy()), 99.95):.2g}"), colours.high)
    return Ramp(DIVERGING, -limit, limit)


def _support(outcome: Outcome, layer: str, view: xr.DataArray) -> Colours:
    return Classes(range(1, len(sources_of(outcome.anomalies.settings)) + 1), ordered=True)


def _uncertainty(outcome: Outcome, layer: str, view: xr.DataArray) -> Colours:
    widest = Ramp.fitted(np.append(view, 0), centred=False).high if (view > 0).any() else 0.1
    return Ramp("Purples", 0.0, widest)


def _detection_limit(outcome: Outcome, layer: str, view: xr.DataArray) -> Colours:
    """Light where a small void would show, and dark where a large one could be missed."""
    fitted = Ramp.fitted(view.to_numpy(), centred=False)
    # A limit that is nearly even should look even.
    return Ramp("PuBu", max(fitted.low, 0.0), max(fitted.high, round(1.5 * fitted.low, 1)))


_CHOOSERS: dict[Palette, Callable[[Outcome, str, xr.DataArray], Colours]] = {
    "anomaly": _anomaly,
    "caveness": lambda *_: CAVENESS,
    "detection_limit": _detection_limit,
    "residual": _residual,
    "support": _support,
    "uncertainty": _uncertainty,
}
