"""Puts the labels of a table in the place of `labels: {from: FILE}`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.language.documents import Document, Entry
from csp_iu.language.label_tables import LabelTable, LegendEntry, plain_name, read_label_table


def split_off_table(document: Document) -> tuple[Document | None, Document]:
    """The table as a knowledge base, if there is one, and the rest as one that extends it."""
    root = document.root
    labels = root.child("labels")
    named = labels and labels.child("from")
    if labels is None or named is None or not isinstance(named.content, str):
        return None, document
    assert isinstance(root.content, dict)
    assert isinstance(labels.content, dict)
    if not (path := Path(document.file or "").parent / named.content).parent.exists():
        raise document.error(f"there is no label table {path}", "labels", "from")
    table = read_label_table(path)
    own = {name: entry for name, entry in labels.content.items() if name != "from"}
    sections = _sections(table, document)
    rest = {**root.content, "labels": replace(labels, content=own)}
    if "ignore" in sections:
        rest["ignore"] = sections["ignore"]
    parent = Document(Entry(sections, 1), str(table.file))
    return parent, replace(document, root=replace(root, content=rest))


def _sections(table: LabelTable, document: Document) -> dict[str, Entry]:
    written = document.root.child("ignore")
    ignore = [] if written is None or written.content is None else [written]
    if written is not None and isinstance(written.content, list):
        ignore = written.content
    ignored = {each.content for each in ignore if isinstance(each.content, int)}
    entries = [each for each in table.entries if each.value not in ignored]
    left_out = list(table.ignored)
    if len(entries) > limits.LABELS.most:  # FreeSurfer's table has every atlas in it.
        text = f"_{plain_name(document.text)}_"
        kept = [each for each in entries if not each.value or f"_{plain_name(each.name)}_" in text]
        left_out += sorted({each.value for each in entries} - {each.value for each in kept})
        entries = kept
    names = {each.value: each.name for each in entries}
    groups = {
        name: [names[value] for value in values if value in names]
        for name, values in table.groups.items()
    }
    sections = {"labels": Entry(dict(_labels(entries, table.file)), 1), "groups": _entry(groups, 1)}
    if left_out:
        line = document.line("labels", "from")
        sections["ignore"] = Entry([*ignore, *(_entry(each, line) for each in left_out)], line)
    return sections


def _labels(entries: list[LegendEntry], file: Path) -> Iterator[tuple[str, Entry]]:
    """Rows of one name are one label. A colour that several labels have tells none of them."""
    by_name = defaultdict(list)
    for entry in entries:
        if not entry.name.strip():
            raise InputError(f"the value {entry.value} has no name", file, entry.line)
        by_name[entry.name].append(entry)
    uses = Counter(rows[0].color for rows in by_name.values())
    for name, rows in by_name.items():
        details: dict[str, Any] = {"value": [each.value for each in rows]}
        if (color := rows[0].color) is not None and uses[color] == 1:
            details["color"] = list(color)
        yield name, _entry(details, rows[0].line)


def _entry(content: Any, line: int) -> Entry:
    if isinstance(content, dict):
        return Entry({key: _entry(each, line) for key, each in content.items()}, line)
    if isinstance(content, list):
        return Entry([_entry(each, line) for each in content], line)
    return Entry(content, line, str(content))
