"""What `enumerate` and `count` share: their inputs, and the wording of large numbers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_DOWN, Decimal, localcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csp_iu.cli.phrases import amount
from csp_iu.errors import InputError

if TYPE_CHECKING:
    from csp_iu.batch.inputs import Inputs
    from csp_iu.tasks.labelings import Space

_MOST_GROUPED_DIGITS = 15

Knowledge = Annotated[
    str | None,
    typer.Option(
        "-k", "--knowledge", metavar="KB", help="A YAML file or a bundled name. Not for a model."
    ),
]
MaxCost = Annotated[
    float | None, typer.Option(metavar="C", help="Only labellings that cost this much or less.")
]


def with_constraints(
    given: Sequence["Inputs"], knowledge: str | None, evidence: Path | None
) -> list["Inputs"]:
    """Give scenes their knowledge base and model files their evidence. Refuse what goes unused."""
    from csp_iu import load_knowledge
    from csp_iu.io.models import is_model_file

    are_models = [each.path is not None and is_model_file(each.path) for each in given]
    if knowledge is None and not all(are_models):
        raise InputError("a scene needs a knowledge base; give -k KB")
    if knowledge is not None and all(are_models):
        raise InputError("a model file holds its own constraints; leave out -k")
    if evidence is not None and not any(are_models):
        raise InputError("--evidence is for model files; fix labels in a scene with --pin")
    kbs = [] if knowledge is None else [load_knowledge(knowledge)]
    inputs = []
    for each, is_model in zip(given, are_models, strict=True):
        if not is_model:
            inputs.append(replace(each, kbs=kbs))
        elif each.partners or each.points or each.bands:
            problem = "a model file takes no bands, segments, scores or pins; use --evidence"
            raise InputError(problem, each.path)
        else:
            inputs.append(replace(each, partners={"evidence": evidence} if evidence else {}))
    return inputs


def consistent(space: "Space", number: int, exact: bool = True) -> str:
    """Such as `10 of 6,561 labellings are consistent`."""
    verb = "is" if number == 1 else "are"
    is_limited = space.max_cost is not None and math.isfinite(space.max_cost)
    within = f" at cost {amount(space.max_cost or 0)} or less" if is_limited else ""
    return f"{figure(number, exact)} of {candidates(space)} labellings {verb} consistent{within}"


def figure(number: int, exact: bool) -> str:
    """An exact number has all its digits. A long lower bound is rounded down."""
    if number < 10**_MOST_GROUPED_DIGITS:
        return f"{number:,}" if exact else f"at least {number:,}"
    digits = Decimal(number)
    if exact:
        return f"{digits} (about {digits:.2e})"
    with localcontext(rounding=ROUND_DOWN):
        return f"at least {digits:.2e}"


def initials(names: Sequence[str]) -> list[str] | None:
    """A capital letter for each name, if they all differ."""
    letters = [name[:1].upper() for name in names]
    are_plain = all(len(each) == 1 and each.isascii() and each.isalnum() for each in letters)
    return letters if are_plain and len(set(letters)) == len(names) else None


def key(letters: Sequence[str], names: Sequence[str]) -> str:
    return ", ".join(f"{letter} = {name}" for letter, name in zip(letters, names, strict=True))


def candidates(space: "Space") -> str:
    """The number of labellings before any constraint."""
    domains = space.domains
    digits = sum(regions * math.log10(labels) for labels, regions in domains)
    if digits < _MOST_GROUPED_DIGITS:
        return f"{math.prod(labels**regions for labels, regions in domains):,}"
    if len(domains) == 1:
        return f"{domains[0][0]}^{domains[0][1]}"
    return f"about 10^{digits:.0f}"
