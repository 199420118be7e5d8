from dataclasses import replace

import numpy as np

from csp_iu.evidence import Evidence
from csp_iu.language import add_rules, parse_knowledge
from csp_iu.learning.compatibility import compatibilities
from csp_iu.learning.rule_mining import propose_for_solving
from csp_iu.learning.true_masks import TrueMask
from csp_iu.learning.tuning import ValidationScene, gain, harmless_rules, merit, tune_weights
from csp_iu.metrics import Agreement
from csp_iu.scene import RegionGraph
from tests.painted_scenes import SEED, landscape

KB = parse_knowledge(SEED)


def masks(count):
    return [landscape(seed)[1].astype(int) for seed in range(count)]


def proposed(masks, kb=KB):
    proposals = propose_for_solving([TrueMask.of(mask, kb) for mask in masks], kb)
    return {each.rule.source.text: each.support for each in proposals}


def test_few_examples_give_no_rules():
    assert not proposed(masks(29))


def test_one_exception_in_a_hundred_is_borne_and_two_are_not():
    examples = masks(100)
    examples[0][0, 0] = 2
    assert proposed(examples)["sky never touches grass"] == "99 of 100 images"
    examples[1][0, 0] = 2
    assert "sky never touches grass" not in proposed(examples)


def test_a_rule_that_masks_left_out_break_is_soft_with_a_weight():
    """The exceptions come together, as in the frames of a video."""
    examples = masks(40)
    hard = propose_for_solving([TrueMask.of(mask, KB) for mask in examples], KB)
    assert any(each.rule.is_hard and "always" in each.rule.source.text for each in hard)
    for mask in examples[:8]:
        mask[:] = mask[::-1]
    soft = propose_for_solving([TrueMask.of(mask, KB) for mask in examples], KB)
    assert {each.rule.weight for each in soft} == {3.7}


def test_only_images_with_the_labels_count():
    examples = masks(40)
    for mask in examples[:5]:
        mask[mask == 3] = 2
    assert proposed(examples)["stone never touches edge"] == "35 of 35 images"


def test_a_union_is_found_where_no_single_label_will_do():
    examples = masks(30)
    for mask in examples[:10]:
        mask[mask == 2] = 1
    assert "stone always inside grass or hedge" in proposed(examples)


def test_rules_that_the_author_has_are_not_repeated():
    assert "at most 1 sky" in proposed(masks(30))
    assert "at most 1 sky" not in proposed(masks(30), add_rules(KB, "At most 1 sky."))


def test_awkward_names_are_quoted():
    kb = parse_knowledge("labels: [edge, low hedge, '2', 'a\"b']")
    assert '"edge" never touches "2"' in proposed(masks(30), kb)


def test_masks_that_hide_their_borders_are_no_witnesses():
    (mask,) = masks(1)
    assert TrueMask.of(np.where(np.arange(48) % 4, -1, mask), KB) is None
    mask[1:][mask[1:] != mask[:-1]] = -1
    assert TrueMask.of(mask, KB) is None


def test_compatibilities_have_a_direction():
    rules = compatibilities([TrueMask.of(mask, KB) for mask in masks(5)], 4)
    above, beside = (rule.shape.table for rule in rules)
    assert 1 - above.entries[1][0] > 2 * (1 - above.entries[0][1])
    assert np.array_equal(beside.entries, np.transpose(beside.entries))


def trial(truth, guessed):
    labels = np.eye(4)
    evidence = Evidence(0.1 + 0.6 * labels[guessed.ravel()], np.ones((truth.size, 4), bool), True)
    return ValidationScene(
        RegionGraph.grid(*truth.shape[::-1]), labels[truth.ravel()].astype(int), evidence
    )


def street():
    """A pole that is found along half of its length, and specks that are as sure as it is."""
    truth = np.repeat([0, 2], 1200).reshape(40, 60)
    truth[6:34, 30] = 3
    guessed = truth.copy()
    guessed[20:34, 30] = 2
    for row, column in np.ndindex(2, 2):
        guessed[2 + row : 18 : 5, 2 + column : 26 : 5] = 2
    return truth, guessed


def test_smoothing_by_pairs_clears_specks_and_spares_a_pole():
    truth, guessed = street()
    scene, matrices = trial(truth, guessed), compatibilities([TrueMask.of(truth, KB)] * 3, 4)
    labels = scene.optimum(tune_weights([scene], KB, matrices)).reshape(truth.shape)
    assert (labels[:20] == truth[:20]).all()
    for smoothing in (0.1, 0.2, 0.4, 0.8):  # No even smoothing does both.
        labels = scene.optimum(replace(KB, smoothing=smoothing)).reshape(truth.shape)
        assert (labels[:20] != truth[:20]).any()


def test_a_little_merit_does_not_pay_for_erasing_a_label():
    def agreement(right, poles):
        rows = [[right, 1000 - right, 0], [0, 1000, 0], [0, 25 - poles, poles]]
        return Agreement.of(np.array(rows))

    before, erased = agreement(800, 1), agreement(825, 0)
    assert merit(erased) > merit(before)
    assert (
        gain(before, erased) < 0 < gain(before, agreement(805, 1)) < gain(before, agreement(900, 0))
    )


def test_smoothing_is_raised_for_noisy_evidence_only():
    truth = np.repeat([0, 2], 72).reshape(12, 12)
    noisy = truth.copy()
    noisy[2::6, 2::3] = 1
    tuned = tune_weights([trial(truth, noisy)], KB, [])
    assert np.array_equal(trial(truth, noisy).optimum(tuned), truth.ravel())
    assert tune_weights([trial(noisy, noisy)], KB, []).smoothing <= 0.2


def test_smoothing_spares_a_pole_though_erasing_it_would_be_more_accurate():
    truth = np.repeat([0, 2], 288).reshape(24, 24)
    truth[2:10, 3] = 3
    noisy = truth.copy()
    noisy[3:6, 8:11] = noisy[3:6, 15:18] = 2
    scene = trial(truth, noisy)
    gentle = scene.optimum(tune_weights([scene], KB, []))
    heavy = scene.optimum(replace(KB, smoothing=0.8))
    assert scene.correct_pixels(heavy) > scene.correct_pixels(gentle)
    assert ((heavy == 3).sum(), (gentle == 3).sum()) == (0, 8)


def test_a_rule_that_costs_accuracy_is_dropped():
    truth = np.repeat([0, 2], 18).reshape(6, 6)
    good, bad = add_rules(KB, ["grass never directly above sky", "sky never touches grass"]).rules
    assert harmless_rules([trial(truth, truth)], KB, [good, bad]) == [good]


def test_a_filter_spares_a_rule_from_specks():
    examples = [mask.repeat(3, axis=0).repeat(3, axis=1) for mask in masks(40)]
    for mask in examples[:20]:
        mask[-1, 0] = 0
    about_sky = [text for text in proposed(examples) if text.startswith("sky")]
    assert "sky never touches bottom edge" not in about_sky
    assert any("with area >=" in text and text.endswith("edge") for text in about_sky)
    rules = [each.rule for each in propose_for_solving([TrueMask.of(m, KB) for m in examples], KB)]
    assert not any(rule.is_hard for rule in rules if "with area" in rule.source.text)


def test_no_border_is_dearer_than_a_fringe_of_a_thin_label():
    truth, _ = street()
    for rule in compatibilities([TrueMask.of(truth, KB)] * 3, 4):
        costs = 1 - np.array(rule.shape.table.entries)
        assert (costs <= (costs[:, :, None] + costs).min(axis=1) + 0.02).all()
