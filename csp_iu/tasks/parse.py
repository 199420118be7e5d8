"""Which classes of a grammar accept a string."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike

from csp_iu import syntax
from csp_iu.errors import require_type
from csp_iu.io.grammars import load_grammar
from csp_iu.io.paths import source_path
from csp_iu.io.runs.owner import Owner
from csp_iu.tasks.results import Exit, Record, Result


@dataclass(frozen=True, eq=False)
class Parse(syntax.Parse, Result):
    """The classes that accept a string, likeliest first. It is false if there are none."""

    is_final = True
    stem = "text"

    @property
    def status(self) -> str:
        return "accepted" if self else "rejected"

    @property
    def exit_status(self) -> Exit:
        return Exit.of(self.status)

    def record(self) -> Record:
        derivations = {
            name: {
                "tree": each.tree.bracketed(),
                "log_probability": each.log_probability,
                "log_total": each.log_total,
                "odds": each.odds,
            }
            for name, each in self.derivations.items()
        }
        return {
            "status": self.status,
            "classes": self.classes,
            "derivations": derivations,
            "reached": self.reached,
            "problem": self.problem,
        }


def parse(grammar: syntax.Grammar | str | PathLike[str], text: str | Sequence[str]) -> Parse:
    """Parse text, or a sequence of terminals, under a grammar, its path or a bundled name."""
    require_type("grammar", grammar, syntax.Grammar | str | PathLike, "a path or a bundled name")
    require_type("text", text, Iterable, "text, or a list of terminals")
    text = text if isinstance(text, str) else list(map(str, text))
    found = syntax.parse(load_grammar(grammar), text)
    name = text if isinstance(text, str) else " ".join(found.symbols)
    owner = Owner.of("parse", [None], [source_path(grammar)], name=name)
    return Parse(**vars(found), owner=owner)
