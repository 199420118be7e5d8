"""What a volume cannot do is refused with the cause."""

import numpy as np
import pytest

from csp_iu import InputError, Scene, check, compare, interpret

SHAPE = (5, 6, 7)
KB = {"labels": ["a", "b"]}
HALVES = np.arange(2, dtype=np.uint8).repeat(105).reshape(SHAPE)
COLOURS = np.stack([100 * HALVES] * 3, axis=-1)


@pytest.fixture
def volume():
    return Scene.from_image(COLOURS, HALVES)


def test_a_comparison_is_not_saved(volume, tmp_path):
    with pytest.raises(InputError, match="saving a comparison needs an image of two dimensions"):
        compare(volume, KB).save(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_all_methods_are_those_that_hold(volume):
    scores = np.array([[0.9, 0.1], [0.1, 0.9]])
    results = compare(volume, KB, scores, methods="all").results
    expected = ["plan", "relaxation", "contextual-bayes", "recursive", "dependence-tree", "optimal"]
    assert list(results) == expected
    assert results["optimal"].labels.tolist() == [0, 1]
    with pytest.raises(InputError, match="a window filter needs an image of two dimensions"):
        compare(volume, KB, scores, methods=["plan", "majority"])


@pytest.mark.parametrize(
    "kb",
    [
        {"labels": {"a": {"looks": {"linearity": [0, 0]}}, "b": {}}},
        {**KB, "rules": ["a touches b only if a.linearity == 0"]},
        {**KB, "features": {"gaps": "linearity + 1"}},
    ],
)
def test_a_planar_feature_is_no_misspelling(volume, kb):
    with pytest.raises(
        InputError, match="the feature 'linearity' needs an image of two dimensions"
    ):
        interpret(volume, kb)


@pytest.mark.parametrize("band", [HALVES, HALVES[..., None]])
def test_bands_and_layers(band):
    for scene in (
        Scene.from_bands({"stain": band}, HALVES),
        Scene.from_image(COLOURS, HALVES, layers={"stain": band}),
    ):
        assert scene.regions(KB).feature("stain").tolist() == [0, 1]
    with pytest.raises(InputError, match="band 'stain' is 7x6 pixels, but that of the image is"):
        Scene.from_image(COLOURS, layers={"stain": HALVES[0]})


@pytest.mark.parametrize("shape", [(5, 1, 6), (5, 1, 6, 1), (5, 6, 1, 1), (1, 1, 5)])
def test_no_volume_is_one_voxel_thick(shape):
    thin = np.zeros(shape, np.uint8)
    for attempt in (lambda: check(thin, KB), lambda: Scene.from_image(None, thin)):
        with pytest.raises(InputError, match="one voxel thick"):
            attempt()


@pytest.mark.parametrize("shape", [(1, 5, 6), (1, 1, 5), (1, 5, 3)])
def test_a_first_axis_of_size_one_is_a_batch_of_one_image(shape):
    ids = np.arange(np.prod(shape)).reshape(shape)
    scene = Scene.from_image(np.zeros((*shape, 3), np.uint8), ids)
    assert scene.segments.ids.tolist() == ids[0].tolist()
