"""What a repair changed, and for the sake of which rules."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.language import Rule
from csp_iu.repairing.judged_mask import JudgedMask

UNLABELLED = "unlabelled"


@dataclass(frozen=True)
class Change:
    """A connected patch that went from one label to another. A pin's has no rules."""

    at: tuple[int, ...]  # the x and y of one of its pixels, and in a volume the z
    pixels: int
    before: str
    after: str
    rules: tuple[Rule, ...]

    @property
    def reason(self) -> str:
        texts = dict.fromkeys(rule.source.text for rule in self.rules)  # Parts share their text.
        return "; ".join(texts) or "a pin"


def list_changes(given: JudgedMask, after: JudgedMask) -> list[Change]:
    names, graph = [*given.kb.label_names, UNLABELLED], given.context.graph  # The last is -1 too.
    kinds = given.image * len(names) + after.image % len(names)
    patches = given.changed_in(after).where(kinds, -1).objects(graph, 4)
    if not len(patches):
        return []
    cells = np.ravel_multi_index(tuple(patches.anchor.T), given.mask.shape)
    pinned = np.isin(cells, np.concatenate([[], *given.pins.values()]))
    blamed = _blamed(given, graph.runs.regions_at(cells))
    points, areas = patches.geometry.points(patches.anchor), patches.area.tolist()
    changes = []
    for at, area, kind, pin, rules in zip(points, areas, patches.ids, pinned, blamed, strict=True):
        old, new = divmod(int(kind), len(names))
        changes.append(Change(at, area, names[old], names[new], () if pin else rules))
    return changes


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
