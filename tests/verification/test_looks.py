import random

import numpy as np
import pytest

from csp_iu.budget import Budget
from csp_iu.evidence.appearance import passes
from csp_iu.language import parse_knowledge
from csp_iu.scene import Borders, RegionGraph
from csp_iu.scene.region_features import Features
from csp_iu.verification.looks.admission import appearance, vetoes
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.looks.intervals import Interval, may_be
from csp_iu.verification.looks.polyhedra import candidates

GREENNESS = "features: {greenness: (green - red) / (green + red)}"


def knowledge(look, more=""):
    return parse_knowledge(f"labels: {{thing: {{looks: {look}}}}}\n{more}")


def findings(look, more=""):
    kb = knowledge(look, more)
    return appearance(FeatureSpace(kb), kb.labels[0], Budget()).findings


@pytest.mark.parametrize(
    ("look", "more"),
    [
        ("{hue: [45, 45]}", ""),
        ("{hue: [100.0001, 100.0002], saturation: [0.5, 0.500001]}", ""),
        ("{red: [10.2, 10.3], green: [10.25, 10.26], hue: [239, 241]}", ""),
        ("{hue: [340, 20], saturation: [0, 0]}", ""),
        ("{hue: [300, 360], intensity: [0, 0]}", ""),
        ("{hue: [0, 60], where: green >= red and green > blue}", ""),
        ("{hue: [100, 140], saturation: [1, 1], intensity: [113, 255]}", ""),
        ("{red: [300, 400]}", "bands: [red, green, blue]"),
        ("{red: [3000, 4000], nir: [-5, -4]}", ""),
        ("{red: {range: [300, 400], veto: false}}", ""),
        ("{where: not (greenness > 0) and not (greenness <= 0)}", GREENNESS),
        ("{where: red * green > 65020}", ""),
        ("{where: area > 1e9 and width < 0.001 and holes == 3}", ""),
        ("{top: [0.4, 0.41], bottom: [0, 0.402], y: [0, 1]}", ""),
        ("{hue: [350, 360], where: hue == 0}", ""),
    ],
)
def test_narrow_looks_get_an_example(look, more):
    assert findings(look, more) == ()


@pytest.mark.parametrize(
    ("look", "more", "at_fault"),
    [
        ("{red: [300, 400], green: [0, 9]}", "", ["red"]),
        ("{hue: [10, 20], saturation: [0, 0], red: [0, 99]}", "", ["hue", "saturation"]),
        ("{intensity: [0, 0], saturation: [0.1, 1]}", "", ["intensity", "saturation"]),
        ("{intensity: [171, 255], saturation: [1, 1]}", "", ["intensity", "saturation"]),
        ("{hue: [0, 60], where: green > red}", "", ["hue", "green > red"]),
        ("{hue: [340, 20], y: [0, 0.5], where: blue > red}", "", ["hue", "blue > red"]),
        ("{where: red > green > blue >= red}", "", ["red > green > blue >= red"]),
        ("{greenness: [0.1, 1], hue: [0, 50]}", GREENNESS, ["greenness", "hue"]),
        ("{greenness: [1.5, 2]}", GREENNESS, ["greenness"]),
        ("{red: [0, 10], where: red * green > 2600}", "", ["red", "red * green > 2600"]),
        ("{where: 'hue_difference(hue, 10) > 181'}", "", ["hue_difference(hue, 10) > 181"]),
        ("{top: [0.6, 1], y: [0, 0.5]}", "", ["top", "y"]),
        ("{height: [0.6, 1], top: [0.5, 1]}", "", ["height", "top"]),
        ("{compactness: [0.8, 1]}", "", ["compactness"]),
        ("{holes: [0.2, 0.8]}", "", ["holes"]),
        ("{nir: [0, 1], where: nir > 2}", "bands: [nir]", ["nir", "nir > 2"]),
    ],
)
def test_empty_looks_name_the_tests_at_fault(look, more, at_fault):
    [finding] = findings(look, more)
    assert (finding.severity, finding.labels) == ("error", ("thing",))
    assert [source.text.split(":")[0] for source in finding.rules] == at_fault


def test_a_dead_look_beside_a_live_one_is_a_warning():
    [finding] = findings("[{red: [256, 300]}, {red: [0, 9]}]")
    assert (finding.severity, finding.kind) == ("warning", "look")


def test_neither_proof_nor_example_is_undecided():
    [finding] = findings("{where: red * green > green * red}")
    assert (finding.severity, finding.kind) == ("warning", "undecided")


LEAVES = ["red", "green", "blue", "hue", "saturation", "intensity", "r", "0", "0.5", "60", "100"]
FORMS = [
    *(f"({{}} {operator} {{}})" for operator in "+-*/"),
    *(f"{function}({{}}, {{}})" for function in ("min", "max", "hue_difference")),
    *("abs({})", "sqrt({})", "log({})", "(-{})", "({} ** 2)"),
]


def random_value(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)
    operands = random_value(rng, depth - 1), random_value(rng, rng.randrange(depth))
    return rng.choice(FORMS).format(*operands)


@pytest.mark.parametrize("seed", range(150))
def test_neither_prover_excludes_a_colour_that_passes(seed):
    rng = random.Random(seed)
    colour = {name: rng.choice([0, 0, 50, 100, 255, 17]) for name in ("red", "green", "blue")}
    columns = {name: [value] for name, value in colour.items()}
    graph = RegionGraph.from_tables([0], columns, Borders.from_pairs([]))
    operator = rng.choice(["<", "<=", ">", ">=", "==", "!="])
    text = f"{random_value(rng, seed % 3)} {operator} {random_value(rng, seed % 2)}"
    for where in (text, f"not ({text})"):
        kb = knowledge(f"{{where: '{where}'}}")
        [look] = kb.labels[0].looks
        if passes(Features(graph, kb.features), look)[0]:
            tree = FeatureSpace(kb).condition(*vetoes(look))
            for reach in (0, 1, 30):
                box = {
                    k: Interval(np.array([max(v - reach, 0.0)]), np.array([v + reach + 0.0]))
                    for k, v in colour.items()
                }
                assert may_be(True, tree, box), (where, colour)
            pinned = " and ".join(f"{name} == {value}" for name, value in colour.items())
            pin = knowledge(f"{{where: {pinned}}}").labels[0].looks[0].where.tree
            assert next(candidates([pin, tree], Budget()), None) is not None, (where, colour)


@pytest.mark.parametrize(("faces", "dimensions"), [(6, 2), (7, None)])
def test_a_voxel_has_more_faces_than_a_pixel(faces, dimensions):
    (error,) = findings(f"{{area: [1, 1], perimeter: [{faces}, {faces}]}}")
    assert (error.severity, error.dimensions) == ("error", dimensions)
