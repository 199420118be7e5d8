"""Pictures of explanations: the regions of a conflict, and those that a change would move."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from csp_iu.arrays import Ints
from csp_iu.explanation import Conflict, Price
from csp_iu.judge import RuleContext
from csp_iu.language import Color
from csp_iu.report.drawing import FONT_SIZE, caption, font, stacked, with_legend
from csp_iu.report.pictures import coloured
from csp_iu.report.volumes.places import Finding, region_places
from csp_iu.report.volumes.sheets import sheet
from csp_iu.report.volumes.study import Labelling, Study, Swatch
from csp_iu.report.wording import member_text
from csp_iu.scene import RegionGraph

if TYPE_CHECKING:
    from csp_iu.tasks.explain import Explanation, Rival

_COLOURS: tuple[Color, ...] = (
    *((230, 25, 75), (255, 225, 25), (0, 200, 255), (240, 50, 230)),
    *((245, 130, 48), (60, 220, 75), (145, 30, 180), (0, 90, 255)),
)
_REST: Color = (255, 255, 255)

# Regions that are drawn alike: their positions, their colour and their entry in the legend.
Layer = tuple[Ints, Color, str]


def conflict_picture(conflict: Conflict) -> Image.Image | None:
    """The regions involved, over the image, above the statements. None if there are no pixels."""
    context, regions = conflict.context, conflict.regions
    if context.graph.shape is None:
        return None
    lines = ["These cannot all hold:", *(member_text(conflict, each) for each in conflict.members)]
    if len(regions) > len(_COLOURS):
        return _picture(context, _by_statement(conflict), [], lines)
    layers = [
        (np.array([region]), colour, _describe(conflict, region))
        for region, colour in zip(regions.tolist(), _COLOURS, strict=False)
    ]
    return _picture(context, layers, regions.tolist(), lines)


def explanation_picture(explanation: "Explanation") -> Image.Image | None:
    """What would change, or else the conflict. None if there is neither, or are no pixels."""
    rival = explanation.why_not or explanation.runner_up
    if conflict := explanation.conflict or (rival and rival.alternative.conflict):
        return conflict_picture(conflict)
    context = explanation.result.problem.context
    if context.graph.shape is None:
        return None
    if explanation.prices is not None:
        return _prices_picture(context, explanation.prices)
    return _changes_picture(explanation, rival) if rival else None


def _by_statement(conflict: Conflict) -> list[Layer]:
    """A layer for each veto and pin, the smallest on top, and one for the regions left over."""
    placed = [each for each in conflict.members if len(each.regions)]
    placed.sort(key=lambda each: len(each.regions))
    layers, rest = [], conflict.regions
    for (origin, regions), colour in zip(placed, _COLOURS[1:], strict=False):
        lead = "ruled out by " if origin.kind == "veto" else ""
        layers.append((regions, colour, lead + origin.source.text))
        rest = np.setdiff1d(rest, regions)
    return [*layers, (rest, _COLOURS[0], "where the rules clash")] if len(rest) else layers


def _describe(conflict: Conflict, region: int) -> str:
    names = conflict.context.kb.label_names
    here = [origin for origin, regions in conflict.members if region in regions]
    vetoed = [names[each.label] for each in here if each.label is not None]
    facts = ["label fixed"] if len(vetoed) < len(here) else []
    if vetoed:
        facts.append("no label fits" if len(vetoed) == len(names) else f"not {', '.join(vetoed)}")
    name = f"region {conflict.context.graph.ids[region]}"
    return f"{name}: {'; '.join(facts)}" if facts else name


def _changes_picture(explanation: "Explanation", rival: "Rival") -> Image.Image | None:
    context, region = explanation.result.problem.context, explanation.region
    before, after, changed = (
        explanation.result.labels,
        rival.result.labels,
        rival.alternative.changed,
    )
    if before is None or after is None or region is None:
        return None
    labels = context.kb.labels
    layers = []
    for new in np.unique(after[changed]).tolist():
        regions = changed[after[changed] == new]
        old = ", ".join(labels[each].name for each in np.unique(before[regions]))
        layers.append((regions, labels[new].color, f"{labels[new].name}, in place of {old}"))
    title = f"What changes if region {context.graph.ids[region]} is {labels[after[region]].name}"
    return _picture(context, layers, [region], [title])


def _prices_picture(context: RuleContext, prices: Sequence[Price]) -> Image.Image:
    movers = [each for each in prices if len(each.moved) and each.origin.rule]
    movers.sort(key=lambda each: -each.cost.least)
    layers = [
        (each.moved, colour, each.origin.source.text)
        for each, colour in zip(movers, _COLOURS, strict=False)
    ]
    title = "The regions that the dearest rules moved" if layers else "No rule moved a region"
    return _picture(context, layers, [], [title])


def _picture(
    context: RuleContext, layers: Sequence[Layer], named: Sequence[int], lines: Sequence[str]
) -> Image.Image:
    """Earlier layers lie on top, and the rest of the image is paled."""
    graph = context.graph
    layer_of = np.full(len(graph), len(layers), np.int16)
    for number, (regions, _, _) in reversed(list(enumerate(layers))):
        layer_of[regions] = number
    draw = _in_plane if graph.geometry.ndim == 2 else _in_volume
    picture = draw(graph, layers, layer_of, named)
    return stacked([picture, caption(lines, picture.width)])


def _in_plane(
    graph: RegionGraph, layers: Sequence[Layer], layer_of: Ints, named: Sequence[int]
) -> Image.Image:
    colours = [*(colour for _, colour, _ in layers), _REST]
    picture = coloured(graph.paint(layer_of, -1), colours, graph.raster)
    draw = ImageDraw.Draw(picture)
    for region in named:
        point = (graph.anchor[region] + 0.5)[::-1] * picture.width / graph.geometry.shape[1]
        x, y = np.clip(point, FONT_SIZE, np.array(picture.size) - FONT_SIZE).tolist()
        text = str(graph.ids[region])
        draw.text((x, y), text, "white", font(), "mm", stroke_width=2, stroke_fill="black")
    return with_legend(picture, [(colour, text) for _, colour, text in layers])


def _in_volume(
    graph: RegionGraph, layers: Sequence[Layer], layer_of: Ints, named: Sequence[int]
) -> Image.Image:
    """Close-ups of the named regions, and then of the largest in each layer. The rest is clear."""

    def finding(kind: str, title: str, regions: Ints) -> Finding:
        names = [f"region {each}" for each in graph.ids[regions]]
        return Finding(kind, title, region_places(graph, regions, names))

    findings = [finding("hard", "", np.array([region])) for region in named]
    findings += [finding("soft", text, regions) for regions, _, text in layers]
    swatches = [Swatch(text, colour) for _, colour, text in layers]
    labelling = Labelling(
        "", graph, np.where(layer_of < len(layers), layer_of, -1).astype(np.int64)
    )
    return sheet(Study(swatches, [labelling], findings, has_background=False))
