"""Conditions on the features of whole objects, with their units.

Each comparison is made on one scale, which its own words choose:

| the comparison has | sizes are measured in |
| --- | --- |
| a unit, such as `m`, `ha` or `px` | that unit |
| `%` | shares of the image |
| `width` or `height`, and an area or a length | pixels |
| two of `width`, `height` and `depth` | shares of the side of a square as large as the image |
| none of these | their own scales, as for regions |
"""

import inspect
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.evidence.appearance import suits_outlines
from csp_iu.geometry import MAGNITUDES, UNITS
from csp_iu.judge.object_measures import Objects, measures
from csp_iu.judge.rule_context import UnfitSceneError
from csp_iu.language import Expression, KnowledgeBase
from csp_iu.language.expressions import (
    Comparison,
    Feature,
    Logic,
    Node,
    Number,
    evaluate,
    names_in,
    walk,
    with_leaves,
)
from csp_iu.language.features import underived
from csp_iu.scene import RegionGraph
from csp_iu.scene.region_features import Features, is_built_in
from csp_iu.scene.sizes import LENGTHS, SHARES, area_in, length_in, proportions, spacing_at

# Values that differ by this share are equal, so that 3 pixels of 0.1 m are 0.3 m long.
_ROUNDING = 1e-10
_FRACTIONS = ("rectangularity", "solidity", "compactness")
_PLAIN = (*_FRACTIONS, "elongation", "holes", "segments")
ONE_SIDE = "side"


@measures("meets")
def meets(objects: Objects, condition: Expression) -> Ints:
    return _holds(objects, condition.tree).astype(np.int64)


@measures("outlined")
def outlined(objects: Objects, label: int) -> Ints:
    features, own = objects.context.features, objects.context.kb.labels[label]
    return suits_outlines(features, own, objects.graph, objects.of_region).astype(np.int64)


def readings(objects: Objects, condition: Expression) -> dict[str, tuple[Floats, str]]:
    """Each name in a condition, with its values and unit where it is first compared."""
    found: dict[str, tuple[Floats, str]] = {}
    for node, _ in walk(condition.tree):
        for link in node.links if isinstance(node, Comparison) else ():
            scale = _Scale(objects, link)
            found |= {name: scale.reading(name) for name in names_in(link) if name not in found}
    return found


def _holds(objects: Objects, node: Node) -> Bools:
    if isinstance(node, Logic):
        parts = [_holds(objects, operand) for operand in node.operands]
        if node.operator == "not":
            return ~parts[0]
        return reduce(np.logical_and if node.operator == "and" else np.logical_or, parts)
    assert isinstance(node, Comparison)
    return reduce(np.logical_and, (_Scale(objects, link).verdicts() for link in node.links))


def scale_of(link: Comparison, built_in: set[str]) -> str:
    """`px`, `m`, `%`, `ONE_SIDE`, or empty for each of the built-in features' own scales."""
    written = {node.unit for node, _ in walk(link) if isinstance(node, Number)} - {""}
    if "px" in written and written & UNITS.keys():
        raise UnfitSceneError("compares pixels with metres")
    sides = built_in & {"width", "height", "depth"}
    if written & UNITS.keys():
        return "m"
    if "px" in written or (sides and built_in & {"area", *LENGTHS}):
        return "px"
    return ONE_SIDE if len(sides) > 1 else "%" * bool(written)


class _Scale(Features):
    """The features of some objects, on the scale of one comparison."""

    def __init__(self, objects: Objects, link: Comparison) -> None:
        kb, graph = objects.context.kb, objects.graph
        super().__init__(graph, kb.features)
        self._kb, self._link, self._scene_area = kb, link, objects.context.graph.total_area
        names = underived(kb, names_in(link)) - kb.measures.keys()
        self._names = {name for name in names if is_built_in(graph, name)}
        self._unit, self._unknowns = scale_of(link, self._names), objects.unknowns
        self._refuse_wrong_unit()

    def _refuse_wrong_unit(self) -> None:
        """Where a built-in feature is compared with a bare amount, it is plain what was meant."""
        for unit in self._physical_units:
            if UNITS[unit].power > self.graph.geometry.ndim:
                self.graph.geometry.require_size(unit)
        match self._link.operands:
            case (Feature(name), Number(value, unit)) | (Number(value, unit), Feature(name)):
                power = UNITS[unit].power if unit in UNITS else 0
            case _:
                return
        if name not in self._names:
            return
        if name in (*SHARES, *_FRACTIONS) and not unit and value > 1:
            hint = f"{value:g} px or {value:g}%" if name in SHARES else f"{value:g}%"
            raise UnfitSceneError(f"uses {name}, which is a share from 0 to 1; write {hint}")
        if name in _PLAIN and unit not in ("", "%"):
            raise UnfitSceneError(f"uses {name}, which is a plain number, with no unit")
        if name == "area" and power:
            self.graph.geometry.require_size(unit)
        if name in (*SHARES, *LENGTHS):
            own = self._power(name)
            if power not in (0, own) or (name in LENGTHS and unit == "%"):
                raise UnfitSceneError(f"uses {name}, which is {MAGNITUDES[own]}, and {unit} is not")

    @property
    def _physical_units(self) -> list[str]:
        numbers = (node for node, _ in walk(self._link) if isinstance(node, Number))
        return [number.unit for number in numbers if number.unit in UNITS]

    def _power(self, name: str) -> int:
        """That of the unit of a size. In a volume, the perimeter is a surface."""
        ndim = self.graph.geometry.ndim
        return {"area": ndim, "perimeter": ndim - 1}.get(name, 1)

    def verdicts(self) -> Bools:
        a, b = (evaluate(with_leaves(each, self._plain), self) for each in self._link.operands)
        sides = {"a": np.where(np.isclose(a, b, _ROUNDING, 0), b, a), "b": b}
        compared = Comparison((Feature("a"), Feature("b")), self._link.operators)
        return np.full(len(self.graph), evaluate(compared, sides.__getitem__))

    def _plain(self, leaf: Number | Feature) -> Node:
        if isinstance(leaf, Feature) or leaf.unit in ("", "px"):
            return leaf
        return Number(leaf.value * (0.01 if leaf.unit == "%" else float(UNITS[leaf.unit].size)))

    def measured(self, name: str) -> Floats:
        graph, unit = self.graph, self._unit
        if name in self._kb.measures:
            return _measured_in_python(graph, self._kb, name)
        if name == "area" and unit:
            return graph.area / self._scene_area if unit == "%" else area_in(graph, unit)
        if name in self._names and name in (*SHARES, *LENGTHS) and unit in ("px", "m"):
            return length_in(graph, name, spacing_at(graph, unit))
        if name in self._names and name in SHARES and unit == ONE_SIDE and graph.shape:
            spacing = proportions(graph)
            side = (spacing * graph.shape).prod(axis=1) ** (1 / len(graph.shape))
            return length_in(graph, name, spacing / side[:, None])
        return self._unknowns.feature(name) if name in self._names else graph.feature(name)

    def reading(self, name: str) -> tuple[Floats, str]:
        """A feature's values for people to read, and their unit."""
        if name not in self._names or name not in ("area", *SHARES, *LENGTHS):
            return self(name), ""
        cells = f" {self.graph.geometry.unit_name()}"
        if self._unit == ONE_SIDE and self.graph.shape:
            return length_in(self.graph, name, spacing_at(self.graph, "px")), cells
        if self._unit == "%":
            return 100 * self(name), "%"
        if self._unit == "m":
            power = self._power(name)
            written = (unit for unit in self._physical_units if UNITS[unit].power == power)
            unit = next(written, "m" if power == 1 else f"m{power}")
            return self(name) / float(UNITS[unit].size), f" {unit}"
        return self(name), cells * (self._unit == "px" or name not in SHARES)


def _measured_in_python(graph: RegionGraph, kb: KnowledgeBase, name: str) -> Floats:
    function: Callable[..., Any] = kb.measures[name]
    takes_image = "image" in inspect.signature(function).parameters
    if takes_image and graph.raster is None:
        raise UnfitSceneError(f"uses {name}, which reads the image; give the image too")
    values = np.empty(len(graph))
    for region, (window, mask) in enumerate(graph.crops()):
        image = {"image": graph.raster.pixels[window]} if takes_image and graph.raster else {}
        value = function(mask, **image)
        try:
            values[region] = value
        except (TypeError, ValueError):
            raise InputError(f"the measure '{name}' gave {value!r}, and not a number") from None
    return values
