"""Ways in which a scene can obey the rules and yet be nothing that their author meant."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from csp_iu.language import (
    Area,
    Implication,
    ObjectBound,
    Rule,
    Succession,
    Tally,
    Threshold,
    Total,
)

_FEW_PIXELS = 784  # 28 by 28, the smallest images in common use


class Room(NamedTuple):
    """What a scene has at least: labels to show, numbers of labels and of labelled pixels, and
    sides from which it is over one pixel long.
    """

    shown: tuple[int, ...] = ()
    labels: int = 1
    pixels: int = 1
    long_from: tuple[str, ...] = ()

    @property
    def is_about_labels(self) -> bool:
        return self.pixels == 1 and not self.long_from


NO_ROOM = Room()


def flaws(shown: tuple[int, ...], possible: int) -> dict[str, Room]:
    """Words for each kind of degenerate scene, the worst first, and the room that it lacks.

    The scenes show some of the `possible` labels. No words stand for there being no such scene.
    """
    return {
        **({"": Room(shown)} if len(shown) > 1 else {}),
        "of one pixel": Room(shown, pixels=2),
        "one pixel high": Room(shown, long_from=("top",)),
        "one pixel wide": Room(shown, long_from=("left",)),
        "of one label": Room(shown, labels=min(possible, 2)),
        f"of fewer than {_FEW_PIXELS} pixels": Room(shown, pixels=_FEW_PIXELS),
    }


def ample(shown: Sequence[int], possible: int) -> Room:
    """The room of a scene that has no flaw."""
    return Room(tuple(shown), min(possible, 2), _FEW_PIXELS, ("top", "left"))


def banned_labels(rules: Sequence[Rule]) -> set[int]:
    """The labels that a rule bans in so many words, as `at most 0 cloud` does."""
    return {
        label
        for rule in rules
        if _bans_outright(rule) and not rule.shape.is_filtered
        for label in rule.labels
    }


def _bans_outright(rule: Rule) -> bool:
    match rule.shape:
        case Total(limit=Tally(most=0)):
            return True
        case Total(limit=Threshold() as area):
            return not area.at_least and area.quantity.value == 0
        case ObjectBound(measure=Area(), threshold=area, inner=False) if rule.becomes is not None:
            return not area.at_least and area.quantity.value == 0
    return False


def companions(rules: Sequence[Rule]) -> Iterator[tuple[int, ...]]:
    """Pairs of labels that a rule expects to see in one scene, since it places one by the other."""
    for rule in (part for each in rules for part in each.parts):
        match rule.shape:
            case ObjectBound(measure=Succession(order=order)):
                yield from (tuple(sorted(a.indices + b.indices)) for a, b in pairwise(order))
            case shape if shape.relations and len(rule.labels) == 2:
                yield tuple(rule.labels)


def keeps_labels_apart(rule: Rule) -> bool:
    """Whether a rule may well be meant to keep two labels out of one scene."""
    return isinstance(rule.shape, Implication) or (bool(rule.tally) and len(rule.labels) > 1)
