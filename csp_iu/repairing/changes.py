"""What a repair changed, and for the sake of which rules."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.language import Rule
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene import RegionGraph

UNLABELLED = "unlabelled"
# A loss or a gain is worth a warning from this share of a label, and this many pixels.
_LARGE_SHARE, _MANY_PIXELS = 0.2, 200


@dataclass(frozen=True)
class Change:
    """A connected patch that went from one label to another. A pin's has no rules."""

    at: tuple[int, ...]  # the x and y of one of its pixels, and in a volume the z
    pixels: int
    before: str
    after: str
    rules: tuple[Rule, ...]

    @property
    def text(self) -> str:
        return f"{self.before} to {self.after}"

    @property
    def reason(self) -> str:
        texts = dict.fromkeys(rule.source.text for rule in self.rules)  # Parts share their text.
        return "; ".join(texts) or "a pin"


def changed_patches(given: JudgedMask, after: JudgedMask) -> RegionGraph:
    """A region for each change, in the order of `list_changes`. Its id packs its two labels."""
    base = len(given.kb.labels) + 1  # The last digit stands for no label.
    kinds = given.image * base + after.image % base
    return given.changed_in(after).where(kinds, -1).objects(given.context.graph, 4)


def list_changes(given: JudgedMask, after: JudgedMask) -> list[Change]:
    names, patches = [*given.kb.label_names, UNLABELLED], changed_patches(given, after)
    if not len(patches):
        return []
    cells = np.ravel_multi_index(tuple(patches.anchor.T), given.mask.shape)
    pinned = given.is_pinned(cells)
    blamed = _blamed(given, after, cells)
    points, areas = patches.geometry.points(patches.anchor), patches.area.tolist()
    changes = []
    for at, area, kind, pin, rules in zip(points, areas, patches.ids, pinned, blamed, strict=True):
        old, new = divmod(int(kind), len(names))
        changes.append(Change(at, area, names[old], names[new], () if pin else rules))
    return changes


def large_losses(given: JudgedMask, after: JudgedMask) -> dict[str, float]:
    """Where there is a background, the share of each label that lost much outside its groups."""
    if not given.background.any():
        return {}
    count, old, new = len(given.kb.labels), given.image, after.image
    pairs = ((old >= 0) & (new >= 0)).where(old * count + new, -1).counts(count**2)
    pairs = pairs.reshape(count, count)
    is_kept = given.kb.akin | np.eye(count, dtype=np.bool_) | given.background[:, None]
    lost, had = (pairs * ~is_kept).sum(axis=1), pairs.sum(axis=1)
    large = np.flatnonzero(lost >= np.maximum(_LARGE_SHARE * had, _MANY_PIXELS))
    return {given.kb.label_names[label]: lost[label] / had[label] for label in large}


def large_gains(given: JudgedMask, after: JudgedMask) -> dict[str, float]:
    """The share by which each label that `keep` holds has grown, where that is much."""
    if not given.kb.keep:
        return {}
    had, has = (each.image.counts(len(given.kb.labels)) for each in (given, after))
    is_large = (had > 0) & (has - had >= np.maximum(_LARGE_SHARE * had, _MANY_PIXELS))
    large = (label for label in given.kb.keep if is_large[label])
    return {given.kb.label_names[label]: has[label] / had[label] - 1 for label in large}


def _blamed(given: JudgedMask, after: JudgedMask, cells: Ints) -> list[tuple[Rule, ...]]:
    """The rules that the object at each cell broke.

    For an innocent one: those of the neighbours that gained it, of any neighbours, or all broken.
    """
    graph, (pairs, _) = given.context.graph, given.context.touching
    rules = sorted(given.involved, key=lambda rule: not rule.is_hard)
    objects, count = graph.runs.regions_at(cells), len(given.kb.labels)
    own = np.zeros((len(given.labels), len(rules)), np.bool_)
    beside, gainers = own.copy(), own[objects]
    is_kept = after.mask.ravel()[graph.first_pixels] == given.labels
    gains = pairs[:, 0] * (count + 1) + given.labels[pairs[:, 1]]
    gained = objects * (count + 1) + after.mask.ravel()[cells].astype(np.int64) % (count + 1)
    for column, rule in enumerate(rules):
        own[:, column] = given.involved[rule]
        is_by_offender = own[pairs[:, 1], column]
        beside[pairs[is_by_offender, 0], column] = True
        gainers[:, column] = np.isin(gained, gains[is_by_offender & is_kept[pairs[:, 1]]])
    chosen = own[objects]
    # A renumbered level may have broken nothing, and lie beside no offender.
    of_place = np.array([rule.shape.is_of_place for rule in rules], np.bool_)
    olds, news = given.labels[objects], after.mask.ravel()[cells]
    renamed = of_place & given.kb.akin[olds, news, None]
    for fallback in (renamed, gainers, beside[objects], np.ones_like(chosen)):
        chosen = np.where(chosen.any(axis=1, keepdims=True), chosen, fallback)
    return [tuple(compress(rules, row)) for row in chosen.tolist()]
