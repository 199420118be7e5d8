"""Small lazy constraints, one for each kind of cut."""

import math

import numpy as np

from csp_iu.network import ON, Auxiliary, Cut, LazyConstraint


class NoLoneLabel(LazyConstraint):
    """Along a chain, label 0 never stands alone: hard, or at a price each time."""

    def __init__(self, variables, price=math.inf):
        self.variables, self.price, self.hard = variables, price, price == math.inf

    def scope(self):
        return np.arange(self.variables)

    def _lone(self, labels):
        for variable in range(self.variables):
            beside = [each for each in (variable - 1, variable + 1) if 0 <= each < self.variables]
            if labels[variable] == 0 and all(labels[each] != 0 for each in beside):
                yield variable, beside

    def cost(self, labels):
        return sum(self.price for _ in self._lone(labels))

    def cuts(self, labels, auxiliaries_on, costs=None):
        for variable, beside in self._lone(labels):
            literals = ((variable, ~1), *((each, 1) for each in beside))
            auxiliary = Auxiliary(variable, self.price)
            if self.hard:
                yield Cut(literals)
            elif auxiliary not in auxiliaries_on:
                yield Cut((*literals, (auxiliary, ON)))

    def mend(self, labels, costs):
        return [(variable, ~1) for variable, _ in self._lone(labels) if self.hard]


class Knapsack(LazyConstraint):
    """The variables with label 1 have at most a given total size."""

    def __init__(self, sizes, most):
        self.sizes, self.most = sizes, most

    def scope(self):
        return np.arange(len(self.sizes))

    def cost(self, labels):
        return 0.0 if self.sizes[labels == 1].sum() <= self.most else math.inf

    def cuts(self, labels, auxiliaries_on, costs=None):
        if self.cost(labels):
            literals = tuple((variable, 0b10) for variable in range(len(self.sizes)))
            yield Cut(literals, tuple((-self.sizes).tolist()), -self.most)


def random_lazy(rng, sizes):
    count = len(sizes)
    choices = [
        NoLoneLabel(count),
        NoLoneLabel(count, float(rng.uniform(0, 2))),
        Knapsack(rng.integers(1, 5, count), int(rng.integers(0, 6))),
    ]
    return tuple(choices[index] for index in np.unique(rng.integers(0, 3, 2)))
