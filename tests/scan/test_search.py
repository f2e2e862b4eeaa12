"""The scan recovers what is planted. Anomalies come from the textbook formulas below."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from conftest import assert_same_place, make_grid
from scipy.ndimage import gaussian_filter

import geokarst as gk
from geokarst.scan import prepare, scanned_layers, search
from geokarst.survey.datasets import as_site

G = 6.6743e-3  # µGal m² / kg
WEST, NORTH = 360_000.0, 2_540_000.0


def sphere(x, y, east, south, depth, radius, contrast=-2400):
    mass = 4 / 3 * np.pi * radius**3 * contrast
    return G * mass * depth / ((x - WEST - east) ** 2 + (NORTH - south - y) ** 2 + depth**2) ** 1.5


def cylinder(across, depth, section, contrast=-2400):
    return 2 * G * contrast * section * depth / (across**2 + depth**2)


def ground(seed=0, shape=(15, 22), dx=4.0, dy=5.0, swell=4.0, units="µGal"):
    """Returns a lopsided grid of empty ground, and its cells' x and y."""
    random = np.random.default_rng(seed)
    swells = gaussian_filter(random.normal(size=shape), 2)
    grid = make_grid(swell * swells / swells.std() + random.normal(0, 2, shape), dx=dx, dy=dy)
    x, y = np.meshgrid(grid.x, grid.y)
    return (grid + 0.2 * (x - WEST)).assign_attrs(units=units), x, y


def plus(grid, anomaly):
    return grid.copy(data=grid.to_numpy() + anomaly)


def offset(source, east, south):
    return np.hypot(source.x - WEST - east, NORTH - south - source.y)


def clear(found):
    return [source for source in found.sources if source.grade == "clear"]


def stations(folder, x, y, values, recipe="", **columns):
    table = pd.DataFrame({"x": x, "y": y, "gravity": values, **columns})
    table.to_csv(folder / "gravity.csv", index=False)
    text = f'crs = "EPSG:32617"\n{recipe}\n[layers.gravity]\npath = "gravity.csv"\nunits = "uGal"\n'
    (folder / "survey.toml").write_text(text + 'value = "gravity"\n')
    return gk.open_site(folder / "survey.toml")


@pytest.fixture(scope="module")
def chamber():
    grid, x, y = ground()
    grid = plus(grid, sphere(x, y, 31, 42, 9, 4.5))
    return grid, search(grid)


def test_a_chamber_is_placed_and_sized(chamber):
    (source,) = clear(chamber[1])
    assert offset(source, 31, 42) < 1
    assert (source.shape, source.azimuth, source.section_m2) == ("chamber", None, None)
    assert source.depth_min_m < 9 < source.depth_max_m < 12
    # The volume goes with the depth squared, which is known to a tenth.
    assert source.volume_m3 == pytest.approx(381.7, rel=0.25)
    assert source.roof_m == pytest.approx(4.5, abs=1)
    assert source.drill_to_m == pytest.approx(source.depth_max_m + source.radius_m)
    fit = source.fits["gravity"]
    assert np.std(fit.measured - fit.response(fit.x, fit.y)) < 6  # the ground's own is 4.5


def test_caveness_passes_a_half_only_over_the_void(chamber):
    grid, found = chamber
    assert_same_place(found.caveness, grid)
    x, y = np.meshgrid(grid.x - WEST, NORTH - grid.y)
    over = np.hypot(x - 31, y - 42)[found.caveness.to_numpy() >= 0.5]
    assert over.size
    assert over.max() < 12


def test_units_base_station_and_row_order_change_nothing(chamber):
    grid, found = chamber
    other = (grid / 1000 + 978_000).assign_attrs(units="mGal").isel(y=slice(None, None, -1))
    ours, theirs = found.sources[0], search(other).sources[0]
    for field in ("score", "depth_m", "volume_m3"):
        assert getattr(theirs, field) == pytest.approx(getattr(ours, field), rel=0.01)


def test_feet_are_not_taken_for_metres(chamber):
    grid, found = chamber
    feet = make_grid(grid.to_numpy(), dx=4 / 0.3048006, dy=5 / 0.3048006, crs="EPSG:2236")
    source = search(feet.assign_attrs(units="µGal")).sources[0]
    assert source.depth_m == pytest.approx(found.sources[0].depth_m, rel=0.02)
    assert (source.x - WEST) * 0.3048006 == pytest.approx(31, abs=1)


@pytest.mark.parametrize("seed", range(4))
def test_empty_ground_stays_pale(seed):
    found = search(ground(seed)[0])
    assert not clear(found)
    assert found.caveness.max() < 0.5


def test_a_passage_has_its_azimuth_and_section():
    grid, x, y = ground()
    turn = np.radians(60)
    across = (x - WEST - 44) * np.cos(turn) - (y - NORTH + 37) * np.sin(turn)
    (source,) = clear(search(plus(grid, cylinder(across, 8, 16))))
    assert (source.shape, source.volume_m3) == ("passage", None)
    assert source.azimuth == pytest.approx(60, abs=4)
    assert source.depth_min_m < 8 < source.depth_max_m
    assert source.section_m2 == pytest.approx(16, rel=0.25)


@pytest.mark.parametrize("azimuth", [8, 102, 155])
def test_a_passage_across_the_whole_plot_is_one_target(azimuth):
    grid, x, y = ground(azimuth, shape=(21, 30), swell=1)
    turn = np.radians(azimuth)
    across = (x - WEST - 60) * np.cos(turn) - (y - NORTH + 50) * np.sin(turn)
    (source,) = clear(search(plus(grid, cylinder(across, 8, 18))))
    assert source.length_m > 85
    assert "length is a minimum" in source.note


def test_a_passage_too_long_to_fit_at_once_is_one_target():
    grid, _, y = ground(shape=(14, 110), swell=1)
    (source,) = clear(search(plus(grid, cylinder(y - NORTH + 36, 6, 12))))
    assert source.length_m == pytest.approx(436, rel=0.1)
    assert source.section_m2 == pytest.approx(12, rel=0.2)


def test_a_large_chamber_at_the_end_of_a_small_passage_is_a_target_of_its_own():
    grid, x, y = ground(shape=(18, 32), swell=1)
    passage = sum(sphere(x, y, east, 45, 7, 1.6) for east in np.arange(10, 80, 2))
    found = clear(search(plus(grid, passage + sphere(x, y, 88, 45, 9, 5.5))))
    (chamber,) = [source for source in found if source.shape == "chamber"]
    assert offset(chamber, 88, 45) < 2
    assert len(found) == 2


def test_rough_ground_on_a_large_site_is_no_void_and_has_a_coarser_limit():
    grid, x, y = ground(shape=(110, 160), dx=4.0, dy=4.0, swell=1)
    pockets = gaussian_filter(np.random.default_rng(1).normal(size=x.shape), 1.2)
    rough = 10 * pockets / pockets.std() * (x > WEST + 480)
    found = search(plus(grid, rough + sphere(x, y, 150, 200, 9, 3.8)))
    (source,) = clear(found)
    assert offset(source, 150, 200) < 2
    limit = found.detection_limit
    assert limit[:, 135:150].median() > 1.3 * limit[:, 10:80].median()


@pytest.mark.parametrize(("depth", "radius"), [(8, 4), (13, 6)])
def test_voids_25_m_apart_are_two_clear_targets(depth, radius):
    grid, x, y = ground(swell=2)
    both = sphere(x, y, 30, 40, depth, radius) + sphere(x, y, 55, 40, depth, radius)
    west, east = sorted(clear(search(plus(grid, both))), key=lambda source: source.x)
    assert offset(west, 30, 40) < 3
    assert offset(east, 55, 40) < 3


@pytest.mark.parametrize("places", [(40, 72), (30, 55, 80)])
def test_shallow_voids_in_a_row_are_not_one_passage(places):
    grid, x, y = ground(shape=(16, 30), swell=1)
    found = clear(search(plus(grid, sum(sphere(x, y, east, 40, 9, 3.6) for east in places))))
    assert [source.shape for source in found] == ["chamber"] * len(places)
    assert all(min(offset(source, east, 40) for source in found) < 2 for east in places)


@pytest.mark.parametrize("slip", [-30, -300, -30_000])
def test_one_bad_reading_is_no_void_and_hides_none(chamber, slip):
    grid = chamber[0].copy()
    grid[3, 17] += slip
    (source,) = clear(search(grid))
    assert offset(source, 31, 42) < 1


def test_a_profile_has_no_azimuth_and_allows_for_a_chamber(tmp_path):
    along = np.arange(-15.0, 15)
    values = cylinder(along - 0.4, 2.5, 5, -1700) + np.random.default_rng(0).normal(0, 2, 30)
    x, y = WEST + 0.8 * along, NORTH + 0.6 * along
    (source,) = clear(search(stations(tmp_path, x, y, values, "[ground]\ndensity = 1700")))
    assert offset(source, 0.32, -0.24) < 0.3
    assert (source.shape, source.azimuth, source.length_m) == ("passage", None, None)
    assert source.section_m2 == pytest.approx(5, rel=0.2)
    # A sphere with the same half-width lies 1.3 times as deep.
    assert source.depth_min_m < 2.5 < 1.3 * 2.5 < source.depth_max_m


def test_stations_count_by_their_errors():
    grid, x, y = ground()
    poor = np.hypot(x - WEST - 60, NORTH - y - 30) < 8
    grid = plus(grid, -45.0 * poor).rename("gravity")
    table = pd.DataFrame({"x": x.ravel(), "y": y.ravel(), "value": grid.to_numpy().ravel()})
    site = as_site(grid)
    assert clear(search(replace(site, readings={"gravity": table.assign(error=2.0)})))
    doubted = table.assign(error=np.where(poor, 60.0, 2.0).ravel())
    assert not clear(search(replace(site, readings={"gravity": doubted})))


def test_a_conductive_low_is_only_possible_and_says_why():
    grid, x, y = ground()
    pocket = sphere(x, y, 65, 25, 7, 3.6)
    survey = xr.Dataset(
        {
            "gravity": plus(grid, pocket + sphere(x, y, 25, 50, 9, 4.2)),
            "em": plus(ground(1, swell=0.5, units="mS/m")[0], -pocket),
        }
    )
    found = search(survey)
    (void,) = clear(found)
    assert offset(void, 25, 50) < 1.5
    (filled,) = [source for source in found.sources if offset(source, 65, 25) < 4]
    assert filled.grade == "possible"
    assert "filled void" in filled.note


def test_a_soil_mound_reduced_as_rock_is_not_clear():
    grid, x, y = ground()
    mound = 2 * np.exp(-((x - WEST - 50) ** 2 + (NORTH - y - 35) ** 2) / 128)
    gravity = plus(grid, -25 * mound)
    assert clear(search(gravity))
    heights = make_grid(40 + mound, dx=4, dy=5)
    assert not clear(search(xr.Dataset({"gravity": gravity, "topography": heights})))


def test_a_smooth_dem_with_a_ditch_does_not_displace_a_void(chamber):
    grid, _ = chamber
    x, _ = np.meshgrid(grid.x - WEST, grid.y)
    heights = make_grid(40 + np.sin(x / 30) - 0.3 * np.exp(-(((x - 70) / 6) ** 2)), dx=4, dy=5)
    (source,) = clear(search(xr.Dataset({"gravity": grid, "dem": heights})))
    assert offset(source, 31, 42) < 1


def test_a_sphere_of_the_detection_limit_is_clear_and_a_third_of_it_is_not():
    grid, x, y = ground()
    found = search(grid)
    limit = found.detection_limit
    depth = limit.attrs["depth_m"]

    def planted(east, south, share):
        radius = limit.interp(x=WEST + east, y=NORTH - south).item() * share ** (1 / 3)
        sources = clear(search(plus(grid, sphere(x, y, east, south, depth, radius))))
        return any(offset(source, east, south) < 5 for source in sources)

    places = [(20, 20), (44, 37), (70, 55), (25, 60), (66, 15)]
    assert sum(planted(*place, 1) for place in places) >= 4
    assert sum(planted(*place, 1 / 3) for place in places) <= 1
    row = found.smallest_void.set_index("depth_m").loc[depth]
    assert row["air"] == pytest.approx(limit.median().item(), rel=0.02)
    assert row["water"] / row["air"] == pytest.approx((2400 / 1400) ** (1 / 3))


def sink(x, y):
    return -400 / np.sqrt((x - WEST - 31) ** 2 + (NORTH - y - 42) ** 2 + 8**2)


def test_self_potential_has_a_depth_but_no_size_and_a_high_is_only_possible():
    grid, x, y = ground(units="mV", swell=2)
    found = search(plus(grid, sink(x, y)).rename("sp"))
    (source,) = clear(found)
    assert offset(source, 31, 42) < 2
    assert source.depth_min_m < 8 < source.depth_max_m
    assert (source.depth_from, source.volume_m3, found.detection_limit) == ("sp", None, None)
    high = search(plus(grid, -sink(x, y)).rename("sp")).sources
    assert [one.grade for one in high if offset(one, 31, 42) < 3] == ["possible"]
    assert "clear" not in [one.grade for one in high]


def test_a_driver_has_the_sign_that_was_searched_for():
    grid, x, y = ground(units="mV", swell=2)
    prepared = prepare(plus(grid, -sink(x, y)).rename("sp"))
    prepared.search()
    (source,) = clear(prepared.search({"sp": 1}))
    assert source.drivers.startswith("high sp")


def test_a_layer_given_twice_counts_once():
    grid, x, y = ground(units="mV")
    grid = plus(grid, sink(x, y))
    once = search(xr.Dataset({"sp_dry": grid})).sources[0]
    twice = search(xr.Dataset({"sp_dry": grid, "sp_wet": grid})).sources[0]
    assert twice.score == pytest.approx(once.score, rel=0.05)


@pytest.mark.parametrize("bearing", [90, 270])
def test_raw_vlf_is_read_in_the_direction_walked(bearing):
    grid, x, _ = ground(units="%")
    ahead = (x - WEST - 50) * np.sin(np.radians(bearing))
    grid = plus(grid, -400 * ahead / (ahead**2 + 8**2)).rename("vlf")
    source = search(as_site(grid, {"vlf": {"bearing": bearing}})).sources[0]
    assert source.x - WEST == pytest.approx(50, abs=1.5)
    assert source.depth_min_m < 8 < source.depth_max_m


def test_vlf_with_a_reversed_bearing_is_possible_and_says_why():
    grid, x, _ = ground(units="%")
    ahead = x - WEST - 50
    grid = plus(grid, -400 * ahead / (ahead**2 + 8**2)).rename("vlf")
    sources = search(as_site(grid, {"vlf": {"bearing": 270}})).sources
    (source,) = [one for one in sources if "check its bearing" in one.note and one.grade != "weak"]
    assert (source.grade, round(source.x - WEST)) == ("possible", 50)


def test_a_void_below_the_depths_searched_says_so(chamber):
    assert "deeper than the range" in search(chamber[0], depths=(3, 4)).sources[0].note


def test_a_dry_patch_in_the_soil_is_not_cleaned_into_a_clear_void():
    grid, x, y = ground(swell=0.5)
    soil = gaussian_filter(np.random.default_rng(2).normal(size=x.shape), 1.5)
    soil /= soil.std()
    dry = 2 * np.exp(-((x - WEST - 44) ** 2 + (NORTH - y - 37) ** 2) / 200)
    em = make_grid(30 + 4 * (soil - dry), dx=4, dy=5).assign_attrs(units="mS/m")
    found = search(xr.Dataset({"gravity": plus(grid, -14 * soil), "em": em}))
    assert not clear(found)


def test_gamma_only_supports_and_has_no_depth():
    grid, x, y = ground(units="mV")
    patch = 40 * np.exp(-((x - WEST - 31) ** 2 + (NORTH - y - 42) ** 2) / 100)
    gamma = plus(ground(1, units="cps")[0], patch)
    found = search(xr.Dataset({"sp": grid, "gamma": gamma}))
    assert not clear(found)
    assert "gamma" not in set(found.targets["depth_from"])
    assert scanned_layers(as_site(gamma.rename("gamma"))) == {}


def test_a_gap_stays_a_gap(chamber):
    grid = chamber[0].copy()
    grid[:5, 14:] = np.nan
    found = search(grid)
    for result in (found.caveness, found.detection_limit):
        np.testing.assert_array_equal(np.isnan(result), np.isnan(grid))
    assert len(clear(found)) == 1
    for source in found.sources:
        assert found.caveness.sel(x=source.x, y=source.y, method="nearest").notnull()


def test_scattered_stations_are_searched_in_tiles(tmp_path):
    random = np.random.default_rng(0)
    x, y = WEST + random.uniform(0, 260, 1400), NORTH - random.uniform(0, 130, 1400)
    values = sphere(x, y, 190, 50, 10, 4.5) + random.normal(0, 3, x.size)
    (source,) = clear(search(stations(tmp_path, x, y, values)))
    assert offset(source, 190, 50) < 1.5
    assert source.depth_min_m < 10 < source.depth_max_m


def test_a_dense_grid_with_a_gap_is_searched_by_transform():
    grid, x, y = ground(shape=(110, 150), dx=2.0, dy=2.0)
    grid = plus(grid, sphere(x, y, 231, 64, 9, 4.5))
    grid[70:, :40] = np.nan
    found = search(grid)
    (source,) = clear(found)
    assert offset(source, 231, 64) < 1
    assert source.depth_min_m < 9 < source.depth_max_m
    # A part small enough to be matched exactly has the same limit, but for its own threshold.
    part = search(grid[:30, 50:82], depths=found.depths).smallest_void["air"]
    assert found.smallest_void["air"][2] == pytest.approx(part[2], rel=0.25)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda grid: grid[:2, :4], {}, "8 stations"),
        (lambda grid: grid.copy(data=np.ones(grid.shape)), {}, "constant"),
        (
            lambda grid: xr.DataArray(grid.data, grid.coords, grid.dims, grid.name),
            {},
            "has no units",
        ),
        (lambda grid: grid.assign_attrs(units="mV"), {}, "no unit of gravity"),
        (lambda grid: grid, {"depths": (0.2, 1)}, "resolve only depths from"),
        (lambda grid: grid, {"density": 2.4}, "kg/m³"),
        (lambda grid: grid.rename("vlf").assign_attrs(units="%"), {}, "set its bearing"),
    ],
)
def test_bad_input_is_explained(change, options, message):
    with pytest.raises(gk.InputError, match=message):
        prepare(change(ground()[0].rename("gravity")), **options)


def test_a_constant_layer_beside_a_good_one_is_noted(chamber):
    grid, _ = chamber
    prepared = prepare(xr.Dataset({"gravity": grid, "em": grid.copy(data=np.ones(grid.shape))}))
    assert list(prepared.weights) == ["gravity"]
    assert any("'em'" in note and "constant" in note for note in prepared.inputs.notes)


def test_a_void_under_the_last_line_is_on_the_edge(chamber):
    grid, x, y = ground()
    (source,) = clear(search(plus(grid, sphere(x, y, 40, 2, 9, 5))))
    assert source.on_edge
    assert source.depth_min_m < 9 < source.depth_max_m
    assert not chamber[1].sources[0].on_edge


def test_a_crowd_of_voids_is_not_taken_for_rough_ground():
    grid, x, y = ground(shape=(26, 35), swell=1)
    places = [(east, south) for east in (18, 52, 88, 122) for south in (22, 64, 108)]
    found = clear(search(plus(grid, sum(sphere(x, y, *place, 8, 3.8) for place in places))))
    assert len(found) == 12
    assert all(min(offset(source, *place) for source in found) < 2 for place in places)


def test_a_void_under_one_of_several_far_lines_is_read_from_that_line(tmp_path):
    x, y = (a.ravel() for a in np.meshgrid(WEST + np.arange(0, 80, 2), NORTH - np.arange(3) * 30))
    values = sphere(x, y, 40, 30, 6, 3) + np.random.default_rng(0).normal(0, 2, x.size)
    (source,) = clear(search(stations(tmp_path, x, y, values)))
    # A cylinder with a sphere's half-width lies at 0.77 of its depth.
    assert source.depth_m == pytest.approx(4.6, rel=0.2)
    assert source.depth_min_m < 6 < source.depth_max_m
