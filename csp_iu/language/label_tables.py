"""Tables of labels as other tools save them, for `labels: {from: FILE}`."""

import csv
import json
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize
from xml.etree import ElementTree

from csp_iu import limits
from csp_iu.errors import InputError, unknown
from csp_iu.language.knowledge import Color

BACKGROUND = "background"

_VALUE = r"(?P<value>-?\d{1,10})"
_RGB = r"(?P<r>\d{1,3})[\s,]+(?P<g>\d{1,3})[\s,]+(?P<b>\d{1,3})"
_ITK_SNAP = re.compile(rf'{_VALUE}\s+{_RGB}(\s+[\d.]+){{3}}\s+"(?P<name>.*)"')
_COLOUR_TABLE = re.compile(rf"{_VALUE}\s+(?P<name>[^\s,;]+)\s+{_RGB}\s+\d+(\s.*)?")
_BLANK_OR_COMMENT = re.compile(r"\s*(#+(\s.*)?)?")  # A row of a CSV may start with a colour.
_WHOLE_NUMBER = re.compile(rf"{_VALUE}([.,]0*)?")
_HEX_COLOUR = re.compile(r"#?([0-9a-fA-F]{6})([0-9a-fA-F]{2})?")
# The headings of a CSV's columns, best first, with nothing but their letters.
_VALUE_HEADINGS = ("value", "labelvalue", "pixelvalue", "code", "classid", "labelid", "index", "id")
_NAME_HEADINGS = ("name", "classname", "labelname", "label", "class", "structure", "description")
_COLOUR_HEADINGS = ("color", "colour", "hex")
_RGB_HEADINGS = (("r", "g", "b"), ("red", "green", "blue"), ("colorr", "colorg", "colorb"))

_log = logging.getLogger(__name__)


class LegendEntry(NamedTuple):
    """What a table, or a legend inside a mask, calls one value."""

    name: str
    value: int
    color: Color | None = None
    line: int = 1


@dataclass(frozen=True)
class LabelTable:
    """`groups` name sets of values, and `ignored` values mean "not labelled"."""

    file: Path
    entries: list[LegendEntry]
    groups: Mapping[str, list[int]] = field(default_factory=dict)
    ignored: tuple[int, ...] = ()


def plain_name(name: str) -> str:
    """`Left-Lung`, `left lung` and `left_lung` are one name."""
    return "_".join(re.findall(r"[^\W_]+", normalize("NFC", name).casefold())) or name


def read_label_table(path: Path) -> LabelTable:
    """By its content. `labels.json/total_mr` is one of the several tables in a file."""
    file, member = (path.parent, path.name) if path.parent.is_file() else (path, None)
    try:
        limits.YAML_BYTES.check(file.stat().st_size, file)
        table = _parsed(file, normalize("NFC", file.read_text(encoding="utf-8-sig")), member)
    except OSError as error:
        raise InputError(f"cannot read this label table: {error.strerror}", file) from None
    except UnicodeDecodeError:
        raise InputError("this label table is not UTF-8 text; save it as UTF-8", file) from None
    except (json.JSONDecodeError, ElementTree.ParseError, csv.Error, RecursionError) as error:
        raise InputError(f"this label table is damaged: {error}", file) from None
    if not table.entries:
        raise InputError("this table lists no labels", file)
    return table


def _parsed(file: Path, text: str, member: str | None) -> LabelTable:
    if text.lstrip().startswith("{") or file.suffix.lower() == ".json":
        if not isinstance(content := json.loads(text), dict):
            raise InputError("expected an object of names and values, as in nnU-Net's", file)
        return _from_json(file, content, member)
    if member is not None:
        raise InputError(f"this file is one table, so leave out '/{member}'", file)
    if text.lstrip().startswith("<"):
        return LabelTable(file, list(_from_style(file, ElementTree.fromstring(text.lstrip()))))
    numbered = enumerate(text.splitlines(), 1)
    lines = {at: line for at, line in numbered if not _BLANK_OR_COMMENT.fullmatch(line)}
    plain = {at: line for at, line in lines.items() if not line.lstrip().startswith("#")}
    first = next(iter(plain.values()), "").strip()
    for form in (_ITK_SNAP, _COLOUR_TABLE):
        if form.fullmatch(first):
            return LabelTable(file, _with_background(list(_from_lines(file, plain, form))))
    return LabelTable(file, list(_from_csv(file, lines)))


def _with_background(entries: list[LegendEntry]) -> list[LegendEntry]:
    """In medical tools 0 is always the background, so their tables may leave it out."""
    if entries and not any(each.value == 0 for each in entries):
        return [LegendEntry(BACKGROUND, 0), *entries]
    return entries


def _from_json(file: Path, content: dict[str, Any], member: str | None) -> LabelTable:
    """nnU-Net's dataset.json, values by name or names by value, or several such tables."""
    tables = {key: each for key, each in content.items() if isinstance(each, dict)}
    if member is not None and member not in tables:
        raise InputError(unknown("table", member, tables), file)
    if member is None and tables:
        member = _usual_table(file, list(tables))
    entries, groups, ignored = [], {}, list[int]()
    for key, item in (content if member is None else tables[member]).items():
        values = item if isinstance(item, list) else [item]
        if isinstance(item, str) and (match := _WHOLE_NUMBER.fullmatch(key)):
            entries.append(LegendEntry(item, int(match["value"])))
        elif not values or not all(_is_whole(each) for each in values):
            problem = f"expected a table of names and values, but '{key}' has {json.dumps(item)}"
            raise InputError(problem[:200], file)
        elif key == "ignore":
            ignored += map(int, values)
        elif len(values) == 1:
            entries.append(LegendEntry(key, int(values[0])))
        else:  # nnU-Net's regions, which may overlap.
            groups[key] = list(map(int, values))
    grouped = {value for values in groups.values() for value in values}
    unnamed = grouped - {each.value for each in entries}
    entries += [LegendEntry(f"label_{value}", value) for value in unnamed]
    entries.sort(key=lambda each: each.value)
    return LabelTable(file, _with_background(entries), groups, tuple(ignored))


def _usual_table(file: Path, names: list[str]) -> str:
    """nnU-Net's, the only one, or that of TotalSegmentator's default task."""
    if "labels" in names or len(names) == 1:
        return "labels" if "labels" in names else names[0]
    example = f"{file.name}/{next(name for name in names if name != 'total')}"
    if "total" not in names:
        raise InputError(f"this file has {len(names)} tables; choose one, as in {example}", file)
    _log.info("%s: its table 'total' is used; for another, write %s.", file, example)
    return "total"


def _is_whole(item: object) -> bool:
    """nnU-Net's converters write some numbers as text."""
    return bool(
        re.fullmatch(_VALUE, str(item).removesuffix(".0") if type(item) is float else str(item))
    )


def _from_style(file: Path, root: ElementTree.Element) -> Iterator[LegendEntry]:
    """QGIS's style of a raster: paletted, or pseudocolour with a class for each value."""
    for item in (*root.iter("paletteEntry"), *root.iterfind(".//colorrampshader/item")):
        value = _value(file, item.get("value", ""), None)
        yield LegendEntry(
            item.get("label", "").strip() or str(value), value, _hex(item.get("color"))
        )


def _from_lines(file: Path, lines: dict[int, str], form: re.Pattern[str]) -> Iterator[LegendEntry]:
    """ITK-SNAP's label descriptions, or a colour table of 3D Slicer or FreeSurfer."""
    for number, line in lines.items():
        if not (match := form.fullmatch(line.strip())):
            raise InputError("this line does not have the form of the first", file, number)
        name = BACKGROUND if match["name"] == "Clear Label" else match["name"]
        yield LegendEntry(name, int(match["value"]), _rgb(*match.group("r", "g", "b")), number)


def _from_csv(file: Path, lines: dict[int, str]) -> Iterator[LegendEntry]:
    first = next(iter(lines.values()), "")
    delimiter = next((mark for mark in "\t;," if mark in first), " ")
    texts = (f"{line}\n" for line in lines.values())
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    numbers = list(lines)
    cells = [(numbers[reader.line_num - 1], list(map(_one_line, row))) for row in reader]
    rows = {number: row for number, row in cells if any(row)}
    if first.lower().startswith("sep="):  # Excel's own first line.
        rows.pop(numbers[0])
    if not rows:
        return
    start = min(rows)
    value_at, name_at, colour_at = _columns(file, rows[start], start)
    if not _WHOLE_NUMBER.fullmatch(rows[start][value_at]):
        del rows[start]
    for number, row in rows.items():
        row += [""] * max(value_at, name_at, *colour_at)
        if not row[name_at]:
            raise InputError("this row has no name", file, number)
        colour = [row[at] for at in colour_at]
        color = _rgb(*colour) if len(colour) == 3 else _hex("".join(colour))
        yield LegendEntry(row[name_at], _value(file, row[value_at], number), color, number)


def _columns(file: Path, first: list[str], line: int) -> tuple[int, int, list[int]]:
    """Where the values, the names and any colours are: by their headings, or a row's own look."""
    numbers = [at for at, cell in enumerate(first) if _WHOLE_NUMBER.fullmatch(cell)]
    words = [at for at, cell in enumerate(first) if re.match(r"[^\W\d]", cell)]
    if numbers and words:
        return numbers[0], words[0], [at for at, cell in enumerate(first) if cell[:1] == "#"][:1]
    headings = [re.sub(r"[\W_]", "", cell.casefold()) for cell in first]
    names = [headings.index(each) for each in _NAME_HEADINGS if each in headings]
    values = [headings.index(each) for each in (*_VALUE_HEADINGS, "label") if each in headings]
    if not names or not values or names[0] == values[0]:
        raise InputError(
            "expected the headings `value` and `name`, or a table of nnU-Net, ITK-SNAP, "
            "3D Slicer, FreeSurfer or QGIS",
            file,
            line,
        )
    choices = (*((each,) for each in _COLOUR_HEADINGS), *_RGB_HEADINGS)
    colours = next((each for each in choices if set(each) <= set(headings)), ())
    return values[0], names[0], list(map(headings.index, colours))


def _one_line(cell: str) -> str:
    return " ".join(cell.split())


def _value(file: Path, text: str, line: int | None) -> int:
    if not (match := _WHOLE_NUMBER.fullmatch(text)) or text.endswith(",000"):
        raise InputError(f"a label's value must be a whole number, not '{text}'", file, line)
    return int(match["value"])


def _hex(text: str | None) -> Color | None:
    if not (match := _HEX_COLOUR.fullmatch(text or "")):
        return None
    red, green, blue = bytes.fromhex(match[1])
    return red, green, blue


def _rgb(*channels: str) -> Color | None:
    if not all(re.fullmatch(r"\d{1,3}", each) and int(each) < 256 for each in channels):
        return None
    red, green, blue = map(int, channels)
    return red, green, blue
