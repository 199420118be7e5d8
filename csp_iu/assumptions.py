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

_OUT_OF = re.compile(r"out-of-([1-9]\d{0,9})")


@dataclass(frozen=True)
class Assumptions:
    """The arguments of `assuming`."""

    crs: str | None = None
    exif: str | None = None
    palette: str | None = None
    scores_are: tuple[str, ...] = ()
    segments_are: str | None = None

    def __post_init__(self) -> None:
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
) -> Iterator[None]:
    """Settle how the files that are read in this block are understood.

    `crs` is that of maps which state none. `exif` is `apply` if masks were made on a rotated photo
    as a viewer shows it, or `ignore` if on its stored pixels. `palette` is whether a mask's
    `indices` or `colours` count. `scores_are` takes `SCORE_KINDS`. `segments_are` is `whole` for
    a region for each id, or `pieces` for one for each connected piece.
    """
    require_type("crs", crs, str | None, "text, such as 'EPSG:32633'")
    require_type("scores_are", scores_are, Iterable, "a kind of scores, or a list of them")
    kinds = (scores_are,) if isinstance(scores_are, str) else tuple(map(str, scores_are))
    token = _current.set(Assumptions(crs, exif, palette, kinds, segments_are))
    try:
        yield
    finally:
        _current.reset(token)
