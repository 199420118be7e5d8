"""The index of a run over several inputs, with those that most need a look first."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from csp_iu.report.pages import render

_WORST_FIRST = ("error", "infeasible", "unknown", "feasible", "approximate", "optimal")


@dataclass(frozen=True)
class _Entry:
    record: Mapping[str, Any]

    @property
    def name(self) -> str:
        return Path(self.record["input"]).name

    @property
    def status(self) -> str:
        return str(self.record.get("status", "error"))

    @property
    def cost_per_pixel(self) -> float | None:
        cost = self.record.get("cost")
        return None if cost is None else float(cost / max(self.record["area"], 1))

    def link(self, ending: str) -> str | None:
        """Quoted, so that a name with `#`, `?` or a colon still names a file beside the index."""
        names = (Path(file).name for file in self.record.get("files", ()))
        return next((quote(os.fsencode(name)) for name in names if name.endswith(ending)), None)


def index(records: Iterable[Mapping[str, Any]]) -> str:
    """The page for the cards of `interpret`'s results. It belongs beside their files."""
    entries = sorted(
        map(_Entry, records),
        key=lambda entry: (_WORST_FIRST.index(entry.status), -(entry.cost_per_pixel or 0)),
    )
    return render("index.html", entries=entries, statuses=Counter(e.status for e in entries))
