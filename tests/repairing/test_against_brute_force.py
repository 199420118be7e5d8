"""Repairs under random rules, judged by the naive judge. No search here has a time limit."""

import itertools
import math
import os
from functools import cache

import numpy as np
import pytest

from csp_iu import Scene, add_measures, check, interpret, parse_knowledge, repair
from csp_iu.repairing.terms import Terms
from tests.naive_judge import Objects, Picture, heat
from tests.random_conditions import PYTHON_MEASURES
from tests.random_object_rules import OBJECT_FORMS
from tests.random_rules import FORMS_WITH_PATTERNS as FORMS
from tests.random_rules import connected_regions, random_knowledge, random_regions

SEEDS = int(os.environ.get("CSP_IU_SEEDS", 6))
# With a condition, a rule always speaks of regions, and its repair need not be the least.
EXACT_FORMS = [form for form in FORMS if not form.endswith("only if")]
NEED_AN_INNER_PIXEL = ("never inside", "contains")
BLOTS_TRIED = 8


class JudgedMask:
    """A mask whose regions are its objects, as `check` and `repair` take them."""

    def __init__(self, mask, connectivity):
        self.regions = connected_regions(mask, connectivity)
        self.picture = Picture(self.regions, connectivity)
        self.labels = np.zeros((1, self.picture.count), int)
        self.labels[0, self.regions] = mask

    def obeys(self, knowledge):
        return knowledge.costs(self.picture, self.labels)[0] < math.inf

    def breaks_first(self, knowledge):
        _, sentence = knowledge.weighted[0]
        return not sentence.holds(self.picture, self.labels[0])

    def innocent_pixels(self, knowledge):
        offences = [each.offences(self.picture, self.labels) for _, each in knowledge.weighted]
        return ~np.any([each.culprits[0] for each in offences], axis=0)[self.regions]


@cache
def all_masks(shape, connectivity):
    """Every mask of three labels, flat, in groups that have the same objects."""
    masks = np.array(list(itertools.product(range(3), repeat=math.prod(shape))))
    pixels = Picture(np.arange(math.prod(shape)).reshape(shape), connectivity)
    leaders = Objects(pixels, masks, {0}, {1}, {2}).members.argmax(axis=1)
    cuts, cut_of = np.unique(leaders, axis=0, return_inverse=True)
    groups = []
    for number, cut in enumerate(cuts):
        firsts, regions = np.unique(cut, return_inverse=True)
        picture = Picture(regions.reshape(shape), connectivity)
        groups.append((picture, firsts, masks[cut_of.ravel() == number]))
    return groups


def valid_masks(knowledge, shape, connectivity):
    found = [
        masks[knowledge.costs(picture, masks[:, firsts]) < math.inf]
        for picture, firsts, masks in all_masks(shape, connectivity)
    ]
    return np.concatenate(found)


class Promises:
    """The cost of a repair and "nothing is invented", pixel by pixel.

    Which objects are to blame is taken from the product, and tested on drawn cases.
    """

    def __init__(self, result, border):
        self.before, self.border = result.before.mask, border
        self.connectivity, terms = result.before.kb.connectivity, Terms(result.before)
        self.object_of = connected_regions(self.before, self.connectivity)
        paint = result.before.context.graph.paint
        self.innocent, self.offending = paint(terms.innocent, False), paint(terms.offending, False)
        self.worth_keeping = paint(terms.worth_keeping, False)
        self.demanded, self.groups = terms.demanded, result.before.kb.groups.values()

    def cost(self, after):
        surcharge = 2 * after.ndim * max(self.border, 1)
        total = ((after != self.before) * (1 + surcharge * self.innocent)).sum()
        total += self.forgone(after)
        for axis in range(after.ndim):
            old, new = np.diff(self.before, axis=axis) != 0, np.diff(after, axis=axis) != 0
            offending = np.delete(self.offending, 0, axis) | np.delete(self.offending, -1, axis)
            total += self.border * (new & (~old | offending)).sum()
        return total

    def forgone(self, after):
        """An offender worth keeping pays for its outline as it loses its pixels."""
        total = 0
        for each in np.unique(self.object_of[self.worth_keeping]):
            whole, outline = self.object_of == each, 0
            for axis in range(after.ndim):
                void = np.delete(self.before < 0, 0, axis) | np.delete(self.before < 0, -1, axis)
                outline += (np.diff(whole, axis=axis) & ~void).sum()
            total += self.border * outline * (after != self.before)[whole].mean()
        return total

    def invents(self, after):
        regions = connected_regions(after, self.connectivity)
        return not all(self._has_root(regions == each, after) for each in np.unique(regions))

    def _has_root(self, pixels, after):
        label = after[pixels][0]
        for each in np.unique(self.object_of[pixels & ~self.innocent]):
            whole = self.object_of == each
            pair = {label, self.before[whole][0]}
            if pixels[whole].all() and any(pair <= set(group.indices) for group in self.groups):
                return True
        return self.demanded[label] or label in self.before[pixels]


def tiny_case(rng, form, connectivity):
    """Two hard rules, and a mask that breaks the one of this form."""
    shapes = [(3, 3)] if form in NEED_AN_INNER_PIXEL else [(2, 3), (3, 2), (1, 6)]
    while True:
        knowledge = random_knowledge(rng, [form, rng.choice(EXACT_FORMS)], 0, connectivity)
        mask = rng.integers(0, 3, rng.choice(shapes))
        if knowledge.speaks_of_regions or (knowledge.is_slow and form in NEED_AN_INNER_PIXEL):
            continue
        if JudgedMask(mask, connectivity).breaks_first(knowledge):
            return knowledge, mask


def repaired(mask, knowledge, border=1):
    features = "bands: [heat]\nfeatures: {glow: heat - y, fill: area / (width * height)}"
    kb = parse_knowledge(f"{knowledge.text}{features}\nrepair: {{border: {border}}}")
    image = heat(mask.shape).astype(np.float32)
    return repair(mask, add_measures(kb, **PYTHON_MEASURES), image=image, time_limit=None)


def agrees_with_brute_force(knowledge, mask, connectivity, border):
    case = f"\n{mask}{knowledge.text}"
    valid = valid_masks(knowledge, mask.shape, connectivity)
    result = repaired(mask, knowledge, border)
    if not len(valid):
        assert result.status == "infeasible", case
        return
    promises = Promises(result, border)
    lawful = JudgedMask(mask, connectivity).innocent_pixels(knowledge)
    assert not (promises.innocent & ~lawful).any(), case
    assert (valid == result.label_map.ravel()).all(axis=1).any(), case
    assert result.cost == pytest.approx(promises.cost(result.label_map)), case
    by_cost = sorted(valid.reshape(-1, *mask.shape), key=promises.cost)
    best = next((each for each in by_cost if not promises.invents(each)), None)
    assert result.status == ("feasible" if best is None else "optimal"), case
    if best is not None:
        assert not promises.invents(result.label_map), case
        assert result.cost == pytest.approx(promises.cost(best)), case


@pytest.mark.parametrize("form", EXACT_FORMS)
def test_a_repair_of_a_tiny_mask_is_the_least_that_brute_force_finds(form):
    for seed in range(SEEDS // 3 if form in NEED_AN_INNER_PIXEL else SEEDS):
        rng, connectivity = np.random.default_rng([seed, FORMS.index(form)]), (4, 8)[seed % 2]
        knowledge, mask = tiny_case(rng, form, connectivity)
        agrees_with_brute_force(knowledge, mask, connectivity, (1, 1, 0, 0.5, 3)[seed % 5])


@pytest.mark.parametrize("form", [form for form in EXACT_FORMS if form not in NEED_AN_INNER_PIXEL])
def test_the_bound_of_a_large_mask_is_true(form, monkeypatch):
    monkeypatch.setattr("csp_iu.repairing.proof._TINY", 0)
    monkeypatch.setattr("csp_iu.repairing.proof._SMALL", 0)
    for seed in range(SEEDS // 2):
        rng, connectivity = np.random.default_rng([seed, FORMS.index(form), 1]), (4, 8)[seed % 2]
        knowledge, mask = tiny_case(rng, form, connectivity)
        result = repair(mask, parse_knowledge(knowledge.text), time_limit=None)
        valid = valid_masks(knowledge, mask.shape, connectivity).reshape(-1, *mask.shape)
        assert (result.label_map is None) == (not len(valid)), f"\n{mask}{knowledge.text}"
        least = min(map(Promises(result, 1).cost, valid), default=math.inf)
        assert result.bound <= least + 1e-6, f"\n{mask}{knowledge.text}"


def blotted(rng, mask):
    """A copy with a pixel, a domino or a square of four painted over."""
    (row, column), (height, width) = rng.integers(0, mask.shape), rng.integers(1, 3, 2)
    copy = mask.copy()
    copy[row : row + height, column : column + width] = rng.integers(3)
    return copy


def mendable_case(rng, form, connectivity):
    """Two hard rules, a mask that obeys them, and a blotted copy that breaks the one of this form.

    So a repair exists, and is small enough to be proved quickly.
    """
    while True:
        knowledge = random_knowledge(rng, [form, rng.choice(FORMS)], 0, connectivity)
        if knowledge.is_slow and knowledge.speaks_of_regions:
            continue
        squares = rng.choice(3, (3, 3), p=rng.dirichlet(np.ones(3))).repeat(2, 0).repeat(2, 1)
        valid = blotted(rng, squares)
        if JudgedMask(valid, connectivity).obeys(knowledge):
            for mask in [blotted(rng, valid) for _ in range(BLOTS_TRIED)]:
                if JudgedMask(mask, connectivity).breaks_first(knowledge):
                    return knowledge, valid, mask


@pytest.mark.parametrize("form", [form for form in OBJECT_FORMS if not form.endswith("only if")])
def test_repairs_keep_their_promises_under_rules_on_whole_objects(form):
    """A tiny mask gets the least repair, and a larger one a lawful repair that invents nothing."""
    for seed in range(SEEDS // 6):
        rng, connectivity = np.random.default_rng([seed, *form.encode()]), (4, 8)[seed % 2]
        if not form.endswith(("inside", "contains", "no holes", "becomes")):
            agrees_with_brute_force(
                *tiny_case(rng, OBJECT_FORMS[form], connectivity), connectivity, 1
            )
        knowledge, valid, mask = mendable_case(rng, OBJECT_FORMS[form], connectivity)
        result, case = repaired(mask, knowledge), f"\n{mask}{knowledge.text}"
        if form == "becomes" and result.status == "infeasible":  # Its pins may allow no repair.
            continue
        assert JudgedMask(result.label_map, connectivity).obeys(knowledge), case
        if (
            form != "becomes"
            and not knowledge.speaks_of_regions
            and not Promises(result, 1).invents(valid)
        ):
            assert not Promises(result, 1).invents(result.label_map), case


@pytest.mark.parametrize("form", FORMS)
def test_a_mask_that_can_be_mended_is_and_a_valid_mask_is_untouched(form):
    for seed in range(SEEDS // 2):
        rng, connectivity = np.random.default_rng([seed, FORMS.index(form)]), (4, 8)[seed % 2]
        knowledge, valid, mask = mendable_case(rng, form, connectivity)
        kb, case = parse_knowledge(knowledge.text), f"\n{mask}{knowledge.text}"
        assert np.array_equal(repair(valid, kb, time_limit=None).label_map, valid), case
        result = repair(mask, kb, time_limit=None)
        assert result.status in ("optimal", "feasible"), case
        assert JudgedMask(result.label_map, connectivity).obeys(knowledge), case
        assert result.changed_pixels == (result.label_map != mask).sum(), case
        assert sum(change.pixels for change in result.changes) == result.changed_pixels, case
        promises = Promises(result, 1)
        if not knowledge.speaks_of_regions and not promises.invents(valid):
            assert not promises.invents(result.label_map), case
            assert result.cost <= promises.cost(valid) + 1e-6, case


@pytest.mark.parametrize("form", FORMS)
def test_where_one_label_is_lawful_there_is_an_answer_in_no_time(form):
    for seed in range(SEEDS // 2):
        rng, connectivity = np.random.default_rng([seed, FORMS.index(form)]), (4, 8)[seed % 2]
        pixels = Picture(np.arange(144).reshape(12, 12), connectivity)
        uniform = np.arange(3)[:, None].repeat(144, axis=1)
        for _ in range(BLOTS_TRIED):
            knowledge = random_knowledge(rng, [form, *rng.choice(FORMS, 2)], 0, connectivity)
            if knowledge.speaks_of_regions or knowledge.costs(pixels, uniform).min() == math.inf:
                continue
            kb, mask = parse_knowledge(knowledge.text), rng.integers(0, 3, (12, 12))
            scores = rng.dirichlet(np.ones(3), mask.size)
            labelled = interpret(Scene.grid(12, 12), kb, scores, time_limit=0)
            for result in (labelled, repair(mask, kb, time_limit=0)):
                assert result.status in ("optimal", "feasible"), f"\n{mask}{knowledge.text}"
                assert check(result.label_map, kb).passed, f"\n{mask}{knowledge.text}"
            break


def test_what_interpret_gives_passes_check():
    for seed in range(5 * SEEDS):
        rng = np.random.default_rng(seed)
        while True:
            regions, connectivity = random_regions(rng, most=12), int(rng.choice([4, 8]))
            knowledge = random_knowledge(rng, rng.choice(FORMS, 3), 0.3, connectivity)
            picture = Picture(regions, connectivity)
            if knowledge.costs(picture, rng.integers(0, 3, (20, picture.count))).min() < math.inf:
                break
        kb = parse_knowledge(knowledge.text + "ignore: [255]")
        scene = Scene.from_mask(np.where(regions < 0, 255, regions + 3))
        result = interpret(scene, kb, rng.dirichlet(np.ones(3), picture.count), time_limit=None)
        assert result.status == "optimal", knowledge.text
        assert check(result.label_map, kb, segments=regions).passed, knowledge.text
        assert check(result.label_map, kb).passed or knowledge.speaks_of_regions, knowledge.text
