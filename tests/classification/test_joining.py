"""The scan and the network together: what labels may change, and what they may not."""

import numpy as np
import pytest
import xarray as xr
from conftest import make_grid, write_site
from scipy.ndimage import gaussian_filter

import geokarst as gk
from geokarst.classification import Classifier, apply_model, check, find_voids, predict, train
from geokarst.processing import process

WEST, NORTH = 360_000, 2_540_000
Y, X = (np.indices((24, 28)) + 0.5) * 5
KNOWN = [(22.5, 22.5), (67.5, 17.5), (117.5, 27.5), (27.5, 62.5), (72.5, 57.5), (22.5, 102.5)]
UNKNOWN = (112.5, 92.5)


def bumps(places, power=1.5, depth=7):
    return sum((1 + ((X - x) ** 2 + (Y - y) ** 2) / depth**2) ** -power for x, y in places)


def noise(seed):
    return np.random.default_rng(seed).normal(size=X.shape)


def anomalies(folder, known=KNOWN, **layers):
    """Each layer is its values, or those and its lines in the recipe."""
    pairs = {n: v if isinstance(v, tuple) else (v, "") for n, v in layers.items()}
    grids = {name: (make_grid(v, 5, 5), lines) for name, (v, lines) in pairs.items()}
    cave = make_grid(bumps(known, 8) > 0.01, 5, 5) if known else None
    return process(gk.open_site(write_site(folder, grids, cave=cave)))


def gravity(places, seed=0):
    return 3 * noise(seed) - 50 * bumps(places), 'units = "uGal"'


def is_at(target, place):
    return np.hypot(target.x - WEST - place[0], NORTH - target.y - place[1]) < 6


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    site = anomalies(tmp_path_factory.mktemp("alone"), None, gravity=gravity([UNKNOWN]))
    return site, find_voids(site)


def test_without_labels_the_model_is_the_scan(alone):
    site, found = alone
    assert found.classifier.model is None
    assert found.classifier.validation.verdict == "untested"
    assert "not checked against known cave" in found.classifier.validation.summary
    np.testing.assert_allclose(found.maps.caveness, gk.scan.search(site.site).caveness, atol=1e-6)
    assert found.maps.detection_limit.attrs["depth_m"] > 0
    first = found.targets[0]
    assert is_at(first, UNKNOWN)
    assert (first.grade, first.depth_m) == ("clear", pytest.approx(7, rel=0.15))
    assert found.scan.sources[first.source] == first


def test_a_stored_scan_gives_the_same_maps_and_targets(tmp_path, alone):
    site, found = alone
    train(site).save(tmp_path / "model.json")
    again = apply_model(Classifier.load(tmp_path / "model.json"), site)
    xr.testing.assert_identical(again.maps, found.maps)
    assert again.targets == found.targets


@pytest.mark.parametrize(("known", "verdict"), [(KNOWN, "no skill"), (KNOWN[:1], "too few labels")])
def test_labels_that_teach_nothing_leave_the_scan_as_it_is(tmp_path, alone, known, verdict):
    found = find_voids(anomalies(tmp_path, known, gravity=gravity([UNKNOWN])))
    assert found.classifier.validation.verdict == verdict
    assert "not checked against known cave" in found.classifier.validation.summary
    np.testing.assert_array_equal(found.maps.caveness, alone[1].maps.caveness)
    assert is_at(found.targets[0], UNKNOWN)
    assert found.targets[0].grade == "clear"


def test_labels_overturn_a_default_sign_but_not_a_stated_one(tmp_path):
    highs = noise(0) + 12 * bumps([*KNOWN, UNKNOWN], 0.5)
    found = find_voids(anomalies(tmp_path / "default", sp=highs))
    assert found.classifier.scan == {"sp": 1.0}
    assert is_at(found.targets[0], UNKNOWN)
    assert found.targets[0].worth_drilling
    assert "reads high above the known cave" in found.notes[-1]
    assert train(anomalies(tmp_path / "stated", sp=(highs, 'cave_is = "low"'))).scan == {"sp": -1}


def test_labels_give_a_sign_to_a_layer_that_has_none(tmp_path):
    site = anomalies(tmp_path, sp=noise(0), mag=noise(1) - 8 * bumps([*KNOWN, UNKNOWN]))
    assert train(site).scan["mag"] == -1


def test_a_layer_with_no_method_speaks_through_the_network_and_erases_no_clear_void(tmp_path):
    elsewhere = (67.5, 97.5)
    radar = noise(1) + 10 * bumps([*KNOWN, elsewhere])
    found = find_voids(anomalies(tmp_path, gravity=gravity([UNKNOWN]), radar=radar))
    assert found.classifier.network_share > 0
    offered = [target for target in found.targets if target.worth_drilling]
    (void,) = (target for target in offered if is_at(target, UNKNOWN))
    assert (void.grade, void.depth_from) == ("clear", "gravity")
    assert void.peak >= 0.5
    assert any(is_at(target, elsewhere) for target in offered)
    validation = found.classifier.validation
    assert validation.auc >= max(validation.part_aucs.values()) - 0.01


def test_the_tolerance_and_a_missing_layer_both_raise_the_scan_s_uncertainty():
    low = noise(0) - 10 * bumps([UNKNOWN], 0.5)
    survey = xr.Dataset({"sp_dry": make_grid(low, 5, 5), "gamma": make_grid(noise(1), 5, 5)})

    def uncertainty(survey, tolerance):
        settings = {name: gk.LayerSettings(tolerance=tolerance) for name in survey}
        return predict(train(survey, settings=settings), survey).uncertainty

    assert (uncertainty(survey, 0) == 0).all()
    assert (uncertainty(survey, 2) > uncertainty(survey, 0.5)).all()
    gappy = uncertainty(survey.assign(gamma=survey.gamma.where(X > 40)), 0).to_numpy()
    assert ((gappy > 0) == (X < 40)).all()


def test_what_is_missing_is_named(tmp_path):
    with pytest.raises(gk.InputError, match=r"no labels, and no layer can be scanned.*\[labels\]"):
        find_voids(anomalies(tmp_path / "neither", None, a=noise(0)))
    with pytest.raises(gk.InputError, match='kind "fuzzy" needs known cave'):
        find_voids(anomalies(tmp_path / "unlabelled", None, sp=noise(0)), kind="fuzzy")
    with pytest.raises(gk.InputError, match="has no units"):
        find_voids(anomalies(tmp_path / "units", None, gravity=noise(0)))
    assert "`run` would refuse" in check(anomalies(tmp_path / "checked", None, a=noise(0)))[0]
    (note,) = check(anomalies(tmp_path / "labelled", gravity=noise(0)))
    assert note.startswith("The scan is left out")
    assert "has no units" in note


def test_each_hole_is_predicted_by_a_model_that_was_not_taught_it(tmp_path):
    sound = [(47.5, 42.5), (97.5, 47.5), (52.5, 82.5), (92.5, 107.5), (127.5, 62.5), (7.5, 42.5)]
    holes = [(*place, "void") for place in KNOWN] + [(*place, "sound") for place in sound]
    rows = (f"BH{n},{WEST + x},{NORTH - y},{result}" for n, (x, y, result) in enumerate(holes))
    radar = make_grid(noise(1) + 10 * bumps([*KNOWN, UNKNOWN]), 5, 5)
    recipe = write_site(tmp_path, {"radar": radar}, '[labels]\nboreholes = "holes.csv"')
    (tmp_path / "holes.csv").write_text("\n".join(["name,x,y,result", *rows]))
    found = find_voids(process(gk.open_site(recipe)))
    assert found.classifier.has_skill
    foreseen = found.drilling.holes["predicted_grade"].isin(["clear", "possible"])
    assert foreseen[: len(KNOWN)].sum() >= 4
    assert not foreseen[len(KNOWN) :].any()
    assert is_at(found.drilling.next_target, UNKNOWN)


def test_being_scanned_does_not_raise_the_held_out_auc(tmp_path):
    near = np.where(bumps(KNOWN) > 0.12, noise(0), np.nan)
    validation = train(anomalies(tmp_path, sp=near, radar=noise(1))).validation
    # On six places of cave, the AUC of noise scatters by about 0.1.
    assert validation.part_aucs["scan"] < 0.68


def test_a_plain_gallery_in_smooth_ground_scores_high_though_the_scan_takes_it_for_noise():
    gallery = (abs(Y - 42.5) < 8) & (abs(X - 70) < 50)
    ground = gaussian_filter(noise(0), 0.8)
    sp = ground / ground.std() - 5 * gaussian_filter(gallery * 1.0, 0.7)
    survey = xr.Dataset({"sp": make_grid(sp, 5, 5)})
    model = train(survey, make_grid(np.where(gallery, 1, np.nan), 5, 5))
    assert np.median(predict(model, survey).caveness.to_numpy()[gallery]) > 0.5


@pytest.fixture(scope="module")
def without_a_share(tmp_path_factory):
    """A model in which the labels show skill, and the scan leaves the network nothing to add."""
    folder = tmp_path_factory.mktemp("without_a_share")
    model = train(anomalies(folder, gravity=gravity([*KNOWN, UNKNOWN]), radar=noise(1)))
    assert model.has_skill
    return model.model_copy(update={"network_share": 0.0})


def test_ground_where_only_idle_neurons_have_a_layer_gets_no_caveness(tmp_path, without_a_share):
    values, lines = gravity([UNKNOWN])
    site = anomalies(
        tmp_path, None, gravity=(np.where(X > 60, values, np.nan), lines), radar=X + noise(1)
    ).site
    maps = predict(without_a_share, site.survey)
    assert (np.isnan(maps.caveness.to_numpy()) == (X < 60)).all()


def test_idle_neurons_refuse_no_survey(tmp_path, without_a_share):
    values, lines = gravity([UNKNOWN])
    rough = 100 * (values + 5 * gaussian_filter(noise(2), 1))
    site = anomalies(tmp_path, None, gravity=(rough, lines), radar=100 * noise(1)).site
    maps = predict(without_a_share, site.survey)
    assert (maps.outside > 0.5).all()
    assert maps.caveness.sel(x=WEST + UNKNOWN[0], y=NORTH - UNKNOWN[1]) > 0.5
