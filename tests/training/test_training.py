"""What the labels amount to, and what a model must not be given."""

import numpy as np
import pytest
import xarray as xr
from conftest import make_grid
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt, gaussian_filter

from geokarst import InputError, LayerSettings
from geokarst.processing import process
from geokarst.training import Role, TrainingSet
from geokarst.validation import validate

ROWS, COLUMNS = np.indices((40, 50))
MIDDLE = 20 + 2 * np.sin(COLUMNS / 4)
CAVE = (abs(ROWS - MIDDLE) < 1.5) & (abs(COLUMNS - 25) < 12)
AWAY = distance_transform_edt(~CAVE)
NOISE = np.random.default_rng(0).normal(size=(2, 40, 50))


def draw(other=NOISE[1], cave=CAVE, sound=False, **settings):
    survey = xr.Dataset({"a": make_grid(NOISE[0], 2, 2), "b": make_grid(other, 2, 2)})
    labels = make_grid(np.where(cave, 1, np.where(sound, 0, np.nan)), 2, 2)
    return TrainingSet.draw(process(survey, {"b": LayerSettings(**settings)}), labels)


def discs(radius, *centres):
    return np.any([np.hypot(ROWS - r, COLUMNS - c) <= radius for r, c in centres], axis=0)


@pytest.mark.parametrize(
    "copy",
    [
        CAVE * 1.0,
        7.0 - 3 * CAVE,
        (AWAY <= 2) * 1.0,
        CAVE + 1e-4 * NOISE[1],
        np.where(CAVE, 2.0, 1 + 2 * (COLUMNS > 30)),
        gaussian_filter(CAVE * 1.0, 2),
        AWAY,
        np.round(2 * AWAY),
        np.minimum(AWAY, 6),
        np.exp(-AWAY / 4),
        AWAY - distance_transform_edt(CAVE),
        distance_transform_edt(~(CAVE & (abs(ROWS - MIDDLE) <= 0.5))),
        np.where(COLUMNS < 30, AWAY, np.nan),
    ],
    ids=lambda _: "",
)
def test_a_layer_made_from_the_labels_is_refused_by_name(copy):
    with pytest.raises(InputError, match="Layer 'b' is the labels"):
        draw(copy)
    assert list(draw(copy, use=False).table) == ["a"]


@pytest.mark.parametrize(
    "evidence",
    [
        abs(ROWS - 20.0),
        abs(ROWS - MIDDLE),
        (abs(ROWS - MIDDLE) < 2) * 1.0,
        20 * CAVE + NOISE[1],
        gaussian_filter((CAVE | discs(2, (5, 5))) * 1.0, 1),
        COLUMNS + 0.0 * ROWS,
    ],
    ids=["a fault", "one that winds", "its zone", "a sharp high", "no noise", "a slope"],
)
def test_a_fault_that_the_cave_follows_or_a_strong_anomaly_is_no_copy(evidence):
    assert list(draw(evidence).table) == ["a", "b"]


@given(st.floats(0, 9), st.integers(0, 39), st.integers(0, 49))
def test_one_hole_is_one_place_whatever_its_buffer(radius, row, column):
    assert len(draw(cave=discs(radius, (row, column))).lattice.cave_places) == 1


def test_separate_holes_are_counted_and_a_passage_counts_by_its_length():
    centres = [(8, 8), (8, 40), (30, 10), (32, 30), (20, 24)]
    assert len(draw(cave=discs(3, *centres)).lattice.cave_places) == 5
    # 56 m of winding passage, 5 to 6 m wide.
    assert 8 <= len(draw().lattice.cave_places) <= 12


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_buffered_holes_on_strong_anomalies_are_too_few(count):
    holes = discs(5, *[(10, 10), (28, 38), (10, 38)][:count])
    result = validate(draw(NOISE[1] - 8 * gaussian_filter(holes * 1.0, 2), cave=holes))
    assert (result.verdict, result.places, result.auc) == ("too few labels", count, None)


def test_a_few_sound_holes_do_not_replace_the_background_beside_a_mapped_cave():
    cells = draw(sound=discs(1, (5, 5), (35, 5), (5, 45), (35, 45))).cells
    assert (cells.taught & ~cells.is_cave).sum() > 1000


def test_sound_holes_are_the_contrast_for_void_ones():
    voids = discs(1, *((8, column) for column in range(5, 50, 8)))
    cells = draw(cave=voids, sound=discs(1, (30, 5), (30, 25), (30, 45))).cells
    assert (cells.roles[cells.taught] >= Role.NO_CAVE).all()


def test_the_neurons_read_a_field_without_its_curved_regional():
    bowl = ((ROWS - 20) ** 2 + (COLUMNS - 25) ** 2) / 20
    flat, curved = draw(), draw(NOISE[1] + bowl)
    assert (flat.regionals, curved.regionals) == ({}, {"b": 2})
    # The quadratic takes a little of the noise with it.
    np.testing.assert_allclose(curved.table["b"].values, flat.table["b"].values, atol=0.2)
    assert draw(NOISE[1] + bowl, trend=0).regionals == {}


def test_a_strong_compact_anomaly_is_no_regional():
    assert (
        draw(NOISE[1] - 200 / (1 + ((ROWS - 20) ** 2 + (COLUMNS - 25) ** 2) / 9) ** 1.5).regionals
        == {}
    )


def test_cave_on_which_no_input_is_defined_is_refused():
    log = LayerSettings(derivation={"derive": "log", "from": "a"})
    survey = xr.Dataset({"a": make_grid(10 + NOISE[0] - 20 * (COLUMNS < 2), 2, 2)})
    anomalies = process(survey, {"a": LayerSettings(use=False), "log_a": log})
    labels = make_grid(np.where((COLUMNS == 0) & (ROWS % 8 == 0), 1, np.nan), 2, 2)
    with pytest.raises(InputError, match="No labelled cave lies on surveyed ground"):
        TrainingSet.draw(anomalies, labels)
