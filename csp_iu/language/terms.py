"""What sentences are made of: label sets, quantities and relations, and the names for them."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Generic, Literal, Self, TypeVar

from csp_iu.geometry import UNITS, opposite
from csp_iu.language.expressions import Expression

# Along one direction, each of these kinds of relation implies those before it.
_BY_STRENGTH = ("anywhere", "directly", "mostly")

_Meaning = TypeVar("_Meaning")


@dataclass(frozen=True)
class LabelSet:
    """A label, a group or `x or y`: sorted positions in the knowledge base's labels."""

    indices: tuple[int, ...]
    text: str = field(default="", compare=False)

    def __le__(self, other: Self) -> bool:
        return set(self.indices) <= set(other.indices)

    def overlaps(self, other: Self) -> bool:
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
        """The same amount in `px`, `%`, `m` or `m2`."""
        if self.unit not in UNITS:
            return self.exact, self.unit
        power, size = UNITS[self.unit]
        return self.exact * size, "m" if power == 1 else f"m{power}"


@dataclass(frozen=True)
class Threshold:
    """`>= quantity` or `<= quantity`."""

    at_least: bool
    quantity: Quantity

    def entails(self, other: Self) -> bool:
        """Whether whatever passes this threshold is proved to pass the other."""
        amount, unit = self.quantity.in_base_unit
        other_amount, other_unit = other.quantity.in_base_unit
        if (self.at_least, unit) != (other.at_least, other_unit):
            return False
        return amount >= other_amount if self.at_least else amount <= other_amount


@dataclass(frozen=True)
class Relation:
    """A relation between regions a and b. A named one adds a condition to its base."""

    kind: Literal["touches", "directly", "mostly", "anywhere", "within"]
    direction: str | None = None  # one of `geometry.DIRECTIONS`
    distance: Quantity | None = None
    condition: Expression | None = None

    @property
    def is_distant(self) -> bool:
        return self.kind in ("anywhere", "within")

    @property
    def base(self) -> Self:
        return replace(self, condition=None)

    @property
    def converse(self) -> Self | None:
        """The relation of b to a when a stands in this one to b; None if it has a condition."""
        if self.condition is not None:
            return None
        return replace(self, direction=self.direction and opposite(self.direction))

    @property
    def is_symmetric(self) -> bool:
        return self.converse == self

    def entails(self, other: Self, connectivity: int, ndim: int = 2) -> bool:
        """Whether every ordered pair of regions in this relation is proved to be in the other."""
        if other.condition not in (None, self.condition):
            return False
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
        return not self.is_distant and other.distance.unit == "px" and other.distance.value >= step


TOUCHES = Relation("touches")


def fold(word: str) -> str:
    """`word` without differences of letter case or of Unicode spelling, so `M²` is `m2`."""
    return unicodedata.normalize("NFKC", word).casefold()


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
