"""A user's scores with their truth, ready to be interpreted under many knowledge bases."""

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.errors import InputError
from csp_iu.io.paths import source_path
from csp_iu.io.pixels.alignment import Footprint
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase
from csp_iu.learning.from_scores import ScoredExample
from csp_iu.problem import Scene, prepare
from csp_iu.problem.fitting import fitted, settled
from csp_iu.problem.pairs import Pair
from csp_iu.problem.preparing import problem_of
from csp_iu.problem.truth import example_of, read_truth, true_labels
from csp_iu.scene import RegionGraph
from csp_iu.tasks.interpret import label_problem

_SECONDS_A_SCENE = 20.0


def read_scored_example(
    scores: PixelSource, pair: Pair, kb: KnowledgeBase, *, has_image: bool, may_miss: bool
) -> ScoredExample:
    """Polygons or points that several examples share `may_miss` this one."""
    image, source, *segments = pair
    if isinstance(image, Scene):
        scene: Scene | None = image
    elif has_image or segments:
        scene = Scene.from_image(image if has_image else None, *segments)
    else:
        scene = None
    first = prepare(scene, kb, scores)
    graph, price = first.graph, first.context.default_border_price
    graph.geometry.require_plane("learning")
    if graph.shape is None:
        raise InputError("learning needs pixels, and this scene has only tables")
    grid = first.scene.footprint or Footprint(graph.shape, graph.geometry.georeference)
    truth = read_truth(source, kb, grid, may_miss=may_miss)
    name = str(source_path(scores) or "the scores")
    labels = true_labels(truth, grid, "the image" if has_image else name)
    example = example_of(name, graph, truth, labels, kb, first.scene.has_regions)

    def label(kb: KnowledgeBase) -> tuple[RegionGraph, Ints | None]:
        context, budget = RuleContext(graph, kb, price), Budget(_SECONDS_A_SCENE)
        problem = problem_of(first.scene, first.owner, context, first.evidence, None)
        result = label_problem(fitted(settled(problem, budget), scores, budget), budget)
        if result.interrupted:
            raise KeyboardInterrupt
        return result.problem.graph, result.labels

    return ScoredExample(example, first.evidence, label)
