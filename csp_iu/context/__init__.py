"""Approximate methods that use context: relaxation, filters and Markov models.

A method is `(given, **options)` to an `Estimate`. It gives each region an admitted label,
changes nothing that it is given, repeats exactly and proves nothing. Whatever statistics it needs
come from the scene's own confidences. This package imports only scene, network and solvers.
"""

from collections.abc import Callable

from csp_iu.context.methods import Estimate, MethodInput, run_method
from csp_iu.registry import Registry

__all__ = ["CONTEXT", "Estimate", "MethodInput", "run_method"]

CONTEXT: Registry[Callable[..., Estimate]] = Registry(
    "context method",
    {
        "plan": f"{__name__}.methods:plan",
        "relaxation": f"{__name__}.relaxation:relaxation",
        "majority": f"{__name__}.filters:majority",
        "second-stage": f"{__name__}.filters:second_stage",
        "neighbourhood": f"{__name__}.filters:neighbourhood",
        "contextual-bayes": f"{__name__}.markov:contextual_bayes",
        "recursive": f"{__name__}.markov:recursive",
        "hilbert-chain": f"{__name__}.markov:hilbert_chain",
        "markov-mesh": f"{__name__}.mesh:markov_mesh",
        "dependence-tree": f"{__name__}.markov:dependence_tree",
    },
)
