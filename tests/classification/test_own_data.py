"""Datasets that users build themselves, and surveys that differ from a model's."""

from functools import partial

import numpy as np
import pytest
import xarray as xr
from conftest import gappy_noise, make_grid, planted_site, write_site
from sklearn.metrics import roc_auc_score

import geokarst as gk
from geokarst import InputError, LayerSettings, classification
from geokarst.classification import predict
from geokarst.processing import process

# test_joining.py has the scan, which takes far longer.
train = partial(classification.train, kind="network")
FRASER = 'derive = "fraser"\nfrom = "vlf"\nbearing = {}'


@pytest.fixture
def site():
    layers, cave = planted_site(dx=10, dy=10)
    return xr.Dataset(layers), cave.where(cave)


def auc(cave, maps):
    return roc_auc_score((cave == 1).to_numpy().ravel(), maps.caveness.to_numpy().ravel())


def vlf_site(folder, bearing, *, derived=True):
    """Readings that fall through zero over a gallery, when walked east or south."""
    offset = np.indices((40, 40))[1 if bearing == 90 else 0] - 14
    vlf = -20 * offset / (4 + offset**2) + 0.3 * gappy_noise((40, 40), bearing, gaps=0)
    cave = make_grid(abs(offset) < 2, dy=10)
    layers = {"vlf": (make_grid(vlf, dy=10), "use = false" if derived else "")}
    layers |= {"fraser": (None, FRASER.format(bearing))} if derived else {}
    return write_site(folder, layers, cave=cave), cave


def test_vlf_is_filtered_along_the_new_survey_s_own_lines(tmp_path):
    model = train(gk.open_site(vlf_site(tmp_path / "east", 90)[0]))
    recipe, cave = vlf_site(tmp_path / "south", 180)
    opened = gk.open_site(recipe, model=model)
    assert not opened.audit.notes
    assert auc(cave, predict(model, opened)) > 0.95
    assert auc(cave, predict(model, gk.open_survey(recipe))) > 0.95


def test_a_bearing_taken_from_the_model_is_pointed_out(tmp_path):
    model = train(gk.open_site(vlf_site(tmp_path / "east", 90)[0]))
    opened = gk.open_site(vlf_site(tmp_path / "raw", 180, derived=False)[0], model=model)
    assert "run at 90°" in opened.audit.notes[0]


def test_a_stated_topographic_coefficient_is_the_new_survey_s(tmp_path, site):
    survey, labels = site
    rule = 'derive = "topographic_correction"\nfrom = ["sp", "topography"]\ncoefficient = {}'
    dry, wet = (
        write_site(tmp_path / str(k), {**survey, "level": (None, rule.format(k))}) for k in (-1, -2)
    )
    level = gk.open_site(wet, model=train(gk.open_site(dry), labels)).survey.level
    heights = survey.topography - survey.topography.mean()
    np.testing.assert_allclose(level, survey.sp + 2 * heights, atol=1e-4)


def test_an_unused_layer_changes_neither_the_grid_nor_the_map(tmp_path, site):
    survey, labels = site
    wide = make_grid(gappy_noise((200, 200)), dx=4, dy=4, west=359_900, north=2_540_100)
    plain = gk.open_site(write_site(tmp_path / "plain", dict(survey)))
    more = gk.open_site(write_site(tmp_path / "more", {**survey, "old": (wide, "use = false")}))
    xr.testing.assert_equal(
        predict(train(more, labels), more), predict(train(plain, labels), plain)
    )


def test_a_variable_named_like_a_derived_layer_does_not_stand_in_for_it(site):
    survey, labels = site
    rules = {"slope": {"derivation": {"derive": "slope", "from": "topography"}}}
    model = train(survey, labels, settings=rules)
    xr.testing.assert_equal(predict(model, survey.assign(slope=survey.sp)), predict(model, survey))


def test_dummies_in_a_dataset_are_masked(site):
    survey, _ = site
    good = survey.sp < 35
    found = process(survey.assign(sp=survey.sp.where(good, -99999)))
    xr.testing.assert_equal(found.signals, process(survey.assign(sp=survey.sp.where(good))).signals)
    assert f"masked: {int((~good).sum())}." in found.site.audit.notes[0]


def test_a_dataset_in_degrees_is_projected_with_its_labels():
    layers, cave = planted_site(dx=1e-4, dy=1e-4, west=-81, north=23, crs="EPSG:4326")
    survey = xr.Dataset(layers)
    caveness = predict(train(survey, cave.where(cave)), survey).caveness
    assert caveness.rio.crs == "EPSG:32617"
    over = cave.astype("uint8").rio.reproject_match(caveness).to_numpy() == 1
    scored = caveness.notnull().to_numpy()
    assert roc_auc_score(over[scored], caveness.to_numpy()[scored]) > 0.9
    with pytest.raises(InputError, match="look like degrees"):
        process(survey.drop_vars("spatial_ref"))


def test_labels_left_in_the_dataset_are_not_learnt_from(site):
    survey, labels = site
    survey["cave"] = labels.fillna(0)
    with pytest.raises(InputError, match="'cave' is the labels"):
        train(survey, survey.cave.where(survey.cave == 1))


def test_one_grid_is_a_survey(site):
    survey, labels = site
    assert list(train(survey.sp, labels.rename("sp")).layers) == ["sp"]


def test_mistakes_are_named(tmp_path, site):
    survey, labels = site
    unused = {name: LayerSettings(use=False) for name in survey}
    fixed = {name: LayerSettings(cutoff=90) for name in survey}
    model = train(survey, labels, settings=fixed)
    recipe = write_site(tmp_path, {**survey, "sp": (survey.sp.round() % 3, 'kind = "nominal"')})
    mistakes = {
        "must be a DataArray": lambda: train(survey, labels.to_numpy()),
        "'rock'.* not numbers": lambda: process(survey.assign(rock=survey.sp.astype(str))),
        "Every layer has use": lambda: train(survey, labels, settings=unused),
        "already processed": lambda: train(process(survey), labels, settings=fixed),
        "recipe's settings": lambda: process(gk.open_site(recipe), fixed),
        "'sp' holds classes": lambda: gk.open_site(recipe, model=model),
        "not processed as": lambda: predict(model, process(survey.thin(2), fixed)),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(InputError, match=message):
            mistake()


def terrain_site(folder, survey, cell):
    heights = 60 + gappy_noise((600 // cell, 700 // cell), gaps=0)
    dem = make_grid(heights, dx=cell, dy=cell, west=359_900, north=2_540_100)
    sp = survey.sp.where(survey.x < 360_400)
    slope = (None, 'derive = "slope"\nfrom = "dem"')
    return write_site(folder, {"sp": sp, "dem": dem, "slope": slope})


def test_an_opened_survey_s_derived_layers_do_not_make_ground_surveyed(tmp_path, site):
    survey, labels = site
    recipe = terrain_site(tmp_path, survey, 5)
    opened, whole = gk.open_survey(recipe), gk.open_site(recipe)
    maps = predict(train(opened, labels), opened)
    assert maps.caveness[:, 40:].isnull().all()
    xr.testing.assert_equal(maps, predict(train(whole, labels), whole))


def test_a_slope_taken_over_other_cells_is_taken_again(tmp_path, site):
    survey, labels = site
    model = train(gk.open_site(terrain_site(tmp_path / "coarse", survey, 10)), labels)
    fine = gk.open_survey(terrain_site(tmp_path / "fine", survey, 2))
    xr.testing.assert_equal(predict(model, fine), predict(model, fine.drop_vars("slope")))


def test_volts_do_not_pass_for_millivolts_when_no_units_are_stated(tmp_path, site):
    survey, labels = site
    model, volts = train(survey, labels), survey.assign(sp=survey.sp / 1000)
    with pytest.raises(InputError, match=r"'sp'.* units seem to differ"):
        predict(model, volts)
    with pytest.raises(InputError, match=r"'sp'.* units seem to differ"):
        gk.open_site(write_site(tmp_path, dict(volts)), model=model)
    volts.sp.attrs["units"] = "mV"
    assert predict(model, volts).caveness.notnull().all()


def gravity_recipe(folder, units, microgals):
    """Stations with errors over six known voids and one more, and a layer derived from them."""
    y, x = (np.indices((20, 22)).reshape(2, -1) + 0.5) * 5
    voids = [(17, 17), (52, 17), (87, 22), (22, 52), (57, 52), (22, 82), (87, 77)]
    value = 3 * np.random.default_rng(0).normal(size=x.size)
    value -= 50 * sum((1 + ((x - a) ** 2 + (y - b) ** 2) / 49) ** -1.5 for a, b in voids)
    corner = np.array([360_000, 2_540_000])
    stations = np.c_[np.c_[x, y] + corner, value / microgals, np.full(x.size, 2 / microgals)]
    folder.mkdir()
    np.savetxt(folder / "g.csv", stations, "%.12g", ",", header="x,y,g,error", comments="")
    np.savetxt(folder / "caves.csv", voids[:-1] + corner, "%d", ",", header="x,y", comments="")
    (folder / "survey.toml").write_text(
        f'crs = "EPSG:32617"\n[layers.gravity]\npath = "g.csv"\nvalue = "g"\nunits = "{units}"\n'
        '[layers.local]\nderive = "upward"\nfrom = "gravity"\nheight = 3\n'
        '[labels]\ncave = "caves.csv"\n'
    )
    return folder / "survey.toml"


@pytest.mark.parametrize("kind", ["scan", "network"])
def test_gravity_in_another_unit_gives_the_same_maps(tmp_path, kind):
    site = gk.open_site(gravity_recipe(tmp_path / "own", "µGal", 1))
    model = train(site, kind=kind)
    expected = predict(model, site).drop_vars("outside")
    recipe = gravity_recipe(tmp_path / "other", "mGal", 1000)
    converted = gk.open_site(recipe, model=model)
    assert "Layer 'gravity': converted from mGal to the model's µGal." in converted.audit.notes
    respelt = gk.open_site(gravity_recipe(tmp_path / "respelt", "uGal", 1))
    for survey in (converted, gk.open_site(recipe), gk.open_site(recipe).survey, respelt):
        xr.testing.assert_allclose(predict(model, survey).drop_vars("outside"), expected, atol=1e-3)
