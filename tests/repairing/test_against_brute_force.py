"""Repairs under random rules, judged by the naive judge. No search here has a time limit."""

import itertools
import math
import os
from functools import cache

import numpy as np
import pytest

from csp_iu import Scene, check, interpret, parse_knowledge, repair
from tests.naive_judge import Objects, Picture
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


def changes(before, after, innocent):
    """What a repair minimises: the innocent pixels that it changes, and then all of them."""
    changed = before.ravel() != after.ravel()
    return int((changed & innocent.ravel()).sum()), int(changed.sum())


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


@pytest.mark.parametrize("form", EXACT_FORMS)
def test_a_repair_of_a_tiny_mask_is_the_least_that_brute_force_finds(form):
    for seed in range(SEEDS // 3 if form in NEED_AN_INNER_PIXEL else SEEDS):
        rng, connectivity = np.random.default_rng([seed, FORMS.index(form)]), (4, 8)[seed % 2]
        knowledge, mask = tiny_case(rng, form, connectivity)
        case = f"\n{mask}{knowledge.text}"
        valid = valid_masks(knowledge, mask.shape, connectivity)
        result = repair(mask, parse_knowledge(knowledge.text), time_limit=None)
        assert result.status == ("optimal" if len(valid) else "infeasible"), case
        if len(valid):
            innocent = JudgedMask(mask, connectivity).innocent_pixels(knowledge)
            least = min(changes(mask, each, innocent) for each in valid)
            assert (valid == result.label_map.ravel()).all(axis=1).any(), case
            assert changes(mask, result.label_map, innocent) == least, case
            assert result.cost == least[1], case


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
        if not knowledge.speaks_of_regions:
            innocent = JudgedMask(mask, connectivity).innocent_pixels(knowledge)
            assert changes(mask, result.label_map, innocent) <= changes(mask, valid, innocent), case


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
