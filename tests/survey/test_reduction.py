"""From a folder of raw files and a recipe to reduced stations."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from field_files import (
    NOISE,
    cg5_dump,
    cmd_export,
    gravity_days,
    karst,
    logged_track,
    void,
    with_attrs,
)
from rasterio.enums import Resampling

import geokarst as gk
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst.plot.drift import drift
from geokarst.reduce.earth_tide import longman
from geokarst.survey.reduction import reduce_layer, summary

EAST, NORTH = 437_720, 5_061_000
"""In UTM zone 33, at 45.7° N, 14.2° E."""
DENSITY = 2200


def ground(x, y):
    """A doline 8 m deep, among hills."""
    return karst(x - 15, y - 15)


@pytest.fixture(scope="module")
def raw_site(tmp_path_factory):
    """Two days over a void beside a doline. The clock is at UTC+2, but the meter is told UTC."""
    harmonica = pytest.importorskip("harmonica")
    folder = tmp_path_factory.mktemp("raw")
    readings = gravity_days(0, days=2, fault="bad base visit")
    readings["station"] = readings["station"].replace("B", "1000")
    pegs = readings.groupby("station")[["x", "y"]].first()
    pegs["height"] = ground(pegs["x"], pegs["y"]).round(3)

    grid = Grid(-35.5, 70.5, 1, 1, (101, 121))
    x, y = (axis.ravel() for axis in np.meshgrid(grid.x, grid.y))
    top = ground(x, y)
    pull = {}
    for name, peg in pegs.iterrows():
        ends = np.minimum(top, peg.height), np.maximum(top, peg.height)
        prisms = np.column_stack([x - 0.5, x + 0.5, y - 0.5, y + 0.5, *ends])
        signed = DENSITY * np.sign(top - peg.height)
        relief = harmonica.prism_gravity(tuple(peg), prisms, signed, "g_z", disable_checks=True)
        slab = 0.04193e-3 * DENSITY - 0.3086
        pull[name] = float(relief) + slab * peg.height + 0.000812 * peg.y
    clock = readings["time"].to_numpy()
    readings["tide"] = longman(clock, 14.2, 45.7).round(3)
    true_tide = longman(clock - np.timedelta64(2, "h"), 14.2, 45.7)
    readings["value"] += readings["station"].map(pull) - true_tide + readings["tide"]

    for day, rows in readings.groupby("survey_day"):
        (folder / f"day{day}.txt").write_text(cg5_dump(rows))
    pegs.assign(x=pegs["x"] + EAST, y=pegs["y"] + NORTH).to_csv(folder / "levels.csv")
    dem = Grid(EAST + grid.west, NORTH + grid.north, 1, 1, grid.shape)
    dem.wrap(top.reshape(grid.shape) + 45).rio.write_crs(32633).rio.to_raster(folder / "dem.tif")
    (folder / "survey.toml").write_text(
        f'crs = "EPSG:32633"\n[ground]\ndensity = {DENSITY}\n[layers.dem]\npath = "dem.tif"\n'
        '[layers.gravity]\npath = "day*.txt"\npositions = "levels.csv"\nutc_offset = 2\n'
    )
    return gk.open_site(folder / "survey.toml")


def test_tide_drift_and_relief_come_out_of_raw_dumps(raw_site):
    stations = raw_site.readings["gravity"]
    x, y = stations["x"] - EAST, stations["y"] - NORTH
    assert np.ptp(stations["terrain_correction"]) > 0.15
    assert (stations["value"] - void(x, y) - 2e-4 * x).std() < 1.6 * NOISE
    summed = stations["raw"] + stations.filter(like="_correction").sum(axis="columns")
    np.testing.assert_allclose(summed, stations["value"], atol=1e-9)


@pytest.mark.parametrize("epsg", [3857, 4326])
def test_terrain_is_the_same_from_a_dem_that_is_not_true_to_scale(tmp_path, epsg):
    cells = Grid(EAST - 60, NORTH + 90, 0.5, 0.5, (300, 300))
    dem = cells.wrap(ground(*np.meshgrid(cells.x - EAST, cells.y - NORTH))).rio.write_crs(32633)
    stations = table(0)
    stations.assign(x=stations["x"] + EAST, y=stations["y"] + NORTH).to_csv(
        tmp_path / "gravity.csv", index=False
    )
    (tmp_path / "survey.toml").write_text(
        'crs = "EPSG:32633"\n[layers.dem]\npath = "dem.tif"\n[layers.gravity]\n'
        'path = "gravity.csv"\nvalue = "value"\nunits = "mGal"\nreduce = ["terrain"]\n'
    )
    corrections = []
    for heights in (dem, dem.rio.reproject(epsg, resampling=Resampling.bilinear)):
        heights.rio.to_raster(tmp_path / "dem.tif")
        corrections.append(gk.open_site(tmp_path).readings["gravity"]["terrain_correction"])
    assert np.ptp(corrections[0]) > 0.15
    # Two resamplings round off the doline's tip by a few centimetres.
    np.testing.assert_allclose(*corrections, atol=0.005)


def test_the_user_is_told_what_was_done(raw_site):
    readings = raw_site.reductions["gravity"]
    told = summary(readings)
    assert told["Steps"] == "tide, height, latitude, terrain, drift, despike"
    assert (told["Base"], told["Rejected"]) == ("1000", "2 of 220 readings")
    assert readings.attrs["reduction"]["best_density"] == pytest.approx(DENSITY, abs=100)
    notes = " ".join(raw_site.audit.notes)
    assert "45.00 m above the levelling" in notes
    assert "a wrong name, or a knock" in notes


def test_the_drift_plot_shows_the_repeats_and_the_rejected(raw_site):
    ax = drift(raw_site.reductions["gravity"], ax=plt.Figure().subplots())
    points = {line.get_label(): len(line.get_xdata()) for line in ax.lines}
    assert (points["repeats"], points["rejected"], ax.get_ylabel()) == (26, 2, "Drift (µGal)")


def test_a_logged_track_is_levelled_on_request(tmp_path):
    track = logged_track(6000)
    (tmp_path / "cmd.dat").write_text(cmd_export(track))
    recipe = tmp_path / "survey.toml"
    recipe.write_text('[layers.em]\npath = "cmd.dat"\n')
    assert "level_correction" not in gk.open_site(recipe).reductions["em"]
    recipe.write_text('[layers.em]\npath = "cmd.dat"\nlevel = true\n')
    left = gk.open_site(recipe).reductions["em"]["value"] - track["truth"]
    assert left.std() < 0.3 * track["stripe"].std()


def table(gradient, units="mGal"):
    x, y = (axis.ravel() for axis in np.mgrid[0:60:5.0, 0:50:5.0])
    noise = np.random.default_rng(0).normal(0, 0.004, x.size)
    value = (void(x, y) + noise + gradient * ground(x, y)) * (1 if units == "mGal" else 1000)
    return with_attrs(
        pd.DataFrame({"x": x, "y": y, "value": value, "height": ground(x, y)}), units=units
    )


@pytest.mark.parametrize("units", ["mGal", "uGal", None])
def test_a_table_that_falls_with_height_is_refused_until_the_recipe_says(units):
    with pytest.raises(InputError, match=r"falls by 0\.21 mGal"):
        reduce_layer(table(-0.208, units), method="gravity")
    as_it_is = reduce_layer(table(-0.208, units), method="gravity", steps=False)
    assert (as_it_is["value"] == as_it_is["raw"]).all()


def raw_loops(folder, headings):
    """Returns the recipe of raw gravity that drifts by 3 µGal a reading, with a base every ten."""
    stations = table(-0.208)
    rows = stations.iloc[np.insert(np.arange(120), np.arange(10, 121, 10), 0)].copy()
    rows["value"] += 0.003 * np.arange(len(rows))
    rows["time"] = pd.date_range("2025-10-02 09:00", periods=len(rows), freq="2min").time
    rows[list(headings)].rename(columns=headings).to_csv(folder / "g.csv", index=False)
    (folder / "survey.toml").write_text('[layers.gravity]\npath = "g.csv"\nvalue = "g (мГал)"\n')
    return folder / "survey.toml"


@pytest.mark.parametrize(("height", "time"), [("Výška (m)", "Čas"), ("Korkeus (м)", "Aika")])
def test_raw_gravity_is_known_whatever_its_headings(tmp_path, height, time):
    headings = {"x": "x", "y": "y", "value": "g (мГал)", "height": height, "time": time}
    recipe = raw_loops(tmp_path, headings)
    with pytest.raises(InputError, match=r"falls by 0\.21"):
        gk.open_site(recipe)
    steps = f'height = "{height}"\nreduce = ["drift", "height"]\n'
    recipe.write_text(recipe.read_text() + steps, encoding="utf-8")
    stations = gk.open_site(recipe).readings["gravity"]
    assert (stations["value"] - void(stations["x"], stations["y"])).std() < 0.007


def test_gravity_that_drifts_is_refused_if_it_has_no_times(tmp_path):
    with pytest.raises(InputError, match="before drift is corrected"):
        gk.open_site(raw_loops(tmp_path, {"x": "x", "y": "y", "value": "g (мГал)"}))


def test_a_dem_gives_the_heights_for_that_check():
    grid = Grid(-10, 70, 1, 1, (80, 80))
    dem = grid.wrap(ground(*np.meshgrid(grid.x, grid.y)))
    with pytest.raises(InputError, match="falls by"):
        reduce_layer(
            table(-0.208).drop(columns="height"), method="gravity", elevation=lambda _: dem
        )


def test_a_reduced_table_is_not_corrected_again():
    reduced = table(0).assign(drift_correction=0.5, raw=1.0)
    result = reduce_layer(reduced, method="gravity")
    assert (result["value"] == reduced["value"]).all()
    assert (result["raw"] == reduced["value"]).all()
    assert result.filter(regex="_correction$").columns.empty


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": ["heigth"], "method": "gravity"}, "Did you mean 'height'"),
        ({"steps": ["terrain"], "method": "gravity"}, "needs a DEM"),
        ({"steps": ["drift"]}, "needs the time"),
        ({"steps": ["tide"], "method": "magnetics"}, "a step for gravity"),
    ],
)
def test_a_step_that_cannot_be_taken_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        reduce_layer(table(0), **options)


def test_a_gravimeters_file_cannot_be_given_other_units():
    readings = gravity_days(0, days=1)
    readings.attrs["units"] = "uGal"
    with pytest.raises(InputError, match="is in mGal"):
        reduce_layer(readings, method="gravity")


def test_a_mistyped_time_does_not_switch_drift_off(tmp_path):
    rows = "0,0,09:00,1\n5,0,09:10,2\n0,5,09;2o,4\n5,5,09:30,3\n"
    (tmp_path / "survey.toml").write_text('[layers.sp]\npath = "sp.csv"\n')
    (tmp_path / "sp.csv").write_text(f"x,y,time,sp\n{rows}")
    assert len(gk.open_site(tmp_path / "survey.toml").readings["sp"]) == 4
    (tmp_path / "sp.csv").write_text(f"x,y,time,sp\n{rows}0,0,09:40,6\n")
    with pytest.raises(InputError, match=r"09;2o.*drift"):
        gk.open_site(tmp_path / "survey.toml")


@pytest.mark.parametrize(("name", "rejected"), [("topography", 1), ("lidar", 0)])
def test_a_slipped_digit_in_typed_heights_is_rejected(name, rejected):
    heights = table(0)[["x", "y"]]
    heights["value"] = (365 + np.sin(heights["x"] / 30) + heights["y"] / 50).round(2)
    heights.loc[55, "value"] -= 10
    result = reduce_layer(heights, name=name, method="topography")
    assert (result["rejected"] != "").sum() == rejected


def test_heights_in_feet_are_refused():
    readings = table(-0.208)
    with pytest.raises(InputError, match="in feet"):
        reduce_layer(
            readings.assign(height=readings["height"] / 0.3048), method="gravity", steps=["height"]
        )


def test_a_second_height_correction_is_named():
    reduced = reduce_layer(table(0), method="gravity", steps=["height"])
    assert "reduced already" in reduced.attrs["notes"][-1]


def test_the_levels_of_days_do_not_hide_that_a_table_is_raw():
    raw = table(-0.208).sample(frac=1, random_state=0)
    days = [pd.concat([raw[:1], raw[1 + day :: 2], raw[:1]]).assign(day=day) for day in range(2)]
    readings = with_attrs(pd.concat(days, ignore_index=True), units="mGal")
    readings["value"] += 40 * readings["day"]
    minutes = 1440 * readings["day"] + 3 * readings.index
    readings["time"] = pd.Timestamp("2025-10-02 09:00") + pd.to_timedelta(minutes, unit="min")
    with pytest.raises(InputError, match=r"falls by 0\.21"):
        reduce_layer(readings, method="gravity")


def test_a_base_that_was_never_revisited_is_named():
    times = pd.date_range("2025-10-02 09:00", periods=120, freq="min")
    readings = table(0).assign(time=times, station=np.arange(120).astype(str))
    notes = reduce_layer(readings, method="self_potential").attrs["notes"]
    assert "no station was visited twice" in notes[0]
    with pytest.raises(InputError, match="no station was visited twice"):
        reduce_layer(readings, method="self_potential", base="0")


@pytest.mark.parametrize("are_totals", [True, False])
def test_counts_are_divided_by_an_unnamed_time_only_if_they_grow_with_it(tmp_path, are_totals):
    counted = table(0)[["x", "y"]].assign(seconds=np.repeat([30, 60], 60))
    totals = np.random.default_rng(0).poisson(40 * counted["seconds"])
    counted["gamma"] = totals if are_totals else totals // counted["seconds"]
    counted.to_csv(tmp_path / "gamma.csv", index=False)
    reduced = reduce_layer(gk.read_readings(tmp_path / "gamma.csv", value="gamma"))
    np.testing.assert_allclose(reduced["value"], 40, atol=5)


def test_unreadable_clock_matters_only_where_there_is_drift_to_correct():
    readings = pd.DataFrame({"x": [0.0, 10, 0], "y": 0.0, "value": [1.0, 2, 3]})
    readings.attrs["unreadable_clock"] = "'noon' is not a time."
    with pytest.raises(InputError, match=r"'noon' is not a time.*set reduce = false"):
        reduce_layer(readings, method="self_potential")
    assert len(reduce_layer(readings, method="self_potential", steps=False)) == 3
    assert len(reduce_layer(readings, method="resistivity")) == 3
    assert len(reduce_layer(readings.head(2), method="self_potential")) == 2
