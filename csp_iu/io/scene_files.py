"""Scenes without pixels, in YAML or CSV. docs/files.md describes both."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import ConfigDict, Field

from csp_iu.errors import InputError, unknown
from csp_iu.geometry import PLANE
from csp_iu.io.paths import reading
from csp_iu.io.tables import ID_HEADERS, MAYBE_THOUSANDS, NUMBER, folded
from csp_iu.language.documents import Entry, read_document
from csp_iu.language.validation import Section, validate
from csp_iu.scene import COLOURS, Borders, RegionGraph
from csp_iu.scene.region_features import RESERVED

_YAML_SUFFIXES = (".yaml", ".yml")
_TABLE_SUFFIXES = (".csv", ".tsv")
_LISTS = ("touches", *PLANE.directions, "edges")
_NOTES = ("note", "notes", "comment", "comments", "remarks", "description")
_WHOLE_NUMBER = re.compile(r"\+?(\d{1,15})([.,]0{1,2})?")


class _Item(NamedTuple):
    """A neighbour under a relation, or a side under `edges`, with a length if one is written."""

    key: str
    name: str
    length: str
    line: int


@dataclass
class _Region:
    """A region as it is written. Each feature has its text and its line."""

    name: str
    line: int
    features: dict[str, tuple[str, int]] = field(default_factory=dict)
    items: list[_Item] = field(default_factory=list)

    def add(self, key: str, text: str, line: int) -> None:
        if key in _LISTS:
            for part in filter(str.strip, re.split("[,;\n]", text)):
                name, _, length = part.partition("=")
                self.items.append(_Item(key, name.strip(), length.strip(), line))
        elif text and folded(key) not in _NOTES:
            self.features[key] = text, line


class _RegionEntry(Section):
    """Its keys are features and relations, which are checked as in CSV."""

    model_config = ConfigDict(extra="allow")


class _SceneFile(Section):
    format: Literal[1] = 1
    regions: Annotated[dict[str, _RegionEntry], Field(min_length=1)]


def is_scene_file(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() in _YAML_SUFFIXES + _TABLE_SUFFIXES


def read_scene_file(path: str | PathLike[str]) -> RegionGraph:
    """The regions in the file's order. Their ids are their names, as integers if all are."""
    path = Path(path)
    with reading(path):
        if not is_scene_file(path):
            raise InputError("a scene file's name ends in .yaml, .yml, .csv or .tsv")
        read = _yaml_regions if path.suffix.lower() in _YAML_SUFFIXES else _table_regions
        return _graph(list(read(path)))


def _yaml_regions(path: Path) -> Iterator[_Region]:
    document = read_document(path)
    if document.root.child("labels") and not document.root.child("regions"):
        raise InputError("this is a knowledge base, not a scene; give it after -k")
    for name in validate(document, _SceneFile).regions:
        written = document.find(["regions", name])[0]
        region = _Region(name, written.line)
        for title, entry in written.content.items() if isinstance(written.content, dict) else ():
            key = _key(title, entry.line)
            if key in _LISTS:
                region.items += _yaml_items(key, entry)
            elif entry.content is not None:
                region.add(key, _scalar(entry, key), entry.line)
        yield region


def _yaml_items(key: str, entry: Entry) -> Iterator[_Item]:
    """From a name, a mapping of names to lengths, or a list of either."""
    for each in entry.content if isinstance(entry.content, list) else [entry]:
        if isinstance(each.content, dict):
            for name, length in each.content.items():
                yield _Item(key, name, _scalar(length, "a length"), length.line)
        elif name := _scalar(each, f"an item of '{key}'"):
            yield _Item(key, name, "", each.line)


def _scalar(entry: Entry, what: str) -> str:
    if entry.text is None:
        raise InputError(f"{what} must be one value, not a list or a mapping", line=entry.line)
    return entry.text


def _table_regions(path: Path) -> Iterator[_Region]:
    from csp_iu.io.tables import read_cells

    cells = read_cells(path)
    (first, *header), *rows = cells.itertuples(name=None)
    titles = [folded(title) for title in header]
    naming = [titles.index(title) for title in (*ID_HEADERS, "name") if title in titles]
    if not naming:
        problem = "the first row must name the columns, one of them 'region'; remove any title"
        raise InputError(problem, line=first)
    if not rows:
        raise InputError("the table has no regions")
    # A first column with no title holds the row numbers of pandas or R.
    columns = [at for at in range(len(header)) if at != naming[0] and (at or titles[at])]
    keys = [_key(header[at], first) for at in columns]
    if repeated := [key for key in keys if keys.count(key) > 1 and key not in _LISTS]:
        raise InputError(f"two columns hold {repeated[0]}", line=first)
    for line, *texts in rows:
        region = _Region(texts[naming[0]].strip(), line)
        for key, at in zip(keys, columns, strict=True):
            region.add(key, texts[at].strip(), line)
        if folded(region.name) in ("total", "grand_total") and not region.items:
            raise InputError("this is a row of totals, not a region; remove it", line=line)
        yield region


def _key(title: str, line: int) -> str:
    """A relation, `edges`, or the name of a feature."""
    plain = folded(title)
    if not plain:
        raise InputError("a column of values has no name", line=line)
    if plain in RESERVED or plain in COLOURS:
        return plain
    if (words := plain.replace("_", " ")) in _LISTS:
        return words
    # Where regions are numbered, a misspelt relation would otherwise pass for a feature.
    if get_close_matches(words, _LISTS, cutoff=0.8):
        raise InputError(unknown("relation", title, _LISTS), line=line)
    return title.strip()


def _graph(regions: Sequence[_Region]) -> RegionGraph:
    positions: dict[str, int] = {}
    for position, region in enumerate(regions):
        if not region.name:
            raise InputError("this region has no name", line=region.line)
        if (first := positions.setdefault(_identity(region.name), position)) != position:
            problem = f"the region '{region.name}' is already on line {regions[first].line}"
            raise InputError(problem, line=region.line)
    are_numbers = all(map(_WHOLE_NUMBER.fullmatch, positions))
    ids = [int(name) for name in positions] if are_numbers else [each.name for each in regions]
    names = dict.fromkeys(name for region in regions for name in region.features)
    features = {name: _feature(name, regions) for name in names}
    return RegionGraph.from_tables(ids, features, _borders(regions, positions), _edges(regions))


def _identity(name: str) -> str:
    """A table with gaps may come back with 7.0 for 7."""
    return str(int(match[1])) if (match := _WHOLE_NUMBER.fullmatch(name)) else name


def _feature(name: str, regions: Sequence[_Region]) -> list[float]:
    written = [region.features.get(name, ("", region.line)) for region in regions]
    if name == "area":
        return [_whole(text, "the area", line) for text, line in written]
    for text, line in written:
        if text and not NUMBER.fullmatch(text):
            problem = f"the feature '{name}' must be a number, not '{text}'"
            remedy = "regions go under a relation such as touches, and other text under notes"
            raise InputError(f"{problem}; {remedy}", line=line)
    with_commas = [(text, line) for text, line in written if "," in text]
    if with_commas and all(MAYBE_THOUSANDS.fullmatch(text) for text, _ in with_commas):
        text, line = with_commas[0]
        choices = f"{text.replace(',', '')} or {text.replace(',', '.')}"
        raise InputError(f"'{text}' could mean {choices}; write one of those", line=line)
    return [
        float(text.replace(",", ".")) if any(map(str.isdigit, text)) else math.nan
        for text, _ in written
    ]


def _whole(text: str, what: str, line: int) -> int:
    if not (match := _WHOLE_NUMBER.fullmatch(text)) or not int(match[1]):
        found = f"not '{text}'" if text else "but it is missing"
        raise InputError(f"{what} must be a plain whole number, 1 or more, {found}", line=line)
    return int(match[1])


def _length(items: Sequence[_Item]) -> int:
    """The length that one or more statements of the same fact give it, or 0 if none does."""
    lengths = [(_whole(each.length, "a length", each.line), each) for each in items if each.length]
    for length, item in lengths:
        if length != lengths[0][0]:
            earlier = f"{lengths[0][0]} on line {lengths[0][1].line}"
            problem = f"'{item.key} {item.name}' has the length {length} here, but {earlier}"
            raise InputError(problem, line=item.line)
    return lengths[0][0] if lengths else 0


def _borders(regions: Sequence[_Region], positions: dict[str, int]) -> Borders:
    # For each pair, its statements by (axis, leader), and under None those with no direction.
    facts: dict[tuple[int, int], dict[tuple[int, int] | None, list[_Item]]] = defaultdict(dict)
    for one, region in enumerate(regions):
        for item in (each for each in region.items if each.key != "edges"):
            if (other := positions.get(_identity(item.name))) is None:
                raise InputError(unknown("region", item.name, positions), line=item.line)
            if other == one:
                raise InputError(f"'{item.name}' cannot be its own neighbour", line=item.line)
            way = None
            if item.key in PLANE.directions:
                axis, end = PLANE.end(item.key)
                way = axis, end ^ (other < one)
            facts[min(one, other), max(one, other)].setdefault(way, []).append(item)
    lengths, contacts = np.zeros(len(facts), np.int64), np.zeros((len(facts), 2, 2), np.int64)
    for border, ways in enumerate(facts.values()):
        whole = _length(touches := ways.get(None, []))
        for way in filter(None, ways):
            contacts[border][way] = _length(ways[way]) or 1
        parts = contacts[border].sum()
        if 0 < whole < parts:
            problem = f"the border with '{touches[0].name}' is {whole} long, but its parts {parts}"
            raise InputError(problem, line=touches[0].line)
        lengths[border] = whole or parts or 1
    return Borders.from_pairs(list(facts), lengths, contacts)


def _edges(regions: Sequence[_Region]) -> dict[str, list[int]]:
    lengths = {side: [0] * len(regions) for side in PLANE.sides}
    for position, region in enumerate(regions):
        by_side = defaultdict(list)
        for item in (each for each in region.items if each.key == "edges"):
            if (side := item.name.casefold()) not in PLANE.sides:
                raise InputError(unknown("edge", item.name, PLANE.sides), line=item.line)
            by_side[side].append(item)
        for side, items in by_side.items():
            lengths[side][position] = _length(items) or 1
    return lengths
