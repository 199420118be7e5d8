"""Grids whose cells differ in size, whose axes run any way, or that have more than two."""

import numpy as np
import pytest
import rasterio
import rasterio.warp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from csp_iu import InputError, Scene, check, count, interpret, parse_knowledge, repair
from csp_iu.geodesy import Georeference
from csp_iu.geometry import Grid
from csp_iu.scene import RegionGraph
from csp_iu.scene.borders import meeting_pixels

SHAPE = (24, 30)
UNEVEN = {
    "degrees": ("EPSG:4326", (0.5, 0, 10, 0, -0.5, 72)),
    "Mercator": ("EPSG:3857", (5e4, 0, 0, 0, -5e4, 9e6)),
    "polar": ("EPSG:3413", (5e4, 0, 1e6, 0, -5e4, -2e6)),
}


def grid_on(crs, transform, shape=SHAPE):
    system = rasterio.CRS.from_string(crs)
    return Grid.of(shape, Georeference.measured(system, rasterio.Affine(*transform), shape))


def moved(grid, rows, columns, crs):
    x, y = grid.georeference.on_map(np.stack([columns.ravel(), rows.ravel()]))
    points = rasterio.warp.transform(grid.georeference.crs, crs, x, y, np.zeros(len(x)))
    return np.transpose(points).reshape(*rows.shape, 3)


def true_areas(grid):
    """Of each pixel, by its corners in an equal-area projection."""
    corners = moved(grid, *np.indices(np.add(grid.shape, 1)), "EPSG:6931")
    diagonals = corners[1:, 1:] - corners[:-1, :-1], corners[1:, :-1] - corners[:-1, 1:]
    return np.linalg.norm(np.cross(*diagonals), axis=2) / 2


@pytest.mark.parametrize("name", UNEVEN)
def test_areas_and_distances_are_those_on_the_ground(name):
    grid = grid_on(*UNEVEN[name])
    ids = np.random.default_rng(0).integers(0, 3, (8, 5)).repeat(3, 0).repeat(6, 1)
    graph = RegionGraph.from_segments(ids, geometry=grid)
    expected = np.bincount(graph.region_map.ravel(), true_areas(grid).ravel())
    assert_allclose(graph.size_steps * float(grid.step_in("m2")), expected, 1e-3)

    pixels = RegionGraph.from_segments(np.arange(ids.size).reshape(SHAPE), geometry=grid)
    centres = moved(grid, *np.indices(SHAPE) + 0.5, "EPSG:4978").reshape(-1, 3)
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2) / 1000
    starts, others = pixels.within(130, "km").listed
    near = np.eye(ids.size, dtype=bool)
    near[np.repeat(np.arange(ids.size), np.diff(starts)), others] = True
    assert near[gaps < 129.4].all()
    assert not near[gaps > 130.6].any()
    # Nearness of regions follows from that of their pixels, however the regions are cut.
    owns = graph.region_map.ravel() == np.arange(len(graph))[:, None]
    assert_array_equal(
        graph.within(130, "km").listed.neighbours,
        np.nonzero(owns @ near @ owns.T & ~np.eye(len(graph), dtype=bool))[1],
    )


def saved(path, pixels, crs, transform):
    place = crs, rasterio.Affine(*transform)
    with rasterio.open(path, "w", "GTiff", *pixels.shape[::-1], 1, *place, "uint8") as file:
        file.write(pixels, 1)
    return path


def obeys(path, rule):
    return check(path, {"labels": ["land", "a", "b"], "rules": [rule]}).passed


@pytest.mark.parametrize("step", [(0, 10), (10, 0), (10, 10), (10, -10)])
@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4087", (100, 0, 1e6, 0, -100, 6_679_000)),
        ("EPSG:6933", (100, 0, 1e6, 0, -100, 6_352_000)),
        ("EPSG:6933", (0, 100, 1e6, 50, 0, 0)),
        ("ESRI:54008", (463, 0, -7_000, 0, -463, 6e6)),
    ],
    ids=["equidistant", "equal-area", "equal-area on its side", "sinusoidal at its meridian"],
)
def test_each_axis_has_its_own_spacing(tmp_path, crs, transform, step):
    mask = np.zeros(SHAPE, np.uint8)
    mask[10, 15], mask[10 + step[0], 15 + step[1]] = 1, 2
    path = saved(tmp_path / "a.tif", mask, crs, transform)
    a, b = moved(grid_on(crs, transform), *np.add(np.nonzero(mask), 0.5), "EPSG:4978")
    gap = np.linalg.norm(a - b)
    assert obeys(path, f"a never within {0.995 * gap:.1f} m of b")
    assert not obeys(path, f"a never within {1.005 * gap:.1f} m of b")


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", (0.000866, -0.0005, 10, -0.0005, -0.000866, 60)),
        ("ESRI:54008", (463, 0, 7e6, 0, -463, 6e6)),
        ("EPSG:32633", (30, 3, 5e5, 0, -30, 5e6)),
    ],
    ids=["rotated in degrees", "sinusoidal", "sheared transform"],
)
def test_a_sheared_map_has_areas_but_no_distances(tmp_path, crs, transform):
    path = saved(tmp_path / "a.tif", np.ones(SHAPE, np.uint8), crs, transform)
    area = true_areas(grid_on(crs, transform)).sum()
    assert obeys(path, f"a covers >= {0.995 * area:.0f} m2")
    assert not obeys(path, f"a covers >= {1.005 * area:.0f} m2")
    assert obeys(path, "a never within 3 px of b")
    with pytest.raises(InputError, match=r"'a never within 1 km of b' .* from square .* UTM"):
        obeys(path, "a never within 1 km of b")


@pytest.mark.parametrize(
    ("crs", "west", "north"),
    [("EPSG:32633", 2e5, 5e6), ("EPSG:5070", -2e6, 3e6), ("EPSG:3035", 2.7e6, 2e6)],
)
def test_a_map_that_is_nearly_true_keeps_its_own_metres(crs, west, north):
    grid = grid_on(crs, (30, 0, west, 0, -30, north))
    assert grid.spacings_in("m").by_zone.tolist() == [[30, 30]]
    assert grid.step_in("m2") == 900


ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +o_lon_p=0 +lon_0=10 +datum=WGS84"


@pytest.mark.parametrize(
    ("crs", "size", "x", "y"),
    [
        *((crs, 100, x, y) for crs in ("EPSG:3413", "EPSG:3031") for x, y in [(0, 2e6), (0, -2e6)]),
        *(("EPSG:3413", 100, x, 1e6) for x in (-2e6, -5e5, 2e6)),
        ("EPSG:3413", 100, -1_500, 6_000),  # The pole is a little more than a map away.
        ("EPSG:2053", 100, 0, 3e6),  # Its x and y are a westing and a southing.
        ("ESRI:54008", 463, 1.1e7, 6e6),
        (ROTATED_POLE, 0.1, 0, 70),
    ],
)
def test_the_top_is_north_and_the_left_is_west(crs, size, x, y):
    grid = grid_on(crs, (size, 0, x, 0, -size, y))
    places = moved(grid, *np.indices(SHAPE) + 0.5, "EPSG:4326")
    longitude, latitude = (grid.upright(places[..., axis])[11:13, 11:13] for axis in (0, 1))
    assert latitude[0, 0] - latitude[1, 0] > abs(latitude[0, 0] - latitude[0, 1])
    assert 0 < (longitude[0, 1] - longitude[0, 0]) % 360 < 180


def test_above_is_north_on_a_polar_map(tmp_path):
    mask = np.uint8([[1], [2]]).repeat(10, 0).repeat(20, 1)
    path = saved(tmp_path / "a.tif", mask, "EPSG:3413", (100, 0, 0, 0, -100, 2e6))
    assert obeys(path, "a never anywhere above b")
    assert not obeys(path, "b never anywhere above a")


@pytest.mark.parametrize("crs", ["EPSG:3413", "EPSG:3031"])
@pytest.mark.parametrize("pole", [(15, 12), (3, 20), (15, 26), (15, -2), (-1, 12)])
def test_at_a_pole_the_top_is_that_of_the_picture(crs, pole):
    grid = grid_on(crs, (100, 0, -100 * pole[0], 0, -100, 100 * pole[1]))
    assert [axis.ends for axis in grid.axes] == [("top", "bottom"), ("left", "right")]


def test_the_whole_earth_has_its_area():
    grid = grid_on("EPSG:4326", (1, 0, -180, 0, -1, 90), (180, 360))
    graph = RegionGraph.from_segments(np.zeros(grid.shape, int), geometry=grid)
    assert graph.size_steps[0] * grid.step_in("km2") == pytest.approx(510_065_622, rel=1e-4)


@pytest.mark.parametrize("weight", [None, 0.7])
@pytest.mark.parametrize("sign", [">=", "<="])
@pytest.mark.parametrize("sentence", ["every b has area", "b covers"])
def test_the_optimum_and_the_count_weigh_each_cell(tmp_path, sentence, sign, weight):
    shape, place = (5, 2), ("EPSG:4326", (1, 0, 0, 0, -4, 80))
    sizes = true_areas(grid_on(*place, shape)) / 1e6
    limit, masks = 47_000, (np.arange(1024)[:, None] >> np.arange(10) & 1).reshape(-1, *shape)

    def offence(mask):
        objects, number = ndimage.label(mask) if "every" in sentence else (mask, 1)
        areas = ndimage.sum_labels(sizes, objects, np.arange(1, number + 1))
        missed = np.maximum((limit - areas) * (1 if sign == ">=" else -1), 0)
        if "every" in sentence:
            return np.isin(objects, 1 + np.flatnonzero(missed)).sum()
        return missed.sum() / sizes.mean()

    offences = np.array(list(map(offence, masks)))
    rule = f"{sentence} {sign} {limit} km2"
    kb = parse_knowledge(f"labels: [a, b]\nrules: [{{rule: {rule}, weight: {weight or 'null'}}}]")
    scene = Scene.from_image(None, saved(tmp_path / "a.tif", np.arange(10).reshape(shape), *place))
    assert count(scene, kb) == (1024 if weight else (offences == 0).sum())
    for seed in range(3):
        second = np.random.default_rng(seed).uniform(0.05, 0.95, 10) ** (2 if sign == ">=" else 0.5)
        costs = -np.log(np.where(masks.reshape(-1, 10), second, 1 - second)).sum(axis=1)
        costs += weight * offences if weight else np.where(offences, np.inf, 0)
        best = interpret(scene, kb, np.column_stack([1 - second, second]), time_limit=None)
        assert (best.status, best.cost) == ("optimal", pytest.approx(costs.min(), abs=0.01))


@pytest.mark.parametrize("turn", range(8))
def test_a_map_is_the_same_however_it_is_stored(turn):
    upright = np.random.default_rng(1).integers(0, 2, (4, 3)).repeat(3, 0).repeat(5, 1)
    rows, columns = np.indices(upright.shape)
    stored, row, column = (
        np.rot90(each.T if turn > 3 else each, turn) for each in (upright, rows, columns)
    )
    steps = [(each[0, 1] - each[0, 0], each[1, 0] - each[0, 0]) for each in (column, -row)]
    grid = grid_on("EPSG:32633", (*steps[0], 5e5, *steps[1], 5e6), stored.shape)
    plain, graph = (
        RegionGraph.from_segments(upright),
        RegionGraph.from_segments(stored, geometry=grid),
    )
    same = plain.region_map[row, column].ravel()[graph.first_pixels]
    for name in plain.feature_names:
        assert_allclose(graph.feature(name), plain.feature(name)[same], atol=1e-9, err_msg=name)
    assert [graph.outline(each) for each in range(len(graph))] == list(map(plain.outline, same))
    for kind in ("directly", "mostly"):
        for way in ("above", "left of"):
            found, expected = (each.adjacent(kind, way)[0] for each in (graph, plain))
            assert sorted(same[found].tolist()) == expected.tolist()
    assert_array_equal(graph.edge_length("top"), plain.edge_length("top")[same])


@pytest.mark.parametrize("shape", [(3, 4, 5), (4, 1, 3), (2, 3, 2, 3)])
def test_regions_and_their_contacts_in_any_number_of_dimensions(shape):
    spacing = (2.0, 1.0, 0.5, 1.5)[: len(shape)]
    for seed in range(5):
        ids = np.random.default_rng(seed).integers(-1, 4, shape)
        graph = RegionGraph.from_segments(ids, None, ids >= 0, Grid.of(shape, spacing=spacing))
        assert len(graph) == sum(ndimage.label(ids == value)[1] for value in range(4))
        cells, owners = np.argwhere(ids >= 0), graph.region_map[ids >= 0]
        steps = np.abs(cells[:, None] - cells)

        def pairs_where(related, owners=owners):
            pairs = np.unique(owners[np.argwhere(related)], axis=0)
            return pairs[pairs[:, 0] != pairs[:, 1]]

        assert_array_equal(graph.adjacent()[0], pairs_where(steps.sum(axis=2) == 1))
        touching = graph.adjacent(connectivity=8)[0]
        assert_array_equal(touching, pairs_where(steps.max(axis=2) == 1))
        near = pairs_where(np.linalg.norm(steps * spacing, axis=2) <= 2.5)
        assert_array_equal(graph.within(2.5, "m").listed.neighbours, near[:, 1])
        shared = np.bincount(
            owners, ((steps.sum(axis=2) == 1) & (owners[:, None] == owners)).sum(1)
        )
        assert_array_equal(graph.feature("perimeter"), 2 * len(shape) * graph.area - shared)
        for pair, pixel in zip(touching, meeting_pixels(graph, touching), strict=True):
            assert set(pair) <= set(owners[np.abs(cells - pixel).max(axis=1) <= 1])
            assert graph.region_map[tuple(pixel)] in pair


def test_a_volume_has_points_of_three_numbers_and_refuses_what_is_planar():
    volume = np.zeros((3, 4, 5), int)
    volume[2, 1, 3] = 1
    kb = parse_knowledge("labels: [air, bone]\nrules: [bone never touches edge]")
    (violation,) = (verdict := check(volume, kb)).violations
    assert violation.at == (3, 1, 2)
    assert "invalid" in verdict._repr_html_()
    assert count(Scene.from_mask(volume), kb, pins={(3, 1, 2): "bone"}) == 0
    round_only = "labels: [air, bone]\nrules: [bone touches air only if a.linearity == 0]"
    with pytest.raises(InputError, match="two dimensions"):
        check(volume, parse_knowledge(round_only))
    assert not repair(volume, kb).label_map.any()
    with pytest.raises(InputError, match="argmax"):
        check(np.stack([volume[2], 1 - volume[2]]), kb)
