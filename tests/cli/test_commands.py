"""Each command, from files to files."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from conftest import geokarst, make_grid, planted_site, read_map, snapshot, write_site
from sklearn.metrics import roc_auc_score

from geokarst import workflow


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with spaces and accents in its name, holding a survey and its results."""
    folder = tmp_path_factory.mktemp("site") / "Cueva del Niño [2027]"
    layers, cave = planted_site()
    layers["sp"] = (layers["sp"], 'units = "mV"')
    layers["slope"] = (None, 'derive = "slope"\nfrom = "topography"')
    result = geokarst("run", write_site(folder, layers, cave=cave), "-o", folder / "out")
    assert result.exit_code == 0, result.output
    return folder, result


def test_run_writes_every_result_and_lists_it(finished):
    folder, result = finished
    record = json.loads((folder / "out/run.json").read_text("utf-8"))
    assert set(snapshot(folder / "out")) == {*record["files"], "run.json"}
    expected = {"caveness.tif", "support.tif", "uncertainty.tif", "targets.gpkg", "model.json"}
    expected |= {"project.qgs", "report.html", "caveness.qml", "anomalies/slope.tif"}
    assert expected <= set(record["files"])
    assert record["validation"]["auc"] > 0.9
    assert record["audit"]["labelled"] == {"cave": int(planted_site()[1].sum())}
    assert str(folder.parent) not in json.dumps(record)
    assert "The map does better than chance" in result.stdout
    assert "project.qgs" in result.stdout


def test_caveness_lies_on_the_gallery(finished):
    _, cave = planted_site()
    x, y = np.meshgrid(cave.x, cave.y)
    with rasterio.open(finished[0] / "out/caveness.tif") as file:
        assert file.crs == "EPSG:32617"
        scores = [value[0] for value in file.sample(zip(x.ravel(), y.ravel(), strict=True))]
    assert roc_auc_score(cave.to_numpy().ravel(), scores) > 0.95


def test_predict_repeats_the_model_s_processing_whatever_the_recipe_says(finished, tmp_path):
    folder, _ = finished
    layers = dict(reversed(planted_site()[0].items()))
    recipe = write_site(tmp_path, layers, "[signal]\ntrend = 3\ncutoff = 200")
    result = geokarst(
        "predict", folder / "out/model.json", recipe, "-o", tmp_path / "o", "--map-only"
    )
    assert "not validated here" in result.stdout
    assert set(snapshot(tmp_path / "o")) == {"caveness.tif", "support.tif", "run.json"}
    for name in ("caveness.tif", "support.tif"):
        np.testing.assert_array_equal(
            read_map(tmp_path / "o" / name), read_map(folder / "out" / name)
        )


def test_predict_derives_terrain_on_the_cells_that_the_model_did(finished, tmp_path):
    folder, _ = finished
    layers = planted_site()[0]
    layers["topography"] = make_grid(np.kron(layers["topography"], np.ones((4, 2))), dx=5, dy=5)
    workflow.predict(folder / "out/model.json", write_site(tmp_path, layers), tmp_path / "o")
    expected = read_map(folder / "out/caveness.tif")
    # The scan's noise is fitted by iteration, which enlarges the resampling's rounding.
    np.testing.assert_allclose(read_map(tmp_path / "o/caveness.tif"), expected, atol=1e-4)
    assert {"uncertainty.tif", "targets.gpkg", "project.qgs"} <= set(snapshot(tmp_path / "o"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda layers: layers.pop("gamma"), "needs a measured layer 'gamma'"),
        (lambda layers: layers.update(sp=(layers["sp"], 'units = "V"')), "'sp' is in 'V'"),
    ],
)
def test_predict_refuses_a_survey_that_the_model_does_not_fit(finished, tmp_path, change, message):
    layers = planted_site()[0]
    change(layers)
    model, recipe = finished[0] / "out/model.json", write_site(tmp_path, layers)
    result = geokarst("predict", model, recipe, "-o", tmp_path / "o")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "o").exists()


def test_check_prints_the_audit_and_writes_nothing(finished):
    folder, _ = finished
    before = snapshot(folder)
    result = geokarst("check", folder / "survey.toml")
    assert result.exit_code == 0
    for text in ("GeoTIFF", "EPSG:32617", "10 × 20 m", "100%", "5% of anomaly", "Labelled cells"):
        assert text in result.stdout
    assert snapshot(folder) == before


def test_predict_says_how_much_lies_beyond_a_network_s_training(tmp_path):
    layers, cave = planted_site()
    recipe = write_site(tmp_path, layers, '[model]\nkind = "network"', cave)
    geokarst("run", recipe, "-o", tmp_path / "out")
    result = geokarst(
        "predict", tmp_path / "out/model.json", recipe, "-o", tmp_path / "o", "--map-only"
    )
    assert "beyond the training ranges" in result.stdout


def test_process_needs_neither_labels_nor_a_method_but_run_needs_one(tmp_path):
    ramp = make_grid(np.add.outer(np.arange(8.0), np.arange(9.0)))
    ramp[3, 6] += 50
    recipe = write_site(tmp_path, {"odd": ramp})
    assert geokarst("process", recipe, "-o", tmp_path / "o").exit_code == 0
    anomaly = read_map(tmp_path / "o/anomalies/odd.tif")
    assert np.unravel_index(anomaly.argmax(), anomaly.shape) == (3, 6)
    assert any(name.endswith(".png") for name in snapshot(tmp_path / "o"))
    result = geokarst("run", recipe, "-o", tmp_path / "p")
    assert result.exit_code == 1
    assert "[labels]" in result.stderr
    assert "method" in result.stderr


def _one_row(layers, cave):
    one = {
        name: layer[:1].rio.write_transform(layer.rio.transform()) for name, layer in layers.items()
    }
    return one, cave[:1].rio.write_transform(cave.rio.transform())


def _one_labelled_cell(layers, cave):
    return layers, cave & (cave.cumsum("x").cumsum("y") == 1)


def _constant_layers(layers, cave):
    return {name: 0 * layer + 7 for name, layer in layers.items()}, cave


@pytest.mark.parametrize("degenerate", [_one_row, _one_labelled_cell])
def test_a_degenerate_survey_gets_a_map_and_a_plain_warning(tmp_path, degenerate):
    layers, cave = degenerate(*planted_site())
    result = geokarst("run", write_site(tmp_path, layers, cave=cave), "-o", tmp_path / "o")
    assert result.exit_code == 0
    assert "Not validated" in result.stdout
    assert np.isfinite(read_map(tmp_path / "o/caveness.tif")).all()


def test_a_constant_layer_does_not_change_the_map(finished, tmp_path):
    layers, cave = planted_site()
    layers |= {
        "slope": (None, 'derive = "slope"\nfrom = "topography"'),
        "dead": 0 * layers["sp"] + 7,
    }
    record = workflow.run(write_site(tmp_path, layers, cave=cave), tmp_path / "o")
    assert any("'dead'" in note for note in record["notes"])
    expected = read_map(finished[0] / "out/caveness.tif")
    np.testing.assert_allclose(read_map(tmp_path / "o/caveness.tif"), expected, atol=1e-6)


def test_a_survey_with_no_anomaly_at_all_is_refused(tmp_path):
    layers, cave = _constant_layers(*planted_site())
    result = geokarst("run", write_site(tmp_path, layers, cave=cave), "-o", tmp_path / "o")
    assert result.exit_code == 1
    assert "nothing to learn from" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
@pytest.mark.parametrize(
    ("header", "setting"),
    [("[grid]\nspacing = 0.0001", "spacing"), ("[signal]\ncutoff = 1e7", "cutoff")],
)
def test_absurd_settings_are_refused_by_name_under_a_memory_cap(tmp_path, header, setting):
    recipe = write_site(tmp_path, planted_site()[0], header)
    command = f'ulimit -v 3000000; exec "{sys.executable}" -m geokarst process "{recipe}" -o out'
    result = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"{setting} = " in result.stderr
    assert "limit" in result.stderr
    assert "Traceback" not in result.stderr


def packages_imported_by(*arguments):
    """Run a command in a process of its own, and return the packages that it has at the end."""
    code = (
        "import sys, geokarst.cli\n"
        "try: geokarst.cli.main()\n"
        "finally: print(*(name for name, module in sys.modules.items() if module))"
    )
    command = [sys.executable, "-c", code, *arguments]
    return set(subprocess.check_output(command, text=True).splitlines()[-1].split())


def test_help_imports_no_numerical_library():
    imported = packages_imported_by("run", "--help")
    assert "click" in imported
    assert not imported & {"numpy", "scipy", "xarray", "pandas", "rasterio", "matplotlib", "numba"}


def test_plotting_a_small_grid_imports_only_what_it_draws_with(tmp_path):
    (tmp_path / "sp.grd").write_text("DSAA 3 2  0 20  0 10  1 6  1 2 3 4 5 6")
    imported = packages_imported_by("plot", tmp_path / "sp.grd", "-o", tmp_path / "sp.png")
    assert "matplotlib" in imported
    assert not imported & {"numba", "sklearn", "shapely", "matplotlib.pyplot"}


def test_a_command_ends_with_its_status_and_leaves_no_temporary_tiles(tmp_path):
    make_grid(np.ones((800, 800), "float32")).rio.to_raster(tmp_path / "sp.tif")
    (tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    command = [sys.executable, "-m", "geokarst", "plot", "sp.tif", "-o", "sp.png"]
    first, second = (
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert (first.returncode, first.stdout) == (0, "Wrote sp.png\n")
    assert second.returncode == 1
    assert "sp.png exists" in second.stderr
    assert not list((tmp_path / "temporary").iterdir())


def test_predict_notes_a_survey_too_coarse_for_the_model(finished, tmp_path):
    layers = planted_site()[0]
    layers["gamma"] = make_grid(layers["gamma"].to_numpy()[::2, ::5], dx=50, dy=40)
    recipe = write_site(tmp_path, layers, 'title = "Next <field>"')
    record = workflow.predict(finished[0] / "out/model.json", recipe, tmp_path / "o", map_only=True)
    assert record["title"] == "Next <field>"
    coarse = [note for note in record["notes"] if "look weaker" in note]
    assert len(coarse) == 1
    assert "'gamma' has a reading every 44.7 m" in coarse[0]


def test_a_second_process_changes_no_figure(tmp_path):
    layers, cave = planted_site()
    recipe = write_site(tmp_path, layers, cave=cave)
    for threads in "12":
        options = "-o", tmp_path / threads, "--threads", threads, "-q"
        command = [sys.executable, "-m", "geokarst", "run", recipe, *options]
        assert not subprocess.run(command, capture_output=True, check=True).stderr
    assert snapshot(tmp_path / "2/figures") == snapshot(tmp_path / "1/figures")
