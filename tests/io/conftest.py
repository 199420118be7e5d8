import numpy as np
import pytest
import rasterio

from csp_iu.language import KnowledgeBase, Label, Source


@pytest.fixture
def make_kb():
    def make(values=(0, 1, 2), ignore=(), colours=((9, 9, 200), (200, 9, 9), (9, 200, 9))):
        rows = zip(("sky", "roof", "wall"), values, colours, strict=True)
        labels = tuple(Label(*row, (), Source(row[0]), values != (0, 1, 2), True) for row in rows)
        return KnowledgeBase("test", labels, ignore=ignore)

    return make


@pytest.fixture
def kb(make_kb):
    return make_kb()


@pytest.fixture
def geotiff(tmp_path):
    """Writes pixels (H, W) or (H, W, B) with 30 m pixels, and returns the path."""

    def write(name, pixels, crs="EPSG:32119", west=630_000, size=30, **options):
        bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
        count, height, width = bands.shape
        transform = rasterio.Affine(size, 0, west, 0, -size, 228_000)
        path = tmp_path / name
        with rasterio.open(
            path, "w", "GTiff", width, height, count, crs, transform, bands.dtype, **options
        ) as file:
            file.write(bands)
        return path

    return write
