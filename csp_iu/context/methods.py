"""What every context method is given, what it gives back, and how it keeps to its time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Any, NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.network import Network
from csp_iu.registry import Span
from csp_iu.scene import RegionGraph

Iterations = Annotated[int, Span(1, 100_000)]
Strength = Annotated[float, Span(0, 1_000)]

_STEPS_IN_A_SLICE = 10_000_000  # A kernel cannot be interrupted, so it does this much at a time.
_LEAST_CONFIDENCE = 1e-6  # As in the optimiser's costs.


class Estimate(NamedTuple):
    """`labels` is None if the method was stopped before it had any."""

    labels: Ints | None
    history: tuple[float, ...] = ()  # how much each iteration changed
    interrupted: bool = False


@dataclass(frozen=True, eq=False)
class MethodInput:
    """Regions with their evidence. Every region admits a label."""

    graph: RegionGraph
    confidence: Floats  # (regions, labels): rows sum to 1, with 0 where not admitted
    admitted: Bools
    rules: Network  # its edges are the rules on adjacent pairs
    depth: float = 1.0  # what a rule of weight 1 charges for one pixel side of border
    budget: Budget = field(default_factory=lambda: Budget(None))

    def best(self, scores: Floats) -> Ints:
        """Each region's admitted label of the highest score. The more confident wins a tie."""
        scores = np.where(self.admitted, scores, -np.inf)
        tied = self.admitted & (scores == scores.max(axis=1, keepdims=True))
        return np.asarray(np.where(tied, self.confidence, -1).argmax(axis=1))

    @property
    def plan(self) -> Ints:
        """The labels by confidence alone."""
        return self.best(self.confidence)

    @property
    def log_confidence(self) -> Floats:
        """(regions, labels): finite where the label is admitted, and -inf elsewhere."""
        floored = np.maximum(self.confidence, _LEAST_CONFIDENCE)
        return np.ascontiguousarray(np.where(self.admitted, np.log(floored), -np.inf))

    def check_time(self) -> None:
        if self.budget.spent:
            raise TimeoutError

    def slices(self, count: int, steps_each: int) -> Iterator[tuple[int, int]]:
        """Cut `range(count)` into short spans for a kernel, and check the time before each."""
        length = max(_STEPS_IN_A_SLICE // max(steps_each, 1), 1)
        for start in range(0, count, length):
            self.check_time()
            yield start, min(start + length, count)

    def iterate(
        self, steps: Iterator[tuple[Ints, float]], iterations: int, tolerance: float = 0.0
    ) -> Estimate:
        """Take steps, each (labels, change), until the change is small or the time is up."""
        labels, history, interrupted = self.plan, [], False
        try:
            for latest, change in islice(steps, iterations):
                labels = latest
                history.append(change)
                if change <= tolerance or self.budget.spent:
                    break
        except TimeoutError:
            pass
        except KeyboardInterrupt:
            interrupted = True
        return Estimate(labels if history else None, tuple(history), interrupted)

    def sweeps(
        self, sweep: Callable[[int, int, Ints], None], steps_each: int
    ) -> Iterator[tuple[Ints, float]]:
        """The steps of iterated conditional modes (Besag, 1986), starting from the plan.

        `sweep(start, stop, labels)` relabels those regions in place. A step's change is the share
        of the regions that it relabelled.
        """
        labels = self.plan
        while True:
            before, labels = labels, labels.copy()
            for start, stop in self.slices(len(labels), steps_each):
                sweep(start, stop, labels)
            yield labels, float((labels != before).mean())


def plan(given: MethodInput) -> Estimate:
    """The confidences alone."""
    return Estimate(given.plan)


def run_method(method: Callable[..., Estimate], given: MethodInput, **options: Any) -> Estimate:
    """Run a method with checked options. Ctrl-C and the time limit end it early."""
    if not len(given.graph):
        return Estimate(given.plan)
    try:
        return method(given, **options)
    except TimeoutError:
        return Estimate(None)
    except KeyboardInterrupt:
        return Estimate(None, interrupted=True)
