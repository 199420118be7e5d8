"""The names that a knowledge base gives to labels, groups and relations."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from csp_iu.language.terms import LabelSet, Relation

_Meaning = TypeVar("_Meaning")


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
