"""From a scene and a knowledge base to a network, with everything that it was made from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import progress
from csp_iu.errors import InputError
from csp_iu.evidence import Evidence, best_labels, gather, require_bands
from csp_iu.grounding import Model, ground
from csp_iu.grounding.anytime import Draft
from csp_iu.io.pixels.alignment import grid_of
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.owner import Owner, owner_of
from csp_iu.io.scores import Scores, read_scores
from csp_iu.judge import RuleContext

# A knowledge base, its path, or the name of a bundled one.
from csp_iu.language import KnowledgeBase, KnowledgeSource, check_features, load_knowledge
from csp_iu.language.features import check_spelling
from csp_iu.problem.pins import Pins, PinSources, pin_masks
from csp_iu.problem.scene import Scene, regions_within, segment_as
from csp_iu.scene import Raster, RegionGraph
from csp_iu.scene.region_features import withheld

# The price of a pixel side of border under pixel scores, where no smoothing is set. Higher ones
# begin to erase rare classes on maps, and poles in photos.
_PRICE_ON_MAPS = 1.0
_PRICE_IN_VOLUMES = 0.25  # A voxel has six faces, and sulci and vessels are one or two thick.
# A photo's price goes by its side in pixels, since a larger one shows the same things. Small ones
# have specks all the same, and the largest are more often mosaics, so the slope is not even.
_PHOTO_SIDES = (0, 100, 400, 1430)
_PHOTO_PRICES = (0.0, 0.75, 1.4, 5.0)


@dataclass(frozen=True, eq=False)
class Problem:
    """A scene's regions with their evidence and constraints, ready for any method."""

    scene: Scene
    owner: Owner  # of its interpretations
    evidence: Evidence
    costs: Floats  # (regions, labels): what the evidence charges
    model: Model
    pins: Pins | None = None
    draft: Draft | None = None  # from `fitting` or `mending`

    @property
    def name(self) -> str:
        return self.scene.name

    @property
    def context(self) -> RuleContext:
        return self.model.context

    @property
    def graph(self) -> RegionGraph:
        return self.context.graph

    @property
    def kb(self) -> KnowledgeBase:
        return self.context.kb

    @cached_property
    def plan(self) -> Ints:
        """Each region's most confident admitted label, which is what the evidence alone says."""
        evidence = self.evidence
        return np.asarray(np.where(evidence.admitted, evidence.confidence, -1).argmax(axis=1))

    @property
    def pinned(self) -> Bools:
        """For each region, whether it holds a pin."""
        is_pinned = np.zeros(len(self.graph), np.bool_)
        for statement in self.model.statements:
            if statement.source.kind == "pin":
                is_pinned[statement.unary[0].variables] = True
        return is_pinned

    @property
    def emptied(self) -> Ints:
        """The regions that admit no label."""
        return np.flatnonzero(~self.evidence.admitted.any(axis=1))


def prepare(
    scene: Scene | None,
    knowledge: KnowledgeSource,
    scores: PixelSource | None = None,
    pins: PinSources = None,
) -> Problem:
    """Segment, measure, gather evidence and ground the rules. Scores make the scene optional."""
    if scene is not None and not isinstance(scene, Scene):
        raise InputError(f"expected a Scene, not {type(scene).__name__}; try Scene.from_image")
    progress.info("measuring regions")
    kb = load_knowledge(knowledge)
    scene = (scene or Scene(files=())).understood_by(kb)
    owner = scene_owner("interpret", scene, [kb], scores, pins)
    given = None if scores is None else read_scores(scores, kb, scene.footprint)
    graph = _regions(scene, kb, given)
    pinned = Pins.read(pins, kb, scene.footprint or (given if given and given.of_pixels else None))
    if not scene.has_regions and (outlines := pinned.clashes(graph)) is not None:
        graph = regions_within(graph.region_map, outlines, graph.raster, graph.geometry)
    return prepare_regions(scene, owner, graph, kb, given, pinned)


def prepare_regions(
    scene: Scene,
    owner: Owner,
    graph: RegionGraph,
    kb: KnowledgeBase,
    scores: Scores | None = None,
    pins: Pins | None = None,
) -> Problem:
    """`prepare` for regions that are already cut."""
    if scores is None:
        require_bands(kb, graph)
    check_features(
        kb, graph.feature_names, looks=graph.raster is not None, withheld=withheld(graph)
    )
    check_spelling(kb, graph.feature_names)
    context = RuleContext(graph, kb, _default_border_price(graph, scores))
    given = scores.for_regions(graph.ids, listed=graph.shape is None) if scores else None
    return problem_of(scene, owner, context, gather(context.features, kb, given), pins)


def problem_of(
    scene: Scene, owner: Owner, context: RuleContext, evidence: Evidence, pins: Pins | None
) -> Problem:
    """Ground the rules and the pins on regions whose evidence is gathered."""
    graph, kb = context.graph, context.kb
    costs = evidence.costs(graph.area)
    model = ground(context, costs, evidence.admitted, pins.statements(graph, kb) if pins else ())
    return Problem(scene, owner, evidence, costs, model, pins)


def cut_along(problem: Problem, draft: Ints, scores: PixelSource | None) -> Problem:
    """The same scene, its regions cut along a mask. `scores` are those it was made from."""
    graph, kb = problem.graph, problem.kb
    finer = regions_within(graph.region_map, draft, graph.raster, graph.geometry)
    given = None if scores is None else read_scores(scores, kb, problem.scene.footprint)
    context = RuleContext(finer, kb, problem.context.default_border_price)
    values = None
    if given and given.of_pixels and not kb.settle_borders:  # Settling knows better than pixels.
        values = given.values
    elif problem.evidence.is_probability or (kb.evidence and kb.evidence.name == "classifier"):
        # Slivers are like nothing that a classifier has seen, so they inherit what it said.
        values = problem.evidence.confidence[finer.parents_in(graph)]
    evidence = gather(context.features, kb, values)
    return problem_of(problem.scene, problem.owner, context, evidence, problem.pins)


def scene_owner(
    command: str,
    scene: Scene | None,
    kbs: Iterable[KnowledgeBase],
    scores: PixelSource | None,
    pins: PinSources = None,
    truth: PixelSource | None = None,
) -> Owner:
    """Whose a result for this scene is. Where there is no image, the scores name it."""
    scene = scene or Scene(files=())
    own: list[object] = [scene if file is None else file for file in scene.files] or [None]
    has_image = scene.raster is not None or scene.graph is not None or scene.is_mask
    inputs = [*own, scores] if has_image or scores is None else [scores, *own]
    return owner_of(command, scene.name, kbs, *inputs, *pin_masks(pins), truth)


def _default_border_price(graph: RegionGraph, scores: Scores | None) -> float:
    """A light smoothing for scores of pixels, which are speckled, and none for other evidence."""
    if scores is None or not scores.of_pixels or graph.shape is None:
        return 0.0
    ndim = graph.geometry.ndim
    side = math.pow(math.prod(graph.shape), 1 / ndim)
    scored_side = min(math.pow(math.prod(scores.shape), 1 / ndim), side)
    if ndim > 2:
        price = _PRICE_IN_VOLUMES
    elif graph.geometry.georeference is None:
        price = float(np.interp(scored_side, _PHOTO_SIDES, _PHOTO_PRICES))
    else:
        price = _PRICE_ON_MAPS
    # The specks of coarse scores are enlarged with them.
    return price * side / scored_side


def _regions(scene: Scene, kb: KnowledgeBase, scores: Scores | None) -> RegionGraph:
    if scores is None or not scores.of_pixels:
        return scene.regions(kb)
    if scene.georeference is None and scores.georeference is not None and scene.shape is not None:
        scene = scene.placed(scores.georeference.resampled(scores.shape, scene.shape))
    if scene.has_regions:
        return scene.regions(kb)
    outlines = best_labels(scores.values, scene.shape or scores.shape)
    if scene.raster is not None:
        return scene.regions(kb, outlines)
    values = np.nan_to_num(scores.values) if outlines.min() < 0 else scores.values
    as_bands = Raster(
        values, None, tuple(kb.label_names), scores.georeference, placement=scores.placement
    )
    return regions_within(segment_as(kb, as_bands), outlines, None, grid_of(scores))
