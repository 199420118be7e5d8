import threading

import pytest
from threadpoolctl import threadpool_info

from csp_iu import cores
from csp_iu.cores import in_threads


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)


def test_results_keep_their_order_though_the_first_ends_last():
    second_ended = threading.Event()

    def work(number):
        if number:
            second_ended.set()
        assert second_ended.wait(60)
        return number

    assert list(in_threads(work, range(5), 4)) == [0, 1, 2, 3, 4]


def test_items_are_drawn_only_as_they_are_needed():
    items = iter(range(100))
    results = in_threads(str, items, 4)
    assert next(results) == "0"
    results.close()
    assert next(items) == 3


def test_an_error_reaches_the_caller_and_blas_gets_its_threads_back():
    before = threadpool_info()
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda number: 1 / number, [1, 0, 2], 2))
    assert threadpool_info() == before
