"""Tide, height, latitude and terrain, against references outside geokarst."""

import numpy as np
import pandas as pd
import pytest
from field_files import karst, on_dem, prism_correction, with_attrs
from rasterio.crs import CRS

from geokarst import reduce
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst.reduce import prisms, sequence

WGS84 = CRS.from_epsg(4326)


def one_reading(units="mGal", crs=WGS84, **columns):
    return with_attrs(pd.DataFrame({"value": [0.0]} | columns), units=units, crs=crs)


# Newton's law times 1.16, for the Sun and the Moon where ERFA puts them (epv00, moon98).
@pytest.mark.parametrize(
    ("utc", "longitude", "latitude", "milligals"),
    [
        ("2025-10-02T20:00:00", -105.2, 39.75, -0.0094),
        ("2013-09-15T06:00:00", 1.6, 9.7, 0.0577),
        ("2030-01-19T03:30:00", 150.0, -34.0, 0.1291),
        ("1999-06-07T15:00:00", 14.2, 45.7, 0.0128),
        ("2024-04-08T18:00:00", -104.0, 25.0, 0.1721),
    ],
)
def test_tide_agrees_with_an_ephemeris(utc, longitude, latitude, milligals):
    clock = pd.Timestamp(utc) - pd.Timedelta(hours=6)
    reading = one_reading("uGal", x=longitude, y=latitude, time=clock)
    # Longman's series is good to about 1% of the largest tide.
    assert reduce.tide(reading, utc_offset=-6)["value"][0] == pytest.approx(
        1e3 * milligals, abs=2.5
    )


def test_tide_replaces_the_meters_own_and_takes_its_place_on_a_local_grid():
    time = pd.Timestamp("2025-10-02 14:00")
    placed = reduce.tide(one_reading(x=14.2, y=45.7, time=time), utc_offset=2)
    header = {"meter_longitude": 14.2, "meter_latitude": 45.7, "clock_offset": 2}
    local = reduce.tide(one_reading(crs=None, x=0, y=0, time=time, meter_tide=0.05, **header))
    assert local["value"][0] == pytest.approx(placed["value"][0] - 0.05)
    assert "UTC+2" in local.attrs["notes"][0]


@pytest.mark.parametrize(
    ("facts", "offset", "cause"),
    [
        ({}, None, "Set utc_offset"),
        ({}, 120, "between -12 and 14"),
        ({"crs": None}, 0, "place on Earth"),
        ({"units": None}, 0, "units are not known"),
        ({"time_doubt": "it has no dates"}, 0, "no dates"),
    ],
)
def test_a_tide_that_would_be_a_guess_is_refused(facts, offset, cause):
    reading = one_reading(x=14.2, y=45.7, time=pd.Timestamp("2025-10-02"))
    reading.attrs |= facts
    with pytest.raises(InputError, match=cause):
        reduce.tide(reading, utc_offset=offset)


def test_the_tripod_stands_in_air_and_a_new_density_replaces_the_old():
    reading = one_reading("µGal", x=0, y=0, height=2.0, instrument_height=0.25)
    reduced = reduce.height(reduce.height(reading, density=2670), density=2000)
    assert reduced["value"][0] == pytest.approx(308.6 * 2.25 - 41.93 * 2 * 2)


def test_missing_heights_and_a_density_in_grams_are_refused():
    readings = with_attrs(pd.DataFrame({"x": [0, 5], "y": 0, "value": 0.0}), units="mGal")
    with pytest.raises(InputError, match="levelled height"):
        reduce.height(readings)
    with pytest.raises(InputError, match="no height: P2"):
        reduce.height(readings.assign(height=[3, np.nan], station=["P1", "P2"]))
    with pytest.raises(InputError, match="such as 2400"):
        reduce.height(readings.assign(height=3.0), density=2.4)


@pytest.mark.parametrize(("epsg", "north", "sign"), [(32633, 4_983_000, -1), (32733, 5_017_000, 1)])
def test_gravity_rises_towards_either_pole(epsg, north, sign):
    readings = pd.DataFrame({"x": 500_000, "y": [north, north + 1000], "value": 0.0})
    reduced = reduce.latitude(with_attrs(readings, units="mGal", crs=CRS.from_epsg(epsg)))
    # The textbook's 0.812 × sin 2φ mGal a kilometre.
    assert reduced["value"].diff()[1] == pytest.approx(sign * 0.812, abs=0.004)


def karst_dem(cell, half=60):
    grid = Grid(-half, half, cell, cell, (round(2 * half / cell),) * 2)
    return grid.wrap(karst(*np.meshgrid(grid.x, grid.y)))


def across_the_doline():
    x, y = (axis.ravel() + 0.3 for axis in np.mgrid[-20:21:5, -20:21:5])
    columns = {"x": x, "y": y, "value": 0.0, "height": karst(x, y)}
    return with_attrs(pd.DataFrame(columns), units="mGal")


def test_terrain_agrees_with_harmonicas_prisms_to_a_microgal():
    pytest.importorskip("harmonica")
    dem = karst_dem(1)[5:, :]
    stations = on_dem(dem, np.array([55, 48, 3, 90]), np.array([60, 66, 110, 20]))
    stations["instrument_height"] = [0, 0.3, 0.2, 0]
    found = reduce.terrain(stations, dem)["terrain_correction"]
    np.testing.assert_allclose(found, prism_correction(dem, stations), atol=0.001)


def test_the_tip_of_a_cone_has_its_exact_correction():
    grid = Grid(-100.5, 100.5, 1, 1, (201, 201))
    radius = np.hypot(*np.meshgrid(grid.x, grid.y))
    pit = grid.wrap(np.where(radius <= 100, 0.3 * radius, np.nan))
    found = reduce.terrain(on_dem(pit, np.array([100]), np.array([100])), pit, density=2000)
    # 2πGρR (1 − cos slope).
    exact = 0.04193 * 2 * 100 * (1 - np.cos(np.arctan(0.3)))
    assert found["value"][0] == pytest.approx(exact, abs=0.001)


@pytest.mark.parametrize("shift", [0.5, -45])
def test_the_dems_datum_rows_and_unit_make_no_difference(shift):
    dem = karst_dem(1)
    other = ((dem + shift) / 0.3048)[::-1].assign_attrs(units="ft")
    ours, theirs = (reduce.terrain(across_the_doline(), d)["value"] for d in (dem, other))
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_heights_in_feet_are_known_by_their_crs_or_else_refused():
    dem = karst_dem(1)
    in_feet = (dem / 0.3048).rio.write_crs("EPSG:32617+6360")
    ours, theirs = (reduce.terrain(across_the_doline(), d)["value"] for d in (dem, in_feet))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    with pytest.raises(InputError, match="could be either"):
        reduce.terrain(across_the_doline(), dem.rio.write_crs(2236))


@pytest.mark.parametrize(("cell", "microgals"), [(2, 2), (5, 4), (10, 10)])
def test_a_coarse_dem_leaves_no_low_in_a_doline(cell, microgals):
    fine = karst_dem(0.5)
    coarse = fine.coarsen(x=2 * cell, y=2 * cell).mean() + 45
    true, found = (1000 * reduce.terrain(across_the_doline(), d)["value"] for d in (fine, coarse))
    assert np.ptp(true) > 150
    assert abs(found - true).max() < microgals


def test_a_dem_too_large_to_hold_gives_the_same(monkeypatch):
    whole = reduce.terrain(across_the_doline(), karst_dem(0.5))["value"]
    monkeypatch.setattr(prisms, "OVERVIEW", 40)
    monkeypatch.setattr(prisms, "PATCH", 100)
    np.testing.assert_allclose(reduce.terrain(across_the_doline(), karst_dem(0.5))["value"], whole)


def test_a_dem_of_another_place_is_refused():
    stations = across_the_doline()
    with pytest.raises(InputError, match="no heights under most of the stations"):
        reduce.terrain(stations.assign(x=stations["x"] + 5000), karst_dem(2))


def test_the_best_density_is_the_grounds_whatever_the_regional_field():
    stations = across_the_doline()
    truth = reduce.terrain(reduce.height(stations, density=1900), karst_dem(1), density=1900)
    noise = np.random.default_rng(0).normal(0, 0.003, len(stations))
    raw = stations.assign(value=0.01 * stations["x"] - truth["value"] + noise)
    found = reduce.gravity(raw, dem=karst_dem(1), steps=["height", "terrain"]).attrs["reduction"]
    assert found["best_density"] == pytest.approx(1900, abs=2 * found["best_density_error"])
    assert found["best_density_error"] < 100
    assert reduce.best_density(reduce.height(raw.assign(height=0.1 * raw["x"]))) is None


@pytest.mark.parametrize("has_terrain", [True, False])
def test_without_a_dem_the_stations_heights_take_the_low_out_of_a_doline(has_terrain):
    dem = karst_dem(2.0)
    stations = on_dem(dem, *(axis.ravel() for axis in np.mgrid[12:49:2, 12:49:2]))
    hollow = prism_correction(dem, stations) * has_terrain
    noise = np.random.default_rng(0).normal(0, 0.003, len(stations))
    raw = with_attrs(
        stations.assign(value=noise - 0.20797 * stations["height"] - hollow), units="mGal"
    )
    reduced = sequence.run(raw, ["height", "terrain"], by_default=True)
    assert ("terrain_correction" in reduced) == has_terrain
    assert hollow.max() > 0.15 or not has_terrain
    assert np.ptp(reduced["value"] - noise) < 0.03
