"""The best labelling of a scene."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path

from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget, progress
from csp_iu.errors import InputError, require_type
from csp_iu.grounding.anytime import best_in_time, seeks_proof
from csp_iu.io.models import write_network
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.language import KnowledgeBase, KnowledgeSource
from csp_iu.problem import PinSources, Problem, Scene, prepare
from csp_iu.problem.fitting import fitted, settled
from csp_iu.problem.looks import has_looks
from csp_iu.problem.mending import is_to_be_mended, mended
from csp_iu.problem.refining import Refiner
from csp_iu.solvers.optimise import Engine
from csp_iu.solvers.ranking import best_labellings
from csp_iu.tasks.interpretation import Export, Interpretation

_REFINING_ROUNDS = 3

_log = logging.getLogger(__name__)


def interpret(
    scene: Scene | None,
    kb: KnowledgeSource,
    scores: PixelSource | None = None,
    *,
    pins: PinSources = None,
    method: str = "optimal",
    top: int = 1,
    refine: bool = False,
    export: str | PathLike[str] | None = None,
    engine: Engine = "native",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Interpretation:
    """The cheapest labelling that obeys every hard rule, with a proof that none is cheaper.

    `scores` replace the knowledge base's evidence, and make the scene optional. `pins` fix labels,
    as `{(x, y): name}` or a sparse mask. `top` asks for that many of the best labellings. When
    time runs out, or on Ctrl-C, the best labelling so far comes back as `feasible`.
    `refine` splits doubtful regions and interprets again, within the same time limit.
    `export` names a UAI or WCSP file, to which the network is written before the search.
    """
    require_type("top", top, Integral, "a whole number")
    require_type("export", export, str | PathLike | None, "a path")
    if refine and export is not None:
        raise InputError("refining changes the regions, so there is no one network to export")
    problem = prepare(scene, kb, scores, pins)
    if scores is None and problem.graph.raster is not None:
        _warn_if_blind(problem.kb)
    if export is not None:
        _require_tables(problem)
    budget = Budget(time_limit)
    if method == "optimal" and not refine:  # Refining measures afresh, which slivers cannot bear.
        problem = settled(problem, budget)
    if method == "optimal" or not is_to_be_mended(problem):
        problem = fitted(problem, scores, budget)
    exported = None if export is None else _export(problem, Path(export))
    solve = partial(
        label_problem, budget=budget, method=method, top=top, engine=engine, export=exported
    )
    if not refine:
        return solve(problem)
    refiner = Refiner(problem, scores, pins, keep_ids=problem.scene.has_regions)

    def solve_finer(finer: Problem) -> Interpretation:
        return solve(mended(finer, budget, scores) if method == "optimal" else finer)

    return _refined(solve(problem), refiner, solve_finer, budget)


def label_problem(
    problem: Problem,
    budget: Budget,
    method: str = "optimal",
    top: int = 1,
    engine: Engine = "native",
    export: Export | None = None,
) -> Interpretation:
    """Run one method on regions whose evidence is gathered. Other tasks share this step."""
    if top < 1:
        raise InputError(f"the number of best labellings must be 1 or more, not {top}")
    time_limit = budget.elapsed + budget.remaining
    if method != "optimal":
        from csp_iu.problem.approximating import approximate

        if top > 1:
            raise InputError(f"only the optimiser can rank labellings; '{method}' gives one")
        found, history = approximate(problem, method, budget)
        return Interpretation.of(
            problem, found, method=method, history=history, time_limit=time_limit, export=export
        )
    find_first = partial(
        best_in_time, problem.context, draft=problem.draft, until_proved=seeks_proof(problem.draft)
    )
    ranking = best_labellings(problem.model.network, top, budget, engine, find_first)
    return Interpretation.judged(
        problem,
        ranking.first,
        runners_up=tuple(Interpretation.judged(problem, each) for each in ranking.solutions[1:]),
        ranks=top,
        ranking_complete=ranking.complete,
        seconds=budget.elapsed,
        interrupted=ranking.interrupted,
        time_limit=time_limit,
        export=export,
    )


def _warn_if_blind(kb: KnowledgeBase) -> None:
    is_by_looks = kb.evidence is None or kb.evidence.name in ("ranges", "clusters")
    if is_by_looks and not has_looks(kb):
        _log.warning(
            "No label has looks, so nothing in the image speaks for one label over another. Add "
            "looks, give --scores, or run `learn`."
        )


def _require_tables(problem: Problem) -> None:
    for statement in problem.model.statements:
        if statement.lazy:
            raise statement.source.source.error(
                "this rule cannot be exported: UAI and WCSP files hold only "
                "rules on single regions and on regions that touch"
            )


def _export(problem: Problem, path: Path) -> Export:
    """Variables are regions, and values are label positions."""
    return Export(path, *write_network(problem.model.network, path))


def _refined(
    result: Interpretation,
    refiner: Refiner,
    solve: Callable[[Problem], Interpretation],
    budget: Budget,
) -> Interpretation:
    """Split the doubtful regions and solve again, a few times, with the result as a blackboard.

    A round that loses the labelling or its proof is undone, and is the last.
    """
    try:
        for number in range(1, _REFINING_ROUNDS + 1):
            if result.interrupted or budget.spent:
                break
            if (problem := refiner.finer(result.problem, result.labels)) is None:
                break
            progress.info("refining: round %d has %d regions", number, len(problem.graph))
            finer = solve(problem)
            if _standing(finer) < _standing(result):
                result = replace(result, interrupted=finer.interrupted)
                break
            result = finer
    except KeyboardInterrupt:
        result = replace(result, interrupted=True)
    return replace(result, seconds=budget.elapsed)


def _standing(result: Interpretation) -> tuple[bool, bool]:
    """Whether there is a labelling, and whether the search came to its end."""
    return result.labels is not None, result.status not in ("feasible", "unknown")
