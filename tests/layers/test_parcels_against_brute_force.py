"""Repairs of a few random parcels, against every labelling of them as `check` judges it."""

import itertools

import numpy as np
import pytest
import shapely

import csp_iu
from csp_iu.judge import violations
from csp_iu.repairing.cutting import Cutting
from csp_iu.repairing.parcel_pieces import ParcelPieces
from csp_iu.repairing.parcel_totals import judged_rule
from csp_iu.repairing.terms import Terms
from tests.layers.test_parcels_out import box, write_layer
from tests.naive_judge import heat
from tests.random_conditions import PYTHON_MEASURES
from tests.random_object_rules import OBJECT_FORMS
from tests.random_rules import FORMS_WITH_PATTERNS, pick, random_knowledge
from tests.small_map import write_map

FORMS = {**{form: form for form in FORMS_WITH_PATTERNS}, **OBJECT_FORMS}
# Each labelling is drawn and judged, which is slow. These forms reach every kind of cut.
TRIED = ["never", "always", "area", "count", "cover", "always inside", "filtered never"]
NAMES = ["a1", "b1", "c1"]
FEATURES = "bands: [heat]\nfeatures: {glow: heat - y, fill: area / (width * height)}"
SIDE, PARCELS = 7, 4


def random_parcels(rng):
    """Boxes that may abut, overlap, lie apart or be in two pieces."""

    def one():
        (left, top), (width, height) = rng.integers(0, 5, 2), rng.integers(1, 4, 2)
        return box(left, left + width, top, top + height)

    parcels, overlap = [], rng.random() < 0.4
    while len(parcels) < PARCELS:
        parcel = one() | one() if rng.random() < 0.25 else one()
        parcel = parcel if overlap else parcel - shapely.union_all(parcels)
        parcels += [parcel] * (not parcel.is_empty)
    return parcels


def random_case(form, seed):
    rng = np.random.default_rng([seed, list(FORMS).index(form)])
    forms = [FORMS[form], FORMS[pick(rng, ["area", "never", "cover", "count"])]]
    text = random_knowledge(rng, forms, 0.3, pick(rng, [4, 8])).text
    merged = pick(rng, [[], NAMES, NAMES[:1], NAMES[1:]])
    labels = [
        f"{name}: {{instances: false}}" if name in merged else f"{name}: {{}}" for name in NAMES
    ]
    labels += ["background: {}"] * (rng.random() < 0.15 and "matrix" not in form)
    text = text.replace("[a1, b1, c1]", f"{{{', '.join(labels)}}}", 1)
    kb = csp_iu.add_measures(csp_iu.parse_knowledge(text + FEATURES), **PYTHON_MEASURES)
    columns = {"label": rng.choice(NAMES, PARCELS).astype(object)}
    mask = write_layer("a.gpkg", random_parcels(rng), columns, kind="Unknown")
    return mask, kb, write_map("a.tif", heat((SIDE, SIDE)).astype(np.float32))


def lawful_costs(pieces):
    """The cost of each labelling that is open to a repair, and breaks no hard rule."""
    choices = [np.flatnonzero(row < np.inf) for row in pieces._costs]
    for labels in map(np.array, itertools.product(*choices)):
        candidate = pieces.painted(labels)
        if not any(each.is_hard for each in violations(candidate.context, candidate.labels)):
            yield pieces.cost(candidate, labels)


@pytest.mark.parametrize("seed", [0])
@pytest.mark.parametrize("form", TRIED)
def test_the_status_is_true_of_all_labellings(form, seed):
    mask, kb, image = random_case(form, seed)
    result = csp_iu.repair(mask, kb, image=image, time_limit=None)
    pieces = ParcelPieces(Terms(result.before), Cutting.uncut(result.before))
    lawful = list(lawful_costs(pieces))
    assert result.status == ("optimal" if lawful else "infeasible")
    if lawful:
        assert result.cost == pytest.approx(min(lawful), rel=1e-4) == result.bound
        result.save("out")
        verdict = csp_iu.check("out/a.labels.gpkg", kb, image=image)
        assert verdict.passed
        assert [each.detail for each in verdict.violations] == [
            each.detail for each in result.violations
        ]


@pytest.mark.parametrize("seed", [0])
@pytest.mark.parametrize("form", TRIED)
def test_no_nogood_rules_out_a_labelling_that_obeys_its_rule(form, seed):
    mask, kb, image = random_case(form, seed + 1000)
    given = csp_iu.repair(mask, kb, image=image, time_limit=None).before
    pieces = ParcelPieces(Terms(given), Cutting.uncut(given))
    rule = judged_rule(
        pieces._judge, csp_iu.language.Rule(given.rules[0].source, given.rules[0].shape)
    )
    choices = [range(len(kb.labels) + erasable) for erasable in pieces.erasable]
    every = np.array(list(itertools.product(*choices)))
    cuts = [list(rule.cuts(labels, ())) for labels in every]
    obeys = np.array([not each for each in cuts])
    for number, own in enumerate(cuts):
        for literals, coefficients, least in own:
            weights = coefficients or [1] * len(literals)
            terms = zip(literals, weights, strict=True)
            sums = sum((w * (bits >> every[:, at] & 1) for (at, bits), w in terms), 0 * obeys)
            assert sums[number] < least <= sums[obeys].min(initial=least)
