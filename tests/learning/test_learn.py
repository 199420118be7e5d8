import sys

import numpy as np
import pytest
from PIL import Image

import csp_iu
from csp_iu.errors import InputError, MissingExtraError
from csp_iu.evidence.descriptors.canvas import load_backbone
from csp_iu.tasks.evaluate import evaluate
from csp_iu.tasks.learn import learn
from tests.painted_scenes import SEED, landscape, save_landscapes


@pytest.fixture
def seed(tmp_path):
    (path := tmp_path / "seed.yaml").write_text(SEED)
    return path


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    (folder / "seed.yaml").write_text(SEED)
    return learn(*save_landscapes(folder, range(30)), folder / "seed.yaml", folder / "new.yaml")


def test_new_images_are_labelled_well(learned):
    images, masks = zip(*map(landscape, range(100, 104)), strict=True)
    evaluation = evaluate(images, masks, learned.kb)
    assert evaluation.accuracy > 0.97
    assert evaluation.methods["optimal"].statuses == {"optimal": 4}


def test_rules_are_written_with_their_support_and_hold_in_the_masks(learned):
    text = learned.kb.path.read_text()
    assert "never touches stone" not in text
    assert "- stone never touches edge # learned: 30 of 30 images" in text
    assert "- stone always inside grass # learned: 30 of 30 images" in text
    assert all(csp_iu.check(landscape(n)[1], learned.kb).passed for n in range(3))


def test_the_result_is_consistent(learned, run_cli):
    run = run_cli("verify", learned.kb.path, "--json")
    assert run.records[0]["status"] == "consistent"


def test_a_large_copy_gets_the_same_labels(learned):
    image, mask = landscape(200)
    large = image.repeat(9, axis=0).repeat(9, axis=1)
    result = csp_iu.interpret(csp_iu.Scene.from_image(large), learned.kb)
    assert (result.label_map[4::9, 4::9] == mask).mean() > 0.9


def test_learning_again_replaces_what_was_learned_and_repeats_exactly(learned, tmp_path):
    folder = learned.kb.path.parent
    again = learn(folder / "images", folder / "masks", learned.kb, tmp_path / "new.yaml")
    assert [path.read_bytes() for path in again.files] == [p.read_bytes() for p in learned.files]


def test_the_number_of_cores_changes_nothing(seed, tmp_path, monkeypatch):
    seed.write_text(SEED.replace("stages: 1, copies: 0", "copies: 1"))
    images, masks = zip(*map(landscape, range(4)), strict=True)
    weights = set()
    for count in (1, 3):
        monkeypatch.setattr("csp_iu.cores.usable_cores", lambda count=count: count)
        weights.add(learn(images, masks, seed, tmp_path / f"{count}.yaml").weights)
    assert len(weights) == 1


def test_saving_keeps_all_that_was_learned(learned, tmp_path):
    home = learned.kb.path.parent
    written = [path.read_bytes() for path in learned.files]
    for folder in (tmp_path, home):
        assert [path.read_bytes() for path in learned.save(folder)] == written
        kb = csp_iu.load_knowledge(folder / "new.yaml")
        assert "stone always inside grass" in [rule.source.text for rule in kb.rules]
        assert all(label.looks for label in kb.labels)


@pytest.mark.parametrize("form", ["dict", "text", "added"])
def test_a_seed_need_not_be_a_file(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (base := tmp_path / "seeds" / "base.yaml").parent.mkdir()
    base.write_text(SEED.partition("evidence")[0] + "evidence: ranges")
    rule = "at most 9 stone"
    seed = {
        "dict": {"extend": "seeds/base.yaml", "rules": [rule]},
        "text": csp_iu.parse_knowledge(f"extend: base.yaml\nrules: [{rule}]", "seeds/own.yaml"),
        "added": csp_iu.add_rules(base, rule),
    }[form]
    learn(*landscape(0), seed, "out/new.yaml")
    kb = csp_iu.load_knowledge("out/new.yaml")
    assert [each.source.text for each in kb.rules if each.is_hard] == [rule]
    assert all(label.looks for label in kb.labels)


def test_learning_drops_no_inherited_rule(seed):
    seed.write_text(SEED + "\nrules: [{rule: at most 9 stone, name: few}]")
    kb = csp_iu.add_rules({"extend": str(seed)}, {"rule": "at most 8 sky", "name": "few"})
    with pytest.raises(InputError, match="the name of an inherited one"):
        learn(*landscape(0), kb, seed.with_name("new.yaml"))


def test_a_sparse_mask_of_many_bands(tmp_path):
    random = np.random.default_rng(0)
    truth = np.kron(random.integers(3, size=(3, 3)), np.ones((8, 8), int))
    image = random.normal(30_000, 900, (3, 12))[truth] + random.normal(0, 900, (24, 24, 12))
    sparse = np.where(random.random(truth.shape) < 0.3, truth, 255)
    (seed := tmp_path / "seed.yaml").write_text("labels: [a, b, c]\nignore: 255\nsegmenter: pixels")
    kb = learn(image.astype(np.uint16), sparse, seed, tmp_path / "new.yaml").kb
    assert not kb.rules
    assert evaluate(image.astype(np.uint16), truth, kb).accuracy > 0.95
    with pytest.raises(InputError, match=r"has 5 band\(s\), but `bands` names 12"):
        evaluate(image[..., :5], truth, kb)


def test_ranges_can_be_the_evidence(tmp_path):
    (seed := tmp_path / "seed.yaml").write_text(SEED.partition("evidence")[0] + "evidence: ranges")
    folders = save_landscapes(tmp_path, range(3))
    learned = learn(*folders, seed, tmp_path / "new.yaml")
    assert [path.name for path in learned.files] == ["new.yaml"]
    spans = {span.feature: span for span in learned.kb.labels[0].looks[0].ranges}
    assert 208 <= spans["hue"].low < spans["hue"].high <= 217
    assert not any(span.veto for span in spans.values())
    assert evaluate(*folders, learned.kb).accuracy > 0.9


def test_the_commands(run_cli, seed, tmp_path):
    folders = save_landscapes(tmp_path, range(4))
    run = run_cli("learn", *folders, "-k", seed, "-o", "out/new.yaml")
    assert run.status == 0
    assert "4 images: 0 rules" in run.out
    (record,) = run_cli("evaluate", *folders, "-k", "out/new.yaml", "--json").records
    assert record["accuracy"] == record["methods"][-1]["accuracy"] > 0.95
    assert record["broken_rules"] == []
    assert np.sum(record["confusion"]) == 4 * 36 * 48
    assert "with smoothing" in run_cli("evaluate", *folders, "-k", "out/new.yaml").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "seed.yaml"], "would replace an input"),
        (["-o", "images"], "ends in .yaml"),
        (["-o", "seed.yaml/new.yaml"], "not a writable folder"),
        (["-o", "new.yaml", "--classifier", "mpl"], "unknown classifier 'mpl'"),
    ],
)
def test_bad_arguments_write_nothing(run_cli, seed, tmp_path, arguments, message):
    run = run_cli("learn", *save_landscapes(tmp_path, [0]), "-k", seed, *arguments)
    assert run.status == 2
    assert message in run.err
    assert seed.read_text() == SEED
    assert not list(tmp_path.glob("new*"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hidden: 8", "hiden: 8", "did you mean 'hidden'"),
        ("hidden: 8", "hidden: 0", "`hidden` must be a whole number, from 1 to 4,096"),
        ("stages", "stage", "did you mean 'stages'"),
        ("stages: 1", "descriptors: [textur]", "did you mean 'texture'"),
    ],
)
def test_bad_options_name_their_line(seed, old, new, message):
    seed.write_text(SEED.replace(old, new))
    with pytest.raises(InputError, match=f"seed.yaml:4: .*{message}"):
        learn(*landscape(0), seed, seed.with_name("new.yaml"))


def test_bad_examples(seed, tmp_path):
    (image, mask), output = landscape(0), tmp_path / "new.yaml"
    with pytest.raises(InputError, match="two labels or more, and the masks show 0"):
        learn(image, np.full_like(mask, 255), seed, output)
    with pytest.raises(InputError, match="shape"):
        learn(image, mask[1:], seed, output)
    with pytest.raises(InputError, match="all examples need the bands of the first"):
        learn([image, np.dstack([image, image])], [mask, mask], seed, output)
    images, masks = save_landscapes(tmp_path, [0])
    Image.fromarray(image).save(images / "lonely.png")
    with pytest.raises(InputError, match=r"lonely\.png"):
        learn(images, masks, seed, output)


def test_a_failure_leaves_no_folder(seed, tmp_path):
    image, mask = landscape(0)
    with pytest.raises(InputError, match="two labels or more"):
        learn(image, mask * 0, seed, tmp_path / "new" / "deep" / "new.yaml")
    assert not (tmp_path / "new").exists()


def test_a_backbone_names_its_extra(seed, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    load_backbone.cache_clear()
    with pytest.raises(MissingExtraError, match="neural"):
        learn(*landscape(0), seed, seed.with_name("new.yaml"), backbone="facebook/dinov2-small")


def test_a_backbone_from_a_folder(seed, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    network = transformers.Dinov2Model(config)
    network.save_pretrained(tmp_path / "tiny")
    folders = save_landscapes(tmp_path, range(4))
    with_it = learn(*folders, seed, tmp_path / "a.yaml", backbone=str(tmp_path / "tiny"))
    without = learn(*folders, seed, tmp_path / "b.yaml")
    widths = [each.lessons.model.stages[0].scaling.shape[1] for each in (with_it, without)]
    assert widths[0] == widths[1] + 8
    assert evaluate(*folders, with_it.kb).accuracy > 0.95

    config.save_pretrained(tmp_path / "pickled")
    torch.save(network.state_dict(), tmp_path / "pickled" / "pytorch_model.bin")
    with pytest.raises(InputError, match="cannot load the backbone"):
        load_backbone(str(tmp_path / "pickled"))


def quickly(seed, output, number=0):
    image, mask = landscape(number)
    return learn([image], [mask], seed, output, classifier="euclidean")


def test_learning_again_loses_nothing_and_fools_no_copy(seed, tmp_path):
    first = quickly(seed, tmp_path / "new.yaml")
    weights = (tmp_path / "new.npz").read_bytes()
    (copy := tmp_path / "copy.yaml").write_text(first.kb.path.read_text())
    quickly(seed, tmp_path / "new.yaml", number=1)
    assert [path.read_bytes() for path in tmp_path.glob("csp-iu-earlier/*/new.npz")] == [weights]
    with pytest.raises(InputError, match="not the weights"):
        csp_iu.verify(copy)


def test_a_users_own_archive_is_not_replaced_by_weights(seed, tmp_path):
    np.savez(tmp_path / "new.npz", mine=[1])
    with pytest.raises(InputError, match="would replace"):
        quickly(seed, tmp_path / "new.yaml")
    assert list(np.load(tmp_path / "new.npz")) == ["mine"]


def test_own_rules_that_cannot_hold_are_refused_and_ones_that_masks_break_are_named(
    seed, tmp_path, caplog
):
    (child := tmp_path / "child.yaml").write_text(
        "extend: seed.yaml\nrules: [at least 2 stone, at most 1 stone]"
    )
    with pytest.raises(InputError, match="csp-iu verify"):
        quickly(child, tmp_path / "new.yaml")
    child.write_text("extend: seed.yaml\nrules: [stone never touches grass]")
    quickly(child, tmp_path / "new.yaml")
    assert "1 of 1 masks break your rule stone never touches grass" in caplog.text
