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
    Exclusion,
    Implication,
    KnowledgeBase,
    LabelSet,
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
from csp_iu.verification.looks.feature_space import FeatureSpace, with_features
from csp_iu.verification.looks.polyhedra import MIRRORED
from csp_iu.verification.proofs.object_tests import AMONG_PEERS, ObjectTests, offender

_Entails = Callable[[Relation, Relation], bool]


class _Ban(NamedTuple):
    """Two labels, or a label and a side of the image, may be so related only `unless` holds."""

    between: tuple[int, int | str]
    relation: Relation = TOUCHES
    unless: Node | None = None


def implied_rules(kb: KnowledgeBase, budget: Budget, ndim: int = 2) -> list[Finding]:
    """All that are reported can be dropped together. Of two equal rules, the later is."""
    hard = [rule for rule in kb.rules if rule.is_hard]
    tests, volume = (ObjectTests(FeatureSpace(kb, each)) for each in (ndim, 3))
    kept, findings = _Premises(kb, hard, tests), []
    # A rule with `becomes` tells `repair` something, whatever else implies it.
    for rule in (each for each in hard[::-1] if each.becomes is None):
        if not budget.spent and (reasons := kept.stronger_than(rule)):
            kept.drop(rule)
            rest = "the others imply" if len(reasons) > 1 else "the second implies"
            names = tuple(kb.labels[label].name for label in rule.labels)
            sources = tuple(each.source for each in (rule, *reasons))
            message = f"the first of these rules adds nothing: {rest} it"
            finding = Finding("warning", "implied", message, names, sources)
            is_general = _Premises(kb, reasons, volume).stronger_than(rule)
            findings.append(finding if is_general else finding.in_the_plane())
    return findings[::-1]


class _Premises:
    """Rules from which others may follow."""

    def __init__(self, kb: KnowledgeBase, rules: Sequence[Rule], tests: ObjectTests) -> None:
        self._kept = {id(rule): rule for rule in rules}
        self._tests, self._entails = tests, tests.entails
        sides = [side for axis in Grid.of((0,) * tests.space.ndim).axes for side in axis.ends]
        self._bans = partial(_bans, labels=len(kb.labels), sides=sides, is_flat=tests.is_flat)
        self._banned_by: dict[tuple[int, int | str], list[tuple[Rule, _Ban]]] = defaultdict(list)
        for rule in rules:
            for ban in (ban for part in rule.parts for ban in self._bans(part.shape)):
                for each in (ban, *_mirrored(ban)):
                    self._banned_by[each.between].append((rule, each))

    def drop(self, rule: Rule) -> None:
        del self._kept[id(rule)]

    def stronger_than(self, rule: Rule) -> list[Rule]:
        """Other rules that together imply this one, or else none."""
        reasons: list[Rule] = []
        for part in rule.parts:
            if not (found := self._reasons(rule, part.shape)):
                return []
            reasons += found
        return list(dict.fromkeys(reasons))

    def _reasons(self, rule: Rule, shape: Shape) -> list[Rule]:
        """For one part of a rule."""
        if isinstance(shape, PairBan | EdgeBan):
            return self._banning(rule, shape)
        for other in (each for each in self._kept.values() if each is not rule):
            if any(_implies(part.shape, shape, self._tests) for part in other.parts):
                return [other]
        return self._banning(rule, plain) if (plain := _without_filters(shape)) else []

    def _banning(self, rule: Rule, shape: PairBan | EdgeBan) -> list[Rule]:
        reasons = []
        for ban in self._bans(shape):
            covering = (
                other
                for other, wider in self._banned_by[ban.between]
                if other is not rule and id(other) in self._kept
                if _covers(wider, ban, self._entails)
            )
            if (reason := next(covering, None)) is None:
                return []
            reasons.append(reason)
        return reasons


def _without_filters(shape: Shape) -> PairBan | EdgeBan | None:
    """For a `never` on some objects, the same on all of them, which implies it."""
    if not (isinstance(shape, ObjectBound) and shape.is_never):
        return None
    subject = LabelSet.joining(shape.subjects, "")
    match shape.measure:
        case Related(relation=relation, target=target, edge=None) if relation.kind != "centred":
            return PairBan(relation, Exclusion(subject, LabelSet(target.indices)))
        case EdgeContact(side=side):
            return EdgeBan(subject, side)
    return None


def _bans(shape: Shape, labels: int, sides: Sequence[str], is_flat: bool) -> Iterator[_Ban]:
    """What a shape forbids between two regions, or between a region and the edge."""
    match shape:
        case PairBan(relation, table, unless):
            for pair in table.banned_pairs(labels):
                yield _Ban(pair, relation, unless.tree if unless else None)
        case EdgeBan():
            barred_sides = [shape.side] if shape.side else sides
            yield from map(_Ban, product(shape.barred(labels).indices, barred_sides))
        case Containment(kind="inside") if is_flat and not shape.is_filtered:
            yield from _bans(shape.enclosure, labels, sides, is_flat)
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


def _implies(one: Shape, other: Shape, tests: ObjectTests) -> bool:
    """Between rules on objects or totals. For a pair not listed here, nothing is known."""
    match one, other:
        case ObjectBound(), ObjectBound():
            return _bound_implies(one, other, tests)
        case Containment(subject, "inside" | "contains", target), ObjectBound():
            # Where the two overlap, what an object contains may be part of it.
            touches = ObjectBound((subject,), Related(relation=TOUCHES, target=target))
            return not subject.overlaps(target) and _bound_implies(touches, other, tests)
        case Containment(), Containment() if one.kind == other.kind:
            return tests.is_among(other.subject, one.subject) and _has_target(one, other, tests)
        case Total(), Total():
            return _total_implies(one, other, tests)
        case Total(), Implication():
            return _total_implies(one, other.conclusion, tests)
        case Implication(), Implication() if _total_implies(other.premise, one.premise, tests):
            return _total_implies(one.conclusion, other.conclusion, tests)
    return False


def _has_target(one: Containment, other: Containment, tests: ObjectTests) -> bool:
    """Whether the first has the target that is harder to obey."""
    if one.kind == "not inside":
        return tests.is_within(other.target, one.target)
    is_part = tests.is_within if one.kind == "inside" else tests.is_among
    return is_part(one.target, other.target)


def _total_implies(one: Total, other: Total, tests: ObjectTests) -> bool:
    match one.limit, other.limit:
        case Tally() as tally, Tally(least, most):
            is_capped = most is None or (tally.most is not None and tally.most <= most)
            return (
                is_capped
                and tally.least >= least
                and one.subject.indices == other.subject.indices
                and (most is None or tests.is_among(other.subject, one.subject))
                and (least == 0 or tests.is_among(one.subject, other.subject))
            )
        case Threshold() as area, Threshold() as other_area:
            smaller, larger = (one, other) if area.at_least else (other, one)
            return area.entails(other_area) and tests.is_within(smaller.subject, larger.subject)
    return False


def _bound_implies(one: ObjectBound, other: ObjectBound, tests: ObjectTests) -> bool:
    """Whether an object that breaks the second would break the first."""
    if isinstance(one.measure, AMONG_PEERS) or isinstance(other.measure, AMONG_PEERS):
        is_same = one.measure == other.measure and set(other.subjects) <= set(one.subjects)
        return is_same and one.threshold.entails(other.threshold)
    judged = {subject.indices: subject for subject in one.subjects}
    if not all(subject.indices in judged for subject in other.subjects):
        return False
    for subject in other.subjects:
        broken = offender(other, subject)
        if not tests.imply(broken, offender(one, judged[subject.indices])):
            return False
        if tests.are_exclusive(broken):  # Nothing can break it, and that is not the first's doing.
            return False
    return bool(other.subjects)
