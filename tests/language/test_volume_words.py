"""Depth, connectivity and units in volumes, and their refusal on a plane."""

import numpy as np
import pytest

from csp_iu import InputError, check, load_knowledge
from csp_iu.geometry import Grid
from csp_iu.judge import RuleContext, violations
from csp_iu.scene.objects import mask_objects

LABELS = ["a", "b"]


def knowledge(*rules, **more):
    return load_knowledge({"labels": LABELS, "rules": list(rules), **more})


def shape_of(rule, **more):
    return knowledge(rule, **more).rules[0].shape


def details(rule, mask):
    """On voxels that are 3 mm deep, 1 mm high and 0.5 mm wide."""
    graph = mask_objects(mask, 4, geometry=Grid.of(mask.shape, spacing=(3e-3, 1e-3, 5e-4)))
    return [each.detail for each in violations(RuleContext(graph, knowledge(rule)), graph.ids)]


@pytest.mark.parametrize(
    ("plain", "canonical"),
    [
        ("a is never anywhere superior to b", "a never anywhere above b"),
        ("a must be centred inferior to b", "a always centred below b"),
        ("a is always directly anterior to b", "a always directly in front of b"),
        ("a is never mostly posterior to the b", "a never mostly behind b"),
        ("a does not touch the posterior edge", "a never touches back edge"),
        ("a and b are ordered from anterior to posterior", "a or b in order from front to back"),
        ("a or b in order from inferior to superior", "a or b in order from bottom to top"),
        ("each a is at least 5 ml", "every a has volume >= 5 ml"),
        ("each a is larger than 5 cubic millimetres", "every a has volume > 5 mm3"),
        ("every a has volume >= 5 µm³", "every a has area >= 5 um3"),
        ("every a has volume >= 5 voxels", "every a has area >= 5 px"),
        ("a never within 3 µm of b", "a never within 3 um of b"),
    ],
)
def test_wordings(plain, canonical):
    assert shape_of(plain) == shape_of(canonical)


@pytest.mark.parametrize("name", ["front", "back", "behind", "in", "mm", "ml"])
def test_the_words_still_name_labels_and_relations(name):
    for sentence in ("a never touches {}", "a only touches b or {}", "{} always touches a"):
        own = shape_of(sentence.format(name), labels=[*LABELS, name])
        assert own == shape_of(sentence.format("c"), labels=[*LABELS, "c"])
    assert shape_of(f"a never {name} b", relations={name: "touches"}) == shape_of(
        "a never touches b"
    )


def test_a_label_called_back_leaves_the_back_edge():
    assert shape_of("a never touches back edge", labels=["a", "back"]).side == "back"


BLOCK = np.zeros((4, 5, 6), np.uint8)
BLOCK[:2, 1:3, 1:4] = 1


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("b never directly in front of a", ["b meets a along 3 mm2"]),
        ("b never directly behind a", []),
        ("b never touches front edge", ["b meets the edge along 3 mm2"]),
        ("b never touches back edge", []),
        ("b or a in order from front to back", []),
        ("every b has volume >= 13 voxels", ["an object of 12 voxels"]),
        ("every b has volume >= 0.018 ml", []),
        ("every b has volume > 18 mm3", ["an object of 18 mm3"]),
        ("every b has width >= 0.2 cm", ["an object of 12 voxels has width 0.15 cm"]),
        ("every b has perimeter <= 47 mm2", ["an object of 12 voxels has perimeter 48 mm2"]),
    ],
)
def test_violations_in_a_volume(rule, expected):
    assert details(rule, BLOCK) == expected


@pytest.mark.parametrize(
    "rule",
    ["every b has area >= 5 mm2", "b covers <= 1 ha", "every b has area > 5 mm2 or width > 2 mm"],
)
def test_a_volume_refuses_areas(rule):
    with pytest.raises(InputError, match="which is an area, and the objects of a volume have"):
        details(rule, BLOCK)


@pytest.mark.parametrize("mask", [BLOCK[0], BLOCK[3]])
@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("b never directly behind a", "says 'behind', which needs a volume"),
        ("b always anywhere in front of a", "says 'in front of', which needs a volume"),
        ("b always centred behind a", "says 'behind', which needs a volume"),
        ("b never touches front edge", "says 'front', which needs a volume"),
        ("b always touches a or back edge", "says 'back', which needs a volume"),
        ("a or b in order from front to back", "says 'front', which needs a volume"),
        ("every b has volume >= 1 ml", "is in ml, which is a volume"),
        ("every b has volume >= 1 ml or width > 2 mm", "is in ml, which is a volume"),
    ],
)
def test_a_plane_refuses_depth_and_volumes(rule, cause, mask):
    with pytest.raises(InputError, match=f"the rule '{rule}' {cause}"):
        check(mask, knowledge(rule))


@pytest.mark.parametrize(("connectivity", "pieces"), [(4, 2), (6, 2), (8, 1), (26, 1)])
def test_connectivity(connectivity, pieces):
    mask = np.zeros((5, 5, 5), np.uint8)
    mask[0, 0, 0] = mask[1, 1, 1] = 1
    assert not check(mask, knowledge(f"exactly {pieces} b", connectivity=connectivity)).violations
