import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from geokarst.scan.grades import Standard, caveness_of
from geokarst.scan.layers import Layer
from geokarst.scan.matching import SHAPES, lattices_over, match
from geokarst.scan.noise import Noise, Whitened, learn
from geokarst.scan.penalties import Depths
from geokarst.scan.whitening import Whitener


def drawn(seed, count=500):
    """Returns ground of variance 9 and range 15 m, with a slope and a nugget of 1."""
    random = np.random.default_rng(seed)
    places = random.uniform(0, (160, 100), (count, 2))
    covariance = 9 * np.exp(-cdist(places, places) / 15) + np.eye(count)
    values = np.linalg.cholesky(covariance) @ random.normal(size=count) + places @ (0.5, -0.2)
    return Layer("g", "gravity", -1, places, values, np.zeros(count), 5.0), covariance


def test_learnt_noise_whitens_the_ground():
    layer, _ = drawn(0)
    noise = learn(layer)
    # At a lag of 10 m, where the stations tell it best.
    semivariance = noise.nugget + noise.variance - noise.between(np.array(10.0))
    assert semivariance == pytest.approx(1 + 9 * (1 - np.exp(-10 / 15)), rel=0.2)
    assert Whitened(layer, noise).readings.std() == pytest.approx(1, abs=0.05)


@given(seed=st.integers(0, 1000), shape=st.integers(0, len(SHAPES) - 1))
def test_match_is_the_formula_written_out(seed, shape):
    layer, covariance = drawn(seed, 60)
    lattice = lattices_over([layer], (12, 30))[0]
    (found,) = match(layer, Whitener({layer.name: Noise(9, 15, False, 1)}), [lattice])
    node = lattice.node(layer.places[0])
    points = lattice.places(*(SHAPES[shape] + node).T)
    anomaly = (12 / (cdist(points, layer.places) ** 2 + 12**2) ** 1.5).sum(axis=0)
    inverse, trend = np.linalg.inv(covariance), np.column_stack([np.ones(60), layer.places])
    inverse -= inverse @ trend @ np.linalg.solve(trend.T @ inverse @ trend, trend.T @ inverse)
    expected = anomaly @ inverse @ layer.values / np.sqrt(anomaly @ inverse @ anomaly)
    assert found.z[shape][node] == pytest.approx(expected, abs=0.01)  # kept in half precision


@given(z=st.floats(0.5, 50), depth=st.floats(3, 40))
def test_needed_undoes_score(z, depth):
    depths = Depths([4, 25], [400, 10])
    assert depths.needed(float(depths.score(np.array(z), depth)), depth) == pytest.approx(z)


@given(st.lists(st.floats(1, 30), max_size=20))
def test_caveness_keeps_the_order_and_parts_at_the_threshold(scores):
    scores = np.sort(scores)[::-1]
    threshold = Standard(500).threshold(scores.tolist())
    caveness = caveness_of(scores, threshold)
    assert (np.diff(caveness) <= 0).all()
    np.testing.assert_array_equal(caveness >= 0.5, scores >= threshold)
