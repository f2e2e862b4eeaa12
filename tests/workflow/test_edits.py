"""A run never discards what a user changed, and never publishes what cannot be read."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from conftest import gappy_noise, geokarst, make_grid, planted_site, snapshot, write_site

from geokarst import InputError, workflow
from geokarst.workflow.folder import results_folder


def publish(out, **files):
    with results_folder(out, overwrite=True) as draft:
        draft.record["versions"] = {"geokarst": "test"}
        for name, text in files.items():
            path = draft.folder / name.replace("_", ".")
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
    return draft.record


def test_each_edited_result_is_kept_and_named(tmp_path):
    publish(tmp_path, project_qgs="first", targets_csv="first", map_tif="first")
    (tmp_path / "project.qgs").write_text("mine")
    record = publish(tmp_path, project_qgs="second", targets_csv="second")
    assert record["notes"] == ["Your version of project.qgs is kept as project.edited-1.qgs."]
    (tmp_path / "project.qgs").write_text("mine again")
    publish(tmp_path, project_qgs="third")
    files = snapshot(tmp_path)
    del files["run.json"]
    assert files == {
        "project.edited-1.qgs": b"mine",
        "project.edited-2.qgs": b"mine again",
        "project.qgs": b"third",
    }


def test_a_geopackage_is_kept_with_its_unsaved_edits(tmp_path):
    publish(tmp_path, targets_gpkg="first")
    (tmp_path / "targets.gpkg-wal").write_text("edits")
    publish(tmp_path, targets_gpkg="second")
    assert (tmp_path / "targets.edited-1.gpkg-wal").read_text() == "edits"
    assert not (tmp_path / "targets.gpkg-wal").exists()


@pytest.mark.parametrize(
    ("delay", "kept"),
    [(0, ["moved.qgs", "targets.csv"]), (60, ["map.qml", "map.tif", "moved.qgs", "targets.csv"])],
    ids=["in place", "copied"],
)
def test_results_without_checksums_keep_whatever_may_have_been_edited(tmp_path, delay, kept):
    seconds = {"moved.qgs": 1, "map.tif": 25, "map.qml": 33, "run.json": 35, "targets.csv": 50}
    record = {"versions": {"geokarst": "0.1.0"}, "created": "1970-01-01T00:00:30+00:00"}
    for name, date in seconds.items():
        (tmp_path / name).write_text(json.dumps(record | {"files": list(seconds)}))
        os.utime(tmp_path / name, (date + delay, date + delay))
    publish(tmp_path, targets_csv="new", map_tif="new")
    assert sorted(p.name.replace(".edited-1", "") for p in tmp_path.glob("*.edited-*")) == kept


def test_a_lost_worker_s_temporary_files_are_not_published(tmp_path):
    record = publish(tmp_path, **{"a_tif": "whole", ".geokarst-1f/a_tif": "half"})
    assert record["files"] == ["a.tif"]
    assert not list(tmp_path.glob(".geokarst-*"))


def test_a_result_held_open_is_found_before_the_work(tmp_path, monkeypatch):
    publish(tmp_path, a_tif="first")

    def as_on_windows(path, _):
        if path.name == "a.tif":
            raise PermissionError

    monkeypatch.setattr(Path, "rename", as_on_windows)
    with pytest.raises(InputError, match=r"a\.tif is open in another program"):
        results_folder(tmp_path, overwrite=True).__enter__()


def test_a_crs_that_geotiff_cannot_hold_still_reaches_the_results(tmp_path):
    crs = rasterio.CRS.from_string(
        "+proj=lcc +lat_1=45 +lat_2=46 +lat_0=45.7 +lon_0=15 +k_0=1.0002 +x_0=500000 +y_0=5060000"
        " +datum=WGS84"
    )
    sp = make_grid(gappy_noise((9, 12)), west=500_000, north=5_060_000, crs=crs)
    recipe = write_site(tmp_path, {"sp": sp})
    for _ in range(2):
        workflow.process(recipe, tmp_path / "out", overwrite=True)
        with rasterio.open(tmp_path / "out/anomalies/sp.tif") as file:
            assert file.crs.to_dict() == crs.to_dict()


def test_control_characters_never_reach_the_terminal(tmp_path):
    sp = planted_site()[0]["sp"]
    recipe = write_site(tmp_path, {"sp": (sp, r'units = "m\u009bV"')}, r'title = "\u001b[31mRed"')
    shown = (
        geokarst("check", recipe).output + geokarst("process", recipe, "-o", tmp_path / "o").output
    )
    assert r"\x1b[31mRed" in shown
    assert r"m\x9bV" in shown
    assert not np.isin(list(shown), ["\x1b", "\x9b"]).any()
