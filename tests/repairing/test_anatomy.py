"""Repairs of drawn volumes: a spine is renumbered, sides are swapped, and fragments are joined."""

import nibabel
import numpy as np
import pytest
from scipy import ndimage

from csp_iu import check, load_knowledge, repair
from csp_iu.scene import mask_objects
from csp_iu.scene.lobes import Structure

LEVELS = [f"level{number}" for number in range(1, 9)]
SPINE = {
    "labels": ["background", *LEVELS],
    "groups": {"spine": LEVELS},
    "rules": ["spine in order from bottom to top"],
}
PAIR = {
    "labels": ["background", "one", "other", "liver"],
    "groups": {"pair": ["one", "other"]},
    "rules": ["at most 1 one", "at most 1 other", "one never centred right of other"],
}


def spine(levels=6):
    """(x, y, z). Each body has an arch behind it, which touches the next one's at a thin joint."""
    volume = np.zeros((24, 40, 14 * levels + 6), np.uint8)
    for level in range(levels):
        low = 3 + 14 * level
        volume[4:20, 22:37, low : low + 11] = level + 1
        volume[9:15, 6:22, low + 3 : low + 8] = level + 1
        volume[11:13, 7:9, low - 1 : low + 13] = level + 1
    return volume


@pytest.fixture
def repaired(tmp_path):
    def run(volume, kb, spacing=(1, 1, 1)):
        nibabel.save(nibabel.Nifti1Image(volume, np.diag([*spacing, 1])), tmp_path / "a.nii.gz")
        result = repair(tmp_path / "a.nii.gz", kb, time_limit=None)
        result.save(tmp_path / "out")
        assert check(tmp_path / "out" / "a.labels.nii.gz", kb).passed
        return np.asarray(nibabel.load(tmp_path / "out" / "a.labels.nii.gz").dataobj)

    return run


@pytest.mark.parametrize(
    "labels", [[1, 2, 4, 5, 5, 6], [1, 2, 3, 4, 6, 7], [1, 3, 2, 4, 5, 6], [1, 2, 3, 3, 5, 6]]
)
def test_levels_are_renumbered_with_their_arches(labels, repaired):
    truth = spine()
    after = repaired(np.uint8([0, *labels])[truth], SPINE)
    assert (after != truth).sum() <= 2 * 4 * 2  # a joint or two, where nothing tells the sides


def test_a_body_of_two_labels_takes_one(repaired):
    truth = spine()
    given = truth.copy()
    given[4:11, 22:37][truth[4:11, 22:37] == 3] = 4
    assert np.array_equal(repaired(given, SPINE), truth)


def test_a_right_spine_loses_only_its_speck_and_an_island_is_no_body(repaired):
    truth = np.pad(spine(), [(0, 40), (0, 0), (0, 0)])
    given = truth.copy()
    given[1, 1, 1], given[48:60, 24:36, 30:42] = 5, 2
    assert np.array_equal(repaired(given, SPINE), truth)


def test_a_sliver_at_the_end_keeps_its_place_in_the_order(repaired):
    truth = spine()[:, :, : 14 * 5 + 5]
    after = repaired(np.uint8([0, 1, 2, 4, 4, 5, 6])[truth], SPINE)
    assert (after[truth == 6] == 6).mean() > 0.95


def test_an_arch_goes_to_the_body_that_its_neighbours_would_give_it_to(repaired):
    truth = spine(8)
    for level in range(7):  # Joints as thick as the arches leave no neck to go by.
        truth[9:15, 6:11, 11 + 14 * level : 20 + 14 * level] = level + 1
    given = truth.copy()
    given[:, :14][truth[:, :14] == 4] = 5
    given[4:11, 22:37][truth[4:11, 22:37] == 4] = 5
    assert (repaired(given, SPINE)[:, :14][truth[:, :14] == 4] == 4).mean() > 0.8


def test_a_numbering_in_doubt_is_warned_of_and_a_pin_settles_it(tmp_path, caplog):
    truth, path = spine(), tmp_path / "a.nii"
    given = np.uint8([0, 1, 2, 3, 5, 6, 7])[truth]
    nibabel.save(nibabel.Nifti1Image(given, np.diag([2, 2, 2, 1])), path)
    repair(path, SPINE)
    assert "one level off" in caplog.text
    caplog.clear()
    for lowest in (1, 2, 3):
        after = repair(path, SPINE, pins={(10, 30, 8): f"level{lowest}"}).label_map
        assert after[10, 30, 8::14].tolist() == list(range(lowest, lowest + 6))
    assert "one level off" not in caplog.text


def saved(tmp_path, volume, name="a.nii"):
    nibabel.save(nibabel.Nifti1Image(volume, np.diag([2, 2, 2, 1])), tmp_path / name)
    return tmp_path / name


def test_a_pin_on_a_process_speaks_for_its_own_body(tmp_path):
    truth = spine()
    for level in range(1, 6):  # Each hangs down behind the arch below.
        truth[10:14, 1:4, 14 * level - 5 : 14 * level + 7] = level + 1
        truth[10:14, 1:7, 14 * level + 6 : 14 * level + 8] = level + 1
    after = repair(saved(tmp_path, truth), SPINE, pins={(11, 2, 23): "level4"}).label_map
    assert after[10, 30, 8::14].tolist() == [2, 3, 4, 5, 6, 7]


def test_a_scribble_on_zeros_pins_only_what_is_drawn(tmp_path):
    pins = np.zeros_like(spine())
    pins[8:12, 30, 8] = 2
    after = repair(saved(tmp_path, spine()), SPINE, pins=saved(tmp_path, pins, "p.nii")).label_map
    assert after[10, 30, 8::14].tolist() == [2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("more", "pins"),
    [({}, {(10, 30, 8): "level1", (10, 30, 22): "level4"}), ({"keep": ["level3"]}, None)],
)
def test_bodies_that_cannot_be_numbered_get_no_repair(more, pins, tmp_path, caplog):
    given = np.uint8([0, 1, 2, 3, 3, 5, 6])[spine()]
    assert repair(saved(tmp_path, given), SPINE | more, pins=pins).status == "unknown"
    assert "No consecutive labels for the 6 bodies" in caplog.text


def test_an_island_with_a_far_label_is_no_sign_of_missing_levels(repaired):
    truth = np.pad(spine(4), [(0, 0), (0, 0), (0, 50)])
    given = truth.copy()
    given[9:14, 27:32, 100:105] = 8
    assert np.array_equal(repaired(given, SPINE), truth)


def test_objects_too_thin_to_have_bodies_are_shifted_whole():
    mask = np.zeros((20, 30), np.uint8)
    mask[[17, 13, 9, 5], 2:28] = np.array([[1], [2], [3], [5]])
    assert repair(mask, SPINE).label_map[[17, 13, 9, 5], 5].tolist() == [1, 2, 3, 4]


def pair():
    volume = np.zeros((50, 20, 40), np.uint8)
    volume[4:20, 3:17, 4:36], volume[26:46, 3:17, 4:36] = 1, 2
    return volume


@pytest.mark.parametrize("start", [0, 10, 20, 30])
@pytest.mark.parametrize("swap", [[0, 2, 1], [0, 1, 1]], ids=["both", "one"])
def test_sides_that_are_swapped_in_whole_or_in_part_are_put_right(start, swap, repaired):
    truth, given = pair(), pair()
    start = max(start, 10 * (swap == [0, 1, 1]))
    given[..., start:] = np.uint8(swap)[truth[..., start:]]
    assert np.array_equal(repaired(given, PAIR), truth)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.8, 0.8, 2.5)])
def test_a_gap_is_filled_from_side_to_side(spacing, repaired):
    given = pair()
    given[:22, :, 18:20] = 0
    after = repaired(given, PAIR, spacing)
    assert np.array_equal(after[pair() > 0], pair()[pair() > 0])
    assert not after[~ndimage.binary_dilation(pair() > 0, iterations=2)].any()


def test_a_free_organ_outlasts_a_larger_patch_of_its_label(repaired):
    truth = np.zeros((90, 20, 24), np.uint8)
    truth[2:50, 2:18, 2:22], truth[76:88, 2:18, 2:22] = 3, 1
    given = truth.copy()
    given[2:16][truth[2:16] == 3] = 1
    single = {"labels": PAIR["labels"], "rules": ["at most 1 one"]}
    assert np.array_equal(repaired(given, single), truth)


def test_erasing_much_of_an_organ_is_warned_of(repaired, caplog):
    given = np.pad(np.minimum(pair(), 1), [(0, 150), (0, 0), (0, 0)])
    given[170:190], given[26:46] = given[26:46], 0
    repaired(given, {"labels": ["background", "kidney"], "rules": ["at most 1 kidney"]})
    assert "takes away 44% of kidney" in caplog.text


def test_the_fragments_of_a_lone_organ_are_no_pair(repaired):
    given = np.where(pair() == 1, 1, 0).astype(np.uint8)
    given[..., 18:20] = given[:6, :, 20:] = 0
    assert np.unique(repaired(given, PAIR)).tolist() == [0, 1]


def test_a_thin_fragment_is_joined_and_not_erased():
    mask = np.zeros((21, 200), np.uint8)
    mask[9:12] = 1
    broken = np.where(np.abs(np.arange(200) - 100) < 3, 0, mask)
    kb = {"labels": ["grass", "road"], "rules": ["at most 1 road"]}
    assert (repair(broken, kb).label_map == mask).mean() > 0.995


def test_a_price_of_never_gives_a_neck_and_not_a_thread():
    mask = np.zeros((90, 80), np.uint8)
    mask[70:], mask[10:30, 25:55] = 1, 2
    kb = {
        "labels": ["building", "road", "car"],
        "rules": ["car always touches road"],
        "repair": {"prices": [{"from": "car", "to": "building", "price": "never"}]},
    }
    assert (repair(mask, kb).label_map[50] > 0).sum() >= 9


def test_an_object_that_is_a_pixel_short_gains_it():
    mask = np.zeros((120, 60), np.uint8)
    mask[10:109, 10:50] = 1
    result = repair(
        mask, {"labels": ["sky", "tower"], "rules": ["every tower has height >= 100 px"]}
    )
    assert result.changed_pixels == 40


@pytest.mark.parametrize("name", ["spine", "abdomen"])
def test_the_bundled_anatomy_has_the_published_values(name):
    values = {label.name: label.value for label in load_knowledge(name).labels}
    assert (values["liver"], values["vertebrae_L5"], values["costal_cartilages"]) == (5, 27, 117)


@pytest.mark.parametrize("shape", [(20, 25), (9, 10, 11)])
def test_depth_is_the_distance_transform(shape):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        mask = ndimage.uniform_filter(rng.random(shape), 3) > 0.45
        graph, spacing = mask_objects(mask.astype(int), 4), rng.uniform(0.5, 3, len(shape))
        depth = Structure.of(graph, graph.ids == 1, spacing).depth
        padded = np.pad(mask, 1)
        assert depth == pytest.approx(ndimage.distance_transform_edt(padded, spacing)[padded], 1e-5)


@pytest.mark.parametrize(("width", "lobes"), [(3, 2), (11, 1)])
def test_lobes_part_at_a_thin_neck(width, lobes):
    mask = np.zeros((15, 50), int)
    mask[1:14, 1:18] = mask[1:14, 32:49] = mask[2 : 2 + width, 18:32] = 1
    graph = mask_objects(mask, 4)
    assert len(np.unique(Structure.of(graph, graph.ids == 1, np.ones(2)).lobes(0.6))) == lobes


def test_a_neck_is_blamed_on_the_rule_of_the_organ_that_it_joins():
    given = pair()
    given[:22, :, 18:20], given[48, 1, 1] = 0, 2
    reasons = {
        each.after: each.reason
        for each in repair(given, PAIR | {"rules": PAIR["rules"][:2]}).changes
    }
    assert reasons == {"one": "at most 1 one", "background": "at most 1 other"}


def test_a_fragment_that_lies_on_another_organ_as_the_rest_does_is_joined():
    given = np.zeros((24, 24, 70), np.uint8)
    given[2:22, 2:10, 2:68] = 3
    given[2:22, 10:22, 2:36] = given[2:22, 10:22, 44:68] = 1
    after = repair(given, PAIR | {"rules": ["at most 1 one"]}).label_map
    assert np.array_equal(after[given > 0], given[given > 0])


def test_a_level_that_a_filter_leaves_out_is_not_missing(repaired):
    volume = spine()
    volume[11:13, :7, 35] = 3
    kb = SPINE | {"rules": ["inner spine in order from bottom to top"]}
    assert np.array_equal(repaired(volume, kb), volume)


def test_a_missed_level_renames_no_others(tmp_path, caplog):
    given = np.where(spine() == 3, 0, spine()).astype(np.uint8)
    nibabel.save(nibabel.Nifti1Image(given, np.eye(4)), path := tmp_path / "a.nii")
    assert repair(path, SPINE).status == "unknown"
    assert "empty place for level3" in caplog.text
    closest = repair(path, SPINE, best_effort=True)
    assert (closest.status, closest.changed_pixels, len(closest.violations)) == (
        "approximate",
        0,
        1,
    )


def test_a_wide_gap_is_filled_though_that_costs_more_than_the_fragment(repaired):
    given = pair()
    given[:22, :, 24:31] = 0
    assert repaired(given, PAIR)[pair() == 1].all()


def test_a_gap_is_filled_whole_though_a_sliver_would_join_its_sides(repaired):
    truth = pair()
    truth[4:6, 3:5, 10:30], truth[6:9, 3:17, 16:22], truth[4:6, 5:17, 16:22] = 1, 0, 0
    given = truth.copy()
    given[:22, :, 18] = 0
    assert repaired(given, PAIR)[truth == 1].all()


@pytest.mark.parametrize(("feature", "axis"), [("depth", 0), ("height", 1), ("width", 2)])
def test_a_box_that_is_too_long_is_trimmed_along_that_axis(feature, axis):
    volume = np.zeros((70, 70, 70), np.uint8)
    volume[3:13, 3:13, 3:13] = volume[25:35, 25:35, 25:35] = 1
    np.moveaxis(volume, axis, 0)[47:60, 47:57, 47:57] = 1
    kb = {"labels": ["background", "box"], "rules": [f"box is equal in {feature}"]}
    assert repair(volume, kb).changed_pixels == 200


def test_an_order_that_is_stated_backwards_turns_no_spine_upside_down(tmp_path, caplog):
    kb = SPINE | {"rules": ["spine in order from top to bottom"]}
    assert repair(saved(tmp_path, spine()), kb).status == "unknown"
    assert "runs the other way" in caplog.text
