"""A scene's features together with those that a knowledge base derives from them."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.scene.graph import RegionGraph


class Formula(Protocol):
    """A number or a condition, computed from the features that it names."""

    @property
    def features(self) -> frozenset[str]: ...

    def evaluate(self, values: Callable[[str], Floats], /) -> Any: ...


class Features:
    """Call it with a name for that feature's value in each region. Do not change the arrays."""

    def __init__(self, graph: RegionGraph, definitions: Mapping[str, Formula]) -> None:
        self.graph = graph
        self._definitions = definitions
        self._derived: dict[str, Floats] = {}

    def __call__(self, name: str) -> Floats:
        if name not in self._definitions:
            return self.graph.feature(name)
        # A stack rather than recursion: definitions have no cycles, but may chain deeply.
        pending = [name]
        while name not in self._derived:
            definition = self._definitions[pending[-1]]
            waiting = (part for part in definition.features if part in self._definitions)
            if part := next((part for part in waiting if part not in self._derived), None):
                pending.append(part)
            else:
                values = definition.evaluate(self)
                self._derived[pending.pop()] = np.full(len(self.graph), values, np.float64)
        return self._derived[name]

    def __contains__(self, name: str) -> bool:
        """Whether the scene has all that this feature needs."""
        pending, seen = [name], {name}
        while pending:
            if (part := pending.pop()) in self._definitions:
                pending += self._definitions[part].features - seen
                seen |= self._definitions[part].features
            elif part not in self.graph.feature_names:
                return False
        return True

    def holds(self, condition: Formula) -> Bools:
        """Whether the condition holds in each region."""
        return np.full(len(self.graph), condition.evaluate(self), bool)

    def holds_between(self, condition: Formula, pairs: Ints) -> Bools:
        """Whether a condition on `a.feature` and `b.feature` holds for each pair (k, 2)."""

        def of_pairs(name: str) -> Floats:
            region, _, feature = name.partition(".")
            return self(feature)[pairs[:, "ab".index(region)]]

        return np.full(len(pairs), condition.evaluate(of_pairs), bool)
