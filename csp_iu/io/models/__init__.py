"""Networks in the formats that other solvers use: UAI and WCSP, plain or compressed.

A file is read whole or refused with an InputError. Writing never makes a finite cost forbid.
"""

from csp_iu.io.models.exchange import read_network, write_network, write_solution
from csp_iu.io.models.functions import Scaling
from csp_iu.io.models.tokens import is_model_file

__all__ = ["Scaling", "is_model_file", "read_network", "write_network", "write_solution"]
