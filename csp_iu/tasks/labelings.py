"""Every consistent labelling: listed, counted, or summed up region by region."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError
from csp_iu.grounding.countable import countable_network
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.network import Network
from csp_iu.solvers import counting, listing
from csp_iu.solvers.listing import Labelings
from csp_iu.tasks.pins import PinSource
from csp_iu.tasks.problem import KnowledgeSource, Problem, prepare
from csp_iu.tasks.scene import Scene


class Count(int):
    """The number of labellings if `exact`, and otherwise a lower bound, which prints as one."""

    exact: bool
    interrupted: bool

    def __new__(cls, value: int, exact: bool = True, interrupted: bool = False) -> Self:
        number = super().__new__(cls, value)
        number.exact, number.interrupted = exact, interrupted
        return number

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, specification: str) -> str:
        # Decimal, because int refuses to print more than a few thousand digits.
        text = format(int(self), specification) if specification else str(Decimal(int(self)))
        return text if self.exact else f"at least {text}"


@dataclass(frozen=True, eq=False)
class PossibleLabels:
    """`marks` (regions, labels) is True where some consistent labelling gives a region a label.

    If `complete`, every other entry is proved impossible; if not, time ran out on some.
    """

    marks: Bools
    complete: bool
    region_ids: NDArray[Any]
    label_names: tuple[str, ...]

    @property
    def names(self) -> list[list[str]]:
        """The names of each region's possible labels."""
        kinds, kind_of = np.unique(self.marks, axis=0, return_inverse=True)
        names = np.array(self.label_names, object)
        lists = [names[kind].tolist() for kind in kinds]
        return [lists[kind].copy() for kind in kind_of.ravel().tolist()]

    def columns(self) -> dict[str, NDArray[Any]]:
        """A table with a row for each region, and 1 or 0 for each label."""
        marks = zip(self.label_names, self.marks.T.astype(np.uint8), strict=True)
        return {"region": self.region_ids} | {f"possible_{name}": each for name, each in marks}


@dataclass(frozen=True, eq=False)
class Space:
    """The labellings that a network allows, and the names of its variables and labels."""

    network: Network
    region_ids: NDArray[Any]
    label_names: tuple[str, ...]

    @classmethod
    def of_problem(cls, problem: Problem, max_cost: float | None = None) -> Self:
        network = countable_network(problem.model, max_cost)
        return cls(network, problem.graph.ids, tuple(problem.kb.label_names))

    @classmethod
    def of_network(cls, network: Network, max_cost: float | None = None) -> Self:
        """Variables and labels are named by their numbers."""
        labels = range(network.sizes[: len(network)].max(initial=0))
        return cls(network.under(max_cost), np.arange(len(network)), tuple(map(str, labels)))

    @property
    def sizes(self) -> Ints:
        """How many labels each region has before any constraint."""
        return self.network.sizes[: len(self.network)]

    def count(self, budget: Budget) -> Count:
        found = counting.count(self.network, budget)
        return Count(found.value, found.exact, found.interrupted)

    def possible_labels(self, budget: Budget) -> PossibleLabels:
        entries, complete = listing.possible_labels(self.network, budget)
        marks = np.zeros((len(self.network), len(self.label_names)), np.bool_)
        marks[np.arange(len(self.label_names)) < self.sizes[:, None]] = entries
        return PossibleLabels(marks, complete, self.region_ids, self.label_names)


def labelings(
    scene: Scene | Network | None,
    kb: KnowledgeSource | None = None,
    *,
    max_cost: float | None = None,
    limit: int | None = None,
    engine: str = "native",
    time_limit: float | None = None,
    scores: PixelSource | None = None,
    pins: PinSource | tuple[PinSource, ...] | None = None,
) -> Labelings:
    """Every consistent labelling that costs at most `max_cost`, lazily and in a stable order.

    A labelling has a position in the knowledge base's labels for each region. Iterate for one at
    a time, or over `.batches()` for arrays of them; afterwards `.complete` says if that was all.
    The time limit runs from this call. A `Network` stands in for both the scene and `kb`.
    """
    network = _space(scene, kb, max_cost, scores, pins).network
    return Labelings(network, limit, Budget(time_limit), engine)


def count(
    scene: Scene | Network | None,
    kb: KnowledgeSource | None = None,
    *,
    max_cost: float | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    scores: PixelSource | None = None,
    pins: PinSource | tuple[PinSource, ...] | None = None,
) -> Count:
    """How many labellings `labelings` would give, found without listing them.

    Past the counter's limits, or on Ctrl-C, the result is a lower bound and `.exact` is False.
    """
    return _space(scene, kb, max_cost, scores, pins).count(Budget(time_limit))


def possible_labels(
    scene: Scene | Network | None,
    kb: KnowledgeSource | None = None,
    *,
    max_cost: float | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    scores: PixelSource | None = None,
    pins: PinSource | tuple[PinSource, ...] | None = None,
) -> PossibleLabels:
    """The labels that each region takes in at least one consistent labelling."""
    return _space(scene, kb, max_cost, scores, pins).possible_labels(Budget(time_limit))


def _space(
    scene: Scene | Network | None,
    kb: KnowledgeSource | None,
    max_cost: float | None,
    scores: PixelSource | None,
    pins: PinSource | tuple[PinSource, ...] | None,
) -> Space:
    if isinstance(scene, Network):
        if any(each is not None for each in (kb, scores, pins)):
            raise InputError("a network holds its own constraints; leave out kb, scores and pins")
        return Space.of_network(scene, max_cost)
    if kb is None:
        raise InputError("a scene needs a knowledge base; give its path or a bundled name")
    return Space.of_problem(prepare(scene, kb, scores, pins), max_cost)
