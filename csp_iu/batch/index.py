"""Keeping a folder's index true to the results in it.

The folder's register has a card for each result of `interpret`. Inputs that were refused have no
result, so their cards are kept in the summary of the index itself, with a digest of all it shows.
"""

import json
import os
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from csp_iu.batch.job import Job, Record
from csp_iu.io.runs.earlier import Move
from csp_iu.io.runs.owner import Owner
from csp_iu.io.runs.register import summaries
from csp_iu.io.runs.run import Run, running

INDEX_NAME = "index.html"

# Words of the template, which tell an index from a user's own page even without a register.
_MARK = b"Worst first: errors, infeasible scenes"
_BYTES_BEFORE_MARK = 65_536
_SHOWN_KEYS = ("input", "error", "status", "cost", "area", "regions")
_LINKED_ENDINGS = (".report.html", ".thumbnail.jpg")


def card(record: Record) -> Record:
    """As much of a record of `interpret` as the index shows."""
    names = [Path(file).name for file in record.get("files", ())]
    return {key: record[key] for key in _SHOWN_KEYS if key in record} | {
        "violation_count": len(record.get("violations", ())),
        "files": [name for name in names if name.endswith(_LINKED_ENDINGS)],
    }


def has_index(folder: Path) -> bool:
    path = folder / INDEX_NAME
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _MARK in file.read(_BYTES_BEFORE_MARK)


@dataclass
class Index:
    """The index of one folder, through one run. Unless it `is_wanted`, none is started."""

    folder: Path
    is_wanted: bool = False
    _cards: dict[str, Record] = field(default_factory=dict)  # this run's, by source

    @property
    def path(self) -> Path:
        return self.folder / INDEX_NAME

    def note(self, job: Job, record: Record) -> None:
        if (summary := job.summary(record)) and job.result_files[0].parent == self.folder:
            self._cards[summary["source"]] = summary

    def refresh(self, moves: list[Move]) -> None:
        """Write the index again if a result has changed or moved, and add to `moves`."""
        is_due = self.is_wanted and bool(self._cards)
        if not is_due and not has_index(self.folder):
            return
        last = next(iter(summaries(self.folder, "index")), None)
        if last is None and not self._cards and not moves:
            return
        refused = last["refused"] if last else []
        shown = last["shown"] if last and not is_due else None
        # Another run may change a result while the page is being written.
        while _digest(cards := self._current_cards(refused)) != shown:
            moves.extend(self._write(cards))
            shown = _digest(cards)

    def _current_cards(self, refused_before: list[Record]) -> list[Record]:
        refused = {
            each["source"]: each for each in refused_before if os.path.lexists(each["source"])
        }
        results = summaries(self.folder, "interpret")
        sources = {each["source"] for each in results}
        for source, each in self._cards.items():
            refused.pop(source, None)
            if "error" in each:
                refused[source] = each
            elif source not in sources:  # The register has been lost, or cannot be written.
                results.append(each)
        results = [self._with_live_links(each) for each in results if each["source"] not in refused]
        return sorted([*refused.values(), *results], key=lambda each: each["source"])

    def _with_live_links(self, card: Record) -> Record:
        return card | {"files": [name for name in card["files"] if (self.folder / name).exists()]}

    def _write(self, cards: list[Record]) -> list[Move]:
        """An index that was not asked for goes with the last report that it links to."""
        from csp_iu.report.index import index
        from csp_iu.report.pages import save_page

        refused = [each for each in cards if "error" in each]
        summary = {"refused": refused, "shown": _digest(cards)}
        with running(Run(Owner.of("index"), [self.path], summary=summary)) as run:
            if self.is_wanted or refused or any(each["files"] for each in cards):
                save_page(self.path, index(cards))
        return run.moves


def _digest(cards: list[Record]) -> str:
    return sha256(json.dumps(cards).encode()).hexdigest()
