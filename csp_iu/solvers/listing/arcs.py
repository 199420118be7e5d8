"""The hard constraints of a network, as bit masks.

A domain is a run of int64 words, in which label k is bit `k % 64` of word `k // 64`.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.graphs import by_source, starts_of
from csp_iu.jit import kernel
from csp_iu.network import Network

# The columns of `Arcs.rows`. Label k of the source allows the neighbour's labels in the k-th
# run of words from `masks[SUPPORTS]`. REVERSE is the same for the opposite direction.
SOURCE, NEIGHBOUR, SUPPORTS, REVERSE = range(4)


class Arcs(NamedTuple):
    """Both directions of every edge that forbids something, grouped by source."""

    word_starts: Ints  # (variables + 1,) where each variable's domain starts
    owners: Ints  # (words,) the variable of each word
    starts: Ints  # (variables + 1,) where each variable's rows start
    rows: Ints  # (arcs, 4)
    masks: Ints


def arcs_of(network: Network) -> Arcs:
    edges, tables = network.edges, network.edges.tables
    hard = tables.hard[edges.table_index]
    pairs, table_index = edges.pairs[hard], edges.table_index[hard]
    mask_starts = starts_of((tables.shapes * _words(tables.shapes[:, ::-1])).ravel())
    masks = np.zeros(mask_starts[-1], np.int64)
    _pack_tables(tables.values, tables.shapes, mask_starts, masks)
    forward = np.column_stack([pairs, mask_starts[:-1].reshape(-1, 2)[table_index]])
    rows = np.concatenate([forward, forward[:, [NEIGHBOUR, SOURCE, REVERSE, SUPPORTS]]])
    words = _words(network.sizes)
    owners = np.repeat(np.arange(len(words)), words)
    return Arcs(starts_of(words), owners, *by_source(rows, len(words)), masks)


def live_arcs(arcs: Arcs, domains: Ints) -> Arcs:
    """The arcs that forbid some pair of the labels that are left."""
    live = np.zeros(len(arcs.rows), np.bool_)
    _mark_live(arcs, domains, live)
    starts, rows = by_source(arcs.rows[live], len(arcs.starts) - 1)
    return arcs._replace(starts=starts, rows=rows)


def packed(network: Network, allowed: Bools) -> Ints:
    """The domains that hold the marked entries of `unary`."""
    bits = np.zeros(64 * int(_words(network.sizes).sum()), np.bool_)
    bits[_bit_places(network)] = allowed
    return np.packbits(bits, bitorder="little").view("<i8")


def unpacked(network: Network, domains: Ints) -> Bools:
    """Which entries of `unary` the domains hold."""
    bits = np.unpackbits(domains.view(np.uint8), bitorder="little")
    marks: Bools = bits[_bit_places(network)].view(np.bool_)
    return marks


def _words(sizes: Ints) -> Ints:
    return (sizes + 63) // 64


def _bit_places(network: Network) -> Ints:
    gaps = 64 * starts_of(_words(network.sizes)) - network.starts
    return np.arange(len(network.unary)) + np.repeat(gaps[:-1], network.sizes)


@kernel
def _mark_live(arcs: Arcs, domains: Ints, live: Bools) -> None:
    words = arcs.word_starts
    for word in range(len(domains)):
        variable = arcs.owners[word]
        for arc in range(arcs.starts[variable], arcs.starts[variable + 1]):
            other, bits = arcs.rows[arc, NEIGHBOUR], domains[word]
            width = words[other + 1] - words[other]
            while bits:
                label = (word - words[variable]) * 64 + trailing_zeros(bits)
                for part in range(width):
                    supports = arcs.masks[arcs.rows[arc, SUPPORTS] + label * width + part]
                    live[arc] |= domains[words[other] + part] & ~supports != 0
                bits &= bits - 1


@kernel
def _pack_tables(values: Floats, shapes: Ints, starts: Ints, masks: Ints) -> None:
    entry = 0
    for table in range(len(shapes)):
        rows, columns = shapes[table, 0], shapes[table, 1]
        for row in range(rows):
            for column in range(columns):
                if values[entry] < np.inf:
                    forward = starts[2 * table] + row * ((columns + 63) >> 6)
                    backward = starts[2 * table + 1] + column * ((rows + 63) >> 6)
                    masks[forward + (column >> 6)] |= 1 << (column & 63)
                    masks[backward + (row >> 6)] |= 1 << (row & 63)
                entry += 1
