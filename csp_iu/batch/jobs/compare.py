"""Compare methods on one scene, and draw them."""

from dataclasses import dataclass
from pathlib import Path

from csp_iu.batch.job import Exit, Job, Outcome
from csp_iu.batch.sources import SceneSource
from csp_iu.budget import progress
from csp_iu.language import KnowledgeBase
from csp_iu.report.comparison import side_by_side
from csp_iu.report.pictures import save_picture
from csp_iu.tasks.compare import compare


@dataclass(frozen=True)
class CompareJob(Job):
    source: SceneSource
    kb: KnowledgeBase
    folder: Path
    time_limit: float
    methods: tuple[str, ...]
    truth: Path | None = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def data(self) -> list[Path]:
        return [*self.source.data, *filter(None, [self.truth])]

    @property
    def knowledge(self) -> list[Path]:
        return self.kb.files

    @property
    def result_files(self) -> list[Path]:
        return [self.folder / f"{self.source.stem}.compare.png"]

    def work(self) -> Outcome:
        progress.info("measuring regions")
        comparison = compare(
            self.source.scene(),
            self.kb,
            self.source.scores,
            truth=self.truth,
            methods=self.methods,
            time_limit=self.time_limit,
        )
        progress.info("drawing")
        (path,) = self.outputs
        if (picture := side_by_side(comparison)) is not None:
            save_picture(path, picture)
        results = comparison.results.values()
        record = {
            "regions": len(comparison.problem.graph),
            "interrupted": comparison.interrupted,
            "methods": [row._asdict() for row in comparison.rows.values()],
            "files": [] if picture is None else [str(path)],
        }
        return Outcome(record, max(Exit.of(each.status, each.interrupted) for each in results))
