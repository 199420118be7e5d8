"""A labelling by a context method, which proves nothing."""

import math
from collections.abc import Iterable
from typing import Any

from csp_iu.budget import Budget
from csp_iu.context import CONTEXT, MethodInput, run_method
from csp_iu.errors import InputError, unknown
from csp_iu.evidence import Evidence
from csp_iu.language import KnowledgeBase
from csp_iu.problem.preparing import Problem
from csp_iu.registry import checked_options, options_of
from csp_iu.solvers.solution import Solution, Status

METHODS = (*CONTEXT, "optimal")


def check_methods(names: Iterable[str]) -> None:
    for name in names:
        if name not in METHODS:
            raise InputError(unknown("method", name, METHODS))


def approximate(
    problem: Problem, method: str, budget: Budget
) -> tuple[Solution, tuple[float, ...]]:
    """An unpriced labelling, and the method's history. Vetoes and pins hold, but rules may not."""
    check_methods([method])
    function, options = CONTEXT[method], context_options(problem.kb).get(method, {})
    start = budget.elapsed
    if (given := method_input(problem, budget)) is None:
        return Solution(Status.INFEASIBLE, math.inf, math.inf, None), ()
    labels, history, interrupted = run_method(function, given, **options)
    status = Status.UNKNOWN if labels is None else Status.APPROXIMATE
    seconds = budget.elapsed - start
    return Solution(status, math.inf, -math.inf, labels, seconds, interrupted), history


def context_options(kb: KnowledgeBase) -> dict[str, dict[str, Any]]:
    """The options of every method that a knowledge base names, so that no misspelling is lost."""
    options = {}
    for name, method in kb.context.items():
        try:
            accepted = options_of(CONTEXT[name])
            options[name] = checked_options(name, method.options, accepted, len(kb.labels))
        except InputError as error:
            raise (method.source.error(error.problem) if method.source else error) from None
    return options


def method_input(problem: Problem, budget: Budget) -> MethodInput | None:
    """None if vetoes and pins leave some region no label."""
    model, evidence = problem.model, problem.evidence
    fixed = model.network_of(e for e in model.statements if e.source.kind in ("veto", "pin"))
    admitted = fixed.allowed.reshape(evidence.admitted.shape)
    if not admitted.any(axis=1).all():
        return None
    rules = model.network_of(e for e in model.statements if e.source.kind == "rule" and not e.lazy)
    confidence = Evidence(evidence.confidence, admitted).confidence
    return MethodInput(problem.graph, confidence, admitted, rules, problem.context.depth, budget)
