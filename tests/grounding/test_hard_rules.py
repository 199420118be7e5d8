"""The steps for rules that the evidence breaks widely, against the naive judge's costs."""

from itertools import product

import numpy as np
import pytest

from csp_iu import Scene, parse_knowledge
from csp_iu.budget import Budget
from csp_iu.grounding.absence import without_absent_labels
from csp_iu.grounding.annealing import annealed
from csp_iu.grounding.anytime import guide_of
from csp_iu.grounding.lagrangian import Surplus, with_lagrangian_bound
from csp_iu.problem import prepare
from csp_iu.solvers.solution import Solution, Status
from tests.grounding.test_sentences import PHOTO, WORLDS, random_case, seeds


def grounded(case, folder):
    with case.world.assumptions():
        scene = case.scene(folder)
    problem = prepare(scene, case.kb, case.scores)
    return problem.context, problem.model.network, np.argsort(problem.graph.ids, kind="stable")


@pytest.mark.parametrize("form", ["contains", "count", "cover", "area", "border", "never inside"])
def test_annealing_gives_only_lawful_labellings_and_mostly_the_best(form, tmp_path):
    reached = []
    for seed in seeds(form, "annealing"):
        case = random_case(seed, [form], 0, PHOTO)
        context, network, order = grounded(case, tmp_path)
        if (guide := guide_of(network, Budget(None)).labels) is None:
            continue
        for labels in annealed(context, network, guide, Budget(None)):
            [cost] = case.costs[(case.labellings == labels[order]).all(axis=1)]
            assert cost < np.inf, f"{labels}{case}"
            reached.append(cost == pytest.approx(case.costs.min()))
    assert np.mean(reached) >= 0.5


@pytest.mark.parametrize("forms", ["border", "cover", "border cover", "border count area"])
def test_the_lagrangian_bound_is_true_and_often_beats_the_guides(forms, tmp_path):
    gains = 0
    for seed, world in product(seeds(forms, "bound"), WORLDS.values()):
        case = random_case(seed, forms.split(), 0, world)
        _, network, order = grounded(case, tmp_path)
        lawful = case.labellings[np.isfinite(case.costs)][:, np.argsort(order)]
        for surplus in filter(None, map(Surplus.of, network.lazy)):
            assert all(surplus.under(labels) >= 0 for labels in lawful), str(case)
        nothing = Solution(Status.UNKNOWN, np.inf, -np.inf, None)
        found, least = with_lagrangian_bound(network, nothing, Budget(None)), case.costs.min()
        assert found.bound <= least + 1e-6 <= found.cost + 2e-6, str(case)
        assert found.status != "optimal" or found.cost == pytest.approx(least), str(case)
        gains += found.bound > guide_of(network, Budget(None)).bound + 1e-6
    assert gains


@pytest.mark.parametrize("need", ["contains", "always inside", "always", "border"])
@pytest.mark.parametrize("ban", ["never", "always inside"])
def test_no_lawful_labelling_has_an_absent_label(need, ban, tmp_path):
    for seed in seeds(need, ban):
        case = random_case(seed, [need, ban, ban], 0, PHOTO)
        context, network, order = grounded(case, tmp_path)
        allowed = without_absent_labels(context, network).allowed.reshape(-1, 3)[order]
        lawful = case.labellings[np.isfinite(case.costs)]
        assert allowed[np.arange(len(order)), lawful].all(), str(case)


@pytest.mark.parametrize(
    ("rules", "possible"),
    [
        ("a always contains b, b always inside c", "bc"),
        ("c always touches a, a always directly above b, a never touches b", "b"),
        ("every a has border with b >= 10%, b never touches a", "bc"),
        ("every a has border with b <= 10%, b never touches a", "abc"),
        ("a always touches b, a never directly above b", "abc"),
        ("a always touches b or edge, a never touches b", "abc"),
        ("a with area >= 2 always touches b, a never touches b", "abc"),
    ],
)
def test_which_labels_are_absent(rules, possible):
    problem = prepare(Scene.grid(4, 4), parse_knowledge(f"labels: [a, b, c]\nrules: [{rules}]"))
    allowed = without_absent_labels(problem.context, problem.model.network).allowed.reshape(-1, 3)
    assert allowed.any(axis=0).tolist() == [label in possible for label in "abc"]
