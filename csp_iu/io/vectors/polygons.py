"""Polygons as segments on an image's grid."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.features import rasterize

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.maps import rasterio_session
from csp_iu.io.tables.headers import ID_HEADERS
from csp_iu.io.vectors.layers import Feature, read_layer
from csp_iu.io.vectors.placing import area, meets, placed

_log = logging.getLogger(__name__)


def burn_polygons(path: Path, grid: OnGrid) -> tuple[Ints, NDArray[Any]]:
    """The feature at each pixel's centre (H, W) or -1, and the features' ids.

    Where features overlap, the smallest has the pixel, and of equal ones the last.
    """
    layer = read_layer(path)
    ids = _feature_ids(layer.features, path)
    for name, feature in zip(ids, layer.features, strict=True):
        if feature.other and not feature.polygons:
            raise InputError(f"feature {name} is a {feature.other}, not a polygon")
    features = placed(layer, grid, path)
    near = [index for index, each in enumerate(features) if meets(each, grid.shape)]
    near.sort(key=lambda index: -area(features[index]))
    owners = np.full(grid.shape, -1, np.int32)
    with rasterio_session():
        burn({index: features[index] for index in near}, owners)
    if owners.max() < 0:
        raise InputError("no polygon covers a pixel of the image")
    empty = [index for index, each in enumerate(features) if not each.polygons]
    if len(lost := np.setdiff1d(near + empty, owners)):
        message = "%s: %d polygon(s) get no pixel, and so no label; the first is %s."
        _log.warning(message, path, len(lost), ids[lost[0]])
    return owners, ids


def burn(features: Mapping[int, Feature], canvas: Ints, left: int = 0, top: int = 0) -> None:
    """Write each placed feature's key on the pixels whose centres it holds, in a rasterio session.

    `left` and `top` say where the canvas lies in the image.
    """
    shapes = [
        # rasterio passes over a triangle that is not closed.
        ({"type": "Polygon", "coordinates": [[*r.tolist(), r[0].tolist()] for r in rings]}, key)
        for key, feature in features.items()
        for rings in feature.polygons
    ]
    if shapes:
        rasterize(shapes, out=canvas, transform=Affine.translation(left, top))


def _feature_ids(features: Sequence[Feature], path: Path) -> NDArray[Any]:
    """The first id field that tells all features apart, or else the file's own numbers."""
    for name in ID_HEADERS:
        values = (feature.fields.get(name) for feature in features)
        given = [each for each in values if each not in (None, "") and each == each]
        if given and len(set(given)) == len(features):
            are_whole = all(isinstance(each, int | float) and each % 1 == 0 for each in given)
            return np.array(given, np.int64 if are_whole else str)
        if given:
            _log.warning("%s: `%s` has gaps or repeats, so it is not used as the id.", path, name)
    return np.array([feature.number for feature in features], np.int64)
