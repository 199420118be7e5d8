"""A repair's changes as polygons."""

from collections.abc import Iterable, Sequence

from csp_iu.geometry import Grid
from csp_iu.io.vectors.writing import NewLayer
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.repairing import Change, JudgedMask
from csp_iu.repairing.changes import changed_patches
from csp_iu.scene import PixelSets
from csp_iu.tasks.layers.columns import area_columns, label_style, texts


def changes_layer(before: JudgedMask, after: JudgedMask, changes: Sequence[Change]) -> NewLayer:
    """`changes` are those that `list_changes` gives for these masks."""
    sets, grid = PixelSets.of(changed_patches(before, after).runs), before.context.graph.geometry
    return layer_of_changes(sets, grid, before.kb, changes)


def layer_of_changes(
    sets: PixelSets, grid: Grid, kb: KnowledgeBase, changes: Sequence[Change]
) -> NewLayer:
    """From the pixels of each change."""
    columns = {
        "from": texts(each.before for each in changes),
        "to": texts(each.after for each in changes),
        "rule": texts(each.reason for each in changes),
        "name": texts(_names(each.rules) for each in changes),
        **area_columns(sets, grid),
    }
    style = label_style("to", kb, columns["to"])
    return NewLayer.of_pixels("changes", sets, grid.georeference, columns, style)


def _names(rules: Iterable[Rule]) -> str | None:
    return "; ".join(dict.fromkeys(rule.name for rule in rules if rule.name)) or None
