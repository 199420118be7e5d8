"""What a folder's index says of the masks that were checked: their severities, and rules' rates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from csp_iu.auditing.severity import Peers, mask_severity

if TYPE_CHECKING:
    from csp_iu.report.index import Card


class Breach(TypedDict):
    """How a mask breaks one rule, and its worst place. It is kept as JSON."""

    rule: str
    name: str | None
    weight: float | None
    places: int
    share: float
    detail: str
    at: list[int] | None
    box: list[int] | None
    view: list[int] | None  # the part of a flat mask to show


@dataclass(frozen=True)
class RuleRow:
    """`cards` are of the masks that break the rule, the worst first."""

    breach: Breach  # the worst
    cards: list["Card"]
    rate: float
    places: int


class Audit:
    """Severities are worked out from the cards, so they are those of the masks that are shown."""

    def __init__(self, cards: Sequence["Card"]) -> None:
        self.cards = [card for card in cards if card.command == "check" and card.error is None]
        self._peers = Peers(card.worst for card in self.cards)

    def severity(self, card: "Card") -> float:
        return mask_severity((each["rule"], self._severity(each)) for each in card.breaches)

    def breaches(self, card: "Card") -> list[Breach]:
        """The worst first."""
        return sorted(card.breaches, key=self._severity, reverse=True)

    def broken_rules(self) -> list[RuleRow]:
        """Hard rules first, since they fail the audit, and then the most often broken."""
        by_rule = defaultdict(list)
        for card in self.cards:
            for breach in card.breaches:
                by_rule[breach["rule"]].append((breach, card))
        rows = []
        for rule, found in by_rule.items():
            found.sort(key=lambda pair: -pair[0]["share"])
            rate = len(found) / sum(rule in card.worst for card in self.cards)
            places = sum(breach["places"] for breach, _ in found)
            rows.append(RuleRow(found[0][0], [card for _, card in found], rate, places))
        return sorted(rows, key=lambda row: (row.breach["weight"] is not None, -row.rate))

    def obeyed_rules(self) -> list[str]:
        broken = {breach["rule"] for card in self.cards for breach in card.breaches}
        every = dict.fromkeys(rule for card in self.cards for rule in card.worst)
        return [rule for rule in every if rule not in broken]

    def _severity(self, breach: Breach) -> float:
        return self._peers.severity(breach["rule"], breach["weight"], breach["share"])
