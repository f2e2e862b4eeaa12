import math
import multiprocessing
import operator
import os
import time

import pytest

from geokarst._core.tiling.second_process import offer, second_process


def wait_for_the_second_process():
    """Return once it has answered everything that it was sent."""
    deadline = time.monotonic() + 120
    while True:
        who = offer(operator.call, [os.getpid])
        time.sleep(0.1)
        if who(0) != os.getpid():
            return
        assert time.monotonic() < deadline


@pytest.mark.parametrize("batch", [1, 8])
def test_results_are_the_same_from_either_process(batch):
    expected = [math.factorial(number) for number in range(20)]
    before = multiprocessing.active_children()
    with second_process(int, threads=2):
        early = offer(math.factorial, range(20), batch)
        assert list(map(early, range(20))) == expected
        late = offer(math.factorial, range(20), batch)
        wait_for_the_second_process()
        assert list(map(late, range(20))) == expected
    assert multiprocessing.active_children() == before


def test_its_error_is_met_again_in_the_first_process():
    with second_process(int, threads=2):
        wait_for_the_second_process()
        result_of = offer(math.factorial, [3, -1])
        time.sleep(0.2)
        assert result_of(0) == 6
        with pytest.raises(ValueError, match="negative"):
            result_of(1)


def test_work_goes_on_after_it_is_killed():
    before = set(multiprocessing.active_children())
    with second_process(int, threads=2):
        wait_for_the_second_process()
        (process,) = set(multiprocessing.active_children()) - before
        process.kill()
        process.join()
        assert offer(math.factorial, [4])(0) == 24


def test_it_does_not_hold_up_the_end():
    start = time.monotonic()
    with second_process(int, threads=2):
        offer(time.sleep, [600, 600])
    assert time.monotonic() - start < 300


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2, "scheduler": "any"}])
def test_one_thread_or_a_cluster_gets_no_second_process(options):
    before = multiprocessing.active_children()
    with second_process(int, **options):
        assert multiprocessing.active_children() == before
