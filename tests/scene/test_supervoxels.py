"""SLIC in volumes."""

import numpy as np
import pytest

from csp_iu.placement import Placement
from csp_iu.scene import Raster, RegionGraph, segment
from csp_iu.scene.segmenters import supervoxels


def ball(shape, spacing=(1, 1, 1)):
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - np.divide(shape, 2)) * spacing
    return np.linalg.norm(offsets, axis=-1) < 13


def scan(inside, noise, spacing=None, valid=None):
    values = 100 * inside + np.random.default_rng(0).normal(0, noise, inside.shape)
    placement = Placement(spacing=spacing and tuple(each / 1000 for each in spacing))
    return Raster(values[..., None], valid, ("grey",), placement=placement)


def regions(raster, **options):
    return RegionGraph.from_segments(segment(raster, None, options), raster)


def share_kept(graph, inside):
    """The most of the ball that any labelling of the regions can get right."""
    is_inside = graph.feature("grey") > 50
    return 1 - (graph.paint(is_inside) != inside).sum() / inside.sum()


@pytest.mark.parametrize(("noise", "least"), [(2, 0.99), (30, 0.9)])
def test_they_follow_a_surface_and_come_in_the_number_asked_for(noise, least):
    inside = ball((32, 36, 40))
    graph = regions(scan(inside, noise), regions=200)
    assert 140 < len(graph) < 300
    assert share_kept(graph, inside) > least


def test_thick_slices_make_no_needles():
    spacing = (4, 1, 1)
    graph = regions(scan(ball((12, 48, 48), spacing), 2, spacing), size=128)
    sides = [np.median(np.ptp(graph.index_range(axis), axis=0) + 1) for axis in range(3)]
    in_millimetres = np.multiply(sides, spacing)
    assert in_millimetres.max() < 1.5 * in_millimetres.min()


def test_a_large_scan_is_reduced_along_its_fine_axes(monkeypatch):
    monkeypatch.setattr(supervoxels, "_WORKING_VOXELS", 5000)
    inside = ball((11, 47, 49), spacing := (4, 1, 1))
    ids = segment(scan(inside, 2, spacing), "slic", {"size": 400})
    assert ids.shape == inside.shape
    assert (ids[:, 1::2] == ids[:, :-1:2]).all()
    assert (ids[1::2] != ids[:-1:2]).any()


def test_nodata_is_left_out():
    inside = ball((30, 30, 30))
    assert regions(scan(inside, 5, valid=inside)).total_area == inside.sum()


def test_a_phantom_keeps_its_zones():
    inside = ball((30, 30, 30))
    assert np.array_equal(regions(scan(inside, 0)).region_map, inside)


@pytest.mark.parametrize("size", [2, 7, 1e9])
def test_any_size_will_do(size):
    graph = regions(scan(ball((2, 30, 9)), 20, (50, 1, 1)), size=size)
    assert graph.total_area == 540
    assert (len(graph) == 1) == (size > 540)
