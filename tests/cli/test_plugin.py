"""The plugin works in a real QGIS, and the command works beside one."""

import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import gappy_noise, geokarst, make_grid, require, write_site

QGIS_PYTHON = os.environ.get("QGIS_PYTHON", "/usr/bin/python3")
VOID = 360_062, 2_539_957


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    require("qgis")
    folder = tmp_path_factory.mktemp("plugin été")
    sp = make_grid(gappy_noise((20, 24), gaps=0), dx=5, dy=5)
    (folder / "survey").mkdir()
    sp.rio.to_raster(folder / "survey/sp.tif")
    x, y = (axis.ravel() for axis in np.meshgrid(sp.x, sp.y))
    reading = -60 * 8**3 / ((x - VOID[0]) ** 2 + (y - VOID[1]) ** 2 + 8**2) ** 1.5
    reading += np.random.default_rng(0).normal(0, 3, x.size)
    table = pd.DataFrame({"x": x, "y": y, "reading": reading, "tilt": np.cos(x)})
    table.to_csv(folder / "stations.csv", index=False)
    assert geokarst("qgis-plugin", folder / "plugin.zip").exit_code == 0
    probe = [QGIS_PYTHON, Path(__file__).with_name("plugin_probe.py"), folder]
    done = subprocess.run(probe, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return folder, json.loads(done.stdout.splitlines()[-1])


def test_a_recipe_is_drafted_checked_and_processed(used):
    folder, found = used
    assert found["draft"]["results"] == {"RECIPE": str(folder / "survey/survey.toml")}
    assert "No problems found." in found["check"]["lines"]
    assert found["process"]["steps"][0] == "Reading the survey"
    assert found["process"]["loaded"] == {"sp": "singlebandpseudocolor"}


def test_open_layers_need_no_recipe(used):
    folder, found = used
    assert found["find"]["errors"] == []
    assert found["find"]["steps"].count("Scanning for voids") == 1
    assert found["find"]["loaded"]["Caveness"] == "singlebandpseudocolor"
    assert found["find"]["loaded"]["Targets"] != "singleSymbol"
    first = pd.read_csv(folder / "found/targets.csv").iloc[0]
    assert np.hypot(first["x"] - VOID[0], first["y"] - VOID[1]) < 5


def test_a_cancelled_run_leaves_nothing(used):
    folder, found = used
    assert found["cancel"]["errors"] == []
    assert not list((folder / "cancelled").glob("*"))


def test_mistakes_come_in_our_own_words(used):
    _, found = used
    (mistake,) = found["mistake"]["errors"]
    assert "units" in mistake
    assert "Traceback" not in mistake
    assert "field tlit" in found["typo"]["errors"][0]
    assert "gravity in its name" in found["unnamed"]["errors"][0]
    assert "pip install" in found["missing"]["errors"][0]


def test_a_no_data_value_that_only_qgis_knows_is_never_read_as_data(used):
    _, found = used
    assert "no-data value that its file lacks" in found["blanked"]["errors"][0]


def test_the_data_folders_of_another_program_are_ignored(tmp_path):
    sqlite3.connect(tmp_path / "proj.db").execute(
        "create table metadata (key, value)"
    ).connection.close()
    recipe = write_site(tmp_path, {"sp": make_grid(gappy_noise((9, 12)), crs=None)}, "crs = 32617")
    foreign = dict.fromkeys(("PROJ_LIB", "PROJ_DATA", "GDAL_DATA"), str(tmp_path))
    command = [sys.executable, "-m", "geokarst", "check", recipe]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | foreign)
    assert "EPSG:32617" in done.stdout, done.stderr
    assert done.returncode == 0
    command = [sys.executable, "-c", f"import geokarst; geokarst.open_site({str(recipe)!r})"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | foreign)
    assert "InputError: PROJ cannot read" in done.stderr
