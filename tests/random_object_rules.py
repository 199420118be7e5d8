"""Random sentences on whole objects, each with its meaning under the naive judge.

`OBJECT_FORMS` has a function for each form, which `random_knowledge` takes in place of a name.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from tests import naive_judge as naive
from tests import naive_measures as measures
from tests import naive_objects as objects
from tests.random_conditions import random_condition, random_length
from tests.random_rules import (
    LABELS,
    NAMED_RELATIONS,
    SETS,
    Sentence,
    is_of_regions,
    pick,
    random_bound,
    random_tally,
    relation_in,
)

_ORDERS = {"cab": [2, 0, 1], "ab": [0, 1], "c1 or b1": [2, 1]}
_ENDS = {
    "top to bottom": "above",
    "bottom to top": "below",
    "left to right": "left of",
    "east to west": "right of",
    "front to back": "in front of",
    "back to front": "behind",
}
_SIZES = {
    "area": np.sum,
    "width": partial(measures.extent, axis=-1),
    "height": partial(measures.extent, axis=-2),
    "depth": partial(measures.extent, axis=-3),
}


class Chosen(NamedTuple):
    """A subject or a target. It has a label set for each label if it is `every object`."""

    text: str
    label_sets: list[set[int]]
    tests: list

    @property
    def each(self):
        return [objects.selection(labels, self.tests) for labels in self.label_sets]

    @property
    def one(self):
        (only,) = self.each
        return only

    @property
    def labels(self):
        return set().union(*self.label_sets)

    @property
    def rejected(self):
        return objects.selection(self.labels, self.tests, passing=False)


def _filtered(rng, wording, text, label_sets, share):
    """With a filter in that share of cases."""
    tests = []
    kind = pick(rng, ["inner", "border", "condition", "condition", "both"])
    if rng.random() >= share:
        return Chosen(text, label_sets, tests)
    if kind in ("inner", "both"):
        text = f"inner {text}"
        tests.append(objects.is_inner)
    if kind == "border":
        target, (limit, bound) = pick(rng, SETS), random_bound(rng, ["%"], wording)
        text += f" with border with {target} {limit}"
        tests.append(objects.has_border(SETS[target], bound))
    elif kind != "inner":
        words, condition = random_condition(rng, wording)
        text += f" with {words}"
        tests.append(objects.meets(condition))
    return Chosen(text, label_sets, tests)


def _one(rng, wording, share=0.3):
    name = pick(rng, SETS)
    return _filtered(rng, wording, name, [SETS[name]], share)


def _every(rng, wording, share=0.3):
    name = pick(rng, SETS)
    choices = [(name, [SETS[name]]), ("object", [{0}, {1}, {2}]), ("object except b1", [{0}, {2}])]
    return _filtered(rng, wording, *pick(rng, choices[:1] + choices), share)


def _two(rng, wording, filtered):
    """A subject and a target. If `filtered`, one or both have a filter."""
    shares = pick(rng, [(1, 0), (0, 1), (1, 1)]) if filtered else (0.15, 0.15)
    return [_one(rng, wording, share) for share in shares]


def _sentence(text, meaning, speaks_of_regions=False, **arguments):
    return Sentence(text, partial(meaning, **arguments), speaks_of_regions, is_slow=True)


def _all(text, rules, speaks_of_regions=False):
    return _sentence(text, objects.together, speaks_of_regions, rules=rules)


# Measures


def _has(rng, wording, share=0):
    subjects, (words, condition) = _every(rng, wording, share), random_condition(rng, wording)
    text = f"every {subjects.text} has {words}"
    return _sentence(text, objects.passes, subjects=subjects.each, test=objects.meets(condition))


def _has_area(rng, wording):
    subjects = _every(rng, wording, 1)
    limit, bound = random_bound(rng, ["px", "%"], wording)
    text = f"every {subjects.text} has area {limit}"
    return _sentence(text, naive.area, subjects=subjects.each, bound=bound)


def _has_border(rng, wording):
    subjects, target = _every(rng, wording, 1), pick(rng, SETS)
    limit, bound = random_bound(rng, ["%"], wording)
    text = f"every {subjects.text} has border with {target} {limit}"
    test = objects.has_border(SETS[target], bound)
    return _sentence(text, objects.passes, subjects=subjects.each, test=test)


def _no_holes(rng, wording):
    subjects = _every(rng, wording)
    test = objects.meets(lambda picture, mask: not measures.holes(mask, picture.regions < 0))
    text = f"every {subjects.text} has holes {pick(rng, ['== 0', '< 1'])}"
    return _sentence(text, objects.passes, subjects=subjects.each, test=test)


def _nowhere_thinner(rng, wording):
    subjects = _every(rng, wording)
    side, unit = random_length(rng, wording, pick(rng, [1.5, 2, 2, 3]))
    text = f"every {subjects.text} is nowhere thinner than {side:g} {unit}"
    return _sentence(text, objects.nowhere_thinner, subjects=subjects.each, side=side, unit=unit)


def _becomes(rng, wording):
    subject = _one(rng, wording, 0.9)
    text = f"{subject.text} becomes {'abc'[min(LABELS - subject.labels)]}1"
    return _sentence(text, naive.count, subject=subject.one, least=0, most=0)


# Relations


def _relation(rng, wording, kind):
    """Its words before the target, those after, and the naive judge's name for it."""
    if kind == "centred":
        words = pick(rng, ["tops", *(f"centred {way}" for way in wording.ways)])
        return words, "", words
    if kind == "bearing":
        reach, unit = random_length(rng, wording, pick(rng, [1, 2, 3, 5]))
        words = f"within {reach:g} {unit} of"
        bearing = f" towards {pick(rng, [*range(0, 361, 15), 100, 200.5])} degrees"
        return words, bearing, words + bearing
    relations = wording.relations(distant=rng.random() < 0.4)
    if kind == "edge":
        relations = [each for each in relations if not each.startswith(("anywhere", "overlooks"))]
    words = pick(rng, relations)
    return words, "", words


def _related(name, unless_larger=False):
    if name == "tops":
        return objects.by_centres("above", np.less_equal)
    if name.startswith("centred"):
        return objects.by_centres(name.removeprefix("centred "), unless_larger and np.less_equal)

    def holds(picture):
        is_spared = unless_larger & (picture.area[:, None] > picture.area)
        return relation_in(picture, name).where(~is_spared)

    return objects.by_regions(holds)


def _relating(rng, wording, verb, kind):
    """`kind` is what makes it a rule on objects: a filter, the edge, centres or a bearing."""
    verb = verb or pick(rng, ["never", "always", "counted", "only", "only if"])
    has_edge = kind == "edge" or (kind == "bearing" and rng.random() < 0.5)
    has_edge &= verb != "only if"
    is_ban = verb in ("never", "only", "only if")
    needs_filter = is_ban and kind != "centred" and (verb == "only" or not has_edge)
    subject, target = _two(rng, wording, kind == "filter" or needs_filter)
    words, bearing, name = _relation(rng, wording, kind)
    edge = pick(rng, ["edge", *wording.edges])
    targets = target.text + (f" or {edge}" if has_edge else "") + bearing
    base = NAMED_RELATIONS[name][0] if name in NAMED_RELATIONS else name
    rule = partial(
        objects.relatives,
        subjects=subject.each,
        related=_related(name, verb == "only if"),
        target=target.one,
        least=0,
        most=0,
        at_edge=has_edge and (lambda picture: picture.related_to_edge(base, edge)),
    )
    text, rules = f"{subject.text} {verb} {words} {targets}", [rule]
    if verb == "always":
        rules = [partial(rule, least=1, most=None)]
    elif verb == "counted":
        subjects, (tally, least, most) = _every(rng, wording), random_tally(rng)
        text = f"every {subjects.text} {words} {tally} {targets}"
        rules = [partial(rule, subjects=subjects.each, least=least, most=most)]
    elif verb == "only if":
        text = f"{subject.text} {words} {targets} only if a.area > b.area"
    elif verb == "only":
        others = LABELS - subject.labels - target.labels
        banned = [others, target.rejected] if target.tests else [others]
        rules = [partial(rule, target=each, at_edge=None) for each in banned]
    return _all(text, rules, kind != "centred" and (is_of_regions(name) or verb == "only if"))


def _bearing_between_regions(rng, wording):
    a, b = pick(rng, SETS), pick(rng, SETS)
    words, bearing, name = _relation(rng, wording, "bearing")
    severities = np.array([[i in SETS[a] and j in SETS[b] for j in LABELS] for i in LABELS], float)

    def offences(picture, labels):
        return naive.banned_pairs(picture, labels, picture.relation(name), severities, [SETS[a]])

    return Sentence(f"{a} never {words} {b}{bearing}", offences, bool(SETS[a] & SETS[b]))


def _at_edge(rng, wording):
    subject, edge = _one(rng, wording, 1), pick(rng, wording.edges)
    match pick(rng, ["never", "always", "only"]):
        case "only":
            others = partial(naive.never_at_edge, subject=LABELS - subject.labels, edge=edge)
            rejected = partial(objects.keeps_off_edge, subject=subject.rejected, edge=edge)
            return _all(f"only {subject.text} touches {edge}", [others, rejected])
        case verb:
            meaning = objects.keeps_off_edge if verb == "never" else naive.always_at_edge
            text = f"{subject.text} {verb} touches {edge}"
            return _sentence(text, meaning, subject=subject.one, edge=edge)


def _containment(rng, wording, words, meaning):
    subject, target = _two(rng, wording, filtered=True)
    text = f"{subject.text} {words} {target.text}"
    return _sentence(text, meaning, subject=subject.one, target=target.one)


# Totals


def _count(rng, wording, share=1):
    subject, (tally, least, most) = _one(rng, wording, share), random_tally(rng)
    text = f"{tally} {subject.text}"
    return _sentence(text, naive.count, subject=subject.one, least=least, most=most)


def _cover(rng, wording, share=1):
    units = [*wording.size_units, "%"] if wording.spacing else ["px", "%"]
    subject, (limit, bound) = _one(rng, wording, share), random_bound(rng, units, wording)
    text = f"{subject.text} covers {limit}"
    return _sentence(text, naive.cover, subject=subject.one, bound=bound)


def _if(rng, wording):
    premise, conclusion = (pick(rng, [_count, _cover])(rng, wording, 0.25) for _ in range(2))
    text = f"if {premise.text} then {conclusion.text}"
    return _sentence(
        text, objects.implies, premise=premise.offences, conclusion=conclusion.offences
    )


# Order and regular structure


def _in_order(rng, wording):
    name, ends = pick(rng, _ORDERS), pick(rng, list(_ENDS)[: 2 * wording.ndim])
    group = _filtered(rng, wording, name, [{label} for label in _ORDERS[name]], 0.3)
    text = f"{group.text} in order from {ends}"
    return _sentence(
        text,
        objects.in_order,
        members=group.each,
        unfiltered=group.label_sets,
        direction=_ENDS[ends],
    )


def _lines_up(rng, wording):
    subjects, lines = _every(rng, wording), pick(rng, [["row"], ["column"], ["row", "column"]])
    tolerance, unit = pick(rng, [(10, "%"), (50, "%"), random_length(rng, wording, 1)])
    text = f"every {subjects.text} lines up in {' and '.join(f'{line}s' for line in lines)}"
    text += "" if (tolerance, unit) == (10, "%") else f" to within {tolerance:g} {unit}"
    rules = [
        partial(objects.lines_up, subject=subject, line=line, tolerance=tolerance, unit=unit)
        for subject in subjects.each
        for line in lines
    ]
    return _all(text, rules)


def _is_equal(rng, wording):
    subjects, name = _every(rng, wording), pick(rng, list(_SIZES)[: 1 + wording.ndim])
    percent = pick(rng, [10, 50, 100])
    text = f"every {subjects.text} is equal in {name}"
    text += "" if percent == 10 else f" to within {percent}%"
    rule = partial(objects.is_equal, size_of=_SIZES[name], percent=percent)
    return _all(text, [partial(rule, subject=subject) for subject in subjects.each])


OBJECT_FORMS = {
    "has": _has,
    "no holes": _no_holes,
    "nowhere thinner": _nowhere_thinner,
    "becomes": _becomes,
    "counted": partial(_relating, verb="counted", kind="plain"),
    "or edge": partial(_relating, verb=None, kind="edge"),
    "centred": partial(_relating, verb=None, kind="centred"),
    "bearing": partial(_relating, verb=None, kind="bearing"),
    "bearing between regions": _bearing_between_regions,
    "if": _if,
    "in order": _in_order,
    "lines up": _lines_up,
    "is equal": _is_equal,
    **{
        f"filtered {verb}": partial(_relating, verb=verb, kind="filter")
        for verb in ("never", "only", "only if", "always")
    },
    **{
        f"filtered {words}": partial(_containment, words=words, meaning=meaning)
        for words, meaning in [
            ("always inside", naive.always_inside),
            ("never inside", naive.never_inside),
            ("always contains", naive.contains),
        ]
    },
    "filtered at edge": _at_edge,
    "filtered count": _count,
    "filtered cover": _cover,
    "filtered has": partial(_has, share=1),
    "filtered area": _has_area,
    "filtered border": _has_border,
}
PLANAR_FORMS = ["bearing", "bearing between regions"]
