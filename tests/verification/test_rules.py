import itertools
from dataclasses import replace

import numpy as np
import pytest

from csp_iu.budget import Budget
from csp_iu.errors import InputError
from csp_iu.geometry import Grid
from csp_iu.judge import RuleContext, violations
from csp_iu.language import load_knowledge, parse_knowledge
from csp_iu.scene import RegionGraph
from csp_iu.tasks.verify import verify
from csp_iu.verification.proofs.implication import implied_rules
from csp_iu.verification.proofs.prover import Prover
from tests.naive_judge import Picture
from tests.random_rules import (
    FORMS,
    HEADER,
    random_matrix,
    random_regions,
    random_sentence,
)

SENTENCES = [form for form in FORMS if not form.endswith("matrix")]


def knowledge(rules, more=""):
    return parse_knowledge(f"{HEADER}{more}\nrules: {list(rules)}")


def alike(rules):
    """The same knowledge base, with one look for all its labels."""
    kb, looks = knowledge(rules), load_knowledge({"labels": {"a": {"looks": {"red": [0, 255]}}}})
    labels = tuple(replace(label, looks=looks.labels[0].looks) for label in kb.labels)
    return replace(kb, labels=labels)


def errors(result):
    return [each for each in result.findings if each.severity == "error"]


def is_obeyed(kb, mask, georeference=None):
    graph = RegionGraph.from_segments(mask, None, mask >= 0, Grid.of(mask.shape, georeference))
    return not violations(RuleContext(graph, kb), graph.ids.astype(np.int64))


def random_scene(rng, ignored):
    """Regions and their labels. Some regions are nested, and some share a label and touch."""
    ids = rng.integers(0, rng.integers(1, 6), rng.integers(1, 4, 2))
    if ignored:
        ids[1:][rng.random(ids[1:].shape) < 0.3] = -1
    for _ in range(rng.integers(3)):
        ids = np.pad(ids, rng.binomial(1, 0.8, (2, 2)), constant_values=rng.integers(-ignored, 5))
    graph = RegionGraph.from_segments(ids, valid=ids >= 0)
    return graph.region_map, rng.integers(0, 3, 5)[graph.ids]


def true_sentences(rng, regions, labels, connectivity, tries):
    picture = Picture(regions, connectivity)
    drawn = (random_sentence(rng, str(rng.choice(SENTENCES))) for _ in range(tries))
    return list(dict.fromkeys(each.text for each in drawn if each.holds(picture, labels)))


@pytest.mark.parametrize("seed", range(60))
def test_rules_that_a_real_labelling_obeys_are_never_refuted(seed):
    rng, ignored, connectivity = np.random.default_rng(seed), seed % 2, (4, 8)[seed % 3 == 0]
    regions, labels = random_scene(rng, ignored)
    rules = true_sentences(rng, regions, labels, connectivity, 250)
    entry = random_matrix(rng, distant=True, hard=True)
    matrix = [f"{{{entry.text}}}"] if entry.holds(Picture(regions, connectivity), labels) else []
    kb = knowledge(rules, f"connectivity: {connectivity}\ncompatibility: [{','.join(matrix)}]")
    prover = Prover(kb)
    for label in set(labels.tolist()):
        assert not prover.refutes(kb.rules, label, bool(ignored), Budget()), (regions, labels)


@pytest.mark.parametrize("seed", range(30))
def test_in_three_dimensions_nothing_that_a_volume_obeys_is_refuted(seed):
    rng, connectivity = np.random.default_rng(seed), (4, 8)[seed % 3 == 0]
    regions = random_regions(rng, most=8, least=2, ndim=3)
    labels = rng.integers(0, 3, regions.max() + 1)
    rules = true_sentences(rng, regions, labels, connectivity, 250)
    kb = knowledge(rules, f"connectivity: {connectivity}")
    prover = Prover(kb, ndim=3)
    for label in set(labels.tolist()):
        assert not prover.refutes(kb.rules, label, regions.min() < 0, Budget()), (regions, labels)


SPANS = {"a1": ("top", "bottom"), "b1": ("left", "right")}
CROSSING = [f"{name} always touches {side} edge" for name in SPANS for side in SPANS[name]]
APART = [f"a1 never anywhere {way} b1" for way in ("above", "below", "left of", "right of")]


@pytest.mark.parametrize(
    ("rules", "connectivity", "volume"),
    [
        (CROSSING, 4, [[[0, 2], [0, 2]], [[1, 1], [2, 2]]]),
        (APART, 4, [[[0]], [[1]]]),
        (
            ["a1 always touches b1", "a1 never within 1.5 px of b1"],
            8,
            [[[0, 2], [2, 2]], [[2, 2], [2, 1]]],
        ),
    ],
    ids=["objects cross", "pixels share a row and a column", "corners are further"],
)
def test_what_only_a_volume_can_obey(rules, connectivity, volume):
    kb = knowledge([*rules, "at least 1 a1", "at least 1 b1"], f"connectivity: {connectivity}")
    assert is_obeyed(kb, np.array(volume))
    assert Prover(kb, ndim=2).refutes(kb.rules, None, False, Budget())
    assert not Prover(kb, ndim=3).refutes(kb.rules, None, False, Budget())


OFF_FOUR_EDGES = [f"a1 never touches {side} edge" for side in ("top", "bottom", "left", "right")]
BOTH = ["at least 1 a1", "at least 1 b1"]


@pytest.mark.parametrize(
    ("rules", "dimensions"),
    [
        ([*CROSSING, *BOTH], 2),
        (["a1 always touches edge", *OFF_FOUR_EDGES, *BOTH], 2),
        (["a1 always touches edge", "a1 never touches edge", *BOTH], None),
    ],
)
def test_a_contradiction_says_when_it_is_only_planar(rules, dimensions):
    (error,) = (
        each for each in verify(knowledge(rules)).to_dict()["findings"] if each["kind"] != "implied"
    )
    assert error["dimensions"] == dimensions
    lead = "in two dimensions, " if dimensions else ""
    assert error["message"].startswith(f"{lead}no scene can obey")


@pytest.mark.parametrize(("pixels", "dimensions"), [(1.5, 2), (2, None)])
def test_conditions_clash_in_a_volume_only_if_its_corners_are_near_enough(pixels, dimensions):
    rules = [
        "a1 always touches b1",
        "a1 touches b1 only if a.area > 5",
        f"a1 within {pixels} px of b1 only if a.area < 5",
    ]
    (error,) = errors(verify(knowledge(rules, "connectivity: 8")))
    assert (error.kind, error.dimensions) == ("absent label", dimensions)


@pytest.mark.parametrize(
    ("rules", "dimensions"),
    [
        ([*OFF_FOUR_EDGES, "a1 never touches edge"], 2),
        (["a1 never touches edge", "a1 never touches top edge"], None),
        (["a1 never within 1.5 px of b1", "a1 never touches b1"], 2),
        (["a1 never within 2 px of b1", "a1 never touches b1"], None),
        (["a1 always touches b1", "a1 always within 1.5 px of b1"], 2),
    ],
)
def test_an_implication_says_when_it_is_only_planar(rules, dimensions):
    (finding,) = implied_rules(knowledge(rules, "connectivity: 8"), Budget())
    assert (finding.rules[0].text, finding.dimensions) == (rules[-1], dimensions)


@pytest.mark.parametrize(("ndim", "least"), [(2, 4), (3, 6)])
def test_a_container_has_a_pixel_at_both_ends_of_each_axis(ndim, least):
    for most in (least - 1, least):
        kb = knowledge(["a1 always contains b1", f"every a1 has area <= {most}"])
        assert Prover(kb, ndim).refutes(kb.rules, 0, False, Budget()) == (most < least)


@pytest.mark.parametrize("seed", range(8))
def test_knowledge_built_from_a_labelling_has_no_error_but_on_absent_labels(seed):
    rng, ignored = np.random.default_rng(seed), seed % 2
    regions, labels = random_scene(rng, ignored)
    kb = knowledge(true_sentences(rng, regions, labels, 4, 15), "ignore: [255]" * ignored)
    for error in errors(verify(kb, time_limit=1)):
        assert error.kind == "absent label"
        assert kb.label_index(*error.labels) not in labels


CONTRADICTIONS = [
    ["b1 or c1 covers <= 0%", "every a1 has area <= 75%"],
    ["at least 2 a1", "at most 1 a1"],
    ["only a1 touches top edge", "only b1 touches left edge"],
    ["at least 1 a1", "a1 always touches b1", "b1 never touches a1"],
    ["at least 1 a1", "a1 always mostly above b1", "b1 never anywhere below a1"],
    ["at least 1 a1", "at least 1 b1", "a1 never touches b1 or c1"],
    ["at least 1 a1", "a1 never touches top edge", "b1 or c1 never directly above a1"],
    ["a1 covers >= 60%", "b1 covers >= 40.5%"],
    ["at least 3 a1", "every a1 has area >= 34%"],
    ["at least 1 a1", "every a1 has area >= 5000", "every ab has area <= 4999"],
    ["at least 1 a1", "a1 always contains b1", "b1 always contains a1"],
    [
        "at least 1 a1",
        "every a1 has border with b1 >= 60%",
        "every a1 has border with c1 >= 50%",
    ],
    ["at least 1 a1", "a1 always inside b1", "a1 never inside b1", "a1 never touches edge"],
    ["a1 covers >= 2 ha", "ab covers <= 19999 m2"],
    ["at least 1 a1", "a1 always touches b1", "b1 never within 3 px of a1"],
    ["at least 1 b1", "a1 covers >= 100%"],
    ["at least 1 a1", "a1 always contains b1", "b1 never inside a1"],
    ["at least 1 a1", "a1 always contains b1", "b1 always touches edge"],
    ["at least 1 a1", "a1 always contains b1", "b1 always contains c1"],
    ["at least 1 a1", "a1 always contains b1", "every b1 has border with c1 >= 1%"],
    ["at least 1 a1", "a1 always contains b1", "every a1 has area <= 3"],
]


@pytest.mark.parametrize("planted", CONTRADICTIONS, ids=lambda rules: rules[-1])
def test_a_planted_contradiction_is_reported_as_a_minimal_set(planted):
    rng = np.random.default_rng(CONTRADICTIONS.index(planted))
    regions = np.arange(9).reshape(3, 3)
    others = true_sentences(rng, regions, rng.integers(0, 3, 9), 4, 12)
    kb = knowledge(rng.permutation(list(dict.fromkeys(planted + others))).tolist())
    result = verify(kb)
    [error] = errors(result)
    assert (result.status, result.witnesses) == ("inconsistent", {})
    assert error.message.endswith("without any one, a scene exists")
    core = replace(kb, rules=tuple(rule for rule in kb.rules if rule.source in error.rules))
    if "ha" not in planted[0]:
        for cells in itertools.product(range(3), repeat=4):
            assert not is_obeyed(core, np.reshape(cells, (2, 2)))


@pytest.mark.parametrize("planted", CONTRADICTIONS, ids=lambda rules: rules[-1])
def test_each_contradiction_is_named_whole(planted):
    [error] = errors(verify(knowledge(planted)))
    assert [source.text for source in error.rules] == planted
    assert error.message.endswith("without any one, a scene exists")


@pytest.mark.parametrize(
    "rules",
    [
        ["every object has area >= 250000", "a1 always inside b1", "a1 never touches edge"],
        ["every a1 has area >= 37", "every a1 has area <= 37"],
        ["a1 covers <= 0.5%", "b1 covers >= 90%"],
        ["every a1 has area >= 3 ha", "at least 1 a1", "b1 never within 100 m of a1"],
        ["a1 never touches a1", "every a1 has area >= 50", "a1 always contains b1"],
        ["at least 12 a1"],
        ["at least 1 a1", "at least 1 b1", "a1 never within 30 px of b1"],
        ["a1 always directly above b1", "b1 always directly above a1"],
        ["a1 always touches b1", "a1 touches b1 only if a.red > b.red"],
        ["a1 always inside b1", "b1 always inside a1"],
        ["a1 covers >= 37%", "a1 covers <= 37%"],
        ["exactly 7 a1", "exactly 2 b1", "exactly 1 c1"],
        ["at least 5 b1", "at least 5 a1", "a1 always contains c1"],
        ["every a1 has area >= 2 ha", "every b1 has area <= 100 m2", "a1 always contains b1"],
        ["at least 3 a1", "every a1 has area >= 33%"],
        ["a1 always within 10 px of b1", "a1 never within 9 px of b1"],
        ["a1 always contains b1", "b1 never inside c1", "ab always touches edge"],
    ],
    ids=lambda rules: rules[0],
)
def test_awkward_rules_have_a_witness_for_each_label(rules):
    kb = knowledge(rules)
    result = verify(kb)
    assert result.status == "consistent"
    assert list(result.witnesses) == kb.label_names
    for label, witness in enumerate(result.witnesses.values()):
        assert label in witness.mask
        assert witness.needs_image or is_obeyed(kb, witness.mask, witness.layout.georeference)


def test_objects_can_cross_only_at_a_corner():
    rules = [*CROSSING, "at least 1 a1", "at least 1 b1"]
    [error] = errors(verify(knowledge(rules)))
    assert [source.text for source in error.rules] == rules
    assert verify(knowledge(rules, "connectivity: 8")).status == "consistent"


BRIGHTER = "b directly below a only if b.intensity >= a.intensity"


@pytest.mark.parametrize(
    ("looks", "rules", "at_fault"),
    [
        ("{red: [0, 9], bottom: [0, 0.9]}", ["a always touches bottom edge"], ["bottom: [0, 0.9]"]),
        ("{y: [0, 0.3]}", ["a always touches bottom edge"], None),
        ("[{bottom: [0, 0.9]}, {red: [0, 9]}]", ["a always touches bottom edge"], None),
        ("{top: [0, 0]}", ["a never touches edge"], ["top: [0, 0]"]),
        ("{area: [100, 200]}", ["every a has area <= 99"], ["area: [100, 200]"]),
        ("{area: [100, 200]}", ["every a has area <= 100"], None),
        ("{area: [1, 5]}", ["every a has area >= 50"], None),
        ("{intensity: [0, 50]}", ["a always directly above b", BRIGHTER], ["intensity: [0, 50]"]),
        ("{intensity: [200, 255]}", ["a always directly above b", BRIGHTER], None),
        ("{}", ["a always touches b", "a touches b only if a.intensity > 255"], []),
        (
            "{}",
            [
                "a always directly above b",
                BRIGHTER,
                "a touches b only if a.intensity < b.intensity",
            ],
            [],
        ),
    ],
)
def test_looks_and_conditions_against_rules(looks, rules, at_fault):
    labels = f"a: {{looks: {looks}}}" if looks != "{}" else "a: {}"
    text = f"labels: {{{labels}, b: {{looks: {{intensity: [51, 255]}}}}}}\nrules: {rules}"
    result = verify(parse_knowledge(text))
    if at_fault is None:
        assert result.status == "consistent"
    else:
        [error] = errors(result)
        assert error.labels == ("a",)
        assert {each.text for each in error.rules} - {"intensity: [51, 255]"} == {*rules, *at_fault}


def test_a_label_that_cannot_appear():
    rules = ["c1 never touches top edge", "a1 always touches b1", "b1 never touches a1"]
    result = verify(knowledge(rules))
    [error] = errors(result)
    assert (error.labels, [each.text for each in error.rules]) == (("a1",), rules[1:])
    assert list(result.witnesses) == ["b1", "c1"]


def test_ignored_pixels_count_when_they_are_declared():
    rules = ["ab never touches top edge", "c1 never touches top edge"]
    assert "declare `ignore`" in errors(verify(knowledge(rules)))[0].message
    result = verify(knowledge(rules, "ignore: [255]"))
    assert result.status == "consistent"
    assert result.findings[0].kind == "needs ignored pixels"
    assert (result.witness.mask[0] == -1).all()


def test_soft_rules_contradict_nothing():
    rules = ["at least 1 a1", "a1 often touches b1", "a1 never touches b1"]
    assert verify(knowledge(rules)).status == "consistent"


def test_no_witness_and_no_proof_is_undecided():
    result = verify(knowledge(["at least 1 a1", "every a1 has area >= 900000000"]), time_limit=1)
    assert result.status == "undecided"
    assert "on grids of up to" in result.findings[0].message
    assert verify(knowledge([]), time_limit=0).status == "undecided"


@pytest.mark.parametrize("seed", range(6))
def test_dropping_implied_rules_admits_no_more_scenes(seed):
    rng = np.random.default_rng(seed)
    kb = knowledge(dict.fromkeys(random_sentence(rng, f).text for f in SENTENCES * 8))
    by_source = {rule.source: rule for rule in kb.rules}
    found = implied_rules(kb, Budget())
    assert found
    for _ in range(15):
        regions, labels = random_scene(rng, ignored=1)
        context = RuleContext(RegionGraph.from_segments(regions, valid=regions >= 0), kb)
        for finding in found:
            implied, *reasons = (by_source[source] for source in finding.rules)
            if violations(context, labels, [implied]):
                assert violations(context, labels, reasons), finding


def matrix(relation, entries):
    return f"{{relation: {relation}, labels: [a1, b1], matrix: {entries}}}"


@pytest.mark.parametrize(
    ("matrices", "clashes"),
    [
        ([("touches", [[1, -1], [1, 1]])], 1),
        ([("touches", [[1, -1], [-1, 1]])], 0),
        ([("directly above", [[1, -1], [1, 1]])], 0),
        ([("directly above", [[1, -1], [1, 1]]), ("directly below", [[1, -1], [1, 1]])], 2),
        ([("directly above", [[1, -1], [1, 1]]), ("directly below", [[1, 1], [-1, 1]])], 0),
    ],
)
def test_matrices_that_contradict_themselves_or_their_converse(matrices, clashes):
    listed = ", ".join(matrix(*each) for each in matrices)
    found = errors(verify(knowledge([], f"compatibility: [{listed}]")))
    assert [each.kind for each in found] == ["matrix"] * clashes


@pytest.mark.parametrize(
    ("rules", "kind", "labels"),
    [
        ([], "twins", ("a1", "b1", "c1")),
        (["a1 never touches b1"], "twins", ("a1", "b1")),
        (["a1 never touches a1"], "single region", ("a1",)),
        (["every ab has area >= 4"], "group area", ("a1", "b1")),
        (["a1 never touches b1", "b1 never mostly above a1"], "implied", ("a1", "b1")),
        (["every c1 has area >= 4", "every object has area >= 9"], "implied", ("c1",)),
    ],
)
def test_warnings(rules, kind, labels):
    result = verify(alike(rules))
    assert result.status == "consistent"
    assert [each.labels for each in result.findings if each.kind == kind] == [labels]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("segmenter: slick", "did you mean 'slic'"),
        ("evidence: rangez", "did you mean 'ranges'"),
        ("bands: [red, nir]", "unknown feature 'hue'"),
    ],
)
def test_unknown_names_are_bad_input(more, message):
    with pytest.raises(InputError, match=message):
        verify(knowledge(["a1 touches b1 only if a.hue > b.hue"], more))


def test_a_feature_that_no_photo_has_is_a_warning():
    [finding] = verify(parse_knowledge("labels: {sky: {looks: {saturaton: [0, 1]}}}")).findings
    assert "did you mean 'saturation'" in finding.message
