import os
import shutil

import numpy as np
import pytest
import rasterio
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


def write_site(folder, layers, recipe="", cave=None):
    """Save layers as GeoTIFFs with a recipe. Each is a grid, or a grid and its recipe lines."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, layer in layers.items():
        grid, lines = layer if isinstance(layer, tuple) else (layer, "")
        recipe += f"\n[layers.{name}]\n{lines}\n"
        if grid is not None:
            grid.rio.to_raster(folder / f"{name}.tif")
            recipe += f'path = "{name}.tif"\n'
    if cave is not None:
        cave.astype("uint8").rio.to_raster(folder / "cave.tif")
        recipe += '\n[labels]\ncave = "cave.tif"\n'
    (folder / "survey.toml").write_text(recipe, encoding="utf-8")
    return folder / "survey.toml"


def planted_site(shape=(40, 50), seed=0, strength=3.0, **place):
    """Two noisy layers with an anomaly over an off-centre gallery, heights, and that gallery."""
    random = np.random.default_rng(seed)
    row, column = np.indices(shape)
    offset = column - 0.3 * shape[1] - 3 * np.sin(row / 6)
    bump = strength * np.exp(-((offset / 2) ** 2))
    layers = {
        "sp": 20 - 5 * bump + 0.2 * row + 5 * random.normal(size=shape),
        "gamma": 10 + bump + 2 * random.normal(size=shape),
        "topography": 60 + 0.02 * column + 0.3 * random.normal(size=shape),
    }
    grids = {name: make_grid(values, **place) for name, values in layers.items()}
    return grids, make_grid(abs(offset) < 1.5, **place)


def geokarst(*arguments):
    """Run a command in this process."""
    from click.testing import CliRunner

    from geokarst.cli import app

    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def read_map(path):
    with rasterio.open(path) as file:
        return file.read(1)


def snapshot(folder):
    """Every visible file's bytes."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {p.as_posix(): (folder / p).read_bytes() for p in files if p.parts[0][0] != "."}
