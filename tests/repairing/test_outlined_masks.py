"""Repairs of masks with void outlines, under random rules, judged by the naive judge."""

import itertools
import math

import numpy as np
import pytest

from tests.naive_judge import Picture
from tests.random_object_rules import OBJECT_FORMS
from tests.random_rules import FORMS_WITH_PATTERNS as FORMS
from tests.random_rules import connected_regions, random_knowledge
from tests.repairing import test_against_brute_force as brute_force
from tests.repairing.test_against_brute_force import EXACT_FORMS, SEEDS, Promises

VOID, WIDTH = 255, 2
MASKS_TRIED = 20


def obeys(mask, knowledge, connectivity):
    regions = connected_regions(mask, connectivity)
    if regions.max() < 0:
        return True
    labels = mask.ravel()[np.unique(regions, return_index=True)[1][-regions.max() - 1 :]]
    picture = Picture(regions, connectivity, outline_width=WIDTH)
    return knowledge.costs(picture, labels[None])[0] < math.inf


def outlined(rng, mask):
    """A copy with a row or a column of void put in, and perhaps a speck of it."""
    axis = rng.integers(2)
    mask = np.insert(mask, rng.integers(1, mask.shape[axis]), -1, axis)
    mask[*rng.integers(mask.shape)] = rng.choice([-1, mask.max()])
    return mask


def repaired(mask, knowledge):
    knowledge = knowledge._replace(text=f"{knowledge.text}ignore: {VOID}\noutline_width: {WIDTH}\n")
    return brute_force.repaired(np.where(mask < 0, VOID, mask), knowledge)


def lawful_masks(mask, knowledge, connectivity):
    """Every one with the same void. The rules must not speak of regions."""
    cells = np.where(mask < 0, -1, np.cumsum(mask >= 0).reshape(mask.shape) - 1)
    labellings = np.array(list(itertools.product(range(3), repeat=cells.max() + 1)))
    costs = knowledge.costs(Picture(cells, connectivity, outline_width=WIDTH), labellings)
    return [np.append(labels, -1)[cells] for labels in labellings[costs < math.inf]]


def cost_of(after, promises):
    """Sides against void are no border."""
    total = ((after != promises.before) * (1 + 4 * promises.innocent)).sum()
    total += promises.forgone(after)
    for axis in range(2):
        old, new = (np.diff(each, axis=axis) != 0 for each in (promises.before, after))
        offending, void = (
            np.delete(each, 0, axis) | np.delete(each, -1, axis)
            for each in (promises.offending, after < 0)
        )
        total += (new & ~void & (~old | offending)).sum()
    return total


def is_rooted(after, before, connectivity):
    regions = connected_regions(after, connectivity)
    return set(regions[after == before]) == set(regions.ravel())


@pytest.mark.parametrize("form", EXACT_FORMS)
def test_the_claims_of_a_tiny_repair_are_true(form):
    for seed in range(SEEDS // 6):
        rng = np.random.default_rng([seed, *form.encode()])
        connectivity = int(rng.choice([4, 8]))
        knowledge = random_knowledge(rng, [form, rng.choice(EXACT_FORMS)], 0, connectivity)
        mask = outlined(rng, rng.integers(0, 3, (2, 3)))
        if knowledge.speaks_of_regions:
            continue
        result, case = repaired(mask, knowledge), f"\n{mask}{knowledge.text}"
        lawful = lawful_masks(mask, knowledge, connectivity)
        if result.after is None:
            assert not lawful, case
            continue
        assert obeys(result.after.mask, knowledge, connectivity), case
        rooted = (each for each in lawful if is_rooted(each, mask, connectivity))
        promises = Promises(result, 1)
        least = min((cost_of(each, promises) for each in rooted), default=math.inf)
        assert result.bound <= least + 1e-6, case


@pytest.mark.parametrize("form", {form: form for form in FORMS} | OBJECT_FORMS)
def test_a_repair_is_lawful_and_keeps_the_outlines(form):
    for seed in range(SEEDS // 6):
        rng = np.random.default_rng([seed, *form.encode()])
        connectivity = int(rng.choice([4, 8]))
        forms = [OBJECT_FORMS.get(form, form)]
        for _ in range(MASKS_TRIED):
            knowledge = random_knowledge(rng, forms, 0, connectivity)
            valid = outlined(rng, rng.integers(0, 3, (2, 2)).repeat(2, 0).repeat(2, 1))
            mask = np.where((rng.random(valid.shape) < 0.15) & (valid >= 0), rng.integers(3), valid)
            is_mendable = obeys(valid, knowledge, connectivity) and not knowledge.speaks_of_regions
            if is_mendable and not obeys(mask, knowledge, connectivity):
                result, case = repaired(mask, knowledge), f"\n{mask}{knowledge.text}"
                if form == "becomes" and result.status == "infeasible":  # Its pins may allow none.
                    break
                assert result.status in ("optimal", "feasible"), case
                assert obeys(result.after.mask, knowledge, connectivity), case
                assert (result.label_map[mask < 0] == VOID).all(), case
                break
