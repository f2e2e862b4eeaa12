"""Survey files for the speed benchmarks. The layers are smoothed noise on a tilted plane."""

from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import gaussian_filter

WEST, NORTH, CELL = 400_000.0, 5_100_000.0, 5.0
CUTOFF = 11 * CELL
TILED = {"tiled": True, "blockxsize": 512, "blockysize": 512}


def write_case(
    folder,
    shape=(4000, 4000),
    *,
    layers=5,
    points=2000,
    cutoff=CUTOFF,
    measured=0.92,
    profile=TILED,
    last_crs="EPSG:32632",
    recipe="",
):
    """Write float32 GeoTIFFs with gaps, labelled points and a recipe; return the recipe's path.

    The points favour ground where the first two layers are high, so there is something to learn.
    """
    folder = Path(folder)
    if (folder / "survey.toml").exists():
        return folder / "survey.toml"
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    rows, columns = (random.integers(0, size, 20 * points) for size in shape)
    favour = random.normal(size=rows.size)
    recipe = f"[signal]\ncutoff = {cutoff}\n{recipe}\n"
    shared_gaps = _gaps(random, shape, measured)
    for number in range(layers):
        values = gaussian_filter(random.standard_normal(shape, np.float32), 3) * 10
        favour += values[rows, columns] if number < 2 else 0
        values += random.standard_normal(shape, np.float32) / 3 + 20
        values += np.linspace(0, 5, shape[1], dtype=np.float32)
        values[shared_gaps | _gaps(random, shape, 0.97)] = np.nan
        crs = last_crs if number == layers - 1 else "EPSG:32632"
        _write(folder / f"layer{number}.tif", values, crs, profile)
        recipe += f'[layers.layer{number}]\npath = "layer{number}.tif"\n'
    chosen = np.argsort(np.where(shared_gaps[rows, columns], np.inf, -favour))[:points]
    x, y = WEST + CELL * (columns[chosen] + 0.5), NORTH - CELL * (rows[chosen] + 0.5)
    np.savetxt(folder / "caves.csv", np.c_[x, y], "%.1f", ",", header="x,y", comments="")
    (folder / "survey.toml").write_text(recipe + '[labels]\ncave = "caves.csv"\n')
    return folder / "survey.toml"


def _gaps(random, shape, measured):
    blocks = random.random([-(-size // 50) for size in shape]) > measured
    return blocks.repeat(50, 0).repeat(50, 1)[: shape[0], : shape[1]]


def _write(path, values, crs, profile):
    from rasterio.warp import transform

    (west,), (north,) = transform("EPSG:32632", crs, [WEST], [NORTH])
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        height=values.shape[0],
        width=values.shape[1],
        count=1,
        dtype="float32",
        nodata=np.nan,
        crs=crs,
        transform=rasterio.Affine(CELL, 0, west, 0, -CELL, north),
        **profile,
    ) as file:
        file.write(values, 1)
