"""What a seed can choose, inherit or leave to `learn`."""

from itertools import product

import numpy as np
import pytest
from PIL import Image

from csp_iu.errors import InputError
from csp_iu.evidence.classifiers import CLASSIFIERS
from csp_iu.evidence.trained import read_weights
from csp_iu.learning.selection import evolve
from csp_iu.tasks.evaluate import evaluate
from csp_iu.tasks.learn import learn
from tests.painted_scenes import SEED, landscape

# With no descriptors to choose among, it learns in a fraction of the time.
QUICK_SEED = SEED.replace("copies: 0", "copies: 0, descriptors: [bands]")


def learned(folder, text, image, mask, **options):
    (seed := folder / "seed.yaml").write_text(text)
    return learn(image, mask, seed, folder / "new.yaml", **options).kb


def spectral(bands=6):
    """Only the first two bands tell the labels apart."""
    random = np.random.default_rng(0)
    truth = np.kron(np.arange(9).reshape(3, 3) % 2, np.ones((8, 8), int))
    image = random.normal(0, 1, (24, 24, bands))
    image[..., :2] += 3 * truth[..., None]
    return image, truth, np.where(random.random(truth.shape) < 0.5, truth, 255)


@pytest.mark.parametrize("name", list(CLASSIFIERS))
def test_each_classifier_is_saved_and_used_on_single_pixels_by_default(name, tmp_path):
    image, truth, sparse = spectral()
    kb = learned(tmp_path, "labels: [a, b]\nignore: 255", image, sparse, classifier=name)
    assert kb.segmenter.name == "pixels"
    assert read_weights(tmp_path / "new.npz").stages[0].classifier == name
    assert evaluate(image, truth, kb).accuracy > 0.9


def test_evolution_finds_what_brute_force_does():
    random = np.random.default_rng(0)
    pairs = random.normal(size=(8, 8))

    def fitness(chosen):
        return chosen @ pairs @ chosen

    best = max(map(np.array, product([False, True], repeat=8)), key=fitness)
    assert evolve(fitness, 8, 16, 30, random).tolist() == best.tolist()


def test_selection_drops_noise_and_is_saved_with_the_operators(tmp_path):
    image, truth, sparse = spectral(12)
    text = """
    labels: [a, b]
    ignore: 255
    evidence: {method: classifier, classifier: knn, descriptors: [bands], stages: 1,
      select: true, preprocess: [{ceiling: 2}, {z-axis: 4}]}
    """
    kb = learned(tmp_path, text, image, sparse)
    model = read_weights(tmp_path / "new.npz")
    assert model.preprocess == (("ceiling", 2), ("z-axis", 4))
    assert model.stages[0].columns[:2].tolist() == [0, 1]
    assert len(model.stages[0].columns) < 9
    assert evaluate(image, truth, kb).methods["evidence"].accuracy > 0.93


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("preprocess: [minimun]", "did you mean 'minimum'"),
        ("preprocess: [ceiling]", "needs a number"),
        ("select: {population: 1}", "`population` must be a whole number, from 2 to 1,000"),
        ("classifier: bayes, options: {priors: [1]}", "`priors` has 1 entries where there are 2"),
        ("classifier: bayes, options: {loss: [[0, 1], [1]]}", "`loss` has 1 entries"),
    ],
)
def test_bad_choices_name_their_line(keys, message, tmp_path):
    with pytest.raises(InputError, match=f"seed.yaml:2: .*{message}"):
        learned(
            tmp_path, f"labels: [a, b]\nevidence: {{method: classifier, {keys}}}", *spectral()[:2]
        )


@pytest.mark.parametrize("more", ["", "labels: [grass]", "labels: {stone: {color: '#010203'}}"])
def test_a_seed_may_extend_another_and_be_written_elsewhere(more, tmp_path):
    (tmp_path / "base.yaml").write_text(QUICK_SEED)
    (seed := tmp_path / "seed.yaml").write_text(f"extend: base.yaml\n{more}")
    kb = learn(*landscape(0), seed, tmp_path / "out" / "new.yaml").kb
    assert "extend: ../base.yaml" in kb.path.read_text()
    assert kb.label_names == ["sky", "hedge", "grass", "stone"]
    assert all(label.looks for label in kb.labels)
    assert kb.evidence.options["options"] == {"hidden": 8}
    assert evaluate(*landscape(0), kb).accuracy > 0.9
    again = learn(*landscape(0), kb, tmp_path / "out" / "again" / "new.yaml").kb
    assert again.path.read_text() == kb.path.read_text().replace("../", "../../")
    with pytest.raises(InputError, match="cannot extend itself"):
        learn(*landscape(0), seed, tmp_path / "base.yaml")


def test_undeclared_nodata_is_written_as_ignore(tmp_path):
    (image, mask), text = landscape(0), QUICK_SEED.replace("ignore: [255]\n", "")
    assert learned(tmp_path, text, image, mask).ignore == ()
    mask[:2] = 9
    Image.fromarray(mask).save(path := tmp_path / "mask.png", transparency=9)
    assert learned(tmp_path, text, image, path).ignore == (9,)


def test_many_bands_are_named_as_the_trouble():
    with pytest.raises(InputError, match=r"for RGB or grey photos, but this image has 6 band"):
        evaluate(*spectral()[:2], "outdoor")
