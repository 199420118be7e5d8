"""Operators on each pattern by itself, which come before standardising and classifying."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from csp_iu.arrays import Singles
from csp_iu.errors import InputError, unknown
from csp_iu.registry import Span, checked

# An operator's name, and its number if it has one.
Step = tuple[str, float | None]


def _minimum(patterns: Singles, _: None) -> Singles:
    return np.asarray(patterns - patterns.min(axis=1, keepdims=True))


def _gradient(patterns: Singles, width: float | None) -> Singles:
    """Sobel's magnitude, with each pattern laid out in rows of `width`, or else in one row."""
    from scipy.ndimage import correlate1d

    columns = patterns.shape[1] if width is None else int(width)
    if patterns.shape[1] % columns:
        raise InputError(f"`gradient` cannot lay {patterns.shape[1]} values in rows of {columns}")
    patches = patterns.reshape(len(patterns), patterns.shape[1] // columns, columns)
    down, across = (
        correlate1d(correlate1d(patches, [-0.5, 0, 0.5], axis), [0.25, 0.5, 0.25], 3 - axis)
        for axis in (1, 2)
    )
    return np.asarray(np.hypot(down, across).reshape(patterns.shape))


def _threshold(patterns: Singles, level: float) -> Singles:
    return (patterns > level).astype(np.float32)


def _z_axis(patterns: Singles, bound: float) -> Singles:
    """Unit length, with one more value that keeps what the length was (Masters, 1993)."""
    scaled = np.clip(patterns / bound, -1, 1) / patterns.shape[1] ** 0.5
    rest = np.sqrt(np.maximum(1 - (scaled * scaled).sum(axis=1), 0))
    return np.column_stack([scaled, rest])


class _Operator(NamedTuple):
    apply: Callable[..., Singles]
    number: Any = None  # the annotation of its number, if it takes one
    needs_number: bool = True


_Level = Annotated[float, Span(-1_000_000, 1_000_000)]
_OPERATORS = {
    "minimum": _Operator(_minimum, needs_number=False),
    "gradient": _Operator(_gradient, Annotated[int, Span(1)], needs_number=False),
    "threshold": _Operator(_threshold, _Level),
    "ceiling": _Operator(np.minimum, _Level),
    "z-axis": _Operator(_z_axis, Annotated[float, Span(0.001, 1_000_000)]),
}


def checked_step(written: object) -> Step:
    """A step from what a knowledge base writes: `name` or `{name: number}`."""
    name, number = written, None
    if isinstance(written, dict) and len(written) == 1:
        [(name, number)] = written.items()
    if (name := str(name)) not in _OPERATORS:
        raise InputError(unknown("pre-processing operator", name, _OPERATORS))
    operator = _OPERATORS[name]
    if number is None and not operator.needs_number:
        return name, None
    if operator.number is None:
        raise InputError(f"`{name}` takes no number")
    if number is None:
        raise InputError(f"`{name}` needs a number, as in {{{name}: 1}}")
    return name, checked(name, number, operator.number)


def preprocessed(patterns: Singles, steps: Sequence[Step]) -> Singles:
    """Patterns (n, D) after each step in turn."""
    for name, number in steps:
        patterns = _OPERATORS[name].apply(np.asarray(patterns, np.float32), number)
    return patterns
