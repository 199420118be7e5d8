"""Every consistent labelling: listed, counted, or summed up region by region."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget, progress
from csp_iu.errors import InputError, require_type
from csp_iu.grounding.countable import countable_network
from csp_iu.io.labeling_rows import BatchWriter, writing_labelings
from csp_iu.io.output import write_table
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.names import LABELINGS, POSSIBLE, Outputs
from csp_iu.io.runs.owner import Owner, owner_of
from csp_iu.language import KnowledgeSource
from csp_iu.network import Network
from csp_iu.problem import PinSources, Scene, prepare, scene_owner
from csp_iu.solvers import counting, listing
from csp_iu.solvers.listing import Labelings
from csp_iu.tasks.results import Exit, Record, Result

# Whoever asks for possible labels often has too many labellings to count, and should not wait.
_COUNTING_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Space:
    """What is being labelled: the names of the regions and labels, and the limit on the cost."""

    owner: Owner
    region_ids: NDArray[Any]
    label_names: tuple[str, ...]
    sizes: Ints  # how many labels each region has before any constraint
    max_cost: float | None = None
    cells: tuple[int, int] | None = None  # a grid's width and height
    is_scene: bool = False  # or else a network, whose variables and labels have only numbers

    @property
    def domains(self) -> list[list[int]]:
        """Pairs of a number of labels, and the regions that have so many."""
        return list(np.column_stack(np.unique(self.sizes, return_counts=True)).tolist())

    def record(self) -> Record:
        return {
            "regions": len(self.sizes),
            "labels": self.label_names,
            "domains": self.domains,
            "grid": self.cells,
            "max_cost": self.max_cost,
        }


# For a count that is made by hand.
_NO_SPACE = Space(Owner("count", "", name="count"), np.arange(0), (), np.arange(0))


class Count(int, Result):
    """The number of labellings if `exact`, and otherwise a lower bound, which prints as one."""

    def __new__(cls, value: int, *_: object, **__: object) -> Self:
        return super().__new__(cls, value)

    def __init__(
        self,
        value: int,
        exact: bool = True,
        interrupted: bool = False,
        space: Space = _NO_SPACE,
        seconds: float = 0.0,
        possible: "PossibleLabels | None" = None,
    ) -> None:
        Result.__init__(self, owner=space.owner)
        self.space, self.possible = space, possible
        self.exact, self.interrupted, self.seconds = exact, interrupted, seconds

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, specification: str) -> str:
        # Decimal, because int refuses to print more than a few thousand digits.
        text = format(int(self), specification) if specification else str(Decimal(int(self)))
        return text if self.exact else f"at least {text}"

    @property
    def exit_status(self) -> Exit:
        return _exit_status(self > 0, self.exact, self.interrupted)

    @property
    def is_final(self) -> bool:
        is_complete = self.possible is None or self.possible.complete
        return self.exact and is_complete and not self.interrupted

    def record(self) -> Record:
        record = {
            "count": int(self) if self.exact else None,
            "exact": self.exact,
            "lower_bound": int(self),
            **self.space.record(),
            "seconds": round(self.seconds, 6),
            "interrupted": self.interrupted,
        }
        if self.possible is not None:
            record["region_ids"] = self.possible.region_ids
            record["possible"] = self.possible.names
            record["possible_complete"] = self.possible.complete
        return record

    def outputs_in(self, folder: Path) -> Outputs:
        if self.possible is None:
            return super().outputs_in(folder)
        return self.possible.outputs_in(folder)

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if POSSIBLE not in outputs.files:
            yield from super().write(outputs)
        elif self.possible is not None:
            yield from self.possible.write(outputs)

    def knowing(self, possible: "PossibleLabels", seconds: float) -> "Count":
        """This count, sharpened: there is a labelling exactly if some label is possible."""
        value, exact = int(self), self.exact
        if possible.marks.any():
            value = max(value, 1)
        elif len(self.space.sizes):
            exact |= possible.complete
        return Count(value, exact, self.interrupted, self.space, seconds, possible)


@dataclass(frozen=True, eq=False)
class PossibleLabels(Result):
    """`marks` (regions, labels) is True where some consistent labelling gives a region a label.

    If `complete`, every other entry is proved impossible; if not, time ran out on some.
    """

    endings = (POSSIBLE,)

    marks: Bools
    complete: bool
    network: Network = field(repr=False)
    space: Space = field(repr=False)
    seconds: float
    time_limit: float

    @property
    def region_ids(self) -> NDArray[Any]:
        return self.space.region_ids

    @property
    def label_names(self) -> tuple[str, ...]:
        return self.space.label_names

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

    @property
    def exit_status(self) -> Exit:
        return _exit_status(bool(self.marks.any()), self.complete, False)

    @property
    def is_final(self) -> bool:
        return self.complete

    def record(self) -> Record:
        """That of `count --possible`, so this counts briefly too."""
        counted = _count(self.network, self.space, Budget(self.time_limit).portion(_COUNTING_SHARE))
        return counted.knowing(self, self.seconds + counted.seconds).record()

    def write(self, outputs: Outputs) -> Iterator[Path]:
        yield write_table(outputs.files[POSSIBLE], self.columns())


class Listing(Labelings, Result):
    """Labellings that are found as they are read. `to_dict` and `save` go through them all."""

    endings = (LABELINGS,)

    def __init__(
        self, network: Network, space: Space, limit: int | None, budget: Budget, engine: str
    ) -> None:
        Labelings.__init__(self, network, limit, budget, engine)
        Result.__init__(self, owner=space.owner)
        self.space = space
        self.count, self.seconds, self.interrupted = 0, 0.0, False
        self._is_sent = self._is_capped = False

    def cap(self, most: int) -> None:
        """Stop after this many to save space, where the user gave no limit."""
        self._limit, self._is_capped = most, True

    def send(self, write: BatchWriter) -> None:
        """Hand over each batch. Ctrl-C ends this between batches."""
        self._is_sent = True
        self._go_through(write)

    @property
    def cause(self) -> str | None:
        """What ended an incomplete list: `limit`, `size`, `time` or `interrupt`."""
        if self.interrupted:
            return "interrupt"
        return "size" if self.stopped_by == "limit" and self._is_capped else self.stopped_by

    @property
    def exit_status(self) -> Exit:
        any_exist = self.count > 0 or self.stopped_by == "limit"
        return _exit_status(any_exist, self.complete, self.interrupted)

    @property
    def is_final(self) -> bool:
        return self.complete or self.stopped_by == "limit"

    def record(self) -> Record:
        """It holds the labellings, unless they have been written elsewhere."""
        record: Record = {}
        if not self._is_sent:
            rows = record["labelings"] = list[Ints]()
            self._go_through(rows.extend)
        return record | {
            "count": self.count,
            "complete": self.complete,
            "stopped_by": self.cause,
            **self.space.record(),
            "region_ids": self.space.region_ids,
            "seconds": round(self.seconds, 6),
            "interrupted": self.interrupted,
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        for path in outputs.files.values():
            with writing_labelings(path, self.space.region_ids, self.space.label_names) as write:
                self.send(write)
            yield path

    def _go_through(self, write: BatchWriter) -> None:
        self.count, self.interrupted = 0, False
        try:
            progress.info("searching")
            for batch in self.batches():
                with _uninterrupted():
                    write(batch)
                    self.count += len(batch)
                progress.info("%s labellings", f"{self.count:,}")
        except KeyboardInterrupt:
            self.interrupted = True
        self.seconds = self._budget.elapsed


def labelings(
    scene: Scene | Network | None,
    kb: KnowledgeSource | None = None,
    *,
    max_cost: float | None = None,
    limit: int | None = None,
    engine: str = "native",
    time_limit: float | None = None,
    scores: PixelSource | None = None,
    pins: PinSources = None,
) -> Listing:
    """Every consistent labelling that costs at most `max_cost`, lazily and in a stable order.

    A labelling has a position in the knowledge base's labels for each region. Iterate for one at
    a time, or over `.batches()` for arrays of them; afterwards `.complete` says if that was all.
    The time limit runs from this call. A `Network` stands in for both the scene and `kb`.
    """
    require_type("limit", limit, Integral | None, "a whole number")
    require_type("engine", engine, str, "a name")
    network, space = _space("enumerate", scene, kb, max_cost, scores, pins)
    return Listing(network, space, limit, Budget(time_limit), engine)


def count(
    scene: Scene | Network | None,
    kb: KnowledgeSource | None = None,
    *,
    max_cost: float | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    scores: PixelSource | None = None,
    pins: PinSources = None,
    possible: bool = False,
) -> Count:
    """How many labellings `labelings` would give, found without listing them.

    Past the counter's limits, or on Ctrl-C, the result is a lower bound and `.exact` is False.
    With `possible`, most of the time goes to finding the result's `.possible` labels.
    """
    network, space = _space("count", scene, kb, max_cost, scores, pins)
    budget = Budget(time_limit)
    counted = _count(network, space, budget.portion(_COUNTING_SHARE) if possible else budget)
    if not possible or counted.interrupted:
        return counted
    try:
        return counted.knowing(_possible_labels(network, space, budget), budget.elapsed)
    except KeyboardInterrupt:
        return Count(int(counted), counted.exact, True, space, budget.elapsed)


def possible_labels(
    scene: Scene | Network | None,
    kb: KnowledgeSource | None = None,
    *,
    max_cost: float | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    scores: PixelSource | None = None,
    pins: PinSources = None,
) -> PossibleLabels:
    """The labels that each region takes in at least one consistent labelling."""
    return _possible_labels(*_space("count", scene, kb, max_cost, scores, pins), Budget(time_limit))


def _space(
    command: str,
    scene: Scene | Network | None,
    kb: KnowledgeSource | None,
    max_cost: float | None,
    scores: PixelSource | None,
    pins: PinSources,
) -> tuple[Network, Space]:
    if isinstance(scene, Network):
        if any(each is not None for each in (kb, scores, pins)):
            raise InputError("a network holds its own constraints; leave out kb, scores and pins")
        sizes = scene.sizes[: len(scene)]
        names = tuple(map(str, range(sizes.max(initial=0))))
        owner = owner_of(command, scene.name, (), scene)
        return scene.under(max_cost), Space(owner, np.arange(len(scene)), names, sizes, max_cost)
    if kb is None:
        raise InputError("a scene needs a knowledge base; give its path or a bundled name")
    problem = prepare(scene, kb, scores, pins)
    owner = scene_owner(command, scene, [problem.kb], scores, pins)
    network, names = countable_network(problem.model, max_cost), tuple(problem.kb.label_names)
    sizes, cells = network.sizes[: len(network)], problem.scene.cells
    return network, Space(owner, problem.graph.ids, names, sizes, max_cost, cells, is_scene=True)


def _count(network: Network, space: Space, budget: Budget) -> Count:
    progress.info("counting")
    found = counting.count(network, budget)
    return Count(found.value, found.exact, found.interrupted, space, budget.elapsed)


def _possible_labels(network: Network, space: Space, budget: Budget) -> PossibleLabels:
    progress.info("finding possible labels")
    entries, complete = listing.possible_labels(network, budget)
    marks = np.zeros((len(network), len(space.label_names)), np.bool_)
    marks[np.arange(len(space.label_names)) < space.sizes[:, None]] = entries
    time_limit = budget.elapsed + budget.remaining
    return PossibleLabels(
        marks, complete, network, space, budget.elapsed, time_limit, owner=space.owner
    )


def _exit_status(any_exist: bool, is_settled: bool, interrupted: bool) -> Exit:
    if any_exist:
        return Exit.of("feasible", interrupted)
    return Exit.of("infeasible" if is_settled else "unknown", interrupted)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, so that no labelling is half written or uncounted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if held:
        signal.raise_signal(signal.SIGINT)
