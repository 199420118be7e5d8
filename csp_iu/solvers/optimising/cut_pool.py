"""The cuts that lazy constraints have given so far.

Clauses join the dual. Linear inequalities are left to CP-SAT, and dual ascent feels them through
Lagrange multipliers: one of λ ≥ 0 takes λ × (left side − right side) off every labelling's cost.
A labelling that obeys the inequality gets no dearer, so the dual's bound still holds.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget
from csp_iu.network import Auxiliary, Cut, Literal, Network
from csp_iu.solvers.optimising.dual import Dual, live_costs, with_auxiliaries, with_clauses

# The first guess at a Lagrange multiplier moves no cost by more than this share of the largest.
FIRST_MULTIPLIER = 0.02
# Each trial of a multiplier is an ascent on the whole network. These find one of up to 2,048
# times the first guess, to a part in a thousand.
_MOST_DOUBLINGS = 12
_BISECTIONS = 10
# From one constraint in one round. More would leave a short search no time to use them.
_MOST_NEW_LITERALS = 300_000


@dataclass(eq=False)
class Inequality:
    """A linear cut. It is `enforced` in exact search from the time that a labelling breaks it."""

    variables: Ints
    label_sets: Bools  # (literals, labels)
    coefficients: Ints
    least: int
    enforced: bool = False
    multiplier: float = 0.0

    def holds(self, labels: Ints) -> bool:
        true = self.label_sets[np.arange(len(self.variables)), labels[self.variables]]
        return bool(self.coefficients[true].sum() >= self.least)


class CutPool:
    """Asks lazy constraints for cuts, and numbers their auxiliaries after the other variables."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self._network = network
        self._budget = budget
        self._width = int(network.sizes.max(initial=2))
        self._every_label = (1 << self._width) - 1
        self._auxiliaries: dict[Auxiliary, int] = {}
        self._label_sets: dict[int, int] = {}
        self._seen: set[Cut] = set()
        self.inequalities: list[Inequality] = []

    def separate(self, dual: Dual) -> list[Cut]:
        """Some of the cuts against the dual's labels that are not in the pool yet.

        If there are none, either the pool has them all or the time is up.
        """
        labels = dual.labels
        values = labels[len(self._network.sizes) :].tolist()
        on = {
            auxiliary for auxiliary, value in zip(self._auxiliaries, values, strict=False) if value
        }
        visible = labels[: len(self._network)]
        costs = live_costs(dual, len(visible))
        found: dict[Cut, None] = {}
        for constraint in self._budget.until_spent(self._network.lazy):
            literals = 0
            for cut in self._budget.until_spent(constraint.cuts(visible, on, costs)):
                if cut not in self._seen:
                    found[cut] = None
                    literals += len(cut.literals)
                if literals > _MOST_NEW_LITERALS:
                    break
        return list(found)

    def add(self, dual: Dual, cuts: list[Cut]) -> tuple[Dual, Ints]:
        """The dual with as many of these cuts as time allows, and the new clauses' variables."""
        known, clauses = len(self._auxiliaries), []
        for cut in self._budget.until_spent(cuts):
            self._seen.add(cut)
            if cut.coefficients is None:
                clauses.append(self._merged(cut.literals))
            else:
                self.inequalities.append(self._inequality(cut))
        if prices := [auxiliary.price for auxiliary in list(self._auxiliaries)[known:]]:
            dual = with_auxiliaries(dual, np.array(prices))
        variables = np.array([variable for clause in clauses for variable in clause], np.int64)
        if clauses:
            ids = self._label_sets
            sets = [ids.setdefault(bits, len(ids)) for each in clauses for bits in each.values()]
            widths = np.array([len(clause) for clause in clauses])
            dual = with_clauses(dual, widths, variables, np.array(sets), self._unpacked(ids))
        return dual, variables

    def _number(self, subject: int | Auxiliary) -> int:
        if not isinstance(subject, Auxiliary):
            return subject
        return len(self._network.sizes) + self._auxiliaries.setdefault(
            subject, len(self._auxiliaries)
        )

    def _merged(self, literals: Iterable[Literal]) -> dict[int, int]:
        """A clause with one literal a variable. An empty one gets a literal that is never true."""
        clause: dict[int, int] = {}
        for subject, bits in literals:
            variable = self._number(subject)
            clause[variable] = clause.get(variable, 0) | bits & self._every_label
        return clause or {self._number(Auxiliary("never")): 0}

    def _inequality(self, cut: Cut) -> Inequality:
        variables = np.array([self._number(subject) for subject, _ in cut.literals], np.int64)
        sets = self._unpacked(bits & self._every_label for _, bits in cut.literals)
        return Inequality(variables, sets, np.array(cut.coefficients, np.int64), cut.least)

    def _unpacked(self, sets: Iterable[int]) -> Bools:
        length = (self._width + 7) // 8
        packed = np.frombuffer(b"".join(bits.to_bytes(length, "little") for bits in sets), np.uint8)
        return np.unpackbits(packed, bitorder="little").reshape(-1, 8 * length).astype(np.bool_)


def set_multiplier(dual: Dual, inequality: Inequality, multiplier: float) -> None:
    """Change a multiplier. The local bounds of its variables are void until their next visit."""
    variables = inequality.variables
    sizes = dual.starts[variables + 1] - dual.starts[variables]
    exists = np.arange(inequality.label_sets.shape[1]) < sizes[:, None]
    literals, labels = np.nonzero(inequality.label_sets & exists)
    change = (inequality.multiplier - multiplier) * inequality.coefficients[literals]
    np.add.at(dual.unary, dual.starts[variables[literals]] + labels, change)
    dual.settled[variables] = False
    inequality.multiplier = multiplier


def bracket(
    guess: float, is_enough: Callable[[float], bool], bisections: int = _BISECTIONS
) -> tuple[float, float]:
    """Two close multipliers, the one too small and the other enough; zeros if none is enough."""
    low, high = 0.0, guess
    for _ in range(_MOST_DOUBLINGS):
        if is_enough(high):
            break
        low, high = high, 2 * high
    else:
        return 0.0, 0.0
    for _ in range(bisections):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return low, high
