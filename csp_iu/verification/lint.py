"""Mistakes that show in the wording of a knowledge base, with no search."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import fields
from itertools import chain, combinations_with_replacement
from typing import Any

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.errors import InputError, unknown
from csp_iu.evidence.appearance import grammar_of
from csp_iu.evidence.gathering import EVIDENCE
from csp_iu.judge.line_rules import automaton_of
from csp_iu.language import (
    Area,
    Bound,
    Exclusion,
    KnowledgeBase,
    Label,
    LabelSet,
    Matrix,
    Measure,
    ObjectBound,
    PairBan,
    Pattern,
    Rule,
    Shape,
    Succession,
    Tally,
    check_features,
    filters_of,
)
from csp_iu.scene import COLOURS, FEATURES, SEGMENTERS
from csp_iu.scene.region_features import COLOUR_FEATURES
from csp_iu.verification.findings import Finding
from csp_iu.verification.looks.feature_space import FeatureSpace

_MOST_TWINS_SHOWN = 5


def check_names(space: FeatureSpace) -> list[Finding]:
    """Refuse names that no input could give a meaning, and warn of those that no photo has."""
    kb = space.kb
    _patterns(kb)
    for look in (look for label in kb.labels for look in label.looks):
        if look.outline:
            grammar_of(look.outline)
    for slot, method, known in (
        ("segmenter", kb.segmenter, SEGMENTERS),
        ("evidence", kb.evidence, EVIDENCE),
    ):
        if method and method.name not in known:
            problem = unknown(slot, method.name, known)
            raise method.source.error(problem) if method.source else InputError(problem)
    if kb.bands:
        colours = COLOURS if kb.bands in (("grey",), ("gray",)) else ()
        has_colour = set(COLOURS) <= {*kb.bands, *colours}
        measured = [name for name in FEATURES if has_colour or name not in COLOUR_FEATURES]
        check_features(kb, [*space.bands, *space.deviations, *colours, *measured])
    features = [*(kb.bands or COLOURS), *FEATURES, *kb.features]
    return [
        Finding(
            "warning",
            "unknown feature",
            f"{unknown('feature', name, features)} "
            "(it must be an attribute of polygons; if it is a band, list it under `bands`)",
        )
        for name in space.unknown
    ]


def clashing_matrices(kb: KnowledgeBase) -> Iterator[Finding]:
    """One pair of regions that a hard matrix forbids and, read the other way round, favours."""
    matrices = [
        (rule.source, ban.relation, ban.table.cells)
        for rule, ban in _hard_bans(kb)
        if isinstance(ban.table, Matrix)
    ]
    names = kb.label_names
    for one, other in combinations_with_replacement(matrices, 2):
        (source, relation, cells), (other_source, other_relation, other_cells) = one, other
        if relation.converse != other_relation or (relation.is_symmetric and one is not other):
            continue
        lead = "the matrix contradicts itself" if one is other else "converse matrices disagree"
        for (a, b), entry in cells.items():
            opposite = other_cells.get((b, a), 0)
            is_clash = min(entry, opposite) == -1 and max(entry, opposite) > 0
            if is_clash and (one is not other or a < b):
                message = (
                    f"{lead}: {names[a]} against {names[b]} is {entry:g}, but {names[b]} against "
                    f"{names[a]} is {opposite:g}, and both speak of the same two regions"
                )
                sources = tuple(dict.fromkeys((source, other_source)))
                yield Finding("error", "matrix", message, (names[a], names[b]), sources)


def single_region_objects(kb: KnowledgeBase) -> Iterator[Finding]:
    for rule, ban in _hard_bans(kb):
        # No region overlaps another, and an instance is one region.
        if not ban.table.opposes_itself or ban.conditions or ban.relation.kind == "overlaps":
            continue
        pairs = ban.table.banned_pairs(len(kb.labels))
        if names := tuple(kb.labels[a].name for a, b in pairs if a == b != kb.instance_label):
            how = "" if ban.relation.direction is None else " that lie this way"
            message = (
                f"this forbids an object of {' or '.join(names)} made of two regions{how}, "
                "and a segmenter often cuts one object into several"
            )
            yield Finding("warning", "single region", message, names, (rule.source,))


def _hard_bans(kb: KnowledgeBase) -> list[tuple[Rule, PairBan]]:
    hard = (part for rule in kb.rules if rule.is_hard for part in rule.parts)
    return [(rule, rule.shape) for rule in hard if isinstance(rule.shape, PairBan)]


def areas_of_groups(kb: KnowledgeBase) -> Iterator[Finding]:
    for rule in kb.rules:
        bound = rule.parts[0].shape
        if not (isinstance(bound, ObjectBound) and isinstance(bound.measure, Area)):
            continue
        if not bound.threshold.quantity.value:  # No grouping changes whether there is any area.
            continue
        for group in (each.indices for each in bound.subjects if len(each.indices) > 1):
            names = tuple(kb.labels[label].name for label in group)
            message = (
                f"touching objects of {' and '.join(names)} are measured as one here; "
                "to measure each label's objects, write a rule for each, or `every object`"
            )
            yield Finding("warning", "group area", message, names, (rule.source,))


def twin_labels(kb: KnowledgeBase, budget: Budget) -> Iterator[Finding]:
    """Labels with the same looks, whose exchange leaves the rules as they are."""
    if kb.evidence and kb.evidence.name != "ranges":
        return
    if not any(label.looks for label in kb.labels):  # It is meant for masks or scores.
        return
    alike: dict[Hashable, list[list[int]]] = defaultdict(list)
    rules = {_wording(rule, {}) for rule in kb.rules}
    patterns = _patterns(kb)
    naming: dict[int | None, list[Rule]] = defaultdict(list)
    for rule in kb.rules:
        for a in {*rule.labels, rule.becomes}:
            naming[a].append(rule)
    for b, label in enumerate(kb.labels):
        if budget.spent:
            break
        families = alike[_looks(label), *(each[:, b].tobytes() for each in patterns)]
        for family in families:
            swap = {family[0]: b, b: family[0]}
            if all(_wording(rule, swap) in rules for rule in chain(naming[b], naming[family[0]])):
                family.append(b)
                break
        else:
            families.append([b])
    for family in (family for families in alike.values() for family in families if family[1:]):
        names = tuple(kb.labels[label].name for label in family)
        has_looks = bool(kb.labels[family[0]].looks)
        reason = "the same looks" if has_looks else "no looks"
        shown = " from ".join(names[:_MOST_TWINS_SHOWN])
        if rest := names[_MOST_TWINS_SHOWN:]:
            shown += f" from {len(rest):,} more"
        message = f"only supplied scores or masks can tell {shown}: they have {reason}"
        yield Finding("warning", "twins", f"{message}, and the rules treat them alike", names)


def _patterns(kb: KnowledgeBase) -> list[Ints]:
    """The transitions of each pattern's automaton."""
    shapes = (rule.shape for rule in kb.rules)
    return [automaton_of(kb, each).transitions for each in shapes if isinstance(each, Pattern)]


def _looks(label: Label) -> Hashable:
    return frozenset(
        (
            frozenset((r.feature, r.low, r.high, r.weight, r.veto) for r in look.ranges),
            look.where,
            look.outline and look.outline.source.text,
        )
        for look in label.looks
    )


def _wording(rule: Rule, swap: dict[int, int]) -> Hashable:
    """What a rule says once some labels have changed places."""

    def renamed(part: object) -> Any:
        match part:
            case LabelSet():
                labels = frozenset(swap.get(label, label) for label in part.indices)
                return labels, frozenset(map(renamed, filters_of(part)))
            case Succession(order=order, side=side):
                return side, *map(renamed, order)
            case Matrix():
                said = ((a, b, entry) for (a, b), entry in part.cells.items() if entry != 1)
                return frozenset((swap.get(a, a), swap.get(b, b), entry) for a, b, entry in said)
            case PairBan(relation, Exclusion(a, b, only=False), None) if relation.is_symmetric:
                return relation, frozenset((renamed(a), renamed(b)))
            case tuple() if not isinstance(part, Tally):
                return frozenset(map(renamed, part))
        if not isinstance(part, Shape | Exclusion | Measure | Bound):
            return part
        names = [field.name for field in fields(part) if field.compare and field.name != "becomes"]
        return type(part), *(renamed(getattr(part, name)) for name in names)

    outcome = None if rule.becomes is None else swap.get(rule.becomes, rule.becomes)
    return rule.weight, outcome, renamed(rule.shape)
