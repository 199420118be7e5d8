"""What a knowledge base allows in any scene, and the smallest reasons for what it does not.

An error is proved for scenes of every size, and a witness has been passed by the judge. Whatever
has neither is undecided. Scenes are planar, and a finding that is not proved for volumes says so.
"""

from csp_iu.verification.examination import Verification, examine
from csp_iu.verification.findings import Finding
from csp_iu.verification.subsets import Conflict, minimal_conflict
from csp_iu.verification.witnesses.witness import Witness

__all__ = ["Conflict", "Finding", "Verification", "Witness", "examine", "minimal_conflict"]
