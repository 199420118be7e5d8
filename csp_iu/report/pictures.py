"""Pictures of one labelling: over its image, with its violations, or with its changes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import Grid
from csp_iu.io.output import atomic_write
from csp_iu.judge import RuleContext, Violation
from csp_iu.language import Color, KnowledgeBase, Rule
from csp_iu.report.drawing import THUMBNAIL_SIDE, rims, with_legend
from csp_iu.report.volumes import interpretation_study, sheet, slice_thumbnail
from csp_iu.scene import Raster, RegionGraph
from csp_iu.scene.pixel_sets import SIDES

if TYPE_CHECKING:
    from csp_iu.tasks.interpretation import Interpretation

_SMALLEST_SIDE, _LARGEST_SIDE = 600, 1600
_OPACITY = 0.5
_RULE_COLOURS = [(0, 0, 0), (220, 0, 60), (0, 70, 255), (160, 0, 200), (0, 130, 90), (200, 100, 0)]
_FADE = 0.7
_RADIUS = 7
_MOST_RINGS = 300
_OUTLINE_WIDTH = 2
_PALETTE_SIZE = 256


def reduction(shape: Sequence[int]) -> int:
    """The step between the pixels that a picture keeps."""
    return math.ceil(max(shape[:2]) / _LARGEST_SIDE)


def resized(pixels: Ints) -> Ints:
    """Enlarged or reduced by a whole factor, to a size that suits a screen."""
    if (step := reduction(pixels.shape)) > 1:
        return pixels[::step, ::step]
    factor = math.ceil(_SMALLEST_SIDE / max(pixels.shape[:2]))
    return pixels.repeat(factor, axis=0).repeat(factor, axis=1)


def painted(positions: Ints, kb: KnowledgeBase, raster: Raster | None) -> Image.Image:
    """`coloured` for label positions."""
    return coloured(positions, [label.color for label in kb.labels], raster)


def coloured(positions: Ints, colours: Sequence[Color], raster: Raster | None) -> Image.Image:
    """Positions (H, W) among colours, or -1: over the image if any, with their outlines solid."""
    Grid.of(positions.shape).require_plane("a picture")
    positions = resized(positions)
    labels = solid(positions, colours).convert("RGB")
    if raster is None:
        return labels
    outline = rims(positions)
    opacity = np.where(outline, np.uint8(255), np.uint8(255 * _OPACITY)) * (positions >= 0)
    photo = Image.fromarray(resized(raster.display(reduction(raster.shape))))
    return Image.composite(labels, photo, Image.fromarray(opacity))


def overlay(result: "Interpretation") -> Image.Image | None:
    """None where there is no labelling or there are no pixels."""
    if result.labels is not None and result.problem.graph.geometry.is_volume:
        return sheet(interpretation_study(result))
    if result.position_map is None:
        return None
    kb, shares = result.problem.kb, result.shares
    present = sorted(
        (each for each in kb.labels if shares[each.name]), key=lambda each: -shares[each.name]
    )
    entries = [(label.color, f"{label.name}  {shares[label.name]:.1%}") for label in present]
    return with_legend(painted(result.position_map, kb, result.problem.graph.raster), entries)


def thumbnail(result: "Interpretation") -> Image.Image | None:
    """The labelling over its image, or else the image alone. None where there is neither."""
    graph = result.problem.graph
    if graph.shape is not None and graph.geometry.is_volume:
        return slice_thumbnail(interpretation_study(result))
    if graph.raster is None and result.position_map is None:
        return None
    return blended(result.position_map, result.problem.context)


def blended(
    positions: Ints | None, context: RuleContext, side: int = THUMBNAIL_SIDE
) -> Image.Image:
    """Label positions and the scene's image, or whichever there is, with this longer side."""
    step = max(max(context.graph.geometry.shape) // side, 1)
    raster, layers = context.graph.raster, []
    if raster is not None:
        layers.append(Image.fromarray(raster.display(step)))
    if positions is not None:
        colours = [label.color for label in context.kb.labels]
        layers.append(solid(positions[::step, ::step], colours).convert("RGB"))
    picture = Image.blend(layers[0], layers[-1], _OPACITY)
    width, height = (math.ceil(each * side / max(picture.size)) for each in picture.size)
    return picture.resize((width, height), Image.Resampling.BOX)


def solid(positions: Ints, colours: Sequence[Color]) -> Image.Image:
    """Black at -1. It has a palette if one can hold the colours, since that is quicker to save."""
    palette = np.array([*colours, (0, 0, 0)], np.uint8)
    if len(palette) > _PALETTE_SIZE:
        return Image.fromarray(palette.take(positions, axis=0))
    picture = Image.fromarray(np.arange(len(palette), dtype=np.uint8).take(positions))
    picture.putpalette(palette.tobytes())
    return picture


def save_picture(path: Path, picture: Image.Image) -> Path:
    with atomic_write(path) as partial:
        picture.save(partial, compress_level=1)
    return path


def violations_picture(
    context: RuleContext, labels: Ints, violations: Sequence[Violation]
) -> Image.Image:
    """The offending regions in full colour on a faded mask, ringed in a colour for each rule.

    Shapes and instances that take part are outlined too, since they may hide or abut each other.
    """
    graph, kb = context.graph, context.kb
    offending = np.zeros(len(graph), np.bool_)
    by_rule: dict[Rule, list[Violation]] = defaultdict(list)
    for violation in violations:
        offending[violation.regions] = True
        by_rule[violation.rule].append(violation)
    positions = graph.paint(labels, -1)
    picture = _highlighted(positions, graph.paint(offending, False), kb)
    scale, draw = picture.width / positions.shape[1], ImageDraw.Draw(picture)
    legend = [(kb.labels[each].color, kb.labels[each].name) for each in np.unique(labels)]
    for number, (rule, found) in enumerate(by_rule.items()):
        colour = _RULE_COLOURS[number % len(_RULE_COLOURS)]
        legend.append((colour, f"{len(found):,}x {rule.name or rule.source.text}"))
        if graph.instances is not None:
            regions = np.unique(np.concatenate([each.participants for each in found]))
            outlined = regions[graph.instances.of_region[regions] >= 0]
            picture.paste(colour, mask=Image.fromarray(_outlines(graph, outlined)))
        # Too many rings would hide what they point at.
        for x, y in (each.at for each in found if each.at and len(found) <= _MOST_RINGS):
            centre = ((x + 0.5) * scale, (y + 0.5) * scale)
            draw.circle(centre, _RADIUS + 1, outline="white", width=4)
            draw.circle(centre, _RADIUS, outline=colour, width=2)
    return with_legend(picture, legend)


def _outlines(graph: RegionGraph, regions: Ints) -> Bools:
    """At the size of a picture: the pixels just within the outline of any of these regions."""
    number = np.full(len(graph), -1)
    number[regions] = np.arange(len(regions))
    height, width = resized(graph.region_map).shape
    outlines = np.zeros((height, width), np.bool_)
    for layer in graph.merged(number, len(regions)).layers:
        positions = resized(layer.graph.region_map)
        padded = np.pad(positions, _OUTLINE_WIDTH, constant_values=-1)
        for top, left in _OUTLINE_WIDTH * (1 + np.array(SIDES)):
            beyond = padded[top : top + height, left : left + width]
            outlines |= (positions >= 0) & (positions != beyond)
    return outlines


def changes_picture(changed: Bools, after: Ints, labels: Ints, kb: KnowledgeBase) -> Image.Image:
    """The changed pixels in the colours of their new labels, on the faded repaired mask.

    `labels` are those of its objects.
    """
    present = [kb.labels[each] for each in np.unique(labels)]
    picture = _highlighted(after, changed, kb)
    return with_legend(picture, [(label.color, label.name) for label in present])


def _highlighted(positions: Ints, marked: Bools, kb: KnowledgeBase) -> Image.Image:
    full = np.array([*(label.color for label in kb.labels), (0, 0, 0)])
    faded = full + _FADE * (255 - full)
    colours = [*map(tuple, faded.astype(int)), *map(tuple, full)]
    step = reduction(positions.shape)
    shades = positions[::step, ::step].astype(np.int32) % len(full)
    shades += len(full) * marked[::step, ::step]
    shown = resized(shades.astype(np.min_scalar_type(len(colours))))
    return solid(shown, colours).convert("RGB")
