"""What sentences are made of: label sets, quantities and relations, and the names for them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Generic, Literal, Self, TypeVar

from csp_iu.geometry import UNITS, opposite
from csp_iu.language.expressions import Expression, fold

# Along one direction, each of these kinds of relation implies those before it.
_BY_STRENGTH = ("anywhere", "directly", "mostly")

_Meaning = TypeVar("_Meaning")


@dataclass(frozen=True)
class LabelSet:
    """A label, a group or `x or y`: sorted positions in the knowledge base's labels.

    `listed` has the same positions in the order in which the author named them.
    """

    indices: tuple[int, ...]
    text: str = field(default="", compare=False)
    listed: tuple[int, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def joining(cls, sets: Sequence["LabelSet"], text: str) -> "LabelSet":
        listed = dict.fromkeys(index for each in sets for index in each.listed or each.indices)
        return LabelSet(union(sets), text, tuple(listed))

    def __le__(self, other: "LabelSet") -> bool:
        return set(self.indices) <= set(other.indices)

    def overlaps(self, other: "LabelSet") -> bool:
        return not set(self.indices).isdisjoint(other.indices)


@dataclass(frozen=True)
class Quantity:
    """A length, an area, a share or a number, as written. An area in pixels has the unit `px`."""

    value: float
    unit: str  # `px`, `%`, one of `geometry.UNITS`, or empty for a plain number

    @property
    def exact(self) -> Fraction:
        """The decimal number that the author wrote, so that 7% of 100 pixels is 7 and no more."""
        return Fraction(str(self.value))

    @property
    def in_base_unit(self) -> tuple[Fraction, str]:
        """The same amount in `px`, `%`, `m`, `m2` or `m3`."""
        if self.unit not in UNITS:
            return self.exact, self.unit
        power, size = UNITS[self.unit]
        return self.exact * size, "m" if power == 1 else f"m{power}"


@dataclass(frozen=True)
class Threshold:
    """`>= quantity` or `<= quantity`, or if `is_strict` the same with `>` or `<`."""

    at_least: bool
    quantity: Quantity
    is_strict: bool = False

    @property
    def negation(self) -> "Threshold":
        return Threshold(not self.at_least, self.quantity, not self.is_strict)

    def entails(self, other: Self) -> bool:
        """Whether whatever passes this threshold is proved to pass the other."""
        amount, unit = self.quantity.in_base_unit
        other_amount, other_unit = other.quantity.in_base_unit
        if (self.at_least, unit) != (other.at_least, other_unit):
            return False
        if amount == other_amount:
            return self.is_strict or not other.is_strict
        return amount > other_amount if self.at_least else amount < other_amount


@dataclass(frozen=True)
class Relation:
    """A relation between regions a and b. A named one adds a condition to its base.

    `centred` alone holds between whole objects, and `turns into` between a pixel's dates.
    A `bearing` confines `within` to a sector.
    """

    kind: Literal[
        "touches", "overlaps", "directly", "mostly", "anywhere", "centred", "within", "turns into"
    ]
    direction: str | None = None  # one of `geometry.DIRECTIONS`
    distance: Quantity | None = None
    condition: Expression | None = None
    bearing: float | None = None  # of b from a, in degrees clockwise from north

    @property
    def is_distant(self) -> bool:
        return self.kind in ("anywhere", "centred", "within")

    @property
    def base(self) -> Self:
        return replace(self, condition=None)

    @property
    def converse(self) -> Self | None:
        """The relation of b to a when a stands in this one to b; None if it has a condition."""
        if self.condition is not None:
            return None
        bearing = None if self.bearing is None else (self.bearing + 180) % 360
        return replace(self, direction=self.direction and opposite(self.direction), bearing=bearing)

    @property
    def is_symmetric(self) -> bool:
        return self.converse == self

    def entails(self, other: Self, connectivity: int, ndim: int = 2, gap: int = 0) -> bool:
        """Whether every ordered pair of regions in this relation is proved to be in the other.

        `gap` is the widest outline that regions may touch across.
        """
        if other.condition not in (None, self.condition):
            return False
        if other.bearing not in (None, self.bearing):
            return False
        if {self.kind, other.kind} & {"overlaps", "centred"}:
            return self.base == other.base
        if other.kind == "touches":
            return not self.is_distant
        if other.distance is None:
            if self.direction != other.direction:
                return False
            return _BY_STRENGTH.index(self.kind) >= _BY_STRENGTH.index(other.kind)
        if self.distance is not None:
            is_nearer = self.distance.value <= other.distance.value
            return is_nearer and self.distance.unit == other.distance.unit
        diagonal = math.ceil(10 * math.sqrt(ndim)) / 10  # Rounded up, well clear of float error.
        step = diagonal if self.kind == "touches" and connectivity == 8 else 1
        step = max(step, gap + 1)
        return not self.is_distant and other.distance.unit == "px" and other.distance.value >= step


TOUCHES = Relation("touches")
TURNS_INTO = Relation("turns into")
HISTORY = "history"  # A pixel's line through time.
AT_LEAST_ONE = Threshold(True, Quantity(1, ""))
NONE = Threshold(False, Quantity(0, ""))


class Names(Generic[_Meaning]):
    """Names and their meanings. Letter case matters only where it tells two names apart."""

    def __init__(self, meanings: Mapping[str, _Meaning]) -> None:
        self._exact: dict[str, _Meaning] = {}
        self._folded: dict[str, list[_Meaning]] = {}
        for name, meaning in meanings.items():
            self.add(name, meaning)

    def __iter__(self) -> Iterator[str]:
        return iter(self._exact)

    def __contains__(self, name: str) -> bool:
        """Whether a name is spelt exactly so."""
        return name in self._exact

    def add(self, name: str, meaning: _Meaning) -> None:
        self._exact[name] = meaning
        self._folded.setdefault(fold(name), []).append(meaning)

    def get(self, word: str) -> _Meaning | None:
        if word in self._exact:
            return self._exact[word]
        alike = self._folded.get(fold(word), [])
        return alike[0] if len(alike) == 1 else None


class Vocabulary:
    """What the words of a sentence may name. `sets` holds the labels and the groups."""

    def __init__(
        self,
        labels: Sequence[str],
        groups: Mapping[str, LabelSet],
        relations: Mapping[str, Relation],
    ) -> None:
        self.labels = tuple(LabelSet((index,), name) for index, name in enumerate(labels))
        self.sets = Names({**dict(zip(labels, self.labels, strict=True)), **groups})
        self.relations = Names(relations)


def union(sets: Iterable[LabelSet]) -> tuple[int, ...]:
    """The sorted positions of the labels in any of `sets`."""
    return tuple(sorted({index for labels in sets for index in labels.indices}))
