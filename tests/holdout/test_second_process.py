import math
import pickle

from geokarst._core.tiling.second_process import second_process
from geokarst.holdout.learners import MODELS
from geokarst.holdout.second_process import begin, get_ready_to_train


def test_results_come_in_order_with_or_without_a_second_process():
    expected = [math.factorial(number) for number in range(20)]
    assert begin(math.factorial, range(20))() == expected
    with second_process(int, threads=2):
        assert begin(math.factorial, range(20))() == expected


def test_every_model_can_be_sent_to_it_and_trained_there():
    assert list(pickle.loads(pickle.dumps(MODELS))) == list(MODELS)
    get_ready_to_train()  # the second process would hide its error
