"""Which of several scene classes explains a scene best, and why the others lose."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from os import PathLike

import numpy as np

from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError
from csp_iu.evidence import gather
from csp_iu.explanation import Conflict
from csp_iu.grounding import Statement, ground
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase, Label, check_features, load_knowledge
from csp_iu.solvers.optimise import Engine
from csp_iu.solvers.solution import TOLERANCE, Status
from csp_iu.structure import comparable_costs
from csp_iu.tasks.explain import conflict
from csp_iu.tasks.interpret import interpret_problem
from csp_iu.tasks.pins import Point
from csp_iu.tasks.problem import KnowledgeSource, Problem, prepare
from csp_iu.tasks.result import Costs, Interpretation
from csp_iu.tasks.scene import Scene


@dataclass(frozen=True, eq=False)
class Candidate:
    """One class's best labelling, with what it costs beyond the winner's, or else its conflict."""

    name: str
    result: Interpretation
    excess: Costs | None = None
    conflict: Conflict | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """The classes from best to worst. Equal ones keep the order in which they were given."""

    ranking: tuple[Candidate, ...]

    @property
    def best(self) -> Candidate | None:
        """None if no class has a labelling."""
        return None if self.ranking[0].result.labels is None else self.ranking[0]

    @property
    def status(self) -> Status:
        """`optimal` if it is proved that no labelling under any class costs less than the best."""
        first, *others = (each.result for each in self.ranking)
        slack = TOLERANCE * max(1.0, abs(first.cost))
        beaten = all(each.bound >= first.cost - slack for each in others)
        return Status.FEASIBLE if first.status is Status.OPTIMAL and not beaten else first.status

    def __repr__(self) -> str:
        return f"<Classification: {self.status}{f', {self.best.name}' if self.best else ''}>"


def classify(
    scene: Scene | None,
    kbs: Iterable[KnowledgeSource],
    scores: PixelSource | None = None,
    *,
    pins: Mapping[Point, str] | None = None,
    engine: Engine = "native",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Classification:
    """Interpret the same regions under each knowledge base, and rank them on comparable costs.

    The first knowledge base chooses the segmenter. `scores` have a channel for each label of any
    class, in order of first appearance.
    """
    if isinstance(kbs, str | PathLike | KnowledgeBase) or not (given := list(kbs)):
        raise InputError("give a list of knowledge bases, one for each class")
    classes = list(map(load_knowledge, given))
    problems = _problems(prepare(scene, _all_labels(classes), scores, pins or None), classes)
    budget, results = Budget(time_limit), list[Interpretation]()
    for done, problem in enumerate(problems):
        stopped = any(each.interrupted for each in results)
        portion = Budget(0) if stopped else budget.portion(1 / (len(problems) - done))
        results.append(interpret_problem(problem, portion, engine=engine))
    interrupted = any(each.interrupted for each in results)
    ranked = sorted(
        zip(_names(classes), results, strict=True),
        key=lambda each: (each[1].cost, each[1].status is Status.INFEASIBLE),
    )
    candidates = []
    for name, result in ranked:
        if result.labels is not None:
            excess = np.subtract(astuple(result.costs), astuple(ranked[0][1].costs))
            candidates.append(Candidate(name, result, Costs(*excess.tolist())))
        elif result.status is Status.INFEASIBLE and not interrupted:
            portion = budget.portion(1 / (len(ranked) - len(candidates)))
            found = conflict(result.problem, portion)
            interrupted = found is not None and found.interrupted
            candidates.append(Candidate(name, result, None, found))
        else:
            candidates.append(Candidate(name, result))
    return Classification(tuple(candidates))


def _names(classes: Sequence[KnowledgeBase]) -> list[str]:
    names = [kb.name for kb in classes]
    return [
        f"{name} ({position})" if names.count(name) > 1 else name
        for position, name in enumerate(names, 1)
    ]


def _all_labels(classes: Sequence[KnowledgeBase]) -> KnowledgeBase:
    """Knows only what the classes share: how to cut the scene, and names for scores and pins."""
    labels: dict[str, Label] = {}
    for label in (label for kb in classes for label in kb.labels):
        labels.setdefault(label.name, replace(label, looks=()))
    return replace(classes[0], labels=tuple(labels.values()), rules=(), smoothing=0, evidence=None)


def _problems(shared: Problem, classes: Sequence[KnowledgeBase]) -> list[Problem]:
    graph, scored = shared.graph, shared.evidence.is_probability
    columns = [list(map(shared.kb.label_index, kb.label_names)) for kb in classes]
    contexts, evidence = [], []
    for kb, own in zip(classes, columns, strict=True):
        check_features(kb, graph.feature_names, looks=graph.raster is not None)
        contexts.append(context := RuleContext(graph, kb))
        scores = shared.evidence.support[:, own] if scored else None
        evidence.append(gather(context.features, kb, scores))
    pins = [each for each in shared.model.statements if each.source.kind == "pin"]
    problems = []
    for context, own, found, costs in zip(
        contexts, columns, evidence, comparable_costs(contexts, evidence), strict=True
    ):
        model = ground(context, costs, found.admitted, [_among(pin, own) for pin in pins])
        problems.append(Problem(shared.name, found, costs, model))
    return problems


def _among(pin: Statement, labels: list[int]) -> Statement:
    """A pin to a label that a class lacks leaves it no labelling."""
    unary = tuple(term._replace(costs=term.costs[..., labels]) for term in pin.unary)
    return replace(pin, unary=unary)
