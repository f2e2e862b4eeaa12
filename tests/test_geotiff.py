import numpy as np
import pytest
import rasterio
from conftest import gappy_noise, make_grid

from geokarst import InputError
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
