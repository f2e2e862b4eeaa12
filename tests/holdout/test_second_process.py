import math
import multiprocessing
import operator
import os
import pickle
import time

import pytest

from geokarst.holdout.learners import MODELS
from geokarst.holdout.second_process import begin, second_process


def test_results_come_in_order_from_either_process():
    before = multiprocessing.active_children()
    with second_process(threads=2):
        early = begin(math.factorial, range(20))
        assert early() == [math.factorial(n) for n in range(20)]
        late = begin(math.factorial, range(20))
        who = begin(operator.call, [os.getpid])
        deadline = time.monotonic() + 120
        while who() == [os.getpid()]:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert late() == early()
        with pytest.raises(ValueError, match="negative"):
            begin(math.factorial, [-1])()
    assert multiprocessing.active_children() == before


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2, "scheduler": "any"}])
def test_one_thread_or_a_cluster_gets_no_second_process(options):
    before = multiprocessing.active_children()
    with second_process(**options):
        assert multiprocessing.active_children() == before


def test_every_model_can_be_sent_to_it():
    assert list(pickle.loads(pickle.dumps(MODELS))) == list(MODELS)
