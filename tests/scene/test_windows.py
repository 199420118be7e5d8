from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from scipy import ndimage

import csp_iu
from csp_iu.geodesy import Georeference
from csp_iu.io.images import read_image
from csp_iu.io.pixels import maps as reading
from csp_iu.language import parse_knowledge
from csp_iu.scene import Raster, RegionGraph, segment, windows
from csp_iu.scene.segmenters.channels import channels, windowed_channels
from csp_iu.scene.segmenters.stitching import wanted_regions

KNOWLEDGE = """
format: 1
labels:
  dark: {looks: {intensity: {range: [0, 110], veto: false}, texture: {range: [0, 9], veto: false}}}
  light: {looks: {intensity: {range: [130, 255], veto: false}}}
smoothing: 1
rules: [at most 2 dark]
"""
MAP = Georeference("EPSG:32640", (1, 0, 0, 0, -1, 0), 1)


def clouds(height, width, bands=3):
    noise = np.random.default_rng(0).normal(size=(height, width, bands))
    smooth = ndimage.gaussian_filter(noise, (4, 4, 0))
    return (128 + 40 * smooth / smooth.std() + 2 * noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("side", [1, 13, 30])
def test_the_same_segments_give_the_same_graph_and_cost_by_any_windows(monkeypatch, side):
    image = np.ma.array(clouds(45, 60), mask=False)
    image[20:24, 10:40] = np.ma.masked
    ids = segment(Raster.from_array(image), "slic", {"size": 90})

    def interpreted():
        scene = csp_iu.Scene.from_image(image, ids)
        result = csp_iu.interpret(scene, parse_knowledge(KNOWLEDGE))
        graph = result.problem.graph
        tables = [*map(graph.feature, graph.feature_names), graph.exposed(), graph.anchor]
        return result, [*tables, *vars(graph.borders).values()]

    whole, expected = interpreted()
    monkeypatch.setattr(windows, "SIDE", side)
    windowed, found = interpreted()
    assert (windowed.status, windowed.cost) == ("optimal", whole.cost)
    assert all(map(np.array_equal, found, expected))


def test_scores_by_strips_give_the_same_cost(monkeypatch):
    scores = clouds(45, 60, 1) / 255
    scores = np.dstack([scores, 1 - scores])
    whole = csp_iu.interpret(None, parse_knowledge(KNOWLEDGE), scores)
    monkeypatch.setattr("csp_iu.evidence.gathering.strips", lambda _: [slice(0, 7), slice(7, 45)])
    assert csp_iu.interpret(None, parse_knowledge(KNOWLEDGE), scores).cost == whole.cost


@pytest.mark.parametrize("method", ["slic", "felzenszwalb", "mean-shift"])
def test_seams_leave_no_straight_lines_and_no_slivers(monkeypatch, method):
    raster = Raster.from_array(clouds(240, 240))
    whole = RegionGraph.from_segments(segment(raster, method, {"size": 130}))
    monkeypatch.setattr(windows, "SIDE", 60)
    ids = segment(raster, method, {"size": 130})
    graph = RegionGraph.from_segments(ids)
    assert ids.min() >= 0
    assert 0.6 < len(graph) / len(whole) < 1.5
    assert (graph.area < 10).sum() <= (whole.area < 10).sum() + 3
    for cuts in (np.diff(ids, axis=0) != 0, np.diff(ids, axis=1).T != 0):
        assert cuts[59::60].mean() < cuts.mean() + 0.08
    with ThreadPoolExecutor(2) as threads, windows.windows_on(threads, 2):
        assert np.array_equal(segment(raster, method, {"size": 130}), ids)


def test_bands_have_the_same_channels_in_every_window(monkeypatch):
    monkeypatch.setattr(windows, "SIDE", 10)
    raster = Raster.from_array(clouds(61, 50, 5), np.indices((61, 50)).sum(axis=0) > 40)
    boxes = [window.box for window in windows.windows((31, 25), 2)]
    whole = channels(raster, 2)
    for box, part in zip(boxes, windowed_channels(raster, (2, 2), boxes), strict=True):
        assert part == pytest.approx(whole[box], abs=1e-3)


def test_a_larger_map_gets_more_regions_and_a_larger_photo_does_not():
    photo = Raster(np.zeros((1000, 1000, 1), np.uint8))
    assert wanted_regions(photo, None, None) == (500, 2000)
    assert wanted_regions(replace(photo, georeference=MAP), None, None) == (2500, 400)


def test_a_photo_has_the_texture_of_its_small_copy_and_a_map_has_its_own(monkeypatch):
    monkeypatch.setattr(windows, "SIDE", 100)
    small = Raster.from_array(clouds(240, 320))
    ids = segment(small)
    large_ids, pixels = (each.repeat(3, axis=0).repeat(3, axis=1) for each in (ids, small.pixels))
    expected = RegionGraph.from_segments(ids, small).feature("texture")
    photo = RegionGraph.from_segments(large_ids, Raster(pixels))
    assert photo.feature("texture") == pytest.approx(expected)
    on_map = RegionGraph.from_segments(large_ids, Raster(pixels, georeference=MAP))
    assert on_map.feature("texture").mean() < expected.mean() / 2


@pytest.mark.parametrize("most_bytes", [0, 10**9])
def test_a_geotiff_read_by_windows_has_its_pixels(tmp_path, monkeypatch, most_bytes):
    pixels, path = clouds(70, 50, 5).astype(np.uint16), tmp_path / "map.tif"
    place = (MAP.crs, rasterio.Affine(2, 0, 0, 0, -2, 0))
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    with rasterio.open(path, "w", "GTiff", 50, 70, 5, *place, pixels.dtype, **tiles) as file:
        file.write(np.moveaxis(pixels, -1, 0))
    monkeypatch.setattr(windows, "SIDE", 8)
    monkeypatch.setattr(reading, "MOST_BYTES_IN_MEMORY", most_bytes)
    assert np.array_equal(read_image(path).pixels, pixels)
