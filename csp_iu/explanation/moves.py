"""The moves that lead regions from the evidence's label to their own, each with its cause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.grounding import Origin


class Cause(NamedTuple):
    """What moves a region. Only a rule and a pin have an origin.

    A `tie` costs nothing either way, a `search` stopped short of a cheaper labelling, and a
    `method` other than the optimiser gives no reasons. Rival `classes` can make a label that has
    no looks the cheapest.
    """

    kind: Literal["smoothing", "pin", "rule", "tie", "search", "method", "classes"]
    origin: Origin | None = None
    is_proved: bool = True  # False for a guess, where time ran out


class Move(NamedTuple):
    """A cause gives a region a label: directly, or because it moved a `leader` near by."""

    cause: Cause
    label: int
    leader: int | None


@dataclass(frozen=True, eq=False)
class Moves:
    """The regions that one cause moves, with their new labels, and their leaders or -1."""

    cause: Cause
    regions: Ints
    labels: Ints
    leaders: Ints

    @classmethod
    def direct(cls, cause: Cause, regions: Ints, labelling: Ints) -> "Moves":
        return cls(cause, regions, labelling[regions], np.full(len(regions), -1))

    def only(self, kept: Bools) -> "Moves":
        return Moves(self.cause, self.regions[kept], self.labels[kept], self.leaders[kept])


@dataclass(frozen=True, eq=False)
class Causes:
    """The moves that lead each changed region from the evidence's label to its own, in order."""

    moves: tuple[Moves, ...]

    def of_region(self, region: int) -> list[Move]:
        own = (each.only(each.regions == region) for each in self.moves)
        return [
            Move(each.cause, int(label), None if leader < 0 else int(leader))
            for each in own
            for label, leader in zip(each.labels, each.leaders, strict=True)
        ]

    def by_last_cause(self) -> list[tuple[Cause, Ints]]:
        """Each cause, with the regions that it gave their final label."""
        found: dict[Cause, Ints] = {}
        later = none = np.zeros(0, np.int64)
        for each in reversed(self.moves):
            if len(regions := np.setdiff1d(each.regions, later)):
                found[each.cause] = np.append(found.get(each.cause, none), regions)
                later = np.append(later, regions)
        return list(reversed(found.items()))


def shared_out(
    causes: Sequence[tuple[Cause, Ints]], borders: Ints, before: Ints, after: Ints
) -> Iterator[Moves]:
    """Share the regions that moved among causes, each given with the regions where it acts.

    Those move directly, and the ones round them follow. What moves with no such leader, as to make
    up a shortfall, counts as moved directly by the first cause.
    """
    moved, cause_at = before != after, np.full(len(before), -1)
    for number, (_, places) in reversed(list(enumerate(causes))):
        cause_at[places] = number
    regions = np.flatnonzero(moved)
    leaders = _nearest(borders, moved, moved & (cause_at >= 0))[regions]
    numbers = np.where(leaders < 0, 0, cause_at[leaders])
    leaders[leaders == regions] = -1
    for number in np.unique(numbers).tolist():
        moves = Moves(causes[number][0], regions, after[regions], leaders)
        yield moves.only(numbers == number)


def _nearest(pairs: Ints, inside: Bools, sources: Bools) -> Ints:
    """For each region, the source that is fewest borders away by a path inside, or else -1."""
    nearest = np.where(sources, np.arange(len(sources)), -1)
    pairs = pairs[inside[pairs].all(axis=1)]
    arcs = np.concatenate([pairs, pairs[:, ::-1]])
    while True:
        arcs = arcs[nearest[arcs[:, 1]] < 0]
        tails, heads = arcs[nearest[arcs[:, 0]] >= 0].T
        if not len(heads):
            return nearest
        nearest[heads] = nearest[tails]
