"""Stations go into their cells, or are interpolated; repeats are merged and judged."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.crs import CRS
from scipy.interpolate import CloughTocher2DInterpolator, LinearNDInterpolator
from scipy.spatial import Delaunay, KDTree

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst._core.readings import with_facts
from geokarst.survey.gridding import delaunay, scatter
from geokarst.survey.gridding.cells import grid_stations
from geokarst.survey.gridding.delaunay import triangulate
from geokarst.survey.gridding.repeats import merge

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def field(x, y):
    return 10 * np.sin(x / 60) * np.cos(y / 80) + 0.02 * x


def lines(along, between, bearing=0, jitter=0, width=200):
    u, v = (
        a.ravel() for a in np.meshgrid(np.arange(0, 301, along), np.arange(0, width + 1, between))
    )
    cos, sin = np.cos(np.radians(bearing)), np.sin(np.radians(bearing))
    noise = np.random.default_rng(0).normal(0, jitter, (2, u.size))
    return np.array([u * cos - v * sin, u * sin + v * cos]) + noise


def scattered(count=600):
    return np.random.default_rng(1).uniform(0, 300, (2, count))


def stations(x, y, value, crs=None):
    return with_facts(pd.DataFrame({"x": x, "y": y, "value": value}, dtype=float), crs=crs)


def gridded(xy, values=None, **options):
    return grid_stations(stations(*xy, field(*xy) if values is None else values), **options)


def at(layer, x, y):
    return layer.sel(x=xr.DataArray(x), y=xr.DataArray(y), method="nearest").values


@seeded
@given(
    st.sampled_from([0.1, 0.5, 10 / 3, 12.5, 20]),
    st.sampled_from([0.25, 10, 100 / 7]),
    st.sampled_from([(1, 30), (30, 1), (7, 12), (15, 9)]),
    st.sampled_from([0, -123.456, 5_100_000]),
    st.integers(0, 99),
)
def test_gappy_rounded_lattice_comes_back_exactly(dx, dy, shape, origin, seed):
    random = np.random.default_rng(seed)
    truth = random.normal(size=shape)
    truth.flat[1:-1] = np.where(random.random(truth.size - 2) < 0.2, np.nan, truth.flat[1:-1])
    row, column = np.nonzero(np.isfinite(truth))
    xy = np.round([origin + column * dx, origin - row * dy], 2)
    result = gridded(xy, truth[row, column])
    assert result.method == "lattice"
    np.testing.assert_array_equal(result.layer, truth)
    # The coordinates were rounded to a centimetre.
    np.testing.assert_allclose(result.layer.x, origin + dx * np.arange(shape[1]), atol=0.01)
    np.testing.assert_allclose(result.layer.y, origin - dy * np.arange(shape[0]), atol=0.01)


def test_large_lattice_with_gaps_is_found():
    xy = lines(0.5, 1)[:, np.random.default_rng(0).random(602 * 201) > 0.1]
    assert gridded(xy).layer.shape == (201, 602)


def test_pegs_measured_to_centimetres_are_a_lattice():
    result = gridded(lines(10, 20, jitter=0.03))
    assert (result.method, result.layer.shape) == ("lattice", (11, 31))
    np.testing.assert_allclose(result.spacing, (10, 20), atol=0.01)


IRREGULAR = np.array([np.repeat(np.arange(0, 301, 20), 80), scattered(1280)[1].round(1)])
LAYOUTS = {
    "scattered": scattered(),
    "rounded to a metre": scattered().round(),
    "rotated": lines(10, 20, 30),
    "rotated squares": lines(10, 10, 45),
    "GPS": lines(10, 20, jitter=2),
    "walked": lines(0.25, 20, 10, jitter=0.5),
    "irregular sampling": IRREGULAR,
    "infill": np.c_[lines(25, 25, 5), scattered() / 5 + 80],
    "read twice": np.c_[lines(10, 20, 30), lines(10, 20, 30, jitter=0.2)],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_smooth_field_is_recovered_without_holes(layout):
    xy = LAYOUTS[layout]
    result = gridded(xy)
    layer = result.layer
    assert result.method == "interpolated"
    x, y = np.random.default_rng(2).uniform(-40, 40, (2, 500)) + xy.mean(axis=1)[:, None]
    assert np.isfinite(at(layer, x, y)).all()
    # The field spans 25, and changes by up to 0.9 from a station to the middle of its cell.
    assert float(np.sqrt(((layer - field(layer.x, layer.y)) ** 2).mean())) < 0.2
    np.testing.assert_allclose(at(layer, *xy), field(*xy), atol=0.9)


@pytest.mark.parametrize("count", [3, 40, 3000])
def test_triangles_are_those_of_qhull(count, monkeypatch):
    monkeypatch.setattr(delaunay, "FEW", 0)
    points = scattered(count).T
    triangles, radii = triangulate(points)
    own = set(map(tuple, np.sort(triangles[np.isfinite(radii)])))
    reference = Delaunay(points).simplices
    a, b, c = (
        np.hypot(*(points[reference[:, k]] - points[reference[:, k - 1]]).T) for k in range(3)
    )
    squares = (a * b * c) ** 2 / ((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c))
    # The far corners displace only slivers along the hull, whose circles dwarf the site.
    assert set(map(tuple, np.sort(reference[squares < 1000**2]))) <= own
    assert own <= set(map(tuple, np.sort(reference)))


@pytest.mark.parametrize("few", [0, 100])
@seeded
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=80))
def test_points_in_line_on_circles_or_repeated_leave_every_circle_empty(few, places):
    points = np.array(places, float)
    with patch.object(delaunay, "FEW", few):
        triangles, radii = triangulate(points)
    # Euler's formula, for points inside a frame of four.
    assert len(triangles) == 2 * len(set(places)) + 2
    for corners in points[triangles[np.isfinite(radii)]]:
        squares = (corners**2).sum(axis=1)
        centre = np.linalg.solve(2 * (corners[1:] - corners[0]), squares[1:] - squares[0])
        assert np.hypot(*(points - centre).T).min() >= np.hypot(*(corners[0] - centre)) - 1e-5


def test_plane_comes_back_exactly():
    xy = scattered()
    layer = gridded(xy, 3 * xy[0] - xy[1]).layer.sel(x=slice(30, 270), y=slice(270, 30))
    np.testing.assert_allclose(layer, (3 * layer.x - layer.y).T, atol=1e-3)


def test_rim_follows_the_slope():
    xy = lines(10, 10, 30)
    layer = gridded(xy, xy[0]).layer
    along = (layer.x * np.cos(np.radians(30)) + layer.y / 2).T
    # At the ends of the lines the plane leaves the range of the readings; beside them it does not.
    assert abs(layer - layer.x).where(abs(along - 150) < 130).max() < 1e-3


def test_anomaly_at_one_station_is_as_wide_as_on_flat_facets():
    xy = scattered()
    values = np.random.default_rng(3).normal(size=600)
    values[np.hypot(*(xy - 150)).argmin()] = 100
    layer = gridded(xy, values).layer
    facets = LinearNDInterpolator(xy.T, values)(*np.meshgrid(layer.x, layer.y))
    assert layer.values[facets > 50].mean() >= 0.98 * facets[facets > 50].mean()


def test_noise_is_weaker_than_on_flat_facets():
    noise = np.random.default_rng(3).normal(size=3000)
    # Three shares that sum to 1 at random have squares that sum to 1/2.
    assert gridded(scattered(3000), noise).layer.std() < np.sqrt(1 / 2)


def test_spacing_is_along_and_between_lines_in_metres():
    xy = lines(5, 25, 60)
    np.testing.assert_allclose(gridded(xy).spacing, (5, 25), rtol=0.01)
    feet = stations(*xy, field(*xy), CRS.from_epsg(2236))
    np.testing.assert_allclose(grid_stations(feet).spacing, (1.524, 7.62), rtol=0.01)


ANGLE = np.linspace(0, 6.2, 200)
SPARSE = {
    "straight line": lines(10, 20, 30, width=0),
    "jittery line": lines(5, 20, 70, jitter=1, width=0),
    "loop": 150 * np.array([np.cos(ANGLE), np.sin(ANGLE)]),
    "crossing lines": np.c_[
        lines(4, 20, 10, width=0), lines(4, 20, 100, width=0) + np.c_[[170, -120]]
    ],
    "two blocks": np.c_[scattered() / 3, scattered() / 3 + 400],
    "pond": scattered(2000)[:, np.hypot(*(scattered(2000) - 150)) > 60],
    "base station": np.c_[scattered(2000), [500, 450]],
}


@pytest.mark.parametrize("layout", SPARSE)
def test_readings_are_kept_and_unwalked_ground_is_blank(layout):
    xy = SPARSE[layout]
    layer = gridded(xy).layer
    np.testing.assert_allclose(at(layer, *xy), field(*xy), atol=0.9)
    row, column = np.nonzero(np.isfinite(layer.values))
    assert KDTree(xy.T).query(np.c_[layer.x[column], layer.y[row]])[0].max() < 20


def test_line_is_interpolated_between_its_stations():
    xy = lines(20, 20, 30, width=0)
    middles = (xy[:, 1:] + xy[:, :-1]) / 2
    layer = gridded(xy, np.arange(16.0)).layer
    np.testing.assert_allclose(at(layer, *middles), np.arange(15) + 0.5, atol=0.36)


def test_spike_does_not_ring():
    xy, values = scattered(), np.zeros(600)
    values[np.hypot(*(xy - 150)).argmin()] = 1000
    layer = gridded(xy, values).layer
    assert layer.min() == 0
    assert 500 < layer.max() <= 1000


@pytest.mark.parametrize("xy", [scattered(900), lines(5, 20, 30, 0.5)], ids=["scattered", "lines"])
def test_smooth_field_is_followed_closer_than_by_scipys_cubics(xy):
    def waves(x, y):
        return np.sin(x / 40 + y / 90) + np.cos(x / 70 - y / 50)

    layer = gridded(xy, waves(*xy)).layer
    x, y = np.meshgrid(layer.x, layer.y)
    inner = np.hypot(x - xy[0].mean(), y - xy[1].mean()) < 70
    truth = waves(x[inner], y[inner])
    cubics = CloughTocher2DInterpolator(xy.T, waves(*xy))(x[inner], y[inner])
    assert np.std(layer.values[inner] - truth) < np.std(cubics - truth)


def test_lines_that_waver_raise_no_bumps_between_them():
    xy = lines(2, 20, jitter=0.3)
    xy[1] += 3 * np.sin(xy[0] / 30 + xy[1] / 10)

    def ridges(x, y):
        return np.sin(x / 10) + np.sin(y / 60)

    layer = gridded(xy, ridges(*xy)).layer.sel(x=slice(20, 280), y=slice(180, 20))
    assert abs(layer - ridges(layer.x, layer.y)).max() < 0.05


@pytest.mark.parametrize("xy", [scattered(900), lines(3, 20, 30, 0.5)], ids=["scattered", "lines"])
@pytest.mark.parametrize("width", [3, 8, 15, 25])
@pytest.mark.parametrize("shape", ["bell", "step"])
def test_anomaly_gains_no_moat_or_rim(xy, width, shape):
    east, north = xy - xy.mean(axis=1)[:, None]
    bell = np.exp(-(east**2 + north**2) / (2 * width**2))
    values = bell if shape == "bell" else (1 + np.tanh((east + north / 3) / width)) / 2
    # Far readings beyond the anomaly's range, so that the range of them all does not hold it.
    values[[east.argmin(), east.argmax()]] = -5, 5
    layer = gridded(xy, values).layer
    near = layer.where(np.hypot(layer.y - xy[1].mean(), layer.x - xy[0].mean()) < 90)
    assert -0.01 < near.min() < near.max() < 1.01


def test_noise_along_lines_does_not_grow_between_them():
    xy = lines(2, 25, 15, jitter=0.3)
    assert gridded(xy, np.random.default_rng(3).normal(size=xy.shape[1])).layer.std() < 1


@pytest.mark.parametrize("xy", [lines(10, 20), scattered()], ids=["lattice", "scattered"])
def test_mistyped_coordinate_is_left_out_and_reported(xy):
    result = gridded(np.c_[xy, [100, 51_000_000]])
    assert result.strays == ((100, 51_000_000),)
    assert result.layer.attrs["strays"] == "100 51000000"
    xr.testing.assert_equal(result.layer, gridded(xy).layer)


@pytest.mark.parametrize("xy", [lines(10, 20), scattered()], ids=["lattice", "scattered"])
def test_absurd_grid_is_refused(xy):
    with pytest.raises(InputError, match=r"over the limit.*separate files"):
        gridded(np.c_[xy, xy + 3_000_000])


@pytest.mark.parametrize("layout", ["scattered", "rotated", "irregular sampling"])
def test_moving_the_site_or_the_datum_changes_nothing(layout):
    xy = LAYOUTS[layout].round(3)
    here = gridded(xy).layer
    there = gridded(xy + np.array([[512_345.678], [5_123_456.789]]), field(*xy) + 2000).layer
    np.testing.assert_allclose(there - 2000, here, atol=1e-6)
    np.testing.assert_allclose(there.x - 512_345.678, here.x, atol=1e-6)


def test_tiles_leave_no_seams(monkeypatch):
    xy = scattered(5000)
    whole = gridded(xy).layer
    monkeypatch.setattr(scatter, "TILE", 16)
    # The spline's slopes feel distant stations faintly; the field spans 25.
    np.testing.assert_allclose(gridded(xy).layer, whole, atol=0.02)


@pytest.mark.parametrize("xy", [lines(10, 20), scattered()], ids=["lattice", "scattered"])
def test_errors_are_gridded_as_readings_would_be(xy):
    errors = 1 + xy[0] / 100
    result = grid_stations(stations(*xy, field(*xy)).assign(error=errors), errors=True)
    xr.testing.assert_equal(result.layer, gridded(xy).layer)
    xr.testing.assert_equal(result.errors, gridded(xy, errors).layer)


def test_classes_are_never_blended():
    xy = scattered()
    layer = gridded(xy, np.where(xy[0] < 150, 0.0, 7.0), classes=True).layer
    assert set(np.unique(layer.fillna(0))) == {0, 7}
    assert layer.sel(x=slice(0, 120)).max() == 0
    assert layer.sel(x=slice(180, 300)).min() == 7


def test_degrees_stay_on_their_lattice_and_are_otherwise_projected():
    def in_degrees(xy):
        return stations(15 + xy[0] * 1e-5, 60 + xy[1] * 1e-5, field(*xy), CRS.from_epsg(4326))

    lattice = grid_stations(in_degrees(lines(10, 20)))
    assert Grid.of(lattice.layer).crs.to_epsg() == 4326
    np.testing.assert_allclose(lattice.spacing, (5.58, 22.28), rtol=0.01)
    grid = Grid.of(grid_stations(in_degrees(scattered())).layer)
    # 15° E is the zone's central meridian.
    assert grid.crs.to_epsg() == 32633
    assert grid.west == pytest.approx(500_000, abs=10)
    with pytest.raises(InputError, match="in degrees, but its coordinates"):
        grid_stations(in_degrees(scattered()).assign(y=scattered()[1]))


@seeded
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=2, unique=True))
def test_any_few_stations_give_a_grid_within_their_range(places):
    xy = np.array(places, float).T * 2.7
    result = gridded(xy)
    kept = np.array([tuple(place) not in result.strays for place in xy.T])
    assert np.isfinite(at(result.layer, *xy[:, kept])).all()
    assert field(*xy).min() - 1e-9 <= result.layer.min() <= result.layer.max()
    assert result.layer.max() <= field(*xy).max() + 1e-9


def test_repeats_are_averaged_and_judged_against_five_percent():
    x = np.array([0, 0, 1, 1, 2, 2, 2, 3, 4, 4])
    readings = np.array([97.5, 102.5, -45, -55, 0.1, 0.1, 0.1, 9, 0, 0])
    *_, value, repeats = merge(x, np.zeros(10), readings)
    assert value.tolist() == [100, -50, 0.1, 9, 0]
    assert (repeats.stations, repeats.failing, repeats.disagreement) == (4, 1, 0.025)
    assert str(repeats) == "4 repeated, 1 over 5%; suggests 20% or ±10"
    assert merge(x[6:9], x[6:9], readings[:3])[3] is None


def test_repeated_classes_give_the_commonest():
    x, classes = np.array([0, 0, 0, 1, 1]), np.array([5.0, 1, 5, 3, 2])
    assert merge(x, x, classes, classes=True)[2].tolist() == [5, 2]


@seeded
@given(st.permutations(range(12)))
def test_order_of_repeats_changes_no_bit(order):
    x, readings = np.arange(12) % 3, np.random.default_rng(4).normal(size=12)
    shuffled = merge(x[order], x[order], readings[order])
    np.testing.assert_array_equal(shuffled[2], merge(x, x, readings)[2])
