"""The limit on BLAS threads, in a process that loads its libraries one after another."""

import os
import subprocess
import sys

LATE_SCIPY = """
import numpy
from threadpoolctl import threadpool_info
from geokarst._core.numerics.threads import one_blas_thread

def show():
    print(*{pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"})

show()
with one_blas_thread():
    import scipy.linalg
    with one_blas_thread():
        show()
show()
"""


def test_a_library_loaded_inside_the_limit_is_held_too_and_then_freed():
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    printed = subprocess.check_output(
        [sys.executable, "-c", LATE_SCIPY], env=environment, text=True
    )
    before, inside, after = printed.splitlines()
    assert inside == "1"
    assert after == before
