"""A labelling of a scene, with what is known of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.evidence import failed_tests
from csp_iu.io.masks import label_values
from csp_iu.judge import Violation, violations
from csp_iu.language import used_features
from csp_iu.registry import Registry
from csp_iu.solvers.solution import TOLERANCE, Solution, Status
from csp_iu.tasks.problem import Problem

if TYPE_CHECKING:
    import pandas as pd
    from PIL.Image import Image

# Drawing belongs to a later layer, so a result knows its views by name alone.
_VIEWS: Registry[Callable[["Interpretation"], object]] = Registry(
    "view",
    {"overlay": "csp_iu.report.pictures:overlay", "notebook": "csp_iu.report.notebook:cell_output"},
)
_TABLE_FEATURES = (
    *("x", "y", "top", "bottom", "left", "right"),
    *("red", "green", "blue", "hue", "saturation", "intensity"),
)


@dataclass(frozen=True)
class Costs:
    """The parts of a labelling's cost. `rules` counts the soft ones."""

    evidence: float
    smoothing: float
    rules: float

    @property
    def total(self) -> float:
        return self.evidence + self.smoothing + self.rules


@dataclass(frozen=True, eq=False, repr=False)
class Interpretation:
    """`labels` has a position in the knowledge base's labels for each region, or is None.

    `cost` leaves out the hard rules that an approximate method breaks: see `violations`.
    """

    problem: Problem
    status: Status
    labels: Ints | None
    bound: float
    method: str = "optimal"
    seconds: float = 0.0
    interrupted: bool = False
    history: tuple[float, ...] = ()  # of an iterative method: the largest change at each step
    runners_up: tuple["Interpretation", ...] = ()
    ranking_complete: bool = True

    @classmethod
    def judged(cls, problem: Problem, solution: Solution, **details: Any) -> "Interpretation":
        """A solver's answer, once the judge has priced it afresh and found it lawful."""
        details = {"seconds": solution.seconds, "interrupted": solution.interrupted} | details
        result = cls(problem, solution.status, solution.labels, solution.bound, **details)
        if (labels := solution.labels) is not None:
            vetoed = not problem.evidence.admitted[np.arange(len(labels)), labels].all()
            broken = [each for each in result.violations if each.is_hard]
            mispriced = abs(result.cost - solution.cost) > TOLERANCE * max(1, abs(solution.cost))
            if vetoed or broken or mispriced:
                raise RuntimeError(
                    f"a fault in csp-iu: the solver's labelling costs {solution.cost}, but the "
                    f"judge finds {result.cost}, {vetoed=} and {broken=}"
                )
        return result

    def __repr__(self) -> str:
        cost = "" if self.labels is None else f", cost {self.cost:,.6g}"
        return f"<Interpretation of {self.problem.name}: {self.status}{cost}>"

    def _repr_html_(self) -> str:
        return cast(str, _VIEWS["notebook"](self))

    def overlay(self) -> "Image | None":
        """The labelling over its image, with a legend. None without a labelling or pixels."""
        return cast("Image | None", _VIEWS["overlay"](self))

    @cached_property
    def violations(self) -> list[Violation]:
        return [] if self.labels is None else violations(self.problem.context, self.labels)

    @cached_property
    def costs(self) -> Costs:
        if (labels := self.labels) is None:
            return Costs(math.inf, 0.0, 0.0)
        return Costs(
            float(self.problem.costs[np.arange(len(labels)), labels].sum()),
            self.problem.context.smoothing_cost(labels),
            math.fsum(each.cost for each in self.violations if not each.is_hard),
        )

    @property
    def cost(self) -> float:
        return self.costs.total

    @property
    def gap(self) -> float:
        """The most by which the labelling may miss the optimum."""
        return math.inf if self.labels is None else max(self.cost - self.bound, 0.0)

    @property
    def top(self) -> list["Interpretation"]:
        """The best labellings in order, this one first."""
        return [] if self.labels is None else [self, *self.runners_up]

    @property
    def label_names(self) -> list[str]:
        """The name of each region's label."""
        names = self.problem.kb.label_names
        return [] if self.labels is None else [names[label] for label in self.labels]

    @cached_property
    def position_map(self) -> Ints | None:
        """Each pixel's label as a position, or -1 outside all regions."""
        graph = self.problem.graph
        if self.labels is None or graph.shape is None:
            return None
        return graph.paint(self.labels.astype(np.int16), -1)

    @cached_property
    def label_map(self) -> Ints | None:
        """Each pixel's label as its value, as in the label image."""
        positions = self.position_map
        return None if positions is None else label_values(positions, self.problem.kb)

    @property
    def shares(self) -> dict[str, float]:
        """The share of the labelled area that each label has."""
        if self.labels is None:
            return {}
        graph, names = self.problem.graph, self.problem.kb.label_names
        areas = np.bincount(self.labels, graph.area, len(names)) / max(graph.total_area, 1)
        return dict(zip(names, areas.tolist(), strict=True))

    @cached_property
    def plan(self) -> Ints:
        """Each region's most confident admitted label, which is what the evidence alone says."""
        evidence = self.problem.evidence
        return np.asarray(np.where(evidence.admitted, evidence.confidence, -1).argmax(axis=1))

    @property
    def emptied(self) -> Ints:
        """The regions that admit no label."""
        return np.flatnonzero(~self.problem.evidence.admitted.any(axis=1))

    def vetoes(self, region: int) -> dict[str, list[str]]:
        """For each label that a region does not admit, the tests that it fails."""
        problem = self.problem
        return {
            label.name: [
                str(test)
                for look in failed_tests(problem.context.features, label, region)
                for test in look
            ]
            for label, admitted in zip(
                problem.kb.labels, problem.evidence.admitted[region], strict=True
            )
            if not admitted
        }

    def columns(self) -> dict[str, NDArray[Any]]:
        """The region table, without the cost of importing pandas."""
        problem, kb = self.problem, self.problem.kb
        graph, features, confidence = (
            problem.graph,
            problem.context.features,
            problem.evidence.confidence,
        )
        names, regions = np.array(kb.label_names, object), np.arange(len(graph))
        columns: dict[str, NDArray[Any]] = {"region": graph.ids}
        if self.labels is not None:
            columns["label"] = names[self.labels]
            columns["value"] = np.array([label.value for label in kb.labels])[self.labels]
            columns["confidence"] = confidence[regions, self.labels]
        columns["plan"] = np.where(problem.evidence.admitted.any(axis=1), names[self.plan], "")
        columns["area"] = graph.area
        for name in (*_TABLE_FEATURES, *sorted(used_features(kb)), *kb.features):
            if name in features:
                columns.setdefault(name, features(name))
        for name, column in zip(kb.label_names, confidence.T, strict=True):
            columns[f"confidence_{name}"] = column
        return columns

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each region: its id, label, features and confidences."""
        import pandas as pd

        return pd.DataFrame(self.columns())
