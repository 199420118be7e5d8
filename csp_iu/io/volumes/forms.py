"""The form of a volume's file, and its placement from what the file and the user say."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats
from csp_iu.assumptions import assumed
from csp_iu.errors import InputError, MissingExtraError
from csp_iu.io.pixels.stored import Stored
from csp_iu.placement import PATIENT_ENDS, Placement, directions_of

MILLIMETRE = 1e-3
# Metres, by what NRRD, ImageJ and OME call a unit. ImageJ escapes the micro sign.
METRES = {"m": 1.0, "cm": 1e-2, "mm": MILLIMETRE, "nm": 1e-9, "inch": 0.0254}
METRES |= dict.fromkeys(("um", "\u00b5m", "\u03bcm", "\\u00b5m", "micron", "microns"), 1e-6)
_ROUNDING = 0.05  # A user types 0.8 for a spacing of 0.78125.

_log = logging.getLogger(__name__)


class Form(ABC):
    """All that a file holds but its voxels."""

    # Whether its library gives arrays as (x, y, z), rather than as (z, y, x).
    is_xyz: ClassVar[bool] = False

    @property
    @abstractmethod
    def suffix(self) -> str:
        """The ending of a file of this form, such as `.nii.gz`. A folder has none."""

    @property
    def unknown_sides(self) -> tuple[str, ...]:
        """The sides that mean nothing unless an orientation is stated."""
        return tuple(side for ends in PATIENT_ENDS for side in ends)

    @abstractmethod
    def write(self, path: Path, stored: Stored, placement: Placement) -> None:
        """Write a file like this one. If it has a legend, that gains any new `structures`."""

    @abstractmethod
    def for_labels(self) -> "Form":
        """The form of new labels that lie on this volume."""


def library(name: str, feature: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise MissingExtraError(feature, "volumes") from None


def placed(
    form: Form,
    sizes: Sequence[int],
    spacing: Sequence[float] | None = None,
    directions: Floats | None = None,
    origin: Floats | None = None,
    *,
    states_unit: bool = True,
) -> Placement:
    """From what a file states of x, y and z, in metres and in RAS. The user supplies the rest."""
    given = assumed()
    if spacing is not None and not all(0 < step < np.inf for step in spacing):
        spacing = None
    if spacing is not None and _is_default(spacing, directions, origin):
        if given.spacing is not None or (directions is None and not states_unit):
            spacing = None
        else:
            _log.info(
                "A header's spacing of %s may be only a default. If so, give the true --spacing.",
                _spacing_text(spacing),
            )
        if given.orientation is not None:
            directions = None
    if given.spacing is not None:
        spacing = _agreed(spacing, [step * MILLIMETRE for step in given.spacing])
    if given.orientation is not None and directions is None:
        directions = directions_of(given.orientation)
    placement = Placement.of(sizes, spacing, directions, origin)
    if given.orientation is not None and placement.orientation != given.orientation:
        _log.info("--orientation is not used for volumes that state their own.")
    unknown = () if placement.is_oriented else form.unknown_sides
    return replace(placement, unknown_sides=unknown, form=form)


def _is_default(spacing: Sequence[float], directions: Floats | None, origin: Floats | None) -> bool:
    """Whether this is what libraries write for a bare array: cubes of one unit, from the origin."""
    is_unit = any(np.allclose(spacing, unit, atol=0) for unit in METRES.values())
    is_straight = directions is None or np.array_equal(directions, np.diag(directions.diagonal()))
    return is_unit and is_straight and (origin is None or not origin.any())


def _agreed(stated: Sequence[float] | None, supplied: Sequence[float]) -> Sequence[float]:
    """Either of two spacings may be the wrong one, and a repair by that one would erase organs."""
    if stated is None:
        return supplied
    if not np.allclose(supplied, stated, rtol=_ROUNDING, atol=0):
        raise InputError(
            f"its header states a spacing of {_spacing_text(stated)}, but --spacing is "
            f"{_spacing_text(supplied)}; leave that out, or correct the header"
        )
    return stated


def _spacing_text(spacing: Sequence[float]) -> str:
    return ",".join(f"{step / MILLIMETRE:.4g}" for step in spacing) + " mm"


def as_given(array: NDArray[Any], placement: Placement | None) -> NDArray[Any]:
    """A view of an array on a volume's grid, with its axes as its file's library gives them."""
    if placement is None:
        return array
    in_file = placement.to_file(array)
    return in_file.swapaxes(0, 2) if placement.form.is_xyz else in_file
