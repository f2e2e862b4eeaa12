"""Shaded relief, as a backdrop for the QGIS project."""

import numpy as np
import xarray as xr

from geokarst._core.cog import mean_of_measured
from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.heights import height_units
from geokarst._core.tiling.summary import overview
from geokarst._core.units import metres_in
from geokarst.survey.site import Site

SIDE = 1500


def heights_of(site: Site) -> str | None:
    """Return the name of the first measured elevation layer."""
    for name, layer in site.settings.items():
        if layer.kind == "elevation" and not layer.derivation:
            return name
    return None


def hillshade(site: Site) -> xr.DataArray:
    """Return the heights of a site that has some, lit from the north-west at 45°.

    Values run from 1 (shadow) to 255, as in ``gdaldem hillshade``, and 0 marks a gap. A large
    site is thinned to 1,500 cells a side.
    """
    view = overview(site.survey[heights_of(site)], side=SIDE)
    grid = Grid.of(view)
    # Heights of no stated unit are most likely in that of the coordinates.
    metres = metres_in(height_units(view)) or metres_per_unit(grid.crs)
    heights = view.to_numpy().astype(np.float32) * metres
    east = _rise(heights.T).T / grid.spacing[0]
    south = _rise(heights) / grid.spacing[1]
    light = (0.5**0.5 + (east + south) / 2) / np.sqrt(1 + east**2 + south**2)
    shade = np.where(np.isnan(heights), 0, 1.5 + 254 * light.clip(0, 1))
    return grid.wrap(shade.astype(np.uint8), name="hillshade")


def _rise(heights: np.ndarray) -> np.ndarray:
    """Return the step from row to row: centred, or one-sided beside an edge or a gap."""
    steps = np.diff(heights, axis=0, prepend=heights[:1] * np.nan, append=heights[:1] * np.nan)
    mean = mean_of_measured(steps[:-1], steps[1:])
    return np.where(np.isnan(mean), 0, mean)
