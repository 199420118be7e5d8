"""Several methods on one scene, side by side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from csp_iu.arrays import Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget, progress
from csp_iu.errors import InputError, require_type
from csp_iu.geometry import PlanarError
from csp_iu.io.paths import source_path
from csp_iu.io.pixels.alignment import Footprint
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.names import COMPARISON, Outputs
from csp_iu.language import KnowledgeSource
from csp_iu.metrics import Agreement, region_confusion, truth_histogram
from csp_iu.problem import Problem, Scene, prepare, scene_owner
from csp_iu.problem.approximating import METHODS, check_methods, context_options
from csp_iu.problem.mending import mended
from csp_iu.problem.truth import read_truth, true_labels
from csp_iu.report.pictures import save_picture
from csp_iu.report.sheets import side_by_side
from csp_iu.solvers.solution import Status
from csp_iu.tasks.interpret import label_problem
from csp_iu.tasks.interpretation import Interpretation
from csp_iu.tasks.results import Exit, Record, Result

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_METHODS = ("plan", "relaxation", "optimal")


class Row(NamedTuple):
    """One method's figures. Those that need a labelling, or a truth, are None without one."""

    name: str
    status: Status
    seconds: float
    cost: float | None = None  # without the hard rules that it breaks
    hard_violations: int | None = None
    soft_violations: int | None = None
    agreement: float | None = None  # the share of the area that has the optimiser's label
    accuracy: float | None = None
    mean_iou: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Each method's result and figures, by name. Ctrl-C leaves out the methods still to run."""

    endings = (COMPARISON,)

    problem: Problem
    results: dict[str, Interpretation]
    rows: dict[str, Row]
    truth: Ints | None  # (H, W) label positions, and -1 where unlabelled

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.results)} on {self.problem.name}>"

    @property
    def interrupted(self) -> bool:
        return any(result.interrupted for result in self.results.values())

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows.values()).set_index("name")

    @property
    def exit_status(self) -> Exit:
        return max(Exit.of(each.status, each.interrupted) for each in self.results.values())

    @property
    def is_final(self) -> bool:
        return all(result.search_is_final for result in self.results.values())

    def record(self) -> Record:
        return {
            "regions": len(self.problem.graph),
            "interrupted": self.interrupted,
            "methods": list(self.rows.values()),
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        self.problem.graph.geometry.require_plane("saving a comparison")
        progress.info("drawing")
        if (picture := side_by_side(self)) is not None:
            yield save_picture(outputs.files[COMPARISON], picture)


def compare(
    scene: Scene | None,
    kb: KnowledgeSource,
    scores: PixelSource | None = None,
    *,
    truth: PixelSource | None = None,
    methods: str | Iterable[str] = DEFAULT_METHODS,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Comparison:
    """Run methods on the same regions and evidence. `methods` is names, a name, or `"all"`.

    On a volume, `"all"` leaves out the planar methods. Accuracy is over the labelled pixels of
    the mask `truth`. The methods share the time limit.
    """
    require_type("methods", methods, Iterable, "a name or a list of names")
    wants_all = isinstance(methods, str) and methods == "all"
    if isinstance(methods, str):
        methods = METHODS if wants_all else [methods]
    if not (names := list(dict.fromkeys(methods))):
        raise InputError("name at least one method to compare")
    check_methods(names)
    problem = prepare(scene, kb, scores)
    owner = scene_owner("compare", scene, [problem.kb], scores, truth=truth)
    context_options(problem.kb)
    positions = None if truth is None else _read_truth(truth, problem)
    histogram = None
    if positions is not None:
        histogram = truth_histogram(problem.graph, positions, len(problem.kb.labels))
        if not histogram.any():
            raise InputError("the truth labels no pixel of the scene", source_path(truth))
    results = _run(problem, names, Budget(time_limit), skip_planar=wants_all)
    optimum = results["optimal"].labels if "optimal" in results else None
    rows = {name: _row(result, optimum, histogram) for name, result in results.items()}
    return Comparison(problem, results, rows, positions, owner=owner)


def _read_truth(truth: PixelSource, problem: Problem) -> Ints:
    if (shape := problem.graph.shape) is None:
        raise InputError("a truth mask needs pixels, and this scene has only tables")
    grid = problem.scene.footprint or Footprint(
        shape, problem.context.georeference, placement=problem.graph.geometry.placement
    )
    return true_labels(read_truth(truth, problem.kb, grid), grid, "the scene")


def _run(
    problem: Problem, names: list[str], budget: Budget, *, skip_planar: bool
) -> dict[str, Interpretation]:
    results = {}
    # The optimiser goes last, since it may take all the time that is left.
    for name in sorted(names, key=lambda name: name == "optimal"):
        progress.info(f"running {name}")
        try:
            left = Budget(budget.remaining)
            own = mended(problem, left) if name == "optimal" else problem
            results[name] = label_problem(own, left, name)
        except PlanarError:
            if skip_planar:
                continue
            raise
        if results[name].interrupted:
            break
    return {name: results[name] for name in names if name in results}


def _row(result: Interpretation, optimum: Ints | None, histogram: Ints | None) -> Row:
    row = Row(result.method, result.status, result.seconds)
    if (labels := result.labels) is None:
        return row
    hard = sum(each.is_hard for each in result.violations)
    soft = len(result.violations) - hard
    row = row._replace(cost=result.cost, hard_violations=hard, soft_violations=soft)
    if optimum is not None and len(graph := result.problem.graph):
        row = row._replace(agreement=float(graph.area[labels == optimum].sum() / graph.total_area))
    if histogram is not None:
        agreement = Agreement.of(region_confusion(histogram, labels))
        row = row._replace(accuracy=agreement.accuracy, mean_iou=agreement.mean_iou)
    return row
