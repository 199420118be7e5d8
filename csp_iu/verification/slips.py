"""Mistakes that show in the wording of a knowledge base, with no search."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import fields
from itertools import chain, combinations_with_replacement, product

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.errors import InputError, unknown
from csp_iu.evidence.appearance import grammar_of
from csp_iu.evidence.gathering import EVIDENCE
from csp_iu.judge.line_rules import automaton_of
from csp_iu.language import (
    Area,
    KnowledgeBase,
    Label,
    LabelSet,
    Matches,
    Matrix,
    Never,
    OnlyIf,
    Rule,
    check_features,
)
from csp_iu.scene import COLOURS, FEATURES, SEGMENTERS
from csp_iu.verification.findings import Finding
from csp_iu.verification.relations import PairRule, banned_pairs, converse
from csp_iu.verification.scenes import labels_in
from csp_iu.verification.space import FeatureSpace

_COLOUR_FEATURES = ("r", "g", "b", "intensity", "hue", "saturation")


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
        measured = [name for name in FEATURES if has_colour or name not in _COLOUR_FEATURES]
        check_features(kb, [*kb.bands, *colours, *measured])
        return []
    return [
        Finding(
            "warning",
            "unknown feature",
            f"{unknown('feature', name, [*COLOURS, *FEATURES, *kb.features])} "
            "(no photo has it; if it is a band, list it under `bands`)",
        )
        for name in space.bands[len(COLOURS) :]
    ]


def clashing_matrices(kb: KnowledgeBase) -> Iterator[Finding]:
    """One pair of regions that a hard matrix forbids and, read the other way round, favours."""
    matrices = [rule for rule in kb.rules if isinstance(rule, Matrix) and rule.is_hard]
    names = kb.label_names
    for one, other in combinations_with_replacement(matrices, 2):
        is_symmetric = one.relation.direction is None
        if converse(one.relation) != other.relation or (is_symmetric and one is not other):
            continue
        mirrored = {(b, a): entry for (a, b), entry in _entries(other).items()}
        for (a, b), entry in _entries(one).items():
            opposite = mirrored.get((a, b), 0)
            if (
                min(entry, opposite) == -1
                and max(entry, opposite) > 0
                and (one is not other or a < b)
            ):
                lead = (
                    "the matrix contradicts itself"
                    if one is other
                    else "converse matrices disagree"
                )
                message = (
                    f"{lead}: {names[a]} against {names[b]} is {entry:g}, but {names[b]} against "
                    f"{names[a]} is {opposite:g}, and both speak of the same two regions"
                )
                sources = tuple(dict.fromkeys((one.source, other.source)))
                yield Finding("error", "matrix", message, (names[a], names[b]), sources)


def _entries(matrix: Matrix) -> dict[tuple[int, int], float]:
    entries = (entry for row in matrix.entries for entry in row)
    return dict(zip(product(matrix.labels, matrix.labels), entries, strict=True))


def single_region_objects(kb: KnowledgeBase) -> Iterator[Finding]:
    for rule in kb.rules:
        if not isinstance(rule, PairRule) or isinstance(rule, OnlyIf) or not rule.is_hard:
            continue
        pairs = banned_pairs(rule, len(kb.labels))
        names = tuple(kb.labels[a].name for a, b in pairs if a == b)
        if names and rule.relation.condition is None:
            how = "" if rule.relation.direction is None else " that lie this way"
            message = (
                f"this forbids an object of {' or '.join(names)} made of two regions{how}, "
                "and a segmenter often cuts one object into several"
            )
            yield Finding("warning", "single region", message, names, (rule.source,))


def areas_of_groups(kb: KnowledgeBase) -> Iterator[Finding]:
    for rule in kb.rules:
        if isinstance(rule, Area) and len((group := rule.subjects[0]).indices) > 1:
            names = tuple(kb.labels[label].name for label in group.indices)
            message = (
                f"touching objects of {' and '.join(names)} are measured as one here; "
                "to measure each label's objects, write a rule for each, or `every object`"
            )
            yield Finding("warning", "group area", message, names, (rule.source,))


def twin_labels(kb: KnowledgeBase, budget: Budget) -> Iterator[Finding]:
    """Labels with the same looks, whose exchange leaves the rules as they are."""
    if kb.evidence and kb.evidence.name != "ranges":
        return
    alike: dict[Hashable, list[list[int]]] = defaultdict(list)
    rules = {_wording(rule, {}) for rule in kb.rules}
    patterns = _patterns(kb)
    naming: list[list[Rule]] = [[] for _ in kb.labels]
    for rule in kb.rules:
        for a in labels_in([rule]):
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
        message = (
            f"only supplied scores or masks can tell {' from '.join(names)}: they have {reason}"
        )
        yield Finding("warning", "twins", f"{message}, and the rules treat them alike", names)


def _patterns(kb: KnowledgeBase) -> list[Ints]:
    """The transitions of each pattern's automaton."""
    return [automaton_of(kb, rule).transitions for rule in kb.rules if isinstance(rule, Matches)]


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

    def renamed(value: object) -> Hashable:
        if isinstance(value, LabelSet):
            return frozenset(swap.get(label, label) for label in value.indices)
        return frozenset(map(renamed, value)) if isinstance(value, tuple) else value

    if isinstance(rule, Matrix):
        entries = _entries(rule).items()
        cells = frozenset((swap.get(a, a), swap.get(b, b), m) for (a, b), m in entries if m != 1)
        return rule.relation, rule.weight, cells
    names = [field.name for field in fields(rule) if field.name not in ("source", "name")]
    said = {name: renamed(getattr(rule, name)) for name in names}
    if isinstance(rule, Never) and converse(rule.relation) == rule.relation:
        said["subject"] = said["target"] = frozenset((said["subject"], said["target"]))
    return type(rule), *said.values()
