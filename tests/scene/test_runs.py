"""Runs are found a stretch at a time, and painted back."""

import numpy as np
import pytest

from csp_iu.scene import runs


@pytest.mark.parametrize("stretch", [1, 7, 12, 1000])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_runs_do_not_depend_on_the_stretch(monkeypatch, stretch, has_gaps):
    monkeypatch.setattr(runs, "_CACHED_PIXELS", stretch)
    random = np.random.default_rng(stretch)
    values = (random.random((4, 5, 6, 2)) < 0.2).astype(np.int8)
    valid = random.random((4, 5, 6)) < (0.7 if has_gaps else 1)
    keys = np.where(valid, values @ [1, 2], -1).ravel()
    expected = [at for at in range(120) if at % 6 == 0 or keys[at] != keys[at - 1]]
    starts = runs.run_starts(values, valid if has_gaps else None)
    assert starts.tolist() == [*expected, 120]
    assert np.array_equal(runs.painted(starts, keys[expected]), keys)
