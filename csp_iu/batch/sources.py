"""The files that make up each scene of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from csp_iu.batch.names import without_results
from csp_iu.errors import InputError
from csp_iu.io.folders import (
    MASK_SUFFIXES,
    SCORE_SUFFIXES,
    SEGMENT_SUFFIXES,
    find_inputs,
    note_passed_over,
    output_stems,
    pair_by_stem,
)
from csp_iu.io.models import is_model_file, read_network
from csp_iu.io.scene_files import is_scene_file
from csp_iu.language import KnowledgeBase, load_knowledge
from csp_iu.tasks.labelings import Space
from csp_iu.tasks.pins import PinSource, Point
from csp_iu.tasks.problem import Problem, prepare
from csp_iu.tasks.scene import Scene


@dataclass(frozen=True)
class SceneSource:
    """Where one scene, its scores and its pins come from, and the stem of its outputs."""

    name: str
    stem: str
    image: Path | None = None  # or a scene file
    bands: Mapping[str, Path] = field(default_factory=dict)
    grid: tuple[int, int] | None = None
    segments: Path | None = None
    scores: Path | None = None
    pin_mask: Path | None = None
    points: Mapping[Point, str] = field(default_factory=dict)
    truth: Path | None = None

    @property
    def data(self) -> list[Path]:
        paths = (self.image, self.segments, self.scores, self.pin_mask, *self.bands.values())
        return [path for path in paths if path is not None]

    @property
    def pins(self) -> tuple[PinSource, ...]:
        return tuple(each for each in (self.points, self.pin_mask) if each)

    def scene(self) -> Scene:
        if self.grid is not None:
            return Scene.grid(*self.grid)
        if self.bands and self.image is None:
            return Scene.from_bands(self.bands, self.segments)
        if self.image is not None and is_model_file(self.image):
            raise InputError("this is a model file; use solve, enumerate or count", self.image)
        if self.image is not None and is_scene_file(self.image):
            if self.segments is not None or self.bands:
                problem = "a scene file has its own regions; leave out --segments and --band"
                raise InputError(problem, self.image)
            return Scene.from_file(self.image)
        return Scene.from_image(self.image, self.segments, layers=self.bands)

    def problem(self, kb: KnowledgeBase) -> Problem:
        return prepare(self.scene(), kb, self.scores, self.pins)


@dataclass(frozen=True)
class SpaceSource:
    """Where a set of labellings comes from: a scene with a knowledge base, or a model file."""

    scene: SceneSource
    kb: KnowledgeBase | None = None
    evidence: Path | None = None
    max_cost: float | None = None

    @property
    def data(self) -> list[Path]:
        return [*self.scene.data, *filter(None, [self.evidence])]

    def space(self) -> Space:
        if self.kb is not None:
            return Space.of_problem(self.scene.problem(self.kb), self.max_cost)
        assert self.scene.image is not None
        return Space.of_network(read_network(self.scene.image, self.evidence), self.max_cost)


def space_sources(
    scenes: Sequence[SceneSource],
    knowledge: str | None,
    evidence: Path | None = None,
    max_cost: float | None = None,
) -> list[SpaceSource]:
    """Give scenes their knowledge base and model files their evidence. Refuse what goes unused."""
    are_models = [each.image is not None and is_model_file(each.image) for each in scenes]
    if knowledge is None and not all(are_models):
        raise InputError("a scene needs a knowledge base; give -k KB")
    if knowledge is not None and all(are_models):
        raise InputError("a model file holds its own constraints; leave out -k")
    if evidence is not None and not any(are_models):
        raise InputError("--evidence is for model files; fix labels in a scene with --pin")
    kb = None if knowledge is None else load_knowledge(knowledge)
    sources = []
    for scene, is_model in zip(scenes, are_models, strict=True):
        if not is_model:
            sources.append(SpaceSource(scene, kb, None, max_cost))
        elif scene.segments or scene.scores or scene.pins or scene.bands:
            problem = "a model file takes no bands, segments, scores or pins; use --evidence"
            raise InputError(problem, scene.image)
        else:
            sources.append(SpaceSource(scene, None, evidence, max_cost))
    return sources


def scene_sources(
    images: Sequence[Path] = (),
    *,
    bands: Mapping[str, Path] | None = None,
    grid: tuple[int, int] | None = None,
    segments: Path | None = None,
    scores: Path | None = None,
    pin_mask: Path | None = None,
    truth: Path | None = None,
    points: Mapping[Point, str] | None = None,
    output_folder: Path | None = None,
) -> list[SceneSource]:
    """A source for each image, with its partners by stem. Without images, scores lead.

    What earlier runs wrote to `output_folder` for these inputs is no input itself.
    """
    if grid and (images or bands):
        raise InputError("a grid has no pixels; leave out images and --band")
    if grid and segments:
        raise InputError("a grid has its own regions; leave out --segments")
    if images:
        leads = without_results(find_inputs(images), images, output_folder)
        if bands and len(leads) > 1:
            raise InputError(f"--band adds a layer to one image, but there are {len(leads)}")
    elif bands:
        leads = find_inputs(bands.values())[:1]
    elif grid:
        leads = [Path(f"grid-{grid[0]}x{grid[1]}")]
    elif scores:
        leads = without_results(find_inputs([scores], SCORE_SUFFIXES), [scores], output_folder)
    elif segments:
        leads = without_results(find_inputs([segments]), [segments], output_folder)
    else:
        raise InputError("nothing to work on; give an image, --band, --grid or --scores")

    def paired(partners: Path | None, suffixes: Sequence[str]) -> Sequence[Path | None]:
        if partners is None:
            return [None] * len(leads)
        if not (images or bands or grid) and partners == (scores or segments):
            return leads
        return pair_by_stem(leads, partners, suffixes)

    partners = (
        paired(segments, SEGMENT_SUFFIXES),
        paired(scores, SCORE_SUFFIXES),
        paired(pin_mask, MASK_SUFFIXES),
        paired(truth, MASK_SUFFIXES),
    )
    used = chain(leads, (bands or {}).values(), *partners)
    note_passed_over([*images, segments, scores, pin_mask, truth], used)
    columns = zip(leads, output_stems(leads), *partners, strict=True)
    shared = SceneSource("", "", bands=bands or {}, grid=grid, points=points or {})
    return [
        replace(
            shared,
            name=str(lead),
            stem=stem,
            image=lead if images else None,
            segments=own_segments,
            scores=own_scores,
            pin_mask=own_pins,
            truth=own_truth,
        )
        for lead, stem, own_segments, own_scores, own_pins, own_truth in columns
    ]
