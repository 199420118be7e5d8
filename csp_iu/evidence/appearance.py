"""Evidence from a label's looks: which regions they admit, why they veto others, and their support.

A look has ranges of features, a condition, and a grammar for the outline. docs/evidence.md gives
the sums.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from math import isfinite
from typing import Annotated

import numpy as np

from csp_iu import syntax
from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.evidence.classifiers.numerics import k_means
from csp_iu.language import KnowledgeBase, Label, Look, Outline, Range, Source
from csp_iu.registry import Span
from csp_iu.scene import RegionGraph
from csp_iu.scene.region_features import Features

# The support of a label with no looks. As a share of the region's best support, this stays low on
# any scale of weights, and leaves a region that matches nothing undecided.
FREE_LABEL_SHARE = 0.1

_FULL_CIRCLE = 360
_STEPS = "abcd"  # Those of an outline's chain code.
_MOST_STEPS = 256  # Parsing takes up to the cube of this.


@dataclass(frozen=True)
class FailedTest:
    """A test that vetoed a region, with the region's values of the features in it."""

    source: Source
    measured: dict[str, float]

    @property
    def values(self) -> str:
        return ", ".join(f"{name} is {value:.4g}" for name, value in self.measured.items())

    def __str__(self) -> str:
        return f"{self.source}, but {self.values}" if self.measured else str(self.source)


def admitted_by(features: Features, label: Label) -> Bools:
    """Whether any of the label's looks admits each region."""
    admitted = np.full(len(features.graph), is_free(features, label))
    for look in measurable_looks(features, label):
        admitted |= passes(features, look)
    return admitted


def failed_tests(features: Features, label: Label, region: int) -> list[list[FailedTest]]:
    """For each of the label's looks, the tests by which it vetoes the region, if any."""
    return [
        [
            FailedTest(source, {name: float(features(name)[region]) for name in names})
            for source, names, passed in vetoes(features, look)
            if not passed[region]
        ]
        if _is_measurable(features, look)
        else []
        for look in label.looks
    ]


def measurable_looks(features: Features, label: Label) -> list[Look]:
    return [look for look in label.looks if _is_measurable(features, look)]


def is_free(features: Features, label: Label) -> bool:
    """Whether the label fits any region: it has no looks, or one that this scene skips."""
    return not label.looks or len(measurable_looks(features, label)) < len(label.looks)


def passes(features: Features, look: Look) -> Bools:
    """Whether each region escapes all of the look's vetoes."""
    passed = np.ones(len(features.graph), bool)
    for _, _, test in vetoes(features, look):
        passed &= test
    return passed


def within(values: Floats, span: Range) -> Bools:
    if not _is_arc(span):
        return (span.low <= values) & (values <= span.high)
    offsets, width = _from_low_end(values, span)
    return offsets <= width


def _is_arc(span: Range) -> bool:
    return span.feature == "hue" and isfinite(span.high - span.low)


def _from_low_end(values: Floats, span: Range) -> tuple[Floats, float]:
    """How far past the low end the values and the high end lie; for hue, round the circle."""
    offsets, width = values - span.low, span.high - span.low
    if not _is_arc(span):
        return offsets, width
    return offsets % _FULL_CIRCLE, width if width >= 0 else width % _FULL_CIRCLE


def _is_measurable(features: Features, look: Look) -> bool:
    """Looks need an image, or else a table that gives all their features."""
    if features.graph.raster is not None:
        return True
    if look.outline is not None:
        return False
    names = [span.feature for span in look.ranges] + list(look.where.features if look.where else ())
    return features.graph.shape is None and all(name in features for name in names)


def vetoes(features: Features, look: Look) -> list[tuple[Source, list[str], Bools]]:
    """Each test that can veto: its source, its features and the regions that pass it."""
    tests = [
        (span.source, [span.feature], within(features(span.feature), span))
        for span in look.ranges
        if span.veto
    ]
    if look.where is not None:
        tests.append((look.where.source, sorted(look.where.features), features.holds(look.where)))
    return tests


def ranges(features: Features, kb: KnowledgeBase) -> Floats:
    """(n, L): plan generation. A label has the support of its best look that admits the region."""
    support = np.zeros((len(kb.labels), len(features.graph)))
    for best, label in zip(support, kb.labels, strict=True):
        for look in measurable_looks(features, label):
            np.maximum(best, _support(features, look), out=best, where=passes(features, look))
    free = [is_free(features, label) for label in kb.labels]
    support[free] = np.maximum(support[free], FREE_LABEL_SHARE * support.max(axis=0))
    return np.ascontiguousarray(support.T)


def _support(features: Features, look: Look) -> Floats:
    if not look.ranges:
        return np.ones(len(features.graph))
    total = np.zeros(len(features.graph))
    for span in look.ranges:
        values = features(span.feature)
        inside = within(values, span)
        total[inside] += span.weight * _similarity(values[inside], span)
    return total


def _similarity(values: Floats, span: Range) -> Floats:
    """For values inside the range: 1 at its centre, and less towards its ends."""
    if span.low == span.high or not isfinite(span.high - span.low):
        return np.ones(len(values))
    if span.low > 0 and not _is_arc(span):
        centre = span.low / 2 + span.high / 2
        return np.minimum(values, centre) / (values / 2 + centre / 2)
    # A ratio means nothing for angles or signed values, and would give a value of 0 no support.
    offsets, width = _from_low_end(values, span)
    return 1 - np.abs(offsets / width - 0.5) if width else np.ones(len(values))


def named_clusters(
    features: Features, kb: KnowledgeBase, *, clusters: Annotated[int, Span(1, 256)] = 12
) -> Floats:
    """(n, L): the mean support of the looks over each region's cluster of band values.

    A region that misses every range thus goes with those that resemble it.
    """
    graph, support = features.graph, ranges(features, kb)
    if graph.raster is None or not len(graph):
        return support
    bands = np.nan_to_num(graph.band_means, posinf=0, neginf=0)
    spread = bands.std(axis=0)
    found = k_means(bands / np.where(spread > 0, spread, 1), graph.area, clusters)
    totals = np.column_stack([np.bincount(found, graph.area * each) for each in support.T])
    return np.asarray((totals / np.bincount(found, graph.area)[:, None])[found])


def suits_outlines(
    features: Features, label: Label, objects: RegionGraph, object_of: Ints
) -> Bools:
    """Whether each object has only regions that a look admits whose outline, if any, it obeys."""
    regions = np.flatnonzero(object_of >= 0)
    suited = np.zeros(len(regions), np.bool_)
    for look in label.looks:
        # With one look there is no choice, and its vetoes are judged elsewhere.
        admitted = passes(features, look)[regions] | (len(label.looks) == 1)
        if look.outline is not None:
            admitted &= _outlines_parse(objects, look.outline)[object_of[regions]]
        suited |= admitted
    return np.equal(np.bincount(object_of[regions], ~suited, len(objects)), 0)


def _outlines_parse(graph: RegionGraph, outline: Outline) -> Bools:
    """For each region, whether its outline parses from some starting point."""
    grammar_of(outline)  # A mistake must show even when no region is asked about.
    codes = (_shortened(graph.outline(region)) for region in range(len(graph)))
    return np.array([code is not None and _accepts(outline, code) for code in codes], np.bool_)


@lru_cache(maxsize=64)
def grammar_of(outline: Outline) -> "syntax.Grammar":
    """The grammar that a look names, once it is known to describe outlines."""
    from csp_iu.language.grammar_files import load_grammar

    try:
        grammar = load_grammar(outline.grammar, outline.folder)
        if outline.class_name is not None:
            grammar.check_class(outline.class_name)
    except InputError as error:
        if error.line is not None:  # The mistake is in the grammar's own file.
            raise
        raise outline.source.error(error.problem) from None
    if not set(_STEPS) <= set(grammar.terminals):
        raise outline.source.error(
            "the grammar of an outline needs the terminals a (right), b (down), c (left) and d (up)"
        )
    return grammar


@lru_cache(maxsize=1 << 16)
def _accepts(outline: Outline, code: str) -> bool:
    grammar = grammar_of(outline)
    classes = grammar.classes if outline.class_name is None else [outline.class_name]
    return any(syntax.accepts_any_rotation(grammar, name, list(code)) for name in classes)


def _shortened(code: str) -> str | None:
    """A chain code of at most `_MOST_STEPS`, or None if it has more corners than that.

    All sides are divided by one whole number and rounded up, so every corner survives and equal
    sides stay equal.
    """
    if len(code) <= _MOST_STEPS:
        return code
    sides = [(step, len(list(run))) for step, run in groupby(code)]
    if len(sides) > _MOST_STEPS:
        return None
    lengths, divisor = np.array([length for _, length in sides]), len(code) // _MOST_STEPS
    while np.ceil(lengths / divisor).sum() > _MOST_STEPS:
        divisor += 1
    return "".join(step * -(-length // divisor) for step, length in sides)
