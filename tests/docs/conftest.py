import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """Work in a temporary folder that holds the photo which the README names: sky over grass."""
    monkeypatch.chdir(tmp_path)
    is_ground = np.indices((48, 64))[0] >= 24
    colours = np.where(is_ground[..., None], (80, 140, 60), (140, 190, 235))
    noise = np.random.default_rng(0).integers(-15, 15, colours.shape)
    Image.fromarray(np.uint8(colours + noise)).save("photo.jpg")
