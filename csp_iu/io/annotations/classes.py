"""Which field of a layer or a table holds the class, and which label each class means."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from csp_iu.assumptions import assumed
from csp_iu.errors import InputError, unknown
from csp_iu.io.legends import IGNORED, background_of, value_legend
from csp_iu.io.tables import folded
from csp_iu.io.vectors.layers import Feature
from csp_iu.language.knowledge import KnowledgeBase

_USUAL_FIELDS = ("classification", "label", "class", "class_name", "classname", "category", "name")

_log = logging.getLogger(__name__)


class Classes:
    """Label positions by name, and by stated value for files that number their classes."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self._exact = {name: position for position, name in enumerate(kb.label_names)}
        self._names = {folded(name): position for name, position in self._exact.items()}
        self.background = background_of(kb)
        stating = [(at, label) for at, label in enumerate(kb.labels) if label.states_value]
        values = {str(value): at for at, label in stating for value in label.values}
        # These are LabelMe's own names, and QuPath's.
        own = {"_background_": self.background, "__ignore__": IGNORED, "ignore*": IGNORED}
        ignored = dict.fromkeys(map(str, value_legend(kb).ignored), IGNORED)
        self._legend = own | ignored | values | self._names

    def label_of(self, name: str, line: int | None = None) -> int:
        if name in self._exact:
            return self._exact[name]
        if folded(name) in self._legend:
            return self._legend[folded(name)]
        problem = unknown("label", name, self._exact)
        if name.isdecimal():
            problem += ". A number must be stated as a label's `value`, or under `ignore`"
        raise InputError(problem, line=line)

    def field_among(self, fields: Mapping[str, Sequence[str]], path: Path) -> str:
        """The field of the classes, from each field's folded name and its texts.

        It is the one that the user named, or else the first usual one. If that holds no label, it
        is the only field that holds labels' names. Numbers are never taken on trust, since an id
        or a count could pass for them.
        """
        if (named := assumed().class_field) is not None:
            if folded(named) not in fields:
                raise InputError(unknown("field", named, fields))
            return folded(named)
        usual = next((each for each in _USUAL_FIELDS if any(fields.get(each, ()))), None)
        if usual is not None and _holds_any(fields[usual], self._legend):
            return usual
        naming = [each for each, texts in fields.items() if _holds_any(texts, self._names)]
        if len(naming) == 1:
            _log.info("%s: the classes are read from `%s`; see --class-field.", path, naming[0])
            return naming[0]
        if usual is not None and not naming:
            return usual  # Its first class is then refused by name.
        if choices := naming or [each for each, texts in fields.items() if any(texts)]:
            raise InputError(
                "it is not clear which field has the label; give --class-field, with one of "
                + ", ".join(choices)
            )
        raise InputError(f"no feature has a label; give it in one of {', '.join(_USUAL_FIELDS)}")

    def of_features(self, features: Sequence[Feature], path: Path) -> list[str]:
        """Each feature's class, which is empty if it has none."""
        if not features:
            return []
        headers = dict.fromkeys(header for each in features for header in each.fields)
        fields = {name: [_name(each.fields.get(name)) for each in features] for name in headers}
        names = fields[field := self.field_among(fields, path)]
        if unnamed := names.count(""):
            message = "%s: passed over %d feature(s) with no `%s`; the first is feature %d."
            _log.warning(message, path, unnamed, field, features[names.index("")].number)
        return names


def _holds_any(texts: Sequence[str], legend: Mapping[str, int]) -> bool:
    return any(folded(text) in legend for text in set(texts))


def _name(value: Any) -> str:
    """QuPath's derived class "Tumor: Positive" becomes "Tumor Positive"."""
    if isinstance(value, dict):
        value = value.get("name") or " ".join(map(str, value.get("names", ())))
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).replace(": ", " ")
