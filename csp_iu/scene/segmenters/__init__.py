"""Segmenters: `(raster, **options)` to an integer id for each pixel.

An id may name several pieces, and ids at nodata mean nothing: `RegionGraph.from_segments`
settles both.
"""

from collections.abc import Callable, Mapping
from typing import Annotated

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.registry import Registry, Span, checked_options, options_of
from csp_iu.scene.raster import Raster
from csp_iu.scene.segmenters.exact import intersect
from csp_iu.scene.segmenters.split_merge import split
from csp_iu.scene.segmenters.stitching import wanted_regions
from csp_iu.scene.synthesis import first_similar

__all__ = ["DEFAULT_SEGMENTER", "SEGMENTERS", "intersect", "segment", "split"]

DEFAULT_SEGMENTER = "auto"

# Each segmenter, and the number of dimensions that it holds in, or None for any.
_SEGMENTERS = {
    "auto": ("superpixels:auto", None),
    "slic": ("superpixels:slic", None),
    "felzenszwalb": ("superpixels:felzenszwalb", 2),
    "mean-shift": ("clustering:mean_shift", 2),
    "kmeans": ("clustering:kmeans", 2),
    "porter": ("clustering:porter", 2),
    "ohlander": ("clustering:ohlander", 2),
    "pixels": ("exact:pixels", None),
}
SEGMENTERS: Registry[Callable[..., Ints]] = Registry(
    "segmenter", {name: f"{__name__}.{path}" for name, (path, _) in _SEGMENTERS.items()}
)

_Similarity = Annotated[float, Span(0, 1)]
_MOST_DOUBLINGS = 6  # By then there are 64 times the regions.


def segment(
    raster: Raster, name: str | None = None, options: Mapping[str, object] | None = None
) -> Ints:
    """Run a segmenter by name, after checking its options.

    With the option `similarity`, ask for twice the regions until the synthesised image matches.
    """
    name, options = name or DEFAULT_SEGMENTER, options or {}
    segmenter = SEGMENTERS[name]
    _require_dimensions(name, len(raster.shape))
    accepted = options_of(segmenter) | {"similarity": _Similarity}
    settings = checked_options(f"{name} segmenter", options, accepted)
    if "regions" in settings and "size" in settings:
        raise InputError("give the segmenter either `regions` or `size`, not both")
    similarity = settings.pop("similarity", None)
    if similarity is None or "regions" not in accepted:
        return segmenter(raster, **settings)
    regions, _ = wanted_regions(raster, settings.pop("regions", None), settings.pop("size", None))
    attempts = (
        segmenter(raster, regions=regions * 2**doublings, **settings)
        for doublings in range(_MOST_DOUBLINGS + 1)
    )
    return first_similar(raster, attempts, similarity)


def _require_dimensions(name: str, dimensions: int) -> None:
    able = [each for each, (_, own) in _SEGMENTERS.items() if own in (None, dimensions)]
    if name not in able:
        raise InputError(
            f"the {name} segmenter works in {_SEGMENTERS[name][1]} dimensions, but this image has "
            f"{dimensions}; choose from {', '.join(able)}"
        )
