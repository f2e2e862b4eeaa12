"""What users stored with a release gives the same scores in every later one.

The files under stored/ were written by the release that they are named for. Never regenerate them.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geokarst as gk
from geokarst.classification import Classifier, predict

STORED = Path(__file__).parent / "stored"
MODELS = sorted(STORED.glob("*/*.json"))


def name_of(path):
    return f"{path.parent.name}-{path.stem}"


@pytest.mark.parametrize("path", MODELS, ids=name_of)
def test_a_stored_model_and_recipe_give_the_stored_scores(path):
    model = Classifier.load(path)
    maps = predict(model, gk.open_site(path.parent / "survey.toml", model=model))
    expected = pd.read_csv(path.parent / "scores.csv")[path.stem]
    scores = maps.caveness.to_numpy().ravel()
    if model.scan is None:
        # The scores were stored with five decimals.
        np.testing.assert_allclose(scores, expected, atol=5e-5)
    else:
        # The scan learns each site's noise afresh, by a fit that enlarges rounding errors.
        assert expected.corr(pd.Series(scores)) > 0.98
        assert scores[expected > 0.7].min() > 0.5


@pytest.mark.parametrize("path", MODELS, ids=name_of)
def test_a_stored_recipe_still_means_the_processing_that_its_model_records(path):
    anomalies = gk.processing.process(gk.open_site(path.parent / "survey.toml"))
    model = Classifier.load(path)
    stored_as = anomalies.settings if path.parent.name == "0.1.0" else anomalies.settings_to_store
    assert model.layers == stored_as


@pytest.mark.parametrize("path", sorted(STORED.glob("0.2.0/*.json")), ids=name_of)
def test_a_stored_model_opens_whole(path, tmp_path):
    Classifier.load(path).save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_bytes()) == json.loads(path.read_bytes())


def test_a_run_still_writes_the_stored_keys_and_columns(tmp_path):
    stored = STORED / "0.2.0/run"
    record = gk.workflow.run(stored.parent, tmp_path / "out")
    assert set(json.loads((stored / "run.json").read_bytes())) <= set(record)
    earlier, now = (pd.read_csv(folder / "targets.csv") for folder in (stored, tmp_path / "out"))
    assert set(earlier) <= set(now)
    # The void that was buried in these readings.
    assert np.hypot(now["x"][0] - 360_080, now["y"][0] - 2_540_055) < 2
