"""Pictures of where a mask breaks rules, and of what a repair changed."""

from collections import defaultdict

import numpy as np
from PIL import Image, ImageDraw

from csp_iu.arrays import Bools, Ints
from csp_iu.judge import RuleContext, Violation
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.report.pictures import painted, resized, with_legend

_RULE_COLOURS = [(0, 0, 0), (220, 0, 60), (0, 70, 255), (160, 0, 200), (0, 130, 90), (200, 100, 0)]
_FADE = 0.7
_RADIUS = 7
_MOST_RINGS = 300


def violations_picture(
    context: RuleContext, labels: Ints, violations: list[Violation]
) -> Image.Image:
    """The offending regions in full colour on a faded mask, ringed in a colour for each rule."""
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
        # Too many rings would hide what they point at.
        for x, y in (each.at for each in found if each.at and len(found) <= _MOST_RINGS):
            centre = ((x + 0.5) * scale, (y + 0.5) * scale)
            draw.circle(centre, _RADIUS + 1, outline="white", width=4)
            draw.circle(centre, _RADIUS, outline=colour, width=2)
    return with_legend(picture, legend)


def changes_picture(before: Ints, after: Ints, labels: Ints, kb: KnowledgeBase) -> Image.Image:
    """The changed pixels in the colours of their new labels, on the faded repaired mask.

    `labels` are those of its objects.
    """
    present = [kb.labels[each] for each in np.unique(labels)]
    picture = _highlighted(after, after != before, kb)
    return with_legend(picture, [(label.color, label.name) for label in present])


def _highlighted(positions: Ints, marked: Bools, kb: KnowledgeBase) -> Image.Image:
    solid = painted(positions, kb, None)
    faded = Image.blend(solid, Image.new("RGB", solid.size, "white"), _FADE)
    return Image.composite(solid, faded, Image.fromarray(resized(marked * np.uint8(255))))
