"""The WCSP format: whole costs of listed tuples, and a bound that totals must stay below."""

import math
from dataclasses import replace
from typing import IO

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.graphs import starts_of
from csp_iu.io.models.functions import Functions, Scaling, functions_of
from csp_iu.io.models.tokens import Tokens, write_lines
from csp_iu.network import Network
from csp_iu.network.factors import SparseTable

_LARGEST_EXACT = 2**53
_ANY = -(2**63)
_MOST_DECIMALS = 9
_KEYWORD_FOLLOWS = -1


def read(tokens: Tokens) -> Network:
    tokens.word("the header")
    variables = tokens.integer("the header's number of variables")
    tokens.integer("the header's largest domain size", _ANY)
    functions = tokens.integer("the header's number of functions")
    bound = tokens.integer("the header's upper bound")
    sizes = tokens.integers(variables, "the domain sizes", _ANY)
    for variable, size in enumerate(sizes):
        if size <= 0:
            kind = "is an interval variable, which is not supported" if size else "has no values"
            raise tokens.error(f"variable {variable} {kind}")

    factors = []
    shared: list[tuple[list[int], SparseTable]] = []
    entries = 0
    for function in range(functions):
        what = f"function {function}"
        arity = tokens.integer(what, _ANY)
        scope = tokens.integers(abs(arity), f"the scope of {what}", most=variables - 1)
        shape = [sizes[variable] for variable in scope]
        default = tokens.integer(f"the default cost of {what}", _KEYWORD_FOLLOWS)
        if default == _KEYWORD_FOLLOWS:
            raise tokens.error(
                f"{what} is given by the keyword '{tokens.word(what)}'; "
                "only functions given as tables are supported"
            )
        listed = tokens.integer(f"the number of tuples of {what}", -len(shared))
        if listed >= 0:
            table = _read_table(tokens, what, shape, default, listed, bound)
            entries += table.entries_needed()
        else:
            shared_shape, table = shared[-listed - 1]
            if shape != shared_shape:
                raise tokens.error(f"{what} has other domain sizes than shared table {-listed}")
            # toulbar2 shares the default cost up to arity 3, and beyond that only the tuples.
            if len(shape) > 3:
                table = replace(table, default=_costs(tokens, np.array([default]), bound)[0])
                entries += table.entries_needed()
        if arity < 0:
            shared.append((shape, table))
        factors.append(([variable for variable in scope if sizes[variable] > 1], table))
    tokens.finish()
    limits.TABLE_ENTRIES.check(entries)
    return Network.from_factors(sizes, factors, ceiling=float(bound - 1))


def _read_table(
    tokens: Tokens, what: str, shape: list[int], default: int, listed: int, bound: int
) -> SparseTable:
    """A function's tuples, without the axes of length 1: NumPy allows only so many axes."""
    width = len(shape) + 1
    rows = tokens.numbers(listed * width, f"the tuples of {what}").reshape(listed, width)
    lengths = np.array(shape, np.int64)
    if (wrong := (rows < 0).any(axis=1) | (rows[:, :-1] >= lengths).any(axis=1)).any():
        row = " ".join(map(str, rows[wrong][0, :20]))
        raise tokens.error(f"{what} lists '{row}': a value outside its domain, or a negative cost")
    if listed > 1:  # A tuple that is listed twice takes its last cost.
        rows = rows[np.lexsort((np.arange(listed), *rows.T[-2::-1]))]
        rows = rows[np.append((rows[1:, :-1] != rows[:-1, :-1]).any(axis=1), True)]
    costs = _costs(tokens, np.append(rows[:, -1], default), bound)
    kept = lengths > 1
    return SparseTable(tuple(lengths[kept].tolist()), costs[-1], rows[:, :-1][:, kept], costs[:-1])


def _costs(tokens: Tokens, whole: Ints, bound: int) -> Floats:
    allowed = whole < bound
    if (largest := whole.max(initial=0, where=allowed)) > _LARGEST_EXACT:
        raise tokens.error(
            f"the cost {largest} is over 2^53, so it cannot be held exactly; "
            "only costs that reach the upper bound, and so forbid, may be that large"
        )
    return np.where(allowed, whole, np.inf)


def write(network: Network, stream: IO[bytes]) -> Scaling:
    groups, scaling = _in_whole_numbers(list(functions_of(network)))
    bound = int(sum(group.greatest().sum() for group in groups)) + 1
    # Rounding must not push an allowed labelling over the bound.
    highest = (network.cutoff - scaling.offset + scaling.error) * scaling.scale
    if network.ceiling < math.inf and highest < bound:
        bound = math.floor(max(highest, -1.0)) + 1
    sizes = network.sizes
    count = sum(len(group.scopes) for group in groups)
    stream.write(f"csp-iu {len(sizes)} {sizes.max()} {count} {bound}\n".encode())
    write_lines(stream, sizes, np.array([len(sizes)]))
    for group in groups:
        _write_functions(stream, group, sizes, bound)
    return scaling


def _in_whole_numbers(groups: list[Functions]) -> tuple[list[Functions], Scaling]:
    """Make costs whole and non-negative, with totals that a double holds exactly."""
    lows = [np.minimum(group.least(), 0.0) for group in groups]
    groups = [group.lowered(low) for group, low in zip(groups, lows, strict=True)]
    total = max(1.0, sum(group.greatest().sum() for group in groups))
    whole = all((group.costs == np.rint(group.costs)).all() for group in groups)
    room = math.floor(math.log10(_LARGEST_EXACT / 2 / total))
    scale = 10.0 ** min(room, 0 if whole else _MOST_DECIMALS)
    rounded, error = [], 0.0
    for group in groups:
        finite = np.where(group.costs < np.inf, group.costs * scale, 0.0)
        error += replace(group, costs=np.abs(np.rint(finite) - finite)).greatest().sum() / scale
        rounded.append(replace(group, costs=np.rint(group.costs * scale)))
    return rounded, Scaling(scale, float(sum(low.sum() for low in lows)), float(error))


def _write_functions(stream: IO[bytes], group: Functions, sizes: Ints, bound: int) -> None:
    """Write functions of arity 1 or 2, with a default of 0 and every other tuple listed."""
    functions, arity = group.scopes.shape
    entries = np.flatnonzero(group.costs)
    owners = np.searchsorted(group.starts, entries, side="right") - 1
    values = np.divmod(entries - group.starts[owners], sizes[group.scopes[owners, -1]])[-arity:]
    rows = np.column_stack([*values, np.minimum(group.costs[entries], bound)])
    listed = np.bincount(owners, minlength=functions)
    heads = np.column_stack([np.full(functions, arity), group.scopes, np.zeros(functions), listed])
    first_rows = starts_of(listed)[:-1]
    places = np.repeat(first_rows * (arity + 1), arity + 3)
    lengths = np.insert(np.full(len(rows), arity + 1), first_rows, arity + 3)
    write_lines(stream, np.insert(rows.ravel(), places, heads.ravel()), lengths)
