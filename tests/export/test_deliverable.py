import csv
import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
import xarray as xr
from conftest import assert_same_place, make_grid, require
from PIL import Image
from pyogrio import raw, read_info
from report_pages import Page

from geokarst import LayerSettings, classification, workflow
from geokarst.export.hillshade import hillshade
from geokarst.plot import sheets
from geokarst.plot.colours import CAVENESS
from geokarst.plot.series import MapSeries
from geokarst.survey.datasets import as_site

FIELD, CLASSES = "=1+1 ρ $a_{$ <script>&\"é'", "../../geology"
UNITS = "$\\x{$ <m>&"
SHAPE, BOUNDS = (24, 40), [360_000, 2_539_520, 360_400, 2_540_000]
HIDDEN = (360_325, 2_539_870)
QGIS_PYTHON = "/usr/bin/python3"


def write_site(folder, *, crs="EPSG:32617", cave_rows=range(2, 22), more=""):
    """A cave down column 10 and an unmapped one around row 6, column 32, both SP lows."""
    rows, columns = np.indices(SHAPE)
    field = np.random.default_rng(0).normal(0, 1, SHAPE) - 20 * np.exp(-((columns - 10) ** 2) / 4)
    field -= 22 * np.exp(-((columns - 32) ** 2 + (rows - 6) ** 2) / 4)
    field[20:, 35:] = np.nan
    grids = {"field": field, "classes": rows // 8 * 5.0, "dem": 500 + 3.0 * rows}
    folder.mkdir()
    for name, values in grids.items():
        make_grid(values, crs=crs).rio.to_raster(folder / f"{name}.tif")
    points = "".join(f"360105,{2_539_990 - 20 * row}\n" for row in cave_rows)
    (folder / "cave.csv").write_text("x,y\n" + points)
    (folder / "survey.toml").write_text(
        f"[layers.{json.dumps(FIELD)}]\npath = 'field.tif'\nunits = {json.dumps(UNITS)}\n"
        f"[layers.'{CLASSES}']\npath = 'classes.tif'\nkind = 'nominal'\n"
        "[layers.dem]\npath = 'dem.tif'\ntrend = false\ncutoff = false\nuse = false\n"
        f"[labels]\ncave = 'cave.csv'\n{more}"
    )
    return folder / "survey.toml"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A run's folder, after it was moved and its inputs were removed."""
    root = tmp_path_factory.mktemp("run")
    workflow.run(write_site(root / "site"), root / "a" / "out", netcdf=True)
    assert [path.name for path in (root / "a").iterdir()] == ["out"]
    shutil.rmtree(root / "site")
    return (root / "a" / "out").rename(root / "moved é & co")


def record_of(folder):
    return json.loads((folder / "run.json").read_bytes())


def test_targets_agree_in_every_file_and_find_the_unmapped_cave(results):
    with (results / "targets.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    meta, _, shapes, fields = raw.read(results / "targets.gpkg")
    columns, found = dict(zip(meta["fields"], fields, strict=True)), record_of(results)["targets"]
    assert (meta["crs"], list(columns)) == ("EPSG:32617", list(rows[0]))
    for name in "x", "y", "peak", "longitude":
        assert [float(row[name]) for row in rows] == columns[name].tolist()
        assert [zone[name] for zone in found["zones"]] == columns[name].tolist()
    assert found["known"] == columns["known_cave"].sum() == len(rows) - found["new"] > 0
    assert rows[0]["status"] == "new"
    assert shapely.from_wkb(shapes[0]).contains(shapely.Point(HIDDEN))
    assert rows[0]["drivers"].startswith(f"low {FIELD} (+")
    with rasterio.open(results / "caveness.tif") as file:
        drilled = [value for (value,) in file.sample(zip(columns["x"], columns["y"], strict=True))]
    np.testing.assert_allclose(columns["peak"], drilled, atol=1e-4)


def test_report_is_offline_in_order_and_keeps_names_as_text(results):
    page = Page(results / "report.html")
    assert "script" not in page.tags
    assert len(page.links) >= len(list((results / "figures").iterdir())) == 9
    assert all(link.startswith("data:image/png;base64,iVBOR") for link in page.links)
    for words in FIELD, UNITS, "not a probability", "Low caveness does not prove sound ground":
        assert words in page.text
    order = ["Where to drill", "What could have been missed", "Where more stations would help"]
    order += [record_of(results)["validation"]["summary"], "Appendix B", "Appendix C", "Appendix D"]
    assert sorted(order, key=page.text.index) == order
    assert "no proven skill" not in page.text


def test_every_layer_has_a_style_that_suits_it(results):
    def renderer(stem):
        return ElementTree.parse(results / f"{stem}.qml").find("pipe/rasterrenderer")

    def limits(stem):
        return [float(renderer(stem).get(f"classification{end}")) for end in ("Min", "Max")]

    assert all(path.with_suffix(".qml").is_file() for path in results.rglob("*.tif"))
    assert (limits("caveness"), limits("anomalies/dem")) == ([0, 1], [500, 569])
    (field,) = results.glob("anomalies/1+1*.qml")
    assert sum(limits(f"anomalies/{field.stem}")) == 0
    entries = renderer("anomalies/geology").iter("paletteEntry")
    assert [entry.get("label") for entry in entries] == ["0", "5", "10"]


def test_netcdf_reopens_whole(results):
    with xr.open_dataset(results / "survey.nc") as survey:
        assert_same_place(survey, make_grid(np.zeros(SHAPE)))
        assert_same_place(survey["caveness"], make_grid(np.zeros(SHAPE)))
        ours = survey.filter_by_attrs(layer=FIELD)
        field, signal, width = ours.values()
        assert [name.split("_")[0] for name in ours] == ["raw", "signal", "half"]
        assert signal.attrs["units"] == UNITS
        assert field.isnull().sum() == width.isnull().sum() == 20
        assert survey["raw_dem"][:, 0].values.tolist() == [500 + 3 * row for row in range(24)]
        assert np.argwhere(survey["labels"].values == 1).tolist() == [[r, 10] for r in range(2, 22)]
        assert json.loads(survey.attrs["settings"])[CLASSES]["classes"] == [0, 5, 10]
        stem = str(signal.name).removeprefix("signal_")
        for file, layer in (f"anomalies/{stem}", signal), ("support", survey["support"]):
            with rasterio.open(results / f"{file}.tif") as written:
                np.testing.assert_array_equal(written.read(1), layer)


def test_qgis_opens_the_moved_project_in_place_and_in_colour(results, tmp_path):
    found = shutil.which(QGIS_PYTHON) and subprocess.run([QGIS_PYTHON, "-c", "import qgis"])
    if not found or found.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("python3-qgis is not installed")
    # The wheels' GDAL and PROJ data must not reach the system's own libraries.
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("GDAL", "PROJ", "PYTHON"))}
    output = subprocess.check_output(
        [QGIS_PYTHON, Path(__file__).with_name("qgis_probe.py"), results],
        cwd=tmp_path,
        env=clean | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"},
        timeout=300,
    )
    seen = json.loads(output)
    layers, (west, south, east, north) = seen["layers"], seen["view"]
    files = record_of(results)["files"]
    assert set(layers) == {name for name in files if name.endswith((".tif", ".gpkg"))}
    assert {seen["crs"], *(layer["crs"] for layer in layers.values())} == {"EPSG:32617"}
    assert all(layer["valid"] for layer in layers.values())
    assert all(layers[name]["extent"] == BOUNDS for name in layers if name.endswith(".tif"))
    assert layers["known_cave.gpkg"]["extent"] == [360_105, 2_539_570, 360_105, 2_539_950]
    assert f"{FIELD} ({UNITS})" in [layer["name"] for layer in layers.values()]
    assert 480 < north - south < 540
    ramps = [pair for layer in layers.values() for pair in layer["restretched"] or () if pair]
    assert len(ramps) >= 10
    assert all(after == before and top == 3 for before, after, top in ramps)
    sheet = seen["layout"]
    assert shapely.box(*sheet["extent"]).contains(shapely.box(*BOUNDS))
    assert (round(sheet["scale"]), sheet["linked"]) == (3000, [True, True, True])
    assert "Scale 1:3,000 at A4" in sheet["text"][1].replace("1:3000", "1:3,000")

    def colour(picture, x, y):
        with Image.open(tmp_path / f"{picture}.png") as image:
            place = (x - west) / (east - west) * 900, (north - y) / (north - south) * 900
            return np.array(image.convert("RGB").getpixel(tuple(map(int, place))))

    def caveness_colour(*point):
        with rasterio.open(results / "caveness.tif") as file:
            return 255 * np.array(CAVENESS.colour_map(float(next(file.sample([point]))[0]))[:3])

    (field,) = (Path(name).stem for name in layers if name.startswith("anomalies/1+1"))
    quiet = 360_225, 2_539_650
    for how in "project", "alone":
        for point in HIDDEN, quiet:
            # QGIS interpolates between 11 stops of the colour map.
            assert colour(f"caveness-{how}", *point) == pytest.approx(
                caveness_colour(*point), abs=12
            )
        assert colour(f"caveness-{how}", 360_385, 2_539_550).tolist() == [255, 255, 255]
        red, _, blue = colour(f"{field}-{how}", *HIDDEN)
        assert blue > red + 50
        assert colour(f"geology-{how}", *HIDDEN).tolist() == [0xE6, 0x9F, 0x00]
        assert colour(f"geology-{how}", *quiet).tolist() == [0x00, 0x9E, 0x73]
        assert colour(f"known_cave-{how}", 360_105, 2_539_950).max() < 30
    shaded = caveness_colour(*quiet) * colour("hillshade-project", *quiet) / 255
    assert colour("project", *quiet) == pytest.approx(shaded, abs=12)


@pytest.fixture
def notes_for_pixels(monkeypatch):
    """Each figure's file holds just its notes. Skipping the drawing keeps the tests quick."""

    def notes_on(picture):
        notes = [picture] if isinstance(picture, str) else [t.get_text() for t in picture.texts]
        return " ".join(" ".join(notes).split()).encode()

    monkeypatch.setattr(MapSeries, "render", lambda self, view, colours, title, note, **_: note)
    monkeypatch.setattr(sheets, "as_png", notes_on)


def test_an_unproven_map_says_so_everywhere(tmp_path, notes_for_pixels):
    more = "[model]\nkind = 'heterogeneous'"
    recipe = write_site(tmp_path / "site", crs=None, cave_rows=range(3), more=more)
    record = workflow.run(recipe, tmp_path / "out")
    assert "NO PROVEN SKILL" in (tmp_path / "out/figures/caveness.png").read_text()
    project = ElementTree.parse(tmp_path / "out" / "project.qgs")
    assert "Caveness – NO PROVEN SKILL" in [name.text for name in project.iter("layername")]
    assert "NO PROVEN SKILL" in project.findtext("properties/TitleLabel/Label")
    # QGIS would take a project with no CRS to be in degrees, and print a wrong scale.
    local = pyproj.CRS(project.findtext("projectCrs/spatialrefsys/wkt"))
    assert (local.is_engineering, local.axis_info[0].unit_name) == (True, "metre")
    text = Page(tmp_path / "out" / "report.html").text
    assert "how deep This map has no proven skill." in text
    assert f"{FIELD} {record['model']['weights'][FIELD]}" in text


def test_a_prediction_reports_cells_beyond_its_training(results, tmp_path, notes_for_pixels):
    recipe = write_site(tmp_path / "site")
    make_grid(np.full(SHAPE, 99.0)).rio.to_raster(recipe.with_name("classes.tif"))
    recipe.write_text(recipe.read_text().partition("[labels]")[0])
    workflow.predict(results / "model.json", recipe, tmp_path / "out")
    assert f"training ranges: {CLASSES} 100%" in (tmp_path / "out/figures/caveness.png").read_text()
    assert f"{CLASSES} 100.0%" in Page(tmp_path / "out" / "report.html").text
    assert read_info(tmp_path / "out" / "targets.gpkg")["geometry_type"] == "MultiPolygon"
    sources = ElementTree.parse(tmp_path / "out" / "project.qgs").iter("datasource")
    assert all((tmp_path / "out" / source.text).is_file() for source in sources)


def test_no_target_still_gives_the_files(results, tmp_path, notes_for_pixels, monkeypatch):
    apply = classification.apply_model
    monkeypatch.setattr(
        classification, "apply_model", lambda *a, **k: replace(apply(*a, **k), targets=[])
    )
    out = tmp_path / "out"
    record = workflow.predict(results / "model.json", write_site(tmp_path / "site"), out)
    assert record["targets"] == {"new": 0, "known": 0, "zones": []}
    empty, full = (read_info(folder / "targets.gpkg") for folder in (out, results))
    assert (empty["features"], list(empty["dtypes"])) == (0, list(full["dtypes"]))
    text = Page(out / "report.html").text
    assert "Nothing is put forward for drilling" in text
    assert "does not show that the site is free of caves" in text
    assert read_info(out / "drill_points.gpkg")["features"] == 0


def test_process_maps_each_layer_and_keeps_a_ragged_cave(tmp_path, notes_for_pixels, monkeypatch):
    monkeypatch.setattr("geokarst.survey.labels.rasters.MAX_TRACED_EDGES", 0)
    recipe, cells = write_site(tmp_path / "site"), np.eye(*SHAPE)
    make_grid(cells).rio.to_raster(recipe.with_name("cave.tif"))
    recipe.write_text(recipe.read_text().replace("cave.csv", "cave.tif"))
    files = workflow.process(recipe, tmp_path / "out")["files"]
    assert not {"report.html", "targets.gpkg"} & set(files)
    assert len(list(tmp_path.glob("out/figures/*.png"))) == 3
    assert (
        tmp_path / "out/figures/anomaly_dem.png"
    ).read_text() == "As measured; not a model input"
    with rasterio.open(tmp_path / "out" / "known_cave.tif") as file:
        np.testing.assert_array_equal(file.read(1), cells)


@pytest.mark.parametrize(("units", "scale"), [("m", 1), ("feet", 1 / 0.3048)])
def test_hillshade_agrees_with_gdaldem(units, scale, tmp_path):
    require("gdaldem")
    rows, columns = np.indices(SHAPE)
    heights = 30 * np.sin(rows / 4) + 20 * np.cos(columns / 3)
    make_grid(heights).rio.to_raster(tmp_path / "dem.tif")
    command = ["gdaldem", "hillshade", "-q", "-alg", "ZevenbergenThorne", "dem.tif", "shade.tif"]
    subprocess.run(command, cwd=tmp_path, check=True)
    heights[0, 0] = np.nan
    survey = xr.Dataset({"dem": make_grid(heights * scale)})
    shade = hillshade(as_site(survey, {"dem": LayerSettings(units=units)})).to_numpy()
    with rasterio.open(tmp_path / "shade.tif") as file:
        np.testing.assert_allclose(shade[1:-1, 1:-1], file.read(1)[1:-1, 1:-1].astype(int), atol=1)
    assert np.argwhere(shade == 0).tolist() == [[0, 0]]


@pytest.mark.parametrize(("units", "rise"), [("", 10), ("ft", 10), ("m", 3.048)])
def test_hillshade_of_a_grid_in_feet(units, rise):
    heights = make_grid(rise * np.indices(SHAPE)[1], west=700_000, north=1_400_000, crs="EPSG:2236")
    site = as_site(xr.Dataset({"dem": heights}), {"dem": LayerSettings(units=units)})
    # A slope of 45° that faces west, in light from the north-west at 45°.
    expected = 1 + 254 * (0.5 + 0.5 * np.cos(np.pi / 4))
    np.testing.assert_allclose(hillshade(site)[1:-1, 1:-1], expected, atol=1)
