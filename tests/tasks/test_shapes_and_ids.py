"""`check` on overlapping shapes and on instance ids, against plain sets of pixels."""

import json
from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from scipy import ndimage

import csp_iu
from tests.naive_measures import thin_pixels
from tests.naive_shapes import SIDES, NaiveScene, Thing, border, moved, patches, pixels_of

SHAPE = (9, 11)
RELATIONS = [
    "touches",
    "overlaps",
    *(f"{kind} {side}" for kind in ("directly", "mostly", "anywhere") for side in SIDES),
    "within 2.5 px of",
]


def run_lengths(marked):
    runs = [len(list(run)) for _, run in groupby([False, *marked.T.ravel().tolist()])]
    return {"size": marked.shape, "counts": [runs[0] - 1, *runs[1:]]}


def random_pixels(random, earlier):
    marked = np.zeros(SHAPE, bool)
    top, left = random.integers(0, SHAPE)
    height, width = random.integers(1, 8, 2)
    marked[top : top + height, left : left + width] = True
    kind = random.choice(["box", "ragged", "copy", "part", "ring"], p=[0.4, 0.15, 0.1, 0.2, 0.15])
    if kind == "ragged":
        marked &= random.random(SHAPE) < 0.7
    elif kind != "box" and earlier:
        other = earlier[random.integers(len(earlier))]
        ring = ndimage.binary_dilation(other, np.ones((3, 3))) & ~other
        marked = {"copy": other, "part": other & marked, "ring": ring}[kind]
    return marked if marked.any() else random_pixels(random, earlier)


def drawn_scene(random, connectivity, path):
    """Shapes of a and b, over a ground of c, and perhaps of background."""
    shapes = []
    for _ in range(random.integers(1, 8)):
        shapes.append(random_pixels(random, shapes))
    shapes.sort(key=lambda marked: -marked.sum())
    names = random.choice(["a", "b", "c"], len(shapes), p=[0.45, 0.4, 0.15]).tolist()
    drawn = list(zip(range(10, 99), names, shapes, strict=False))
    document = {
        "images": [{"id": 0, "height": SHAPE[0], "width": SHAPE[1]}],
        "categories": [{"id": name, "name": name} for name in "abc"],
        "annotations": [
            {"id": number, "image_id": 0, "category_id": name, "segmentation": run_lengths(marked)}
            for number, name, marked in drawn
        ],
    }
    path.write_text(json.dumps(document))
    ground = np.any([np.zeros(SHAPE), *(marked for _, name, marked in drawn if name == "c")], 0)
    labels, things = (
        {"a": {}, "b": {}, "c": {"instances": False}},
        patches("c", ground, connectivity),
    )
    if random.random() < 0.6:
        labels["background"] = {}
        things += patches("background", ~np.any(shapes, axis=0), connectivity)
    things += [Thing(name, n, pixels_of(marked)) for n, name, marked in drawn if name != "c"]
    return path, labels, NaiveScene(things, SHAPE, connectivity)


def id_scene(random, connectivity, _):
    """Ids of a, some in pieces, among b and c."""
    mask, shapes = np.full(SHAPE, 2), []
    for _ in range(random.integers(1, 10)):
        shapes.append(random_pixels(random, shapes))
        mask[shapes[-1]] = random.choice([1, 2, 9, -4, 5, 70_000, 70_001])
    things = patches("b", mask == 1, connectivity) + patches("c", mask == 2, connectivity)
    ids = np.setdiff1d(mask, [1, 2, 9]).tolist()
    things += [Thing("a", each, pixels_of(mask == each)) for each in ids]
    labels = {"a": {"instances": True, "value": 5}, "b": 1, "c": 2}
    return mask, labels, NaiveScene(things, SHAPE, connectivity, are_drawn=False)


@pytest.fixture(params=[(make, seed) for make in (drawn_scene, id_scene) for seed in range(25)])
def case(request, tmp_path):
    make, seed = request.param
    random, connectivity = np.random.default_rng(seed), (4, 8)[seed % 2]
    source, labels, naive = make(random, connectivity, tmp_path / "a.json")

    def judged(rules, **options):
        document = {"labels": labels, "ignore": 9, "connectivity": connectivity, "rules": [*rules]}
        document["outline_width"] = 0
        result = csp_iu.check(source, csp_iu.load_knowledge(document), **options)
        found = {rule: [] for rule in rules}
        for violation in result.violations:
            found[violation.rule.source.text].append(violation)
        return result, found

    return judged, naive, random


def offenders_by_rule(naive):
    """For rules on objects, the things that break each."""
    expected = {}
    for a, b in ["ab", "ba", "aa", "ac", "ca"]:
        subjects, targets = naive.of(a), naive.of(b)
        for relation in RELATIONS:
            related = [one for one, _ in naive.pairs(a, relation, b)]
            expected[f"{a} always {relation} {b}"] = [x for x in subjects if x not in related]
            if relation in ("touches", "overlaps"):
                counted = f"every {a} {relation} exactly 1 {b}"
                expected[counted] = [x for x in subjects if related.count(x) != 1]
            if relation.startswith(("within", "anywhere")):
                expected[f"{a} never {relation} {b}"] = [x for x in subjects if x in related]
        expected |= {
            f"{a} always inside {b}": [
                x for x in subjects if not naive.is_inside(x, targets, False)
            ],
            f"{a} never inside {b}": [x for x in subjects if naive.is_inside(x, targets, True)],
            f"{a} always contains {b}": [
                x for x in subjects if not any(naive.is_inside(y, [x], True) for y in targets)
            ],
            f"every {a} has border with {b} >= 40%": [
                x for x in subjects if naive.border_share(x, b) < 0.4
            ],
        }
    large = [x for x in naive.of("b") if len(x.pixels) >= 20]
    return expected | {
        "every a or b has area >= 9": [x for x in naive.of("a or b") if len(x.pixels) < 9],
        "every inner a has area <= 1": [
            x for x in naive.of("a") if naive.is_inner(x) and len(x.pixels) > 1
        ],
        "a with area >= 9 never inside b with area >= 20": [
            x for x in naive.of("a") if len(x.pixels) >= 9 and naive.is_inside(x, large, True)
        ],
        "a is nowhere thinner than 2 px": [x for x in naive.of("a") if has_thin_parts(x.pixels)],
        "a always touches top edge": [x for x in naive.of("a") if min(x.pixels)[0] > 0],
    }


def has_thin_parts(pixels):
    cells = np.array(list(pixels))
    mask = np.zeros(cells.max(axis=0) + 1, bool)
    mask[*cells.T] = True
    return thin_pixels(mask, (2, 2)).any()


def pixels_at_fault(result, violation):
    spans = result.context.graph.runs.spans
    own = np.isin(spans.region, violation.regions)
    rows = zip(*(each[own].tolist() for each in (spans.line, spans.first, spans.last)), strict=True)
    return frozenset((line, x) for line, first, last in rows for x in range(first, last + 1))


@pytest.mark.parametrize("is_cut", [False, True])
def test_rules_on_objects(case, is_cut):
    judged, naive, random = case
    expected = offenders_by_rule(naive)
    if is_cut:  # These speak of regions as such, or of an object's parts against each other.
        regional = ("mostly", "directly", "a never within 2.5 px of a", "a never anywhere")
        expected = {rule: x for rule, x in expected.items() if not any(r in rule for r in regional)}
    with csp_iu.assuming(segments_are="pieces"):
        result, found = judged(expected, segments=random.integers(0, 3, SHAPE) if is_cut else None)
    for rule, things in expected.items():
        assert Counter(pixels_at_fault(result, each) for each in found[rule]) == Counter(
            thing.pixels for thing in things
        ), rule
        named = {each.ids[0] for each in found[rule] if each.ids}
        assert {thing.id for thing in things} - {None} <= named, rule
        assert all(each.at[::-1] in pixels_at_fault(result, each) for each in found[rule])


def test_rules_on_pairs(case):
    judged, naive, _ = case
    bans = [(a, each, b) for a, b in ["ab", "aa", "ca"] for each in RELATIONS[:10]]
    _, found = judged([f"{a} never {relation} {b}" for a, relation, b in bans])
    for a, relation, b in bans:
        pairs, violations = naive.pairs(a, relation, b), found[f"{a} never {relation} {b}"]
        if a == b and relation in ("touches", "overlaps"):
            pairs = [(one, other) for one, other in pairs if one.id < other.id]
        expected = Counter(frozenset({one.id, other.id} - {None}) for one, other in pairs)
        assert Counter(frozenset(each.ids) for each in violations) == expected, (a, relation, b)
        if relation == "overlaps":
            areas = sorted(len(one.pixels & other.pixels) for one, other in pairs)
            assert sorted(each.measured for each in violations) == areas
        if relation == "touches":
            lengths = sorted(border(one.pixels, other.pixels) for one, other in pairs)
            assert sorted(each.measured for each in violations) == lengths
            near = naive.union(thing for pair in pairs for thing in pair)
            assert all(each.at[::-1] in near for each in violations)


def test_rules_on_the_whole(case):
    judged, naive, _ = case
    rules = ["at most 0 a or b", "a or b covers <= 0 px", "a never touches top edge"]
    result, found = judged([*rules, "every column matches (b | c)* a* (b | c)*"])
    count, cover, at_top, columns = ([each.measured for each in found[rule]] for rule in found)
    assert sum(count) == len(naive.of("a or b"))
    assert sum(cover) == len(naive.union(naive.of("a or b")))
    lengths = (sum(row == 0 for row, _ in thing.pixels) for thing in naive.of("a"))
    assert sorted(at_top) == sorted(filter(None, lengths))
    assert all(each.at[1] == 0 for each in found[rules[2]])
    assert bool(columns) == any(
        met.count("a") > 1 or "background" in met for met in naive.columns()
    )
    assert result.to_dict()["left_out"] == np.prod(SHAPE) - len(naive.labelled)


def test_objects_are_measured_whole(case):
    judged, naive, random = case
    image = random.integers(0, 256, (*SHAPE, 3), np.uint8)
    graph = judged([], image=image)[0].context.graph
    expected = []
    for thing in naive.things:
        marked = np.zeros(SHAPE, bool)
        marked[tuple(np.transpose(list(thing.pixels)))] = True
        perimeter = sum(len(moved(thing.pixels, step) - thing.pixels) for step in SIDES.values())
        holes = ndimage.label(~np.pad(marked, 1), np.ones((3, 3)))[1] - 1
        expected.append((marked.sum(), perimeter, holes, image[marked, 0].mean().round(6)))
    features = (graph.feature(name).round(6) for name in ("area", "perimeter", "holes", "red"))
    assert sorted(zip(*features, strict=True)) == sorted(expected)
    union = graph.merged(np.zeros(len(graph), int), 1)
    assert union.feature("area").tolist() == [len(naive.labelled)]
