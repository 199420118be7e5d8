"""Sentences on whole objects against brute force, as test_sentences.py does for the others."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

from csp_iu.network import OFF, ON, Auxiliary
from csp_iu.problem import prepare
from tests import naive_judge as naive
from tests import naive_objects as objects
from tests.grounding import test_sentences as brute_force
from tests.grounding.test_sentences import PHOTO, SCAN, WORLDS, Case, sound_cuts
from tests.random_object_rules import OBJECT_FORMS, PLANAR_FORMS
from tests.random_rules import FORMS, HEADER, Knowledge, Sentence

# The general cut rules out one shape at a time, and each costs a round of the solver.
MOST_LABELLINGS = 48
MOST_CUT_LABELLINGS = 1024
PRICED_LABELLINGS = 3
limits = brute_force.limits


def seeds(*choices):
    """There are many forms, so each has a quarter of the usual seeds."""
    return brute_force.seeds(*choices)[::4]


def random_case(seed, forms, soft_share, world=PHOTO):
    return brute_force.random_case(seed, forms, soft_share, world, MOST_LABELLINGS)


def forms_in(world):
    is_planar = WORLDS[world].wording.ndim == 2
    return [form for form in OBJECT_FORMS if is_planar or form not in PLANAR_FORMS]


@pytest.mark.parametrize("soft_share", [0, 1], ids=["hard", "soft"])
@pytest.mark.parametrize("form", OBJECT_FORMS)
def test_one_sentence(form, soft_share, tmp_path):
    for seed in seeds(form, soft_share):
        random_case(seed, [OBJECT_FORMS[form]], soft_share).agrees(tmp_path)


@pytest.mark.parametrize("form", OBJECT_FORMS)
def test_one_sentence_in_each_world_in_turn(form, limits, tmp_path):
    worlds = [world for world in WORLDS if form in forms_in(world)]
    first = 2 * list(OBJECT_FORMS).index(form) + (limits == "low limits")
    for turn, seed in enumerate(seeds(form, limits), first):
        world = WORLDS[worlds[turn % len(worlds)]]
        random_case(seed, [OBJECT_FORMS[form]], 0.5, world).agrees(tmp_path)


@pytest.mark.parametrize("engine", ["native", "cpsat"])
@pytest.mark.parametrize("world", ["photo", "map of oblong pixels", SCAN])
def test_mixed_sentences(world, engine, limits, tmp_path):
    for seed in seeds(world, engine, limits):
        rng = np.random.default_rng(seed)
        forms = [OBJECT_FORMS[form] for form in rng.choice(forms_in(world), 3)]
        case = random_case(seed, [*forms, str(rng.choice(FORMS))], 0.5, WORLDS[world])
        case.agrees(tmp_path, engine)


@pytest.mark.parametrize("form", OBJECT_FORMS)
def test_no_cut_rules_out_a_consistent_labelling(form, limits, tmp_path):
    for seed in seeds(form, limits):
        case = brute_force.random_case(seed, [OBJECT_FORMS[form]], 0, PHOTO, MOST_CUT_LABELLINGS)
        sound_cuts(case, tmp_path)


def least_price(cuts, labels):
    """What the cuts make a labelling pay for auxiliaries, or infinity, and those that are on."""
    variables = (variable for cut in cuts for variable, _ in cut.literals)
    auxiliaries = list(dict.fromkeys(each for each in variables if isinstance(each, Auxiliary)))
    column = {each: number for number, each in enumerate(auxiliaries)}
    # The last column is a spare, since the solver needs at least one.
    gains, lacking = np.zeros((len(cuts), len(auxiliaries) + 1)), np.zeros(len(cuts))
    for row, (literals, coefficients, least) in enumerate(cuts):
        lacking[row] = least
        for (variable, bits), gain in zip(
            literals, coefficients or [1] * len(literals), strict=True
        ):
            if isinstance(variable, Auxiliary):
                when_off, when_on = bool(bits & OFF), bool(bits & ON)
                gains[row, column[variable]] += gain * (when_on - when_off)
                lacking[row] -= gain * when_off
            else:
                lacking[row] -= gain * (bits >> int(labels[variable]) & 1)
    prices = [*(each.price for each in auxiliaries), 0]
    constraints, exact = LinearConstraint(gains, lacking), {"mip_rel_gap": 0}
    found = milp(prices, constraints=constraints, integrality=1, bounds=(0, 1), options=exact)
    if not found.success:
        return math.inf, set()
    return found.fun, set(itertools.compress(auxiliaries, found.x > 0.5))


@pytest.mark.parametrize("soft_share", [0, 1], ids=["hard", "soft"])
@pytest.mark.parametrize("form", OBJECT_FORMS)
def test_cuts_come_to_charge_a_labelling_its_cost(form, soft_share, tmp_path):
    """If they fell short a solver would loop, and if they overcharged it would miss the optimum."""
    for seed in seeds(form, soft_share):
        case = random_case(seed, [OBJECT_FORMS[form]], soft_share)
        network = prepare(case.scene(tmp_path), case.kb, case.scores).model.network
        costs = np.where(case.admitted, -np.log(case.scores), np.inf)
        shuffled = np.random.default_rng(seed).permutation(len(case.labellings))
        offending = shuffled[case.rule_costs[shuffled] > 0][:PRICED_LABELLINGS]
        for lazy in network.lazy:
            cuts = {}
            for labels in case.labellings[offending]:
                price, on = least_price(list(cuts), labels)
                while price < lazy.cost(labels) - 1e-6:
                    known = len(cuts)
                    cuts |= dict.fromkeys(lazy.cuts(labels, on, costs))
                    assert len(cuts) > known, f"{labels}{case}"
                    price, on = least_price(list(cuts), labels)
            for labels in case.labellings[[*offending, *shuffled[:PRICED_LABELLINGS]]]:
                assert least_price(list(cuts), labels)[0] <= lazy.cost(labels) + 1e-6, str(case)


def test_a_proof_counts_the_gains_of_parts_that_were_solved_earlier(tmp_path):
    """In the search for a runner-up here, the last cuts leave no part of the core to solve."""
    regions = np.pad([[1], [2], [3]], 1)
    half = naive.Bound("<=", 50, "%")
    large = objects.selection({0, 1}, [objects.meets(lambda _, mask: 2 * mask.sum() >= mask.size)])
    rule = Sentence(
        "ab with area >= 50% covers <= 50%", partial(naive.cover, subject=large, bound=half)
    )
    text = f"{HEADER}connectivity: 8\nrules: [{{rule: {rule.text}, weight: 2.5}}]"
    admitted = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [1, 1, 1]], bool)
    scores = np.array([[424, 513, 62], [577, 316, 106], [211, 622, 167], [15, 430, 555]]) / 1000
    knowledge = Knowledge(text, [(2.5, rule)])
    Case(PHOTO, regions, naive.Picture(regions, 8), knowledge, admitted, scores).agrees(tmp_path)
