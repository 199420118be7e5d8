"""Parse one string."""

from dataclasses import dataclass
from pathlib import Path

from csp_iu.batch.job import Exit, Job, Outcome
from csp_iu.tasks.parse import parse


@dataclass(frozen=True)
class ParseJob(Job):
    grammar: str
    text: str

    @property
    def name(self) -> str:
        return self.text

    @property
    def data(self) -> list[Path]:
        return []

    @property
    def result_files(self) -> list[Path]:
        return []

    def work(self) -> Outcome:
        found = parse(self.grammar, self.text)
        derivations = {
            name: {
                "tree": each.tree.bracketed(),
                "log_probability": each.log_probability,
                "log_total": each.log_total,
                "odds": each.odds,
            }
            for name, each in found.derivations.items()
        }
        record = {
            "status": "accepted" if found else "rejected",
            "classes": found.classes,
            "derivations": derivations,
            "reached": found.reached,
            "problem": found.problem,
        }
        return Outcome(record, Exit.ANSWER if found else Exit.NEGATIVE)
