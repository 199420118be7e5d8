"""What a repair changed, and for the sake of which rules."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.language import Rule
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene import RegionGraph


@dataclass(frozen=True)
class Change:
    """A connected patch that went from one label to another. A pin's has no rules."""

    at: tuple[int, int]  # the x and y of one of its pixels
    pixels: int
    before: str
    after: str
    rules: tuple[Rule, ...]


def list_changes(given: JudgedMask, repaired: Ints) -> list[Change]:
    names = given.kb.label_names
    kinds = given.mask.astype(np.int32) * len(names) + repaired
    patches = RegionGraph.from_segments(kinds, valid=repaired != given.mask)
    if not len(patches):
        return []
    rows, columns = patches.anchor.T
    objects = given.context.graph.region_map[rows, columns]
    pinned = np.isin(rows * repaired.shape[1] + columns, np.concatenate([[], *given.pins.values()]))
    blamed = _blamed(given, objects)
    return [
        Change(
            (x, y), area, names[kind // len(names)], names[kind % len(names)], () if pin else rules
        )
        for (y, x), area, kind, pin, rules in zip(
            patches.anchor.tolist(),
            patches.area.tolist(),
            patches.ids.tolist(),
            pinned,
            blamed,
            strict=True,
        )
    ]


def _blamed(given: JudgedMask, objects: Ints) -> list[tuple[Rule, ...]]:
    """The rules that each object broke; for an innocent one, its neighbours' or else all broken."""
    rules = sorted(given.involved, key=lambda rule: not rule.is_hard)
    pairs, _ = given.context.touching
    own = np.zeros((len(given.labels), len(rules)), np.bool_)
    beside = own.copy()
    for column, rule in enumerate(rules):
        own[:, column] = given.involved[rule]
        beside[pairs[own[pairs[:, 1], column], 0], column] = True
    chosen = own[objects]
    for fallback in (beside[objects], np.ones_like(chosen)):
        chosen = np.where(chosen.any(axis=1, keepdims=True), chosen, fallback)
    return [tuple(compress(rules, row)) for row in chosen.tolist()]
