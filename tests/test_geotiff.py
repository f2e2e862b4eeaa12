import os
import subprocess

import numpy as np
import pytest
import rasterio
from conftest import gappy_noise, make_grid, require, snapshot

from geokarst import InputError
from geokarst._core.cog import Pyramid
from geokarst._core.grid import Grid
from geokarst.geotiff import write_geotiff


def test_a_south_up_grid_is_written_in_place_as_a_cog_with_exact_statistics(tmp_path):
    values = (500 + gappy_noise((1100, 700))).astype("float32")
    layer = make_grid(values).rename("sp <dry>").assign_attrs(units="mV")
    write_geotiff(layer[::-1], tmp_path / "sp.tif")
    with rasterio.open(tmp_path / "sp.tif") as file:
        np.testing.assert_array_equal(file.read(1), values)
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert file.overviews(1)
        assert file.crs == "EPSG:32617"
        assert file.transform[:6] == (10, 0, 360_000, 0, -20, 2_540_000)
        assert np.isnan(file.nodata)
        assert (file.descriptions, file.units) == (("sp <dry>",), ("mV",))
        tags = file.tags(1)
    exact = {"MINIMUM": np.nanmin, "MAXIMUM": np.nanmax, "MEAN": np.nanmean, "STDDEV": np.nanstd}
    for name, statistic in exact.items():
        assert float(tags[f"STATISTICS_{name}"]) == pytest.approx(statistic(values.astype(float)))
    assert [path.name for path in tmp_path.iterdir()] == ["sp.tif"]


@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "uint8", "classes"])
@pytest.mark.parametrize(
    "shape", [(1, 2), (129, 3), (1, 4100), (2300, 40), (513, 512), (1025, 2049)]
)
def test_gdal_reads_back_every_cell(tmp_path, monkeypatch, shape, dtype, big):
    monkeypatch.setattr("geokarst.geotiff.PLAIN_TIFF_BYTES", 0 if big else 10**9)
    random = np.random.default_rng(0)
    if dtype.startswith("float"):
        values = (random.normal(size=shape) * 10.0 ** random.integers(-30, 30, shape)).astype(dtype)
        values[random.random(shape) < 0.1] = np.nan
    else:
        values = random.integers(0, 250, shape).astype(dtype.replace("classes", "float32"))
    layer = make_grid(values).assign_attrs(kind="nominal" if dtype == "classes" else "continuous")
    write_geotiff(layer, tmp_path / "a.tif")
    assert (tmp_path / "a.tif").read_bytes()[2] == (43 if big else 42)
    with rasterio.open(tmp_path / "a.tif") as file:
        np.testing.assert_array_equal(file.read(1), values)


@pytest.mark.parametrize("shape", [(2100, 1301), (70, 9001)])
def test_each_overview_shows_the_ground_under_it(tmp_path, shape):
    rows, columns = np.indices(shape)
    plane = (columns + 3 * rows).astype("float32")
    plane[::7, ::5] = np.nan
    plane[:64, :1024] = np.nan
    write_geotiff(make_grid(plane), tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as file:
        levels = len(file.overviews(1))
    assert levels >= 3
    for level in range(min(levels, 5)):
        with rasterio.open(tmp_path / "a.tif", overview_level=level) as file:
            coarse = file.read(1)
        step = 2 ** (level + 1)
        rows, columns = (np.indices(coarse.shape) + 0.5) * step - 0.5
        expected = np.where((rows < 64) & (columns < 1024), np.nan, columns + 3 * rows)
        # A gap among four cells moves their mean by under one cell each way.
        np.testing.assert_allclose(coarse, expected, atol=1 + 3)


@pytest.mark.parametrize("shape", [(30, 40), (1100, 2300), (50, 3000)])
def test_gdal_s_validator_finds_it_cloud_optimised(tmp_path, shape):
    require("gdal_calc.py")  # comes with the Python that holds the validator
    write_geotiff(make_grid(gappy_noise(shape)), tmp_path / "a.tif")
    validator = "osgeo_utils.samples.validate_cloud_optimized_geotiff"
    command = ["/usr/bin/python3", "-I", "-m", validator, "--full-check=yes", tmp_path / "a.tif"]
    assert "is a valid cloud optimized" in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("share", [0.0, 0.0002, 0.02, 0.1, 0.6, 0.999])
@pytest.mark.parametrize("fault", ["cut", "hole"])
def test_a_file_damaged_in_silence_never_replaces_a_good_one(tmp_path, monkeypatch, share, fault):
    path = tmp_path / "map.tif"
    path.write_bytes(b"earlier")
    append_to = Pyramid.append_to

    def append_on_a_full_disk(pyramid, file):
        append_to(pyramid, file)
        size = file.seek(0, os.SEEK_END)
        start = file.seek(int(share * size))
        if fault == "hole":
            file.write(bytes(min(4096, size - start)))
        else:
            file.truncate()

    monkeypatch.setattr(Pyramid, "append_to", append_on_a_full_disk)
    with pytest.raises(OSError, match=r"map\.tif could not be written"):
        write_geotiff(make_grid(gappy_noise((600, 530))), path, overwrite=True)
    assert snapshot(tmp_path) == {"map.tif": b"earlier"}


def test_blocks_that_the_header_does_not_describe_are_never_published(tmp_path, monkeypatch):
    monkeypatch.setattr(Pyramid, "_encoded", lambda *_: np.ones((128, 128), "float32"))
    with pytest.raises(OSError, match="could not be written"):
        write_geotiff(make_grid(gappy_noise((60, 53))), tmp_path / "map.tif")
    assert not snapshot(tmp_path)


@pytest.mark.parametrize("north", [0, 2])
def test_a_local_grid_of_unit_cells_keeps_its_place(tmp_path, north):
    layer = Grid(0, north, 1, 1, (2, 3)).wrap(np.ones((2, 3)))
    write_geotiff(layer, tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as file:
        assert file.bounds == (0, north - 2, 3, north)


def test_overviews_invent_no_class(tmp_path):
    rock = make_grid(np.random.default_rng(0).choice([0, 10, 50], (1100, 600)))
    write_geotiff(rock.assign_attrs(kind="nominal"), tmp_path / "rock.tif")
    with rasterio.open(tmp_path / "rock.tif", overview_level=0) as file:
        assert set(np.unique(file.read(1))) == {0, 10, 50}


def test_a_file_is_replaced_only_on_request_and_loses_its_stale_statistics(tmp_path):
    path, stale = tmp_path / "a.tif", tmp_path / "a.tif.aux.xml"
    write_geotiff(make_grid(np.ones((2, 3))), path)
    stale.write_text("<PAMDataset/>")
    with pytest.raises(InputError, match="exists"):
        write_geotiff(make_grid(np.zeros((2, 3))), path)
    assert write_geotiff(make_grid(np.zeros((2, 3))), path, overwrite=True).maximum == 0
    assert not stale.exists()
