import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import xarray as xr
from conftest import gappy_noise, make_grid
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from scipy import ndimage

from geokarst import LayerSettings, classification, example, open_site, targets
from geokarst.processing import process
from geokarst.survey.labels.outlines import Outline
from geokarst.survey.readers.vectors import read_features
from geokarst.targets.zones import label_zones

WEST, NORTH = 360_000, 2_540_000
SHAPE = (40, 90)
MODEL = SimpleNamespace(score=lambda table: table["a"].values - 0.1 * table["=b"].values)


def bump(row, column, height, rows=2.0, columns=2.0, shape=SHAPE):
    r, c = np.indices(shape)
    return height * np.exp(-(((r - row) / rows) ** 2 + ((c - column) / columns) ** 2) / 2)


def centre(row, column):
    return WEST + 10 * (column + 0.5), NORTH - 20 * (row + 0.5)


def find(scores, cave=None, *, traced=True, crs="EPSG:32617"):
    """Targets of a given score map. `cave` is a box of cells: top, bottom, left, right."""
    grid = make_grid(scores, crs=crs)
    raw = LayerSettings(trend=False, cutoff=False)
    anomalies = process(xr.Dataset({"a": grid, "=b": -grid}), {"a": raw, "=b": raw})
    if cave:
        top, bottom, left, right = cave
        cells = xr.zeros_like(grid)
        cells[top:bottom, left:right] = 1
        box = shapely.box(
            WEST + 10 * left, NORTH - 20 * bottom, WEST + 10 * right, NORTH - 20 * top
        )
        outline = Outline(cells, np.array([box]) if traced else None, int(cells.sum()), 0)
        anomalies = replace(anomalies, site=replace(anomalies.site, cave=outline))
    maps = xr.Dataset({"caveness": grid, "support": xr.full_like(grid, 2)})
    return targets.find_targets(maps, anomalies, MODEL)


def test_planted_highs_are_ranked_placed_and_told_from_known_cave():
    scores = bump(8, 70, 0.8) + bump(30, 40, 0.9) + bump(10, 10, 0.95)
    first, second, known = find(scores, (8, 13, 8, 13))
    assert [(t.rank, t.status, t.known_cave) for t in (first, second, known)] == [
        (1, "new", False),
        (2, "new", False),
        (3, "known", True),
    ]
    assert [(t.x, t.y) for t in (first, second)] == [centre(30, 40), centre(8, 70)]
    assert (first.peak, first.support) == (pytest.approx(0.9), 2)
    # Nine cells of 10 × 20 m, less the four corners, are above halfway from 0.5 to 0.8.
    assert second.area_m2 == 5 * 200
    assert (second.distance_to_cave_m, known.distance_to_cave_m) == (705 - 130, 0)
    expected = Transformer.from_crs(32617, 4326, always_xy=True).transform(*centre(30, 40))
    assert (first.longitude, first.latitude) == pytest.approx(expected, abs=1e-8)


def test_drivers_are_what_ordinary_ground_would_lose():
    scores = np.zeros(SHAPE)
    scores[5, 5] = 0.8
    assert find(scores)[0].drivers == "high a (+0.80), low =b (+0.08)"


def test_a_ridge_that_runs_on_from_a_cave_is_drilled_beyond_it():
    (target,) = find(bump(20, 20, 0.9, rows=0.7, columns=25), (19, 22, 0, 22))
    assert (target.status, target.known_cave) == ("continuation", True)
    assert (target.x, target.y) == centre(20, 24)


def test_a_cave_without_shapes_is_measured_from_its_cells():
    (target,) = find(bump(8, 70, 0.8), (8, 13, 8, 13), traced=False)
    assert target.distance_to_cave_m == 580


def test_feet_become_metres_and_a_local_grid_has_no_longitude():
    (feet,) = find(bump(8, 70, 0.8), (8, 13, 8, 13), crs="EPSG:2236")
    assert feet.area_m2 == pytest.approx(1000 * 0.3048**2, rel=1e-4)
    assert feet.distance_to_cave_m == pytest.approx(575 * 0.3048, rel=1e-4)
    (local,) = find(bump(8, 70, 0.8), crs=None)
    assert (local.longitude, local.latitude, local.distance_to_cave_m) == (None, None, None)


@pytest.mark.parametrize("scores", [np.full(SHAPE, 0.9), bump(8, 70, 0.45)])
def test_flat_or_low_maps_have_no_targets(scores):
    assert find(scores) == []


def test_a_flat_top_is_drilled_in_its_middle():
    scores = np.zeros(SHAPE)
    scores[10:15, 20:27] = 0.7
    (target,) = find(scores)
    assert ((target.x, target.y), target.area_m2) == (centre(12, 23), 35 * 200)


def test_a_broad_high_gives_its_summits_and_not_one_blob():
    scores = np.zeros(SHAPE)
    scores[5:25, 10:35] = 0.85
    found = find(scores + bump(9, 15, 0.05) + bump(20, 30, 0.04))
    assert [(t.x, t.y) for t in found] == [centre(9, 15), centre(20, 30)]
    assert max(t.area_m2 for t in found) <= 0.02 * scores.size * 200


def test_a_coarsely_zoned_grid_keeps_exact_drill_points(monkeypatch):
    monkeypatch.setattr(targets.finding, "SIDE", 13)
    scores = bump(39, 89, 0.9) + bump(13, 31, 0.8, 0.3, 0.3)
    scores[:, :20] = np.nan
    found = find(scores)
    assert [(t.x, t.y) for t in found] == [centre(39, 89), centre(13, 31)]
    site = shapely.box(WEST, NORTH - 800, WEST + 900, NORTH)
    assert all(
        site.covers(t.outline) and t.outline.contains(shapely.Point(t.x, t.y)) for t in found
    )


@given(st.integers(0, 999), st.sampled_from([(1, 200), (200, 2), (30, 50)]))
def test_targets_are_valid_apart_and_hold_their_drill_points(seed, shape):
    scores = 0.5 + 0.5 * np.tanh(gappy_noise(shape, seed))
    found = find(scores)
    assert 0 < len(found) <= targets.MOST_TARGETS
    assert found[0].peak == np.nanmax(scores)
    assert [t.peak for t in found] == sorted((t.peak for t in found), reverse=True)
    assert all(t.outline.is_valid and t.outline.contains(shapely.Point(t.x, t.y)) for t in found)
    whole = shapely.union_all([t.outline for t in found])
    assert whole.area == pytest.approx(sum(t.area_m2 for t in found))


@given(st.integers(0, 999), st.floats(0.5, 8))
def test_each_zone_is_one_piece_of_high_ground(seed, smoothing):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(60, 80)), smoothing)
    scores = 0.5 + 0.5 * np.tanh((field - field.mean()) / field.std())
    zones = label_zones(scores, np.ones(scores.shape, bool))
    assert scores[zones > 0].min() >= np.quantile(scores, 0.85)
    for number in np.unique(zones[zones > 0]):
        assert ndimage.label(zones == number, np.ones((3, 3)))[1] == 1
        zone = scores[zones == number]
        assert zone.size <= 0.02 * scores.size or zone.max() - np.median(zone) < 0.021


def test_ripples_do_not_break_up_a_plateau():
    scores = np.zeros(SHAPE)
    scores[5:25, 10:35] = np.random.default_rng(0).uniform(0.85, 0.86, (20, 25))
    assert [target.area_m2 for target in find(scores)] == [500 * 200]


def test_the_examples_unmapped_cave_is_among_the_first_new_targets(tmp_path):
    anomalies = process(open_site(example.write_example(tmp_path)))
    found = classification.find_voids(anomalies).targets
    answer = read_features(tmp_path / "answer" / "unmapped_cave.geojson")
    (cave,) = answer.to_crs(anomalies.grid.crs).geometries
    new = [target for target in found if target.status == "new"]
    assert any(cave.intersects(target.outline) for target in new[:3])


def test_a_long_known_cave_does_not_hide_its_slightly_weaker_continuation():
    scores, cave = np.full((60, 40), 0.1), np.zeros((60, 40), bool)
    scores[:25, 10:16], scores[25:, 10:16] = 0.88, np.linspace(0.92, 0.99, 35)[:, None]
    cave[25:, 10:16] = True
    zones = label_zones(scores, ordinary=~cave, near=cave)
    assert (zones[:25, 10:16] > 0).all()
    assert not set(zones[:25, 10:16].flat) & set(zones[cave])


def test_defining_the_zones_needs_no_numba():
    code = "import sys, geokarst.targets.zones; exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
