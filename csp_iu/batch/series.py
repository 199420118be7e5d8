"""A series of maps, with its scores, as the input of one job."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from csp_iu.batch.inputs import Inputs
from csp_iu.io.folders import SCORE_SUFFIXES
from csp_iu.io.series.files import SeriesFiles
from csp_iu.language import KnowledgeBase


@dataclass(frozen=True, kw_only=True)
class SeriesInputs(Inputs):
    maps: SeriesFiles
    scores: SeriesFiles | None

    @classmethod
    def of(cls, paths: Sequence[Path], kb: KnowledgeBase, scores: Path | None = None) -> Self:
        maps = SeriesFiles.of(list(paths))
        found = None if scores is None else SeriesFiles.of(scores, SCORE_SUFFIXES)
        return cls(maps.name, maps.stem, kbs=[kb], maps=maps, scores=found)

    def arguments(self) -> dict[str, Any]:
        scores = {} if self.scores is None else {"scores": self.scores}
        return {"maps": self.maps, "kb": self.kbs[0], **scores}

    @property
    def _data(self) -> list[Path]:
        return list(filter(None, [*self.maps.paths, *(self.scores.paths if self.scores else ())]))
