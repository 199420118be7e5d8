"""A resumable search through the labellings of a network, in lexicographic order."""

import math
import time
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.network import Auxiliary, Cut, LazyConstraint, Network
from csp_iu.solvers.listing import backjumping
from csp_iu.solvers.listing.arcs import arcs_of, packed, unpacked
from csp_iu.solvers.listing.backjumping import FINISHED, PHASE, STORED, TOP, State
from csp_iu.solvers.listing.ceiling import tightened

# A slice is the work between looks at the budget: in the kernel's steps, and in time.
_SLICE_EFFORT, _SLICE_SECONDS = 4_000_000, 0.02
BATCH_ENTRIES = 1 << 20  # labels in a batch of labellings, which keeps it to a few megabytes
_CLAUSE_WORDS = 1 << 21  # 16 MB for learnt clauses, which are all forgotten when it is full

# For each variable, the labels that satisfy the clause, as bits.
_Clause = dict[int, int]


def label_type(network: Network) -> np.dtype[np.unsignedinteger]:
    """The smallest unsigned type that holds every label."""
    return np.min_scalar_type(int(network.sizes[: len(network)].max(initial=1)) - 1)


def live_constraints(network: Network) -> tuple[LazyConstraint, ...]:
    """The lazy constraints that can forbid a labelling."""
    return tuple(each for each in network.lazy if each.hard or network.ceiling < math.inf)


class OrderedSearch:
    """The network's arc-consistent form, and a position among its labellings."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self.network = network
        hardened, self.prices = tightened(network, budget)
        self.arcs = arcs_of(hardened)
        self.state = _fresh_state(network, packed(network, hardened.allowed))
        self._lazy = live_constraints(network)
        self._type = label_type(network)
        consistent = backjumping.propagate_all(self.arcs, self.state)
        self.state.roots[:] = self.state.domains
        self.state.registers[TOP] = 0
        left = np.bitwise_or.reduceat(self.state.roots, self.arcs.word_starts[:-1])
        if not (consistent and left.all()) or hardened.constant == math.inf:
            self.state.registers[PHASE] = FINISHED

    @property
    def finished(self) -> bool:
        return bool(self.state.registers[PHASE] == FINISHED)

    @property
    def allowed(self) -> Bools:
        """The entries of `unary` that arc consistency leaves before any choice."""
        return unpacked(self.network, self.state.roots)

    def next_batch(self, most: int = BATCH_ENTRIES) -> Ints:
        """Search for one slice of time. The batch may be empty though the search is unfinished."""
        variables = len(self.network)
        rows = min(most, 1 + BATCH_ENTRIES // max(1, variables))
        batch = np.empty((rows, variables), self._type)
        if not self._lazy:
            return batch[: self._advance(batch)]
        found, end = 0, time.monotonic() + _SLICE_SECONDS
        while found < rows and self._advance(batch[found : found + 1]):
            found += self._passes(batch[found].astype(np.int64))
            if time.monotonic() > end:
                break
        return batch[:found]

    def first(self, budget: Budget) -> Ints | None:
        """The next labelling, hidden variables included, unless the search or the time ends."""
        while not len(self.next_batch(1)):
            if self.finished or budget.spent:
                return None
        return self.state.labels.astype(np.int64)

    def _advance(self, batch: Ints) -> int:
        return backjumping.advance(self.arcs, self.prices, self.state, batch, _SLICE_EFFORT)

    @cached_property
    def _costs(self) -> Floats:
        """(variables, labels): `inf` where no labelling goes, which cuts may then leave out."""
        sizes = self.network.sizes[: len(self.network)]
        costs = np.full((len(sizes), sizes.max(initial=1)), np.inf)
        allowed = self.allowed[: sizes.sum()]
        costs[np.arange(costs.shape[1]) < sizes[:, None]] = np.where(allowed, 0.0, np.inf)
        return costs

    def _passes(self, labels: Ints) -> bool:
        """Whether the lazy constraints allow a labelling. If not, learn from it."""
        # From every broken one, or a rule with weak clauses would hide another's strong ones.
        clauses: list[_Clause] = []
        for constraint in self._lazy:
            if constraint.hard and constraint.cost(labels) == math.inf:
                cuts = constraint.cuts(labels, (), self._costs)
                violated = (_violated_clause(cut, labels) for cut in cuts)
                found = [clause for clause in violated if clause is not None]
                clauses += found or [_any_change(constraint.scope().tolist(), labels)]
        if clauses:
            self._learn(clauses)
            return False
        return self.network.ceiling == math.inf or self.network.cost(labels) < math.inf

    def _learn(self, clauses: list[_Clause]) -> None:
        # The clause that ends earliest decides where the search resumes, so it must be newest.
        for clause in sorted(clauses, key=lambda clause: -max(clause, default=0)):
            if not clause:
                self.state.registers[PHASE] = FINISHED
                return
            starts = self.arcs.word_starts
            literals = [
                (word, bits >> 64 * part & 0xFFFF_FFFF_FFFF_FFFF)
                for variable, bits in sorted(clause.items(), reverse=True)
                for part, word in enumerate(range(starts[variable], starts[variable + 1]))
            ]
            words = np.array(literals, np.uint64).view(np.int64).ravel()
            backjumping.make_room(self.state, 2 + len(words))
            start = int(self.state.registers[STORED]) + 2
            self.state.clauses[start : start + len(words)] = words
            backjumping.file_clause(self.state, max(clause), start + len(words))


def _violated_clause(cut: Cut, labels: Ints) -> _Clause | None:
    """If a cut without auxiliaries is violated, the clause that one of its terms must rise."""
    clause: _Clause = {}
    total = 0
    coefficients = cut.coefficients or (1,) * len(cut.literals)
    for (variable, bits), coefficient in zip(cut.literals, coefficients, strict=True):
        if isinstance(variable, Auxiliary):
            return None
        is_true = int(bits) >> int(labels[variable]) & 1
        total += coefficient * is_true
        if coefficient < 0 if is_true else coefficient > 0:
            clause[int(variable)] = clause.get(variable, 0) | int(~bits if is_true else bits)
    return clause if total < cut.least else None


def _any_change(variables: Iterable[int], labels: Ints) -> _Clause:
    return {variable: ~(1 << int(labels[variable])) for variable in variables}


def _fresh_state(network: Network, domains: Ints) -> State:
    variables, labels = len(network.sizes), len(network.unary)
    return State(
        registers=np.zeros(backjumping.WORK + 1, np.int64),
        domains=domains,
        roots=domains.copy(),
        needed=np.zeros_like(domains),
        trail=np.empty((labels, 3), np.int64),
        choices=np.empty((variables, 3), np.int64),
        labels=np.zeros(variables, np.int32),
        sums=np.zeros((variables + 1, 2)),
        queue=np.empty(1 << variables.bit_length(), np.int64),
        queued=np.zeros(variables, np.uint8),
        newest=np.full(variables, -1),
        clauses=np.empty(_CLAUSE_WORDS + 4 * labels, np.int64),
    )
