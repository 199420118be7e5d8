"""What a map of labels says of its classes: a name and a colour for each value."""

from dataclasses import replace

import numpy as np

from csp_iu.io.legends import Legend
from csp_iu.io.pixels.stored import Stored, colour_codes, distinct_values, full_palette
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.language.label_tables import LegendEntry


def with_classes(stored: Stored, legend: Legend, kb: KnowledgeBase) -> Stored:
    """A map with its labels' names and colours, wherever it has none of its own.

    Instance ids are no classes, and a legend without them would hide their pixels.
    """
    if not stored.is_placed or stored.channels.shape[-1] != 1 or legend.rest is not None:
        return replace(stored, class_names=())
    labels = {value: kb.labels[position] for value, position in _labels_by_value(stored, legend)}
    names = {value: label.name for value, label in labels.items()}
    names |= {each.value: each.name for each in stored.class_names if each.value in labels}
    colours, palette = {value: label.color for value, label in labels.items()}, stored.palette
    if palette is not None:
        colours |= {at: tuple(palette[at, :3].tolist()) for at in labels if 0 <= at < len(palette)}
    elif labels and _could_have_palette(stored):
        palette = full_palette(np.zeros((0, 3), np.uint8), stored.pixels.dtype)
        for value in labels.keys() & range(len(palette)):
            palette[value, :3] = colours[value]
    classes = tuple(LegendEntry(names[value], value, colours[value]) for value in labels)
    return replace(stored, palette=palette, class_names=classes)


def _labels_by_value(stored: Stored, legend: Legend) -> list[tuple[int, int]]:
    """Each stored value that stands for a label, with the label's position."""
    if not legend.by_colour:
        return [(value, position) for position, own in enumerate(legend.codes) for value in own]
    if stored.palette is None:
        return []
    used = distinct_values(stored.codes("a mask"), stored.valid())
    positions = legend.labels_of(colour_codes(stored.palette[used]))
    return list(zip(used[positions >= 0].tolist(), positions[positions >= 0].tolist(), strict=True))


def _could_have_palette(stored: Stored) -> bool:
    return stored.pixels.dtype == np.uint8 and not stored.has_alpha and stored.levels is None
