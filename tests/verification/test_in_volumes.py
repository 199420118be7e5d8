"""Knowledge bases that are meant for volumes get proofs and witnesses in three dimensions."""

import numpy as np
import pytest

from csp_iu import check, load_knowledge, verify
from csp_iu.budget import Budget
from csp_iu.language import parse_knowledge
from csp_iu.verification.proofs.prover import Prover
from tests import naive_judge as naive
from tests.random_rules import (
    FORMS,
    Wording,
    connected_regions,
    random_knowledge,
)

SPANS = [
    f"{label} always touches {side} edge"
    for label, side in [("a", "top"), ("a", "bottom"), ("b", "left"), ("b", "right")]
]
CROSSING = [*SPANS, "at least 1 a", "at least 1 b"]


def knowledge(rules, labels=("a", "b", "c"), **more):
    return {"labels": list(labels), "rules": rules, **more}


def dimensions(result):
    return {witness.cells.ndim for witness in result.witnesses.values()}


def test_objects_pass_each_other_only_in_a_volume():
    (error, *_) = verify(knowledge(CROSSING)).findings
    assert (error.severity, error.dimensions) == ("error", 2)
    result = verify(knowledge(CROSSING, connectivity=6))
    assert (result.status, dimensions(result)) == ("consistent", {3})


@pytest.mark.parametrize(
    "rules",
    [
        ["a always directly in front of b", "b never touches back edge"],
        ["a often directly behind b"],
        ["a or b or c in order from back to front", "exactly 1 a", "exactly 1 b", "exactly 1 c"],
        ["every a has volume between 800 ml and 2500 ml", "a always inside b"],
        ["exactly 5 a", "every a has volume >= 30 um3", "a never touches edge"],
        ["every a has volume >= 2 ml and depth > 2 * width", "a always touches b"],
        ["every a has holes >= 1 and volume <= 1 ml", "every a has perimeter >= 20 mm2"],
        ["at least 1 a with intensity < -500", "every object has volume >= 1 mm3"],
    ],
)
def test_witnesses_are_volumes_that_pass_check(rules, tmp_path):
    result = verify(knowledge(rules))
    assert (result.status, dimensions(result)) == ("consistent", {3})
    result.save(tmp_path)
    for number, witness in enumerate(result.scenes, 1):
        stem = tmp_path / f"knowledge.witness-{number}"
        image = f"{stem}.image.nii" if witness.needs_image else None
        assert check(f"{stem}.labels.nii.gz", knowledge(rules), image=image).passed


def test_slices_are_drawn_side_by_side(run_cli, tmp_path):
    path = tmp_path / "kb.yaml"
    path.write_text("labels: [a, b]\nrules: [a always directly behind b, a covers >= 1 ml]")
    assert "b | a " in run_cli("verify", path).out


def test_a_diagonal_rod_is_longer_than_any_in_a_plane():
    rules = ["at least 1 a", "every a has length >= 5 px and area <= 3"]
    kb = load_knowledge(knowledge(rules, connectivity=8))
    assert check(np.einsum("ij,jk->ijk", *[np.eye(3, dtype=int)] * 2)[..., None] ^ 1, kb).passed
    assert Prover(kb, ndim=2).refutes(kb.rules, None, False, Budget(None))
    assert not Prover(kb, ndim=3).refutes(kb.rules, None, False, Budget(None))


def test_depth_is_an_extent_in_a_volume_and_otherwise_any_attribute():
    rules = ["at least 1 a", "every a has depth < 0"]
    assert verify(knowledge(rules, connectivity=6)).status == "inconsistent"
    assert verify(knowledge(rules)).status == "consistent"


def test_a_scan_has_intensities_that_no_photo_has():
    labels = {"air": {"looks": {"intensity": [-1100, -500]}}, "body": {}}
    (error,) = verify({"labels": labels}).findings
    assert (error.severity, error.dimensions) == ("error", 2)
    assert verify({"labels": labels, "connectivity": 6}).findings == ()


def test_the_naive_judge_passes_each_witness():
    assert sum(map(judged_witnesses, range(8))) >= 8


def judged_witnesses(seed):
    rng = np.random.default_rng(seed)
    connectivity = int(rng.choice([6, 26]))
    forms = rng.choice([form for form in FORMS if "only if" not in form], 3).tolist()
    rules = random_knowledge(rng, forms, 0, connectivity, Wording(ndim=3))
    scenes = verify(parse_knowledge(rules.text), 2).scenes
    for witness in scenes:
        mask = witness.mask.swapaxes(0, 1)  # The naive judge has depth first.
        regions = connected_regions(mask, 4 if connectivity == 6 else 8)
        labels = np.zeros((1, regions.max() + 1), int)
        labels[0, regions] = mask
        assert rules.costs(naive.Picture(regions, connectivity), labels) == 0, rules.text
    return len(scenes)
