"""Hard rules that other hard rules imply. Each finding is proved; some go unnoticed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from csp_iu import language
from csp_iu.budget import Budget
from csp_iu.language import KnowledgeBase, LabelSet, Relation, Rule, Threshold
from csp_iu.language.expressions import Arithmetic, Call, Comparison, Feature, Logic, Node, Number
from csp_iu.verification.findings import Finding
from csp_iu.verification.linear import MIRRORED
from csp_iu.verification.relations import PairRule, banned_pairs, converse, entails
from csp_iu.verification.scenes import labels_in

_SIDES = ("top", "bottom", "left", "right")


class _Ban(NamedTuple):
    """Two labels, or a label and a side of the image, may be so related only `unless` holds."""

    between: tuple[int, int | str]
    relation: Relation = Relation("touches")
    unless: Node | None = None


def implied_rules(kb: KnowledgeBase, budget: Budget) -> list[Finding]:
    """All that are reported can be dropped together. Of two equal rules, the later is."""
    kept = [rule for rule in kb.rules if rule.is_hard]
    banned_by: dict[tuple[int, int | str], list[tuple[Rule, _Ban]]] = defaultdict(list)
    for rule in kept:
        for ban in _bans(rule, len(kb.labels)):
            for each in (ban, *_mirrored(ban)):
                banned_by[each.between].append((rule, each))

    def stronger_than(rule: Rule) -> list[Rule]:
        if not isinstance(rule, PairRule | language.NeverAtEdge | language.OnlyAtEdge):
            return [o for o in kept if o is not rule and _implies(o, rule, kb.connectivity)][:1]
        reasons = []
        for ban in _bans(rule, len(kb.labels)):
            covering = (
                other
                for other, wider in banned_by[ban.between]
                if other is not rule and id(other) not in dropped and _covers(wider, ban, kb)
            )
            if (reason := next(covering, None)) is None:
                return []
            reasons.append(reason)
        return list(dict.fromkeys(reasons))

    findings, dropped = [], set[int]()
    for rule in kept[::-1]:
        if not budget.spent and (reasons := stronger_than(rule)):
            kept = [other for other in kept if other is not rule]
            dropped.add(id(rule))
            rest = "the others imply" if len(reasons) > 1 else "the second implies"
            names = tuple(kb.labels[label].name for label in labels_in([rule]))
            sources = tuple(each.source for each in (rule, *reasons))
            message = f"the first of these rules adds nothing: {rest} it"
            findings.append(Finding("warning", "implied", message, names, sources))
    return findings[::-1]


def _bans(rule: Rule, labels: int) -> Iterator[_Ban]:
    if isinstance(rule, language.AlwaysInside):
        rule = language.Only(rule.subject, Relation("touches"), rule.target, source=rule.source)
    if isinstance(rule, PairRule):
        unless = rule.condition.tree if isinstance(rule, language.OnlyIf) else None
        yield from (_Ban(pair, rule.relation, unless) for pair in banned_pairs(rule, labels))
    elif isinstance(rule, language.NeverAtEdge | language.OnlyAtEdge):
        for label in range(labels):
            if (label in rule.subject.indices) == isinstance(rule, language.NeverAtEdge):
                yield from (_Ban((label, side)) for side in _SIDES if rule.side in (None, side))


def _mirrored(ban: _Ban) -> Iterator[_Ban]:
    a, b = ban.between
    if isinstance(b, int) and (relation := converse(ban.relation)):
        yield _Ban((b, a), relation, ban.unless and _swapped(ban.unless))


def _swapped(node: Node) -> Node:
    if isinstance(node, Number):
        return node
    if isinstance(node, Feature):
        return replace(node, region="a" if node.region == "b" else "b")
    return replace(node, operands=tuple(map(_swapped, node.operands)))


def _covers(wider: _Ban, ban: _Ban, kb: KnowledgeBase) -> bool:
    if not entails(ban.relation, wider.relation, kb.connectivity):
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


def _implies(one: Rule, other: Rule, connectivity: int) -> bool:
    """Between two rules on objects or totals."""
    match one, other:
        case language.Always(), language.Always() if _same(one.subject, other.subject):
            is_narrower = entails(one.relation, other.relation, connectivity)
            return is_narrower and _within(one.target, other.target)
        case language.AlwaysInside() | language.Contains(), language.Always():
            if set(one.subject.indices) & set(one.target.indices):
                return False  # What an object contains may then be part of it.
            is_wider = entails(Relation("touches"), other.relation, connectivity)
            return (
                is_wider and _same(one.subject, other.subject) and _within(one.target, other.target)
            )
        case language.AlwaysInside(), language.AlwaysInside():
            return _same(one.subject, other.subject) and _within(one.target, other.target)
        case language.NeverInside(), language.NeverInside() if other.becomes is None:
            return _same(one.subject, other.subject) and _within(other.target, one.target)
        case language.Contains(), language.Contains():
            return _same(one.subject, other.subject) and _same(one.target, other.target)
        case language.AlwaysAtEdge(), language.AlwaysAtEdge():
            return _same(one.subject, other.subject) and other.side in (None, one.side)
        case language.Count(), language.Count() if _same(one.subject, other.subject):
            is_capped = other.most is None or (one.most is not None and one.most <= other.most)
            return is_capped and one.least >= other.least
        case language.Cover(), language.Cover() if _is_tighter(one.threshold, other.threshold):
            smaller, larger = (one, other) if one.threshold.at_least else (other, one)
            return _within(smaller.subject, larger.subject)
        case language.BorderShare(), language.BorderShare():
            return _same(one.target, other.target) and _measures_more(one, other)
        case language.Area(), language.Area():
            return _measures_more(one, other)
    return False


def _measures_more(
    one: language.Area | language.BorderShare, other: language.Area | language.BorderShare
) -> bool:
    return (
        _is_tighter(one.threshold, other.threshold)
        and one.inner <= other.inner
        and _indices(other.subjects) <= _indices(one.subjects)
    )


def _indices(sets: Sequence[LabelSet]) -> set[tuple[int, ...]]:
    return {each.indices for each in sets}


def _same(one: LabelSet, other: LabelSet) -> bool:
    return one.indices == other.indices


def _within(one: LabelSet, other: LabelSet) -> bool:
    return set(one.indices) <= set(other.indices)


def _is_tighter(one: Threshold, other: Threshold) -> bool:
    (amount, unit), (other_amount, other_unit) = (
        each.quantity.in_base_unit for each in (one, other)
    )
    if (one.at_least, unit) != (other.at_least, other_unit):
        return False
    margin = amount - other_amount
    return margin >= 0 if one.at_least else margin <= 0
