import subprocess
import sys

import numpy as np
import pytest

SCRIPT = """
import sys
import numpy as np
from geokarst import signal
from geokarst._core.grid import Grid

if sys.argv[1] == "compiled":
    import numba
random = np.random.default_rng(0)
results = []
for dtype in ("float32", "float64"):
    values = random.normal(100, 5, (13, 21)).astype(dtype)
    values[random.random(values.shape) < 0.2] = np.nan
    layer = Grid(0, 130, 10, 10, values.shape).wrap(values)
    results.append(signal.detrend(layer, degree=3))
    results.append(signal.lowpass(layer, 60))
    results.append(signal.lowpass(layer, kernel=[[-1, 2, 0, 2, -1]]))
np.save(sys.argv[2], np.array(results))
print("numba" in sys.modules)
signal.lowpass(Grid(0, 0, 1, 1, (400, 400)).wrap(np.ones((400, 400))), 10)
print("numba" in sys.modules)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    found = {}
    for way in ("plain", "compiled"):
        file = tmp_path_factory.mktemp(way) / "results.npy"
        printed = subprocess.check_output([sys.executable, "-c", SCRIPT, way, file], text=True)
        found[way] = np.load(file), printed.split()
    return found


def test_numba_is_loaded_for_a_large_grid_and_not_for_a_small_one(runs):
    assert runs["plain"][1] == ["False", "True"]


def test_plain_and_compiled_loops_give_the_same_bits(runs):
    np.testing.assert_array_equal(runs["plain"][0], runs["compiled"][0])
