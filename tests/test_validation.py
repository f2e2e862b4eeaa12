import numpy as np
import pytest
import xarray as xr
from conftest import make_grid, planted_site
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from sklearn.metrics import roc_auc_score

from geokarst import LayerSettings
from geokarst.classification import Classifier
from geokarst.classification.explanation import responses
from geokarst.holdout import metrics
from geokarst.holdout.folds import spatial_folds
from geokarst.processing import process
from geokarst.training import TrainingSet
from geokarst.validation import validate


def draw(layers, cave):
    return TrainingSet.draw(process(xr.Dataset(layers)), cave.where(cave))


@given(st.integers(0, 999), st.integers(2, 60))
def test_auc_matches_scikit_learn_with_ties(seed, size):
    random = np.random.default_rng(seed)
    scores, is_cave = random.integers(0, 6, size) / 5, np.arange(size) < random.integers(1, size)
    assert metrics.auc(scores, is_cave) == pytest.approx(roc_auc_score(is_cave, scores))


def test_folds_share_the_cave_evenly_and_keep_the_filter_s_reach_clear():
    training = draw(*planted_site())
    cells = training.cells
    folds = spatial_folds(cells, (10, 20), training.anomalies.reach)
    caves = [cells.is_cave[fold.held_out].sum() for fold in folds]
    assert len(folds) == 5
    assert max(caves) - min(caves) <= 1
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(40 * 50))
    for fold in folds:
        taught, held_out = cells[fold.taught], cells[fold.held_out]
        down = abs(taught.rows[:, None] - held_out.rows)
        across = abs(taught.columns[:, None] - held_out.columns)
        assert ((down > 2) | (across > 4)).all()


def test_a_planted_anomaly_shows_skill_and_is_credited_to_its_layer():
    training = draw(*planted_site())
    result = validate(training, kind="network")
    assert result.verdict == "skill"
    assert result.auc == pytest.approx(np.mean(result.fold_aucs))
    assert result.auc > 0.95 > result.chance_auc
    # The gallery takes 6% of the area, so the best 5% cannot hold all of it.
    assert result.found_in_top["5%"] < 0.9 < result.found_in_top["20%"]
    losses = {name: np.mean(folds) for name, folds in result.importance.items()}
    assert losses["sp"] > 0.05 > abs(losses["topography"])
    curves = responses(Classifier.fit(training, kind="network", validation=result).model, training)
    assert curves["sp"].caveness[0] > curves["sp"].caveness[-1] + 0.1
    assert curves["gamma"].caveness[0] < curves["gamma"].caveness[-1]


def test_smoothed_noise_scores_about_half_and_seldom_passes_for_skill():
    _, cave = planted_site(shape=(24, 36))
    results = []
    for seed in range(12):
        noise = gaussian_filter(np.random.default_rng(seed).normal(size=(3, 24, 36)), (0, 1.5, 3))
        results.append(validate(draw(dict(zip("abc", map(make_grid, noise), strict=True)), cave)))
    # One draw scatters by about 0.13, so the mean of 12 by 0.04.
    assert np.mean([result.auc for result in results]) == pytest.approx(0.5, abs=0.1)
    assert sum(result.verdict == "skill" for result in results) <= 2


@pytest.mark.parametrize("window", [np.s_[5, 5:9], np.s_[5:8, 5:9]])
def test_labels_that_cannot_be_validated_are_said_to_be(window):
    layers, cave = planted_site()
    cave[:] = False
    cave[window] = True
    result = validate(draw(layers, cave), kind="network")
    assert (result.verdict, result.auc) == ("too few labels", None)
    assert result.summary.startswith("Not validated")


def test_a_cave_that_lies_within_one_filter_length_is_too_clustered():
    layers, cave = planted_site()
    anomalies = process(xr.Dataset(layers), {"sp": LayerSettings(cutoff=1500)})
    result = validate(
        TrainingSet.draw(anomalies, cave.where(cave & (cave.y > 2_539_700))), kind="network"
    )
    assert (result.verdict, result.auc) == ("too clustered", None)
