"""Never rebuild the models in saved/: every release must read them alike."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import csp_iu
from csp_iu.errors import InputError
from csp_iu.evidence import gather
from csp_iu.language import load_knowledge
from csp_iu.scene import Raster, RegionGraph
from csp_iu.scene.region_features import Features

SAVED = Path(__file__).parent / "saved"
LABELS = "sky, hedge, grass, stone"


def graph_of(bands, zoom=1):
    """Stripes and ramps, with no random numbers, cut into blocks."""
    y, x, band = np.indices((36 * zoom, 48 * zoom, bands))
    pixels = (3 * y * (band + 1) + x * x // 7 + 40 * ((x + 2 * y) // 5 % 2) + 60 * band) % 256
    raster = Raster.from_array(pixels.astype(np.uint8))
    return RegionGraph.from_segments((y // (12 * zoom) * 9 + x // (13 * zoom))[..., 0], raster)


def support(folder, weights, graph, labels=LABELS):
    path = folder / "kb.yaml"
    path.write_text(f"labels: [{labels}]\nevidence: {{method: classifier, weights: '{weights}'}}")
    kb = load_knowledge(path)
    return gather(Features(graph, kb.features), kb).support


@pytest.mark.parametrize(
    ("name", "bands", "zoom"),
    [("photo", 3, 1), ("photo", 3, 3), ("bands", 5, 1), ("format2", 5, 1)],
)
def test_a_saved_model_means_what_it_did(tmp_path, name, bands, zoom):
    expected = json.loads((SAVED / "expected.json").read_text())[f"{name} x{zoom}"]
    found = support(tmp_path, SAVED / f"{name}.npz", graph_of(bands, zoom))
    assert np.allclose(found, expected, atol=2e-3)


def test_what_the_first_release_learned_gives_the_labels_that_it_gave():
    scene = csp_iu.Scene.from_image(SAVED / "released.png")
    labels = csp_iu.interpret(scene, SAVED / "released.yaml").label_map
    assert np.array_equal(labels, Image.open(SAVED / "released.labels.png"))


def test_labels_may_be_reordered_but_not_changed(tmp_path):
    arguments = tmp_path, SAVED / "photo.npz", graph_of(3)
    assert (support(*arguments, "stone, grass, hedge, sky") == support(*arguments)[:, ::-1]).all()
    with pytest.raises(InputError, match=f"for the labels {LABELS}, but .* has sky, sea"):
        support(*arguments, "sky, sea")


def test_the_bands_must_match_but_grey_serves_as_a_photo(tmp_path):
    assert np.allclose(support(tmp_path, SAVED / "photo.npz", graph_of(1)).sum(axis=1), 1)
    with pytest.raises(InputError, match="RGB or grey photos, but this image has 5"):
        support(tmp_path, SAVED / "photo.npz", graph_of(5))
    with pytest.raises(InputError, match=r"for 5 band\(s\), but this image has 3"):
        support(tmp_path, SAVED / "bands.npz", graph_of(3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": np.array('{"format": 3}')}, "format 3; upgrade"),
        ({"header": np.array("[]")}, "damaged"),
        ({"texture_axes": np.array([print], object)}, "damaged"),
        ({"texture_axes": np.zeros((3, 3))}, "damaged"),
        ({"stage0.scaling": np.ones((2, 3))}, "damaged"),
        ({"stage1.member0.layer1": np.ones((2, 3))}, "damaged"),
        ({"stage0.member0.layer0": np.array([np.nan])}, "damaged"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, change, message):
    with np.load(SAVED / "photo.npz") as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, **change})
    with pytest.raises(InputError, match=message):
        support(tmp_path, "bad.npz", graph_of(3))


def test_a_missing_or_cut_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"cut\.npz: cannot read the weights"):
        support(tmp_path, "cut.npz", graph_of(3))
    (tmp_path / "cut.npz").write_bytes((SAVED / "photo.npz").read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        support(tmp_path, "cut.npz", graph_of(3))
