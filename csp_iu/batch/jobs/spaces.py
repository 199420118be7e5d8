"""What the jobs on the labellings of a scene or model share."""

from dataclasses import dataclass
from pathlib import Path

from csp_iu.batch.job import Job
from csp_iu.batch.sources import SpaceSource


@dataclass(frozen=True)
class SpaceJob(Job):
    source: SpaceSource

    @property
    def name(self) -> str:
        return self.source.scene.name

    @property
    def data(self) -> list[Path]:
        return self.source.data

    @property
    def knowledge(self) -> list[Path]:
        return self.source.kb.files if self.source.kb else []
