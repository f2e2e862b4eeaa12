"""Scoring, against values worked out from the paper's formulas, and the stored model."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from geokarst._core.errors import InputError
from geokarst.fuzzify import FuzzyNumber, similarity
from geokarst.neurons import Column, Model

NAN = np.nan


def activation(s, p=0.1):
    a = (-0.5 + np.sqrt(0.25 + 4 * p)) / 2
    return -p / (s - 0.5 - a) - a if s <= 0.5 else -p / (s - 0.5 + a) + a + 1


def variable(name, kind="continuous", **fields):
    ends = fields.get("classes", [0, 100])
    return {"name": name, "kind": kind, "minimum": ends[0], "maximum": ends[-1], **fields}


def weight(index, centre, spread):
    return {"variable": index, "low": centre, "high": centre, "left": spread, "right": spread}


def neuron(kind, variables, weights):
    neurons = [{"weights": list(range(len(weights)))}]
    body = {"weights": weights, "neurons": neurons, "curvature": 0.1}
    return {"kind": kind, "variables": variables, "body": body}


def mixed():
    """Likes sp = 30, the second of three grades, and rock 7."""
    variables = [
        variable("sp", origin=10),
        variable("grade", "ordinal", classes=[1, 5, 50]),
        variable("rock", "nominal", classes=[-2, 7]),
    ]
    return neuron(
        "heterogeneous", variables, [weight(0, 20, 100), weight(1, 1, 2), weight(2, 1, 0)]
    )


def table(sp, grade, rock):
    return {"rock": Column(rock, "nominal"), "sp": Column(sp), "grade": Column(grade, "ordinal")}


@pytest.mark.parametrize(
    ("row", "gower"),
    [
        ((30, 5, 7), 1),
        ((55, 50, -2), (0.75 + 0.5 + 0) / 3),
        ((55, NAN, 7), (0.75 + 1) / 2),
        ((np.inf, 1, NAN), 0.5),
        ((900, NAN, NAN), 0),
        ((30, NAN, 6.9), 0.5),
    ],
)
def test_gowers_index_over_the_values_present(row, gower):
    score = Model(**mixed()).score(table(*([value] for value in row)))
    assert score.dtype == np.float32
    assert score[0] == pytest.approx(activation(gower), abs=1e-6)


def test_worked_activation_and_nothing_to_compare():
    scores = Model(**mixed()).score(table([55, NAN], [NAN, NAN], [NAN, NAN]))
    np.testing.assert_allclose(scores, [0.905043, NAN], atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 7), st.sampled_from(["linear", "gaussian"]))
def test_fuzzy_neuron_averages_the_fuzzy_similarities(seed, count, shape):
    random = np.random.default_rng(seed)
    weights, columns, scores = [], {}, []
    for index in range(count):
        low, core, left, right = random.uniform(0, 10, 4)
        weights.append({**weight(index, low, left), "high": low + core, "right": right})
        x, (below, above, flat) = random.uniform(-10, 30, 9), random.uniform(0, 3, (3, 9))
        x[random.random(9) < 0.3 * bool(index)] = NAN
        columns[str(index)] = Column(x, "continuous", below, above, flat, shape)
        given = FuzzyNumber(x - flat, x + flat, below, above, shape)
        scores.append(similarity(given, FuzzyNumber(low, low + core, left, right, shape)))
    model = Model(**neuron("fuzzy", [variable(name, shape=shape) for name in columns], weights))
    expected = [activation(s) for s in np.nanmean(scores, axis=0)]
    np.testing.assert_allclose(model.score(columns), expected, atol=1e-5)


def test_network_with_missing_weights_open_cores_and_an_idle_neuron():
    body = {
        "weights": [{"variable": 0, "low": 50, "left": 39, "right": 0}, weight(1, 0, 10)],
        "neurons": [{"weights": [0, 1], "gain": 2}, {"weights": [1], "gain": -1, "resting": 0.2}],
        "curvature": 0.3,
        "bias": -0.5,
    }
    model = Model(kind="network", variables=[variable("a"), variable("b")], body=body)
    scores = model.score({"a": Column([40, 1e6], half_width=[1, NAN]), "b": Column([NAN, 4])})
    net = [2 * activation(0.75, 0.3) - 0.2, 2 * activation(0.8, 0.3) - activation(0.6, 0.3)]
    np.testing.assert_allclose(scores, (1 + np.tanh(np.array(net) - 0.5)) / 2, atol=1e-6)


def test_classical_neuron():
    terms = [{"slope": 0.1, "missing": 0.3}, {"slope": -1, "missing": 0}]
    terms.append({"classes": [0.5, -0.5], "missing": 0.1})
    model = Model(**{**mixed(), "kind": "classical", "body": {"terms": terms, "bias": 0.2}})
    scores = model.score(table([20, NAN], [5, 1], [7, 3]))
    np.testing.assert_allclose(scores, (1 + np.tanh([-0.3, 0.6])) / 2, atol=1e-6)
    assert [str(weight) for weight in model.weights().values()] == [
        "+0.1 per unit",
        "-1 per rank",
        "class -2: +0.4, class 7: -0.6",
    ]


def test_weights_are_in_the_layers_units():
    weights = Model(**mixed()).weights()
    assert json.loads(json.dumps(weights))["sp"] == {"value": 30, "left": 100, "right": 100}
    assert list(map(str, weights.values())) == ["30 ± 100", "class 5", "class 7"]


def test_values_outside_training():
    found = Model(**mixed()).outside(table([-1, 100, NAN], [2, 50, NAN], [7, 8, NAN]))
    assert {name: rows.tolist() for name, rows in found.items()} == {
        "sp": [True, False, False],
        "grade": [True, False, False],
        "rock": [False, True, False],
    }


def test_tables_that_do_not_match_are_refused():
    model, good = Model(**mixed()), table([1], [1], [7])
    with pytest.raises(InputError, match="'grade' is absent"):
        model.score({"sp": good["sp"], "rock": good["rock"]})
    with pytest.raises(InputError, match="'rock' is continuous"):
        model.score({**good, "rock": Column([7])})
    with pytest.raises(InputError, match="equal length"):
        model.score({**good, "sp": Column([1, 2])})
    with pytest.raises(InputError, match="negative"):
        Column([1], half_width=[-1])
    with pytest.raises(InputError, match="each row"):
        Column([1], half_width=[1, 2])


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("kind", "classical"),
        ("variables", []),
        ("variables 0 name", "rock"),
        ("variables 0 minimum", 200),
        ("variables 1 classes", [1, 60, 50]),
        ("variables 2 classes", []),
        ("body curvature", 0),
        ("body bias", 0.5),
        ("body extra", 1),
        ("body neurons", []),
        ("body neurons 0 weights", [0, 3]),
        ("body neurons 0 weights", [-1]),
        ("body neurons 0 weights", [0, 0]),
        ("body weights 0 variable", 3),
        ("body weights 0 low", 21),
        ("body weights 0 low", NAN),
        ("body weights 0 left", -1),
        ("body weights 0 right", 1e300),
        ("body weights 2", weight(2, 2, 0)),
    ],
)
def test_damaged_models_are_refused(path, value):
    part = stored = mixed()
    *steps, last = (int(step) if step.isdigit() else step for step in path.split())
    for step in steps:
        part = part[step]
    part[last] = value
    with pytest.raises(ValidationError):
        Model.model_validate_json(json.dumps(stored))


def test_import_is_light():
    heavy = "{'numba', 'sklearn', 'scipy.optimize', 'xarray', 'pandas'}"
    code = f"import sys, geokarst.neurons; print(*{heavy} & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", code]) == b""
