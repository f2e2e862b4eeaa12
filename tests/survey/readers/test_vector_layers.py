import json
import pickle
import shutil
import subprocess

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.crs import CRS

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst._core.tiling import tiles
from geokarst.survey.labels.distances import distances, segments_of
from geokarst.survey.labels.filling import Polygons
from geokarst.survey.readers.vector_layers import class_columns, is_vector_layer, read_vector_layer

WEST, NORTH = 360_000, 2_540_000
GRID = Grid(WEST, NORTH, 4, 5, (37, 53), CRS.from_epsg(32617))
CENTRES = shapely.points(*np.meshgrid(GRID.x, GRID.y))
SITES = np.random.default_rng(0).uniform(-20, 200, (12, 2)) * (1, -1) + (WEST, NORTH)
AREAS = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(SITES)))[:-2]
ROCKS = np.resize(["limestone", "Dolomía", "marl"], AREAS.size)


def geojson(path, shapes, crs="EPSG:32617", **fields):
    features = [
        {
            "type": "Feature",
            "properties": {name: np.asarray(v).tolist()[i] for name, v in fields.items()},
            "geometry": shape.__geo_interface__,
        }
        for i, shape in enumerate(shapes)
    ]
    system = {"type": "name", "properties": {"name": crs}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": system, "features": features}))
    return path


def test_polygons_give_named_classes_and_nothing_between_them(tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "TILE", 16)
    path = geojson(tmp_path / "a.json", AREAS, id=range(10), UNIT=ROCKS, area=shapely.area(AREAS))
    layer = read_vector_layer(path, GRID)
    names = layer.attrs["class_names"]
    expected = np.full(GRID.shape, np.nan)
    for area, rock in zip(AREAS, ROCKS, strict=True):
        expected[shapely.contains(area, CENTRES)] = names.index(rock)
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(tiles.load(pickle.loads(pickle.dumps(layer))), expected)
    assert (names, layer.attrs["kind"]) == (("Dolomía", "limestone", "marl"), "nominal")
    assert is_vector_layer(path, None)
    assert class_columns(path) == ["UNIT"]


@pytest.mark.parametrize(("kind", "values"), [(None, [0, 40]), ("field", [0.1, 2.5])])
def test_numbers_stay_as_they_are_and_the_later_polygon_wins(tmp_path, kind, values):
    boxes = shapely.box([WEST, WEST + 4], NORTH - 5, [WEST + 8, WEST + 12], NORTH)
    layer = read_vector_layer(
        geojson(tmp_path / "a.json", boxes, v=values), GRID, value="v", kind=kind
    )
    np.testing.assert_array_equal(layer[0, :4], [values[0], values[1], values[1], np.nan])
    assert "class_names" not in layer.attrs


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([3, 60, 2000]), st.integers(2, 60))
def test_distances_are_those_of_shapely(seed, spread, count):
    random = np.random.default_rng(seed)
    places = random.normal(0, spread, (count + 3, 2)) + np.array([WEST + 90, NORTH - 70])
    shapes = np.array([shapely.LineString(places[3:]), *shapely.points(places[:3])])
    found = distances(segments_of(shapes, GRID), GRID, (slice(3, 37), slice(0, 50)))
    expected = shapely.distance(shapes[:, None, None], CENTRES[3:, :50]).min(axis=0)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6))
def test_polygons_with_holes_are_filled_as_shapely_reads_them(seed):
    random = np.random.default_rng(seed)
    tangles = shapely.polygons(random.normal(0, 70, (3, 12, 2)) + np.array([WEST + 90, NORTH - 70]))
    pierced = shapely.difference(shapely.make_valid(tangles), shapely.multipoints(SITES).buffer(9))
    parts = shapely.get_parts(pierced)
    expected = np.zeros(GRID.shape)
    for number, part in enumerate(parts, 1):
        expected[shapely.contains_xy(part, GRID.x, GRID.y[:, None])] = number
    found = Polygons.of(parts, np.arange(parts.size) + 1, GRID).fill((slice(5, 30), slice(9, 53)))
    np.testing.assert_array_equal(found, expected[5:30, 9:])


def test_distance_counts_features_off_the_grid_and_is_zero_in_a_polygon(tmp_path):
    fault = shapely.LineString([(WEST - 30, NORTH), (WEST - 30, NORTH - 500)])
    lake = shapely.box(WEST + 150, NORTH - 90, WEST + 190, NORTH - 40)
    path = geojson(tmp_path / "a.json", [fault, lake], type=["fault", "lake"])
    layer = read_vector_layer(path, GRID, kind="distance")
    np.testing.assert_allclose(layer, shapely.distance(fault | lake, CENTRES), atol=1e-4)
    faults = read_vector_layer(path, GRID, kind="distance", where={"type": "Fault"})
    np.testing.assert_allclose(faults[0], GRID.x - WEST + 30)


def test_distance_is_in_metres_on_a_grid_in_feet(tmp_path):
    (tmp_path / "springs.csv").write_text("x,y\n1005,1995\n")
    grid = Grid(1000, 2000, 10, 10, (1, 3), CRS.from_epsg(2236))
    layer = read_vector_layer(tmp_path / "springs.csv", grid, kind="distance")
    np.testing.assert_allclose(layer[0], [0, 3.048, 6.096], rtol=1e-5)


@pytest.mark.skipif(not shutil.which("gdal_rasterize"), reason="needs GDAL's programs")
def test_classes_match_gdal_rasterize(tmp_path):
    path = geojson(tmp_path / "a.json", AREAS, code=np.arange(10) % 4 + 1)
    extent = ["-te", *map(str, GRID.bounds), "-tr", "4", "5"]
    subprocess.run(
        ["gdal_rasterize", "-q", "-a", "code", *extent, path, tmp_path / "a.tif"], check=True
    )
    with rasterio.open(tmp_path / "a.tif") as file:
        np.testing.assert_array_equal(read_vector_layer(path, GRID).fillna(0), file.read(1))


def test_mistakes_name_their_cause(tmp_path):
    path = geojson(tmp_path / "a.json", AREAS, rock=ROCKS, age=ROCKS[::-1])
    lines = geojson(tmp_path / "b.json", shapely.boundary(AREAS))
    for file, options, cause in [
        (path, {}, "Set value to one of 'rock', 'age'"),
        (path, {"value": "rock", "kind": "ordinal"}, "holds text"),
        (path, {"value": "rock", "crs": 32616}, "marks no cell"),
        (lines, {}, 'set kind = "distance"'),
        (lines, {"kind": "distance", "crs": 32616}, "marks no cell"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_vector_layer(file, GRID, **options)


@pytest.mark.parametrize("kind", ["nominal", "ordinal"])
def test_class_code_far_from_the_others_is_no_dummy(tmp_path, kind):
    codes = [*range(1, 13), *[99] * 4, *[500] * 6] * 2
    west = WEST + 4 * np.arange(len(codes))
    path = geojson(tmp_path / "a.json", shapely.box(west, NORTH - 5, west + 4, NORTH), unit=codes)
    layer = read_vector_layer(path, GRID, value="unit", kind=kind)
    assert layer[0, : len(codes)].to_numpy().tolist() == codes
