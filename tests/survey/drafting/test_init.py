import json

import numpy as np
import openpyxl
import pytest
import shapely
from conftest import geokarst
from deliveries import (
    ABOVE,
    FIELD,
    GALLERY,
    NORTH,
    PATCHES,
    SHAPE,
    SITE,
    WEST,
    draft,
    files,
    points,
    raster,
    rows,
    table,
    vector,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from geokarst import workflow
from geokarst._core.errors import InputError
from geokarst.example import write_example
from geokarst.survey.loading import open_site


@pytest.fixture
def folder(tmp_path):
    raster(tmp_path / "sp.tif")
    return tmp_path


def test_example_site_is_drafted_as_its_authors_wrote_it(tmp_path):
    own = open_site(write_example(tmp_path))
    recipe, guesses = draft(tmp_path)
    drafted = open_site(tmp_path)
    # No layer's file has a CRS: only the outline in longitude and latitude can tell the zone.
    assert recipe["crs"] == "EPSG:32617"
    assert recipe["labels"] == {"cave": "cave.geojson"}
    for name in ("sp_dry", "sp_rainy", "gamma", "vlf", "topography"):
        np.testing.assert_array_equal(drafted.survey[name], own.survey[name])
    assert "Fraser" in guesses


def test_offered_reductions_work_once_uncommented(tmp_path):
    path = write_example(tmp_path)
    draft(tmp_path)
    lines = path.read_text().splitlines()
    offers = ("# [layers.", "# derive =", "# from =", "# bearing =", "# depth =")
    path.write_text("\n".join(line[2:] if line.startswith(offers) else line for line in lines))
    survey = open_site(path).survey
    assert {"vlf_fraser", "vlf_current", "sp_dry_corrected"} < set(survey)
    np.testing.assert_allclose(survey["sp_change"], survey["sp_rainy"] - survey["sp_dry"], 0, 1e-4)


def test_command_keeps_an_existing_recipe(folder):
    (folder / "survey.toml").write_text("mine")
    result = geokarst("init", folder)
    assert (result.exit_code, (folder / "survey.toml").read_text()) == (1, "mine")
    assert "--overwrite" in result.output
    assert geokarst("init", folder, "--overwrite").exit_code == 0


def test_folder_without_readings_is_explained(tmp_path):
    (tmp_path / "sp.tif").write_bytes(b"II*\0 cut short")
    with pytest.raises(InputError, match=r"(?s)no grid or station table.*sp\.tif"):
        workflow.init(tmp_path)
    assert not (tmp_path / "survey.toml").exists()
    with pytest.raises(InputError, match="no such folder"):
        workflow.init(tmp_path / "absent")


def test_bands_columns_and_sheets_each_become_a_layer(tmp_path):
    raster(tmp_path / "air.tif", [FIELD, 2 * FIELD], bands=["Magnetic", "Thorium"])
    table(tmp_path / "walk.csv", **{"Station": np.arange(1200), "SP (mV)": FIELD, "VLF": -FIELD})
    book = openpyxl.Workbook()
    for sheet, factor in [("Gravity", 3), ("Radon", 4)]:
        page = book.create_sheet(sheet)
        for row in rows(Reading=factor * FIELD):
            page.append(row)
    book.save(tmp_path / "book.xlsx")
    draft(tmp_path)
    survey = open_site(tmp_path).survey
    factors = {"magnetic": 1, "thorium": 2, "sp": 1, "vlf": -1, "gravity": 3, "radon": 4}
    assert set(survey) == set(factors)
    for name, factor in factors.items():
        np.testing.assert_allclose(survey[name], factor * FIELD, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("geology", PATCHES, "nominal"),
        ("unit_map", PATCHES, "nominal"),
        ("geology", ABOVE, "nominal"),
        ("site_dem", (FIELD / 4 + 100).astype("int16"), "elevation"),
        ("z_grid", np.tile(np.arange(40, dtype="int16") // 3, (30, 1)), "field"),
        ("channel_2", np.random.default_rng(0).poisson(3, SHAPE).astype("int16"), "field"),
        ("gamma", PATCHES, "field"),
        ("soil_moisture", FIELD, "field"),
    ],
)
def test_only_class_codes_are_nominal(folder, name, values, kind):
    raster(folder / f"{name}.tif", values)
    assert draft(folder)[0]["layers"][name].get("kind", "field") == kind


def test_labels_are_never_a_layer(folder):
    raster(folder / "known_caves.tif", ABOVE, nodata=0)
    raster(folder / "distance_to_cave.tif")
    raster(folder / "a.tif", ABOVE)
    raster(folder / "stack.tif", [FIELD, ABOVE], bands=["mag", "b2"])
    table(folder / "walk.csv", gamma=FIELD, is_cave=ABOVE, marked=ABOVE)
    points(folder / "register.csv")
    recipe, guesses = draft(folder)
    assert set(recipe["layers"]) == {"sp", "mag", "gamma"}
    assert recipe["labels"] == {"cave": "known_caves.tif"}
    for left_out in ("distance_to_cave", "a.tif", "b2", "is_cave", "marked", "register.csv"):
        assert left_out in guesses


def test_site_named_after_its_cave(tmp_path):
    raster(tmp_path / "BlueCave_gravity.tif")
    table(tmp_path / "blue_cave_survey.csv", SP=FIELD)
    vector(tmp_path / "BlueCave_plan.shp")
    vector(tmp_path / "BlueCave_boundary.gpkg", SITE)
    vector(tmp_path / "BlueCave_roads.gpkg", GALLERY.boundary)
    recipe, _ = draft(tmp_path)
    assert files(recipe) == ["BlueCave_gravity.tif", "blue_cave_survey.csv"]
    assert recipe["labels"] == {"cave": "BlueCave_plan.shp"}
    assert recipe["grid"] == {"mask": "BlueCave_boundary.gpkg"}


@pytest.mark.parametrize(
    "names",
    [["cave_a", "cave_b"], ["roads"], ["ceste"], ["no_cave"], ["mask"], ["suspected_cave"]],
    ids=str,
)
def test_doubtful_cave_is_left_to_the_user(folder, names):
    for name in names:
        vector(folder / f"{name}.gpkg")
    recipe, guesses = draft(folder)
    assert not {"labels", "grid"} & set(recipe)
    assert "cave is not set" in guesses
    assert all(f"{name}.gpkg" in (folder / "survey.toml").read_text() for name in names)


def test_damaged_cave_gets_no_stand_in(folder):
    (folder / "cave.gpkg").write_text("damaged")
    vector(folder / "old" / "cave.gpkg")
    vector(folder / "more" / "cave.gpkg")
    recipe, guesses = draft(folder)
    assert "labels" not in recipe
    assert "cave.gpkg cannot be used" in guesses


@pytest.mark.parametrize("answers", [("1", "0"), ("yes", "no"), ("cave", "no cave")])
def test_table_of_both_classes_is_not_taken_as_all_cave(folder, answers):
    lines = [f"{WEST + 15 + 10 * n},{NORTH - 45},{answers[n % 2]}\n" for n in range(12)]
    (folder / "labels.csv").write_text("x,y,cave\n" + "".join(lines))
    assert draft(folder)[0]["labels"] == {"cave": "labels.csv"}
    assert (open_site(folder).labels == 1).sum() == 6


def test_entrances_suit_terrain_and_outlines_suit_geophysics(tmp_path):
    raster(tmp_path / "dem.tif")
    points(tmp_path / "entrances.csv")
    vector(tmp_path / "passages.gpkg")
    vector(tmp_path / "no-caves.gpkg", shapely.box(WEST, NORTH - 300, WEST + 50, NORTH))
    recipe, _ = draft(tmp_path)
    assert recipe["labels"] == {"cave": "entrances.csv", "no_cave": "no-caves.gpkg"}
    assert recipe["layers"]["dem"] == {"path": "dem.tif", "trend": False, "cutoff": False}
    raster(tmp_path / "sp.tif")
    recipe, _ = draft(tmp_path)
    assert recipe["labels"]["cave"] == "passages.gpkg"
    assert recipe["layers"]["dem"] == {"path": "dem.tif"}


@pytest.mark.parametrize(
    ("cell", "side", "radii"), [(1, 200, {10, 30}), (10, 130, {30, 100, 300}), (500, 20, {1500})]
)
def test_terrain_scales_fit_the_cells_and_the_site(tmp_path, cell, side, radii):
    raster(tmp_path / "dtm.tif", np.random.default_rng(0).random((side, side)), cell=cell)
    layers = draft(tmp_path)[0]["layers"].values()
    assert {layer["radius"] for layer in layers if "radius" in layer} == radii


def test_clutter_is_skipped(folder):
    workflow.process(folder / workflow.init(folder)[0], folder / "out")
    raster(folder / "mine.tif")
    record = {"versions": {"geokarst": "0"}, "files": ["mine.tif"]}
    (folder / "run.json").write_text(json.dumps(record))
    for name in (".hidden.tif", ".git/a.tif", "__MACOSX/a.tif", "next/a.tif", "sp.tif.ovr"):
        raster(folder / name)
    (folder / "next" / "survey.toml").touch()
    (folder / "geology_codes.csv").write_text("code,name\n1,limestone\n2,shale\n")
    (folder / "README.txt").write_text("Walked in May.\n")
    (folder / "~$book.xlsx").write_text("lock")
    recipe, guesses = draft(folder)
    assert (files(recipe), "\n" in guesses) == (["sp.tif"], False)
    assert guesses.startswith("cave is not set: no file is named as a cave.")


def test_unusable_files_are_comments_that_say_why(folder):
    (folder / "broken.grd").write_bytes(b"DSAA\n3")
    (folder / "odd.csv").write_text("a,b,c,d\n1,2,3,4\n5,6,7,8\n")
    raster(folder / "tmi.tif", west=WEST + 5000)
    raster(folder / "sp_old.tif")
    raster(folder / "mag.tif")
    raster(folder / "drone.tif", np.stack([PATCHES] * 3))
    table(folder / "sp.csv", SP=FIELD)
    recipe, guesses = draft(folder)
    assert files(recipe) == ["mag.tif", "sp.tif"]
    for reason in ("broken.grd", "coordinates", "not overlap", "old copy", "picture", "repeat"):
        assert reason in guesses


def test_missing_crs_is_marked(tmp_path):
    raster(tmp_path / "sp.tif", crs=None)
    recipe, guesses = draft(tmp_path)
    assert "crs" not in recipe
    assert "local grid" in guesses
    vector(tmp_path / "cave.gpkg")
    assert draft(tmp_path)[0]["crs"] == "EPSG:32617"


@settings(max_examples=8)
@given(
    st.lists(
        st.text("xy\"'#=[]. é名\n\t\x7f%\u2028", min_size=1, max_size=6), min_size=1, max_size=3
    )
)
def test_any_file_names_give_a_recipe_that_opens(tmp_path_factory, stems):
    folder = tmp_path_factory.mktemp("names")
    names = {f"{stem.lstrip('.') or 'x'}.csv" for stem in stems}
    for name in names:
        table(folder / name, reading=FIELD)
    (folder / 'broken\n[labels]\ncave = "x.tif').write_text("?")
    recipe, _ = draft(folder)
    assert files(recipe) == sorted(names)
    assert "labels" not in recipe


def test_register_of_caves_with_readings_is_no_layer(folder):
    points(folder / "caves.csv")
    text = (folder / "caves.csv").read_text()
    (folder / "caves.csv").write_text(text.replace("x,y,z", "x,y,temperature"))
    recipe, _ = draft(folder)
    assert (files(recipe), recipe["labels"]) == (["sp.tif"], {"cave": "caves.csv"})


def test_words_in_every_name_are_the_sites(tmp_path):
    raster(tmp_path / "old_river_sp.tif")
    vector(tmp_path / "old_river_cave.gpkg")
    assert draft(tmp_path)[0]["labels"] == {"cave": "old_river_cave.gpkg"}


def test_grid_that_is_nowhere_on_earth_stops_nothing(folder):
    raster(folder / "mag.tif", crs="EPSG:4326")
    recipe, guesses = draft(folder)
    assert files(recipe) == ["sp.tif"]
    assert "mag.tif is left out" in guesses
