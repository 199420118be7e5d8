"""Finds, reads and extends knowledge bases.

`extend` merges documents before any name is resolved, so an inherited sentence is read with the
child's labels, groups and relations. Each inherited entry keeps its own file and line.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from csp_iu import limits
from csp_iu.errors import InputError, unknown
from csp_iu.language.builder import build_knowledge, validated
from csp_iu.language.documents import Document, Entry, as_yaml, parse_document, read_document
from csp_iu.language.imported_labels import split_off_table
from csp_iu.language.knowledge import KnowledgeBase, Origin
from csp_iu.language.schema import RuleEntry
from csp_iu.language.sentences import parse_rule
from csp_iu.language.source import Source
from csp_iu.language.terms import Vocabulary
from csp_iu.language.validation import Section, validate

# A knowledge base, its path, the name of a bundled one, or a mapping with the keys of a file.
KnowledgeSource = KnowledgeBase | str | PathLike[str] | Mapping[str, Any]
# A sentence, or a mapping with `rule` and perhaps `weight` and `name`.
RuleSource = str | Mapping[str, Any]

_BY_NAME = ("groups", "features", "relations", "models", "context", "repair")
_IN_A_LIST = ("rules", "compatibility")
_NOT_INHERITED = ("extend", "description")
_PATH_OPTIONS = ("weights", "backbone")


def load_knowledge(knowledge: KnowledgeSource) -> KnowledgeBase:
    """Read a knowledge base from a mapping, a file or, if no file has that name, those bundled."""
    if isinstance(knowledge, KnowledgeBase):
        return knowledge
    if isinstance(knowledge, Mapping):
        with _without_lines():
            return parse_knowledge(as_yaml(knowledge))
    if not isinstance(knowledge, str | PathLike):
        raise InputError(
            "expected a knowledge base, its path, a bundled name or a dict, "
            f"not {type(knowledge).__name__}"
        )
    path = _find(knowledge)
    return _built(read_document(path), path)


def parse_knowledge(text: str, file: str | PathLike[str] | None = None) -> KnowledgeBase:
    """Read a knowledge base from YAML text. `file` names it in messages and places `extend`."""
    if not isinstance(text, str):
        raise InputError(
            f"expected YAML text, not {type(text).__name__}; load_knowledge takes a dict or a path"
        )
    if not isinstance(file, str | PathLike | None):
        raise InputError(f"`file` should be a path, not {type(file).__name__}")
    return _built(parse_document(text, None if file is None else str(file)), None)


def bundled_names() -> list[str]:
    """The names of the knowledge bases that come with csp-iu."""
    return sorted(path.stem for path in bundled_folder().glob("*.yaml"))


def add_rules(
    kb: KnowledgeSource,
    sentences: RuleSource | Iterable[RuleSource],
    *,
    weight: float | None = None,
) -> KnowledgeBase:
    """A copy of `kb` with more rules, which may use its groups and named relations.

    `weight` makes soft those that have no weight of their own.
    """
    kb = load_knowledge(kb)
    is_one = isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable)
    given: list[Any] = [sentences] if is_one else list(sentences)
    limits.RULES.check(len(kb.rules) + len(given))
    vocabulary = Vocabulary(kb.label_names, kb.groups, kb.relations)
    added = tuple(
        parse_rule(Source(entry.rule.strip()), vocabulary, entry.weight, entry.name)
        for entry in (_rule_entry(each, weight) for each in given)
    )
    origin = kb.origin and replace(kb.origin, added=kb.origin.added + added)
    return replace(kb, rules=kb.rules + added).with_origin(origin)


def add_measures(kb: KnowledgeSource, **functions: Callable[..., float]) -> KnowledgeBase:
    """A copy of `kb` whose rules on objects may name these functions.

    Each takes an object's pixels, as a Boolean array cropped to its box, and gives a number. One
    with a parameter `image` also gets the image's bands there. They are not saved with `kb`.
    """
    kb = load_knowledge(kb)
    for name, function in functions.items():
        if not callable(function):
            raise InputError(f"the measure '{name}' should be a function, not {function!r}")
        if name in (*kb.features, "area", "volume"):
            raise InputError(f"'{name}' is already a feature; give the measure another name")
    return replace(kb, measures={**kb.measures, **functions}).with_origin(kb.origin)


def bundled_folder() -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "knowledge"
    return in_wheel if in_wheel.is_dir() else package.parent / "knowledge"


def _built(document: Document, path: Path | None) -> KnowledgeBase:
    origin = Origin(document.text, Path(document.file or "").parent.absolute())
    return build_knowledge(_with_ancestors(document), path).with_origin(origin)


def _rule_entry(given: object, weight: float | None) -> RuleEntry:
    if isinstance(given, str) and weight is None:
        return RuleEntry.model_construct(rule=given)
    if not isinstance(given, str | Mapping):
        kind = type(given).__name__
        raise InputError(f"a rule is a sentence, or a dict with `rule` and `weight`, not {kind}")
    entry = {"weight": weight, **({"rule": given} if isinstance(given, str) else given)}
    with _without_lines():
        return validate(parse_document(as_yaml({"rules": entry})), _Added).rules


class _Added(Section):
    rules: RuleEntry


@contextmanager
def _without_lines() -> Iterator[None]:
    """Values from Python are checked as YAML is, but their author never saw its lines."""
    try:
        yield
    except InputError as error:
        error.line = error.line if error.file else None
        raise


def _with_ancestors(document: Document, heirs: tuple[Path, ...] = ()) -> Document:
    document = _with_table(document)
    if document.root.child("extend") is None or (name := validated(document).extend) is None:
        return document
    own = Path(document.file or "")
    heirs = (*heirs, own)
    limits.ANCESTORS.check(len(heirs), document.file, document.line("extend"))
    try:
        path = _find(name, own.parent)
    except InputError as error:
        raise document.source(f"extend: {name}", "extend").error(error.problem) from None
    if path.resolve() in [each.resolve() for each in heirs]:
        chain = " extends ".join(each.name for each in (*heirs, path))
        raise document.error(f"a knowledge base cannot extend itself: {chain}", "extend")
    parent = _with_table(read_document(path))
    validated(parent)
    return extended(_with_ancestors(parent, heirs), document)


def _with_table(document: Document) -> Document:
    """Labels that are written beside `from` add to the table's, as a child's do to its parent's."""
    table, rest = split_off_table(document)
    if table is None:
        return document
    validated(table)
    validated(rest)
    return extended(table, rest)


def find_file(kind: str, written: Path, folder: Path, bundle: Path) -> Path | None:
    """The file at a path from `folder`, or else the YAML file of that name in `bundle`."""
    path = folder / written
    try:
        if path.exists() and not path.is_dir():
            return path
    except OSError as error:
        raise InputError(f"cannot read the {kind}: {error.strerror}", path) from None
    bundled = {file.stem: file for file in bundle.glob("*.yaml")}
    if (name := str(written).casefold()) in bundled:
        return bundled[name]
    if path.is_dir():
        raise InputError(f"this is a folder; a {kind} is a YAML file", path)
    return None


def _find(written: str | PathLike[str], folder: Path = Path()) -> Path:
    if found := find_file("knowledge base", Path(written), folder, bundled_folder()):
        return found
    path = folder / written
    nearby = sorted(str(Path(written).parent / file.name) for file in path.parent.glob("*.y*ml"))
    problem = unknown("knowledge base", str(written), [*bundled_names(), *nearby])
    raise InputError(f"no such file: {problem}")


def extended(parent: Document, child: Document) -> Document:
    """Both must have the shape of a knowledge base."""
    inherited = _mapping(_stamped(parent.root, parent.file))
    sections = {key: entry for key, entry in inherited.items() if key not in _NOT_INHERITED}
    if "evidence" in sections:
        sections["evidence"] = _with_whole_paths(sections["evidence"])
    for key, own in _mapping(child.root).items():
        if own.content is not None:
            sections[key] = _merged(key, sections[key], own, child) if key in sections else own
    return replace(child, root=replace(child.root, content=sections))


def _merged(key: str, inherited: Entry, own: Entry, child: Document) -> Entry:
    if key == "labels":
        labels = _labels(inherited, child)
        for name, entry in _labels(own, child).items():
            labels[name] = _label(labels[name], entry) if name in labels else entry
        return replace(own, content=labels)
    if key in _BY_NAME:
        return replace(own, content=_mapping(inherited) | _mapping(own))
    if key in _IN_A_LIST:
        replaced = {_name(entry) for entry in _items(own)} - {None}
        kept = [entry for entry in _items(inherited) if _name(entry) not in replaced]
        return replace(own, content=[*kept, *_items(own)])
    return own


def _labels(section: Entry, child: Document) -> dict[str, Entry]:
    if not isinstance(section.content, list):
        return _mapping(section)
    labels: dict[str, Entry] = {}
    for entry in section.content:
        if (name := str(entry.text)) in labels:
            raise replace(child, root=entry).error(f"the label '{name}' is listed twice")
        labels[name] = replace(entry, content=None, text=None)
    return labels


def _label(inherited: Entry, own: Entry) -> Entry:
    def details(label: Entry) -> dict[str, Entry]:
        return {"value": label} if isinstance(label.content, int | list) else _mapping(label)

    return replace(own, content=details(inherited) | details(own), text=None)


def _with_whole_paths(evidence: Entry) -> Entry:
    """Files that lie beside the parent must still be found from the child's folder."""
    if not (options := _mapping(evidence)):
        return evidence
    for key in options.keys() & _PATH_OPTIONS:
        entry = options[key]
        path = Path(entry.file or "").parent.absolute() / (entry.text or "")
        if entry.content is not None and (key == "weights" or path.is_dir()):
            options[key] = replace(entry, content=str(path), text=str(path))
    return replace(evidence, content=options)


def _stamped(entry: Entry, file: str | None) -> Entry:
    content = entry.content
    if isinstance(content, dict):
        content = {key: _stamped(each, file) for key, each in content.items()}
    elif isinstance(content, list):
        content = [_stamped(each, file) for each in content]
    return replace(entry, content=content, file=entry.file or file)


def _mapping(entry: Entry) -> dict[str, Entry]:
    return dict(entry.content) if isinstance(entry.content, dict) else {}


def _items(entry: Entry) -> list[Entry]:
    if entry.content is None:
        return []
    return entry.content if isinstance(entry.content, list) else [entry]


def _name(rule: Entry) -> str | None:
    name = rule.child("name")
    return None if name is None or name.content is None else name.text
