"""Which of several scene classes explains a scene best, and why the others lose."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np

from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError
from csp_iu.evidence import gather
from csp_iu.explanation import Conflict
from csp_iu.grounding import Statement, ground
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.names import Outputs
from csp_iu.io.runs.owner import Owner
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase, KnowledgeSource, Label, check_features, load_knowledge
from csp_iu.problem import Point, Problem, Scene, prepare, scene_owner
from csp_iu.problem.mending import mended
from csp_iu.report.index import Card
from csp_iu.scene.region_features import withheld
from csp_iu.solvers.optimise import Engine
from csp_iu.solvers.solution import TOLERANCE, Status
from csp_iu.structure import comparable_costs
from csp_iu.tasks.interpret import label_problem
from csp_iu.tasks.interpretation import Costs, Interpretation, conflict_in, is_settled
from csp_iu.tasks.records import conflict_record
from csp_iu.tasks.results import Exit, Record, Result, search_record


@dataclass(frozen=True, eq=False)
class Candidate:
    """One class's best labelling, with what it costs beyond the winner's, or else its conflict."""

    name: str
    result: Interpretation
    excess: Costs | None = None
    conflict: Conflict | None = None

    @property
    def is_final(self) -> bool:
        return (
            is_settled(self.conflict) if self.result.labels is None else self.result.search_is_final
        )


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Result):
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

    @property
    def cost(self) -> float:
        return self.ranking[0].result.cost

    @property
    def bound(self) -> float:
        """A cost that no labelling under any class is below."""
        return min(min(each.result.bound, each.result.cost) for each in self.ranking)

    @property
    def seconds(self) -> float:
        return sum(each.result.seconds for each in self.ranking)

    @property
    def interrupted(self) -> bool:
        return any((each.conflict or each.result).interrupted for each in self.ranking)

    @property
    def exit_status(self) -> Exit:
        return Exit.of(self.status, self.interrupted)

    @property
    def is_final(self) -> bool:
        if self.interrupted or not all(each.is_final for each in self.ranking):
            return False
        return self.best is None or self.best.result.is_final

    def record(self) -> Record:
        """The first class's record, with the figures of them all."""
        first = self.ranking[0].result
        return {
            **first.labelling_record(),
            **search_record(self),
            "class": self.best and self.best.name,
            "classes": list(map(_candidate_record, self.ranking)),
            **({} if self.interrupted else first.models_record()),
        }

    def outputs_in(self, folder: Path) -> Outputs:
        return self.ranking[0].result.outputs_in(folder)

    def write(self, outputs: Outputs) -> Iterator[Path]:
        return self.ranking[0].result.write_with(self.ranking[0].conflict, outputs, self)

    def card(self, owner: Owner, files: list[Path]) -> Card:
        return replace(self.ranking[0].result.card(owner, files), status=self.status.value)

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
    is_one = isinstance(kbs, str | Mapping) or not isinstance(kbs, Iterable)
    if is_one or not (given := list(kbs)):
        raise InputError("`kbs` must be a list of knowledge bases, one for each class")
    classes = list(map(load_knowledge, given))
    shared = prepare(scene, _all_labels(classes), scores, pins or None)
    owner = scene_owner("interpret", scene, classes, scores)
    problems = _problems(shared, classes, owner)
    budget, results = Budget(time_limit), list[Interpretation]()
    for done, problem in enumerate(problems):
        stopped = any(each.interrupted for each in results)
        portion = Budget(0) if stopped else budget.portion(1 / (len(problems) - done))
        results.append(label_problem(mended(problem, portion), portion, engine=engine))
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
            found = conflict_in(result.problem, portion)
            interrupted = found is not None and found.interrupted
            candidates.append(Candidate(name, result, None, found))
        else:
            candidates.append(Candidate(name, result))
    return Classification(tuple(candidates), owner=owner)


def _candidate_record(candidate: Candidate) -> Record:
    result = candidate.result
    return {
        "name": candidate.name,
        "status": result.status,
        "cost": result.cost,
        "bound": min(result.bound, result.cost),
        "excess": candidate.excess,
        "conflict": candidate.conflict and conflict_record(candidate.conflict),
    }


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


def _problems(shared: Problem, classes: Sequence[KnowledgeBase], owner: Owner) -> list[Problem]:
    graph, scored = shared.graph, shared.evidence.is_probability
    columns = [list(map(shared.kb.label_index, kb.label_names)) for kb in classes]
    contexts, evidence = [], []
    for kb, own in zip(classes, columns, strict=True):
        check_features(
            kb, graph.feature_names, looks=graph.raster is not None, withheld=withheld(graph)
        )
        context = RuleContext(graph, kb, shared.context.default_border_price)
        contexts.append(context)
        scores = shared.evidence.support[:, own] if scored else None
        evidence.append(gather(context.features, kb, scores))
    pins = [each for each in shared.model.statements if each.source.kind == "pin"]
    problems = []
    for context, own, found, costs in zip(
        contexts, columns, evidence, comparable_costs(contexts, evidence), strict=True
    ):
        model = ground(context, costs, found.admitted, [_among(pin, own) for pin in pins])
        problems.append(Problem(shared.scene, owner, found, costs, model))
    return problems


def _among(pin: Statement, labels: list[int]) -> Statement:
    """A pin to a label that a class lacks leaves it no labelling."""
    unary = tuple(term._replace(costs=term.costs[..., labels]) for term in pin.unary)
    return replace(pin, unary=unary)
