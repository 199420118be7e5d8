"""What colours and shapes measure, on cases with known answers."""

import numpy as np
import pytest

from csp_iu.errors import InputError
from csp_iu.io.images import read_image
from csp_iu.scene import FEATURES, Raster, RegionGraph, mask_objects
from csp_iu.scene.region_features import DEPTH_FEATURES


def one_region(array, bands=None):
    raster = read_image(array).named(bands)
    return RegionGraph.from_segments(np.zeros(raster.shape, int), raster)


@pytest.mark.parametrize("name", list(FEATURES))
def test_every_feature_gives_a_finite_float_for_each_region(name):
    graph = RegionGraph.from_segments(np.eye(3, dtype=int), Raster.from_array(np.eye(3)))
    if name in DEPTH_FEATURES:
        graph = mask_objects(np.stack([np.eye(3, dtype=int)] * 2), 4)
    values = graph.feature(name)
    assert (values.dtype, values.shape) == (np.float64, (5,))
    assert np.isfinite(values).all()


@pytest.mark.parametrize(
    ("colour", "hue", "saturation"),
    [
        ((125, 172, 223), 211.35, 0.279),
        ((255, 255, 0), 60, 1),
        ((9, 9, 9), 0, 0),
        ((0, 0, 0), 0, 0),
    ],
)
def test_hue_and_saturation(colour, hue, saturation):
    graph = one_region(np.array([[colour]], np.uint8))
    assert graph.feature("hue") == pytest.approx(hue, abs=0.005)
    assert graph.feature("saturation") == pytest.approx(saturation, abs=0.001)


@pytest.mark.parametrize(
    ("dtype", "white"),
    [("u1", 255), ("u2", 65535), (">u2", 65535), ("f2", 1), ("f8", 1), ("i8", 255), ("?", True)],
)
@pytest.mark.parametrize("shape", [(300, 300), (2, 2, 3)])
def test_white_is_255_in_every_dtype(dtype, white, shape):
    graph = one_region(np.full(shape, white, dtype))
    assert graph.feature("blue") == pytest.approx(255)
    assert graph.feature("deviation") == pytest.approx(0, abs=1e-9)


def test_named_bands_keep_their_values():
    graph = one_region(np.array([[[900, 4000]]], np.uint16), ["red", "nir"])
    assert (graph.feature("red"), graph.feature("nir")) == (900, 4000)
    with pytest.raises(InputError, match="needs red, green and blue"):
        graph.feature("hue")


def test_a_fourth_channel_is_alpha_until_it_is_named():
    array = np.array([[[10, 0, 0, 0], [30, 0, 0, 200]]], np.uint8)
    assert one_region(array).feature("red") == 30
    assert one_region(array, ["red", "green", "blue", "nir"]).feature("nir") == 100


def test_nodata_is_left_out_and_shown_black():
    array = np.array([[0.2, np.nan, np.inf]])
    graph = one_region(array)
    assert (graph.total_area, graph.feature("red")) == (1, 51)
    assert graph.raster.display()[0, :, 0].tolist() == [51, 0, 0]
    assert one_region(np.ma.masked_equal([[7, -9999]], -9999)).feature("red") == 7


@pytest.mark.parametrize("degrees", [0, 10, 30, 45])
def test_linearity_tells_rectangles_from_discs_at_any_angle(degrees):
    rows, columns = np.mgrid[-50:51, -50:51]
    turned = (columns + 1j * rows) * np.exp(1j * np.radians(degrees))

    def linearity(mask):
        return RegionGraph.from_segments(mask, valid=mask).feature("linearity").item()

    assert linearity((abs(turned.real) < 35) & (abs(turned.imag) < 20)) > 85
    assert linearity(abs(turned) < 10 + degrees / 2) < 15


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: one_region([[0]]).feature("satration"), "did you mean 'saturation'"),
        (lambda: RegionGraph.grid(2, 2).feature("hue"), "needs the image"),
        (lambda: one_region([[2000.0]]).feature("red"), "must lie from 0 to 1, or to 255"),
        (lambda: one_region([[0]], ["red", "nir"]), "1 band"),
        (lambda: one_region(np.zeros((0, 4))), "at least one pixel"),
        (lambda: one_region([["a"]]), "real numbers"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
