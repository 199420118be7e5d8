"""Reading and writing by path, in the format that the name calls for."""

from dataclasses import replace
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.errors import InputError, require_type
from csp_iu.io.models import uai, wcsp
from csp_iu.io.models.functions import Scaling
from csp_iu.io.models.tokens import format_of, open_tokens, through_compression
from csp_iu.io.output import atomic_write
from csp_iu.io.paths import checked_path
from csp_iu.network import Network


def read_network(path: str | PathLike[str], evidence: str | PathLike[str] | None = None) -> Network:
    """Read a UAI or WCSP file. `evidence` names a UAI evidence file, whose values are fixed."""
    path = checked_path("path", path)
    if format_of(path) == ".uai":
        with open_tokens(path, np.float64) as tokens:
            network = uai.read(tokens)
    else:
        with open_tokens(path, np.int64) as tokens:
            network = wcsp.read(tokens)
    network = replace(network, name=str(path))
    if evidence is None:
        return network
    with open_tokens(checked_path("evidence", evidence), np.int64) as tokens:
        return network.restricted(uai.read_evidence(tokens, network))


def write_network(network: Network, path: str | PathLike[str]) -> Scaling:
    """Write a UAI or WCSP file, and say how its costs relate to the network's.

    Hidden variables are written as ordinary ones, after the others.
    """
    require_type("network", network, Network, "a Network")
    path = checked_path("path", path)
    write = uai.write if format_of(path) == ".uai" else wcsp.write
    if network.lazy:
        raise InputError("a model file cannot hold constraints on whole objects", path)
    if not len(network):
        raise InputError("the network has no variables to write", path)
    with (
        atomic_write(path) as temporary,
        temporary.open("wb") as raw,
        through_compression(raw, path, "wb") as stream,
    ):
        return write(network, stream)


def write_solution(path: str | PathLike[str], labels: ArrayLike) -> None:
    """Write a labelling as the result of a UAI MPE task."""
    values = np.ravel(labels).tolist()
    with atomic_write(path) as temporary:
        temporary.write_text(f"MPE\n{' '.join(map(str, [len(values), *values]))}\n", "ascii")
