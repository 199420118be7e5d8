"""The contract that every segmenter keeps."""

import numpy as np
import pytest
from skimage.color import rgb2lab

from csp_iu.errors import InputError
from csp_iu.scene import SEGMENTERS, Raster, RegionGraph, intersect, segment
from csp_iu.scene.segmenters.channels import channels


def halves(height, width, bands, white=255, dtype=np.uint8):
    """A noisy image, dark on the left and light on the right."""
    noise = np.random.default_rng(0).random((height, width, bands)) / 10
    return ((noise + 0.7 * (np.arange(width) >= width // 2)[:, None]) * white).astype(dtype)


def with_nodata(array):
    array[20:40, 10:30] = np.nan
    return array


IMAGES = {
    "one pixel": halves(1, 1, 3),
    "tiny": halves(8, 8, 3),
    "one row": halves(1, 3000, 3),
    "one column": halves(1, 3000, 3).transpose(1, 0, 2),
    "photo": halves(90, 110, 3),
    "grey": halves(90, 110, 1),
    "many bands": halves(50, 62, 200, 9000, np.uint16),
    "nodata": with_nodata(halves(90, 110, 2, 1e4, np.float32)),
    "all nodata": np.full((5, 5), np.nan),
    "blank": np.zeros((60, 60), np.uint8),
}


@pytest.mark.parametrize("name", list(SEGMENTERS))
@pytest.mark.parametrize("image", IMAGES)
def test_regions_follow_a_strong_edge(name, image):
    raster = Raster.from_array(IMAGES[image])
    ids = segment(raster, name)
    assert (ids.shape, ids.dtype.kind) == (raster.shape, "i")
    assert np.array_equal(ids, segment(raster, name))
    graph = RegionGraph.from_segments(ids, raster)
    values = np.nan_to_num(raster.pixels[..., 0])
    mixed = abs(graph.paint(graph.band_means[:, 0]) - values) > values.max() / 4
    assert mixed.mean() < 0.02


@pytest.mark.parametrize("name", list(SEGMENTERS))
def test_a_drawing_keeps_every_edge(name):
    drawing = np.full((120, 160, 3), 200, np.uint8)
    drawing[30:90, 40:100] = (201, 200, 200)
    drawing[5:115, 77] = drawing[3, 3] = drawing[range(100), range(50, 150)] = (0, 0, 255)
    graph = RegionGraph.from_segments(ids := segment(Raster(drawing), name), Raster(drawing))
    assert np.array_equal(graph.paint(graph.band_means), drawing)
    assert name != "auto" or ids[0, 0] == ids[-1, -1]


@pytest.mark.parametrize("name", ["auto", "slic", "felzenszwalb"])
@pytest.mark.parametrize("options", [{"regions": 100}, {"size": 192}])
def test_the_number_of_regions_is_about_as_asked(name, options):
    ids = segment(Raster(halves(120, 160, 3)), name, options)
    assert 50 <= len(RegionGraph.from_segments(ids)) <= 200


def test_noise_does_not_collapse_into_one_region():
    noise = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    assert len(RegionGraph.from_segments(segment(Raster(noise), None, {"regions": 100}))) >= 60


def test_a_large_image_is_segmented_at_reduced_size():
    raster = Raster(halves(1001, 1203, 3))
    graph = RegionGraph.from_segments(segment(raster), raster)
    assert 400 <= len(graph) <= 600
    assert np.median(graph.feature("deviation")) < 10


def test_lab_agrees_with_scikit_image():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    assert channels(Raster(pixels), 1) == pytest.approx(rgb2lab(pixels), abs=0.1)


def test_intersect():
    one, other = np.array([[-1, -1, 2**40, 2**40]]), np.array([[3, 0, 0, 0]], np.uint8)
    assert intersect(one, other).tolist() == [[0, 1, 2, 2]]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("slick", {}, "did you mean 'slic'"),
        (None, {"region": 5}, "did you mean 'regions'"),
        (None, {"regions": 0}, "1 or more"),
        (None, {"size": "big"}, "must be a number"),
        ("slic", {"compactness": float("nan")}, "must be a number"),
        (None, {"regions": 5, "size": 5}, "not both"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(InputError, match=message):
        segment(Raster(halves(8, 8, 3)), name, options)


@pytest.mark.parametrize("name", list(SEGMENTERS))
def test_a_volume_is_segmented_or_refused_by_name(name):
    volume = Raster(np.arange(24, dtype=np.uint8).reshape(2, 3, 4, 1))
    if name in ("auto", "slic", "pixels"):
        assert np.array_equal(segment(volume, name), np.arange(24).reshape(2, 3, 4))
    else:
        with pytest.raises(InputError, match=f"{name} segmenter works in 2 .* has 3; .* pixels"):
            segment(volume, name)
