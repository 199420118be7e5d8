import numpy as np
import pytest

import csp_iu
from tests.small_map import LABELS


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def kb(tmp_path):
    rules = "rules:\n  - every object lasts >= 2 dates\n  - town never turns into grass\n"
    (tmp_path / "kb.yaml").write_text(LABELS + rules)
    return csp_iu.load_knowledge("kb.yaml")


@pytest.fixture
def clean():
    """Four dates of grass, with a lake, and a town from the third."""
    maps = np.ones((4, 6, 8), np.uint8)
    maps[:, :2, :3] = 2
    maps[2:, 4:, :2] = 3
    return maps


@pytest.fixture
def noisy(clean):
    """Two pixels are water at the second date alone."""
    maps = clean.copy()
    maps[1, 3, 5:7] = 2
    return maps
