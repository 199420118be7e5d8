"""A table of points as a field crew, a GPS unit or a GIS saves it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.errors import InputError
from csp_iu.io.tables import NUMBER, folded, header_words, read_cells

# The words that mark each coordinate's column, in the order in which they are looked for.
_DEGREES = (("longitude", "lon", "long", "lng"), ("latitude", "lat"))
_PLANE = (("x", "easting", "east", "xcoord"), ("y", "northing", "north", "ycoord"))
_PIXELS = (("column", "col"), ("row",))
_SLICES = ("z", "slice")
_WKT_POINT = re.compile(r"point\s*z?m?\s*\(\s*(\S+)\s+([^\s)]+)[^)]*\)", re.IGNORECASE)
_PART = r"(\d+(?:[.,]\d+)?)"
# Such as 35.75N, W 78° 39.5' or 35°44'12.3"N.
_ANGLE = re.compile(
    rf"([-+NSEW]?)\s*{_PART}(?:[°º:\s]+{_PART}(?:['\u2032\u2019:\s]+{_PART})?)?"
    r"[°º'\"\u2032\u2033\u2019\u201d\s]*([NSEW]?)"
)


class _Angle(NamedTuple):
    name: str
    hemispheres: tuple[str, str]  # the positive one first
    most: int


_ANGLES = (_Angle("longitude", ("E", "W"), 180), _Angle("latitude", ("N", "S"), 90))


class PointTable(NamedTuple):
    """`coordinates` (n, 2 or 3) are NaN in a row that has none. `fields` are by folded name."""

    coordinates: Floats
    are_degrees: bool
    are_pixels: bool
    fields: dict[str, list[str]]
    lines: list[int]


def read_point_table(path: Path, dimensions: int, *, on_map: bool) -> PointTable | None:
    """None for a table with no header, which is a matrix of pixels."""
    cells = read_cells(path)
    headers = [each.strip() for each in cells.iloc[0]]
    if all(map(NUMBER.fullmatch, headers)):
        return None
    lines = cells.index[1:].tolist()
    columns: dict[str, list[str]] = {}
    for header, (_, column) in zip(headers, cells.iloc[1:].items(), strict=True):
        if header and folded(header) in map(folded, columns):
            raise InputError(f"two columns are named `{header}`; rename one")
        columns[header] = [each.strip() for each in column]
    columns |= _from_wkt(columns)
    chosen, kind = _coordinate_columns(columns, dimensions, on_map=on_map)
    angles = _ANGLES if kind == _DEGREES else (None,) * len(chosen)
    coordinates = [
        [_coordinate(*cell, header, angle) for cell in zip(columns[header], lines, strict=True)]
        for header, angle in zip(chosen, angles, strict=True)
    ]
    fields = {folded(name): texts for name, texts in columns.items() if name not in chosen}
    return PointTable(np.transpose(coordinates), kind == _DEGREES, kind == _PIXELS, fields, lines)


def _from_wkt(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """The columns x and y, if one holds such as `POINT (1 2)`."""
    for texts in columns.values():
        if any(texts) and all(map(_WKT_POINT.fullmatch, filter(None, texts))):
            return {
                axis: [_WKT_POINT.sub(rf"\{group}", text) for text in texts]
                for group, axis in enumerate("xy", 1)
            }
    return {}


def _coordinate_columns(
    headers: Iterable[str], dimensions: int, *, on_map: bool
) -> tuple[list[str], tuple[tuple[str, ...], ...]]:
    """Degrees come first on a map, since they need no word on their CRS."""
    for kind in (_DEGREES, _PLANE, _PIXELS) if on_map else (_PLANE, _PIXELS, _DEGREES):
        axes = (*kind, _SLICES)[:dimensions]
        matches = [_matches(headers, words) for words in axes]
        if not all(matches):
            continue
        if len(rivals := max(matches, key=len)) > 1:
            raise InputError(f"{' and '.join(rivals)} could each be a coordinate; keep only one")
        return [each[0] for each in matches], kind
    wanted = "x, y and z" if dimensions > 2 else "x and y, or longitude and latitude"
    raise InputError(
        f"a table of points needs the columns {wanted}, but its first line has "
        f"{', '.join(headers)}; remove any title above the header"
    )


def _matches(headers: Iterable[str], words: tuple[str, ...]) -> list[str]:
    """The headers that are one of these words, or else that hold one, as `GPS Lat (deg)` does."""
    exact = [each for each in headers if folded(each) in words]
    return exact or [each for each in headers if set(header_words(each)) & set(words)]


def _coordinate(text: str, line: int, header: str, angle: _Angle | None) -> float:
    plain = text.replace("\u2212", "-").upper()
    if plain in ("", "NA", "N/A", "NAN"):
        return np.nan
    if NUMBER.fullmatch(plain):
        value = float(plain.replace(",", "."))
    elif angle is None or (degrees := _degrees(plain, angle)) is None:
        form = f"a {angle.name}" if angle else "a number with no separator of thousands"
        raise InputError(f"`{header}` must be {form}, not '{text}'", line=line)
    else:
        value = degrees
    if angle is not None and abs(value) > angle.most:
        problem = f"'{text}' is no {angle.name}; are the columns swapped, or not in degrees?"
        raise InputError(problem, line=line)
    return value


def _degrees(text: str, angle: _Angle) -> float | None:
    if not (match := _ANGLE.fullmatch(text)):
        return None
    before, *parts, after = match.groups("0")
    degrees, minutes, seconds = (float(each.replace(",", ".")) for each in parts)
    positive, negative = angle.hemispheres
    signs = {"": 1, "+": 1, positive: 1, "-": -1, negative: -1}
    if before + after not in signs or max(minutes, seconds) >= 60:
        return None
    return signs[before + after] * (degrees + minutes / 60 + seconds / 3600)
