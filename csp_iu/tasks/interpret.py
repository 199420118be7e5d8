"""The best labelling of a scene."""

from functools import partial

from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.solvers.optimise import Engine
from csp_iu.solvers.ranking import best_labellings
from csp_iu.tasks.pins import PinSource
from csp_iu.tasks.problem import KnowledgeSource, Problem, prepare
from csp_iu.tasks.refine import refined
from csp_iu.tasks.result import Interpretation
from csp_iu.tasks.scene import Scene


def interpret(
    scene: Scene | None,
    kb: KnowledgeSource,
    scores: PixelSource | None = None,
    *,
    pins: PinSource | tuple[PinSource, ...] | None = None,
    method: str = "optimal",
    top: int = 1,
    refine: bool = False,
    engine: Engine = "native",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Interpretation:
    """The cheapest labelling that obeys every hard rule, with a proof that none is cheaper.

    `scores` replace the knowledge base's evidence, and make the scene optional. `pins` fix labels,
    as `{(x, y): name}` or a sparse mask. `top` asks for that many of the best labellings. When
    time runs out, or on Ctrl-C, the best labelling so far comes back as `feasible`.
    `refine` splits doubtful regions and interprets again, within the same time limit.
    """
    problem = prepare(scene, kb, scores, pins)
    budget = Budget(time_limit)
    solve = partial(interpret_problem, budget=budget, method=method, top=top, engine=engine)
    if refine:
        keep_ids = scene is not None and scene.has_regions
        return refined(problem, solve, budget, scores, pins, keep_ids=keep_ids)
    return solve(problem)


def interpret_problem(
    problem: Problem,
    budget: Budget,
    method: str = "optimal",
    top: int = 1,
    engine: Engine = "native",
) -> Interpretation:
    """`interpret` for a problem that is already prepared."""
    if top < 1:
        raise InputError(f"the number of best labellings must be 1 or more, not {top}")
    if method != "optimal":
        from csp_iu.tasks.approximate import approximate

        if top > 1:
            raise InputError(f"only the optimiser can rank labellings; '{method}' gives one")
        return approximate(problem, method, budget)
    ranking = best_labellings(problem.model.network, top, budget, engine)
    return Interpretation.judged(
        problem,
        ranking.first,
        runners_up=tuple(Interpretation.judged(problem, each) for each in ranking.solutions[1:]),
        ranking_complete=ranking.complete,
        seconds=budget.elapsed,
        interrupted=ranking.interrupted,
    )
