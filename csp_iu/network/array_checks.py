"""Checks on the arrays that users build networks from. Kernels trust what passes here."""

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError
from csp_iu.network.edges import Edges, Tables

# Sums and products of costs must not overflow to `inf`, which would forbid.
_LARGEST_COST = 1e100


def costs(values: ArrayLike, name: str) -> Floats:
    """A private float64 copy of an array of costs."""
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if not array.min(initial=0.0) > -_LARGEST_COST:
        raise InputError(
            f"{name} holds {array.min()}; a cost is above -1e100, and only inf forbids"
        )
    if array.max(initial=0.0) >= _LARGEST_COST and (array[array >= _LARGEST_COST] < np.inf).any():
        raise InputError(f"{name} holds a finite cost of 1e100 or more; use inf to forbid")
    return array


def indices(values: ArrayLike, name: str, limit: int) -> Ints:
    """A private int64 copy of an array of whole numbers from 0 to below `limit`."""
    try:
        given = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be an array, with rows of one length") from None
    if not given.size:
        return np.zeros(given.shape, np.int64)
    if given.dtype.kind not in "iub" and (
        given.dtype.kind != "f" or (given != given.round()).any()
    ):
        raise InputError(f"{name} must hold whole numbers, not {given.dtype}")
    for extreme in (given.min(), given.max()):
        if not 0 <= extreme < limit:
            raise InputError(f"{name} holds {extreme}, outside the range 0 to {limit - 1}")
    return given.astype(np.int64, order="C")


def unary_costs(unary: ArrayLike) -> Floats:
    array = costs(unary, "unary")
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(f"unary must have the shape (variables, labels), not {array.shape}")
    return array


def edges(
    variables: int,
    labels: int,
    pairs: ArrayLike,
    tables: ArrayLike,
    table_index: ArrayLike | None,
    weights: ArrayLike | None,
) -> Edges:
    ends = indices(pairs, "edges", variables)
    if ends.size and (ends.ndim != 2 or ends.shape[1] != 2):
        raise InputError(f"edges must have the shape (edges, 2), not {ends.shape}")
    ends = ends.reshape(-1, 2)
    count = len(ends)

    stack = costs(tables, "tables")
    if stack.size and (stack.ndim > 3 or stack.shape[-2:] != (labels, labels)):
        raise InputError(
            f"tables must have the shape (tables, {labels}, {labels}), not {stack.shape}"
        )
    stack = stack.reshape(-1, labels, labels)

    if table_index is not None:
        index = indices(table_index, "table_index", len(stack))
    elif len(stack) in (1, count):
        index = np.arange(count) % max(1, len(stack))
    else:
        raise InputError(f"{count} edges and {len(stack)} tables need a table_index")

    factors = np.ones(count) if weights is None else costs(weights, "weights")
    if factors.max(initial=0.0) == np.inf:
        raise InputError("weights must be finite; put inf in a table to forbid a pair")
    for name, array in (("table_index", index), ("weights", factors)):
        if array.shape != (count,):
            raise InputError(f"{name} must have the shape ({count},), not {array.shape}")
    return Edges(ends, index, factors, Tables.stacked(stack))


def labelling(labels: ArrayLike, sizes: Ints) -> Ints:
    chosen = indices(labels, "the labelling", int(sizes.max(initial=0)))
    if chosen.shape != sizes.shape:
        raise InputError(f"the labelling must have the shape {sizes.shape}, not {chosen.shape}")
    if (chosen >= sizes).any():
        variable = int(np.argmax(chosen >= sizes))
        raise InputError(f"variable {variable} has no label {chosen[variable]}")
    return chosen
