"""How strongly a violation suggests that its mask is wrong: its surprise, times its extent.

The surprise is −ln of the rate at which other masks break the rule about as badly. That rate starts
from what the rule's weight says, and moves towards what the other masks of a run show.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping

# For each rule of a mask, the share of the mask that its largest offence takes, or 0.
Worst = Mapping[str, float]

# A weight is read as the log odds that a mask obeys. Hard rules get these, and no soft rule more.
_HARD_LOG_ODDS = 7.0
# What the knowledge base says counts for this many masks.
_PRIOR_MASKS = 5
# An offence of this share of another's size is about as bad.
_AS_BAD = 0.25
# A root, so that size alone cannot outweigh rarity. With a power, ranks hold at any scale.
_SIZE_POWER = 1 / 3
_DIGITS = 4


class Peers:
    """The masks of one run. Their order does not matter."""

    def __init__(self, masks: Iterable[Worst]) -> None:
        self._shares: dict[str, list[float]] = defaultdict(list)
        for worst in masks:
            for rule, share in worst.items():
                self._shares[rule].append(share)
        for shares in self._shares.values():
            shares.sort()

    def severity(self, rule: str, weight: float | None, share: float) -> float:
        """Of an offence that takes this share of one of the masks."""
        shares = self._shares[rule]
        others = len(shares) - 1
        as_bad = others - bisect_left(shares, _AS_BAD * share)
        log_odds = _HARD_LOG_ODDS if weight is None else min(weight, _HARD_LOG_ODDS)
        expected = _PRIOR_MASKS / (1 + math.exp(log_odds))
        surprise = -math.log((as_bad + expected) / (others + _PRIOR_MASKS))
        return _rounded(surprise * math.pow(share, _SIZE_POWER))


def share_of(size: float, area: int) -> float:
    """An offence at a corner has no size, but counts as a pixel. None exceeds its mask."""
    return min(max(size, 1) / max(area, 1), 1)


def mask_severity(violations: Iterable[tuple[str, float]]) -> float:
    """From each violation's rule and severity. Only a rule's worst counts: specks never add up."""
    worst: dict[str, float] = {}
    for rule, severity in violations:
        worst[rule] = max(severity, worst.get(rule, 0))
    return _rounded(math.fsum(worst.values()))


def _rounded(severity: float) -> float:
    return float(f"{severity:.{_DIGITS}g}")
