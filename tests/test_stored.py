"""What users stored with a release gives the same scores in every later one.

The files under stored/ were written by the release that they are named for. Never regenerate them.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geokarst as gk
from geokarst.classification import Classifier, predict

MODELS = sorted((Path(__file__).parent / "stored").glob("*/*.json"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_and_recipe_give_the_stored_scores(path):
    model = Classifier.load(path)
    maps = predict(model, gk.open_site(path.parent / "survey.toml", model=model))
    expected = pd.read_csv(path.parent / "scores.csv")[path.stem]
    # The scores were stored with five decimals.
    np.testing.assert_allclose(maps.caveness.to_numpy().ravel(), expected, atol=5e-5)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_recipe_still_means_the_processing_that_its_model_records(path):
    settings = gk.processing.process(gk.open_site(path.parent / "survey.toml")).settings
    assert Classifier.load(path).layers == settings
