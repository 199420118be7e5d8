"""The verdict on a labelling: every place where it breaks a rule."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import assert_never

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import point_text
from csp_iu.judge import containment, line_rules, object_rules, region_rules
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext, naming
from csp_iu.language import (
    Conjunction,
    Containment,
    EdgeBan,
    Implication,
    ObjectBound,
    PairBan,
    Pattern,
    Rule,
    Total,
)
from csp_iu.scene import Id, RegionGraph

_MOST_IDS_SHOWN = 5


@dataclass(frozen=True, eq=False)
class _Places:
    """Where a rule's offences are. Finding out takes longer than judging, so it waits."""

    graph: RegionGraph
    part: Rule
    offences: Offences

    @cached_property
    def regions(self) -> list[Ints]:
        return self.offences.places()

    @cached_property
    def describe(self) -> Callable[[int], str]:
        """A record and a map's layer both ask for every offence's words."""
        return cache(self.offences.describe)

    @cached_property
    def points(self) -> Sequence[tuple[int, ...] | None]:
        if self.graph.shape is None or not len(self.offences.regions):
            return [None] * len(self.offences)
        if self.offences.locate is not None:
            return self.graph.geometry.points(self.offences.locate())
        return self.graph.points([regions[0] for regions in self.regions])


@dataclass(frozen=True, eq=False)
class Violation:
    """One place where a rule is broken."""

    rule: Rule
    measured: float  # an area or a length in pixels, a share in per cent, or a plain number
    cost: float  # `inf` for a hard rule
    _places: _Places
    _number: int

    @property
    def part(self) -> Rule:
        """The demand that is broken, of a rule that may make several."""
        return self._places.part

    @property
    def size(self) -> float:
        """In pixels of area. A soft rule costs its weight times this."""
        return float(self._places.offences.sizes[self._number])

    @property
    def regions(self) -> Ints:
        return self._places.regions[self._number]

    @property
    def at(self) -> tuple[int, ...] | None:
        """The x and y of a pixel there."""
        return self._places.points[self._number]

    @property
    def ids(self) -> list[Id]:
        """Those of the shapes or instances that take part, the offender first."""
        instances = self._places.graph.instances
        return [] if instances is None else instances.ids_in(self.participants)

    @property
    def participants(self) -> Ints:
        """Its own regions, and then those that it is against."""
        if (against := self._places.offences.against) is None:
            return self.regions
        return np.concatenate([self.regions, against(self._number)])

    @property
    def detail(self) -> str:
        """What was found there, in words."""
        found = self._places.describe(self._number)
        instances = self._places.graph.instances
        if instances is None or not (ids := self.ids):
            return found
        names = [f"{instances.noun} {each}" for each in ids[:_MOST_IDS_SHOWN]]
        rest = f" and {len(ids) - len(names):,} more" if len(ids) > len(names) else ""
        return f"{found} ({', '.join(names)}{rest})"

    @property
    def is_hard(self) -> bool:
        return self.rule.is_hard

    def __repr__(self) -> str:
        place = "" if self.at is None else f" at {point_text(self.at)}"
        return f"<Violation of '{self.rule.source.text}'{place}: {self.detail}>"


def offences_against(context: RuleContext, rule: Rule, labels: Ints) -> Offences:
    """The violations of one rule as arrays, which is quick enough for a solver's inner loop."""
    with naming(rule.source):
        match shape := rule.shape:
            case PairBan() if shape.relation.is_distant:
                return region_rules.distant_pairs(context, shape, labels)
            case PairBan():
                return region_rules.adjacent_pairs(context, shape, labels)
            case EdgeBan():
                return region_rules.at_edge(context, shape, labels)
            case ObjectBound():
                return object_rules.object_bound(context, shape, labels)
            case Total():
                return object_rules.total(context, shape, labels)
            case Containment():
                return containment.containment(context, shape, labels)
            case Pattern():
                return line_rules.matches(context, shape, labels)
            case Implication():
                return object_rules.implication(context, shape, labels)
            case Conjunction():
                parts = [offences_against(context, part, labels) for part in rule.parts]
                return Offences.joined(parts)
            case _:
                assert_never(shape)


def violations(
    context: RuleContext, labels: Ints, rules: Iterable[Rule] | None = None
) -> list[Violation]:
    """Every violation, hard and soft, of the knowledge base's rules or of the given ones."""
    found, labels = [], labels.copy()  # The words for an offence are found later, from these.
    for rule in context.kb.rules if rules is None else rules:
        for part in rule.parts:
            offences = offences_against(context, part, labels)
            found += violations_of(context.graph, rule, part, offences)
    return found


def violations_of(
    graph: RegionGraph, rule: Rule, part: Rule, offences: Offences
) -> list[Violation]:
    found, places = [], _Places(graph, part, offences)
    figures = zip(offences.measured.tolist(), offences.sizes.tolist(), strict=True)
    for number, (measured, size) in enumerate(figures):
        cost = math.inf if rule.weight is None else rule.weight * size
        found.append(Violation(rule, measured, cost, places, number))
    return found


def offending_alone(context: RuleContext, labels: Ints) -> Bools:
    """The regions that break a rule on single regions, and so might not if cut otherwise."""
    offending = np.zeros(len(labels), np.bool_)
    for rule in context.kb.rules:
        for part in rule.parts:
            if part.shape.depends_on_regions:
                offending |= offences_against(context, part, labels).involved(len(labels))
    return offending
