import itertools
from dataclasses import replace

import numpy as np
import pytest

from csp_iu import Scene, load_knowledge
from csp_iu.budget import Budget
from csp_iu.grounding.countable import countable_network
from csp_iu.judge import violations
from csp_iu.problem import prepare
from csp_iu.solvers.counting import counter
from csp_iu.solvers.counting.counter import scattered_changes
from csp_iu.solvers.listing import diagram
from csp_iu.solvers.listing.ordered_search import OrderedSearch
from csp_iu.tasks.labelings import count, labelings

RULES = [
    ["at most 1 a"],
    ["exactly 2 a or b", "a never touches c"],
    ["at least 2 a", "b covers <= 30%"],
    ["at least 9 a"],
    ["a or c covers >= 60%"],
    ["every object has area >= 3"],
    ["every inner object has area >= 3"],
    ["every object except c has area <= 4"],
    ["every inner a or b has area <= 2"],
    ["a always touches top edge"],
    ["a always touches a or b", "b always directly above c"],
    ["a always inside b"],
    ["at most 2 a", "a never anywhere above b"],
    ["at most 2 a", "a or b never anywhere left of b", "c only within 2 px of a"],
    ["a or b never inside b or c"],
    ["every a has border with b >= 50%"],
    ["every object has border with b <= 40%"],
    ["every inner a has border with a or b >= 100%"],
]
SEGMENTS = np.array([[0, 0, 1, 1, 1], [0, 2, 3, 3, 1], [0, 2, 2, 4, 4], [5, 5, 5, 4, 4]])


def knowledge(folder, rules, labels="[a, b, c]", connectivity=4):
    path = folder / "rules.yaml"
    path.write_text(f"format: 1\nlabels: {labels}\nconnectivity: {connectivity}\nrules: {rules}")
    return load_knowledge(path)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("rules", RULES, ids=" and ".join)
def test_the_diagram_holds_what_the_judge_passes(tmp_path, rules, connectivity):
    scene = Scene.from_image(np.zeros((4, 5, 3), np.uint8), segments=SEGMENTS + 1)
    problem = prepare(scene, knowledge(tmp_path, rules, connectivity=connectivity))
    candidates = itertools.product(range(3), repeat=6)
    expected = [each for each in candidates if not violations(problem.context, np.array(each))]
    network = countable_network(problem.model, None)
    found = diagram.diagram_of(OrderedSearch(network, Budget()), Budget())
    assert found.count() == len(expected)
    batch = np.empty((3**6, 6), np.uint8)
    assert list(map(tuple, batch[: found.write(0, batch)])) == expected
    for witness in np.array(expected[:: len(expected) // 8 + 1]):
        harmless = np.all([rule.harmless(witness) for rule in network.lazy], axis=0)
        for labels in map(np.array, itertools.product(*map(np.flatnonzero, harmless))):
            assert network.cost(labels) == replace(network, lazy=()).cost(labels)


@pytest.mark.parametrize(("side", "connected"), [(3, 218), (4, 11_506), (5, 2_301_877)])
def test_connected_sets_of_a_grid(tmp_path, side, connected):
    """The figures are OEIS A059525."""
    found = count(Scene.grid(side, side), knowledge(tmp_path, ["exactly 1 a"], "[a, b]"))
    assert (found, found.exact) == (connected, True)


def test_the_diagram_goes_on_where_the_search_stopped(tmp_path):
    found = labelings(Scene.grid(5, 5), knowledge(tmp_path, ["exactly 1 a"], "[a, b]"))
    ranks = np.concatenate([batch @ 2 ** np.arange(25)[::-1] for batch in found.batches()])
    assert found.complete
    assert len(ranks) == 2_301_877
    assert (np.diff(ranks) > 0).all()


def test_without_a_diagram_the_bound_varies_the_other_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(counter, "diagram_of", lambda *_: None)
    monkeypatch.setattr(counter, "scattered_changes", lambda *_: ())
    found = count(Scene.grid(10, 10), knowledge(tmp_path, ["a always touches b"]))
    assert (found, found.exact) == (2**100, False)


def test_scattered_changes_rise_towards_the_count(tmp_path):
    problem = prepare(Scene.grid(4, 4), knowledge(tmp_path, ["a always touches b"], "[a, b]"))
    network = countable_network(problem.model, None)
    bounds = list(scattered_changes(network, np.ones(16, np.int64), Budget()))
    # Only the labelling without any b is forbidden, and each of these holds some region at b.
    assert bounds == [2**7, 2**10, 2**13]


def test_search_learns_from_every_broken_rule(tmp_path):
    rules = ["at least 2 b", "every a has area <= 1"]
    network = labelings(Scene.grid(40, 1), knowledge(tmp_path, rules)).network
    assert OrderedSearch(network, Budget()).first(Budget(20)).tolist() == [0, 1] * 20
