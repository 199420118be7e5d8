"""`repair` of a map's polygons relabels them whole, and `check` agrees with what it writes."""

import numpy as np
import pytest

import csp_iu
from tests.layers.test_parcels_out import IMAGE, OUT, box, write_layer
from tests.small_map import LABELS, cells, shapes, write_map, write_rules

MERGING = LABELS.replace("{value", "{instances: false, value")
STRIPS = [box(0, 8), box(8, 10), box(10, 13), box(13, 20)]


def repaired(names, *rules, parcels=STRIPS, labels=LABELS, **options):
    """The result, and the labels that it writes. The parcels have a `depth_m` of 0, 1, 2..."""
    columns = {"label": np.array(names.split(), object), "depth_m": np.arange(len(parcels))}
    mask = write_layer("a.gpkg", parcels, columns, kind="Unknown")
    kb, image = write_rules(*rules, labels=labels), write_map("a.tif", IMAGE)
    result = csp_iu.repair(mask, kb, image=image, **options)
    if OUT not in result.save("out"):
        return result, None
    assert csp_iu.check(OUT, kb, image=image).passed == (result.status != "approximate")
    assert all(new.equals(old) for new, old in zip(shapes(OUT, "parcels"), parcels, strict=True))
    return result, " ".join(str(name) for (name,) in cells(OUT, "parcels", "label"))


def test_a_valid_map_keeps_its_labels():
    result, names = repaired("grass water water town", "grass never touches town")
    assert (result.status, result.cost, names) == ("optimal", 0, "grass water water town")


def test_a_parcel_changes_whole_where_a_strip_of_pixels_would_do():
    result, names = repaired("grass grass water town", "water never touches town")
    assert (result.status, result.changed_pixels, names) == (
        "optimal",
        30,
        "grass grass grass town",
    )


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(LABELS, "grass grass grass grass"), (MERGING, "grass water water grass")],
)
def test_parcels_add_their_areas_only_if_their_label_merges(labels, expected):
    rule = "every water has area >= 0.4 ha"
    assert repaired("grass water water grass", rule, labels=labels)[1] == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(LABELS, "grass grass water grass"), (MERGING, "grass water water grass")],
)
def test_rules_read_attributes_and_merged_parcels_have_their_mean(labels, expected):
    rule = "every water has depth_m >= 1.55"  # The mean by area is 1.6.
    assert repaired("grass water water grass", rule, labels=labels)[1] == expected


def test_a_pin_holds_a_whole_parcel_and_two_may_not_share_one():
    names, rule = "grass grass water town", "water never touches town"
    assert repaired(names, rule, pins={(11, 5): "water"})[1] == "grass grass water water"
    with pytest.raises(csp_iu.InputError, match="feature 3 is pinned to both"):
        repaired(names, rule, pins={(11, 5): "water", (12, 5): "town"})


def test_a_label_from_nowhere_is_a_last_resort_with_a_warning(caplog):
    rules = "every water has area >= 0.3 ha", "every grass has area >= 0.3 ha"
    assert repaired("grass water water grass", *rules)[1] == "grass town water grass"
    assert "1 parcel(s) take a label that lies nowhere beside them" in caplog.text


def test_a_rule_that_only_a_split_could_mend_is_infeasible():
    case = "grass grass water town", "water covers >= 1%", "every water has area <= 0.1 ha"
    assert repaired(*case)[0].status == "infeasible"
    assert repaired(*case, best_effort=True)[0].status == "approximate"


def test_a_stray_piece_that_nothing_can_mend_is_named(caplog):
    parcels = [box(0, 8), box(8, 14) | box(18, 19, 0, 1)]
    rules = (f"every {name} has area >= 0.1 ha" for name in ("grass", "water", "town"))
    assert repaired("grass water", *rules, parcels=parcels, labels=MERGING)[1] is None
    assert "touches nothing; the first is feature 2" in caplog.text
