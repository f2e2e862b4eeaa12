"""From a recipe to layers on one grid."""

import numpy as np
import pytest
from conftest import gappy_noise, make_grid, write_site
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

import geokarst as gk
from geokarst import InputError
from geokarst._core.grid import Grid
from geokarst.survey.gridding.alignment import common_grid


def plane(shape, **place):
    grid = make_grid(np.zeros(shape), **place)
    return grid + 0.1 * (grid.x - 360_000) + 0.03 * (grid.y - 2_540_000)


def expected_plane(survey):
    return (0.03 * (survey.y - 2_540_000) + 0.1 * (survey.x - 360_000)).to_numpy()


def test_a_layer_on_the_grid_is_not_touched(tmp_path):
    sp = make_grid(gappy_noise((7, 9)))
    twin = make_grid(gappy_noise((7, 9), seed=1), west=360_000 + 1e-9)
    survey = gk.open_survey(write_site(tmp_path, {"sp": sp, "vlf": twin}))
    np.testing.assert_array_equal(survey.sp, sp)
    np.testing.assert_array_equal(survey.vlf, twin)
    np.testing.assert_array_equal(survey.x, sp.x)
    np.testing.assert_array_equal(survey.y, sp.y)
    assert survey.rio.crs == "EPSG:32617"
    assert (survey.sp - survey.vlf).shape == (7, 9)


def test_the_grid_has_the_finest_field_cells_and_ignores_a_wide_fine_dem(tmp_path):
    layers = {
        "sp": plane((10, 12)),
        "gamma": plane((5, 6), dx=20, dy=40, west=360_080),
        "dem": plane((400, 400), dx=2, dy=2, west=359_800, north=2_540_300),
    }
    survey = gk.open_survey(write_site(tmp_path, layers))
    assert survey.rio.bounds() == (360_000, 2_539_800, 360_200, 2_540_000)
    assert survey.rio.resolution() == (10, -20)
    np.testing.assert_allclose(survey.dem, expected_plane(survey), atol=1e-9)
    np.testing.assert_allclose(survey.gamma[:, 8:], expected_plane(survey)[:, 8:], atol=1e-9)
    assert survey.gamma[:, :8].isnull().all()
    assert survey.sp[:, 12:].isnull().all()


@given(st.permutations(["a", "b", "c"]), st.floats(-9, 9))
def test_the_order_of_layers_does_not_choose_the_grid(names, shift):
    grids = {n: Grid(shift * i, 100 + i, 10, 10, (8, 9)) for i, n in enumerate("abc")}
    grid = common_grid({name: grids[name] for name in names}, names)
    assert grid.offset_in(grids["a"]) is not None
    assert grid == common_grid(grids, list(grids))


@pytest.mark.parametrize(
    ("section", "resolution"),
    [('like = "dem"', (5, -5)), ("spacing = [20, 40]", (20, -40)), ("spacing = 4", (4, -4))],
)
def test_the_recipe_can_choose_the_grid(tmp_path, section, resolution):
    layers = {"sp": plane((10, 12)), "dem": plane((40, 24), dx=5, dy=5)}
    survey = gk.open_survey(write_site(tmp_path, layers, f"[grid]\n{section}"))
    assert survey.rio.resolution() == resolution
    np.testing.assert_allclose(survey.sp, expected_plane(survey), atol=1e-9)


def test_spacing_is_in_metres_on_a_grid_in_feet(tmp_path):
    sp = make_grid(np.ones((30, 30)), 10, 10, 700_000, 900_000, "EPSG:2222")
    survey = gk.open_survey(write_site(tmp_path, {"sp": sp}, "[grid]\nspacing = 6.096"))
    assert survey.rio.resolution() == pytest.approx((20, -20))


def test_a_layer_in_degrees_is_projected_to_its_utm_zone(tmp_path):
    grid = make_grid(np.zeros((30, 40)), 1e-4, 1e-4, -82.366, 22.964, "EPSG:4326")
    to_utm = Transformer.from_crs(4326, 32617, always_xy=True)
    x, y = to_utm.transform(*np.meshgrid(grid.x, grid.y))
    survey = gk.open_survey(
        write_site(tmp_path, {"sp": grid + 0.1 * (x - 360_000) + 0.03 * (y - 2_540_000)})
    )
    assert survey.rio.crs == "EPSG:32617"
    assert survey.sp.count() > 1100
    assert abs(survey.sp - expected_plane(survey)).max() < 0.01


def test_a_layer_500_m_away_is_an_error_with_both_extents(tmp_path):
    layers = {"sp": plane((5, 6)), "gamma": plane((5, 6)), "vlf": plane((5, 6), west=360_560)}
    with pytest.raises(InputError, match=r"'vlf' \(x 360560 to 360620.*x 360000 to 360060"):
        gk.open_survey(write_site(tmp_path, layers))


def test_a_file_without_a_crs_borrows_one_only_where_it_overlaps(tmp_path):
    layers = {"sp": plane((5, 6)), "vlf": plane((5, 6), crs=None)}
    assert gk.open_survey(write_site(tmp_path, layers)).vlf.count() == 30
    layers["vlf"] = plane((5, 6), crs=None, west=0, north=100)
    with pytest.raises(InputError, match=r"'vlf'.*no CRS.*Set crs"):
        gk.open_survey(write_site(tmp_path, layers))


def test_with_no_crs_at_all_the_site_is_a_local_grid(tmp_path):
    recipe = write_site(tmp_path, {"sp": plane((5, 6), crs=None, west=0, north=100)})
    assert gk.open_survey(recipe).rio.crs is None


@pytest.mark.parametrize("header", ["", 'crs = "EPSG:32617"'])
def test_undeclared_degrees_are_not_taken_for_metres(tmp_path, header):
    grid = make_grid(np.ones((5, 6)), 1e-4, 1e-4, -82.4, 22.9, crs=None)
    with pytest.raises(InputError, match="look like degrees"):
        gk.open_survey(write_site(tmp_path, {"sp": grid}, header))
    recipe = write_site(tmp_path, {"sp": (grid, "crs = 4326")}, header)
    assert gk.open_survey(recipe).rio.crs == "EPSG:32617"


def test_dummies_are_masked_before_resampling_and_counted(tmp_path):
    dem = plane((40, 24), dx=5, dy=5)
    dem.values.flat[np.arange(12) * 77] = -99999
    site = gk.open_site(write_site(tmp_path, {"sp": plane((10, 12)), "dem": dem}))
    assert site.audit.layers["dem"].dummies == {"-99999": 12}
    assert abs(site.survey.dem - expected_plane(site.survey)).max() < 0.1


def test_resampling_invents_no_class(tmp_path):
    rock = make_grid((np.arange(30).reshape(5, 6) % 3 * 7).astype("uint8"), dx=23, dy=41)
    recipe = write_site(tmp_path, {"sp": plane((10, 12)), "rock": (rock, 'kind = "nominal"')})
    assert set(np.unique(gk.open_survey(recipe).rock)) == {0, 7, 14}


def test_tiles_of_classes_on_other_cells_invent_no_class(tmp_path):
    codes = np.tile([1.0, 9.0], (6, 3))
    make_grid(codes, dx=10, dy=10).rio.to_raster(tmp_path / "rock_a.tif")
    make_grid(codes, dx=25, dy=25, west=360_060).rio.to_raster(tmp_path / "rock_b.tif")
    (tmp_path / "survey.toml").write_text('[layers.rock]\npath = "rock_*.tif"\nkind = "nominal"')
    assert set(np.unique(gk.open_survey(tmp_path).rock.fillna(1))) == {1, 9}


def test_a_mask_blanks_the_ground_outside_it(tmp_path):
    inside = np.zeros((10, 12), "uint8")
    inside[2:7, 3:5] = 1
    make_grid(inside).rio.to_raster(tmp_path / "area.tif")
    recipe = write_site(tmp_path, {"sp": plane((10, 12))}, '[grid]\nmask = "area.tif"')
    np.testing.assert_array_equal(gk.open_survey(recipe).sp.notnull(), inside)


def test_derived_layers_come_from_the_source_at_its_own_spacing(tmp_path):
    # Ridges 10 m apart average out on the 10 m grid, but are steep on their own 1 m cells.
    dem = make_grid(np.zeros((200, 120)), dx=1, dy=1)
    dem = dem + np.sin(2 * np.pi * dem.x / 10)
    layers = {
        "sp": plane((10, 12)),
        "dem": dem,
        "slope": (None, 'derive = "slope"\nfrom = "dem"'),
        "twice": (None, 'derive = "difference"\nfrom = ["sp", "back"]'),
        "back": (None, 'derive = "topographic_correction"\nfrom = ["sp", "dem"]\ncoefficient = -2'),
    }
    survey = gk.open_survey(write_site(tmp_path, layers))
    central = np.degrees(np.arctan(abs(np.cos(2 * np.pi * dem.x / 10)) * np.sin(2 * np.pi / 10)))
    np.testing.assert_allclose(survey.slope[:, 1:-1], float(central.mean()), rtol=1e-6)
    np.testing.assert_allclose(survey.twice, 0, atol=1e-6)


def test_one_table_feeds_several_layers(tmp_path):
    rows = "".join(f"{10 * i},{20 * j},{i},{-j}\n" for i in range(4) for j in range(3))
    (tmp_path / "field.csv").write_text("x,y,sp,gamma\n" + rows)
    layers = {
        "sp": (None, 'path = "field.csv"'),
        "g": (None, 'path = "field.csv"\nvalue = "GAMMA"'),
    }
    survey = gk.open_survey(write_site(tmp_path, layers))
    assert survey.sp[0].to_numpy().tolist() == [0, 1, 2, 3]
    assert survey.g[:, 0].to_numpy().tolist() == [-2, -1, 0]


def test_every_problem_is_reported_at_once(tmp_path):
    (tmp_path / "broken.tif").write_bytes(b"II*\0 not really")
    layers = {
        "sp": plane((5, 6)),
        "empty": plane((5, 6)) * np.nan,
        "gamma": (None, 'path = "gama.tif"'),
        "vlf": (None, 'path = "broken.tif"'),
    }
    audit = gk.workflow.check(write_site(tmp_path, layers, '[labels]\ncave = "nowhere.gpkg"'))
    assert len(audit.problems) == 4
    for word in ("'empty'", "gama.tif", "broken.tif", "nowhere.gpkg"):
        assert any(word in problem for problem in audit.problems)
    assert audit.layers["sp"].coverage == 1


def test_stations_in_web_mercator_have_their_spacing_on_the_ground(tmp_path):
    along, across = np.mgrid[0:200:5, 0:200:20].reshape(2, -1)
    east, north = 500_000 + 0.8 * along - 0.6 * across, 6_650_000 + 0.6 * along + 0.8 * across
    x, y = Transformer.from_crs(32633, 3857, always_xy=True).transform(east, north)
    table = np.c_[x, y, np.sin(along / 30)]
    np.savetxt(tmp_path / "sp.csv", table, "%.4f", ",", header="x,y,sp", comments="")
    (tmp_path / "survey.toml").write_text('crs = 3857\n[layers.sp]\npath = "sp.csv"')
    np.testing.assert_allclose(gk.open_site(tmp_path).audit.layers["sp"].spacing, (5, 20), 0.01)
