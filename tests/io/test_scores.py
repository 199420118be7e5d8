import tracemalloc

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from csp_iu import assuming, parse_knowledge
from csp_iu.errors import InputError
from csp_iu.io.images import read_image
from csp_iu.io.pixels.alignment import Footprint
from csp_iu.io.scores import read_scores

SCORES = np.random.default_rng(0).dirichlet(np.ones(3), (6, 8)).astype(np.float32)
FIRST = np.moveaxis(SCORES, -1, 0)
ROWS = [[0.5, 0.25, 0.25], [0, 0.1, 0.9]]


@pytest.mark.parametrize("shape", [None, (6, 8), (24, 32), (45, 61), (3, 4)])
def test_every_layout_gives_the_same_scores(tmp_path, geotiff, kb, shape):
    np.save(tmp_path / "last.npy", SCORES)
    np.save(tmp_path / "batch.npy", FIRST[None])
    np.savez(tmp_path / "first.npz", FIRST)
    tifffile.imwrite(tmp_path / "plain.tif", FIRST, photometric="minisblack")
    geotiff("geo.tif", SCORES)
    for path in tmp_path.iterdir():
        assert_array_equal(read_scores(path, kb, shape and Footprint(shape)).values, SCORES)


def test_nan_and_nodata_blank_the_whole_pixel(geotiff, kb):
    holed = SCORES.copy()
    holed[0, 0, 1], holed[2, 3] = np.nan, -1
    values = read_scores(geotiff("a.tif", holed, nodata=-1), kb).values
    assert np.argwhere(np.isnan(values).all(axis=2)).tolist() == [[0, 0], [2, 3]]


@pytest.mark.parametrize(
    ("scores", "shape", "message"),
    [
        (np.full((3, 3, 3), 1 / 3), (3, 3), "ambiguous"),
        (np.where(SCORES[..., :1] > 0.5, -9999, SCORES), None, "-9999.*nodata"),
        (SCORES * 7, None, "--scores-are weights"),
        (np.full((6, 8, 3), 0.9), None, "add up"),
        (SCORES * np.nan, None, "every score"),
        (SCORES[..., :2], None, "3 labels"),
        (SCORES, (8, 6), r"\(6, 8, 3\).*\(8, 6\)"),
        (SCORES, (60, 200), "proportions"),
    ],
)
def test_bad_scores(kb, scores, shape, message):
    with pytest.raises(InputError, match=message):
        read_scores(scores, kb, shape and Footprint(shape))


@pytest.mark.parametrize(
    "text",
    [
        "0.5,0.25,0.25\n0,0.1,0.9\n",
        "Wall, SKY ,roof\r\n0.25,0.5,0.25\r\n\r\n0.9,0,0.1\r\n",
        "\ufeffid;sky;roof;wall\n70;0;0,1;0,9\n3;0,5;0,25;0,25\n;;;\n",
        "id,sky,roof,wall,note\n3,0.5,0.25,0.25,x\n70,0,0.1,0.9,\n",
        ",sky,roof,wall\n0,0.5,0.25,0.25\n1,0,0.1,0.9\n",
        ",wall,sky,roof\n70,0.9,0,0.1\n3,0.25,0.5,0.25\n",
        ",Unnamed: 0,wall,sky,roof\n0,70,0.9,0,0.1\n1,3,0.25,0.5,0.25\n",
        ",0,1,2\n70,0,0.1,0.9\n3,0.5,0.25,0.25\n",
        '"wall","sky","roof"\n"70",0.9,0,0.1\n"3",0.25,0.5,0.25\n',
        "# sky,roof,wall\n0.5,0.25,0.25\n0,0.1,0.9\n",
        "0,1,2\n0.5,0.25,0.25\n0,0.1,0.9\n",
        "sep=;\r\nid;sky;roof;wall\r\n3;50%;25%;25%\r\n70;0%;10%;90%\r\n",
        "sky\troof\twall\tSegment ID\n.5\t.25\t.25\t3\n0\t1e-1\t0.9\t70",
    ],
)
def test_tables_as_people_save_them(tmp_path, kb, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    scores = read_scores(tmp_path / "a.csv", kb)
    assert_allclose(scores.for_regions(np.array([70, 3, 70])), [ROWS[1], ROWS[0], ROWS[1]])


def test_rows_follow_the_order_of_ids(kb):
    scores = read_scores(np.array(ROWS), kb)
    assert_allclose(scores.for_regions(np.array([9, 4])), ROWS[::-1])
    with pytest.raises(InputError, match="2 rows, but there are 3"):
        scores.for_regions(np.arange(3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("sky,roof,wall\n", "no rows"),
        ("sky,rof,wall\n1,0,0", "csv:1: .*did you mean 'roof'"),
        ("Scores\nsky,roof,wall\n1,0,0", "remove any title"),
        ("fid,sky,roof,wall\n1,1,0,0", "did you mean 'id'"),
        ("sky,wall\n1,0", "no column for roof"),
        ("sky,sky,roof,wall\n1,0,0,0", "two columns"),
        ("sky,roof,wall\n\n1,,0", "csv:3: a score for roof"),
        ("id,sky,roof,wall\n1,1,0,0\n1,1,0,0", "csv:3: id 1 has two rows"),
        ("id,sky,roof,wall\n2,1,0,0", "no row for segment 1"),
    ],
)
def test_bad_tables(tmp_path, kb, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_scores(tmp_path / "a.csv", kb).for_regions(np.array([1]))


@pytest.mark.parametrize("ids", [["west", "east"], [9, 4]])
def test_rows_follow_a_scene_files_own_order(kb, ids):
    assert_allclose(read_scores(np.array(ROWS), kb).for_regions(np.array(ids), listed=True), ROWS)


def test_a_masked_score_blanks_its_own_pixel_when_labels_come_first(kb):
    masked = np.ma.array(FIRST.copy())
    masked[1, 2, 3] = np.ma.masked
    values = read_scores(masked, kb).values
    assert np.argwhere(np.isnan(values).any(axis=2)).tolist() == [[2, 3]]
    assert_array_equal(masked.data, FIRST)


def test_a_file_of_scores_is_held_once(tmp_path, geotiff, kb):
    large = np.tile(SCORES, (80, 80, 1))
    np.save(tmp_path / "first.npy", np.moveaxis(large, -1, 0).copy())
    for path in (tmp_path / "first.npy", geotiff("a.tif", large, nodata=-1)):
        read_scores(path, kb)  # Imports are not to be counted.
        tracemalloc.start()
        values = read_scores(path, kb).values
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_array_equal(values, large)
        assert peak < 1.7 * large.nbytes


@pytest.mark.parametrize(
    ("scores", "kinds"),
    [
        ((SCORES * 255).astype(np.uint8), ()),
        (np.rint(SCORES * 10_000).astype(np.int16), ()),
        (np.rint(SCORES * 65_535).astype(np.uint16), ()),
        (SCORES * 100, ()),
        (np.log(SCORES), ()),
        ((np.log(FIRST) + 2).astype(np.float16), ()),
        (np.log(SCORES) + 20, "logits"),
        (SCORES * np.arange(1, 9)[:, None], "weights"),
    ],
)
def test_a_models_outputs_become_probabilities(kb, scores, kinds):
    with assuming(scores_are=kinds):
        assert_allclose(read_scores(scores, kb).values, SCORES, atol=0.005)


def test_scaled_integers_with_nodata_zero_keep_their_zeros(geotiff, kb):
    path = geotiff("a.tif", np.uint16([[(0, 400, 600), (0, 0, 0)]]), nodata=0)
    assert_allclose(read_scores(path, kb).values, [[(0, 0.4, 0.6), (np.nan,) * 3]])


@pytest.mark.parametrize(
    "score", [[0, 0.8, 1, 0], np.uint8([0, 204, 255, 0]), [-30, np.log(4), 30, -20]]
)
def test_one_band_is_the_score_of_the_second_of_two_labels(score):
    values = read_scores(np.array([score]), parse_knowledge("labels: [a, b]")).values
    assert_allclose(values, [[(1, 0), (0.2, 0.8), (0, 1), (1, 0)]], atol=1e-6)


@pytest.mark.parametrize(("values", "void"), [((0, 1, 2), 3), ((1, 2, 3), 0)])
def test_a_channel_for_an_ignored_value_is_left_unspent(make_kb, values, void):
    scores = np.insert(SCORES / 2, void, 0.5, axis=2)
    assert_allclose(read_scores(scores, make_kb(values, (void,))).values, SCORES / 2)
    with pytest.raises(InputError, match="under `ignore`"):
        read_scores(scores, make_kb(values))


def test_the_user_settles_what_a_shape_does_not(kb):
    with assuming(scores_are="stretched"):
        assert_array_equal(read_scores(FIRST, kb, Footprint((50, 20))).values, SCORES)
    with assuming(scores_are="labels-first"):
        assert_array_equal(read_scores(FIRST[:, :3, :3], kb).values, SCORES[:3, :3])


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (("lyr.1", "lyr.2", "lyr.3"), [0, 1, 2]),
        (("class_2", "class_0", "class_1"), [1, 2, 0]),
        (("wall", "skies", "roof"), None),
        (("prob_wall", "prob_sky", "prob_roof"), None),
        (("Walls", "Himmel", "Dach"), None),
        (("wall", "", ""), None),
        (("probWall", "probSky", "probRoof"), None),
        (("X2", "X1", "X0"), None),
        (("X0", "X1", "X2"), [0, 1, 2]),
        (("2.0", "0.0", "1.0"), [1, 2, 0]),
        (("wall", "wall", "sky"), None),
    ],
)
def test_bands_that_nearly_name_the_labels_are_never_taken_by_position(geotiff, kb, names, order):
    with rasterio.open(path := geotiff("a.tif", SCORES), "r+") as file:
        file.descriptions = names
    if order is None:
        with pytest.raises(InputError, match="nearly matches the labels"):
            read_scores(path, kb)
    else:
        assert_array_equal(read_scores(path, kb).values, SCORES[..., order])


@pytest.mark.parametrize("high", [1, 60, 98])
def test_the_scale_of_one_dim_band_is_not_guessed(high):
    score, two = np.uint8([[0, high, 0]]), parse_knowledge("labels: [a, b]")
    with pytest.raises(InputError, match="out-of-100"):
        read_scores(score, two)
    with assuming(scores_are="out-of-100"):
        assert_allclose(read_scores(score, two).values[0, 1, 1], high / 100)


def test_one_band_that_names_the_wrong_label_is_refused(geotiff):
    for name in ("land", "non-water"):
        with rasterio.open(path := geotiff("a.tif", SCORES[..., 0]), "r+") as file:
            file.descriptions = [name]
        with pytest.raises(InputError, match="nearly matches"):
            read_scores(path, parse_knowledge("labels: [land, water]"))


@pytest.mark.parametrize(
    "options",
    [
        {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": ["wall", "roof", "sky"]}}},
        {"imagej": True, "metadata": {"axes": "CYX", "Labels": ["wall", "roof", "sky"]}},
    ],
)
def test_a_microscopes_channel_names_count(tmp_path, kb, options):
    tifffile.imwrite(tmp_path / "a.tif", FIRST[::-1], photometric="minisblack", **options)
    assert_array_equal(read_scores(tmp_path / "a.tif", kb).values, SCORES)
    assert_array_equal(read_image(tmp_path / "a.tif").named(kb.label_names).pixels, SCORES)


def test_an_alpha_band_is_no_score(geotiff, kb):
    path = geotiff("a.tif", np.uint8([[(51, 204, 0, 255), (0, 0, 0, 0)]]))
    assert_allclose(read_scores(path, kb).values, [[(0.2, 0.8, 0), (np.nan,) * 3]])
