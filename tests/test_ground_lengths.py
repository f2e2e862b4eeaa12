"""A grid in Web Mercator gives what the same ground gives on a grid that is true to scale."""

import numpy as np
import pandas as pd
import pytest
from rasterio.crs import CRS

from geokarst import derive, reduce, signal
from geokarst._core.grid import Grid
from geokarst.reduce.corrections import in_metres

# Web Mercator's northing of 60° N, and the ground's metres in its own there, by WGS 84's radii.
NORTHING = 6_378_137 * np.log(np.tan(np.radians(75)))
EASTWARD, NORTHWARD = 6_394_209 / 6_378_137 / 2, 6_383_454 / 6_378_137 / 2
SHAPE = 30, 40
MERCATOR = Grid(0, NORTHING + 150, 10, 10, SHAPE, CRS.from_epsg(3857))
GROUND = Grid(0, 0, 10 * EASTWARD, 10 * NORTHWARD, SHAPE)
HEIGHTS = np.random.default_rng(0).normal(size=SHAPE).cumsum(axis=1)


def stations(grid):
    table = pd.DataFrame({"x": grid.x[[9, 25]], "y": grid.y[[8, 20]], "value": 0.0, "height": 0.0})
    table.attrs = {"crs": grid.crs, "units": "mGal"}
    return table


@pytest.mark.parametrize(
    "step",
    [
        derive.slope,
        derive.curvature,
        lambda dem: derive.relative_height(dem, radius=22),
        lambda dem: derive.roughness(dem, radius=22),
        lambda field: derive.upward(field, height=8),
        lambda field: derive.fraser(field, bearing=90, spacing=12),
        lambda field: signal.lowpass(field, 40),
        lambda field: signal.highpass(field, 60),
        signal.default_cutoff,
        lambda dem: reduce.terrain(stations(Grid.of(dem)), dem)["value"],
        lambda dem: np.diff(in_metres(stations(Grid.of(dem))), axis=0),
    ],
)
def test_web_mercator_is_measured_on_the_ground(step):
    # The scale changes by a few parts in 100,000 across the grid.
    found, expected = (step(grid.wrap(HEIGHTS)) for grid in (MERCATOR, GROUND))
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
