"""Whether any region can meet a look: an example that the evidence admits, or a proof."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.budget import Budget
from csp_iu.evidence.appearance import within
from csp_iu.language import Label, Look, Range
from csp_iu.language.expressions import Node
from csp_iu.scene import COLOURS, Borders, RegionGraph
from csp_iu.scene.region_features import Features
from csp_iu.verification.findings import Finding
from csp_iu.verification.looks.feature_space import (
    EXTENTS,
    FeatureSpace,
    Test,
    between,
    measured_in,
)
from csp_iu.verification.looks.intervals import Interval, may_be
from csp_iu.verification.looks.polyhedra import TooHardError, candidates
from csp_iu.verification.subsets import minimal_conflict

_SAMPLES = 1_000
_MOST_CANDIDATES = 50
_MOST_BOXES = 100_000
_MOST_SPLITS = 150
_SECONDS_FOR_A_LOOK = 3.0

# Values of measured features: an array of equal length for each.
Points = dict[str, Floats]


@dataclass(frozen=True)
class Appearance:
    """What is known of a label's looks. `colours` (k, bands) are of examples that they admit."""

    findings: tuple[Finding, ...]
    colours: Floats


def appearance(space: FeatureSpace, label: Label, budget: Budget) -> Appearance:
    colours, dead = [np.zeros((0, len(space.bands)))], []
    for tests in [vetoes(look) for look in label.looks] or [[]]:
        found = _Search(space, tests, budget).run()
        if found is None:
            dead.append(tests)
        elif found:
            colours.append(_colours(space, found))
    is_dead = len(dead) == max(len(label.looks), 1)
    findings = [_dead_look(space, label, tests, is_dead, budget) for tests in dead]
    if not is_dead and len(colours) == 1:
        message = f"found no values that meet a look of {label.name}, and no proof that none do"
        sources = tuple(look.source for look in label.looks)
        findings.append(Finding("warning", "undecided", message, (label.name,), sources))
    return Appearance(tuple(findings), np.concatenate(colours))


def colours_meeting(
    space: FeatureSpace, label: Label, further: Sequence[Test], budget: Budget
) -> Floats:
    """(k, bands): the colours of examples that meet a look and pass some further tests."""
    looks = [vetoes(look) for look in label.looks] or [[]]
    found = (_Search(space, [*tests, *further], budget).run() for tests in looks)
    colours = [_colours(space, points) for points in found if points]
    return np.concatenate([np.zeros((0, len(space.bands))), *colours])


def _colours(space: FeatureSpace, points: Points) -> Floats:
    return np.column_stack([points[band] for band in space.bands])


def vetoes(look: Look) -> list[Test]:
    return [*(span for span in look.ranges if span.veto), *([look.where] if look.where else [])]


def tests_against(
    space: FeatureSpace, looks: Sequence[Sequence[Test]], demand: Test, budget: Budget
) -> list[Test]:
    """The tests by which each of some looks is proved to rule out a demand, or else none."""

    def rule_out(tests: Sequence[Test]) -> bool:
        return _Search(space, [*tests, demand], budget).run() is None

    found: list[Test] = []
    for look in looks:
        if (conflict := minimal_conflict(look, rule_out, budget)) is None:
            return []
        found += conflict.items
    return found


def _dead_look(
    space: FeatureSpace, label: Label, tests: list[Test], is_dead: bool, budget: Budget
) -> Finding:
    conflict = minimal_conflict(
        tests, lambda few: _Search(space, few, budget).run() is None, budget
    )
    at_fault = conflict.items if conflict else tuple(tests)
    names = measured_in([tree for test in at_fault if (tree := space.condition(test))])
    what = "colour" if names and names <= set(COLOURS) else "region"
    lead = f"nothing can be {label.name}" if is_dead else f"a look of {label.name} admits nothing"
    message = f"{lead}: no {what} meets {'these together' if len(at_fault) > 1 else 'this'}"
    if space.is_photo and any(map(_is_beyond_photos, at_fault)):
        message += " (colours run from 0 to 255 unless `bands` names them)"
    sources = tuple(test.source for test in at_fault)
    finding = Finding("error" if is_dead else "warning", "look", message, (label.name,), sources)
    # Only the ties between features, and the range of intensities, differ in a volume.
    may_differ = space.ndim == 2 and (space.ties(names) or not names.isdisjoint(COLOURS))
    if may_differ and _Search(space.in_a_volume, at_fault, budget).run() is not None:
        return finding.in_the_plane()
    return finding


def _is_beyond_photos(test: Test) -> bool:
    if not isinstance(test, Range) or test.feature not in (*COLOURS, "intensity"):
        return False
    return test.low > 255 or test.high < 0


class _Search:
    """Seeks feature values that pass some tests. Samples can only ever give an example."""

    def __init__(self, space: FeatureSpace, tests: Sequence[Test], budget: Budget) -> None:
        self._space, self._tests = space, tests
        self._budget = Budget(min(budget.remaining, _SECONDS_FOR_A_LOOK))
        trees = [space.condition(test) for test in tests]
        conditions = [tree for tree in trees if tree is not None]
        self._is_complete = len(conditions) == len(trees)
        self._ties = space.ties(measured_in(conditions))
        self._conditions = conditions + [tie.tree for tie in self._ties]
        self._names = sorted(measured_in(self._conditions))
        self._box = {name: self._narrowed(name) for name in {*self._names, *space.bands}}

    def run(self) -> Points | None:
        """Examples; None when there are proved to be none; empty when undecided."""
        if any(low > high for low, high in self._box.values()):
            return None
        if found := self._admitted(self._samples(), _SAMPLES):
            return found
        with suppress(TooHardError, OverflowError):
            is_empty = True
            for point in islice(candidates(self._bounded(), self._budget), _MOST_CANDIDATES):
                is_empty = False
                if found := self._admitted({k: np.array([float(point[k])]) for k in point}, 1):
                    return found
            if is_empty:
                return None
        return self._branch_and_prune()

    def _narrowed(self, name: str) -> tuple[float, float]:
        low, high = self._space.bounds(name)
        if name != "hue" and name not in self._space.kb.features:
            for test in self._tests:
                if isinstance(test, Range) and test.feature == name:
                    low, high = max(low, test.low), min(high, test.high)
        if self._space.is_whole(name):
            return float(np.ceil(low)), float(np.floor(high))
        return low, high

    def _bounded(self) -> list[Node]:
        ends = (end for name in self._names for end in between(name, *self._box[name]))
        return [*ends, *self._conditions]

    def _samples(self) -> Points:
        random, points = np.random.default_rng(0), {}
        for name, (low, high) in sorted(self._box.items()):
            start = low if math.isfinite(low) else min(0, high - 255)
            stop = high if math.isfinite(high) else start + max(255, start)
            values = start + (stop - start) * random.random(_SAMPLES)
            # Whole colours can be drawn as they are.
            is_photo = self._space.is_photo and name in COLOURS
            points[name] = values.round() if is_photo else values
        return points

    def _admitted(self, points: Points, count: int) -> Points:
        """The points that pass, measured as regions are; empty if none does."""
        columns = {}
        for name, (low, high) in self._box.items():
            values = np.clip(points.get(name, np.full(count, 128.0)), low, high)
            columns[name] = values.round() if self._space.is_whole(name) else values
        for size, (first, last) in EXTENTS.items():
            if first in columns and last in columns:
                columns.setdefault(size, columns[last] - columns[first])
        usable = np.isfinite([*columns.values(), np.zeros(count)]).all(axis=0)
        if "area" in columns:
            usable &= (
                (columns["area"] >= 1) & (columns["area"] < 2**53) & (columns["area"] % 1 == 0)
            )
        if not (self._is_complete and usable.any()):
            return {}
        columns = {name: values[usable] for name, values in columns.items()}
        graph = RegionGraph.from_tables(np.arange(usable.sum()), columns, Borders.from_pairs([]))
        features, passed = Features(graph, self._space.kb.features), np.ones(len(graph), np.bool_)
        for test in self._tests:
            if isinstance(test, Range):
                passed &= within(features(test.feature), test)
            else:
                passed &= features.holds(test)
        for tie in self._ties:
            passed &= tie.evaluate(graph.feature)
        return {name: values[passed] for name, values in columns.items()} if passed.any() else {}

    def _branch_and_prune(self) -> Points | None:
        """Halve the boxes along each feature in turn, and drop those that hold no solution."""
        if not self._names:
            return {}
        low, high = np.array([self._box[name] for name in self._names]).T[:, :, None]
        for step in range(_MOST_SPLITS):
            boxes = {name: Interval(low[at], high[at]) for at, name in enumerate(self._names)}
            alive = np.ones(low.shape[1], np.bool_)
            for condition in self._conditions:
                alive &= may_be(True, condition, boxes)
            if not alive.any():
                return None
            low, high = low[:, alive], high[:, alive]
            middle = _middle(low, high)
            points = dict(zip(self._names, np.hstack([middle, low, high]), strict=True))
            if found := self._admitted(points, 3 * middle.shape[1]):
                return found
            if self._budget.spent or low.shape[1] > _MOST_BOXES:
                break
            is_cut = (np.arange(len(low)) == step % len(low))[:, None]
            low = np.hstack([low, np.where(is_cut, middle, low)])
            high = np.hstack([np.where(is_cut, middle, high), high])
        return {}


def _middle(low: Floats, high: Floats) -> Floats:
    """Halfway or, towards an infinite end, twice as far from 0."""
    with np.errstate(all="ignore"):
        onward = np.where(np.isinf(low), high - np.abs(high) - 1, low + np.abs(low) + 1)
        middle = np.where(np.isinf(low) | np.isinf(high), onward, low / 2 + high / 2)
    return np.asarray(np.clip(np.nan_to_num(middle), low, high))
