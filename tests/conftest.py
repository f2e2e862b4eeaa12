import os
import shutil

import numpy as np
import pytest
import rioxarray  # noqa: F401
import xarray as xr
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def make_grid(values, dx=10.0, dy=20.0, west=360_000.0, north=2_540_000.0, crs="EPSG:32617"):
    """A north-up DataArray built as a user would, with rioxarray and not with geokarst."""
    values = np.asarray(values)
    coords = {
        "y": north - dy * (np.arange(values.shape[0]) + 0.5),
        "x": west + dx * (np.arange(values.shape[1]) + 0.5),
    }
    grid = xr.DataArray(values, coords, ("y", "x"))
    return grid.rio.write_crs(crs) if crs else grid


def gappy_noise(shape, seed=0, gaps=0.1):
    random = np.random.default_rng(seed)
    return np.where(random.random(shape) < gaps, np.nan, random.normal(size=shape))


def assert_same_place(result, given):
    np.testing.assert_array_equal(result.x, given.x)
    np.testing.assert_array_equal(result.y, given.y)
    assert result.rio.crs == given.rio.crs


def require(program):
    """Skip without an outside reference program, except in CI."""
    if shutil.which(program) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
