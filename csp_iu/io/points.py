"""Labelled points, from a layer or a table, laid on the pixels of an image."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference
from csp_iu.geometry import Grid
from csp_iu.io.annotations.classes import Classes
from csp_iu.io.annotations.drawing import annotation_layer
from csp_iu.io.legends import IGNORED
from csp_iu.io.paths import holds_annotations, reading
from csp_iu.io.pixels.maps import assumed_system, rasterio_session
from csp_iu.io.point_tables import PointTable, read_point_table
from csp_iu.io.vectors.layers import WGS_84, Layer
from csp_iu.io.vectors.placing import on_image
from csp_iu.language.knowledge import KnowledgeBase

# A point on the line between two pixels must not fall to either side by the chance of rounding.
_DECIMALS = 6

_log = logging.getLogger(__name__)


class Points(NamedTuple):
    """The flat index and the label of each point on an image. `is_inside` is of all the points."""

    cells: Ints
    labels: Ints
    is_inside: Bools

    def painted(self, shape: tuple[int, ...]) -> Ints:
        """A sparse mask. A pixel whose points disagree has no label."""
        labels = np.full(shape, IGNORED, np.int16)
        labels.flat[self.cells] = self.labels
        labels.flat[self.cells[labels.flat[self.cells] != self.labels]] = IGNORED
        return labels


class _Survey(NamedTuple):
    """Points as their file has them."""

    coordinates: Floats
    labels: Ints
    crs: str | None
    are_pixels: bool = False


def read_points(path: Path, kb: KnowledgeBase, grid: Grid, *, may_miss: bool) -> Points | None:
    """From a layer or a table, or None if it holds something else.

    Unless they `may_miss`, some must lie on the grid.
    """
    with reading(path):
        if (survey := _survey(path, Classes(kb), grid)) is None:
            return None
        is_labelled = survey.labels != IGNORED
        if not is_labelled.any():
            raise InputError("no point has both a place and a label")
        coordinates, labels = survey.coordinates[is_labelled], survey.labels[is_labelled]
        cells, is_inside = _placed(survey._replace(coordinates=coordinates), grid, path)
        if not len(cells) and not may_miss:
            raise InputError(f"no point lies on the image; {_hint(survey, grid)}")
    return Points(cells, labels[is_inside], is_inside)


def _survey(path: Path, classes: Classes, grid: Grid) -> _Survey | None:
    if holds_annotations(path):
        layer = annotation_layer(path, with_points=True)
        if layer is None or not layer.is_of_points:
            return None
        grid.require_plane("a layer of points")
        return _of_layer(layer, classes, grid, path)
    table = read_point_table(path, grid.ndim, on_map=grid.georeference is not None)
    return None if table is None else _of_table(table, classes, path)


def _of_layer(layer: Layer, classes: Classes, grid: Grid, path: Path) -> _Survey:
    names = classes.of_features(layer.features, path)
    label_of = {name: classes.label_of(name) for name in dict.fromkeys(names) if name}
    placeless = [each for each in layer.features if not each.points or np.isnan(each.points).any()]
    if placeless:
        message = "%s: passed over %d feature(s) with no point; the first is feature %d."
        _log.warning(message, path, len(placeless), placeless[0].number)
    coordinates = np.array([point for each in layer.features for point in each.points])
    counts = [len(each.points) for each in layer.features]
    labels = np.repeat([label_of.get(name, IGNORED) for name in names], counts)
    labels[np.isnan(coordinates).any(axis=1)] = IGNORED
    is_standard = layer.is_geojson and grid.georeference and _could_be_degrees(coordinates)
    return _Survey(coordinates, labels, layer.crs or (WGS_84 if is_standard else None))


def _could_be_degrees(points: Floats) -> bool:
    return not (np.abs(points) > (180, 90)).any()


def _of_table(table: PointTable, classes: Classes, path: Path) -> _Survey:
    if not table.lines:
        raise InputError("this table has a header and no points")
    field = classes.field_among(table.fields, path)
    names = [_whole(name) for name in table.fields[field]]
    is_whole = np.isfinite(table.coordinates).all(axis=1) & np.array(names, str).astype(bool)
    if lacking := int((~is_whole).sum()):
        message = "%s: passed over %d row(s) with no place or no `%s`; the first is line %d."
        _log.warning(message, path, lacking, field, table.lines[int(is_whole.argmin())])
    rows = np.flatnonzero(is_whole)
    labels = np.array([classes.label_of(names[row], table.lines[row]) for row in rows], np.int64)
    crs = WGS_84 if table.are_degrees else None
    return _Survey(table.coordinates[rows], labels, crs, table.are_pixels)


def _whole(text: str) -> str:
    """A column of numbers with gaps is often saved as 3.0."""
    number, _, decimals = text.replace(",", ".").partition(".")
    return number if number.isdecimal() and decimals in ("0", "00") else text


def _placed(survey: _Survey, grid: Grid, path: Path) -> tuple[Ints, Bools]:
    """The cells of the points on the image, by the first reading that puts any there."""
    for points, notice in _readings(survey, grid.georeference):
        with np.errstate(invalid="ignore", over="ignore"):
            points = np.floor(points.round(_DECIMALS))
        is_inside = np.asarray(((points >= 0) & (points < grid.sizes)).all(axis=1))
        if is_inside.any():
            if notice:
                _log.warning("%s: %s.", path, notice)
            inside = points[is_inside].astype(np.int64)
            place = grid.placement
            cells = inside[:, ::-1] if place is None else place.cells(inside, grid.shape)
            return np.asarray(np.ravel_multi_index(tuple(cells.T), grid.shape)), is_inside
    return np.zeros(0, np.int64), np.zeros(len(survey.coordinates), np.bool_)


def _hint(survey: _Survey, grid: Grid) -> str:
    if grid.georeference is None or survey.are_pixels:
        return "they are read as pixels, from 0"
    if (crs := survey.crs or _assumed_crs()) is None:
        return "give their CRS with --crs, and check that x and y are not swapped"
    return f"check that their CRS is {crs}, their signs, and the order of the coordinates"


def _readings(survey: _Survey, place: Georeference | None) -> Iterator[tuple[Floats, str | None]]:
    """What the coordinates may mean, as x and y in pixels, each with what to tell the user."""
    points, crs = survey.coordinates, survey.crs or _assumed_crs()
    if survey.crs is not None and (place is None or place.crs is None):
        raise InputError(
            f"these points are in {survey.crs}, and the image has no CRS; give a georeferenced "
            "one or --crs, or give the points as x and y with no CRS"
        )
    if place is None or survey.are_pixels:
        yield points, None
        if points.shape[1] == 2 and (points[:, 1] <= 0).all():
            yield points * (1, -1), "its y is negative, so it is taken as QGIS draws on an image"
    elif crs is not None:
        yield _on_map(points, crs, place), None
    else:
        yield on_image(points, None, place), None
        if place.crs is not None and _could_be_degrees(points):
            yield _on_map(points, WGS_84, place), "x and y are taken as degrees in WGS 84"


def _assumed_crs() -> str | None:
    with rasterio_session():
        return None if (system := assumed_system()) is None else str(system.to_string())


def _on_map(points: Floats, crs: str, place: Georeference) -> Floats:
    """One point that has no place in the map's CRS, such as 0,0, must not lose the others."""
    moved = on_image(points, crs, place)
    if len(points) == 1 or np.isfinite(moved).any():
        return moved
    return np.vstack([_on_map(half, crs, place) for half in np.array_split(points, 2)])
