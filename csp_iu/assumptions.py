"""What a user says of files that are ambiguous by themselves."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from csp_iu.errors import InputError, unknown

EXIF_CHOICES = ("apply", "ignore")
SCORE_KINDS = ("logits", "weights", "stretched", "labels-first", "labels-last")


@dataclass(frozen=True)
class Assumptions:
    """The arguments of `assuming`."""

    crs: str | None = None
    exif: str | None = None
    scores_are: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.exif is not None and self.exif not in EXIF_CHOICES:
            raise InputError(unknown("choice for EXIF", self.exif, EXIF_CHOICES))
        for kind in self.scores_are:
            if kind not in SCORE_KINDS:
                raise InputError(unknown("kind of scores", kind, SCORE_KINDS))
        for rivals in (("logits", "weights"), ("labels-first", "labels-last")):
            if set(rivals) <= set(self.scores_are):
                raise InputError(f"scores cannot be both {' and '.join(rivals)}")


_current: ContextVar[Assumptions | None] = ContextVar("assumptions", default=None)


def assumed() -> Assumptions:
    return _current.get() or Assumptions()


@contextmanager
def assuming(
    *, crs: str | None = None, exif: str | None = None, scores_are: str | Iterable[str] = ()
) -> Iterator[None]:
    """Settle how the files that are read in this block are understood.

    `crs` is that of maps which state none. `exif` is `apply` if masks were made on a rotated photo
    as a viewer shows it, or `ignore` if on its stored pixels. `scores_are` takes `SCORE_KINDS`.
    """
    kinds = (scores_are,) if isinstance(scores_are, str) else tuple(scores_are)
    token = _current.set(Assumptions(crs, exif, kinds))
    try:
        yield
    finally:
        _current.reset(token)
