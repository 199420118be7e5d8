"""Which rules a labelling breaks, from their meaning, never from their encoding.

A labelling is an array of label positions, one for each region of a `RuleContext`.
"""

from csp_iu.judge.object_measures import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext, naming
from csp_iu.judge.verdict import Violation, offences_against, violations, violations_of

__all__ = [
    "Objects",
    "Offences",
    "RuleContext",
    "Violation",
    "naming",
    "offences_against",
    "violations",
    "violations_of",
]
