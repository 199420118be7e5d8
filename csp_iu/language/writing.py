"""Adds to a knowledge base's YAML, and keeps all that its author wrote.

A comment that starts with `# learned:` marks what was added, so that it can be taken out again.
"""

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import RoundTripRepresenter

from csp_iu.errors import InputError
from csp_iu.language.documents import parse_document
from csp_iu.language.knowledge import KnowledgeBase, Method
from csp_iu.language.loading import parse_knowledge
from csp_iu.language.rules import Matrix, PairBan, Rule
from csp_iu.language.terms import Quantity

_MARK = "# learned"
_MARKED = re.compile(rf"(looks:|- .*?) +{_MARK}: ")
_MARKED_SENTENCE = re.compile(rf"- (?!relation:).*? +{_MARK}: ")
_BOOLEAN = "tag:yaml.org,2002:bool"


class _Boolean(str):
    """A truth value as it was spelt, since `True` may be a label's name."""


class _Constructor(RoundTripConstructor):
    pass


class _Representer(RoundTripRepresenter):
    pass


_Constructor.add_constructor(_BOOLEAN, lambda _, node: _Boolean(node.value))
_Representer.add_representer(_Boolean, lambda own, text: own.represent_scalar(_BOOLEAN, str(text)))


class Draft:
    """The text of a valid knowledge base, open for editing. `path` names it in messages."""

    def __init__(self, text: str, path: Path | None = None) -> None:
        self._yaml = YAML(pure=True)
        self._yaml.Constructor, self._yaml.Representer = _Constructor, _Representer
        self._yaml.preserve_quotes = True
        self._yaml.width = 10_000
        self._yaml.indent(mapping=2, sequence=4, offset=2)
        try:
            self._root = self._yaml.load(text)
        except (YAMLError, ValueError) as error:  # Names such as 01 and 1, or like a bad date.
            problem = "cannot rewrite this YAML; put quotes round names that look like numbers"
            raise InputError(problem, path) from error
        self._root.fa.set_block_style()
        self._label_names = _label_names(text)

    def text(self) -> str:
        self._yaml.dump(self._root, stream := io.StringIO())
        return stream.getvalue()

    def move(self, old_folder: Path, new_folder: Path) -> None:
        """Keep every path pointing at the same file from another folder."""
        old_folder, new_folder = old_folder.resolve(), new_folder.resolve()
        # An alias lets one entry be reached twice.
        places = {(id(owner), key): (owner, key) for owner, key in self._paths()}
        for owner, key in places.values() if old_folder != new_folder else ():
            target = old_folder / str(owner[key])
            is_there = target.is_dir() if key == "backbone" else target.is_file()
            is_there |= key == "from" and target.parent.is_file()  # One of a file's tables.
            if is_there and not Path(str(owner[key])).is_absolute():
                whole = target.resolve()
                is_near = whole.drive == new_folder.drive
                owner[key] = Path(
                    os.path.relpath(whole, new_folder) if is_near else whole
                ).as_posix()

    def _paths(self) -> Iterator[tuple[dict[str, Any], str]]:
        """Each entry that may name a file, as its mapping and its key."""
        labels = self._root.get("labels")
        entries = labels.values() if isinstance(labels, dict) else ()
        given = (entry.get("looks") for entry in entries if isinstance(entry, dict))
        looks = [look for each in given for look in (each if isinstance(each, list) else [each])]
        outlines = [look.get("outline") for look in looks if isinstance(look, dict)]
        evidence = self._root.get("evidence")
        owners = [
            *((self._root, "extend"), (labels, "from")),
            *((evidence, "weights"), (evidence, "backbone")),
            *((look, "outline") for look in looks),
            *((outline, "grammar") for outline in outlines),
        ]
        for owner, key in owners:
            if isinstance(owner, dict) and isinstance(owner.get(key), str):
                yield owner, key

    def set_looks(self, label: str, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Give a label, which may be inherited, ranges that veto nothing."""
        if self._root.get("labels") is None:
            self._root["labels"] = CommentedMap()
        elif isinstance(names := self._root["labels"], CommentedSeq):
            self._root["labels"] = CommentedMap.fromkeys(names)
            _move_comments(names, self._root["labels"])
        labels = self._root["labels"]
        labels.fa.set_block_style()
        keys = dict(zip(self._label_names, labels, strict=False))
        name = keys.get(label, label)
        entry = labels.get(name)
        # Labels may share one mapping through an alias.
        if isinstance(entry, CommentedMap) and entry.anchor.value:
            entry = CommentedMap(entry.items())
        elif not isinstance(entry, CommentedMap):
            entry = CommentedMap({} if entry is None else {"value": entry})
        labels[name] = entry
        entry.fa.set_block_style()
        entry.pop("looks", None)
        looks = {
            feature: _in_line(CommentedMap(range=[_short(low), _short(high)], veto=False))
            for feature, (low, high) in ranges.items()
        }
        # First, because a comment after the entry's last line belongs to whatever follows.
        entry.insert(0, "looks", looks)
        _mark(entry, "looks", "90% of the area lies in each range")

    def add_rule(self, rule: Rule, support: str) -> None:
        self.add_own_rule(rule)
        rules = self._list("rules")
        _mark(rules, len(rules) - 1, support)

    def add_own_rule(self, rule: Rule) -> None:
        options = {"weight": rule.weight, "name": rule.name}
        given = {key: value for key, value in options.items() if value is not None}
        entry = _in_line(CommentedMap(rule=rule.source.text, **given))
        self._list("rules").append(entry if given else rule.source.text)

    def add_matrix(self, rule: Rule, names: Sequence[str]) -> None:
        assert isinstance(rule.shape, PairBan)
        matrix = rule.shape.table
        assert isinstance(matrix, Matrix)
        entry = CommentedMap(
            relation=rule.source.text,
            weight=rule.weight,
            labels=_in_line(CommentedSeq(names[label] for label in matrix.labels)),
            matrix=[_in_line(CommentedSeq(map(_short, row))) for row in matrix.entries],
        )
        _mark(entry, "relation", "from 1 for a free border to -1 for the dearest")
        self._list("compatibility").append(entry)

    def set_smoothing(self, smoothing: float, depth: Quantity | None) -> None:
        self._root["smoothing"] = smoothing
        if depth is not None and self._root.get("border_depth") is None:
            self._root["border_depth"] = f"{depth.value:g}{depth.unit}"

    def set_settling(self, settles: bool) -> None:
        self._root["settle_borders"] = settles

    def set_bands(self, names: Sequence[str]) -> None:
        self._root["bands"] = _in_line(CommentedSeq(names))

    def set_ignore(self, value: int) -> None:
        self._root["ignore"] = _in_line(CommentedSeq([value]))

    def set_segmenter(self, method: Method) -> None:
        entry = _in_line(CommentedMap(method=method.name, **method.options))
        self._root["segmenter"] = entry if method.options else method.name

    def set_evidence_method(self, name: str) -> None:
        self._root["evidence"] = name

    def set_evidence(self, options: Mapping[str, Any], current: Mapping[str, Any]) -> None:
        """Set these keys of `evidence`, and remove those that are None.

        A file's own `evidence` hides all that it inherits, so a new one starts from `current`.
        """
        if not isinstance(evidence := self._root.get("evidence"), dict):
            evidence = self._root["evidence"] = _in_line(CommentedMap(method=None, **current))
        for key, value in options.items():
            if value is None:
                evidence.pop(key, None)
            else:
                evidence[key] = value

    def _list(self, key: str) -> CommentedSeq:
        if not isinstance(given := self._root.get(key), CommentedSeq):
            given = self._root[key] = CommentedSeq([given] if given else [])
        given.fa.set_block_style()
        return given


def knowledge_text(kb: KnowledgeBase, folder: Path) -> str:
    """The YAML of a knowledge base, with its comments, for a file in `folder`."""
    if (origin := kb.origin) is None:
        raise InputError(
            "this knowledge base was changed field by field, so it has no text to save; "
            "build it with load_knowledge from a dict, which may `extend` a file"
        )
    if not origin.added and origin.folder.resolve() == folder.resolve():
        return origin.text
    draft = Draft(origin.text, kb.path)
    draft.move(origin.folder, folder)
    for rule in origin.added:
        draft.add_own_rule(rule)
    return draft.text()


def require_every_rule(kb: KnowledgeBase, text: str, path: str | os.PathLike[str] | None) -> None:
    """Refuse text that would cost `kb` a rule, if it were the file at `path`.

    There an added rule replaces an inherited one of its name, and a file may be its own parent.
    """
    if len(parse_knowledge(text, path).rules) != len(kb.rules):
        raise InputError("an added rule has the name of an inherited one; rename it", path)


def _label_names(text: str) -> list[str]:
    """The file's own labels as they are spelt, which YAML may have read as numbers."""
    section = parse_document(text, None).root.child("labels")
    labels = section.content if section else None
    if isinstance(labels, list):
        return [str(entry.text) for entry in labels]
    return list(labels) if isinstance(labels, dict) else []


def without_learned(text: str, only_sentences: bool = False) -> str:
    """Drop each marked line with the lines indented under it, but not the author's comments."""
    marked = _MARKED_SENTENCE if only_sentences else _MARKED
    kept, depth = [], None
    for line in text.splitlines(keepends=True):
        content = line.lstrip(" ")
        indent = len(line) - len(content)
        if content.startswith("#") or not content.strip():
            kept.append(line)
        elif depth is None or indent <= depth:
            depth = indent if marked.match(content) else None
            if depth is None:
                kept.append(line)
    return "".join(kept)


def _mark(owner: CommentedMap | CommentedSeq, key: str | int, note: str) -> None:
    owner.yaml_add_eol_comment(f"{_MARK}: {note}", key, column=0)


def _move_comments(names: CommentedSeq, labels: CommentedMap) -> None:
    for position, name in enumerate(names):
        if comments := names.ca.items.get(position):
            labels.ca.items[name] = [None, comments[1], comments[0], None]


def _in_line(collection: Any) -> Any:
    collection.fa.set_flow_style()
    return collection


def _short(number: float) -> float:
    return int(number) if number.is_integer() else number
