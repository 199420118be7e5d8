"""Check a knowledge base, with no image."""

from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.language import load_knowledge
from csp_iu.tasks.problem import KnowledgeSource
from csp_iu.verification import Verification, examine


def verify(kb: KnowledgeSource, time_limit: float | None = DEFAULT_TIME_LIMIT) -> Verification:
    """Find scenes that obey a knowledge base and show each label, or prove what is wrong."""
    knowledge = load_knowledge(kb)
    evidence = knowledge.evidence
    if evidence and evidence.name == "classifier" and "weights" in evidence.options:
        from csp_iu.evidence.trained import model_of

        model_of(knowledge)  # Weights that are missing or do not fit are bad input.
    return examine(knowledge, Budget(time_limit))
