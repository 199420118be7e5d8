"""CI runs a slice of the tests with Numba's bounds checks on. This shows that they are."""

import os

import numpy as np
import pytest

from csp_iu.jit import inlined, kernel


@inlined
def _entry(values, index):
    return values[index]


@kernel
def _last(values, length):
    return _entry(values, length - 1)


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" not in os.environ, reason="bounds checks are off")
def test_a_kernel_that_reads_past_the_end_raises():
    first_three = np.arange(4)[:3]
    assert _last(first_three, 3) == 2
    with pytest.raises(IndexError):
        _last(first_three, 4)
