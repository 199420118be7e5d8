"""Builds a knowledge base from its YAML document, resolving every name in it."""

import colorsys
import math
import re
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from csp_iu import limits
from csp_iu.errors import unknown
from csp_iu.language.documents import Document, Step
from csp_iu.language.expressions import Expression, fold, parse_condition, parse_number
from csp_iu.language.features import in_order_of_use
from csp_iu.language.knowledge import (
    Color,
    KnowledgeBase,
    Label,
    Look,
    Method,
    Outline,
    PartModel,
    Price,
    Range,
    RepairCosts,
)
from csp_iu.language.rules import Matrix, PairBan, Rule
from csp_iu.language.schema import (
    FORMAT,
    KnowledgeFile,
    LabelEntry,
    LookEntry,
    MatrixEntry,
    MethodEntry,
    ModelEntry,
    OutlineEntry,
    RangeEntry,
    RuleEntry,
)
from csp_iu.language.sentence_grammar import is_reserved
from csp_iu.language.sentences import parse_part_relation, parse_relation, parse_rule
from csp_iu.language.terms import LabelSet, Quantity, Relation, Vocabulary, union
from csp_iu.language.validation import validate

_DEPTH = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) *(px|%)?", re.IGNORECASE)

# Tableau 10, for the first labels.
_PALETTE = "4e79a7 f28e2b 59a14f e15759 edc948 b07aa1 76b7b2 ff9da7 9c755f bab0ac"
_GOLDEN_TURN = (3 - math.sqrt(5)) / 2


def build_knowledge(document: Document, path: Path | None = None) -> KnowledgeBase:
    """The knowledge base that `document` describes."""
    return _Builder(document, validated(document)).build(path)


def validated(document: Document) -> KnowledgeFile:
    """What one file says, with its shape checked but no name resolved."""
    # Before validation, since a newer format may have keys that this one lacks.
    version = document.root.child("format")
    if version and isinstance(version.content, int) and version.content > FORMAT:
        problem = f"this file has format {version.content}, and this csp-iu reads format {FORMAT}"
        raise document.error(f"{problem}; upgrade csp-iu", "format")
    written = validate(document, KnowledgeFile)
    if written.extend is None and "labels" not in written.model_fields_set:
        raise document.error("the file needs 'labels'")
    return written


class _Builder:
    def __init__(self, document: Document, written: KnowledgeFile) -> None:
        self._document = document
        self._written = written
        self._ignore = build_ignore(document, written)
        self._labels = build_labels(document, written, self._ignore)
        self._vocabulary = Vocabulary([label.name for label in self._labels], {}, {})

    def build(self, path: Path | None) -> KnowledgeBase:
        written, file = self._written, self._document.file
        # These two extend the vocabulary, so they come before whatever uses it.
        groups, relations = self._groups(), self._relations()
        return KnowledgeBase(
            name=Path(file).stem if file else "knowledge",
            path=path,
            description=written.description.strip(),
            labels=self._labels,
            ignore=self._ignore,
            outline_width=written.outline_width,
            groups=groups,
            relations=relations,
            features=self._features(),
            rules=self._rules(),
            models={
                name: self._model(name, entry, relations) for name, entry in written.models.items()
            },
            bands=self._bands(),
            connectivity=4 if written.connectivity in (4, 6) else 8,
            states_volume=written.connectivity in (6, 26),
            smoothing=written.smoothing or 0.0,
            states_smoothing=written.smoothing is not None,
            border_depth=self._border_depth(),
            settle_borders=written.settle_borders,
            keep=union(self._label_sets(written.keep, "keep")),
            freeze=union(self._label_sets(written.freeze, "freeze")),
            repair=self._repair(),
            segmenter=self._method(written.segmenter, "segmenter"),
            evidence=self._method(written.evidence, "evidence"),
            context={
                name: Method(name, options or {}, self._document.source(name, "context", name))
                for name, options in written.context.items()
            },
        )

    def _label_sets(self, names: str | list[str], *path: Step) -> list[LabelSet]:
        sets = []
        for position, name in enumerate([names] if isinstance(names, str) else names):
            if (labels := self._vocabulary.sets.get(name)) is None:
                problem = unknown("label", name, self._vocabulary.sets)
                raise self._document.error(problem, *path, position)
            sets.append(labels)
        return sets

    def _repair(self) -> RepairCosts:
        if (written := self._written.repair) is None:
            return RepairCosts()

        def labels(names: str | list[str] | None, *path: Step) -> LabelSet:
            named = self._vocabulary.labels if names is None else self._label_sets(names, *path)
            return LabelSet(union(named))

        prices = (
            Price(
                labels(entry.before, "repair", "prices", position, "from"),
                labels(entry.after, "repair", "prices", position, "to"),
                math.inf if entry.price == "never" else entry.price,
            )
            for position, entry in enumerate(written.prices)
        )
        return RepairCosts(written.border, tuple(prices))

    def _groups(self) -> dict[str, LabelSet]:
        groups = {}
        for name, members in self._written.groups.items():
            if name in self._vocabulary.sets:
                raise self._document.error(f"'{name}' is already a label", "groups", name)
            if not members:
                raise self._document.error(f"the group '{name}' is empty", "groups", name)
            groups[name] = LabelSet.joining(self._label_sets(members, "groups", name), name)
            self._vocabulary.sets.add(name, groups[name])
        return groups

    def _relations(self) -> dict[str, Relation]:
        relations = {}
        for name, text in self._written.relations.items():
            if is_reserved(name):
                problem = f"'{name}' is a keyword; give the relation another name"
                raise self._document.error(problem, "relations", name)
            source = self._document.source(text.strip(), "relations", name)
            relations[name] = parse_relation(source, self._vocabulary)
            self._vocabulary.relations.add(name, relations[name])
        return relations

    def _features(self) -> dict[str, Expression]:
        formulas = {}
        for name, text in self._written.features.items():
            if not name.isidentifier() or fold(name) in ("and", "or", "not", "where"):
                problem = f"'{name}' cannot name a feature; use letters, digits and underscores"
                raise self._document.error(problem, "features", name)
            formulas[name] = parse_number(text, self._document.source(text, "features", name))
        return in_order_of_use(formulas)

    def _rules(self) -> tuple[Rule, ...]:
        sentences, matrices = self._written.rules, self._written.compatibility
        matrices = matrices if isinstance(matrices, list) else [matrices]
        line = self._document.line("rules")
        limits.RULES.check(len(sentences) + len(matrices), self._document.file, line)
        return (
            *(self._sentence(entry, "rules", number) for number, entry in enumerate(sentences)),
            *(
                self._matrix(entry, "compatibility", number)
                for number, entry in enumerate(matrices)
            ),
        )

    def _sentence(self, written: str | RuleEntry, *path: Step) -> Rule:
        entry = RuleEntry.model_construct(rule=written) if isinstance(written, str) else written
        source = self._document.source(entry.rule.strip(), *path, "rule")
        return parse_rule(source, self._vocabulary, entry.weight, entry.name)

    def _matrix(self, entry: MatrixEntry, *path: Step) -> Rule:
        document = self._document
        relation_source = document.source(entry.relation.strip(), *path, "relation")
        relation = parse_relation(relation_source, self._vocabulary)
        if relation.kind == "centred":
            raise relation_source.error("a matrix is of regions, and 'centred' of whole objects")
        sets = self._label_sets(entry.labels or [], *path, "labels") or self._vocabulary.labels
        labels = tuple(index for labels in sets for index in labels.indices)
        if len(labels) != len(sets) or len(set(labels)) != len(sets):
            problem = "a matrix lists single labels, each once, and no groups"
            raise document.error(problem, *path, "labels")
        size = len(labels)
        if len(entry.matrix) != size:
            problem = f"the matrix needs a row for each of {size} labels, not {len(entry.matrix)}"
            raise document.error(problem, *path, "matrix")
        for number, row in enumerate(entry.matrix):
            if len(row) != size:
                problem = f"the row of '{sets[number].text}' needs {size} entries, not {len(row)}"
                raise document.error(problem, *path, "matrix", number)
        entries = tuple(tuple(row) for row in entry.matrix)
        source = document.source(f"compatibility matrix for {entry.relation}", *path)
        matrix = Matrix(labels, entries, is_graded=entry.weight is not None)
        return Rule(source, PairBan(relation, matrix), entry.weight, entry.name)

    def _model(self, name: str, entry: ModelEntry, relations: dict[str, Relation]) -> PartModel:
        path = "models", name
        source = self._document.source(name, *path)
        limits.MODEL_PARTS.check(len(entry.parts), source.file, source.line)
        parts = {}
        for part, names in entry.parts.items():
            sets = self._label_sets(names, *path, "parts", part)
            if not sets:
                raise self._document.error(f"the part '{part}' needs a label", *path, "parts", part)
            parts[part] = LabelSet(union(sets), " or ".join(each.text for each in sets))
        vocabulary = Vocabulary(list(parts), {}, relations)
        sentences = (
            self._document.source(text.strip(), *path, "relations", number)
            for number, text in enumerate(entry.relations)
        )
        between = tuple(parse_part_relation(each, vocabulary) for each in sentences)
        return PartModel(name, parts, between, source)

    def _bands(self) -> tuple[str, ...] | None:
        seen = set()
        for position, band in enumerate(self._written.bands or ()):
            if band in seen:
                raise self._document.error(f"the band '{band}' is listed twice", "bands", position)
            if band in self._written.features:
                raise self._document.error(f"'{band}' is already a band", "features", band)
            seen.add(band)
        return tuple(self._written.bands) if self._written.bands else None

    def _border_depth(self) -> Quantity | None:
        if self._written.border_depth is None:
            return None
        match = _DEPTH.fullmatch(str(self._written.border_depth).strip())
        if not match or (match[2] == "%" and float(match[1]) > 100):
            problem = "border_depth should be a number of pixels or a share, such as 8 px or 3%"
            raise self._document.error(problem, "border_depth")
        return Quantity(float(match[1]), "%" if match[2] == "%" else "px")

    def _method(self, written: str | MethodEntry | None, key: str) -> Method | None:
        if written is None:
            return None
        entry = MethodEntry.model_construct(method=written) if isinstance(written, str) else written
        source = self._document.source(f"{key}: {entry.method}", key)
        return Method(entry.method, entry.model_extra or {}, source)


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
    values = _values(document, entries, ignore)
    colors = {
        name: _colors(document, entry.color, "labels", key, "color")
        for name, (key, entry) in entries.items()
        if entry.color is not None
    }
    taken = {*chain(*colors.values()), *ignore}
    spare_colors = (color for color in _default_colors() if color not in taken)
    owners: dict[int | Color, str] = dict.fromkeys(ignore, "is listed under 'ignore'")
    labels = []
    for name, (key, entry) in entries.items():
        own_values, own_colors = values[name], colors.get(name) or [next(spare_colors)]
        taken.update(own_colors)
        origin = " (its position, as it gives none)" if entry.value is None else ""
        claims: list[tuple[str, int | Color, str]] = [
            *(("value", each, f"the value {each} of '{name}'{origin}") for each in own_values),
            *(
                ("color", each, f"the colour #{bytes(each).hex()} of '{name}'")
                for each in own_colors
            ),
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
        label = Label(
            name,
            own_values[0],
            own_colors[0],
            looks,
            document.source(name, "labels", key),
            states_value=entry.value is not None,
            states_color=name in colors,
            other_values=tuple(own_values[1:]),
            other_colors=tuple(own_colors[1:]),
            instances=entry.instances,
        )
        labels.append(label)
    return tuple(labels)


def _values(
    document: Document, entries: dict[str, tuple[Step, LabelEntry]], ignore: tuple[int | Color, ...]
) -> dict[str, list[int]]:
    """Each label's values. By default a label has its position, or else the first free id."""
    values = {}
    for position, (name, (_, entry)) in enumerate(entries.items()):
        if isinstance(entry.value, list):
            values[name] = list(dict.fromkeys(entry.value))
        elif entry.value is not None:
            values[name] = [entry.value]
        elif not entry.instances:
            values[name] = [position]
    with_ids = [name for name, (_, entry) in entries.items() if entry.instances]
    if len(with_ids) > 1:
        problem = (
            f"'{with_ids[0]}' already takes every value that no other label has, so only it can "
            "have `instances: true`; shapes in annotation files are instances without that"
        )
        raise document.error(problem, "labels", with_ids[1], "instances")
    taken = {*chain(*values.values()), *ignore}
    for name in with_ids:
        unstated = [other for other in values if entries[other][1].value is None]
        if unstated and 0 not in taken:
            problem = f"'{unstated[0]}' needs a `value`, since 0 would be an id of '{name}'"
            raise document.error(problem, "labels", unstated[0])
        values.setdefault(name, [next(value for value in count(1) if value not in taken)])
    return values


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


def _short_label(value: int | list[int] | None) -> LabelEntry:
    return LabelEntry.model_construct(value=value)


def _colors(
    document: Document, written: str | list[int] | list[str | list[int]], *path: Step
) -> list[Color]:
    if isinstance(written, str) or isinstance(written[0], int):
        return [_color(document, written, *path)]
    listed = enumerate(written)
    return list(dict.fromkeys(_color(document, each, *path, at) for at, each in listed))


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
