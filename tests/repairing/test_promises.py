"""Each promise of a repair, on masks too large for anything but its own edits to decide."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from csp_iu import InputError, check, load_knowledge, parse_knowledge, repair

LABELS = ["background", "building", "road", "car", "sky"]
BACKGROUND, BUILDING, ROAD, CAR, SKY, VOID = *range(5), 9


def knowledge(*rules, **keys):
    return load_knowledge({"labels": LABELS, "ignore": [VOID], "rules": list(rules), **keys})


def street():
    mask = np.full((90, 120), BUILDING, np.uint8)
    mask[70:] = ROAD
    return mask


def repaired(mask, kb, *scores, **options):
    result = repair(mask, kb, *scores, time_limit=None, **options)
    assert check(result.label_map, kb).passed
    assert 0 <= result.bound <= result.cost
    return result


def changes(result):
    return sorted((each.before, each.after, each.pixels) for each in result.changes)


@pytest.mark.parametrize("gap", [12, 25, 50])
def test_no_planted_pixel_or_thread_excuses_a_floating_car(gap):
    mask = street()
    mask[60 - gap : 70 - gap, 30:60] = CAR
    result = repaired(mask, knowledge("car always touches road"))
    assert changes(result) == [("car", "building", 300)]


def test_a_short_gap_is_joined_by_a_thick_neck():
    mask = street()
    mask[28:68, 30:90] = CAR
    after = repaired(mask, knowledge("car always touches road")).label_map
    assert (after[mask != BUILDING] == mask[mask != BUILDING]).all()
    assert (after[68:70] != BUILDING).all(axis=0).sum() >= 15


def test_a_neck_goes_round_nodata():
    mask = street()
    mask[26:66, 30:90], mask[67, :86] = CAR, VOID
    after = repaired(mask, knowledge("car always touches road")).label_map
    assert (after[mask == CAR] == CAR).all()


def test_a_car_that_only_a_false_road_excuses_goes_with_it():
    mask = street()
    mask[10:20, 30:60], mask[20:22, 40:42] = CAR, ROAD
    result = repaired(mask, knowledge("car always touches road", "at most 1 road"))
    assert np.array_equal(result.label_map, street())
    assert result.cost == 304 + 80  # The car is large enough to save nothing by its outline.


def test_no_seam_excuses_a_false_patch():
    mask = street()
    mask[68:88, 30:70] = SKY
    after = repaired(mask, knowledge("sky never touches road")).label_map
    assert SKY not in after


def test_two_large_objects_are_parted_by_a_label_beside_them():
    mask = street()
    mask[:70, 20:] = SKY
    result = repaired(mask, knowledge("sky never touches road"))
    assert changes(result) == [("sky", "building", 100)]


def test_a_large_object_gains_the_few_pixels_that_it_lacks():
    mask = street()
    mask[10:50, 10:50], mask[10, 10:13] = SKY, BUILDING
    result = repaired(mask, knowledge("every sky has area >= 1600"))
    assert changes(result) == [("building", "sky", 3)]


def test_a_speck_is_shared_between_two_that_lack_a_pixel():
    mask = street()
    mask[10:50, 10:50], mask[10:50, 50:90], mask[10, 49:51] = SKY, CAR, ROAD
    result = repaired(mask, knowledge("every object has area >= 1600"))
    assert changes(result) == [("road", "car", 1), ("road", "sky", 1)]


def test_a_straight_cut_mends_an_order():
    mask = street()
    mask[:20], mask[20:73, :4] = SKY, SKY
    result = repaired(mask, knowledge("road never anywhere above sky"))
    assert result.changed_pixels == 8
    assert not (result.label_map[71:] == SKY).any()


def test_only_the_part_that_is_too_near_goes():
    mask = street()
    mask[:67, 40:80] = SKY
    result = repaired(mask, knowledge("sky never within 6 px of road"))
    assert changes(result) == [("sky", "building", 120)]


def test_a_wrong_patch_joins_the_structure_that_it_lies_against():
    mask = np.zeros((90, 120), np.uint8)
    mask[10:80, 10:40], mask[10:80, 80:110], mask[30:42, 40:52] = CAR, SKY, SKY
    assert changes(repaired(mask, knowledge("at most 1 sky"))) == [("sky", "car", 144)]


def test_a_whole_offender_may_take_a_label_of_its_group_or_of_its_scores():
    mask, rule = street(), "car always touches road"
    mask[10:20, 30:60] = CAR
    cheap = {"prices": [{"from": "car", "to": "sky", "price": 0.1}]}
    assert changes(repaired(mask, knowledge(rule, repair=cheap))) == [("car", "building", 300)]
    akin = knowledge(rule, repair=cheap, groups={"things": ["car", "sky"]})
    assert changes(repaired(mask, akin)) == [("car", "sky", 300)]
    scores = np.eye(5)[mask] * 0.95 + 0.01
    scores[mask == CAR] = 0.01, 0.01, 0.01, 0.5, 0.47
    assert changes(repaired(mask, knowledge(rule), scores)) == [("car", "sky", 300)]


def test_prices_choose_the_heir_and_a_later_one_overrides():
    mask, rule = street(), "every car has area >= 500"
    mask[62:72, 30:50] = CAR
    assert changes(repaired(mask, knowledge(rule))) == [("car", "building", 200)]
    prices = [{"to": "building", "price": "never"}]
    assert changes(repaired(mask, knowledge(rule, repair={"prices": prices})))[0][1] == "road"
    prices.append({"from": "car", "to": ["building", "sky"], "price": 0.5})
    assert repaired(mask, knowledge(rule, repair={"prices": prices})).cost == 100 + 24


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{border: -1}", "border"),
        ("{prices: [{to: a, price: 0}]}", "a price is a number above 0"),
        ("{prices: [{to: a, price: nevr}]}", "or `never`"),
        ("{prices: [{form: a, price: 1}]}", "did you mean 'from'"),
        ("{prices: [{to: c, price: 1}]}", "unknown label 'c'"),
    ],
)
def test_mistakes_in_the_costs_are_named(written, message):
    with pytest.raises(InputError, match=message):
        parse_knowledge(f"labels: [a, b]\nrepair: {written}")


def test_without_borders_the_fewest_pixels_change():
    mask, rule = street(), "every car has area >= 9"
    mask[10:12, 30:34] = CAR
    assert repaired(mask, knowledge(rule)).changed_pixels == 8
    assert repaired(mask, knowledge(rule, repair={"border": 0})).changed_pixels == 1


def test_a_pinned_pixel_grows_and_spares_what_is_round_it():
    kb = knowledge("every car has area >= 30")
    result = repaired(street(), kb, pins={(50, 30): "car"})
    assert changes(result) == [("building", "car", 30)]


@pytest.mark.parametrize("labels", [(CAR, CAR), (CAR, SKY)])
def test_an_islet_in_nodata_becomes_unlabelled(labels, tmp_path):
    mask = street()
    mask[10:20, 10:20] = VOID
    expected, mask[15, 14:16] = mask.copy(), labels
    Image.fromarray(mask).save(tmp_path / "m.png")
    result = repaired(tmp_path / "m.png", knowledge("every object has area >= 5"))
    assert (result.status, result.changed_pixels, result.cost) == ("feasible", 2, 2)
    assert {each.after for each in result.changes} == {"unlabelled"}
    assert np.array_equal(Image.open(result.save(tmp_path / "out")[0]), expected)


def test_an_islet_takes_a_lawful_label_of_its_group_and_the_rest_has_a_bound():
    mask = street()
    mask[10:20, 10:20], mask[15, 14:16], mask[40, 40] = VOID, CAR, CAR
    groups = {"things": ["road", "car", "sky"]}
    result = repaired(mask, knowledge("every object except sky has area >= 5", groups=groups))
    assert changes(result) == [("car", "building", 1), ("car", "sky", 2)]
    assert (result.status, result.cost, result.bound) == ("feasible", 3, 1)


def test_a_dormer_is_trimmed():
    mask = np.full((300, 300), BUILDING, np.uint8)
    mask[:100], mask[92:122, 50:70] = SKY, CAR
    assert changes(repaired(mask, knowledge("car never touches sky"))) == [("car", "building", 36)]


def test_a_speck_between_two_joins_the_larger():
    for small in (ROAD, CAR):
        mask = np.full((20, 40), ROAD + CAR - small, np.uint8)
        mask[:, :5], mask[10, 4:6] = small, SKY
        after = repaired(mask, knowledge("every object has area >= 5")).label_map
        assert (after[10, 4:6] == mask[0, -1]).all()


def test_a_best_effort_mends_all_that_is_not_frozen():
    mask = street()
    mask[5:65:4, 5:115:4] = CAR
    mask[5, 5] = SKY
    kb = knowledge("every object has area >= 5", freeze="sky")
    result = repair(mask, kb, best_effort=True, time_limit=None)
    assert (result.status, [each.at for each in result.violations]) == ("approximate", [(5, 5)])


def test_a_volume_loses_its_speck_and_joins_its_fragment():
    volume = np.zeros((24, 24, 50), np.uint8)
    volume[4:20, 4:20, 2:26] = volume[4:20, 4:20, 28:46] = volume[1, 1, 48] = CAR
    result = repaired(volume, knowledge("at most 1 car"))
    assert result.label_map.shape == volume.shape
    speck, neck = sorted(result.changes, key=lambda each: each.pixels)
    assert (speck.at, speck.after, neck.after) == ((48, 1, 1), "background", "car")
    assert neck.pixels >= 2 * 25


def test_a_soft_rule_on_regions_is_counted_and_mended_where_that_pays():
    mask = street()
    mask[:70], mask[88:, 40:46] = SKY, SKY
    light, heavy = ({"rule": "sky never mostly below road", "weight": w} for w in (0.001, 100))
    left = repaired(mask, knowledge(light))
    assert (left.status, left.changed_pixels) == ("feasible", 0)
    assert left.cost == pytest.approx(sum(each.cost for each in left.violations))
    assert changes(repaired(mask, knowledge(heavy))) == [("sky", "road", 12)]


@pytest.mark.parametrize("specks", [1, 2])
def test_a_tile_of_islets_alone_becomes_unlabelled(specks):
    mask = np.full((40, 40), VOID, np.uint8)
    mask[5:7, 5:7] = mask[10 * specks - 5 : 10 * specks - 3, 5:7] = CAR
    result = repaired(mask, knowledge("every object has area >= 10"))
    assert (result.status, result.bound) == ("feasible", 0)
    assert (result.label_map == VOID).all()


@pytest.mark.parametrize("rules", [["at least 1 road"], ["at least 1 road", "at least 1 car"]])
def test_a_least_number_that_is_met_allows_no_planting(rules):
    mask = street()
    mask[10:30, 30:70] = CAR
    after = repaired(mask, knowledge("car always touches road", *rules)).label_map
    assert ndimage.label(after == ROAD)[1] == 1
    assert (after[mask == CAR] == (CAR if len(rules) == 2 else BUILDING)).all()


def test_a_speck_is_worth_no_neck():
    mask = street()
    mask[10:30, 30:70], mask[20, 71] = CAR, ROAD
    assert CAR not in repaired(mask, knowledge("car always touches road")).label_map


def with_small_faults():
    leak, halves, near, gap = street(), street(), street(), street()
    leak[5:65, 5:65], leak[30:40, 30:40], leak[29, 35] = CAR, SKY, BUILDING
    yield leak, "car always contains sky", 1
    halves[5:65, 5:115], halves[5:65, 60] = SKY, BUILDING
    yield halves, "every sky has area >= 6000", 60
    near[8:58, 20:100] = CAR
    yield near, "car always within 12 px of road", 400
    gap[29:69, 20:100] = CAR
    yield gap, "car always mostly above road", 80


@pytest.mark.parametrize(("mask", "rule", "most"), list(with_small_faults()))
def test_a_large_object_is_not_erased_for_a_small_fault(mask, rule, most):
    assert 0 < repaired(mask, knowledge(rule)).changed_pixels <= most


def test_a_pocket_in_a_frozen_label_is_proved_too_small():
    mask = np.full((600, 600), SKY, np.uint8)
    mask[300, 300], mask[:50] = CAR, ROAD
    assert (
        repair(mask, knowledge("every object has area >= 5", freeze="sky")).status == "infeasible"
    )
    exempt = knowledge("every object except road has area >= 5", freeze="sky")
    assert changes(repaired(mask, exempt)) == [("car", "road", 1)]


@pytest.mark.parametrize(
    ("rule", "top", "speck"),
    [
        ("car never anywhere above sky", 20, (78, 40)),
        ("car never touches sky", 20, (50, 12)),
        ("car never within 3 px of sky", 20, (50, 12)),
        ("car never touches sky", 10, (0, 0)),
        ("car always touches road", 20, (0, 0)),
    ],
)
def test_a_thin_object_is_not_erased_for_a_small_fault(rule, top, speck):
    mask = np.full((100, 60), BUILDING, np.uint8)
    mask[:10], mask[80:], mask[top:79, 10:12], mask[speck] = SKY, ROAD, CAR, SKY
    assert 0 < repaired(mask, knowledge(rule)).changed_pixels <= 8


def test_a_size_is_mended_though_the_sentence_also_asks_for_a_shape():
    mask = street()
    mask[10:50, 10:51] = CAR
    assert (
        repaired(mask, knowledge("every car has area >= 1650 and solidity >= 0.5")).changed_pixels
        <= 41
    )


def test_a_dent_is_filled_round_an_unlabelled_pixel_and_the_neighbour_stays():
    mask = street()
    mask[10:60, 10:60] = CAR
    mask[25:45, 30:60], mask[35, 40] = BUILDING, VOID
    assert repaired(mask, knowledge("every car has solidity >= 0.9")).changed_pixels < 600


def test_a_part_of_a_figure_that_void_cuts_off_is_left_as_it_was():
    mask = street()
    mask[10:60, 10:60] = CAR
    mask[25:45, 30:60] = BUILDING
    mask[32:39, 40:47], mask[35, 43] = VOID, BUILDING
    assert repaired(mask, knowledge("every car has solidity >= 0.9")).changed_pixels < 600
