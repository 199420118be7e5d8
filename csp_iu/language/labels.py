"""Builds the labels of a knowledge base, with their values, colours and looks."""

import colorsys
import math
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from csp_iu import limits
from csp_iu.language.documents import Document, Step
from csp_iu.language.expression_parser import parse_condition
from csp_iu.language.knowledge import Color, Label, Look, Outline, Range
from csp_iu.language.schema import KnowledgeFile, LabelEntry, LookEntry, OutlineEntry, RangeEntry

# Tableau 10, for the first labels.
_PALETTE = "4e79a7 f28e2b 59a14f e15759 edc948 b07aa1 76b7b2 ff9da7 9c755f bab0ac"
_GOLDEN_TURN = (3 - math.sqrt(5)) / 2


def build_ignore(document: Document, written: KnowledgeFile) -> tuple[int | Color, ...]:
    """The mask values and colours that mean "not labelled"."""
    entries = written.ignore if isinstance(written.ignore, list) else [written.ignore]
    return tuple(
        entry if isinstance(entry, int) else _color(document, entry, "ignore", position)
        for position, entry in enumerate(entries)
    )


def build_labels(
    document: Document, written: KnowledgeFile, ignore: tuple[int | Color, ...]
) -> tuple[Label, ...]:
    """The labels in order. No two share a name, a value or a colour."""
    limits.LABELS.check(len(written.labels), document.file, document.line("labels"))
    entries = _entries(document, written)
    colors = {
        name: _color(document, entry.color, "labels", key, "color")
        for name, (key, entry) in entries.items()
        if entry.color is not None
    }
    taken = {*colors.values(), *ignore}
    spare_colors = (color for color in _default_colors() if color not in taken)
    owners: dict[int | Color, str] = dict.fromkeys(ignore, "is listed under 'ignore'")
    labels = []
    for position, (name, (key, entry)) in enumerate(entries.items()):
        value = position if entry.value is None else entry.value
        color = colors.get(name) or next(spare_colors)
        taken.add(color)
        origin = " (its position, as it gives none)" if entry.value is None else ""
        claims: list[tuple[str, int | Color, str]] = [
            ("value", value, f"the value {value} of '{name}'{origin}"),
            ("color", color, f"the colour #{bytes(color).hex()} of '{name}'"),
        ]
        for field, claimed, phrase in claims:
            if claimed in owners:
                raise document.error(f"{phrase} {owners[claimed]} too", "labels", key, field)
            owners[claimed] = f"belongs to '{name}'"
        written_looks = entry.looks if isinstance(entry.looks, list) else [entry.looks]
        looks = tuple(
            _look(document, name, look, ("labels", key, "looks", number))
            for number, look in enumerate(written_looks)
        )
        source, stated = (
            document.source(name, "labels", key),
            (entry.value is not None, name in colors),
        )
        labels.append(Label(name, value, color, looks, source, *stated))
    return tuple(labels)


def _entries(document: Document, written: KnowledgeFile) -> dict[str, tuple[Step, LabelEntry]]:
    """By name, each label's key or position in the file, and its details in full."""
    if not written.labels:
        raise document.error("a knowledge base needs at least one label", "labels")
    if isinstance(written.labels, dict):
        return {
            name: (name, entry if isinstance(entry, LabelEntry) else _short_label(entry))
            for name, entry in written.labels.items()
        }
    entries: dict[str, tuple[Step, LabelEntry]] = {}
    for position, name in enumerate(written.labels):
        if name in entries:
            raise document.error(f"the label '{name}' is listed twice", "labels", position)
        entries[name] = position, _short_label(None)
    return entries


def _short_label(value: int | None) -> LabelEntry:
    return LabelEntry.model_construct(value=value)


def _color(document: Document, written: str | list[int], *path: Step) -> Color:
    from PIL import ImageColor

    try:
        channels = ImageColor.getrgb(written) if isinstance(written, str) else written
        red, green, blue = bytes(channels)
    except ValueError:
        problem = f"'{written}' is not a colour; write \"#87ceeb\", [135, 206, 235] or skyblue"
        raise document.error(problem, *path) from None
    return red, green, blue


def _default_colors() -> Iterator[Color]:
    """The palette, then hues a golden angle apart in changing shades."""
    for code in _PALETTE.split():
        red, green, blue = bytes.fromhex(code)
        yield red, green, blue
    for step in count():
        lightness, saturation = (0.35, 0.7, 0.52)[step % 3], 0.45 + 0.05 * (step % 7)
        channels = colorsys.hls_to_rgb(step * _GOLDEN_TURN % 1, lightness, saturation)
        red, green, blue = (round(255 * channel) for channel in channels)
        yield red, green, blue


def _look(document: Document, label: str, entry: LookEntry, path: tuple[Step, ...]) -> Look:
    ranges = tuple(
        _range(document, feature, written, (*path, feature))
        for feature, written in (entry.model_extra or {}).items()
    )
    where = None
    if entry.where is not None:
        where = parse_condition(entry.where, document.source(entry.where, *path, "where"))
    outline = None if entry.outline is None else _outline(document, entry.outline, path)
    return Look(ranges, where, document.source(f"look of {label}", *path), outline)


def _outline(document: Document, written: str | OutlineEntry, path: tuple[Step, ...]) -> Outline:
    grammar, name = (written, None) if isinstance(written, str) else (written.grammar, written.name)
    text = f"outline: {grammar}" + (f", class {name}" if name else "")
    source = document.source(text, *path, "outline")
    return Outline(grammar, name, Path(source.file or "").parent.absolute(), source)


def _range(
    document: Document,
    feature: str,
    written: RangeEntry | list[float | None],
    path: tuple[Step, ...],
) -> Range:
    entry = RangeEntry.model_construct(range=written) if isinstance(written, list) else written
    low = -math.inf if entry.range[0] is None else entry.range[0]
    high = math.inf if entry.range[1] is None else entry.range[1]
    source = document.source(f"{feature}: [{low:g}, {high:g}]", *path)
    if not (low < math.inf and high > -math.inf):
        raise source.error("no value lies in this range")
    if feature == "hue":
        if any(math.isfinite(end) and not 0 <= end <= 360 for end in (low, high)):
            raise source.error("hue runs from 0 to 360; a range may wrap, as in [340, 20]")
        low, high = max(low, 0.0), min(high, 360.0)
    elif low > high:
        raise source.error("the lower end comes first; only a range of hue may wrap")
    return Range(feature, low, high, entry.weight, entry.veto, source)
