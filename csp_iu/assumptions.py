"""What a user says of files that are ambiguous by themselves."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from csp_iu.errors import InputError, require_type, unknown

EXIF_CHOICES = ("apply", "ignore")
PALETTE_CHOICES = ("indices", "colours")
SEGMENT_CHOICES = ("whole", "pieces")
SCORE_KINDS = ("logits", "weights", "out-of-N", "stretched", "labels-first", "labels-last")
RAS_LETTERS = (("L", "R"), ("P", "A"), ("I", "S"))  # Where each axis of RAS starts and ends.

_OUT_OF = re.compile(r"out-of-([1-9]\d{0,9})")
_SPACING = re.compile(r"(.*?)\s*(mm|um|\u00b5m|\u03bcm|nm)?", re.DOTALL)
_MILLIMETRES = {None: 1, "mm": 1, "nm": 1e-6}  # The others are micrometres.
_FINEST, _COARSEST = 1e-9, 1e9  # Millimetres. Beyond these a voxel's volume is no sound float.


@dataclass(frozen=True)
class Assumptions:
    """The arguments of `assuming`."""

    crs: str | None = None
    exif: str | None = None
    palette: str | None = None
    scores_are: tuple[str, ...] = ()
    segments_are: str | None = None
    spacing: tuple[float, ...] | None = None  # in millimetres
    orientation: str | None = None
    class_field: str | None = None

    def __post_init__(self) -> None:
        if self.orientation is not None:
            counts = [sum(map(self.orientation.count, ends)) for ends in RAS_LETTERS]
            if len(self.orientation) != 3 or counts != [1, 1, 1]:
                raise InputError(
                    "an orientation is the sides that x, y and z run towards: R or L, A or P, and "
                    f"S or I, in any order, such as RAS or LPS, not '{self.orientation}'"
                )
        if self.exif is not None and self.exif not in EXIF_CHOICES:
            raise InputError(unknown("choice for EXIF", self.exif, EXIF_CHOICES))
        if self.palette is not None and self.palette not in PALETTE_CHOICES:
            raise InputError(unknown("choice for palettes", self.palette, PALETTE_CHOICES))
        if self.segments_are is not None and self.segments_are not in SEGMENT_CHOICES:
            raise InputError(unknown("choice for segments", self.segments_are, SEGMENT_CHOICES))
        scales = {kind for kind in self.scores_are if _OUT_OF.fullmatch(kind)}
        for kind in set(self.scores_are) - scales:
            if kind not in SCORE_KINDS or kind == "out-of-N":
                examples = (each.replace("-N", "-100") for each in SCORE_KINDS)
                raise InputError(unknown("kind of scores", kind, examples))
        for rivals in ({"logits", "weights", *scales}, {"labels-first", "labels-last"}):
            if len(both := rivals.intersection(self.scores_are)) > 1:
                raise InputError(f"scores cannot be both {' and '.join(sorted(both))}")

    @property
    def describes_a_volume(self) -> bool:
        return self.spacing is not None or self.orientation is not None

    @property
    def certainty(self) -> int | None:
        """The score that stands for a probability of 1, if the user gave it as `out-of-N`."""
        return next(
            (int(found[1]) for found in map(_OUT_OF.fullmatch, self.scores_are) if found), None
        )


_current: ContextVar[Assumptions | None] = ContextVar("assumptions", default=None)


def assumed() -> Assumptions:
    return _current.get() or Assumptions()


@contextmanager
def assuming(
    *,
    crs: str | None = None,
    exif: str | None = None,
    palette: str | None = None,
    scores_are: str | Iterable[str] = (),
    segments_are: str | None = None,
    spacing: str | Iterable[float] | None = None,
    orientation: str | None = None,
    class_field: str | None = None,
) -> Iterator[None]:
    """Settle how the files that are read in this block are understood.

    `crs` is that of maps and points which state none. `exif` is `apply` if masks were made on a
    rotated photo as a viewer shows it, or `ignore` if on its stored pixels. `palette` is whether a
    mask's `indices` or `colours` count. `scores_are` takes `SCORE_KINDS`. `segments_are` is `whole`
    for a region for each id, or `pieces` for one for each connected piece.

    The next two are for volumes that state none, or only a library's default. `spacing` is along
    x, y and z, in millimetres or as text such as `0.26,0.26,0.29 um`. `orientation` is the sides
    that they run towards, as `RAS`.

    `class_field` is the field or column that holds the labels of polygons or points.
    """
    require_type("crs", crs, str | None, "text, such as 'EPSG:32633'")
    require_type("scores_are", scores_are, Iterable, "a kind of scores, or a list of them")
    kinds = (scores_are,) if isinstance(scores_are, str) else tuple(map(str, scores_are))
    require_type("orientation", orientation, str | None, "three letters, such as 'RAS'")
    require_type("class_field", class_field, str | None, "the name of a field")
    steps = None if spacing is None else _millimetres(spacing)
    letters = orientation and orientation.strip().upper()
    given = Assumptions(crs, exif, palette, kinds, segments_are, steps, letters, class_field)
    token = _current.set(given)
    try:
        yield
    finally:
        _current.reset(token)


def _millimetres(spacing: str | Iterable[float]) -> tuple[float, ...]:
    try:
        if isinstance(spacing, str) and (match := _SPACING.fullmatch(spacing.strip())):
            scale = _MILLIMETRES.get(match[2], 1e-3)
            steps = tuple(float(each) * scale for each in re.split("[,x×]", match[1]))
        else:
            steps = tuple(map(float, spacing))
    except (TypeError, ValueError):
        steps = ()
    if len(steps) != 3 or not all(_FINEST <= step <= _COARSEST for step in steps):
        raise InputError(
            "a spacing is three sizes above 0, along x, y and z, such as 0.8,0.8,2.5 for "
            f"millimetres or 0.26,0.26,0.29um, not {spacing!r}"
        )
    return steps
