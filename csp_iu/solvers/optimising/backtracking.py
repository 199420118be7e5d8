"""Backtracking with clause learning, for a network with lazy constraints and few free variables.

A weak cut rules out few labellings, and a round of ascent and mending costs as much as pricing
dozens. So this goes through the labellings in order, and skips those that the tables and the cuts
so far show to be too dear. It keeps only Horn clauses, in which at most one auxiliary must come on:
what they force is then the least that a labelling pays. Leaving out the other cuts is a relaxation.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.jit import inlined, kernel
from csp_iu.network import OFF, ON, Auxiliary, Cut
from csp_iu.solvers.optimising.incumbent import Incumbent

_MOST_FREE = 16
_MOST_LABELS = 62  # A set of labels is the bits of one integer.
_MOST_CLAUSES = 20_000
_FEW_LABELLINGS = 10_000
# In steps of the kernel: about as long as pricing one labelling takes.
_WORK_OF_A_TURN, _EFFORT_OF_A_STEP = 200_000, 2e-9
# The columns of `Clauses.links`.
NEXT, PREMISE, CONCLUSION = range(3)
NONE = -1
# How a turn of the kernel ends.
AT_A_LABELLING, OUT_OF_WORK, EXHAUSTED = range(3)


class Tree(NamedTuple):
    """The free variables in order, and a path through their labels."""

    domains: Ints  # (variables, width + 1): labels, cheapest first, and then NONE
    unary: Floats  # (variables, width)
    tables: Floats  # (later variable, its label, earlier variable, its label)
    floors: Floats  # (variables + 1,): the least that the variables from here on cost
    path: Ints  # (variables,): a place in each domain. All before it are dealt with.
    labels: Ints  # (variables,)
    costs: Floats  # (variables + 1,) of the path's first variables


class Clauses(NamedTuple):
    """Unless a variable escapes or the premise is off, the conclusion is on. NONE is never on."""

    escapes: Ints  # (clauses, variables): labels, as bits
    links: Ints  # (clauses, 3)
    firsts: Ints  # (variables,): the head of the list of clauses whose last variable this is
    prices: Floats  # (auxiliaries,)
    is_on: Ints  # (auxiliaries,)
    unescaped: Ints  # a stack of the clauses that the path leaves to their auxiliaries
    heights: Ints  # (variables + 1,) of that stack


def is_small(costs: Floats) -> bool:
    """`costs` are (variables, labels), with `inf` for a label that is ruled out."""
    free = int(np.count_nonzero((costs < np.inf).sum(axis=1) > 1))
    return 0 < free <= _MOST_FREE and costs.shape[1] <= _MOST_LABELS


class Backtracking:
    """A search that can be resumed. It tries the labels whose `costs` are finite."""

    def __init__(self, incumbent: Incumbent, costs: Floats) -> None:
        self._incumbent, self._costs = incumbent, costs
        is_free = (costs < np.inf).sum(axis=1) > 1
        self._free, self._labels = np.flatnonzero(is_free), costs.argmin(axis=1)
        self._depth_of = {variable: depth for depth, variable in enumerate(self._free.tolist())}
        self._tree = self._tree_of(np.where(is_free, -1, self._labels))
        self._auxiliaries: dict[Auxiliary, int] = {}
        self._seen: set[Cut] = set()
        self._count, count = 0, len(self._free)
        self._clauses = Clauses(
            escapes=np.zeros((_MOST_CLAUSES, count), np.int64),
            links=np.zeros((_MOST_CLAUSES, 3), np.int64),
            firsts=np.full(count, NONE),
            prices=np.zeros(2 * _MOST_CLAUSES),
            is_on=np.zeros(2 * _MOST_CLAUSES, np.int64),
            unescaped=np.zeros(_MOST_CLAUSES, np.int64),
            heights=np.zeros(count + 1, np.int64),
        )

    @property
    def will_finish(self) -> bool:
        """Whether it could price every labelling in seconds, even with no cut to skip any."""
        return bool(
            np.prod((self._costs < np.inf).sum(axis=1), dtype=np.float64) <= _FEW_LABELLINGS
        )

    def advance(self, turns: int) -> None:
        """Price up to so many labellings. If that leaves none, the incumbent is proved."""
        incumbent, tree = self._incumbent, self._tree
        for _ in incumbent.budget.until_spent(range(turns)):
            outcome, work = _descend(tree, self._clauses, incumbent.cutoff, _WORK_OF_A_TURN)
            incumbent.budget.effort -= work * _EFFORT_OF_A_STEP
            if outcome == EXHAUSTED:
                incumbent.prove(incumbent.cutoff)
                return
            if outcome == AT_A_LABELLING:
                labels = self._labels.copy()
                labels[self._free] = tree.labels
                incumbent.offer(labels)
                tree.path[-1] += 1
                self._learn_from(labels)

    def _tree_of(self, fixed: Ints) -> Tree:
        network = replace(self._incumbent.network, lazy=()).conditioned(fixed)
        is_live = self._costs[self._free] < np.inf
        count, width = is_live.shape
        unary = np.full((count, width), np.inf)
        unary[np.arange(width) < network.sizes[:, None]] = network.unary
        unary[~is_live] = np.inf
        order = np.argsort(unary, axis=1, kind="stable")
        domains = np.full((count, width + 1), NONE)
        domains[:, :-1] = np.where(np.sort(unary, axis=1) < np.inf, order, NONE)
        tables, least, edges = np.zeros((count, width) * 2), unary.min(axis=1), network.edges
        for (one, other), index, weight in zip(
            edges.pairs, edges.table_index, edges.weights, strict=True
        ):
            table = weight * (edges.tables[index] if one > other else edges.tables[index].T)
            tables[max(one, other), : table.shape[0], min(one, other), : table.shape[1]] = table
            least[max(one, other)] += table.min()
        floors = np.append(np.cumsum(least[::-1])[::-1], 0.0)
        path, costs = np.zeros(count, np.int64), np.full(count + 1, network.constant)
        return Tree(domains, unary, tables, floors, path, path.copy(), costs)

    def _learn_from(self, labels: Ints) -> None:
        for constraint in self._incumbent.network.lazy:
            for cut in self._incumbent.budget.until_spent(constraint.cuts(labels, (), self._costs)):
                if cut.coefficients is None and cut not in self._seen:
                    self._seen.add(cut)
                    self._add(cut)

    def _add(self, clause: Cut) -> None:
        escapes, premises, conclusions = [0] * len(self._free), [], []
        for subject, bits in clause.literals:
            if isinstance(subject, Auxiliary):
                premises += [subject] if bits & OFF else []
                conclusions += [subject] if bits & ON else []
            elif subject in self._depth_of:
                escapes[self._depth_of[subject]] |= bits & (1 << _MOST_LABELS) - 1
            elif bits >> int(self._labels[subject]) & 1:
                return
        if len(premises) > 1 or len(conclusions) > 1 or self._count == _MOST_CLAUSES:
            return
        clauses, last = self._clauses, max(np.flatnonzero(escapes), default=0)
        clauses.escapes[self._count] = escapes
        ends = (self._number(*each) if each else NONE for each in (premises, conclusions))
        clauses.links[self._count] = (clauses.firsts[last], *ends)
        clauses.firsts[last] = self._count
        self._count += 1

    def _number(self, auxiliary: Auxiliary) -> int:
        number = self._auxiliaries.setdefault(auxiliary, len(self._auxiliaries))
        self._clauses.prices[number] = auxiliary.price
        return number


@kernel
def _descend(tree: Tree, clauses: Clauses, cutoff: float, most_work: int) -> tuple[int, int]:
    """Move the path on to the first labelling that may cost less than `cutoff`.

    It starts from the root, since clauses may be new. Returns how it ended, and the steps taken.
    """
    depth, work, path = 0, 0, tree.path
    while depth < len(path):
        label = tree.domains[depth, path[depth]]
        if label == NONE:
            path[depth] = 0
            if depth == 0:
                return EXHAUSTED, work
            depth -= 1
        else:
            tree.labels[depth] = label
            cost = tree.costs[depth] + tree.unary[depth, label]
            for earlier in range(depth):
                cost += tree.tables[depth, label, earlier, tree.labels[earlier]]
            tree.costs[depth + 1] = cost
            bound = cost + tree.floors[depth + 1]
            work += depth + 1
            if bound < cutoff:
                work += _stack_unescaped(clauses, tree.labels, depth)
                bound += _forced_price(clauses, clauses.heights[depth + 1])
            if bound < cutoff:
                depth += 1
                continue
        path[depth] += 1
        path[depth + 1 :] = 0
        if work > most_work:
            return OUT_OF_WORK, work
    return AT_A_LABELLING, work


@inlined
def _stack_unescaped(clauses: Clauses, labels: Ints, depth: int) -> int:
    """Stack the clauses that end at this variable with no true literal. Returns the steps taken."""
    clause, height, work = clauses.firsts[depth], clauses.heights[depth], 0
    while clause != NONE:
        variable = depth
        while variable >= 0 and not clauses.escapes[clause, variable] >> labels[variable] & 1:
            variable -= 1
        if variable < 0:
            clauses.unescaped[height] = clause
            height += 1
        work += 1 + depth - variable
        clause = clauses.links[clause, NEXT]
    clauses.heights[depth + 1] = height
    return int(work + height)


@inlined
def _forced_price(clauses: Clauses, height: int) -> float:
    """The price of the auxiliaries that forward chaining turns on, or `inf` if a clause fails."""
    price, has_changed = 0.0, True
    while has_changed and price < np.inf:
        has_changed = False
        for clause in clauses.unescaped[:height]:
            premise, conclusion = clauses.links[clause, PREMISE], clauses.links[clause, CONCLUSION]
            if premise != NONE and not clauses.is_on[premise]:
                continue
            if conclusion == NONE:
                price = np.inf
            elif not clauses.is_on[conclusion]:
                clauses.is_on[conclusion], has_changed = 1, True
                price += clauses.prices[conclusion]
    for clause in clauses.unescaped[:height]:
        clauses.is_on[clauses.links[clause, CONCLUSION]] = 0  # NONE is a spare entry.
    return price
