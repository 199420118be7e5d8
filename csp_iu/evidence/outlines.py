"""Whether a region's outline, as a chain code, obeys a grammar."""

from functools import lru_cache
from itertools import groupby

import numpy as np

from csp_iu import syntax
from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError
from csp_iu.language import Outline
from csp_iu.scene import RegionGraph

# Parsing takes up to the cube of this.
_MOST_STEPS = 256
_STEPS = "abcd"


def parses(graph: RegionGraph, outline: Outline, regions: Ints) -> Bools:
    """For each of these regions, whether its outer contour parses from some starting point."""
    grammar_of(outline)  # A mistake must show even when no region is asked about.
    codes = (_shortened(graph.outline(region)) for region in regions.tolist())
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
    """The code with each straight side divided, rounding up, by the least whole number that fits.

    Every corner survives, and equal sides stay equal. None if there are too many corners.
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
