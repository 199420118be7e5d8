"""Segmenters that cluster the pixels: by k-means, by histograms or by mean shift."""

from itertools import combinations
from typing import Annotated

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.graphs import components
from csp_iu.jit import kernel
from csp_iu.registry import Span
from csp_iu.scene.segmenters.channels import Channels, has_data
from csp_iu.scene.segmenters.split_merge import without_specks
from csp_iu.scene.segmenters.stitching import at_working_size

_Clusters = Annotated[float, Span(1, 256)] | None

_SPECK = 1 / 8  # Pieces under this share of a region's wanted size join a neighbour.
# Validity nearly always prefers 2 or 3 clusters in a photo, which is too few to be of use.
_CLUSTER_COUNTS = range(6, 13)
_SAMPLES = 4000  # Enough to place a dozen centres.

_WAVELET_LEVELS = 2
_ENERGY_WINDOW, _EDGE_WIDTH = 5, 9  # In pixels: see `wavelet_energies`.
_TEXTURED = 1.5  # The wavelet energy, in units of colour, above which a pixel is textured.

_BINS = 64
_BLUR = 1.0  # In bins, so that noise makes no valleys.
_LEAST_BIN = 0.5  # In units of colour: finer bins would find valleys between stored levels.
_MOST_LEVELS = 12  # The depth of Ohlander's recursion.

_MOST_SHIFTS = 20  # Bounds the time that a slow climb takes.
_SETTLED = 0.01  # A squared shift, in bandwidths.
_SAME_MODE = 0.25  # In colour bandwidths. Any wider, and gradients chain unlike areas together.
_SMALL_BASIN = 1 / 4  # Of a region's wanted size. A smaller one joins a neighbour.
_VISITS_A_SLICE = 2_000_000  # A kernel cannot be interrupted, so it does this much at a time.


@at_working_size
def kmeans(image: Channels, pixels_a_region: float, *, clusters: _Clusters = None) -> Ints:
    """k-means on colour. Without `clusters`, their number is the one with the best validity."""
    ids, present = np.full(image.shape[:2], -1), has_data(image)
    ids[present] = cluster(image[present], clusters)
    return without_specks(ids, image, pixels_a_region * _SPECK)


@at_working_size
def porter(
    image: Channels,
    pixels_a_region: float,
    *,
    clusters: _Clusters = None,
    texture: Annotated[float, Span(0, 100)] = 2,
) -> Ints:
    """Cluster smooth pixels by colour, and textured ones by colour and wavelet energy.

    After Porter and Canagarajah (1996). `texture` weighs the energies against colour.
    """
    ids, present = np.full(image.shape[:2], -1), has_data(image)
    energies = wavelet_energies(image)
    is_textured = np.linalg.norm(energies, axis=2) > _TEXTURED
    smooth, textured = present & ~is_textured, present & is_textured
    described = np.dstack([image, np.float32(texture) * energies])
    ids[smooth] = 2 * cluster(image[smooth], clusters)
    ids[textured] = 2 * cluster(described[textured], clusters) + 1
    return without_specks(ids, image, pixels_a_region * _SPECK)


def cluster(points: Channels, clusters: float | None) -> Ints:
    """Each point's cluster, by k-means on a sample."""
    from sklearn.cluster import KMeans

    if not len(points):
        return np.zeros(0, int)
    chosen = np.random.default_rng(0).choice(len(points), min(len(points), _SAMPLES), False)
    sample = points[chosen].astype(np.float64)
    distinct = len(np.unique(sample.round(2), axis=0))
    counts = {min(count, distinct) for count in ([int(clusters)] if clusters else _CLUSTER_COUNTS)}
    fits = [KMeans(count, random_state=0).fit(sample) for count in sorted(counts)]
    best = min(fits, key=lambda fit: validity(fit.inertia_ / len(sample), fit.cluster_centers_))
    return np.asarray(best.predict(points.astype(np.float64)))


def validity(scatter: float, centres: Floats) -> float:
    """The mean squared distance to a centre, over the least between centres (Ray and Turi, 1999).

    Lower is better.
    """
    from scipy.spatial.distance import pdist

    return scatter / float(pdist(centres, "sqeuclidean").min(initial=np.inf))


def wavelet_energies(image: Channels) -> Channels:
    """(h, w, 3 a level): the local size of the details in an undecimated Haar transform.

    Each level has the changes from column to column, from row to row, and along diagonals.
    """
    from scipy import ndimage

    def halves(values: Channels, gap: int, axis: int) -> list[Channels]:
        filters = ([0.5, *[0] * (gap - 1), second] for second in (0.5, -0.5))
        return [ndimage.correlate1d(values, taps, axis) for taps in filters]

    energies = []
    for level in range(_WAVELET_LEVELS):
        rows = halves(image, 2**level, 0)
        image, *details = (band for half in rows for band in halves(half, 2**level, 1))
        for detail in details:
            energy = ndimage.uniform_filter(np.linalg.norm(detail, axis=2), _ENERGY_WINDOW)
            # A lone edge leaves a narrow ridge of energy, and is no texture.
            energies.append(ndimage.grey_opening(energy, (_EDGE_WIDTH, _EDGE_WIDTH)))
    return np.dstack(energies)


@at_working_size
def ohlander(image: Channels, pixels_a_region: float) -> Ints:
    """Recursive histogram splitting (Ohlander, Price and Reddy, 1978).

    Every region is cut at the deepest valley in its histograms, until no cut adds a region. All
    regions of one depth of the recursion are cut together.
    """
    planes = [_binned(plane) for plane in _colour_planes(image)]
    least = pixels_a_region * _SPECK
    ids = without_specks(has_data(image).astype(np.int32), image, least)
    for _ in range(_MOST_LEVELS):
        finer = without_specks(2 * ids + _sides(ids, planes), image, least)
        if finer.max() <= ids.max():
            break
        ids = finer
    return ids


def deepest_valleys(histograms: Floats) -> tuple[Ints, Floats]:
    """For each row, the bin that lies furthest below peaks on both sides, and by how much.

    The depth is 0 where there is a single peak.
    """
    before = np.maximum.accumulate(histograms, axis=1)
    after = np.maximum.accumulate(histograms[:, ::-1], axis=1)[:, ::-1]
    depths = np.minimum(before, after) - histograms
    return depths.argmax(axis=1), depths.max(axis=1)


def _sides(ids: Ints, planes: list[Ints]) -> Ints:
    """1 for the pixels beyond their region's deepest valley, and 0 for the rest."""
    from scipy.ndimage import gaussian_filter1d

    count = int(ids.max()) + 1
    sides, deepest = np.zeros(ids.shape, np.int32), np.zeros(count)
    for bins in planes:
        histograms = np.bincount((ids * _BINS + bins).ravel(), minlength=count * _BINS)
        smooth = gaussian_filter1d(histograms.reshape(count, _BINS).astype(np.float64), _BLUR)
        cut, depth = deepest_valleys(smooth)
        np.copyto(sides, bins > cut[ids], where=(depth > deepest)[ids])
        deepest = np.maximum(deepest, depth)
    return sides


def _colour_planes(image: Channels) -> list[Channels]:
    """The channels, their sums and their differences: a valley may show in only one of them."""
    planes = list(np.moveaxis(image, 2, 0))
    mixed = [(one + sign * other) for one, other in combinations(planes, 2) for sign in (1, -1)]
    return planes + mixed


def _binned(plane: Channels) -> Ints:
    step = max(float(np.ptp(plane)) / (_BINS - 1), _LEAST_BIN)
    return np.asarray(((plane - plane.min()) / step).round(), np.uint8)


@at_working_size
def mean_shift(
    image: Channels,
    pixels_a_region: float,
    *,
    radius: Annotated[float, Span(1, 30)] = 5,
    bandwidth: Annotated[float, Span(0.1, 100)] = 4,
) -> Ints:
    """Mean shift in place and colour (Comaniciu and Meer, 2002).

    Every pixel moves to its mode, and neighbours whose modes lie together are joined.
    """
    ids = _basins(modes(image, radius, bandwidth), radius, bandwidth)
    return without_specks(ids, image, pixels_a_region * _SMALL_BASIN)


def modes(image: Channels, radius: float, bandwidth: float) -> Channels:
    """(h, w, 5): the row, column and colour at which each pixel comes to rest.

    The kernel is flat, and reaches `radius` pixels and `bandwidth` units of colour.
    """
    height, width, count = image.shape
    colours = np.pad(image, ((0, 0), (0, 0), (0, 3 - count)))
    found = np.empty((height, width, 5), np.float32)
    pixels_a_slice = 1 + int(_VISITS_A_SLICE / (2 * radius + 1) ** 2)
    for first in range(0, height * width, pixels_a_slice):
        end = min(first + pixels_a_slice, height * width)
        _climb(colours, first, end, float(radius), float(bandwidth), found)
    return found


def _basins(found: Channels, radius: float, bandwidth: float) -> Ints:
    index = np.arange(found[..., 0].size, dtype=np.int32).reshape(found.shape[:2])
    pairs = []
    for axis, ones, others in ((0, index[:-1], index[1:]), (1, index[:, :-1], index[:, 1:])):
        squares = np.diff(found, axis=axis) ** 2
        together = squares[..., :2].sum(axis=2) <= radius**2
        together &= squares[..., 2:].sum(axis=2) <= (_SAME_MODE * bandwidth) ** 2
        pairs.append(np.stack([ones[together], others[together]], axis=1))
    ids, _ = components(index.size, np.concatenate(pairs))
    return ids.reshape(index.shape)


@kernel
def _climb(
    colours: Channels, first: int, end: int, radius: float, bandwidth: float, found: Channels
) -> None:
    height, width, _ = colours.shape
    for pixel in range(first, end):
        home = pixel // width, pixel % width
        y, x = float(home[0]), float(home[1])
        colour = colours[home]
        u, v, w = np.float64(colour[0]), np.float64(colour[1]), np.float64(colour[2])
        for _ in range(_MOST_SHIFTS):
            count = sum_y = sum_x = sum_u = sum_v = sum_w = 0.0
            for row in range(max(0, int(np.ceil(y - radius))), min(height, int(y + radius) + 1)):
                reach = np.sqrt(max(0.0, radius**2 - (row - y) ** 2))
                left, right = max(0, int(np.ceil(x - reach))), min(width, int(x + reach) + 1)
                for column in range(left, right):
                    colour = colours[np.uintp(row), np.uintp(column)]
                    du, dv, dw = colour[0] - u, colour[1] - v, colour[2] - w
                    # A weight of 0 or 1 is faster than a branch that cannot be predicted.
                    weight = 1.0 * (du * du + dv * dv + dw * dw <= bandwidth**2)
                    count += weight
                    sum_y += weight * (row - y)
                    sum_x += weight * (column - x)
                    sum_u += weight * du
                    sum_v += weight * dv
                    sum_w += weight * dw
            count = max(count, 1.0)
            y, x = y + sum_y / count, x + sum_x / count
            u, v, w = u + sum_u / count, v + sum_v / count, w + sum_w / count
            in_place = (sum_y**2 + sum_x**2) / radius**2
            in_colour = (sum_u**2 + sum_v**2 + sum_w**2) / bandwidth**2
            if (in_place + in_colour) / count**2 < _SETTLED:
                break
        mode = found[home]
        mode[0], mode[1], mode[2], mode[3], mode[4] = y, x, u, v, w
