"""SLIC in a volume, with supervoxels that are as long as they are wide on the patient.

scikit-image lays its seeds evenly among voxels whatever their spacing, which would make needles of
the supervoxels of a scan with thick slices.
"""

import math

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.geometry import Grid
from csp_iu.jit import inlined, kernel
from csp_iu.scene.raster import Raster
from csp_iu.scene.segmenters.channels import Channels, windowed_channels
from csp_iu.scene.segmenters.exact import flat_zones, intersect, pixels
from csp_iu.scene.segmenters.split_merge import without_specks
from csp_iu.scene.segmenters.stitching import LEAST_SIZE, WORKING_SIZE, Amount, wanted_regions
from csp_iu.scene.windows import strips

_WORKING_VOXELS = 2_000_000  # A volume is reduced for as long as it keeps this many.
_SPECK = 1 / 8  # Pieces under this share of a region's wanted size join a neighbour.
# Noise shatters the clusters. So each blur, in voxels, is tried on a slab so many steps between
# seeds thick, until its rows change cluster no more than so many times in a step.
_BLURS, _TRIAL_STEPS, _MOST_SHATTERED = (0, 0.6, 1.2), 3, 2.0
_REACHES_TRIED = 2000  # Enough to come within 1% of the wanted size.
# Air and bone take up most of a scan's range, so soft tissues differ less than colours do.
_CONTRAST = 5.0


def supervoxels(
    raster: Raster, *, regions: Amount, size: Amount, compactness: float, iterations: float
) -> Ints:
    """Ids (int32) on the raster's grid. A phantom keeps the borders of its flat zones."""
    regions, size = wanted_regions(raster, regions, size)
    if size < LEAST_SIZE:
        return pixels(raster)
    sides = np.array(Grid.of(raster.shape, placement=raster.placement).proportions)
    block = _block(sides, min(math.prod(raster.shape) / _WORKING_VOXELS, size / WORKING_SIZE))
    image = _working_image(raster, block)
    ids = _slic(image, sides * block, size / block.prod(), compactness / _CONTRAST, int(iterations))
    for axis in np.flatnonzero(block > 1)[::-1]:
        ids = ids.take(np.arange(raster.shape[axis]) // block[axis], axis)
    zones = flat_zones(raster, regions)
    return ids if zones is None else intersect(ids, zones)


def _block(sides: Floats, most: float) -> Ints:
    """The block of at most so many voxels that is nearest to a cube."""
    block = np.ones(len(sides), np.int64)
    while True:
        larger = block + np.isclose(sides * block, (sides * block).min(), rtol=0.05)
        if larger.prod() > most:
            return block
        block = larger


def _working_image(raster: Raster, block: Ints) -> Channels:
    shape = tuple((-(-np.array(raster.shape) // block)).tolist())
    slabs = [(rows, slice(None), slice(None)) for rows in strips(shape)]
    return np.concatenate(list(windowed_channels(raster, block.tolist(), slabs)))


def _slic(image: Channels, sides: Floats, size: float, compactness: float, iterations: int) -> Ints:
    steps = _seed_steps(image.shape[:-1], sides, size)
    middle, reach = len(image) // 2, math.ceil(_TRIAL_STEPS * steps[0] / 2)
    slab = image[max(middle - reach, 0) : middle + reach]
    for blur in _BLURS:
        trial = _clusters(_blurred(slab, blur, sides), steps, compactness, iterations)
        if np.count_nonzero(np.diff(trial)) <= _MOST_SHATTERED * trial.size / steps[-1]:
            break
    image = _blurred(image, blur, sides)
    return without_specks(_clusters(image, steps, compactness, iterations), image, _SPECK * size)


def _blurred(image: Channels, blur: float, sides: Floats) -> Channels:
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(image, (*(blur * sides.min() / sides), 0), truncate=2))


def _seed_steps(shape: tuple[int, ...], sides: Floats, size: float) -> Floats:
    """The voxels between seeds along each axis: at least one, and at most the whole axis."""
    reaches = np.geomspace(sides.min(), (sides * shape).max(), _REACHES_TRIED)
    steps = np.clip(reaches[:, None] / sides, 1, shape)
    return np.asarray(steps[np.abs(steps.prod(axis=1) - size).argmin()])


def _clusters(image: Channels, steps: Floats, compactness: float, iterations: int) -> Ints:
    """Each voxel's cluster. Distances count in steps between seeds."""
    shape = np.array(image.shape[:-1])
    counts = np.rint(shape / steps).astype(np.int64)
    steps = shape / counts
    seeds = ((np.indices(counts).reshape(3, -1).T + 0.5) * steps).astype(np.int64)
    centres = np.column_stack([seeds, image[*seeds.T]]).astype(np.float64)
    ids, nearest = np.zeros(shape, np.int32), np.empty(shape, np.float32)
    for _ in range(iterations):
        nearest.fill(np.inf)
        _assign(image, centres, steps, compactness, ids, nearest)
        sums, members = np.zeros_like(centres), np.zeros((len(centres), 1))
        _add_up(image, ids, sums, members)
        np.divide(sums, members, out=centres, where=members > 0)
    return ids


@kernel
def _assign(
    image: Channels,
    centres: Floats,
    steps: Floats,
    compactness: float,
    ids: Ints,
    nearest: Channels,
) -> None:
    """Each centre, a place and then a colour, bids for the voxels within one step of it."""
    for cluster, centre in enumerate(centres):
        for z in _near(centre[0], steps[0], ids.shape[0]):
            for y in _near(centre[1], steps[1], ids.shape[1]):
                to_line = ((z - centre[0]) / steps[0]) ** 2 + ((y - centre[1]) / steps[1]) ** 2
                for x in _near(centre[2], steps[2], ids.shape[2]):
                    distance = (to_line + ((x - centre[2]) / steps[2]) ** 2) * compactness**2
                    for channel in range(image.shape[3]):
                        distance += (image[z, y, x, channel] - centre[3 + channel]) ** 2
                    if distance < nearest[z, y, x]:
                        nearest[z, y, x], ids[z, y, x] = distance, cluster


@inlined
def _near(centre: float, step: float, size: int) -> range:
    return range(max(math.ceil(centre - step), 0), min(int(centre + step) + 1, size))


@kernel
def _add_up(image: Channels, ids: Ints, sums: Floats, members: Floats) -> None:
    for z in range(ids.shape[0]):
        for y in range(ids.shape[1]):
            for x in range(ids.shape[2]):
                cluster = ids[z, y, x]
                members[cluster, 0] += 1
                sums[cluster, 0] += z
                sums[cluster, 1] += y
                sums[cluster, 2] += x
                for channel in range(image.shape[3]):
                    sums[cluster, 3 + channel] += image[z, y, x, channel]
