"""What the page of an interpretation tells, whether of a picture, a table or a volume."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.solvers.solution import Status

if TYPE_CHECKING:
    from csp_iu.explanation import Causes, Conflict
    from csp_iu.tasks.classify import Classification
    from csp_iu.tasks.interpretation import Interpretation

MOST_RANKS = 10


class Rank(NamedTuple):
    """A labelling, and the regions where it is not the best one's, the largest first."""

    result: "Interpretation"
    labels: Ints
    differing: Ints


@dataclass(frozen=True, eq=False)
class Account:
    """A result, with what further searches found, and the `classification` that it heads."""

    result: "Interpretation"
    conflict: "Conflict | None" = None
    causes: "Causes | None" = None
    classification: "Classification | None" = None
    has_index: bool = False

    @property
    def status(self) -> Status:
        return (self.classification or self.result).status

    @cached_property
    def evidence_alone(self) -> Ints:
        """Each region's most confident label, or -1 where it admits none."""
        problem = self.result.problem
        return np.where(problem.evidence.admitted.any(axis=1), problem.plan, -1)

    @property
    def at_fault(self) -> Ints:
        """The regions that admit no label, or else those of the conflict."""
        emptied = self.result.emptied
        return emptied if len(emptied) or self.conflict is None else self.conflict.regions

    @cached_property
    def ranks(self) -> list[Rank]:
        ranks, area = [], self.result.problem.graph.area
        for each in self.result.top[:MOST_RANKS]:
            assert each.labels is not None
            differing = np.flatnonzero(each.labels != self.result.labels)
            by_size = np.argsort(-area[differing], kind="stable")
            ranks.append(Rank(each, each.labels, differing[by_size]))
        return ranks

    def changes(self, regions: Ints, before: Ints, after: Ints) -> list[str]:
        """For each region, its two labels in words."""
        names = np.array(self.result.problem.kb.label_names, object)
        return list(names[before[regions]] + " to " + names[after[regions]])
