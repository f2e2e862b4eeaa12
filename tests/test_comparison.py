import csv
import json

import numpy as np
import pytest
import xarray as xr
from conftest import geokarst, make_grid
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, mean_squared_error, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from geokarst import comparison
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst.example import write_example
from geokarst.holdout import baselines
from geokarst.holdout.folds import Fold
from geokarst.neurons import Column
from geokarst.processing import process
from geokarst.survey.settings import LayerSettings
from geokarst.synthetic import make_site
from geokarst.training import TrainingSet

RAW = LayerSettings(trend=False, cutoff=False)
BASELINES = [baselines.logistic_regression, baselines.random_forest, baselines.downsampled_forest]


def training_set(cave, values=None):
    """A survey whose one layer is high above the cave, unless other values are given."""
    noise = np.random.default_rng(0).normal(0, 0.1, cave.shape)
    survey = xr.Dataset({"sp": make_grid(5 + cave + noise if values is None else values)})
    return TrainingSet.draw(process(survey, {"sp": RAW}), make_grid(np.where(cave, 1, np.nan)))


def gallery(shape=(18, 35), rows=slice(1, 17), columns=slice(15, 19)):
    cave = np.zeros(shape, bool)
    cave[rows, columns] = True
    return cave


def test_northern_half_of_a_gallery_finds_the_southern_half():
    fraser = {"derive": "fraser", "from": "vlf", "bearing": 90}
    settings = {"vlf": LayerSettings(use=False), "fraser": LayerSettings(derivation=fraser)}
    network = {comparison.NETWORK: comparison.MODELS[comparison.NETWORK]}
    aucs = []
    for seed in range(12):
        site = make_site(seed)
        training = TrainingSet.draw(process(site.survey, settings), site.labels, seed)
        north = training.cells.rows < site.labels.shape[0] // 2
        fold = Fold(np.flatnonzero(north & training.cells.taught), np.flatnonzero(~north))
        aucs += [comparison.compare(training, [seed], models=network, folds={"": [fold]})[0].auc]
    assert np.mean(aucs) >= 0.75


def test_split_is_the_papers():
    cells = training_set(gallery()).cells
    fold = comparison.paper_split(cells)
    taught = cells[fold.taught]
    assert (taught.is_cave.sum(), fold.taught.size, fold.held_out.size) == (31, 63, 567)
    assert not set(fold.taught) & set(fold.held_out)
    assert taught.rows.max() <= 8
    sides = taught.columns[~taught.is_cave]
    assert min((sides < 9).sum(), (sides > 25).sum()) >= 14
    assert not ((sides >= 9) & (sides <= 24)).any()


def test_labels_decide_which_splits_there_are():
    along_one_row = gallery(rows=slice(8, 9), columns=slice(2, 33))
    assert list(comparison.splits(training_set(along_one_row))) == ["spatial folds"]
    with pytest.raises(InputError, match="4 cells labelled as cave are too few"):
        comparison.compare(training_set(gallery(rows=slice(8, 9))))


def test_every_model_finds_a_plain_anomaly():
    training = training_set(gallery())
    results = comparison.compare(
        training, [0], folds={"": [comparison.paper_split(training.cells)]}
    )
    aucs = {result.model: result.auc[0] for result in results}
    assert list(aucs) == [*comparison.MODELS, "Scan, no labels", "Scan, taught"]
    assert all(aucs[name] > 0.99 for name in comparison.MODELS)
    # A void should lower self-potential, so only the labels can tell the scan of this high.
    assert aucs["Scan, no labels"] < 0.5 < 0.8 < aucs["Scan, taught"]


def test_held_out_cells_are_never_taught():
    # Each cell's value is its own number, so a model can only score by having seen it.
    def memorise(table, is_cave, seed):
        return lambda rows: np.isin(rows["sp"].values, table["sp"].values[is_cave]).astype(float)

    training = training_set(gallery(), np.random.default_rng(0).permutation(630).reshape(18, 35))
    results = comparison.compare(training, [0, 1], models={"memory": memorise})
    assert [result.auc.tolist() for result in results] == [[0.5, 0.5], [0.5, 0.5]]


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), max_size=30))
def test_grades_match_scikit_learn(pairs):
    scores, is_cave = map(np.array, zip((0.3, True), (0.6, False), *pairs, strict=True))
    weights = compute_sample_weight("balanced", is_cave)
    expected = (
        mean_squared_error(is_cave, scores, sample_weight=weights),
        balanced_accuracy_score(is_cave, scores >= 0.5),
        roc_auc_score(is_cave, scores),
    )
    np.testing.assert_allclose(comparison.grade(scores, is_cave), expected, atol=1e-12)


@pytest.mark.parametrize("learn", BASELINES)
def test_baselines_take_classes_gaps_and_any_scale(learn):
    codes = np.tile([1.0, 2, 3], 40)
    gappy = np.where(np.arange(120) % 7, np.random.default_rng(0).normal(1e6, 1e5, 120), np.nan)
    table = {"rock": Column(codes, "nominal"), "tmi": Column(gappy), "sp": Column(codes * np.nan)}
    # No line through the codes could pick out the middle one.
    score = learn(table, codes == 2, 0)
    assert roc_auc_score(codes == 2, score(table)) == pytest.approx(1)
    new = {"rock": Column(np.array([9.0, np.nan]), "nominal")}
    new |= {name: Column(np.full(2, np.nan)) for name in ("tmi", "sp")}
    assert np.isnan(score(new)).tolist() == [False, True]


def test_maps_of_a_large_grid_are_small_and_in_place():
    cave = gallery((700, 1000), slice(100, 200), slice(700, 800))
    values = 5.0 + cave + np.random.default_rng(0).normal(0, 0.3, cave.shape)
    values[600:, :100] = np.nan
    training = training_set(cave, values)
    caveness = comparison.maps(training, models={"line": baselines.logistic_regression})["line"]
    assert max(caveness.shape) <= 300
    # To within one coarse cell of 40 × 60 m.
    np.testing.assert_allclose(Grid.of(caveness).bounds, training.anomalies.grid.bounds, atol=60)
    high = caveness.where(caveness.rolling(x=5, y=5, center=True).mean() > 0.7, drop=True)
    np.testing.assert_allclose([high.x.mean(), high.y.mean()], [367_500, 2_537_000], 0, 30)
    assert np.isnan(caveness[-1, 0])


def test_command_writes_the_table_and_the_maps(tmp_path):
    out = tmp_path / "out"
    arguments = ["compare", str(write_example(tmp_path)), "-o", str(out), "--seeds", "1"]
    result = geokarst(*arguments)
    assert result.exit_code == 0, result.output
    rows = list(csv.DictReader((out / "comparison.csv").read_text().splitlines()))
    assert len(rows) == 21
    assert all(row["model"] in result.stdout and 0 <= float(row["auc"]) <= 1 for row in rows)
    files = json.loads((out / "run.json").read_text())["files"]
    assert files == ["comparison.csv", "maps.png", "maps_north_south.png"]
    assert imread(out / "maps.png").std() > 0.1


@pytest.mark.parametrize("learn", BASELINES)
def test_baselines_learn_nothing_from_where_a_layer_was_measured(learn):
    random = np.random.default_rng(0)
    is_cave = np.arange(1000) < 200

    def noise():
        a, b = random.normal(size=(2, 1000))
        return {"a": Column(a), "b": Column(np.where(np.arange(1000) < 300, b, np.nan))}

    # Knowing where `b` was measured would give 0.94.
    aucs = [roc_auc_score(is_cave, learn(noise(), is_cave, seed)(noise())) for seed in range(5)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("downsampled", [True, False])
def test_forests_weigh_the_classes_equally_and_rank_like_scikit_learns(downsampled):
    random = np.random.default_rng(0)
    is_cave = np.arange(1500) < 150
    taught, tested = random.normal(size=(2, 1500, 4)) + np.outer(is_cave, [2, 1, 0, 0])
    ours = baselines.BalancedForest(0, downsampled).fit(taught, is_cave).predict_proba(tested)[:, 1]
    peer = RandomForestClassifier(min_samples_leaf=5, class_weight="balanced", random_state=0)
    theirs = peer.fit(taught, is_cave).predict_proba(tested)[:, 1]
    assert np.corrcoef(ours, theirs)[0, 1] > (0.9 if downsampled else 0.98)
    assert roc_auc_score(is_cave, ours) == pytest.approx(roc_auc_score(is_cave, theirs), abs=0.015)
    # The best threshold finds Φ(√5 / 2) = 87% of each class.
    assert np.mean(ours[is_cave] > 0.5) > (0.8 if downsampled else 0.65)


@pytest.mark.parametrize("learn", BASELINES)
def test_baselines_take_labels_of_0_and_1(learn):
    is_cave = np.arange(60) < 20
    table = {"sp": Column(np.random.default_rng(0).normal(size=60) + is_cave)}
    assert (learn(table, is_cave * 1, 0)(table) == learn(table, is_cave, 0)(table)).all()
