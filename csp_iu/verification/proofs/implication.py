"""Hard rules that other hard rules imply. Each finding is proved; some go unnoticed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple, assert_never

from csp_iu.budget import Budget
from csp_iu.geometry import Grid
from csp_iu.language import (
    TOUCHES,
    Conjunction,
    Containment,
    EdgeBan,
    EdgeContact,
    Implication,
    KnowledgeBase,
    ObjectBound,
    PairBan,
    Pattern,
    Related,
    Relation,
    Rule,
    Shape,
    Tally,
    Threshold,
    Total,
)
from csp_iu.language.expressions import Arithmetic, Call, Comparison, Feature, Logic, Node, Number
from csp_iu.verification.findings import Finding
from csp_iu.verification.looks.feature_space import with_features
from csp_iu.verification.looks.polyhedra import MIRRORED
from csp_iu.verification.proofs.topology import has_lemmas

_Entails = Callable[[Relation, Relation], bool]


class _Ban(NamedTuple):
    """Two labels, or a label and a side of the image, may be so related only `unless` holds."""

    between: tuple[int, int | str]
    relation: Relation = TOUCHES
    unless: Node | None = None


def implied_rules(kb: KnowledgeBase, budget: Budget) -> list[Finding]:
    """All that are reported can be dropped together. Of two equal rules, the later is."""
    hard = [rule for rule in kb.rules if rule.is_hard and has_lemmas(rule.shape)]
    kept, findings = _Premises(kb, hard, ndim=2), []
    for rule in hard[::-1]:
        if not budget.spent and (reasons := kept.stronger_than(rule)):
            kept.drop(rule)
            rest = "the others imply" if len(reasons) > 1 else "the second implies"
            names = tuple(kb.labels[label].name for label in rule.labels)
            sources = tuple(each.source for each in (rule, *reasons))
            message = f"the first of these rules adds nothing: {rest} it"
            finding = Finding("warning", "implied", message, names, sources)
            is_general = _Premises(kb, reasons, ndim=3).stronger_than(rule)
            findings.append(finding if is_general else finding.in_the_plane())
    return findings[::-1]


class _Premises:
    """Rules from which others may follow, in scenes of `ndim` axes."""

    def __init__(self, kb: KnowledgeBase, rules: Sequence[Rule], ndim: int) -> None:
        self._kept = {id(rule): rule for rule in rules}
        self._entails = partial(Relation.entails, connectivity=kb.connectivity, ndim=ndim)
        sides = [side for axis in Grid.of((0,) * ndim).axes for side in axis.ends]
        self._bans = partial(_bans, labels=len(kb.labels), sides=sides)
        self._banned_by: dict[tuple[int, int | str], list[tuple[Rule, _Ban]]] = defaultdict(list)
        for rule in rules:
            for ban in self._bans(rule.shape):
                for each in (ban, *_mirrored(ban)):
                    self._banned_by[each.between].append((rule, each))

    def drop(self, rule: Rule) -> None:
        del self._kept[id(rule)]

    def stronger_than(self, rule: Rule) -> list[Rule]:
        """Other rules that together imply this one, or else none."""
        if not isinstance(rule.shape, PairBan | EdgeBan):
            for other in self._kept.values():
                if other is not rule and _implies(other.shape, rule.shape, self._entails):
                    return [other]
            return []
        reasons = []
        for ban in self._bans(rule.shape):
            covering = (
                other
                for other, wider in self._banned_by[ban.between]
                if other is not rule and id(other) in self._kept
                if _covers(wider, ban, self._entails)
            )
            if (reason := next(covering, None)) is None:
                return []
            reasons.append(reason)
        return list(dict.fromkeys(reasons))


def _bans(shape: Shape, labels: int, sides: Sequence[str]) -> Iterator[_Ban]:
    """What a shape forbids between two regions, or between a region and the edge."""
    match shape:
        case PairBan(relation, table, unless):
            for pair in table.banned_pairs(labels):
                yield _Ban(pair, relation, unless.tree if unless else None)
        case EdgeBan():
            barred_sides = [shape.side] if shape.side else sides
            yield from map(_Ban, product(shape.barred(labels).indices, barred_sides))
        case Containment(kind="inside"):
            yield from _bans(shape.enclosure, labels, sides)
        case Containment() | ObjectBound() | Total() | Pattern() | Implication() | Conjunction():
            return
        case _:
            assert_never(shape)


def _mirrored(ban: _Ban) -> Iterator[_Ban]:
    a, b = ban.between
    if isinstance(b, int) and (relation := ban.relation.converse):
        yield _Ban((b, a), relation, ban.unless and with_features(ban.unless, _swapped))


def _swapped(feature: Feature) -> Feature:
    return replace(feature, region="a" if feature.region == "b" else "b")


def _covers(wider: _Ban, ban: _Ban, entails: _Entails) -> bool:
    if not entails(ban.relation, wider.relation):
        return False
    return wider.unless is None or (ban.unless is not None and _follows(ban.unless, wider.unless))


def _follows(claim: Node, premise: Node) -> bool:
    """By their form alone, so that it holds for NaN too."""
    if isinstance(claim, Logic) and claim.operator == "and":
        return all(_follows(part, premise) for part in claim.operands)
    if isinstance(premise, Logic) and premise.operator != "not":
        quantifier = any if premise.operator == "and" else all
        return claim == premise or quantifier(_follows(claim, part) for part in premise.operands)
    if isinstance(claim, Logic) and claim.operator == "or":
        return any(_follows(part, premise) for part in claim.operands)
    weak, strong = _as_limit(claim), _as_limit(premise)
    if weak is None or strong is None:
        return claim == premise
    return weak[:2] == strong[:2] and weak[2:] <= strong[2:]


def _as_limit(node: Node) -> tuple[object, int, float, bool] | None:
    """(value, sign, limit, strict) for a comparison that says sign × value >= limit."""
    if not isinstance(node, Comparison) or node.operators[1:] or node.operators[0] in ("==", "!="):
        return None
    (left, right), operator = node.operands, node.operators[0]
    if isinstance(left, Number) or (not isinstance(right, Number) and "<" in operator):
        left, operator, right = right, MIRRORED[operator], left
    sign, strict = 1 if ">" in operator else -1, "=" not in operator
    if isinstance(right, Number):
        return _canonical(left), sign, sign * right.value, strict
    return (_canonical(left), _canonical(right)), sign, 0, strict


def _canonical(node: Node) -> object:
    """Equal for a distance between two values, whichever comes first."""
    match node:
        case Call("hue_difference", operands) | Call("abs", (Arithmetic(operands, ("-",)),)):
            return node.function, frozenset(operands)
    return node


def _implies(one: Shape, other: Shape, entails: _Entails) -> bool:
    """Between rules on objects or totals. For a pair not listed here, nothing is known."""
    match one, other:
        case ObjectBound(), ObjectBound():
            return _bound_implies(one, other, entails)
        case Containment(subject, "inside" | "contains", target), ObjectBound():
            # Where the two overlap, what an object contains may be part of it.
            touches = ObjectBound((subject,), Related(relation=TOUCHES, target=target))
            return not subject.overlaps(target) and _bound_implies(touches, other, entails)
        case Containment(), Containment() if (one.subject, one.kind) == (other.subject, other.kind):
            if one.kind == "not inside":
                return other.becomes is None and other.target <= one.target
            if one.kind == "inside":
                return one.target <= other.target
            return one.target == other.target
        case Total(limit=Tally() as tally), Total(limit=Tally(least, most)):
            is_capped = most is None or (tally.most is not None and tally.most <= most)
            return one.subject == other.subject and is_capped and tally.least >= least
        case Total(limit=Threshold() as area), Total(limit=Threshold() as other_area):
            smaller, larger = (one, other) if area.at_least else (other, one)
            return area.entails(other_area) and smaller.subject <= larger.subject
    return False


def _bound_implies(one: ObjectBound, other: ObjectBound, entails: _Entails) -> bool:
    judges_more = one.inner <= other.inner and set(other.subjects) <= set(one.subjects)
    if not (judges_more and one.threshold.entails(other.threshold)):
        return False
    match one.measure, other.measure:  # Whether the first is never more than the second.
        case Related() as narrow, Related() as wide if one.threshold.at_least:
            is_narrower = entails(narrow.relation, wide.relation)
            return is_narrower and narrow.target <= wide.target
        case EdgeContact(), EdgeContact(side=None) if one.threshold.at_least:
            return True
    return one.measure == other.measure
