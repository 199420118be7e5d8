"""The labellings of some parcels, drawn as the maps that `check` would judge."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.judge import RuleContext
from csp_iu.repairing.parcel_mask import ParcelMask
from csp_iu.scene import PixelSets


class Candidate(NamedTuple):
    """A labelling of the parcels, a map that has the same regions, and its labels for those."""

    parcel_labels: Ints
    drawn: ParcelMask
    labels: Ints

    def parcels_of(self, regions: Ints) -> Ints:
        """The parcels that lie in these regions, and have their labels."""
        pairs = self.drawn.sets.taken(regions).shared(self.drawn.parcels.graph.sets).pairs
        region, parcel = regions[pairs[:, 0]], pairs[:, 1]
        return np.unique(parcel[self.labels[region] == self.parcel_labels[parcel]])


@dataclass(eq=False)
class ParcelJudge:
    """What the rules on one map share. The last of a parcel's labels stands for none."""

    given: ParcelMask
    erasable: Bools
    _last: ParcelMask = field(init=False)

    def __post_init__(self) -> None:
        self._last = self.given

    def judged(self, labels: Ints) -> Candidate:
        """The map is drawn again only if its regions may differ from the last one's."""
        is_shape, last = np.append(~self.given.merges, False), self._last.parcel_labels
        if not ((labels == last) | (is_shape[labels] & is_shape[last])).all():
            self._last = self.given.relabelled(labels)
        parcel_of = self._last.parcel_of
        own = np.where(parcel_of < 0, self._last.labels, labels[parcel_of])
        return Candidate(labels, self._last, own)

    @cached_property
    def context(self) -> RuleContext:
        """Its regions are the parcels."""
        return RuleContext(self.given.parcels.graph, self.given.kb)

    @cached_property
    def hiding(self) -> Bools:
        """The parcels that overlap others, if there are labels under which one hides another."""
        hiding = np.zeros(len(self.erasable), np.bool_)
        hiding[self.context.graph.adjacent("overlaps")[0]] = self.given.merges.any()
        return hiding

    @property
    def is_plain(self) -> bool:
        """Whether the map holds nothing but its parcels, each of them whole."""
        return not (self.hiding.any() or self.given.background.any())

    @cached_property
    def has_fixed_depth(self) -> bool:
        """Whether a soft ban costs the same for a border, whichever parcels lose their labels."""
        labels = np.where(self.erasable, self.context.label_count, self.given.parcel_labels)
        return self.judged(labels).drawn.context.depth == self.given.context.depth

    def beside(self, marked: Bools) -> Bools:
        """The parcels that touch a marked one."""
        own, other = self.context.touching[0].T
        return np.asarray(np.bincount(own, marked[other], len(marked)) > 0)

    @cached_property
    def rims(self) -> PixelSets:
        """Each parcel with the pixels round it."""
        return self.given.parcels.graph.sets.dilated(8)
