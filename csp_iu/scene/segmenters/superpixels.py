"""scikit-image's superpixels, made to work on any raster and at any size."""

from typing import Annotated

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.registry import Span
from csp_iu.scene.raster import Raster
from csp_iu.scene.segmenters.channels import Channels
from csp_iu.scene.segmenters.exact import flat_zones
from csp_iu.scene.segmenters.split_merge import without_specks
from csp_iu.scene.segmenters.stitching import Amount, at_working_size, wanted_regions
from csp_iu.scene.segmenters.supervoxels import supervoxels

_LEAST_YIELD = 0.6  # With a smaller share of the wanted regions, SLIC tries again with more blur.
_SPECK = 1 / 4  # Pieces under this share of a region's wanted size join a neighbour.


def auto(raster: Raster, *, regions: Amount = None, size: Amount = None) -> Ints:
    """A drawing's areas of one colour; for anything else, `slic`."""
    zones = flat_zones(raster, wanted_regions(raster, regions, size)[0])
    return slic(raster, regions=regions, size=size) if zones is None else zones


def slic(
    raster: Raster,
    *,
    regions: Amount = None,
    size: Amount = None,
    compactness: Annotated[float, Span(0.01, 10_000)] = 15,
    iterations: Annotated[float, Span(1, 100)] = 3,
) -> Ints:
    """Regions of even size, by k-means on colour and place (Achanta and others, 2012)."""
    run = _planar_slic if len(raster.shape) == 2 else supervoxels
    return run(raster, regions=regions, size=size, compactness=compactness, iterations=iterations)


@at_working_size
def _planar_slic(
    image: Channels, pixels_a_region: float, *, compactness: float, iterations: float
) -> Ints:
    from skimage import segmentation

    wanted = max(1, round(image[..., 0].size / pixels_a_region))
    # Noise shatters the clusters, and their scraps then merge into a few huge regions.
    for blur in (0, 1, 2):
        ids: Ints = segmentation.slic(
            image,
            n_segments=wanted,
            # scikit-image scales the values to 0..1 first.
            compactness=compactness / (float(np.ptp(image)) or 1),
            max_num_iter=int(iterations),
            sigma=blur,
            convert2lab=False,
            min_size_factor=_SPECK,
        )
        if ids.max() >= _LEAST_YIELD * wanted:
            break
    return ids


@at_working_size
def felzenszwalb(
    image: Channels,
    pixels_a_region: float,
    *,
    scale: Annotated[float, Span(0.01, 1_000_000)] = 10,
    sigma: Annotated[float, Span(0, 20)] = 0.5,
) -> Ints:
    """Regions of any shape, by merging across weak edges (Felzenszwalb and Huttenlocher, 2004)."""
    from skimage import segmentation

    # scikit-image divides `scale` by 255, and its regions average some 3 times `min_size`.
    least = max(1, round(pixels_a_region / 3))
    ids: Ints = segmentation.felzenszwalb(image / 255, scale, sigma, min_size=least)
    # Some scraps hang on to their segment only by a corner.
    return without_specks(ids, image, least / 2)
