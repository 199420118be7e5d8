"""All the places where a labelling breaks one rule."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.judge.object_measures import Objects


@dataclass(frozen=True, eq=False)
class Offences:
    """Each offence has regions, a size and a measured value. A soft rule costs weight × size."""

    regions: Ints
    offence_of: Ints  # for each entry of `regions`
    sizes: Floats  # in pixels of area
    measured: Floats
    describe: Callable[[int], str]  # what was found at an offence, in words
    locate: Callable[[], Ints] | None = None  # a pixel for each, where any in its region won't do
    accomplices: Callable[[], Ints] | None = None  # other regions whose change could mend one
    is_shortfall: bool = False  # The scene has too little, and the regions are not at fault.
    against: Callable[[int], Ints] | None = None  # the regions on an offence's other side

    def __len__(self) -> int:
        return len(self.sizes)

    def involved(self, region_count: int) -> Bools:
        """Marks the regions that have a part in an offence."""
        involved = np.zeros(region_count, np.bool_)
        involved[self.regions] = True
        if self.accomplices is not None:
            involved[self.accomplices()] = True
        return involved

    def places(self) -> list[Ints]:
        """The regions of each offence."""
        order = np.argsort(self.offence_of, kind="stable")
        starts = np.searchsorted(self.offence_of[order], np.arange(len(self) + 1))
        regions = self.regions[order]
        return [regions[start:stop] for start, stop in pairwise(starts.tolist())]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The offences of several demands, one after another."""
        starts = np.cumsum([0, *map(len, parts)])

        def together(arrays: Iterable[NDArray[Any]]) -> NDArray[Any]:
            return np.concatenate([np.zeros(0, np.int64), *arrays])

        def describe(offence: int) -> str:
            part = int(np.searchsorted(starts, offence, side="right")) - 1
            return parts[part].describe(offence - starts[part])

        return cls(
            together(each.regions for each in parts),
            together(each.offence_of + start for each, start in zip(parts, starts, strict=False)),
            together(each.sizes for each in parts).astype(np.float64),
            together(each.measured for each in parts).astype(np.float64),
            describe,
            accomplices=lambda: together(each.accomplices() for each in parts if each.accomplices),
        )

    @classmethod
    def of_objects(
        cls,
        objects: Objects,
        offending: Ints,
        describe: Callable[[int], str],
        measured: Floats | Ints | None = None,
        severity: Floats | float = 1.0,
    ) -> Self:
        """An offence for each listed object, as large as the object.

        `describe` and `measured` go by the number of the object. The default measure is its area.
        """
        number = np.full(len(objects), -1)
        number[offending] = np.arange(len(offending))
        offence_of = number[objects.of_region[objects.regions]]
        kept = offence_of >= 0
        values = (objects.area if measured is None else measured)[offending]
        return cls(
            objects.regions[kept],
            offence_of[kept],
            severity * objects.area[offending].astype(np.float64),
            values.astype(np.float64),
            lambda offence: describe(int(offending[offence])),
        )

    @classmethod
    def of_scene(cls, regions: Ints, size: float, measured: float, text: str) -> Self:
        """One offence by the labelling as a whole, or none if its size is not above zero."""
        count = int(size > 0)
        regions = regions if count else regions[:0]
        sizes, values = np.full(count, float(size)), np.full(count, float(measured))
        return cls(regions, np.zeros(len(regions), np.int64), sizes, values, lambda _: text)
