"""Structures that are stored apart, and so may overlap, as one value for each voxel.

Those that the knowledge base names lie over those that it does not, and smaller ones over larger.
What they hide is kept, so that it can be written back.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.language.label_tables import LegendEntry, plain_name

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Layers:
    """`top` has the value of the topmost structure, or 0. Each has its `hidden` flat indices."""

    structures: tuple[LegendEntry, ...]
    top: NDArray[Any]
    hidden: dict[int, Ints]
    labelled: frozenset[int]  # the values of the structures that are labels

    @classmethod
    def flattened(
        cls,
        structures: Sequence[LegendEntry],
        masks: Iterable[NDArray[Any]],
        shape: Sequence[int],
        kb: KnowledgeBase | None,
    ) -> Self:
        """From a mask for each structure. Only one mask is in memory at a time."""
        names = set(map(plain_name, kb.label_names if kb else ()))
        labelled = frozenset(each.value for each in structures if plain_name(each.name) in names)
        values = [each.value for each in structures]
        top = np.zeros(shape, np.min_scalar_type(max(values)))
        flat, hidden = top.reshape(-1), defaultdict(list)
        ranks: dict[int, tuple[bool, int]] = {}
        for value, mask in zip(values, masks, strict=True):
            cells = np.flatnonzero(mask)
            ranks[value] = value in labelled, -len(cells)
            under = flat[cells]
            flat[cells] = value
            for other in np.unique(under[under > 0]).tolist():
                shared = cells[under == other]
                lower, upper = (value, other) if ranks[value] < ranks[other] else (other, value)
                flat[shared] = upper
                hidden[lower].append(shared)
        joined = {value: np.concatenate(parts) for value, parts in hidden.items()}
        return cls(tuple(structures), top, joined, labelled)

    def note_overlaps(self, path: Path | None, kb: KnowledgeBase | None) -> None:
        """A voxel has one label, so a rule on overlaps could only pass unseen."""
        hiding = Counter({value: len(self.hidden.get(value, ())) for value in self.labelled})
        if kb is None or not hiding.total():
            return
        ((lower, _),) = hiding.most_common(1)
        upper = np.bincount(self.top.flat[self.hidden[lower]]).argmax()
        names = {each.value: each.name for each in self.structures}
        facts = f"labels overlap, most of all {names[int(upper)]} and {names[lower]}"
        for rule in kb.rules:
            if any(each.kind == "overlaps" for each in rule.shape.relations):
                problem = (
                    f"{facts}, but a voxel takes one, so '{rule.source.text}' cannot be judged"
                )
                raise InputError(problem, path)
        _log.warning(
            "%s: %s. In %s voxels the smaller counts, and the larger is judged without them.",
            path,
            facts,
            f"{hiding.total():,}",
        )

    def altered(self, after: NDArray[Any]) -> set[int]:
        """The values of the structures that gain or lose voxels, if the top becomes `after`."""
        changed = after != self.top
        hiding = (value for value in self.labelled & self.hidden.keys())
        uncovered = {value for value in hiding if changed.flat[self.hidden[value]].any()}
        return {*np.union1d(self.top[changed], after[changed]).tolist(), *uncovered} - {0}

    def mask_of(self, value: int, after: NDArray[Any]) -> Bools:
        """A structure's voxels, if the top becomes `after`. A changed voxel has only one label."""
        mask: Bools = after == value
        cells = self.hidden.get(value, np.zeros(0, np.intp))
        if value in self.labelled:
            cells = cells[after.flat[cells] == self.top.flat[cells]]
        mask.flat[cells] = True
        return mask


def numbered(names: Sequence[str], kb: KnowledgeBase | None) -> list[LegendEntry]:
    """Structures with no values of their own take their labels', or else ones that are free."""
    labels = kb.labels if kb else ()
    own = {plain_name(each.name): each.value for each in labels if each.value > 0}
    if kb and not set(map(plain_name, names)) & set(map(plain_name, kb.label_names)):
        raise InputError(
            f"none of its structures, such as '{names[0]}', is a label; give the labels their names"
        )
    taken = {*kb.used_values, *kb.ignore} if kb else set()
    spare = (value for value in count(1) if value not in taken)
    return [LegendEntry(name, own.pop(plain_name(name), 0) or next(spare)) for name in names]
