"""A knowledge base that has been read and validated."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from csp_iu.arrays import Bools, Floats
from csp_iu.errors import InputError, unknown
from csp_iu.language.expressions import Expression
from csp_iu.language.measures import Outlined
from csp_iu.language.rules import ObjectBound, PartRelation, Rule
from csp_iu.language.schema import OUTLINE_WIDTH
from csp_iu.language.source import Source
from csp_iu.language.terms import LabelSet, Quantity, Relation

Color = tuple[int, int, int]


@dataclass(frozen=True)
class Range:
    """An inclusive range of one feature. A hue range wraps when `low` exceeds `high`.

    An open end is infinite.
    """

    feature: str
    low: float
    high: float
    weight: float
    veto: bool
    source: Source


@dataclass(frozen=True, eq=False)
class Outline:
    """A grammar, by bundled name or by path from `folder`, that an object's outline must obey.

    Without a class, any of the grammar's will do.
    """

    grammar: str
    class_name: str | None
    folder: Path
    source: Source


@dataclass(frozen=True)
class Look:
    """One way that a label may look. A `where` that fails is a veto."""

    ranges: tuple[Range, ...]
    where: Expression | None
    source: Source
    outline: Outline | None = None


@dataclass(frozen=True)
class Label:
    """A label, with its value in index masks and its colour in pictures and RGB masks.

    `states_value` and `states_color` are False where csp-iu chose a default. Masks may also give
    it by its `other_values` and `other_colors`. With `instances` True, it takes every value that no
    other label has, each as the id of an object. With False, even its drawn shapes merge.
    """

    name: str
    value: int
    color: Color
    looks: tuple[Look, ...]
    source: Source
    states_value: bool = False
    states_color: bool = False
    other_values: tuple[int, ...] = ()
    other_colors: tuple[Color, ...] = ()
    instances: bool | None = None

    @property
    def values(self) -> tuple[int, ...]:
        return self.value, *self.other_values

    @property
    def stated_colors(self) -> tuple[Color, ...]:
        return (self.color, *self.other_colors) if self.states_color else ()


@dataclass(frozen=True)
class Method:
    """The method chosen for a slot, and its options."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    source: Source | None = None


@dataclass(frozen=True)
class PartModel:
    """An object as named parts, each with the labels that it may have, and their relations."""

    name: str
    parts: Mapping[str, LabelSet]
    relations: tuple[PartRelation, ...]
    source: Source


class Price(NamedTuple):
    """What `repair` pays for a pixel that goes from one of some labels to one of others."""

    before: LabelSet
    after: LabelSet
    price: float  # `inf` for never


@dataclass(frozen=True)
class RepairCosts:
    """The cost of a pixel side of border, and prices of which a later one overrides an earlier."""

    border: float = 1.0
    prices: tuple[Price, ...] = ()


@dataclass(frozen=True)
class Origin:
    """YAML text, the folder that its paths start from, and the rules that code added to it."""

    text: str
    folder: Path
    added: tuple[Rule, ...] = ()


@dataclass(frozen=True, eq=False)
class KnowledgeBase:
    """What a user knows about a kind of scene. Labels are referred to by position.

    Each of the derived `features` comes after those that it uses. `origin` is what it was read
    from, for saving. `dataclasses.replace` drops it, since it would no longer be true.
    """

    name: str
    labels: tuple[Label, ...]
    path: Path | None = None
    rules: tuple[Rule, ...] = ()
    features: Mapping[str, Expression] = field(default_factory=dict)
    measures: Mapping[str, Callable[..., float]] = field(default_factory=dict)  # from Python
    bands: tuple[str, ...] | None = None
    ignore: tuple[int | Color, ...] = ()
    outline_width: int = OUTLINE_WIDTH
    connectivity: Literal[4, 8] = 4  # In a volume, these stand for 6 and 26.
    states_volume: bool = False  # Whether it was written as 6 or 26.
    smoothing: float = 0.0
    states_smoothing: bool = False  # Scores for each pixel are smoothed, unless a 0 is stated.
    border_depth: Quantity | None = None
    settle_borders: bool = False
    keep: tuple[int, ...] = ()
    freeze: tuple[int, ...] = ()
    repair: RepairCosts = RepairCosts()
    segmenter: Method | None = None
    evidence: Method | None = None
    context: Mapping[str, Method] = field(default_factory=dict)
    description: str = ""
    groups: Mapping[str, LabelSet] = field(default_factory=dict)
    relations: Mapping[str, Relation] = field(default_factory=dict)
    models: Mapping[str, PartModel] = field(default_factory=dict)
    stands_for: tuple[int, ...] = ()  # Where labels are variants of others, those.
    origin: Origin | None = field(default=None, init=False, repr=False)

    def with_origin(self, origin: Origin | None) -> Self:
        object.__setattr__(copied := copy(self), "origin", origin)
        return copied

    @property
    def label_names(self) -> list[str]:
        return [label.name for label in self.labels]

    @property
    def is_for_scores(self) -> bool:
        """Whether it says that the evidence is always the user's own scores."""
        return self.evidence is not None and self.evidence.name == "scores"

    @property
    def used_values(self) -> set[int]:
        """Every value that some label has."""
        return {value for label in self.labels for value in label.values}

    @property
    def widest_outline(self) -> int:
        """`outline_width`, or 0 if nothing is ignored, and so nothing can be an outline."""
        return self.outline_width if self.ignore else 0

    @property
    def instance_label(self) -> int | None:
        """The position of the label whose values in masks are ids, if there is one."""
        return next((at for at, label in enumerate(self.labels) if label.instances), None)

    @cached_property
    def rules_of_time(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.shape.is_of_time)

    @cached_property
    def at_one_date(self) -> Self:
        """Without its rules about time."""
        if not self.rules_of_time:
            return self
        return replace(self, rules=tuple(rule for rule in self.rules if not rule.shape.is_of_time))

    def require_timeless(self) -> None:
        for rule in self.rules_of_time:
            problem = (
                f"the rule '{rule.source.text}' is about time, so it needs a series of maps; give "
                "--series to check or repair, or in Python use check_series or repair_series"
            )
            raise InputError(problem, rule.source.file, rule.source.line)

    @property
    def unchanging(self) -> list[int]:
        """The labels whose pixels a repair may not change."""
        return [*self.keep, *self.freeze]

    @cached_property
    def akin(self) -> Bools:
        """(labels, labels): whether some group holds both."""
        akin = np.zeros((len(self.labels), len(self.labels)), np.bool_)
        for group in self.groups.values():
            akin[np.ix_(group.indices, group.indices)] = True
        return akin

    @cached_property
    def prices(self) -> Floats:
        """(from, to): the factor on what `repair` pays for a pixel, or `inf` where it is barred."""
        table = np.ones((len(self.labels), len(self.labels)))
        for before, after, price in self.repair.prices:
            table[np.ix_(before.indices, after.indices)] = price
        table[self.unchanging] = table[:, list(self.freeze)] = np.inf
        return table

    @cached_property
    def outline_rules(self) -> tuple[Rule, ...]:
        """What the looks demand of outlines. Those are whole objects', so they veto no region."""
        firsts = (
            next((look.outline for look in each.looks if look.outline), None)
            for each in self.labels
        )
        return tuple(
            Rule(outline.source, ObjectBound((LabelSet((at,), label.name),), Outlined(label=at)))
            for at, (label, outline) in enumerate(zip(self.labels, firsts, strict=True))
            if outline is not None
        )

    @property
    def files(self) -> list[Path]:
        """Its own file, its table of labels, and the grammars that its looks name by path."""
        sources = dict.fromkeys(Path(file) for each in self.labels if (file := each.source.file))
        tables = (path for path in sources if path.suffix.lower() not in (".yaml", ".yml"))
        outlines = (look.outline for label in self.labels for look in label.looks)
        grammars = (each.folder / each.grammar for each in outlines if each)
        others = (path for path in (*tables, *grammars) if path.is_file() and path != self.path)
        return [*filter(None, [self.path]), *others]

    def label_index(self, name: str) -> int:
        """The position of the label called `name`."""
        if name not in self.label_names:
            raise InputError(unknown("label", name, self.label_names))
        return self.label_names.index(name)
