import itertools
import math
import pickle

import numpy as np
import pytest

from csp_iu import InputError, Network, Scene, add_rules, load_knowledge
from csp_iu.judge import violations
from csp_iu.problem import prepare
from csp_iu.tasks.labelings import Count, count, labelings, possible_labels


@pytest.mark.parametrize(("width", "height"), [(1, 1), (2, 1), (4, 2), (3, 5), (8, 8), (15, 12)])
def test_agrarian_counts_follow_the_formula(width, height):
    found = count(Scene.grid(width, height), "agrarian")
    assert found.exact
    assert found == math.comb(width + height - 1, height + 1)


@pytest.mark.parametrize("engine", ["native", "python-constraint"])
def test_all_three_agree_with_the_judge(engine):
    scene = Scene.grid(3, 2)
    kb = add_rules(load_knowledge("agrarian"), "every barley has area >= 3")
    context = prepare(scene, kb).context
    candidates = itertools.product(range(3), repeat=6)
    expected = [each for each in candidates if not violations(context, np.array(each))]
    assert 0 < len(expected) < 4
    listed = labelings(scene, kb, engine=engine)
    assert sorted(map(tuple, listed)) == expected
    assert listed.complete
    assert count(scene, kb) == len(expected)
    names = [[kb.label_names[x] for x in sorted(set(each))] for each in zip(*expected, strict=True)]
    assert possible_labels(scene, kb).names == names


def test_pins_scores_and_a_largest_cost():
    scene = Scene.grid(4, 2)
    assert count(scene, "agrarian", pins={(0, 0): "barley"}) == 3
    scores = np.tile([0.5, 0.25, 0.25], (2, 4, 1))
    # A cell costs 2 ln 2, or ln 2 if it is alfalfa.
    cheap = sum((each == 0).sum() >= 3 for each in labelings(scene, "agrarian"))
    assert count(scene, "agrarian", scores=scores, max_cost=13.5 * math.log(2)) == cheap == 2


def test_a_network_with_unequal_domains():
    network = Network.from_factors([2, 3], [((0, 1), np.array([[0, 1, 5], [np.inf, 0, 5]]))])
    assert count(network) == 5
    assert [each.tolist() for each in labelings(network, max_cost=0)] == [[0, 0], [1, 1]]
    assert possible_labels(network, max_cost=1).marks.tolist() == [[1, 1, 0], [1, 1, 0]]
    assert len(list(labelings(network, limit=2))) == 2
    with pytest.raises(InputError, match="leave out kb"):
        count(network, "agrarian")
    with pytest.raises(InputError, match="needs a knowledge base"):
        count(Scene.grid(2, 2))


def test_a_lower_bound_says_so():
    bound = pickle.loads(pickle.dumps(Count(1234, exact=False)))
    assert (str(bound), repr(bound), f"{bound:,}") == (*["at least 1234"] * 2, "at least 1,234")
    assert str(Count(10**5000)) == "1" + "0" * 5000
