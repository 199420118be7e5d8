"""Hard rules and soft compatibilities that the masks support. The judge does the counting."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geodesy import Georeference
from csp_iu.geometry import LINES, PLANE, Grid, towards
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import (
    Containment,
    KnowledgeBase,
    Matrix,
    PairBan,
    Relation,
    Rule,
    Source,
    add_rules,
)
from csp_iu.language.sentence_grammar import keywords
from csp_iu.scene import RegionGraph

# By the rule of three, 30 images without exception put the chance of one below a tenth.
LEAST_IMAGES = 30
_LEAST_SUPPORT = 0.99  # Masks have mistakes too.

# A mask shows what touches what only if these shares of its area and its borders are labelled.
_LEAST_LABELLED, _LEAST_CONTACT = 0.8, 0.5

# Images are as likely mirrored, so rules are proposed only for the vertical.
_VERTICAL = PLANE.axes[0].ends
_PARTNERS_TRIED = 4  # Each sentence tried costs a pass over the masks.
_MOST_OBJECTS = 3  # A higher limit on a count is likely to be chance.
_AREA_MARGIN = 0.5  # New images may hold objects this much smaller than the smallest seen.
_LEAST_AREA = 0.05  # In per cent. A lower minimum would forbid next to nothing.

_LEAST_IMAGES_FOR_MATRIX = 3
_MOST_LABELS_IN_MATRIX = 40  # A larger one is beyond reading.
# Added to each pair's border, in sides of an image, so that unseen is not impossible.
_PRIOR_BORDER = 0.1


@dataclass(frozen=True, eq=False)
class TrueMask:
    """An example's mask as a labelled scene, with a region for each object."""

    context: RuleContext
    labels: Ints
    present: frozenset[int]

    @classmethod
    def of(
        cls,
        mask: Ints,
        kb: KnowledgeBase,
        place: Georeference | None = None,
        void: Bools | None = None,
    ) -> Self | None:
        """None for a mask that hides what touches what: scribbles, or gaps along the borders.

        Gaps that are outlines hide nothing. `void` marks the pixels that may be.
        """
        labelled = mask >= 0
        graph = RegionGraph.from_segments(mask, None, labelled, Grid.of(mask.shape, place))
        context = RuleContext(graph.with_voids(void, kb.outline_width), kb)
        known = labelled if graph.voids is None else labelled | graph.voids.narrow
        if known.mean() < _LEAST_LABELLED:
            return None
        contact = int(context.bridged.borders.length.sum())
        if graph.voids is None:
            gaps = sum(int(np.diff(labelled, axis=axis).sum()) for axis in range(2))
        else:
            gaps = len(graph.voids.beside_gaps(4))
        if contact < _LEAST_CONTACT * (contact + gaps / 2):
            return None
        return cls(context, graph.ids.astype(np.int64), frozenset(graph.ids.tolist()))

    def obeys(self, rule: Rule) -> bool:
        return not len(offences_against(self.context, rule, self.labels))


def _showing(masks: Sequence[TrueMask], *labels: int) -> list[TrueMask]:
    """The masks that have all of these labels."""
    return [mask for mask in masks if mask.present.issuperset(labels)]


@dataclass(frozen=True)
class Proposal:
    """A rule, how many masks obey it, and how many could have broken it."""

    rule: Rule
    obeyed: int
    tested: int

    @property
    def support(self) -> str:
        return f"{self.obeyed} of {self.tested} images"


def propose_rules(masks: Sequence[TrueMask], kb: KnowledgeBase) -> list[Proposal]:
    """For each label, the strongest supported rule of each kind that `kb` does not have yet."""
    proposer = _Proposer(masks, kb)
    known = {rule.source.text.casefold().rstrip(".") for rule in kb.rules}
    proposals = (each for label in proposer.common for each in proposer.about(label))
    return [each for each in proposals if each.rule.source.text.casefold() not in known]


def without_implied(rules: Sequence[Rule]) -> list[Rule]:
    """Drop each `never` that follows from an `always inside`."""
    shapes = [rule.shape for rule in rules]
    enclosures = [
        each for each in shapes if isinstance(each, Containment) and each.kind == "inside"
    ]

    def is_implied(rule: Rule) -> bool:
        pair = set(rule.labels)
        return isinstance(rule.shape, PairBan) and any(
            pair & {*each.subject.indices} and pair - {*each.subject.indices, *each.target.indices}
            for each in enclosures
        )

    return [rule for rule in rules if not is_implied(rule)]


class _Proposer:
    def __init__(self, masks: Sequence[TrueMask], kb: KnowledgeBase) -> None:
        self._masks, self._kb = masks, replace(kb, rules=())
        self._words = [_as_word(name) for name in kb.label_names]
        self.common = [
            label
            for label, word in enumerate(self._words)
            if word and len(_showing(masks, label)) >= LEAST_IMAGES
        ]
        self._apart: set[frozenset[int]] = set()

    def about(self, label: int) -> Iterator[Proposal]:
        yield from self._nevers(label)
        found = [*self._edges(label), *self._companions(label), *self._amounts(label)]
        yield from filter(None, found)

    def _nevers(self, label: int) -> Iterator[Proposal]:
        """Labels that this one never touches, or never lies directly above."""
        subject = self._words[label]
        for other in self.common:
            pair, target = frozenset((label, other)), self._words[other]
            if other == label or pair in self._apart:
                continue
            tested = _showing(self._masks, label, other)
            if found := self._first([f"{subject} never touches {target}"], tested):
                self._apart.add(pair)
                yield found
            elif found := self._first([f"{subject} never directly above {target}"], tested):
                yield found

    def _edges(self, label: int) -> Iterator[Proposal | None]:
        subject, tested = self._words[label], _showing(self._masks, label)
        if never := self._first([f"{subject} never touches edge"], tested):
            yield never
            return
        for side in _VERTICAL:
            forms = (f"{subject} {word} touches {side} edge" for word in ("never", "always"))
            yield self._first(forms, tested)

    def _companions(self, label: int) -> Iterator[Proposal | None]:
        """What each object always has beside it: one label, or either of two."""
        subject, tested = self._words[label], _showing(self._masks, label)
        partners = self._partners(label, tested)
        # A union of all the other labels would say nothing.
        sizes = range(1, min(3, len(self._words) - 1))
        unions = [
            " or ".join(self._words[other] for other in others)
            for size in sizes
            for others in combinations(partners, size)
        ]
        inside = self._first((f"{subject} always inside {union}" for union in unions), tested)
        directed = [
            self._first((f"{subject} always directly {way} {union}" for union in unions), tested)
            for way in (() if inside else map(towards, _VERTICAL))
        ]
        yield from (inside, *directed)
        if not inside and not any(directed):
            yield self._first((f"{subject} always touches {union}" for union in unions), tested)

    def _amounts(self, label: int) -> Iterator[Proposal | None]:
        """The most objects of the label, and the least area of one that the edge does not cut."""
        subject, tested = self._words[label], _showing(self._masks, label)
        counts = (f"at most {number} {subject}" for number in range(1, _MOST_OBJECTS + 1))
        yield self._first(counts, tested)
        shares = []
        for mask in tested:
            graph = mask.context.graph
            if (inner := (mask.labels == label) & ~mask.context.exposed).any():
                shares.append(100 * graph.area[inner].min() / graph.total_area)
        if len(shares) >= LEAST_IMAGES and (least := _AREA_MARGIN * min(shares)) >= _LEAST_AREA:
            yield self._first([f"every inner {subject} has area >= {least:.2g}%"], tested)

    def _partners(self, label: int, tested: list[TrueMask]) -> list[int]:
        """The labels that share most border with this one, the most first."""
        lengths = np.zeros(len(self._words))
        for mask in tested:
            pairs, length = mask.context.touching
            own, other = mask.labels[pairs.T]
            lengths += np.bincount(other, length * (own == label), len(lengths))
        ranked = np.argsort(-lengths, kind="stable").tolist()
        usable = (each for each in ranked if each != label and lengths[each] and self._words[each])
        return list(usable)[:_PARTNERS_TRIED]

    def _first(self, sentences: Iterable[str], tested: list[TrueMask]) -> Proposal | None:
        """The first of the sentences that enough of the masks obey."""
        if len(tested) < LEAST_IMAGES:
            return None
        allowed = int(len(tested) * (1 - _LEAST_SUPPORT))
        for sentence in sentences:
            rule, exceptions = add_rules(self._kb, sentence).rules[0], 0
            for mask in tested:
                exceptions += not mask.obeys(rule)
                if exceptions > allowed:
                    break
            else:
                return Proposal(rule, len(tested) - exceptions, len(tested))
        return None


def _as_word(name: str) -> str:
    """A label's name as a sentence must spell it, or nothing if no sentence can."""
    if name.isascii() and name.isidentifier() and name.lower() not in keywords():
        return name
    quotes = (f"{mark}{name}{mark}" for mark in "\"'" if mark not in name and name.isprintable())
    return next(quotes, "")


def compatibilities(masks: Sequence[TrueMask], label_count: int) -> list[Rule]:
    """A matrix for `directly above` and one for `directly left of`, each of weight 1.

    A pair costs −ln(the border that the labels share / the geometric mean of their areas). Costs
    are shifted so that the commonest pair is free, since smoothing charges for every border.
    """
    if len(masks) < _LEAST_IMAGES_FOR_MATRIX or not 2 <= label_count <= _MOST_LABELS_IN_MATRIX:
        return []
    directions = [towards(side) for side in LINES.values()]
    above, beside = (_borders(masks, label_count, each) for each in directions)
    areas = np.full(label_count, _PRIOR_BORDER)
    for mask in masks:
        graph = mask.context.graph
        areas += np.bincount(mask.labels, graph.area / graph.total_area, label_count)
    # The classifier learns from mirror images, so left and right are alike here too.
    borders = np.array([above, (beside + beside.T) / 2]) + _PRIOR_BORDER
    costs = -np.log(borders / np.sqrt(np.outer(areas, areas)))
    differ = ~np.eye(label_count, dtype=bool)
    costs = (costs - costs[:, differ].min()) * differ
    entries = np.round(1 - 2 * costs / (costs.max() or 1), 1) + 0.0
    rules = []
    for direction, rows in zip(directions, entries.tolist(), strict=True):
        matrix = Matrix(tuple(range(label_count)), tuple(map(tuple, rows)), is_graded=True)
        ban = PairBan(Relation("directly", direction), matrix)
        rules.append(Rule(Source(f"directly {direction}"), ban, weight=1.0))
    return rules


def _borders(masks: Sequence[TrueMask], label_count: int, direction: str) -> Floats:
    total = np.zeros((label_count, label_count))
    for mask in masks:
        graph = mask.context.bridged
        pairs, lengths = graph.adjacent("directly", direction)
        np.add.at(total, tuple(mask.labels[pairs.T]), lengths / graph.total_area**0.5)
    return total
