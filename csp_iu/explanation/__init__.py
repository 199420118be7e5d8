"""Why a scene has no labelling, or has the one that it has.

Every answer comes from solving the scene again with some statements left out, narrowed or added.
What was not proved in the time given is marked so, and a cost is then a range.
"""

from csp_iu.explanation.alternatives import (
    Alternative,
    Bearing,
    Difference,
    Price,
    banning,
    bearings,
    forcing,
    prices,
)
from csp_iu.explanation.causes import find_causes
from csp_iu.explanation.cores import Conflict, Member, Remedy, find_conflict
from csp_iu.explanation.moves import Cause, Causes, Move
from csp_iu.explanation.trials import Trials
from csp_iu.explanation.vetoes import veto_reasons

__all__ = [
    "Alternative",
    "Bearing",
    "Cause",
    "Causes",
    "Conflict",
    "Difference",
    "Member",
    "Move",
    "Price",
    "Remedy",
    "Trials",
    "banning",
    "bearings",
    "find_causes",
    "find_conflict",
    "forcing",
    "prices",
    "veto_reasons",
]
