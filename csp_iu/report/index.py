"""A folder's index page, kept true to the results in the folder.

The folder's register has a card for each result of `interpret`, `check` and `repair`. Some inputs
leave no file, such as refused ones and masks that break no rule. Their cards are kept in the
summary of the index itself, with a digest of all it shows.
"""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from csp_iu.auditing.names import short_names
from csp_iu.auditing.severity import Worst
from csp_iu.io.paths import holding_file
from csp_iu.io.runs.earlier import Move
from csp_iu.io.runs.names import INDEX, PAGES, THUMBNAILS
from csp_iu.io.runs.owner import Owner
from csp_iu.io.runs.register import summaries
from csp_iu.io.runs.run import Run, running
from csp_iu.report.audit import Audit, Breach
from csp_iu.report.wording import verdict_text

# Words of the template, which tell an index from a user's own page even without a register.
_MARK = b"Worst first: errors, infeasible scenes"
_BYTES_BEFORE_MARK = 65_536
_WORST_FIRST = (
    *("error", "infeasible", "invalid", "unknown"),
    *("feasible", "approximate", "optimal", "accepted", "valid"),
)
_COMMANDS = ("interpret", "check", "repair")
_MOST_MASKS_PICTURED = 120  # Others are listed, so that the page opens quickly.


@dataclass(frozen=True)
class Card:
    """What the index shows of one input. `files` are the names of those that it links to."""

    input: str
    source: str
    status: str = "error"
    error: str | None = None
    cost: float | None = None
    area: int = 0
    regions: int = 0
    violation_count: int = 0
    files: Sequence[str] = field(default_factory=list)
    command: str = "interpret"
    changed: int | None = None  # the pixels or voxels that a repair changed
    shape: Sequence[int] | None = None  # of a flat mask
    legend: Mapping[str, str] = field(default_factory=dict)  # the colour of each label in a mask
    # Of a check:
    worst: Worst = field(default_factory=dict)
    breaches: Sequence[Breach] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.command

    def urgency(self, severity: float) -> tuple[float, ...]:
        """Least for the card that most needs a look. A soft violation may outrank a hard one."""
        figures = (severity, self.cost_per_pixel or 0, self.changed or 0, self.violation_count)
        status = "invalid" if self.breaches else self.status
        return _WORST_FIRST.index(status), *(-each for each in figures)

    @property
    def verdict(self) -> str:
        return verdict_text(self.status, self.violation_count)

    @property
    def has_labelling(self) -> bool:
        """Whether there is one, of which violations could be counted."""
        return self.status not in ("error", "infeasible", "unknown")

    @property
    def cost_per_pixel(self) -> float | None:
        return None if self.cost is None else self.cost / max(self.area, 1)

    @property
    def report_link(self) -> str | None:
        return self._link(PAGES)

    @property
    def thumbnail_link(self) -> str | None:
        return self._link(THUMBNAILS)

    def _link(self, endings: tuple[str, ...]) -> str | None:
        """Quoted, so that a name with `#`, `?` or a colon still names a file beside the index."""
        names = (name for name in self.files if name.endswith(endings))
        return next((quote(os.fsencode(name)) for name in names), None)


def linked_names(files: Iterable[Path]) -> list[str]:
    return [path.name for path in files if path.name.endswith((*PAGES, *THUMBNAILS))]


def index_page(cards: Sequence[Card]) -> str:
    """The inputs that most need a look come first."""
    from csp_iu.report.pages import render

    audit = Audit(cards)
    entries = sorted(cards, key=lambda card: card.urgency(audit.severity(card)))
    pictured, listed, room = [], [], _MOST_MASKS_PICTURED
    for card in entries:
        is_mask = card.command != "interpret"
        if is_mask and (not room or (card.has_labelling and not card.files)):
            listed.append(card)
        else:
            pictured.append(card)
            room -= is_mask
    listed.sort(key=lambda card: card.status != "invalid")
    return render(
        "index.html",
        audit=audit,
        pictured=pictured,
        listed=listed,
        names=short_names(card.input for card in cards),
        statuses=Counter(card.verdict for card in entries),
        legend={name: colour for card in cards for name, colour in card.legend.items()},
    )


def has_index(folder: Path) -> bool:
    path = folder / INDEX
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _MARK in file.read(_BYTES_BEFORE_MARK)


@dataclass
class Index:
    """The index of one folder, through one run. Unless it `is_wanted`, none is started."""

    folder: Path
    is_wanted: bool = False
    _cards: dict[tuple[str, str], Card] = field(default_factory=dict)  # this run's

    def note(self, card: Card) -> None:
        self._cards[card.key] = card

    def refresh(self, moves: list[Move]) -> None:
        """Write the index again if a result has changed or moved, and add to `moves`."""
        is_due = self.is_wanted and bool(self._cards)
        if not is_due and not has_index(self.folder):
            return
        last = next(iter(summaries(self.folder, "index")), None)
        if last is None and not self._cards and not moves:
            return
        fileless = [Card(**each) for each in last.get("fileless", ())] if last else []
        shown = last["shown"] if last and not is_due else None
        # Another run may change a result while the page is being written.
        while _digest(cards := self._current_cards(fileless)) != shown:
            moves.extend(self._write(cards))
            shown = _digest(cards)

    def _current_cards(self, fileless_before: list[Card]) -> list[Card]:
        fileless = {each.key: each for each in fileless_before if _still_exists(each)}
        # An input that has had two stems is shown by its later result.
        entered = (Card(**each) for name in _COMMANDS for each in summaries(self.folder, name))
        results = {each.key: each for each in entered if not _is_deleted_mask(each)}
        for key, each in self._cards.items():
            fileless.pop(key, None)
            if _is_fileless(each):
                fileless[key] = each
            else:  # The register may have been lost, or be read-only.
                results.setdefault(key, each)
        shown = [self._with_live_links(results[key]) for key in results.keys() - fileless.keys()]
        return sorted([*fileless.values(), *shown], key=lambda each: each.key)

    def _with_live_links(self, card: Card) -> Card:
        return replace(card, files=[name for name in card.files if (self.folder / name).exists()])

    def _write(self, cards: list[Card]) -> list[Move]:
        """An index that was not asked for goes with the last report that it links to."""
        from csp_iu.report.pages import save_page

        path, refused = self.folder / INDEX, any(each.error is not None for each in cards)
        fileless = [vars(each) for each in cards if _is_fileless(each)]
        summary = {"fileless": fileless, "shown": _digest(cards)}
        with running(Run(Owner.of("index"), [path], summary=summary)) as run:
            if self.is_wanted or refused or any(each.files for each in cards):
                save_page(path, index_page(cards))
        return run.moves


def _is_fileless(card: Card) -> bool:
    is_clean = card.command == "check" and not card.violation_count
    is_unmended = card.command == "repair" and not card.has_labelling
    return card.error is not None or ((is_clean or is_unmended) and not card.files)


def _still_exists(card: Card) -> bool:
    return os.path.lexists(holding_file(Path(card.source)))


def _is_deleted_mask(card: Card) -> bool:
    """Deleting a wrong mask settles it. If its folder is gone too, it may just have moved."""
    folder = Path(card.source).parent
    is_on_file = card.command == "check" and folder.is_absolute()
    return is_on_file and not _still_exists(card) and os.path.lexists(folder)


def _digest(cards: list[Card]) -> str:
    return sha256(ascii(cards).encode()).hexdigest()
